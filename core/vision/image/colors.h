/* Colours that are still to be converted to sRGB. Converting a photo costs about as much as
 * decoding it, and converting what is left of it after the resize costs next to nothing. */
#ifndef SN_VISION_IMAGE_COLORS_H
#define SN_VISION_IMAGE_COLORS_H

#include "sennet_image.h"

/* The first member of a larger struct. It serves one pixel format, and leaves alpha as it is. */
typedef struct sn_color_transform {
    void (*convert)(const struct sn_color_transform *transform, void *pixels, int count);
    void (*destroy)(struct sn_color_transform *transform);
} sn_color_transform;

/* Notes that the pixels need `transform`, until the image is next reshaped. The image owns it, and
 * keeps it beyond that, as the next photo of a folder mostly has the same profile. */
void sn_image_set_colors(sn_image *image, sn_color_transform *transform);
sn_color_transform *sn_image_last_colors(const sn_image *image); /* or NULL */

/* What the pixels still need, or NULL. */
const sn_color_transform *sn_image_pending_colors(const sn_image *image);
/* Converts the pixels where they lie, if they need it. */
void sn_image_convert_colors(sn_image *image);

/* Lets decoders leave this image's colours pending. Whoever reads its pixels must see to them. */
void sn_image_defer_colors(sn_image *image);
bool sn_image_defers_colors(const sn_image *image);

/* Whether sn_pixels_to_tensor_on can convert these pixels after the resize, and gains by it. */
bool sn_converts_after_resize(const sn_pixels *source, const sn_preprocess *preprocess);

#endif
