/* AVX-512 with the instructions that permute and multiply bytes. */
#include "core/engine/kernels/simd/avx512.h"

#undef ISA
#define ISA avx512vbmi
