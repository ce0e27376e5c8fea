/* What a run on pictures will do, settled before the first of them is read. */
#ifndef CLI_RUN_PLAN_H
#define CLI_RUN_PLAN_H

#include "cli/feed/feed.h"
#include "cli/pipeline/intake.h"
#include "cli/run/inherit.h"
#include "cli/run/targets.h"

typedef struct {
    const cli_options *options;
    cli_model *model;
    const cli_feed *feed; /* the inputs other than the picture */
    const run_targets *targets;
    intake *intake;
    inheritance *inherited;
    sn_owner *owner; /* both from folders_plan */
    layout layout;

    sn_recipe recipe;
    sn_decode_options decoding;
    sn_worker_options worker; /* with each worker's share of the threads */
    int worker_count, batch;
    bool keeps_records;        /* in a file, so that the run can be resumed */
    bool is_random;            /* an input's results depend on its place in the list */
    bool runs_alone;           /* pictures in one batch would change each other's results */
    bool carries_state;        /* from each picture to the next, so one worker takes them all */
    const char *matrix_output; /* the one raw output to keep, or NULL for all */

    cli_model second;    /* classifies the crops; zeroed if there is none */
    int *second_classes; /* those of the first model that it looks at; NULL for all */
    int second_class_count;
} run_plan;

/* Sets the model up for what the targets need. */
exit_status plan_set_up_model(const cli_options *options, const run_targets *targets,
                              const cli_feed *feed, inheritance *inherited, cli_model *model);

/* Fills in the rest of a plan that has its first six fields. Prints what is wrong. Release the
 * plan whatever the outcome. */
exit_status plan_complete(run_plan *plan);
void plan_release(run_plan *plan);

/* The state of this run at its start. It borrows from the plan. */
run_state plan_state(const run_plan *plan);
/* It takes a pass over the weights. */
uint64_t plan_checksum_of_models(const run_plan *plan);
/* Adds the choices and the checksum of the inputs, or replaces them. Release the state. */
sn_status plan_describe(const run_plan *plan, checksum_kind kind, run_state *state,
                        sn_error *error);

#endif
