/* An sn_requantization, on sums that are still in a kernel's registers. */
#ifndef SN_KERNELS_REQUANTIZE_H
#define SN_KERNELS_REQUANTIZE_H

#include "core/engine/kernels/typed.h"

/* Sum (r, v) is x[r * vectors + v]. Each row's last vector has `last_lanes` columns. */
typedef struct {
    floats *x;
    int rows, vectors;
    int64_t col, last_lanes;
} sum_block;

INLINE int64_t lanes_of(sum_block b, int64_t v)
{
    return v + 1 < b.vectors ? LANES : b.last_lanes;
}

INLINE void rescale_sums(const sn_requantization *q, sum_block b)
{
    UNROLL
    for (int64_t v = 0; v < b.vectors; v++) {
        const floats scale = load_up_to(q->scale + b.col + v * LANES, lanes_of(b, v));
        UNROLL
        for (int64_t r = 0; r < b.rows; r++)
            b.x[r * b.vectors + v] *= scale;
    }
    if (q->offset) {
        UNROLL
        for (int64_t v = 0; v < b.vectors; v++) {
            const floats offset = load_up_to(q->offset + b.col + v * LANES, lanes_of(b, v));
            UNROLL
            for (int64_t r = 0; r < b.rows; r++)
                b.x[r * b.vectors + v] += offset;
        }
    }
}

INLINE floats load_factors(const float *factors, sum_block b, int64_t v)
{
    return factors ? load_up_to(factors + b.col + v * LANES, lanes_of(b, v)) : splat(1);
}

INLINE void add_scaled_residual(const sn_requantization *q, sum_block b, const bool has_factors,
                                const uint8_t *residual, int64_t stride)
{
    const floats zero = splat(q->residual_zero), scale = splat(q->residual_scale);
    const floats out_factor = splat(q->out_factor);
    UNROLL
    for (int64_t r = 0; r < b.rows; r++, residual += r < b.rows ? stride : 0) {
        UNROLL
        for (int64_t v = 0; v < b.vectors; v++) {
            const floats bytes = load_typed(SN_UINT8, residual, v * LANES, lanes_of(b, v));
            const floats other = (bytes - zero) * scale;
            floats *x = &b.x[r * b.vectors + v];
            if (has_factors)
                *x = (*x + other * load_factors(q->residual_factor, b, v)) *
                     load_factors(q->factor, b, v);
            else
                *x = add_on_multiplier(*x, other);
            *x *= out_factor;
        }
    }
}

/* The stages that only a layer with a residual has. */
INLINE void add_quantized_residual(const sn_requantization *q, sum_block b, const uint8_t *residual,
                                   int64_t stride)
{
    if (q->grid_scale != 0) {
        const floats low = splat(q->grid_low), high = splat(q->grid_high);
        const floats scale = splat(q->grid_scale);
        UNROLL
        for (int i = 0; i < b.rows * b.vectors; i++)
            b.x[i] = round_to_even(clamp_or_low(b.x[i], low, high)) * scale;
    }
    if (q->residual_factor || q->factor)
        add_scaled_residual(q, b, true, residual, stride);
    else
        add_scaled_residual(q, b, false, residual, stride);
}

#ifdef __AVX512BW__
/* Four vectors become one, through packs that saturate. */
INLINE void store_four_quantized(const sn_requantization *q, sum_block b, uint8_t *out,
                                 int64_t stride)
{
    const floats high = splat(q->high - q->zero);
    const __m512i zero = _mm512_set1_epi16((short)q->zero);
    const __m512i low = _mm512_set1_epi8((char)(int)q->low);
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    UNROLL
    for (int64_t r = 0; r < b.rows; r++, out += r < b.rows ? stride : 0) {
        __m512i whole[4];
        UNROLL
        for (int v = 0; v < 4; v++)
            whole[v] = _mm512_cvtps_epi32(at_most(high, b.x[r * 4 + v]));
        const __m512i first = _mm512_adds_epi16(_mm512_packs_epi32(whole[0], whole[1]), zero);
        const __m512i second = _mm512_adds_epi16(_mm512_packs_epi32(whole[2], whole[3]), zero);
        const __m512i bytes = _mm512_max_epu8(_mm512_packus_epi16(first, second), low);
        _mm512_storeu_si512(out, _mm512_permutexvar_epi32(order, bytes));
    }
}
#elif defined(HAS_AVX2_VECTORS)
/* Four vectors become one, through packs that saturate. Rows are of one or two whole vectors, and
 * the range is within uint8's. */
INLINE void store_whole_quantized(const sn_requantization *q, sum_block b, uint8_t *out,
                                  int64_t stride)
{
    const floats high = splat(q->high - q->zero);
    const __m256i zero = _mm256_set1_epi16((short)q->zero);
    const __m256i low = _mm256_set1_epi8((char)(int)q->low);
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    const int count = b.rows * b.vectors;
    UNROLL
    for (int at = 0; at < count; at += 4) {
        __m256i whole[4];
        UNROLL
        for (int i = 0; i < 4; i++)
            whole[i] = _mm256_cvtps_epi32(at_most(high, b.x[at + i < count ? at + i : at]));
        const __m256i first = _mm256_adds_epi16(_mm256_packs_epi32(whole[0], whole[1]), zero);
        const __m256i second = _mm256_adds_epi16(_mm256_packs_epi32(whole[2], whole[3]), zero);
        const __m256i bytes = _mm256_permutevar8x32_epi32(
            _mm256_max_epu8(_mm256_packus_epi16(first, second), low), order);
        const __m128i halves[] = { _mm256_castsi256_si128(bytes),
                                   _mm256_extracti128_si256(bytes, 1) };
        UNROLL
        for (int i = 0; i < 4; i += b.vectors)
            if (at + i < count)
                memcpy(out + (at + i) / b.vectors * stride,
                       (const char *)&halves[i / 2] + i % 2 * LANES, (size_t)b.vectors * LANES);
    }
}
#endif

/* Stores the first `count` rows. */
INLINE void store_quantized(const sn_requantization *q, sum_block b, int64_t count, uint8_t *out,
                            int64_t stride)
{
#ifdef __AVX512BW__
    if (b.vectors == 4 && b.last_lanes == LANES && count == b.rows) {
        store_four_quantized(q, b, out, stride);
        return;
    }
#elif defined(HAS_AVX2_VECTORS)
    if (b.vectors <= 2 && b.last_lanes == LANES && count >= b.rows) {
        store_whole_quantized(q, b, out, stride);
        return;
    }
#endif
    const floats low = splat(q->low - q->zero), high = splat(q->high - q->zero);
    const bits shift = (bits)splat(q->zero + INTEGER_ROUNDER);
    UNROLL
    for (int64_t r = 0; r < b.rows; r++) {
        UNROLL
        for (int64_t v = 0; v < b.vectors; v++)
            if (r < count)
                store_bytes(out + r * stride + v * LANES,
                            to_byte(b.x[r * b.vectors + v], low, high, shift), lanes_of(b, v));
    }
}

#endif
