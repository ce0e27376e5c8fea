/* What every image format implements, and the help that it gets. */
#ifndef SN_FORMATS_IMAGE_CODEC_H
#define SN_FORMATS_IMAGE_CODEC_H

#include "formats/sennet_codec.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    const char *title;         /* of the format, for messages: "JPEG" */
    sn_decode_options options; /* with the defaults filled in */
    sn_image *image;           /* NULL if only `info` is wanted */
    sn_image_info info;        /* the size is as stored, until the picture is turned */
    sn_pixels pixels;          /* set by sn_decoding_reserve: RGB or RGBA */
    sn_error *error;
} sn_decoding;

/* Each reads the EXIF data, calls sn_decoding_set_size, and goes on only if there is an image. */
sn_status sn_decode_jpeg(sn_decoding *decoding);
sn_status sn_decode_png(sn_decoding *decoding);
sn_status sn_decode_webp(sn_decoding *decoding);
sn_status sn_decode_tiff(sn_decoding *decoding);
sn_status sn_decode_bmp(sn_decoding *decoding);
sn_status sn_decode_pnm(sn_decoding *decoding);

/* Records the stored size, and refuses one past the limit. */
sn_status sn_decoding_set_size(sn_decoding *decoding, int64_t width, int64_t height);
sn_status sn_decoding_reserve(sn_decoding *decoding, int width, int height);
/* Takes the orientation and the time from a TIFF block, with or without "Exif\0\0" before it. */
sn_status sn_decoding_read_exif(sn_decoding *decoding, const uint8_t *block, size_t size);

/* `rows_done` is negative where it means nothing. */
sn_status sn_decoding_ends_early(sn_decoding *decoding, int rows_done);
sn_status sn_decoding_damaged(sn_decoding *decoding, const char *cause);

sn_status sn_encode_jpeg(FILE *file, const sn_pixels *pixels, int quality, sn_error *error);
sn_status sn_encode_png(FILE *file, const sn_pixels *pixels, sn_error *error);

static inline uint32_t sn_big_endian(const uint8_t *bytes, int size)
{
    uint32_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static inline uint32_t sn_little_endian(const uint8_t *bytes, int size)
{
    uint32_t value = 0;
    for (int i = size - 1; i >= 0; i--)
        value = value << 8 | bytes[i];
    return value;
}

#endif
