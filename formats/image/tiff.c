/* TIFF, through libtiff, which is opened on first need: linking it would slow every start. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <tiffio.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/library.h"
#include "formats/image/codec.h"

#define LIBTIFF "libtiff.so.6"

typedef struct {
    __typeof__(TIFFOpenOptionsAlloc) *create_options;
    __typeof__(TIFFOpenOptionsFree) *destroy_options;
    __typeof__(TIFFOpenOptionsSetMaxSingleMemAlloc) *limit_allocations;
    __typeof__(TIFFOpenOptionsSetErrorHandlerExtR) *handle_errors;
    __typeof__(TIFFOpenOptionsSetWarningHandlerExtR) *handle_warnings;
    __typeof__(TIFFClientOpenExt) *open;
    __typeof__(TIFFClose) *close;
    __typeof__(TIFFGetField) *get_field;
    __typeof__(TIFFRGBAImageBegin) *begin;
    __typeof__(TIFFRGBAImageGet) *get;
    __typeof__(TIFFRGBAImageEnd) *end;
} tiff_functions;

typedef struct {
    tiff_functions library;
    sn_decoding *decoding;
    uint64_t position;
    bool ran_out;
    char cause[1024]; /* the size that libtiff expects */
} tiff_reader;

static bool open_library(tiff_functions *into)
{
    void *library = sn_library_open(LIBTIFF);
    return library && sn_library_function(library, "TIFFOpenOptionsAlloc", &into->create_options) &&
           sn_library_function(library, "TIFFOpenOptionsFree", &into->destroy_options) &&
           sn_library_function(library, "TIFFOpenOptionsSetMaxSingleMemAlloc",
                               &into->limit_allocations) &&
           sn_library_function(library, "TIFFOpenOptionsSetErrorHandlerExtR",
                               &into->handle_errors) &&
           sn_library_function(library, "TIFFOpenOptionsSetWarningHandlerExtR",
                               &into->handle_warnings) &&
           sn_library_function(library, "TIFFClientOpenExt", &into->open) &&
           sn_library_function(library, "TIFFClose", &into->close) &&
           sn_library_function(library, "TIFFGetField", &into->get_field) &&
           sn_library_function(library, "TIFFRGBAImageBegin", &into->begin) &&
           sn_library_function(library, "TIFFRGBAImageGet", &into->get) &&
           sn_library_function(library, "TIFFRGBAImageEnd", &into->end);
}

/* ---- The file in memory, as libtiff wants to see it ---- */

static tmsize_t read_bytes(thandle_t handle, void *bytes, tmsize_t wanted)
{
    tiff_reader *reader = handle;
    const size_t size = reader->decoding->size;
    const tmsize_t left = reader->position < size ? (tmsize_t)(size - reader->position) : 0;
    const tmsize_t count = wanted < left ? wanted : left;
    if (count > 0)
        memcpy(bytes, reader->decoding->bytes + reader->position, (size_t)count);
    reader->position += (uint64_t)count;
    reader->ran_out |= count < wanted;
    return count;
}

static toff_t file_size(thandle_t handle)
{
    return ((tiff_reader *)handle)->decoding->size;
}

static toff_t seek(thandle_t handle, toff_t offset, int origin)
{
    tiff_reader *reader = handle;
    if (origin == SEEK_CUR)
        offset += reader->position;
    else if (origin == SEEK_END)
        offset += file_size(handle);
    reader->position = offset;
    return offset;
}

static int close_nothing(thandle_t handle)
{
    (void)handle;
    return 0;
}

/* Keeps the first message if there is a reader to keep it, and prints none. */
SN_PRINTF(4, 0)
static int on_message(TIFF *tiff, void *context, const char *module, const char *format,
                      va_list arguments)
{
    (void)tiff;
    (void)module;
    tiff_reader *reader = context;
    if (reader && !reader->cause[0])
        vsnprintf(reader->cause, sizeof reader->cause, format, arguments);
    return 1;
}

static sn_status fail(tiff_reader *reader)
{
    return reader->ran_out ? sn_decoding_ends_early(reader->decoding, -1)
                           : sn_decoding_damaged(reader->decoding, reader->cause);
}

/* ---- Pixels ---- */

