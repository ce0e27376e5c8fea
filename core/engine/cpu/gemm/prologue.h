/* What a pointwise convolution does to its input while it copies that for the kernel. */
#ifndef SN_CPU_GEMM_PROLOGUE_H
#define SN_CPU_GEMM_PROLOGUE_H

#include "core/engine/cpu/elementwise/matrix.h"
#include "core/engine/cpu/elementwise/program.h"
#include "core/engine/passes/fused.h"

/* Zeroed for none. */
typedef struct {
    sn_program program;
    /* The pixels, and then rows of one value for each channel. */
    sn_matrix inputs[SN_PROLOGUE_INPUTS];
    int input_count;
    int64_t channels, element_size; /* of its result */
} sn_prologue;

/* For the fused node being lowered, whose kernel takes operands of that type. */
sn_prologue sn_lower_prologue(sn_lowering *lowering, const sn_matrix *pixels, sn_type type);

/* Writes rows `stride` bytes apart. It uses the start of the thread's scratch. */
void sn_run_prologue(const sn_prologue *prologue, int64_t row, int64_t rows, void *to,
                     int64_t stride, const sn_thread *thread);

#endif
