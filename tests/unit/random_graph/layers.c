/* The arithmetic layers, and how often each kind of layer is chosen. */
#include "tests/unit/random_graph/layers.h"

#include <math.h>

#include "core/engine/ops/attention/attention.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/ops/window/window.h"

/* Large, so that dividing by a deviation does not magnify rounding where values are alike. */
#define EPSILON 0.1F

static sn_value *clip(sn_builder *builder, sn_value *x, double low, double high)
{
    sn_value *lowest = sn_build_scalar(builder, SN_FLOAT32, low);
    sn_value *highest = sn_build_scalar(builder, SN_FLOAT32, high);
    return sn_build(builder, &sn_op_clip, SN_VALUES(x, lowest, highest), NULL);
}

static sn_value *per_channel(sn_random_graph *g, const sn_value *x, float centre)
{
    sn_tensor shape = { .rank = x->tensor.rank - 1 };
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis == 0 ? x->tensor.dims[1] : 1;
    return sn_random_weights(g, sn_dims_of(&shape), centre, 0.5F);
}

/* Activations as exporters spell them out, with near misses that a rewrite must leave alone. */
static sn_value *spelt_activation(sn_random_graph *g, sn_value *x)
{
    sn_builder *builder = &g->builder;
    const double slip = sn_one_in(g, 5) ? 1.1 : 1;
    sn_value *gate = NULL;
    switch (sn_roll(g, 0, 3)) {
    case 0:
        gate = sn_build_unary(builder, &sn_op_sigmoid, sn_build_scaled(builder, x, slip));
        return sn_build_binary(builder, &sn_op_mul, x, gate);
    case 1:
        gate = sn_build(builder, &sn_op_hard_sigmoid, SN_VALUES(x),
                        SN_ATTRIBUTES(SN_FLOAT("alpha", (float)(slip / 6))));
        return sn_build_binary(builder, &sn_op_mul, gate, x);
    case 2:
        gate = clip(builder, sn_build_with(builder, &sn_op_add, x, 3 * slip), 0, 6);
        return sn_build_with(builder, &sn_op_div, sn_build_binary(builder, &sn_op_mul, x, gate), 6);
    default:
        gate = sn_build_with(builder, &sn_op_div, x, sqrt(2) * slip);
        gate = sn_build_with(builder, &sn_op_add, sn_build_unary(builder, &sn_op_erf, gate), 1);
        return sn_build_scaled(builder, sn_build_binary(builder, &sn_op_mul, x, gate), 0.5);
    }
}

/* Powers, roots and their kin, on values brought into a range where they are tame. */
static sn_value *curve(sn_random_graph *g, sn_value *x)
{
    static const sn_op *const ops[] = { &sn_op_sqrt, &sn_op_reciprocal, &sn_op_log, &sn_op_exp,
                                        &sn_op_sin };
    static const double powers[] = { 2, 3, 0.5, -1, 1 };
    sn_builder *builder = &g->builder;
    x = sn_build_with(builder, &sn_op_add, sn_build_unary(builder, &sn_op_sigmoid, x), 0.3);
    if (sn_one_in(g, 2))
        return sn_build_with(builder, &sn_op_pow, x, SN_ANY_OF(g, powers));
    return sn_build_unary(builder, SN_ANY_OF(g, ops), x);
}

static sn_value *activation(sn_random_graph *g, sn_value *x)
{
    static const sn_op *const plain[] = {
        &sn_op_relu,       &sn_op_relu,       &sn_op_relu,     &sn_op_sigmoid, &sn_op_tanh,
        &sn_op_hard_swish, &sn_op_leaky_relu, &sn_op_gelu,     &sn_op_swish,   &sn_op_hard_sigmoid,
        &sn_op_elu,        &sn_op_mish,       &sn_op_softplus, &sn_op_erf,     &sn_op_abs,
        &sn_op_neg,        &sn_op_identity,
    };
    sn_builder *builder = &g->builder;
    switch (sn_roll(g, 0, 12)) {
    case 0:
        return clip(builder, x, -0.5 * (double)sn_roll(g, 0, 1), 0.75);
    case 1:
        return sn_build_binary(builder, &sn_op_prelu, x, per_channel(g, x, 0));
    case 2:
        return sn_build(builder, &sn_op_gelu, SN_VALUES(x),
                        SN_ATTRIBUTES(SN_TEXT("approximate", "tanh")));
    case 3:
    case 4:
    case 5:
        return spelt_activation(g, x);
    case 6:
        return curve(g, x);
    default:
        return sn_build_unary(builder, SN_ANY_OF(g, plain), x);
    }
}

