/* Small questions about paths, and files that appear whole or not at all. */
#ifndef CLI_COMMON_FILES_H
#define CLI_COMMON_FILES_H

#include <stdio.h>
#include <sys/types.h>

#include "sennet_results.h"

/* One that is too long comes out as a name that no system accepts, rather than cut short. */
sn_path path_format(const char *format, ...) SN_PRINTF(1, 2);
const char *path_last_part(const char *path);
/* Shortens `base` to the folder that it shares with `path`: "", or one that ends in a slash. */
void path_narrow_to_folder(sn_path *base, const char *path);
bool has_extension(const char *path, const char *extension); /* in any letter case */

/* These follow links. */
bool path_exists(const char *path);
bool is_regular_file(const char *path);
bool is_folder(const char *path);
bool is_same_file(const char *a, const char *b);

/* What a file is known by, whatever its name. */
typedef struct {
    dev_t device;
    ino_t inode;
} file_id;

/* For qsort, bsearch and tsearch. */
int compare_file_ids(const void *a, const void *b);

/* "cannot write PATH: ...", from errno. */
sn_status fail_to_write(const char *path, sn_error *error);
/* Makes the folders that lead to `path`. */
sn_status make_parent_folders(const char *path, sn_error *error);

/* It is written under a hidden name, which is always the same, so that the next run takes over
 * what a killed one leaves. */
typedef struct {
    FILE *stream;
    sn_path path, temporary;
} whole_file;

sn_status whole_file_open(whole_file *file, const char *path, sn_error *error);
/* Puts the file in place if `status` is SN_OK, and drops it otherwise. Accepts a zeroed file. */
sn_status whole_file_close(whole_file *file, sn_status status, sn_error *error);

#endif
