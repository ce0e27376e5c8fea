/* HEIC and AVIF, through libheif. The primary image counts. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <libheif/heif.h>

#include "core/base/memory.h"
#include "core/sys/optional.h"
#include "formats/image/color/srgb.h"
#include "formats/image/heif/boxes.h"

#define FUNCTIONS(X)                                                                               \
    X(heif_init)                                                                                   \
    X(heif_context_alloc)                                                                          \
    X(heif_context_free)                                                                           \
    X(heif_context_set_max_decoding_threads)                                                       \
    X(heif_context_read_from_memory_without_copy)                                                  \
    X(heif_context_get_primary_image_ID)                                                           \
    X(heif_context_get_primary_image_handle)                                                       \
    X(heif_image_handle_release)                                                                   \
    X(heif_image_handle_has_alpha_channel)                                                         \
    X(heif_image_handle_is_premultiplied_alpha)                                                    \
    X(heif_image_handle_get_luma_bits_per_pixel)                                                   \
    X(heif_image_handle_get_list_of_metadata_block_IDs)                                            \
    X(heif_image_handle_get_metadata_size)                                                         \
    X(heif_image_handle_get_metadata)                                                              \
    X(heif_image_handle_get_raw_color_profile_size)                                                \
    X(heif_image_handle_get_raw_color_profile)                                                     \
    X(heif_image_handle_get_nclx_color_profile)                                                    \
    X(heif_nclx_color_profile_free)                                                                \
    X(heif_decode_image)                                                                           \
    X(heif_image_release)                                                                          \
    X(heif_image_get_width)                                                                        \
    X(heif_image_get_height)                                                                       \
    X(heif_image_get_bits_per_pixel_range)                                                         \
    X(heif_image_get_plane_readonly)                                                               \
    X(heif_image_get_nclx_color_profile)
#define ENTRY(name) { #name, &heif.name },

static struct {
    FUNCTIONS(SN_POINTER_TO)
} heif;
static const sn_optional_function functions[] = { FUNCTIONS(ENTRY){ 0 } };

/* Loads its codecs, which two threads must not do at once. */
static void start_library(void)
{
    heif.heif_init(NULL);
}

static sn_optional_library library = {
    .file = "libheif.so.1",
    .package = "libheif1",
    .functions = functions,
    .start = start_library,
};

typedef struct {
    sn_decoding *decoding;
    uint8_t *bytes; /* the file as libheif gets it */
    struct heif_context *file;
    struct heif_image_handle *primary;
    struct heif_image *decoded;
    struct heif_color_profile_nclx *named; /* or NULL */
    sn_heif_item item;
} heif_reader;

static sn_status check(sn_decoding *decoding, struct heif_error outcome)
{
    if (outcome.code == heif_error_Ok)
        return SN_OK;
    if (outcome.subcode == heif_suberror_Unsupported_codec ||
        outcome.code == heif_error_Plugin_loading_error)
        return sn_fail(decoding->error, SN_UNSUPPORTED,
                       "this machine's libheif has no decoder for this %s; install the package %s",
                       decoding->title,
                       strcmp(decoding->title, "AVIF") == 0 ? "libheif-plugin-dav1d"
                                                            : "libheif-plugin-libde265");
    if (outcome.code == heif_error_Unsupported_feature ||
        outcome.code == heif_error_Unsupported_filetype ||
        outcome.subcode == heif_suberror_No_meta_box)
        return sn_fail(decoding->error, SN_UNSUPPORTED,
                       "this kind of %s cannot be read (%s); convert it to JPEG or PNG",
                       decoding->title, outcome.message);
    if (outcome.code == heif_error_Memory_allocation_error)
        return sn_fail(decoding->error, SN_LIMIT, "the %s is too large for libheif: %s",
                       decoding->title, outcome.message);
    return sn_decoding_damaged(decoding, outcome.message);
}

static sn_status read_exif(const heif_reader *reader)
{
    heif_item_id item;
    if (!heif.heif_image_handle_get_list_of_metadata_block_IDs(reader->primary, "Exif", &item, 1))
        return SN_OK;
    const size_t size = heif.heif_image_handle_get_metadata_size(reader->primary, item);
    uint8_t *box = malloc(size + 1);
    if (!box)
        return sn_fail_no_memory(reader->decoding->error);
    sn_status status = SN_OK;
    if (heif.heif_image_handle_get_metadata(reader->primary, item, box).code == heif_error_Ok)
        status = sn_decoding_read_exif_box(reader->decoding, box, size);
    free(box);
    return status;
}

/* ---- Colours ---- */

static sn_status use_profile(const heif_reader *reader, size_t size)
{
    uint8_t *icc = malloc(size);
    if (!icc)
        return sn_fail_no_memory(reader->decoding->error);
    sn_status status = SN_OK;
    if (heif.heif_image_handle_get_raw_color_profile(reader->primary, icc).code == heif_error_Ok)
        status = sn_decoding_use_profile(reader->decoding, icc, size);
    free(icc);
    return status;
}

