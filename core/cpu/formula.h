/* Running a formula on a block, for its own step or as the epilogue of another. */
#ifndef SN_CPU_FORMULA_H
#define SN_CPU_FORMULA_H

#include "core/kernels/kernels.h"

/* Terms pass their results on through scratch memory, this many floats at a time. */
#define SN_FORMULA_CHUNK 1024
/* Very short rows are first gathered into one, of at most this many floats for each input. */
#define SN_FORMULA_GATHERED 256
#define SN_FORMULA_SCRATCH_FLOATS                                                                  \
    ((int64_t)SN_FORMULA_CHUNK * SN_FORMULA_TERMS +                                                \
     (int64_t)SN_FORMULA_GATHERED * SN_FORMULA_INPUTS)

typedef struct {
    const sn_formula *formula;
    sn_operand inputs[SN_FORMULA_INPUTS];
    int64_t rows, cols;
    float *out; /* may be the same matrix as an input */
    int64_t out_stride;
} sn_formula_block;

/* May change `block`. */
void sn_run_formula(const sn_kernels *kernels, sn_formula_block *block, float *scratch);

#endif
