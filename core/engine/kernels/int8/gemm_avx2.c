/* AVX2's product of bytes saturates at 16 bits, so operands are widened for vpmaddwd. */
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_INT16 };

/* A tile takes all 16 registers. Given intrinsics, compilers hoist the products and spill. */
INLINE bits dot(bits sums, bits a, bits w)
{
    bits products;
    __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                     : "+x"(sums), "=&x"(products)
                     : "x"(a), "x"(w));
    return sums;
}

/* With both products before their additions, Zen 3 keeps its multipliers 6% busier. */
#define HAS_DOT_OF_ROW
INLINE void dot_of_row(bits sums[TILE_VECTORS], bits a, const bits w[TILE_VECTORS])
{
    bits products;
    __asm__ volatile(
        "vpmaddwd %[w0], %[a], %[products]\n"
        "vpmaddwd %[w1], %[a], %[a]\n"
        "vpaddd %[products], %[sums0], %[sums0]\n"
        "vpaddd %[a], %[sums1], %[sums1]"
        : [sums0] "+x"(sums[0]), [sums1] "+x"(sums[1]), [a] "+&x"(a), [products] "=&x"(products)
        : [w0] "x"(w[0]), [w1] "x"(w[1]));
}

#include "core/engine/kernels/gemm_tile.h"

const sn_gemm_config sn_gemm_int16_avx2 = {
    .name = "int16 avx2",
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
