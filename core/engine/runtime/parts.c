#include "core/engine/runtime/parts.h"

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/runtime/engine.h"

enum { PARTS_PER_THREAD = 4 };
/* A run can be stopped only between parts, so each takes at most this many of the smallest. */
enum { MOST_JOINED_PARTS = 1 << 10 };

typedef struct {
    const sn_call *call;
    const sn_work *work;
    const sn_cpu *cpu;
    int64_t items_per_part, part_count;
    char *scratch; /* for each thread, or for each part if those are fewer */
    int64_t scratch_stride;
    _Atomic int64_t *first_failure; /* `part_count` if there is none */
} shared_work;

static sn_status run_part(const shared_work *shared, int64_t index, int thread, sn_error *error)
{
    sn_call call = *shared->call;
    call.error = error;
    call.is_part = true;
    const int64_t first = index * shared->items_per_part;
    const int64_t slot = shared->part_count < shared->cpu->threads ? index : thread;
    const sn_part part = {
        .call = &call,
        .context = shared->work->context,
        .first = first,
        .end = sn_min(first + shared->items_per_part, shared->work->count),
        .scratch = shared->scratch + slot * shared->scratch_stride,
    };
    return shared->work->run(&part);
}

static void run_task(const void *context, int64_t index, int thread)
{
    const shared_work *shared = context;
    int64_t first_failure = atomic_load(shared->first_failure);
    if (index > first_failure || shared->cpu->must_stop(shared->cpu->stop_context))
        return;
    sn_error unseen;
    if (run_part(shared, index, thread, &unseen) == SN_OK)
        return;
    while (index < first_failure)
        if (atomic_compare_exchange_weak(shared->first_failure, &first_failure, index))
            break;
}

sn_status sn_run_parts(sn_call *call, const sn_work *work, int64_t most_parts)
{
    sn_engine *engine = (sn_engine *)call->host;
    const sn_cpu *cpu = &engine->cpu;
    const int64_t wanted = sn_clamp((int64_t)PARTS_PER_THREAD * cpu->threads,
                                    sn_divide_up(most_parts, MOST_JOINED_PARTS), most_parts);
    shared_work shared = {
        .call = call,
        .work = work,
        .cpu = cpu,
        .items_per_part = sn_divide_up(work->count, wanted),
        .scratch_stride = sn_round_up(work->scratch_bytes, SN_ALIGNMENT),
    };
    shared.part_count = sn_divide_up(work->count, shared.items_per_part);
    _Atomic int64_t first_failure = shared.part_count;
    shared.first_failure = &first_failure;

    int64_t scratch_bytes = 0;
    if (!sn_checked_multiply(sn_min(shared.part_count, cpu->threads), shared.scratch_stride,
                             &scratch_bytes) ||
        (uint64_t)scratch_bytes > SIZE_MAX / 2)
        return sn_fail_no_memory(call->error);
    const size_t size = (size_t)sn_max(scratch_bytes, SN_ALIGNMENT);
    shared.scratch = sn_alloc(call->host->allocator, size);
    if (!shared.scratch)
        return sn_fail_no_memory(call->error);

    sn_parallel_for_with_denormals(cpu->pool, shared.part_count, run_task, &shared);
    sn_status status = sn_engine_poll(engine, call->error); /* it may have left parts out */
    if (status == SN_OK && first_failure < shared.part_count)
        status = run_part(&shared, first_failure, 0, call->error);
    sn_free(call->host->allocator, shared.scratch, size);
    return status;
}
