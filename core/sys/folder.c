#include "core/sys/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/memory.h"

bool sn_path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool sn_path_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

const char *sn_path_join(sn_arena *arena, const char *folder, const char *name)
{
    const size_t length = strlen(folder);
    if (name[0] == '/' || length == 0 || strcmp(folder, ".") == 0)
        return sn_arena_text(arena, name, strlen(name));
    return sn_arena_format(arena, "%s%s%s", folder, folder[length - 1] == '/' ? "" : "/", name);
}

const char *sn_path_parent(sn_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : sn_arena_text(arena, path, (size_t)(slash - path));
}

const char *sn_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const sn_folder_entry *)a)->name, ((const sn_folder_entry *)b)->name);
}

static bool add_entry(const char *path, const struct dirent *found, sn_arena *arena,
                      sn_folder *folder)
{
    sn_folder_entry entry = { .path = sn_path_join(arena, path, found->d_name) };
    folder->entries = sn_arena_grow(arena, folder->entries, folder->count, sizeof entry);
    if (!entry.path || !folder->entries)
        return false;
    entry.name = sn_path_name(entry.path);
    entry.is_folder = found->d_type != DT_REG && sn_path_is_folder(entry.path);
    folder->entries[folder->count++] = entry;
    return true;
}

sn_status sn_folder_list(const char *path, sn_arena *arena, sn_folder *out, sn_error *error)
{
    *out = (sn_folder){ 0 };
    struct stat status;
    DIR *stream = stat(path, &status) == 0 ? opendir(path) : NULL;
    if (!stream)
        return sn_fail(error, SN_IO, "%s: %s", path, strerror(errno));
    out->identity[0] = (uint64_t)status.st_dev;
    out->identity[1] = (uint64_t)status.st_ino;

    sn_status result = SN_OK;
    while (result == SN_OK) {
        errno = 0;
        const struct dirent *found = readdir(stream);
        if (!found && errno == 0)
            break;
        if (!found)
            result = sn_fail(error, SN_IO, "%s: %s", path, strerror(errno));
        else if (found->d_name[0] != '.' && !add_entry(path, found, arena, out))
            result = sn_fail_no_memory(error);
    }
    closedir(stream);
    if (result == SN_OK && out->count > 0)
        qsort(out->entries, (size_t)out->count, sizeof *out->entries, by_name);
    return result;
}

typedef struct walk_level {
    const struct walk_level *parent;
    sn_folder folder;
} walk_level;

static sn_status walk(const char *path, const walk_level *parent, sn_arena *arena,
                      sn_folder_visitor *visit, void *context, sn_error *error)
{
    walk_level level = { .parent = parent };
    sn_status status = sn_folder_list(path, arena, &level.folder, error);
    if (status != SN_OK)
        return status;
    for (const walk_level *above = parent; above; above = above->parent)
        if (memcmp(above->folder.identity, level.folder.identity, sizeof(uint64_t[2])) == 0)
            return SN_OK;

    bool descend = true;
    status = visit(context, path, &level.folder, &descend, error);
    for (int i = 0; status == SN_OK && descend && i < level.folder.count; i++)
        if (level.folder.entries[i].is_folder)
            status = walk(level.folder.entries[i].path, &level, arena, visit, context, error);
    return status;
}

sn_status sn_folder_walk(const char *path, sn_arena *arena, sn_folder_visitor *visit, void *context,
                         sn_error *error)
{
    return walk(path, NULL, arena, visit, context, error);
}
