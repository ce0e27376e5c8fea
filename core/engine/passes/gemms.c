/* Convolutions and matrix products take in the padding before them and the arithmetic after. */
#include <math.h>
#include <string.h>

#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/passes/formulas.h"

enum { MOST_SPATIAL_AXES = 3 };

sn_value *sn_absorb_padding(sn_planning *planning, sn_value *padded, double zero, sn_window *window)
{
    const sn_node *pad = sn_producer_if(padded, &sn_op_pad);
    sn_call call;
    if (!pad || !sn_is_stored_node(pad) || !sn_inspect(planning, pad, &call))
        return padded;
    const sn_padding padding = sn_pad_resolve(&call);
    const bool has_known_value = !sn_node_input(pad, 2) || sn_is_constant(pad->in[2]);
    if (padding.mode != SN_PAD_CONSTANT || !has_known_value || sn_pad_value(&call) != zero)
        return padded;
    for (int axis = 0; axis < padded->tensor.rank; axis++) {
        const int64_t before = padding.before[axis], after = padding.after[axis];
        if (before < 0 || after < 0 || (axis < 2 && before + after > 0))
            return padded;
    }
    for (int i = 0; i < window->rank; i++) {
        window->axes[i].input = pad->in[0]->tensor.dims[i + 2];
        window->axes[i].pad_before += padding.before[i + 2];
        window->axes[i].pad_after += padding.after[i + 2];
    }
    window->input_size = sn_count_between(&pad->in[0]->tensor, 2, padded->tensor.rank);
    return pad->in[0];
}

/* A bias that is not constant is added by the epilogue, as an input of its own. */
static sn_value *take_bias(sn_planning *planning, sn_node *node, sn_fused_gemm *gemm)
{
    sn_value *bias = sn_node_input(node, 2);
    if (!bias)
        return NULL;
    if (sn_is_constant(bias)) {
        gemm->bias = sn_arena_copy(planning->arena, bias->tensor.data, sn_byte_size(&bias->tensor));
        return NULL;
    }
    sn_tensor column = node->out[0]->tensor;
    for (int axis = 0; axis < column.rank; axis++)
        column.dims[axis] = axis == 1 ? column.dims[axis] : 1;
    gemm->epilogue = sn_formula_that_adds;
    return sn_insert_before(planning, node, &sn_op_reshaped, NULL, &bias, 1, &column);
}

static bool make_convolution(sn_planning *planning, sn_node *node, bool is_transposed)
{
    const sn_window_params *params = node->params;
    sn_fused_gemm gemm = { .groups = params->group, .epilogue.input_count = 1 };
    sn_call call;
    if (node->in[0]->tensor.rank > 2 + MOST_SPATIAL_AXES || !sn_inspect(planning, node, &call))
        return false;
    sn_value *in[4] = { node->in[0], node->in[1] };
    if (is_transposed) {
        sn_conv_transpose_window(&call, &gemm.window);
    } else {
        sn_conv_window(&call, &gemm.window);
        in[0] = sn_absorb_padding(planning, in[0], 0, &gemm.window);
    }
    in[3] = take_bias(planning, node, &gemm);
    return sn_replace_node(planning, node,
                           is_transposed ? &sn_op_fused_conv_transpose : &sn_op_fused_conv, &gemm,
                           in, in[3] ? 4 : 2, node->ops);
}

bool sn_make_gemm(sn_planning *planning, sn_node *node)
{
    if (!sn_is_float_node(node))
        return false;
    if (node->op == &sn_op_conv || node->op == &sn_op_conv_transpose)
        return make_convolution(planning, node, node->op == &sn_op_conv_transpose);
    const sn_fused_gemm gemm = { .groups = 1, .epilogue.input_count = 1 };
    return node->op == &sn_op_mat_mul && node->in[1]->tensor.rank > 1 &&
           sn_replace_node(planning, node, &sn_op_fused_mat_mul, &gemm, node->in, 2, node->ops);
}

/* The GEMM that makes the reader's input, if it can still take more. Of MatMuls only those with one
 * right-hand matrix can, as their rows are then one run. */
static const sn_node *open_gemm(const sn_node *reader, int slot)
{
    const sn_value *value = reader->in[slot];
    const sn_node *node = value->producer;
    if (!sn_is_fused_gemm(node) || value->use_count > 1 ||
        !sn_same_shape(&value->tensor, &reader->out[0]->tensor))
        return NULL;
    return node->op != &sn_op_fused_mat_mul || node->in[1]->tensor.rank == 2 ? node : NULL;
}

