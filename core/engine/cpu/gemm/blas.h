/* OpenBLAS as one more GEMM config. It is opened on first need. */
#ifndef SN_CPU_GEMM_BLAS_H
#define SN_CPU_GEMM_BLAS_H

#include "core/engine/kernels/kernels.h"

/* cblas_sgemm */
typedef void sn_sgemm_fn(int layout, int transpose_a, int transpose_b, int rows, int cols,
                         int depth, float alpha, const float *a, int a_stride, const float *b,
                         int b_stride, float beta, float *c, int c_stride);

typedef struct {
    sn_gemm_config config; /* first, so that its address is the whole's */
    sn_sgemm_fn *sgemm;
    const sn_kernels *kernels; /* for the bias, the residual and the clamp */
    const char *core_name;     /* of the kernels that OpenBLAS chose */
} sn_blas;

/* Borrows `kernels`. That many threads will call it at once. */
sn_status sn_blas_open(sn_blas *blas, const sn_kernels *kernels, int threads, sn_error *error);

#endif
