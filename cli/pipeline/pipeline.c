#include "cli/pipeline/pipeline.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "cli/pipeline/signals.h"

/* Batches that each worker may finish while an earlier, slower one is still in progress. */
#define BATCHES_AHEAD 4
#define TICK_NANOSECONDS 100000000
#define STACK_BYTES ((size_t)8 << 20)

typedef struct pipeline pipeline;

typedef struct {
    pipeline *owner;
    int index;
    pthread_t thread;
    job **batch;
} worker_thread;

struct pipeline {
    const pipeline_stages *stages;
    job *jobs;
    int capacity;
    worker_thread *workers;
    job **batches;
    pthread_mutex_t taking; /* held by the worker that is taking jobs */

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_room, has_result;
    bool *is_done;
    int64_t taken, delivered;
    bool has_ended, is_stopping;
};

void job_fail(job *failed, bool is_fatal)
{
    sn_result_destroy(failed->record.result);
    failed->record.result = NULL;
    failed->record.error = failed->failure.message;
    failed->is_fatal = is_fatal;
}

/* Where the next job goes, or -1 if there will be none. */
static int64_t wait_for_room(pipeline *p)
{
    pthread_mutex_lock(&p->lock);
    while (!p->is_stopping && p->taken + p->stages->batch > p->delivered + p->capacity)
        pthread_cond_wait(&p->has_room, &p->lock);
    const int64_t first = p->is_stopping || p->has_ended ? -1 : p->taken;
    pthread_mutex_unlock(&p->lock);
    return first;
}

static int take_batch(pipeline *p, job **batch)
{
    const pipeline_stages *stages = p->stages;
    pthread_mutex_lock(&p->taking);
    const int64_t first = wait_for_room(p);
    int count = 0;
    for (; first >= 0 && count < stages->batch; count++) {
        batch[count] = &p->jobs[(first + count) % p->capacity];
        if (!stages->take(stages->context, batch[count]))
            break;
    }
    pthread_mutex_lock(&p->lock);
    p->taken += count;
    if (count < stages->batch) {
        p->has_ended = true;
        pthread_cond_signal(&p->has_result);
    }
    pthread_mutex_unlock(&p->lock);
    pthread_mutex_unlock(&p->taking);
    return count;
}

static void *work_until_the_end(void *argument)
{
    const worker_thread *worker = argument;
    pipeline *p = worker->owner;
    signals_leave_to_main_thread();
    int count;
    while ((count = take_batch(p, worker->batch)) > 0) {
        p->stages->work(p->stages->context, worker->index, worker->batch, count);
        pthread_mutex_lock(&p->lock);
        for (int i = 0; i < count; i++)
            p->is_done[worker->batch[i] - p->jobs] = true;
        if (p->is_done[p->delivered % p->capacity])
            pthread_cond_signal(&p->has_result);
        pthread_mutex_unlock(&p->lock);
    }
    return NULL;
}

/* Gives NULL if the next job is not done within a tick. False once every job is delivered. */
static bool wait_for_next(pipeline *p, job **next)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += TICK_NANOSECONDS;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;

    pthread_mutex_lock(&p->lock);
    const int64_t place = p->delivered % p->capacity;
    const bool is_over = p->has_ended && p->delivered == p->taken;
    if (!is_over && !p->is_done[place])
        pthread_cond_timedwait(&p->has_result, &p->lock, &deadline);
    *next = p->is_done[place] ? &p->jobs[place] : NULL;
    pthread_mutex_unlock(&p->lock);
    return !is_over;
}

static void retire(pipeline *p, job *delivered)
{
    sn_result_destroy(delivered->record.result);
    delivered->record = (sn_record){ 0 };
    delivered->mark = (input_mark){ 0 };
    delivered->file_count = 0;
    delivered->is_saved = delivered->is_fatal = false;
    pthread_mutex_lock(&p->lock);
    p->is_done[delivered - p->jobs] = false;
    p->delivered++;
    pthread_cond_signal(&p->has_room);
    pthread_mutex_unlock(&p->lock);
}

/* False if a stage asked to stop. */
static bool deliver_all(pipeline *p)
{
    const pipeline_stages *stages = p->stages;
    job *next;
    while (wait_for_next(p, &next)) {
        if (!stages->tick(stages->context) || (next && !stages->deliver(stages->context, next)))
            return false;
        if (next)
            retire(p, next);
    }
    return true;
}

static void stop(pipeline *p, int started)
{
    pthread_mutex_lock(&p->lock);
    p->is_stopping = true;
    pthread_cond_broadcast(&p->has_room);
    pthread_mutex_unlock(&p->lock);
    p->stages->cancel(p->stages->context);
    for (int i = 0; i < started; i++)
        signals_end_wait_for_stdin(p->workers[i].thread);
}

/* Returns how many started. Any number above 0 gets the work done. */
static int start_workers(pipeline *p)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int started = 0;
    for (; started < p->stages->worker_count; started++) {
        worker_thread *worker = &p->workers[started];
        worker->owner = p;
        worker->index = started;
        worker->batch = p->batches + (size_t)started * (size_t)p->stages->batch;
        if (pthread_create(&worker->thread, &attributes, work_until_the_end, worker) != 0)
            break;
    }
    pthread_attr_destroy(&attributes);
    return started;
}

sn_status pipeline_run(const pipeline_stages *stages, sn_error *error)
{
    const size_t in_progress = (size_t)stages->worker_count * (size_t)stages->batch;
    const size_t capacity = in_progress * BATCHES_AHEAD;
    pipeline p = {
        .stages = stages,
        .jobs = calloc(capacity, sizeof(job)),
        .capacity = (int)capacity,
        .workers = calloc((size_t)stages->worker_count, sizeof(worker_thread)),
        .batches = calloc(in_progress, sizeof(job *)),
        .is_done = calloc(capacity, sizeof(bool)),
        .taking = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_room = PTHREAD_COND_INITIALIZER,
        .has_result = PTHREAD_COND_INITIALIZER,
    };
    const int started = p.jobs && p.workers && p.batches && p.is_done ? start_workers(&p) : 0;
    if (started > 0 && !deliver_all(&p))
        stop(&p, started);
    for (int i = 0; i < started; i++)
        pthread_join(p.workers[i].thread, NULL);

    for (size_t i = 0; p.jobs && i < capacity; i++) {
        sn_result_destroy(p.jobs[i].record.result);
        free(p.jobs[i].frame);
    }
    free(p.jobs);
    free(p.workers);
    free(p.batches);
    free(p.is_done);
    return started > 0 ? SN_OK : sn_fail(error, SN_NO_MEMORY, "out of memory for the workers");
}
