/* Convolutions and matrix products of quantized tensors become integer GEMMs. They come in two
 * forms: a float32 product of DequantizeLinears, and the int32 product of Sub(Cast(bytes), zero)
 * that QLinearConv, MatMulInteger and their kin expand to. */
#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/quant/quant.h"
#include "core/engine/passes/quantization.h"
#include "core/engine/passes/subpixel.h"

enum {
    LARGEST_TERM = UINT8_MAX * UINT8_MAX,
    MOST_TERMS = INT32_MAX / LARGEST_TERM,
    HIGHEST_CONV_RANK = 5,
    LARGEST_EXACT_SUM = 1 << 24, /* in float32 */
    /* With the sum of SN_MOST_BYTE_TAPS, it stays below 2^24. */
    LARGEST_DEPTHWISE_BIAS = 1 << 22,
};

/* Whether the list, broadcast to `whole`, varies along `axis` at most. */
static bool varies_only_along(const sn_tensor *list, const sn_tensor *whole, int axis)
{
    const int own_axis = axis - (whole->rank - list->rank);
    const int64_t count = sn_count(list);
    return list->rank <= whole->rank &&
           (count == 1 || (own_axis >= 0 && list->dims[own_axis] == count));
}

/* A quantized tensor. The scale and the zero point may be NULL. */
typedef struct {
    sn_value *bytes, *scale, *zero;
} operand;

static bool is_known(const sn_value *optional)
{
    return !optional || sn_is_constant(optional);
}

/* Matches DequantizeLinear with one scale, or one for each index along `axis`. */
static bool match_dequantized(const sn_value *value, int axis, operand *out)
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

/* Matches Cast(bytes) - zero, where the zero point varies along `axis` at most. */
static bool match_centred(const sn_value *value, int axis, operand *out)
{
    const sn_node *sub = sn_producer_if(value, &sn_op_sub);
    const sn_node *cast = sn_producer_if(sub ? sub->in[0] : value, &sn_op_cast);
    if (!cast || !sn_same_shape(&cast->in[0]->tensor, &value->tensor))
        return false;
    *out = (operand){ cast->in[0], NULL, sub ? sub->in[1] : NULL };
    return !sub || (sub->opset >= 7 && varies_only_along(&out->zero->tensor, &value->tensor, axis));
}

static bool is_byte_of(sn_type type, double x)
{
    return type == SN_INT8 ? x >= INT8_MIN && x <= INT8_MAX : x >= 0 && x <= UINT8_MAX;
}

