#include "formats/image/multi_picture.h"

#include <string.h>

#include "formats/image/codec.h"

enum { TAG_SIZE = 12, LIST_TAG = 0xB002, LIST_ENTRY_SIZE = 16 };

/* A number in a TIFF structure, or 0 past its end. */
static uint32_t field(const uint8_t *tiff, size_t size, uint64_t at, int length)
{
    if (at + (uint64_t)length > size)
        return 0;
    return tiff[0] == 'M' ? sn_big_endian(tiff + at, length) : sn_little_endian(tiff + at, length);
}

void sn_multi_picture_read(sn_multi_picture *out, const uint8_t *segment, size_t size)
{
    static const char name[] = "MPF";
    if (size < sizeof name || memcmp(segment, name, sizeof name) != 0)
        return;
    *out = (sn_multi_picture){ .has_segment = true };
    const uint8_t *tiff = segment + sizeof name;
    size -= sizeof name;

    const uint64_t directory = field(tiff, size, 4, 4);
    for (uint64_t i = 0; i < field(tiff, size, directory, 2); i++) {
        const uint64_t tag = directory + 2 + i * TAG_SIZE;
        if (field(tiff, size, tag, 2) != LIST_TAG)
            continue;
        const uint64_t length = field(tiff, size, tag + 4, 4), list = field(tiff, size, tag + 8, 4);
        for (uint64_t at = LIST_ENTRY_SIZE; at < length && out->count < SN_MOST_LISTED_IMAGES;
             at += LIST_ENTRY_SIZE)
            out->sizes[out->count++] = field(tiff, size, list + at + 4, 4);
    }
}

bool sn_multi_picture_claim(sn_multi_picture *first, const sn_multi_picture *next, size_t size)
{
    if (next->count > 0 || first->claimed == first->count)
        return false;
    /* One match shows that the images are there. Pillow gets the later sizes wrong. */
    bool is_carried = first->claimed > 0 || next->has_segment;
    for (int i = 0; i < first->count; i++)
        is_carried |= first->sizes[i] == size;
    first->claimed += is_carried;
    return is_carried;
}
