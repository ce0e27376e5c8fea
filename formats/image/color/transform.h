/* Transforms to sRGB: lcms.c makes them, or absent.c in a build without Little CMS. */
#ifndef SN_FORMATS_IMAGE_COLOR_TRANSFORM_H
#define SN_FORMATS_IMAGE_COLOR_TRANSFORM_H

#include "formats/image/color/profile.h"

typedef struct {
    const void *bytes; /* an ICC profile, or else an sn_color_space */
    size_t size;
    bool is_icc;
} sn_color_description;

/* Gives the decoding's image the transform that its pixels need, if the description is sound. */
sn_status sn_transform_image(sn_decoding *decoding, sn_color_description colors);
/* Gives NULL if the profile is damaged. */
sn_status sn_transform_inks(sn_color_description colors, sn_ink_transform **out, sn_error *error);

#endif
