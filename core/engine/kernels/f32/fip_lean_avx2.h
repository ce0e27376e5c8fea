/* The lean tile of AVX2's fast inner product, for rows that are paired with every panel. */

/* The sums are operands, by number. The plain vector's weights are in ymm10 and 11, and the paired
 * one's in ymm12 and 13. Each broadcast serves its plain product, and then becomes a factor of the
 * pair. */
#define ADD_ROW(row, address, paired_sums, plain_sums)                                             \
    ".if %c[rows] > " #row "\n"                                                                    \
    "vbroadcastss 8 * %c[v]" address ", %%ymm14\n"                                                 \
    "vfmadd231ps %%ymm14, %%ymm10, %" #plain_sums "\n"                                             \
    "vaddps %%ymm14, %%ymm13, %%ymm14\n"                                                           \
    "vbroadcastss 8 * %c[v] + 4" address ", %%ymm15\n"                                             \
    "vfmadd231ps %%ymm15, %%ymm11, %" #plain_sums "\n"                                             \
    "vaddps %%ymm15, %%ymm12, %%ymm15\n"                                                           \
    "vfmadd231ps %%ymm14, %%ymm15, %" #paired_sums "\n"                                            \
    ".endif\n"

static_assert(PANEL_COLS * SN_STEP_BYTES == 64, "the assembly's step of weights");

/* The two steps of a period that vector `v` pairs. Their weights start at byte 128 v, with this
 * vector's 32 v further and the other's 32 - 32 v. As in lean_sums_avx2.h, no caller writes what
 * this reads. */
INLINE void add_lean_pair(tile sums, const int rows, const int v, const char *a, int64_t stride,
                          const float *w)
{
    /* clang-format off */
    __asm__ volatile(
        "vmovups 96 * %c[v] + 32(%[w]), %%ymm10\n"
        "vmovups 96 * %c[v] + 96(%[w]), %%ymm11\n"
        "vmovups 160 * %c[v](%[w]), %%ymm12\n"
        "vmovups 160 * %c[v] + 64(%[w]), %%ymm13\n"
        ADD_ROW(0, "(%[a])", 0, 1)
        ADD_ROW(1, "(%[a], %[stride])", 2, 3)
        ADD_ROW(2, "(%[a], %[stride], 2)", 4, 5)
        ADD_ROW(3, "(%[a], %[three_strides])", 6, 7)
        ADD_ROW(4, "(%[a], %[stride], 4)", 8, 9)
        : "+x"(sums[0][v]), "+x"(sums[0][1 - v]), "+x"(sums[1][v]), "+x"(sums[1][1 - v]),
          "+x"(sums[2][v]), "+x"(sums[2][1 - v]), "+x"(sums[3][v]), "+x"(sums[3][1 - v]),
          "+x"(sums[4][v]), "+x"(sums[4][1 - v])
        : [a] "r"(a), [stride] "r"(stride), [three_strides] "r"(3 * stride), [w] "r"(w),
          [rows] "i"(rows), [v] "i"(v)
        : "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
    /* clang-format on */
}

/* The loop issues nearly six instructions a cycle, so even a branch in it would show. */
INLINE void add_lean_periods(tile sums, const int rows, const tile_rows *a, const float *w,
                             const float *end, prefetcher *ahead, const bool fetches_input)
{
    const char *first = row_base(a, 0);
    do {
        fetch_weights(ahead);
        if (fetches_input)
            fetch_input(ahead);
        add_lean_pair(sums, rows, 0, first, a->stride, w);
        add_lean_pair(sums, rows, 1, first, a->stride, w);
        first += (int64_t)PERIOD * SN_STEP_BYTES;
        w += (int64_t)PERIOD * PANEL_COLS;
        FORGET(first);
        FORGET(w);
    } while (w < end);
}

/* A slow stream is cheaper to fetch for a whole tile at once. */
enum { MOST_EARLY_STEP = 16 };

INLINE void fetch_input_early(prefetcher *ahead, int64_t turns)
{
    const uintptr_t end = ahead->input + ahead->input_step * (uintptr_t)turns;
    for (uintptr_t line = ahead->input; line < end; line += CACHE_LINE)
        prefetch(line);
    ahead->input = end;
}

INLINE void sum_lean_tile(const sn_gemm *job, tile sums, const int rows, int64_t row, int64_t col,
                          prefetcher *ahead)
{
    const int64_t depth = job->steps - EXTRA_STEPS;
    const float *w = (const float *)job->w + col * job->steps, *end = w + depth * PANEL_COLS;
    const tile_rows a = rows_from(job, rows, row);
    tile_rows extra = advanced(a, depth);
    sums[TILE_HEIGHT - 1][0] = sums[TILE_HEIGHT - 1][1] = splat_bits(0); /* even if it is unused */
    start_at_corrections(sums, rows, PANEL_VECTORS, &extra);
    if (ahead->input_step > MOST_EARLY_STEP) {
        add_lean_periods(sums, rows, &a, w, end, ahead, true);
    } else {
        fetch_input_early(ahead, depth / PERIOD);
        add_lean_periods(sums, rows, &a, w, end, ahead, false);
    }
    FORGET(job);
    FORGET(extra.firsts[0]);
    FORGET(extra.firsts[1]);
    undo_scaling(job, sums, rows, PANEL_VECTORS, &extra, end, col, true);
}

/* A job's rows are all alike, so the first speaks for the rest. */
INLINE bool suits_lean_tiles(const sn_gemm *job, const tile_range *range)
{
    for (int64_t col = range->col; col < range->end_col; col += PANEL_COLS)
        if (row_rank(job, 0) > panel_limit(job, col, PANEL_COLS))
            return false;
    return (job->steps - EXTRA_STEPS) % PERIOD == 0;
}

#include "core/engine/kernels/lean_tiles.h"
