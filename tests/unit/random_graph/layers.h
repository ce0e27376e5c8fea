/* The kinds of layer in a random graph. All are continuous and keep values near 1, so that
 * rounding stays small and any larger difference is a fault. */
#ifndef SN_TESTS_RANDOM_GRAPH_LAYERS_H
#define SN_TESTS_RANDOM_GRAPH_LAYERS_H

#include "tests/unit/random_graph/random_graph.h"

/* Any entry of an array. */
#define SN_ANY_OF(g, array) ((array)[sn_roll(g, 0, SN_COUNT_OF(array) - 1)])

/* Adds a layer on `x`. It may fail, or return NULL, where the layer does not suit its shape. */
typedef sn_value *sn_layer_fn(sn_random_graph *g, sn_value *x);

sn_layer_fn sn_random_conv, sn_random_conv_transpose, sn_random_pool, sn_random_resize,
    sn_random_grid_sample;
sn_layer_fn sn_random_pad, sn_random_transpose, sn_random_reshape, sn_random_slice, sn_random_split,
    sn_random_concat, sn_random_shuffle, sn_random_repeat, sn_random_gather, sn_random_late_shape;

/* ---- Quantized layers, whose arithmetic is exact ---- */

sn_layer_fn sn_random_quantized_conv, sn_random_quantized_mat_mul, sn_random_quantized_formula,
    sn_random_quantized_curve;

/* Quantizes and dequantizes, with a scale for each index along `axis` unless that is -1. */
sn_value *sn_requantize(sn_random_graph *g, sn_value *x, int axis);
/* `x` as it is, if it comes from a dequantizer with one scale, or else requantized. */
sn_value *sn_dequantized(sn_random_graph *g, sn_value *x);
/* Whether its result is inexact until the next quantizer, and so must be no output. */
bool sn_is_in_curve(const sn_random_graph *g, const sn_node *node);
/* A Conv or MatMul with weights of that shape, in one of the forms that quantizers write. */
sn_value *sn_build_quantized_gemm(sn_random_graph *g, const sn_op *op, sn_value *x,
                                  sn_ints weight_dims, const sn_attribute *attributes);

static inline int sn_random_axis(sn_random_graph *g, const sn_value *x)
{
    if (x->tensor.rank > 1 && (sn_one_in(g, 3) || (g->kind.is_tall && sn_one_in(g, 2))))
        return 1;
    return (int)sn_roll(g, 0, x->tensor.rank - 1);
}

#endif
