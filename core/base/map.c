#include "core/base/map.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

struct sn_map_slot {
    const void *key; /* NULL while the slot is free */
    size_t key_size;
    uint64_t hash;
    void *value;
};

/* The high half is folded in because slots are chosen by the low bits. */
static uint64_t hash_key(const void *key, size_t size)
{
    const uint64_t hash = XXH3_64bits(key, size);
    return hash ^ (hash >> 32);
}

/* The slot that holds the key, or the free one where it belongs. */
static sn_map_slot *find_slot(const sn_map *map, const void *key, size_t key_size, uint64_t hash)
{
    for (size_t at = (size_t)hash;; at++) {
        sn_map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key)
            return slot;
        if (slot->hash == hash && slot->key_size == key_size && !memcmp(slot->key, key, key_size))
            return slot;
    }
}

static bool grow(sn_map *map, sn_arena *arena)
{
    sn_map larger = { .capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count };
    larger.slots = sn_arena_array(arena, (int64_t)larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const sn_map_slot *slot = &map->slots[i];
        if (slot->key)
            *find_slot(&larger, slot->key, slot->key_size, slot->hash) = *slot;
    }
    *map = larger;
    return true;
}

void *sn_map_get(const sn_map *map, const void *key, size_t key_size)
{
    if (map->count == 0)
        return NULL;
    return find_slot(map, key, key_size, hash_key(key, key_size))->value;
}

bool sn_map_put(sn_map *map, sn_arena *arena, const void *key, size_t key_size, void *value)
{
    if (2 * map->count >= map->capacity && !grow(map, arena))
        return false;
    const uint64_t hash = hash_key(key, key_size);
    sn_map_slot *slot = find_slot(map, key, key_size, hash);
    map->count += slot->key == NULL;
    *slot = (sn_map_slot){ key, key_size, hash, value };
    return true;
}

void *sn_map_get_name(const sn_map *map, const char *name)
{
    return sn_map_get(map, name, strlen(name));
}

bool sn_map_put_name(sn_map *map, sn_arena *arena, const char *name, void *value)
{
    return sn_map_put(map, arena, name, strlen(name), value);
}
