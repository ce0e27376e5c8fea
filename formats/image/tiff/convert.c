/* From a TIFF's samples to pixels. */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "formats/image/tiff/layout.h"

enum { BLOCK = 256 }; /* pixels that are converted at a time */

/* Samples of odd sizes are packed, highest bit first. */
static uint64_t packed_code(const uint8_t *row, int bits, int64_t index)
{
    const int64_t begin = index * bits, end = begin + bits;
    uint64_t window = 0;
    for (int64_t byte = begin / 8; byte * 8 < end; byte++)
        window = window << 8 | row[byte];
    return window >> (-end & 7) & (((uint64_t)1 << bits) - 1);
}

/* libtiff has put samples of whole bytes into this machine's order, which is little-endian. */
static uint64_t code_at(const uint8_t *row, int bits, int64_t index)
{
    uint64_t code = 0;
    switch (bits) {
    case 8:
        return row[index];
    case 16:
        memcpy(&code, row + index * 2, 2);
        return code;
    case 24:
        memcpy(&code, row + index * 3, 3);
        return code;
    case 32:
        memcpy(&code, row + index * 4, 4);
        return code;
    case 64:
        memcpy(&code, row + index * 8, 8);
        return code;
    default:
        return packed_code(row, bits, index);
    }
}

static double value_of_half(uint64_t code)
{
    const int exponent = (int)(code >> 10 & 31), fraction = (int)(code & 1023);
    double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31)
        size = fraction == 0 ? INFINITY : NAN;
    return code >> 15 ? -size : size;
}

static double value_of(const sn_tiff_layout *layout, uint64_t code)
{
    if (layout->sample_format == SAMPLEFORMAT_INT) {
        const uint64_t sign = (uint64_t)1 << (layout->bits - 1);
        return (double)(int64_t)((code ^ sign) - sign);
    }
    if (layout->sample_format != SAMPLEFORMAT_IEEEFP)
        return (double)code;
    if (layout->bits == 16)
        return value_of_half(code);
    const union {
        uint64_t code;
        float narrow;
        double wide;
    } stored = { code };
    return layout->bits == 32 ? stored.narrow : stored.wide;
}

static bool has_open_range(const sn_tiff_layout *layout)
{
    return layout->bits > 16 || layout->sample_format == SAMPLEFORMAT_IEEEFP;
}

static void note_extremes(sn_tiff_converter *converter, const double *samples, int count)
{
    for (int i = 0; i < count; i++) {
        converter->saw_nan |= isnan(samples[i]);
        if (samples[i] < converter->lowest)
            converter->lowest = samples[i];
        if (samples[i] > converter->highest)
            converter->highest = samples[i];
    }
}

static void mix_inks(sn_ink_transform *transform, const float levels[4], float rgb[3])
{
    uint16_t inks[4], mixed[3];
    for (int c = 0; c < 4; c++)
        inks[c] = (uint16_t)lrintf(levels[c] * UINT16_MAX);
    sn_ink_transform_run(transform, inks, mixed, 1);
    for (int c = 0; c < 3; c++)
        rgb[c] = (float)mixed[c] / UINT16_MAX;
}

/* One pixel's samples, which lie BLOCK apart, as RGBA from 0 to 1. */
static void find_color(const sn_tiff_converter *converter, const double *samples, float rgba[4])
{
    const sn_tiff_layout *layout = converter->layout;
    float levels[4] = { 0 };
    for (ptrdiff_t c = 0; c < layout->color_count; c++)
        levels[c] = sn_sample_level(layout->colors, samples[c * BLOCK]);
    rgba[3] = 1;
    if (layout->alpha != SN_TIFF_NO_ALPHA)
        rgba[3] = sn_sample_level(layout->alpha == SN_TIFF_BAND_AS_ALPHA ? layout->colors
                                                                         : layout->declared,
                                  samples[(ptrdiff_t)layout->color_count * BLOCK]);
    for (int c = 0; layout->alpha == SN_TIFF_PREMULTIPLIED_ALPHA && c < layout->color_count; c++)
        levels[c] = levels[c] < rgba[3] ? levels[c] / rgba[3] : 1;

    if (converter->inks) {
        mix_inks(converter->inks, levels, rgba);
        return;
    }
    for (int c = 0; c < 3; c++) {
        const float level = levels[layout->color_count == 1 ? 0 : c];
        if (layout->photometric == PHOTOMETRIC_PALETTE)
            rgba[c] = (float)(layout->palette[c][(int)samples[0]] >> layout->palette_shift) / 255;
        else if (layout->photometric == PHOTOMETRIC_SEPARATED)
            rgba[c] = (1 - level) * (1 - levels[3]);
        else
            rgba[c] = layout->photometric == PHOTOMETRIC_MINISWHITE ? 1 - level : level;
    }
}

/* In 8 bits a deep sample keeps its high byte, as in the other formats. */
static uint8_t level_of(const sn_tiff_layout *layout, float level)
{
    const bool is_deep = layout->bits > 8;
    const int halves = (int)(level * (is_deep ? 2.0F * UINT16_MAX : 2.0F * UINT8_MAX));
    return (uint8_t)((halves + 1) / 2 >> (is_deep ? 8 : 0));
}