static sn_value *channel_norm(sn_random_graph *g, sn_value *x)
{
    static const sn_op *const ops[] = { &sn_op_instance_normalization, &sn_op_group_normalization };
    if (x->tensor.rank < 2)
        return NULL;
    const int64_t channels = x->tensor.dims[1];
    sn_value *scale = sn_random_weights(g, SN_DIMS(channels), 0, 1.5F);
    sn_value *bias = sn_random_operand(g, SN_DIMS(channels), 1);
    if (sn_one_in(g, 5))
        return sn_build(
            &g->builder, SN_ANY_OF(g, ops), SN_VALUES(x, scale, bias),
            SN_ATTRIBUTES(SN_FLOAT("epsilon", EPSILON), SN_INT("num_groups", 2 - channels % 2)));
    sn_value *mean = sn_random_weights(g, SN_DIMS(channels), 0, 0.5F);
    sn_value *variance = sn_random_weights(g, SN_DIMS(channels), 1, 0.5F);
    return sn_build(&g->builder, &sn_op_batch_normalization,
                    SN_VALUES(x, scale, bias, mean, variance), NULL);
}

static sn_value *combine(sn_random_graph *g, sn_value *x, sn_value *other)
{
    static const sn_op *const ops[] = { &sn_op_add, &sn_op_add, &sn_op_add, &sn_op_add, &sn_op_mul,
                                        &sn_op_sub, &sn_op_max, &sn_op_min, &sn_op_sum };
    const sn_op *op = SN_ANY_OF(g, ops);
    return sn_one_in(g, 2) ? sn_build_binary(&g->builder, op, x, other)
                           : sn_build_binary(&g->builder, op, other, x);
}

/* With any other result that has the same shape, or else with one that may broadcast. */
static sn_value *residual(sn_random_graph *g, sn_value *x)
{
    const int64_t first = sn_roll(g, 0, g->result_count - 1);
    for (int i = 0; i < g->result_count; i++) {
        sn_value *other = g->results[(first + i) % g->result_count];
        if (other != x && sn_same_shape(&other->tensor, &x->tensor))
            return combine(g, x, other);
    }
    return combine(g, x, g->results[first]);
}

static sn_value *broadcast(sn_random_graph *g, sn_value *x)
{
    if (sn_one_in(g, 3))
        return combine(g, x, per_channel(g, x, 0.5F));
    sn_tensor shape = x->tensor;
    for (int axis = 0; axis < shape.rank; axis++)
        if (sn_one_in(g, 2))
            shape.dims[axis] = shape.dims[axis] == 1 && sn_one_in(g, 4) ? 3 : 1;
    const int64_t dropped = sn_one_in(g, 2) ? 0 : sn_roll(g, 0, shape.rank);
    const sn_ints dims = { shape.dims + dropped, shape.rank - dropped };
    if (sn_one_in(g, 6))
        return sn_build_binary(&g->builder, &sn_op_div, x, sn_random_weights(g, dims, 1.5F, 0.5F));
    return combine(g, x, sn_random_operand(g, dims, 1));
}

/* Any of the layers that can be fused into the product before them, in their usual order. */
static sn_value *with_epilogue(sn_random_graph *g, sn_value *x)
{
    sn_layer_fn *const stages[] = { channel_norm, broadcast, activation, residual, activation };
    static const int rarities[] = { 3, 5, 2, 4, 4 };
    for (int i = 0; i < SN_COUNT_OF(stages) && x && g->builder.status == SN_OK; i++)
        if (sn_one_in(g, rarities[i]))
            x = stages[i](g, x);
    return x;
}

static sn_value *conv_block(sn_random_graph *g, sn_value *x)
{
    return with_epilogue(g,
                         sn_one_in(g, 7) ? sn_random_conv_transpose(g, x) : sn_random_conv(g, x));
}

static sn_value *mat_mul(sn_random_graph *g, sn_value *x)
{
    const int rank = x->tensor.rank;
    const bool is_on_left = rank > 1 && sn_one_in(g, 6);
    const int64_t depth = sn_dim(&x->tensor, is_on_left ? -2 : -1);
    sn_tensor shape = rank > 2 && sn_one_in(g, 4) ? x->tensor : (sn_tensor){ .rank = 2 };
    for (int axis = 0; axis < shape.rank - 2; axis++)
        shape.dims[axis] = sn_one_in(g, 3) ? 1 : shape.dims[axis];
    shape.dims[shape.rank - 2 + is_on_left] = depth;
    shape.dims[shape.rank - 1 - is_on_left] = sn_one_in(g, 3) ? depth : sn_random_channels(g);
    const sn_ints dims = rank > 1 && sn_one_in(g, 20) ? SN_DIMS(depth) : sn_dims_of(&shape);
    sn_value *w = sn_random_operand(g, dims, sqrtf(3 / (float)depth));
    sn_value *y =
        sn_build_binary(&g->builder, &sn_op_mat_mul, is_on_left ? w : x, is_on_left ? x : w);
    if (g->builder.status == SN_OK && sn_one_in(g, 2))
        y = combine(g, y, sn_random_operand(g, SN_DIMS(sn_dim(&y->tensor, -1)), 1));
    return with_epilogue(g, y);
}

