#include "formats/barracuda/layers.h"

#include "core/base/numbers.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/random/random.h"
#include "core/engine/ops/reduce/reduce.h"
#include "core/engine/ops/sample/sample.h"
#include "core/engine/ops/shape/shape.h"
#include "core/engine/ops/support.h"
#include "core/engine/ops/window/window.h"

enum { UPSAMPLE = 23, RESHAPE = 201, RESHAPE_BY_VALUES = 1 };

sn_value *sn_nn_refuse(sn_builder *builder, const char *problem)
{
    if (builder->status == SN_OK)
        builder->status = sn_fail(builder->call->error, SN_BAD_MODEL, "%s", problem);
    return &builder->placeholder;
}

sn_value *sn_nn_reshape(sn_builder *builder, sn_value *x, int rank, const int64_t *dims)
{
    return sn_build(builder, &sn_op_reshape, SN_VALUES(x, sn_build_ints(builder, dims, rank)),
                    NULL);
}

sn_value *sn_nn_flatten(sn_builder *builder, sn_value *x)
{
    const int64_t row = sn_count_between(&x->tensor, 1, x->tensor.rank);
    return sn_nn_reshape(builder, x, SN_NN_RANK, (const int64_t[]){ 0, 1, 1, row });
}

static sn_value *as_matrix(sn_builder *builder, sn_value *x)
{
    return sn_build(builder, &sn_op_flatten, SN_VALUES(x), NULL);
}

static sn_value *pass_on(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    return layer->activation ? builder->in[0]
                             : sn_build(builder, op, SN_VALUES(builder->in[0]), NULL);
}

static sn_value *dense(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    (void)layer;
    sn_value *x = as_matrix(builder, builder->in[0]);
    sn_value *weights = as_matrix(builder, builder->in[1]);
    sn_value *bias = sn_nn_reshape(builder, builder->in[2], 1, (const int64_t[]){ -1 });
    return sn_nn_flatten(builder, sn_build(builder, op, SN_VALUES(x, weights, bias), NULL));
}

static sn_value *scale_bias(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    (void)layer;
    const int64_t per_channel[] = { -1 };
    sn_value *scale = sn_nn_reshape(builder, builder->in[1], 1, per_channel);
    sn_value *bias = sn_nn_reshape(builder, builder->in[2], 1, per_channel);
    sn_value *scaled = sn_build(builder, &sn_op_mul, SN_VALUES(builder->in[0], scale), NULL);
    return sn_build(builder, op, SN_VALUES(scaled, bias), NULL);
}

/* The file's seed is left out: with it, every step would draw the same noise. */
static sn_value *random_normal(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    sn_ints shape = layer->pool;
    if (shape.count == 0 && builder->in[0])
        shape = (sn_ints){ builder->in[0]->tensor.dims, SN_NN_RANK };
    if (shape.count != SN_NN_RANK)
        return sn_nn_refuse(builder, "it needs an input, or a shape of 4 entries");
    return sn_build(builder, op, (sn_values){ 0 },
                    SN_ATTRIBUTES(SN_INTS("shape", shape.values, shape.count),
                                  SN_FLOAT("mean", layer->beta), SN_FLOAT("scale", layer->alpha)));
}

/* Not ONNX's OneHot, where a negative index counts from the end. */
static sn_value *one_hot(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    if (layer->pool.count < 1)
        return sn_nn_refuse(builder, "it has no depth");
    const int64_t count = sn_count_between(&builder->in[0]->tensor, 1, SN_NN_RANK);
    sn_value *column =
        sn_nn_reshape(builder, builder->in[0], SN_NN_RANK, (const int64_t[]){ 0, 1, count, 1 });
    sn_value *indices =
        sn_build(builder, &sn_op_cast, SN_VALUES(column), SN_ATTRIBUTES(SN_INT("to", SN_INT64)));
    sn_value *zero = sn_build_scalar(builder, SN_INT64, 0);
    sn_value *depth = sn_build_scalar(builder, SN_INT64, (double)layer->pool.values[0]);
    sn_value *one = sn_build_scalar(builder, SN_INT64, 1);
    sn_value *classes = sn_build(builder, &sn_op_range, SN_VALUES(zero, depth, one), NULL);
    sn_value *is_hot = sn_build(builder, &sn_op_equal, SN_VALUES(indices, classes), NULL);
    sn_value *on = sn_build_scalar(builder, SN_FLOAT32, layer->alpha);
    sn_value *off = sn_build_scalar(builder, SN_FLOAT32, layer->beta);
    return sn_build(builder, op, SN_VALUES(is_hot, on, off), NULL);
}

