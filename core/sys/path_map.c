#include "core/sys/path_map.h"

#include <string.h>

#include "core/sys/system.h"

static sn_path key_of(const char *name, size_t length)
{
    return sn_path_key(sn_path_format("%.*s", (int)length, name).text);
}

void *sn_path_map_get(const sn_map *map, const char *name, size_t length)
{
    return sn_system_naming.ignores_case ? sn_map_get_name(map, key_of(name, length).text)
                                         : sn_map_get(map, name, length);
}

bool sn_path_map_put(sn_map *map, sn_arena *arena, const char *name, size_t length, void *value)
{
    if (!sn_system_naming.ignores_case)
        return sn_map_put(map, arena, name, length, value);
    const char *key = sn_arena_format(arena, "%s", key_of(name, length).text);
    return key && sn_map_put_name(map, arena, key, value);
}

void *sn_path_map_get_name(const sn_map *map, const char *name)
{
    return sn_path_map_get(map, name, strlen(name));
}

bool sn_path_map_put_name(sn_map *map, sn_arena *arena, const char *name, void *value)
{
    return sn_path_map_put(map, arena, name, strlen(name), value);
}
