#include "core/sys/atomic_file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "core/sys/digest.h"
#include "core/sys/files.h"
#include "core/sys/folder.h"
#include "core/sys/process.h"
#include "core/sys/system.h"

/* The name is short, as that of `path` may be at the system's limit. */
bool sn_atomic_file_name(const char *path, uint64_t key, char temporary[SN_PATH_MAX])
{
    const char *name = sn_path_name(path);
    return snprintf(temporary, SN_PATH_MAX, "%.*s.sennet-%016" PRIx64 ".part", (int)(name - path),
                    path, sn_digest_text(key, sn_path_key(name).text)) < SN_PATH_MAX;
}

static bool is_written_in_place(const sn_atomic_file *file)
{
    return strcmp(file->temporary, file->path) == 0;
}

sn_status sn_atomic_file_open(sn_atomic_file *file, const char *path, uint64_t key, sn_error *error)
{
    file->stream = NULL;
    /* The address tells apart the files of one process's threads. */
    if (key == 0)
        key = sn_digest_number(sn_process_id(), (uintptr_t)file);
    if (!sn_path_follow(path, file->path) ||
        !sn_atomic_file_name(file->path, key, file->temporary)) {
        errno = ENAMETOOLONG;
        return sn_fail_to_write(path, error);
    }
    if (sn_file_examine(path).kind == SN_FILE_OTHER) {
        memcpy(file->temporary, file->path, sizeof file->path);
        file->stream = sn_file_open(path, "wb");
    } else {
        sn_system_remove(file->temporary);
        file->stream = sn_file_open(file->temporary, "wbx");
    }
    return file->stream ? SN_OK : sn_fail_to_write(path, error);
}

sn_status sn_atomic_file_end(sn_atomic_file *file, sn_status status, sn_error *error)
{
    if (!file->stream)
        return status;
    /* The system's reason says more than that of a writer which only saw its write fail. */
    if (ferror(file->stream))
        status = sn_fail_to_write(file->path, error);
    if (fclose(file->stream) != 0 && status == SN_OK)
        status = sn_fail_to_write(file->path, error);
    file->stream = NULL;
    if (status != SN_OK && !is_written_in_place(file))
        sn_system_remove(file->temporary);
    return status;
}

sn_status sn_atomic_file_close(sn_atomic_file *file, sn_status status, sn_error *error)
{
    if (!file->stream)
        return status;
    status = sn_atomic_file_end(file, status, error);
    if (status != SN_OK || is_written_in_place(file))
        return status;
    status = sn_file_rename(file->temporary, file->path, error);
    if (status != SN_OK)
        sn_system_remove(file->temporary);
    return status;
}
