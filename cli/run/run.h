/* What the files of `sennet run` share. Each function prints its own failures. */
#ifndef CLI_RUN_RUN_H
#define CLI_RUN_RUN_H

#include "cli/common/job.h"
#include "cli/feed/feed.h"
#include "cli/gates/expect.h"

typedef struct {
    const cli_options *options;
    cli_model models[SN_JOB_STAGES];
    sn_recipe recipe; /* of the first model, as this run uses it */
    cli_feed feed;
    int *second_classes;

    sn_image_source source;
    sn_pipeline pipeline;
    sn_runner *runner;
    sn_job job;
    expectation *expected;
} run_request;

/* outputs.c: fills in the job. */
exit_status run_read_outputs(const cli_options *options, sn_job *job);
/* Refuses outputs that do not suit the task or the number of images. */
exit_status run_check_outputs(const run_request *run);

/* stages.c. The first sets the first model up for what the outputs need. */
exit_status run_set_up_model(run_request *run);
sn_stage run_first_stage(const run_request *run);
exit_status run_plan_stages(run_request *run);

/* trace.c: runs the worker a step at a time, and prints each step on stderr. */
sn_status run_trace(sn_worker *worker, sn_error *error);

/* images.c. `only` is an image that stands in for the operands, or NULL. */
exit_status run_images(run_request *run, const char *only);
/* tensors.c: one run on the tensors of -i and --fill. */
exit_status run_tensors(run_request *run);

#endif
