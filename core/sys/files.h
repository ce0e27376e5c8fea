/* Single files: what they are, reading them without hanging, removing, syncing and locking. */
#ifndef SN_SYS_FILES_H
#define SN_SYS_FILES_H

#include <stdio.h>

#include "sennet.h"

typedef enum {
    SN_FILE_MISSING,
    SN_FILE_REGULAR,
    SN_FILE_FOLDER,
    SN_FILE_OTHER,       /* a pipe, a socket or a device */
    SN_FILE_UNREACHABLE, /* a link that leads nowhere, or a path that cannot be followed */
} sn_file_kind;

/* Equal for two paths to one file. */
typedef struct {
    uint64_t device, number;
} sn_file_id;

typedef struct {
    sn_file_kind kind;
    bool is_link; /* the other fields describe what it leads to */
    sn_file_id id;
    int64_t size;
    int64_t modified; /* nanoseconds */
    int64_t changed;  /* the same, but also for a rename or a new owner; no program can set it */
} sn_file_facts;

sn_file_facts sn_file_examine(const char *path);
bool sn_file_ids_equal(sn_file_id a, sn_file_id b);
/* These follow links. */
bool sn_file_exists(const char *path);
bool sn_file_is_regular(const char *path);
bool sn_files_are_same(const char *a, const char *b);

/* fopen for a UTF-8 path. Bytes pass unchanged, and child processes do not get the file. */
FILE *sn_file_open(const char *path, const char *mode);
/* Opens a file to read. A named pipe or a device gets a few seconds to speak, so its reads may
 * come up short: call sn_file_await_more then. The error leaves the path to the caller. */
sn_status sn_file_open_input(const char *path, FILE **out, sn_error *error);
/* After a short read of any stream: waits until there is more, or sets `*has_ended`. */
sn_status sn_file_await_more(FILE *stream, bool *has_ended, sn_error *error);
/* Has the system start reading a file that will soon be wanted. */
void sn_file_prefetch(const char *path);
/* Lets the process open as many files at once as the system allows. */
void sn_files_raise_limit(void);

/* The errors of the functions below name the path. */

/* "cannot write PATH: ...", from errno. */
sn_status sn_fail_to_write(const char *path, sn_error *error);
/* Makes the folders that lead to `path`. */
sn_status sn_file_make_parents(const char *path, sn_error *error);
/* A file that is missing already is no failure. */
sn_status sn_file_remove(const char *path, sn_error *error);
void sn_folder_remove_if_empty(const char *path);
/* Writes the file's bytes to a new file's `stream`, and gives that its time. Where the file system
 * can, the two share their space. SN_BAD_FILE if it cannot be read. */
sn_status sn_file_copy_to(const char *path, FILE *stream, sn_error *error);
/* Makes `path` a symbolic link to the file `target`. False, with errno set, if it cannot, as is
 * usual on Windows. */
bool sn_file_link(const char *target, const char *path);
/* Replaces `to` in one step. On Windows' other file systems than NTFS, a file that is open takes
 * two, and its name is missing in between. */
sn_status sn_file_rename(const char *from, const char *to, sn_error *error);
sn_status sn_file_truncate(FILE *stream, const char *path, int64_t size, sn_error *error);

/* These return once the content would survive a power cut. */
sn_status sn_file_sync(FILE *stream, const char *path, sn_error *error);
sn_status sn_files_sync(const char *const *paths, int64_t count, sn_error *error);

typedef enum {
    SN_LOCK_SHARED,    /* waits for an exclusive holder */
    SN_LOCK_EXCLUSIVE, /* never waits */
} sn_lock_kind;

typedef struct {
    FILE *stream; /* reads anywhere, and writes at the end; NULL if another process has the lock */
    bool is_held; /* false on a file system without locks, which is no reason to stop */
} sn_locked_file;

/* Opens or creates a file, and locks it until the stream is closed or the process dies. The holder
 * of an exclusive lock may remove or replace the file. */
sn_status sn_file_open_locked(const char *path, sn_lock_kind kind, sn_locked_file *out,
                              sn_error *error);
/* Renames `from` over the locked file `to`, whose name is never missing, and closes `lock`. False
 * if it cannot, as where the system leaves a file that others have open in its place. */
bool sn_file_replace_locked(const char *from, const char *to, sn_locked_file *lock);

#endif
