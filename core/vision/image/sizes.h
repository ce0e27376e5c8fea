/* The size that an image is resized to. Sizes are doubles until they are known to fit an int. */
#ifndef SN_VISION_IMAGE_SIZES_H
#define SN_VISION_IMAGE_SIZES_H

#include "sennet_image.h"

typedef struct {
    double width, height;
} sn_extent;

/* What a resize rule measures the image against. */
sn_extent sn_resize_box(const sn_preprocess *rules);

/* The largest size of the image's proportions that fits in the box. */
sn_extent sn_size_inside(sn_extent image, sn_extent box, sn_rounding rounding);
/* By `wanted_short`, which may be 0, and the rules' `longest_side`. */
sn_extent sn_size_by_sides(const sn_preprocess *rules, double wanted_short, sn_extent image);
/* By the rules' `resize_rule`, with their stride and least side. */
sn_extent sn_size_by_rule(const sn_preprocess *rules, sn_extent image);
/* That of the first resize, for a rule that has two; else 0 by 0. */
sn_extent sn_size_between(const sn_preprocess *rules, sn_extent image);

sn_extent sn_round_to_stride(sn_extent size, int stride, sn_stride_rounding rounding);

#endif
