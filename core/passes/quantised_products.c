/* Convolutions and matrix products of quantised tensors become integer products. They come in two
 * forms: a float32 product of DequantizeLinears, and the int32 product of Sub(Cast(levels), zero)
 * that QLinearConv, MatMulInteger and their kin expand to. */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/ops/elementwise/elementwise.h"
#include "core/ops/matrix/matrix.h"
#include "core/ops/move/move.h"
#include "core/ops/quant/quant.h"
#include "core/passes/quantised.h"
#include "core/tensor/convert.h"

const sn_op sn_op_integer_conv = { .name = "Conv", .params_size = sizeof(sn_integer_product) };
const sn_op sn_op_integer_mat_mul = { .name = "MatMul", .params_size = sizeof(sn_integer_product) };

enum {
    LARGEST_TERM = UINT8_MAX * UINT8_MAX,
    MOST_TERMS = INT32_MAX / LARGEST_TERM,
    HIGHEST_CONV_RANK = 5,
};

/* Constants may be unaligned. One with a single element stands for every column. */
static double entry_of(const sn_value *list, int64_t col)
{
    uint64_t element = 0;
    const sn_tensor one = { .type = list->tensor.type, .data = &element };
    memcpy(&element, sn_element(&list->tensor, sn_count(&list->tensor) > 1 ? col : 0),
           sn_type_size(one.type));
    return sn_double_at(&one, 0);
}

/* Whether the list, broadcast to `whole`, varies along `axis` at most. */
static bool varies_only_along(const sn_tensor *list, const sn_tensor *whole, int axis)
{
    const int own_axis = axis - (whole->rank - list->rank);
    const int64_t count = sn_count(list);
    return list->rank <= whole->rank &&
           (count == 1 || (own_axis >= 0 && list->dims[own_axis] == count));
}

/* A quantised tensor. The scale and the zero point may be NULL. */
typedef struct {
    sn_value *levels, *scale, *zero;
} operand;

static bool is_known(const sn_value *optional)
{
    return !optional || sn_is_constant(optional);
}

/* Matches DequantizeLinear with one scale, or one for each index along `axis`. */
static bool match_dequantised(const sn_value *value, int axis, operand *out)
{
    const sn_node *node = sn_producer_if(value, &sn_op_dequantize_linear);
    if (!node || !sn_is_constant(node->in[1]) || node->in[1]->tensor.type != SN_FLOAT32)
        return false;
    const sn_quantize_params *params = node->params;
    const int64_t own_axis = params->axis + (params->axis < 0 ? value->tensor.rank : 0);
    *out = (operand){ node->in[0], node->in[1], sn_node_input(node, 2) };
    return is_known(out->zero) &&
           (sn_count(&out->scale->tensor) == 1 || (params->block_size <= 0 && own_axis == axis));
}

/* Matches Cast(levels) - zero, where the zero point varies along `axis` at most. */
static bool match_centred(const sn_value *value, int axis, operand *out)
{
    const sn_node *sub = sn_producer_if(value, &sn_op_sub);
    const sn_node *cast = sn_producer_if(sub ? sub->in[0] : value, &sn_op_cast);
    if (!cast || !sn_same_shape(&cast->in[0]->tensor, &value->tensor))
        return false;
    *out = (operand){ cast->in[0], NULL, sub ? sub->in[1] : NULL };
    return !sub || (sub->opset >= 7 && varies_only_along(&out->zero->tensor, &value->tensor, axis));
}

static bool is_level_of(sn_type type, double x)
{
    return type == SN_INT8 ? x >= INT8_MIN && x <= INT8_MAX : x >= 0 && x <= UINT8_MAX;
}

static bool match_input(const sn_value *value, operand *x)
{
    sn_levels levels;
    if (sn_is_dequantiser(value->producer, &levels))
        return match_dequantised(value, -1, x);
    if (value->tensor.type != SN_INT32 || !match_centred(value, -1, x) ||
        !sn_holds_levels(x->levels))
        return false;
    const sn_type type = x->levels->tensor.type;
    if (is_known(x->zero))
        return !x->zero || is_level_of(type, entry_of(x->zero, 0));
    /* Dynamic quantisation finds the zero point as it runs. */
    const sn_node *source = x->zero->producer;
    if (source && (source->op->flags & SN_OP_RESHAPES))
        source = source->in[0]->producer;
    if (!source || source->op != &sn_op_cast)
        return false;
    x->zero = source->in[0];
    return x->zero->tensor.type == type;
}

