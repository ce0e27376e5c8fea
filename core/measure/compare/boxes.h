/* Finding each box's partner among many, without looking at the rest. */
#ifndef SN_COMPARE_BOXES_H
#define SN_COMPARE_BOXES_H

#include "core/base/arena.h"
#include "sennet_task.h"

/* Stored results are rounded, which matters to the smallest boxes. */
#define SN_PIXEL_SLACK 0.5

/* Pairs each of `want`'s detections, in order, with the free one of its class in `got` that
 * overlaps it most, if that is by `least_iou` or more. Gives an index into `got`, or -1, for each.
 * NULL if memory runs out. */
const int *sn_pair_boxes(sn_arena *arena, const sn_result *got, const sn_result *want,
                         double least_iou);

/* The intersection over the union; 1 for two empty masks (results.c). */
double sn_mask_overlap(const sn_mask *a, const sn_mask *b);

#endif
