#include "core/engine/ops/move/move.h"

const sn_op *const sn_move_ops[] = {
    &sn_op_center_crop_pad,
    &sn_op_concat,
    &sn_op_depth_to_space,
    &sn_op_expand,
    &sn_op_pad,
    &sn_op_reverse_sequence,
    &sn_op_slice,
    &sn_op_space_to_depth,
    &sn_op_split,
    &sn_op_tensor_scatter,
    &sn_op_tile,
    &sn_op_transpose,
    &sn_op_trilu,
    NULL,
};
