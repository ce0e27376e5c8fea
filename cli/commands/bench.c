/* sennet bench: latency, throughput, load time and peak memory. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "cli/bench/timing.h"
#include "cli/gates/gate.h"
#include "cli/terminal/print.h"

/* Without --runs, timing lasts about this long, within these counts. */
#define DEFAULT_MS 2000.0
#define FEWEST_RUNS 10
#define MOST_RUNS 10000
#define MOST_PROFILED_RUNS 50

typedef struct {
    timed_model subject, baseline;
    bool has_baseline;
    double peak_rss_mb;
    int runs;
    double *times, *baseline_times, *ratios; /* one allocation */
} benchmark;

/* Linux's getrusage also counts what the parent held when it forked this process. */
static double peak_rss_mb(void)
{
    static const char field[] = "VmHWM:";
    double kib = 0;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && kib == 0 && fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtod(line + strlen(field), NULL);
    if (status)
        fclose(status);
    struct rusage usage;
    if (kib == 0 && getrusage(RUSAGE_SELF, &usage) == 0)
        kib = (double)usage.ru_maxrss;
    return kib / 1024;
}

/* The two models take turns to go first, so that neither always finds the other's caches. */
static exit_status time_round(benchmark *b, int round)
{
    exit_status status = EXIT_OK;
    if (b->has_baseline && round % 2 == 1)
        status = timed_run(&b->baseline, &b->baseline_times[round]);
    if (status == EXIT_OK)
        status = timed_run(&b->subject, &b->times[round]);
    if (status == EXIT_OK && b->has_baseline && round % 2 == 0)
        status = timed_run(&b->baseline, &b->baseline_times[round]);
    if (b->has_baseline)
        b->ratios[round] = b->times[round] / fmax(b->baseline_times[round], 1e-6);
    return status;
}

static exit_status time_runs(const cli_options *options, benchmark *b)
{
    const int most = options_int(options, "runs", MOST_RUNS);
    const int fewest = options_int(options, "runs", FEWEST_RUNS);
    b->times = calloc((size_t)most, 3 * sizeof *b->times);
    if (!b->times)
        return report_no_memory();
    b->baseline_times = b->times + most;
    b->ratios = b->baseline_times + most;

    exit_status status = EXIT_OK;
    double spent_ms = 0;
    while (status == EXIT_OK && b->runs < most && (b->runs < fewest || spent_ms < DEFAULT_MS)) {
        status = time_round(b, b->runs);
        spent_ms += b->times[b->runs++];
    }
    return status;
}

static void add_ms(sn_report *report, const char *key, const char *label, double ms)
{
    sn_report_add_fact(report, key, label, sn_cell_number(ms, ms < 0.1 ? 4 : 2));
}

static void add_figures(benchmark *b, sn_report *report)
{
    const sn_worker *worker = b->subject.worker;
    const sn_worker_info info = sn_worker_describe(worker);
    const int64_t flops = total_flops(worker);
    double total_ms = 0;
    for (int run = 0; run < b->runs; run++)
        total_ms += b->times[run];
    const double median = quantile(b->times, b->runs, 0.5);

    sn_report_add_fact(report, "model", "model", sn_cell_text(b->subject.model.path));
    sn_report_add_fact(report, "backend", "backend", sn_cell_text(backend_name(info.backend)));
    sn_report_add_fact(report, "isa", "instruction set", sn_cell_text(info.isa));
    if (info.blas_core)
        sn_report_add_fact(report, "blas_core", "OpenBLAS core", sn_cell_text(info.blas_core));
    sn_report_add_fact(report, "threads", "threads", sn_cell_integer(info.threads));
    sn_report_add_fact(report, "runs", "runs", sn_cell_integer(b->runs));
    add_ms(report, "load_ms", "load, ms", b->subject.load_ms);
    add_ms(report, "first_run_ms", "first run, ms", b->subject.first_run_ms);
    add_ms(report, "median_ms", "median, ms", median);
    add_ms(report, "mean_ms", NULL, total_ms / b->runs);
    add_ms(report, "min_ms", "fastest, ms", b->times[0]);
    add_ms(report, "p95_ms", "95th percentile, ms", quantile(b->times, b->runs, 0.95));
    add_ms(report, "max_ms", NULL, b->times[b->runs - 1]);
    sn_report_add_fact(report, "runs_per_second", "runs a second",
                       sn_cell_number(1000 * b->runs / total_ms, 1));
    sn_report_add_fact(report, "flops", NULL, sn_cell_integer(flops));
    sn_report_add_fact(report, "gflops", "GFLOP/s",
                       sn_cell_number((double)flops / median * 1e-6, 1));
    sn_report_add_fact(report, "peak_rss_mb", "peak memory, MiB",
                       sn_cell_number(b->peak_rss_mb, 1));
}

