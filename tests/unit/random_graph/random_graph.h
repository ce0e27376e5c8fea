/* Builds a small model at random. The same seed gives the same model on every machine, so no
 * expression in this folder draws twice where C leaves the order open. */
#ifndef SN_TESTS_RANDOM_GRAPH_H
#define SN_TESTS_RANDOM_GRAPH_H

#include "core/engine/graph/model.h"
#include "core/engine/ops/compose.h"
#include "tests/unit/harness.h"

enum { SN_MOST_RANDOM_LAYERS = 12, SN_MOST_RANDOM_INPUTS = 3 };

typedef enum {
    SN_ANY_LAYERS,
    SN_IMAGE_LAYERS,    /* mostly those that can run on a band of lines */
    SN_IN_PLACE_LAYERS, /* mostly those that keep a shape, and so could overwrite an input */
    SN_QUANTIZED_LAYERS,
} sn_layer_mix;

typedef struct {
    sn_layer_mix mix;
    bool is_tall; /* its input is an image of many lines */
} sn_graph_kind;

typedef struct {
    sn_builder builder; /* first, so that its callback finds the rest */
    sn_test dice;
    sn_graph_kind kind;
    int64_t fewest_channels, most_channels; /* if the graph is tall */
    int64_t most_elements, most_flops;      /* of one node; a layer that needs more is taken back */
    /* The output of an operator that has no `infer` is like its input, unless this is set. */
    sn_ints next_shape;
    sn_type next_type;

    sn_value *results[SN_MOST_RANDOM_LAYERS + 1]; /* the first input, and each layer's output */
    int result_count;
} sn_random_graph;

sn_status sn_random_model_create(uint64_t seed, sn_graph_kind kind, sn_model **out,
                                 sn_error *error);
/* As TAP comments. */
void sn_random_model_print(const sn_model *model);

/* ---- For the layers ---- */

/* Any layer of the graph's mix. */
sn_value *sn_random_layer(sn_random_graph *g, sn_value *x);
/* Like sn_build, for an operator that expands to a shape other than its input's. */
sn_value *sn_build_expecting(sn_random_graph *g, const sn_op *op, sn_values in,
                             const sn_attribute *attributes, sn_ints shape);
/* A float constant whose values lie within `spread` of `centre`. */
sn_value *sn_random_weights(sn_random_graph *g, sn_ints dims, float centre, float spread);
/* Mostly weights around zero, but sometimes a further input of the model. */
sn_value *sn_random_operand(sn_random_graph *g, sn_ints dims, float spread);
/* Favours counts at and around the widths of vectors and tiles. */
int64_t sn_random_channels(sn_random_graph *g);

static inline int64_t sn_roll(sn_random_graph *g, int64_t low, int64_t high)
{
    return sn_test_between(&g->dice, low, high);
}

static inline bool sn_one_in(sn_random_graph *g, int64_t count)
{
    return sn_roll(g, 1, count) == 1;
}

#endif
