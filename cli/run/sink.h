/* Takes a run's records in order: into the document, the journal, --expect and the counts. */
#ifndef CLI_RUN_SINK_H
#define CLI_RUN_SINK_H

#include "cli/gates/expect.h"
#include "cli/pipeline/progress.h"
#include "cli/results/document.h"
#include "cli/results/journal.h"
#include "cli/run/plan.h"

typedef struct {
    run_plan *plan;
    run_state state;
    run_state earlier; /* what lay at the destination; `state` may borrow from it */
    sn_path stem;      /* of the state file */
    journal journal;   /* zeroed unless the results go to a file */
    document document; /* zeroed if the journal is all that is wanted */
    expectation *expected;
    progress progress;
    bool *is_kept;     /* for each input of a resumed run, whether it has its record */
    bool was_finished; /* by an earlier run, so that its document and state stay as they are */
} run_sink;

/* With --resume, takes in the earlier records and has the intake skip them. Prints what is wrong.
 * Close the sink whatever the outcome. */
exit_status sink_open(run_sink *sink, run_plan *plan);
void sink_close(run_sink *sink);

/* Whether the job's record waits in the spare file. Safe from any thread. */
bool sink_has_saved(const run_sink *sink, const job *next);
sn_status sink_add(run_sink *sink, job *done, sn_error *error);
sn_status sink_finish(run_sink *sink, sn_error *error);

/* ---- Between sink.c and the two files that go on with an earlier run ---- */

/* sink_add without the journal. */
sn_status sink_pass_on(run_sink *sink, sn_record *record, const placement *place, bool is_reused,
                       sn_error *error);
sn_status sink_open_document(run_sink *sink, sn_error *error);

/* Loads the earlier state, fills in the sink's own, and decides between going on and starting
 * afresh. It refuses if either would lose results. */
sn_status resume_decide(run_sink *sink, sn_owner_job *ownership, sn_error *error);
/* Finds the records and files that still hold, drops the others, and opens the journal. */
sn_status reuse_earlier_run(run_sink *sink, sn_error *error);

#endif
