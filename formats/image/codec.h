/* What every image format implements, and the help that it gets. */
#ifndef SN_FORMATS_IMAGE_CODEC_H
#define SN_FORMATS_IMAGE_CODEC_H

#include "sennet_codec.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    const char *title;         /* of the format, for messages: "JPEG" */
    sn_decode_options options; /* with the defaults filled in */
    int page;                  /* of a TIFF, from 1; 0 for the first */
    sn_image *image;           /* NULL if only `info` is wanted */
    sn_image_info info;        /* the size is as stored, until the picture is turned */
    sn_pixels pixels;          /* set by sn_decoding_reserve */
    bool is_gray;              /* the file is; set by the same */
    sn_error *error;
} sn_decoding;

/* Each reads the EXIF data, calls sn_decoding_set_size, and goes on only if there is an image. */
sn_status sn_decode_jpeg(sn_decoding *decoding);
sn_status sn_decode_png(sn_decoding *decoding);
sn_status sn_decode_webp(sn_decoding *decoding);
sn_status sn_decode_tiff(sn_decoding *decoding);
sn_status sn_decode_heif(sn_decoding *decoding);
sn_status sn_decode_jxl(sn_decoding *decoding);
sn_status sn_decode_gif(sn_decoding *decoding);
sn_status sn_decode_bmp(sn_decoding *decoding);
sn_status sn_decode_pnm(sn_decoding *decoding);
/* As sn_count_pages does. */
int sn_count_tiff_pages(sn_decoding *decoding);

/* Records the stored size, and refuses one past the limit. */
sn_status sn_decoding_set_size(sn_decoding *decoding, int64_t width, int64_t height);

typedef struct {
    bool is_gray, has_alpha;
    bool is_deep; /* a sample has more than 8 bits */
} sn_file_samples;

/* Makes room for the pixels, as RGB or RGBA. Only deep samples may be asked for as floats, and only
 * grey floats as one channel. */
sn_status sn_decoding_reserve(sn_decoding *decoding, int width, int height, sn_file_samples held);

static inline bool sn_holds_floats(sn_pixel_format format)
{
    return sn_pixel_size(format) > (size_t)sn_pixel_channels(format);
}

typedef struct {
    double black, white;
} sn_sample_range;

/* The range of a file's deep samples: the one in the options, or else the one that is declared. */
sn_sample_range sn_decoding_range(const sn_decoding *decoding, sn_sample_range declared);
bool sn_decoding_has_range(const sn_decoding *decoding);

/* From 0 to 1. NaN gives 0. */
static inline float sn_sample_level(sn_sample_range range, double sample)
{
    const double level = (sample - range.black) / (range.white - range.black);
    return level > 0 ? (float)(level < 1 ? level : 1) : 0;
}

/* Stores a deep sample's level, from 0 to 1. A byte gets the high one of its 16 bits. */
static inline void sn_store_level(void *row, bool is_float, size_t index, float level)
{
    if (is_float)
        ((float *)row)[index] = level;
    else
        ((uint8_t *)row)[index] = (uint8_t)(((int)(level * (2.0F * UINT16_MAX)) + 1) / 2 >> 8);
}

void sn_decoding_set_orientation(sn_decoding *decoding, uint32_t orientation); /* EXIF's */
/* Takes the orientation and the time from a TIFF block, with or without "Exif\0\0" before it. */
sn_status sn_decoding_read_exif(sn_decoding *decoding, const uint8_t *block, size_t size);
/* The same for the box of HEIF and JPEG XL, in which an offset leads to that block. Their own
 * orientation overrules the one in there, so set it afterwards. */
sn_status sn_decoding_read_exif_box(sn_decoding *decoding, const uint8_t *box, size_t size);

/* `rows_done` is negative where it means nothing. */
sn_status sn_decoding_ends_early(sn_decoding *decoding, int rows_done);
sn_status sn_decoding_damaged(sn_decoding *decoding, const char *cause);

/* Blends RGBA pixels where they lie, which leaves them opaque. Not for SN_ALPHA_DROP. */
void sn_blend(const sn_pixels *pixels, sn_alpha alpha);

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
