#include "core/measure/speed/timing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/sort.h"
#include "core/sys/clock.h"
#include "core/sys/machine.h"

/* Without a number of runs, timing lasts about this long, within these counts. */
#define DEFAULT_MS 2000.0
#define FEWEST_RUNS 10
#define MOST_RUNS 10000
#define PEAK_PROBE_SECONDS 0.1

static int by_value(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double sn_quantile(double *values, int count, double share)
{
    sn_sort(values, (size_t)count, sizeof *values, by_value);
    const double position = share * (count - 1);
    const int below = (int)position, above = below + 1 < count ? below + 1 : below;
    return values[below] + (position - below) * (values[above] - values[below]);
}

static double ms_since(double start)
{
    return 1000 * (sn_clock_seconds() - start);
}

/* ---- Whole runs ---- */

sn_status sn_time_run(sn_worker *worker, double *ms, sn_error *error)
{
    const double start = sn_clock_seconds();
    const sn_status status = sn_worker_run(worker, error);
    *ms = ms_since(start);
    return status;
}

sn_status sn_time_first_run(sn_worker *worker, double *planning_ms, double *ms, sn_error *error)
{
    const double start = sn_clock_seconds();
    sn_status status = sn_worker_start(worker, error);
    *planning_ms = ms_since(start);
    while (status == SN_OK && sn_worker_is_running(worker))
        status = sn_worker_step(worker, error);
    *ms = ms_since(start) - *planning_ms;
    return status;
}

/* The two models take turns to go first, so that neither always finds the other's caches. */
static sn_status time_round(sn_worker *worker, sn_worker *baseline, sn_timings *t, sn_error *error)
{
    const int round = t->runs++;
    for (int turn = 0; turn < 2; turn++) {
        const bool is_baseline = turn != round % 2;
        sn_worker *own = is_baseline ? baseline : worker;
        double *times = is_baseline ? t->baseline_times : t->times;
        if (own && sn_time_run(own, &times[round], error) != SN_OK) {
            t->baseline_failed = is_baseline;
            return error->status;
        }
    }
    if (baseline)
        t->ratios[round] = t->times[round] / fmax(t->baseline_times[round], 1e-6);
    t->total += t->times[round];
    return SN_OK;
}

sn_status sn_time_runs(sn_worker *worker, sn_worker *baseline, int runs, sn_arena *arena,
                       sn_timings *out, sn_error *error)
{
    const int most = runs ? runs : MOST_RUNS, fewest = runs ? runs : FEWEST_RUNS;
    *out = (sn_timings){
        .times = sn_arena_array(arena, most, sizeof(double)),
        .baseline_times = sn_arena_array(arena, baseline ? most : 0, sizeof(double)),
        .ratios = sn_arena_array(arena, baseline ? most : 0, sizeof(double)),
    };
    sn_status status = arena->failed ? sn_fail_no_memory(error) : SN_OK;
    while (status == SN_OK && out->runs < most && (out->runs < fewest || out->total < DEFAULT_MS))
        status = time_round(worker, baseline, out, error);
    return status;
}

/* ---- Steps ---- */

/* `times` has `runs` entries for each step, and then as many for their time on one thread. */
static sn_status time_each_step(sn_worker *worker, sn_shared_clock *shared_seconds, sn_profile *p,
                                double *times, int runs, sn_error *error)
{
    sn_status status = sn_worker_start(worker, error);
    for (int i = 0; i < p->step_count && status == SN_OK && sn_worker_is_running(worker); i++) {
        const double start = sn_clock_seconds(), shared = shared_seconds(worker);
        status = sn_worker_step(worker, error);
        const double ms = ms_since(start);
        times[(size_t)i * (size_t)runs] = ms;
        times[(size_t)(p->step_count + i) * (size_t)runs] =
            ms - 1000 * (shared_seconds(worker) - shared);
        p->steps[i].info = sn_worker_step_info(worker, i);
        p->steps[i].port = p->steps[i].info.output_count > 0 ? sn_worker_step_port(worker, i, 0)
                                                             : (sn_port){ .rank = -1 };
    }
    return status;
}

static void add_to_totals(sn_profile *p, const sn_timed_step *step)
{
    const char *kernel = step->info.kernel ? step->info.kernel : "";
    int at = 0;
    while (at < p->kernel_count && strcmp(p->kernels[at].kernel, kernel) != 0)
        at++;
    p->kernel_count += at == p->kernel_count;
    p->kernels[at].kernel = kernel;
    p->kernels[at].steps++;
    p->kernels[at].ms += step->ms;
    p->kernels[at].flops += (double)step->info.flops;
    p->ms += step->ms;
    p->flops += (double)step->info.flops;
}

static int by_falling_time(const void *left, const void *right)
{
    const sn_kernel_total *a = left, *b = right;
    return (a->ms < b->ms) - (a->ms > b->ms);
}

sn_status sn_time_steps(sn_worker *worker, sn_shared_clock *shared_seconds, int runs,
                        sn_arena *arena, sn_profile *out, sn_error *error)
{
    const int count = sn_worker_step_count(worker);
    *out = (sn_profile){
        .steps = sn_arena_array(arena, count, sizeof *out->steps),
        .kernels = sn_arena_array(arena, count, sizeof *out->kernels),
        .step_count = count,
    };
    double *times = sn_arena_array(arena, 2 * (int64_t)count * runs, sizeof *times);
    if (arena->failed)
        return sn_fail_no_memory(error);
    for (int run = 0; run < runs; run++)
        if (time_each_step(worker, shared_seconds, out, times + run, runs, error) != SN_OK)
            return error->status;
    for (int i = 0; i < count; i++) {
        out->steps[i].ms = sn_quantile(times + (size_t)i * (size_t)runs, runs, 0.5);
        out->steps[i].serial_ms =
            sn_quantile(times + (size_t)(count + i) * (size_t)runs, runs, 0.5);
        add_to_totals(out, &out->steps[i]);
    }
    sn_sort(out->kernels, (size_t)out->kernel_count, sizeof *out->kernels, by_falling_time);
    return SN_OK;
}

double sn_worker_peak_gflops(const sn_worker *worker)
{
    const sn_worker_info info = sn_worker_describe(worker);
    const int64_t cores = sn_min(info.threads, sn_cpus_available());
    return (double)cores * sn_isa_peak_gflops(info.isa, PEAK_PROBE_SECONDS);
}

int64_t sn_worker_flops(const sn_worker *worker)
{
    int64_t flops = 0;
    for (int step = 0; step < sn_worker_step_count(worker); step++)
        flops += sn_worker_step_info(worker, step).flops;
    return flops;
}
