/* The GEMM of sparse rows. A tile is one row, so each product loads its own weights, which keeps
 * pace with the multipliers only from the first-level cache. With AVX-512 a slab's weights serve
 * half as many cycles, and the gain was too small. */
#include "core/engine/kernels/entries.h"
#include "core/engine/kernels/functions.h"
#include "core/engine/kernels/sparse.h"

enum { MOST_PANELS = 6, MOST_COLS = MOST_PANELS * PANEL_COLS };
enum { OUTPUT_LEAD_ROWS = 4 };

/* Of operands that are not zero, in percent. The dense kernels draw level at about 67, and parting
 * a block's rows costs something too. */
enum { MOST_DENSITY = 55 };
/* Counting every row would slow a dense layer, so its first slab must show some promise. */
enum { MOST_FIRST_SLAB_DENSITY = 75 };
/* Beyond this, a sum with weights that have been scaled up could overflow. */
#define LARGEST_OPERAND 0x1p100F

static_assert(PANEL_COLS * sizeof(float) == CACHE_LINE, "a step of a panel is fetched as one line");

typedef floats row_tile[MOST_PANELS * PANEL_VECTORS];

/* Where a slab's weights start in each panel. */
typedef struct {
    const float *panels[MOST_PANELS];
    int64_t depth;
} slab_weights;

INLINE int64_t count_nonzeros(const float *operands, int64_t count)
{
    ints nonzeros = { 0 };
    int64_t at = 0;
    for (; at + SN_SLAB_DEPTH <= count; at += SN_SLAB_DEPTH) {
        UNROLL
        for (int64_t i = 0; i < SN_SLAB_DEPTH; i += LANES)
            nonzeros -= load(operands + at + i) != 0;
    }
    for (; at < count; at += LANES)
        nonzeros -= load_up_to(operands + at, count - at) != 0;
    return (int64_t)sum_lanes(__builtin_convertvector(nonzeros, floats));
}

INLINE bool is_at_most(int64_t density, const float *operands, int64_t count)
{
    return 100 * count_nonzeros(operands, count) <= density * count;
}

static uint64_t find_rows(const float *from, int64_t stride, int64_t rows, int64_t depth)
{
    assert(rows <= 64 && depth >= SN_SLAB_DEPTH);
    uint64_t found = 0;
    for (int64_t row = 0; row < rows; row++) {
        const float *operands = from + row * stride;
        if (is_at_most(MOST_FIRST_SLAB_DENSITY, operands, SN_SLAB_DEPTH) &&
            is_at_most(MOST_DENSITY, operands, depth))
            found |= (uint64_t)1 << row;
    }
    return found;
}

/* Also widens `largest` to the operands' magnitudes. */
INLINE uint64_t copy_slab(const float *from, int64_t depth, float *to, floats *largest)
{
    uint64_t mask = 0;
    UNROLL
    for (int64_t at = 0; at < SN_SLAB_DEPTH; at += LANES) {
        const floats x = at < depth ? load_up_to(from + at, depth - at) : splat(0);
        store(to + at, x);
        mask |= (uint64_t)lanes_where((bits)(x != 0)) << at;
        *largest = at_least(absolute(x), *largest);
    }
    return mask;
}

static bool store_row(const float *from, const sn_sparse_rows *to, int64_t row)
{
    const sn_sparse_rows rows = *to;
    floats largest = splat(0);
    int64_t k = 0, entry = row;
    for (; k + SN_SLAB_DEPTH <= rows.depth; k += SN_SLAB_DEPTH, entry += rows.capacity)
        rows.masks[entry] =
            copy_slab(from + k, SN_SLAB_DEPTH, rows.operands + entry * SN_SLAB_DEPTH, &largest);
    if (k < rows.depth)
        rows.masks[entry] =
            copy_slab(from + k, rows.depth - k, rows.operands + entry * SN_SLAB_DEPTH, &largest);
    return !lanes_where((bits)(largest > LARGEST_OPERAND));
}

