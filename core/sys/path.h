/* Where a path really leads. */
#ifndef SN_SYS_PATH_H
#define SN_SYS_PATH_H

#include "core/base/arena.h"

/* The absolute path of an existing file, without links or dots. The error gives only the cause. */
sn_status sn_path_resolve(const char *path, sn_arena *arena, const char **out, sn_error *error);

#endif
