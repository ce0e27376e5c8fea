#include "core/ops/quant/quant.h"

const sn_op *const sn_quant_ops[] = {
    &sn_op_dequantize_linear,  &sn_op_dynamic_quantize_linear, &sn_op_ms_dequantize_linear,
    &sn_op_ms_quantize_linear, &sn_op_quantize_linear,         NULL,
};