INLINE void add_products(row_tile sums, const int panels, floats x, const slab_weights *slab,
                         int64_t step)
{
    int64_t at = step * CACHE_LINE;
    FORGET(at);
    UNROLL
    for (int64_t v = 0; v < (int64_t)panels * PANEL_VECTORS; v++) {
        const float *weights = (const float *)((const char *)slab->panels[v / PANEL_VECTORS] + at);
        sums[v] = multiply_add(x, load(weights + v % PANEL_VECTORS * LANES), sums[v]);
    }
}

/* Zero times an infinity or a NaN is NaN, so among such weights no operand may be skipped. This
 * costs little, as it also brings the slab into the first-level cache. */
INLINE uint64_t find_unskippable(const int panels, const slab_weights *slab)
{
    row_tile sums = { 0 };
    for (int64_t step = 0; step < slab->depth; step++)
        add_products(sums, panels, splat(0), slab, step);
    UNROLL
    for (int v = 1; v < panels * PANEL_VECTORS; v++)
        sums[0] += sums[v];
    return lanes_where(where_nan(sums[0])) ? UINT64_MAX >> (SN_SLAB_DEPTH - slab->depth) : 0;
}

INLINE void prefetch_steps(const slab_weights *slab, const int panels, int64_t first, int64_t end)
{
    for (int64_t step = first; step < end; step++) {
        UNROLL
        for (int p = 0; p < panels; p++)
            prefetch((uintptr_t)slab->panels[p] + (uintptr_t)step * CACHE_LINE);
    }
}

INLINE float *output_row(const sn_placed_output *out, int64_t row)
{
    return out->c + out->places[row] * out->c_stride;
}

INLINE const float *residual_row(const sn_placed_output *out, int64_t row)
{
    return out->residual ? out->residual + out->places[row] * out->residual_stride : NULL;
}

INLINE void prefetch_output(const sn_placed_output *out, const int panels, int64_t row)
{
    const uintptr_t c = (uintptr_t)output_row(out, row);
    const uintptr_t residual = (uintptr_t)residual_row(out, row);
    UNROLL
    for (uintptr_t at = 0; at < (uintptr_t)panels * CACHE_LINE; at += CACHE_LINE) {
        prefetch_to_write(c + at);
        if (residual)
            prefetch(residual + at);
    }
}

INLINE floats as_stored(floats sum, const float *residual, int64_t col, const sn_placed_output *out)
{
    return clamp(residual ? sum + load(residual + col) : sum, splat(out->low), splat(out->high));
}

INLINE void finish_row(const row_tile sums, const int panels, const float *scales,
                       const float *bias, const sn_placed_output *out, int64_t row)
{
    float *c = output_row(out, row);
    const float *residual = residual_row(out, row);
    UNROLL
    for (int64_t col = 0; col < (int64_t)panels * PANEL_COLS; col += LANES) {
        const floats sum = multiply_add(sums[col / LANES], load(scales + col), load(bias + col));
        store(c + col, as_stored(sum, residual, col, out));
    }
}

/* The slab from step `k`, of panels that have so many `steps`. Each row fetches its share of the
 * next slab, which after the last is the first of the columns that follow. */