/* `axis` is the one along which its quantization may vary, or -1. */
static bool match_input(const sn_value *value, int axis, operand *x)
{
    sn_quantization quantization;
    if (sn_is_dequantizer(value->producer, &quantization))
        return match_dequantized(value, axis, x);
    if (value->tensor.type != SN_INT32 || !match_centred(value, -1, x) || !sn_holds_bytes(x->bytes))
        return false;
    const sn_type type = x->bytes->tensor.type;
    if (is_known(x->zero))
        return !x->zero || is_byte_of(type, sn_entry_of(x->zero, 0));
    /* Dynamic quantization finds the zero point as it runs. */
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

/* `axis` is that of the columns, and becomes their axis in w->bytes. */
static bool match_weights(sn_planning *planning, sn_value *value, int *axis, operand *w)
{
    value = before_transposing(planning, value, axis);
    const bool is_matched = value->tensor.type == SN_INT32 ? match_centred(value, *axis, w)
                                                           : match_dequantized(value, *axis, w);
    if (!is_matched)
        return false;
    w->bytes = before_transposing(planning, w->bytes, axis);
    return sn_is_constant(w->bytes) && sn_holds_bytes(w->bytes) && is_known(w->zero);
}

/* An integer GEMM while it is put together, with columns that can be changed. */
typedef struct {
    sn_fused_gemm gemm;
    sn_integer_gemm *integer;
    int64_t cols, terms;
    int32_t *integer_bias;
    float *scale, *bias;
} draft;

/* Copies the columns of `gemm`, so that a rule can still give up after changing them. */
static bool open_draft(sn_arena *arena, const sn_fused_gemm *gemm, const sn_tensor *weights,
                       int col_axis, draft *d)
{
    const int64_t cols = weights->dims[col_axis];
    *d = (draft){
        .gemm = *gemm,
        .integer = sn_arena_copy(arena, gemm->integer, sizeof *gemm->integer),
        .cols = cols,
        .terms = sn_count(weights) / cols,
        .integer_bias = sn_arena_array(arena, cols, sizeof(int32_t)),
        .scale = sn_arena_array(arena, cols, sizeof(float)),
        .bias = sn_arena_array(arena, cols, sizeof(float)),
    };
    if (arena->failed)
        return false;
    for (int64_t col = 0; col < cols; col++) {
        d->integer_bias[col] = gemm->integer->bias ? gemm->integer->bias[col] : 0;
        d->scale[col] = gemm->scale ? gemm->scale[col] : 1;
        d->bias[col] = gemm->bias ? gemm->bias[col] : 0;
    }
    return true;
}

static const sn_fused_gemm *close_draft(draft *d)
{
    d->integer->bias = d->integer_bias;
    d->gemm.integer = d->integer;
    d->gemm.scale = d->scale;
    d->gemm.bias = NULL;
    for (int64_t col = 0; col < d->cols; col++)
        if (d->bias[col] != 0)
            d->gemm.bias = d->bias;
    return &d->gemm;
}

static bool fill_columns(sn_arena *arena, operand x, operand w, draft *d)
{
    const bool varies = x.zero && sn_count(&x.zero->tensor) > 1;
    int32_t *weight_zeros = sn_arena_array(arena, d->cols, sizeof(int32_t));
    int32_t *input_zeros = sn_arena_array(arena, varies ? d->cols : 1, sizeof(int32_t));
    const int32_t shift = x.bytes->tensor.type == SN_INT8 ? 128 : 0;
    for (int64_t col = 0; col < d->cols && !arena->failed; col++) {
        const double zero = sn_entry_of(w.zero, col);
        if (x.scale)
            d->scale[col] = (float)sn_entry_of(x.scale, col) * (float)sn_entry_of(w.scale, col);
        if (!is_byte_of(w.bytes->tensor.type, zero) || !isfinite(d->scale[col]))
            return false;
        weight_zeros[col] = (int32_t)zero;
        if (is_known(x.zero) && (col == 0 || varies))
            input_zeros[col] = (int32_t)sn_entry_of(x.zero, col) + shift;
    }
    d->integer->weight_zeros = weight_zeros;
    d->integer->input_zeros = input_zeros;
    d->integer->has_zero_for_each_channel = varies;
    return !arena->failed;
}

/* Matches a bias that is a constant, or a dequantized one. */
static bool match_bias(sn_value *value, operand *bias)
{
    *bias = (operand){ value, NULL, NULL };
    if (sn_is_constant(value))
        return true;
    return match_dequantized(value, value->tensor.rank - 1, bias) && sn_is_constant(bias->bytes) &&
           (sn_holds_bytes(bias->bytes) || bias->bytes->tensor.type == SN_INT32);
}

/* A bias in the units of the sums joins them, and stays exact. Any other is added as a float. */
static bool add_bias(draft *d, operand bias, sn_type result)
{
    const double room = INT32_MAX - (double)d->terms * LARGEST_TERM;
    for (int64_t col = 0; col < d->cols; col++) {
        const double units = sn_entry_of(bias.bytes, col) - sn_entry_of(bias.zero, col);
        const float scale = bias.scale ? (float)sn_entry_of(bias.scale, col) : 1;
        const bool has_same_units =
            bias.scale && fabsf(scale - d->scale[col]) <= 0x1p-22F * fabsf(scale);
        if (result == SN_INT32)
            d->integer_bias[col] =
                (int32_t)((uint32_t)d->integer_bias[col] + (uint32_t)(int64_t)units);
        else if (has_same_units && fabs(units + d->integer_bias[col]) <= room)
            d->integer_bias[col] += (int32_t)units;
        else
            d->bias[col] += (float)units * scale;
        if (!isfinite(d->bias[col]))
            return false;
    }
    return true;
}

static bool read_window(sn_planning *planning, const sn_node *node, sn_fused_gemm *gemm)
{
    const int rank = node->in[1]->tensor.rank;
    if (node->op == &sn_op_mat_mul)
        return rank == 2;
    sn_call call;
    gemm->groups = ((const sn_window_params *)node->params)->group;
    if (rank > HIGHEST_CONV_RANK || !sn_inspect(planning, node, &call))
        return false;
    if (node->op == &sn_op_conv)
        return sn_conv_window(&call, &gemm->window) == SN_OK;
    return gemm->groups == 1 && node->out[0]->tensor.type == SN_FLOAT32 &&
           sn_conv_transpose_window(&call, &gemm->window) == SN_OK &&
           sn_has_integer_subpixel_form(&gemm->window);
}

static bool is_depthwise(const sn_node *node, const sn_fused_gemm *gemm)
{
    const sn_tensor *weights = &node->in[1]->tensor;
    return gemm->groups > 1 && gemm->groups == weights->dims[0] && weights->dims[1] == 1;
}

/* The kernels take uint8. Adding 128 moves a byte there, and its zero point with it. */
static sn_value *as_unsigned(sn_planning *planning, sn_node *reader, sn_value *bytes)
{
    if (bytes->tensor.type == SN_UINT8)
        return bytes;
    sn_tensor shape = bytes->tensor;
    shape.type = SN_UINT8;
    sn_value *const in[] = { bytes, sn_add_scalar(planning, 128) };
    return sn_insert_before(planning, reader, &sn_op_formula, &sn_formula_that_adds, in, 2, &shape);
}

static const sn_op *fused_op_of(const sn_op *op)
{
    if (op == &sn_op_conv)
        return &sn_op_fused_conv;
    if (op == &sn_op_conv_transpose)
        return &sn_op_fused_conv_transpose;
    return op == &sn_op_mat_mul ? &sn_op_fused_mat_mul : NULL;
}

bool sn_make_integer_gemm(sn_planning *planning, sn_node *node)
{
    const bool is_conv = node->op == &sn_op_conv;
    if (!fused_op_of(node->op) || !node->out[0])
        return false;
    const sn_tensor *result = &node->out[0]->tensor;
    sn_integer_gemm integer = { 0 };
    sn_fused_gemm gemm = { .groups = 1, .integer = &integer, .epilogue.input_count = 1 };
    operand x, w, bias;
    int axis = is_conv ? 0 : 1;
    if (sn_count(result) == 0 || sn_count(&node->in[0]->tensor) == 0 ||
        !read_window(planning, node, &gemm) ||
        !match_input(node->in[0], is_depthwise(node, &gemm) ? 1 : -1, &x) ||
        !match_weights(planning, node->in[1], &axis, &w))
        return false;
    integer.is_transposed = !is_conv && axis == 0;
    draft d;
    if (!open_draft(planning->arena, &gemm, &w.bytes->tensor, axis, &d) || d.terms > MOST_TERMS ||
        !fill_columns(planning->arena, x, w, &d))
        return false;
    sn_value *bias_input = sn_node_input(node, 2);
    if (bias_input && !(match_bias(bias_input, &bias) && add_bias(&d, bias, result->type)))
        return false;
    if (is_conv && is_known(x.zero) && !d.integer->has_zero_for_each_channel)
        x.bytes = sn_absorb_padding(planning, x.bytes, sn_entry_of(x.zero, 0), &d.gemm.window);
    sn_value *const in[] = { as_unsigned(planning, node, x.bytes), w.bytes,
                             is_known(x.zero) ? NULL : x.zero };
    return sn_replace_node(planning, node, fused_op_of(node->op), close_draft(&d), in,
                           SN_COUNT_OF(in), node->ops);
}

/* How far a byte can be from its zero point. */
static double largest_magnitude(operand x)
{
    if (!is_known(x.zero))
        return UINT8_MAX;
    const double zero = sn_entry_of(x.zero, 0) + (x.bytes->tensor.type == SN_INT8 ? 128 : 0);
    return fmax(zero, UINT8_MAX - zero);
}

static sn_value *as_floats(sn_planning *planning, sn_node *reader, sn_value *integers)
{
    const sn_cast_params params = { .to = SN_FLOAT32 };
    sn_tensor shape = integers->tensor;
    shape.type = SN_FLOAT32;
    return sn_insert_before(planning, reader, &sn_op_cast, &params, &integers, 1, &shape);
}

/* An int32 product of bytes that has no weights to pack, as in attention, takes the float kernels
 * if every sum is small enough for float32 to hold exactly. */
bool sn_multiply_bytes_in_floats(sn_planning *planning, sn_node *node)
{
    operand a, b;
    if (node->op != &sn_op_mat_mul || !node->out[0] || node->out[0]->tensor.type != SN_INT32 ||
        !match_input(node->in[0], -1, &a) || !match_input(node->in[1], -1, &b))
        return false;
    const double terms = (double)sn_dim(&node->in[0]->tensor, -1);
    if (terms * largest_magnitude(a) * largest_magnitude(b) > LARGEST_EXACT_SUM)
        return false;
    sn_value *const in[] = { as_floats(planning, node, node->in[0]),
                             as_floats(planning, node, node->in[1]) };
    if (!in[0] || !in[1])
        return false;
    sn_tensor shape = node->out[0]->tensor;
    shape.type = SN_FLOAT32;
    sn_value *sums = sn_insert_before(planning, node, node->op, node->params, in, 2, &shape);
    const sn_cast_params params = { .to = SN_INT32 };
    return sums && sn_replace_node(planning, node, &sn_op_cast, &params, &sums, 1, node->ops);
}

/* The value's producer, if that is an integer GEMM with no epilogue. */
static const sn_node *open_gemm(sn_arena *arena, const sn_value *value, draft *d)
{
    const sn_node *node = value->producer;
    const sn_fused_gemm *gemm = sn_is_fused_gemm(node) ? node->params : NULL;
    if (!gemm || !gemm->integer || gemm->epilogue.term_count > 0 || value->use_count > 1)
        return NULL;
    const int col_axis = node->op != &sn_op_fused_conv && !gemm->integer->is_transposed;
    return open_draft(arena, gemm, &node->in[1]->tensor, col_axis, d) ? node : NULL;
}

/* Multiplies the result by `factors`, if given, and divides it by `divisor`. */
static bool rescale(draft *d, const sn_value *factors, float divisor)
{
    for (int64_t col = 0; col < d->cols; col++) {
        const float factor = factors ? (float)sn_entry_of(factors, col) : 1;
        d->scale[col] = d->scale[col] * factor / divisor;
        d->bias[col] = d->bias[col] * factor / divisor;
        if (!isfinite(d->scale[col]) || !isfinite(d->bias[col]))
            return false;
    }
    return true;
}

static bool take_arithmetic(sn_planning *planning, sn_node *node, int side)
{
    draft d;
    const sn_node *old = open_gemm(planning->arena, node->in[side], &d);
    if (!old || node->opset < 7)
        return false;
    sn_value *other = node->in[1 - side];
    const sn_tensor *result = &old->out[0]->tensor;
    const int axis = old->op == &sn_op_fused_mat_mul ? result->rank - 1 : 1;
    if (!sn_same_shape(result, &node->out[0]->tensor) ||
        !varies_only_along(&other->tensor, result, axis))
        return false;
    operand bias;
    const bool is_taken =
        node->op == &sn_op_add
            ? match_bias(other, &bias) && add_bias(&d, bias, result->type)
            : result->type == SN_FLOAT32 && sn_is_constant(other) && rescale(&d, other, 1);
    return is_taken && sn_replace_with_gemm(planning, node, old, close_draft(&d), NULL);
}

/* The quantizer's scale joins the GEMM's own, so that only its rounding is left. */
static bool take_quantizer(sn_planning *planning, sn_node *node, const sn_quantization *q)
{
    draft d;
    sn_term rounding = { SN_TERM_QUANTIZE, { 0, 1, 2 }, 0, 0 };
    const sn_value *real = sn_before_rounding(planning, node, q, &rounding.p, &rounding.q);
    const sn_node *old = open_gemm(planning->arena, real, &d);
    if (!old || !rescale(&d, NULL, (float)sn_entry_of(q->scale, 0)))
        return false;
    sn_value *const extras[] = { NULL, sn_add_scalar(planning, 1),
                                 sn_add_scalar(planning, (float)sn_entry_of(q->zero, 0)) };
    d.gemm.epilogue = (sn_formula){ SN_COUNT_OF(extras), 1, { rounding } };
    return sn_replace_with_gemm(planning, node, old, close_draft(&d), extras);
}

/* An integer GEMM takes in the Cast to float32, the constant Mul and Add, and the quantizer that
 * follow it. */
bool sn_extend_integer_gemm(sn_planning *planning, sn_node *node)
{
    sn_quantization quantization;
    if (sn_is_quantizer(node, &quantization))
        return quantization.axis < 0 && take_quantizer(planning, node, &quantization);
    if ((node->op == &sn_op_add || node->op == &sn_op_mul) && node->out[0])
        return take_arithmetic(planning, node, 0) || take_arithmetic(planning, node, 1);
    if (node->op != &sn_op_cast || !node->out[0] || node->out[0]->tensor.type != SN_FLOAT32)
        return false;
    draft d;
    const sn_node *old = open_gemm(planning->arena, node->in[0], &d);
    return old && sn_replace_with_gemm(planning, node, old, close_draft(&d), NULL);
}

/* The depthwise kernel sums in floats. A bias too large for that to be exact is added afterwards.
 */
bool sn_limit_depthwise_bias(sn_planning *planning, sn_node *node)
{
    const sn_fused_gemm *gemm = node->op == &sn_op_fused_conv ? node->params : NULL;
    draft d;
    if (!gemm || !gemm->integer || !is_depthwise(node, gemm) ||
        node->out[0]->tensor.type == SN_INT32 ||
        !open_draft(planning->arena, gemm, &node->in[1]->tensor, 0, &d))
        return false;
    bool is_changed = false;
    for (int64_t col = 0; col < d.cols; col++)
        if (llabs(d.integer_bias[col]) > LARGEST_DEPTHWISE_BIAS) {
            d.bias[col] += (float)d.integer_bias[col] * d.scale[col];
            d.integer_bias[col] = 0;
            is_changed = true;
        }
    return is_changed && sn_replace_node(planning, node, node->op, close_draft(&d), node->in,
                                         node->in_count, node->ops);
}
