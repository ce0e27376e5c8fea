#include "core/cpu/schedule.h"

typedef struct {
    sn_step_run run;
    sn_task_fn *task;
} stoppable;

static void run_unless_stopped(const void *context, int64_t task, int thread)
{
    const stoppable *job = context;
    if (!sn_must_stop(job->run.space->cpu))
        job->task(&job->run, task, thread);
}

void sn_run_tasks(const sn_workspace *space, int64_t count, sn_task_fn *task, const void *state)
{
    const stoppable job = { { state, space }, task };
    sn_parallel_for(space->cpu->pool, count, run_unless_stopped, &job);
}
