/* Finding where each file ends in a stream of them. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "formats/image/byte_buffer.h"
#include "formats/image/identify.h"
#include "formats/image/multi_picture.h"
#include "formats/image/pnm.h"

enum { MAX_PNM_HEADER = 4096, ROOM_FOR_METADATA = 16 << 20, MOST_BYTES_A_PIXEL = 8 };
enum { SIGNATURE_SIZE = 4, JPEG_END = 0xFFD9 };

struct sn_frame_reader {
    FILE *stream;
    uint64_t max_bytes; /* of a frame: more than any within the pixel limit needs */
    sn_byte_buffer frame;
    uint8_t unread[SIGNATURE_SIZE]; /* given back to the stream; the last comes first */
    int unread_count;
    bool may_have_trailer;    /* the last frame was a JPEG or a PNG */
    sn_multi_picture own;     /* of the JPEG in `frame` */
    sn_multi_picture carried; /* what the last frame that was given out still carries */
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

static int next_byte(sn_frame_reader *reader)
{
    return reader->unread_count > 0 ? reader->unread[--reader->unread_count]
                                    : getc_unlocked(reader->stream);
}

/* Leaves the frame's last bytes for the next one. */
static void give_back(sn_frame_reader *reader, int count)
{
    for (int i = 0; i < count; i++)
        reader->unread[reader->unread_count++] = reader->frame.bytes[--reader->frame.size];
}

static sn_status append(sn_frame_reader *reader, int byte, sn_error *error)
{
    sn_byte_buffer *frame = &reader->frame;
    if (frame->size >= reader->max_bytes)
        return fail_too_large(error);
    if (frame->size == frame->capacity && sn_byte_buffer_reserve(frame, 1, error) != SN_OK)
        return error->status;
    frame->bytes[frame->size++] = (uint8_t)byte;
    return SN_OK;
}

/* Takes fewer if the stream ends. */
static sn_status take_up_to(sn_frame_reader *reader, uint64_t count, sn_error *error)
{
    for (; count > 0 && reader->unread_count > 0; count--)
        if (append(reader, next_byte(reader), error) != SN_OK)
            return error->status;
    return sn_byte_buffer_read(&reader->frame, reader->stream, count, error);
}

