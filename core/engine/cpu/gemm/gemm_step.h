/* What the files of the GEMM driver share. */
#ifndef SN_CPU_GEMM_GEMM_STEP_H
#define SN_CPU_GEMM_GEMM_STEP_H

#include "core/engine/cpu/gemm/blocking.h"

#define SN_GATHERED_ROWS 64 /* at once, at most */

/* For a problem that seeks sparse rows. */
typedef struct {
    int64_t parts; /* the sparse kernel's own cut of the columns */
    int64_t counts, places, masks, operands, sums, packed; /* where each starts in the scratch */
} sn_sparse_plan;

typedef struct {
    sn_gemm_problem problem;
    sn_blocking blocking;
    sn_fallback fallback;
    sn_sparse_plan sparse;
    int64_t taps, tap_depth, width; /* as the left side has them; `width` is of a line */
    int64_t sum_size;
    int64_t indirection, sums, gathered, totals, packed; /* where each starts in the scratch */
} sn_gemm_step;

typedef struct {
    sn_batch_entry entry;
    int64_t out_row;      /* of the entry's first */
    int64_t row, end_row; /* within the entry */
    bool is_last;         /* of its thread's blocks of rows */
    int64_t group, groups, col, cols;
    const char *packed;       /* its panels, if it has packed them itself */
    sn_prefetch next_weights; /* for the next call of the kernel */
} sn_gemm_block;

static inline const char *sn_left_row(const sn_gemm_step *step, const sn_gemm_block *at,
                                      int64_t row, const sn_thread *thread)
{
    return sn_matrix_at(&step->problem.a, row, at->entry.a_offset, thread);
}

/* ---- The left side (left_side.c) ---- */

/* Copies the block's rows as one tap of the kernel's operands, filled up to whole steps. */
void sn_gather_block(const sn_gemm_step *step, const sn_gemm_block *at, const sn_thread *thread);
/* Tells the job where its rows are, from `row` on. */
void sn_aim_at_rows(const sn_gemm_step *step, const sn_gemm_block *at, int64_t row, sn_gemm *job,
                    const sn_thread *thread);

/* ---- Sparse rows (sparse.c) ---- */

typedef struct {
    const float *first;
    int64_t stride;
} sn_float_rows;

/* Adds its scratch to `bytes`. */
sn_sparse_plan sn_plan_sparse_rows(const sn_cpu *cpu, const sn_gemm_step *step, int64_t *bytes);
/* Keeps the sparse ones among a block's next rows, from row `first` of it. If there are any, the
 * others are moved together at `to`, and `from` follows them. Returns how many those are. */
int64_t sn_take_sparse_rows(const sn_gemm_step *step, int64_t first, int64_t rows,
                            sn_float_rows *from, float *to, const sn_thread *thread);
/* Of the block that was gathered last. */
bool sn_has_sparse_rows(const sn_gemm_step *step, const sn_thread *thread);
/* Multiplies that block's dense rows by the columns of `at`, and its sparse rows by a share of the
 * columns that goes with those. */
void sn_run_sorted_rows(const sn_gemm_step *step, sn_gemm_block at, const sn_thread *thread);

/* ---- What the kernel fetches meanwhile (prefetch.c) ---- */

/* For a job that has been aimed at its rows. */
sn_prefetch sn_input_ahead(const sn_gemm_step *step, const sn_gemm_block *at, int64_t row,
                           const sn_gemm *job, const sn_thread *thread);
/* For the first of so many calls of the kernel. */
sn_prefetch sn_weights_ahead(const sn_gemm_step *step, const sn_gemm_block *at, int64_t calls,
                             const sn_cpu *cpu);

#endif