static sn_value *gemm(sn_random_graph *g, sn_value *x)
{
    x = sn_build_shaped(&g->builder, x, SN_DIMS(x->tensor.dims[0], -1));
    const bool flips_a = sn_one_in(g, 5), flips_b = sn_one_in(g, 2);
    const int64_t rows = x->tensor.dims[flips_a], depth = x->tensor.dims[!flips_a];
    const int64_t columns = sn_random_channels(g), bias_rows = sn_one_in(g, 4) ? rows : 1;
    const float alpha = sn_one_in(g, 4) ? 0.5F : 1, beta = sn_one_in(g, 4) ? -2 : 1;
    sn_value *w = sn_random_operand(g, flips_b ? SN_DIMS(columns, depth) : SN_DIMS(depth, columns),
                                    sqrtf(3 / (float)depth));
    sn_value *bias = sn_one_in(g, 4) ? NULL : sn_random_operand(g, SN_DIMS(bias_rows, columns), 1);
    const sn_attribute *attributes =
        SN_ATTRIBUTES(SN_INT("transA", flips_a), SN_INT("transB", flips_b),
                      SN_FLOAT("alpha", alpha), SN_FLOAT("beta", beta));
    return with_epilogue(g, sn_build_expecting(g, &sn_op_gemm, SN_VALUES(x, w, bias), attributes,
                                               SN_DIMS(rows, columns)));
}

static sn_value *softmax(sn_random_graph *g, sn_value *x)
{
    const int axis = sn_one_in(g, 2) ? -1 : sn_random_axis(g, x);
    const sn_op *op = sn_one_in(g, 5) ? &sn_op_log_softmax : &sn_op_softmax;
    sn_value *y = sn_build(&g->builder, op, SN_VALUES(x), SN_ATTRIBUTES(SN_INT("axis", axis)));
    if (y->producer && sn_one_in(g, 4))
        y->producer->opset = 11; /* which takes in all the axes from `axis` on */
    return y;
}

static sn_value *spelt_layer_norm(sn_builder *builder, sn_value *x, unsigned axes)
{
    sn_value *mean = sn_build_reduction(builder, &sn_op_reduce_mean, x, axes);
    sn_value *centred = sn_build_binary(builder, &sn_op_sub, x, mean);
    sn_value *spread = sn_build_with(builder, &sn_op_pow, centred, 2);
    spread = sn_build_reduction(builder, &sn_op_reduce_mean, spread, axes);
    spread =
        sn_build_unary(builder, &sn_op_sqrt, sn_build_with(builder, &sn_op_add, spread, EPSILON));
    return sn_build_binary(builder, &sn_op_div, centred, spread);
}

static sn_value *layer_norm(sn_random_graph *g, sn_value *x)
{
    sn_builder *builder = &g->builder;
    const int rank = x->tensor.rank, axis = sn_one_in(g, 3) ? sn_random_axis(g, x) : rank - 1;
    const int first = sn_one_in(g, 6) ? sn_random_axis(g, x) : axis;
    const sn_ints dims = { x->tensor.dims + first, rank - first };
    sn_value *scale = sn_random_operand(g, dims, 1.5F);
    if (sn_one_in(g, 6))
        return sn_build(builder, &sn_op_rms_normalization, SN_VALUES(x, scale),
                        SN_ATTRIBUTES(SN_INT("axis", axis), SN_FLOAT("epsilon", EPSILON)));
    sn_value *bias = sn_one_in(g, 4) ? NULL : sn_random_operand(g, dims, 1);
    if (!sn_one_in(g, 3))
        return sn_build(builder, &sn_op_layer_normalization, SN_VALUES(x, scale, bias),
                        SN_ATTRIBUTES(SN_INT("axis", axis), SN_FLOAT("epsilon", EPSILON)));
    x = spelt_layer_norm(builder, x, sn_one_in(g, 2) ? 1U << axis : sn_axes_from(&x->tensor, axis));
    return sn_build_binary(builder, &sn_op_add, sn_build_binary(builder, &sn_op_mul, x, scale),
                           bias);
}

