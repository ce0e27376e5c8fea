/* Finding the images in a folder, and counting what else is there. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/files.h"
#include "cli/common/sources.h"
#include "cli/terminal/print.h"
#include "core/sys/folder.h"
#include "formats/image/identify.h"

#define EXTENSIONS_SHOWN 6

typedef struct {
    name_list *images;
    folder_search *search;
    const char *root;
} walk;

static void count_passed_over(folder_search *search, const char *name)
{
    extension_count seen = { .count = 1 };
    const char *dot = strrchr(name, '.');
    if (dot && strncmp(dot, ".sennet", strlen(".sennet")) == 0)
        return;
    for (size_t i = 0; dot && dot[i] && strlen(dot) < sizeof seen.extension; i++)
        seen.extension[i] = (char)tolower((unsigned char)dot[i]);

    search->passed_over++;
    for (int i = 0; i < search->extension_count; i++) {
        if (strcmp(search->extensions[i].extension, seen.extension) == 0) {
            search->extensions[i].count++;
            return;
        }
    }
    if (search->extension_count < MOST_EXTENSIONS)
        search->extensions[search->extension_count++] = seen;
}

static bool is_kept_out_of(const walk *w, const char *path)
{
    for (int i = 0; i < w->search->output_count && strcmp(path, w->root) != 0; i++) {
        if (is_same_file(path, w->search->outputs[i])) {
            w->search->has_met_output[i] = true;
            return true;
        }
    }
    return false;
}

static bool is_wanted(const folder_search *search, const char *name)
{
    return search->wanted ? sn_path_has_extension_of(name, search->wanted) : sn_path_is_image(name);
}

static sn_status add_images(void *context, const char *path, const sn_folder *folder, bool *descend,
                            sn_error *error)
{
    const walk *w = context;
    *descend = !is_kept_out_of(w, path);
    for (int i = 0; *descend && i < folder->count; i++) {
        const sn_folder_entry *entry = &folder->entries[i];
        const bool is_image = entry->kind == SN_FILE_REGULAR && is_wanted(w->search, entry->name);
        /* What cannot be reached may be a whole drive of images, so it must fail aloud later. */
        if (is_image || entry->kind == SN_FILE_UNREACHABLE) {
            if (!names_add(w->images, entry->path))
                return fail_no_memory(error);
        } else if (!entry->is_folder) {
            count_passed_over(w->search, entry->name);
        }
    }
    return SN_OK;
}

static sn_status add_unreadable(void *context, const char *path, sn_error *error)
{
    const walk *w = context;
    return names_add(w->images, path) ? SN_OK : fail_no_memory(error);
}

exit_status sources_add_folder(name_list *names, const char *folder, folder_search *search)
{
    folder_search unwanted = { 0 };
    /* With the slash, the names keep the "./" that the user typed. */
    walk w = { names, search ? search : &unwanted, strcmp(folder, ".") == 0 ? "./" : folder };
    const sn_folder_walker walker = { add_images, add_unreadable, .context = &w };
    const int64_t first = names->count;
    sn_error error;
    if (sn_folder_walk_with(w.root, &walker, &error) != SN_OK)
        return report_error(&error);
    names_sort_from(names, first);
    return EXIT_OK;
}

static int by_falling_count(const void *a, const void *b)
{
    const extension_count *first = a, *second = b;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return strcmp(first->extension, second->extension);
}

phrase sources_describe_passed_over(folder_search *search)
{
    phrase said = { "" };
    int64_t others = search->passed_over;
    qsort(search->extensions, (size_t)search->extension_count, sizeof *search->extensions,
          by_falling_count);
    for (int i = 0; i < search->extension_count && i < EXTENSIONS_SHOWN; i++) {
        const extension_count *kind = &search->extensions[i];
        text_append(said.text, sizeof said.text, "%s%" PRId64 " %s", i > 0 ? ", " : "skipped ",
                    kind->count, kind->extension[0] ? kind->extension : "without an extension");
        others -= kind->count;
    }
    if (others > 0)
        text_append(said.text, sizeof said.text, " and %" PRId64 " more", others);
    return said;
}
