/* The one runner: source -> sample -> stage -> stage ... -> sinks.
 *
 * Each worker takes a few samples and does everything for them: decoding, the stages, and the files
 * that need the pixels. An image thus stays in one core's cache, and no step can starve another.
 * The calling thread then hands the samples to the sinks in their order. */
#ifndef SN_PIPELINE_RUNNER_H
#define SN_PIPELINE_RUNNER_H

#include "core/pipeline/stage.h"

#define SN_MOST_WORKERS 1024

/* ---- Sources ---- */

typedef struct sn_sample_source sn_sample_source;

/* The first member of a larger struct. */
struct sn_sample_source {
    bool is_live; /* each sample is answered at once, without waiting for more to fill a batch */
    /* Fills in a sample that has only its index, or fails it. False at the end. It is called by one
     * worker at a time, and may block on stdin. A source that gives many samples for one input sets
     * the indexes itself. */
    bool (*next)(sn_sample_source *source, sn_sample *sample);
    /* Makes `sample->image` what stage `number` takes. It holds what the stage before it took.
     *
     * If this is NULL, the samples are tensors, which `next` puts in the stages' inputs. They run
     * in turn on the calling thread, and get no results: a sink reads the worker's outputs. */
    sn_status (*decode)(sn_sample_source *source, sn_sample *sample, const sn_stage *stage,
                        int number);
};

/* ---- Sinks ---- */

/* Any function may be NULL. A failure stops the run, once the earlier samples are delivered. */
typedef struct {
    void *context;
    /* In order, before any work. It may change the sample's `route`. */
    sn_status (*admit)(void *context, sn_sample *sample, sn_error *error);
    /* On a worker's thread, for a sample that has passed every stage. Its image is still there, and
     * with a batch of 1 the stages hold its tensors. */
    sn_status (*inspect)(void *context, sn_stage_worker *stages, sn_sample *sample,
                         sn_error *error);
    /* In order, on the calling thread, also for a sample that has failed. */
    sn_status (*deliver)(void *context, sn_sample *sample, sn_error *error);
    /* On the calling thread, before each sample and several times a second. */
    sn_status (*tick)(void *context, sn_error *error);
} sn_sample_sink;

/* ---- Running ---- */

typedef struct {
    sn_sample_source *source;
    sn_stage stages[SN_MOST_STAGES];
    int stage_count;
    int64_t sample_count; /* at most so many will run; -1 if that is unknown */
    int worker_count;     /* they divide the threads of the first stage; 0 for one on each */
    int batch;            /* images that a worker takes at once; 0 counts as 1 */
} sn_pipeline;

typedef struct sn_runner sn_runner;

/* Makes the workers, and settles the pipeline's `worker_count` and `batch`. The pipeline must
 * outlive the runner. Destroy the runner whatever the outcome. */
sn_status sn_runner_create(sn_pipeline *pipeline, sn_runner **out, sn_error *error);
void sn_runner_destroy(sn_runner *runner);
/* Takes every sample of the source through the stages, and through each sink in turn. Once only. */
sn_status sn_runner_run(sn_runner *runner, const sn_sample_sink *sinks, int sink_count,
                        sn_error *error);
/* Those of the first worker, one for each stage. */
sn_stage_worker *sn_runner_stages(sn_runner *runner);

#endif
