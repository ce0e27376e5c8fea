/* Looking at folders. Links are followed. */
#ifndef SN_SYS_FOLDER_H
#define SN_SYS_FOLDER_H

#include "core/sys/files.h"
#include "core/sys/path.h"

typedef struct {
    const char *name;
    const char *path; /* the folder's, joined with the name */
    sn_file_kind kind;
    bool is_folder, is_link;
} sn_folder_entry;

typedef struct {
    sn_folder_entry *entries; /* sorted by their bytes, without hidden ones */
    int count;
} sn_folder;

/* The message names the folder. */
sn_status sn_folder_list(const char *path, sn_arena *arena, sn_folder *out, sn_error *error);
/* Lists only the entries whose names start with `prefix`, hidden or not. */
sn_status sn_folder_list_starting(const char *path, const char *prefix, sn_arena *arena,
                                  sn_folder *out, sn_error *error);

/* Sets `*descend` to false to keep out of the folders inside this one. */
typedef sn_status sn_folder_visitor(void *context, const char *path, const sn_folder *folder,
                                    bool *descend, sn_error *error);

typedef struct {
    sn_folder_visitor *visit;
    /* Gets a folder that cannot be read, with the reason in `error`. If NULL, that ends the walk.
     */
    sn_status (*visit_unreadable)(void *context, const char *path, sn_error *error);
    void *context;
    sn_arena *arena; /* keeps the listings; if NULL, each lasts only for its visit */
} sn_folder_walker;

/* Visits `path` and the folders under it, in sorted order and each once: under its real name if it
 * has one in the tree, and else, after all of those, under the first link to it. A link to a
 * folder that holds `path` is a loop, and is not taken. */
sn_status sn_folder_walk_with(const char *path, const sn_folder_walker *walker, sn_error *error);
sn_status sn_folder_walk(const char *path, sn_arena *arena, sn_folder_visitor *visit, void *context,
                         sn_error *error);

bool sn_path_is_folder(const char *path);
bool sn_path_is_file(const char *path); /* anything that exists and is not a folder */

/* These return NULL when out of memory. An absolute `name` is returned as it is. */
const char *sn_path_join(sn_arena *arena, const char *folder, const char *name);
const char *sn_path_parent(sn_arena *arena, const char *path); /* "." for a bare name */

#endif
