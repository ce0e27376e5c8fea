/* What one worker's plans share: the processor, memory, limits, and the host that operators see. */
#ifndef SN_RUNTIME_ENGINE_H
#define SN_RUNTIME_ENGINE_H

#include <stdatomic.h>

#include "core/base/recycler.h"
#include "core/engine/cpu/gemm/blas.h"
#include "core/engine/cpu/schedule/schedule.h"

typedef struct sn_operator_call sn_operator_call;

typedef struct {
    sn_host host; /* first, so that a call's host is its engine */
    sn_model *model;
    sn_backend backend;
    sn_precision precision;
    sn_cpu cpu;
    sn_blas blas;
    sn_recycler recycler;
    sn_arena scratch, strings;
    sn_operator_call *current_step; /* owns the plans of the subgraphs that its operator runs */
    atomic_bool is_cancelled;
    double timeout_seconds, deadline;
} sn_engine;

/* The engine must not move while it is open, and can be closed after a failure. */
sn_status sn_engine_open(sn_engine *engine, sn_model *model, const sn_worker_options *options,
                         sn_error *error);
void sn_engine_close(sn_engine *engine);
void sn_engine_begin_run(sn_engine *engine);
/* Fails if the run is cancelled or out of time. */
sn_status sn_engine_poll(sn_engine *engine, sn_error *error);
/* The most that a plan may take where less would do, for the sake of speed. */
size_t sn_engine_ample_bytes(const sn_engine *engine);
/* If memory ran out because of the limit, makes the error say so. Returns its status. */
sn_status sn_engine_explain(const sn_engine *engine, sn_error *error);

/* The precision that an engine with these options would compute in. */
sn_precision sn_engine_precision(const sn_worker_options *options);

#endif
