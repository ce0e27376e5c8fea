/* bfloat16 in plain C. It is slower than float32, and shows what bfloat16 does to a model on a
 * machine that lacks it. */
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_BFLOAT16 };

INLINE bits dot(bits sums, bits a, bits w)
{
    const floats first = (floats)(a << 16) * (floats)(w << 16);
    const floats second = (floats)(a & 0xFFFF0000U) * (floats)(w & 0xFFFF0000U);
    return (bits)((floats)sums + second + first);
}

#include "core/engine/kernels/gemm_loops.h"

const sn_gemm_config sn_gemm_bf16_portable = {
    .name = "bf16 portable",
    .operand_type = SN_BFLOAT16,
    .depth_multiple = 2,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .run = run_gemm,
    .pack_steps = KERNEL(pack_bf16),
};
