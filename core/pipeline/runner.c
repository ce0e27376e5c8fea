#include "core/pipeline/runner.h"

#include <stdlib.h>

#include "core/base/arena.h"
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/signals.h"
#include "core/sys/threads.h"

/* Batches that each worker may finish while an earlier, slower one is still in progress. */
#define BATCHES_AHEAD 4

typedef struct {
    sn_runner *runner;
    sn_thread_id thread;
    sn_stage_worker stages[SN_MOST_STAGES];
    /* One of each for every sample of a batch. */
    sn_sample **batch, **running;
    sn_image **images;
    sn_pixels *pixels;
    sn_result **results;
} pipeline_worker;

struct sn_runner {
    const sn_pipeline *pipeline;
    const sn_sample_sink *sinks;
    int sink_count;
    sn_arena arena;
    pipeline_worker *workers;
    int opened, started; /* of the workers */
    sn_sample *ring;     /* bounds how far the workers may run ahead */
    int capacity;

    sn_lock taking; /* held by the worker that is taking samples */
    int64_t next_index;

    sn_lock lock; /* guards all below */
    sn_condition has_room, has_result;
    bool *is_done;
    int64_t taken, delivered;
    bool has_ended;
};

static void clear_sample(sn_sample *sample)
{
    for (int i = 0; i < SN_MOST_STAGES; i++)
        sn_result_destroy(sample->results[i]);
    (sample->release_bytes ? sample->release_bytes : free)(sample->bytes);
    free(sample->sink_notes);
    *sample = (sn_sample){ 0 };
}

/* ---- Creating ---- */

/* Whole images for each worker beat splitting one image, as no thread ever waits for another. */
static void settle_workers(sn_pipeline *pipeline, int threads)
{
    const bool has_images = pipeline->source->decode;
    const int64_t samples =
        pipeline->sample_count < 0 ? INT64_MAX : sn_max(pipeline->sample_count, 1);
    if (!has_images || pipeline->source->is_live || sn_stage_runs_alone(&pipeline->stages[0]))
        pipeline->batch = 1;
    pipeline->batch = (int)sn_clamp(pipeline->batch, 1, samples);
    const int wanted = pipeline->worker_count > 0 ? pipeline->worker_count : threads;
    const int64_t useful = has_images ? sn_divide_up(samples, pipeline->batch) : 1;
    pipeline->worker_count = (int)sn_min(wanted, sn_min(useful, SN_MOST_WORKERS));
}

static sn_status open_worker(sn_runner *r, pipeline_worker *own, int threads, sn_error *error)
{
    const sn_pipeline *pipeline = r->pipeline;
    const int batch = pipeline->batch, images = pipeline->source->decode ? batch : 0;
    *own = (pipeline_worker){
        .runner = r,
        .batch = sn_arena_array(&r->arena, batch, sizeof(sn_sample *)),
        .running = sn_arena_array(&r->arena, batch, sizeof(sn_sample *)),
        .images = sn_arena_array(&r->arena, batch, sizeof(sn_image *)),
        .pixels = sn_arena_array(&r->arena, batch, sizeof(sn_pixels)),
        .results = sn_arena_array(&r->arena, batch, sizeof(sn_result *)),
    };
    sn_status status = r->arena.failed ? sn_fail_no_memory(error) : SN_OK;
    for (int i = 0; i < images && status == SN_OK; i++)
        status = sn_image_create(NULL, &own->images[i], error);
    for (int i = 0; i < pipeline->stage_count && status == SN_OK; i++)
        status = sn_stage_open(&own->stages[i], &pipeline->stages[i], threads, images, error);
    return status;
}

