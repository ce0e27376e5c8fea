#include "core/sys/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/sys/path.h"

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
    const sn_file_facts facts = found->d_type == DT_REG ? (sn_file_facts){ .kind = SN_FILE_REGULAR }
                                                        : sn_file_examine(entry.path);
    entry.kind = facts.kind;
    entry.is_folder = facts.kind == SN_FILE_FOLDER;
    entry.is_link = facts.is_link;
    folder->entries[folder->count++] = entry;
    return true;
}

static bool is_wanted(const char *name, const char *prefix)
{
    return prefix ? strncmp(name, prefix, strlen(prefix)) == 0 : name[0] != '.';
}

sn_status sn_folder_list_starting(const char *path, const char *prefix, sn_arena *arena,
                                  sn_folder *out, sn_error *error)
{
    *out = (sn_folder){ 0 };
    DIR *stream = opendir(path);
    if (!stream)
        return sn_fail(error, SN_IO, "%s: %s", path, strerror(errno));

    sn_status result = SN_OK;
    while (result == SN_OK) {
        errno = 0;
        const struct dirent *found = readdir(stream);
        if (!found && errno == 0)
            break;
        if (!found)
            result = sn_fail(error, SN_IO, "%s: %s", path, strerror(errno));
        else if (is_wanted(found->d_name, prefix) && !add_entry(path, found, arena, out))
            result = sn_fail_no_memory(error);
    }
    closedir(stream);
    if (result == SN_OK && out->count > 0)
        qsort(out->entries, (size_t)out->count, sizeof *out->entries, by_name);
    return result;
}

sn_status sn_folder_list(const char *path, sn_arena *arena, sn_folder *out, sn_error *error)
{
    return sn_folder_list_starting(path, NULL, arena, out, error);
}

/* ---- Walking ---- */

typedef struct {
    const sn_folder_walker *walker;
    sn_arena arena;
    sn_map seen;        /* of sn_file_id */
    const char **links; /* to folders, waiting for their turn */
    int64_t link_count;
} walk;

/* False if the folder was seen before. One that cannot be examined is always new. */
static bool see(walk *w, const char *path)
{
    const sn_file_facts facts = sn_file_examine(path);
    if (facts.kind != SN_FILE_FOLDER)
        return true;
    if (sn_map_get(&w->seen, &facts.id, sizeof facts.id))
        return false;
    void *id = sn_arena_copy(&w->arena, &facts.id, sizeof facts.id);
    return id && sn_map_put(&w->seen, &w->arena, id, sizeof facts.id, id);
}

/* A link to one of these would also bring in the root's neighbours. */
static void see_ancestors(walk *w, const char *root)
{
    const char *path = NULL;
    sn_error ignored;
    sn_path_resolve(root, &w->arena, &path, &ignored);
    while (path && strlen(path) > 1 && (path = sn_path_parent(&w->arena, path)))
        see(w, path);
}

static void postpone_link(walk *w, const char *path)
{
    const char **links = sn_arena_grow(&w->arena, w->links, w->link_count, sizeof *links);
    const char *copy =
        sn_arena_text(w->walker->arena ? w->walker->arena : &w->arena, path, strlen(path));
    w->arena.failed |= !copy;
    if (!links || !copy)
        return;
    links[w->link_count++] = copy;
    w->links = links;
}

static sn_status walk_folder(walk *w, const char *path, sn_error *error)
{
    const sn_folder_walker *walker = w->walker;
    if (!see(w, path))
        return SN_OK;
    sn_arena scratch = { 0 };
    sn_folder folder;
    bool descend = false;
    sn_status status =
        sn_folder_list(path, walker->arena ? walker->arena : &scratch, &folder, error);
    if (status == SN_OK) {
        descend = true;
        status = walker->visit(walker->context, path, &folder, &descend, error);
    } else if (status == SN_IO && walker->visit_unreadable) {
        status = walker->visit_unreadable(walker->context, path, error);
    }
    for (int i = 0; status == SN_OK && descend && i < folder.count; i++) {
        const sn_folder_entry *entry = &folder.entries[i];
        if (entry->is_folder && entry->is_link)
            postpone_link(w, entry->path);
        else if (entry->is_folder)
            status = walk_folder(w, entry->path, error);
    }
    sn_arena_clear(&scratch);
    return status;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

sn_status sn_folder_walk_with(const char *path, const sn_folder_walker *walker, sn_error *error)
{
    walk w = { .walker = walker };
    see_ancestors(&w, path);
    sn_status status = walk_folder(&w, path, error);
    for (int64_t next = 0, sorted = 0; status == SN_OK && next < w.link_count; next++) {
        if (next == sorted) {
            qsort(w.links + next, (size_t)(w.link_count - next), sizeof *w.links, by_text);
            sorted = w.link_count;
        }
        status = walk_folder(&w, w.links[next], error);
    }
    if (status == SN_OK && w.arena.failed)
        status = sn_fail_no_memory(error);
    sn_arena_clear(&w.arena);
    return status;
}

sn_status sn_folder_walk(const char *path, sn_arena *arena, sn_folder_visitor *visit, void *context,
                         sn_error *error)
{
    const sn_folder_walker walker = { .visit = visit, .context = context, .arena = arena };
    return sn_folder_walk_with(path, &walker, error);
}
