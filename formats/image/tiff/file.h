/* A TIFF file in memory, opened with libtiff. */
#ifndef SN_FORMATS_IMAGE_TIFF_FILE_H
#define SN_FORMATS_IMAGE_TIFF_FILE_H

#include <tiffio.h>

#include "formats/image/codec.h"

typedef struct {
    __typeof__(TIFFOpenOptionsAlloc) *create_options;
    __typeof__(TIFFOpenOptionsFree) *destroy_options;
    __typeof__(TIFFOpenOptionsSetMaxSingleMemAlloc) *limit_allocations;
    __typeof__(TIFFOpenOptionsSetErrorHandlerExtR) *handle_errors;
    __typeof__(TIFFOpenOptionsSetWarningHandlerExtR) *handle_warnings;
    __typeof__(TIFFClientOpenExt) *open;
    __typeof__(TIFFClose) *close;
    __typeof__(TIFFReadDirectory) *next_directory;
    __typeof__(TIFFLastDirectory) *is_last_directory;
    __typeof__(TIFFGetField) *get_field;
    __typeof__(TIFFSetField) *set_field;
    __typeof__(TIFFIsCODECConfigured) *has_codec;
    __typeof__(TIFFIsTiled) *is_tiled;
    __typeof__(TIFFNumberOfStrips) *strip_count;
    __typeof__(TIFFNumberOfTiles) *tile_count;
    __typeof__(TIFFComputeStrip) *find_strip;
    __typeof__(TIFFComputeTile) *find_tile;
    __typeof__(TIFFGetStrileOffset) *chunk_offset;
    __typeof__(TIFFGetStrileByteCount) *chunk_size;
    __typeof__(TIFFReadEncodedStrip) *read_strip;
    __typeof__(TIFFReadEncodedTile) *read_tile;
    __typeof__(TIFFRGBAImageBegin) *begin_rgba;
    __typeof__(TIFFRGBAImageGet) *get_rgba;
    __typeof__(TIFFRGBAImageEnd) *end_rgba;
} sn_tiff_library;

typedef struct {
    sn_tiff_library library;
    sn_decoding *decoding;
    TIFF *handle; /* at the page that is read */
    uint64_t position;
    bool is_mapped;
    bool ran_out;             /* a read went past the end of the file */
    bool lacks_extra_samples; /* the page has more samples than colours, and no tag for them */
    bool is_reading_pixels;
    char damage[512];          /* libtiff's first report of any, or "" */
    char directory_error[512]; /* its first error about a tag, which it may have got past */
} sn_tiff;

/* Opens the wanted page. Mapping spares libtiff a copy, but hides where a cut file ends. Close the
 * file whatever the outcome. */
sn_status sn_tiff_open(sn_tiff *tiff, sn_decoding *decoding, bool is_mapped);
void sn_tiff_close(sn_tiff *tiff);

/* The most that a page's samples may take, which follows from the limit on pixels. */
int64_t sn_tiff_byte_limit(const sn_tiff *tiff);

/* A tag of the current page that has one value of that size. */
uint16_t sn_tiff_short(const sn_tiff *tiff, uint32_t tag, uint16_t fallback);
uint32_t sn_tiff_long(const sn_tiff *tiff, uint32_t tag, uint32_t fallback);

/* From here on, every message of libtiff's that is not known to be harmless goes to `damage`. */
void sn_tiff_start_pixels(sn_tiff *tiff);
/* Says that the file ends early, or how it is damaged. */
sn_status sn_tiff_fail(const sn_tiff *tiff);

#endif
