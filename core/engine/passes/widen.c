/* A float16 or bfloat16 model computes in float32. Each node that has a tuned kernel gets casts on
 * both sides, and where two such nodes meet, the casts between them fall away. */
#include "core/base/numbers.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/ops/reduce/reduce.h"
#include "core/engine/ops/sample/sample.h"
#include "core/engine/passes/formulas.h"
#include "core/engine/passes/rewrite.h"

/* Marks the casts made here. The model's own casts must still round. */
static const char NARROWING[] = "Cast";

static bool is_half(const sn_value *value)
{
    return value && (value->tensor.type == SN_FLOAT16 || value->tensor.type == SN_BFLOAT16);
}

static bool is_narrowed(const sn_value *value)
{
    return value && value->producer && value->producer->ops == NARROWING;
}

static bool is_among(const sn_op *op, const sn_op *const *ops, int count)
{
    for (int i = 0; i < count; i++)
        if (ops[i] == op)
            return true;
    return false;
}

static bool gains_from_widening(const sn_node *node)
{
    static const sn_op *const computing[] = {
        &sn_op_conv,       &sn_op_conv_transpose, &sn_op_mat_mul,
        &sn_op_max_pool,   &sn_op_average_pool,   &sn_op_resize,
        &sn_op_upsample,   &sn_op_softmax,        &sn_op_layer_normalization,
        &sn_op_reduce_sum, &sn_op_reduce_mean,    &sn_op_reduce_max,
    };
    static const sn_op *const moving[] = {
        &sn_op_concat, &sn_op_split, &sn_op_slice, &sn_op_transpose, &sn_op_pad, &sn_op_expand,
    };
    if (sn_has_formula(node->op) || is_among(node->op, computing, SN_COUNT_OF(computing)))
        return true;
    if (!(node->op->flags & SN_OP_RESHAPES) && !is_among(node->op, moving, SN_COUNT_OF(moving)))
        return false;
    for (int i = 0; i < node->in_count; i++)
        if (is_narrowed(node->in[i]))
            return true;
    return false;
}

static sn_value *widened(sn_planning *planning, sn_node *reader, sn_value *half)
{
    if (is_narrowed(half))
        return half->producer->in[0];
    sn_tensor shape = half->tensor;
    shape.type = SN_FLOAT32;
    const sn_cast_params params = { .to = SN_FLOAT32 };
    return sn_insert_before(planning, reader, &sn_op_cast, &params, &half, 1, &shape);
}

static void narrow_output(sn_planning *planning, sn_node *node, int index)
{
    const sn_cast_params params = { .to = node->out[index]->tensor.type };
    const sn_node cast = {
        .op = &sn_op_cast,
        .ops = NARROWING,
        .opset = SN_NEWEST_OPSET,
        .params = sn_arena_copy(planning->arena, &params, sizeof params),
        .in_count = 1,
        .out_count = 1,
    };
    const char *name = node->out[index]->name;
    sn_convert_output(planning, node, index, SN_FLOAT32, &cast, NULL);
    node->out[index]->name = name;
}

bool sn_widen_half_floats(sn_planning *planning, sn_node *node)
{
    if (!is_half(sn_node_input(node, 0)) || !gains_from_widening(node))
        return false;
    for (int i = 0; i < node->in_count; i++)
        if (is_half(node->in[i]))
            sn_node_set_input(node, i, widened(planning, node, node->in[i]));
    for (int i = 0; i < node->out_count; i++)
        if (is_half(node->out[i]))
            narrow_output(planning, node, i);
    return true;
}
