#include "formats/image/tiff/layout.h"

#include <math.h>

static int photometric_of(const sn_tiff *tiff)
{
    const int compression = sn_tiff_short(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    const bool is_fax =
        compression == COMPRESSION_CCITTRLE || compression == COMPRESSION_CCITTRLEW ||
        compression == COMPRESSION_CCITTFAX3 || compression == COMPRESSION_CCITTFAX4;
    uint16_t usual = is_fax ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK;
    if (sn_tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) >= 3)
        usual = PHOTOMETRIC_RGB;
    return sn_tiff_short(tiff, TIFFTAG_PHOTOMETRIC, usual);
}

static bool is_planar(const sn_tiff *tiff)
{
    return sn_tiff_short(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
}

bool sn_tiff_has_plain_samples(const sn_tiff *tiff)
{
    switch (photometric_of(tiff)) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_RGB:
    case PHOTOMETRIC_PALETTE:
        return true;
    case PHOTOMETRIC_SEPARATED:
        return sn_tiff_short(tiff, TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK;
    case PHOTOMETRIC_YCBCR: /* which libjpeg can give as RGB */
        return sn_tiff_short(tiff, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG && !is_planar(tiff);
    default:
        return false;
    }
}

/* TIFF 6.0, section 19: samples span the whole range of their type. Floats go from 0 to 1. */
static sn_status read_sample_type(const sn_tiff *tiff, sn_tiff_layout *layout)
{
    const int bits = layout->bits;
    const bool is_integer_size = (bits >= 1 && bits <= 32) || bits == 64;
    const int format = layout->sample_format;
    if ((format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID) && is_integer_size)
        layout->declared = (sn_sample_range){ 0, ldexp(1, bits) - 1 };
    else if (format == SAMPLEFORMAT_INT && is_integer_size)
        layout->declared = (sn_sample_range){ -ldexp(1, bits - 1), ldexp(1, bits - 1) - 1 };
    else if (format == SAMPLEFORMAT_IEEEFP && (bits == 16 || bits == 32 || bits == 64))
        layout->declared = (sn_sample_range){ 0, 1 };
    else
        return sn_fail(
            tiff->decoding->error, SN_UNSUPPORTED,
            "a TIFF with %s samples of %d bits cannot be read; convert it to 8 or 16 bits",
            format > SAMPLEFORMAT_VOID ? "complex" : "such", bits);
    layout->colors =
        bits > 8 ? sn_decoding_range(tiff->decoding, layout->declared) : layout->declared;
    return SN_OK;
}

static sn_status read_palette(const sn_tiff *tiff, sn_tiff_layout *layout)
{
    const uint16_t **palette = layout->palette;
    if (layout->bits > 16 || layout->sample_format == SAMPLEFORMAT_IEEEFP ||
        !tiff->library.get_field(tiff->handle, TIFFTAG_COLORMAP, &palette[0], &palette[1],
                                 &palette[2]))
        return sn_decoding_damaged(tiff->decoding, "it lacks its palette");
    layout->sample_format = SAMPLEFORMAT_UINT;
    /* Entries should have 16 bits, but some programs write 8. */
    for (int i = 0; i < 1 << layout->bits; i++)
        if ((palette[0][i] | palette[1][i] | palette[2][i]) > UINT8_MAX)
            layout->palette_shift = 8;
    return SN_OK;
}

/* The samples of a pixel that follow its declared colours. */
typedef struct {
    int alpha_at; /* or -1 */
    sn_tiff_alpha alpha;
    int other_count;
    int others[3]; /* the first of those that are not alpha */
} extra_samples;

static extra_samples read_extra_samples(const sn_tiff *tiff, const sn_tiff_layout *layout)
{
    uint16_t count = 0;
    const uint16_t *kinds = NULL;
    tiff->library.get_field(tiff->handle, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    const int first_described = layout->samples_per_pixel - count;
    /* OpenCV writes RGBA without saying that the fourth sample is alpha. */
    const bool is_bare_rgba =
        tiff->lacks_extra_samples && layout->color_count == 3 && layout->samples_per_pixel == 4;

    extra_samples extra = { .alpha_at = -1 };
    for (int i = layout->color_count; i < layout->samples_per_pixel; i++) {
        const int kind =
            i >= first_described ? kinds[i - first_described] : EXTRASAMPLE_UNSPECIFIED;
        if (kind == EXTRASAMPLE_UNSPECIFIED && !is_bare_rgba) {
            if (extra.other_count < 3)
                extra.others[extra.other_count] = i;
            extra.other_count++;
        } else if (extra.alpha_at < 0) {
            extra.alpha_at = i;
            extra.alpha = kind == EXTRASAMPLE_ASSOCALPHA ? SN_TIFF_PREMULTIPLIED_ALPHA
                                                         : SN_TIFF_STRAIGHT_ALPHA;
        }
    }
    return extra;
}

static void set_alpha(sn_tiff_layout *layout, sn_tiff_alpha alpha, int band)
{
    layout->alpha = alpha;
    layout->bands[layout->color_count] = band;
}

static sn_status take_given_bands(const sn_decoding *decoding, sn_tiff_layout *layout)
{
    const int *given = decoding->options.bands;
    layout->color_count = given[1] ? 3 : 1;
    const bool has_fourth = given[1] && given[3] && decoding->options.keep_alpha;
    for (int i = 0; i < layout->color_count + has_fourth; i++) {
        if (given[i] < 1 || given[i] > layout->samples_per_pixel)
            return sn_fail(decoding->error, SN_BAD_FILE,
                           "the TIFF has %d bands, but --bands asks for band %d",
                           layout->samples_per_pixel, given[i]);
        layout->bands[i] = given[i] - 1;
    }
    layout->alpha = has_fourth ? SN_TIFF_BAND_AS_ALPHA : SN_TIFF_NO_ALPHA;
    return SN_OK;
}

/* GDAL and tifffile declare the first band grey and the others nothing, whatever they hold. */
static sn_status take_undeclared_bands(const sn_decoding *decoding, const extra_samples *extra,
                                       sn_tiff_layout *layout)
{
    const bool takes_fourth = decoding->options.keep_alpha && extra->alpha_at < 0;
    if (layout->color_count == 3) {
        if (takes_fourth)
            set_alpha(layout, SN_TIFF_BAND_AS_ALPHA, extra->others[0]);
        return SN_OK;
    }
    if (extra->other_count != 2 && !(extra->other_count == 3 && takes_fourth))
        return sn_fail(
            decoding->error, SN_UNSUPPORTED,
            "the TIFF has %d bands, and does not say which are colours; choose them with "
            "--bands, such as --bands %s",
            extra->other_count + 1, extra->other_count > 1 ? "1,2,3" : "1");
    layout->color_count = 3;
    layout->bands[1] = extra->others[0];
    layout->bands[2] = extra->others[1];
    if (extra->other_count == 3)
        set_alpha(layout, SN_TIFF_BAND_AS_ALPHA, extra->others[2]);
    return SN_OK;
}

static sn_status choose_bands(const sn_tiff *tiff, sn_tiff_layout *layout)
{
    const sn_decoding *decoding = tiff->decoding;
    if (layout->samples_per_pixel < layout->color_count)
        return sn_decoding_damaged(tiff->decoding, "it has fewer samples than colours");
    for (int i = 0; i < layout->color_count; i++)
        layout->bands[i] = i;

    const extra_samples extra = read_extra_samples(tiff, layout);
    const bool has_bands =
        layout->photometric != PHOTOMETRIC_PALETTE && layout->photometric != PHOTOMETRIC_SEPARATED;
    sn_status status = SN_OK;
    if (has_bands && extra.other_count > 0)
        status = decoding->options.bands[0] ? take_given_bands(decoding, layout)
                                            : take_undeclared_bands(decoding, &extra, layout);
    const bool wants_alpha =
        decoding->options.keep_alpha || decoding->options.alpha.mode != SN_ALPHA_DROP;
    if (extra.alpha_at >= 0 && wants_alpha && layout->alpha == SN_TIFF_NO_ALPHA)
        set_alpha(layout, extra.alpha, extra.alpha_at);
    layout->band_count = layout->color_count + (layout->alpha != SN_TIFF_NO_ALPHA);
    return status;
}

sn_status sn_tiff_read_layout(const sn_tiff *tiff, sn_tiff_layout *out)
{
    *out = (sn_tiff_layout){
        .bits = sn_tiff_short(tiff, TIFFTAG_BITSPERSAMPLE, 1),
        .sample_format = sn_tiff_short(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
        .photometric = photometric_of(tiff),
        .samples_per_pixel = sn_tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL, 1),
        .is_planar = is_planar(tiff),
        .color_count = 1,
    };
    if (out->photometric == PHOTOMETRIC_YCBCR) {
        tiff->library.set_field(tiff->handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        out->photometric = PHOTOMETRIC_RGB;
    }
    if (out->photometric == PHOTOMETRIC_RGB)
        out->color_count = 3;
    if (out->photometric == PHOTOMETRIC_SEPARATED)
        out->color_count = 4;

    sn_status status = out->photometric == PHOTOMETRIC_PALETTE ? read_palette(tiff, out) : SN_OK;
    if (status == SN_OK)
        status = read_sample_type(tiff, out);
    return status == SN_OK ? choose_bands(tiff, out) : status;
}
