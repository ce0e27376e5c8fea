/* Where a box will be in the next frame: a Kalman filter of constant velocity. */
#ifndef SN_VISION_TRACK_MOTION_H
#define SN_VISION_TRACK_MOTION_H

#include <stdbool.h>

/* No noise ties one coordinate to another, so each is a small filter of its own. */
typedef struct {
    double value, speed;
    double value_variance, covariance, speed_variance;
} sn_coordinate;

typedef struct {
    sn_coordinate at[4]; /* the centre's x and y, the width and the height */
} sn_motion;

/* Boxes are x1, y1, x2, y2. */
sn_motion sn_motion_start(const float box[4]);
/* Goes on by one frame. A hidden object keeps its size, as it would otherwise shrink to nothing. */
void sn_motion_predict(sn_motion *motion, bool is_hidden);
void sn_motion_correct(sn_motion *motion, const float box[4]);
/* The intersection over union of its box and that one. */
double sn_motion_overlap(const sn_motion *motion, const float box[4]);

#endif
