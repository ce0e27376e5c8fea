/* The header of a PBM, PGM or PPM file, which a stream of frames also needs. */
#ifndef SN_FORMATS_IMAGE_PNM_H
#define SN_FORMATS_IMAGE_PNM_H

#include "sennet.h"

typedef struct {
    int64_t width, height, white;
    int channels;
    bool is_text, is_bitmap;
    size_t size; /* the pixels start here */
} sn_pnm_header;

typedef enum { SN_PNM_READ, SN_PNM_INCOMPLETE, SN_PNM_MALFORMED } sn_pnm_outcome;

sn_pnm_outcome sn_pnm_read_header(const uint8_t *bytes, size_t size, sn_pnm_header *header);
/* In the binary forms. */
int64_t sn_pnm_row_bytes(const sn_pnm_header *header);

#endif
