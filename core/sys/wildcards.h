/* What a shell does with * and ?, for systems whose shells leave that to the program. */
#ifndef SN_SYS_WILDCARDS_H
#define SN_SYS_WILDCARDS_H

#include "core/base/arena.h"

/* `*` stands for any text and `?` for one character. */
bool sn_wildcard_matches(const char *pattern, const char *name);

typedef struct {
    char **paths;
    int count;
} sn_path_list;

/* Adds the paths that match, in sorted order and without hidden ones. Any part of the pattern may
 * have wildcards, and case matters only where it does in names. If the pattern names a file itself,
 * or nothing matches, it is added as it is. False when out of memory. */
bool sn_wildcards_expand(const char *pattern, sn_arena *arena, sn_path_list *list);

#endif
