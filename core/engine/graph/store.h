/* What is derived from a model's weights once and shared by all its plans and workers: packed
 * weights, folded constants and aligned copies. Entries stay until the model is destroyed. */
#ifndef SN_GRAPH_STORE_H
#define SN_GRAPH_STORE_H

#include "core/base/map.h"
#include "core/sys/lock.h"

typedef struct sn_store_region sn_store_region;

/* Hold `lock` for every call but open and close. Planning holds it throughout. */
typedef struct {
    sn_lock lock;
    sn_arena arena;
    sn_map entries;
    sn_store_region *regions;
} sn_store;

void sn_store_open(sn_store *store, const sn_allocator *allocator);
void sn_store_close(sn_store *store);

/* A key is any bytes that say what the entry was made from, and how. Mind padding in structs. */
void *sn_store_find(const sn_store *store, const void *key, size_t key_size);
/* Aligned, uncleared memory for an entry. NULL on failure. */
void *sn_store_allocate(sn_store *store, size_t size);
/* Copies the key. Call it once the entry is complete. */
bool sn_store_add(sn_store *store, const void *key, size_t key_size, void *entry);

#endif