/* Looks through a Transpose that swaps the axes of a matrix, and swaps `axis` with it. */
static sn_value *before_transposing(sn_planning *planning, sn_value *value, int *axis)
{
    const sn_node *node = sn_producer_if(value, &sn_op_transpose);
    sn_call call;
    int order[SN_MAX_RANK];
    if (!node || value->tensor.rank != 2 || !sn_inspect(planning, node, &call))
        return value;
    sn_transpose_permutation(&call, order);
    *axis = order[*axis];
    return node->in[0];
}

/* `axis` is that of the columns, and becomes their axis in w->levels. */
static bool match_weights(sn_planning *planning, sn_value *value, int *axis, operand *w)
{
    value = before_transposing(planning, value, axis);
    const bool is_matched = value->tensor.type == SN_INT32 ? match_centred(value, *axis, w)
                                                           : match_dequantised(value, *axis, w);
    if (!is_matched)
        return false;
    w->levels = before_transposing(planning, w->levels, axis);
    return sn_is_constant(w->levels) && sn_holds_levels(w->levels) && is_known(w->zero);
}

static bool fill_columns(sn_arena *arena, operand x, operand w, sn_integer_product *product)
{
    const int64_t room = product->cols + SN_INT8_WIDEST_PANEL;
    product->weight_zeros = sn_arena_array(arena, room, sizeof(int32_t));
    product->bias = sn_arena_array(arena, room, sizeof(int32_t));
    product->scale = sn_arena_array(arena, room, sizeof(float));
    product->offset = sn_arena_array(arena, room, sizeof(float));
    for (int64_t col = 0; col < product->cols && !arena->failed; col++) {
        const double zero = w.zero ? entry_of(w.zero, col) : 0;
        product->weight_zeros[col] = (int32_t)zero;
        product->scale[col] =
            x.scale ? (float)entry_of(x.scale, 0) * (float)entry_of(w.scale, col) : 1;
        if (!is_level_of(w.levels->tensor.type, zero) || !isfinite(product->scale[col]))
            return false;
    }
    return !arena->failed;
}

/* Matches a bias that is a constant, or a dequantised one. */
static bool match_bias(sn_value *value, operand *bias)
{
    *bias = (operand){ value, NULL, NULL };
    if (sn_is_constant(value))
        return true;
    return match_dequantised(value, value->tensor.rank - 1, bias) && sn_is_constant(bias->levels) &&
           (sn_holds_levels(bias->levels) || bias->levels->tensor.type == SN_INT32);
}

/* A bias in the units of the sums joins them, and stays exact. Any other becomes an offset. */
static bool add_bias(sn_integer_product *product, operand bias, sn_type result)
{
    const double room = INT32_MAX - (double)(product->depth * product->window.taps) * LARGEST_TERM;
    for (int64_t col = 0; col < product->cols; col++) {
        const double level =
            entry_of(bias.levels, col) - (bias.zero ? entry_of(bias.zero, col) : 0);
        const float scale = bias.scale ? (float)entry_of(bias.scale, col) : 1;
        const bool has_same_units =
            bias.scale && fabsf(scale - product->scale[col]) <= 0x1p-22F * fabsf(scale);
        if (result == SN_INT32)
            product->bias[col] = (int32_t)((uint32_t)product->bias[col] + (uint32_t)(int64_t)level);
        else if (has_same_units && fabs(level + product->bias[col]) <= room)
            product->bias[col] += (int32_t)level;
        else
            product->offset[col] += (float)level * scale;
        if (!isfinite(product->offset[col]))
            return false;
    }
    return true;
}

static bool read_geometry(sn_planning *planning, const sn_node *node, sn_integer_product *product)
{
    const sn_tensor *w = &node->in[1]->tensor;
    if (node->op == &sn_op_mat_mul) {
        *product = (sn_integer_product){
            .window.taps = 1, .groups = 1, .cols = w->dims[1], .depth = w->dims[0]
        };
        return w->rank == 2;
    }
    sn_call call;
    *product = (sn_integer_product){ .groups = ((const sn_window_params *)node->params)->group,
                                     .cols = w->dims[0],
                                     .depth = w->dims[1] };
    return w->rank <= HIGHEST_CONV_RANK && sn_inspect(planning, node, &call) &&
           sn_conv_window(&call, &product->window) == SN_OK;
}

