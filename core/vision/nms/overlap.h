/* How much two boxes overlap. */
#ifndef SN_VISION_NMS_OVERLAP_H
#define SN_VISION_NMS_OVERLAP_H

#include "sennet_nms.h"

/* The lower corner, then the upper one. */
typedef struct {
    float at[4];
} sn_corners;

/* Unlike fminf and fmaxf, these are one instruction. */
static inline float sn_lesser(float a, float b)
{
    return a < b ? a : b;
}

static inline float sn_greater(float a, float b)
{
    return a > b ? a : b;
}

static inline float sn_corners_area(const sn_corners *box)
{
    return (box->at[2] - box->at[0]) * (box->at[3] - box->at[1]);
}

static inline float sn_corners_intersection(const sn_corners *a, const sn_corners *b)
{
    const float width = sn_lesser(a->at[2], b->at[2]) - sn_greater(a->at[0], b->at[0]);
    const float height = sn_lesser(a->at[3], b->at[3]) - sn_greater(a->at[1], b->at[1]);
    return sn_greater(width, 0) * sn_greater(height, 0);
}

/* Both boxes have an area. `epsilon` is added to the union. */
static inline float sn_corners_overlap(const sn_corners *a, const sn_corners *b, sn_overlap overlap,
                                       float epsilon)
{
    const float shared = sn_corners_intersection(a, b);
    if (overlap == SN_OVERLAP_SMALLER)
        return shared / sn_lesser(sn_corners_area(a), sn_corners_area(b));
    return shared / (sn_corners_area(a) + sn_corners_area(b) - shared + epsilon);
}

sn_corners sn_corners_sorted(const float box[4]);
/* False for a box that is flat, flipped or not finite, which overlaps nothing. */
bool sn_corners_have_area(const sn_corners *box);

/* A rotated box as the Gaussian with its centre and covariance. */
typedef struct {
    double x, y, xx, yy, xy;
    double root_determinant; /* 0 if the box has no area */
} sn_gaussian;

sn_gaussian sn_gaussian_of(const float box[5]);
/* An overlap below `least` may be given as 0, which is quicker to find. */
float sn_gaussian_overlap(const sn_gaussian *a, const sn_gaussian *b, float least);
/* Two Gaussians can overlap by `threshold` only if these upright boxes around them meet. */
sn_corners sn_gaussian_reach(const sn_gaussian *gaussian, float threshold);

#endif