sn_status sn_runner_create(sn_pipeline *pipeline, sn_runner **out, sn_error *error)
{
    const int given_threads = pipeline->stages[0].worker.threads;
    const int threads = given_threads > 0 ? given_threads : sn_cpu_count();
    settle_workers(pipeline, threads);
    sn_runner *r = *out = malloc(sizeof *r);
    if (!r)
        return sn_fail_no_memory(error);
    *r = (sn_runner){
        .pipeline = pipeline,
        .capacity = pipeline->worker_count * pipeline->batch * BATCHES_AHEAD,
        .has_room = SN_CONDITION_START,
        .has_result = SN_CONDITION_START,
    };
    sn_lock_open(&r->taking);
    sn_lock_open(&r->lock);
    r->workers = sn_arena_array(&r->arena, pipeline->worker_count, sizeof *r->workers);
    r->ring = sn_arena_array(&r->arena, r->capacity, sizeof *r->ring);
    r->is_done = sn_arena_array(&r->arena, r->capacity, sizeof *r->is_done);
    sn_status status = r->arena.failed ? sn_fail_no_memory(error) : SN_OK;
    const int share = (int)sn_max(threads / pipeline->worker_count, 1);
    while (status == SN_OK && r->opened < pipeline->worker_count)
        status = open_worker(r, &r->workers[r->opened++], share, error);
    return status;
}

void sn_runner_destroy(sn_runner *r)
{
    if (!r)
        return;
    for (int w = 0; w < r->opened; w++) {
        for (int i = 0; i < r->pipeline->stage_count; i++)
            sn_stage_close(&r->workers[w].stages[i]);
        for (int i = 0; r->workers[w].images && i < r->pipeline->batch; i++)
            sn_image_destroy(r->workers[w].images[i]);
    }
    for (int i = 0; r->ring && i < r->capacity; i++)
        clear_sample(&r->ring[i]);
    sn_lock_close(&r->taking);
    sn_lock_close(&r->lock);
    sn_arena_clear(&r->arena);
    free(r);
}

sn_stage_worker *sn_runner_stages(sn_runner *r)
{
    return r->workers[0].stages;
}

/* ---- A worker ---- */

static void stop_at(sn_sample *sample, const sn_error *error)
{
    sample->failure = *error;
    sample->is_fatal = true;
}

/* False at the end of the source. */
static bool take_sample(sn_runner *r, sn_sample *sample)
{
    sn_sample_source *source = r->pipeline->source;
    sn_error error;
    do {
        clear_sample(sample);
        sample->index = r->next_index++;
        if (!source->next(source, sample))
            return false;
        for (int i = 0; i < r->sink_count && !sample->is_fatal; i++)
            if (r->sinks[i].admit && r->sinks[i].admit(r->sinks[i].context, sample, &error))
                stop_at(sample, &error);
    } while (sample->route == SN_SAMPLE_DROPPED && !sample->is_fatal);
    return true;
}

static int take_batch(sn_runner *r, sn_sample **batch)
{
    const int size = r->pipeline->batch;
    sn_lock_acquire(&r->taking);
    sn_lock_acquire(&r->lock);
    while (!r->has_ended && r->taken + size > r->delivered + r->capacity)
        sn_condition_wait(&r->has_room, &r->lock);
    const int wanted = r->has_ended ? 0 : size;
    const int64_t first = r->taken;
    sn_lock_release(&r->lock);

    int count = 0;
    for (; count < wanted; count++) {
        batch[count] = &r->ring[(first + count) % r->capacity];
        if (!take_sample(r, batch[count]))
            break;
    }
    sn_lock_acquire(&r->lock);
    r->taken += count;
    if (count < size) {
        r->has_ended = true;
        sn_condition_signal(&r->has_result);
    }
    sn_lock_release(&r->lock);
    sn_lock_release(&r->taking);
    return count;
}

static bool is_running(const sn_sample *sample)
{
    return sample->route == SN_SAMPLE_RUNS && sample->failure.status == SN_OK;
}

static void run_stage(pipeline_worker *own, int number, int batch_size)
{
    const sn_pipeline *pipeline = own->runner->pipeline;
    sn_sample_source *source = pipeline->source;
    sn_stage_worker *stage = &own->stages[number];
    int count = 0;
    for (int i = 0; i < batch_size; i++) {
        sn_sample *sample = own->batch[i];
        sample->worker = (int)(own - own->runner->workers);
        sample->image = own->images[i];
        if (!is_running(sample) ||
            (source->decode && source->decode(source, sample, stage->stage, number) != SN_OK))
            continue;
        if (!source->decode)
            sn_stage_run_tensors(stage, sample);
        else
            own->running[count++] = sample;
    }
    sn_stage_run_images(stage, number, own->running, count, own->pixels, own->results);
}

