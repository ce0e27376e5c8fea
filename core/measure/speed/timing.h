/* Timing a worker whose inputs are set: whole runs, and each step of its plan. */
#ifndef SN_SPEED_TIMING_H
#define SN_SPEED_TIMING_H

#include "core/base/arena.h"

/* Sorts `values`, and interpolates between neighbours. */
double sn_quantile(double *values, int count, double share);

sn_status sn_time_run(sn_worker *worker, double *ms, sn_error *error);
/* Tells the planning and packing from the run itself. */
sn_status sn_time_first_run(sn_worker *worker, double *planning_ms, double *ms, sn_error *error);

/* In milliseconds, one for each run. */
typedef struct {
    int runs;
    double total, *times;
    double *baseline_times, *ratios; /* only with a baseline */
    bool baseline_failed;
} sn_timings;

/* Times `runs` runs, or about two seconds' worth if that is 0. `baseline` may be NULL. */
sn_status sn_time_runs(sn_worker *worker, sn_worker *baseline, int runs, sn_arena *arena,
                       sn_timings *out, sn_error *error);

typedef struct {
    sn_step_info info;
    sn_port port;     /* of its first output */
    double ms;        /* the median over the runs */
    double serial_ms; /* the same, of the time that it spends on one thread */
} sn_timed_step;

typedef struct {
    const char *kernel;
    int steps;
    double ms, flops;
} sn_kernel_total;

typedef struct {
    sn_timed_step *steps;
    sn_kernel_total *kernels; /* the slowest first */
    int step_count, kernel_count;
    double ms, flops;
} sn_profile;

/* A clock of the worker's that runs only while its threads share some work. */
typedef double sn_shared_clock(const sn_worker *worker);

/* For a worker that has run. */
sn_status sn_time_steps(sn_worker *worker, sn_shared_clock *shared_seconds, int runs,
                        sn_arena *arena, sn_profile *out, sn_error *error);
/* What the worker's threads could reach together; 0 if unknown. */
double sn_worker_peak_gflops(const sn_worker *worker);
/* Of all the steps of the worker's last plan. */
int64_t sn_worker_flops(const sn_worker *worker);

#endif
