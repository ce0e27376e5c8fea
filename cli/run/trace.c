/* run --trace */
#include "cli/run/run.h"
#include "cli/terminal/print.h"
#include "core/sys/clock.h"

static sn_status print_step(sn_worker *worker, int step, double seconds, sn_error *error)
{
    const sn_step_info info = sn_worker_step_info(worker, step);
    fprintf(stderr, "%4d %9.3f ms  ", step + 1, seconds * 1000);
    sn_text_write_plain(stderr, info.ops);
    fprintf(stderr, " (%s) ", info.kernel);
    sn_text_write_plain(stderr, info.name);
    fputc('\n', stderr);
    for (int i = 0; i < info.output_count; i++) {
        const char *name = sn_worker_step_port(worker, step, i).name;
        if (!name || !*name)
            continue;
        sn_tensor *output;
        const sn_status status = sn_worker_clone_step_output(worker, i, &output, error);
        if (status != SN_OK)
            return status;
        fprintf(stderr, "%21s", "");
        sn_text_write_plain(stderr, name);
        fputs("  ", stderr);
        sn_results_write_tensor_summary(stderr, output);
        fputc('\n', stderr);
        sn_tensor_destroy(output);
    }
    return SN_OK;
}

sn_status run_trace(sn_worker *worker, sn_error *error)
{
    sn_status status = sn_worker_start(worker, error);
    while (status == SN_OK && sn_worker_is_running(worker)) {
        const int step = sn_worker_steps_done(worker);
        const double started = sn_clock_seconds();
        status = sn_worker_step(worker, error);
        if (status == SN_OK && step < sn_worker_step_count(worker))
            status = print_step(worker, step, sn_clock_seconds() - started, error);
    }
    return status;
}
