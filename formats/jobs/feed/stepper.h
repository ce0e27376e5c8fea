/* A source with a sample for each line of JSON, and state carried from each to the next. */
#ifndef SN_FORMATS_JOBS_FEED_STEPPER_H
#define SN_FORMATS_JOBS_FEED_STEPPER_H

#include "core/pipeline/actions.h"
#include "core/pipeline/runner.h"
#include "formats/jobs/feed/feed.h"

/* Zero it, and fill in the first group. */
typedef struct {
    sn_sample_source source;
    const sn_feed_request *request; /* for the inputs that a line does not give */
    FILE *lines;                    /* NULL for one step on the request alone */
    sn_stage *stage;                /* the pipeline's, whose inputs each step replaces */
    sn_branches branches;           /* with any, results get the chosen actions too */

    sn_tensor **carried; /* for each input, what the last good step left for it, or NULL */
    sn_feed feed;        /* of the step at hand */
    char *text;
    size_t capacity;
} sn_stepper;

/* Close it whatever the outcome. */
sn_status sn_stepper_open(sn_stepper *stepper, sn_error *error);
void sn_stepper_close(sn_stepper *stepper);
/* For a sink: gives a sample that has run its result, and keeps its state. A line that fails thus
 * leaves the state as it was. */
sn_status sn_stepper_collect(sn_stepper *stepper, const sn_stage_worker *own, sn_sample *sample,
                             sn_error *error);

#endif
