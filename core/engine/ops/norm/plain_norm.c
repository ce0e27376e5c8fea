/* The normalisations that have no learnt weights. */
#include <math.h>

#include "core/engine/ops/compose.h"
#include "core/engine/ops/doubles.h"
#include "core/engine/ops/norm/norm.h"

typedef struct {
    int64_t axis, p;
} lp_norm_params;

static const sn_attr lp_norm_attrs[] = {
    SN_ATTR_INT(lp_norm_params, axis, -1),
    SN_ATTR_INT(lp_norm_params, p, 2),
    { 0 },
};

static sn_status lp_norm_expand(sn_builder *builder)
{
    const sn_call *call = builder->call;
    const lp_norm_params *op = call->params;
    const sn_type type = call->in[0]->type;
    int axis = 0;
    builder->status = sn_resolve_axis(call, call->in[0], op->axis, &axis);
    sn_expect_floats(call, 0, "the input", &builder->status);
    sn_expect_between(call, "p", op->p, 1, 2, &builder->status);

    sn_value *x = sn_build_cast(builder, builder->in[0], sn_working_type(type));
    const sn_op *measure = op->p == 1 ? &sn_op_reduce_l1 : &sn_op_reduce_l2;
    sn_value *y = sn_build_normalized(builder, measure, x, 1U << axis);
    sn_build_output(builder, 0, sn_build_cast(builder, y, type));
    return builder->status;
}

const sn_op sn_op_lp_normalization = {
    .name = "LpNormalization",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = lp_norm_attrs,
    .params_size = sizeof(lp_norm_params),
    .expand = lp_norm_expand,
};

typedef struct {
    sn_ints axes;
    float epsilon;
    bool across_channels, normalize_variance; /* before opset 9 */
} mean_variance_params;

static const sn_attr mean_variance_attrs[] = {
    SN_ATTR(mean_variance_params, axes, INTS),
    SN_ATTR_FLOAT(mean_variance_params, epsilon, 1e-9F),
    SN_ATTR_BOOL(mean_variance_params, across_channels, false),
    SN_ATTR_BOOL(mean_variance_params, normalize_variance, true),
    { 0 },
};

static sn_status mean_variance_expand(sn_builder *builder)
{
    const sn_call *call = builder->call;
    const mean_variance_params *op = call->params;
    const sn_tensor *input = call->in[0];
    const sn_ints given = op->axes.values ? op->axes : SN_DIMS(0, 2, 3);
    sn_int_list list;
    unsigned axes = 0;
    builder->status = sn_read_int_list(call, "axes", NULL, &given, &list);
    if (builder->status == SN_OK)
        builder->status = sn_resolve_axes(call, input->rank, &list, &axes);
    sn_expect_floats(call, 0, "X", &builder->status);
    if (!axes || op->across_channels)
        axes = sn_axes_from(input, 0);

    sn_value *x = sn_build_cast(builder, builder->in[0], sn_working_type(input->type));
    sn_value *mean = sn_build_reduction(builder, &sn_op_reduce_mean, x, axes);
    sn_value *centred = sn_build_binary(builder, &sn_op_sub, x, mean);
    sn_value *squares = sn_build_binary(builder, &sn_op_mul, centred, centred);
    sn_value *variance = sn_build_reduction(builder, &sn_op_reduce_mean, squares, axes);
    sn_value *deviation = sn_build_unary(builder, &sn_op_sqrt, variance);
    deviation = sn_build_with(builder, &sn_op_add, deviation, op->epsilon);
    sn_value *y =
        sn_build_binary(builder, &sn_op_div, centred, op->normalize_variance ? deviation : NULL);
    sn_build_output(builder, 0, sn_build_cast(builder, y, input->type));
    return builder->status;
}

const sn_op sn_op_mean_variance_normalization = {
    .name = "MeanVarianceNormalization",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = mean_variance_attrs,
    .params_size = sizeof(mean_variance_params),
    .expand = mean_variance_expand,
};

typedef struct {
    float alpha, beta, bias;
    int64_t size;
} lrn_params;

static const sn_attr lrn_attrs[] = {
    SN_ATTR_FLOAT(lrn_params, alpha, 1e-4F),
    SN_ATTR_FLOAT(lrn_params, beta, 0.75F),
    SN_ATTR_FLOAT(lrn_params, bias, 1),
    SN_ATTR_REQUIRED(lrn_params, size, INT),
    { 0 },
};

static sn_status lrn_infer(sn_call *call)
{
    const lrn_params *op = call->params;
    sn_status status = SN_OK;
    sn_expect_floats(call, 0, "X", &status);
    sn_expect_min_rank(call, 0, "X", 2, &status);
    sn_expect_between(call, "size", op->size, 1, INT32_MAX, &status);
    return status == SN_OK ? sn_output_like(call, 0, call->in[0]) : status;
}

static void lrn_channel(const lrn_params *op, sn_lanes lanes, const double *image, int64_t channel,
                        double *result)
{
    const int64_t first = sn_max(channel - (op->size - 1) / 2, 0);
    const int64_t last = sn_min(channel + op->size / 2, lanes.length - 1);
    const double weight = op->alpha / (double)op->size;
    for (int64_t i = 0; i < lanes.inner; i++) {
        double squares = 0;
        for (int64_t at = first * lanes.inner + i; at <= last * lanes.inner + i; at += lanes.inner)
            squares += image[at] * image[at];
        result[i] = image[channel * lanes.inner + i] / pow(op->bias + weight * squares, op->beta);
    }
}

static sn_status lrn_run(sn_call *call)
{
    const sn_lanes lanes = sn_lanes_along(call->in[0], 1);
    const int64_t image_size = lanes.length * lanes.inner;
    double *image = sn_doubles(call, 1, image_size), *result = sn_doubles(call, 1, lanes.inner);
    if (!image || !result)
        return SN_NO_MEMORY;
    for (int64_t first = 0; first < lanes.outer * image_size; first += image_size) {
        sn_tensor_read_doubles(call->in[0], first, image_size, image);
        for (int64_t channel = 0; channel < lanes.length; channel++) {
            lrn_channel(call->params, lanes, image, channel, result);
            sn_tensor_write_doubles(call->out[0], first + channel * lanes.inner, lanes.inner,
                                    result);
        }
    }
    return SN_OK;
}

const sn_op sn_op_lrn = {
    .name = "LRN",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = lrn_attrs,
    .params_size = sizeof(lrn_params),
    .infer = lrn_infer,
    .run = lrn_run,
};
