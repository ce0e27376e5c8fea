/* AVX2 with FMA: 16 registers of 8 floats. */
#include <immintrin.h>

#define ISA avx2
#define HAS_X86_REGISTERS
#define HAS_AVX2_VECTORS
enum { LANES = 8, TILE_ROWS = 6, TILE_VECTORS = 2 };
typedef float floats __attribute__((vector_size(32)));
typedef uint32_t bits __attribute__((vector_size(32)));

#include "core/engine/kernels/simd/words.h"
#include "core/engine/kernels/simd/x86_transpose.h"

INLINE floats multiply_add(floats a, floats b, floats c)
{
    return _mm256_fmadd_ps(a, b, c);
}

INLINE floats at_least(floats low, floats x)
{
    return _mm256_max_ps(low, x);
}

INLINE floats at_most(floats high, floats x)
{
    return _mm256_min_ps(high, x);
}

INLINE floats square_root(floats x)
{
    return _mm256_sqrt_ps(x);
}

INLINE __m256i first_lanes(int64_t count)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE floats load_part(const float *from, int64_t count)
{
    return _mm256_maskload_ps(from, first_lanes(count));
}

/* The masked store is microcoded on AMD, and several times slower than this. */
INLINE void store_part(float *to, floats x, int64_t count)
{
    __m128 rest = _mm256_castps256_ps128(x);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(x, 1);
        to += 4;
    }
    if (count & 2) {
        memcpy(to, &rest, 2 * sizeof *to);
        rest = _mm_movehl_ps(rest, rest);
        to += 2;
    }
    if (count & 1)
        _mm_store_ss(to, rest);
}

INLINE unsigned sign_bits(floats x)
{
    return (unsigned)_mm256_movemask_ps(x);
}

INLINE bits load_bytes(const uint8_t *from, int64_t count)
{
    if (count >= LANES)
        return (bits)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
    return (bits)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)load_word(from, count)));
}

INLINE bits load_halves(const uint16_t *from, int64_t count)
{
    uint16_t part[LANES] = { 0 };
    if (count < LANES)
        from = memcpy(part, from, (size_t)count * sizeof *from);
    return (bits)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from));
}

INLINE void store_bytes(uint8_t *to, bits x, int64_t count)
{
    const __m256i fours = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0C080400));
    const __m128i eight =
        _mm_unpacklo_epi32(_mm256_castsi256_si128(fours), _mm256_extracti128_si256(fours, 1));
    if (count >= LANES)
        _mm_storel_epi64((void *)to, eight);
    else
        store_word(to, (uint64_t)_mm_cvtsi128_si64(eight), count);
}

INLINE void store_halves(uint16_t *to, bits x, int64_t count)
{
    const __m256i low = (__m256i)(x & 0xFFFF);
    const __m128i eight =
        _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
    memcpy(to, &eight, count >= LANES ? sizeof eight : (size_t)count * sizeof *to);
}
