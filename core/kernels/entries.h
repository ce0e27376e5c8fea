/* One instruction set's kernels, on their way into its table. Contracts are in kernels.h. */
#ifndef SN_KERNELS_ENTRIES_H
#define SN_KERNELS_ENTRIES_H

#include "core/kernels/vector.h"

/* Each has the type of the table's entry of the same name. */
#define DECLARE_KERNEL(name) __typeof__(*((sn_kernels *)0)->name) KERNEL(name)

DECLARE_KERNEL(gemm);
DECLARE_KERNEL(pack);
DECLARE_KERNEL(depthwise);
DECLARE_KERNEL(max_pool);
DECLARE_KERNEL(sum_pool);
DECLARE_KERNEL(winograd_weights);
DECLARE_KERNEL(winograd_input);
DECLARE_KERNEL(winograd_output);
DECLARE_KERNEL(term);
DECLARE_KERNEL(softmax);
DECLARE_KERNEL(layer_norm);
DECLARE_KERNEL(softmax_columns);
DECLARE_KERNEL(sum);
DECLARE_KERNEL(max);
DECLARE_KERNEL(sum_columns);
DECLARE_KERNEL(max_columns);
DECLARE_KERNEL(blend);
DECLARE_KERNEL(transpose);
DECLARE_KERNEL(saturate);

#endif
