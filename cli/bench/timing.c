#include "cli/bench/timing.h"

#include <stdlib.h>

#include "cli/gates/gate.h"
#include "cli/terminal/print.h"
#include "core/sys/clock.h"

#define DEFAULT_WARMUP 2

exit_status timed_failure(const timed_model *timed, sn_error *error)
{
    sn_error_prefix(error, "%s", timed->model.path);
    return report_error(error);
}

exit_status timed_run(timed_model *timed, double *ms)
{
    sn_error error;
    const double start = sn_clock_seconds();
    const sn_status status = sn_worker_run(timed->worker, &error);
    *ms = 1000 * (sn_clock_seconds() - start);
    return status == SN_OK ? EXIT_OK : timed_failure(timed, &error);
}

static exit_status run_first(const cli_options *options, timed_model *timed)
{
    const sn_worker_options wanted = engine_worker_options(options);
    const double start = sn_clock_seconds();
    exit_status status = engine_create_worker(&timed->model, &wanted, &timed->worker);
    if (status == EXIT_OK)
        status = feed_apply(&timed->feed, timed->worker);
    if (status != EXIT_OK)
        return status;

    sn_error error;
    sn_status outcome = sn_worker_start(timed->worker, &error);
    const double planned = sn_clock_seconds();
    while (outcome == SN_OK && sn_worker_is_running(timed->worker))
        outcome = sn_worker_step(timed->worker, &error);
    timed->load_ms += 1000 * (planned - start);
    timed->first_run_ms = 1000 * (sn_clock_seconds() - planned);
    return outcome == SN_OK ? EXIT_OK : timed_failure(timed, &error);
}

exit_status timed_open(const cli_options *options, const char *path, timed_model *out)
{
    *out = (timed_model){ 0 };
    const double start = sn_clock_seconds();
    exit_status status = engine_open(options, path, &out->model);
    out->load_ms = 1000 * (sn_clock_seconds() - start);
    if (status == EXIT_OK)
        status =
            feed_create(options, &out->model, &(feed_options){ .fill = FILL_RANDOM }, &out->feed);
    if (status == EXIT_OK)
        status = run_first(options, out);
    double ignored;
    for (int i = options_int(options, "warmup", DEFAULT_WARMUP); i > 0 && status == EXIT_OK; i--)
        status = timed_run(out, &ignored);
    return status;
}

void timed_close(timed_model *timed)
{
    sn_worker_destroy(timed->worker);
    feed_release(&timed->feed);
    engine_close(&timed->model);
}

static int by_value(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile(double *values, int count, double share)
{
    qsort(values, (size_t)count, sizeof *values, by_value);
    const double position = share * (count - 1);
    const int below = (int)position, above = below + 1 < count ? below + 1 : below;
    return values[below] + (position - below) * (values[above] - values[below]);
}
