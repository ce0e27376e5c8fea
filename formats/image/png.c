/* PNG, through libpng's classic interface: the simplified one would apply gamma. */
#include "formats/image/codec.h"

#include <string.h>

#include <png.h>

#include "core/base/memory.h"
#include "formats/image/color/profile.h"

typedef struct {
    sn_decoding *decoding;
    size_t position;
    int rows_done; /* -1 in an interlaced file */
} png_reader;

static void ignore_warning(png_structp png, png_const_charp text)
{
    (void)png;
    (void)text;
}

static void on_read_error(png_structp png, png_const_charp cause)
{
    png_reader *reader = png_get_error_ptr(png);
    sn_decoding_damaged(reader->decoding, cause);
    png_longjmp(png, 1);
}

static void read_bytes(png_structp png, png_bytep bytes, size_t count)
{
    png_reader *reader = png_get_io_ptr(png);
    if (count > reader->decoding->size - reader->position) {
        sn_decoding_ends_early(reader->decoding, reader->rows_done);
        png_longjmp(png, 1);
    }
    memcpy(bytes, reader->decoding->bytes + reader->position, count);
    reader->position += count;
}

/* The chunk may come after the pixels, where libpng would find it only by decoding them. */
static sn_status read_exif(sn_decoding *decoding)
{
    enum { SIGNATURE = 8, FRAME = 12 }; /* a chunk's length, type and checksum */
    for (size_t at = SIGNATURE; at + FRAME <= decoding->size;) {
        const uint8_t *chunk = decoding->bytes + at;
        const size_t length = sn_big_endian(chunk, 4);
        if (length > decoding->size - at - FRAME || memcmp(chunk + 4, "IEND", 4) == 0)
            break;
        if (memcmp(chunk + 4, "eXIf", 4) == 0)
            return sn_decoding_read_exif(decoding, chunk + 8, length);
        at += length + FRAME;
    }
    return SN_OK;
}

/* A row of floats starts with its 16-bit samples, so they are widened from the last. */
static void widen_samples(const sn_decoding *decoding)
{
    const sn_pixels *pixels = &decoding->pixels;
    const sn_sample_range full = { 0, UINT16_MAX }, colors = sn_decoding_range(decoding, full);
    const int channels = sn_pixel_channels(pixels->format);
    for (int y = 0; y < pixels->height; y++) {
        const uint8_t *stored = sn_pixels_row(pixels, y);
        float *levels = sn_pixels_row(pixels, y);
        for (ptrdiff_t i = (ptrdiff_t)pixels->width * channels - 1; i >= 0; i--) {
            const bool is_alpha = channels == 4 && i % 4 == 3;
            levels[i] = sn_sample_level(is_alpha ? full : colors, sn_big_endian(stored + 2 * i, 2));
        }
    }
}

static sn_status read_profile(png_structp png, png_infop info, sn_decoding *decoding)
{
    png_charp name;
    int compression;
    png_bytep icc;
    png_uint_32 size;
    if (!png_get_iCCP(png, info, &name, &compression, &icc, &size))
        return SN_OK;
    return sn_decoding_use_profile(decoding, icc, size);
}

static sn_status read_pixels(png_structp png, png_infop info, png_reader *reader)
{
    sn_decoding *decoding = reader->decoding;
    const int color_type = png_get_color_type(png, info);
    const sn_file_samples held = {
        .is_gray = !(color_type & PNG_COLOR_MASK_COLOR),
        .has_alpha = (color_type & PNG_COLOR_MASK_ALPHA) || png_get_valid(png, info, PNG_INFO_tRNS),
        .is_deep = png_get_bit_depth(png, info) == 16,
    };
    if (sn_decoding_reserve(decoding, decoding->info.width, decoding->info.height, held) != SN_OK ||
        read_profile(png, info, decoding) != SN_OK)
        return decoding->error->status;

    const int channels = sn_pixel_channels(decoding->pixels.format);
    const bool is_float = sn_holds_floats(decoding->pixels.format);
    png_set_expand(png);
    if (!is_float)
        png_set_strip_16(png);
    if (channels > 1)
        png_set_gray_to_rgb(png);
    if (channels == 4)
        png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
    else
        png_set_strip_alpha(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < decoding->pixels.height; y++) {
            reader->rows_done = passes == 1 ? y : -1;
            png_read_row(png, sn_pixels_row(&decoding->pixels, y), NULL);
        }
    if (is_float)
        widen_samples(decoding);
    return SN_OK;
}

static sn_status read_png(png_structp png, png_infop info, png_reader *reader)
{
    if (setjmp(png_jmpbuf(png)))
        return reader->decoding->error->status;

    sn_decoding *decoding = reader->decoding;
    png_set_read_fn(png, reader, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Text is not used, so it is not unpacked. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    if (sn_decoding_wants_colors(decoding))
        png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "iCCP", 1);
    png_read_info(png, info);
    if (read_exif(decoding) != SN_OK ||
        sn_decoding_set_size(decoding, png_get_image_width(png, info),
                             png_get_image_height(png, info)) != SN_OK)
        return decoding->error->status;
    return decoding->image ? read_pixels(png, info, reader) : SN_OK;
}

sn_status sn_decode_png(sn_decoding *decoding)
{
    png_reader reader = { .decoding = decoding, .rows_done = -1 };
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &reader, on_read_error, ignore_warning);
    png_infop info = png_create_info_struct(png);
    const sn_status status =
        info ? read_png(png, info, &reader) : sn_fail_no_memory(decoding->error);
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

/* ---- Writing ---- */

static void on_write_error(png_structp png, png_const_charp cause)
{
    sn_fail(png_get_error_ptr(png), SN_IO, "%s", cause);
    png_longjmp(png, 1);
}

static void write_rows(png_structp png, png_infop info, const sn_pixels *pixels)
{
    int color_type = pixels->format == SN_PIXELS_RGBA ? PNG_COLOR_TYPE_RGBA : PNG_COLOR_TYPE_RGB;
    if (pixels->format == SN_PIXELS_GRAY)
        color_type = PNG_COLOR_TYPE_GRAY;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, (png_uint_32)pixels->width, (png_uint_32)pixels->height, 8, color_type,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    /* The default effort takes longer than most models, for files that are little smaller. */
    png_set_compression_level(png, 2);
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB | PNG_FILTER_UP);

    png_write_info(png, info);
    for (int y = 0; y < pixels->height; y++)
        png_write_row(png, sn_pixels_row(pixels, y));
    png_write_end(png, info);
}

static sn_status write_png(png_structp png, png_infop info, FILE *file, const sn_pixels *pixels)
{
    if (setjmp(png_jmpbuf(png)))
        return SN_IO;
    png_init_io(png, file);
    write_rows(png, info, pixels);
    return SN_OK;
}

sn_status sn_encode_png(FILE *file, const sn_pixels *pixels, sn_error *error)
{
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, error, on_write_error, ignore_warning);
    png_infop info = png_create_info_struct(png);
    const sn_status status = info ? write_png(png, info, file, pixels) : sn_fail_no_memory(error);
    png_destroy_write_struct(&png, &info);
    return status;
}
