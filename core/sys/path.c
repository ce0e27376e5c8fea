#include "core/sys/path.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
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

sn_path sn_path_format(const char *format, ...)
{
    sn_path path;
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof path.text)
        memset(path.text + sizeof path.text / 2, '_', sizeof path.text / 2 - 1);
    return path;
}

const char *sn_path_tail(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

void sn_path_narrow(sn_path *base, const char *path)
{
    size_t shared = 0;
    while (base->text[shared] && base->text[shared] == path[shared])
        shared++;
    while (shared > 0 && base->text[shared - 1] != '/')
        shared--;
    base->text[shared] = '\0';
}

bool sn_path_ends_with(const char *path, const char *extension)
{
    const size_t length = strlen(path), wanted = strlen(extension);
    return length >= wanted && strcasecmp(path + length - wanted, extension) == 0;
}
