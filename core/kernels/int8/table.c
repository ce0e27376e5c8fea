#include "core/kernels/int8/integers.h"

const sn_int8_kernels KERNEL(int8_kernels) = {
    .name = SN_INT8_NAME,
    .tile_rows = SUM_ROWS,
    .panel_cols = PAIR,
    .operand_bytes = OPERAND_BYTES,
    .prepare = KERNEL(int8_prepare),
    .gemm = KERNEL(int8_gemm),
    .winograd_input = KERNEL(int8_winograd_input),
    .winograd = KERNEL(int8_winograd),
    .depthwise = KERNEL(int8_depthwise),
    .depthwise_line = KERNEL(int8_depthwise_line),
    .max_pool = KERNEL(int8_max_pool),
    .quantise = KERNEL(int8_quantise),
    .dequantise = KERNEL(int8_dequantise),
    .add = KERNEL(int8_add),
    .widen_range = KERNEL(int8_widen_range),
};