static sn_color_space color_space_of(const struct heif_color_profile_nclx *named)
{
    sn_color_space space = {
        .white = { named->color_primary_white_x, named->color_primary_white_y },
        .primaries = { { named->color_primary_red_x, named->color_primary_red_y },
                       { named->color_primary_green_x, named->color_primary_green_y },
                       { named->color_primary_blue_x, named->color_primary_blue_y } },
    };
    if (named->color_primaries == heif_color_primaries_unspecified || space.white[1] == 0)
        space = sn_srgb;
    space.transfer = named->transfer_characteristics;
    return space;
}

/* The numbers in the file's index overrule the codec's. NULL if neither has any. */
static struct heif_color_profile_nclx *find_named_colors(const heif_reader *reader)
{
    struct heif_color_profile_nclx *named = NULL;
    if (heif.heif_image_handle_get_nclx_color_profile(reader->primary, &named).code &&
        heif.heif_image_get_nclx_color_profile(reader->decoded, &named).code)
        return NULL;
    return named;
}

static sn_status read_colors(const heif_reader *reader)
{
    const size_t size = heif.heif_image_handle_get_raw_color_profile_size(reader->primary);
    if (size > 0)
        return use_profile(reader, size);
    if (!reader->named)
        return SN_OK;
    const sn_color_space space = color_space_of(reader->named);
    return sn_decoding_use_color_space(reader->decoding, &space);
}

/* ---- Pixels ---- */

/* Grey is taken as it is coded, as libheif would make RGB of it without regard to its range. */
static sn_status decode(heif_reader *reader, sn_file_samples held)
{
    static const enum heif_chroma interleaved[2][2] = {
        { heif_chroma_interleaved_RGB, heif_chroma_interleaved_RGBA },
        { heif_chroma_interleaved_RRGGBB_LE, heif_chroma_interleaved_RRGGBBAA_LE },
    };
    const struct heif_error outcome = heif.heif_decode_image(
        reader->primary, &reader->decoded,
        held.is_gray ? heif_colorspace_undefined : heif_colorspace_RGB,
        held.is_gray ? heif_chroma_undefined : interleaved[held.is_deep][held.has_alpha], NULL);
    if (check(reader->decoding, outcome) != SN_OK)
        return reader->decoding->error->status;
    reader->named = find_named_colors(reader);
    return SN_OK;
}

/* One channel of the part that is shown. A sample of over 8 bits takes two bytes, low one first. */
typedef struct {
    const uint8_t *first; /* NULL for an alpha that the file lacks */
    int stride, step;     /* in bytes, from row to row and from pixel to pixel */
    int bits;
    sn_sample_range range;
} channel_view;

/* The channel is sample `index` of the `count` that each pixel of the plane has. */
static bool find_channel(const heif_reader *reader, enum heif_channel plane, int index, int count,
                         channel_view *out)
{
    const struct heif_image *image = reader->decoded;
    const sn_heif_item *item = &reader->item;
    const uint8_t *start = heif.heif_image_get_plane_readonly(image, plane, &out->stride);
    if (!start || heif.heif_image_get_width(image, plane) < item->coded_width ||
        heif.heif_image_get_height(image, plane) < item->coded_height)
        return false;
    out->bits = heif.heif_image_get_bits_per_pixel_range(image, plane);
    const int size = out->bits > 8 ? 2 : 1;
    out->step = count * size;
    out->first = start + item->top * out->stride + (item->left * count + index) * size;
    out->range = (sn_sample_range){ 0, ldexp(1, out->bits) - 1 };
    return true;
}

static bool find_gray(const heif_reader *reader, channel_view *out)
{
    /* libheif makes RGB of an image that is put together from tiles. */
    if (!find_channel(reader, heif_channel_Y, 0, 1, out))
        return find_channel(reader, heif_channel_G, 0, 1, out);
    if (reader->named && !reader->named->full_range_flag)
        out->range = (sn_sample_range){ ldexp(16, out->bits - 8), ldexp(235, out->bits - 8) };
    return true;
}

static bool find_channels(const heif_reader *reader, sn_file_samples held, channel_view rgba[4])
{
    const int count = held.has_alpha ? 4 : 3;
    for (int c = 0; c < count; c++) {
        bool is_found;
        if (!held.is_gray)
            is_found = find_channel(reader, heif_channel_interleaved, c, count, &rgba[c]);
        else if (c < 3)
            is_found = find_gray(reader, &rgba[c]);
        else
            is_found = find_channel(reader, heif_channel_Alpha, 0, 1, &rgba[c]);
        if (!is_found)
            return false;
        if (c < 3 && held.is_deep)
            rgba[c].range = sn_decoding_range(reader->decoding, rgba[c].range);
    }
    return true;
}

static float level_at(const channel_view *channel, ptrdiff_t x, ptrdiff_t y)
{
    if (!channel->first)
        return 1;
    const uint8_t *sample = channel->first + y * channel->stride + x * channel->step;
    return sn_sample_level(channel->range,
                           channel->bits > 8 ? sn_little_endian(sample, 2) : *sample);
}

