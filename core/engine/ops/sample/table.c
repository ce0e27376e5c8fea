#include "core/engine/ops/sample/sample.h"

const sn_op *const sn_sample_ops[] = {
    &sn_op_resize,    &sn_op_upsample,     &sn_op_grid_sample,         &sn_op_affine_grid,
    &sn_op_roi_align, &sn_op_max_roi_pool, &sn_op_non_max_suppression, NULL,
};
