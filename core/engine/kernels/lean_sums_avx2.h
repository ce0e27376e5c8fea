/* The lean tile of the AVX2 kernels that take one step at a time.
 *
 * A kernel's file defines ADD_PRODUCTS(first, second), which is the assembly that adds one row's
 * products to two sums. The row's step is broadcast in ymm13, the weights are in ymm14 and ymm15,
 * and ymm12 is spare. */

/* The sums are operands, by number. */
#define ADD_ROW(row, address, first, second)                                                       \
    ".if %c[rows] > " #row "\n"                                                                    \
    "vbroadcastss 4 * %c[step]" address                                                            \
    ", %%ymm13\n" ADD_PRODUCTS("%" #first, "%" #second) ".endif\n"

/* The next step of rows 0 and 3, and of the weights. */
typedef struct {
    const char *upper, *lower, *w;
    int64_t stride;
} cursor;

static_assert(PANEL_COLS * SN_STEP_BYTES == 64, "the assembly's step of weights");

/* A "memory" clobber would spill the sums. None is needed, as no caller writes what this reads. */
INLINE void add_lean_step(tile sums, const int rows, const cursor *at, const int step)
{
    /* clang-format off */
    __asm__ volatile(
        "vmovups 64 * %c[step](%[w]), %%ymm14\n"
        "vmovups 64 * %c[step] + 32(%[w]), %%ymm15\n"
        ADD_ROW(0, "(%[upper])", 0, 1)
        ADD_ROW(1, "(%[upper], %[stride])", 2, 3)
        ADD_ROW(2, "(%[upper], %[stride], 2)", 4, 5)
        ADD_ROW(3, "(%[lower])", 6, 7)
        ADD_ROW(4, "(%[lower], %[stride])", 8, 9)
        ADD_ROW(5, "(%[lower], %[stride], 2)", 10, 11)
        : "+x"(sums[0][0]), "+x"(sums[0][1]), "+x"(sums[1][0]), "+x"(sums[1][1]),
          "+x"(sums[2][0]), "+x"(sums[2][1]), "+x"(sums[3][0]), "+x"(sums[3][1]),
          "+x"(sums[4][0]), "+x"(sums[4][1]), "+x"(sums[5][0]), "+x"(sums[5][1])
        : [upper] "r"(at->upper), [lower] "r"(at->lower), [stride] "r"(at->stride), [w] "r"(at->w),
          [rows] "i"(rows), [step] "i"(step)
        : "xmm12", "xmm13", "xmm14", "xmm15");
    /* clang-format on */
}

INLINE void move_on(cursor *at, int64_t steps)
{
    at->upper += steps * SN_STEP_BYTES;
    at->lower += steps * SN_STEP_BYTES;
    at->w += steps * PANEL_COLS * SN_STEP_BYTES;
    FORGET(at->upper);
    FORGET(at->lower);
    FORGET(at->w);
}

INLINE void add_lean_tap(tile sums, const int rows, cursor *at, int64_t steps, prefetcher *ahead)
{
    for (; steps >= STEP_UNROLL; steps -= STEP_UNROLL) {
        fetch_weights(ahead);
        if (ahead->input_step)
            fetch_input(ahead);
        add_lean_step(sums, rows, at, 0);
        add_lean_step(sums, rows, at, 1);
        add_lean_step(sums, rows, at, 2);
        add_lean_step(sums, rows, at, 3);
        move_on(at, STEP_UNROLL);
        FORGET(steps);
    }
    for (; steps > 0; steps--) {
        add_lean_step(sums, rows, at, 0);
        move_on(at, 1);
    }
}

INLINE void sum_lean_tile(const sn_gemm *job, tile sums, const int rows, int64_t row, int64_t col,
                          prefetcher *ahead)
{
    UNROLL
    for (int64_t v = 0; v < PANEL_VECTORS; v++) {
        const bits bias = load_bias(job, col + v * LANES);
        UNROLL
        for (int r = 0; r < TILE_HEIGHT; r++)
            sums[r][v] = bias;
    }
    cursor at = { .w = panel_at(job, col), .stride = job->a_stride };
    const char *first = (const char *)job->a + row * at.stride;
    int64_t taps = job->taps;
    do {
        at.upper = first;
        at.lower = first + 3 * at.stride;
        add_lean_tap(sums, rows, &at, job->steps, ahead);
        first += job->tap_stride;
    } while (--taps > 0);
}

INLINE bool suits_lean_tiles(const sn_gemm *job, const tile_range *range)
{
    (void)job;
    (void)range;
    return true;
}

#include "core/engine/kernels/lean_tiles.h"