static sn_value *fold_from_left(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    (void)layer;
    sn_value *result = builder->in[0];
    if (builder->call->in_count == 1)
        return sn_build(builder, &sn_op_identity, SN_VALUES(result), NULL);
    for (int i = 1; i < builder->call->in_count; i++)
        result = sn_build(builder, op, SN_VALUES(result, builder->in[i]), NULL);
    return result;
}

/* A second operand is TensorFlow's axis, which counts differently and is ignored. */
static sn_value *reduce(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    const int64_t axis = layer->axis;
    return sn_build(builder, op, SN_VALUES(builder->in[0], sn_build_ints(builder, &axis, 1)), NULL);
}

static sn_value *flatten(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    (void)layer;
    (void)op;
    return sn_nn_flatten(builder, builder->in[0]);
}

static sn_value *reshape(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    (void)op;
    sn_value *x = builder->in[0];
    const sn_tensor *second = builder->in[1] ? &builder->in[1]->tensor : NULL;
    if (layer->pool.count == SN_NN_RANK)
        return sn_nn_reshape(builder, x, SN_NN_RANK, layer->pool.values);
    if (layer->pool.count > 0 || !second)
        return sn_nn_refuse(builder, "it needs a shape of 4 entries, or a second operand");
    if (layer->axis != RESHAPE_BY_VALUES)
        return sn_nn_reshape(builder, x, SN_NN_RANK, second->dims);
    if (sn_count(second) > SN_NN_RANK)
        return sn_nn_refuse(builder, "its shape has more than 4 entries");
    int64_t dims[SN_NN_RANK] = { 1, 1, 1, 1 };
    sn_tensor_read_ints(second, 0, sn_count(second), dims);
    return sn_nn_reshape(builder, x, SN_NN_RANK, dims);
}

static sn_value *concat(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    return sn_build(builder, op, (sn_values){ builder->in, builder->call->in_count },
                    SN_ATTRIBUTES(SN_INT("axis", layer->axis)));
}

/* An end of 0 is the axis's own, and a step of 0 takes the one element at the start. */
static sn_value *strided_slice(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    if (layer->pad.count != SN_NN_RANK || layer->pool.count != SN_NN_RANK ||
        layer->stride.count != SN_NN_RANK)
        return sn_nn_refuse(builder, "its starts, ends and steps must have 4 entries each");
    int64_t ends[SN_NN_RANK], steps[SN_NN_RANK];
    for (int axis = 0; axis < SN_NN_RANK; axis++) {
        const int64_t step = layer->stride.values[axis];
        const int64_t end = step == 0 ? layer->pad.values[axis] + 1 : layer->pool.values[axis];
        const int64_t far_end = step < 0 ? INT64_MIN : INT64_MAX;
        ends[axis] = end == 0 ? far_end : end;
        steps[axis] = step == 0 ? 1 : step;
    }
    sn_value *start_list = sn_build_ints(builder, layer->pad.values, SN_NN_RANK);
    sn_value *end_list = sn_build_ints(builder, ends, SN_NN_RANK);
    sn_value *step_list = sn_build_ints(builder, steps, SN_NN_RANK);
    return sn_build(builder, op, SN_VALUES(builder->in[0], start_list, end_list, NULL, step_list),
                    NULL);
}

