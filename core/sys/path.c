#include "core/sys/path.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "core/sys/letters.h"
#include "core/sys/system.h"
#include "core/sys/windows_names.h"

sn_status sn_path_resolve(const char *path, sn_arena *arena, const char **out, sn_error *error)
{
    char resolved[SN_PATH_MAX];
    if (!sn_system_resolve(path, resolved))
        return sn_fail(error, SN_IO, "%s", strerror(errno));
    *out = sn_arena_text(arena, resolved, strlen(resolved));
    return *out ? SN_OK : sn_fail_no_memory(error);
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

/* ---- What differs between systems ---- */

size_t sn_path_root_length(const char *path)
{
    return sn_system_naming.is_windows ? sn_windows_root_length(path) : path[0] == '/';
}

bool sn_path_is_absolute(const char *path)
{
    return sn_path_root_length(path) > 0;
}

const char *sn_path_name(const char *path)
{
    const char *name = path + sn_path_root_length(path);
    for (const char *at = name; *at; at++)
        if (*at == '/' || (*at == '\\' && sn_system_naming.is_windows))
            name = at + 1;
    return name;
}

void sn_path_use_slashes(char *path)
{
    if (sn_system_naming.is_windows)
        sn_windows_use_slashes(path);
}

void sn_path_mend_name(sn_path *name)
{
    if (sn_system_naming.is_windows && strlen(name->text) + 1 < sizeof name->text)
        sn_windows_mend_name(name->text);
}

sn_path sn_path_key(const char *path)
{
    if (!sn_system_naming.ignores_case)
        return sn_path_format("%s", path);
    sn_path key;
    size_t length = 0;
    while (*path && length + 4 < sizeof key.text) {
        uint32_t letter = 0;
        const int size = sn_utf8_decode(path, &letter);
        if (size > 0)
            length += (size_t)sn_utf8_encode(sn_letter_upper(letter), key.text + length);
        else
            key.text[length++] = *path;
        path += size > 0 ? size : 1;
    }
    key.text[length] = '\0';
    return key;
}

bool sn_path_stays_inside(const char *name)
{
    if (!name[0] || name[0] == '/')
        return false;
    for (; *name; name += strspn(name, "/")) {
        const size_t length = strcspn(name, "/");
        const bool is_dot = length == 1 && name[0] == '.';
        if ((length == 2 && name[0] == '.' && name[1] == '.') ||
            (sn_system_naming.is_windows && !is_dot && sn_windows_refuses_name(name, length)))
            return false;
        name += length;
    }
    return true;
}
