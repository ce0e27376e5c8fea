/* sennet bench: latency, throughput, load time and peak memory. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/gate.h"
#include "cli/common/models.h"
#include "cli/terminal/print.h"
#include "core/engine/runtime/worker.h"
#include "core/sys/clock.h"
#include "core/sys/machine.h"
#include "formats/report/profile.h"

#define DEFAULT_WARMUP 2
#define MOST_PROFILED_RUNS 50

typedef struct {
    cli_model model;
    sn_feed feed;
    sn_worker *worker;
    double load_ms; /* reading, planning and packing */
    double first_run_ms;
} timed_model;

typedef struct {
    timed_model subject, baseline;
    uint64_t peak_bytes;
    sn_timings timings;
    sn_arena arena;
} benchmark;

/* Loads the model and warms it up. Close it whatever the outcome. */
static exit_status timed_open(const cli_options *options, const char *path, timed_model *timed)
{
    const sn_worker_options wanted = engine_worker_options(options);
    /* A download is no part of the time to load. */
    exit_status status = models_find(path, &path);
    const double start = sn_clock_seconds();
    if (status == EXIT_OK)
        status = engine_open(options, path, &timed->model);
    if (status == EXIT_OK)
        status = engine_create_worker(&timed->model, &wanted, &timed->worker);
    const double reading_ms = 1000 * (sn_clock_seconds() - start);
    if (status == EXIT_OK)
        status = feed_create(options, &timed->model, &(sn_feed_options){ .fill = SN_FILL_RANDOM },
                             &timed->feed);
    if (status != EXIT_OK)
        return status;

    sn_error error;
    if (sn_feed_apply(&timed->feed, timed->worker, &error) != SN_OK)
        return report_error(&error);
    double planning_ms, ignored;
    sn_status outcome =
        sn_time_first_run(timed->worker, &planning_ms, &timed->first_run_ms, &error);
    timed->load_ms = reading_ms + planning_ms;
    for (int i = (int)number_or(options->warmup, DEFAULT_WARMUP); i > 0 && outcome == SN_OK; i--)
        outcome = sn_time_run(timed->worker, &ignored, &error);
    return outcome == SN_OK ? EXIT_OK : engine_report(&timed->model, &error);
}

static void timed_close(timed_model *timed)
{
    sn_worker_destroy(timed->worker);
    sn_feed_release(&timed->feed);
    engine_close(&timed->model);
}

static void add_ms(sn_report *report, const char *key, const char *label, double ms)
{
    sn_report_add_fact(report, key, label, sn_cell_number(ms, ms < 0.1 ? 4 : 2));
}

static void add_figures(benchmark *b, sn_report *report)
{
    const sn_worker *worker = b->subject.worker;
    const sn_worker_info info = sn_worker_describe(worker);
    const int64_t flops = sn_worker_flops(worker);
    sn_timings *t = &b->timings;
    const double median = sn_quantile(t->times, t->runs, 0.5);

    sn_report_add_fact(report, "model", "model", sn_cell_text(b->subject.model.path));
    sn_report_add_fact(report, "backend", "backend", sn_cell_text(sn_backend_name(info.backend)));
    sn_report_add_fact(report, "isa", "instruction set", sn_cell_text(info.isa));
    if (info.blas_core)
        sn_report_add_fact(report, "blas_core", "OpenBLAS core", sn_cell_text(info.blas_core));
    sn_report_add_fact(report, "threads", "threads", sn_cell_integer(info.threads));
    sn_report_add_fact(report, "runs", "runs", sn_cell_integer(t->runs));
    add_ms(report, "load_ms", "load, ms", b->subject.load_ms);
    add_ms(report, "first_run_ms", "first run, ms", b->subject.first_run_ms);
    add_ms(report, "median_ms", "median, ms", median);
    add_ms(report, "mean_ms", NULL, t->total / t->runs);
    add_ms(report, "min_ms", "fastest, ms", t->times[0]);
    add_ms(report, "p95_ms", "95th percentile, ms", sn_quantile(t->times, t->runs, 0.95));
    add_ms(report, "max_ms", NULL, t->times[t->runs - 1]);
    sn_report_add_fact(report, "runs_per_second", "runs a second",
                       sn_cell_number(1000 * t->runs / t->total, 1));
    sn_report_add_fact(report, "flops", NULL, sn_cell_integer(flops));
    sn_report_add_fact(report, "gflops", "GFLOP/s",
                       sn_cell_number((double)flops / median * 1e-6, 1));
    sn_report_add_fact(report, "peak_rss_mb", "peak memory, MiB",
                       sn_cell_number((double)b->peak_bytes / (1 << 20), 1));
}

