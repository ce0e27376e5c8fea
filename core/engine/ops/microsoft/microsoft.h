/* The float operators that onnxruntime's optimiser leaves in models. Each is taken apart again, so
 * that sennet's own rewrites see the same graph as without that optimiser. */
#ifndef SN_OPS_MICROSOFT_MICROSOFT_H
#define SN_OPS_MICROSOFT_MICROSOFT_H

#include "core/engine/graph/op.h"

#define SN_MICROSOFT_OPS(EACH)                                                                     \
    EACH(sn_op_ms_fused_conv), EACH(sn_op_ms_fused_gemm), EACH(sn_op_ms_fused_mat_mul),            \
        EACH(sn_op_ms_gelu), EACH(sn_op_ms_fast_gelu), EACH(sn_op_ms_bias_gelu),                   \
        EACH(sn_op_ms_quick_gelu), EACH(sn_op_ms_skip_layer_normalization),                        \
        EACH(sn_op_ms_skip_simplified_layer_normalization),                                        \
        EACH(sn_op_ms_embed_layer_normalization), EACH(sn_op_simplified_layer_normalization),      \
        EACH(sn_op_ms_attention), EACH(sn_op_ms_q_attention), EACH(sn_op_ms_multi_head_attention), \
        EACH(sn_op_ms_c_dist)
extern const sn_op SN_MICROSOFT_OPS(SN_OP_NAME);

/* The arguments are designated initialisers of an sn_op. */
#define SN_MICROSOFT_OP(op_name, ...)                                                              \
    {                                                                                              \
        .name = (op_name), .domain = "com.microsoft", .since = 1, __VA_ARGS__                      \
    }

#endif
