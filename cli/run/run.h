/* What the files of `sennet run` share. Each function prints its own failures. */
#ifndef CLI_RUN_RUN_H
#define CLI_RUN_RUN_H

#include "cli/common/engine.h"
#include "cli/common/job.h"
#include "formats/jobs/expect/expect.h"

typedef struct {
    const cli_options *options;
    cli_model model;
    sn_recipe recipe; /* of the first model, as this run uses it */
    sn_feed feed;

    sn_image_source source;
    sn_pipeline pipeline;
    sn_runner *runner;
    sn_job job;
    sn_expectation expected;
} run_request;

/* outputs.c: fills in the job. */
exit_status run_read_outputs(const cli_options *options, sn_job *job);
/* The name of an option that asks for a folder, or for one of images; NULL if none does. */
const char *run_first_folder(const cli_options *options, bool of_images);
/* Once the model is set up: -o DIR/ takes a page's text in place of its drawing. */
void run_adapt_outputs(run_request *run);
/* Refuses outputs that do not suit the task or the number of images. */
exit_status run_check_outputs(const run_request *run);

/* stages.c. The first sets the first model up for what the outputs need. */
exit_status run_set_up_model(run_request *run);
sn_stage run_first_stage(const run_request *run);
exit_status run_plan_stages(run_request *run);

/* videos.c. The first tells the source how to read them. */
void run_ask_for_videos(const run_request *run, sn_source_options *wanted);
/* Refuses options that do not suit the videos, or their absence, and sets up --track. */
exit_status run_plan_videos(run_request *run);

/* trace.c: runs the worker a step at a time, and prints each step on stderr. */
sn_status run_trace(sn_worker *worker, sn_error *error);

/* expect.c. Without --expect, both do nothing. The second prints the verdict on stderr. */
exit_status run_open_expected(run_request *run);
exit_status run_finish_expected(run_request *run, bool was_cut_short);

/* steps.c. The first may wait for a byte of stdin. */
bool run_takes_steps(const cli_options *options);
exit_status run_steps(run_request *request);
/* Warns if the run that has just ended shows a policy to be wrong as stored. */
void run_check_policy(const sn_model *model, const sn_worker *worker);

/* images.c. `only` is an image that stands in for the operands, or NULL. */
exit_status run_images(run_request *run, const char *only);
/* tensors.c: one run on the tensors of -i and --fill. */
exit_status run_tensors(run_request *run);

#endif
