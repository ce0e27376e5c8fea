/* The integer vectors that go with those of vector.h. The build names a header that gives
 * SUM_ROWS, OPERAND_BYTES, OPERANDS_ARE_SIGNED, and:
 *   dot(sums, a, w)                 adds to each lane the products of its operands in a and w
 *   add_short_product(sums, x, w)   of lanes that fit in 16 bits
 *   load_unsigned, load_signed      LANES bytes
 *   store_low_bytes(to, a, b)       2 * LANES bytes, of lanes that fit in 16 bits */
#ifndef SN_KERNELS_INT8_INTEGERS_H
#define SN_KERNELS_INT8_INTEGERS_H

#include "core/kernels/int8/int8.h"
#include "core/kernels/vector.h"

/* Arithmetic is done in `bits`, which wraps. */
typedef int32_t ints __attribute__((vector_size(sizeof(floats))));
typedef uint8_t bytes __attribute__((vector_size(16)));

#include SN_INT8_HEADER

/* Kernels work on two vectors at a time. */
enum { PAIR = 2 * LANES, SIGN_BIT = 0x80, STEP_BYTES = 4, PANEL_STEP_BYTES = PAIR * STEP_BYTES };
_Static_assert(PAIR <= SN_INT8_WIDEST_PANEL, "columns are padded for a whole panel");

INLINE bits splat_bits(int32_t x)
{
    return (uint32_t)x + (bits){ 0 };
}

INLINE bits load_bits(const void *from)
{
    bits x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE bits load_levels(const uint8_t *from, bool is_signed)
{
    return is_signed ? load_signed(from) : load_unsigned(from);
}

INLINE floats to_floats(bits x)
{
    return __builtin_convertvector((ints)x, floats);
}

/* Adding 1.5 * 2^23 rounds to even, and leaves the integer in the low bits. */
INLINE bits round_to_levels(floats x, sn_rounding rounding)
{
    const floats inside = clamp(x, splat(rounding.low), splat(rounding.high));
    const floats rounder = splat(0x1.8p23F);
    return (bits)(inside + rounder) + (splat_bits(rounding.zero) - (bits)rounder);
}

/* Where the sums of a vector of columns start, which takes the input's zero point off. */
INLINE bits first_sums(const sn_int8_output *output, int64_t col, int32_t zero)
{
    return load_bits(output->bias + col) - splat_bits(zero) * load_bits(output->weight_sums + col);
}

/* Writes the first `cols` of each row of sums to the output, from column `col`. */
void KERNEL(int8_store)(const sn_int8_output *output, const bits *sums, int64_t rows, int64_t col,
                        int64_t cols);

/* Multiplies the job's rows by the panel at `w`, of which `cols` are wanted, into sums[row][2]. */
void KERNEL(int8_sum_panel)(const sn_int8_gemm *job, const uint8_t *w, const bits *first,
                            int64_t cols, bits *sums);

void KERNEL(int8_winograd_input)(const sn_int8_window *job, uint8_t *to, int64_t to_stride);
void KERNEL(int8_winograd)(const sn_int8_winograd *job);
void KERNEL(int8_prepare)(const uint8_t *from, int64_t from_stride, int64_t rows, int64_t depth,
                          bool is_signed, uint8_t *to, int64_t to_stride);
void KERNEL(int8_gemm)(const sn_int8_gemm *job);
void KERNEL(int8_depthwise)(const sn_int8_window *job);
void KERNEL(int8_depthwise_line)(const sn_int8_line *job);
void KERNEL(int8_max_pool)(const sn_int8_window *job);
void KERNEL(int8_quantise)(const float *x, int64_t count, float scale, sn_rounding rounding,
                           uint8_t *out);
void KERNEL(int8_dequantise)(const uint8_t *x, int64_t count, sn_levels levels, float *out);
void KERNEL(int8_add)(const sn_int8_sum *sum, const uint8_t *a, const uint8_t *b, int64_t count,
                      uint8_t *out);
void KERNEL(int8_widen_range)(const float *x, int64_t count, float *range);

#endif
