#include "core/engine/ops/microsoft/microsoft.h"

const sn_op *const sn_microsoft_ops[] = {
    &sn_op_ms_fused_conv,
    &sn_op_ms_fused_gemm,
    &sn_op_ms_fused_mat_mul,
    &sn_op_ms_gelu,
    &sn_op_ms_fast_gelu,
    &sn_op_ms_bias_gelu,
    &sn_op_ms_quick_gelu,
    &sn_op_ms_skip_layer_normalization,
    &sn_op_ms_skip_simplified_layer_normalization,
    &sn_op_ms_embed_layer_normalization,
    &sn_op_simplified_layer_normalization,
    &sn_op_ms_attention,
    &sn_op_ms_q_attention,
    &sn_op_ms_multi_head_attention,
    &sn_op_ms_c_dist,
    NULL,
};
