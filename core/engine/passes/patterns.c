/* Activations, normalizations and no-ops, as exporters spell them out. */
#include <math.h>

#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/ops/reduce/reduce.h"
#include "core/engine/passes/formulas.h"

static bool changes_nothing(const sn_node *node)
{
    if (!node || !(node->op->flags & (SN_OP_RESHAPES | SN_OP_CONVERTS)) || !sn_node_is_static(node))
        return false;
    const sn_value *x = node->in[0], *y = node->out[0];
    return x->known == SN_KNOWN_SHAPE && !x->is_deferred && y->known == SN_KNOWN_SHAPE &&
           x->tensor.type == y->tensor.type && sn_same_shape(&x->tensor, &y->tensor);
}

/* f(Identity(x))  =>  f(x), and so for Dropout, and a Cast or Reshape to what x already is. Some
 * exporters put one after every operator, which would hide each from the rules that follow. */
bool sn_skip_identity(sn_planning *planning, sn_node *node)
{
    bool has_skipped = false;
    for (int slot = 0; slot < node->in_count; slot++) {
        const sn_node *producer = node->in[slot] ? node->in[slot]->producer : NULL;
        if (changes_nothing(producer)) {
            sn_set_input(planning, node, slot, producer->in[0]);
            has_skipped = true;
        }
    }
    return has_skipped;
}

/* x, if the value is x with that operator and a constant near `wanted`. */
static sn_value *undo(const sn_value *value, const sn_op *op, float wanted)
{
    float scalar = 0;
    sn_value *x = sn_with_scalar(value, op, &scalar);
    return x && fabsf(scalar - wanted) <= 1e-6F * fabsf(wanted) ? x : NULL;
}

static sn_value *input_of(const sn_value *value, const sn_op *op)
{
    const sn_node *node = sn_producer_if(value, op);
    return node ? node->in[0] : NULL;
}

/* x, if the value is 1 + Erf(x / sqrt(2)). */
static sn_value *under_erf(const sn_value *value)
{
    const sn_value *scaled = input_of(undo(value, &sn_op_add, 1), &sn_op_erf);
    sn_value *x = undo(scaled, &sn_op_div, 1.41421356F);
    return x ? x : undo(scaled, &sn_op_mul, 0.707106781F);
}

/* x * (1 + Erf(x / sqrt(2))) * 0.5, with the half in any of the three places  =>  Gelu(x) */
bool sn_fuse_gelu(sn_planning *planning, sn_node *node)
{
    if (node->op != &sn_op_mul || !sn_is_float_node(node))
        return false;
    const sn_node *halved = sn_producer_if(undo(node->out[0], &sn_op_mul, 0.5F), &sn_op_mul);
    for (int side = 0; side < 2; side++) {
        sn_value *left = (halved ? halved : node)->in[side];
        const sn_value *right = (halved ? halved : node)->in[1 - side];
        sn_value *x = halved ? left : undo(left, &sn_op_mul, 0.5F);
        if (!halved && (!x || under_erf(right) != x)) {
            x = left;
            right = undo(right, &sn_op_mul, 0.5F);
        }
        if (under_erf(right) == x)
            return sn_replace_with_term(planning, node, SN_TERM_GELU, x, 0, 0, "Gelu");
    }
    return false;
}

/* x, if the value is Softplus(x), or Log(Exp(x) + 1) as TensorFlow's exporter writes it. */
static sn_value *under_softplus(const sn_value *value)
{
    sn_value *x = input_of(value, &sn_op_softplus);
    return x ? x : input_of(undo(input_of(value, &sn_op_log), &sn_op_add, 1), &sn_op_exp);
}

/* x times Sigmoid(x), HardSigmoid(x) or Tanh(Softplus(x))  =>  Swish, HardSwish or Mish */
bool sn_fuse_gates(sn_planning *planning, sn_node *node)
{
    if (node->op != &sn_op_mul || !sn_is_float_node(node))
        return false;
    for (int side = 0; side < 2; side++) {
        sn_value *x = node->in[side];
        const sn_value *gate = node->in[1 - side];
        if (input_of(gate, &sn_op_sigmoid) == x)
            return sn_replace_with_term(planning, node, SN_TERM_SWISH, x, 1, 0, "Swish");
        if (under_softplus(input_of(gate, &sn_op_tanh)) == x)
            return sn_replace_with_term(planning, node, SN_TERM_MISH, x, 0, 0, "Mish");
        if (input_of(gate, &sn_op_hard_sigmoid) == x) {
            const sn_unary_params *params = gate->producer->params;
            return sn_replace_with_term(planning, node, SN_TERM_HARD_SWISH, x, params->alpha,
                                        params->beta, "HardSwish");
        }
    }
    return false;
}

static sn_value *undo_sixth(const sn_value *value)
{
    sn_value *x = undo(value, &sn_op_div, 6);
    return x ? x : undo(value, &sn_op_mul, 1.0F / 6);
}

/* x, if the value is Clip(x + 3, 0, 6). */
static sn_value *under_relu6(sn_planning *planning, const sn_value *value)
{
    double low = 0, high = 0;
    if (!value || !sn_is_constant_clip(planning, value->producer, &low, &high) || low != 0 ||
        high != 6)
        return NULL;
    return undo(value->producer->in[0], &sn_op_add, 3);
}

