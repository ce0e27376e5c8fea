/* Keeping quantized tensors in bytes. Dequantizers sink below the operators that only move or
 * choose elements, quantizers rise above them, and where the two meet they cancel or become one
 * table. */
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/passes/fold.h"
#include "core/engine/passes/quantization.h"

enum { FARTHEST_RISE = 16 };

static sn_value *add_byte(sn_planning *planning, const sn_tensor *shape, sn_type type,
                          const sn_value *source, int shift)
{
    sn_tensor tensor = *shape;
    uint8_t *bytes = sn_arena_array(planning->arena, sn_count(shape), 1);
    for (int64_t i = 0; bytes && i < sn_count(shape); i++)
        bytes[i] = (uint8_t)((int)sn_entry_of(source, i) + shift);
    tensor.type = type;
    tensor.data = bytes;
    tensor.storage = NULL;
    return bytes ? sn_graph_add_constant(planning->graph, "", &tensor) : NULL;
}

static void shift_zero_point(sn_planning *planning, sn_node *node)
{
    const sn_value *zero = node->in[2];
    sn_node_set_input(node, 2, add_byte(planning, &zero->tensor, SN_UINT8, zero, 128));
}

/* Dequantize(Quantize(x)) in int8  =>  the same in uint8, which the GEMM kernels read as it is. */
bool sn_prefer_unsigned_bytes(sn_planning *planning, sn_node *node)
{
    sn_quantization q;
    if (!sn_is_quantizer(node, &q) || q.type != SN_INT8 || !q.zero || sn_is_constant(node->in[0]))
        return false;
    sn_value *bytes = node->out[0];
    int readers = 0;
    for (const sn_use *use = bytes->uses; use; use = use->next, readers++)
        if (!sn_is_dequantizer(use->node, &q) || !q.zero)
            return false;
    if (readers < bytes->use_count)
        return false;
    bytes->tensor.type = SN_UINT8;
    shift_zero_point(planning, node);
    for (const sn_use *use = bytes->uses; use; use = use->next)
        shift_zero_point(planning, use->node);
    return true;
}

static bool are_equal(const sn_quantization *a, const sn_quantization *b)
{
    return a->axis < 0 && b->axis < 0 && a->type == b->type &&
           sn_entry_of(a->scale, 0) == sn_entry_of(b->scale, 0) &&
           sn_entry_of(a->zero, 0) == sn_entry_of(b->zero, 0);
}

/* Whether the value comes from a dequantizer with one scale, of bytes that are not weights. */
static bool is_dequantized(const sn_value *value, sn_quantization *q)
{
    return value && sn_is_dequantizer(value->producer, q) && q->axis < 0 &&
           !sn_is_constant(value->producer->in[0]);
}

static bool has_one_quantization(const sn_node *concat, const sn_quantization *q)
{
    sn_quantization own;
    for (int i = 1; i < concat->in_count; i++)
        if (!is_dequantized(concat->in[i], &own) || !are_equal(q, &own))
            return false;
    return true;
}

static bool pads_with_zeros(sn_planning *planning, const sn_node *node)
{
    sn_call call;
    if (node->op != &sn_op_pad || node->opset < 11 || node->in_count > 3 ||
        !sn_inspect(planning, node, &call))
        return false;
    const bool has_known_value = !sn_node_input(node, 2) || sn_is_constant(node->in[2]);
    return sn_pad_resolve(&call).mode == SN_PAD_CONSTANT && has_known_value &&
           sn_pad_value(&call) == 0;
}

/* Pad(Dequantize(x), 0)  =>  Dequantize(Pad(x, zero point)) */
static bool pad_bytes(sn_planning *planning, sn_node *pad, const sn_quantization *q)
{
    const sn_node *source = pad->in[0]->producer;
    const sn_tensor scalar = { .rank = 0 };
    sn_tensor shape = pad->out[0]->tensor;
    shape.type = q->type;
    sn_value *const in[] = { source->in[0], pad->in[1],
                             add_byte(planning, &scalar, q->type, q->zero, 0) };
    sn_value *const padded[] = { sn_insert_before(planning, pad, pad->op, pad->params, in, 3,
                                                  &shape),
                                 source->in[1], sn_node_input(source, 2) };
    return padded[0] &&
           sn_replace_node(planning, pad, source->op, source->params, padded, 3, source->ops);
}

