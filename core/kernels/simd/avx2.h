/* AVX2 with FMA: 16 registers of 8 floats. */
#include <immintrin.h>

#define ISA avx2
#define HAS_X86_REGISTERS
enum { LANES = 8, TILE_ROWS = 6, TILE_VECTORS = 2 };
typedef float floats __attribute__((vector_size(32)));

#include "core/kernels/simd/x86_transpose.h"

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
