/* Operators that read an image between its pixels, or pick regions of it. */
#ifndef SN_OPS_SAMPLE_SAMPLE_H
#define SN_OPS_SAMPLE_SAMPLE_H

#include "core/engine/graph/op.h"

extern const sn_op sn_op_resize, sn_op_upsample; /* see resize.h */
extern const sn_op sn_op_grid_sample, sn_op_affine_grid;
extern const sn_op sn_op_roi_align, sn_op_max_roi_pool, sn_op_non_max_suppression;

extern const sn_op *const sn_sample_ops[];

#endif
