/* TIFF. libtiff unpacks each strip or tile, and the samples are then read as they are declared. */
#include <inttypes.h>
#include <stdlib.h>

#include <zlib.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/image/tiff/layout.h"

/* A chunk is a strip or a tile. Tiles are padded on the right and below, and strips are not. */
typedef struct {
    bool is_tiled;
    int64_t width, height;
    int64_t row_bytes; /* in one plane */
} chunk_shape;

static sn_status find_chunk_shape(const sn_tiff *tiff, chunk_shape *out)
{
    const sn_image_info *info = &tiff->decoding->info;
    *out = (chunk_shape){
        .is_tiled = tiff->library.is_tiled(tiff->handle),
        .width = info->width,
        .height = sn_min(sn_tiff_long(tiff, TIFFTAG_ROWSPERSTRIP, UINT32_MAX), info->height),
    };
    if (out->is_tiled) {
        out->width = sn_tiff_long(tiff, TIFFTAG_TILEWIDTH, 0);
        out->height = sn_tiff_long(tiff, TIFFTAG_TILELENGTH, 0);
    }
    if (out->width == 0 || out->height == 0)
        return sn_decoding_damaged(tiff->decoding, "its strips or tiles have no size");

    /* A tile may claim any size, whatever the image's, and a pixel any number of bands. */
    const int samples = sn_tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    const double bytes = (double)sn_round_up(info->width, out->width) *
                         (double)sn_round_up(info->height, out->height) * samples *
                         sn_tiff_short(tiff, TIFFTAG_BITSPERSAMPLE, 1) / 8;
    if (bytes > (double)sn_tiff_byte_limit(tiff) || bytes > (double)(PTRDIFF_MAX / 16))
        return sn_fail(tiff->decoding->error, SN_LIMIT,
                       "the TIFF is too large: its %d bands, in parts of %" PRId64 "x%" PRId64
                       ", take more memory than the limit on pixels allows; raise it with "
                       "--max-pixels",
                       samples, out->width, out->height);
    return SN_OK;
}

/* libtiff would take a missing chunk from the start of the file, or from its neighbour. */
static sn_status check_chunks(const sn_tiff *tiff, const chunk_shape *shape)
{
    const sn_tiff_library *library = &tiff->library;
    sn_decoding *decoding = tiff->decoding;
    /* That one has offsets of its own. */
    if (sn_tiff_short(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_OJPEG)
        return SN_OK;
    const uint32_t count =
        shape->is_tiled ? library->tile_count(tiff->handle) : library->strip_count(tiff->handle);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t offset = library->chunk_offset(tiff->handle, i);
        const uint64_t size = library->chunk_size(tiff->handle, i);
        if (offset == 0 || size == 0)
            return sn_decoding_damaged(decoding, "some of its strips or tiles were never written");
        if (offset >= decoding->size)
            return sn_decoding_ends_early(decoding, -1);
    }
    return SN_OK;
}

