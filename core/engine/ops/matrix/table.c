#include "core/engine/ops/matrix/matrix.h"

const sn_op *const sn_matrix_ops[] = {
    &sn_op_mat_mul, &sn_op_gemm, &sn_op_grouped_mat_mul, &sn_op_einsum, &sn_op_det, NULL,
};
