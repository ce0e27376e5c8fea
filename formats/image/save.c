#include "formats/image/save.h"

#include <string.h>
#include <strings.h>

#include "core/sys/atomic_file.h"
#include "formats/image/codec.h"

enum { DEFAULT_JPEG_QUALITY = 95 };

static bool is_jpeg_name(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".jpg") == 0 || strcasecmp(dot, ".jpeg") == 0);
}

sn_status sn_pixels_write(FILE *stream, const char *path, const sn_pixels *pixels,
                          const sn_encode_options *options, sn_error *error)
{
    const sn_encode_options wanted = options ? *options : (sn_encode_options){ 0 };
    const bool is_jpeg = wanted.encoding == SN_ENCODE_BY_NAME ? is_jpeg_name(path)
                                                              : wanted.encoding == SN_ENCODE_JPEG;
    const int quality = wanted.jpeg_quality ? wanted.jpeg_quality : DEFAULT_JPEG_QUALITY;
    sn_status status;
    if (!pixels->data || pixels->width <= 0 || pixels->height <= 0 ||
        (unsigned)pixels->format > SN_PIXELS_GRAY)
        status = sn_fail(error, SN_BAD_ARGUMENT, "an image needs 8-bit pixels, and at least one");
    else if (is_jpeg)
        status = sn_encode_jpeg(stream, pixels, quality, error);
    else
        status = sn_encode_png(stream, pixels, error);
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", path);
}

sn_status sn_pixels_save(const char *path, const sn_pixels *pixels,
                         const sn_encode_options *options, sn_error *error)
{
    sn_atomic_file file;
    sn_status status = sn_atomic_file_open(&file, path, 0, error);
    if (status == SN_OK)
        status = sn_pixels_write(file.stream, path, pixels, options, error);
    return sn_atomic_file_close(&file, status, error);
}
