#include "formats/image/jpeg_tail.h"

#include <ctype.h>
#include <string.h>

#include "formats/image/codec.h"

/* The file ends with a list of the trailer's parts, the list's length, and "SEFT". Each entry says
 * how far before the list its part starts. */
size_t sn_jpeg_size_before_trailer(const uint8_t *bytes, size_t size)
{
    enum { FOOTER = 8, HEADER = 12, ENTRY = 12 };
    if (size < FOOTER || memcmp(bytes + size - 4, "SEFT", 4) != 0)
        return size;
    const size_t length = sn_little_endian(bytes + size - FOOTER, 4);
    if (length < HEADER || length > size - FOOTER)
        return size;
    const size_t list = size - FOOTER - length;
    size_t furthest = 0;
    for (size_t at = HEADER; at + ENTRY <= length; at += ENTRY) {
        const size_t distance = sn_little_endian(bytes + list + at + 4, 4);
        furthest = distance > furthest ? distance : furthest;
    }
    /* An editor may have kept the list but not the parts, each of which starts with two zeros. */
    const bool is_sound = memcmp(bytes + list, "SEFH", 4) == 0 && furthest < list &&
                          memcmp(bytes + list - furthest, "\0\0", 2) == 0;
    return is_sound ? list - furthest : size;
}

size_t sn_jpeg_find_marker(const uint8_t *bytes, size_t size, size_t at)
{
    for (; at + 1 < size; at++)
        if (bytes[at] == 0xFF && bytes[at + 1] != 0 && bytes[at + 1] != 0xFF)
            return at;
    return size;
}

size_t sn_jpeg_start_of_run(const uint8_t *bytes, size_t end)
{
    size_t start = end - 1;
    while (start > 0 && bytes[start - 1] == bytes[start])
        start--;
    /* A zero after 0xFF belongs to it. */
    return start > 0 && bytes[start - 1] == 0xFF && bytes[start] == 0 ? start + 1 : start;
}

bool sn_jpeg_ends_in_text(const uint8_t *bytes, size_t end)
{
    enum { NO_ACCIDENT = 24 }; /* bytes, of which libjpeg may have read 8 ahead */
    for (size_t i = 1; i <= NO_ACCIDENT; i++)
        if (i > end || !(isprint(bytes[end - i]) || isspace(bytes[end - i])))
            return false;
    return true;
}

bool sn_jpeg_has_hole(const uint8_t *bytes, size_t size)
{
    /* Any run of 256 zeros holds one of these blocks, which makes the search quick. */
    static const uint8_t zeros[128];
    for (size_t at = 0; at + sizeof zeros <= size; at += sizeof zeros)
        if (bytes[at] == 0 && memcmp(bytes + at, zeros, sizeof zeros) == 0)
            return true;
    return false;
}
