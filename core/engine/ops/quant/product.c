/* Quantized convolutions and matrix products. Zero points are taken off first, the sums are exact
 * in int32, and one float32 factor scales them. */
#include "core/engine/ops/compose.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/quant/operand.h"
#include "core/engine/ops/window/window.h"

typedef struct {
    bool channels_last;  /* of com.microsoft's QLinearConv */
    bool transA, transB; /* of QGemm, like `alpha` */
    float alpha;
} product;

static const sn_attr conv_attrs[] = { SN_ATTR_BOOL(product, channels_last, false), { 0 } };
static const sn_attr gemm_attrs[] = {
    SN_ATTR_BOOL(product, transA, false),
    SN_ATTR_BOOL(product, transB, false),
    SN_ATTR_FLOAT(product, alpha, 1),
    { 0 },
};

/* Shapes a list to broadcast along the axis that has `trailing` axes after it. */
static sn_value *along(sn_builder *builder, sn_value *list, int trailing)
{
    if (list->tensor.rank != 1)
        return list;
    int64_t dims[SN_MAX_RANK] = { list->tensor.dims[0] };
    const int rank = dims[0] == 1 ? 0 : 1 + (int)sn_max(trailing, 0);
    for (int axis = 1; axis < rank; axis++)
        dims[axis] = 1;
    return rank == 1 ? list : sn_build_reshape(builder, list, rank, dims);
}

static sn_value *centred(sn_builder *builder, sn_quant_operand operand, int trailing)
{
    const sn_type type = sn_type_is_float(operand.values->tensor.type) ? SN_FLOAT32 : SN_INT32;
    sn_value *wide = sn_build_cast(builder, operand.values, type);
    if (!operand.zero_point)
        return wide;
    sn_value *zero = along(builder, sn_build_cast(builder, operand.zero_point, type), trailing);
    return sn_build_binary(builder, &sn_op_sub, wide, zero);
}

static sn_value *float_scale(sn_builder *builder, sn_value *scale, int trailing)
{
    return along(builder, sn_build_cast(builder, scale, SN_FLOAT32), trailing);
}

static sn_value *scaled(sn_builder *builder, sn_value *sums, sn_value *factor)
{
    return sn_build_binary(builder, &sn_op_mul, sn_build_cast(builder, sums, SN_FLOAT32), factor);
}

static sn_value *requantized(sn_builder *builder, sn_value *sums, sn_value *factor,
                             sn_quant_operand to, sn_type type)
{
    sn_value *ratio =
        sn_build_binary(builder, &sn_op_div, factor, float_scale(builder, to.scale, 0));
    sn_value *one = sn_build_scalar(builder, SN_FLOAT32, 1);
    return sn_build_quantize(builder, scaled(builder, sums, ratio), one, to.zero_point, type);
}

static sn_status finish(sn_builder *builder, sn_value *result)
{
    sn_build_output(builder, 0, result);
    return builder->status;
}

/* `a` may be quantized by rows, and `b` by columns. */
static sn_value *matrix_sums(sn_builder *builder, sn_quant_operand a, sn_quant_operand b)
{
    sn_value *left = centred(builder, a, 1);
    return sn_build_binary(builder, &sn_op_mat_mul, left, centred(builder, b, 0));
}

static sn_value *matrix_factor(sn_builder *builder, sn_quant_operand a, sn_quant_operand b)
{
    sn_value *left = float_scale(builder, a.scale, 1);
    return sn_build_binary(builder, &sn_op_mul, left, float_scale(builder, b.scale, 0));
}

/* `w` may be quantized by output channels. */
static sn_value *conv_sums(sn_builder *builder, sn_quant_operand x, sn_quant_operand w,
                           sn_value *bias)
{
    sn_value *image = centred(builder, x, 0);
    sn_value *weights = centred(builder, w, w.values->tensor.rank - 1);
    return sn_build(builder, &sn_op_conv, SN_VALUES(image, weights, bias),
                    builder->call->node->attributes);
}

static sn_status mat_mul_integer_expand(sn_builder *builder)
{
    sn_value *const *in = builder->in;
    const sn_quant_operand a = { in[0], NULL, in[2] }, b = { in[1], NULL, in[3] };
    return finish(builder, matrix_sums(builder, a, b));
}

static sn_status conv_integer_expand(sn_builder *builder)
{
    sn_value *const *in = builder->in;
    const sn_quant_operand x = { in[0], NULL, in[2] }, w = { in[1], NULL, in[3] };
    return finish(builder, conv_sums(builder, x, w, NULL));
}

static sn_status q_linear_mat_mul_expand(sn_builder *builder)
{
    const sn_quant_operand a = sn_operand_at(builder, 0), b = sn_operand_at(builder, 3);
    const sn_quant_operand y = { NULL, builder->in[6], builder->in[7] };
    sn_value *factor = matrix_factor(builder, a, b);
    return finish(builder, requantized(builder, matrix_sums(builder, a, b), factor, y, SN_NONE));
}

