/* Where a path really leads. */
#ifndef SN_SYS_PATH_H
#define SN_SYS_PATH_H

#include "core/base/arena.h"

#define SN_PATH_MAX 4096

/* The absolute path of an existing file, without links or dots. The error gives only the cause. */
sn_status sn_path_resolve(const char *path, sn_arena *arena, const char **out, sn_error *error);
/* Where `path` leads if it is a link to a file, and else `path` itself. False if that is too long.
 */
bool sn_path_follow(const char *path, char out[SN_PATH_MAX]);

#endif
