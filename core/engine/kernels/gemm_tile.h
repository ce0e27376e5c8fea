/* One tile of a GEMM: its sums, and what becomes of them. gemm_loops.h covers a job with tiles. */
#include "core/engine/kernels/requantize.h"

enum {
    IS_BF16 = (sn_type)OPERAND_TYPE == SN_BFLOAT16,
    HAS_FLOAT_SUMS = IS_BF16 || (sn_type)OPERAND_TYPE == SN_FLOAT32,
};
/* With AVX2 a clamp between the stores is free, even if it is idle. Before them it costs a thin
 * layer an eighth of its time. */
#ifdef HAS_AVX2_VECTORS
enum { CLAMPS_AS_IT_STORES = HAS_FLOAT_SUMS, CLAMPS_BEFOREHAND = false };
#else
enum { CLAMPS_AS_IT_STORES = false, CLAMPS_BEFOREHAND = HAS_FLOAT_SUMS };
#endif
#ifndef TILE_HEIGHT
#define TILE_HEIGHT TILE_ROWS
#endif
enum { STEP_UNROLL = 4, MOST_SUMS = TILE_HEIGHT * TILE_VECTORS };
#ifndef TALLEST_TILE
#define TALLEST_TILE 12
#endif

/* A narrow tile is taller, or it would wait on its own sums. */
#define TALL_ROWS(vectors)                                                                         \
    (MOST_SUMS / (vectors) < TALLEST_TILE ? MOST_SUMS / (vectors) : TALLEST_TILE)

typedef bits tile[TALLEST_TILE][TILE_VECTORS];

/* Constants, for which the loops are unrolled. */
typedef struct {
    int rows, vectors;
    bool is_thin; /* see thin_tile_avx512.h */
} tile_shape;

/* Spreads the job's prefetching evenly over its inner loops. */
typedef struct {
    uintptr_t weights, weights_step; /* up to a line for each turn of the loop */
    uintptr_t input, input_step;     /* up to two */
} prefetcher;

INLINE void accumulate(tile sums, const int rows, const int vectors, const char *const *a,
                       int64_t at, const char *w)
{
    bits weights[TILE_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        weights[v] = load_bits(w + v * sizeof(bits));
    UNROLL
    for (int r = 0; r < rows; r++) {
#ifdef HAS_DOT_FROM_MEMORY
        /* A broadcast of its own would take as long as the one product that it serves. */
        if (vectors == 1) {
            sums[r][0] = dot_from_memory(sums[r][0], a[r] + at, weights[0]);
            continue;
        }
#endif
        uint32_t step;
        memcpy(&step, a[r] + at, sizeof step);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] = dot(sums[r][v], splat_bits(step), weights[v]);
    }
}

INLINE void fetch_weights(prefetcher *ahead)
{
    prefetch(ahead->weights);
    ahead->weights += ahead->weights_step;
}

INLINE void fetch_input(prefetcher *ahead)
{
    prefetch(ahead->input);
    prefetch(ahead->input + CACHE_LINE);
    ahead->input += ahead->input_step;
}

#ifdef HAS_THIN_TILES
#include "core/engine/kernels/f32/thin_tile_avx512.h"
#endif

/* `count` is 1 or even. */
INLINE void take_steps(tile sums, const tile_shape shape, const int count, const char *const *a,
                       int64_t *at, const char **w)
{
    const int64_t width = shape.vectors * (int64_t)sizeof(bits);
    const int64_t together = shape.is_thin && count > 1 ? 2 : 1;
    FORGET(*at);
    FORGET(*w);
    UNROLL
    for (int64_t i = 0; i < count; i += together) {
#ifdef HAS_THIN_TILES
        if (together == 2) {
            accumulate_two(sums, shape, a, *at + i * SN_STEP_BYTES, *w + i * width);
            continue;
        }
#endif
        accumulate(sums, shape.rows, shape.vectors, a, *at + i * SN_STEP_BYTES, *w + i * width);
    }
    *at += (int64_t)count * SN_STEP_BYTES;
    *w += count * width;
}

INLINE void multiply_tap(tile sums, const tile_shape shape, const char *const *a, int64_t steps,
                         const char *w, prefetcher *ahead)
{
    enum { TURN_BYTES = STEP_UNROLL * SN_STEP_BYTES };
    const int64_t end = steps * SN_STEP_BYTES;
    const int64_t unrolled = (int64_t)((uint64_t)steps / STEP_UNROLL * TURN_BYTES);
    int64_t at = 0;
    while (at < unrolled) {
        /* Idle prefetches would cost time while another thread shares the core. */
        if (ahead->input_step)
            fetch_input(ahead);
        fetch_weights(ahead);
        take_steps(sums, shape, STEP_UNROLL, a, &at, &w);
    }
    while (shape.is_thin && at + SN_STEP_BYTES < end)
        take_steps(sums, shape, 2, a, &at, &w);
    while (at < end)
        take_steps(sums, shape, 1, a, &at, &w);
}

