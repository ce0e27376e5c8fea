/* Holds a run's records to stored ones. */
#ifndef SN_FORMATS_JOBS_EXPECT_H
#define SN_FORMATS_JOBS_EXPECT_H

#include "core/measure/compare/compare.h"
#include "core/pipeline/names.h"
#include "formats/jobs/expect/stored.h"
#include "formats/report/report.h"

/* Zero it, and fill in the first group. Close it whatever the outcome. */
typedef struct {
    const char *path; /* of the stored results; with NULL, nothing is compared */
    int max_depth;
    sn_result_tolerance tolerance;
    bool knows_all_inputs; /* a shard does not, unless it is told */
    FILE *log;             /* gets a line for each failure as it is found */

    sn_report report; /* has a check for each record */
    sn_stored_records stored;
    sn_arena scratch;
    bool has_substance;
} sn_expectation;

sn_status sn_expect_open(sn_expectation *e, sn_error *error);
void sn_expect_close(sn_expectation *e);
/* Tells a shard the inputs of the whole job, where they are known, so that it can see a stored
 * result for which no shard has an input. */
void sn_expect_note_inputs(sn_expectation *e, const sn_names *names);
/* From one thread at a time. Raw results must hold their outputs. */
sn_status sn_expect_add(sn_expectation *e, const sn_record *record, sn_error *error);
/* Adds the last checks. A run that was cut short, as its reader left, fails. */
void sn_expect_finish(sn_expectation *e, bool was_cut_short);

#endif
