/* Making, moving and removing the names of files, also while they are open. NTFS does that as
 * POSIX does since Windows 10. Elsewhere an open file keeps its name, so it is first moved aside.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <wchar.h>

#include "core/sys/windows/win32.h"
#include "core/sys/windows_names.h"

/* These are newer than MinGW's headers. The flags mean the same for both classes. */
enum { DISPOSITION_INFO_EX = 21, RENAME_INFO_EX = 22 };
enum { DELETE_OR_REPLACE = 1, POSIX_SEMANTICS = 2 };

typedef struct {
    DWORD flags;
    HANDLE folder;
    DWORD name_bytes;
    wchar_t name[SN_WIDE_PATH_MAX];
} rename_request;

static bool rename_handle(HANDLE file, const sn_wide_path *to, DWORD flags)
{
    rename_request request = { .flags = flags };
    request.name_bytes = (DWORD)(wcslen(wcscpy(request.name, to->text)) * sizeof(wchar_t));
    const int kind = flags & POSIX_SEMANTICS ? RENAME_INFO_EX : FileRenameInfo;
    const size_t size = offsetof(rename_request, name) + request.name_bytes + sizeof(wchar_t);
    return SetFileInformationByHandle(file, kind, &request, (DWORD)size);
}

/* A hidden name in the same folder, which no other thread or process uses. */
static bool name_aside(const sn_wide_path *path, sn_wide_path *out)
{
    static atomic_uint count;
    char name[64];
    wchar_t wide[64];
    snprintf(name, sizeof name, ".sennet-%lx-%x.gone", GetCurrentProcessId(), count++);
    sn_text_widen(name, wide, sizeof name);
    *out = *path;
    wcsrchr(out->text, '\\')[1] = '\0';
    return sn_wide_path_append(out, wide);
}

static HANDLE open_to_move(const char *path, DWORD flags)
{
    return sn_win32_open(path, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT | flags);
}

bool sn_system_remove(const char *path)
{
    const HANDLE file = open_to_move(path, FILE_FLAG_DELETE_ON_CLOSE);
    if (!file) {
        errno = errno == EILSEQ ? ENOENT : errno;
        return false;
    }
    DWORD flags = DELETE_OR_REPLACE | POSIX_SEMANTICS;
    sn_wide_path wide, aside;
    if (!SetFileInformationByHandle(file, (int)DISPOSITION_INFO_EX, &flags, sizeof flags) &&
        sn_wide_path_make(path, &wide) && name_aside(&wide, &aside))
        rename_handle(file, &aside, 0);
    CloseHandle(file);
    return true;
}

/* For a file in the way that is open or mapped. If the second step fails, the first is undone. */
static bool replace_in_two_steps(HANDLE file, const char *to, const sn_wide_path *wide)
{
    sn_wide_path aside;
    const HANDLE old = name_aside(wide, &aside) ? open_to_move(to, 0) : NULL;
    if (!old)
        return false;
    const bool is_aside = rename_handle(old, &aside, 0) || sn_win32_fail();
    const bool is_replaced = is_aside && (rename_handle(file, wide, 0) || sn_win32_fail());
    if (is_aside && !is_replaced)
        rename_handle(old, wide, 0);
    CloseHandle(old);
    if (is_replaced)
        DeleteFileW(aside.text);
    return is_replaced;
}

static bool replace(HANDLE file, const char *to)
{
    sn_wide_path wide;
    if (!sn_wide_path_make(to, &wide))
        return false;
    if (rename_handle(file, &wide, DELETE_OR_REPLACE | POSIX_SEMANTICS) ||
        rename_handle(file, &wide, DELETE_OR_REPLACE))
        return true;
    sn_win32_fail();
    const DWORD attributes = GetFileAttributesW(wide.text);
    if (attributes == INVALID_FILE_ATTRIBUTES || (attributes & FILE_ATTRIBUTE_READONLY))
        return false;
    return (errno == EACCES || errno == EBUSY) && replace_in_two_steps(file, to, &wide);
}

sn_status sn_file_rename(const char *from, const char *to, sn_error *error)
{
    const HANDLE file = open_to_move(from, FILE_FLAG_BACKUP_SEMANTICS);
    const sn_status status = file && replace(file, to) ? SN_OK : sn_fail_to_write(to, error);
    if (file)
        CloseHandle(file);
    return status;
}

bool sn_file_replace_locked(const char *from, const char *to, sn_locked_file *lock)
{
    sn_wide_path wide;
    const HANDLE file = sn_wide_path_make(to, &wide) ? open_to_move(from, 0) : NULL;
    bool is_replaced = file && rename_handle(file, &wide, DELETE_OR_REPLACE | POSIX_SEMANTICS);
    fclose(lock->stream);
    *lock = (sn_locked_file){ 0 };
    if (!file)
        return false;
    /* This kind of renaming fails while anyone has `to` open, which stands in for the lock. */
    if (!is_replaced)
        is_replaced = rename_handle(file, &wide, DELETE_OR_REPLACE);
    CloseHandle(file);
    return is_replaced;
}

bool sn_system_make_folder(const char *path)
{
    sn_wide_path wide;
    if (!sn_wide_path_make(path, &wide))
        return false;
    if (wide.is_device) {
        errno = EILSEQ;
        return false;
    }
    /* A folder that exists may be refused for another reason first, such as a lack of rights. */
    return GetFileAttributesW(wide.text) != INVALID_FILE_ATTRIBUTES ||
           CreateDirectoryW(wide.text, NULL) || GetLastError() == ERROR_ALREADY_EXISTS ||
           sn_win32_fail();
}

void sn_folder_remove_if_empty(const char *path)
{
    /* A junction would go whatever it leads to. */
    sn_wide_path wide;
    if (!sn_file_examine(path).is_link && sn_wide_path_make(path, &wide))
        RemoveDirectoryW(wide.text);
}

bool sn_file_link(const char *target, const char *path)
{
    enum { ALLOW_UNPRIVILEGED = 2 }; /* in Developer Mode */
    sn_wide_path wide;
    wchar_t wide_target[SN_PATH_MAX];
    errno = EILSEQ;
    if (sn_text_widen(target, wide_target, SN_PATH_MAX) == 0 || !sn_wide_path_make(path, &wide))
        return false;
    for (wchar_t *slash = wcschr(wide_target, '/'); slash; slash = wcschr(slash, '/'))
        *slash = '\\';
    if (!CreateSymbolicLinkW(wide.text, wide_target, ALLOW_UNPRIVILEGED))
        return sn_win32_fail();
    /* Wine reports success without making one. */
    errno = ENOSYS;
    return GetFileAttributesW(wide.text) != INVALID_FILE_ATTRIBUTES;
}
