#include "formats/image/identify.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/base/numbers.h"

/* A decoder that this build lacks is NULL. */
#ifndef SN_HAVE_WEBP
#define sn_decode_webp NULL
#endif
#ifndef SN_HAVE_TIFF
#define sn_decode_tiff NULL
#endif
#ifndef SN_HAVE_HEIF
#define sn_decode_heif NULL
#endif
#ifndef SN_HAVE_JXL
#define sn_decode_jxl NULL
#endif
#ifndef SN_HAVE_GIF
#define sn_decode_gif NULL
#endif

static const sn_image_format jpeg = { "jpeg", "JPEG", sn_decode_jpeg, NULL };
static const sn_image_format png = { "png", "PNG", sn_decode_png, NULL };
static const sn_image_format bmp = { "bmp", "BMP", sn_decode_bmp, NULL };
static const sn_image_format pnm = { "pnm", "PNM", sn_decode_pnm, NULL };
static const sn_image_format webp = { "webp", "WebP", sn_decode_webp, "libwebp-dev" };
static const sn_image_format tiff = { "tiff", "TIFF", sn_decode_tiff, "libtiff-dev" };
static const sn_image_format heic = { "heic", "HEIC", sn_decode_heif, "libheif-dev" };
static const sn_image_format avif = { "avif", "AVIF", sn_decode_heif, "libheif-dev" };
static const sn_image_format jxl = { "jxl", "JPEG XL", sn_decode_jxl, "libjxl-dev" };
static const sn_image_format gif = { "gif", "GIF", sn_decode_gif, "libgif-dev" };

typedef struct {
    const uint8_t *bytes;
    size_t size;
} header;

static bool has_bytes(header file, size_t at, const char *bytes, size_t length)
{
    return file.size >= at + length && memcmp(file.bytes + at, bytes, length) == 0;
}

static bool has(header file, size_t at, const char *text)
{
    return has_bytes(file, at, text, strlen(text));
}

/* An ISO media file opens with a list of the brands that it conforms to. */
static bool has_brand(header file, const char *brand)
{
    if (!has(file, 4, "ftyp"))
        return false;
    const int64_t end = sn_min(sn_big_endian(file.bytes, 4), (int64_t)file.size);
    for (int64_t at = 8; at < end; at += 4)
        if (has(file, (size_t)at, brand))
            return true;
    return false;
}

static const sn_image_format *known_format(header file)
{
    if (has(file, 0, "\xFF\xD8\xFF"))
        return &jpeg;
    if (has(file, 0, "\x89PNG"))
        return &png;
    if (has(file, 0, "RIFF") && has(file, 8, "WEBP"))
        return &webp;
    if (has_bytes(file, 0, "II*\0", 4) || has_bytes(file, 0, "MM\0*", 4) ||
        has_bytes(file, 0, "II+\0", 4) || has_bytes(file, 0, "MM\0+", 4))
        return &tiff;
    if (has_brand(file, "avif") || has_brand(file, "avis"))
        return &avif;
    if (has_brand(file, "heic") || has_brand(file, "heix") || has_brand(file, "mif1") ||
        has_brand(file, "msf1"))
        return &heic;
    if (has(file, 0, "GIF8"))
        return &gif;
    if (has(file, 0, "\xFF\x0A") || has(file, 4, "JXL "))
        return &jxl;
    if (has(file, 0, "BM") && has_bytes(file, 15, "\0\0\0", 3))
        return &bmp;
    if (file.size > 2 && file.bytes[0] == 'P' && file.bytes[1] >= '1' && file.bytes[1] <= '6' &&
        (isspace(file.bytes[2]) || file.bytes[2] == '#'))
        return &pnm;
    return NULL;
}

static bool is_markup(header file, const char *tag)
{
    size_t at = has(file, 0, "\xEF\xBB\xBF") ? 3 : 0;
    while (at < file.size && isspace(file.bytes[at]))
        at++;
    if (!has(file, at, "<"))
        return false;
    for (; at + strlen(tag) <= file.size; at++)
        if (strncasecmp((const char *)file.bytes + at, tag, strlen(tag)) == 0)
            return true;
    return false;
}

static const char *other_picture(header file)
{
    if (has(file, 0, "\xFF\x4F\xFF\x51") || has(file, 4, "jP  "))
        return "a JPEG 2000";
    if (has(file, 0, "8BPS"))
        return "a Photoshop";
    if (has(file, 128, "DICM"))
        return "a DICOM";
    return is_markup(file, "<svg") ? "an SVG" : NULL;
}

static bool is_all_zeros(header file)
{
    for (size_t i = 0; i < file.size; i++)
        if (file.bytes[i] != 0)
            return false;
    return true;
}

static const char *explain_other_file(header file)
{
    if (file.size == 0)
        return "the file is empty";
    if (is_markup(file, "html") || is_markup(file, "<head") || is_markup(file, "<body"))
        return "this is an HTML page, not an image; the download probably failed";
    if (has(file, 0, "version https://git-lfs"))
        return "this is a Git LFS pointer, not an image; fetch the image with `git lfs pull`";
    if (has(file, 4, "ftyp") || has(file, 8, "AVI ") || has(file, 0, "\x1A\x45\xDF\xA3"))
        return "this is a video, not an image; `sennet run` reads one that is named as such (.mp4)";
    if (has(file, 0, "%PDF"))
        return "this is a PDF document, not an image";
    if (has(file, 0, "PK\3\4"))
        return "this is a zip archive, not an image";
    if (has_bytes(file, 0, "\0\5\x16\7", 4))
        return "this is the metadata that macOS keeps beside a file, not an image";
    if (is_all_zeros(file))
        return "the file is damaged: it starts with nothing but zeros";
    return "this is not an image that sennet can read (JPEG, PNG, WebP, TIFF, HEIC, AVIF, JPEG XL, "
           "GIF, BMP or PNM)";
}

const sn_image_format *sn_image_identify(const uint8_t *bytes, size_t size, sn_error *error)
{
    const header file = { bytes, size < SN_IDENTIFY_BYTES ? size : SN_IDENTIFY_BYTES };
    const sn_image_format *format = known_format(file);
    if (format && format->decode)
        return format;

    if (format)
        sn_fail(error, SN_UNSUPPORTED,
                "this build of sennet has no %s decoder; use one that was built with %s, or "
                "convert the picture to JPEG or PNG",
                format->title, format->package);
    else if (other_picture(file))
        sn_fail(error, SN_UNSUPPORTED,
                "this is %s picture, which sennet cannot read; convert it to JPEG or PNG",
                other_picture(file));
    else
        sn_fail(error, SN_BAD_FILE, "%s", explain_other_file(file));
    return NULL;
}

const char sn_image_extensions[] = "jpg jpeg jpe jfif mpo png apng webp tif tiff bmp dib ppm pgm "
                                   "pbm pnm heic heif hif avif gif jxl jp2";

bool sn_path_has_extension_of(const char *path, const char *extensions)
{
    const char *dot = strrchr(path, '.');
    for (const char *at = extensions; dot && *at; at += strspn(at, " ")) {
        const size_t length = strcspn(at, " ");
        if (length == strlen(dot + 1) && strncasecmp(dot + 1, at, length) == 0)
            return true;
        at += length;
    }
    return false;
}

bool sn_path_is_image(const char *path)
{
    return sn_path_has_extension_of(path, sn_image_extensions);
}
