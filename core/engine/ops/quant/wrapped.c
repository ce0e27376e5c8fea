/* com.microsoft's QLinear operators that dequantize, apply a float operator, and quantize. The
 * float operator gets the node's own attributes. */
#include "core/base/memory.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/ops/quant/operand.h"
#include "core/engine/ops/reduce/reduce.h"
#include "core/engine/ops/shape/shape.h"
#include "core/engine/ops/window/window.h"

#define FIRST_ONE_AXIS_SOFTMAX_OPSET 13

typedef struct {
    bool channels_last;  /* of the pools */
    int64_t opset, axis; /* of QLinearSoftmax */
} wrapped;

static const sn_attr wrapped_attrs[] = {
    SN_ATTR_BOOL(wrapped, channels_last, false),
    SN_ATTR_INT(wrapped, opset, FIRST_ONE_AXIS_SOFTMAX_OPSET),
    SN_ATTR_INT(wrapped, axis, -1),
    { 0 },
};

static sn_value *real_input(sn_builder *builder, int first)
{
    return sn_build_dequantize(builder, sn_operand_at(builder, first), 1);
}

static sn_value *apply_wrapped(sn_builder *builder, sn_values in)
{
    return sn_build(builder, sn_variant(builder->call), in, builder->call->node->attributes);
}

/* The result's scale and zero point are inputs `first` and `first + 1`. */
static sn_status finish(sn_builder *builder, sn_value *real, int first)
{
    sn_value *const *in = builder->in;
    sn_build_output(builder, 0,
                    sn_build_quantize(builder, real, in[first], in[first + 1], in[0]->tensor.type));
    return builder->status;
}

static sn_status unary_expand(sn_builder *builder)
{
    const wrapped *op = builder->call->params;
    sn_value *x = real_input(builder, 0);
    if (op->channels_last)
        x = sn_build_channels_first(builder, x);
    sn_value *y = apply_wrapped(builder, SN_VALUES(x));
    return finish(builder, op->channels_last ? sn_build_channels_last(builder, y) : y, 3);
}

static sn_status softmax_expand(sn_builder *builder)
{
    const wrapped *op = builder->call->params;
    if (op->opset >= FIRST_ONE_AXIS_SOFTMAX_OPSET)
        return unary_expand(builder);
    sn_value *x = real_input(builder, 0);
    sn_value *rows =
        sn_build(builder, &sn_op_flatten, SN_VALUES(x), SN_ATTRIBUTES(SN_INT("axis", op->axis)));
    sn_value *y = sn_build(builder, &sn_op_softmax, SN_VALUES(rows), NULL);
    return finish(builder, sn_build_reshape(builder, y, x->tensor.rank, x->tensor.dims), 3);
}

static sn_status binary_expand(sn_builder *builder)
{
    sn_value *a = real_input(builder, 0), *b = real_input(builder, 3);
    return finish(builder, apply_wrapped(builder, SN_VALUES(a, b)), 6);
}

static sn_status where_expand(sn_builder *builder)
{
    sn_value *a = real_input(builder, 1), *b = real_input(builder, 4);
    return finish(builder, apply_wrapped(builder, SN_VALUES(builder->in[0], a, b)), 7);
}

static sn_status concat_expand(sn_builder *builder)
{
    sn_call *call = builder->call;
    if ((call->in_count - 2) % 3 != 0)
        return sn_fail(call->error, SN_BAD_MODEL,
                       "each tensor to join needs a scale and a zero point");
    const int count = (call->in_count - 2) / 3;
    sn_value **parts = sn_arena_array(builder->graph->arena, count, sizeof(sn_value *));
    if (!parts)
        return sn_fail_no_memory(call->error);
    for (int i = 0; i < count; i++)
        parts[i] = real_input(builder, 2 + 3 * i);
    return finish(builder, apply_wrapped(builder, (sn_values){ parts, count }), 0);
}

#define WRAPPED_OP(op_name, inner, fewest, most, function)                                         \
    {                                                                                              \
        .name = (op_name), .domain = SN_MICROSOFT, .since = 1, .inputs = { fewest, most },         \
        .outputs = { 1, 1 }, .attrs = wrapped_attrs, .params_size = sizeof(wrapped),               \
        .variant = &(inner), .expand = (function)                                                  \
    }

const sn_op sn_op_q_linear_sigmoid =
    WRAPPED_OP("QLinearSigmoid", sn_op_sigmoid, 2, 5, unary_expand);
const sn_op sn_op_q_linear_leaky_relu =
    WRAPPED_OP("QLinearLeakyRelu", sn_op_leaky_relu, 2, 5, unary_expand);
const sn_op sn_op_q_linear_average_pool =
    WRAPPED_OP("QLinearAveragePool", sn_op_average_pool, 2, 5, unary_expand);
const sn_op sn_op_q_linear_global_average_pool =
    WRAPPED_OP("QLinearGlobalAveragePool", sn_op_global_average_pool, 2, 5, unary_expand);
const sn_op sn_op_q_linear_reduce_mean =
    WRAPPED_OP("QLinearReduceMean", sn_op_reduce_mean, 2, 5, unary_expand);
const sn_op sn_op_q_linear_softmax =
    WRAPPED_OP("QLinearSoftmax", sn_op_softmax, 2, 5, softmax_expand);
const sn_op sn_op_q_linear_add = WRAPPED_OP("QLinearAdd", sn_op_add, 2, 8, binary_expand);
const sn_op sn_op_q_linear_mul = WRAPPED_OP("QLinearMul", sn_op_mul, 2, 8, binary_expand);
const sn_op sn_op_q_linear_where = WRAPPED_OP("QLinearWhere", sn_op_where, 9, 9, where_expand);
const sn_op sn_op_q_linear_concat =
    WRAPPED_OP("QLinearConcat", sn_op_concat, 5, SN_ANY_NUMBER, concat_expand);

/* A maximum needs no scale. */
static sn_status nhwc_max_pool_expand(sn_builder *builder)
{
    sn_value *y =
        apply_wrapped(builder, SN_VALUES(sn_build_channels_first(builder, builder->in[0])));
    sn_build_output(builder, 0, sn_build_channels_last(builder, y));
    return builder->status;
}

const sn_op sn_op_nhwc_max_pool =
    WRAPPED_OP("NhwcMaxPool", sn_op_max_pool, 1, 1, nhwc_max_pool_expand);
