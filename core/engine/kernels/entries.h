/* The kernels that are built for every instruction set, on their way into its table. Contracts are
 * in kernels.h. */
#ifndef SN_KERNELS_ENTRIES_H
#define SN_KERNELS_ENTRIES_H

#include "core/engine/kernels/vector.h"

/* Each has the type of the table's entry of the same name. */
#define DECLARE_KERNEL(name) __typeof__(*((sn_kernels *)0)->name) KERNEL(name)

DECLARE_KERNEL(pack);
DECLARE_KERNEL(winograd_weights);
DECLARE_KERNEL(winograd_products);
DECLARE_KERNEL(gather);
DECLARE_KERNEL(depthwise);
DECLARE_KERNEL(depthwise_pair);
DECLARE_KERNEL(byte_depthwise);
DECLARE_KERNEL(max_pool);
DECLARE_KERNEL(sum_pool);
DECLARE_KERNEL(term);
DECLARE_KERNEL(fused);
DECLARE_KERNEL(lookup);
DECLARE_KERNEL(softmax);
DECLARE_KERNEL(layer_norm);
DECLARE_KERNEL(softmax_columns);
DECLARE_KERNEL(sum);
DECLARE_KERNEL(sum_squares);
DECLARE_KERNEL(max);
DECLARE_KERNEL(widen_range);
DECLARE_KERNEL(sum_columns);
DECLARE_KERNEL(sum_column_squares);
DECLARE_KERNEL(max_columns);
DECLARE_KERNEL(column_moments);
DECLARE_KERNEL(blend);
DECLARE_KERNEL(grid_sample);
DECLARE_KERNEL(transpose);
DECLARE_KERNEL(fma_peak);

__typeof__(KERNEL(fused)) KERNEL(fused_in_passes); /* AVX2's alone */
extern const sn_sparse_kernels KERNEL(sparse);     /* likewise */

extern const sn_gemm_config KERNEL(gemm_f32), KERNEL(gemm_dot);
extern const sn_winograd_kernels KERNEL(winograd_f32), KERNEL(winograd_int16);
sn_pack_steps_fn KERNEL(pack_bf16), KERNEL(pack_int16), KERNEL(pack_int8);

/* Overwrites the entries above. */
void KERNEL(fill_kernels)(sn_kernels *kernels);

#endif
