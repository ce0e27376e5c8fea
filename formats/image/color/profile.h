/* What a file says of its colours, and converting those to sRGB. */
#ifndef SN_FORMATS_IMAGE_COLOR_PROFILE_H
#define SN_FORMATS_IMAGE_COLOR_PROFILE_H

#include "formats/image/codec.h"

/* Transfer functions, by their numbers in ITU-T H.273. Any other counts as sRGB's: that is how
 * viewers show BT.709's and its copies. */
enum {
    SN_TRANSFER_GAMMA_22 = 4,
    SN_TRANSFER_GAMMA_28 = 5,
    SN_TRANSFER_LINEAR = 8,
    SN_TRANSFER_PQ = 16,
    SN_TRANSFER_CINEMA = 17,
    SN_TRANSFER_HLG = 18,
};

/* Colours that are named by numbers, without an ICC profile. */
typedef struct {
    double white[2], primaries[3][2]; /* as x and y, of red, green and blue */
    int64_t transfer;
    double gamma; /* a plain power in place of `transfer`, unless it is 0 */
} sn_color_space;

static inline bool sn_decoding_wants_colors(const sn_decoding *decoding)
{
    return decoding->image && decoding->options.color_profile == SN_COLOR_PROFILE_APPLY;
}

/* After sn_decoding_reserve, these note on the image what its pixels need. As in a viewer, a
 * profile counts for nothing if it is damaged, or made for other channels than the file has. */
sn_status sn_decoding_use_profile(sn_decoding *decoding, const uint8_t *icc, size_t size);
sn_status sn_decoding_use_color_space(sn_decoding *decoding, const sn_color_space *space);

/* ---- CMYK, which no image can hold, so that the decoder converts each row ---- */

typedef struct sn_ink_transform sn_ink_transform;

/* Gives NULL where there is no profile to apply. */
sn_status sn_ink_transform_create(sn_decoding *decoding, const uint8_t *icc, size_t size,
                                  sn_ink_transform **out);
void sn_ink_transform_destroy(sn_ink_transform *transform);
/* From four samples for each pixel, where 0 is no ink, to three. */
void sn_ink_transform_run(sn_ink_transform *transform, const uint16_t *inks, uint16_t *rgb,
                          int count);

#endif
