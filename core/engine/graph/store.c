#include "core/engine/graph/store.h"

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/mapping.h"

/* Entries share large regions, which the system can back with huge pages. */
enum { FIRST_REGION = 256 << 10, LARGEST_SHARED_REGION = 32 << 20 };

struct sn_store_region {
    sn_store_region *older;
    unsigned char *bytes;
    size_t capacity, used;
};

void sn_store_open(sn_store *store, const sn_allocator *allocator)
{
    *store = (sn_store){ .arena.allocator = allocator };
    sn_lock_open(&store->lock);
}

void sn_store_close(sn_store *store)
{
    for (sn_store_region *region = store->regions; region; region = region->older)
        sn_free(store->arena.allocator, region->bytes, region->capacity);
    sn_arena_clear(&store->arena);
    sn_lock_close(&store->lock);
}

void *sn_store_find(const sn_store *store, const void *key, size_t key_size)
{
    return sn_map_get(&store->entries, key, key_size);
}

static sn_store_region *add_region(sn_store *store, size_t needed)
{
    sn_store_region *region = sn_arena_alloc(&store->arena, sizeof *region);
    if (!region)
        return NULL;
    const int64_t usual = store->regions ? 4 * (int64_t)store->regions->capacity : FIRST_REGION;
    region->capacity = (size_t)sn_max(sn_min(usual, LARGEST_SHARED_REGION), (int64_t)needed);
    region->bytes = sn_alloc(store->arena.allocator, region->capacity);
    if (!region->bytes)
        return NULL;
    sn_prefer_huge_pages(region->bytes, region->capacity);
    region->older = store->regions;
    store->regions = region;
    return region;
}

void *sn_store_allocate(sn_store *store, size_t size)
{
    const size_t needed = (size_t)sn_round_up((int64_t)size, SN_ALIGNMENT);
    sn_store_region *region = store->regions;
    while (region && region->capacity - region->used < needed)
        region = region->older;
    if (!region)
        region = add_region(store, needed);
    if (!region)
        return NULL;
    region->used += needed;
    return region->bytes + region->used - needed;
}

bool sn_store_add(sn_store *store, const void *key, size_t key_size, void *entry)
{
    const void *kept_key = sn_arena_copy(&store->arena, key, key_size);
    return kept_key && sn_map_put(&store->entries, &store->arena, kept_key, key_size, entry);
}
