#ifndef SN_VISION_IMAGE_PLACEMENT_H
#define SN_VISION_IMAGE_PLACEMENT_H

#include "sennet_image.h"

typedef struct {
    int x, y, width, height;
} sn_rectangle;

/* A placement, with the steps that bring it about. */
typedef struct {
    sn_placement placement;
    bool is_turned;                    /* clockwise, before all else */
    sn_rectangle source;               /* what is resized; a border reaches outside the image */
    int between_width, between_height; /* after the first of two resizes; else 0 */
    sn_rectangle resized;              /* where `source` lands in the tensor */
} sn_geometry;

sn_status sn_geometry_compute(const sn_preprocess *preprocess, int image_width, int image_height,
                              sn_geometry *out, sn_error *error);

/* Whether the tensor's size depends on the image's. */
bool sn_fit_follows_image(sn_fit fit);
/* Whether the fit reads `resize_rule`. */
bool sn_fit_has_rule(sn_fit fit);
/* Whether the rule needs a box to measure the image against. */
bool sn_resize_rule_has_box(sn_resize_rule rule);
/* Whether the tensor would show something else if the image came already shrunk. */
bool sn_preprocess_needs_full_size(const sn_preprocess *rules);

#endif
