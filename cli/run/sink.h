/* Takes a run's records in order: into the journal, the document, --expect and the counts. */
#ifndef CLI_RUN_SINK_H
#define CLI_RUN_SINK_H

#include "cli/gates/expect.h"
#include "cli/pipeline/progress.h"
#include "cli/results/journal.h"
#include "cli/run/plan.h"

typedef struct {
    run_plan *plan;
    run_state state;
    sn_path stem;      /* of the state file */
    journal journal;   /* zeroed unless the results go to a file */
    document document; /* zeroed if the journal is all that is wanted */
    sn_mirror *label_names;
    expectation *expected;
    progress progress;
    bool was_finished; /* by an earlier run, so that nothing is left to write */
} run_sink;

/* With --resume, takes in the earlier records and has the intake skip them. Prints what is wrong.
 * Close the sink whatever the outcome. */
exit_status sink_open(run_sink *sink, run_plan *plan);
void sink_close(run_sink *sink);

sn_status sink_add(run_sink *sink, sn_record *record, bool is_reused, sn_error *error);
sn_status sink_finish(run_sink *sink, sn_error *error);

/* ---- Between sink.c and resume.c ---- */

/* sink_add without the journal. */
sn_status sink_pass_on(run_sink *sink, sn_record *record, bool is_reused, sn_error *error);
/* Decides between going on with an earlier run and starting afresh, and refuses if either would
 * lose results. Changes no file. */
sn_status resume_decide(run_sink *sink, bool *resumes, sn_error *error);
sn_status resume_replay(run_sink *sink, sn_error *error);

#endif
