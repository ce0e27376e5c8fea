/* Small questions about paths. */
#ifndef CLI_COMMON_FILES_H
#define CLI_COMMON_FILES_H

#include "formats/results/results.h"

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

#endif
