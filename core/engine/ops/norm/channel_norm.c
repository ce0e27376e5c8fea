/* The normalisations that end with a scale and a bias for each channel. */
#include "core/engine/ops/compose.h"
#include "core/engine/ops/norm/norm.h"

typedef struct {
    float epsilon, momentum;
    bool spatial, training_mode;
    int64_t num_groups;
} channel_norm_params;

static const sn_attr channel_norm_attrs[] = {
    SN_ATTR_FLOAT(channel_norm_params, epsilon, 1e-5F),
    SN_ATTR_FLOAT(channel_norm_params, momentum, 0.9F),
    SN_ATTR_BOOL(channel_norm_params, spatial, true),
    SN_ATTR_BOOL(channel_norm_params, training_mode, false),
    SN_ATTR_INT(channel_norm_params, num_groups, 0),
    { 0 },
};

static sn_value *widened_input(sn_builder *builder, int index)
{
    return sn_build_cast(builder, builder->in[index], sn_working_type(builder->in[0]->tensor.type));
}

/* Pads the shape of `values` with ones, so that it lines up with `x` from the channel axis on. */
static sn_value *along_channels(sn_builder *builder, sn_value *values, const sn_value *x)
{
    sn_tensor shape = values->tensor;
    while (shape.rank < x->tensor.rank - 1)
        shape.dims[shape.rank++] = 1;
    return sn_build_shaped(builder, values, sn_dims_of(&shape));
}

static sn_value *scale_and_shift(sn_builder *builder, sn_value *x, sn_value *scale, sn_value *bias)
{
    x = sn_build_binary(builder, &sn_op_mul, x, along_channels(builder, scale, x));
    return sn_build_binary(builder, &sn_op_add, x, along_channels(builder, bias, x));
}

static void finish(sn_builder *builder, sn_value *y)
{
    const sn_tensor *x = builder->call->in[0];
    y = sn_build_shaped(builder, y, sn_dims_of(x));
    sn_build_output(builder, 0, sn_build_cast(builder, y, x->type));
}

static bool is_training(const sn_call *call)
{
    const channel_norm_params *op = call->params;
    if (call->opset >= 14)
        return op->training_mode;
    return call->out[1] || call->out[2] || call->out[3] || call->out[4];
}

/* Outputs the running statistic that input `index` becomes, and the batch's own. */
static void output_statistic(sn_builder *builder, int index, sn_value *of_batch)
{
    const channel_norm_params *op = builder->call->params;
    const sn_type type = builder->in[index]->tensor.type;
    sn_value *kept = sn_build_scaled(builder, widened_input(builder, index), op->momentum);
    sn_value *added = sn_build_scaled(builder, of_batch, 1 - (double)op->momentum);
    sn_value *running = sn_build_binary(builder, &sn_op_add, kept, added);
    sn_build_output(builder, index - 2, sn_build_cast(builder, running, type));
    sn_build_output(builder, index, sn_build_cast(builder, of_batch, type));
}

static void measure_batch(sn_builder *builder, sn_value *x, sn_value **mean, sn_value **variance)
{
    const sn_tensor *shape = builder->call->in[1];
    const unsigned axes = 1U | sn_axes_from(&x->tensor, 1 + shape->rank);
    sn_value *centre = sn_build_reduction(builder, &sn_op_reduce_mean, x, axes);
    sn_value *deviation = sn_build_binary(builder, &sn_op_sub, x, centre);
    sn_value *squares = sn_build_binary(builder, &sn_op_mul, deviation, deviation);
    sn_value *spread = sn_build_reduction(builder, &sn_op_reduce_mean, squares, axes);
    *mean = sn_build_shaped(builder, centre, sn_dims_of(shape));
    *variance = sn_build_shaped(builder, spread, sn_dims_of(shape));
    output_statistic(builder, 3, *mean);
    output_statistic(builder, 4, *variance);
}

static sn_status check_batch_norm(const sn_call *call)
{
    static const char *const names[] = { "X", "scale", "B", "mean", "var" };
    const channel_norm_params *op = call->params;
    const sn_tensor *x = call->in[0];
    const int64_t channels = x->rank > 1 ? x->dims[1] : 1;
    const bool by_position = !op->spatial && x->rank > 2 && call->in[1]->rank > 1;
    const sn_ints shape =
        by_position ? (sn_ints){ x->dims + 1, x->rank - 1 } : (sn_ints){ &channels, 1 };
    sn_status status = SN_OK;
    sn_expect_min_rank(call, 0, "X", 1, &status);
    for (int i = 0; i < SN_COUNT_OF(names); i++) {
        sn_expect_floats(call, i, names[i], &status);
        if (i > 0)
            sn_expect_shape(call, i, names[i], shape, &status);
        if (i > 0 && status == SN_OK && call->out[i] && !is_training(call))
            status = sn_fail(call->error, SN_BAD_MODEL, "output %d needs training_mode", i);
    }
    return status;
}

