/* Layers between quantizers. Scales are powers of two and constants are short fractions, so that
 * float32 rounds at most once before each quantizer, and every backend must give the same bytes. */
#include <math.h>

#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/quant/quant.h"
#include "core/engine/ops/window/window.h"
#include "core/engine/tensor/convert.h"
#include "tests/unit/random_graph/layers.h"

/* Sums of this many products of bytes stay whole numbers in float32. */
enum { MOST_TERMS = 600 };

/* Whole numbers from `low` to `high`, times `unit`. */
static sn_value *multiples(sn_random_graph *g, sn_type type, sn_ints dims, int64_t low,
                           int64_t high, double unit)
{
    sn_value *value = sn_random_weights(g, dims, 0, 0);
    for (int64_t i = 0; sn_is_constant(value) && i < sn_count(&value->tensor); i++) {
        const double entry = unit * (double)sn_roll(g, low, high);
        value->tensor.type = type;
        sn_convert_elements(type, sn_element(&value->tensor, i), SN_FLOAT64, &entry, 1);
    }
    return value;
}

static sn_value *bytes_near_middle(sn_random_graph *g, sn_type type, sn_ints dims, int64_t spread)
{
    const int64_t middle = type == SN_UINT8 ? 128 : 0;
    return multiples(g, type, dims, middle - spread, middle + sn_min(spread, INT8_MAX), 1);
}

static sn_type any_byte_type(sn_random_graph *g)
{
    return sn_one_in(g, 2) ? SN_UINT8 : SN_INT8;
}

static sn_value *zero_points(sn_random_graph *g, sn_type type, sn_ints dims)
{
    static const int64_t spreads[] = { 0, 0, 20, 128 };
    return bytes_near_middle(g, type, dims, SN_ANY_OF(g, spreads));
}

static sn_value *scales(sn_random_graph *g, sn_ints dims, double least)
{
    return multiples(g, SN_FLOAT32, dims, 1, 2, least);
}

/* Of a scalar if `axis` is -1, or else of a list along that axis. */
static sn_ints list_dims(const sn_value *x, int axis)
{
    return axis < 0 ? (sn_ints){ 0 } : (sn_ints){ &x->tensor.dims[axis], 1 };
}

static sn_value *build_linear(sn_random_graph *g, const sn_op *op, sn_values in, int axis)
{
    return sn_build(&g->builder, op, in, SN_ATTRIBUTES(SN_INT("axis", sn_max(axis, 0))));
}

sn_value *sn_requantize(sn_random_graph *g, sn_value *x, int axis)
{
    sn_value *scale = scales(g, list_dims(x, axis), 0x1p-6);
    sn_value *zero = sn_one_in(g, 12) ? NULL : zero_points(g, any_byte_type(g), list_dims(x, axis));
    sn_value *bytes = build_linear(g, &sn_op_quantize_linear, SN_VALUES(x, scale, zero), axis);
    if (sn_one_in(g, 12))
        scale = scales(g, list_dims(x, axis), 0x1p-6);
    if (zero && sn_one_in(g, 12))
        zero = zero_points(g, zero->tensor.type, list_dims(x, axis));
    return build_linear(g, &sn_op_dequantize_linear, SN_VALUES(bytes, scale, zero), axis);
}

static sn_value *requantize_any_way(sn_random_graph *g, sn_value *x)
{
    const bool varies = x->tensor.rank > 0 && sn_one_in(g, 4);
    return sn_requantize(g, x, varies ? sn_random_axis(g, x) : -1);
}

static const sn_node *dequantizer_of(const sn_value *x)
{
    const sn_node *node = sn_producer_if(x, &sn_op_dequantize_linear);
    return node && node->in[1]->tensor.rank == 0 ? node : NULL;
}

/* After a pool or the like, it is often quantized as its input was. */
sn_value *sn_dequantized(sn_random_graph *g, sn_value *x)
{
    if (dequantizer_of(x))
        return x;
    const sn_node *before = x->producer ? dequantizer_of(x->producer->in[0]) : NULL;
    if (!before || sn_one_in(g, 3))
        return sn_requantize(g, x, -1);
    sn_value *scale = before->in[1], *zero = sn_node_input(before, 2);
    x = build_linear(g, &sn_op_quantize_linear, SN_VALUES(x, scale, zero), -1);
    return build_linear(g, &sn_op_dequantize_linear, SN_VALUES(x, scale, zero), -1);
}

