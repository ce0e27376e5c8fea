/* Running a tuned step's tasks on the pool. */
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/cpu/schedule/schedule.h"

typedef struct {
    const sn_step *step;
    const sn_workspace *space;
} step_run;

/* A thread's memory starts with a line for its `held`. */
size_t sn_scratch_stride(int64_t scratch_bytes)
{
    return (size_t)(SN_ALIGNMENT + sn_round_up(scratch_bytes, SN_ALIGNMENT));
}

static int64_t *held_by(const sn_workspace *space, int thread)
{
    return (void *)(space->scratch + (size_t)thread * space->scratch_stride);
}

static void run_task(const void *context, int64_t task, int index)
{
    const step_run *run = context;
    const sn_cpu *cpu = run->space->cpu;
    int64_t *held = held_by(run->space, index);
    const sn_thread thread = { cpu, &cpu->target.kernels, (char *)held + SN_ALIGNMENT, held, NULL };
    if (!sn_must_stop(&thread))
        run->step->task(run->step->state, task, &thread);
}

void sn_run_step(const sn_step *step, const sn_workspace *space)
{
    for (int thread = 0; thread < space->cpu->threads; thread++)
        *held_by(space, thread) = -1;
    const step_run run = { step, space };
    sn_parallel_for(space->cpu->pool, step->task_count, run_task, &run);
}
