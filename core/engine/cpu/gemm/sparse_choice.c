/* Whether a convolution looks for sparse rows. Like every choice of an algorithm, this depends on
 * neither the batch nor the threads. */
#include "core/engine/cpu/gemm/driver.h"
#include "core/engine/kernels/sparse.h"

/* With fewer pixels, loading the weights takes most of the time. With fewer columns or less
 * depth, it is finding the zeros. */
enum { FEWEST_PIXELS = 32, FEWEST_COLS = 128, LEAST_DEPTH = 96 };
enum { MOST_VISITS = 64 }; /* of nodes and terms, in the search for a ReLU */

/* A formula, and the values of its inputs: NULL for the sums of a GEMM. */
typedef struct {
    const sn_formula *formula;
    const sn_value *first;
    sn_value *const *others; /* input i, from 1, is others[i] */
} bound_formula;

static bool is_rectified(const sn_value *value, int *visits_left);

/* A product, as with a squeeze-excite gate, keeps the zeros of its factors. */
static bool is_rectified_operand(const bound_formula *bound, int operand, int *visits_left)
{
    if (operand < SN_FORMULA_INPUTS)
        return is_rectified(operand == 0 ? bound->first : bound->others[operand], visits_left);
    const sn_term *term = &bound->formula->terms[operand - SN_FORMULA_INPUTS];
    if (!sn_term_clamps(term->code) || --*visits_left < 0)
        return false;
    if (term->p == 0)
        return true;
    return term->code == SN_TERM_MULTIPLY &&
           (is_rectified_operand(bound, term->operands[0], visits_left) ||
            is_rectified_operand(bound, term->operands[1], visits_left));
}

static bool is_rectified_result(bound_formula bound, int *visits_left)
{
    return is_rectified_operand(&bound, sn_result_operand(bound.formula), visits_left);
}

/* Whether it may have come from a ReLU. Other nodes are taken to pass on their first input's zeros,
 * as pools and Concat do: a wrong guess costs only the counting. */
static bool is_rectified(const sn_value *value, int *visits_left)
{
    const sn_node *node = value ? value->producer : NULL;
    if (!node || node->in_count == 0 || --*visits_left < 0)
        return false;
    if (node->op == &sn_op_formula)
        return is_rectified_result((bound_formula){ node->params, node->in[0], node->in },
                                   visits_left);
    if (!sn_is_fused_gemm(node))
        return is_rectified(node->in[0], visits_left);
    const sn_formula *epilogue = &((const sn_fused_gemm *)node->params)->epilogue;
    return is_rectified_result((bound_formula){ epilogue, NULL, node->in + SN_GEMM_ZERO_POINT },
                               visits_left);
}

static bool has_rectified_input(const sn_node *node)
{
    const sn_formula *prologue = ((const sn_fused_gemm *)node->params)->prologue;
    int visits_left = MOST_VISITS;
    if (!prologue)
        return is_rectified(node->in[0], &visits_left);
    visits_left--; /* as for the node that it stays with a larger batch */
    sn_value *const *others = node->in + node->in_count - prologue->input_count;
    return is_rectified_result((bound_formula){ prologue, node->in[0], others }, &visits_left);
}

bool sn_may_have_sparse_rows(const sn_node *node, const sn_gemm_problem *problem)
{
    const sn_window *window = &((const sn_fused_gemm *)node->params)->window;
    const sn_gemm_config *config = problem->layer.weights.config;
    const sn_packing *packing = &problem->layer.weights.packing;
    if (!config->sparse || packing->groups > 1 || packing->merged > 1 ||
        !sn_sums_in_output(&problem->epilogue))
        return false;
    if (packing->depth < SN_SLAB_DEPTH || packing->taps * packing->depth < LEAST_DEPTH ||
        packing->cols < FEWEST_COLS || packing->cols % config->panel_cols != 0 ||
        window->output_size < FEWEST_PIXELS)
        return false;
    /* Where whole taps are padding, the plain kernel skips those instead. */
    return !sn_has_padded_taps(window->axes, window->rank) && has_rectified_input(node);
}
