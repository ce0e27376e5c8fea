/* bench --profile and --trace: the time of each step. */
#include <stdlib.h>
#include <string.h>

#include "cli/bench/timing.h"
#include "cli/gates/gate.h"
#include "cli/terminal/print.h"
#include "core/sys/clock.h"
#include "core/sys/machine.h"
#include "formats/text/escape.h"

#define PEAK_PROBE_SECONDS 0.1

typedef struct {
    sn_step_info info;
    sn_port port; /* of its first output */
    double ms;    /* the median over the runs */
} timed_step;

typedef struct {
    const char *kernel;
    int steps;
    double ms, flops;
} kernel_total;

typedef struct {
    timed_step *steps;
    int count;
    double total_ms, total_flops;
    double peak_gflops; /* of all threads; 0 if unknown */
} profile;

/* `times` has `runs` entries for each step. */
static sn_status time_one_run(sn_worker *worker, profile *p, double *times, int runs,
                              sn_error *error)
{
    sn_status status = sn_worker_start(worker, error);
    for (int i = 0; i < p->count && status == SN_OK && sn_worker_is_running(worker); i++) {
        const double start = sn_clock_seconds();
        status = sn_worker_step(worker, error);
        times[(size_t)i * (size_t)runs] = 1000 * (sn_clock_seconds() - start);
        p->steps[i].info = sn_worker_step_info(worker, i);
        p->steps[i].port = p->steps[i].info.output_count > 0 ? sn_worker_step_port(worker, i, 0)
                                                             : (sn_port){ .rank = -1 };
    }
    return status;
}

static exit_status measure(timed_model *timed, int runs, profile *p)
{
    p->count = sn_worker_step_count(timed->worker);
    p->steps = calloc((size_t)p->count + 1, sizeof *p->steps);
    double *times = calloc(((size_t)p->count + 1) * (size_t)runs, sizeof *times);
    if (!p->steps || !times) {
        free(times);
        return report_no_memory();
    }
    sn_error error;
    sn_status status = SN_OK;
    for (int run = 0; run < runs && status == SN_OK; run++)
        status = time_one_run(timed->worker, p, times + run, runs, &error);
    for (int i = 0; i < p->count; i++) {
        p->steps[i].ms = quantile(times + (size_t)i * (size_t)runs, runs, 0.5);
        p->total_ms += p->steps[i].ms;
        p->total_flops += (double)p->steps[i].info.flops;
    }
    free(times);
    return status == SN_OK ? EXIT_OK : timed_failure(timed, &error);
}

static sn_cell time_share(const profile *p, double ms)
{
    return sn_cell_percent(p->total_ms > 0 ? ms / p->total_ms : 0);
}

static sn_cell speed(double flops, double ms)
{
    return flops > 0 && ms > 0 ? sn_cell_number(flops / ms * 1e-6, 1) : sn_cell_empty();
}

static sn_cell peak_share(const profile *p, double flops, double ms)
{
    if (flops <= 0 || ms <= 0 || p->peak_gflops <= 0)
        return sn_cell_empty();
    return sn_cell_percent(flops / ms * 1e-6 / p->peak_gflops);
}

static void add_steps(const profile *p, sn_report *report)
{
    static const sn_column columns[] = {
        { "step", "step" },          { "ms", "ms" },
        { "share", "share" },        { "gflops", "GFLOP/s" },
        { "peak_share", "of peak" }, { "flops", NULL },
        { "kernel", "kernel" },      { "shape", "output" },
        { "ops", "operators" },      { "name", "node" },
    };
    sn_report_add_table(report, "steps", "Steps", columns, COUNT_OF(columns));
    for (int i = 0; i < p->count; i++) {
        const timed_step *step = &p->steps[i];
        const double flops = (double)step->info.flops;
        const sn_cell cells[] = {
            sn_cell_integer(i),
            sn_cell_number(step->ms, 3),
            time_share(p, step->ms),
            speed(flops, step->ms),
            peak_share(p, flops, step->ms),
            sn_cell_integer(step->info.flops),
            sn_cell_text(step->info.kernel),
            sn_cell_shape(&step->port),
            sn_cell_text(step->info.ops),
            sn_cell_text(step->info.name),
        };
        sn_report_add_row(report, cells);
    }
}

