/* Image files, streams of frames, and fonts. Conventions are in sennet.h. */
#ifndef SENNET_CODEC_H
#define SENNET_CODEC_H

#include "sennet_image.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Reading ---- */

#define SN_DEFAULT_MAX_PIXELS ((uint64_t)256 * 1000 * 1000)
#define SN_DEFAULT_MAX_JPEG_SCANS 100

typedef enum {
    SN_ALPHA_AUTO,  /* blend on white, or on black where white would hide everything */
    SN_ALPHA_DROP,  /* keep the colours that are stored, even where they are invisible */
    SN_ALPHA_BLEND, /* blend on `backdrop` */
} sn_alpha_mode;

typedef struct {
    sn_alpha_mode mode;
    sn_color backdrop; /* its own alpha is not used */
} sn_alpha;

typedef enum { SN_ORIENTATION_APPLY, SN_ORIENTATION_IGNORE } sn_orientation;
typedef enum { SN_COLOR_PROFILE_APPLY, SN_COLOR_PROFILE_IGNORE } sn_color_profile;

/* Zeroed, it gives 8-bit RGB as a viewer shows it. sn_setup_decoding gives a model's. */
typedef struct {
    uint64_t max_pixels;
    int max_jpeg_scans;
    sn_alpha alpha; /* what lies under transparency */
    sn_orientation orientation;
    bool keep_alpha; /* give RGBA, whatever the file holds; only SN_ALPHA_BLEND then blends */
    bool keep_depth; /* give floats, which may be grey, if the file has more than 8 bits a sample */
    /* The samples that are black and white in a file of more than 8 bits. Those beyond them are
     * clipped. If the two are equal, the file's type of sample decides. */
    double sample_range[2];
    /* The bands of a TIFF to read as grey, as RGB or as RGBA, counted from 1 and followed by zeros.
     * It applies to files with bands that they do not declare as colours or alpha. */
    int bands[4];
    /* If either is set, a JPEG is decoded at 1/2, 1/4 or 1/8 of its size, as long as the upright
     * result is at least this large. That is faster, and changes the pixels a little. */
    int reduce_to_width, reduce_to_height;
    sn_color_profile color_profile; /* applying it gives sRGB */
} sn_decode_options;

typedef struct {
    /* "jpeg", "png", "webp", "tiff", "heic", "avif", "jxl", "gif", "bmp" or "pnm" */
    const char *format;
    int width, height; /* as turned, and before any reduction */
    int orientation;   /* the EXIF orientation that was undone, 1 to 8 */
    char taken[20];    /* EXIF's DateTimeOriginal, "YYYY:MM:DD HH:MM:SS", or "" */
    bool has_alpha;    /* the pixels came with transparency; sn_image_probe leaves it false */
} sn_image_info;

/* Decode into `image`, or with NULL only fill in `info`. The content decides the format. A file
 * that ends early or is damaged is an error, never a partial image. `info` may be NULL. Messages
 * give the cause and leave the file's name to the caller. */
SN_API sn_status sn_image_read(sn_image *image, const char *path, const sn_decode_options *options,
                               sn_image_info *info, sn_error *error);
SN_API sn_status sn_image_decode(sn_image *image, const void *bytes, size_t size,
                                 const sn_decode_options *options, sn_image_info *info,
                                 sn_error *error);
/* Reads the upright size and the rest of `info`, and decodes nothing. */
SN_API sn_status sn_image_probe(const char *path, sn_image_info *info, sn_error *error);
/* Makes RGB of an RGBA image, in bytes or in floats as it was. Any other stays as it is. */
SN_API void sn_image_flatten(sn_image *image, sn_alpha alpha);

/* Whether a file name ends like a picture's, in any letter case. Formats that sennet recognises
 * but cannot decode count too (.jp2), so that they fail aloud. */
SN_API bool sn_path_is_image(const char *path);

/* ---- Writing ---- */

typedef enum {
    SN_ENCODE_BY_NAME, /* JPEG for .jpg and .jpeg, else PNG */
    SN_ENCODE_PNG,
    SN_ENCODE_JPEG,
} sn_encoding;

typedef struct {
    sn_encoding encoding;
    int jpeg_quality; /* 1 to 100; default 95. Chroma is never subsampled */
} sn_encode_options;

/* Writes 8-bit pixels. The file appears whole or not at all, and replaces one that is there.
 * Messages name the file. */
SN_API sn_status sn_pixels_save(const char *path, const sn_pixels *pixels,
                                const sn_encode_options *options, sn_error *error);

/* ---- Streams of frames ---- */

/* Splits PPM, PGM, JPEG or PNG files that follow each other, as `ffmpeg -f image2pipe` sends them.
 * It never waits for a byte beyond the frame, so a live source is answered at once. What a camera
 * puts after a JPEG, such as a preview, a gain map or a video, is passed over. */
typedef struct sn_frame_reader sn_frame_reader;

SN_API sn_status sn_frame_reader_create(FILE *stream, const sn_decode_options *options,
                                        sn_frame_reader **out, sn_error *error);
SN_API void sn_frame_reader_destroy(sn_frame_reader *reader); /* leaves the stream open */
/* Gives one frame for sn_image_decode, valid until the next call; `size` is 0 at the end. After
 * a failure the next frame cannot be found. */
SN_API sn_status sn_frame_reader_next(sn_frame_reader *reader, const void **bytes, size_t *size,
                                      sn_error *error);

/* ---- Fonts ---- */

/* Writes labels in any script that a font on this machine covers. Fonts are looked for when the
 * first label needs them; with none, or in a build without FreeType, the built-in one serves. */
typedef struct sn_font sn_font;

/* `path` names a font file to try before the system's, or is NULL. */
SN_API sn_status sn_font_create(const char *path, sn_font **out, sn_error *error);
SN_API void sn_font_destroy(sn_font *font);
SN_API sn_text_renderer sn_font_renderer(sn_font *font);

#ifdef __cplusplus
}
#endif
#endif
