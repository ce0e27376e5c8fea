/* libtiff is opened on first need: linking it would slow every start. */
#include "formats/image/tiff/file.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/library.h"
#include "formats/image/pages.h"

#define LIBTIFF "libtiff.so.6"

static bool open_library(sn_tiff_library *into)
{
    const struct {
        const char *name;
        void *pointer;
    } functions[] = {
        { "TIFFOpenOptionsAlloc", &into->create_options },
        { "TIFFOpenOptionsFree", &into->destroy_options },
        { "TIFFOpenOptionsSetMaxSingleMemAlloc", &into->limit_allocations },
        { "TIFFOpenOptionsSetErrorHandlerExtR", &into->handle_errors },
        { "TIFFOpenOptionsSetWarningHandlerExtR", &into->handle_warnings },
        { "TIFFClientOpenExt", &into->open },
        { "TIFFClose", &into->close },
        { "TIFFReadDirectory", &into->next_directory },
        { "TIFFLastDirectory", &into->is_last_directory },
        { "TIFFGetField", &into->get_field },
        { "TIFFSetField", &into->set_field },
        { "TIFFIsCODECConfigured", &into->has_codec },
        { "TIFFIsTiled", &into->is_tiled },
        { "TIFFNumberOfStrips", &into->strip_count },
        { "TIFFNumberOfTiles", &into->tile_count },
        { "TIFFComputeStrip", &into->find_strip },
        { "TIFFComputeTile", &into->find_tile },
        { "TIFFGetStrileOffset", &into->chunk_offset },
        { "TIFFGetStrileByteCount", &into->chunk_size },
        { "TIFFReadEncodedStrip", &into->read_strip },
        { "TIFFReadEncodedTile", &into->read_tile },
        { "TIFFRGBAImageBegin", &into->begin_rgba },
        { "TIFFRGBAImageGet", &into->get_rgba },
        { "TIFFRGBAImageEnd", &into->end_rgba },
    };
    void *library = sn_library_open(LIBTIFF);
    bool is_whole = library != NULL;
    for (int i = 0; is_whole && i < SN_COUNT_OF(functions); i++)
        is_whole = sn_library_function(library, functions[i].name, functions[i].pointer);
    return is_whole;
}

/* ---- The file in memory, as libtiff wants to see it ---- */

static tmsize_t read_bytes(thandle_t handle, void *bytes, tmsize_t wanted)
{
    sn_tiff *tiff = handle;
    const size_t size = tiff->decoding->size;
    const tmsize_t left = tiff->position < size ? (tmsize_t)(size - tiff->position) : 0;
    const tmsize_t count = wanted < left ? wanted : left;
    if (count > 0)
        memcpy(bytes, tiff->decoding->bytes + tiff->position, (size_t)count);
    tiff->position += (uint64_t)count;
    tiff->ran_out |= count < wanted;
    return count;
}

static toff_t file_size(thandle_t handle)
{
    return ((sn_tiff *)handle)->decoding->size;
}

static toff_t seek(thandle_t handle, toff_t offset, int origin)
{
    sn_tiff *tiff = handle;
    if (origin == SEEK_CUR)
        offset += tiff->position;
    else if (origin == SEEK_END)
        offset += file_size(handle);
    tiff->position = offset;
    return offset;
}

static int close_nothing(thandle_t handle)
{
    (void)handle;
    return 0;
}

static int map_bytes(thandle_t handle, void **bytes, toff_t *size)
{
    const sn_tiff *tiff = handle;
    *bytes = (void *)tiff->decoding->bytes;
    *size = tiff->decoding->size;
    return tiff->is_mapped;
}

/* ---- Messages, none of which is printed ---- */

static bool has_any(const char *message, const char *const *phrases)
{
    while (*phrases && !strstr(message, *phrases))
        phrases++;
    return *phrases != NULL;
}

/* libtiff only warns where it makes pixels up, so a warning counts unless it is one of these. */
static bool spoils_pixels(const char *warning)
{
    static const char *const harmless[] = {
        "Old-style LZW codes",
        "old-style JPEG compression",
        "JPEG strip size exceeds expected dimensions", /* the last strip is as high as the others */
        "encoded with progressive mode",
        "Invalid SOS parameters for sequential JPEG",
        "unknown JFIF revision",
        "Subsampling", /* the JPEG data's own is used in place of the tag's */
        NULL,
    };
    return !has_any(warning, harmless);
}

