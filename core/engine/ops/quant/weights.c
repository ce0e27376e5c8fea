/* com.microsoft's layers with quantized weights, which run as the float layers that they stand for.
 */
#include "core/engine/ops/compose.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/microsoft/microsoft.h"
#include "core/engine/ops/quant/operand.h"
#include "core/engine/ops/recurrent/recurrent.h"

#define MOST_OUTPUTS 3
#define LARGEST_SIZE ((int64_t)1 << 30)

/* Runs `op` with the node's own attributes and outputs. */
static sn_status finish_as(sn_builder *builder, const sn_op *op, sn_values in)
{
    const sn_call *call = builder->call;
    sn_value *out[MOST_OUTPUTS];
    sn_build_several(builder, op, in, call->node->attributes, out, call->out_count);
    for (int i = 0; i < call->out_count; i++)
        sn_build_output(builder, i, out[i]);
    return builder->status;
}

static sn_status q_embed_layer_normalization_expand(sn_builder *builder)
{
    /* Three embedding tables, gamma and beta; then their scales; then their zero points. */
    enum {
        IDS,
        SEGMENT_IDS,
        FIRST_TABLE,
        MASK = 7,
        FIRST_SCALE,
        FIRST_ZERO_POINT = 13,
        TABLES = 5
    };
    sn_value *const *in = builder->in;
    sn_value *real[TABLES];
    for (int i = 0; i < TABLES; i++) {
        const sn_quant_operand table = { in[FIRST_TABLE + i], in[FIRST_SCALE + i],
                                         in[FIRST_ZERO_POINT + i] };
        real[i] = table.values ? sn_build_dequantize(builder, table, 0) : NULL;
    }
    return finish_as(
        builder, &sn_op_ms_embed_layer_normalization,
        SN_VALUES(in[IDS], in[SEGMENT_IDS], real[0], real[1], real[2], real[3], real[4], in[MASK]));
}

const sn_op sn_op_q_embed_layer_normalization =
    SN_MICROSOFT_OP("QEmbedLayerNormalization", .inputs = { 1, 18 }, .outputs = { 1, 2 },
                    .expand = q_embed_layer_normalization_expand);

/* (levels - zero point) * scale, where both broadcast. */
static sn_value *real_weights(sn_builder *builder, sn_value *levels, sn_value *zero,
                              sn_value *scale)
{
    const sn_type type = scale->tensor.type;
    sn_value *wide = sn_build_cast(builder, levels, type);
    sn_value *centred =
        sn_build_binary(builder, &sn_op_sub, wide, sn_build_cast(builder, zero, type));
    return sn_build_binary(builder, &sn_op_mul, centred, scale);
}

/* They are stored as [directions, inputs, gates], with a scale for each direction or each gate. */
static sn_value *lstm_weights(sn_builder *builder, int input, int scale_input)
{
    const int64_t dims[] = { builder->call->in[input]->dims[0], 1, -1 };
    sn_value *scale = sn_build_reshape(builder, builder->in[scale_input], 3, dims);
    sn_value *zero = sn_build_reshape(builder, builder->in[scale_input + 1], 3, dims);
    return sn_build_flipped(builder, real_weights(builder, builder->in[input], zero, scale));
}

/* onnxruntime also rounds the state to 8 bits at each step. Here it keeps its precision. */
static sn_status dynamic_quantize_lstm_expand(sn_builder *builder)
{
    enum { X, W, R, BIAS, LENGTHS, HIDDEN, CELL, PEEPHOLES, W_SCALE, R_SCALE = 10 };
    sn_value *const *in = builder->in;
    sn_value *w = lstm_weights(builder, W, W_SCALE), *r = lstm_weights(builder, R, R_SCALE);
    return finish_as(
        builder, &sn_op_lstm,
        SN_VALUES(in[X], w, r, in[BIAS], in[LENGTHS], in[HIDDEN], in[CELL], in[PEEPHOLES]));
}

const sn_op sn_op_dynamic_quantize_lstm =
    SN_MICROSOFT_OP("DynamicQuantizeLSTM", .inputs = { 3, 12 }, .outputs = { 1, MOST_OUTPUTS },
                    .expand = dynamic_quantize_lstm_expand);

typedef struct {
    int64_t K, N, bits, block_size;
    bool weight_prepacked;
} mat_mul_n_bits;

