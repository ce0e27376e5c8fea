/* Netpbm's formats, P1 to P6. */
#include "formats/image/pnm.h"

#include <ctype.h>

#include "core/base/numbers.h"
#include "formats/image/codec.h"

typedef struct {
    const uint8_t *at, *end;
} cursor;

static void skip_comment(cursor *text)
{
    if (text->at < text->end && *text->at == '#')
        while (text->at < text->end && *text->at != '\n' && *text->at != '\r')
            text->at++;
}

/* The bits of a text bitmap need no space between them. */
static sn_pnm_outcome read_number(cursor *text, bool one_digit, int64_t *number)
{
    for (skip_comment(text); text->at < text->end && isspace(*text->at); skip_comment(text))
        text->at++;
    if (text->at == text->end)
        return SN_PNM_INCOMPLETE;
    if (!isdigit(*text->at))
        return SN_PNM_MALFORMED;
    *number = *text->at++ - '0';
    while (!one_digit && text->at < text->end && isdigit(*text->at))
        *number = sn_min(*number * 10 + (*text->at++ - '0'), INT32_MAX);
    return SN_PNM_READ;
}

sn_pnm_outcome sn_pnm_read_header(const uint8_t *bytes, size_t size, sn_pnm_header *header)
{
    if (size < 2)
        return SN_PNM_INCOMPLETE;
    const int kind = bytes[1] - '0';
    if (bytes[0] != 'P' || kind < 1 || kind > 6)
        return SN_PNM_MALFORMED;
    *header = (sn_pnm_header){
        .white = 1,
        .channels = kind % 3 == 0 ? 3 : 1,
        .is_text = kind <= 3,
        .is_bitmap = kind % 3 == 1,
    };

    cursor text = { bytes + 2, bytes + size };
    int64_t *const fields[] = { &header->width, &header->height, &header->white };
    for (int i = 0; i < (header->is_bitmap ? 2 : 3); i++) {
        const sn_pnm_outcome outcome = read_number(&text, false, fields[i]);
        if (outcome != SN_PNM_READ)
            return outcome;
    }
    skip_comment(&text);
    if (text.at == text.end)
        return SN_PNM_INCOMPLETE;
    header->size = (size_t)(text.at + 1 - bytes);
    const bool is_sound = isspace(*text.at) && header->white >= 1 && header->white <= UINT16_MAX;
    return is_sound ? SN_PNM_READ : SN_PNM_MALFORMED;
}

int64_t sn_pnm_row_bytes(const sn_pnm_header *header)
{
    if (header->is_bitmap)
        return sn_divide_up(header->width, 8);
    return header->width * header->channels * (header->white > 255 ? 2 : 1);
}

static uint8_t level_of(const sn_pnm_header *header, int64_t sample)
{
    if (header->is_bitmap)
        return sample ? 0 : 255;
    if (header->white == UINT16_MAX)
        return (uint8_t)(sn_min(sample, UINT16_MAX) >> 8);
    return (uint8_t)((sn_min(sample, header->white) * 255 + header->white / 2) / header->white);
}

static int64_t binary_sample(const sn_pnm_header *header, const uint8_t *row, int64_t index)
{
    if (header->is_bitmap)
        return row[index / 8] >> (7 - index % 8) & 1;
    return header->white > 255 ? sn_big_endian(row + index * 2, 2) : row[index];
}

static void store_levels(const sn_pnm_header *header, const int64_t rgb[3], int channels,
                         uint8_t *pixel)
{
    for (int c = 0; c < channels; c++)
        pixel[c] = c < 3 ? level_of(header, rgb[c]) : 255;
}

static void store_floats(sn_sample_range range, const int64_t rgb[3], int channels, float *pixel)
{
    for (int c = 0; c < channels; c++)
        pixel[c] = c < 3 ? sn_sample_level(range, (double)rgb[c]) : 1;
}

static sn_pnm_outcome convert_row(const sn_pnm_header *header, sn_sample_range range, cursor *from,
                                  const sn_pixels *row)
{
    const int channels = sn_pixel_channels(row->format);
    for (int64_t x = 0; x < row->width; x++) {
        int64_t rgb[3] = { 0 };
        for (int c = 0; c < header->channels; c++) {
            if (header->is_text) {
                const sn_pnm_outcome outcome = read_number(from, header->is_bitmap, &rgb[c]);
                if (outcome != SN_PNM_READ)
                    return outcome;
            } else {
                rgb[c] = binary_sample(header, from->at, x * header->channels + c);
            }
        }
        if (header->channels == 1)
            rgb[1] = rgb[2] = rgb[0];
        if (sn_holds_floats(row->format))
            store_floats(range, rgb, channels, (float *)row->data + x * channels);
        else
            store_levels(header, rgb, channels, (uint8_t *)row->data + x * channels);
    }
    return SN_PNM_READ;
}

static sn_status read_rows(sn_decoding *decoding, const sn_pnm_header *header)
{
    cursor from = { decoding->bytes + header->size, decoding->bytes + decoding->size };
    const int64_t row_bytes = header->is_text ? 0 : sn_pnm_row_bytes(header);
    const sn_sample_range range =
        sn_decoding_range(decoding, (sn_sample_range){ 0, (double)header->white });
    for (int y = 0; y < decoding->pixels.height; y++, from.at += row_bytes) {
        if (from.end - from.at < row_bytes)
            return sn_decoding_ends_early(decoding, y);
        const sn_pixels row = sn_pixels_crop(&decoding->pixels, 0, y, decoding->pixels.width, 1);
        if (!header->is_text && header->white == 255) {
            const sn_pixels stored = { (void *)from.at, row.width, 1,
                                       header->channels == 3 ? SN_PIXELS_RGB : SN_PIXELS_GRAY, 0 };
            sn_pixels_copy(&stored, &row, decoding->error);
            continue;
        }
        const sn_pnm_outcome outcome = convert_row(header, range, &from, &row);
        if (outcome == SN_PNM_INCOMPLETE)
            return sn_decoding_ends_early(decoding, y);
        if (outcome == SN_PNM_MALFORMED)
            return sn_decoding_damaged(decoding, "one of its samples is not a number");
    }
    return SN_OK;
}

sn_status sn_decode_pnm(sn_decoding *decoding)
{
    sn_pnm_header header;
    const sn_pnm_outcome outcome = sn_pnm_read_header(decoding->bytes, decoding->size, &header);
    if (outcome == SN_PNM_INCOMPLETE)
        return sn_decoding_ends_early(decoding, -1);
    if (outcome == SN_PNM_MALFORMED)
        return sn_decoding_damaged(decoding, "its header is malformed");

    sn_status status = sn_decoding_set_size(decoding, header.width, header.height);
    if (status != SN_OK || !decoding->image)
        return status;
    const sn_file_samples held = { .is_gray = header.channels == 1, .is_deep = header.white > 255 };
    status = sn_decoding_reserve(decoding, decoding->info.width, decoding->info.height, held);
    return status == SN_OK ? read_rows(decoding, &header) : status;
}