static sn_value *project_heads(sn_random_graph *g, sn_value *tokens, int64_t heads, int64_t size)
{
    const int64_t depth = tokens->tensor.dims[2];
    sn_value *w = sn_random_weights(g, SN_DIMS(depth, heads * size), 0, sqrtf(1 / (float)depth));
    sn_value *y = sn_build_binary(&g->builder, &sn_op_mat_mul, tokens, w);
    if (sn_one_in(g, 2))
        y = sn_build_binary(&g->builder, &sn_op_add, y,
                            sn_random_weights(g, SN_DIMS(heads * size), 0, 0.5F));
    return sn_build_split_heads(&g->builder, y, heads);
}

/* An image's pixels become the tokens. */
static sn_value *attention(sn_random_graph *g, sn_value *x)
{
    sn_builder *builder = &g->builder;
    if (x->tensor.rank > 3)
        x = sn_build_flipped(
            builder,
            sn_build_shaped(builder, x, SN_DIMS(x->tensor.dims[0], x->tensor.dims[1], -1)));
    if (x->tensor.rank != 3)
        return NULL;
    const int64_t batch = x->tensor.dims[0], tokens = x->tensor.dims[1];
    const int64_t heads = sn_roll(g, 1, 4), size = sn_roll(g, 1, 20);
    sn_attention parts = { .scale = sn_one_in(g, 2) ? 0 : 1 };
    parts.query = project_heads(g, x, heads, size);
    parts.key = project_heads(g, x, heads, size);
    parts.value = project_heads(g, x, heads, size);
    if (sn_one_in(g, 2))
        parts.bias = sn_random_operand(
            g, sn_one_in(g, 2) ? SN_DIMS(batch, 1, 1, tokens) : SN_DIMS(tokens, tokens), 2);
    if (parts.scale == 0)
        return sn_build_merged_heads(builder, sn_build_attention(builder, &parts).output);
    /* The older spelling, which scales the scores. */
    sn_value *y =
        sn_build_binary(builder, &sn_op_mat_mul, parts.query, sn_build_flipped(builder, parts.key));
    y = sn_build_with(builder, &sn_op_div, y, sqrt((double)size));
    y = sn_build_unary(builder, &sn_op_softmax,
                       sn_build_binary(builder, &sn_op_add, y, parts.bias));
    return sn_build_merged_heads(builder, sn_build_binary(builder, &sn_op_mat_mul, y, parts.value));
}

static sn_value *reduction(sn_random_graph *g, sn_value *x)
{
    static const sn_op *const ops[] = { &sn_op_reduce_mean, &sn_op_reduce_mean, &sn_op_reduce_sum,
                                        &sn_op_reduce_max,  &sn_op_reduce_min,  &sn_op_reduce_l2 };
    const sn_op *op = SN_ANY_OF(g, ops);
    const int64_t first = sn_random_axis(g, x), second = sn_random_axis(g, x);
    const int count = first != second && sn_one_in(g, 2) ? 2 : 1;
    const bool keepdims = x->tensor.rank == count || sn_one_in(g, 2);
    sn_value *axes = sn_build_ints(&g->builder, SN_DIMS(first, second).values, count);
    sn_value *y =
        sn_build(&g->builder, op, SN_VALUES(x, axes), SN_ATTRIBUTES(SN_INT("keepdims", keepdims)));
    const double terms = (double)sn_count(&x->tensor) / (double)sn_count(&y->tensor);
    const bool grows = op == &sn_op_reduce_sum || op == &sn_op_reduce_l2;
    return grows ? sn_build_scaled(&g->builder, y, 1 / terms) : y;
}

/* Alone, or as the squeeze that excites its own input. */
static sn_value *global_pool(sn_random_graph *g, sn_value *x)
{
    if (x->tensor.rank < 3)
        return NULL;
    const sn_op *op = sn_one_in(g, 4) ? &sn_op_global_max_pool : &sn_op_global_average_pool;
    const sn_tensor shape = sn_reduced_shape(&x->tensor, sn_axes_from(&x->tensor, 2), true);
    sn_value *y = sn_build_expecting(g, op, SN_VALUES(x), NULL, sn_dims_of(&shape));
    if (sn_one_in(g, 3))
        return y;
    return sn_build_binary(&g->builder, &sn_op_mul, x,
                           sn_build_unary(&g->builder, &sn_op_sigmoid, y));
}