/* False if there were no more samples. */
static bool work_on_a_batch(pipeline_worker *own)
{
    sn_runner *r = own->runner;
    const int count = take_batch(r, own->batch);
    for (int number = 0; number < r->pipeline->stage_count; number++)
        run_stage(own, number, count);
    for (int i = 0; i < count; i++) {
        sn_sample *sample = own->batch[i];
        sn_error error;
        for (const sn_sample_sink *sink = r->sinks; sink < r->sinks + r->sink_count; sink++)
            if (sink->inspect && is_running(sample) &&
                sink->inspect(sink->context, own->stages, sample, &error))
                stop_at(sample, &error);
    }
    sn_lock_acquire(&r->lock);
    for (int i = 0; i < count; i++)
        r->is_done[own->batch[i] - r->ring] = true;
    if (r->is_done[r->delivered % r->capacity])
        sn_condition_signal(&r->has_result);
    sn_lock_release(&r->lock);
    return count > 0;
}

static void *work_until_the_end(void *own)
{
    sn_signals_leave_to_main_thread();
    while (work_on_a_batch(own))
        continue;
    return NULL;
}

/* ---- The calling thread ---- */

/* Gives NULL if the next sample is not done soon. False once every sample is delivered. */
static bool wait_for_next(sn_runner *r, sn_sample **next)
{
    if (r->started == 0 && r->delivered == r->taken)
        work_on_a_batch(&r->workers[0]);
    sn_lock_acquire(&r->lock);
    const int64_t place = r->delivered % r->capacity;
    const bool is_over = r->has_ended && r->delivered == r->taken;
    if (!is_over && !r->is_done[place])
        sn_condition_wait(&r->has_result, &r->lock);
    *next = r->is_done[place] ? &r->ring[place] : NULL;
    sn_lock_release(&r->lock);
    return !is_over;
}

static sn_status deliver(sn_runner *r, sn_sample *sample, sn_error *error)
{
    if (sample->is_fatal) {
        *error = sample->failure;
        return error->status;
    }
    for (int i = 0; i < r->sink_count; i++)
        if (r->sinks[i].deliver && r->sinks[i].deliver(r->sinks[i].context, sample, error))
            return error->status;
    clear_sample(sample);
    sn_lock_acquire(&r->lock);
    r->is_done[sample - r->ring] = false;
    r->delivered++;
    sn_condition_signal(&r->has_room);
    sn_lock_release(&r->lock);
    return SN_OK;
}

static void stop_workers(sn_runner *r)
{
    sn_lock_acquire(&r->lock);
    r->has_ended = true;
    sn_condition_signal(&r->has_room);
    sn_lock_release(&r->lock);
    for (int w = 0; w < r->started; w++) {
        for (int i = 0; i < r->pipeline->stage_count; i++)
            sn_stage_cancel(&r->workers[w].stages[i]);
        sn_signals_end_wait_for_stdin(r->workers[w].thread);
    }
}

sn_status sn_runner_run(sn_runner *r, const sn_sample_sink *sinks, int sink_count, sn_error *error)
{
    r->sinks = sinks;
    r->sink_count = sink_count;
    /* If the system refuses threads, fewer workers do the work, or else the caller does. */
    for (pipeline_worker *next = r->workers; r->pipeline->source->decode && r->started < r->opened;
         next++, r->started++)
        if (!sn_thread_start(&next->thread, work_until_the_end, next))
            break;

    sn_status status = SN_OK;
    sn_sample *next;
    while (status == SN_OK && wait_for_next(r, &next)) {
        for (int i = 0; i < sink_count && status == SN_OK; i++)
            status = sinks[i].tick ? sinks[i].tick(sinks[i].context, error) : SN_OK;
        if (status == SN_OK && next)
            status = deliver(r, next, error);
    }
    if (status != SN_OK)
        stop_workers(r);
    for (int w = 0; w < r->started; w++)
        sn_thread_join(r->workers[w].thread);
    return status;
}
