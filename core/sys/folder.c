#include "core/sys/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/base/sort.h"
#include "core/sys/path.h"
#include "core/sys/system.h"

bool sn_path_is_folder(const char *path)
{
    return sn_file_examine(path).kind == SN_FILE_FOLDER;
}

bool sn_path_is_file(const char *path)
{
    const sn_file_kind kind = sn_file_examine(path).kind;
    return kind == SN_FILE_REGULAR || kind == SN_FILE_OTHER;
}

const char *sn_path_join(sn_arena *arena, const char *folder, const char *name)
{
    const size_t length = strlen(folder);
    if (sn_path_is_absolute(name) || length == 0 || strcmp(folder, ".") == 0)
        return sn_arena_text(arena, name, strlen(name));
    /* "C:" is the current folder of that drive, which a slash would turn into its root. */
    const bool is_bare_drive = length == 2 && sn_path_root_length(folder) == 2;
    const bool needs_slash = folder[length - 1] != '/' && !is_bare_drive;
    return sn_arena_format(arena, "%s%s%s", folder, needs_slash ? "/" : "", name);
}

const char *sn_path_parent(sn_arena *arena, const char *path)
{
    const size_t length = (size_t)(sn_path_name(path) - path);
    if (length == 0)
        return ".";
    return sn_arena_text(arena, path, length > sn_path_root_length(path) ? length - 1 : length);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const sn_folder_entry *)a)->name, ((const sn_folder_entry *)b)->name);
}

typedef struct {
    const char *path, *prefix;
    sn_arena *arena;
    sn_folder *folder;
    bool lacks_memory;
} listing;

static bool add_entry(void *context, const char *name, bool is_plain_file, bool is_hidden)
{
    listing *l = context;
    if (l->prefix ? strncmp(name, l->prefix, strlen(l->prefix)) != 0 : is_hidden)
        return true;
    sn_folder *folder = l->folder;
    sn_folder_entry entry = { .path = sn_path_join(l->arena, l->path, name) };
    folder->entries = sn_arena_grow(l->arena, folder->entries, folder->count, sizeof entry);
    l->lacks_memory = !entry.path || !folder->entries;
    if (l->lacks_memory)
        return false;
    entry.name = sn_path_name(entry.path);
    const sn_file_facts facts =
        is_plain_file ? (sn_file_facts){ .kind = SN_FILE_REGULAR } : sn_file_examine(entry.path);
    entry.kind = facts.kind;
    entry.is_folder = facts.kind == SN_FILE_FOLDER;
    entry.is_link = facts.is_link;
    folder->entries[folder->count++] = entry;
    return true;
}

sn_status sn_folder_list_starting(const char *path, const char *prefix, sn_arena *arena,
                                  sn_folder *out, sn_error *error)
{
    *out = (sn_folder){ 0 };
    listing l = { path, prefix, arena, out, false };
    if (!sn_system_read_folder(path, add_entry, &l))
        return sn_fail(error, SN_IO, "%s: %s", path, strerror(errno));
    if (l.lacks_memory)
        return sn_fail_no_memory(error);
    sn_sort(out->entries, (size_t)out->count, sizeof *out->entries, by_name);
    return SN_OK;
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
    while (path && strlen(path) > sn_path_root_length(path) &&
           (path = sn_path_parent(&w->arena, path)))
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
            sn_sort(w.links + next, (size_t)(w.link_count - next), sizeof *w.links, by_text);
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
