/* Operators that read an image between its pixels, or pick regions of it. See also resize.h. */
#ifndef SN_OPS_SAMPLE_SAMPLE_H
#define SN_OPS_SAMPLE_SAMPLE_H

#include "core/engine/graph/op.h"

#define SN_SAMPLE_OPS(EACH)                                                                        \
    EACH(sn_op_resize), EACH(sn_op_upsample), EACH(sn_op_grid_sample), EACH(sn_op_affine_grid),    \
        EACH(sn_op_roi_align), EACH(sn_op_max_roi_pool), EACH(sn_op_non_max_suppression)
extern const sn_op SN_SAMPLE_OPS(SN_OP_NAME);

#endif