bool sn_replace_with_gemm(sn_planning *planning, sn_node *root, const sn_node *old,
                          const sn_fused_gemm *gemm, sn_value *const *extras)
{
    sn_value *in[SN_GEMM_ZERO_POINT + SN_FORMULA_INPUTS] = {
        old->in[0], old->in[1], sn_node_input(old, SN_GEMM_ZERO_POINT)
    };
    for (int i = 1; i < gemm->epilogue.input_count; i++)
        in[SN_GEMM_ZERO_POINT + i] = extras[i];
    const char *name = old->name;
    const char *ops = sn_join_ops(planning, old->ops, root->ops);
    sn_node *node = sn_replace_node(planning, root, old->op, gemm, in,
                                    SN_GEMM_ZERO_POINT + gemm->epilogue.input_count, ops);
    if (node)
        node->name = name;
    return node;
}

/* The constant's value for each channel, if it varies along no other axis and is finite. A lone
 * denormal is left to a formula, which will not flush it. */
static float *per_channel(sn_planning *planning, const sn_value *constant, const sn_tensor *output,
                          int axis)
{
    const sn_tensor *tensor = &constant->tensor;
    const int64_t channels = output->dims[axis], count = sn_count(tensor);
    const int own_axis = axis - (output->rank - tensor->rank);
    if (!sn_is_constant(constant) ||
        (count > 1 && (own_axis < 0 || tensor->dims[own_axis] != count)))
        return NULL;
    float *values = sn_arena_array(planning->arena, channels, sizeof *values);
    for (int64_t c = 0; values && c < channels; c++) {
        memcpy(&values[c], sn_element(tensor, count > 1 ? c : 0), sizeof *values);
        if (!isfinite(values[c]) || (count == 1 && sn_is_denormal(values[c])))
            return NULL;
    }
    return values;
}

static bool apply_constant(sn_planning *planning, sn_fused_gemm *gemm, const sn_op *op,
                           float *values, int64_t channels)
{
    if (op != &sn_op_mul) {
        for (int64_t c = 0; c < channels; c++)
            values[c] =
                (gemm->bias ? gemm->bias[c] : 0) + (op == &sn_op_sub ? -values[c] : values[c]);
        gemm->bias = values;
        return true;
    }
    float *bias = sn_arena_array(planning->arena, channels, sizeof *bias);
    for (int64_t c = 0; bias && c < channels; c++) {
        bias[c] = gemm->bias ? gemm->bias[c] * values[c] : 0;
        values[c] *= gemm->scale ? gemm->scale[c] : 1;
    }
    gemm->scale = values;
    gemm->bias = gemm->bias ? bias : NULL;
    return bias != NULL;
}

/* Mul, Add and Sub by a constant for each channel, as BatchNormalization expands to, move into the
 * packed weights and the bias. */
bool sn_fuse_scale_and_bias(sn_planning *planning, sn_node *node)
{
    const bool is_affine =
        node->op == &sn_op_mul || node->op == &sn_op_add || node->op == &sn_op_sub;
    if (!is_affine || !sn_is_float_node(node) || node->opset < 7)
        return false;
    for (int side = 0; side < (node->op == &sn_op_sub ? 1 : 2); side++) {
        const sn_node *old = open_gemm(node, side);
        if (!old)
            continue;
        sn_fused_gemm gemm = *(const sn_fused_gemm *)old->params;
        const sn_tensor *output = &node->out[0]->tensor;
        const int axis = old->op == &sn_op_fused_mat_mul ? output->rank - 1 : 1;
        float *values = gemm.epilogue.term_count > 0
                            ? NULL
                            : per_channel(planning, node->in[1 - side], output, axis);
        if (values && apply_constant(planning, &gemm, node->op, values, output->dims[axis]))
            return sn_replace_with_gemm(planning, node, old, &gemm, NULL);
    }
    return false;
}

/* A formula that is the only reader of a product becomes its epilogue. Of two such products it
 * takes the later, whose input is still in cache. */
