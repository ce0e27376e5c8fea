/* What a later stage is given for one detection, and the way back from it. */
#ifndef SN_VISION_CROP_H
#define SN_VISION_CROP_H

#include "core/vision/image/warp.h"
#include "sennet_task.h"

typedef struct {
    sn_pixels pixels;
    sn_homography to_image;
} sn_crop;

/* Cuts the region that `recipe` asks for. Its pixels lie in `image` or in `storage`. */
sn_status sn_crop_region(const sn_recipe *recipe, const sn_detection *found, const sn_pixels *image,
                         sn_image *storage, sn_crop *out, sn_error *error);

/* Adds to `found`, which `owner` holds, what the stage of `recipe` made of its crop. */
sn_status sn_attach_result(sn_result *owner, sn_detection *found, const sn_recipe *recipe,
                           const sn_crop *crop, const sn_result *made, sn_error *error);

#endif