/* Move(Dequantize(x))  =>  Dequantize(Move(x)) */
bool sn_sink_dequantizer(sn_planning *planning, sn_node *node)
{
    sn_quantization q;
    if (!is_dequantized(sn_node_input(node, 0), &q) || !sn_is_float_node(node))
        return false;
    if (pads_with_zeros(planning, node))
        return pad_bytes(planning, node, &q);
    const bool is_concat = node->op == &sn_op_concat;
    if (!sn_only_selects(planning, node) || (is_concat && !has_one_quantization(node, &q)))
        return false;
    const sn_node *source = node->in[0]->producer;
    sn_value *const parameters[] = { source->in[1], sn_node_input(source, 2) };
    for (int i = 0; i < node->out_count; i++)
        if (node->out[i])
            sn_convert_output(planning, node, i, q.type, source, parameters);
    for (int i = 0; i < (is_concat ? node->in_count : 1); i++)
        sn_set_input(planning, node, i, node->in[i]->producer->in[0]);
    return true;
}

static bool cancel(sn_planning *planning, sn_node *quantizer, const sn_quantization *q)
{
    sn_quantization own;
    if (!is_dequantized(quantizer->in[0], &own) || !are_equal(q, &own))
        return false;
    sn_value *bytes = quantizer->in[0]->producer->in[0], *same = quantizer->out[0];
    while (same->uses)
        sn_node_set_input(same->uses->node, (int)(same->uses - same->uses->node->in_uses), bytes);
    /* An output of the graph still needs a value of its own. */
    if (same->use_count > 0)
        return sn_replace_node(planning, quantizer, &sn_op_reshaped, NULL, &bytes, 1,
                               quantizer->ops);
    sn_remove_with_feeders(planning, quantizer);
    return true;
}

/* Rising above a Slice would mean more elements to quantize. */
static bool can_rise_above(sn_planning *planning, const sn_node *node)
{
    if (!node || !sn_is_float_node(node) || node->out_count > 1 || node->out[0]->use_count > 1 ||
        !sn_only_selects(planning, node))
        return false;
    return node->op == &sn_op_concat ||
           (node->op != &sn_op_slice && node->op != &sn_op_gather && node->in[0]->use_count == 1 &&
            !sn_will_be_constant(node->in[0]));
}

static bool hoist(sn_planning *planning, sn_node *quantizer, int depth)
{
    sn_quantization q;
    if (!sn_is_quantizer(quantizer, &q) || q.axis >= 0)
        return false;
    if (cancel(planning, quantizer, &q))
        return true;
    sn_node *mover = quantizer->in[0]->producer;
    if (depth == FARTHEST_RISE || !can_rise_above(planning, mover))
        return false;
    sn_value **in =
        sn_arena_copy(planning->arena, mover->in, (size_t)mover->in_count * sizeof(void *));
    const int count = mover->op == &sn_op_concat ? mover->in_count : 1;
    for (int i = 0; i < count && !planning->arena->failed; i++) {
        sn_tensor shape = in[i]->tensor;
        shape.type = q.type;
        sn_value *const own[] = { in[i], quantizer->in[1], sn_node_input(quantizer, 2) };
        in[i] =
            sn_insert_before(planning, quantizer, quantizer->op, quantizer->params, own, 3, &shape);
    }
    const int opset = mover->opset;
    sn_node *moved = planning->arena->failed
                         ? NULL
                         : sn_replace_node(planning, quantizer, mover->op, mover->params, in,
                                           mover->in_count, mover->ops);
    if (!moved)
        return false;
    moved->opset = opset;
    for (int i = 0; i < count; i++)
        hoist(planning, moved->in[i]->producer, depth + 1);
    return true;
}

/* Quantize(Move(x))  =>  Move(Quantize(x)),  and  Quantize(Dequantize(x))  =>  x */
bool sn_hoist_quantizer(sn_planning *planning, sn_node *node)
{
    return hoist(planning, node, 0);
}

/* Mean(Dequantize(x))  =>  Dequantize(Mean(x)), once the dequantizer is a formula. */
bool sn_average_bytes(sn_planning *planning, sn_node *node)
{
    const sn_node *source = sn_producer_if(sn_node_input(node, 0), &sn_op_formula);
    if (!source || !sn_only_dequantizes(source) || source->in[0]->tensor.type != SN_UINT8 ||
        !sn_averages_pixels(planning, node, false))
        return false;
    sn_value *parameters[2] = { 0 };
    const int rank = node->in[0]->tensor.rank;
    for (int i = 1; i < source->in_count; i++) {
        const int own_rank = source->in[i]->tensor.rank;
        if (own_rank > 0 && (own_rank != rank - 1 || node->out[0]->tensor.rank != rank))
            return false;
        parameters[i - 1] = source->in[i];
    }
    sn_convert_output(planning, node, 0, SN_FLOAT32, source, parameters);
    sn_set_input(planning, node, 0, source->in[0]);
    return true;
}
