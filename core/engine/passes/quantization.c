/* Recognising quantizers, and making formulas of them. */
#include "core/engine/passes/quantization.h"

#include <math.h>
#include <string.h>

#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/quant/quant.h"
#include "core/engine/tensor/convert.h"

double sn_entry_of(const sn_value *list, int64_t index)
{
    if (!list)
        return 0;
    uint64_t element = 0;
    const sn_tensor one = { .type = list->tensor.type, .data = &element };
    memcpy(&element, sn_element(&list->tensor, sn_count(&list->tensor) > 1 ? index : 0),
           sn_type_size(one.type));
    return sn_double_at(&one, 0);
}

static bool read_quantization(const sn_node *node, const sn_value *bytes, const sn_value *real,
                              sn_quantization *out)
{
    const sn_quantize_params *params = node->params;
    const sn_value *scale = node->in[1], *zero = sn_node_input(node, 2);
    if (!bytes || !real || !sn_node_is_static(node) || !sn_holds_bytes(bytes) ||
        real->tensor.type != SN_FLOAT32 || sn_count(&real->tensor) == 0)
        return false;
    if (!sn_is_constant(scale) || scale->tensor.type != SN_FLOAT32 ||
        (zero && (!sn_is_constant(zero) || zero->tensor.type != bytes->tensor.type)))
        return false;
    const int64_t count = sn_count(&scale->tensor);
    const int axis = (int)(params->axis + (params->axis < 0 ? real->tensor.rank : 0));
    *out = (sn_quantization){ scale, zero, bytes->tensor.type, count > 1 ? axis : -1 };
    if (count > 1 && params->block_size > 0)
        return false;
    /* With a huge scale, the kernels would not agree on what infinity less infinity becomes. */
    for (int64_t i = 0; i < count; i++) {
        const float entry = (float)sn_entry_of(scale, i);
        if (entry < 0 || !isnormal(entry) || !isfinite(entry * UINT8_MAX))
            return false;
    }
    return true;
}

bool sn_is_quantizer(const sn_node *node, sn_quantization *quantization)
{
    if (!node || (node->op != &sn_op_quantize_linear && node->op != &sn_op_ms_quantize_linear))
        return false;
    const sn_quantize_params *params = node->params;
    return (params->precision == SN_NONE || params->precision == SN_FLOAT32) &&
           read_quantization(node, node->out[0], node->in[0], quantization);
}

bool sn_is_dequantizer(const sn_node *node, sn_quantization *quantization)
{
    if (!node || (node->op != &sn_op_dequantize_linear && node->op != &sn_op_ms_dequantize_linear))
        return false;
    return read_quantization(node, node->in[0], node->out[0], quantization);
}

bool sn_widens_bytes(const sn_node *node)
{
    return node->op == &sn_op_cast && sn_holds_bytes(node->in[0]) && node->out[0] &&
           node->out[0]->tensor.type == SN_INT32 && node->in[0]->tensor.rank >= 2;
}

static bool read_clamp(sn_planning *planning, const sn_node *node, double *low, double *high)
{
    *low = 0;
    *high = INFINITY;
    return node->op == &sn_op_relu ||
           (sn_is_constant_clip(planning, node, low, high) && *low <= *high);
}

sn_value *sn_before_rounding(sn_planning *planning, const sn_node *quantizer,
                             const sn_quantization *quantization, float *low, float *high)
{
    sn_value *real = quantizer->in[0];
    const float lowest = quantization->type == SN_INT8 ? INT8_MIN : 0, highest = lowest + UINT8_MAX;
    double real_low = 0, real_high = 0;
    *low = lowest;
    *high = highest;
    if (quantization->axis >= 0 || real->use_count > 1 || !real->producer ||
        !read_clamp(planning, real->producer, &real_low, &real_high))
        return real;
    const float scale = (float)sn_entry_of(quantization->scale, 0);
    const float zero = (float)sn_entry_of(quantization->zero, 0);
    *low = fminf(fmaxf(rintf((float)real_low / scale) + zero, lowest), highest);
    *high = fminf(fmaxf(rintf((float)real_high / scale) + zero, lowest), highest);
    return real->producer->in[0];
}

/* The scales or zero points as float32, in a shape that broadcasts along their axis. */
static sn_value *as_formula_input(sn_planning *planning, const sn_value *list, int axis, int rank)
{
    const int64_t count = list ? sn_count(&list->tensor) : 1;
    float *values = sn_arena_array(planning->arena, count, sizeof *values);
    bool varies = false;
    for (int64_t i = 0; values && i < count; i++) {
        values[i] = (float)sn_entry_of(list, i);
        varies |= values[i] != values[0];
    }
    sn_tensor shape = { .rank = varies ? rank - axis : 0 };
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i == 0 ? count : 1;
    return sn_add_floats(planning, &shape, values);
}

bool sn_make_quantization_formula(sn_planning *planning, sn_node *node)
{
    sn_quantization q;
    sn_term term = { .code = SN_TERM_DEQUANTIZE };
    sn_value *x = sn_node_input(node, 0);
    if (sn_is_quantizer(node, &q)) {
        term.code = SN_TERM_QUANTIZE;
        x = sn_before_rounding(planning, node, &q, &term.p, &term.q);
    } else if (!sn_is_dequantizer(node, &q)) {
        return false;
    }
    sn_draft draft = { 0 };
    term.operands[0] = sn_draft_input(&draft, x);
    term.operands[1] =
        sn_draft_input(&draft, as_formula_input(planning, q.scale, q.axis, x->tensor.rank));
    term.operands[2] =
        sn_draft_input(&draft, as_formula_input(planning, q.zero, q.axis, x->tensor.rank));
    sn_draft_append(&draft, term);
    return sn_replace_with_draft(planning, node, &draft, node->ops);
}
