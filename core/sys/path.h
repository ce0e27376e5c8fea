/* Building paths, and finding where they really lead. Paths are UTF-8, and have '/' between their
 * parts on every system: what a user typed goes through sn_path_use_slashes. */
#ifndef SN_SYS_PATH_H
#define SN_SYS_PATH_H

#include "core/base/arena.h"

#define SN_PATH_MAX 4096

typedef struct {
    char text[SN_PATH_MAX];
} sn_path;

/* One that is too long comes out as a name that no system accepts, rather than cut short. */
sn_path sn_path_format(const char *format, ...) SN_PRINTF(1, 2);
/* Shortens `base` to the folder that it shares with `path`: "", or one that ends in a slash. */
void sn_path_narrow(sn_path *base, const char *path);
const char *sn_path_name(const char *path); /* what follows the last slash */
/* What follows the first slash, or NULL. */
const char *sn_path_tail(const char *path);
bool sn_path_ends_with(const char *path, const char *extension); /* in any letter case */

/* The length of the leading "/", or on Windows also of "C:/", "C:" or "//server/share/". */
size_t sn_path_root_length(const char *path);
/* Whether it has such a root, and so cannot be put under a folder. */
bool sn_path_is_absolute(const char *path);
/* These three change nothing on Linux. */
void sn_path_use_slashes(char *path);
/* Makes one part of a path a name that the system accepts. */
void sn_path_mend_name(sn_path *name);
/* Equal for two spellings that the system may take for one name. */
sn_path sn_path_key(const char *path);
/* Whether a relative name, with slashes, can only mean something inside its folder. */
bool sn_path_stays_inside(const char *name);

/* The absolute path of an existing file, without links or dots. The error gives only the cause. */
sn_status sn_path_resolve(const char *path, sn_arena *arena, const char **out, sn_error *error);
/* Where `path` leads if it is a link to a file, and else `path` itself. False if that is too long.
 */
bool sn_path_follow(const char *path, char out[SN_PATH_MAX]);

#endif
