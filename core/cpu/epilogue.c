#include "core/cpu/epilogue.h"

#include <math.h>

#include "core/passes/fused.h"

static bool as_matrix(const sn_view *view, sn_axis_order order, sn_matrix *matrix)
{
    const sn_view permuted = sn_view_permute(view, order);
    const int last = view->rank - 1;
    *matrix = (sn_matrix){ view->buffer, view->offset, 0, 1 };
    if (last < 0)
        return true;
    if (permuted.dims[last] > 1)
        matrix->step = permuted.strides[last];
    return sn_view_merges(&permuted, 0, last, &matrix->row_stride) &&
           (matrix->step == 0 || matrix->step == 1);
}

/* An operand that is no matrix, as one broadcast along the height alone, is written out in full. */
static sn_view operand_view(sn_lowering *lowering, const sn_value *value, sn_axis_order order,
                            sn_matrix *matrix)
{
    const sn_tensor *shape = &lowering->node->out[0]->tensor;
    const sn_view own = sn_lower_input(lowering, value);
    sn_copy copy = { .from = sn_view_broadcast(&own, shape) };
    if (as_matrix(&copy.from, order, matrix))
        return copy.from;
    copy.to = sn_lower_temporary(lowering, shape, order);
    copy.to.buffer->is_shared = true;
    sn_lower_copies(lowering, &copy, 1, value, &copy.to);
    as_matrix(&copy.to, order, matrix);
    return copy.to;
}

static bool later_terms_read(const sn_formula *formula, int input)
{
    for (int t = 1; t < formula->term_count; t++)
        for (int i = 0; i < 3; i++)
            if (formula->terms[t].operands[i] == input)
                return true;
    return false;
}

static void drop_first_term(sn_formula *formula)
{
    formula->term_count--;
    for (int t = 0; t < formula->term_count; t++) {
        formula->terms[t] = formula->terms[t + 1];
        for (int i = 0; i < 3; i++) {
            int *operand = &formula->terms[t].operands[i];
            if (*operand >= SN_FORMULA_INPUTS)
                *operand = *operand == SN_FORMULA_INPUTS ? 0 : *operand - 1;
        }
    }
}

/* Hands the first term to the kernel, if it can do it. Returns the input that becomes the residual
 * if nothing else reads that, or else 0. */
static int move_into_kernel(sn_epilogue *epilogue, bool takes_residual)
{
    sn_formula *formula = &epilogue->rest;
    const sn_term first = formula->terms[0];
    if (formula->term_count == 0 || later_terms_read(formula, 0))
        return 0;
    const int a = first.operands[0], b = first.operands[1], other = a == 0 ? b : a;
    const bool adds_residual = takes_residual && first.code == SN_TERM_ADD &&
                               (a == 0) != (b == 0) && epilogue->inputs[other].step == 1;
    if (!adds_residual && !(first.code == SN_TERM_CLAMP && a == 0))
        return 0;
    const bool is_sole_use = adds_residual && !later_terms_read(formula, other);
    if (adds_residual)
        epilogue->residual = epilogue->inputs[other];
    epilogue->low = first.p;
    epilogue->high = first.q;
    drop_first_term(formula);
    return is_sole_use ? other : 0;
}

sn_epilogue sn_lower_epilogue(sn_lowering *lowering, sn_axis_order order, bool takes_residual)
{
    const sn_node *node = lowering->node;
    const sn_product *product = node->params;
    const sn_tensor *shape = &node->out[0]->tensor;
    sn_epilogue epilogue = { .low = -INFINITY, .high = INFINITY, .rest = product->epilogue };

    const int64_t cols = shape->rank > 0 ? shape->dims[order.axes[shape->rank - 1]] : 1;
    float *bias =
        sn_arena_array(lowering->arena, cols + lowering->cpu->kernels.lanes, sizeof *bias);
    /* A sum that starts from -0 would show which taps of zeros were left out. */
    for (int64_t col = 0; bias && product->bias && col < cols; col++)
        bias[col] = product->bias[col] + 0.0F;
    epilogue.bias = bias;

    sn_view views[SN_FORMULA_INPUTS];
    for (int i = 1; i < epilogue.rest.input_count; i++)
        views[i] = operand_view(lowering, node->in[i + 1], order, &epilogue.inputs[i]);
    const int spent = move_into_kernel(&epilogue, takes_residual);
    epilogue.result = sn_lower_output(lowering, node->out[0], order, spent ? &views[spent] : NULL);
    as_matrix(&epilogue.result, order, &epilogue.inputs[0]);
    sn_lower_need_scratch(lowering, SN_FORMULA_SCRATCH_FLOATS * (int64_t)sizeof(float));
    return epilogue;
}

void sn_finish_epilogue(sn_lowering *lowering, sn_step *step, const sn_epilogue *epilogue,
                        int64_t flops)
{
    for (int i = 1; i < epilogue->rest.input_count; i++)
        sn_lower_touch(lowering, epilogue->inputs[i].buffer);
    sn_lower_finish(lowering, step, &epilogue->result, flops);
}

void sn_run_epilogue(const sn_kernels *kernels, const sn_epilogue *epilogue, sn_output_block block,
                     float *scratch)
{
    if (epilogue->rest.term_count == 0)
        return;
    sn_formula_block job;
    job.formula = &epilogue->rest;
    job.rows = block.rows;
    job.cols = block.cols;
    job.out = sn_matrix_at(&epilogue->inputs[0], block.row, block.col);
    job.out_stride = epilogue->inputs[0].row_stride * block.row_step;
    for (int i = 0; i < epilogue->rest.input_count; i++) {
        const sn_matrix *input = &epilogue->inputs[i];
        job.inputs[i] = (sn_operand){ sn_matrix_at(input, block.row, block.col),
                                      input->row_stride * block.row_step, input->step };
    }
    sn_run_formula(kernels, &job, scratch);
}