static const sn_attr mat_mul_n_bits_attrs[] = {
    SN_ATTR_REQUIRED(mat_mul_n_bits, K, INT),
    SN_ATTR_REQUIRED(mat_mul_n_bits, N, INT),
    SN_ATTR_INT(mat_mul_n_bits, bits, 4),
    SN_ATTR_REQUIRED(mat_mul_n_bits, block_size, INT),
    SN_ATTR_BOOL(mat_mul_n_bits, weight_prepacked, false),
    { 0 },
};

/* The first `count` levels of each of N rows of bytes, lowest bits first. */
static sn_value *unpacked(sn_builder *builder, sn_value *bytes, int64_t count)
{
    const mat_mul_n_bits *op = builder->call->params;
    uint8_t offsets[] = { 0, (uint8_t)op->bits, (uint8_t)(2 * op->bits), (uint8_t)(3 * op->bits) };
    sn_value *shifts =
        sn_build_constant(builder, &(sn_tensor){ SN_UINT8, 1, { 8 / op->bits }, offsets, NULL });
    sn_value *column = sn_build_shaped(builder, bytes, SN_DIMS(-1, 1));
    sn_value *shifted = sn_build(builder, &sn_op_bit_shift, SN_VALUES(column, shifts),
                                 SN_ATTRIBUTES(SN_TEXT("direction", "RIGHT")));
    sn_value *levels = sn_build_with(builder, &sn_op_bitwise_and, shifted, (1 << op->bits) - 1);
    return sn_build_part(builder, sn_build_shaped(builder, levels, SN_DIMS(op->N, -1)), 1, 0,
                         count);
}

static sn_value *block_zero_points(sn_builder *builder, sn_value *given, int64_t blocks)
{
    const mat_mul_n_bits *op = builder->call->params;
    if (!given)
        return sn_build_scalar(builder, SN_UINT8, 1 << (op->bits - 1));
    sn_value *each = given->tensor.type == SN_UINT8 ? unpacked(builder, given, blocks) : given;
    return sn_build_shaped(builder, each, SN_DIMS(op->N, blocks, 1));
}

static sn_status mat_mul_n_bits_expand(sn_builder *builder)
{
    enum { A, B, SCALES, ZERO_POINTS, GROUP_INDEX, BIAS };
    const sn_call *call = builder->call;
    const mat_mul_n_bits *op = call->params;
    sn_value *const *in = builder->in;
    sn_status status = SN_OK;
    sn_expect_between(call, "K", op->K, 1, LARGEST_SIZE, &status);
    sn_expect_between(call, "N", op->N, 1, LARGEST_SIZE, &status);
    sn_expect_between(call, "block_size", op->block_size, 1, LARGEST_SIZE, &status);
    if (status != SN_OK)
        return status;
    if ((op->bits != 2 && op->bits != 4 && op->bits != 8) || in[GROUP_INDEX])
        return sn_fail(call->error, SN_UNSUPPORTED, "it must have 2, 4 or 8 bits, and no g_idx");
    if (op->weight_prepacked)
        return sn_fail(call->error, SN_UNSUPPORTED,
                       "weight_prepacked is not supported; quantize the model for the CPU");

    const int64_t blocks = sn_divide_up(op->K, op->block_size);
    sn_value *levels = sn_build_shaped(builder, unpacked(builder, in[B], blocks * op->block_size),
                                       SN_DIMS(op->N, blocks, op->block_size));
    sn_value *scale = sn_build_shaped(builder, in[SCALES], SN_DIMS(op->N, blocks, 1));
    sn_value *real =
        real_weights(builder, levels, block_zero_points(builder, in[ZERO_POINTS], blocks), scale);
    sn_value *rows =
        sn_build_part(builder, sn_build_shaped(builder, real, SN_DIMS(op->N, -1)), 1, 0, op->K);
    sn_value *product =
        sn_build_binary(builder, &sn_op_mat_mul, in[A], sn_build_flipped(builder, rows));
    sn_build_output(builder, 0, sn_build_binary(builder, &sn_op_add, product, in[BIAS]));
    return builder->status;
}

const sn_op sn_op_mat_mul_n_bits = SN_MICROSOFT_OP(
    "MatMulNBits", .inputs = { 3, 6 }, .outputs = { 1, 1 }, .attrs = mat_mul_n_bits_attrs,
    .params_size = sizeof(mat_mul_n_bits), .expand = mat_mul_n_bits_expand);
