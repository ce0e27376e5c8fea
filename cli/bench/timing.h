/* A model made ready for timing. Failures are printed. */
#ifndef CLI_BENCH_TIMING_H
#define CLI_BENCH_TIMING_H

#include "cli/feed/feed.h"
#include "formats/report/report.h"

typedef struct {
    cli_model model;
    cli_feed feed;
    sn_worker *worker;
    double load_ms; /* reading, planning and packing */
    double first_run_ms;
} timed_model;

/* Loads the model and warms it up. Close it whatever the outcome. */
exit_status timed_open(const cli_options *options, const char *path, timed_model *out);
void timed_close(timed_model *timed);
exit_status timed_run(timed_model *timed, double *ms);
/* Reports a failed run under the model's name. */
exit_status timed_failure(const timed_model *timed, sn_error *error);

/* Sorts `values`, and interpolates between neighbours. */
double quantile(double *values, int count, double share);

/* Times each step over `runs` runs, adds the tables to `report`, and writes any --trace. */
exit_status profile_steps(const cli_options *options, timed_model *timed, int runs,
                          sn_report *report);

#endif
