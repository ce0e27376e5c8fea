/* Runs many inputs at once, and hands them back in order.
 *
 * Each worker thread takes a few inputs and does everything for them: reading, decoding, inference
 * and pictures. A picture thus stays in one core's cache, and no stage can starve another. The
 * calling thread writes the results. A ring of jobs bounds how far the workers may run ahead. */
#ifndef CLI_PIPELINE_PIPELINE_H
#define CLI_PIPELINE_PIPELINE_H

#include "cli/results/journal.h"
#include "cli/results/layout.h"

typedef struct {
    sn_record record;
    placement place;
    bool is_saved; /* an earlier run has its record, so there is nothing to do */
    sn_path name;
    /* The bytes of a stream's frame, from malloc; kept for the next job in this place. */
    void *frame;
    size_t frame_size;
    input_mark mark;
    uint64_t file_count; /* written in folders */
    sn_error failure;    /* why the record is an error */
    bool is_fatal;       /* no later input would fare better */
} job;

typedef struct {
    void *context;
    int worker_count, batch;
    /* Fills in a job. False at the end. Called by one worker at a time, and may block on stdin. */
    bool (*take)(void *context, job *next);
    void (*work)(void *context, int worker, job *const *jobs, int count);
    /* The rest are called by the thread of pipeline_run. False stops the pipeline. */
    bool (*deliver)(void *context, job *done);
    bool (*tick)(void *context);   /* after each job, and several times a second */
    void (*cancel)(void *context); /* asks `work` to return soon */
} pipeline_stages;

/* Fails only if it cannot start. */
sn_status pipeline_run(const pipeline_stages *stages, sn_error *error);

/* Makes the record an error, with the message that `failure` holds. */
void job_fail(job *failed, bool is_fatal);

#endif
