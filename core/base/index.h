/* A map from text to an index. */
#ifndef SN_BASE_INDEX_H
#define SN_BASE_INDEX_H

#include "core/base/map.h"

/* A NULL key stands for a failed allocation: it is not put, and not found. */
bool sn_index_put(sn_map *map, sn_arena *arena, const char *key, int index);
int sn_index_of(const sn_map *map, const char *key); /* or -1 */

#endif
