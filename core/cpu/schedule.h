/* A graph lowered to a flat list of steps over buffers, and the processor that runs them. */
#ifndef SN_CPU_SCHEDULE_H
#define SN_CPU_SCHEDULE_H

#include "core/cpu/view.h"
#include "core/kernels/kernels.h"
#include "core/passes/planning.h"
#include "core/sys/pool.h"

/* cblas_sgemm */
typedef void sn_sgemm_fn(int layout, int transpose_a, int transpose_b, int rows, int cols,
                         int depth, float alpha, const float *a, int a_stride, const float *b,
                         int b_stride, float beta, float *c, int c_stride);

/* Once true, it stays true for the rest of the run. Any thread may ask. */
typedef bool sn_stop_fn(const void *context);

typedef struct {
    sn_kernels kernels;
    sn_sgemm_fn *sgemm; /* set on the blas backend, where it stands in for kernels.gemm */
    sn_pool *pool;
    int threads;
    sn_stop_fn *must_stop;
    const void *stop_context;
    bool keeps_weights; /* false: each step packs its weights as it runs, and drops them */
} sn_cpu;

/* For a task's own loop, where its length is not bounded by the size of the tensors. */
static inline bool sn_must_stop(const sn_cpu *cpu)
{
    return cpu->must_stop(cpu->stop_context);
}

/* What a tuned step runs on. */
typedef struct {
    const sn_cpu *cpu;
    const sn_model *model;
    char *scratch;
    size_t scratch_stride; /* bytes for each thread */
} sn_workspace;

static inline void *sn_thread_scratch(const sn_workspace *space, int thread)
{
    return space->scratch + (size_t)thread * space->scratch_stride;
}

/* The context of the tasks that sn_run_tasks starts. */
typedef struct {
    const void *state;
    const sn_workspace *space;
} sn_step_run;

/* Leaves out the tasks that remain once the run must stop, which then fails. */
void sn_run_tasks(const sn_workspace *space, int64_t count, sn_task_fn *task, const void *state);

/* A tuned step never allocates, and does not fail of itself. */
typedef void sn_step_fn(const void *state, const sn_workspace *space);

typedef enum {
    SN_STEP_TUNED,
    SN_STEP_PLAIN, /* the operator's own `run`, on planned buffers */
    SN_STEP_LATE,  /* shaped and allocated when it is reached */
} sn_step_kind;

typedef struct {
    sn_step_kind kind;
    const sn_node *node;
    const char *ops, *kernel;
    int64_t flops, parameters;

    /* A tuned step. Its result is all or part of `value`, which is NULL if it only prepares. */
    sn_step_fn *run;
    const void *state;
    const sn_value *value;
    const sn_view *result;

    /* The others: a dense view for each slot of the node, with no buffer where it is late. */
    sn_view *inputs, *outputs;
} sn_step;

typedef struct {
    sn_step *steps;
    int step_count;
    sn_buffer *buffers;        /* the planned ones, from the last made to the first */
    sn_view *inputs, *outputs; /* the graph's: dense, with no buffer where late */
    size_t scratch_size;       /* for each thread */
    size_t packed_bytes;
} sn_schedule;

/* Without a `cpu`, every step is late: that is the reference backend. */
sn_status sn_lower(sn_planning *planning, const sn_cpu *cpu, sn_schedule *out);

/* Whether a late node is worth a plan of its own once its shapes are known. */
bool sn_has_heavy_kernel(const sn_op *op);

#endif