static bool inflates_to_its_end(const uint8_t *packed, uint64_t size, uint64_t most_bytes)
{
    z_stream stream = { .next_in = (uint8_t *)packed };
    int outcome = inflateInit(&stream);
    while (outcome == Z_OK && stream.total_out <= most_bytes) {
        uint8_t discarded[1 << 15];
        stream.next_out = discarded;
        stream.avail_out = sizeof discarded;
        stream.avail_in =
            (uInt)sn_min((int64_t)(size - (uint64_t)(stream.next_in - packed)), INT32_MAX);
        outcome = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return outcome == Z_STREAM_END;
}

/* libtiff stops once it has enough bytes, so it never sees the checksum of a Deflate stream that
 * damage has made longer. */
static bool has_right_checksum(const sn_tiff *tiff, const chunk_shape *shape, uint32_t index,
                               const uint8_t *unpacked, size_t unpacked_size)
{
    enum { CHECKSUM = 4, MOST_PADDING = 16 };
    const int compression = sn_tiff_short(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    if ((compression != COMPRESSION_DEFLATE && compression != COMPRESSION_ADOBE_DEFLATE) ||
        sn_tiff_short(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB)
        return true;
    const uint64_t offset = tiff->library.chunk_offset(tiff->handle, index);
    const uint64_t claimed = tiff->library.chunk_size(tiff->handle, index);
    if (offset >= tiff->decoding->size)
        return false;
    const uint64_t left = tiff->decoding->size - offset, size = claimed < left ? claimed : left;
    const uint8_t *packed = tiff->decoding->bytes + offset;
    /* This is enough unless a predictor or the byte order has changed the bytes. */
    if (size >= CHECKSUM &&
        adler32_z(1, unpacked, unpacked_size) == sn_big_endian(packed + size - CHECKSUM, CHECKSUM))
        return true;
    return inflates_to_its_end(packed, size,
                               (uint64_t)(shape->height * shape->row_bytes) * MOST_PADDING);
}

static sn_status read_chunk(sn_tiff *tiff, const chunk_shape *shape, int x, int y, int plane,
                            uint8_t *bytes)
{
    const sn_tiff_library *library = &tiff->library;
    const int64_t rows =
        shape->is_tiled ? shape->height : sn_min(shape->height, tiff->decoding->info.height - y);
    const tmsize_t size = (tmsize_t)(rows * shape->row_bytes);
    const uint32_t index =
        shape->is_tiled
            ? library->find_tile(tiff->handle, (uint32_t)x, (uint32_t)y, 0, (uint16_t)plane)
            : library->find_strip(tiff->handle, (uint32_t)y, (uint16_t)plane);
    if (sn_tiff_short(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE &&
        library->chunk_size(tiff->handle, index) < (uint64_t)size)
        return sn_decoding_ends_early(tiff->decoding, y);
    const tmsize_t got = (shape->is_tiled ? library->read_tile
                                          : library->read_strip)(tiff->handle, index, bytes, size);
    if (got != size || tiff->damage[0])
        return sn_tiff_fail(tiff);
    return has_right_checksum(tiff, shape, index, bytes, (size_t)size)
               ? SN_OK
               : sn_decoding_damaged(tiff->decoding, "a strip or tile fails its checksum");
}

/* Reads the chunk of each plane whose top left pixel is (x, y). */
static sn_status convert_chunk(sn_tiff *tiff, const chunk_shape *shape, int x, int y,
                               sn_tiff_converter *converter, uint8_t *buffer)
{
    const sn_tiff_layout *layout = converter->layout;
    const uint8_t *rows[SN_TIFF_MOST_BANDS];
    for (int band = 0; band < layout->band_count; band++) {
        uint8_t *plane = buffer + (layout->is_planar ? band * shape->height * shape->row_bytes : 0);
        rows[band] = plane;
        if ((band == 0 || layout->is_planar) &&
            read_chunk(tiff, shape, x, y, layout->is_planar ? layout->bands[band] : 0, plane))
            return tiff->decoding->error->status;
    }
    const sn_pixels part =
        sn_pixels_crop(&tiff->decoding->pixels, x, y, (int)sn_min(shape->width, INT32_MAX),
                       (int)sn_min(shape->height, INT32_MAX));
    for (int row = 0; row < part.height; row++) {
        sn_tiff_convert_row(converter, rows, part.width, sn_pixels_row(&part, row));
        for (int band = 0; band < layout->band_count; band++)
            rows[band] += shape->row_bytes;
    }
    return SN_OK;
}

/* `inks` is NULL unless the page is in CMYK. */
static sn_status read_profile(const sn_tiff *tiff, sn_ink_transform **inks)
{
    uint32_t size = 0;
    const uint8_t *icc = NULL;
    if (!tiff->library.get_field(tiff->handle, TIFFTAG_ICCPROFILE, &size, &icc))
        return SN_OK;
    return inks ? sn_ink_transform_create(tiff->decoding, icc, size, inks)
                : sn_decoding_use_profile(tiff->decoding, icc, size);
}

static sn_status read_plain_samples(sn_tiff *tiff, chunk_shape shape)
{
    sn_decoding *decoding = tiff->decoding;
    const int width = decoding->info.width, height = decoding->info.height;
    sn_tiff_layout layout;
    if (sn_tiff_read_layout(tiff, &layout) != SN_OK)
        return decoding->error->status;
    const bool has_palette = layout.photometric == PHOTOMETRIC_PALETTE;
    const sn_file_samples held = {
        .is_gray = layout.color_count == 1 && !has_palette,
        .has_alpha = layout.alpha != SN_TIFF_NO_ALPHA && layout.alpha != SN_TIFF_BAND_AS_ALPHA,
        .is_deep = layout.bits > 8 && !has_palette,
    };
    if (sn_decoding_reserve(decoding, width, height, held) != SN_OK)
        return decoding->error->status;

    const int planes = layout.is_planar ? layout.band_count : 1;
    const int interleaved = layout.is_planar ? 1 : layout.samples_per_pixel;
    shape.row_bytes = sn_divide_up(shape.width * interleaved * layout.bits, 8);
    uint8_t *buffer = calloc((size_t)planes, (size_t)(shape.row_bytes * shape.height));
    if (!buffer)
        return sn_fail_no_memory(decoding->error);
    sn_tiff_converter converter;
    sn_tiff_converter_init(&converter, &layout, decoding->pixels.format);
    sn_tiff_start_pixels(tiff);
    sn_status status = read_profile(tiff, layout.color_count == 4 ? &converter.inks : NULL);
    for (int64_t y = 0; status == SN_OK && y < height; y += shape.height)
        for (int64_t x = 0; status == SN_OK && x < width; x += shape.width)
            status = convert_chunk(tiff, &shape, (int)x, (int)y, &converter, buffer);
    sn_ink_transform_destroy(converter.inks);
    free(buffer);
    return status == SN_OK ? sn_tiff_check_range(&converter, decoding) : status;
}

static void unpack(const uint32_t *packed, const sn_pixels *pixels)
{
    const int channels = sn_pixel_channels(pixels->format);
    uint8_t *sample = pixels->data;
    for (int64_t i = 0; i < (int64_t)pixels->width * pixels->height; i++)
        for (int c = 0; c < channels; c++)
            *sample++ = (uint8_t)(packed[i] >> 8 * c);
}

/* YCbCr, CIELAB and LogLuv, which libtiff turns into 8-bit RGB. */
static sn_status read_other_colors(sn_tiff *tiff)
{
    sn_decoding *decoding = tiff->decoding;
    const int width = decoding->info.width, height = decoding->info.height;
    /* libtiff 4.5.0 takes uncompressed tiles for damaged here, unless the file is mapped. */
    sn_tiff_close(tiff);
    if (sn_tiff_open(tiff, decoding, true) != SN_OK ||
        sn_decoding_reserve(decoding, width, height, (sn_file_samples){ 0 }) != SN_OK ||
        read_profile(tiff, NULL) != SN_OK)
        return decoding->error->status;

    TIFFRGBAImage rgba;
    char cause[1024] = ""; /* the size that libtiff expects */
    if (!tiff->library.begin_rgba(&rgba, tiff->handle, 1, cause))
        return sn_fail(decoding->error, SN_UNSUPPORTED,
                       "this kind of TIFF cannot be read (%s); convert it to RGB", cause);
    rgba.req_orientation = rgba.orientation; /* it would mirror the image, but not turn it */
    sn_tiff_start_pixels(tiff);

    sn_status status = SN_OK;
    uint32_t *packed = calloc((size_t)width * height, sizeof *packed);
    if (!packed)
        status = sn_fail_no_memory(decoding->error);
    else if (!tiff->library.get_rgba(&rgba, packed, (uint32_t)width, (uint32_t)height) ||
             tiff->damage[0])
        status = sn_tiff_fail(tiff);
    else
        unpack(packed, &decoding->pixels);
    free(packed);
    tiff->library.end_rgba(&rgba);
    return status;
}

static sn_status read_page(sn_tiff *tiff)
{
    sn_decoding *decoding = tiff->decoding;
    if (sn_decoding_read_exif(decoding, decoding->bytes, decoding->size) != SN_OK ||
        sn_decoding_set_size(decoding, sn_tiff_long(tiff, TIFFTAG_IMAGEWIDTH, 0),
                             sn_tiff_long(tiff, TIFFTAG_IMAGELENGTH, 0)) != SN_OK)
        return decoding->error->status;
    sn_decoding_set_orientation(decoding, sn_tiff_short(tiff, TIFFTAG_ORIENTATION, 1));
    if (!decoding->image)
        return SN_OK;

    const uint16_t compression = sn_tiff_short(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    if (!tiff->library.has_codec(compression))
        return sn_fail(decoding->error, SN_UNSUPPORTED,
                       "libtiff cannot unpack this TIFF's compression (number %d); convert it to "
                       "LZW or Deflate",
                       compression);
    chunk_shape shape;
    if (find_chunk_shape(tiff, &shape) != SN_OK || check_chunks(tiff, &shape) != SN_OK)
        return decoding->error->status;
    return sn_tiff_has_plain_samples(tiff) ? read_plain_samples(tiff, shape)
                                           : read_other_colors(tiff);
}

sn_status sn_decode_tiff(sn_decoding *decoding)
{
    sn_tiff tiff;
    sn_status status = sn_tiff_open(&tiff, decoding, false);
    if (status == SN_OK)
        status = read_page(&tiff);
    sn_tiff_close(&tiff);
    return status;
}
