/* Radix sorting and radix selection, a byte at a time. */
#include "core/engine/ops/ranking.h"

#include <string.h>

#include "core/base/numbers.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, MOST_INSERTED = 32 };

static unsigned digit_of(uint64_t key, int shift)
{
    return (unsigned)(key >> shift) % DIGITS;
}

static void sort_by_insertion(sn_keyed *items, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        const sn_keyed item = items[i];
        int64_t at = i;
        for (; at > 0 && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void sort_by_digit(const sn_keyed *from, int64_t count, int shift, sn_keyed *to)
{
    int64_t next[DIGITS] = { 0 };
    for (int64_t i = 0; i < count; i++)
        next[digit_of(from[i].key, shift)]++;
    for (int64_t digit = 0, start = 0; digit < DIGITS; digit++) {
        const int64_t size = next[digit];
        next[digit] = start;
        start += size;
    }
    for (int64_t i = 0; i < count; i++)
        to[next[digit_of(from[i].key, shift)]++] = from[i];
}

void sn_sort_keyed(sn_keyed *items, int64_t count, sn_keyed *spare)
{
    if (count <= MOST_INSERTED) {
        sort_by_insertion(items, count);
        return;
    }
    uint64_t differences = 0;
    for (int64_t i = 1; i < count; i++)
        differences |= items[i].key ^ items[0].key;
    sn_keyed *sorted = items;
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if (digit_of(differences, shift) == 0)
            continue;
        sn_keyed *other = sorted == items ? spare : items;
        sort_by_digit(sorted, count, shift, other);
        sorted = other;
    }
    if (sorted != items)
        memcpy(items, sorted, (size_t)count * sizeof *items);
}

/* Each round keeps the keys that share the wanted one's highest digit of those that still differ.
 */
uint64_t sn_key_at_rank(const uint64_t *keys, int64_t count, int64_t rank, uint64_t *spare,
                        int64_t *smaller)
{
    *smaller = 0;
    for (;;) {
        uint64_t differences = 0;
        for (int64_t i = 1; i < count; i++)
            differences |= keys[i] ^ keys[0];
        if (differences == 0)
            return keys[0];
        const int shift = (int)sn_max(64 - DIGIT_BITS - __builtin_clzll(differences), 0);
        int64_t sizes[DIGITS] = { 0 };
        for (int64_t i = 0; i < count; i++)
            sizes[digit_of(keys[i], shift)]++;
        unsigned digit = 0;
        while (*smaller + sizes[digit] <= rank)
            *smaller += sizes[digit++];

        int64_t kept = 0;
        for (int64_t i = 0; i < count; i++) {
            const uint64_t key = keys[i];
            spare[kept] = key;
            kept += digit_of(key, shift) == digit;
        }
        keys = spare;
        count = kept;
    }
}
