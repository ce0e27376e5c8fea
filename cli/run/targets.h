/* Everything that `run` is asked to write. */
#ifndef CLI_RUN_TARGETS_H
#define CLI_RUN_TARGETS_H

#include "cli/results/destination.h"
#include "core/pipeline/owner.h"

typedef struct {
    destination records;
    bool has_records;    /* false if -o names a file of another kind, and nothing asks for both */
    const char *tensors; /* -o NAME.npz */
    const char *picture; /* -o NAME.png */
    const char *draw_folder, *crops_folder, *record_folder;
    const char **taps;
    int tap_count;
} run_targets;

/* Prints what is wrong. Release the targets whatever the outcome. */
exit_status targets_read(const cli_options *options, run_targets *out);
void targets_release(run_targets *targets);

/* That of -o NAME.npz or -o NAME.png, if there is one. */
sn_status targets_reserve_single_file(const run_targets *targets, sn_owner *owner, sn_error *error);

#endif
