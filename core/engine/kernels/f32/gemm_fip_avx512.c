/* The fast inner product on Zen 4 and Zen 5. Of every three steps the first two are paired, which
 * keeps adders and multipliers equally busy. Every instruction reads an operand from memory, so the
 * tile is tall, to read few weights. */
#define PANEL_VECTORS 2
#include "core/engine/kernels/entries.h"

#ifdef HAS_FREE_BROADCASTS
#define TALLEST_TILE 10
#endif
#define HAS_EVERY_HEIGHT
#include "core/engine/kernels/f32/fip.h"

enum { PERIOD = 3, PAIRINGS = 1, LEAST_PAIRED_VECTORS = 1 };

INLINE int first_of_pair(const int v)
{
    (void)v;
    return 0;
}

/* The sums of neighbouring lanes: those of `a`, then those of `b`. */
INLINE floats add_neighbours(floats a, floats b)
{
    const ints evens = { 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30 };
    return _mm512_permutex2var_ps(a, (__m512i)evens, b) +
           _mm512_permutex2var_ps(a, (__m512i)(evens + 1), b);
}

/* The sum of each vector's lanes, one after another. */
INLINE floats sum_each(const floats x[ROWS_AT_ONCE], const floats y[ROWS_AT_ONCE])
{
    const floats halves =
        add_neighbours(add_neighbours(add_neighbours(x[0], x[1]), add_neighbours(x[2], x[3])),
                       add_neighbours(add_neighbours(y[0], y[1]), add_neighbours(y[2], y[3])));
    return add_neighbours(halves, halves);
}

/* Where a pair ends, its first element, and elsewhere 0. `before` is the vector before `x`. */
INLINE floats firsts_of_pairs(floats before, floats x, unsigned pair_ends)
{
#ifdef __AVX512F__
    return (floats)_mm512_maskz_alignr_epi32((__mmask16)pair_ends, (__m512i)x, (__m512i)before,
                                             LANES - 1);
#else
    floats firsts;
    for (int lane = 0; lane < LANES; lane++)
        firsts[lane] = !(pair_ends >> lane & 1) ? 0 : lane > 0 ? x[lane - 1] : before[LANES - 1];
    return firsts;
#endif
}

typedef struct {
    floats squares[ROWS_AT_ONCE], products[ROWS_AT_ONCE], before[ROWS_AT_ONCE];
} row_sums;

INLINE void add_to_row_sums(row_sums *sums, const float *const *rows, int64_t at, int64_t count,
                            unsigned pair_ends)
{
    UNROLL
    for (int r = 0; r < ROWS_AT_ONCE; r++) {
        const floats x = load_up_to(rows[r] + at, count);
        const floats firsts = firsts_of_pairs(sums->before[r], x, pair_ends);
        sums->squares[r] = multiply_add(x, x, sums->squares[r]);
        sums->products[r] = multiply_add(firsts, x, sums->products[r]);
        sums->before[r] = x;
    }
}

INLINE row_measures measure_rows(const float *const *rows, int64_t depth)
{
    const int64_t paired = depth / PERIOD * PERIOD;
    row_sums sums = { 0 };
    unsigned pair_ends = 0x2492; /* every third lane, from the second */
    int64_t at = 0;
    for (; at + LANES <= paired; at += LANES) {
        add_to_row_sums(&sums, rows, at, LANES, pair_ends);
        pair_ends = (pair_ends >> 1 | pair_ends << 2) & 0xFFFF;
    }
    for (; at < depth; at += LANES) {
        const unsigned paired_lanes = (1U << sn_max(paired - at, 0)) - 1;
        add_to_row_sums(&sums, rows, at, depth - at, pair_ends & paired_lanes);
    }
    const ints next_four = { 4, 5, 6, 7 };
    const floats totals = sum_each(sums.squares, sums.products);
    return (row_measures){ totals, { _mm512_permutexvar_ps((__m512i)next_four, totals) } };
}

/* Three steps of one row, which start `at` bytes into it. On Zen 4 a broadcast into a register
 * takes an adder's turn, so each instruction makes its own. */
INLINE bits add_three_products(bits sum, const char *row, int64_t at, const floats *w)
{
#ifdef __AVX512F__
    floats first, second;
    __asm__ volatile(
        "vaddps (%[row],%[at])%{1to16%}, %[w1], %[first]\n"
        "vfmadd231ps 8(%[row],%[at])%{1to16%}, %[w2], %[sum]\n"
        "vaddps 4(%[row],%[at])%{1to16%}, %[w0], %[second]\n"
        "vfmadd231ps %[first], %[second], %[sum]"
        : [sum] "+v"(sum), [first] "=&v"(first), [second] "=&v"(second)
        : [row] "r"(row), [at] "r"(at), [w0] "v"(w[0]), [w1] "v"(w[1]), [w2] "v"(w[2]));
    return sum;
#else
    const float *a = (const float *)(row + at);
    return (bits)multiply_add(a[0] + w[1], a[1] + w[0],
                              multiply_add(splat(a[2]), w[2], (floats)sum));
#endif
}

