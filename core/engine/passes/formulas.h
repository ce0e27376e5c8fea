/* Building formulas, for the rules that make or extend them. */
#ifndef SN_PASSES_FORMULAS_H
#define SN_PASSES_FORMULAS_H

#include "core/engine/passes/rewrite.h"

/* A formula and the values of its inputs, while it is put together. Empty when zeroed. */
typedef struct {
    sn_formula formula;
    sn_value *inputs[SN_FORMULA_INPUTS];
    bool is_too_long;
} sn_draft;

/* Each returns an operand. */
int sn_draft_input(sn_draft *draft, sn_value *value);
int sn_draft_term(sn_draft *draft, sn_term_code code, int a, int b, float p, float q);
int sn_draft_append(sn_draft *draft, sn_term term);
/* Appends a formula whose input i is operands[i]. */
int sn_draft_formula(sn_draft *draft, const sn_formula *formula, const int *operands);

/* Input 0 plus input 1. */
extern const sn_formula sn_formula_that_adds;

/* Each returns whether it could. */
bool sn_replace_with_draft(sn_planning *planning, sn_node *root, const sn_draft *draft,
                           const char *ops);
/* Replaces the root with one term of x. */
bool sn_replace_with_term(sn_planning *planning, sn_node *root, sn_term_code code, sn_value *x,
                          float p, float q, const char *ops);

/* Whether the formula node does nothing else. */
bool sn_only_dequantizes(const sn_node *node);

/* Whether some nodes of this operator can become formulas. */
bool sn_has_formula(const sn_op *op);

#endif