/* Sound files have many odd tags. But the pixels depend on these, and libtiff would go on without.
 */
static bool spoils_directory(const char *warning)
{
    static const char *const needed[] = {
        "\"ColorMap\"",    "\"PhotometricInterpretation\"",
        "\"Predictor\"",   "\"JPEGTables\"",
        "\"FillOrder\"",   "\"Group3Options\"",
        "\"InkSet\"",      "\"YCbCrSubsampling\"",
        "\"SubfileType\"", NULL,
    };
    return strstr(warning, "tag ignored") && has_any(warning, needed);
}

static void note_damage(sn_tiff *tiff, const char *message)
{
    if (!tiff->damage[0])
        snprintf(tiff->damage, sizeof tiff->damage, "%s", message);
}

SN_PRINTF(4, 0)
static int on_warning(TIFF *handle, void *context, const char *module, const char *format,
                      va_list arguments)
{
    (void)handle;
    (void)module;
    sn_tiff *tiff = context;
    char warning[512];
    vsnprintf(warning, sizeof warning, format, arguments);
    /* libtiff makes the tag up, so only this tells a missing one from one of zeros. */
    if (strstr(warning, "Defining non-color channels as ExtraSamples"))
        tiff->lacks_extra_samples = true;
    if (tiff->is_reading_pixels ? spoils_pixels(warning) : spoils_directory(warning))
        note_damage(tiff, warning);
    return 1;
}

SN_PRINTF(4, 0)
static int on_error(TIFF *handle, void *context, const char *module, const char *format,
                    va_list arguments)
{
    (void)handle;
    (void)module;
    sn_tiff *tiff = context;
    char message[512];
    vsnprintf(message, sizeof message, format, arguments);
    if (tiff->is_reading_pixels)
        note_damage(tiff, message);
    else if (!tiff->directory_error[0])
        snprintf(tiff->directory_error, sizeof tiff->directory_error, "%s", message);
    return 1;
}

void sn_tiff_start_pixels(sn_tiff *tiff)
{
    tiff->is_reading_pixels = true;
    tiff->ran_out = false;
}

sn_status sn_tiff_fail(const sn_tiff *tiff)
{
    if (tiff->ran_out)
        return sn_decoding_ends_early(tiff->decoding, -1);
    const char *cause = tiff->damage[0] ? tiff->damage : tiff->directory_error;
    return sn_decoding_damaged(tiff->decoding, cause[0] ? cause : "its pixels cannot be decoded");
}

/* ---- Opening ---- */

int64_t sn_tiff_byte_limit(const sn_tiff *tiff)
{
    enum { BYTES_OF_FLOAT_RGBA = 16, ROOM_FOR_TILES = 1 << 24 };
    const uint64_t most_pixels = tiff->decoding->options.max_pixels;
    if (most_pixels > PTRDIFF_MAX / BYTES_OF_FLOAT_RGBA)
        return PTRDIFF_MAX;
    return sn_max((int64_t)most_pixels * BYTES_OF_FLOAT_RGBA, ROOM_FOR_TILES);
}

uint16_t sn_tiff_short(const sn_tiff *tiff, uint32_t tag, uint16_t fallback)
{
    tiff->library.get_field(tiff->handle, tag, &fallback);
    return fallback;
}

uint32_t sn_tiff_long(const sn_tiff *tiff, uint32_t tag, uint32_t fallback)
{
    tiff->library.get_field(tiff->handle, tag, &fallback);
    return fallback;
}

static long number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtol(found + strlen(key), NULL, 10) : 0;
}

/* ImageJ and OME-TIFF keep each channel on a page of its own, and say so in the description. */
static sn_status check_channels(const sn_tiff *tiff)
{
    const char *text;
    if (tiff->decoding->options.bands[0] > 0 ||
        !tiff->library.get_field(tiff->handle, TIFFTAG_IMAGEDESCRIPTION, &text))
        return SN_OK;
    const bool is_imagej = strncmp(text, "ImageJ=", strlen("ImageJ=")) == 0;
    long pages = 0;
    if (is_imagej)
        pages = number_after(text, "\nchannels=");
    else if (strstr(text, "openmicroscopy.org"))
        pages = sn_max(number_after(text, "SizeC=\""), number_after(text, "SizeC='")) /
                sn_max(sn_tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL, 1), 1);
    if (pages < 2)
        return SN_OK;
    return sn_fail(
        tiff->decoding->error, SN_UNSUPPORTED,
        "this %s TIFF keeps its channels on %ld pages; save it as RGB, or give --bands 1 "
        "to read the first channel alone",
        is_imagej ? "ImageJ" : "OME", pages);
}

