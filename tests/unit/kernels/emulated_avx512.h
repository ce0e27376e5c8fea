/* The AVX-512 header over SIMDe, so that its kernels are tested on processors that have only AVX2.
 * The real intrinsics come first, and SIMDe's macros then stand in for those that are missing. */
#include <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

/* Older releases lack these two. Like the instructions, they never touch a masked lane. */
INLINE simde__m512 load_masked(unsigned mask, const float *from)
{
    simde__m512 x = { 0 };
    for (int lane = 0; lane < 16; lane++)
        if (mask & (1U << lane))
            x[lane] = from[lane];
    return x;
}

INLINE void store_masked(float *to, unsigned mask, simde__m512 x)
{
    for (int lane = 0; lane < 16; lane++)
        if (mask & (1U << lane))
            to[lane] = x[lane];
}

#undef _mm512_maskz_loadu_ps
#undef _mm512_mask_storeu_ps
#define _mm512_maskz_loadu_ps load_masked
#define _mm512_mask_storeu_ps store_masked

#include "core/engine/kernels/simd/avx512.h"

#undef ISA
#define ISA emulated_avx512
