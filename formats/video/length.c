#include "formats/video/length.h"

#include <string.h>

#include "formats/image/codec.h"

/* Enough for two packets of a transport stream. */
#define HEADER_SIZE 400

static bool read_at(FILE *file, int64_t offset, uint8_t *bytes, size_t count)
{
    return fseeko(file, offset, SEEK_SET) == 0 && fread(bytes, 1, count, file) == count;
}

static uint64_t big_endian(const uint8_t *bytes, int count)
{
    uint64_t value = 0;
    for (int i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* Cameras append all sorts of things, so only the boxes that hold the video count. */
static bool lacks_end_of_box(FILE *file, int64_t size)
{
    uint8_t box[16];
    for (int64_t at = 0; read_at(file, at, box, sizeof box);) {
        const uint64_t length =
            big_endian(box, 4) == 1 ? big_endian(box + 8, 8) : big_endian(box, 4);
        if (length > (uint64_t)(size - at))
            return !memcmp(box + 4, "mdat", 4) || !memcmp(box + 4, "moov", 4) ||
                   !memcmp(box + 4, "moof", 4);
        if (length < 8)
            break;
        at += (int64_t)length;
    }
    return false;
}

/* A large AVI has several RIFF chunks. One that was written to a pipe declares no length. */
static bool lacks_end_of_chunk(FILE *file, int64_t size)
{
    uint8_t chunk[8];
    for (int64_t at = 0; read_at(file, at, chunk, sizeof chunk) && !memcmp(chunk, "RIFF", 4);) {
        const int64_t length = sn_little_endian(chunk + 4, 4);
        /* Some cameras count the chunk's own header. */
        if (length > size - at)
            return length != UINT32_MAX;
        at += (int64_t)sizeof chunk + length + length % 2;
    }
    return false;
}

/* A Matroska file is a header and a segment. A live recording leaves its length open. */
static bool lacks_end_of_segment(FILE *file, int64_t size)
{
    uint8_t element[12];
    int64_t at = 0;
    for (int i = 0; i < 2 && read_at(file, at, element, sizeof element) && element[4] != 0; i++) {
        int width = 1;
        while (!(element[4] & (0x100 >> width)))
            width++;
        const uint64_t open_length = ((uint64_t)1 << 7 * width) - 1;
        const uint64_t length = big_endian(element + 4, width) & open_length;
        if (length == open_length)
            return false;
        at += 4 + width + (int64_t)length;
    }
    return at > size;
}

static bool has_packets(const uint8_t *header, int first_sync_byte, int packet_size)
{
    for (int at = first_sync_byte; at < HEADER_SIZE; at += packet_size)
        if (header[at] != 0x47)
            return false;
    return true;
}

bool sn_video_is_cut_off(FILE *file, int64_t size)
{
    uint8_t header[HEADER_SIZE] = { 0 };
    read_at(file, 0, header, sizeof header);
    if (!memcmp(header, "RIFF", 4))
        return lacks_end_of_chunk(file, size);
    if (!memcmp(header, "\x1A\x45\xDF\xA3", 4))
        return lacks_end_of_segment(file, size);
    if (has_packets(header, 0, 188))
        return size % 188 != 0;
    if (has_packets(header, 4, 192))
        return size % 192 != 0;
    return lacks_end_of_box(file, size);
}
