/* For a layer of one row, such as a classifier, which waits on its weights. They stay bytes, and
 * are widened in registers: half the memory, for more instructions than taller tiles can afford. */
#include "core/engine/kernels/entries.h"

enum { OPERAND_TYPE = SN_UINT8 };

INLINE bits dot(bits sums, bits a, bits w)
{
    const __m256i even_weights = _mm256_srai_epi16(_mm256_slli_epi16((__m256i)w, 8), 8);
    const __m256i even = _mm256_madd_epi16((__m256i)(a & 0x00FF00FF), even_weights);
    const __m256i odd =
        _mm256_madd_epi16(_mm256_srli_epi16((__m256i)a, 8), _mm256_srai_epi16((__m256i)w, 8));
    return sums + ((bits)even + (bits)odd);
}

#include "core/engine/kernels/gemm_loops.h"

const sn_gemm_config sn_gemm_u8_row_avx2 = {
    .name = "u8 row avx2",
    .operand_type = SN_UINT8,
    .depth_multiple = 4,
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .is_for_one_row = true,
    .requantizes = true,
    .run = run_gemm,
    .pack_steps = KERNEL(pack_int8),
};
