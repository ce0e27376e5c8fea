/* The float32 GEMM for a layer with too few columns to fill a vector, such as the last one of a
 * network that makes a picture. Its vectors run along the depth instead, and their lanes are summed
 * at the end. A panel is [columns][taps][steps]. */
#include "core/engine/kernels/f32/row_sums.h"

enum { MOST_COLS = 4, MOST_ROWS = 8, MOST_SUMS = 12, FOLDS = (MOST_SUMS + LANES - 1) / LANES };

/* The sum of row r and column c is number r * cols + c. */
typedef floats tile[FOLDS * LANES];

INLINE const float *row_of(const sn_gemm *job, int64_t tap, int64_t row)
{
    const int64_t at = row * job->a_stride + tap * job->tap_stride;
    if (job->indirection)
        return (const float *)((const char *)job->indirection[at] + job->a_offset);
    return (const float *)((const char *)job->a + at);
}

/* Three columns at a time leave a register for the row, with AVX2. */
INLINE void add_vector(tile sums, const int rows, const int cols, const float *const *a,
                       const float *w, int64_t col_stride, int64_t at, int64_t lanes)
{
    const int together = cols == MOST_COLS ? 2 : cols;
    UNROLL
    for (int first = 0; first < cols; first += together) {
        floats weights[MOST_COLS];
        UNROLL
        for (int c = first; c < first + together; c++)
            weights[c] = load_up_to(w + c * col_stride + at, lanes);
        UNROLL
        for (int r = 0; r < rows; r++) {
            const floats x = load_up_to(a[r] + at, lanes);
            UNROLL
            for (int c = first; c < first + together; c++)
                sums[r * cols + c] = add_float_product(sums[r * cols + c], x, weights[c]);
        }
    }
}

/* Rows past the job's end repeat its last. */
INLINE void sum_tile(const sn_gemm *job, const int rows, const int cols, int64_t row, int64_t col,
                     float *totals)
{
    const int64_t steps = job->steps, col_stride = job->taps * steps;
    const float *w = (const float *)job->w + col * col_stride;
    tile sums = { 0 };
    for (int64_t tap = 0; tap < job->taps; tap++, w += steps) {
        const float *a[MOST_ROWS];
        UNROLL
        for (int r = 0; r < rows; r++)
            a[r] = row_of(job, tap, sn_min(row + r, job->rows - 1));
        int64_t at = 0;
        for (; at + LANES <= steps; at += LANES)
            add_vector(sums, rows, cols, a, w, col_stride, at, LANES);
        if (at < steps)
            add_vector(sums, rows, cols, a, w, col_stride, at, steps % LANES);
    }
    UNROLL
    for (int first = 0; first < rows * cols; first += LANES)
        store(totals + first, fold_each(sums + first, false));
}

INLINE void finish_row(const sn_gemm *job, const int cols, int64_t row, int64_t col,
                       const float *totals)
{
    UNROLL
    for (int c = 0; c < cols; c++) {
        float sum = totals[c] + (job->bias ? ((const float *)job->bias)[col + c] : 0);
        if (job->residual)
            sum += ((const float *)job->residual)[row * job->residual_stride + col + c];
        sum = sum < job->low ? job->low : sum;
        ((float *)job->c)[row * job->c_stride + col + c] = sum > job->high ? job->high : sum;
    }
}

INLINE void run_panel(const sn_gemm *job, const int cols, int64_t col)
{
    const int rows = cols == 1 ? MOST_ROWS : MOST_SUMS / cols;
    const int64_t row_share = col == 0 ? sn_divide_up(job->next_input.size, job->rows) : 0;
    for (int64_t row = 0; row < job->rows; row += rows) {
        for (int64_t at = row * row_share; at < (row + rows) * row_share; at += CACHE_LINE)
            prefetch(job->next_input.start + (uintptr_t)at);
        float totals[FOLDS * LANES];
        sum_tile(job, rows, cols, row, col, totals);
        for (int64_t r = 0; r < sn_min(rows, job->rows - row); r++)
            finish_row(job, cols, row + r, col, totals + r * cols);
    }
}

static void run_gemm(const sn_gemm_config *config, const sn_gemm *shared)
{
    const sn_gemm job = *shared; /* a copy, which the stores cannot be changing */
    assert(job.rows > 0 && job.cols > 0 && job.taps > 0 && job.steps > 0 && job.w && job.c);
    assert((job.indirection || job.a) && !job.requantization && !job.is_c_narrow);
    for (int64_t col = 0; col < job.cols; col += config->panel_cols) {
        const int64_t cols = job.cols - col;
        if (cols == 1)
            run_panel(&job, 1, col);
        else if (cols == 2)
            run_panel(&job, 2, col);
        else if (cols == 3)
            run_panel(&job, 3, col);
        else
            run_panel(&job, MOST_COLS, col);
    }
}

static void pack_steps(const float *from, int64_t depth, int64_t width, void *to)
{
    KERNEL(transpose)(from, depth, width, width, to, depth, sizeof *from);
}

const sn_gemm_config KERNEL(gemm_dot) = {
    .name = "dot " ISA_NAME,
    .operand_type = SN_FLOAT32,
    .depth_multiple = 1,
    .lanes = 1,
    .tile_rows = MOST_SUMS,
    .panel_cols = MOST_COLS,
    .run = run_gemm,
    .pack_steps = pack_steps,
};