static void add_ratio(benchmark *b, sn_report *report)
{
    sn_timings *t = &b->timings;
    sn_report_add_fact(report, "baseline", "baseline", sn_cell_text(b->baseline.model.path));
    add_ms(report, "baseline_median_ms", "its median, ms",
           sn_quantile(t->baseline_times, t->runs, 0.5));
    sn_report_add_fact(report, "ratio", "time / baseline's",
                       sn_cell_number(sn_quantile(t->ratios, t->runs, 0.5), 3));
    sn_report_add_fact(report, "ratio_p25", "  lower quartile",
                       sn_cell_number(sn_quantile(t->ratios, t->runs, 0.25), 3));
    sn_report_add_fact(report, "ratio_p75", "  upper quartile",
                       sn_cell_number(sn_quantile(t->ratios, t->runs, 0.75), 3));
}

static exit_status profile_steps(const cli_options *options, benchmark *b, sn_report *report)
{
    const int runs = b->timings.runs < MOST_PROFILED_RUNS ? b->timings.runs : MOST_PROFILED_RUNS;
    sn_profile profile;
    sn_error error;
    if (sn_time_steps(b->subject.worker, sn_worker_shared_seconds, runs, &b->arena, &profile,
                      &error) != SN_OK)
        return engine_report(&b->subject.model, &error);
    if (options->profile)
        sn_report_add_profile(report, &profile, sn_worker_peak_gflops(b->subject.worker));
    if (!options->trace_file)
        return EXIT_OK;
    sn_atomic_file file;
    const sn_status status = gate_open_file(options->trace_file, &file, &error);
    if (status == SN_OK)
        sn_profile_write_trace(&profile, file.stream);
    return gate_close_file(&file, status, &error) ? EXIT_OK : EXIT_CANNOT_RUN;
}

static exit_status measure(const cli_options *options, benchmark *b, sn_report *report)
{
    exit_status status = timed_open(options, options->operands[0], &b->subject);
    b->peak_bytes = sn_peak_resident_bytes();
    if (status == EXIT_OK && options->baseline)
        status = timed_open(options, options->baseline, &b->baseline);
    if (status != EXIT_OK)
        return status;
    sn_error error;
    if (sn_time_runs(b->subject.worker, b->baseline.worker, options->runs, &b->arena, &b->timings,
                     &error) != SN_OK)
        return engine_report(b->timings.baseline_failed ? &b->baseline.model : &b->subject.model,
                             &error);
    if (!options->baseline)
        b->peak_bytes = sn_peak_resident_bytes();

    add_figures(b, report);
    if (options->baseline)
        add_ratio(b, report);
    if (options->profile || options->trace_file)
        status = profile_steps(options, b, report);
    sn_report_add_feed(report, "inputs", "Inputs", &b->subject.feed);
    return status;
}

static exit_status bench(const cli_options *options, sn_report *report)
{
    benchmark b = { 0 };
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
        options->baseline ? "ratio" : NULL,
        NULL,
    };
    exit_status status = marks_validate(options, figures);
    if (status == EXIT_OK)
        status = measure(options, &b, report);
    if (status == EXIT_OK)
        marks_apply(options, report);
    sn_arena_clear(&b.arena);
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
    sn_error error;
    sn_status status = SN_OK;
    for (long run = 0; run < runs && status == SN_OK; run++)
        status = sn_time_run(timed->worker, &times[run], &error);
    if (status == SN_OK) {
        fputs("{\"times_ms\":[", stdout);
        for (long run = 0; run < runs; run++)
            printf("%s%.6f", run > 0 ? "," : "", times[run]);
        puts("]}");
        fflush(stdout);
    }
    free(times);
    return status == SN_OK ? EXIT_OK : engine_report(&timed->model, &error);
}

static exit_status bench_on_demand(const cli_options *options)
{
    const char *for_report = OPTIONS_FIRST_GIVEN(
        options, &options->min, &options->max, &options->baseline, &options->profile,
        &options->trace_file, &options->junit, &options->json, &options->markdown);
    if (for_report)
        return usage_error("--on-demand prints only times, so it takes no --%s", for_report);
    timed_model timed = { 0 };
    exit_status status = timed_open(options, options->operands[0], &timed);
    char line[64];
    while (status == EXIT_OK && fgets(line, sizeof line, stdin))
        status = answer_request(&timed, line);
    timed_close(&timed);
    return status;
}

exit_status command_bench(const cli_options *options)
{
    if (options->on_demand)
        return bench_on_demand(options);
    return gate_run(options, options->operands[0], bench);
}
