/* What a TIFF page's tags say of its samples, and turning those into pixels. */
#ifndef SN_FORMATS_IMAGE_TIFF_LAYOUT_H
#define SN_FORMATS_IMAGE_TIFF_LAYOUT_H

#include "formats/image/color/profile.h"
#include "formats/image/tiff/file.h"

#define SN_TIFF_MOST_BANDS 5 /* that are read: CMYK and alpha */

typedef enum {
    SN_TIFF_NO_ALPHA,
    SN_TIFF_STRAIGHT_ALPHA,
    SN_TIFF_PREMULTIPLIED_ALPHA,
    SN_TIFF_BAND_AS_ALPHA, /* such as near infrared, for a model that takes four channels */
} sn_tiff_alpha;

typedef struct {
    int bits, sample_format, photometric; /* the last two as in tiff.h */
    int samples_per_pixel;
    bool is_planar;

    int color_count; /* 1 for grey and palettes, 3 for RGB, 4 for CMYK */
    sn_tiff_alpha alpha;
    int band_count;                /* the colours, and alpha if there is any */
    int bands[SN_TIFF_MOST_BANDS]; /* which sample of a pixel each of those is, from 0 */
    const uint16_t *palette[3];    /* or NULL */
    int palette_shift;             /* from an entry to a level */
    sn_sample_range declared;      /* by the type of sample */
    sn_sample_range colors;        /* the same, unless the options give one */
} sn_tiff_layout;

/* Whether the samples are levels of grey, RGB, inks or a palette. The others are left to libtiff.
 */
bool sn_tiff_has_plain_samples(const sn_tiff *tiff);
sn_status sn_tiff_read_layout(const sn_tiff *tiff, sn_tiff_layout *out);

typedef struct {
    const sn_tiff_layout *layout;
    sn_pixel_format format;
    sn_ink_transform *inks; /* borrowed; NULL without a profile for CMYK */
    bool has_table;
    uint8_t table[256][4]; /* the pixel for each sample, if there is one band of at most 8 bits */
    /* Of the colours so far, where they have more than 16 bits or are floats. */
    double lowest, highest;
    bool saw_nan;
} sn_tiff_converter;

void sn_tiff_converter_init(sn_tiff_converter *converter, const sn_tiff_layout *layout,
                            sn_pixel_format format);
/* `rows` has the stored row of each band. They are all the same unless the layout is planar. */
void sn_tiff_convert_row(sn_tiff_converter *converter, const uint8_t *const *rows, int count,
                         void *pixels);
/* After the last row: refuses samples of which it cannot be known what is black and what white. */
sn_status sn_tiff_check_range(const sn_tiff_converter *converter, const sn_decoding *decoding);

#endif
