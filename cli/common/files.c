#include "cli/common/files.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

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
    return access(path, F_OK) == 0;
}

bool is_regular_file(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

bool is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

int compare_file_ids(const void *a, const void *b)
{
    const file_id *first = a, *second = b;
    if (first->device != second->device)
        return first->device < second->device ? -1 : 1;
    return (first->inode > second->inode) - (first->inode < second->inode);
}

sn_status fail_to_write(const char *path, sn_error *error)
{
    return sn_fail(error, SN_IO, "cannot write %s: %s", path, strerror(errno ? errno : EIO));
}

sn_status make_parent_folders(const char *path, sn_error *error)
{
    sn_path parent = path_format("%.*s", (int)(path_last_part(path) - path), path);
    if (!parent.text[0] || is_folder(parent.text))
        return SN_OK;
    for (char *slash = strchr(parent.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(parent.text, 0777) != 0 && errno != EEXIST)
            return fail_to_write(parent.text, error);
        *slash = '/';
    }
    return SN_OK;
}

sn_status whole_file_open(whole_file *file, const char *path, sn_error *error)
{
    /* Renaming would replace a link, and not the file that it leads to. */
    char *resolved = realpath(path, NULL);
    file->path = path_format("%s", resolved ? resolved : path);
    free(resolved);
    const char *name = path_last_part(file->path.text);
    file->temporary =
        path_format("%.*s.%.230s.partial", (int)(name - file->path.text), file->path.text, name);
    file->stream = NULL;
    const sn_status status = make_parent_folders(path, error);
    if (status != SN_OK)
        return status;
    unlink(file->temporary.text);
    file->stream = fopen(file->temporary.text, "wbx");
    return file->stream ? SN_OK : fail_to_write(path, error);
}

sn_status whole_file_close(whole_file *file, sn_status status, sn_error *error)
{
    if (!file->stream)
        return status;
    const bool was_short = ferror(file->stream);
    if ((fclose(file->stream) != 0 || was_short) && (status == SN_OK || was_short))
        status = fail_to_write(file->path.text, error);
    file->stream = NULL;
    if (status == SN_OK && rename(file->temporary.text, file->path.text) != 0)
        status = fail_to_write(file->path.text, error);
    if (status != SN_OK)
        unlink(file->temporary.text);
    return status;
}
