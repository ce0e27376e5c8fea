#include "core/sys/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/sys/posix/flavour.h"

#define SECONDS_FOR_A_WRITER 2
#define SECONDS_OF_SILENCE 10
/* Past this many, one sync of the whole file system costs less than one for each file. */
#define MOST_SINGLE_SYNCS 32

static int64_t nanoseconds(struct timespec time)
{
    /* Unsigned, as a file's date may be any number. */
    return (int64_t)((uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec);
}

sn_file_facts sn_file_examine(const char *path)
{
    struct stat found;
    /* This link leads nowhere if /proc is not mounted, so the descriptor is asked. */
    const bool is_stdin = strcmp(path, "/dev/stdin") == 0;
    if (!is_stdin && lstat(path, &found) != 0)
        return (sn_file_facts){ .kind = errno == ENOENT ? SN_FILE_MISSING : SN_FILE_UNREACHABLE };
    sn_file_facts facts = { .kind = SN_FILE_UNREACHABLE,
                            .is_link = is_stdin || S_ISLNK(found.st_mode) };
    if (facts.is_link && (is_stdin ? fstat(STDIN_FILENO, &found) : stat(path, &found)) != 0)
        return facts;
    if (S_ISREG(found.st_mode))
        facts.kind = SN_FILE_REGULAR;
    else
        facts.kind = S_ISDIR(found.st_mode) ? SN_FILE_FOLDER : SN_FILE_OTHER;
    facts.id = (sn_file_id){ found.st_dev, found.st_ino };
    facts.size = found.st_size;
    facts.modified = nanoseconds(found.SN_MODIFIED);
    facts.changed = nanoseconds(found.SN_CHANGED);
    return facts;
}

bool sn_file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

/* ---- Reading ---- */

FILE *sn_file_open(const char *path, const char *mode)
{
    char full_mode[8];
    snprintf(full_mode, sizeof full_mode, "%se", mode);
    return fopen(path, full_mode);
}

static bool speaks_within(int descriptor, int seconds)
{
    struct pollfd wanted = { .fd = descriptor, .events = POLLIN };
    return poll(&wanted, 1, seconds * 1000) != 0;
}

/* A shell's <(...) or /dev/stdin, which lead to no name. Its writer is there, however slow. */
static bool is_inherited_pipe(const char *path)
{
    char resolved[PATH_MAX];
    return !realpath(path, resolved);
}

/* A pipe that nobody has opened for writing reads as ended. */
static bool has_writer(FILE *stream)
{
    if (speaks_within(fileno(stream), SECONDS_FOR_A_WRITER))
        return true;
    const bool has_ended = ungetc(getc(stream), stream) == EOF && feof(stream);
    clearerr(stream);
    return !has_ended;
}

sn_status sn_file_open_input(const char *path, FILE **out, sn_error *error)
{
    struct stat facts;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    *out = descriptor >= 0 && fstat(descriptor, &facts) == 0 ? fdopen(descriptor, "rb") : NULL;
    if (!*out) {
        sn_fail(error, SN_IO, "cannot open: %s", strerror(errno));
        if (descriptor >= 0)
            close(descriptor);
        return SN_IO;
    }
    if (!S_ISFIFO(facts.st_mode))
        return SN_OK;
    if (is_inherited_pipe(path)) {
        fcntl(descriptor, F_SETFL, 0);
    } else if (!has_writer(*out)) {
        fclose(*out);
        *out = NULL;
        return sn_fail(error, SN_IO, "it is a named pipe, and no program writes to it");
    }
    return SN_OK;
}

sn_status sn_file_await_more(FILE *stream, bool *has_ended, sn_error *error)
{
    *has_ended = !ferror(stream);
    if (*has_ended)
        return SN_OK;
    if (errno != EAGAIN)
        return sn_fail(error, SN_IO, "cannot read: %s", strerror(errno));
    clearerr(stream);
    if (speaks_within(fileno(stream), SECONDS_OF_SILENCE))
        return SN_OK;
    return sn_fail(error, SN_IO,
                   "it is a pipe or a device, and has been silent for %d seconds; save the image "
                   "to a file first",
                   SECONDS_OF_SILENCE);
}

void sn_file_prefetch(const char *path)
{
    /* Opening a named pipe would disturb whoever writes to it. */
    const int file = sn_file_is_regular(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0) {
        sn_posix_read_ahead(file);
        close(file);
    }
}

void sn_files_raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max < SN_MOST_OPEN_FILES ? limit.rlim_max : SN_MOST_OPEN_FILES;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* ---- Changing ---- */

bool sn_system_make_folder(const char *path)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

bool sn_system_remove(const char *path)
{
    return unlink(path) == 0;
}

bool sn_file_link(const char *target, const char *path)
{
    return symlink(target, path) == 0;
}

void sn_folder_remove_if_empty(const char *path)
{
    rmdir(path);
}

sn_status sn_file_copy_to(const char *path, FILE *stream, sn_error *error)
{
    FILE *source = fopen(path, "rbe");
    struct stat facts;
    bool is_read = source && fstat(fileno(source), &facts) == 0;
    if (is_read && !sn_posix_share_extents(fileno(source), fileno(stream))) {
        char block[1 << 15];
        while (!feof(source) && !ferror(source) && !ferror(stream))
            fwrite(block, 1, fread(block, 1, sizeof block, source), stream);
        is_read = !ferror(source);
    }
    const int cause = errno;
    if (source)
        fclose(source);
    if (!is_read)
        return sn_fail(error, SN_BAD_FILE, "cannot copy %s: %s", path, strerror(cause));
    if (fflush(stream) == 0)
        futimens(fileno(stream),
                 (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, facts.SN_MODIFIED });
    return SN_OK;
}

sn_status sn_file_rename(const char *from, const char *to, sn_error *error)
{
    return rename(from, to) == 0 ? SN_OK : sn_fail_to_write(to, error);
}

sn_status sn_file_truncate(FILE *stream, const char *path, int64_t size, sn_error *error)
{
    if (fseeko(stream, 0, SEEK_END) != 0)
        return sn_fail_to_write(path, error);
    /* A file that has the size keeps its date. */
    if (ftello(stream) != size &&
        (ftruncate(fileno(stream), size) != 0 || fseeko(stream, 0, SEEK_END) != 0))
        return sn_fail_to_write(path, error);
    return SN_OK;
}

/* Some file systems cannot sync, and neither can a pipe. */
static bool has_synced(int outcome)
{
    return outcome == 0 || errno == EINVAL || errno == ENOSYS;
}

sn_status sn_file_sync(FILE *stream, const char *path, sn_error *error)
{
    if (fflush(stream) != 0 || ferror(stream) || !has_synced(sn_posix_sync_file(fileno(stream))))
        return sn_fail_to_write(path, error);
    return SN_OK;
}

sn_status sn_files_sync(const char *const *paths, int64_t count, sn_error *error)
{
    const bool syncs_all = count > MOST_SINGLE_SYNCS;
    for (int64_t i = 0; i < count; i++) {
        /* The user may have moved it away by now. */
        const int descriptor = open(paths[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (descriptor < 0)
            continue;
        const bool is_done = has_synced(syncs_all ? sn_posix_sync_file_system(descriptor)
                                                  : sn_posix_sync_file(descriptor));
        const sn_status status = is_done ? SN_OK : sn_fail_to_write(paths[i], error);
        close(descriptor);
        if (status != SN_OK || syncs_all)
            return status;
    }
    return SN_OK;
}

/* ---- Locking ---- */

static bool is_still_at(const char *path, FILE *stream)
{
    struct stat opened, named;
    return fstat(fileno(stream), &opened) == 0 && stat(path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

sn_status sn_file_open_locked(const char *path, sn_lock_kind kind, sn_locked_file *out,
                              sn_error *error)
{
    enum { MOST_ATTEMPTS = 100 };
    *out = (sn_locked_file){ 0 };
    if (sn_file_examine(path).kind == SN_FILE_OTHER)
        return sn_fail(error, SN_IO, "cannot write %s: it is a pipe or a device", path);
    /* The last holder may have removed the file between our opening and locking it. */
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        FILE *stream = fopen(path, "a+be");
        if (!stream)
            return sn_fail_to_write(path, error);
        const bool is_held =
            flock(fileno(stream), kind == SN_LOCK_SHARED ? LOCK_SH : LOCK_EX | LOCK_NB) == 0;
        const bool is_taken = !is_held && errno == EWOULDBLOCK;
        if (!is_taken && (!is_held || is_still_at(path, stream))) {
            *out = (sn_locked_file){ stream, is_held };
            return SN_OK;
        }
        fclose(stream);
        if (is_taken)
            return SN_OK;
    }
    return sn_fail(error, SN_IO, "cannot lock %s: it keeps being replaced", path);
}

bool sn_file_replace_locked(const char *from, const char *to, sn_locked_file *lock)
{
    const bool is_replaced = rename(from, to) == 0;
    fclose(lock->stream);
    *lock = (sn_locked_file){ 0 };
    return is_replaced;
}
