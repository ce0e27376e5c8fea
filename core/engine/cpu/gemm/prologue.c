#include "core/engine/cpu/gemm/prologue.h"

sn_prologue sn_lower_prologue(sn_lowering *lowering, const sn_matrix *pixels, sn_type type)
{
    const sn_node *node = lowering->node;
    const sn_formula *formula = ((const sn_fused_gemm *)node->params)->prologue;
    if (!formula)
        return (sn_prologue){ 0 };
    sn_prologue prologue = {
        .inputs = { *pixels },
        .input_count = formula->input_count,
        .channels = node->in[0]->tensor.dims[1],
        .element_size = (int64_t)sn_type_size(type),
    };
    sn_operand layouts[SN_PROLOGUE_INPUTS] = { { NULL, pixels->row_stride, 1, pixels->type } };
    for (int i = 1; i < formula->input_count; i++) {
        const sn_view view =
            sn_lower_dense(lowering, node->in[node->in_count - formula->input_count + i]);
        prologue.inputs[i] = (sn_matrix){ view.buffer, view.type, (int64_t)sn_type_size(view.type),
                                          view.offset, 0,         1 };
        layouts[i] = (sn_operand){ NULL, 0, 1, view.type };
    }
    prologue.program = sn_compile_formula(lowering, formula, layouts, type);
    return prologue;
}

void sn_run_prologue(const sn_prologue *prologue, int64_t row, int64_t rows, void *to,
                     int64_t stride, const sn_thread *thread)
{
    sn_program_block block;
    block.rows = rows;
    block.cols = prologue->channels;
    block.out = to;
    block.out_stride = stride / prologue->element_size;
    for (int i = 0; i < prologue->input_count; i++)
        block.inputs[i] = sn_matrix_operand(&prologue->inputs[i], row, 0, thread);
    sn_run_program(&prologue->program, &block, thread);
}
