#include "core/engine/ops/index/index.h"

const sn_op *const sn_index_ops[] = {
    &sn_op_compress,
    &sn_op_gather,
    &sn_op_gather_elements,
    &sn_op_gather_nd,
    &sn_op_non_zero,
    &sn_op_scatter,
    &sn_op_scatter_elements,
    &sn_op_scatter_nd,
    &sn_op_top_k,
    &sn_op_unique,
    NULL,
};
