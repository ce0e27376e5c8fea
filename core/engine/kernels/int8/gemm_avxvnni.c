/* AVX-VNNI: the dot product of AVX-512 VNNI, in the 16 registers of AVX2. */
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_UINT8 };

/* The assembler would otherwise choose the encoding of AVX-512. */
INLINE bits dot(bits sums, bits a, bits w)
{
    __asm__ volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(w));
    return sums;
}

#include "core/engine/kernels/gemm_loops.h"

const sn_gemm_config sn_gemm_u8_avxvnni = {
    .name = "u8 avxvnni",
    .operand_type = SN_UINT8,
    .depth_multiple = 4,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .requantizes = true,
    .run = run_gemm,
    .pack_steps = KERNEL(pack_int8),
};
