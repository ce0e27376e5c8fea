/* The matrix product. A tile's rows of `a` stay in the first-level cache while the weights stream
 * past from the second, so the caller blocks by columns and never by depth. */
#include "core/kernels/entries.h"

enum { DEPTH_UNROLL = 4 };

typedef floats tile[TILE_ROWS][TILE_VECTORS];

/* Spreads the job's prefetching evenly over its inner loops. */
typedef struct {
    uintptr_t weights, weights_step; /* up to a line for each turn of the loop */
    uintptr_t input, input_step;     /* up to two */
} prefetcher;

INLINE void accumulate(tile sums, const int rows, const int vectors, const float *const *a,
                       int64_t k, const float *w)
{
    floats weights[TILE_VECTORS];
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        weights[v] = load(w + v * LANES);
    UNROLL
    for (int r = 0; r < rows; r++) {
        const floats x = splat(a[r][k]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] = add_product(sums[r][v], x, weights[v]);
    }
}

INLINE void take_turn(tile sums, const int rows, const int vectors, const float *const *a,
                      int64_t k, const float *w, prefetcher *ahead)
{
    prefetch(ahead->weights);
    ahead->weights += ahead->weights_step;
    UNROLL
    for (int64_t i = 0; i < DEPTH_UNROLL; i++)
        accumulate(sums, rows, vectors, a, k + i, w + i * vectors * LANES);
}

/* Idle prefetches cost little until another thread shares the core, so each loop has only its own.
 */
INLINE const float *multiply_tap(tile sums, const int rows, const int vectors,
                                 const float *const *a, int64_t depth, const float *w,
                                 prefetcher *ahead)
{
    const int64_t width = (int64_t)vectors * LANES, unrolled = depth / DEPTH_UNROLL * DEPTH_UNROLL;
    int64_t k = 0;
    if (ahead->input_step) {
        for (; k < unrolled; k += DEPTH_UNROLL, w += DEPTH_UNROLL * width) {
            prefetch(ahead->input);
            prefetch(ahead->input + CACHE_LINE);
            ahead->input += ahead->input_step;
            take_turn(sums, rows, vectors, a, k, w, ahead);
        }
    }
    for (; k < unrolled; k += DEPTH_UNROLL, w += DEPTH_UNROLL * width)
        take_turn(sums, rows, vectors, a, k, w, ahead);
    for (; k < depth; k++, w += width)
        accumulate(sums, rows, vectors, a, k, w);
    return w;
}

INLINE bool reads_only(const float *pixel, const float *const *table, const int rows)
{
    for (int r = 0; r < rows; r++)
        if (table[r] != pixel)
            return false;
    return true;
}

INLINE void multiply_tile(const sn_gemm *job, tile sums, const int rows, const int vectors,
                          int64_t row, const float *w, prefetcher *ahead)
{
    const float *a[TILE_ROWS];
    if (!job->table) {
        a[0] = job->a + row * job->a_stride;
        UNROLL
        for (int r = 1; r < rows; r++)
            a[r] = a[r - 1] + job->a_stride;
        multiply_tap(sums, rows, vectors, a, job->depth, w, ahead);
        return;
    }
    const float *const *table = job->table + row;
    for (int64_t tap = job->taps; tap > 0; tap--, table += job->a_stride) {
        if (reads_only(job->zeros, table, rows)) {
            w += job->depth * vectors * LANES;
            continue;
        }
        UNROLL
        for (int r = 0; r < rows; r++)
            a[r] = table[r] + job->a_offset;
        w = multiply_tap(sums, rows, vectors, a, job->depth, w, ahead);
    }
}

/* `last_lanes` is how much of the last vector is real. */
INLINE void finish_tile(const sn_gemm *job, tile sums, const int rows, const int vectors,
                        int64_t row, int64_t col, int64_t last_lanes)
{
    if (job->residual) {
        const float *residual = job->residual + row * job->residual_stride + col;
        UNROLL
        for (int r = 0; r < rows; r++) {
            UNROLL
            for (int64_t v = 0; v < vectors; v++)
                sums[r][v] += load_up_to(residual + r * job->residual_stride + v * LANES,
                                         v + 1 < vectors ? LANES : last_lanes);
        }
    }
    const floats low = splat(job->low), high = splat(job->high);
    const int64_t c_stride = job->c_stride;
    float *c = job->c + row * c_stride + col;
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            store_up_to(c + r * c_stride + v * LANES, clamp(sums[r][v], low, high),
                        v + 1 < vectors ? LANES : last_lanes);
    }
}

INLINE void fetch_tile(const float *matrix, int64_t stride, const int rows, const int vectors,
                       int64_t row, int64_t col)
{
    const uintptr_t row_bytes = (uintptr_t)stride * sizeof(float);
    uintptr_t start = (uintptr_t)(matrix + col) + (uintptr_t)row * row_bytes;
    UNROLL
    for (int r = 0; r < rows; r++, start += row_bytes) {
        UNROLL
        for (size_t at = 0; at < vectors * sizeof(floats); at += CACHE_LINE)
            prefetch(start + at);
    }
}