static int by_falling_time(const void *left, const void *right)
{
    const kernel_total *a = left, *b = right;
    return (a->ms < b->ms) - (a->ms > b->ms);
}

static int total_by_kernel(const profile *p, kernel_total *totals)
{
    int count = 0;
    for (const timed_step *step = p->steps; step < p->steps + p->count; step++) {
        int at = 0;
        const char *kernel = step->info.kernel ? step->info.kernel : "";
        while (at < count && strcmp(totals[at].kernel, kernel) != 0)
            at++;
        count += at == count;
        totals[at].kernel = kernel;
        totals[at].steps++;
        totals[at].ms += step->ms;
        totals[at].flops += (double)step->info.flops;
    }
    qsort(totals, (size_t)count, sizeof *totals, by_falling_time);
    return count;
}

static exit_status add_kernels(const profile *p, sn_report *report)
{
    static const sn_column columns[] = {
        { "kernel", "kernel" }, { "steps", "steps" },    { "ms", "ms" },
        { "share", "share" },   { "gflops", "GFLOP/s" }, { "peak_share", "of peak" },
    };
    kernel_total *totals = calloc((size_t)p->count + 1, sizeof *totals);
    if (!totals)
        return report_no_memory();
    const int count = total_by_kernel(p, totals);
    sn_report_add_table(report, "kernels", "Kernels", columns, COUNT_OF(columns));
    for (const kernel_total *total = totals; total < totals + count; total++) {
        const sn_cell cells[] = {
            sn_cell_text(total->kernel),    sn_cell_integer(total->steps),
            sn_cell_number(total->ms, 3),   time_share(p, total->ms),
            speed(total->flops, total->ms), peak_share(p, total->flops, total->ms),
        };
        sn_report_add_row(report, cells);
    }
    free(totals);
    return EXIT_OK;
}

/* Chrome's trace event format, with the median steps laid end to end. Times are microseconds. */
static void write_events(const profile *p, FILE *stream)
{
    double start = 0;
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", stream);
    for (int i = 0; i < p->count; i++) {
        const timed_step *step = &p->steps[i];
        fputs(i > 0 ? ",\n{\"name\":" : "\n{\"name\":", stream);
        sn_text_write_json(stream, step->info.ops);
        fputs(",\"cat\":", stream);
        sn_text_write_json(stream, step->info.kernel);
        fprintf(stream, ",\"ph\":\"X\",\"pid\":1,\"tid\":1,\"ts\":%.3f,\"dur\":%.3f", start,
                1000 * step->ms);
        fputs(",\"args\":{\"node\":", stream);
        sn_text_write_json(stream, step->info.name ? step->info.name : "");
        fprintf(stream, ",\"flops\":%lld,\"shape\":\"%s\"}}", (long long)step->info.flops,
                step->port.rank < 0 ? "?" : sn_dims_text(step->port.rank, step->port.dims).text);
        start += 1000 * step->ms;
    }
    fputs("\n]}\n", stream);
}

static exit_status write_trace(const profile *p, const char *path)
{
    FILE *stream = gate_open_file(path);
    sn_error error;
    if (stream)
        write_events(p, stream);
    return gate_close_file(stream, path, SN_OK, &error) ? EXIT_OK : EXIT_CANNOT_RUN;
}

static exit_status add_tables(profile *p, const sn_worker *worker, sn_report *report)
{
    const sn_worker_info info = sn_worker_describe(worker);
    const int cores = info.threads < sn_cpus_available() ? info.threads : sn_cpus_available();
    p->peak_gflops = cores * sn_isa_peak_gflops(info.isa, PEAK_PROBE_SECONDS);
    sn_report_add_fact(report, "peak_gflops", "peak GFLOP/s", sn_cell_number(p->peak_gflops, 1));
    sn_report_add_fact(report, "peak_share", "share of peak",
                       peak_share(p, p->total_flops, p->total_ms));
    add_steps(p, report);
    return add_kernels(p, report);
}

exit_status profile_steps(const cli_options *options, timed_model *timed, int runs,
                          sn_report *report)
{
    profile p = { 0 };
    exit_status status = measure(timed, runs, &p);
    if (status == EXIT_OK && options_has(options, "profile"))
        status = add_tables(&p, timed->worker, report);
    if (status == EXIT_OK && options_has(options, "trace"))
        status = write_trace(&p, options_text(options, "trace", NULL));
    free(p.steps);
    return status;
}
