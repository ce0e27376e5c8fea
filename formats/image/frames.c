/* Finding where each file ends in a stream of them. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "formats/image/byte_buffer.h"
#include "formats/image/identify.h"
#include "formats/image/pnm.h"

enum { MAX_PNM_HEADER = 4096, ROOM_FOR_METADATA = 16 << 20, MOST_BYTES_A_PIXEL = 8 };

struct sn_frame_reader {
    FILE *stream;
    uint64_t max_bytes; /* of a frame: more than any within the pixel limit needs */
    sn_byte_buffer frame;
};

sn_status sn_frame_reader_create(FILE *stream, const sn_decode_options *options,
                                 sn_frame_reader **out, sn_error *error)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return sn_fail_no_memory(error);
    uint64_t pixels = options && options->max_pixels ? options->max_pixels : SN_DEFAULT_MAX_PIXELS;
    pixels = pixels < (uint64_t)1 << 48 ? pixels : (uint64_t)1 << 48;
    (*out)->stream = stream;
    (*out)->max_bytes = pixels * MOST_BYTES_A_PIXEL + ROOM_FOR_METADATA;
    return SN_OK;
}

void sn_frame_reader_destroy(sn_frame_reader *reader)
{
    if (reader)
        free(reader->frame.bytes);
    free(reader);
}

static sn_status fail_too_large(sn_error *error)
{
    return sn_fail(error, SN_LIMIT,
                   "the frame is too large for the limit on pixels; raise it with --max-pixels");
}

static sn_status fail_cut_off(const sn_frame_reader *reader, sn_error *error)
{
    if (ferror(reader->stream))
        return sn_fail(error, SN_IO, "cannot read: %s", strerror(errno));
    return sn_fail(error, SN_BAD_FILE, "the stream ends early, %zu bytes into a frame",
                   reader->frame.size);
}

static sn_status take(sn_frame_reader *reader, uint64_t count, sn_error *error)
{
    const uint64_t wanted_size = reader->frame.size + count;
    if (wanted_size > reader->max_bytes)
        return fail_too_large(error);
    if (sn_byte_buffer_read(&reader->frame, reader->stream, count, error) != SN_OK)
        return error->status;
    return reader->frame.size == wanted_size ? SN_OK : fail_cut_off(reader, error);
}

static const uint8_t *last_bytes(const sn_frame_reader *reader, size_t count)
{
    return reader->frame.bytes + reader->frame.size - count;
}

static sn_status take_pnm(sn_frame_reader *reader, sn_error *error)
{
    sn_pnm_header header;
    sn_pnm_outcome outcome = SN_PNM_INCOMPLETE;
    while (outcome == SN_PNM_INCOMPLETE && reader->frame.size < MAX_PNM_HEADER) {
        if (take(reader, 1, error) != SN_OK)
            return error->status;
        outcome = sn_pnm_read_header(reader->frame.bytes, reader->frame.size, &header);
    }
    if (outcome != SN_PNM_READ || header.is_text)
        return sn_fail(error, SN_BAD_FILE, "the frame's header is not that of a binary PPM or PGM");
    if (header.width > SN_MAX_IMAGE_SIDE || header.height > SN_MAX_IMAGE_SIDE)
        return fail_too_large(error);
    return take(reader, (uint64_t)(sn_pnm_row_bytes(&header) * header.height), error);
}

static sn_status take_png(sn_frame_reader *reader, sn_error *error)
{
    enum { SIGNATURE = 8, LENGTH_AND_TYPE = 8, CHECKSUM = 4 };
    sn_status status = take(reader, SIGNATURE - reader->frame.size, error);
    for (bool is_last = false; status == SN_OK && !is_last;) {
        if (take(reader, LENGTH_AND_TYPE, error) != SN_OK)
            return error->status;
        is_last = memcmp(last_bytes(reader, 4), "IEND", 4) == 0;
        const uint64_t length = sn_big_endian(last_bytes(reader, LENGTH_AND_TYPE), 4);
        status = take(reader, length + CHECKSUM, error);
    }
    return status;
}

/* Takes compressed data up to and including the next 0xFF. */
static sn_status take_through_marker_prefix(sn_frame_reader *reader, sn_error *error)
{
    sn_byte_buffer *frame = &reader->frame;
    for (int byte = 0; byte != 0xFF;) {
        if (frame->size >= reader->max_bytes)
            return fail_too_large(error);
        if (frame->size == frame->capacity && sn_byte_buffer_reserve(frame, 1, error) != SN_OK)
            return error->status;
        byte = getc_unlocked(reader->stream);
        if (byte == EOF)
            return fail_cut_off(reader, error);
        frame->bytes[frame->size++] = (uint8_t)byte;
    }
    return SN_OK;
}

/* Segments are stepped over by their length, as one may hold a thumbnail with its own end. */
static sn_status take_jpeg(sn_frame_reader *reader, sn_error *error)
{
    enum { FIRST_SEGMENT = 0xC0, FIRST_RESTART = 0xD0, END_OF_IMAGE = 0xD9 };
    for (;;) {
        sn_status status = take_through_marker_prefix(reader, error);
        while (status == SN_OK && *last_bytes(reader, 1) == 0xFF)
            status = take(reader, 1, error);
        const uint8_t marker = *last_bytes(reader, 1);
        if (status != SN_OK || marker == END_OF_IMAGE)
            return status;
        if (marker < FIRST_SEGMENT || (marker >= FIRST_RESTART && marker < END_OF_IMAGE))
            continue;

        if (take(reader, 2, error) != SN_OK)
            return error->status;
        const uint32_t length = sn_big_endian(last_bytes(reader, 2), 2);
        if (length > 2 && take(reader, length - 2, error) != SN_OK)
            return error->status;
    }
}

static sn_status take_frame(sn_frame_reader *reader, sn_error *error)
{
    if (take(reader, 2, error) != SN_OK)
        return error->status;
    const uint8_t *start = reader->frame.bytes;
    if (start[0] == 'P' && isdigit(start[1]))
        return take_pnm(reader, error);
    if (start[0] == 0xFF && start[1] == 0xD8)
        return take_jpeg(reader, error);
    if (start[0] == 0x89 && start[1] == 'P')
        return take_png(reader, error);

    /* Any other format can only be the last of the stream, as when one file is piped in. */
    if (sn_byte_buffer_read(&reader->frame, reader->stream, SN_IDENTIFY_BYTES, error) != SN_OK)
        return error->status;
    if (!sn_image_identify(reader->frame.bytes, reader->frame.size, error))
        return sn_error_prefix(error, "no PPM, JPEG or PNG frame starts here");
    return sn_byte_buffer_read(&reader->frame, reader->stream, reader->max_bytes, error);
}

sn_status sn_frame_reader_next(sn_frame_reader *reader, const void **bytes, size_t *size,
                               sn_error *error)
{
    *bytes = NULL;
    *size = 0;
    reader->frame.size = 0;

    /* Some cameras pad their frames. */
    int first = getc_unlocked(reader->stream);
    while (first == 0 || isspace(first))
        first = getc_unlocked(reader->stream);
    if (first == EOF)
        return ferror(reader->stream) ? fail_cut_off(reader, error) : SN_OK;
    ungetc(first, reader->stream);

    if (take_frame(reader, error) != SN_OK)
        return error->status;
    *bytes = reader->frame.bytes;
    *size = reader->frame.size;
    return SN_OK;
}
