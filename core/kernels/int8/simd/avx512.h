/* AVX-512 VNNI: four unsigned bytes times four signed ones in each lane, without saturating. */
enum { SUM_ROWS = 8, OPERAND_BYTES = 1, OPERANDS_ARE_SIGNED = 0 };

/* Given the intrinsic, GCC copies every sum to another register and back at each step. */
INLINE bits dot(bits sums, bits a, bits w)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(w));
    return sums;
}

/* The high half of w is cleared, so that of x does not count. */
INLINE bits add_short_product(bits sums, bits x, bits w)
{
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(w & 0xFFFF));
    return sums;
}

INLINE bits load_unsigned(const uint8_t *from)
{
    return (bits)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

INLINE bits load_signed(const uint8_t *from)
{
    return (bits)_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)from));
}

INLINE void store_low_bytes(uint8_t *to, bits a, bits b)
{
    _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)a));
    _mm_storeu_si128((void *)(to + LANES), _mm512_cvtepi32_epi8((__m512i)b));
}