/* x * Clip(x + 3, 0, 6) / 6, with the sixth taken of the gate or of the whole  =>  HardSwish(x) */
bool sn_fuse_hard_swish(sn_planning *planning, sn_node *node)
{
    if ((node->op != &sn_op_mul && node->op != &sn_op_div) || !sn_is_float_node(node))
        return false;
    const sn_node *whole = sn_producer_if(undo_sixth(node->out[0]), &sn_op_mul);
    const sn_node *product = whole ? whole : node;
    for (int side = 0; side < 2 && product->op == &sn_op_mul; side++) {
        sn_value *x = product->in[side];
        const sn_value *gate = product->in[1 - side];
        if (under_relu6(planning, whole ? gate : undo_sixth(gate)) == x)
            return sn_replace_with_term(planning, node, SN_TERM_HARD_SWISH, x, 1.0F / 6, 0.5F,
                                        "HardSwish");
    }
    return false;
}

/* x, if the value is its mean over one axis, which is kept. */
static sn_value *under_mean(sn_planning *planning, const sn_value *value, int axis)
{
    const sn_node *mean = sn_producer_if(value, &sn_op_reduce_mean);
    sn_call call;
    if (!mean || !sn_is_float_node(mean) || !sn_inspect(planning, mean, &call))
        return NULL;
    const bool matches =
        value->tensor.rank == mean->in[0]->tensor.rank && sn_reduce_axes(&call) == 1U << axis;
    return matches ? mean->in[0] : NULL;
}

static bool is_square_of(const sn_value *value, const sn_value *x)
{
    const sn_node *product = sn_producer_if(value, &sn_op_mul);
    return product ? product->in[0] == x && product->in[1] == x : undo(value, &sn_op_pow, 2) == x;
}

/* x, if the node is d / Sqrt(mean(d^2) + epsilon), where d = x - mean(x) along the axis. */
static sn_value *under_normalizing(sn_planning *planning, const sn_node *divide, int axis,
                                   float *epsilon)
{
    const sn_node *subtract = sn_producer_if(divide->in[0], &sn_op_sub);
    const sn_value *variance =
        sn_with_scalar(input_of(divide->in[1], &sn_op_sqrt), &sn_op_add, epsilon);
    if (!subtract || !is_square_of(under_mean(planning, variance, axis), divide->in[0]))
        return NULL;
    return under_mean(planning, subtract->in[1], axis) == subtract->in[0] ? subtract->in[0] : NULL;
}

/* After a convolution the channels are last already, so the transposes move nothing. */
static bool normalize_channels(sn_planning *planning, sn_node *root, sn_value *x,
                               const sn_layer_norm_params *params)
{
    const int rank = x->tensor.rank;
    int64_t *there = sn_arena_array(planning->arena, rank, sizeof *there);
    int64_t *back = sn_arena_array(planning->arena, rank, sizeof *back);
    if (!there || !back)
        return false;
    sn_tensor shape = x->tensor;
    for (int i = 1; i < rank; i++) {
        there[i] = i + 1 < rank ? i + 1 : 1;
        back[there[i]] = i;
        shape.dims[i] = x->tensor.dims[there[i]];
    }
    const sn_transpose_params to_last = { { there, rank } }, to_second = { { back, rank } };
    x = sn_insert_before(planning, root, &sn_op_transpose, &to_last, &x, 1, &shape);
    x = sn_insert_before(planning, root, &sn_op_layer_normalization, params, &x, 1, &shape);
    return x && sn_replace_node(planning, root, &sn_op_transpose, &to_second, &x, 1, "Transpose");
}

static bool fuse_normalizing(sn_planning *planning, sn_node *divide)
{
    const int rank = divide->in[0]->tensor.rank;
    sn_layer_norm_params params = { .axis = -1, .stash_type = SN_FLOAT32 };
    sn_value *x = rank > 0 ? under_normalizing(planning, divide, rank - 1, &params.epsilon) : NULL;
    if (x)
        return sn_replace_node(planning, divide, &sn_op_layer_normalization, &params, &x, 1,
                               "LayerNormalization");
    x = under_normalizing(planning, divide, 1, &params.epsilon);
    return x && sn_has_channels_last(x) && normalize_channels(planning, divide, x, &params);
}

/* A Mul or Add by a vector along the last axis becomes the scale or bias, where there is none. */
static bool fuse_affine(sn_planning *planning, sn_node *node, int slot)
{
    for (int side = 0; side < 2; side++) {
        const sn_node *norm = sn_producer_if(node->in[side], &sn_op_layer_normalization);
        sn_value *vector = node->in[1 - side];
        if (!norm || norm->out_count > 1 || norm->out[0]->use_count > 1 || norm->in_count > slot)
            continue;
        if (vector->tensor.rank != 1 || vector->tensor.dims[0] != sn_dim(&norm->in[0]->tensor, -1))
            continue;
        sn_value *in[3] = { norm->in[0], sn_node_input(norm, 1), NULL };
        in[slot] = vector;
        return sn_replace_node(planning, node, norm->op, norm->params, in, slot + 1, norm->ops);
    }
    return false;
}

bool sn_fuse_layer_norm(sn_planning *planning, sn_node *node)
{
    /* Before opset 7, broadcasting could start from any axis. */
    if (!sn_is_float_node(node) || node->opset < 7)
        return false;
    if (node->op == &sn_op_div)
        return fuse_normalizing(planning, node);
    return (node->op == &sn_op_mul || node->op == &sn_op_add) &&
           fuse_affine(planning, node, node->op == &sn_op_mul ? 1 : 2);
}
