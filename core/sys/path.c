#include "core/sys/path.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/memory.h"

sn_status sn_path_resolve(const char *path, sn_arena *arena, const char **out, sn_error *error)
{
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        return sn_fail(error, SN_IO, "%s", strerror(errno));
    *out = sn_arena_text(arena, resolved, strlen(resolved));
    return *out ? SN_OK : sn_fail_no_memory(error);
}

bool sn_path_follow(const char *path, char out[SN_PATH_MAX])
{
    char resolved[PATH_MAX];
    struct stat facts;
    const bool is_link = lstat(path, &facts) == 0 && S_ISLNK(facts.st_mode);
    const char *target = is_link && realpath(path, resolved) ? resolved : path;
    return snprintf(out, SN_PATH_MAX, "%s", target) < SN_PATH_MAX;
}
