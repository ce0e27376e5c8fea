#include "core/sys/path.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

sn_status sn_path_resolve(const char *path, sn_arena *arena, const char **out, sn_error *error)
{
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        return sn_fail(error, SN_IO, "%s", strerror(errno));
    *out = sn_arena_text(arena, resolved, strlen(resolved));
    return *out ? SN_OK : sn_fail_no_memory(error);
}
