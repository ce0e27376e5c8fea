#include "core/kernels/entries.h"

#define TEXT_OF(isa) QUOTED(isa)
#define QUOTED(isa) #isa

const sn_kernels KERNEL(kernels) = {
    .name = TEXT_OF(ISA),
    .lanes = LANES,
    .tile_rows = TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .has_winograd = true,
    .gemm = KERNEL(gemm),
    .pack = KERNEL(pack),
    .depthwise = KERNEL(depthwise),
    .max_pool = KERNEL(max_pool),
    .sum_pool = KERNEL(sum_pool),
    .winograd_weights = KERNEL(winograd_weights),
    .winograd_input = KERNEL(winograd_input),
    .winograd_output = KERNEL(winograd_output),
    .term = KERNEL(term),
    .softmax = KERNEL(softmax),
    .layer_norm = KERNEL(layer_norm),
    .softmax_columns = KERNEL(softmax_columns),
    .sum = KERNEL(sum),
    .max = KERNEL(max),
    .sum_columns = KERNEL(sum_columns),
    .max_columns = KERNEL(max_columns),
    .blend = KERNEL(blend),
    .transpose = KERNEL(transpose),
    .saturate = KERNEL(saturate),
};
