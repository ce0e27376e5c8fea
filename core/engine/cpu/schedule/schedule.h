/* A graph lowered to a flat list of steps over buffers. */
#ifndef SN_CPU_SCHEDULE_SCHEDULE_H
#define SN_CPU_SCHEDULE_SCHEDULE_H

#include "core/engine/cpu/schedule/thread.h"
#include "core/engine/ops/window/window.h"
#include "core/engine/passes/planning.h"

/* A tuned step is a number of tasks, which never allocate and do not fail. */
typedef void sn_step_task_fn(const void *state, int64_t task, const sn_thread *thread);
/* Makes lines `first` to `end - 1` of the step's output, counted through the batch. */
typedef void sn_band_fn(const void *state, int64_t first, int64_t end, const sn_thread *thread);

typedef struct {
    sn_buffer *buffer;  /* NULL for none */
    int64_t line_bytes; /* from one line of an image to the next; 0 if it is not taken by lines */
} sn_access;

/* How a step can run on a band of lines at a time, with the same result. */
typedef struct {
    sn_band_fn *run;                  /* NULL if it cannot */
    int64_t batch, width, line_bytes; /* of the output */
    /* The lines of the first read that a line of the output needs. Of the other reads it needs only
     * the line with its own number. */
    sn_window_axis halo;
    int64_t grain;        /* bands start at multiples of this, within an image */
    int64_t weight_bytes; /* read anew for each band */
} sn_bands;

typedef enum {
    SN_STEP_TUNED,
    SN_STEP_PLAIN,   /* the operator's own `run`, on planned buffers */
    SN_STEP_DYNAMIC, /* its shapes depend on data, so it is shaped and allocated when reached */
} sn_step_kind;

typedef struct {
    sn_step_kind kind;
    const sn_node *node;
    const char *ops, *kernel;
    int64_t flops, parameters;

    /* Every planned buffer that the step touches. Their lifetimes follow from these. */
    const sn_access *reads, *writes;
    int read_count, write_count;

    /* A tuned step. Its result is all or part of `value`. One that only prepares has neither. */
    sn_step_task_fn *task;
    const void *state;
    size_t state_size;
    int64_t task_count, scratch_bytes;
    sn_bands bands;
    const sn_buffer *spent; /* NULL, or a constant whose pages can be given back afterwards */
    const sn_value *value;
    const sn_view *result;

    /* The others: a dense view for each slot of the node, with no buffer where it is dynamic. */
    sn_view *inputs, *outputs;
} sn_step;

typedef struct {
    sn_step *steps;
    int step_count;
    sn_buffer *buffers;        /* the planned ones, from the last made to the first */
    sn_view *inputs, *outputs; /* the graph's: dense, with no buffer where dynamic */
    int output_count;
    size_t scratch_size; /* for each thread; a multiple of SN_ALIGNMENT */
    size_t packed_bytes;
} sn_schedule;

/* Without a `cpu`, every step is dynamic: that is the reference backend. */
sn_status sn_lower(sn_planning *planning, const sn_cpu *cpu, sn_schedule *out);

/* Whether a dynamic node is worth a plan of its own once its shapes are known. */
bool sn_is_worth_planning(const sn_call *call);

/* What tuned steps run on. */
typedef struct {
    const sn_cpu *cpu;
    char *scratch;
    size_t scratch_stride; /* bytes for each thread: sn_scratch_stride of the step's, or more */
} sn_workspace;

size_t sn_scratch_stride(int64_t scratch_bytes);
/* Leaves out the tasks that remain once the run must stop, which then fails. */
void sn_run_step(const sn_step *step, const sn_workspace *space);

#endif
