/* The images that a JPEG carries after its own: previews, gain maps and other views (CIPA DC-007).
 */
#ifndef SN_FORMATS_IMAGE_MULTI_PICTURE_H
#define SN_FORMATS_IMAGE_MULTI_PICTURE_H

#include "sennet.h"

#define SN_MOST_LISTED_IMAGES 64

typedef struct {
    bool has_segment; /* without a list, this marks an image as one that another carries */
    int count, claimed;
    uint32_t sizes[SN_MOST_LISTED_IMAGES]; /* in bytes, of the images after the first */
} sn_multi_picture;

/* Takes the content of an APP2 segment. One of another kind changes nothing. */
void sn_multi_picture_read(sn_multi_picture *out, const uint8_t *segment, size_t size);
/* Whether a JPEG of `size` bytes is one that `first` carries. If so, it is counted. An
 * editor may strip the images and leave the list, so its place alone does not tell. */
bool sn_multi_picture_claim(sn_multi_picture *first, const sn_multi_picture *next, size_t size);

#endif
