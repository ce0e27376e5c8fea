/* Changes to a model's main graph, in the names that its file uses, for a writer to apply. All
 * that they point to is borrowed. A new name must differ from those that the graph uses; the writer
 * tells it from any others in the file. */
#ifndef SN_GRAPH_EDITS_H
#define SN_GRAPH_EDITS_H

#include "core/engine/tensor/tensor.h"

#define SN_NEW_NODE_INPUTS 3
/* The standard operators whose second input holds a layer's weights. */
#define SN_LAYER_OPS "Conv ConvTranspose Gemm MatMul"

typedef struct {
    const char *op;
    const char *in[SN_NEW_NODE_INPUTS]; /* NULL past the last */
    const char *out;
    bool has_axis;
    int axis;
} sn_new_node;

typedef struct {
    const char *name;
    sn_tensor tensor;
} sn_new_constant;

/* Puts another name in one slot of one of the file's nodes. Of two for one slot, the later wins. */
typedef struct {
    const char *node; /* one of its outputs, as the file names it */
    bool is_output;
    int slot;
    const char *name;
} sn_rewiring;

/* What only a run can tell of a tensor. */
typedef struct {
    const char *name;
    int rank;
} sn_known_rank;

typedef struct {
    sn_new_node *nodes;
    sn_new_constant *constants;
    sn_rewiring *rewirings;
    int node_count, constant_count, rewiring_count;
    int opset;          /* the oldest that has the new nodes */
    bool needs_float32; /* the new nodes are float32, and stand among half-precision ones */
    const sn_known_rank *ranks;
    int rank_count;
} sn_edits;

#endif
