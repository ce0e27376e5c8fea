/* The blocked, parallel matrix product behind MatMul and every direct convolution. */
#ifndef SN_CPU_MULTIPLY_H
#define SN_CPU_MULTIPLY_H

#include "core/cpu/fallback.h"

/* One product of a batched MatMul. */
typedef struct {
    int64_t a_offset, weights_group;
} sn_batch_entry;

typedef struct {
    /* The left side is `a` if that has a buffer, and else the taps of `image`. */
    sn_matrix a;
    sn_image_input image;
    int64_t rows; /* of one batch entry; entries follow each other in the output */
    /* Group g reads from column g * depth of the left side, and writes from column g * cols. */
    int64_t groups;
    const sn_batch_entry *batch; /* or NULL */
    int64_t batch_count;
    sn_weights weights;
    sn_epilogue epilogue;
    sn_fallback fallback; /* only for merged groups */
    bool skips_padding;   /* leave out the taps that lie in the padding for a whole tile */
} sn_multiplication;

void sn_lower_multiplication(sn_lowering *lowering, const char *kernel,
                             const sn_multiplication *multiplication);

/* What the step multiplies, or NULL if it is of another kind. */
const sn_multiplication *sn_multiplication_of(const sn_step *step);

/* The matrix kernel, or OpenBLAS in its place. */
void sn_run_gemm(const sn_cpu *cpu, const sn_gemm *job);

#endif
