/* The fast inner product on Zen 3. Of every four steps, a panel's first vector pairs the first two
 * and its second vector the last two. That needs no register beside the broadcasts, so 16 hold five
 * rows. Pairing more steps only fills the schedulers. */
#define TILE_HEIGHT 5
#define TALLEST_TILE 10
#ifdef __OPTIMIZE__
#define HAS_LEAN_TILES
#endif
#include "core/engine/kernels/f32/fip.h"

enum { PERIOD = 4, PAIRINGS = 2, LEAST_PAIRED_VECTORS = 2 };

INLINE int first_of_pair(const int v)
{
    return 2 * v;
}

INLINE floats add_halves(floats x)
{
    return x + _mm256_permute2f128_ps(x, x, 1);
}

INLINE row_measures measure_rows(const float *const *rows, int64_t depth)
{
    floats squares[ROWS_AT_ONCE] = { 0 }, products[ROWS_AT_ONCE] = { 0 };
    int64_t at = 0;
    for (; at + LANES <= depth; at += LANES) {
        UNROLL
        for (int r = 0; r < ROWS_AT_ONCE; r++) {
            const floats x = load(rows[r] + at);
            squares[r] = multiply_add(x, x, squares[r]);
            products[r] = multiply_add(x, _mm256_moveldup_ps(x), products[r]);
        }
    }
    UNROLL
    for (int r = 0; r < ROWS_AT_ONCE; r++) {
        if (at == depth)
            break;
        const floats x = load_part(rows[r] + at, depth - at);
        const floats paired = keep_first(x, (depth - at) / PERIOD * PERIOD, 0);
        squares[r] = multiply_add(x, x, squares[r]);
        products[r] = multiply_add(paired, _mm256_moveldup_ps(paired), products[r]);
    }
    /* The pairs' products are in the odd lanes. */
    const floats early = _mm256_shuffle_ps(products[0], products[1], _MM_SHUFFLE(3, 1, 3, 1));
    const floats late = _mm256_shuffle_ps(products[2], products[3], _MM_SHUFFLE(3, 1, 3, 1));
    return (row_measures){
        .energies = add_halves(_mm256_hadd_ps(_mm256_hadd_ps(squares[0], squares[1]),
                                              _mm256_hadd_ps(squares[2], squares[3]))),
        .pairs = { add_halves(_mm256_shuffle_ps(early, late, _MM_SHUFFLE(2, 0, 2, 0))),
                   add_halves(_mm256_shuffle_ps(early, late, _MM_SHUFFLE(3, 1, 3, 1))) },
    };
}

INLINE void add_period(tile sums, const int rows, const int vectors, const tile_rows *a, int64_t k,
                       const float *w)
{
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        const int64_t step = first_of_pair((int)v), other = 1 - v;
        const float *first = w + step * PANEL_COLS, *second = first + PANEL_COLS;
        UNROLL
        for (int r = 0; r < rows; r++) {
            const floats x = splat(*operand_at(a, r, k + step));
            const floats y = splat(*operand_at(a, r, k + step + 1));
            sums[r][other] = dot(sums[r][other], (bits)x, load_bits(first + other * LANES));
            sums[r][other] = dot(sums[r][other], (bits)y, load_bits(second + other * LANES));
            sums[r][v] = dot(sums[r][v], (bits)(x + load(second + v * LANES)),
                             (bits)(y + load(first + v * LANES)));
        }
    }
}

INLINE void add_step(tile sums, const int rows, const int vectors, const tile_rows *a, int64_t k,
                     const float *w)
{
    const char *starts[TALLEST_TILE];
    UNROLL
    for (int r = 0; r < rows; r++)
        starts[r] = (const char *)operand_at(a, r, 0);
    accumulate(sums, rows, vectors, starts, k * SN_STEP_BYTES, (const char *)w);
}

#include "core/engine/kernels/f32/fip_operands.h"
#include "core/engine/kernels/f32/fip_tile.h"

#include "core/engine/kernels/f32/fip_job.h"
#ifdef HAS_LEAN_TILES
#include "core/engine/kernels/f32/fip_lean_avx2.h"
#endif

const sn_gemm_config KERNEL(gemm_fip) = {
    .name = "fip " ISA_NAME,
    .operand_type = SN_FLOAT32,
    .depth_multiple = 1,
    .lanes = LANES,
    .tile_rows = TILE_HEIGHT,
    .panel_cols = PANEL_COLS,
    .needs_matrix = true,
    .extra_steps = EXTRA_STEPS,
    .prepare_rows = prepare_rows,
    .product_cost = 0.88F,
    .preparing_cost = 4,
    .run = run_fip,
    .pack_steps = pack_steps,
    .winograd = &KERNEL(winograd_f32),
    .sparse = &KERNEL(sparse),
};
