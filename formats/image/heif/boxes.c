#include "formats/image/heif/boxes.h"

#include <math.h>
#include <string.h>

/* Bytes that are read from the front. A read past the end gives 0, and leaves none. */
typedef struct {
    const uint8_t *at;
    size_t left;
} cursor;

static cursor take_bytes(cursor *from, uint64_t count)
{
    const cursor taken = { from->at, count < from->left ? (size_t)count : from->left };
    from->at += taken.left;
    from->left -= taken.left;
    return taken;
}

static uint64_t take_number(cursor *from, uint64_t size)
{
    const cursor bytes = take_bytes(from, size);
    uint64_t value = 0;
    for (size_t i = 0; bytes.left == size && i < size; i++)
        value = value << 8 | bytes.at[i];
    return value;
}

typedef struct {
    char type[5]; /* empty if there is no box */
    cursor content;
    bool is_cut;
} box;

static box take_box(cursor *from)
{
    box taken = { .content = { from->at, 0 } };
    if (from->left < 8)
        return taken;
    const size_t available = from->left;
    uint64_t size = take_number(from, 4);
    memcpy(taken.type, take_bytes(from, 4).at, 4);
    if (size <= 1)
        size = size == 1 ? take_number(from, 8) : available;
    taken.is_cut = size > available;
    taken.content = take_bytes(from, size - (available - from->left));
    return taken;
}

static box find_box(cursor among, const char *type)
{
    box found = take_box(&among);
    while (found.type[0] && strcmp(found.type, type) != 0)
        found = take_box(&among);
    return found;
}

static box find_index(const sn_decoding *decoding)
{
    return find_box((cursor){ decoding->bytes, decoding->size }, "meta");
}

static cursor find_in_index(const sn_decoding *decoding, const char *type)
{
    cursor index = find_index(decoding).content;
    take_bytes(&index, 4); /* its version and flags */
    return find_box(index, type).content;
}

bool sn_heif_lacks_its_index(const sn_decoding *decoding)
{
    cursor file = { decoding->bytes, decoding->size };
    box found = take_box(&file);
    while (found.type[0] && !found.is_cut && strcmp(found.type, "meta") != 0 &&
           strcmp(found.type, "moov") != 0)
        found = take_box(&file);
    return found.is_cut || file.left < 8;
}

/* ---- An item's properties ---- */

enum { MOST_PROPERTIES = 0x7FFF };

typedef struct {
    cursor all;     /* the boxes of every item's properties */
    cursor numbers; /* which of them are still to come, counted from 1 */
    unsigned number_size;
} property_list;

/* Which items have which properties. */
typedef struct {
    cursor entries;
    uint64_t entries_left;
    unsigned item_size;
    property_list list; /* of the entry that was last taken */
    uint32_t item;
} link_table;

static link_table find_links(const sn_decoding *decoding)
{
    const cursor both = find_in_index(decoding, "iprp");
    link_table table = { .entries = find_box(both, "ipma").content };
    table.item_size = take_number(&table.entries, 1) > 0 ? 4 : 2;
    table.list.number_size = take_number(&table.entries, 3) & 1 ? 2 : 1;
    table.entries_left = take_number(&table.entries, 4);
    table.list.all = find_box(both, "ipco").content;
    return table;
}

static bool take_entry(link_table *table)
{
    const bool has_more = table->entries_left-- > 0 && table->entries.left > 0;
    table->item = (uint32_t)take_number(&table->entries, table->item_size);
    const uint64_t count = has_more ? take_number(&table->entries, 1) : 0;
    table->list.numbers = take_bytes(&table->entries, count * table->list.number_size);
    return has_more;
}

static property_list find_properties(const sn_decoding *decoding, uint32_t item)
{
    link_table table = find_links(decoding);
    bool has_more = take_entry(&table);
    while (has_more && table.item != item)
        has_more = take_entry(&table);
    return table.list;
}

static uint64_t take_property_number(property_list *list)
{
    /* The highest bit says whether it is essential. */
    return take_number(&list->numbers, list->number_size) &
           (list->number_size == 2 ? MOST_PROPERTIES : 0x7F);
}

static box take_property(property_list *list)
{
    cursor all = list->all;
    box property = { .content = { all.at, 0 } };
    for (uint64_t left = take_property_number(list); left > 0; left--)
        property = take_box(&all);
    return property;
}

static bool has_property(const sn_decoding *decoding, uint32_t item, const char *type)
{
    for (property_list list = find_properties(decoding, item); list.numbers.left > 0;)
        if (strcmp(take_property(&list).type, type) == 0)
            return true;
    return false;
}

/* ---- Geometry ---- */

/* Each table gives the orientation after one more step, by the orientation before it. */
static const uint8_t after_quarter_turn_left[] = { 0, 8, 5, 6, 7, 4, 1, 2, 3 };
static const uint8_t after_top_to_bottom[] = { 0, 4, 3, 2, 1, 8, 7, 6, 5 };
static const uint8_t after_left_to_right[] = { 0, 2, 1, 4, 3, 6, 5, 8, 7 };

static double take_fraction(cursor *from)
{
    const double numerator = (int32_t)take_number(from, 4);
    return numerator / (double)take_number(from, 4);
}

