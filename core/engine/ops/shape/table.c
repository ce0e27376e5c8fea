#include "core/engine/ops/shape/shape.h"

const sn_op *const sn_shape_ops[] = {
    &sn_op_constant_of_shape, &sn_op_eye_like,  &sn_op_flatten,
    &sn_op_identity,          &sn_op_one_hot,   &sn_op_range,
    &sn_op_reshape,           &sn_op_shape,     &sn_op_size,
    &sn_op_squeeze,           &sn_op_unsqueeze, NULL,
};
