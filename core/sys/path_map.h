/* An sn_map from names of files, in which spellings that the system takes for one name are one
 * key. Like any key, the name must last as long as the map. */
#ifndef SN_SYS_PATH_MAP_H
#define SN_SYS_PATH_MAP_H

#include "core/base/map.h"

void *sn_path_map_get(const sn_map *map, const char *name, size_t length);
bool sn_path_map_put(sn_map *map, sn_arena *arena, const char *name, size_t length, void *value);

void *sn_path_map_get_name(const sn_map *map, const char *name);
bool sn_path_map_put_name(sn_map *map, sn_arena *arena, const char *name, void *value);

#endif
