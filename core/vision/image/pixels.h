/* What the files of this folder share about pixel formats. */
#ifndef SN_VISION_IMAGE_PIXELS_H
#define SN_VISION_IMAGE_PIXELS_H

#include "sennet_image.h"

static inline bool sn_pixel_is_float(sn_pixel_format format)
{
    return format >= SN_PIXELS_RGB_FLOAT;
}

sn_pixel_format sn_pixel_format_for(int channels, bool is_float);

/* Refuses a view that is empty, too large or of no known format. `role` names it in the message. */
sn_status sn_pixels_check(const sn_pixels *pixels, const char *role, sn_error *error);

void sn_convert_pixels(const void *source, sn_pixel_format from, void *target, sn_pixel_format to,
                       int count);

/* Writes `stored` into `upright`, of the same format, undoing an EXIF orientation from 2 to 8. */
void sn_pixels_turn(const sn_pixels *stored, int orientation, const sn_pixels *upright);

/* Rounds halves to even, as OpenCV does. NaN gives 0. */
static inline uint8_t sn_round_level(float level)
{
    const float no_fraction = 0x1p23F; /* floats from here up are whole numbers */
    level = level > 0 ? level : 0;
    level = level < 255 ? level : 255;
    return (uint8_t)(int)(level + no_fraction - no_fraction);
}

#endif
