/* Two models on the same inputs. They are two stages of one worker, which compares their outputs
 * while it still holds them. */
#ifndef SN_FORMATS_JOBS_DIFF_JOB_H
#define SN_FORMATS_JOBS_DIFF_JOB_H

#include "formats/jobs/diff/report.h"
#include "formats/jobs/feed/feed.h"
#include "formats/jobs/sources/source.h"

/* Zero it, and fill in the first group. Close it whatever the outcome. */
typedef struct {
    sn_sample_source tensors; /* the job's own source, unless there are images */
    sn_image_source images;
    sn_pipeline pipeline; /* its two stages, without their inputs */
    sn_diff diff;         /* its first group, without the stages */
    sn_feed *feed;        /* of the first model */
    int tensor_samples;   /* a random feed gets new values for each */

    sn_fed_input *inputs[SN_SIDES]; /* copies of the feed's tensors, in each model's types */
    sn_phrase name_of_tensors;
    sn_fault_log unreadable;
} sn_diff_job;

/* Compares every sample, and names the models and their backends in the report. */
sn_status sn_diff_job_run(sn_diff_job *job, sn_report *report, sn_error *error);
void sn_diff_job_close(sn_diff_job *job);

#endif