static const sn_nn_kind supported[] = {
    { 0, 1, "Nop", pass_on, &sn_op_identity },
    { 1, 3, "Dense", dense, &sn_op_gemm },
    { 20, 3, "Conv2D", sn_nn_convolution, &sn_op_conv },
    { 21, 3, "DepthwiseConv2D", sn_nn_depthwise, &sn_op_conv },
    { 22, 3, "Conv2DTrans", sn_nn_transposed_convolution, &sn_op_conv_transpose },
    { UPSAMPLE, 1, "Upsample2D", sn_nn_upsample, &sn_op_resize },
    { 25, 1, "MaxPool2D", sn_nn_pool, &sn_op_max_pool },
    { 26, 1, "AvgPool2D", sn_nn_pool, &sn_op_average_pool },
    { 27, 1, "GlobalMaxPool2D", sn_nn_global_pool, &sn_op_global_max_pool },
    { 28, 1, "GlobalAvgPool2D", sn_nn_global_pool, &sn_op_global_average_pool },
    { 29, 1, "Border2D", sn_nn_border, &sn_op_pad },
    { SN_NN_ACTIVATION, 1, "Activation", pass_on, &sn_op_identity },
    { 51, 3, "ScaleBias", scale_bias, &sn_op_add },
    { 64, 0, "RandomNormal", random_normal, &sn_op_random_normal },
    { 67, 1, "OneHot", one_hot, &sn_op_where },
    { 100, 1, "Add", fold_from_left, &sn_op_add },
    { 101, 1, "Sub", fold_from_left, &sn_op_sub },
    { 102, 1, "Mul", fold_from_left, &sn_op_mul },
    { 103, 1, "Div", fold_from_left, &sn_op_div },
    { 104, 1, "Pow", fold_from_left, &sn_op_pow },
    { 110, 1, "Min", fold_from_left, &sn_op_min },
    { 111, 1, "Max", fold_from_left, &sn_op_max },
    { 125, 1, "ReduceMean", reduce, &sn_op_reduce_mean },
    { 128, 1, "ReduceSum", reduce, &sn_op_reduce_sum },
    { 200, 1, "Flatten", flatten, NULL },
    { RESHAPE, 1, "Reshape", reshape, NULL },
    { 210, 1, "Concat", concat, &sn_op_concat },
    { 211, 1, "StridedSlice", strided_slice, &sn_op_slice },
    { SN_NN_LOAD, 1, "Load", pass_on, &sn_op_identity },
};

/* clang-format off */
static const char *const other_names[] = {
    [2] = "MatMul", "Dense3", [30] = "Conv3D", [32] = "Conv3DTrans", "Upsample3D",
    [35] = "MaxPool3D", "AvgPool3D", "GlobalMaxPool3D", "GlobalAvgPool3D", "Border3D",
    [52] = "Normalization", "LRN", [60] = "Dropout", [65] = "RandomUniform", "Multinomial",
    [68] = "TopKIndices", "TopKValues", "NonZero", "Range", "RoiAlign", [112] = "Mean",
    [120] = "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax",
    [126] = "ReduceMin", "ReduceProd", [129] = "ReduceSumSquare",
    [140] = "Greater", "GreaterEqual", "Less", "LessEqual", "Equal", "Or", "And", "Not", "Xor",
    [149] = "Where", "Sign", [159] = "Pad", "Pad2DReflect", "Pad2DSymmetric", "Pad2DEdge",
    [163] = "ArgMax", "ArgMin", [199] = "ConstantOfShape",
    [202] = "Transpose", "Squeeze", "Unsqueeze", "Gather", "DepthToSpace", "SpaceToDepth",
    [208] = "Expand", "Resample2D", [212] = "Tile", "Shape", "NonMaxSuppression", "LSTM",
    [216] = "ScatterND",
};
/* clang-format on */

sn_nn_kind sn_nn_find_kind(int type)
{
    for (int i = 0; i < SN_COUNT_OF(supported); i++)
        if (supported[i].type == type)
            return supported[i];
    const bool is_listed = type >= 0 && type < SN_COUNT_OF(other_names);
    return (sn_nn_kind){ .type = type, .name = is_listed ? other_names[type] : NULL };
}

static sn_status expand_layer(sn_builder *builder)
{
    const sn_call *call = builder->call;
    const sn_nn_layer *layer = call->params;
    for (int i = 0; i < call->in_count; i++) {
        const sn_status status =
            sn_check_rank(call, "an input", call->in[i], SN_NN_RANK, SN_NN_RANK);
        if (status != SN_OK)
            return status;
    }
    const sn_nn_kind kind = sn_nn_find_kind(layer->type);
    sn_build_output(builder, 0,
                    sn_nn_activate(builder, layer, kind.build(builder, layer, kind.op)));
    return builder->status;
}

sn_op sn_nn_operator(const sn_nn_layer *layer)
{
    const sn_nn_kind kind = sn_nn_find_kind(layer->type);
    const bool reads_sizes =
        layer->pool.count == 0 &&
        (layer->type == UPSAMPLE || (layer->type == RESHAPE && layer->axis == RESHAPE_BY_VALUES));
    return (sn_op){
        .name =
            layer->type == SN_NN_ACTIVATION ? sn_nn_activation_name(layer->activation) : kind.name,
        .inputs = { kind.least_operands, SN_ANY_NUMBER },
        .outputs = { 1, 1 },
        .shape_inputs = reads_sizes ? SN_INPUT(1) : 0,
        .flags = kind.build == random_normal ? SN_OP_RANDOM : 0,
        .expand = expand_layer,
    };
}
