/* Where Linux and macOS differ. Each has a folder here that defines these functions. */
#ifndef SN_SYS_POSIX_FLAVOUR_H
#define SN_SYS_POSIX_FLAVOUR_H

#include "core/sys/system.h"

/* Members of struct stat, and the most that setrlimit takes. */
#ifdef __APPLE__
#define SN_MODIFIED st_mtimespec
#define SN_CHANGED st_ctimespec
#define SN_MOST_OPEN_FILES OPEN_MAX
#else
#define SN_MODIFIED st_mtim
#define SN_CHANGED st_ctim
#define SN_MOST_OPEN_FILES RLIM_INFINITY
#endif

/* These take file descriptors. The last two return 0, or -1 with errno set. */
void sn_posix_read_ahead(int file);
bool sn_posix_share_extents(int from, int to);
int sn_posix_sync_file(int file);
int sn_posix_sync_file_system(int file);

/* dlopen's handle for a library that goes by Linux's name. */
void *sn_posix_open_library(const char *name);

#endif
