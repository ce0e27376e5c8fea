/* How alike two poses are, and two rotated boxes. Both give 0 to 1. */
#ifndef SN_METRICS_SIMILARITY_H
#define SN_METRICS_SIMILARITY_H

#include "core/measure/metrics/metrics.h"

/* COCO's object keypoint similarity, OKS. `found` has at least as many points as the truth, which
 * is first multiplied by `scale`. `sigmas` has one for each of `found`, or is NULL for COCO's if
 * there are 17 points, and else for 1 over their count. */
double sn_keypoint_similarity(const sn_object_details *found, const sn_true_box *truth,
                              const double scale[2], const double *sigmas);

/* The exact intersection over union of a rotated box and any four corners. */
double sn_quadrilateral_overlap(const double rotated_corners[8], const double other[8]);

#endif