/* libtiff would premultiply alpha, round 16-bit samples, and mirror the picture but not turn it. */
static void keep_samples_as_stored(TIFFRGBAImage *rgba)
{
    for (int i = 0; rgba->UaToAa && i <= UINT16_MAX; i++)
        rgba->UaToAa[i] = (uint8_t)i; /* indexed by alpha, then by level */
    for (int i = 0; rgba->Bitdepth16To8 && i <= UINT16_MAX; i++)
        rgba->Bitdepth16To8[i] = (uint8_t)(i >> 8);
    rgba->req_orientation = rgba->orientation;
}

static void unpack(const uint32_t *packed, const sn_pixels *pixels)
{
    const int channels = sn_pixel_channels(pixels->format);
    uint8_t *sample = pixels->data;
    for (int64_t i = 0; i < (int64_t)pixels->width * pixels->height; i++)
        for (int c = 0; c < channels; c++)
            *sample++ = (uint8_t)(packed[i] >> 8 * c);
}

static sn_status read_pixels(tiff_reader *reader, TIFF *tiff)
{
    sn_decoding *decoding = reader->decoding;
    const int width = decoding->info.width;
    const int height = decoding->info.height;
    if (sn_decoding_reserve(decoding, width, height) != SN_OK)
        return decoding->error->status;

    TIFFRGBAImage rgba;
    reader->cause[0] = '\0';
    reader->ran_out = false;
    if (!reader->library.begin(&rgba, tiff, 1, reader->cause))
        return sn_fail(decoding->error, SN_UNSUPPORTED,
                       "this kind of TIFF cannot be read (%s); convert it to 8 or 16 bits",
                       reader->cause);
    keep_samples_as_stored(&rgba);

    sn_status status = SN_OK;
    uint32_t *packed = calloc((size_t)width * height, sizeof *packed);
    if (!packed)
        status = sn_fail_no_memory(decoding->error);
    else if (!reader->library.get(&rgba, packed, (uint32_t)width, (uint32_t)height))
        status = fail(reader);
    else
        unpack(packed, &decoding->pixels);
    free(packed);
    reader->library.end(&rgba);
    return status;
}

static sn_status read_first_page(tiff_reader *reader, TIFF *tiff)
{
    sn_decoding *decoding = reader->decoding;
    uint32_t width = 0;
    uint32_t height = 0;
    uint16_t orientation = 1;
    reader->library.get_field(tiff, TIFFTAG_IMAGEWIDTH, &width);
    reader->library.get_field(tiff, TIFFTAG_IMAGELENGTH, &height);
    reader->library.get_field(tiff, TIFFTAG_ORIENTATION, &orientation);
    if (sn_decoding_read_exif(decoding, decoding->bytes, decoding->size) != SN_OK ||
        sn_decoding_set_size(decoding, width, height) != SN_OK)
        return decoding->error->status;
    decoding->info.orientation = (int)sn_clamp(orientation, 1, 8);
    return decoding->image ? read_pixels(reader, tiff) : SN_OK;
}

sn_status sn_decode_tiff(sn_decoding *decoding)
{
    tiff_reader reader = { .decoding = decoding };
    const tiff_functions *library = &reader.library;
    if (!open_library(&reader.library))
        return sn_fail(decoding->error, SN_UNSUPPORTED,
                       "reading TIFF needs " LIBTIFF "; install it (on Debian: libtiff6)");

    TIFFOpenOptions *options = library->create_options();
    if (!options)
        return sn_fail_no_memory(decoding->error);
    /* A tile may claim any size, whatever the picture's. Eight bytes hold 16-bit RGBA. */
    const uint64_t most_pixels = decoding->options.max_pixels;
    if (most_pixels < PTRDIFF_MAX / 8)
        library->limit_allocations(options, (tmsize_t)sn_max((int64_t)most_pixels * 8, 1 << 24));
    library->handle_errors(options, on_message, &reader);
    library->handle_warnings(options, on_message, NULL);
    TIFF *tiff = library->open("TIFF", "rm", &reader, read_bytes, read_bytes, seek, close_nothing,
                               file_size, NULL, NULL, options);
    library->destroy_options(options);
    if (!tiff)
        return fail(&reader);
    const sn_status status = read_first_page(&reader, tiff);
    library->close(tiff);
    return status;
}
