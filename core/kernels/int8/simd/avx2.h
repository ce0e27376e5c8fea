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
    /* Each half comes to start with four bytes of a, and then four of b. */
    const __m256i words = _mm256_packs_epi32((__m256i)a, (__m256i)b);
    const __m256i halves = _mm256_shuffle_epi8(words, _mm256_set1_epi64x(0x0E0C0A0806040200));
    const __m256i ordered =
        _mm256_permutevar8x32_epi32(halves, _mm256_setr_epi32(0, 4, 1, 5, 0, 0, 0, 0));
    _mm_storeu_si128((void *)to, _mm256_castsi256_si128(ordered));
}
