#include "core/engine/kernels/entries.h"

void KERNEL(fill_kernels)(sn_kernels *kernels)
{
    kernels->lanes = LANES;
    kernels->gemm[SN_GEMM_F32] = &KERNEL(gemm_f32);
    kernels->gemm[SN_GEMM_DOT] = &KERNEL(gemm_dot);
    kernels->pack = KERNEL(pack);
    kernels->winograd_weights = KERNEL(winograd_weights);
    kernels->gather = KERNEL(gather);
    kernels->depthwise = KERNEL(depthwise);
#ifdef HAS_AVX512_VECTORS
    kernels->depthwise_pair = KERNEL(depthwise_pair);
    kernels->winograd_products = KERNEL(winograd_products);
#endif
    kernels->max_pool = KERNEL(max_pool);
    kernels->sum_pool = KERNEL(sum_pool);
    kernels->term = KERNEL(term);
#ifdef HAS_AVX2_VECTORS
    kernels->fused = KERNEL(fused_in_passes);
#else
    kernels->fused = KERNEL(fused);
#endif
    kernels->lookup = KERNEL(lookup);
    kernels->softmax = KERNEL(softmax);
    kernels->layer_norm = KERNEL(layer_norm);
    kernels->softmax_columns = KERNEL(softmax_columns);
    kernels->sum = KERNEL(sum);
    kernels->sum_squares = KERNEL(sum_squares);
    kernels->max = KERNEL(max);
    kernels->widen_range = KERNEL(widen_range);
    kernels->sum_columns = KERNEL(sum_columns);
    kernels->sum_column_squares = KERNEL(sum_column_squares);
    kernels->max_columns = KERNEL(max_columns);
    kernels->column_moments = KERNEL(column_moments);
    kernels->blend = KERNEL(blend);
    kernels->grid_sample = KERNEL(grid_sample);
    kernels->transpose = KERNEL(transpose);
    kernels->fma_peak = KERNEL(fma_peak);
}
