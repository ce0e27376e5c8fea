/* Arm's BF16: two products in each lane, added to a float32 sum. */
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_BFLOAT16 };

INLINE bits dot(bits sums, bits a, bits w)
{
    __asm__("bfdot %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(a), "w"(w));
    return sums;
}

#include "core/engine/kernels/gemm_loops.h"

const sn_gemm_config sn_gemm_bf16_neon = {
    .name = "bf16 neon",
    .operand_type = SN_BFLOAT16,
    .depth_multiple = 2,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .run = run_gemm,
    .pack_steps = KERNEL(pack_bf16),
};
