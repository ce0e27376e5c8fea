/* Writing a picture so that it appears whole or not at all. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/hash.h"
#include "core/base/memory.h"
#include "formats/image/codec.h"

enum { DEFAULT_JPEG_QUALITY = 95 };

static bool is_jpeg_name(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".jpg") == 0 || strcasecmp(dot, ".jpeg") == 0);
}

/* A hidden file beside `path`. Its name is short, as that of `path` may be at the limit, and is
 * always the same, so that a second try clears up after one that was killed. */
static char *draft_path(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const uint64_t hash = sn_hash_bytes(SN_HASH_START, name, strlen(name));

    char *draft = NULL;
    if (asprintf(&draft, "%.*s.%016" PRIx64 ".part", (int)(name - path), path, hash) < 0)
        return NULL;
    return draft;
}

static sn_status fail_to_write(sn_error *error)
{
    return sn_fail(error, SN_IO, "cannot write: %s", strerror(errno));
}

static sn_status write_file(const char *path, const sn_pixels *pixels,
                            const sn_encode_options *options, sn_error *error)
{
    FILE *file = fopen(path, "wbx");
    if (!file)
        return fail_to_write(error);
    sn_status status = options->encoding == SN_ENCODE_JPEG
                           ? sn_encode_jpeg(file, pixels, options->jpeg_quality, error)
                           : sn_encode_png(file, pixels, error);
    if (ferror(file))
        status = fail_to_write(error);
    if (fclose(file) != 0 && status == SN_OK)
        status = fail_to_write(error);
    return status;
}

static sn_status save(const char *path, const sn_pixels *pixels, sn_encode_options options,
                      sn_error *error)
{
    if (!pixels->data || pixels->width <= 0 || pixels->height <= 0 ||
        (unsigned)pixels->format > SN_PIXELS_GRAY)
        return sn_fail(error, SN_BAD_ARGUMENT, "a picture needs 8-bit pixels, and at least one");
    if (options.encoding == SN_ENCODE_BY_NAME)
        options.encoding = is_jpeg_name(path) ? SN_ENCODE_JPEG : SN_ENCODE_PNG;
    if (options.jpeg_quality == 0)
        options.jpeg_quality = DEFAULT_JPEG_QUALITY;

    char *draft = draft_path(path);
    if (!draft)
        return sn_fail_no_memory(error);
    remove(draft);
    sn_status status = write_file(draft, pixels, &options, error);
    if (status == SN_OK && rename(draft, path) != 0)
        status = fail_to_write(error);
    if (status != SN_OK)
        remove(draft);
    free(draft);
    return status;
}

sn_status sn_pixels_save(const char *path, const sn_pixels *pixels,
                         const sn_encode_options *options, sn_error *error)
{
    const sn_status status =
        save(path, pixels, options ? *options : (sn_encode_options){ 0 }, error);
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", path);
}