static void convert_row(const channel_view rgba[4], bool is_premultiplied, const sn_pixels *pixels,
                        int y)
{
    const int channels = sn_pixel_channels(pixels->format);
    const bool is_float = sn_holds_floats(pixels->format);
    void *row = sn_pixels_row(pixels, y);
    for (int x = 0; x < pixels->width; x++) {
        const float alpha = is_premultiplied ? level_at(&rgba[3], x, y) : 1;
        for (int c = 0; c < channels; c++) {
            float level = level_at(&rgba[c], x, y);
            if (c < 3 && alpha > 0 && alpha < 1)
                level = fminf(level / alpha, 1);
            sn_store_level(row, is_float, (size_t)x * channels + c, level);
        }
    }
}

static sn_status copy_pixels(const heif_reader *reader, sn_file_samples held)
{
    const sn_pixels *pixels = &reader->decoding->pixels;
    channel_view rgba[4] = { 0 };
    if (!find_channels(reader, held, rgba))
        return sn_decoding_damaged(reader->decoding, "it has fewer pixels than it declares");
    const bool is_premultiplied = heif.heif_image_handle_is_premultiplied_alpha(reader->primary);
    if (rgba[0].bits == 8 && !held.is_gray && !is_premultiplied) {
        const sn_pixels stored = { (void *)rgba[0].first, pixels->width, pixels->height,
                                   held.has_alpha ? SN_PIXELS_RGBA : SN_PIXELS_RGB,
                                   rgba[0].stride };
        return sn_pixels_copy(&stored, pixels, reader->decoding->error);
    }
    for (int y = 0; y < pixels->height; y++)
        convert_row(rgba, is_premultiplied, pixels, y);
    return SN_OK;
}

static sn_status read_pixels(heif_reader *reader)
{
    sn_decoding *decoding = reader->decoding;
    const sn_file_samples held = {
        .is_gray = reader->item.is_gray,
        .has_alpha = heif.heif_image_handle_has_alpha_channel(reader->primary),
        .is_deep = heif.heif_image_handle_get_luma_bits_per_pixel(reader->primary) > 8,
    };
    if (sn_heif_check_data(decoding) != SN_OK || decode(reader, held) != SN_OK ||
        sn_decoding_reserve(decoding, decoding->info.width, decoding->info.height, held) != SN_OK ||
        read_colors(reader) != SN_OK)
        return decoding->error->status;
    return copy_pixels(reader, held);
}

static sn_status read_heif(heif_reader *reader)
{
    sn_decoding *decoding = reader->decoding;
    const sn_heif_item *item = &reader->item;
    heif_item_id primary;
    memcpy(reader->bytes, decoding->bytes, decoding->size);
    sn_heif_drop_transformations(decoding, reader->bytes);
    /* The caller's threads each decode an image already. */
    heif.heif_context_set_max_decoding_threads(reader->file, 0);
    if (check(decoding, heif.heif_context_read_from_memory_without_copy(reader->file, reader->bytes,
                                                                        decoding->size, NULL)))
        /* A cut shows as any kind of damage. This leaves the message alone if there is none. */
        return sn_heif_check_data(decoding) != SN_OK ? SN_BAD_FILE : decoding->error->status;
    if (check(decoding, heif.heif_context_get_primary_image_ID(reader->file, &primary)) ||
        check(decoding,
              heif.heif_context_get_primary_image_handle(reader->file, &reader->primary)) ||
        sn_heif_read_item(decoding, primary, &reader->item) || read_exif(reader))
        return decoding->error->status;
    sn_decoding_set_orientation(decoding, (uint32_t)item->orientation);
    /* All of it is decoded, so the limit holds for the size before the crop. */
    if (sn_decoding_set_size(decoding, item->coded_width, item->coded_height) != SN_OK ||
        sn_decoding_set_size(decoding, item->width, item->height) != SN_OK)
        return decoding->error->status;
    return decoding->image ? read_pixels(reader) : SN_OK;
}

sn_status sn_decode_heif(sn_decoding *decoding)
{
    if (sn_heif_lacks_its_index(decoding))
        return sn_decoding_ends_early(decoding, -1);
    const char *feature = strcmp(decoding->title, "AVIF") == 0 ? "an AVIF image" : "a HEIC image";
    if (sn_optional_open(&library, feature, decoding->error) != SN_OK)
        return decoding->error->status;
    heif_reader reader = {
        .decoding = decoding,
        .bytes = malloc(decoding->size),
        .file = heif.heif_context_alloc(),
    };
    const sn_status status = reader.bytes ? read_heif(&reader) : sn_fail_no_memory(decoding->error);
    if (reader.named)
        heif.heif_nclx_color_profile_free(reader.named);
    heif.heif_image_release(reader.decoded);
    heif.heif_image_handle_release(reader.primary);
    heif.heif_context_free(reader.file);
    free(reader.bytes);
    return status;
}
