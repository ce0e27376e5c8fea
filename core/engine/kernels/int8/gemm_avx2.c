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

#ifdef __OPTIMIZE__
#define HAS_LEAN_TILES
#endif
#include "core/engine/kernels/gemm_loops.h"

#ifdef HAS_LEAN_TILES
/* With both products before their additions, Zen 3 keeps its multipliers 6% busier. */
#define ADD_PRODUCTS(first, second)                                                                \
    "vpmaddwd %%ymm14, %%ymm13, %%ymm12\n"                                                         \
    "vpmaddwd %%ymm15, %%ymm13, %%ymm13\n"                                                         \
    "vpaddd %%ymm12, " first ", " first "\n"                                                       \
    "vpaddd %%ymm13, " second ", " second "\n"
#include "core/engine/kernels/lean_sums_avx2.h"
#endif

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
