/* Operators that read a shape, change it without moving elements, or make a tensor from one. */
#ifndef SN_OPS_SHAPE_SHAPE_H
#define SN_OPS_SHAPE_SHAPE_H

#include "core/engine/graph/graph.h"

extern const sn_op sn_op_constant_of_shape, sn_op_eye_like, sn_op_range;
extern const sn_op sn_op_shape, sn_op_size;
extern const sn_op sn_op_one_hot;
extern const sn_op sn_op_identity, sn_op_reshape, sn_op_flatten, sn_op_squeeze, sn_op_unsqueeze;

extern const sn_op *const sn_shape_ops[];

/* Adds a Reshape in which 0 means 0. One dimension may be -1. */
sn_value *sn_build_reshape(sn_builder *builder, sn_value *x, int rank, const int64_t *dims);

#endif