static void convert_block(sn_tiff_converter *converter, const uint8_t *const *rows, int first,
                          int count, void *pixels)
{
    const sn_tiff_layout *layout = converter->layout;
    double samples[SN_TIFF_MOST_BANDS * BLOCK] = { 0 };
    for (ptrdiff_t band = 0; band < layout->band_count; band++) {
        const int64_t step = layout->is_planar ? 1 : layout->samples_per_pixel;
        const int64_t start = first * step + (layout->is_planar ? 0 : layout->bands[band]);
        double *values = samples + band * BLOCK;
        for (int i = 0; i < count; i++)
            values[i] = value_of(layout, code_at(rows[band], layout->bits, start + i * step));
        if (band < layout->color_count && has_open_range(layout))
            note_extremes(converter, values, count);
    }

    const ptrdiff_t channels = sn_pixel_channels(converter->format);
    const bool is_float = sn_holds_floats(converter->format);
    for (int i = 0; i < count; i++) {
        float rgba[4];
        find_color(converter, samples + i, rgba);
        for (int c = 0; c < channels; c++) {
            if (is_float)
                ((float *)pixels)[(first + i) * channels + c] = rgba[c];
            else
                ((uint8_t *)pixels)[(first + i) * channels + c] = level_of(layout, rgba[c]);
        }
    }
}

void sn_tiff_converter_init(sn_tiff_converter *converter, const sn_tiff_layout *layout,
                            sn_pixel_format format)
{
    *converter = (sn_tiff_converter){
        .layout = layout,
        .format = format,
        .has_table = layout->band_count == 1 && layout->samples_per_pixel == 1 &&
                     layout->bits <= 8 && 8 % layout->bits == 0,
        .lowest = INFINITY,
        .highest = -INFINITY,
    };
    for (int code = 0; converter->has_table && code < 1 << layout->bits; code++) {
        const uint8_t stored = (uint8_t)(code << (8 - layout->bits));
        const uint8_t *const rows[SN_TIFF_MOST_BANDS] = { &stored };
        convert_block(converter, rows, 0, 1, converter->table[code]);
    }
}

static void look_up_row(const sn_tiff_converter *converter, const uint8_t *row, int count,
                        uint8_t *pixel)
{
    const int bits = converter->layout->bits, mask = (1 << bits) - 1;
    const bool has_alpha = converter->format == SN_PIXELS_RGBA;
    for (int64_t at = 0; at < (int64_t)count * bits; at += bits) {
        const uint8_t *entry = converter->table[row[at >> 3] >> (8 - bits - (at & 7)) & mask];
        memcpy(pixel, entry, 3);
        pixel += 3;
        if (has_alpha)
            *pixel++ = entry[3];
    }
}

/* Whether the rows are pixels of SN_PIXELS_RGB or SN_PIXELS_RGBA already. */
static bool holds_pixels(const sn_tiff_layout *layout)
{
    bool in_order = layout->band_count == layout->samples_per_pixel;
    for (int i = 0; i < layout->band_count; i++)
        in_order &= layout->bands[i] == i;
    return in_order && layout->photometric == PHOTOMETRIC_RGB && !layout->is_planar &&
           layout->bits == 8 && layout->sample_format == SAMPLEFORMAT_UINT &&
           layout->alpha != SN_TIFF_PREMULTIPLIED_ALPHA;
}

static void copy_row(const sn_tiff_converter *converter, const uint8_t *row, int count,
                     void *pixels)
{
    const sn_pixel_format stored =
        converter->layout->band_count == 4 ? SN_PIXELS_RGBA : SN_PIXELS_RGB;
    sn_error unused; /* the two views are sound and of one size */
    sn_pixels_copy(&(sn_pixels){ (void *)row, count, 1, stored, 0 },
                   &(sn_pixels){ pixels, count, 1, converter->format, 0 }, &unused);
}

void sn_tiff_convert_row(sn_tiff_converter *converter, const uint8_t *const *rows, int count,
                         void *pixels)
{
    const sn_tiff_layout *layout = converter->layout;
    if (converter->has_table)
        look_up_row(converter, rows[0], count, pixels);
    else if (holds_pixels(layout))
        copy_row(converter, rows[0], count, pixels);
    else
        for (int first = 0; first < count; first += BLOCK)
            convert_block(converter, rows, first, (int)sn_min(BLOCK, count - first), pixels);
}

sn_status sn_tiff_check_range(const sn_tiff_converter *converter, const sn_decoding *decoding)
{
    const sn_tiff_layout *layout = converter->layout;
    if (!has_open_range(layout) || sn_decoding_has_range(decoding))
        return SN_OK;
    const double lowest = converter->lowest, highest = converter->highest;
    bool is_known;
    if (layout->sample_format == SAMPLEFORMAT_IEEEFP) {
        const double overshoot = 0.1; /* that resampling and sharpening leave */
        is_known = lowest >= -overshoot && highest <= 1 + overshoot && !converter->saw_nan;
    } else {
        /* Counts and labels are kept in wide integers, where they would all be one level. */
        const double one_level = (layout->declared.white - layout->declared.black) / 256;
        const double largest = fmax(-lowest, highest);
        is_known = largest == 0 || largest >= one_level;
    }
    if (is_known)
        return SN_OK;
    if (lowest > highest)
        return sn_fail(decoding->error, SN_BAD_FILE, "the TIFF holds nothing but NaN");
    return sn_fail(
        decoding->error, SN_UNSUPPORTED,
        "the TIFF's samples run from %.9g to %.9g%s, and it does not say which are black "
        "and white; give those with --sample-range LOW,HIGH",
        lowest, highest, converter->saw_nan ? " and include NaN" : "");
}
