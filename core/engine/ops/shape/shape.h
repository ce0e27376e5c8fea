/* Operators that read a shape, change it without moving elements, or make a tensor from one. */
#ifndef SN_OPS_SHAPE_SHAPE_H
#define SN_OPS_SHAPE_SHAPE_H

#include "core/engine/graph/graph.h"

#define SN_SHAPE_OPS(EACH)                                                                         \
    EACH(sn_op_constant_of_shape), EACH(sn_op_eye_like), EACH(sn_op_range), EACH(sn_op_shape),     \
        EACH(sn_op_size), EACH(sn_op_one_hot), EACH(sn_op_identity), EACH(sn_op_reshape),          \
        EACH(sn_op_flatten), EACH(sn_op_squeeze), EACH(sn_op_unsqueeze)
extern const sn_op SN_SHAPE_OPS(SN_OP_NAME);

/* Adds a Reshape in which 0 means 0. One dimension may be -1. */
sn_value *sn_build_reshape(sn_builder *builder, sn_value *x, int rank, const int64_t *dims);

#endif
