/* Taking the paths that a command names for its output. */
#ifndef CLI_RESULTS_TAKEOVER_H
#define CLI_RESULTS_TAKEOVER_H

#include "cli/results/state.h"
#include "core/pipeline/owner.h"

/* An owner that obeys --overwrite, and protects every file that the command names for reading. */
sn_status takeover_create_owner(const cli_options *options, sn_owner **out, sn_error *error);
/* Locks the destination, with the side files that `stem` stands for. */
sn_status takeover_reserve(sn_owner *owner, const destination *to, const char *stem,
                           sn_error *error);
sn_status takeover_check_free(const sn_owner *owner, const destination *to, sn_error *error);

/* For a command that writes no side files itself: does both, and refuses to drop the records of an
 * unfinished run unasked. `replaced_job` gets that of the run whose results these replace, or 0. */
sn_status takeover_begin(const cli_options *options, sn_owner *owner, const destination *to,
                         uint64_t *replaced_job, sn_error *error);
/* Removes that run's side files, just before the new results appear. */
sn_status takeover_complete(const cli_options *options, sn_owner *owner, const destination *to,
                            sn_error *error);

/* Removes an earlier run's records, and whatever else of it `to` will not replace, but its state.
 * `earlier` may be NULL. */
sn_status takeover_clear_records(sn_owner *owner, const destination *to, const char *stem,
                                 const run_state *earlier, sn_error *error);

#endif
