/* Resize and Upsample as separable tables: for each output of an axis, the inputs that it reads
 * and their weights. Every backend takes its coordinates from here. */
#ifndef SN_OPS_SAMPLE_RESIZE_H
#define SN_OPS_SAMPLE_RESIZE_H

#include "core/engine/graph/op.h"

typedef enum { SN_RESIZE_NEAREST, SN_RESIZE_LINEAR, SN_RESIZE_CUBIC } sn_resize_mode;

typedef enum {
    SN_RESIZE_HALF_PIXEL,
    SN_RESIZE_HALF_PIXEL_SYMMETRIC,
    SN_RESIZE_PYTORCH_HALF_PIXEL,
    SN_RESIZE_ALIGN_CORNERS,
    SN_RESIZE_ASYMMETRIC,
    SN_RESIZE_TF_HALF_PIXEL_FOR_NN,
    SN_RESIZE_TF_CROP_AND_RESIZE,
} sn_resize_transform;

typedef enum {
    SN_RESIZE_ROUND_PREFER_FLOOR,
    SN_RESIZE_ROUND_PREFER_CEIL,
    SN_RESIZE_FLOOR,
    SN_RESIZE_CEIL,
    SN_RESIZE_FLOOR_UNLESS_SHRINKING, /* before opset 11 */
} sn_resize_rounding;

typedef struct {
    int64_t input, output;
    /* The scale is their ratio. Kept apart, they make ties between two pixels exact. */
    double numerator, denominator;
    double roi_start, roi_end;
} sn_resize_axis;

/* One call's meaning, with the differences between opsets settled. */
typedef struct {
    sn_resize_mode mode;
    sn_resize_transform transform;
    sn_resize_rounding rounding;
    bool antialias, exclude_outside, has_scales;
    double cubic_a, extrapolation_value;
    int rank;
    sn_resize_axis axes[SN_MAX_RANK];
} sn_resize;

typedef struct {
    int64_t taps;     /* 1 for nearest, 2 for linear and 4 for cubic; more with antialias */
    int64_t *indices; /* [output][taps], always within the input */
    double *weights;  /* [output][taps] */
    bool *is_outside; /* [output]: takes extrapolation_value; only with tf_crop_and_resize */
    bool is_identity; /* the axis is left as it is */
} sn_resize_table;

/* For a call of sn_op_resize or sn_op_upsample. Reads the data of every input but the first. */
sn_status sn_resize_resolve(const sn_call *call, sn_resize *resize);
/* Needs an output that is not empty. False if the arena fails. */
bool sn_resize_table_build(const sn_resize *resize, int axis, sn_arena *arena,
                           sn_resize_table *table);
/* The weight of a pixel at `distance` in cubic convolution with the coefficient `a`. */
double sn_cubic_weight(double distance, double a);

sn_status sn_resize_run(sn_call *call);

#endif