/* A crop has a size, and the offset of its centre, both in the image as it is turned so far. */
static bool crop(sn_heif_item *shown, cursor aperture)
{
    double size[2], offset[2];
    for (int axis = 0; axis < 2; axis++)
        size[axis] = round(take_fraction(&aperture));
    for (int axis = 0; axis < 2; axis++)
        offset[axis] = take_fraction(&aperture);

    const int turned = shown->orientation;
    const bool is_reversed[] = { turned == 2 || turned == 3 || turned >= 7,
                                 turned == 3 || turned == 4 || turned == 6 || turned == 7 };
    int64_t *starts[] = { &shown->left, &shown->top }, *sides[] = { &shown->width, &shown->height };
    for (int axis = 0; axis < 2; axis++) {
        const int coded = turned >= 5 ? 1 - axis : axis;
        const double spare = (double)*sides[coded] - size[axis];
        if (!(size[axis] >= 1 && spare >= 0 && isfinite(offset[axis])))
            return false;
        const double start = fmin(fmax(floor(spare / 2 + offset[axis]), 0), spare);
        *starts[coded] += (int64_t)(is_reversed[coded] ? spare - start : start);
        *sides[coded] = (int64_t)size[axis];
    }
    return true;
}

sn_status sn_heif_read_item(sn_decoding *decoding, uint32_t item, sn_heif_item *out)
{
    *out = (sn_heif_item){ .orientation = 1 };
    for (property_list list = find_properties(decoding, item); list.numbers.left > 0;) {
        box property = take_property(&list);
        take_bytes(&property.content, 4); /* both have a version and flags */
        if (strcmp(property.type, "pixi") == 0)
            out->is_gray = take_number(&property.content, 1) == 1;
        if (strcmp(property.type, "ispe") != 0)
            continue;
        out->width = out->coded_width = (int64_t)take_number(&property.content, 4);
        out->height = out->coded_height = (int64_t)take_number(&property.content, 4);
    }
    for (property_list list = find_properties(decoding, item); list.numbers.left > 0;) {
        box property = take_property(&list);
        if (strcmp(property.type, "clap") == 0 && !crop(out, property.content))
            return sn_decoding_damaged(decoding, "its crop lies outside it");
        const uint64_t value = take_number(&property.content, 1);
        for (uint64_t i = 0; strcmp(property.type, "irot") == 0 && i < (value & 3); i++)
            out->orientation = after_quarter_turn_left[out->orientation];
        if (strcmp(property.type, "imir") == 0)
            out->orientation =
                (value & 1 ? after_left_to_right : after_top_to_bottom)[out->orientation];
    }
    return SN_OK;
}

void sn_heif_drop_transformations(const sn_decoding *decoding, uint8_t *copy)
{
    link_table table = find_links(decoding);
    bool transforms[MOST_PROPERTIES + 1] = { false };
    cursor all = table.list.all;
    for (int number = 1; number <= MOST_PROPERTIES && all.left >= 8; number++) {
        const box property = take_box(&all);
        transforms[number] = strcmp(property.type, "clap") == 0 ||
                             strcmp(property.type, "irot") == 0 ||
                             strcmp(property.type, "imir") == 0;
    }
    /* The number 0 stands for no property. */
    while (take_entry(&table)) {
        while (table.list.numbers.left > 0) {
            uint8_t *number = copy + (table.list.numbers.at - decoding->bytes);
            if (transforms[take_property_number(&table.list)])
                memset(number, 0, table.list.number_size);
        }
    }
}

/* ---- Data ---- */

/* HEVC escapes every run of zeros, and AV1 ends each of its units with a one. */
static sn_status check_extent(sn_decoding *decoding, uint32_t item, uint64_t start, uint64_t size,
                              uint64_t *effort)
{
    static const uint8_t zeros[16];
    if (start > decoding->size || size > decoding->size - start)
        return sn_decoding_ends_early(decoding, -1);
    const uint8_t *data = decoding->bytes + start;
    *effort += size;
    if (!memmem(data, (size_t)size, zeros, sizeof zeros))
        return SN_OK;
    *effort += find_index(decoding).content.left;
    const bool ends_in_zeros = memcmp(data + size - sizeof zeros, zeros, sizeof zeros) == 0;
    if (has_property(decoding, item, "hvcC") ||
        (ends_in_zeros && has_property(decoding, item, "av1C")))
        return sn_decoding_damaged(decoding, "a part of it is nothing but zeros");
    return SN_OK;
}

sn_status sn_heif_check_data(sn_decoding *decoding)
{
    cursor places = find_in_index(decoding, "iloc");
    const uint64_t version = take_number(&places, 4) >> 24, sizes = take_number(&places, 2);
    const uint64_t offset_size = sizes >> 12, length_size = sizes >> 8 & 15;
    const uint64_t base_size = sizes >> 4 & 15, index_size = version > 0 ? sizes & 15 : 0;
    const uint64_t item_size = version < 2 ? 2 : 4;
    /* In bytes looked at. Only a file whose extents overlap many times can pass the bound. */
    const uint64_t most_effort = 64 * (uint64_t)decoding->size;
    uint64_t effort = 0;
    for (uint64_t left = take_number(&places, item_size);
         left > 0 && places.left > 0 && length_size > 0; left--) {
        const uint32_t item = (uint32_t)take_number(&places, item_size);
        const uint64_t method = version > 0 ? take_number(&places, 2) & 15 : 0;
        const bool is_in_file = take_number(&places, 2) == 0 && method == 0;
        const uint64_t base = take_number(&places, base_size);
        for (uint64_t extents = take_number(&places, 2); extents > 0 && places.left > 0;
             extents--) {
            take_bytes(&places, index_size);
            const uint64_t start = base + take_number(&places, offset_size);
            const uint64_t size = take_number(&places, length_size);
            if (is_in_file && effort < most_effort &&
                check_extent(decoding, item, start, size, &effort) != SN_OK)
                return SN_BAD_FILE;
        }
    }
    return SN_OK;
}
