/* Opening, reading, syncing and locking files. */
#include "core/sys/files.h"

#include <errno.h>
#include <string.h>

#include "core/sys/windows/win32.h"

/* Appending without the right to write elsewhere is atomic between processes. */
#define APPEND_ONLY (FILE_GENERIC_WRITE & ~(DWORD)FILE_WRITE_DATA)
/* Past this many, the drive's cache is emptied only once. */
#define MOST_SINGLE_SYNCS 32

FILE *sn_file_open(const char *path, const char *mode)
{
    DWORD access = mode[0] == 'r' ? GENERIC_READ : GENERIC_WRITE;
    if (strchr(mode, '+'))
        access = GENERIC_READ | GENERIC_WRITE;
    DWORD disposition = mode[0] == 'r' ? OPEN_EXISTING : OPEN_ALWAYS;
    if (mode[0] == 'w')
        disposition = strchr(mode, 'x') ? CREATE_NEW : CREATE_ALWAYS;
    return sn_win32_stream_over(sn_win32_open(path, access, disposition, 0), mode);
}

sn_status sn_file_open_input(const char *path, FILE **out, sn_error *error)
{
    /* Reading the console would wait for the keyboard. */
    DWORD mode;
    *out = sn_file_open(path, "rb");
    if (!*out)
        return sn_fail(error, SN_IO, "cannot open: %s", strerror(errno));
    if (!GetConsoleMode(sn_win32_handle_of(*out), &mode))
        return SN_OK;
    fclose(*out);
    *out = NULL;
    return sn_fail(error, SN_IO, "it is the console, not a file");
}

/* A pipe here has a writer or cannot be opened, so reads wait, and a short one is the last. */
sn_status sn_file_await_more(FILE *stream, bool *has_ended, sn_error *error)
{
    *has_ended = !ferror(stream);
    return *has_ended ? SN_OK : sn_fail(error, SN_IO, "cannot read: %s", strerror(errno));
}

/* Windows reads ahead only in a file that is being read. */
void sn_file_prefetch(const char *path)
{
    (void)path;
}

void sn_files_raise_limit(void)
{
    enum { MOST_STREAMS_OF_THE_C_LIBRARY = 2048 };
    _setmaxstdio(MOST_STREAMS_OF_THE_C_LIBRARY);
}

sn_status sn_file_copy_to(const char *path, FILE *stream, sn_error *error)
{
    FILE *source = sn_file_open(path, "rb");
    FILETIME modified;
    bool is_read = source && (GetFileTime(sn_win32_handle_of(source), NULL, NULL, &modified) ||
                              sn_win32_fail());
    char block[1 << 16];
    while (is_read && !feof(source) && !ferror(stream)) {
        fwrite(block, 1, fread(block, 1, sizeof block, source), stream);
        is_read = !ferror(source);
    }
    const int cause = errno;
    if (source)
        fclose(source);
    if (!is_read)
        return sn_fail(error, SN_BAD_FILE, "cannot copy %s: %s", path, strerror(cause));
    if (fflush(stream) == 0)
        SetFileTime(sn_win32_handle_of(stream), NULL, NULL, &modified);
    return SN_OK;
}

sn_status sn_file_truncate(FILE *stream, const char *path, int64_t size, sn_error *error)
{
    if (fseeko(stream, 0, SEEK_END) != 0)
        return sn_fail_to_write(path, error);
    /* A file that has the size keeps its date. */
    if (ftello(stream) == size)
        return SN_OK;
    FILE_END_OF_FILE_INFO end = { .EndOfFile.QuadPart = size };
    const bool is_cut = SetFileInformationByHandle(sn_win32_handle_of(stream), FileEndOfFileInfo,
                                                   &end, sizeof end) ||
                        sn_win32_fail();
    return is_cut && fseeko(stream, 0, SEEK_END) == 0 ? SN_OK : sn_fail_to_write(path, error);
}

/* ---- Syncing ---- */