/* With stored statistics all but one Mul and one Add fold away, and those fuse into a Conv. */
static sn_status batch_norm_expand(sn_builder *builder)
{
    const channel_norm_params *op = builder->call->params;
    builder->status = check_batch_norm(builder->call);
    if (builder->status != SN_OK)
        return builder->status;
    sn_value *x = widened_input(builder, 0);
    sn_value *mean = widened_input(builder, 3), *variance = widened_input(builder, 4);
    if (is_training(builder->call))
        measure_batch(builder, x, &mean, &variance);

    sn_value *padded = sn_build_with(builder, &sn_op_add, variance, op->epsilon);
    sn_value *deviation = sn_build_unary(builder, &sn_op_sqrt, padded);
    sn_value *scale = sn_build_binary(builder, &sn_op_div, widened_input(builder, 1), deviation);
    sn_value *offset = sn_build_binary(builder, &sn_op_mul, mean, scale);
    sn_value *bias = sn_build_binary(builder, &sn_op_sub, widened_input(builder, 2), offset);
    finish(builder, scale_and_shift(builder, x, scale, bias));
    return builder->status;
}

static sn_status normalise_groups(sn_builder *builder, int64_t groups, bool weighs_groups)
{
    const sn_call *call = builder->call;
    const channel_norm_params *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_expect_floats(call, 0, "X", &builder->status);
    for (int i = 1; i <= 2; i++)
        sn_expect_operand(call, i, i == 1 ? "the scale" : "the bias",
                          SN_DIMS(weighs_groups ? groups : x->dims[1]), &builder->status);
    const int64_t length = groups ? sn_count_between(x, 1, x->rank) / groups : 0;
    sn_value *y =
        sn_build_shaped(builder, widened_input(builder, 0), SN_DIMS(x->dims[0], groups, length));
    y = sn_build(builder, &sn_op_layer_normalization, SN_VALUES(y),
                 SN_ATTRIBUTES(SN_FLOAT("epsilon", op->epsilon)));
    if (!weighs_groups)
        y = sn_build_shaped(builder, y, sn_dims_of(x));
    sn_value *scale = widened_input(builder, 1), *bias = widened_input(builder, 2);
    finish(builder, scale_and_shift(builder, y, scale, bias));
    return builder->status;
}

static sn_status instance_norm_expand(sn_builder *builder)
{
    const sn_tensor *x = builder->call->in[0];
    sn_expect_min_rank(builder->call, 0, "X", 2, &builder->status);
    return builder->status == SN_OK ? normalise_groups(builder, x->dims[1], false)
                                    : builder->status;
}

static sn_status group_norm_expand(sn_builder *builder)
{
    const sn_call *call = builder->call;
    const channel_norm_params *op = call->params;
    const sn_tensor *x = call->in[0];
    if (x->rank < 2 || op->num_groups < 1 || x->dims[1] % op->num_groups)
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "the channels of %s do not divide into %" PRId64 " groups",
                       sn_tensor_text(x).text, op->num_groups);
    /* Opset 18 has a weight for each group, though some exporters wrote one for each channel. */
    const bool weighs_groups = call->opset < 21 && sn_count(call->in[1]) != x->dims[1];
    return normalise_groups(builder, op->num_groups, weighs_groups);
}

#define CHANNEL_NORM_OP(op_name, first_opset, input_count, most_outputs, function)                 \
    {                                                                                              \
        .name = (op_name), .since = (first_opset), .inputs = { input_count, input_count },         \
        .outputs = { 1, most_outputs }, .attrs = channel_norm_attrs,                               \
        .params_size = sizeof(channel_norm_params), .expand = (function),                          \
    }

const sn_op sn_op_batch_normalization =
    CHANNEL_NORM_OP("BatchNormalization", 1, 5, 5, batch_norm_expand);
const sn_op sn_op_instance_normalization =
    CHANNEL_NORM_OP("InstanceNormalization", 1, 3, 1, instance_norm_expand);
const sn_op sn_op_group_normalization =
    CHANNEL_NORM_OP("GroupNormalization", 18, 3, 1, group_norm_expand);
