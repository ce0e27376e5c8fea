/* Finding the part of an integer layer's epilogue that its kernel can do in registers. */
#include <math.h>

#include "core/engine/cpu/gemm/epilogue.h"

typedef struct {
    const sn_epilogue *epilogue;
    const void *const *scalars;
    const int *operands; /* of the instruction */
    bool fits;
} reading;

static float read_scalar(reading *r, int operand, float absent)
{
    const int input = r->operands[operand];
    if (input == SN_NO_OPERAND)
        return absent;
    r->fits &= r->scalars[input] != NULL;
    return r->fits ? *(const float *)r->scalars[input] : absent;
}

static const float *read_columns(reading *r, int operand)
{
    if (r->operands[operand] == SN_NO_OPERAND)
        return NULL;
    const sn_matrix *values = &r->epilogue->inputs[r->operands[operand]];
    r->fits &= values->buffer->kind == SN_BUFFER_CONSTANT && values->step == 1;
    return r->fits ? (const float *)values->buffer->bytes + values->offset : NULL;
}

static bool has_fitting_stages(const sn_epilogue *epilogue, bool takes_residual)
{
    const sn_instruction *first = epilogue->program.instructions;
    const int *operands = first->operands;
    if (first->kernel != SN_RUN_FUSED || first->type != SN_UINT8 || operands[SN_FUSED_X] != 0 ||
        operands[SN_FUSED_X_ZERO] != SN_NO_OPERAND || operands[SN_FUSED_X_SCALE] == SN_NO_OPERAND)
        return false;
    if (operands[SN_FUSED_OTHER] == SN_NO_OPERAND)
        return first->stages.grid_scale == 0 && !first->stages.activates &&
               operands[SN_FUSED_FACTOR] == SN_NO_OPERAND &&
               operands[SN_FUSED_OUT_SCALE] == SN_NO_OPERAND;
    const sn_matrix *other = &epilogue->inputs[operands[SN_FUSED_OTHER]];
    return takes_residual && other->type == SN_UINT8 && other->step == 1 &&
           !first->stages.multiplies && !first->stages.divides;
}

/* A ReLU before factors that are all positive is the same as a clamp at the zero point. Only a
 * NaN, which ONNX gives no byte, comes out otherwise. */
static bool absorb_relu(const sn_term *activation, int64_t cols, sn_requantization *q)
{
    if (activation->code != SN_TERM_CLAMP || activation->p != 0 || activation->q != INFINITY ||
        !(q->out_factor > 0))
        return false;
    for (int64_t col = 0; q->factor && col < cols; col++)
        if (!(q->factor[col] > 0))
            return false;
    q->low = fminf(fmaxf(q->low, q->zero), q->high);
    return true;
}

static bool later_instructions_read_sums(const sn_program *program)
{
    for (int i = 1; i < program->count; i++)
        for (int k = 0; k < SN_FUSED_OPERANDS; k++)
            if (program->instructions[i].operands[k] == 0)
                return true;
    return false;
}

/* Its result becomes input 0. */
static void drop_first_instruction(sn_program *program)
{
    program->instructions++;
    program->count--;
    program->inputs_read = 0;
    for (int i = 0; i < program->count; i++)
        for (int k = 0; k < SN_FUSED_OPERANDS; k++) {
            int *operand = &program->instructions[i].operands[k];
            if (*operand >= SN_FORMULA_INPUTS)
                *operand = *operand == SN_FORMULA_INPUTS ? 0 : *operand - 1;
            if (*operand >= 0 && *operand < SN_FORMULA_INPUTS)
                program->inputs_read |= 1U << *operand;
        }
}

void sn_move_requantization(sn_epilogue *epilogue, const void *const *scalars, int64_t cols,
                            bool takes_residual)
{
    sn_program *program = &epilogue->program;
    if (program->count == 0 || !has_fitting_stages(epilogue, takes_residual) ||
        later_instructions_read_sums(program))
        return;
    const sn_fused_stages *stages = &program->instructions->stages;
    reading r = { epilogue, scalars, program->instructions->operands, true };
    sn_requantization *q = &epilogue->requantization;
    *q = (sn_requantization){ .grid_low = stages->grid_low,
                              .grid_high = stages->grid_high,
                              .grid_scale = stages->grid_scale,
                              .low = stages->low,
                              .high = stages->high };
    q->scale = read_columns(&r, SN_FUSED_X_SCALE);
    q->offset = read_columns(&r, SN_FUSED_X_OFFSET);
    q->residual_factor = read_columns(&r, SN_FUSED_OTHER_FACTOR);
    q->factor = read_columns(&r, SN_FUSED_FACTOR);
    q->residual_zero = read_scalar(&r, SN_FUSED_OTHER_ZERO, 0);
    q->residual_scale = read_scalar(&r, SN_FUSED_OTHER_SCALE, 1);
    q->out_factor = 1 / read_scalar(&r, SN_FUSED_OUT_SCALE, 1);
    q->zero = read_scalar(&r, SN_FUSED_OUT_ZERO, 0);
    if (!r.fits || q->low < 0 || (stages->activates && !absorb_relu(&stages->activation, cols, q)))
        return;
    if (r.operands[SN_FUSED_OTHER] != SN_NO_OPERAND) {
        epilogue->residual_input = r.operands[SN_FUSED_OTHER];
        epilogue->residual = epilogue->inputs[epilogue->residual_input];
    }
    epilogue->sum_type = SN_UINT8;
    drop_first_instruction(program);
}
