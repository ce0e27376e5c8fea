/* NEON's dot product takes signed bytes on both sides, so each operand has its top bit flipped. */
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_UINT8 };

INLINE bits dot(bits sums, bits a, bits w)
{
    return (bits)vdotq_s32((int32x4_t)sums, (int8x16_t)(a ^ 0x80808080U), (int8x16_t)w);
}

#include "core/engine/kernels/gemm_loops.h"

const sn_gemm_config sn_gemm_u8_neon_dot = {
    .name = "u8 neon dot",
    .operand_type = SN_UINT8,
    .depth_multiple = 4,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .requantizes = true,
    .run = run_gemm,
    .pack_steps = KERNEL(pack_int8),
    .operand_zero = 128,
};
