/* AVX-512 on cores whose units are all 512 bits wide. There the loads run out before the arithmetic
 * does, and a broadcast costs only its load. */
#include "core/engine/kernels/simd/avx512.h"

#undef ISA
#define ISA avx512wide
#define HAS_FREE_BROADCASTS
