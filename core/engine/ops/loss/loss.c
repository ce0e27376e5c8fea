#include "core/engine/ops/loss/loss.h"

#include "core/engine/ops/compose.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/norm/norm.h"

enum { REDUCTION_MEAN, REDUCTION_SUM, REDUCTION_NONE };

typedef struct {
    int64_t ignore_index;
    int reduction;
} loss_params;

static const char *const reductions[] = { "mean", "sum", "none", NULL };

static const sn_attr loss_attrs[] = {
    SN_ATTR_INT(loss_params, ignore_index, INT64_MIN), /* which no label equals */
    SN_ATTR_CHOICE(loss_params, reduction, reductions),
    { 0 },
};

static sn_status check_inputs(const sn_call *call)
{
    const sn_tensor *scores = call->in[0];
    sn_status status = SN_OK;
    sn_expect_floats(call, 0, "the input", &status);
    sn_expect_min_rank(call, 0, "the input", 2, &status);
    if (status != SN_OK)
        return status;
    const sn_tensor labels = sn_reduced_shape(scores, 1U << 1, false);
    sn_expect_integers(call, 1, "the target", &status);
    sn_expect_shape(call, 1, "the target", sn_dims_of(&labels), &status);
    sn_expect_operand(call, 2, "the weight", SN_DIMS(scores->dims[1]), &status);
    return status;
}

static sn_value *zero_where(sn_builder *builder, sn_value *condition, sn_value *x)
{
    sn_value *zero = sn_build_scalar(builder, x->tensor.type, 0);
    return sn_build(builder, &sn_op_where, SN_VALUES(condition, zero, x), NULL);
}

static sn_value *total_of(sn_builder *builder, sn_value *x)
{
    return sn_build(builder, &sn_op_reduce_sum, SN_VALUES(x), SN_ATTRIBUTES(SN_INT("keepdims", 0)));
}

static sn_value *negative_log_likelihood(sn_builder *builder, sn_value *log_probabilities)
{
    const loss_params *op = builder->call->params;
    const sn_type type = log_probabilities->tensor.type;
    const sn_tensor column = sn_reduced_shape(builder->call->in[0], 1U << 1, true);
    sn_value *labels = sn_build_cast(builder, builder->in[1], SN_INT64);
    sn_value *is_ignored = sn_build_binary(builder, &sn_op_equal, labels,
                                           sn_build_ints(builder, &op->ignore_index, 1));
    labels = zero_where(builder, is_ignored, labels);

    sn_value *indices = sn_build_shaped(builder, labels, sn_dims_of(&column));
    sn_value *picked =
        sn_build(builder, &sn_op_gather_elements, SN_VALUES(log_probabilities, indices),
                 SN_ATTRIBUTES(SN_INT("axis", 1)));
    picked = sn_build_shaped(builder, picked, sn_dims_of(builder->call->in[1]));
    sn_value *weights = sn_build_scalar(builder, type, 1);
    if (builder->in[2])
        weights = sn_build_binary(builder, &sn_op_gather,
                                  sn_build_cast(builder, builder->in[2], type), labels);
    weights = zero_where(builder, is_ignored, weights);
    sn_value *losses = zero_where(builder, is_ignored, sn_build_unary(builder, &sn_op_neg, picked));
    losses = sn_build_binary(builder, &sn_op_mul, losses, weights);

    if (op->reduction == REDUCTION_NONE)
        return losses;
    sn_value *total = total_of(builder, losses);
    return op->reduction == REDUCTION_SUM
               ? total
               : sn_build_binary(builder, &sn_op_div, total, total_of(builder, weights));
}

static sn_status loss_expand(sn_builder *builder)
{
    const sn_type type = builder->call->in[0]->type;
    builder->status = check_inputs(builder->call);
    if (builder->status != SN_OK)
        return builder->status;
    sn_value *x = sn_build_cast(builder, builder->in[0], sn_working_type(type));
    if (builder->call->node->op == &sn_op_softmax_cross_entropy_loss) {
        x = sn_build(builder, &sn_op_log_softmax, SN_VALUES(x), SN_ATTRIBUTES(SN_INT("axis", 1)));
        sn_build_output(builder, 1, sn_build_cast(builder, x, type));
    }
    sn_build_output(builder, 0, sn_build_cast(builder, negative_log_likelihood(builder, x), type));
    return builder->status;
}

const sn_op sn_op_negative_log_likelihood_loss = {
    .name = "NegativeLogLikelihoodLoss",
    .since = 12,
    .inputs = { 2, 3 },
    .outputs = { 1, 1 },
    .attrs = loss_attrs,
    .params_size = sizeof(loss_params),
    .expand = loss_expand,
};

const sn_op sn_op_softmax_cross_entropy_loss = {
    .name = "SoftmaxCrossEntropyLoss",
    .since = 12,
    .inputs = { 2, 3 },
    .outputs = { 1, 2 },
    .attrs = loss_attrs,
    .params_size = sizeof(loss_params),
    .expand = loss_expand,
};