/* `x` itself, an earlier result of its shape, or a constant that is broadcast to it. */
static sn_value *choose_operand(sn_random_graph *g, sn_value *x)
{
    sn_value *earlier = g->results[sn_roll(g, 0, g->result_count - 1)];
    if (sn_same_shape(&earlier->tensor, &x->tensor) && !sn_one_in(g, 4))
        return sn_one_in(g, 4) ? requantize_any_way(g, earlier) : sn_dequantized(g, earlier);
    if (sn_one_in(g, 8))
        return x;
    sn_tensor shape = x->tensor;
    const int kept = sn_one_in(g, 3) ? -1 : sn_random_axis(g, x);
    const bool is_whole = sn_one_in(g, 6);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = is_whole || axis == kept ? shape.dims[axis] : 1;
    sn_value *constant = multiples(g, SN_FLOAT32, sn_dims_of(&shape), -12, 12, 0.125);
    return sn_one_in(g, 3) ? sn_requantize(g, constant, -1) : constant;
}

static sn_value *combine(sn_random_graph *g, const sn_op *op, sn_value *x)
{
    sn_value *other = choose_operand(g, x);
    return sn_one_in(g, 2) ? sn_build_binary(&g->builder, op, x, other)
                           : sn_build_binary(&g->builder, op, other, x);
}

/* An operator that adds no more than two bits to a value. */
static sn_value *exact_term(sn_random_graph *g, sn_value *x)
{
    static const sn_op *const unary[] = { &sn_op_relu, &sn_op_relu, &sn_op_neg, &sn_op_abs };
    static const sn_op *const binary[] = { &sn_op_add, &sn_op_add, &sn_op_add,
                                           &sn_op_sub, &sn_op_max, &sn_op_min };
    sn_builder *builder = &g->builder;
    switch (sn_roll(g, 0, 7)) {
    case 0:
    case 1:
        return sn_build_unary(builder, SN_ANY_OF(g, unary), x);
    case 2:
        return sn_build(builder, &sn_op_leaky_relu, SN_VALUES(x),
                        SN_ATTRIBUTES(SN_FLOAT("alpha", 0.5F)));
    case 3: {
        sn_value *low = multiples(g, SN_FLOAT32, (sn_ints){ 0 }, -200, 0, 0x1p-7);
        sn_value *high = multiples(g, SN_FLOAT32, (sn_ints){ 0 }, 0, 300, 0x1p-7);
        return sn_build(builder, &sn_op_clip, SN_VALUES(x, low, high), NULL);
    }
    case 4:
        return sn_build_scaled(builder, x, sn_one_in(g, 2) ? -2 : 0.5);
    default:
        return combine(g, SN_ANY_OF(g, binary), x);
    }
}

/* A product may be rounded, so it comes last. */
static sn_value *finish(sn_random_graph *g, sn_value *x, int64_t terms)
{
    for (; terms > 0 && g->builder.status == SN_OK; terms--)
        x = exact_term(g, x);
    if (g->builder.status != SN_OK || sn_one_in(g, 8))
        return x;
    return requantize_any_way(g, sn_one_in(g, 5) ? combine(g, &sn_op_mul, x) : x);
}

sn_value *sn_random_quantized_formula(sn_random_graph *g, sn_value *x)
{
    x = sn_one_in(g, 3) ? requantize_any_way(g, x) : sn_dequantized(g, x);
    return finish(g, x, sn_roll(g, 0, 4));
}

bool sn_is_in_curve(const sn_random_graph *g, const sn_node *node)
{
    const sn_op *op = node->op;
    return g->kind.mix == SN_QUANTIZED_LAYERS &&
           (op == &sn_op_sigmoid || op == &sn_op_tanh || op == &sn_op_swish ||
            (op == &sn_op_mul && sn_producer_if(node->in[1], &sn_op_sigmoid)));
}

/* These are not exact, but none of the few values that they meet here lands near a tie. */
sn_value *sn_random_quantized_curve(sn_random_graph *g, sn_value *x)
{
    static const sn_op *const ops[] = { &sn_op_sigmoid, &sn_op_sigmoid, &sn_op_tanh, &sn_op_swish };
    x = sn_one_in(g, 4) ? requantize_any_way(g, x) : sn_dequantized(g, x);
    const sn_op *op = SN_ANY_OF(g, ops);
    sn_value *y = sn_build_unary(&g->builder, op, x);
    if (op == &sn_op_sigmoid && sn_one_in(g, 2))
        y = sn_build_binary(&g->builder, &sn_op_mul, x,
                            sn_one_in(g, 2) ? sn_requantize(g, y, -1) : y);
    return requantize_any_way(g, y);
}