/* Some scanners and every raw file put a thumbnail first. */
static sn_status find_page(sn_tiff *tiff)
{
    while (sn_tiff_long(tiff, TIFFTAG_SUBFILETYPE, 0) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) {
        uint16_t count = 0;
        const uint64_t *offsets;
        if (tiff->library.get_field(tiff->handle, TIFFTAG_SUBIFD, &count, &offsets) && count > 0)
            return sn_fail(tiff->decoding->error, SN_UNSUPPORTED,
                           "this TIFF shows only a thumbnail, as a camera's raw file does; convert "
                           "it to JPEG or PNG");
        if (tiff->library.is_last_directory(tiff->handle))
            break;
        tiff->lacks_extra_samples = false;
        if (!tiff->library.next_directory(tiff->handle))
            return sn_tiff_fail(tiff);
    }
    return tiff->damage[0] ? sn_tiff_fail(tiff) : check_channels(tiff);
}

/* `is_found` is false after the last. */
static sn_status find_next_page(sn_tiff *tiff, bool *is_found)
{
    assert(tiff->library.is_last_directory && tiff->library.next_directory);
    *is_found = false;
    while (!*is_found && !tiff->library.is_last_directory(tiff->handle)) {
        tiff->lacks_extra_samples = false;
        if (!tiff->library.next_directory(tiff->handle))
            return sn_tiff_fail(tiff);
        *is_found =
            !(sn_tiff_long(tiff, TIFFTAG_SUBFILETYPE, 0) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
    }
    return SN_OK;
}

static sn_status find_wanted_page(sn_tiff *tiff)
{
    sn_status status = find_page(tiff);
    for (int page = 1; status == SN_OK && page < tiff->decoding->page; page++) {
        bool is_found;
        tiff->damage[0] = tiff->directory_error[0] = '\0';
        status = find_next_page(tiff, &is_found);
        if (status == SN_OK && !is_found)
            return sn_fail(tiff->decoding->error, SN_BAD_FILE, "the TIFF has only %d page%s", page,
                           page == 1 ? "" : "s");
    }
    return status == SN_OK && tiff->damage[0] ? sn_tiff_fail(tiff) : status;
}

int sn_count_tiff_pages(sn_decoding *decoding)
{
    sn_tiff tiff;
    int count = 1;
    bool is_found = sn_tiff_open(&tiff, decoding, false) == SN_OK;
    while (is_found && count < SN_MOST_PAGES) {
        const bool is_damaged = find_next_page(&tiff, &is_found) != SN_OK;
        count += is_found || is_damaged;
    }
    sn_tiff_close(&tiff);
    return count;
}

sn_status sn_tiff_open(sn_tiff *tiff, sn_decoding *decoding, bool is_mapped)
{
    *tiff = (sn_tiff){ .decoding = decoding, .is_mapped = is_mapped };
    const sn_tiff_library *library = &tiff->library;
    if (!open_library(&tiff->library))
        return sn_fail(decoding->error, SN_UNSUPPORTED, "reading TIFF needs %s; %s",
                       sn_library_file(LIBTIFF).text, sn_library_advice("libtiff6").text);

    TIFFOpenOptions *options = library->create_options();
    if (!options)
        return sn_fail_no_memory(decoding->error);
    library->limit_allocations(options, (tmsize_t)sn_tiff_byte_limit(tiff));
    library->handle_errors(options, on_error, tiff);
    library->handle_warnings(options, on_warning, tiff);
    tiff->handle = library->open("TIFF", "r", tiff, read_bytes, read_bytes, seek, close_nothing,
                                 file_size, map_bytes, NULL, options);
    library->destroy_options(options);
    return tiff->handle ? find_wanted_page(tiff) : sn_tiff_fail(tiff);
}

void sn_tiff_close(sn_tiff *tiff)
{
    if (tiff->handle)
        tiff->library.close(tiff->handle);
    tiff->handle = NULL;
}
