/* The float32 GEMM, for every instruction set. */
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_FLOAT32 };

INLINE bits dot(bits sums, bits a, bits w)
{
    return add_product(sums, a, w);
}

#ifdef __AVX512F__
#define HAS_DOT_FROM_MEMORY
INLINE bits dot_from_memory(bits sums, const char *a, bits w)
{
    __asm__ volatile("vfmadd231ps %2%{1to16%}, %1, %0"
                     : "+v"(sums)
                     : "v"(w), "m"(*(const float *)a));
    return sums;
}
#endif

#ifdef HAS_AVX512_VECTORS
#define HAS_THIN_TILES
#define HAS_EVERY_HEIGHT
#endif
#if defined(HAS_AVX2_VECTORS) && defined(__OPTIMIZE__)
#define HAS_LEAN_TILES
#endif
#include "core/engine/kernels/gemm_loops.h"
#ifdef HAS_LEAN_TILES
#define ADD_PRODUCTS(first, second)                                                                \
    "vfmadd231ps %%ymm13, %%ymm14, " first "\n"                                                    \
    "vfmadd231ps %%ymm13, %%ymm15, " second "\n"
#include "core/engine/kernels/lean_sums_avx2.h"
#endif

const sn_gemm_config KERNEL(gemm_f32) = {
    .name = "f32 " ISA_NAME,
    .operand_type = SN_FLOAT32,
    .depth_multiple = 1,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .run = run_gemm,
    .winograd = &KERNEL(winograd_f32),
#ifdef HAS_AVX2_VECTORS
    .sparse = &KERNEL(sparse),
#endif
};

double KERNEL(fma_peak)(int64_t rounds)
{
    volatile float unknown = 0.5F;
    const floats factor = splat(unknown);
    floats sums[MOST_SUMS];
    UNROLL
    for (int i = 0; i < MOST_SUMS; i++)
        sums[i] = splat(unknown);
    for (int64_t round = 0; round < rounds; round++) {
        UNROLL
        for (int i = 0; i < MOST_SUMS; i++)
            sums[i] = multiply_add(sums[i], factor, factor);
    }
    UNROLL
    for (int i = 0; i < MOST_SUMS; i++)
        unknown = sums[i][0];
    return 2.0 * LANES * MOST_SUMS * (double)rounds;
}
