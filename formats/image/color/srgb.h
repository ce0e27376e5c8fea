/* Recognising sRGB, which most profiles are, without opening a library for it. */
#ifndef SN_FORMATS_IMAGE_COLOR_SRGB_H
#define SN_FORMATS_IMAGE_COLOR_SRGB_H

#include "formats/image/color/profile.h"

extern const sn_color_space sn_srgb;

/* `channels` is the profile's own word for them: "RGB ", "GRAY" or "CMYK". */
bool sn_icc_is_for(const uint8_t *icc, size_t size, const char *channels);
/* Whether its primaries and curves are sRGB's, to within a level. */
bool sn_icc_is_srgb(const uint8_t *icc, size_t size);

bool sn_color_space_is_srgb(const sn_color_space *space, bool is_gray);
/* The light of a level, both from 0 to 1. HDR's highlights are compressed to fit. */
double sn_color_space_light(const sn_color_space *space, double level);

#endif
