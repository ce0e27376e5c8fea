/* Recognising quantisers, and the operators other than products that can work on levels. */
#include "core/passes/quantised.h"

#include <math.h>

#include "core/ops/elementwise/elementwise.h"
#include "core/ops/quant/quant.h"
#include "core/tensor/convert.h"

const sn_op sn_op_integer_add = { .name = "Add", .params_size = sizeof(sn_int8_sum) };
const sn_op sn_op_integer_max_pool = { .name = "MaxPool", .params_size = sizeof(sn_window) };

enum { HIGHEST_POOL_RANK = 5, MOST_POOL_TAPS = 1 << 16 };

static bool read_levels(const sn_node *node, const sn_value *quantised, const sn_value *real,
                        sn_levels *levels)
{
    const sn_value *zero = sn_node_input(node, 2);
    if (!quantised || !real || !sn_node_is_static(node) || !sn_holds_levels(quantised) ||
        real->tensor.type != SN_FLOAT32 || sn_count(&real->tensor) == 0)
        return false;
    if (zero && (!sn_is_constant(zero) || zero->tensor.type != quantised->tensor.type))
        return false;
    levels->zero = zero && sn_count(&zero->tensor) == 1 ? (int32_t)sn_int_at(&zero->tensor, 0) : 0;
    levels->is_signed = quantised->tensor.type == SN_INT8;
    return sn_is_scalar(node->in[1], &levels->scale) && levels->scale > 0 &&
           isfinite(levels->scale);
}

bool sn_is_quantiser(const sn_node *node, sn_levels *levels)
{
    if (!node || (node->op != &sn_op_quantize_linear && node->op != &sn_op_ms_quantize_linear))
        return false;
    const sn_quantize_params *params = node->params;
    return (params->precision == SN_NONE || params->precision == SN_FLOAT32) &&
           read_levels(node, node->out[0], node->in[0], levels);
}

bool sn_is_dequantiser(const sn_node *node, sn_levels *levels)
{
    if (!node || (node->op != &sn_op_dequantize_linear && node->op != &sn_op_ms_dequantize_linear))
        return false;
    return read_levels(node, node->in[0], node->out[0], levels);
}

sn_rounding sn_rounding_to(sn_levels levels)
{
    const int32_t low = (levels.is_signed ? INT8_MIN : 0) - levels.zero;
    return (sn_rounding){ (float)low, (float)(low + UINT8_MAX), levels.zero };
}

bool sn_widens_levels(const sn_node *node)
{
    return node->op == &sn_op_cast && sn_holds_levels(node->in[0]) && node->out[0] &&
           node->out[0]->tensor.type == SN_INT32 && node->in[0]->tensor.rank >= 2;
}

static bool read_clamp(sn_planning *planning, const sn_node *node, double *low, double *high)
{
    *low = 0;
    *high = INFINITY;
    return node->op == &sn_op_relu ||
           (sn_is_constant_clip(planning, node, low, high) && *low <= *high);
}

sn_value *sn_before_rounding(sn_planning *planning, const sn_node *quantiser, sn_levels levels,
                             sn_rounding *rounding)
{
    sn_value *real = quantiser->in[0];
    const sn_rounding whole = sn_rounding_to(levels);
    double low = 0, high = 0;
    *rounding = whole;
    if (real->use_count > 1 || !real->producer ||
        !read_clamp(planning, real->producer, &low, &high))
        return real;
    rounding->low = fminf(fmaxf((float)low / levels.scale, whole.low), whole.high);
    rounding->high = fminf(fmaxf((float)high / levels.scale, whole.low), whole.high);
    return real->producer->in[0];
}

static void make_max_pool(sn_planning *planning, sn_node *root, const sn_node *pool, sn_value *x)
{
    sn_call call;
    sn_window window;
    const bool wants_indices = pool->out_count > 1 && pool->out[1];
    if (wants_indices || x->tensor.rank > HIGHEST_POOL_RANK || sn_count(&x->tensor) == 0 ||
        sn_count(&root->out[0]->tensor) == 0 || !sn_inspect(planning, pool, &call))
        return;
    sn_pool_window(&call, &window);
    if (window.taps <= MOST_POOL_TAPS)
        sn_replace_node(planning, root, &sn_op_integer_max_pool, &window, &x, 1, pool->ops);
}

static void make_add(sn_planning *planning, sn_node *root, const sn_node *add, sn_int8_sum sum)
{
    const sn_node *a = add->in[0]->producer, *b = add->in[1]->producer;
    if (!sn_is_dequantiser(a, &sum.a) || !sn_is_dequantiser(b, &sum.b) ||
        !sn_same_shape(&a->in[0]->tensor, &b->in[0]->tensor))
        return;
    /* The kernels would not agree on what infinity less infinity becomes. */
    if (!isfinite(sum.a.scale * UINT8_MAX) || !isfinite(sum.b.scale * UINT8_MAX))
        return;
    sn_value *const in[] = { a->in[0], b->in[0] };
    sn_replace_node(planning, root, &sn_op_integer_add, &sum, in, 2, add->ops);
}

/* Whether dequantising by `node` and quantising to `levels` gives every level back. */
static bool is_undone_by(const sn_node *node, sn_levels levels)
{
    sn_levels own;
    return sn_is_dequantiser(node, &own) && own.scale == levels.scale && own.zero == levels.zero &&
           own.is_signed == levels.is_signed && isnormal(levels.scale) &&
           isfinite(levels.scale * UINT8_MAX);
}

/* Quantise(Add, MaxPool or Reshape(Dequantise)) works on the levels themselves. */
void sn_keep_levels(sn_planning *planning, sn_node *node)
{
    if (node->op == &sn_op_max_pool && node->out[0] && sn_holds_levels(node->in[0])) {
        make_max_pool(planning, node, node, node->in[0]);
        return;
    }
    sn_levels levels;
    if (!sn_is_quantiser(node, &levels))
        return;
    sn_int8_sum sum = { .scale = levels.scale };
    const sn_value *real = sn_before_rounding(planning, node, levels, &sum.rounding);
    const sn_node *inner = real->producer;
    if (!inner || real->use_count > 1 || inner->in_count == 0 || !inner->in[0])
        return;
    const sn_node *source = inner->in[0]->producer;
    const bool keeps_levels = real == node->in[0] && is_undone_by(source, levels);
    if (inner->op == &sn_op_add)
        make_add(planning, node, inner, sum);
    else if (keeps_levels && inner->op == &sn_op_max_pool)
        make_max_pool(planning, node, inner, source->in[0]);
    else if (keeps_levels && (inner->op->flags & SN_OP_RESHAPES) && !sn_is_constant(source->in[0]))
        sn_replace_node(planning, node, &sn_op_reshaped, NULL, source->in, 1, inner->ops);
}
