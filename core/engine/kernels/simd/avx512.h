/* AVX-512: 32 registers of 16 floats. */
#include <immintrin.h>

#define ISA avx512
#define HAS_AVX512_VECTORS
#ifdef __AVX512F__
#define HAS_X86_REGISTERS
#endif
enum { LANES = 16, TILE_ROWS = 6, TILE_VECTORS = 4 };
typedef float floats __attribute__((vector_size(64)));
typedef uint32_t bits __attribute__((vector_size(64)));

#include "core/engine/kernels/simd/x86_transpose.h"
#ifdef __AVX512F__
#include "core/engine/kernels/simd/avx512_narrow.h"
#else
#include "core/engine/kernels/simd/plain_narrow.h" /* under emulation */
#endif

INLINE floats multiply_add(floats a, floats b, floats c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE floats at_least(floats low, floats x)
{
    return _mm512_max_ps(low, x);
}

INLINE floats at_most(floats high, floats x)
{
    return _mm512_min_ps(high, x);
}

INLINE floats square_root(floats x)
{
    return _mm512_sqrt_ps(x);
}

INLINE floats load_part(const float *from, int64_t count)
{
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
}

INLINE void store_part(float *to, floats x, int64_t count)
{
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), x);
}

INLINE unsigned sign_bits(floats x)
{
    return _mm512_movepi32_mask((__m512i)x);
}
