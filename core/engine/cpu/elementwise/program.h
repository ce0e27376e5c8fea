/* A formula, compiled to calls of the element-wise kernels for the types and layouts at hand. It
 * runs on a block, for a step of its own or as the epilogue of another. */
#ifndef SN_CPU_ELEMENTWISE_PROGRAM_H
#define SN_CPU_ELEMENTWISE_PROGRAM_H

#include "core/engine/cpu/schedule/lowering.h"

#define SN_NO_OPERAND (-1)
/* Rows this short are joined before they are run, so a block should have many of them. */
#define SN_LONGEST_GATHERED_ROW 6

/* An operand below SN_FORMULA_INPUTS is that input; from there on, an earlier instruction's result.
 */
typedef struct {
    enum { SN_RUN_TERM, SN_RUN_FUSED, SN_RUN_LOOKUP } kernel;
    int operands[SN_FUSED_OPERANDS];
    sn_type type; /* of its result */
    sn_term term;
    sn_fused_stages stages;
    const uint8_t *table;
} sn_instruction;

/* With no instructions, input 0 is the result as it is. */
typedef struct {
    sn_instruction *instructions;
    int count;
    uint32_t inputs_read; /* a bit for each */
    bool keeps_denormals;
} sn_program;

/* Each of `inputs` has the type and strides that it will have in every block. It has `data` only if
 * it is one float32 that never changes. The formula's result must fit `type` exactly if that is an
 * integer. */
sn_program sn_compile_formula(sn_lowering *lowering, const sn_formula *formula,
                              const sn_operand *inputs, sn_type type);
/* That `data` for a value, or NULL. */
const void *sn_scalar_data(const sn_value *value);

int64_t sn_program_scratch_bytes(const sn_program *program);

typedef struct {
    sn_operand inputs[SN_FORMULA_INPUTS]; /* only those that the program reads */
    int64_t rows, cols;
    void *out; /* may be the same matrix as an input */
    int64_t out_stride;
} sn_program_block;

/* It uses the start of the thread's scratch, and may change `block`. */
void sn_run_program(const sn_program *program, sn_program_block *block, const sn_thread *thread);

/* A step that writes `out` from views of its shape, each contiguous or constant along the same axis
 * as `out`. `scalars` has sn_scalar_data of each. */
void sn_lower_program(sn_lowering *lowering, const sn_formula *formula, const sn_view *inputs,
                      const void *const *scalars, const sn_view *out);

#endif
