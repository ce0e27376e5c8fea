#include "core/engine/cpu/gemm/epilogue.h"

#include <math.h>

#include "core/engine/passes/fused.h"

/* An operand that is no matrix, as one broadcast along the height alone, is written out in full. */
static sn_view operand_view(sn_lowering *lowering, const sn_value *value, sn_axis_order order,
                            sn_matrix *matrix)
{
    const sn_tensor *shape = &lowering->node->out[0]->tensor;
    const sn_view own = sn_lower_input(lowering, value);
    sn_copy copy = { .from = sn_view_broadcast(&own, shape) };
    if (sn_matrix_of(&copy.from, order, matrix))
        return copy.from;
    const sn_tensor whole = sn_view_shape(&copy.from);
    copy.to = sn_lower_temporary(lowering, &whole, order);
    sn_lower_copies(lowering, &copy, 1, value, &copy.to);
    sn_matrix_of(&copy.to, order, matrix);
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

static bool can_be_residual(const sn_matrix *operand, unsigned abilities)
{
    const bool is_readable = operand->type == SN_FLOAT32 ||
                             (operand->type == SN_BFLOAT16 && (abilities & SN_HANDLES_BF16));
    return (abilities & SN_ADDS_RESIDUAL) && operand->step == 1 && is_readable;
}

/* Hands the first term to the kernel, if it can do it. */
static void move_into_kernel(sn_epilogue *epilogue, sn_formula *formula, unsigned abilities)
{
    const sn_term first = formula->terms[0];
    if (formula->term_count == 0 || later_terms_read(formula, 0) || sn_is_denormal(first.p) ||
        sn_is_denormal(first.q))
        return;
    const int a = first.operands[0], b = first.operands[1], other = a == 0 ? b : a;
    const bool adds_residual = first.code == SN_TERM_ADD && (a == 0) != (b == 0) &&
                               can_be_residual(&epilogue->inputs[other], abilities);
    if (!adds_residual && !(first.code == SN_TERM_CLAMP && a == 0))
        return;
    if (adds_residual) {
        epilogue->residual = epilogue->inputs[other];
        epilogue->residual_input = other;
    }
    epilogue->low = first.p;
    epilogue->high = first.q;
    drop_first_term(formula);
}

static sn_matrix column_values(sn_lowering *lowering, const float *values, int64_t cols)
{
    sn_buffer *buffer = sn_lower_constant(lowering, (void *)values, (size_t)cols * sizeof *values);
    return (sn_matrix){ buffer, SN_FLOAT32, sizeof *values, 0, 0, 1 };
}

/* Integer sums first become real numbers: sum * scale + bias. */
static void prepend_rescaling(sn_lowering *lowering, int64_t cols, sn_formula *formula,
                              sn_matrix *inputs, const void **scalars)
{
    static const float zero = 0;
    const sn_fused_gemm *gemm = lowering->node->params;
    for (int t = formula->term_count++; t > 0; t--) {
        formula->terms[t] = formula->terms[t - 1];
        for (int i = 0; i < 3; i++) {
            int *operand = &formula->terms[t].operands[i];
            *operand =
                *operand == 0 ? SN_FORMULA_INPUTS : *operand + (*operand >= SN_FORMULA_INPUTS);
        }
    }
    const int scale = formula->input_count++, bias = formula->input_count++;
    formula->terms[0] = (sn_term){ SN_TERM_RESCALE, { 0, scale, bias }, 0, 0 };
    inputs[scale] = column_values(lowering, gemm->scale, cols);
    inputs[bias] = column_values(lowering, gemm->bias ? gemm->bias : &zero, gemm->bias ? cols : 1);
    inputs[bias].step = gemm->bias != NULL;
    scalars[bias] = gemm->bias ? NULL : &zero;
}

unsigned sn_gemm_abilities(const sn_weights *weights)
{
    const sn_gemm_config *config = weights->config;
    return SN_ADDS_RESIDUAL | (config->operand_type == SN_BFLOAT16 ? SN_HANDLES_BF16 : 0) |
           (config->requantizes && !weights->offsets ? SN_REQUANTIZES : 0);
}

static void compile(sn_lowering *lowering, const sn_formula *formula, const void *const *scalars,
                    int64_t cols, unsigned abilities, sn_epilogue *epilogue)
{
    const sn_matrix *inputs = epilogue->inputs;
    sn_operand layouts[SN_FORMULA_INPUTS];
    for (int i = 0; i < formula->input_count; i++)
        layouts[i] =
            (sn_operand){ scalars[i], inputs[i].row_stride, inputs[i].step, inputs[i].type };
    epilogue->program =
        sn_compile_formula(lowering, formula, layouts, lowering->node->out[0]->tensor.type);
    if (abilities & SN_REQUANTIZES && !lowering->arena->failed)
        sn_move_requantization(epilogue, scalars, cols, abilities & SN_ADDS_RESIDUAL);
}

/* The input whose memory the output may take, or 0. Sums that go straight to the output would
 * overwrite it too soon, unless the kernel alone reads it. */
static int reusable_input(const sn_epilogue *epilogue, int input_count, sn_type type)
{
    int reusable = 0;
    for (int i = 1; i < input_count; i++) {
        const sn_matrix *input = &epilogue->inputs[i];
        const bool is_read_later = epilogue->program.inputs_read >> i & 1;
        if (input->type == type && input->row_stride > 0 &&
            (type != epilogue->sum_type || (i == epilogue->residual_input && !is_read_later)))
            reusable = i;
    }
    return reusable;
}

sn_epilogue sn_lower_epilogue(sn_lowering *lowering, sn_type sum_type, sn_axis_order order,
                              unsigned abilities)
{
    const sn_node *node = lowering->node;
    const sn_fused_gemm *gemm = node->params;
    const sn_tensor *shape = &node->out[0]->tensor;
    const int64_t cols = shape->rank > 0 ? shape->dims[order.axes[shape->rank - 1]] : 1;
    sn_formula formula = gemm->epilogue;
    sn_matrix inputs[SN_FORMULA_INPUTS] = { { .type = sum_type, .row_stride = 1, .step = 1 } };
    const void *scalars[SN_FORMULA_INPUTS] = { 0 };
    sn_epilogue epilogue = {
        .low = -INFINITY, .high = INFINITY, .inputs = inputs, .sum_type = sum_type
    };

    sn_view views[SN_FORMULA_INPUTS];
    for (int i = 1; i < formula.input_count; i++) {
        views[i] = operand_view(lowering, node->in[SN_GEMM_ZERO_POINT + i], order, &inputs[i]);
        scalars[i] = sn_scalar_data(node->in[SN_GEMM_ZERO_POINT + i]);
    }
    if (!gemm->integer)
        move_into_kernel(&epilogue, &formula, abilities);
    else if (shape->type != SN_INT32)
        prepend_rescaling(lowering, cols, &formula, inputs, scalars);
    if (formula.term_count == 0 && shape->type == SN_BFLOAT16 && (abilities & SN_HANDLES_BF16))
        epilogue.sum_type = inputs[0].type = SN_BFLOAT16;
    compile(lowering, &formula, scalars, cols, abilities, &epilogue);

    const int reusable = reusable_input(&epilogue, gemm->epilogue.input_count, shape->type);
    epilogue.result =
        sn_lower_output(lowering, node->out[0], order, reusable ? &views[reusable] : NULL);
    sn_matrix_of(&epilogue.result, order, &epilogue.out);
    epilogue.inputs =
        sn_arena_copy(lowering->arena, inputs, (size_t)formula.input_count * sizeof *inputs);
    epilogue.input_count = epilogue.inputs ? formula.input_count : 0;
    return epilogue;
}

int sn_list_layer_reads(sn_access *reads, sn_access input, const sn_layer *layer,
                        const sn_epilogue *epilogue, int64_t width)
{
    int count = 0;
    reads[count++] = input;
    reads[count++] = (sn_access){ layer->weights.buffer, 0 };
    reads[count++] = (sn_access){ layer->bias, 0 };
    reads[count++] = (sn_access){ layer->padding, 0 };
    for (int i = 1; i < epilogue->input_count; i++)
        reads[count++] = sn_matrix_access(&epilogue->inputs[i], width);
    return count;
}

void sn_run_epilogue(const sn_epilogue *epilogue, const sn_output_block *block,
                     const sn_thread *thread)
{
    if (epilogue->program.count == 0)
        return;
    sn_program_block job;
    job.rows = block->rows;
    job.cols = block->cols;
    job.out = sn_matrix_at(&epilogue->out, block->row, block->col, thread);
    job.out_stride = epilogue->out.row_stride;
    job.inputs[0] = (sn_operand){ block->sums, block->sum_stride, 1, epilogue->sum_type };
    for (uint32_t left = epilogue->program.inputs_read & ~1U; left; left &= left - 1) {
        const int i = __builtin_ctz(left);
        job.inputs[i] = sn_matrix_operand(&epilogue->inputs[i], block->row, block->col, thread);
    }
    sn_run_program(&epilogue->program, &job, thread);
}
