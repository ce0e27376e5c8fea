/* AVX-512 VNNI: four unsigned bytes times four signed ones in each lane, without saturating. */
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_UINT8 };

/* Given the intrinsic, gcc copies every sum to another register and back at each step. */
INLINE bits dot(bits sums, bits a, bits w)
{
    __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(w));
    return sums;
}

#include "core/engine/kernels/gemm_loops.h"

const sn_gemm_config sn_gemm_u8_avx512vnni = {
    .name = "u8 avx512vnni",
    .operand_type = SN_UINT8,
    .depth_multiple = 4,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .requantizes = true,
    .run = run_gemm,
    .pack_steps = KERNEL(pack_int8),
};
