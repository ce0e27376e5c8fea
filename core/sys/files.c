#include "core/sys/files.h"

#include <errno.h>
#include <string.h>

#include "core/sys/folder.h"
#include "core/sys/system.h"

bool sn_file_ids_equal(sn_file_id a, sn_file_id b)
{
    return a.device == b.device && a.number == b.number;
}

bool sn_file_is_regular(const char *path)
{
    return sn_file_examine(path).kind == SN_FILE_REGULAR;
}

bool sn_files_are_same(const char *a, const char *b)
{
    return sn_file_exists(a) && sn_file_ids_equal(sn_file_examine(a).id, sn_file_examine(b).id);
}

sn_status sn_fail_to_write(const char *path, sn_error *error)
{
    return sn_fail(error, SN_IO, "cannot write %s: %s", path, strerror(errno ? errno : EIO));
}

sn_status sn_file_make_parents(const char *path, sn_error *error)
{
    sn_path parent = sn_path_format("%.*s", (int)(sn_path_name(path) - path), path);
    if (!parent.text[0] || sn_file_examine(parent.text).kind == SN_FILE_FOLDER)
        return SN_OK;
    sn_path_use_slashes(parent.text);
    for (char *slash = strchr(parent.text + sn_path_root_length(parent.text), '/'); slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!sn_system_make_folder(parent.text))
            return sn_fail_to_write(parent.text, error);
        *slash = '/';
    }
    return SN_OK;
}

sn_status sn_file_remove(const char *path, sn_error *error)
{
    if (sn_system_remove(path) || errno == ENOENT || errno == ENOTDIR)
        return SN_OK;
    return sn_fail(error, SN_IO, "cannot remove %s: %s", path, strerror(errno));
}
