/* AArch64's NEON: 32 registers of 4 floats. */
#include <arm_neon.h>

#define ISA neon
enum { LANES = 4, TILE_ROWS = 6, TILE_VECTORS = 4, BLOCK = 4 };
typedef float floats __attribute__((vector_size(16)));

#include "core/kernels/simd/plain_parts.h"

INLINE floats multiply_add(floats a, floats b, floats c)
{
    return vfmaq_f32(c, a, b);
}

INLINE floats at_least(floats low, floats x)
{
    return vmaxq_f32(low, x);
}

INLINE floats at_most(floats high, floats x)
{
    return vminq_f32(high, x);
}

INLINE floats square_root(floats x)
{
    return vsqrtq_f32(x);
}
