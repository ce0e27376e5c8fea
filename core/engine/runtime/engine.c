#include "core/engine/runtime/engine.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/runtime/nested.h"
#include "core/engine/runtime/parts.h"
#include "core/sys/clock.h"
#include "core/sys/environment.h"
#include "core/sys/machine.h"

static sn_status poll_for_operator(sn_call *call)
{
    return sn_engine_poll((sn_engine *)call->host, call->error);
}

static bool must_stop(const void *context)
{
    const sn_engine *engine = context;
    return atomic_load(&engine->is_cancelled) ||
           (engine->timeout_seconds > 0 && sn_clock_seconds() > engine->deadline);
}

sn_precision sn_engine_precision(const sn_worker_options *options)
{
    sn_target target;
    sn_error error;
    const bool is_simd = options->backend == SN_BACKEND_AUTO || options->backend == SN_BACKEND_SIMD;
    if (options->precision == SN_PRECISION_F32 || !is_simd ||
        sn_target_open(&target, options->isa, &error) != SN_OK)
        return SN_PRECISION_F32;
    const bool has_bf16 = sn_gains_from_bf16(&target) || sn_environment_get("SENNET_FORCE_BF16");
    return has_bf16 ? options->precision : SN_PRECISION_F32;
}

static sn_status open_cpu(sn_engine *engine, const sn_worker_options *options, sn_error *error)
{
    if (options->threads < 0 || options->threads > SN_MAX_THREADS)
        return sn_fail(error, SN_BAD_ARGUMENT, "the thread count must be from 1 to %d, not %d",
                       SN_MAX_THREADS, options->threads);
    sn_cpu *cpu = &engine->cpu;
    if (sn_target_open(&cpu->target, options->isa, error) != SN_OK)
        return error->status;
    cpu->must_stop = must_stop;
    cpu->stop_context = engine;
    cpu->keeps_weights = !options->single_run;
    cpu->threads =
        options->threads ? options->threads : (int)sn_min(sn_cpu_count(), SN_MAX_THREADS);
    cpu->pool = sn_pool_create(options->allocator, cpu->threads);
    if (!cpu->pool)
        return sn_fail_no_memory(error);
    engine->precision = sn_engine_precision(options);
    if (engine->backend != SN_BACKEND_REFERENCE) {
        engine->host.blend = cpu->target.kernels.blend;
        engine->host.transpose = cpu->target.kernels.transpose;
    }
    if (engine->backend != SN_BACKEND_BLAS)
        return SN_OK;
    cpu->blas = &engine->blas.config;
    return sn_blas_open(&engine->blas, &cpu->target.kernels, cpu->threads, error);
}

sn_status sn_engine_open(sn_engine *engine, sn_model *model, const sn_worker_options *options,
                         sn_error *error)
{
    const sn_limits *limits = &options->limits;
    engine->model = model;
    engine->backend = options->backend == SN_BACKEND_AUTO ? SN_BACKEND_SIMD : options->backend;
    engine->timeout_seconds = limits->timeout_seconds;
    sn_recycler_open(&engine->recycler, options->allocator,
                     limits->max_memory ? limits->max_memory : sn_memory_bytes());
    engine->scratch.allocator = &engine->recycler.allocator;
    engine->strings.allocator = &engine->recycler.allocator;
    engine->host = (sn_host){
        .allocator = &engine->recycler.allocator,
        .scratch = &engine->scratch,
        .strings = &engine->strings,
        .random = { options->seed },
        .no_noise = options->no_noise,
        .max_tensor_bytes =
            limits->max_tensor_bytes ? limits->max_tensor_bytes : SN_DEFAULT_MAX_TENSOR_BYTES,
        .run_graph = sn_run_subgraph,
        .poll_cancel = poll_for_operator,
        .run_parts = sn_run_parts,
    };
    return open_cpu(engine, options, error);
}

void sn_engine_close(sn_engine *engine)
{
    sn_pool_destroy(engine->cpu.pool);
    sn_arena_clear(&engine->scratch);
    sn_arena_clear(&engine->strings);
    sn_recycler_close(&engine->recycler);
}

void sn_engine_begin_run(sn_engine *engine)
{
    sn_arena_clear(&engine->scratch);
    sn_arena_clear(&engine->strings);
    sn_recycler_begin_job(&engine->recycler);
    atomic_store(&engine->is_cancelled, false);
    engine->deadline = sn_clock_seconds() + engine->timeout_seconds;
}

sn_status sn_engine_poll(sn_engine *engine, sn_error *error)
{
    if (!must_stop(engine))
        return SN_OK;
    if (atomic_load(&engine->is_cancelled))
        return sn_fail(error, SN_CANCELLED, "the run was cancelled");
    return sn_fail(error, SN_LIMIT,
                   "the run took longer than the limit of %g s; raise it with --timeout",
                   engine->timeout_seconds);
}

size_t sn_engine_ample_bytes(const sn_engine *engine)
{
    const uint64_t most = 64 << 20, share = engine->recycler.limit / 16;
    return engine->cpu.keeps_weights ? (size_t)(share < most ? share : most) : 0;
}

sn_status sn_engine_explain(const sn_engine *engine, sn_error *error)
{
    if (error->status != SN_NO_MEMORY || !engine->recycler.hit_limit)
        return error->status;
    return sn_fail(error, SN_LIMIT, "%s: the limit is %.4g MiB; raise it with --max-memory",
                   error->message, (double)engine->recycler.limit / (1 << 20));
}
