/* Quantization. A few operators convert; all the others are functions of those and of the
 * operators that they quantize. */
#ifndef SN_OPS_QUANT_QUANT_H
#define SN_OPS_QUANT_QUANT_H

#include "core/engine/graph/graph.h"

#define SN_QUANT_OPS(EACH)                                                                         \
    EACH(sn_op_quantize_linear), EACH(sn_op_dequantize_linear), EACH(sn_op_ms_quantize_linear),    \
        EACH(sn_op_ms_dequantize_linear), EACH(sn_op_dynamic_quantize_linear), EACH(sn_op_pack),   \
        EACH(sn_op_unpack), EACH(sn_op_dequantize_packed), EACH(sn_op_mat_mul_integer),            \
        EACH(sn_op_conv_integer), EACH(sn_op_q_linear_mat_mul), EACH(sn_op_q_linear_conv),         \
        EACH(sn_op_ms_q_linear_conv), EACH(sn_op_q_gemm), EACH(sn_op_mat_mul_integer_to_float),    \
        EACH(sn_op_dynamic_quantize_mat_mul), EACH(sn_op_q_embed_layer_normalization),             \
        EACH(sn_op_dynamic_quantize_lstm), EACH(sn_op_mat_mul_n_bits),                             \
        EACH(sn_op_q_linear_sigmoid), EACH(sn_op_q_linear_leaky_relu),                             \
        EACH(sn_op_q_linear_average_pool), EACH(sn_op_q_linear_global_average_pool),               \
        EACH(sn_op_q_linear_reduce_mean), EACH(sn_op_q_linear_softmax), EACH(sn_op_q_linear_add),  \
        EACH(sn_op_q_linear_mul), EACH(sn_op_q_linear_where), EACH(sn_op_q_linear_concat),         \
        EACH(sn_op_nhwc_max_pool)
extern const sn_op SN_QUANT_OPS(SN_OP_NAME);

/* The params of QuantizeLinear and DequantizeLinear. */
typedef struct {
    int64_t axis, block_size;
    int64_t output_dtype, precision; /* SN_NONE if not given */
    bool saturate;
} sn_quantize_params;

#endif