/* Some file systems cannot sync, and for a pipe it would mean waiting for the reader. */
static bool sync_handle(HANDLE file)
{
    if (GetFileType(file) != FILE_TYPE_DISK || FlushFileBuffers(file))
        return true;
    sn_win32_fail();
    return errno == EINVAL || errno == ENOSYS;
}

sn_status sn_file_sync(FILE *stream, const char *path, sn_error *error)
{
    if (fflush(stream) != 0 || ferror(stream) || !sync_handle(sn_win32_handle_of(stream)))
        return sn_fail_to_write(path, error);
    return SN_OK;
}

/* Writes a file as far as the drive's cache. False if this system or drive cannot stop there. */
static bool send_to_drive(HANDLE file)
{
    enum { NO_SYNC = 2 };
    typedef LONG WINAPI flusher(HANDLE, ULONG flags, void *, ULONG, ULONG_PTR outcome[2]);
    flusher *flush = (flusher *)(void (*)(void))GetProcAddress(GetModuleHandleW(L"ntdll.dll"),
                                                               "NtFlushBuffersFileEx");
    ULONG_PTR outcome[2];
    return flush && flush(file, NO_SYNC, NULL, 0, outcome) == 0;
}

sn_status sn_files_sync(const char *const *paths, int64_t count, sn_error *error)
{
    HANDLE last = NULL;
    const char *last_path = NULL;
    bool is_done = true;
    for (int64_t i = 0; i < count && is_done; i++) {
        /* The user may have moved it away by now. */
        const HANDLE file = sn_win32_open(paths[i], GENERIC_WRITE, OPEN_EXISTING, 0);
        if (!file)
            continue;
        if (last)
            CloseHandle(last);
        last = file;
        last_path = paths[i];
        is_done = (count > MOST_SINGLE_SYNCS && send_to_drive(file)) || sync_handle(file);
    }
    if (is_done && last && count > MOST_SINGLE_SYNCS)
        is_done = sync_handle(last);
    const sn_status status = is_done ? SN_OK : sn_fail_to_write(last_path, error);
    if (last)
        CloseHandle(last);
    return status;
}

/* ---- Locking ---- */

/* A lock here also stops reads and writes, so it is put on a byte that no file reaches. */
static bool take_lock(HANDLE file, sn_lock_kind kind)
{
    OVERLAPPED place = { .OffsetHigh = INT32_MAX / 2 };
    const DWORD flags =
        kind == SN_LOCK_SHARED ? 0 : LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY;
    return LockFileEx(file, flags, 0, 1, 0, &place);
}

static bool is_still_at(const char *path, HANDLE file)
{
    const sn_file_facts named = sn_file_examine(path);
    return named.kind == SN_FILE_REGULAR && sn_file_ids_equal(named.id, sn_win32_examine(file).id);
}

sn_status sn_file_open_locked(const char *path, sn_lock_kind kind, sn_locked_file *out,
                              sn_error *error)
{
    enum { MOST_ATTEMPTS = 100 };
    *out = (sn_locked_file){ 0 };
    if (sn_file_examine(path).kind == SN_FILE_OTHER)
        return sn_fail(error, SN_IO, "cannot write %s: it is a pipe or a device", path);
    const DWORD access = GENERIC_READ | (kind == SN_LOCK_SHARED ? APPEND_ONLY : GENERIC_WRITE);
    /* The last holder may have removed the file between our opening and locking it. */
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        const HANDLE file = sn_win32_open(path, access, OPEN_ALWAYS, 0);
        if (!file)
            return sn_fail_to_write(path, error);
        const bool is_held = take_lock(file, kind);
        const bool is_taken = !is_held && GetLastError() == ERROR_LOCK_VIOLATION;
        if (!is_taken && (!is_held || is_still_at(path, file))) {
            *out = (sn_locked_file){ sn_win32_stream_over(file, "a+"), is_held };
            return out->stream ? SN_OK : sn_fail_to_write(path, error);
        }
        CloseHandle(file);
        if (is_taken)
            return SN_OK;
    }
    return sn_fail(error, SN_IO, "cannot lock %s: it keeps being replaced", path);
}
