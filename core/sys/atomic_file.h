/* A file that appears whole or not at all: it is written under a hidden name, and then renamed. */
#ifndef SN_SYS_ATOMIC_FILE_H
#define SN_SYS_ATOMIC_FILE_H

#include <stdio.h>

#include "core/sys/path.h"

typedef struct {
    FILE *stream;
    char path[SN_PATH_MAX];      /* after links, so that a link stays a link */
    char temporary[SN_PATH_MAX]; /* `path` itself for a pipe or a device */
} sn_atomic_file;

/* A writer that holds a lock passes a `key` other than 0. The hidden name is then the same every
 * time, so that the next attempt clears up after one that was killed. Errors name the path. */
sn_status sn_atomic_file_open(sn_atomic_file *file, const char *path, uint64_t key,
                              sn_error *error);
/* Puts the file in place if `status` is SN_OK, and drops it otherwise. Accepts a zeroed file. */
sn_status sn_atomic_file_close(sn_atomic_file *file, sn_status status, sn_error *error);

/* The first half of closing, for a caller that renames `temporary` itself. */
sn_status sn_atomic_file_end(sn_atomic_file *file, sn_status status, sn_error *error);
/* The hidden name for a key other than 0. False if the path is too long. */
bool sn_atomic_file_name(const char *path, uint64_t key, char temporary[SN_PATH_MAX]);

#endif