INLINE bits add_one_product(bits sum, const char *row, int64_t at, floats w)
{
#ifdef __AVX512F__
    __asm__ volatile("vfmadd231ps (%[row],%[at])%{1to16%}, %[w], %[sum]"
                     : [sum] "+v"(sum)
                     : [row] "r"(row), [at] "r"(at), [w] "v"(w));
    return sum;
#else
    return dot(sum, (bits)splat(*(const float *)(row + at)), (bits)w);
#endif
}

#ifdef HAS_FREE_BROADCASTS
/* In assembly, or gcc would keep a pointer for each row and step, and run out of registers. */
INLINE void broadcast_triple(const char *row, int64_t at, floats x[PERIOD])
{
    __asm__ volatile("vbroadcastss 8(%[row],%[at]), %[third]\n"
                     "vbroadcastss (%[row],%[at]), %[first]\n"
                     "vbroadcastss 4(%[row],%[at]), %[second]"
                     : [first] "=v"(x[0]), [second] "=v"(x[1]), [third] "=v"(x[2])
                     : [row] "r"(row), [at] "r"(at));
}

INLINE void add_period(tile sums, const int rows, const int vectors, const tile_rows *a, int64_t k,
                       const float *w)
{
    floats weights[PERIOD][PANEL_VECTORS];
    UNROLL
    for (int64_t i = 0; i < PERIOD * vectors; i++)
        weights[i / vectors][i % vectors] = load(w + i * LANES);
    UNROLL
    for (int r = 0; r < rows; r++) {
        floats x[PERIOD];
        broadcast_triple(row_base(a, r), step_offset(a, r, k), x);
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const bits plain = dot(sums[r][v], (bits)x[2], (bits)weights[2][v]);
            sums[r][v] = dot(plain, (bits)(x[0] + weights[1][v]), (bits)(x[1] + weights[0][v]));
        }
    }
}
#else
INLINE void add_period(tile sums, const int rows, const int vectors, const tile_rows *a, int64_t k,
                       const float *w)
{
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        floats weights[PERIOD];
        UNROLL
        for (int64_t i = 0; i < PERIOD; i++)
            weights[i] = load(w + (i * vectors + v) * LANES);
        UNROLL
        for (int r = 0; r < rows; r++)
            sums[r][v] =
                add_three_products(sums[r][v], row_base(a, r), step_offset(a, r, k), weights);
    }
}
#endif

INLINE void add_step(tile sums, const int rows, const int vectors, const tile_rows *a, int64_t k,
                     const float *w)
{
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        const floats weights = load(w + v * LANES);
        UNROLL
        for (int r = 0; r < rows; r++)
            sums[r][v] = add_one_product(sums[r][v], row_base(a, r), step_offset(a, r, k), weights);
    }
}

#include "core/engine/kernels/f32/fip_operands.h"
#include "core/engine/kernels/f32/fip_tile.h"

#include "core/engine/kernels/f32/fip_job.h"

#ifdef HAS_FREE_BROADCASTS
extern const sn_winograd_kernels sn_winograd_f32_avx512;
#define WINOGRAD sn_winograd_f32_avx512
/* A product costs 0.7 on a core of its own. It costs 1 if another thread shares the core, which
 * then cannot issue the additions in time. Preparing costs more beside either. */
#define PRODUCT_COST 0.80F
#define PREPARING_COST 6
#else
#define PRODUCT_COST 0.72F
#define PREPARING_COST 4
#define WINOGRAD KERNEL(winograd_f32)
#endif

const sn_gemm_config KERNEL(gemm_fip) = {
    .name = "fip " ISA_NAME,
    .operand_type = SN_FLOAT32,
    .depth_multiple = 1,
    .lanes = LANES,
    .tile_rows = TALLEST_TILE / 2,
    .panel_cols = PANEL_COLS,
    .needs_matrix = true,
    .extra_steps = EXTRA_STEPS,
    .prepare_rows = prepare_rows,
    .product_cost = PRODUCT_COST,
    .preparing_cost = PREPARING_COST,
    .run = run_fip,
    .pack_steps = pack_steps,
    .winograd = &WINOGRAD,
};
