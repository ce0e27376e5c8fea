/* The compiler's own vectors, which become SSE2, WebAssembly SIMD or plain code. */
#define ISA portable
enum { LANES = 4, TILE_ROWS = 4, TILE_VECTORS = 2, BLOCK = 4 };
typedef float floats __attribute__((vector_size(16)));
typedef uint32_t bits __attribute__((vector_size(16)));
typedef int32_t lane_mask __attribute__((vector_size(16)));

#include "core/engine/kernels/simd/plain_narrow.h"
#include "core/engine/kernels/simd/plain_parts.h"

INLINE floats multiply_add(floats a, floats b, floats c)
{
    return a * b + c;
}

INLINE floats at_least(floats low, floats x)
{
    const lane_mask is_below = x < low;
    return (floats)((is_below & (lane_mask)low) | (~is_below & (lane_mask)x));
}

INLINE floats at_most(floats high, floats x)
{
    const lane_mask is_above = x > high;
    return (floats)((is_above & (lane_mask)high) | (~is_above & (lane_mask)x));
}

INLINE floats square_root(floats x)
{
    return (floats){ sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3]) };
}