INLINE const char *row_of(const sn_gemm *job, int64_t tap, int64_t row)
{
    if (job->indirection)
        return (const char *)job->indirection[row * job->a_stride + tap * job->tap_stride] +
               job->a_offset;
    return (const char *)job->a + row * job->a_stride + tap * job->tap_stride;
}

INLINE bool reads_only_zeros(const sn_gemm *job, int64_t tap, int64_t row, const int rows)
{
    if (!job->zeros)
        return false;
    for (int r = 0; r < rows; r++)
        if (job->indirection[(row + r) * job->a_stride + tap * job->tap_stride] != job->zeros)
            return false;
    return true;
}

INLINE void point_at_rows(const sn_gemm *job, int64_t tap, int64_t row, const int rows,
                          const char **a)
{
    const int64_t first = row * job->a_stride + tap * job->tap_stride;
    if (job->indirection) {
        const void *const *entry = job->indirection + first;
        UNROLL
        for (int r = 0; r < rows; r++, entry += r < rows ? job->a_stride : 0)
            a[r] = (const char *)*entry + job->a_offset;
        return;
    }
    a[0] = (const char *)job->a + first;
    UNROLL
    for (int r = 1; r < rows; r++)
        a[r] = a[r - 1] + job->a_stride;
}

INLINE void multiply_tile(const sn_gemm *job, tile sums, const tile_shape shape, int64_t row,
                          const char *w, prefetcher *ahead)
{
    const int64_t tap_bytes = job->steps * shape.vectors * (int64_t)sizeof(bits);
    int64_t tap = 0;
    do {
        FORGET(job);
        FORGET(tap);
        FORGET(row);
        if (!reads_only_zeros(job, tap, row, shape.rows)) {
            const char *a[TALLEST_TILE];
            point_at_rows(job, tap, row, shape.rows, a);
            multiply_tap(sums, shape, a, job->steps, w, ahead);
        }
        w += tap_bytes;
    } while (++tap < job->taps);
}

INLINE void add_residual(const sn_type type, const sn_gemm *job, tile sums, const int rows,
                         const int vectors, int64_t row, int64_t col, int64_t last_lanes)
{
    const int64_t stride = job->residual_stride * size_of(type);
    const char *residual = (const char *)job->residual + row * stride + col * size_of(type);
    UNROLL
    for (int r = 0; r < rows; r++, residual += r < rows ? stride : 0) {
        FORGET(residual);
        UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            const int64_t lanes = v + 1 < vectors ? LANES : last_lanes;
            sums[r][v] = (bits)((floats)sums[r][v] + load_typed(type, residual, v * LANES, lanes));
        }
    }
}

INLINE floats as_stored(floats sum, floats low, floats high)
{
    return CLAMPS_AS_IT_STORES ? clamp(sum, low, high) : sum;
}

INLINE void store_tile(const sn_type type, const sn_gemm *job, tile sums, const int rows,
                       const int vectors, int64_t row, int64_t col, int64_t last_lanes)
{
    const int64_t stride = job->c_stride * size_of(type);
    const floats low = splat(job->low), high = splat(job->high);
    char *c = (char *)job->c + row * stride + col * size_of(type);
    UNROLL
    for (int r = 0; r < rows; r++, c += r < rows ? stride : 0) {
        FORGET(c);
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            store_typed(type, c, v * LANES, as_stored((floats)sums[r][v], low, high),
                        v + 1 < vectors ? LANES : last_lanes);
    }
}

INLINE void requantize_tile(const sn_gemm *job, tile sums, const int rows, const int vectors,
                            int64_t row, int64_t col, int64_t last_lanes)
{
    const sn_requantization q = *job->requantization; /* which the stores cannot be changing */
    floats x[MOST_SUMS];
    UNROLL
    for (int i = 0; i < rows * vectors; i++)
        x[i] = to_floats(sums[i / vectors][i % vectors]);
    const sum_block block = { x, rows, vectors, col, last_lanes };
    rescale_sums(&q, block);
    if (job->residual)
        add_quantized_residual(&q, block,
                               (const uint8_t *)job->residual + row * job->residual_stride + col,
                               job->residual_stride);
    store_quantized(&q, block, rows, (uint8_t *)job->c + row * job->c_stride + col, job->c_stride);
}

INLINE void finish_tile(const sn_gemm *job, tile sums, const int rows, const int vectors,
                        int64_t row, int64_t col, int64_t last_lanes)
{
    if (!HAS_FLOAT_SUMS && job->requantization) {
        requantize_tile(job, sums, rows, vectors, row, col, last_lanes);
        return;
    }
    if (IS_BF16 && job->residual && job->is_residual_narrow)
        add_residual(SN_BFLOAT16, job, sums, rows, vectors, row, col, last_lanes);
    else if (HAS_FLOAT_SUMS && job->residual)
        add_residual(SN_FLOAT32, job, sums, rows, vectors, row, col, last_lanes);
    if (CLAMPS_BEFOREHAND && job->low > -INFINITY) {
        const floats low = splat(job->low);
        UNROLL
        for (int i = 0; i < rows * vectors; i++)
            sums[i / vectors][i % vectors] =
                (bits)at_least(low, (floats)sums[i / vectors][i % vectors]);
    }
    if (CLAMPS_BEFOREHAND && job->high < INFINITY) {
        const floats high = splat(job->high);
        UNROLL
        for (int i = 0; i < rows * vectors; i++)
            sums[i / vectors][i % vectors] =
                (bits)at_most(high, (floats)sums[i / vectors][i % vectors]);
    }
    if (IS_BF16 && job->is_c_narrow)
        store_tile(SN_BFLOAT16, job, sums, rows, vectors, row, col, last_lanes);
    else
        store_tile(SN_FLOAT32, job, sums, rows, vectors, row, col, last_lanes);
}

