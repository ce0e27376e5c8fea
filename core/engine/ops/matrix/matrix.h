/* Products and determinants of matrices. */
#ifndef SN_OPS_MATRIX_MATRIX_H
#define SN_OPS_MATRIX_MATRIX_H

#include "core/engine/graph/graph.h"

#define SN_MATRIX_OPS(EACH)                                                                        \
    EACH(sn_op_mat_mul), EACH(sn_op_gemm), EACH(sn_op_grouped_mat_mul), EACH(sn_op_einsum),        \
        EACH(sn_op_det)
extern const sn_op SN_MATRIX_OPS(SN_OP_NAME);

/* A MatMul as a batch of [rows, depth] x [depth, columns] products. */
typedef struct {
    int64_t rows, depth, columns;
    int batch_rank;
    int64_t batch_dims[SN_MAX_RANK];
    int64_t a_strides[SN_MAX_RANK], b_strides[SN_MAX_RANK]; /* in matrices; 0 where broadcast */
} sn_mat_mul_shape;

/* Cannot fail once `infer` has passed. */
sn_status sn_mat_mul_resolve(const sn_call *call, sn_mat_mul_shape *shape);

typedef struct {
    float alpha, beta;
    bool transA, transB;
} sn_gemm_params;

/* Adds Gemm of the first three inputs of the node being expanded. */
sn_value *sn_build_gemm(sn_builder *builder, const sn_gemm_params *op);

#endif
