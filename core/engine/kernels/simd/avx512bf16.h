/* AVX-512 with the instruction that rounds to bfloat16. */
#include "core/engine/kernels/simd/avx512.h"

#undef ISA
#define ISA avx512bf16
#define HAS_BFLOAT16_STORE

INLINE void store_bfloat16(uint16_t *to, floats x, int64_t count)
{
    store_packed_halves(to, (__m256i)_mm512_cvtneps_pbh(x), count);
}
