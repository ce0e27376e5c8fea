#include "formats/hub/folder.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/sys/folder.h"

enum { MOST_SEARCHED_FOLDERS = 32 };

static void add_files(const sn_folder *folder, const char *name, sn_arena *arena, sn_listing *out)
{
    for (int i = 0; i < folder->count; i++)
        if (!folder->entries[i].is_folder)
            sn_listing_add(out, arena, sn_path_join(arena, name, folder->entries[i].name));
}

static void add_inner_files(const sn_folder_entry *entry, sn_arena *arena, sn_listing *out)
{
    sn_folder inner;
    sn_error ignored;
    if (sn_folder_list(entry->path, arena, &inner, &ignored) == SN_OK)
        add_files(&inner, entry->name, arena, out);
}

typedef struct {
    sn_listing *listing;
    sn_arena *arena;
    size_t root_length;
} tree_walk;

static sn_status add_walked_files(void *context, const char *path, const sn_folder *folder,
                                  bool *descend, sn_error *error)
{
    (void)path, (void)descend;
    const tree_walk *walk = context;
    for (int i = 0; i < folder->count; i++) {
        const char *file = folder->entries[i].path + walk->root_length;
        if (folder->entries[i].kind == SN_FILE_REGULAR &&
            !sn_listing_add(walk->listing, walk->arena, file + strspn(file, "/")))
            return sn_fail_no_memory(error);
    }
    return SN_OK;
}

sn_status sn_folder_listing(const char *folder, sn_arena *arena, sn_listing *out, sn_error *error)
{
    /* The paths under "." do not start with it. */
    tree_walk walk = { out, arena, strcmp(folder, ".") == 0 ? 0 : strlen(folder) };
    return sn_folder_walk(folder, arena, add_walked_files, &walk, error);
}

/* The top and onnx/, which is quick even if it is a large dataset. If no model is there, also the
 * other folders of the top, unless they are many. */
static sn_status list_likely_places(const char *folder, sn_arena *arena, sn_listing *out,
                                    sn_error *error)
{
    sn_folder top;
    *out = (sn_listing){ .is_whole = true };
    if (sn_folder_list(folder, arena, &top, error) != SN_OK)
        return error->status;
    add_files(&top, "", arena, out);
    int folder_count = 0;
    for (int i = 0; i < top.count; i++) {
        folder_count += top.entries[i].is_folder;
        if (top.entries[i].is_folder && strcmp(top.entries[i].name, "onnx") == 0)
            add_inner_files(&top.entries[i], arena, out);
    }
    const bool looks_further =
        folder_count <= MOST_SEARCHED_FOLDERS && sn_listing_count_models(out, "") == 0;
    for (int i = 0; looks_further && i < top.count; i++)
        if (top.entries[i].is_folder && strcmp(top.entries[i].name, "onnx") != 0)
            add_inner_files(&top.entries[i], arena, out);
    return arena->failed ? sn_fail_no_memory(error) : SN_OK;
}

bool sn_folder_holds_models(const char *path)
{
    sn_arena arena = { 0 };
    sn_listing listing;
    sn_error ignored;
    const bool holds_some = sn_path_is_folder(path) &&
                            list_likely_places(path, &arena, &listing, &ignored) == SN_OK &&
                            sn_listing_count_models(&listing, "") > 0;
    sn_arena_clear(&arena);
    return holds_some;
}

bool sn_folder_has_model(const char *folder, const char *model)
{
    sn_arena arena = { 0 };
    sn_listing listing = { 0 };
    sn_error ignored;
    bool has_it = false;
    list_likely_places(folder, &arena, &listing, &ignored);
    for (int i = 0; i < listing.count && !has_it; i++)
        has_it = sn_path_ends_with(listing.files[i], ".onnx") &&
                 sn_files_are_same(sn_path_format("%s/%s", folder, listing.files[i]).text, model);
    sn_arena_clear(&arena);
    return has_it;
}
