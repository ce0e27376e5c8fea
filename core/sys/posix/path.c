#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/sys/system.h"

_Static_assert(PATH_MAX <= SN_PATH_MAX, "realpath writes up to PATH_MAX bytes");

bool sn_system_resolve(const char *path, char out[SN_PATH_MAX])
{
    return realpath(path, out) != NULL;
}

bool sn_path_follow(const char *path, char out[SN_PATH_MAX])
{
    char resolved[PATH_MAX];
    struct stat facts;
    const bool is_link = lstat(path, &facts) == 0 && S_ISLNK(facts.st_mode);
    const char *target = is_link && realpath(path, resolved) ? resolved : path;
    return snprintf(out, SN_PATH_MAX, "%s", target) < SN_PATH_MAX;
}
