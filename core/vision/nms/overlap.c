#include "core/vision/nms/overlap.h"

#include <float.h>
#include <math.h>

/* Ultralytics' guard in ProbIoU. It moves the overlap of two equal boxes to 0.9996. */
#define PROB_IOU_EPSILON 1e-7

sn_corners sn_corners_sorted(const float box[4])
{
    sn_corners sorted;
    for (int axis = 0; axis < 2; axis++) {
        const bool flipped = box[axis] > box[axis + 2];
        sorted.at[axis] = box[flipped ? axis + 2 : axis];
        sorted.at[axis + 2] = box[flipped ? axis : axis + 2];
    }
    return sorted;
}

bool sn_corners_have_area(const sn_corners *box)
{
    const float area = sn_corners_area(box);
    return box->at[2] > box->at[0] && area > 0 && area <= FLT_MAX;
}

float sn_box_overlap(const float a[4], const float b[4], sn_overlap overlap)
{
    const sn_corners first = sn_corners_sorted(a);
    const sn_corners second = sn_corners_sorted(b);
    if (!sn_corners_have_area(&first) || !sn_corners_have_area(&second))
        return 0;
    return sn_corners_overlap(&first, &second, overlap, 0);
}

sn_gaussian sn_gaussian_of(const float box[5])
{
    if (!isfinite((double)box[0] + box[1] + box[2] + box[3] + box[4]))
        return (sn_gaussian){ 0 };
    /* The variances of a uniform rectangle, along its own axes. */
    const double along = (double)box[2] * box[2] / 12;
    const double across = (double)box[3] * box[3] / 12;
    const double cosine = cos((double)box[4]);
    const double sine = sin((double)box[4]);
    return (sn_gaussian){
        .x = box[0],
        .y = box[1],
        .xx = along * cosine * cosine + across * sine * sine,
        .yy = along * sine * sine + across * cosine * cosine,
        .xy = (along - across) * cosine * sine,
        .root_determinant = sqrt(along * across),
    };
}

float sn_gaussian_overlap(const sn_gaussian *a, const sn_gaussian *b, float least)
{
    const double xx = a->xx + b->xx;
    const double yy = a->yy + b->yy;
    const double xy = a->xy + b->xy;
    const double determinant = xx * yy - xy * xy;
    const double own = a->root_determinant * b->root_determinant;
    if (own <= 0 || determinant <= 0)
        return 0;

    const double dx = a->x - b->x;
    const double dy = a->y - b->y;
    const double apart = (yy * dx * dx + xx * dy * dy - 2 * xy * dx * dy) / (4 * determinant);
    /* Bhattacharyya's coefficient must reach this, and exp(-x) is at most 1 / (1 + x). */
    const double needed = least * (2.0 - least) * (1 + apart);
    if (4 * own < needed * needed * determinant)
        return 0;
    const double coefficient = exp(-apart) * sqrt(4 * own / determinant);
    const double hellinger = sqrt(fmax(1 - coefficient, PROB_IOU_EPSILON) + PROB_IOU_EPSILON);
    return (float)fmax(1 - hellinger, 0);
}

sn_corners sn_gaussian_reach(const sn_gaussian *gaussian, float threshold)
{
    /* The Bhattacharyya distance is at least dx^2 / (4 * (xx1 + xx2)), and the same for y. */
    const double hellinger = 1 - fmin(threshold, 1);
    const double most_distance = -log(fmax(1 - hellinger * hellinger, PROB_IOU_EPSILON));
    const double deviations = 2 * sqrt(most_distance) + 1e-3;
    const double half_width = deviations * sqrt(gaussian->xx);
    const double half_height = deviations * sqrt(gaussian->yy);
    return (sn_corners){ {
        nextafterf((float)(gaussian->x - half_width), -INFINITY),
        nextafterf((float)(gaussian->y - half_height), -INFINITY),
        nextafterf((float)(gaussian->x + half_width), INFINITY),
        nextafterf((float)(gaussian->y + half_height), INFINITY),
    } };
}

float sn_rotated_overlap(const float a[5], const float b[5])
{
    const sn_gaussian first = sn_gaussian_of(a);
    const sn_gaussian second = sn_gaussian_of(b);
    return sn_gaussian_overlap(&first, &second, 0);
}
