#include "core/sys/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <string.h>

enum { DISK_QUOTA_EXCEEDED = 1295 }; /* newer than MinGW's headers */

static int errno_of(DWORD code)
{
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_BAD_PATHNAME:
        return ENOENT;
    case ERROR_INVALID_NAME:
        return EILSEQ;
    case ERROR_ACCESS_DENIED:
    case ERROR_NETWORK_ACCESS_DENIED:
    case ERROR_LOGON_FAILURE:
    case ERROR_PRIVILEGE_NOT_HELD:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
    case ERROR_PIPE_BUSY:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case DISK_QUOTA_EXCEEDED:
        return ENOSPC;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    case ERROR_NOT_READY:
        return ENODEV;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_TOO_MANY_OPEN_FILES:
        return EMFILE;
    case ERROR_NOT_SAME_DEVICE:
        return EXDEV;
    case ERROR_CANT_RESOLVE_FILENAME:
        return ELOOP;
    case ERROR_INVALID_PARAMETER:
        return EINVAL;
    case ERROR_INVALID_FUNCTION:
    case ERROR_NOT_SUPPORTED:
        return ENOSYS;
    default:
        return EIO;
    }
}

bool sn_win32_fail(void)
{
    errno = errno_of(GetLastError());
    return false;
}

bool sn_win32_wait_for_sharer(int attempt)
{
    enum { MOST_WAITS = 10 }; /* a second in all */
    if (attempt >= MOST_WAITS || GetLastError() != ERROR_SHARING_VIOLATION)
        return false;
    Sleep(1U << attempt);
    return true;
}

static HANDLE standard_handle_named(const char *path)
{
    if (strcmp(path, "/dev/stdin") == 0)
        return GetStdHandle(STD_INPUT_HANDLE);
    if (strcmp(path, "/dev/stdout") == 0)
        return GetStdHandle(STD_OUTPUT_HANDLE);
    return strcmp(path, "/dev/stderr") == 0 ? GetStdHandle(STD_ERROR_HANDLE) : NULL;
}

/* Windows says only that access to a folder is denied, and that a name which is too long is bad. */
static void explain_failure(const char *path, const sn_wide_path *wide, DWORD disposition)
{
    enum { LONGEST_NAME = 255 };
    sn_win32_fail();
    const DWORD attributes = errno == EACCES ? GetFileAttributesW(wide->text) : 0;
    if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY))
        errno = EISDIR;
    else if (errno == EILSEQ && strlen(path) > LONGEST_NAME && !strpbrk(path, "*?\"<>|"))
        errno = ENAMETOOLONG;
    else if (errno == EILSEQ && disposition == OPEN_EXISTING)
        errno = ENOENT;
}

HANDLE sn_win32_open(const char *path, DWORD access, DWORD disposition, DWORD flags)
{
    HANDLE file = standard_handle_named(path);
    if (file) {
        const HANDLE self = GetCurrentProcess();
        if (DuplicateHandle(self, file, self, &file, 0, FALSE, DUPLICATE_SAME_ACCESS))
            return file;
        sn_win32_fail();
        return NULL;
    }
    sn_wide_path wide;
    if (!sn_wide_path_make(path, &wide))
        return NULL;
    if (wide.is_device)
        disposition = OPEN_EXISTING;
    int attempt = 0;
    do
        file = CreateFileW(wide.text, access, SN_SHARE_ALL, NULL, disposition, flags, NULL);
    while (file == INVALID_HANDLE_VALUE && sn_win32_wait_for_sharer(attempt++));
    if (file != INVALID_HANDLE_VALUE)
        return file;
    explain_failure(path, &wide, disposition);
    return NULL;
}

FILE *sn_win32_stream_over(HANDLE file, const char *mode)
{
    if (!file)
        return NULL;
    const int flags = _O_BINARY | _O_NOINHERIT | (mode[0] == 'a' ? _O_APPEND : 0);
    const int descriptor = _open_osfhandle((intptr_t)file, flags);
    const char binary_mode[] = { mode[0], 'b', strchr(mode, '+') ? '+' : '\0', '\0' };
    FILE *stream = descriptor >= 0 ? _fdopen(descriptor, binary_mode) : NULL;
    if (stream)
        return stream;
    if (descriptor >= 0)
        _close(descriptor);
    else
        CloseHandle(file);
    errno = EMFILE;
    return NULL;
}

HANDLE sn_win32_handle_of(FILE *stream)
{
    return (HANDLE)_get_osfhandle(_fileno(stream));
}
