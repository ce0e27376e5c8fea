#include "cli/common/files.h"

#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "core/sys/files.h"

sn_path path_format(const char *format, ...)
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

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void path_narrow_to_folder(sn_path *base, const char *path)
{
    size_t shared = 0;
    while (base->text[shared] && base->text[shared] == path[shared])
        shared++;
    while (shared > 0 && base->text[shared - 1] != '/')
        shared--;
    base->text[shared] = '\0';
}

bool has_extension(const char *path, const char *extension)
{
    const size_t length = strlen(path), wanted = strlen(extension);
    return length >= wanted && strcasecmp(path + length - wanted, extension) == 0;
}

bool path_exists(const char *path)
{
    const sn_file_kind kind = sn_file_examine(path).kind;
    return kind != SN_FILE_MISSING && kind != SN_FILE_UNREACHABLE;
}

bool is_regular_file(const char *path)
{
    return sn_file_examine(path).kind == SN_FILE_REGULAR;
}

bool is_folder(const char *path)
{
    return sn_file_examine(path).kind == SN_FILE_FOLDER;
}

bool is_same_file(const char *a, const char *b)
{
    return path_exists(a) && sn_file_ids_equal(sn_file_examine(a).id, sn_file_examine(b).id);
}