static void add_ratio(benchmark *b, sn_report *report)
{
    sn_report_add_fact(report, "baseline", "baseline", sn_cell_text(b->baseline.model.path));
    add_ms(report, "baseline_median_ms", "its median, ms",
           quantile(b->baseline_times, b->runs, 0.5));
    sn_report_add_fact(report, "ratio", "time / baseline's",
                       sn_cell_number(quantile(b->ratios, b->runs, 0.5), 3));
    sn_report_add_fact(report, "ratio_p25", "  lower quartile",
                       sn_cell_number(quantile(b->ratios, b->runs, 0.25), 3));
    sn_report_add_fact(report, "ratio_p75", "  upper quartile",
                       sn_cell_number(quantile(b->ratios, b->runs, 0.75), 3));
}

static exit_status measure(const cli_options *options, benchmark *b, sn_report *report)
{
    exit_status status = timed_open(options, options->operands[0], &b->subject);
    b->peak_rss_mb = peak_rss_mb();
    if (status == EXIT_OK && b->has_baseline)
        status = timed_open(options, options_text(options, "baseline", NULL), &b->baseline);
    if (status == EXIT_OK)
        status = time_runs(options, b);
    if (status != EXIT_OK)
        return status;
    if (!b->has_baseline)
        b->peak_rss_mb = peak_rss_mb();

    add_figures(b, report);
    if (b->has_baseline)
        add_ratio(b, report);
    if (options_has(options, "profile") || options_has(options, "trace"))
        status = profile_steps(options, &b->subject,
                               b->runs < MOST_PROFILED_RUNS ? b->runs : MOST_PROFILED_RUNS, report);
    gate_add_inputs(report, "inputs", "Inputs", &b->subject.feed);
    return status;
}

static exit_status bench(const cli_options *options, sn_report *report)
{
    benchmark b = { .has_baseline = options_has(options, "baseline") };
    const char *const figures[] = {
        "median_ms",
        "mean_ms",
        "min_ms",
        "p95_ms",
        "max_ms",
        "load_ms",
        "first_run_ms",
        "gflops",
        "runs_per_second",
        "peak_rss_mb",
        b.has_baseline ? "ratio" : NULL,
        NULL,
    };
    exit_status status = marks_validate(options, figures);
    if (status == EXIT_OK)
        status = measure(options, &b, report);
    if (status == EXIT_OK)
        marks_apply(options, report);
    free(b.times);
    timed_close(&b.subject);
    timed_close(&b.baseline);
    return status;
}

static exit_status answer_request(timed_model *timed, const char *line)
{
    char *rest;
    const long runs = strtol(line, &rest, 10);
    if (rest == line || rest[strspn(rest, " \t\r\n")] != '\0' || runs < 0 || runs > INT_MAX)
        return usage_error("--on-demand reads a number of runs on each line, not '%.*s'",
                           (int)strcspn(line, "\r\n"), line);
    double *times = calloc((size_t)runs + 1, sizeof *times);
    if (!times)
        return report_no_memory();
    exit_status status = EXIT_OK;
    for (long run = 0; run < runs && status == EXIT_OK; run++)
        status = timed_run(timed, &times[run]);
    if (status == EXIT_OK) {
        fputs("{\"times_ms\":[", stdout);
        for (long run = 0; run < runs; run++)
            printf("%s%.6f", run > 0 ? "," : "", times[run]);
        puts("]}");
        fflush(stdout);
    }
    free(times);
    return status;
}

static exit_status bench_on_demand(const cli_options *options)
{
    static const char *const needs_report[] = { "min",   "max",   "baseline", "profile",
                                                "trace", "junit", "json",     "markdown" };
    for (int i = 0; i < COUNT_OF(needs_report); i++)
        if (options_has(options, needs_report[i]))
            return usage_error("--on-demand prints only times, so it takes no --%s",
                               needs_report[i]);
    timed_model timed;
    exit_status status = timed_open(options, options->operands[0], &timed);
    char line[64];
    while (status == EXIT_OK && fgets(line, sizeof line, stdin))
        status = answer_request(&timed, line);
    timed_close(&timed);
    return status;
}

exit_status command_bench(const cli_options *options)
{
    if (options_has(options, "on-demand"))
        return bench_on_demand(options);
    return gate_run(options, options->operands[0], bench);
}