static sn_status q_linear_conv_expand(sn_builder *builder)
{
    const product *op = builder->call->params;
    sn_quant_operand x = sn_operand_at(builder, 0);
    const sn_quant_operand w = sn_operand_at(builder, 3),
                           y = { NULL, builder->in[6], builder->in[7] };
    if (op->channels_last)
        x.values = sn_build_channels_first(builder, x.values);
    sn_value *per_channel = float_scale(builder, w.scale, w.values->tensor.rank - 2);
    sn_value *factor =
        sn_build_binary(builder, &sn_op_mul, float_scale(builder, x.scale, 0), per_channel);
    sn_value *result =
        requantized(builder, conv_sums(builder, x, w, builder->in[8]), factor, y, SN_NONE);
    return finish(builder, op->channels_last ? sn_build_channels_last(builder, result) : result);
}

static sn_status q_gemm_expand(sn_builder *builder)
{
    const product *op = builder->call->params;
    sn_quant_operand a = sn_operand_at(builder, 0), b = sn_operand_at(builder, 3);
    const sn_quant_operand y = { NULL, builder->in[7], builder->in[8] };
    if (op->transA)
        a.values = sn_build_flipped(builder, a.values);
    if (op->transB)
        b.values = sn_build_flipped(builder, b.values);
    sn_value *factor = sn_build_scaled(builder, matrix_factor(builder, a, b), op->alpha);
    sn_value *sums =
        sn_build_binary(builder, &sn_op_add, matrix_sums(builder, a, b), builder->in[6]);
    if (!y.scale)
        return finish(builder, scaled(builder, sums, factor));
    return finish(builder, requantized(builder, sums, factor, y, a.values->tensor.type));
}

static sn_status finish_float_product(sn_builder *builder, sn_quant_operand a, sn_quant_operand b,
                                      sn_value *bias)
{
    sn_value *factor = matrix_factor(builder, a, b);
    sn_value *result = scaled(builder, matrix_sums(builder, a, b), factor);
    result = sn_build_cast(builder, result, b.scale->tensor.type);
    return finish(builder, sn_build_binary(builder, &sn_op_add, result, bias));
}

static sn_status mat_mul_integer_to_float_expand(sn_builder *builder)
{
    sn_value *const *in = builder->in;
    const sn_quant_operand a = { in[0], in[2], in[4] }, b = { in[1], in[3], in[5] };
    return finish_float_product(builder, a, b, in[6]);
}

static sn_status dynamic_quantize_mat_mul_expand(sn_builder *builder)
{
    sn_value *parts[3];
    sn_build_several(builder, &sn_op_dynamic_quantize_linear, SN_VALUES(builder->in[0]), NULL,
                     parts, 3);
    const sn_quant_operand a = { parts[0], parts[1], parts[2] };
    return finish_float_product(builder, a, sn_operand_at(builder, 1), builder->in[4]);
}

#define PRODUCT_OP(op_name, op_domain, first_opset, fewest, most, table, function)                 \
    {                                                                                              \
        .name = (op_name), .domain = (op_domain), .since = (first_opset),                          \
        .inputs = { fewest, most }, .outputs = { 1, 1 }, .attrs = (table),                         \
        .params_size = sizeof(product), .expand = (function)                                       \
    }

const sn_op sn_op_mat_mul_integer =
    PRODUCT_OP("MatMulInteger", NULL, 10, 2, 4, NULL, mat_mul_integer_expand);
const sn_op sn_op_conv_integer =
    PRODUCT_OP("ConvInteger", NULL, 10, 2, 4, NULL, conv_integer_expand);
const sn_op sn_op_q_linear_mat_mul =
    PRODUCT_OP("QLinearMatMul", NULL, 10, 8, 8, NULL, q_linear_mat_mul_expand);
const sn_op sn_op_q_linear_conv =
    PRODUCT_OP("QLinearConv", NULL, 10, 8, 9, NULL, q_linear_conv_expand);

const sn_op sn_op_ms_q_linear_conv =
    PRODUCT_OP("QLinearConv", SN_MICROSOFT, 1, 8, 9, conv_attrs, q_linear_conv_expand);
const sn_op sn_op_q_gemm = PRODUCT_OP("QGemm", SN_MICROSOFT, 1, 6, 9, gemm_attrs, q_gemm_expand);
const sn_op sn_op_mat_mul_integer_to_float = PRODUCT_OP("MatMulIntegerToFloat", SN_MICROSOFT, 1, 4,
                                                        7, NULL, mat_mul_integer_to_float_expand);
const sn_op sn_op_dynamic_quantize_mat_mul = PRODUCT_OP("DynamicQuantizeMatMul", SN_MICROSOFT, 1, 3,
                                                        5, NULL, dynamic_quantize_mat_mul_expand);
