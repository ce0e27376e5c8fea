/* AVX2's product of bytes saturates at 16 bits, so operands are widened for vpmaddwd. */
enum { SUM_ROWS = 6, OPERAND_BYTES = 2, OPERANDS_ARE_SIGNED = 0 };

/* A tile takes all 16 registers. Given intrinsics, compilers hoist the products and spill. */
INLINE bits dot(bits sums, bits a, bits w)
{
    bits products;
    __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                     : "+x"(sums), "=&x"(products)
                     : "x"(a), "x"(w));
    return sums;
}

/* The high half of w is cleared, so that of x does not count. */
INLINE bits add_short_product(bits sums, bits x, bits w)
{
    return dot(sums, x, w & 0xFFFF);
}

INLINE bits load_unsigned(const uint8_t *from)
{
    return (bits)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
}

INLINE bits load_signed(const uint8_t *from)
{
    return (bits)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)from));
}

INLINE void store_low_bytes(uint8_t *to, bits a, bits b)
{
    const __m256i low_bytes = _mm256_set1_epi32(0x0C080400);
    const __m256i both = _mm256_blend_epi32(_mm256_shuffle_epi8((__m256i)a, low_bytes),
                                            _mm256_shuffle_epi8((__m256i)b, low_bytes), 0xCC);
    /* Each half holds four bytes of a twice, and then four of b twice. */
    const __m128i ordered =
        _mm_blend_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1), 0xA);
    _mm_storeu_si128((void *)to, ordered);
}
