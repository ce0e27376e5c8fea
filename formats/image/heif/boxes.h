/* What libheif 1.15 does not tell of a HEIF file: how its image is cropped and turned, and whether
 * its data is whole. */
#ifndef SN_FORMATS_IMAGE_HEIF_BOXES_H
#define SN_FORMATS_IMAGE_HEIF_BOXES_H

#include "formats/image/codec.h"

typedef struct {
    int64_t left, top, width, height; /* the part that is shown, of the image as it is coded */
    int64_t coded_width, coded_height;
    int orientation; /* as EXIF would give it */
    bool is_gray;
} sn_heif_item;

/* Whether the file stops before the end of the box that describes its images. */
bool sn_heif_lacks_its_index(const sn_decoding *decoding);
sn_status sn_heif_read_item(sn_decoding *decoding, uint32_t item, sn_heif_item *out);
/* Takes the crops, turns and mirrors off every image in a copy of the file. Told to ignore them,
 * libheif 1.15 would still apply them to alpha. */
void sn_heif_drop_transformations(const sn_decoding *decoding, uint8_t *copy);
/* Refuses coded images that are cut off or zeroed, of which the codecs would make up pixels. */
sn_status sn_heif_check_data(sn_decoding *decoding);

#endif
