/* Looking at folders. Links are followed. */
#ifndef SN_SYS_FOLDER_H
#define SN_SYS_FOLDER_H

#include "core/base/arena.h"

typedef struct {
    const char *name;
    const char *path; /* the folder's, joined with the name */
    bool is_folder;
} sn_folder_entry;

typedef struct {
    sn_folder_entry *entries; /* sorted by their bytes, without hidden ones */
    int count;
    uint64_t identity[2]; /* equal for two paths to one folder */
} sn_folder;

/* The message names the folder. */
sn_status sn_folder_list(const char *path, sn_arena *arena, sn_folder *out, sn_error *error);

/* Sets `*descend` to false to keep out of the folders inside this one. */
typedef sn_status sn_folder_visitor(void *context, const char *path, const sn_folder *folder,
                                    bool *descend, sn_error *error);
/* Visits `path` and the folders under it in sorted order. A link back to a parent is not taken. */
sn_status sn_folder_walk(const char *path, sn_arena *arena, sn_folder_visitor *visit, void *context,
                         sn_error *error);

bool sn_path_is_folder(const char *path);
bool sn_path_is_file(const char *path); /* anything that exists and is not a folder */

/* These return NULL when out of memory. An absolute `name` is returned as it is. */
const char *sn_path_join(sn_arena *arena, const char *folder, const char *name);
const char *sn_path_parent(sn_arena *arena, const char *path); /* "." for a bare name */
const char *sn_path_name(const char *path);                    /* what follows the last slash */

#endif