/* The same sums as `real` has, from bytes whose scale and zero point are found during the run. */
static sn_value *make_dynamic(sn_random_graph *g, const sn_value *real)
{
    sn_builder *builder = &g->builder;
    sn_node *node = real->producer;
    const sn_node *weights = node->in[1]->producer;
    const bool is_conv = node->op == &sn_op_conv;
    sn_value *x[3];
    sn_build_several(builder, &sn_op_dynamic_quantize_linear, SN_VALUES(node->in[0]), NULL, x, 3);
    sn_graph_remove_node(builder->graph, node);
    g->next_type = SN_INT32;
    sn_value *y = sn_build_expecting(g, is_conv ? &sn_op_conv_integer : &sn_op_mat_mul_integer,
                                     SN_VALUES(x[0], weights->in[0], x[2], weights->in[2]),
                                     node->attributes, sn_dims_of(&real->tensor));
    y = sn_build(builder, &sn_op_cast, SN_VALUES(y), SN_ATTRIBUTES(SN_INT("to", SN_FLOAT32)));
    sn_value *scale = sn_build_scaled(builder, x[1], sn_double_at(&weights->in[1]->tensor, 0));
    return requantize_any_way(g, sn_build_binary(builder, &sn_op_mul, y, scale));
}

sn_value *sn_build_quantized_gemm(sn_random_graph *g, const sn_op *op, sn_value *x,
                                  sn_ints weight_dims, const sn_attribute *attributes)
{
    const bool is_conv = op == &sn_op_conv;
    const sn_type type = any_byte_type(g);
    sn_value *bytes = bytes_near_middle(g, type, weight_dims, 128);
    const int64_t cols = weight_dims.values[!is_conv], terms = sn_count(&bytes->tensor) / cols;
    if (g->builder.status != SN_OK || terms > MOST_TERMS)
        return NULL;
    const int axis = sn_one_in(g, 3) ? -1 : !is_conv;
    const double unit = ldexp(1, -7 - ilogb((double)terms) / 2);
    sn_value *scale = scales(g, list_dims(bytes, axis), unit);
    sn_value *zero = zero_points(g, type, list_dims(bytes, axis));
    sn_value *w = build_linear(g, &sn_op_dequantize_linear, SN_VALUES(bytes, scale, zero), axis);
    const bool is_dynamic = sn_one_in(g, g->kind.is_tall ? 20 : 6);
    sn_value *bias = NULL;
    if (!is_dynamic && sn_one_in(g, 3)) {
        bias = multiples(g, SN_FLOAT32, SN_DIMS(cols), -99, 99, 0x1p-7);
    } else if (!is_dynamic && sn_one_in(g, 2)) {
        sn_value *units = multiples(g, SN_INT32, SN_DIMS(cols), -9999, 9999, 1);
        scale = scales(g, SN_DIMS(cols), unit / 64);
        bias = build_linear(g, &sn_op_dequantize_linear, SN_VALUES(units, scale), 0);
    }
    sn_value *y = is_conv ? sn_build(&g->builder, op, SN_VALUES(x, w, bias), attributes)
                          : sn_build_binary(&g->builder, op, x, w);
    if (g->builder.status != SN_OK)
        return NULL;
    if (is_dynamic)
        return make_dynamic(g, y);
    y = is_conv ? y : sn_build_binary(&g->builder, &sn_op_add, y, bias);
    return finish(g, y, sn_one_in(g, 2) ? 0 : sn_roll(g, 1, 2));
}

sn_value *sn_random_quantized_mat_mul(sn_random_graph *g, sn_value *x)
{
    if (x->tensor.rank < 2)
        return NULL;
    const int64_t depth = sn_dim(&x->tensor, -1);
    const int64_t cols = sn_one_in(g, 3) ? depth : sn_random_channels(g);
    return sn_build_quantized_gemm(g, &sn_op_mat_mul, sn_dequantized(g, x), SN_DIMS(depth, cols),
                                   NULL);
}
