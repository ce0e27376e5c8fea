/* From a file or memory to an upright image. */
#include <stdlib.h>
#include <string.h>

#include "core/sys/files.h"
#include "core/vision/image/colors.h"
#include "formats/image/byte_buffer.h"
#include "formats/image/identify.h"
#include "formats/image/pages.h"

/* From what a format's decoder gave to what the options ask for. */
static sn_status finish_image(const sn_decoding *decoding)
{
    const sn_decode_options *options = &decoding->options;
    /* A backdrop is in sRGB already. */
    if (!sn_image_defers_colors(decoding->image) || sn_pixel_channels(decoding->pixels.format) == 4)
        sn_image_convert_colors(decoding->image);
    if (!options->keep_alpha)
        sn_image_flatten(decoding->image, options->alpha);
    else if (options->alpha.mode == SN_ALPHA_BLEND && decoding->info.has_alpha)
        sn_blend(&decoding->pixels, options->alpha);
    if (!options->keep_depth)
        sn_image_narrow(decoding->image, options->keep_alpha ? SN_PIXELS_RGBA : SN_PIXELS_RGB);
    return sn_image_orient(decoding->image, decoding->info.orientation, decoding->error);
}

static sn_status decode_page(sn_image *image, const void *bytes, size_t size, int page,
                             const sn_decode_options *options, sn_image_info *info, sn_error *error)
{
    const sn_image_format *format = sn_image_identify(bytes, size, error);
    if (!format)
        return error->status;

    sn_decoding decoding = {
        .bytes = bytes,
        .size = size,
        .title = format->title,
        .options = options ? *options : (sn_decode_options){ 0 },
        .page = page,
        .image = image,
        .info = { .format = format->name, .orientation = 1 },
        .error = error,
    };
    if (decoding.options.max_pixels == 0)
        decoding.options.max_pixels = SN_DEFAULT_MAX_PIXELS;
    if (decoding.options.max_jpeg_scans == 0)
        decoding.options.max_jpeg_scans = SN_DEFAULT_MAX_JPEG_SCANS;

    sn_status status = format->decode(&decoding);
    if (status == SN_OK && image)
        status = finish_image(&decoding);
    if (status == SN_OK && info) {
        *info = decoding.info;
        if (info->orientation >= 5) {
            info->width = decoding.info.height;
            info->height = decoding.info.width;
        }
    }
    return status;
}

sn_status sn_image_decode(sn_image *image, const void *bytes, size_t size,
                          const sn_decode_options *options, sn_image_info *info, sn_error *error)
{
    return decode_page(image, bytes, size, 0, options, info, error);
}

/* The bytes left in a file, or 0 for a pipe. */
static size_t bytes_left(FILE *file)
{
    const off_t here = ftello(file);
    if (here < 0 || fseeko(file, 0, SEEK_END) != 0)
        return 0;
    const off_t end = ftello(file);
    return fseeko(file, here, SEEK_SET) == 0 && end > here ? (size_t)(end - here) : 0;
}

/* Read, not mapped: a drive that fails or is pulled out must give an error, not a signal. */
static sn_status read_all(FILE *file, sn_byte_buffer *content, sn_error *error)
{
    /* What is no image is refused before all of it is read. */
    if (sn_byte_buffer_read(content, file, SN_IDENTIFY_BYTES, error) != SN_OK ||
        !sn_image_identify(content->bytes, content->size, error) ||
        sn_byte_buffer_reserve(content, bytes_left(file) + 1, error) != SN_OK)
        return error->status;
    return sn_byte_buffer_read(content, file, UINT64_MAX, error);
}

sn_status sn_image_read(sn_image *image, const char *path, const sn_decode_options *options,
                        sn_image_info *info, sn_error *error)
{
    const sn_file_page page = sn_page_from_name(path);
    FILE *file;
    if (sn_file_open_input(page.file.text, &file, error) != SN_OK)
        return error->status;
    sn_byte_buffer content = { 0 };
    sn_status status = read_all(file, &content, error);
    fclose(file);
    if (status == SN_OK)
        status = decode_page(image, content.bytes, content.size, page.number, options, info, error);
    free(content.bytes);
    return status;
}

sn_status sn_image_probe(const char *path, sn_image_info *info, sn_error *error)
{
    return sn_image_read(NULL, path, NULL, info, error);
}
