/* The geometry of a detection's mask and rotated box. */
#ifndef SN_VISION_SHAPES_H
#define SN_VISION_SHAPES_H

#include "sennet_task.h"

/* Counted from the corner of its window, outside which it is off. */
static inline bool sn_mask_is_on(const sn_mask *mask, int x, int y)
{
    return x >= 0 && y >= 0 && x < mask->width && y < mask->height &&
           mask->on[(ptrdiff_t)y * mask->width + x];
}

int64_t sn_mask_area(const sn_mask *mask);
/* From the centre, the size and the angle in radians to the x and y of four corners, in
 * Ultralytics' order. */
void sn_rotated_corners(const float rotated[5], double corners[8]);

#endif