INLINE void run_tile(const sn_gemm *job, const int rows, const int vectors, int64_t row,
                     int64_t col, int64_t last_lanes, prefetcher *ahead)
{
    if (job->fetches_output) {
        fetch_tile(job->c, job->c_stride, rows, vectors, row + rows, col);
        if (job->residual && job->residual != job->c)
            fetch_tile(job->residual, job->residual_stride, rows, vectors, row + rows, col);
    }
    tile sums;
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        const floats bias = job->bias ? load(job->bias + col + v * LANES) : splat(0);
        UNROLL
        for (int r = 0; r < rows; r++)
            sums[r][v] = bias;
    }
    multiply_tile(job, sums, rows, vectors, row, job->w + col * job->taps * job->depth, ahead);
    finish_tile(job, sums, rows, vectors, row, col, last_lanes);
}

INLINE void run_rows(const sn_gemm *job, const int rows, int64_t first, int64_t end,
                     prefetcher *shared)
{
    const int64_t whole_panels = job->cols / PANEL_COLS * PANEL_COLS;
    const int64_t whole_vectors = (job->cols - whole_panels - 1) / LANES;
    const int64_t last_lanes = job->cols - whole_panels - whole_vectors * LANES;
    prefetcher ahead = *shared;
    for (int64_t row = first; row < end; row += rows) {
        for (int64_t col = 0; col < whole_panels; col += PANEL_COLS)
            run_tile(job, rows, TILE_VECTORS, row, col, LANES, &ahead);
        UNROLL
        for (int vectors = 1; vectors <= TILE_VECTORS; vectors++)
            if (last_lanes > 0 && vectors == whole_vectors + 1)
                run_tile(job, rows, vectors, row, whole_panels, last_lanes, &ahead);
    }
    *shared = ahead;
}

/* A function for each height, so that each gets the registers to itself. */
#define DEFINE_ROWS(count)                                                                         \
    static void run_##count##_rows(const sn_gemm *job, int64_t first, int64_t end,                 \
                                   prefetcher *ahead)                                              \
    {                                                                                              \
        run_rows(job, (count) < TILE_ROWS ? (count) : TILE_ROWS, first, end, ahead);               \
    }
DEFINE_ROWS(1)
DEFINE_ROWS(2)
DEFINE_ROWS(3)
DEFINE_ROWS(4)
DEFINE_ROWS(5)
DEFINE_ROWS(6)

/* A stream with nothing to fetch keeps asking for the weights, which are there already. */
static prefetcher plan_prefetching(const sn_gemm *job)
{
    prefetcher ahead = { (uintptr_t)job->w, 0, (uintptr_t)job->w, 0 };
    const int64_t tiles = sn_divide_up(job->rows, TILE_ROWS) * sn_divide_up(job->cols, PANEL_COLS);
    const int64_t turns = sn_max(tiles * job->taps * (job->depth / DEPTH_UNROLL), 1);
    if (job->next_weights.size > 0) {
        ahead.weights = job->next_weights.start;
        ahead.weights_step =
            (uintptr_t)sn_min(sn_divide_up(job->next_weights.size, turns), CACHE_LINE);
    }
    if (job->next_input.size > 0) {
        ahead.input = job->next_input.start;
        ahead.input_step =
            (uintptr_t)sn_min(sn_divide_up(job->next_input.size, turns), 2L * CACHE_LINE);
    }
    if (job->next_input.step > 0)
        ahead.input_step = (uintptr_t)job->next_input.step;
    return ahead;
}

void KERNEL(gemm)(const sn_gemm *job)
{
    static void (*const by_height[])(const sn_gemm *, int64_t, int64_t, prefetcher *) = {
        run_1_rows, run_2_rows, run_3_rows, run_4_rows, run_5_rows, run_6_rows,
    };
    prefetcher ahead = plan_prefetching(job);
    /* A tile of few rows waits on its own sums, so short tiles are one row short, if that can be.
     */
    const int64_t tiles = sn_divide_up(job->rows, TILE_ROWS);
    const int64_t height = tiles >= TILE_ROWS ? TILE_ROWS : sn_divide_up(job->rows, tiles);
    const int64_t tall_rows = job->rows - (tiles * height - job->rows) * (height - 1);
    by_height[height - 1](job, 0, tall_rows, &ahead);
    if (tall_rows < job->rows)
        by_height[height - 2](job, tall_rows, job->rows, &ahead);
}

double KERNEL(saturate)(int64_t rounds)
{
    enum { CHAINS = TILE_ROWS * TILE_VECTORS };
    volatile float unknown = 0.5F;
    const floats factor = splat(unknown);
    floats sums[CHAINS];
    UNROLL
    for (int i = 0; i < CHAINS; i++)
        sums[i] = splat(unknown);
    for (int64_t round = 0; round < rounds; round++) {
        UNROLL
        for (int i = 0; i < CHAINS; i++)
            sums[i] = multiply_add(sums[i], factor, factor);
    }
    UNROLL
    for (int i = 0; i < CHAINS; i++)
        unknown = sums[i][0];
    return 2.0 * LANES * CHAINS * (double)rounds;
}
