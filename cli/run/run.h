/* The ways in which `run` can go. Each prints its own failures. */
#ifndef CLI_RUN_RUN_H
#define CLI_RUN_RUN_H

#include "cli/feed/feed.h"
#include "cli/run/inherit.h"
#include "cli/run/targets.h"

/* A command line whose model is loaded and whose -i options are read, but not yet completed. */
typedef struct {
    const cli_options *options;
    run_targets targets;
    cli_model model;
    cli_feed feed;
    inheritance inherited;
} run_request;

/* Many pictures through the pipeline. `only` is one that stands in for the operands, or NULL. */
exit_status run_pictures(run_request *request, const char *only);
/* One run on the tensors of -i and --fill. */
exit_status run_tensors(run_request *request);

#endif