static sn_status take(sn_frame_reader *reader, uint64_t count, sn_error *error)
{
    const uint64_t wanted_size = reader->frame.size + count;
    if (wanted_size > reader->max_bytes)
        return fail_too_large(error);
    if (take_up_to(reader, count, error) != SN_OK)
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

/* ---- JPEG ---- */

enum {
    MARKER_FIRST_SEGMENT = 0xC0,
    MARKER_HUFFMAN_TABLE = 0xC4,
    MARKER_ARITHMETIC_TABLE = 0xCC,
    MARKER_FIRST_RESTART = 0xD0,
    MARKER_START = 0xD8,
    MARKER_END = 0xD9,
    MARKER_SCAN = 0xDA,
    MARKER_RESTART_INTERVAL = 0xDD,
    MARKER_APP0 = 0xE0,
    MARKER_APP2 = 0xE2,
    MARKER_APP15 = 0xEF,
    MARKER_COMMENT = 0xFE,
};

static bool may_lie_between_scans(int marker)
{
    return marker == MARKER_HUFFMAN_TABLE || marker == MARKER_ARITHMETIC_TABLE ||
           (marker >= MARKER_SCAN && marker <= MARKER_RESTART_INTERVAL) ||
           (marker >= MARKER_APP0 && marker <= MARKER_APP15) || marker == MARKER_COMMENT;
}

/* Takes compressed data up to and including the next marker that is not part of it. */
static sn_status take_through_marker(sn_frame_reader *reader, int *marker, sn_error *error)
{
    for (int previous = 0;; previous = *marker) {
        *marker = next_byte(reader);
        if (*marker == EOF)
            return fail_cut_off(reader, error);
        if (append(reader, *marker, error) != SN_OK)
            return error->status;
        const bool is_restart = *marker >= MARKER_FIRST_RESTART && *marker < MARKER_START;
        if (previous == 0xFF && *marker >= MARKER_FIRST_SEGMENT && *marker != 0xFF && !is_restart)
            return SN_OK;
    }
}

static sn_status take_segment(sn_frame_reader *reader, int marker, sn_error *error)
{
    if (take(reader, 2, error) != SN_OK)
        return error->status;
    const uint32_t length = sn_big_endian(last_bytes(reader, 2), 2);
    const uint32_t size = length > 2 ? length - 2 : 0;
    if (take(reader, size, error) != SN_OK)
        return error->status;
    if (marker == MARKER_APP2)
        sn_multi_picture_read(&reader->own, last_bytes(reader, size), size);
    return SN_OK;
}

/* Segments are stepped over by their length, as one may hold a thumbnail with its own end. Whether
 * a frame without an end marker has all its pixels is for the decoder to say. */
static sn_status take_jpeg(sn_frame_reader *reader, sn_error *error)
{
    sn_status status = SN_OK;
    bool has_scan = false;
    while (status == SN_OK) {
        int marker;
        status = take_through_marker(reader, &marker, error);
        if (status != SN_OK)
            break;
        if (marker == MARKER_START)
            give_back(reader, 2);
        if (marker == MARKER_START || marker == MARKER_END ||
            (has_scan && !may_lie_between_scans(marker)))
            return SN_OK;
        has_scan |= marker == MARKER_SCAN;
        status = take_segment(reader, marker, error);
    }
    return status == SN_BAD_FILE && has_scan ? SN_OK : status;
}

/* ---- From one frame to the next ---- */

/* Any other format can only be the last of the stream, as when one file is piped in. */
static sn_status take_last_frame(sn_frame_reader *reader, sn_error *error)
{
    if (take_up_to(reader, SN_IDENTIFY_BYTES, error) != SN_OK)
        return error->status;
    if (!sn_image_identify(reader->frame.bytes, reader->frame.size, error))
        return sn_error_prefix(error, "no PPM, JPEG or PNG frame starts here");
    return take_up_to(reader, reader->max_bytes, error);
}

static sn_status take_frame(sn_frame_reader *reader, sn_error *error)
{
    reader->own = (sn_multi_picture){ 0 };
    if (take(reader, 2, error) != SN_OK)
        return error->status;
    const uint8_t *start = reader->frame.bytes;
    const bool is_jpeg = start[0] == 0xFF && start[1] == MARKER_START;
    const bool is_png = start[0] == 0x89 && start[1] == 'P';
    reader->may_have_trailer = is_jpeg || is_png;
    if (start[0] == 'P' && isdigit(start[1]))
        return take_pnm(reader, error);
    if (is_jpeg || is_png)
        return is_jpeg ? take_jpeg(reader, error) : take_png(reader, error);
    return take_last_frame(reader, error);
}

/* Some cameras pad their frames. */
static bool is_padding(int byte)
{
    return byte == 0 || isspace(byte);
}

static bool ends_in_signature(const sn_frame_reader *reader)
{
    if (reader->frame.size < SIGNATURE_SIZE)
        return false;
    const uint8_t *last = last_bytes(reader, SIGNATURE_SIZE);
    const bool is_pnm = reader->frame.size == SIGNATURE_SIZE && last[0] == 'P' &&
                        isdigit(last[1]) && (isspace(last[2]) || last[2] == '#');
    const bool has_segment = may_lie_between_scans(last[3]) || last[3] == MARKER_FIRST_SEGMENT;
    return is_pnm || (memcmp(last, "\xFF\xD8\xFF", 3) == 0 && has_segment) ||
           memcmp(last, "\x89PNG", SIGNATURE_SIZE) == 0;
}

static bool is_name(const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isprint(bytes[i]))
            return false;
    return true;
}

/* In Samsung's trailer each part, which may be a JPEG, follows its name and the name's length. */
static bool ends_in_name_of_part(const sn_byte_buffer *trailer)
{
    enum { LONGEST_NAME = 64 };
    const uint8_t *end = trailer->bytes + trailer->size;
    for (size_t length = 4; length <= LONGEST_NAME && length + 4 <= trailer->size; length++)
        if (sn_little_endian(end - length - 4, 4) == length && is_name(end - length, length))
            return true;
    return false;
}

