/* Sums along a row, for reductions, normalizations and dot products. */
#ifndef SN_KERNELS_F32_ROW_SUMS_H
#define SN_KERNELS_F32_ROW_SUMS_H

#include "core/engine/kernels/entries.h"

/* Sums are taken in stretches of this many terms, so that rounding grows slowly with length. */
enum { STRETCH = 1024, CHAINS = 4 };

INLINE floats add_term(floats sum, floats value, const bool of_squares)
{
    return of_squares ? multiply_add(value, value, sum) : sum + value;
}

/* Its lanes add up to the sum of x - centre, or of its squares. */
INLINE floats sum_stretch(const float *x, int64_t count, const bool of_squares, float centre)
{
    floats sums[CHAINS] = { 0 };
    int64_t at = 0;
    for (; at + (int64_t)CHAINS * LANES <= count; at += (int64_t)CHAINS * LANES) {
        UNROLL
        for (int64_t i = 0; i < CHAINS; i++)
            sums[i] = add_term(sums[i], load(x + at + i * LANES) - centre, of_squares);
    }
    for (; at + LANES <= count; at += LANES)
        sums[0] = add_term(sums[0], load(x + at) - centre, of_squares);
    if (at < count) {
        const floats value = keep_first(load_part(x + at, count - at) - centre, count - at, 0);
        sums[0] = add_term(sums[0], value, of_squares);
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

INLINE float sum_all(const float *x, int64_t count, const bool of_squares, float centre)
{
    double sum = 0;
    for (int64_t at = 0; at < count; at += STRETCH)
        sum += sum_lanes(sum_stretch(x + at, sn_min(STRETCH, count - at), of_squares, centre));
    return (float)sum;
}

/* Combines lanes that are `apart`. Those of `a` end up in the lower of each two, and those of `b`
 * in the upper. */
INLINE floats fold_two(floats a, floats b, const unsigned apart, const bool takes_max)
{
    static const uint32_t numbers[16] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
    const bits lanes = load_bits(numbers), is_upper = (bits)((lanes & apart) != 0);
    const floats staying = choose(is_upper, b, a), leaving = choose(is_upper, a, b);
#ifdef __clang__
    const floats arriving = __builtin_shufflevector(leaving, lanes ^ apart);
#else
    const floats arriving = __builtin_shuffle(leaving, lanes ^ apart);
#endif
    return takes_max ? at_least(staying, arriving) : staying + arriving;
}

/* Lane r is the sum or the largest of the lanes of rows[r]. */
INLINE floats fold_each(const floats rows[LANES], const bool takes_max)
{
    floats folded[LANES];
    UNROLL
    for (int r = 0; r < LANES; r++)
        folded[r] = rows[r];
    UNROLL
    for (int apart = 1; apart < LANES; apart *= 2) {
        UNROLL
        for (int r = 0; r < LANES; r += 2 * apart)
            folded[r] = fold_two(folded[r], folded[r + apart], apart, takes_max);
    }
    return folded[0];
}

#endif
