/* Element-wise float32 nodes become formulas, and neighbouring formulas become one. */
#include "core/engine/passes/formulas.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/engine/ops/elementwise/elementwise.h"

const sn_formula sn_formula_that_adds = { 2,
                                          1,
                                          { { SN_TERM_ADD, { 0, 1, 0 }, -INFINITY, INFINITY } } };

/* Every quantizer brings constants of its own, though most equal another's. */
static bool is_same_input(const sn_value *a, const sn_value *b)
{
    float first = 0, second = 0;
    return a == b || (sn_is_scalar(a, &first) && sn_is_scalar(b, &second) && first == second &&
                      signbit(first) == signbit(second));
}

int sn_draft_input(sn_draft *draft, sn_value *value)
{
    for (int i = 0; i < draft->formula.input_count; i++)
        if (is_same_input(draft->inputs[i], value))
            return i;
    draft->is_too_long |= draft->formula.input_count == SN_FORMULA_INPUTS;
    if (draft->is_too_long)
        return 0;
    draft->inputs[draft->formula.input_count] = value;
    return draft->formula.input_count++;
}

int sn_draft_append(sn_draft *draft, sn_term term)
{
    draft->is_too_long |= draft->formula.term_count == SN_FORMULA_TERMS;
    if (draft->is_too_long)
        return 0;
    draft->formula.terms[draft->formula.term_count] = term;
    return SN_FORMULA_INPUTS + draft->formula.term_count++;
}

int sn_draft_term(sn_draft *draft, sn_term_code code, int a, int b, float p, float q)
{
    return sn_draft_append(draft, (sn_term){ code, { a, b, a }, p, q });
}

int sn_draft_formula(sn_draft *draft, const sn_formula *formula, const int *operands)
{
    const int shift = draft->formula.term_count;
    int result = operands[0];
    for (int t = 0; t < formula->term_count; t++) {
        sn_term term = formula->terms[t];
        for (int i = 0; i < 3; i++) {
            const int operand = term.operands[i];
            term.operands[i] = operand < SN_FORMULA_INPUTS ? operands[operand] : operand + shift;
        }
        result = sn_draft_append(draft, term);
    }
    return result;
}

bool sn_replace_with_draft(sn_planning *planning, sn_node *root, const sn_draft *draft,
                           const char *ops)
{
    return !draft->is_too_long && sn_replace_node(planning, root, &sn_op_formula, &draft->formula,
                                                  draft->inputs, draft->formula.input_count, ops);
}

bool sn_replace_with_term(sn_planning *planning, sn_node *root, sn_term_code code, sn_value *x,
                          float p, float q, const char *ops)
{
    sn_draft draft = { 0 };
    const int input = sn_draft_input(&draft, x);
    sn_draft_term(&draft, code, input, input, p, q);
    return sn_replace_with_draft(planning, root, &draft, ops);
}

typedef struct {
    const sn_op *op;
    sn_term_code code;
    enum { FIXED, ALPHA_BETA, COMBINES, SPECIAL } form;
    float p, q;
} translation;

