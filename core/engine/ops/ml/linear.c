/* LinearClassifier and LinearRegressor: a row of coefficients and an intercept for each score. */
#include "core/engine/ops/ml/scores.h"

typedef struct {
    sn_floats coefficients, intercepts;
    int post_transform;
    sn_ints classlabels_ints;
    sn_strings classlabels_strings;
    int64_t targets;
} linear;

static const sn_attr linear_attrs[] = {
    SN_ATTR_REQUIRED(linear, coefficients, FLOATS),
    SN_ATTR(linear, intercepts, FLOATS),
    SN_ATTR_CHOICE(linear, post_transform, sn_post_transform_names),
    SN_ATTR(linear, classlabels_ints, INTS),
    SN_ATTR(linear, classlabels_strings, STRINGS),
    SN_ATTR_INT(linear, targets, 1),
    { 0 },
};

static sn_tensor labels_of(const linear *op)
{
    return sn_ints_or_strings(op->classlabels_ints, op->classlabels_strings);
}

/* Two classes may share one row, whose score is the second one's margin. */
static bool has_one_margin(const sn_call *call)
{
    const linear *op = call->params;
    return labels_of(op).dims[0] == 2 && op->coefficients.count == sn_dim(call->in[0], -1);
}

static sn_status linear_infer(sn_call *call)
{
    const linear *op = call->params;
    const sn_tensor labels = labels_of(op);
    const bool classifies = call->node->op == &sn_op_linear_classifier;
    const int64_t columns = classifies ? sn_count(&labels) : op->targets;
    sn_status status = sn_infer_scores(call, classifies ? &labels : NULL, columns);
    if (status != SN_OK)
        return status;
    const int64_t rows = has_one_margin(call) ? 1 : columns;
    if (op->coefficients.count % rows || op->coefficients.count / rows != sn_dim(call->in[0], -1))
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "its %" PRId64 " coefficients do not give %" PRId64 " scores from %s",
                       op->coefficients.count, rows, sn_tensor_text(call->in[0]).text);
    if (op->intercepts.count > 0)
        sn_expect_length(call, "intercepts", op->intercepts.count, rows, &status);
    return status;
}

static sn_status linear_run(sn_call *call)
{
    const linear *op = call->params;
    const sn_tensor labels = labels_of(op), coefficients = sn_floats_tensor(op->coefficients);
    const int64_t columns = call->out[call->out_count - 1]->dims[1],
                  depth = sn_dim(call->in[0], -1);
    const sn_rows weights = { sn_widen_doubles(call, &coefficients),
                              has_one_margin(call) ? 1 : columns };
    const double *features = sn_widen_doubles(call, call->in[0]);
    double *scores = sn_doubles(call, 1, columns);
    sn_status status = weights.values && features && scores ? SN_OK : SN_NO_MEMORY;
    for (int64_t row = 0; row < sn_feature_rows(call) && status == SN_OK; row++) {
        sn_dot_rows((sn_rows){ features + row * depth, 1 }, weights, depth, scores);
        for (int64_t i = 0; i < op->intercepts.count; i++)
            scores[i] += op->intercepts.values[i];
        if (has_one_margin(call)) {
            scores[1] = scores[0];
            scores[0] = -scores[1];
        }
        if (call->node->op == &sn_op_linear_classifier)
            sn_copy_elements(call->out[0], row, &labels, sn_best_score(scores, columns), 1);
        sn_write_scores(call, row, (sn_post_transform)op->post_transform, scores);
        status = sn_count_work(call, op->coefficients.count);
    }
    return status;
}

const sn_op sn_op_linear_classifier =
    SN_ML_OP("LinearClassifier", linear, linear_attrs, .inputs = { 1, 1 }, .outputs = { 2, 2 },
             .infer = linear_infer, .run = linear_run);
const sn_op sn_op_linear_regressor =
    SN_ML_OP("LinearRegressor", linear, linear_attrs, .inputs = { 1, 1 }, .outputs = { 1, 1 },
             .infer = linear_infer, .run = linear_run);
