/* LayerNormalization, and RMSNormalization, which is the same without subtracting the mean. */
#include <math.h>

#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/norm/norm.h"

static const sn_attr layer_norm_attrs[] = {
    SN_ATTR_INT(sn_layer_norm_params, axis, -1),
    SN_ATTR_FLOAT(sn_layer_norm_params, epsilon, 1e-5F),
    SN_ATTR_INT(sn_layer_norm_params, stash_type, SN_FLOAT32),
    { 0 },
};

static sn_status layer_norm_infer(sn_call *call)
{
    const sn_layer_norm_params *op = call->params;
    const sn_tensor *x = call->in[0];
    int axis = 0;
    sn_status status = sn_resolve_axis(call, x, op->axis, &axis);
    sn_expect_floats(call, 0, "X", &status);
    for (int i = 1; i < call->in_count; i++) {
        const char *name = i == 1 ? "the scale" : "the bias";
        sn_expect_floats(call, i, name, &status);
        if (status == SN_OK && call->in[i] && !sn_broadcasts_to(call->in[i], x))
            status = sn_fail(call->error, SN_BAD_SHAPE, "%s is %s, and does not broadcast to %s",
                             name, sn_tensor_text(call->in[i]).text, sn_tensor_text(x).text);
    }

    sn_tensor statistic = *x;
    for (int i = axis; i < x->rank; i++)
        statistic.dims[i] = 1;
    if (status == SN_OK)
        status = sn_resolve_type(call, "stash_type", op->stash_type, &statistic.type);
    if (status == SN_OK)
        status = sn_check_type(call, "the mean", &statistic, SN_FLOATS_ONLY);
    sn_tensor y = *x;
    if (call->node->op == &sn_op_rms_normalization && call->in[1])
        y.type = call->in[1]->type;
    for (int i = 0; i < call->out_count && status == SN_OK; i++)
        status = sn_output_like(call, i, i == 0 ? &y : &statistic);
    return status;
}

/* A scale or a bias, as one row of values for each row of the input. */
typedef struct {
    const double *values;
    int64_t pitch; /* 0 where all rows are alike */
} row_weights;

static row_weights spread_weights(sn_call *call, const sn_tensor *given, int axis, double fallback)
{
    const sn_tensor *x = call->in[0];
    const int64_t length = sn_count_between(x, axis, x->rank);
    if (!given)
        return (row_weights){ sn_doubles_or(call, NULL, length, fallback), 0 };
    const bool differs_by_row = sn_count_between(given, 0, given->rank - (x->rank - axis)) > 1;
    const int first = differs_by_row ? 0 : axis;
    const double *values = sn_widen_doubles(call, given);
    double *spread = sn_doubles(call, 1, sn_count_between(x, first, x->rank));
    if (!values || !spread)
        return (row_weights){ NULL, 0 };
    int64_t strides[SN_MAX_RANK];
    sn_broadcast_strides(given, x->rank, strides);
    sn_copy_strided(sizeof(double), x->rank - first, x->dims + first, spread, NULL, values,
                    strides + first);
    return (row_weights){ spread, differs_by_row ? length : 0 };
}

static double mean_of(const double *row, int64_t length)
{
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += row[i];
    return sum / (double)length;
}

static double variance_about(const double *row, int64_t length, double mean)
{
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += (row[i] - mean) * (row[i] - mean);
    return sum / (double)length;
}

static void write_statistic(sn_call *call, int output, int64_t row, double value)
{
    if (output < call->out_count && call->out[output])
        sn_tensor_write_doubles(call->out[output], row, 1, &value);
}

static sn_status layer_norm_run(sn_call *call)
{
    const sn_layer_norm_params *op = call->params;
    const sn_tensor *x = call->in[0];
    const int axis = sn_axis(op->axis, x->rank);
    const int64_t rows = sn_count_between(x, 0, axis), length = sn_count_between(x, axis, x->rank);
    const bool centres = call->node->op == &sn_op_layer_normalization;
    const row_weights scale = spread_weights(call, call->in[1], axis, 1);
    const row_weights bias = spread_weights(call, centres ? call->in[2] : NULL, axis, 0);
    double *values = sn_doubles(call, 1, length);
    if (!scale.values || !bias.values || !values)
        return SN_NO_MEMORY;

    for (int64_t row = 0; row < rows; row++) {
        sn_tensor_read_doubles(x, row * length, length, values);
        const double mean = centres ? mean_of(values, length) : 0;
        const double inverse = 1 / sqrt(variance_about(values, length, mean) + op->epsilon);
        const double *scales = scale.values + row * scale.pitch;
        const double *biases = bias.values + row * bias.pitch;
        for (int64_t i = 0; i < length; i++)
            values[i] = (values[i] - mean) * inverse * scales[i] + biases[i];
        sn_tensor_write_doubles(call->out[0], row * length, length, values);
        write_statistic(call, 1, row, mean);
        write_statistic(call, 2, row, inverse);
    }
    return SN_OK;
}

/* onnxruntime's optimiser has written it into the default domain since long before opset 17. */
const sn_op sn_op_layer_normalization = {
    .name = "LayerNormalization",
    .since = 1,
    .inputs = { 1, 3 },
    .outputs = { 1, 3 },
    .attrs = layer_norm_attrs,
    .params_size = sizeof(sn_layer_norm_params),
    .infer = layer_norm_infer,
    .run = layer_norm_run,
};

const sn_op sn_op_rms_normalization = {
    .name = "RMSNormalization",
    .since = 23,
    .inputs = { 1, 2 },
    .outputs = { 1, 1 },
    .attrs = layer_norm_attrs,
    .params_size = sizeof(sn_layer_norm_params),
    .infer = layer_norm_infer,
    .run = layer_norm_run,
};