static const translation translations[] = {
    { &sn_op_add, SN_TERM_ADD, COMBINES, -INFINITY, INFINITY },
    { &sn_op_sum, SN_TERM_ADD, COMBINES, -INFINITY, INFINITY },
    { &sn_op_mul, SN_TERM_MULTIPLY, COMBINES, -INFINITY, INFINITY },
    { &sn_op_sub, SN_TERM_SUBTRACT, COMBINES, 0, 0 },
    { &sn_op_div, SN_TERM_DIVIDE, COMBINES, 0, 0 },
    { &sn_op_max, SN_TERM_MAX, COMBINES, 0, 0 },
    { &sn_op_min, SN_TERM_MIN, COMBINES, 0, 0 },
    { &sn_op_prelu, SN_TERM_PRELU, COMBINES, 0, 0 },
    { &sn_op_relu, SN_TERM_CLAMP, FIXED, 0, INFINITY },
    { &sn_op_neg, SN_TERM_NEGATE, FIXED, 0, 0 },
    { &sn_op_abs, SN_TERM_ABS, FIXED, 0, 0 },
    { &sn_op_sqrt, SN_TERM_SQRT, FIXED, 0, 0 },
    { &sn_op_reciprocal, SN_TERM_RECIPROCAL, FIXED, 0, 0 },
    { &sn_op_exp, SN_TERM_EXP, FIXED, 0, 0 },
    { &sn_op_log, SN_TERM_LOG, FIXED, 0, 0 },
    { &sn_op_sin, SN_TERM_SIN, FIXED, 0, 0 },
    { &sn_op_cos, SN_TERM_COS, FIXED, 0, 0 },
    { &sn_op_erf, SN_TERM_ERF, FIXED, 0, 0 },
    { &sn_op_tanh, SN_TERM_TANH, FIXED, 0, 0 },
    { &sn_op_sigmoid, SN_TERM_SIGMOID, FIXED, 0, 0 },
    { &sn_op_softplus, SN_TERM_SOFTPLUS, FIXED, 0, 0 },
    { &sn_op_mish, SN_TERM_MISH, FIXED, 0, 0 },
    { &sn_op_hard_swish, SN_TERM_HARD_SWISH, FIXED, 1.0F / 6, 0.5F },
    { &sn_op_hard_sigmoid, SN_TERM_HARD_SIGMOID, ALPHA_BETA, 0, 0 },
    { &sn_op_leaky_relu, SN_TERM_LEAKY_RELU, ALPHA_BETA, 0, 0 },
    { &sn_op_swish, SN_TERM_SWISH, ALPHA_BETA, 0, 0 },
    { &sn_op_gelu, SN_TERM_GELU, SPECIAL, 0, 0 },
    { &sn_op_elu, SN_TERM_ELU, SPECIAL, 0, 0 },
    { &sn_op_selu, SN_TERM_ELU, SPECIAL, 0, 0 },
    { &sn_op_celu, SN_TERM_ELU, SPECIAL, 0, 0 },
    { &sn_op_clip, SN_TERM_CLAMP, SPECIAL, 0, 0 },
    { &sn_op_pow, SN_TERM_MULTIPLY, SPECIAL, 0, 0 },
};

static const translation *translation_of(const sn_op *op)
{
    for (int i = 0; i < SN_COUNT_OF(translations); i++)
        if (translations[i].op == op)
            return &translations[i];
    return NULL;
}

bool sn_has_formula(const sn_op *op)
{
    return translation_of(op) != NULL;
}

static void draft_clip(sn_draft *draft, sn_planning *planning, const sn_node *node, int x)
{
    double low = 0, high = 0;
    if (sn_is_constant_clip(planning, node, &low, &high))
        sn_draft_term(draft, SN_TERM_CLAMP, x, x, (float)low, (float)high);
}

static void draft_power(sn_draft *draft, const sn_node *node, int x)
{
    float exponent = 0;
    if (!sn_is_scalar(node->in[1], &exponent) || (exponent != 2 && exponent != 3))
        return;
    const int square = sn_draft_term(draft, SN_TERM_MULTIPLY, x, x, -INFINITY, INFINITY);
    if (exponent == 3)
        sn_draft_term(draft, SN_TERM_MULTIPLY, square, x, -INFINITY, INFINITY);
}

static void draft_elu(sn_draft *draft, sn_planning *planning, const sn_node *node, int x)
{
    const sn_unary_params *params = node->params;
    const float rate = node->op == &sn_op_celu ? 1 / params->alpha : 1;
    sn_value *gamma = node->op == &sn_op_selu ? sn_add_scalar(planning, params->gamma) : NULL;
    if (rate < 0 || !isnormal(rate))
        return;
    const int elu = sn_draft_term(draft, SN_TERM_ELU, x, x, params->alpha, rate);
    if (gamma)
        sn_draft_term(draft, SN_TERM_MULTIPLY, elu, sn_draft_input(draft, gamma), -INFINITY,
                      INFINITY);
}

/* Adds no terms if this node cannot be a formula. */
static void draft_node(sn_draft *draft, sn_planning *planning, const translation *row,
                       const sn_call *call)
{
    const sn_node *node = call->node;
    const sn_unary_params *params = node->params;
    int x = sn_draft_input(draft, node->in[0]);
    if (row->form == FIXED) {
        sn_draft_term(draft, row->code, x, x, row->p, row->q);
    } else if (row->form == ALPHA_BETA) {
        sn_draft_term(draft, row->code, x, x, params->alpha, params->beta);
    } else if (row->form == COMBINES) {
        for (int i = 1; i < node->in_count && !sn_binary_is_legacy(call); i++)
            x = sn_draft_term(draft, row->code, x, sn_draft_input(draft, node->in[i]), row->p,
                              row->q);
    } else if (node->op == &sn_op_gelu) {
        const bool by_tanh = params->approximate == SN_GELU_TANH;
        sn_draft_term(draft, by_tanh ? SN_TERM_GELU_TANH : SN_TERM_GELU, x, x, 0, 0);
    } else if (row->code == SN_TERM_ELU) {
        draft_elu(draft, planning, node, x);
    } else if (node->op == &sn_op_clip) {
        draft_clip(draft, planning, node, x);
    } else {
        draft_power(draft, node, x);
    }
}

