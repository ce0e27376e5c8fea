#include "core/base/index.h"

bool sn_index_put(sn_map *map, sn_arena *arena, const char *key, int index)
{
    int *stored = sn_arena_copy(arena, &index, sizeof index);
    return key && stored && sn_map_put_name(map, arena, key, stored);
}

int sn_index_of(const sn_map *map, const char *key)
{
    const int *stored = key ? sn_map_get_name(map, key) : NULL;
    return stored ? *stored : -1;
}
