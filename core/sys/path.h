/* Building paths, and finding where they really lead. */
#ifndef SN_SYS_PATH_H
#define SN_SYS_PATH_H

#include "core/base/arena.h"

#define SN_PATH_MAX 4096

typedef struct {
    char text[SN_PATH_MAX];
} sn_path;

/* One that is too long comes out as a name that no system accepts, rather than cut short. */
sn_path sn_path_format(const char *format, ...) SN_PRINTF(1, 2);
/* Shortens `base` to the folder that it shares with `path`: "", or one that ends in a slash. */
void sn_path_narrow(sn_path *base, const char *path);
/* What follows the first slash, or NULL. */
const char *sn_path_tail(const char *path);
bool sn_path_ends_with(const char *path, const char *extension); /* in any letter case */

/* The absolute path of an existing file, without links or dots. The error gives only the cause. */
sn_status sn_path_resolve(const char *path, sn_arena *arena, const char **out, sn_error *error);
/* Where `path` leads if it is a link to a file, and else `path` itself. False if that is too long.
 */
bool sn_path_follow(const char *path, char out[SN_PATH_MAX]);

#endif
