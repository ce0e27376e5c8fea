/* Plain C vectors, with two 16-bit operands in each lane. */
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_INT16 };

INLINE bits high_halves(bits x)
{
    return (bits)((ints)x >> 16);
}

INLINE bits dot(bits sums, bits a, bits w)
{
    return sums + high_halves(a << 16) * high_halves(w << 16) + high_halves(a) * high_halves(w);
}

#include "core/engine/kernels/gemm_loops.h"

const sn_gemm_config KERNEL(gemm_int16) = {
    .name = "int16 " ISA_NAME,
    .operand_type = SN_INT16,
    .depth_multiple = 2,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .requantizes = true,
    .run = run_gemm,
    .pack_steps = KERNEL(pack_int16),
    .winograd = &KERNEL(winograd_int16),
};