/* A frame whose start is damaged must not pass for a trailer, or later frames would be misnumbered.
 */
static bool ends_like_a_frame(const sn_byte_buffer *trailer)
{
    size_t size = trailer->size;
    while (size > 0 && is_padding(trailer->bytes[size - 1]))
        size--;
    return size >= 8 && (sn_big_endian(trailer->bytes + size - 2, 2) == JPEG_END ||
                         memcmp(trailer->bytes + size - 8, "IEND", 4) == 0);
}

static bool starts_like_an_image(const sn_byte_buffer *trailer)
{
    sn_error verdict;
    return sn_image_identify(trailer->bytes, trailer->size, &verdict) ||
           verdict.status == SN_UNSUPPORTED;
}

/* Takes what follows a frame, up to the next one's signature. A motion photo's video is stepped
 * over by the lengths of its boxes, as its bytes may look like anything. */
static sn_status take_trailer(sn_frame_reader *reader, sn_error *error)
{
    enum { BOX_HEADER = 8 };
    sn_byte_buffer *trailer = &reader->frame;
    uint64_t recent = 0; /* with the padding, which may be the start of a box's length */
    size_t header_end = 0;
    for (int byte = next_byte(reader); byte != EOF; byte = next_byte(reader)) {
        recent = recent << 8 | (uint64_t)byte;
        if (trailer->size == 0 && is_padding(byte))
            continue;
        if (append(reader, byte, error) != SN_OK)
            return error->status;
        if (ends_in_signature(reader)) {
            give_back(reader, SIGNATURE_SIZE);
            return SN_OK;
        }
        const bool ends_header =
            trailer->size >= 4 &&
            (memcmp(last_bytes(reader, 4), "ftyp", 4) == 0 ||
             (trailer->size == header_end && is_name(last_bytes(reader, 4), 4)));
        const uint64_t length = recent >> 32;
        if (!ends_header || length < BOX_HEADER || trailer->size + length > reader->max_bytes)
            continue;
        if (take_up_to(reader, length - BOX_HEADER, error) != SN_OK)
            return error->status;
        header_end = trailer->size + BOX_HEADER;
    }
    return ferror(reader->stream) ? fail_cut_off(reader, error) : SN_OK;
}

/* Leaves the frame empty at the end of the stream. */
static sn_status take_next(sn_frame_reader *reader, bool *is_carried, sn_error *error)
{
    sn_byte_buffer *frame = &reader->frame;
    frame->size = 0;
    if (reader->may_have_trailer && take_trailer(reader, error) != SN_OK)
        return error->status;
    if (frame->size > 0 && (starts_like_an_image(frame) || ends_like_a_frame(frame))) {
        reader->may_have_trailer = false;
        return take_last_frame(reader, error);
    }
    const bool is_part = frame->size > 0 && ends_in_name_of_part(frame);

    frame->size = 0;
    int first = next_byte(reader);
    while (is_padding(first))
        first = next_byte(reader);
    if (first == EOF)
        return ferror(reader->stream) ? fail_cut_off(reader, error) : SN_OK;
    reader->unread[reader->unread_count++] = (uint8_t)first;
    if (take_frame(reader, error) != SN_OK)
        return error->status;
    *is_carried = is_part || sn_multi_picture_claim(&reader->carried, &reader->own, frame->size);
    return SN_OK;
}

sn_status sn_frame_reader_next(sn_frame_reader *reader, const void **bytes, size_t *size,
                               sn_error *error)
{
    *bytes = NULL;
    *size = 0;
    for (bool is_carried = true; is_carried;) {
        is_carried = false;
        if (take_next(reader, &is_carried, error) != SN_OK)
            return error->status;
    }
    reader->carried = reader->own;
    *size = reader->frame.size;
    *bytes = *size > 0 ? reader->frame.bytes : NULL;
    return SN_OK;
}
