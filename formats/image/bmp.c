/* Windows and OS/2 bitmaps: palettes, bit masks and run lengths. */
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "formats/image/codec.h"

enum { FILE_HEADER = 14, OS2_HEADER = 12, INFO_HEADER = 40 };
enum { PLAIN = 0, RUNS_OF_8_BITS = 1, RUNS_OF_4_BITS = 2, MASKS = 3, MASKS_WITH_ALPHA = 6 };

typedef struct {
    int64_t width, height; /* a negative height means that the top row comes first */
    int bits;
    uint32_t compression, header_size, pixels_at;
    uint32_t masks[4];
    uint8_t palette[256][4];
    sn_pixels rows; /* the image, in the order in which the file has its rows */
    int channels;
} bitmap;

/* Zero past the end of the file. */
static uint32_t field(const sn_decoding *decoding, size_t at, int size)
{
    return at + (size_t)size <= decoding->size ? sn_little_endian(decoding->bytes + at, size) : 0;
}

static void read_header(const sn_decoding *decoding, bitmap *bmp)
{
    bmp->pixels_at = field(decoding, 10, 4);
    bmp->header_size = field(decoding, 14, 4);
    if (bmp->header_size == OS2_HEADER) {
        bmp->width = field(decoding, 18, 2);
        bmp->height = field(decoding, 20, 2);
        bmp->bits = (int)field(decoding, 24, 2);
    } else {
        bmp->width = (int32_t)field(decoding, 18, 4);
        bmp->height = (int32_t)field(decoding, 22, 4);
        bmp->bits = (int)field(decoding, 28, 2);
        bmp->compression = bmp->header_size >= 20 ? field(decoding, 30, 4) : PLAIN;
    }
}

static bool is_supported(const bitmap *bmp)
{
    switch (bmp->compression) {
    case PLAIN:
        return bmp->bits == 1 || bmp->bits == 2 || bmp->bits == 4 ||
               (bmp->bits % 8 == 0 && bmp->bits >= 8 && bmp->bits <= 32);
    case RUNS_OF_8_BITS:
        return bmp->bits == 8;
    case RUNS_OF_4_BITS:
        return bmp->bits == 4;
    case MASKS:
    case MASKS_WITH_ALPHA:
        return bmp->bits == 16 || bmp->bits == 24 || bmp->bits == 32;
    default:
        return false;
    }
}

static int64_t row_bytes_of(const bitmap *bmp)
{
    return sn_divide_up(bmp->width * bmp->bits, 8);
}

static int64_t row_start(const bitmap *bmp, int64_t y)
{
    return bmp->pixels_at + y * sn_round_up(row_bytes_of(bmp), 4);
}

/* Many programs declare alpha and leave it 0 everywhere. Viewers show those files as opaque. */
static bool uses_alpha(const sn_decoding *decoding, const bitmap *bmp)
{
    const int size = bmp->bits / 8;
    for (int64_t y = 0; y < llabs(bmp->height) && row_start(bmp, y) < (int64_t)decoding->size; y++)
        for (int64_t x = 0; x < bmp->width; x++)
            if (field(decoding, (size_t)(row_start(bmp, y) + x * size), size) & bmp->masks[3])
                return true;
    return false;
}

static void read_masks(const sn_decoding *decoding, bitmap *bmp)
{
    const bool has_alpha = bmp->compression == MASKS_WITH_ALPHA || bmp->header_size >= 56;
    const int width = bmp->bits == 16 ? 5 : 8;
    for (int c = 0; c < 3; c++)
        bmp->masks[c] = ((1U << width) - 1) << (2 - c) * width;
    for (size_t c = 0; bmp->compression != PLAIN && c < (has_alpha ? 4 : 3); c++)
        bmp->masks[c] = field(decoding, FILE_HEADER + INFO_HEADER + c * 4, 4);
    if (bmp->masks[3] && !uses_alpha(decoding, bmp))
        bmp->masks[3] = 0;
}

static void read_palette(const sn_decoding *decoding, bitmap *bmp)
{
    const size_t entry_size = bmp->header_size == OS2_HEADER ? 3 : 4;
    for (size_t i = 0; i < 256; i++) {
        const size_t at = FILE_HEADER + bmp->header_size + i * entry_size;
        const uint32_t color = at < bmp->pixels_at ? field(decoding, at, 3) : 0;
        const uint8_t entry[4] = { (uint8_t)(color >> 16), (uint8_t)(color >> 8), (uint8_t)color,
                                   255 };
        memcpy(bmp->palette[i], entry, sizeof entry);
    }
}

static uint8_t masked_level(uint32_t pixel, uint32_t mask)
{
    const int shift = __builtin_ctz(mask);
    const uint64_t sample = (pixel & mask) >> shift;
    return (uint8_t)(mask >> shift == 255 ? sample : sample * 255 / (mask >> shift));
}

