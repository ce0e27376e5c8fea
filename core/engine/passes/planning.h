/* What the passes share while they make one plan's graph. The model's store is locked meanwhile. */
#ifndef SN_PASSES_PLANNING_H
#define SN_PASSES_PLANNING_H

#include "core/engine/graph/model.h"

/* How often a rule of the optimizer applied. */
typedef struct {
    const char *name;
    int count;
} sn_rewrite_count;

typedef struct {
    sn_model *model;
    sn_arena *arena; /* the plan's */
    sn_host *host;
    sn_error *error;
    sn_graph *graph; /* the one being made */
    bool will_optimize, uses_bf16;
    /* Folded constants that only this plan uses. Whoever keeps the graph must release them. */
    sn_tensor *folded;
    int folded_count;
    sn_rewrite_count *rewrites;
    int rewrite_count;
} sn_planning;

/* What is known of one input of a graph: nothing, `tensor`'s shape, or its data too. */
typedef struct {
    sn_known known;
    const sn_tensor *tensor; /* NULL for an input that keeps its default */
} sn_binding;

/* Copies as much of `source` as `outputs` need into planning->graph, inferring every shape that
 * can be known, folding constants, expanding functions and inlining decided Ifs. `bindings` and
 * the new graph's inputs stand for the source's inputs and then its captures. */
sn_status sn_specialize(sn_planning *planning, const sn_graph *source, const sn_binding *bindings,
                        sn_value *const *outputs, int output_count);

/* Rewrites the graph for the tuned kernels. The nodes of fused.h may then appear in it. */
sn_status sn_optimize(sn_planning *planning);

/* Fails once the run that waits for this plan is cancelled or out of time. */
static inline sn_status sn_planning_poll(const sn_planning *planning)
{
    sn_call call = { .host = planning->host, .error = planning->error };
    return planning->host->poll_cancel(&call);
}

/* A call for the operators' functions that resolve a node's arguments. */
bool sn_inspect(sn_planning *planning, const sn_node *node, sn_call *call);

/* Whether its first input and output are float32, and nothing that it reads or writes is empty. */
bool sn_is_float_node(const sn_node *node);

/* The same for any type that the tuned kernels store: that, bfloat16, uint8 or int8. */
bool sn_is_stored_node(const sn_node *node);

static inline bool sn_holds_bytes(const sn_value *value)
{
    return value->tensor.type == SN_UINT8 || value->tensor.type == SN_INT8;
}

/* Whether the data of that input decides the shapes of the node's outputs. */
static inline bool sn_decides_shape(const sn_node *node, int input)
{
    return input < 32 && (node->op->shape_inputs & SN_INPUT(input));
}

/* Whether the shapes of all the node's outputs were known at planning time. */
static inline bool sn_node_is_static(const sn_node *node)
{
    for (int i = 0; i < node->out_count; i++)
        if (node->out[i] && node->out[i]->known == SN_KNOWN_NOTHING)
            return false;
    return true;
}

#endif
