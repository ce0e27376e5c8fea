/* The worker behind the public API. */
#ifndef SN_RUNTIME_WORKER_H
#define SN_RUNTIME_WORKER_H

#include "core/engine/runtime/plan.h"

typedef struct {
    const sn_tensor *given;
    sn_tensor kept;     /* a copy of one of our own outputs; `given` then points here */
    sn_tensor borrowed; /* `given` without its storage, so that nothing keeps a share of it */
} sn_worker_input;

struct sn_worker {
    sn_engine engine;
    sn_arena arena;
    sn_worker_input *inputs;
    sn_binding *bindings;
    int output_count;
    const char **output_names;
    sn_value **output_values; /* in the model's graph */
    sn_tensor *outputs;
    sn_plan_cache plans;
    sn_plan *plan; /* the one started last */
    bool is_running, has_outputs;
};

/* The time so far that its threads have shared. The rest of a run is on one thread. */
double sn_worker_shared_seconds(const sn_worker *worker);

#endif
