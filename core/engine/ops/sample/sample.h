/* Operators that read an image between its pixels, or pick regions of it. See also resize.h. */
#ifndef SN_OPS_SAMPLE_SAMPLE_H
#define SN_OPS_SAMPLE_SAMPLE_H

#include "core/engine/graph/op.h"

#define SN_SAMPLE_OPS(EACH)                                                                        \
    EACH(sn_op_resize), EACH(sn_op_upsample), EACH(sn_op_grid_sample), EACH(sn_op_affine_grid),    \
        EACH(sn_op_roi_align), EACH(sn_op_max_roi_pool), EACH(sn_op_non_max_suppression)
extern const sn_op SN_SAMPLE_OPS(SN_OP_NAME);

/* Opset 20 renamed bilinear and bicubic. */
enum { SN_GRID_LINEAR, SN_GRID_NEAREST, SN_GRID_CUBIC, SN_GRID_BILINEAR, SN_GRID_BICUBIC };
enum { SN_GRID_ZEROS, SN_GRID_BORDER, SN_GRID_REFLECTION };

typedef struct {
    int mode, padding_mode;
    bool align_corners;
} sn_grid_sample_params;

static inline bool sn_grid_is_linear(const sn_grid_sample_params *op)
{
    return op->mode == SN_GRID_LINEAR || op->mode == SN_GRID_BILINEAR;
}

#endif
