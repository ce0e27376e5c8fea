/* Stands in for core/engine/kernels/int8/gemm_avx512vnni.c, whose assembly cannot be emulated: the
 * same tile and operands, with the instruction written out. */
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_UINT8 };

INLINE bits dot(bits sums, bits a, bits w)
{
    for (int shift = 0; shift < 32; shift += 8)
        sums += (a >> shift & 0xFF) * (bits)((ints)(w << (24 - shift)) >> 24);
    return sums;
}

#include "core/engine/kernels/gemm_loops.h"

const sn_gemm_config sn_gemm_u8_emulated_vnni = {
    .name = "u8 emulated vnni",
    .operand_type = SN_UINT8,
    .depth_multiple = 4,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .requantizes = true,
    .run = run_gemm,
    .pack_steps = KERNEL(pack_int8),
};