void sn_make_integer_product(sn_planning *planning, sn_node *node)
{
    const bool is_conv = node->op == &sn_op_conv;
    if ((!is_conv && node->op != &sn_op_mat_mul) || !node->out[0])
        return;
    const sn_tensor *result = &node->out[0]->tensor;
    sn_value *bias_input = sn_node_input(node, 2);
    sn_integer_product product;
    operand x, w, bias;
    int axis = is_conv ? 0 : 1;
    if (sn_count(result) == 0 || sn_count(&node->in[0]->tensor) == 0 ||
        !match_input(node->in[0], &x) || !read_geometry(planning, node, &product) ||
        !match_weights(planning, node->in[1], &axis, &w))
        return;
    const int64_t terms = product.depth * product.window.taps;
    product.col_stride = axis == 0 ? terms : 1;
    product.depth_stride = axis == 0 ? 1 : product.cols;
    if (terms > MOST_TERMS || !fill_columns(planning->arena, x, w, &product))
        return;
    if (bias_input && !(match_bias(bias_input, &bias) && add_bias(&product, bias, result->type)))
        return;
    sn_value *const in[] = { x.levels, w.levels, x.zero };
    sn_replace_node(planning, node, is_conv ? &sn_op_integer_conv : &sn_op_integer_mat_mul,
                    &product, in, x.zero ? 3 : 2, node->ops);
}

/* The integer product that makes the value for one reader only. `product` gets columns of its own,
 * so that a rule can still give up after changing them. */
static const sn_node *open_product(sn_arena *arena, const sn_value *value,
                                   sn_integer_product *product)
{
    const sn_node *node = value->producer;
    if (!node || (node->op != &sn_op_integer_conv && node->op != &sn_op_integer_mat_mul) ||
        value->use_count > 1 || sn_holds_levels(value))
        return NULL;
    *product = *(const sn_integer_product *)node->params;
    const size_t size = (size_t)(product->cols + SN_INT8_WIDEST_PANEL) * sizeof(float);
    product->bias = sn_arena_copy(arena, product->bias, size);
    product->scale = sn_arena_copy(arena, product->scale, size);
    product->offset = sn_arena_copy(arena, product->offset, size);
    return arena->failed ? NULL : node;
}

/* Multiplies the result by `factors`, if given, and divides it by `divisor`. */
static bool rescale(sn_integer_product *product, const sn_value *factors, float divisor)
{
    for (int64_t col = 0; col < product->cols; col++) {
        const float factor = factors ? (float)entry_of(factors, col) : 1;
        product->scale[col] = product->scale[col] * factor / divisor;
        product->offset[col] = product->offset[col] * factor / divisor;
        if (!isfinite(product->scale[col]) || !isfinite(product->offset[col]))
            return false;
    }
    return true;
}

static bool take_arithmetic(const sn_node *node, const sn_node *old, sn_value *other,
                            sn_integer_product *product)
{
    const sn_tensor *result = &old->out[0]->tensor;
    const int axis = old->op == &sn_op_integer_conv ? 1 : result->rank - 1;
    operand bias;
    if (node->opset < 7 || !sn_same_shape(result, &node->out[0]->tensor) ||
        !varies_only_along(&other->tensor, result, axis))
        return false;
    if (node->op == &sn_op_add)
        return match_bias(other, &bias) && add_bias(product, bias, result->type);
    return result->type == SN_FLOAT32 && sn_is_constant(other) && rescale(product, other, 1);
}

static void take_over(sn_planning *planning, sn_node *root, const sn_node *old,
                      const sn_integer_product *product)
{
    const char *name = old->name;
    const char *ops =
        strcmp(old->ops, root->ops) == 0 ? old->ops : sn_join_ops(planning, old->ops, root->ops);
    sn_node *node = sn_replace_node(planning, root, old->op, product, old->in, old->in_count, ops);
    if (node)
        node->name = name;
}

/* An integer product takes in the Cast to float32, the constant Mul and Add, and the quantiser that
 * follow it. */
void sn_extend_integer_product(sn_planning *planning, sn_node *node)
{
    sn_arena *arena = planning->arena;
    sn_integer_product product;
    sn_levels levels;
    if (node->op == &sn_op_cast && node->out[0] && node->out[0]->tensor.type == SN_FLOAT32) {
        const sn_node *old = open_product(arena, node->in[0], &product);
        if (old)
            take_over(planning, node, old, &product);
    } else if (sn_is_quantiser(node, &levels)) {
        sn_rounding rounding;
        const sn_value *real = sn_before_rounding(planning, node, levels, &rounding);
        const sn_node *old = open_product(arena, real, &product);
        product.rounding = rounding;
        if (old && rescale(&product, NULL, levels.scale))
            take_over(planning, node, old, &product);
    } else if ((node->op == &sn_op_add || node->op == &sn_op_mul) && node->out[0]) {
        for (int side = 0; side < 2; side++) {
            const sn_node *old = open_product(arena, node->in[side], &product);
            if (old && take_arithmetic(node, old, node->in[1 - side], &product)) {
                take_over(planning, node, old, &product);
                return;
            }
        }
    }
}