static int palette_index(const uint8_t *packed, int bits, int64_t x)
{
    return packed[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1 << bits) - 1);
}

static void read_row(const bitmap *bmp, const uint8_t *stored, uint8_t *pixel)
{
    for (int64_t x = 0; x < bmp->width; x++, pixel += bmp->channels) {
        if (bmp->bits <= 8) {
            memcpy(pixel, bmp->palette[palette_index(stored, bmp->bits, x)], (size_t)bmp->channels);
            continue;
        }
        const uint32_t packed = sn_little_endian(stored + x * (bmp->bits / 8), bmp->bits / 8);
        for (int c = 0; c < bmp->channels; c++) {
            const uint8_t if_absent = c == 3 ? 255 : 0;
            pixel[c] = bmp->masks[c] ? masked_level(packed, bmp->masks[c]) : if_absent;
        }
    }
}

static sn_status read_rows(sn_decoding *decoding, const bitmap *bmp)
{
    for (int y = 0; y < bmp->rows.height; y++) {
        const int64_t at = row_start(bmp, y);
        if (at + row_bytes_of(bmp) > (int64_t)decoding->size)
            return sn_decoding_ends_early(decoding, y);
        read_row(bmp, decoding->bytes + at, sn_pixels_row(&bmp->rows, y));
    }
    return SN_OK;
}

/* Paints `count` pixels from `packed`, which repeats after `period` of them. */
static void paint(const bitmap *bmp, int64_t x, int y, int count, const uint8_t *packed, int period)
{
    uint8_t *row = sn_pixels_row(&bmp->rows, y);
    for (int i = 0; i < count && x + i < bmp->width; i++)
        memcpy(row + (x + i) * bmp->channels,
               bmp->palette[palette_index(packed, bmp->bits, i % period)], (size_t)bmp->channels);
}

static sn_status read_runs(sn_decoding *decoding, const bitmap *bmp)
{
    enum { END_OF_ROW, END_OF_PICTURE, MOVE };
    /* Pixels that no run reaches have the first colour. */
    for (int y = 0; y < bmp->rows.height; y++)
        paint(bmp, 0, y, bmp->rows.width, (const uint8_t[]){ 0 }, 1);

    const uint8_t *at = decoding->bytes + bmp->pixels_at;
    const uint8_t *end = decoding->bytes + decoding->size;
    int64_t x = 0;
    int y = 0;
    while (y < bmp->rows.height - (x >= bmp->width)) {
        if (end - at < 2)
            return sn_decoding_ends_early(decoding, y);
        const int repeats = *at++;
        const int code = *at++;
        const int64_t literal_bytes =
            code == MOVE ? 2 : sn_divide_up((int64_t)code * bmp->bits, 16) * 2;
        if (repeats > 0) {
            paint(bmp, x, y, repeats, at - 1, 8 / bmp->bits);
            x += repeats;
        } else if (code == END_OF_ROW) {
            x = 0;
            y++;
        } else if (code == END_OF_PICTURE) {
            break;
        } else if (end - at < literal_bytes) {
            return sn_decoding_ends_early(decoding, y);
        } else if (code == MOVE) {
            x += *at++;
            y += *at++;
        } else {
            paint(bmp, x, y, code, at, code);
            x += code;
            at += literal_bytes;
        }
    }
    return SN_OK;
}

sn_status sn_decode_bmp(sn_decoding *decoding)
{
    bitmap bmp = { 0 };
    read_header(decoding, &bmp);
    if (FILE_HEADER + bmp.header_size > decoding->size || bmp.pixels_at > decoding->size)
        return sn_decoding_ends_early(decoding, -1);
    if (bmp.pixels_at < FILE_HEADER + bmp.header_size)
        return sn_decoding_damaged(decoding, "its pixels start inside its header");
    const sn_status status = sn_decoding_set_size(decoding, bmp.width, llabs(bmp.height));
    if (status != SN_OK || !decoding->image)
        return status;
    if (!is_supported(&bmp))
        return sn_fail(decoding->error, SN_UNSUPPORTED,
                       "a BMP of %d bits with compression %u cannot be read; convert it to PNG",
                       bmp.bits, (unsigned)bmp.compression);

    if (bmp.bits <= 8)
        read_palette(decoding, &bmp);
    else
        read_masks(decoding, &bmp);
    const sn_file_samples held = { .has_alpha = bmp.masks[3] != 0 };
    if (sn_decoding_reserve(decoding, decoding->info.width, decoding->info.height, held) != SN_OK)
        return decoding->error->status;
    bmp.rows = bmp.height < 0 ? decoding->pixels : sn_pixels_flip(&decoding->pixels);
    bmp.channels = sn_pixel_channels(bmp.rows.format);
    const bool has_runs = bmp.compression == RUNS_OF_8_BITS || bmp.compression == RUNS_OF_4_BITS;
    return has_runs ? read_runs(decoding, &bmp) : read_rows(decoding, &bmp);
}
