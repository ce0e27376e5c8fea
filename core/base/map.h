/* A hash map from bytes or names to pointers. Keys are borrowed; the slots live in an arena. */
#ifndef SN_BASE_MAP_H
#define SN_BASE_MAP_H

#include "core/base/arena.h"

typedef struct sn_map_slot sn_map_slot;

/* Empty when zeroed. */
typedef struct {
    sn_map_slot *slots;
    size_t capacity, count;
} sn_map;

void *sn_map_get(const sn_map *map, const void *key, size_t key_size); /* or NULL */
/* Adds or replaces. Returns false when out of memory. */
bool sn_map_put(sn_map *map, sn_arena *arena, const void *key, size_t key_size, void *value);

void *sn_map_get_name(const sn_map *map, const char *name);
bool sn_map_put_name(sn_map *map, sn_arena *arena, const char *name, void *value);

#endif