bool sn_make_formula(sn_planning *planning, sn_node *node)
{
    const translation *row = translation_of(node->op);
    sn_call call;
    if (!row || !sn_is_float_node(node) || !sn_inspect(planning, node, &call))
        return false;
    sn_draft draft = { 0 };
    draft_node(&draft, planning, row, &call);
    return draft.formula.term_count > 0 && sn_replace_with_draft(planning, node, &draft, node->ops);
}

static bool is_unclamped(const sn_term *term)
{
    return sn_term_clamps(term->code) && term->p == -INFINITY && term->q == INFINITY;
}

/* A clamp joins the arithmetic before it, and an addition the multiplication before it. The last
 * term reads the one before; nothing else can, as there is nothing in between. */
static void contract_last_term(sn_formula *formula)
{
    if (formula->term_count < 2)
        return;
    const sn_term *last = &formula->terms[formula->term_count - 1];
    sn_term *before = &formula->terms[formula->term_count - 2];
    const int result = SN_FORMULA_INPUTS + formula->term_count - 2;
    const bool on_left = last->operands[0] == result, on_right = last->operands[1] == result;
    const bool adds_to_product =
        last->code == SN_TERM_ADD && before->code == SN_TERM_MULTIPLY && on_left != on_right;
    if (!is_unclamped(before) || !(adds_to_product || (last->code == SN_TERM_CLAMP && on_left)))
        return;
    if (adds_to_product) {
        before->code = SN_TERM_MULTIPLY_ADD;
        before->operands[2] = last->operands[on_left ? 1 : 0];
    }
    before->p = last->p;
    before->q = last->q;
    formula->term_count--;
}

bool sn_only_dequantizes(const sn_node *node)
{
    const sn_formula *formula = node->params;
    return formula->term_count == 1 && formula->terms[0].code == SN_TERM_DEQUANTIZE;
}

/* Returns the merged node, or NULL. A smaller input is left alone: it would be computed anew for
 * every element that it is broadcast to. Each reader of bytes dequantizes them for itself. */
static sn_node *merge_input(sn_planning *planning, sn_node *node, int slot)
{
    const sn_value *input = node->in[slot];
    const sn_node *feeder = sn_producer_if(input, &sn_op_formula);
    if (!feeder || (input->use_count != 1 && !sn_only_dequantizes(feeder)) ||
        !sn_same_shape(&input->tensor, &node->out[0]->tensor))
        return NULL;
    sn_draft draft = { 0 };
    int operands[SN_FORMULA_INPUTS] = { 0 };
    for (int i = 0; i < feeder->in_count; i++)
        operands[i] = sn_draft_input(&draft, feeder->in[i]);
    const int fed = sn_draft_formula(&draft, feeder->params, operands);
    for (int i = 0; i < node->in_count; i++)
        operands[i] = i == slot ? fed : sn_draft_input(&draft, node->in[i]);
    sn_draft_formula(&draft, node->params, operands);
    if (draft.is_too_long)
        return NULL;
    contract_last_term(&draft.formula);
    return sn_replace_node(planning, node, &sn_op_formula, &draft.formula, draft.inputs,
                           draft.formula.input_count,
                           sn_join_ops(planning, feeder->ops, node->ops));
}

static bool merge_inputs(sn_planning *planning, sn_node *first)
{
    sn_node *node = first;
    for (int slot = 0; slot < node->in_count;) {
        sn_node *merged = merge_input(planning, node, slot);
        slot = merged ? 0 : slot + 1;
        node = merged ? merged : node;
    }
    return node != first;
}

/* A dequantizer waits, so that its readers can take it in and the bytes are what is stored. */
bool sn_merge_formulas(sn_planning *planning, sn_node *node)
{
    return node->op == &sn_op_formula && !sn_only_dequantizes(node) && merge_inputs(planning, node);
}

bool sn_merge_dequantizers(sn_planning *planning, sn_node *node)
{
    return node->op == &sn_op_formula && sn_only_dequantizes(node) && merge_inputs(planning, node);
}
