/* MatMul(Softmax(MatMul(Q, K) * scale + mask), V)  =>  one node, whose scores stay in cache.
 * The same goes for any other element-wise work on either side of the Softmax, such as quantizers.
 */
#include <math.h>

#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/passes/formulas.h"

/* Looks through a product with a positive constant, and multiplies `scale` by that. */
static sn_value *unscaled(sn_value *value, float *scale)
{
    float factor = 0;
    sn_value *x = sn_with_scalar(value, &sn_op_mul, &factor);
    if (!x) {
        x = sn_with_scalar(value, &sn_op_div, &factor);
        factor = x && factor > 0 ? 1 / factor : 0;
    }
    if (!x || value->use_count > 1 || factor <= 0 || !isnormal(factor * *scale))
        return value;
    *scale *= factor;
    return x;
}

static const sn_node *scoring_node(sn_value *scores, float *scale)
{
    const sn_value *product = unscaled(scores, scale);
    const sn_node *node = sn_producer_if(product, &sn_op_mat_mul);
    const bool matches = node && scores->use_count == 1 && product->use_count == 1 &&
                         sn_is_float_node(node) && node->in[0]->tensor.rank >= 2 &&
                         node->in[1]->tensor.rank >= 2;
    return matches ? node : NULL;
}

/* Looks through Where(IsNaN(x), 0, x), with which PyTorch guards its attention. */
static const sn_value *unguarded(const sn_value *value)
{
    const sn_node *where = sn_producer_if(value, &sn_op_where);
    const sn_node *test = where ? sn_producer_if(where->in[0], &sn_op_is_nan) : NULL;
    float filler = 1;
    const bool matches = test && test->in[0] == where->in[2] && value->use_count == 1 &&
                         where->in[0]->use_count == 1 && sn_is_scalar(where->in[1], &filler) &&
                         filler == 0 && sn_same_shape(&value->tensor, &where->in[2]->tensor);
    return matches ? where->in[2] : value;
}

static sn_value *under_row_softmax(sn_planning *planning, const sn_value *weights, int readers)
{
    const sn_node *softmax = sn_producer_if(weights, &sn_op_softmax);
    sn_call call;
    if (!softmax || weights->use_count > readers || !sn_inspect(planning, softmax, &call))
        return NULL;
    return sn_softmax_axis(&call) == weights->tensor.rank - 1 ? softmax->in[0] : NULL;
}

bool sn_fuse_attention(sn_planning *planning, sn_node *node)
{
    /* With fewer dimensions there is one head, and two plain products share out better. */
    if (node->op != &sn_op_mat_mul || !sn_is_float_node(node) || node->in[1]->tensor.rank < 3)
        return false;
    const sn_value *weights = unguarded(node->in[0]);
    sn_fused_attention params = {
        .logits.input_count = 1,
        .rounding.input_count = 1,
        .scale = 1,
        .zeroes_nan = weights != node->in[0],
    };
    sn_value *scores = under_row_softmax(planning, weights, params.zeroes_nan ? 2 : 1);
    if (!scores)
        return false;
    const sn_node *add = sn_producer_if(scores, &sn_op_add);
    const sn_node *scoring = add ? NULL : scoring_node(scores, &params.scale);
    sn_value *mask = NULL;
    for (int side = 0; add && add->opset >= 7 && scores->use_count == 1 && side < 2; side++) {
        if (scoring || !sn_same_shape(&add->in[side]->tensor, &scores->tensor))
            continue;
        params.scale = 1;
        scoring = scoring_node(add->in[side], &params.scale);
        mask = add->in[1 - side];
    }
    if (!scoring)
        return false;
    sn_value *query = unscaled(scoring->in[0], &params.scale);
    sn_value *key = unscaled(scoring->in[1], &params.scale);
    sn_value *const in[] = { query, key, node->in[1],
                             mask ? sn_add_scalar(planning, params.scale) : NULL, mask };
    if (mask) {
        params.logits =
            (sn_formula){ 3, 1, { { SN_TERM_MULTIPLY_ADD, { 0, 1, 2 }, -INFINITY, INFINITY } } };
        params.scale = 1;
    }
    return sn_replace_node(planning, node, &sn_op_fused_attention, &params, in, mask ? 5 : 3,
                           "MatMul+Softmax+MatMul");
}

static bool is_bare_product(const sn_node *node)
{
    if (!node || node->op != &sn_op_fused_mat_mul)
        return false;
    const sn_fused_gemm *gemm = node->params;
    return !gemm->integer && !gemm->scale && !gemm->bias && node->in[0]->tensor.rank >= 2;
}

static bool is_softmax(const sn_node *node)
{
    return node && node->op == &sn_op_softmax;
}

/* The value itself if `is_wanted` holds for its producer. Otherwise such an input of the formula
 * that makes it, which is drafted with that as input 0. NULL if there is none, or if anything else
 * reads either. */
static sn_value *under_formula(sn_value *value, bool (*is_wanted)(const sn_node *), sn_draft *draft)
{
    const sn_node *node = value->use_count == 1 ? value->producer : NULL;
    sn_draft_input(draft, NULL);
    if (is_wanted(node))
        return value;
    for (int slot = 0; node && node->op == &sn_op_formula && slot < node->in_count; slot++) {
        sn_value *input = node->in[slot];
        if (!is_wanted(input->producer) || input->use_count > 1 ||
            input->tensor.type != SN_FLOAT32 || !sn_same_shape(&input->tensor, &value->tensor))
            continue;
        int operands[SN_FORMULA_INPUTS];
        for (int i = 0; i < node->in_count; i++)
            operands[i] = i == slot ? 0 : sn_draft_input(draft, node->in[i]);
        sn_draft_formula(draft, node->params, operands);
        return input;
    }
    return NULL;
}

/* What sn_fuse_attention has left, once the element-wise nodes are formulas. */
bool sn_fuse_attention_with_formulas(sn_planning *planning, sn_node *node)
{
    if (!is_bare_product(node) || node->in[1]->tensor.rank < 3)
        return false;
    sn_draft logits = { 0 }, rounding = { 0 };
    const sn_value *weights = under_formula(node->in[0], is_softmax, &rounding);
    sn_value *scores = weights ? under_row_softmax(planning, weights, 1) : NULL;
    const sn_value *products = scores ? under_formula(scores, is_bare_product, &logits) : NULL;
    if (!products)
        return false;
    const sn_fused_attention params = { logits.formula, rounding.formula, .scale = 1 };
    sn_value *in[3 + 2 * SN_FORMULA_INPUTS] = { products->producer->in[0],
                                                products->producer->in[1], node->in[1] };
    int count = 3;
    for (int i = 1; i < logits.formula.input_count; i++)
        in[count++] = logits.inputs[i];
    for (int i = 1; i < rounding.formula.input_count; i++)
        in[count++] = rounding.inputs[i];
    return sn_replace_node(planning, node, &sn_op_fused_attention, &params, in, count,
                           "MatMul+Softmax+MatMul");
}
