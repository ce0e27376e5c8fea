/* The kinds of layer in a random graph. All are continuous and keep values near 1, so that
 * rounding stays small and any larger difference is a fault. */
#ifndef SN_TESTS_RANDOM_GRAPH_LAYERS_H
#define SN_TESTS_RANDOM_GRAPH_LAYERS_H

#include "tests/unit/random_graph/random_graph.h"

/* Any entry of an array. */
#define SN_ANY_OF(g, array) ((array)[sn_roll(g, 0, SN_COUNT_OF(array) - 1)])

/* Adds a layer on `x`. It may fail, or return NULL, where the layer does not suit its shape. */
typedef sn_value *sn_layer_fn(sn_random_graph *g, sn_value *x);

sn_layer_fn sn_random_conv, sn_random_conv_transpose, sn_random_pool, sn_random_resize;
sn_layer_fn sn_random_pad, sn_random_transpose, sn_random_reshape, sn_random_slice, sn_random_split,
    sn_random_concat, sn_random_shuffle, sn_random_repeat, sn_random_gather, sn_random_late_shape;

static inline int sn_random_axis(sn_random_graph *g, const sn_value *x)
{
    if (x->tensor.rank > 1 && sn_one_in(g, 3))
        return 1;
    return (int)sn_roll(g, 0, x->tensor.rank - 1);
}

#endif
