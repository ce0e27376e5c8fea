/* A graph made ready for one set of input shapes. It holds activation memory only during a run. */
#ifndef SN_RUNTIME_PLAN_H
#define SN_RUNTIME_PLAN_H

#include "core/engine/runtime/engine.h"

typedef struct sn_plan sn_plan;

/* The plans made from one place, most recently used first. Empty when zeroed. */
typedef struct {
    sn_plan *newest;
} sn_plan_cache;

/* The call of a plain or dynamic step, and what it keeps between runs. */
struct sn_operator_call {
    sn_call call;
    const sn_tensor **in;
    sn_tensor **out;
    sn_tensor *tensors;  /* stand in for the step's views: inputs, then outputs */
    sn_graph *lone_node; /* the node as a graph of its own, once that is needed */
    sn_plan_cache plans; /* of that graph, or of the node's subgraphs */
};

struct sn_plan {
    sn_engine *engine;
    sn_arena arena;
    const sn_graph *source, *graph;
    sn_binding *bindings; /* what it was planned for: one for each of graph->inputs */
    sn_tensor *folded;
    int folded_count;
    const sn_rewrite_count *rewrites;
    int rewrite_count;
    sn_schedule schedule;
    sn_operator_call **calls; /* by step; NULL for a tuned one */
    int *last_reader;         /* by value id: the step after which a dynamic value is released */
    size_t buffer_bytes;
    sn_plan *older;

    /* The run in progress. */
    sn_workspace space;
    char *block, *memory;       /* as it was allocated, and the part in use */
    sn_tensor **dynamic_values; /* by value id; NULL for those that have views */
    int steps_done;
    size_t spent_bytes; /* of weights whose pages are yet to be given back */
};

typedef struct {
    const sn_graph *graph;
    const sn_binding *bindings; /* its inputs, then its captures */
    sn_value *const *outputs;   /* the same for every request of one graph to one cache */
    int output_count;
} sn_plan_request;

/* Finds or makes the plan. It stays valid until the cache is next asked or cleared. */
sn_status sn_plan_get(sn_engine *engine, sn_plan_cache *cache, const sn_plan_request *request,
                      sn_plan **out, sn_error *error);
void sn_plan_cache_clear(sn_plan_cache *cache);

/* How a tensor that is fed to a graph is planned for: by its shape, if it has one. */
sn_binding sn_binding_of(const sn_tensor *tensor);

/* A run: begin with the bindings that the plan was found by, step until all steps are done, read
 * the outputs, and end. Ending is safe at any point, and more than once. */
sn_status sn_plan_begin(sn_plan *plan, const sn_binding *bindings, sn_error *error);
sn_status sn_plan_step(sn_plan *plan, sn_error *error);
sn_tensor sn_plan_output(const sn_plan *plan, int index); /* borrowed until the end */
void sn_plan_end(sn_plan *plan);

#endif
