/* Quantization. A few operators convert; all the others are functions of those and of the
 * operators that they quantize. */
#ifndef SN_OPS_QUANT_QUANT_H
#define SN_OPS_QUANT_QUANT_H

#include "core/engine/graph/graph.h"

extern const sn_op sn_op_quantize_linear, sn_op_dequantize_linear, sn_op_ms_quantize_linear,
    sn_op_ms_dequantize_linear, sn_op_dynamic_quantize_linear;
extern const sn_op sn_op_pack, sn_op_unpack, sn_op_dequantize_packed;
extern const sn_op sn_op_mat_mul_integer, sn_op_conv_integer, sn_op_q_linear_mat_mul,
    sn_op_q_linear_conv, sn_op_ms_q_linear_conv, sn_op_q_gemm, sn_op_mat_mul_integer_to_float,
    sn_op_dynamic_quantize_mat_mul;
extern const sn_op sn_op_q_embed_layer_normalization, sn_op_dynamic_quantize_lstm,
    sn_op_mat_mul_n_bits;
extern const sn_op sn_op_q_linear_sigmoid, sn_op_q_linear_leaky_relu, sn_op_q_linear_average_pool,
    sn_op_q_linear_global_average_pool, sn_op_q_linear_reduce_mean, sn_op_q_linear_softmax,
    sn_op_q_linear_add, sn_op_q_linear_mul, sn_op_q_linear_where, sn_op_q_linear_concat,
    sn_op_nhwc_max_pool;

extern const sn_op *const sn_quant_ops[];

/* The params of QuantizeLinear and DequantizeLinear. */
typedef struct {
    int64_t axis, block_size;
    int64_t output_dtype, precision; /* SN_NONE if not given */
    bool saturate;
} sn_quantize_params;

#endif
