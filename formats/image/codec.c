#include "formats/image/codec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <libexif/exif-data.h>

#include "core/base/memory.h"

sn_status sn_decoding_set_size(sn_decoding *decoding, int64_t width, int64_t height)
{
    if (width <= 0 || height <= 0)
        return sn_decoding_damaged(decoding, "its header gives it no pixels");
    if (width > SN_MAX_IMAGE_SIDE || height > SN_MAX_IMAGE_SIDE)
        return sn_fail(decoding->error, SN_LIMIT,
                       "the %s is too large: %" PRId64 "x%" PRId64 ", and a side can be %d at most",
                       decoding->title, width, height, SN_MAX_IMAGE_SIDE);
    if (decoding->image && (uint64_t)(width * height) > decoding->options.max_pixels)
        return sn_fail(decoding->error, SN_LIMIT,
                       "the %s is too large: %" PRId64 "x%" PRId64 " is past the limit of %" PRIu64
                       " pixels; raise it with --max-pixels",
                       decoding->title, width, height, decoding->options.max_pixels);
    decoding->info.width = (int)width;
    decoding->info.height = (int)height;
    return SN_OK;
}

bool sn_decoding_has_range(const sn_decoding *decoding)
{
    return decoding->options.sample_range[0] != decoding->options.sample_range[1];
}

sn_sample_range sn_decoding_range(const sn_decoding *decoding, sn_sample_range declared)
{
    const double *given = decoding->options.sample_range;
    return sn_decoding_has_range(decoding) ? (sn_sample_range){ given[0], given[1] } : declared;
}

sn_status sn_decoding_reserve(sn_decoding *decoding, int width, int height, sn_file_samples held)
{
    const sn_decode_options *options = &decoding->options;
    const bool is_float = held.is_deep && (options->keep_depth || sn_decoding_has_range(decoding));
    decoding->info.has_alpha = held.has_alpha;
    decoding->is_gray = held.is_gray;
    sn_pixel_format format = SN_PIXELS_RGB;
    if (options->keep_alpha || (held.has_alpha && options->alpha.mode != SN_ALPHA_DROP))
        format = is_float ? SN_PIXELS_RGBA_FLOAT : SN_PIXELS_RGBA;
    else if (is_float)
        format = held.is_gray ? SN_PIXELS_GRAY_FLOAT : SN_PIXELS_RGB_FLOAT;
    const sn_status status =
        sn_image_reshape(decoding->image, width, height, format, decoding->error);
    decoding->pixels = sn_image_pixels(decoding->image);
    return status;
}

sn_status sn_decoding_ends_early(sn_decoding *decoding, int rows_done)
{
    const int rows = decoding->pixels.height;
    if (rows_done < 0 || rows_done >= rows)
        return sn_fail(decoding->error, SN_BAD_FILE, "the %s ends early", decoding->title);
    return sn_fail(decoding->error, SN_BAD_FILE, "the %s ends early, after %d of %d rows",
                   decoding->title, rows_done, rows);
}

sn_status sn_decoding_damaged(sn_decoding *decoding, const char *cause)
{
    return sn_fail(decoding->error, SN_BAD_FILE, "the %s is damaged: %s", decoding->title, cause);
}

void sn_decoding_set_orientation(sn_decoding *decoding, uint32_t orientation)
{
    const bool is_known = orientation >= 1 && orientation <= 8;
    if (is_known && decoding->options.orientation == SN_ORIENTATION_APPLY)
        decoding->info.orientation = (int)orientation;
}

static uint32_t read_orientation(ExifData *exif)
{
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    const ExifByteOrder order = exif_data_get_byte_order(exif);
    uint32_t value = 0;
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
        value = exif_get_short(entry->data, order);
    else if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= 4)
        value = exif_get_long(entry->data, order);
    return value;
}

static void read_time_taken(ExifData *exif, sn_image_info *info)
{
    static const char pattern[sizeof info->taken] = "0000:00:00 00:00:00";
    const ExifEntry *entry =
        exif_content_get_entry(exif->ifd[EXIF_IFD_EXIF], EXIF_TAG_DATE_TIME_ORIGINAL);
    if (!entry || entry->size < strlen(pattern))
        return;
    /* A camera whose clock was never set writes blanks, and some use other separators. */
    char taken[sizeof pattern];
    memcpy(taken, pattern, sizeof pattern);
    for (size_t i = 0; pattern[i]; i++) {
        if (pattern[i] != '0')
            continue;
        if (entry->data[i] < '0' || entry->data[i] > '9')
            return;
        taken[i] = (char)entry->data[i];
    }
    if (strcmp(taken, pattern) != 0)
        memcpy(info->taken, taken, sizeof taken);
}

sn_status sn_decoding_read_exif(sn_decoding *decoding, const uint8_t *block, size_t size)
{
    static const char prefix[6] = "Exif\0";
    if (size >= sizeof prefix && memcmp(block, prefix, sizeof prefix) == 0) {
        block += sizeof prefix;
        size -= sizeof prefix;
    }
    size = size < UINT16_MAX ? size : UINT16_MAX; /* libexif reads no further */

    uint8_t *prefixed = malloc(sizeof prefix + size);
    ExifData *exif = exif_data_new();
    const bool have_memory = prefixed && exif;
    if (have_memory) {
        memcpy(prefixed, prefix, sizeof prefix);
        memcpy(prefixed + sizeof prefix, block, size);
        exif_data_unset_option(exif, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
        exif_data_load_data(exif, prefixed, (unsigned)(sizeof prefix + size));
        sn_decoding_set_orientation(decoding, read_orientation(exif));
        read_time_taken(exif, &decoding->info);
    }
    exif_data_unref(exif);
    free(prefixed);
    return have_memory ? SN_OK : sn_fail_no_memory(decoding->error);
}

sn_status sn_decoding_read_exif_box(sn_decoding *decoding, const uint8_t *box, size_t size)
{
    const uint64_t start = size >= 4 ? 4 + (uint64_t)sn_big_endian(box, 4) : UINT64_MAX;
    return start < size ? sn_decoding_read_exif(decoding, box + start, size - (size_t)start)
                        : SN_OK;
}