/* Of side 1 or 3, and keeping the image's size. */
static sn_value *plain_conv(sn_random_graph *g, sn_value *x, int64_t filters)
{
    const int64_t channels = x->tensor.dims[1], pad = sn_roll(g, 0, 1), side = 2 * pad + 1;
    const int64_t depth = filters == channels && sn_one_in(g, 3) ? 1 : channels;
    if (g->builder.status != SN_OK)
        return x;
    sn_value *w = sn_random_weights(g, SN_DIMS(filters, depth, side, side), 0,
                                    sqrtf(2 / (float)(depth * side * side)));
    return sn_build(&g->builder, &sn_op_conv, SN_VALUES(x, w),
                    SN_ATTRIBUTES(SN_INT("group", channels / depth),
                                  SN_INTS("pads", SN_DIMS(pad, pad, pad, pad).values, 4)));
}

/* As in a ResNet, so that the sum can go where its input lies. */
static sn_value *residual_block(sn_random_graph *g, sn_value *x)
{
    if (x->tensor.rank != 4)
        return NULL;
    sn_value *y = sn_one_in(g, 2) ? plain_conv(g, x, sn_random_channels(g)) : x;
    y = combine(g, plain_conv(g, y, x->tensor.dims[1]), x);
    return sn_one_in(g, 2) ? activation(g, y) : y;
}

/* As in YOLO, so that several steps write and read parts of one buffer. */
static sn_value *partial_block(sn_random_graph *g, sn_value *x)
{
    if (x->tensor.rank != 4)
        return NULL;
    const int64_t half = sn_divide_up(sn_random_channels(g), 2);
    sn_value *both = plain_conv(g, x, 2 * half);
    sn_value *part = sn_build_part(&g->builder, both, 1, half, 2 * half);
    sn_value *deeper = sn_one_in(g, 2) ? residual_block(g, part) : plain_conv(g, part, half);
    if (!deeper)
        return NULL;
    return plain_conv(g, sn_build_joined(&g->builder, both, deeper, 1), 2 * half);
}

sn_value *sn_random_layer(sn_random_graph *g, sn_value *x)
{
    static const struct {
        sn_layer_fn *add;
        int shares[SN_QUANTIZED_LAYERS + 1]; /* in each mix */
    } layers[] = {
        { conv_block, { 24, 36, 5, 0 } },
        { residual_block, { 2, 12, 20, 0 } },
        { partial_block, { 1, 12, 2, 0 } },
        { activation, { 5, 6, 15, 0 } },
        { channel_norm, { 3, 2, 3, 0 } },
        { residual, { 5, 8, 20, 0 } },
        { broadcast, { 5, 4, 8, 0 } },
        { mat_mul, { 5, 2, 5, 0 } },
        { gemm, { 2, 0, 0, 0 } },
        { softmax, { 2, 1, 5, 0 } },
        { layer_norm, { 3, 1, 5, 0 } },
        { attention, { 3, 0, 0, 0 } },
        { reduction, { 2, 0, 0, 0 } },
        { global_pool, { 3, 1, 3, 0 } },
        { sn_random_pool, { 5, 10, 0, 5 } },
        { sn_random_resize, { 3, 1, 0, 2 } },
        { sn_random_grid_sample, { 2, 1, 0, 0 } },
        { sn_random_pad, { 3, 2, 0, 2 } },
        { sn_random_transpose, { 4, 1, 5, 3 } },
        { sn_random_reshape, { 3, 0, 3, 2 } },
        { sn_random_slice, { 3, 3, 5, 3 } },
        { sn_random_split, { 4, 8, 6, 4 } },
        { sn_random_concat, { 5, 8, 4, 5 } },
        { sn_random_shuffle, { 2, 1, 1, 1 } },
        { sn_random_repeat, { 2, 0, 2, 1 } },
        { sn_random_gather, { 2, 0, 1, 1 } },
        { sn_random_late_shape, { 2, 0, 1, 0 } },
        { sn_random_quantized_conv, { 0, 0, 0, 40 } },
        { sn_random_quantized_mat_mul, { 0, 0, 0, 8 } },
        { sn_random_quantized_formula, { 0, 0, 0, 20 } },
        { sn_random_quantized_curve, { 0, 0, 0, 10 } },
    };
    int64_t total = 0;
    for (int i = 0; i < SN_COUNT_OF(layers); i++)
        total += layers[i].shares[g->kind.mix];
    int64_t ticket = sn_roll(g, 0, total - 1);
    for (int i = 0; i < SN_COUNT_OF(layers); i++) {
        ticket -= layers[i].shares[g->kind.mix];
        if (ticket < 0)
            return layers[i].add(g, x);
    }
    return NULL;
}
