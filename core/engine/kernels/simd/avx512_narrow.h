/* Narrow elements in AVX-512. */

INLINE __mmask16 first_lanes(int64_t count)
{
    return (__mmask16)((1U << count) - 1);
}

INLINE bits load_bytes(const uint8_t *from, int64_t count)
{
    return (bits)_mm512_cvtepu8_epi32(count >= LANES
                                          ? _mm_loadu_si128((const void *)from)
                                          : _mm_maskz_loadu_epi8(first_lanes(count), from));
}

INLINE bits load_halves(const uint16_t *from, int64_t count)
{
    return (bits)_mm512_cvtepu16_epi32(count >= LANES
                                           ? _mm256_loadu_si256((const void *)from)
                                           : _mm256_maskz_loadu_epi16(first_lanes(count), from));
}

INLINE void store_bytes(uint8_t *to, bits x, int64_t count)
{
    const __m128i bytes = _mm512_cvtepi32_epi8((__m512i)x);
    if (count >= LANES)
        _mm_storeu_si128((void *)to, bytes);
    else
        _mm_mask_storeu_epi8(to, first_lanes(count), bytes);
}

INLINE void store_packed_halves(uint16_t *to, __m256i halves, int64_t count)
{
    if (count >= LANES)
        _mm256_storeu_si256((void *)to, halves);
    else
        _mm256_mask_storeu_epi16(to, first_lanes(count), halves);
}

INLINE void store_halves(uint16_t *to, bits x, int64_t count)
{
    store_packed_halves(to, _mm512_cvtepi32_epi16((__m512i)x), count);
}
