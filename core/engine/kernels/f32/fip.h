/* The float32 GEMM by Winograd's fast inner product (FIP), for processors whose adders are idle
 * while they multiply. It trades a multiplication for two additions:
 *
 *     a0 * w0 + a1 * w1  =  (a0 + w1) * (a1 + w0)  -  a0 * a1  -  w0 * w1
 *
 * The last two terms belong to a row or a column alone, so they are summed once and subtracted.
 * Only some steps are paired like this, so that adders and multipliers are both kept busy. Which
 * ones repeats in periods.
 *
 * The additions would round the smaller side away, so each row and column is first scaled by a
 * power of two to a norm near 1. Each step can then be off by a rounding of the product of their
 * norms. A row and a panel for which that is too much, or which are not finite, are multiplied
 * plainly.
 *
 * A kernel's file includes this one, and then defines:
 *   PERIOD, and first_of_pair(v)   where in a period the pair of a panel's vector `v` starts
 *   PAIRINGS                       1 if that is the same for both vectors, and else 2
 *   LEAST_PAIRED_VECTORS           narrower panels are multiplied plainly
 *   measure_rows                   for fip_operands.h
 *   add_period, add_step           for fip_tile.h
 * It then includes those two and fip_job.h, which give it the functions for its config. */
#ifndef SN_KERNELS_F32_FIP_H
#define SN_KERNELS_F32_FIP_H

#include "core/engine/kernels/entries.h"

static_assert(PANEL_VECTORS == 2, "a row has room for two corrections");

enum { OPERAND_TYPE = SN_FLOAT32 };

INLINE bits dot(bits sums, bits a, bits w)
{
    return add_product(sums, a, w);
}

#define HAS_OWN_SUMS
#include "core/engine/kernels/gemm_loops.h"

/* The extra steps. A row has a correction for each pairing, and a negative scale if it must be
 * plain. A panel's leeway is at most the inverse of its largest scale, and 0 if it must be plain.
 */
enum { ROW_SCALE, ROW_CORRECTIONS };
enum { COLUMN_SCALE, COLUMN_CORRECTION, PANEL_LEEWAY, EXTRA_STEPS };

/* sum * factor + addend, in place for the reason that add_product gives. */
INLINE bits scale_and_add(bits sum, floats factor, floats addend)
{
#ifdef HAS_X86_REGISTERS
    __asm__ volatile("vfmadd213ps %2, %1, %0" : "+v"(sum) : "v"(factor), "v"(addend));
    return sum;
#else
    return (bits)multiply_add((floats)sum, factor, addend);
#endif
}

enum { ROWS_AT_ONCE = 4 };

/* Each vector has a lane for each of ROWS_AT_ONCE rows. */
typedef struct {
    floats energies;             /* the squared norms */
    floats pairs[PANEL_VECTORS]; /* for each pairing, the sums of the products of its pairs */
} row_measures;

/* Rows share pointers, as there are too few registers to point at each. */
enum { ROWS_PER_POINTER = 3 };
typedef struct {
    const char *firsts[(TALLEST_TILE + ROWS_PER_POINTER - 1) / ROWS_PER_POINTER];
    int64_t stride;
} tile_rows;

INLINE const char *row_base(const tile_rows *a, const int r)
{
    return a->firsts[r / ROWS_PER_POINTER];
}

INLINE int64_t step_offset(const tile_rows *a, const int r, int64_t k)
{
    return r % ROWS_PER_POINTER * a->stride + k * SN_STEP_BYTES;
}

INLINE const float *operand_at(const tile_rows *a, const int r, int64_t k)
{
    return (const float *)(row_base(a, r) + step_offset(a, r, k));
}

#endif
