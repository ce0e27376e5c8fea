/* AVX-512 BF16: two products in each lane, added to a float32 sum. */
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_BFLOAT16 };

INLINE bits dot(bits sums, bits a, bits w)
{
    __asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(w));
    return sums;
}

#define HAS_DOT_FROM_MEMORY
INLINE bits dot_from_memory(bits sums, const char *a, bits w)
{
    typedef char step[SN_STEP_BYTES];
    __asm__ volatile("vdpbf16ps %2%{1to16%}, %1, %0" : "+v"(sums) : "v"(w), "m"(*(const step *)a));
    return sums;
}

#include "core/engine/kernels/gemm_loops.h"

const sn_gemm_config sn_gemm_bf16_avx512 = {
    .name = "bf16 avx512",
    .operand_type = SN_BFLOAT16,
    .depth_multiple = 2,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .run = run_gemm,
    .pack_steps = KERNEL(pack_bf16),
};

/* These store bfloat16, for which this set has an instruction. */
void KERNEL(fill_kernels)(sn_kernels *kernels)
{
    kernels->gather = KERNEL(gather);
    kernels->depthwise = KERNEL(depthwise);
    kernels->depthwise_pair = KERNEL(depthwise_pair);
    kernels->fused = KERNEL(fused);
}