INLINE void prefetch_tile(const bool writes, const void *matrix, int64_t stride, bool is_narrow,
                          const int rows, const int vectors, int64_t row, int64_t col)
{
    const uintptr_t narrow_size = IS_BF16 ? sizeof(uint16_t) : sizeof(uint8_t);
    const uintptr_t size = is_narrow ? narrow_size : sizeof(float);
    const uintptr_t row_bytes = (uintptr_t)stride * size;
    uintptr_t start = (uintptr_t)matrix + (uintptr_t)col * size + (uintptr_t)row * row_bytes;
    UNROLL
    for (int r = 0; r < rows; r++, start += row_bytes) {
        UNROLL
        for (size_t at = 0; at < vectors * sizeof(floats); at += CACHE_LINE)
            if (at < size * vectors * LANES && writes)
                prefetch_to_write(start + at);
            else if (at < size * vectors * LANES)
                prefetch(start + at);
    }
}

INLINE const char *panel_at(const sn_gemm *job, int64_t col)
{
    return (const char *)job->w + col * job->taps * job->steps * SN_STEP_BYTES;
}

INLINE bits load_bias(const sn_gemm *job, int64_t col)
{
    return job->bias ? load_bits((const float *)job->bias + col) : splat_bits(0);
}

/* The bias plus the products. */
INLINE void sum_tile(const sn_gemm *job, tile sums, tile_shape shape, int64_t row, int64_t col,
                     prefetcher *ahead);

/* The same for a job of one row, with a tile for each of SN_ROW_PANELS panels. It may decline. */
INLINE bool sum_row_of_panels(const sn_gemm *job, tile *sums, int64_t col);

#ifndef HAS_OWN_SUMS
INLINE bool sum_row_of_panels(const sn_gemm *job, tile *sums, int64_t col)
{
    const char *a = job->a, *w = panel_at(job, col);
    const int64_t end = job->steps * SN_STEP_BYTES;
    UNROLL
    for (int64_t i = 0; i < (int64_t)SN_ROW_PANELS * PANEL_VECTORS; i++)
        sums[i / PANEL_VECTORS][0][i % PANEL_VECTORS] = load_bias(job, col + i * LANES);
    for (int64_t at = 0; at < end; at += SN_STEP_BYTES) {
        UNROLL
        for (int64_t panel = 0; panel < SN_ROW_PANELS; panel++)
            accumulate(sums[panel], 1, PANEL_VECTORS, &a, at, w + (panel * end + at) * PANEL_COLS);
    }
    return true;
}

INLINE void sum_tile(const sn_gemm *job, tile sums, const tile_shape shape, int64_t row,
                     int64_t col, prefetcher *ahead)
{
    UNROLL
    for (int64_t v = 0; v < shape.vectors; v++) {
        const bits bias = load_bias(job, col + v * LANES);
        UNROLL
        for (int r = 0; r < shape.rows; r++)
            sums[r][v] = bias;
    }
#ifdef HAS_THIN_TILES
    if (shape.is_thin) {
        start_thin_tile(sums, shape);
        multiply_tile(job, sums, shape, row, panel_at(job, col), ahead);
        finish_thin_tile(sums, shape);
        return;
    }
#endif
    multiply_tile(job, sums, shape, row, panel_at(job, col), ahead);
}
#endif

INLINE void prefetch_output(const sn_gemm *job, const int rows, const int vectors, int64_t row,
                            int64_t col)
{
    if (!job->prefetches_output)
        return;
    const bool holds_bytes = !HAS_FLOAT_SUMS && job->requantization;
    prefetch_tile(true, job->c, job->c_stride, holds_bytes || job->is_c_narrow, rows, vectors,
                  row + rows, col);
    if (job->residual && job->residual != job->c)
        prefetch_tile(false, job->residual, job->residual_stride,
                      holds_bytes || job->is_residual_narrow, rows, vectors, row + rows, col);
}

INLINE void run_tile(const sn_gemm *job, const tile_shape shape, int64_t row, int64_t col,
                     int64_t last_lanes, prefetcher *ahead)
{
    FORGET(job);
    FORGET(row);
    FORGET(col);
    prefetch_output(job, shape.rows, shape.vectors, row, col);
    tile sums;
    sum_tile(job, sums, shape, row, col, ahead);
    FORGET(job);
    FORGET(row);
    FORGET(col);
    finish_tile(job, sums, shape.rows, shape.vectors, row, col, last_lanes);
}