INLINE void run_slab(const sn_sparse_gemm *job, const int panels, int64_t steps, int64_t k,
                     const float *scales)
{
    const sn_placed_output out = job->out;
    slab_weights slab = { .depth = sn_min(SN_SLAB_DEPTH, job->a.depth - k) };
    UNROLL
    for (int p = 0; p < panels; p++) {
        slab.panels[p] = job->w + (p * steps + k) * PANEL_COLS;
        FORGET(slab.panels[p]);
    }
    const uint64_t unskippable = find_unskippable(panels, &slab);
    const bool is_last = k + slab.depth == job->a.depth;
    const int64_t next = is_last ? panels * steps - k : SN_SLAB_DEPTH;
    const int64_t share = job->prefetches_weights ? sn_divide_up(SN_SLAB_DEPTH, out.rows) : 0;
    const int64_t entry = k / SN_SLAB_DEPTH * job->a.capacity;
    const uint64_t *masks = job->a.masks + entry;
    const float *operands = job->a.operands + entry * SN_SLAB_DEPTH;
    float *kept = job->sums;
    for (int64_t row = 0; row < out.rows; row++) {
        row_tile sums;
        UNROLL
        for (int64_t v = 0; v < (int64_t)panels * PANEL_VECTORS; v++)
            sums[v] = k > 0 ? load(kept + v * LANES) : splat(0);
        prefetch_steps(&slab, panels, next + row * share,
                       next + sn_min((row + 1) * share, SN_SLAB_DEPTH));
        if (is_last && row + OUTPUT_LEAD_ROWS < out.rows)
            prefetch_output(&out, panels, row + OUTPUT_LEAD_ROWS);
        for (uint64_t mask = masks[row] | unskippable; mask; mask &= mask - 1) {
            const int64_t step = __builtin_ctzll(mask);
            add_products(sums, panels, splat(operands[step]), &slab, step);
        }
        if (is_last) {
            finish_row(sums, panels, scales, job->bias, &out, row);
        } else {
            UNROLL
            for (int64_t v = 0; v < (int64_t)panels * PANEL_VECTORS; v++)
                store(kept + v * LANES, sums[v]);
        }
        operands += SN_SLAB_DEPTH;
        kept += (int64_t)panels * PANEL_COLS;
    }
}

typedef void slab_fn(const sn_sparse_gemm *job, int64_t steps, int64_t k, const float *scales);

#define DEFINE_SLAB(panels)                                                                        \
    static void slab_x##panels(const sn_sparse_gemm *job, int64_t steps, int64_t k,                \
                               const float *scales)                                                \
    {                                                                                              \
        run_slab(job, panels, steps, k, scales);                                                   \
    }
DEFINE_SLAB(1)
DEFINE_SLAB(2)
DEFINE_SLAB(3)
DEFINE_SLAB(4)
DEFINE_SLAB(5)
DEFINE_SLAB(6)

static void run(const sn_gemm_config *config, const sn_sparse_gemm *job)
{
    static slab_fn *const by_width[MOST_PANELS] = { slab_x1, slab_x2, slab_x3,
                                                    slab_x4, slab_x5, slab_x6 };
    const int64_t cols = job->out.cols, depth = job->a.depth, steps = depth + config->extra_steps;
    assert(config->panel_cols == PANEL_COLS && job->out.rows > 0);
    assert(cols > 0 && cols <= MOST_COLS && cols % PANEL_COLS == 0);
    float scales[MOST_COLS];
    for (int64_t col = 0; col < cols; col += PANEL_COLS) {
        const float *extra = job->w + col * steps + depth * PANEL_COLS;
        for (int64_t i = 0; i < PANEL_COLS; i += LANES)
            store(scales + col + i, config->extra_steps ? load(extra + i) : splat(1));
    }
    for (int64_t k = 0; k < depth; k += SN_SLAB_DEPTH)
        by_width[cols / PANEL_COLS - 1](job, steps, k, scales);
}

static void place_sums(const float *sums, const sn_placed_output *output)
{
    const sn_placed_output out = *output;
    for (int64_t row = 0; row < out.rows; row++, sums += out.cols) {
        float *c = output_row(&out, row);
        const float *residual = residual_row(&out, row);
        for (int64_t col = 0; col < out.cols; col += LANES)
            store(c + col, as_stored(load(sums + col), residual, col, &out));
    }
}

const sn_sparse_kernels KERNEL(sparse) = {
    .most_cols = MOST_COLS,
    .find_rows = find_rows,
    .store_row = store_row,
    .run = run,
    .place_sums = place_sums,
};
