#ifndef SN_VISION_IMAGE_PLACEMENT_H
#define SN_VISION_IMAGE_PLACEMENT_H

#include "core/sennet_image.h"

typedef struct {
    int x, y, width, height;
} sn_picture_part;

/* The part of the image that SN_FIT_CROP_FIRST keeps. It reads only the two sizes. */
sn_picture_part sn_placement_centered_part(const sn_placement *placement);

#endif
