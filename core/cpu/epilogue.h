/* What a product does with its sums on the way out. The output is a matrix with a row for each
 * pixel and a column for each channel. The bias, a residual and a clamp are applied in the kernel's
 * registers; the rest of the formula runs on each block while that is still in cache. */
#ifndef SN_CPU_EPILOGUE_H
#define SN_CPU_EPILOGUE_H

#include "core/cpu/formula.h"
#include "core/cpu/lowering.h"

typedef struct {
    sn_buffer *buffer; /* NULL for none */
    int64_t offset, row_stride, step;
} sn_matrix;

static inline float *sn_matrix_at(const sn_matrix *matrix, int64_t row, int64_t col)
{
    if (!matrix->buffer)
        return NULL;
    return (float *)matrix->buffer->bytes + matrix->offset + row * matrix->row_stride +
           col * matrix->step;
}

typedef struct {
    const float *bias; /* never NULL, and readable for a vector past its end */
    sn_matrix residual;
    float low, high;
    sn_formula rest;
    sn_matrix inputs[SN_FORMULA_INPUTS]; /* of `rest`; the first is the output */
    sn_view result;
} sn_epilogue;

/* For the fused product being lowered, whose output it places, in `order`. */
sn_epilogue sn_lower_epilogue(sn_lowering *lowering, sn_axis_order order, bool takes_residual);
/* Call it after adding the step, in place of sn_lower_finish. */
void sn_finish_epilogue(sn_lowering *lowering, sn_step *step, const sn_epilogue *epilogue,
                        int64_t flops);

/* Rows first, first + step, ... of some columns. */
typedef struct {
    int64_t row, rows, row_step;
    int64_t col, cols;
} sn_output_block;

/* Runs what the kernel has left undone. `scratch` holds SN_FORMULA_SCRATCH_FLOATS. */
void sn_run_epilogue(const sn_kernels *kernels, const sn_epilogue *epilogue, sn_output_block block,
                     float *scratch);

#endif
