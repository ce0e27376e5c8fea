/* The steps of preprocessing that need a whole image, ahead of the resize that fills a tensor. */
#ifndef SN_VISION_IMAGE_SOURCE_H
#define SN_VISION_IMAGE_SOURCE_H

#include "core/vision/image/placement.h"
#include "core/vision/image/resize.h"

/* The box around a page's dark pixels, as Nougat finds it. All of a blank page. */
sn_pixels sn_trim_margins(const sn_pixels *page, sn_arithmetic arithmetic);

/* Sets what the job reads, and with which filter, so that resizing it to `geometry->resized` gives
 * the image. The job has its format and kernels already. Any copies live in `arena`. */
sn_status sn_prepare_source(sn_arena *arena, const sn_pixels *image, const sn_preprocess *rules,
                            const sn_geometry *geometry, sn_resize_job *job, sn_error *error);

/* The level of the padding in the pixel's red, green, blue or alpha. */
float sn_pad_level(const sn_preprocess *rules, int channel);

#endif