bool sn_fuse_epilogue(sn_planning *planning, sn_node *node)
{
    int slot = -1;
    for (int i = 0; node->op == &sn_op_formula && i < node->in_count; i++)
        if (open_gemm(node, i) && (slot < 0 || node->in[i]->id > node->in[slot]->id))
            slot = i;
    if (slot < 0)
        return false;
    const sn_node *old = node->in[slot]->producer;
    sn_fused_gemm gemm = *(const sn_fused_gemm *)old->params;
    sn_draft draft = { 0 };
    int operands[SN_FORMULA_INPUTS] = { sn_draft_input(&draft, NULL) };
    for (int i = 1; i < gemm.epilogue.input_count; i++)
        operands[i] = sn_draft_input(&draft, old->in[SN_GEMM_ZERO_POINT + i]);
    const int fed = sn_draft_formula(&draft, &gemm.epilogue, operands);
    for (int i = 0; i < node->in_count; i++)
        operands[i] = i == slot ? fed : sn_draft_input(&draft, node->in[i]);
    sn_draft_formula(&draft, node->params, operands);
    gemm.epilogue = draft.formula;
    /* An integer GEMM needs room for its scale and bias. */
    const bool has_room = draft.formula.input_count + 2 <= SN_FORMULA_INPUTS &&
                          draft.formula.term_count < SN_FORMULA_TERMS;
    return !draft.is_too_long && has_room &&
           sn_replace_with_gemm(planning, node, old, &gemm, draft.inputs);
}

static bool has_one_value_for_each_channel(const sn_tensor *vector, const sn_tensor *images)
{
    const int axis = 1 - (images->rank - vector->rank);
    return vector->type == SN_FLOAT32 && axis >= 0 && vector->dims[axis] == images->dims[1] &&
           sn_count(vector) == images->dims[1];
}

/* Drafts a formula node with its images as input 0, if it only scales, shifts and clamps their
 * channels. */
static bool draft_prologue(const sn_node *node, sn_draft *draft)
{
    const sn_formula *formula = node->params;
    const sn_term_code code = formula->terms[0].code;
    const sn_tensor *shape = &node->out[0]->tensor;
    if (formula->term_count != 1 || node->in_count > SN_PROLOGUE_INPUTS ||
        (code != SN_TERM_MULTIPLY && code != SN_TERM_MULTIPLY_ADD))
        return false;
    sn_value *images = NULL;
    for (int i = 0; i < node->in_count; i++) {
        if (has_one_value_for_each_channel(&node->in[i]->tensor, shape))
            continue;
        if (images || node->in[i]->tensor.type != SN_FLOAT32 ||
            !sn_same_shape(&node->in[i]->tensor, shape))
            return false;
        images = node->in[i];
    }
    if (!images)
        return false;
    sn_draft_input(draft, images);
    int operands[SN_PROLOGUE_INPUTS];
    for (int i = 0; i < node->in_count; i++)
        operands[i] = sn_draft_input(draft, node->in[i]);
    sn_draft_formula(draft, formula, operands);
    return true;
}

/* A squeeze-excite gate, or a batch normalization and its ReLU, before a pointwise convolution is
 * applied while that copies its rows. This saves a pass over memory. */
bool sn_fuse_prologue(sn_planning *planning, sn_node *node)
{
    if (node->op != &sn_op_fused_conv)
        return false;
    sn_fused_gemm gemm = *(const sn_fused_gemm *)node->params;
    const sn_node *before = sn_producer_if(node->in[0], &sn_op_formula);
    sn_draft draft = { 0 };
    if (gemm.integer || gemm.groups > 1 || !sn_window_is_pointwise(&gemm.window) || !before ||
        node->in[0]->use_count > 1 || node->in[0]->tensor.dims[1] == 1 ||
        !draft_prologue(before, &draft))
        return false;
    gemm.prologue = sn_arena_copy(planning->arena, &draft.formula, sizeof draft.formula);
    sn_value *in[SN_GEMM_ZERO_POINT + SN_FORMULA_INPUTS + SN_PROLOGUE_INPUTS] = { draft.inputs[0] };
    int count = 1;
    for (; count < SN_GEMM_ZERO_POINT + gemm.epilogue.input_count; count++)
        in[count] = sn_node_input(node, count);
    for (int i = 1; i < draft.formula.input_count; i++)
        in[count++] = draft.inputs[i];
    return sn_replace_node(planning, node, node->op, &gemm, in, count,
                           sn_join_ops(planning, before->ops, node->ops));
}
