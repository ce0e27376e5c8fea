/* Walking folders. Links are followed, but each folder is read once: under its real name if it
 * has one in the tree, and else under the first link to it. So the outcome never depends on the
 * order in which a file system lists things. */
#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/common/files.h"
#include "cli/common/print.h"
#include "cli/common/sources.h"
#include "sennet_codec.h"

typedef struct {
    name_list *pictures;
    name_list folders, links; /* queues */
    void *seen;               /* a search tree of file_id */
    bool ran_out_of_memory;
} walk;

/* False if the folder was seen before. One that cannot be examined is always new. */
static bool see(walk *w, const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return true;
    file_id *id = malloc(sizeof *id);
    if (id)
        *id = (file_id){ facts.st_dev, facts.st_ino };
    file_id **kept = id ? tsearch(id, &w->seen, compare_file_ids) : NULL;
    w->ran_out_of_memory |= !kept;
    const bool is_new = kept && *kept == id;
    if (!is_new)
        free(id);
    return is_new;
}

/* A link to one of these is a loop, which would also bring in the root's neighbours. */
static void see_ancestors(walk *w, const char *root)
{
    char *path = realpath(root, NULL);
    for (char *slash; path && strlen(path) > 1 && (slash = strrchr(path, '/'));) {
        slash[slash == path] = '\0';
        see(w, path);
    }
    free(path);
}

static void add(walk *w, name_list *names, const char *name)
{
    w->ran_out_of_memory |= !names_add(names, name);
}

static void take_entry(walk *w, const char *path, unsigned char type)
{
    struct stat facts;
    if (type == DT_UNKNOWN && lstat(path, &facts) == 0)
        type = (unsigned char)IFTODT(facts.st_mode);
    /* A broken link stays a link, and is reported if it is named like a picture. */
    const bool leads_somewhere = type == DT_LNK && stat(path, &facts) == 0;
    if (leads_somewhere)
        type = (unsigned char)IFTODT(facts.st_mode);

    if (type == DT_DIR)
        add(w, leads_somewhere ? &w->links : &w->folders, path);
    else if ((type == DT_REG || type == DT_LNK || type == DT_UNKNOWN) && sn_path_is_image(path))
        add(w, w->pictures, path);
}

static void read_folder(walk *w, const char *path)
{
    DIR *folder = opendir(path);
    const char *separator = has_extension(path, "/") ? "" : "/";
    const int64_t first_folder = w->folders.count;
    while (folder) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            break;
        if (entry->d_name[0] != '.')
            take_entry(w, path_format("%s%s%s", path, separator, entry->d_name).text,
                       entry->d_type);
    }
    if (!folder || errno != 0)
        add(w, w->pictures, path);
    if (folder)
        closedir(folder);
    names_sort_from(&w->folders, first_folder);
}

exit_status sources_add_folder(name_list *names, const char *folder, const char *const *skipped)
{
    walk w = { .pictures = names };
    const int64_t first = names->count;
    see(&w, folder);
    see_ancestors(&w, folder);
    for (; skipped && *skipped; skipped++)
        see(&w, *skipped);
    read_folder(&w, folder);

    int64_t next_folder = 0, next_link = 0, sorted_links = 0;
    while (!w.ran_out_of_memory && (next_folder < w.folders.count || next_link < w.links.count)) {
        const bool is_link = next_folder == w.folders.count;
        if (is_link && next_link == sorted_links) {
            names_sort_from(&w.links, sorted_links);
            sorted_links = w.links.count;
        }
        /* Copied, as the queue may move. */
        const sn_path path = path_format("%s", is_link ? names_at(&w.links, next_link++)
                                                       : names_at(&w.folders, next_folder++));
        if (see(&w, path.text))
            read_folder(&w, path.text);
    }
    names_sort_from(names, first);
    names_release(&w.folders);
    names_release(&w.links);
    tdestroy(w.seen, free);
    return w.ran_out_of_memory ? report_no_memory() : EXIT_OK;
}
