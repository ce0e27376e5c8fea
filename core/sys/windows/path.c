#include <errno.h>
#include <string.h>
#include <wchar.h>

#include "core/sys/windows/win32.h"
#include "core/sys/windows_names.h"

#define VERBATIM L"\\\\?\\"
#define DEVICE L"\\\\.\\"
enum { PREFIX_LENGTH = 4 };

const sn_naming_rules sn_system_naming = { .ignores_case = true, .is_windows = true };

static bool fail_with(int code)
{
    errno = code;
    return false;
}

bool sn_wide_path_append(sn_wide_path *path, const wchar_t *text)
{
    const size_t length = wcslen(path->text), added = wcslen(text);
    if (length + added >= SN_WIDE_PATH_MAX)
        return fail_with(ENAMETOOLONG);
    wmemcpy(path->text + length, text, added + 1);
    return true;
}

/* Reads the path as every Windows program does: "NUL" is a device, and "a." is "a". */
static bool make_usual(const char *path, sn_wide_path *out)
{
    wchar_t given[SN_PATH_MAX], full[SN_WIDE_PATH_MAX];
    if (sn_text_widen(path, given, SN_PATH_MAX) == 0)
        return fail_with(EILSEQ);
    const DWORD length = GetFullPathNameW(given, SN_WIDE_PATH_MAX, full, NULL);
    if (length == 0 || length >= SN_WIDE_PATH_MAX)
        return fail_with(length == 0 ? ENOENT : ENAMETOOLONG);
    out->is_device = wcsncmp(full, DEVICE, PREFIX_LENGTH) == 0;
    if (out->is_device || wcsncmp(full, VERBATIM, PREFIX_LENGTH) == 0) {
        wcscpy(out->text, full);
        return true;
    }
    const bool is_on_server = full[0] == '\\';
    wcscpy(out->text, is_on_server ? VERBATIM L"UNC" : VERBATIM);
    return sn_wide_path_append(out, full + is_on_server);
}

/* Where the first part starts that Windows would not take as it is written, or NULL. */
static const char *find_refused_part(const char *path)
{
    for (const char *at = path + sn_windows_root_length(path); *at; at += strspn(at, "/")) {
        const size_t length = strcspn(at, "/");
        const bool is_dots = length <= 2 && strspn(at, ".") == length;
        if (!is_dots && sn_windows_refuses_name(at, length))
            return at;
        at += length;
    }
    return NULL;
}

/* Other systems can leave a file named "aux.jpg" or "a." on a disk. False if there is none. */
static bool find_as_written(const char *path, const char *refused, sn_wide_path *out)
{
    wchar_t rest[SN_PATH_MAX];
    if (!make_usual(sn_path_format("%.*s./", (int)(refused - path), path).text, out) ||
        out->is_device || sn_text_widen(refused, rest, SN_PATH_MAX) == 0)
        return false;
    for (wchar_t *slash = wcschr(rest, '/'); slash; slash = wcschr(slash, '/'))
        *slash = '\\';
    const bool has_slash = out->text[wcslen(out->text) - 1] == '\\';
    return sn_wide_path_append(out, has_slash ? L"" : L"\\") && sn_wide_path_append(out, rest) &&
           GetFileAttributesW(out->text) != INVALID_FILE_ATTRIBUTES;
}

bool sn_wide_path_make(const char *path, sn_wide_path *out)
{
    if (strlen(path) + 1 >= SN_PATH_MAX)
        return fail_with(ENAMETOOLONG);
    sn_path plain = sn_path_format("%s", strcmp(path, "/dev/null") == 0 ? "NUL" : path);
    sn_windows_use_slashes(plain.text);
    const char *refused = find_refused_part(plain.text);
    if (refused && find_as_written(plain.text, refused, out))
        return true;
    /* After a colon comes the name of a hidden stream inside the file. */
    if (refused && strchr(refused, ':'))
        return fail_with(EILSEQ);
    return make_usual(plain.text, out);
}

bool sn_wide_path_narrow(const wchar_t *wide, char out[SN_PATH_MAX])
{
    if (sn_text_narrow(wide, out, SN_PATH_MAX) == 0)
        return fail_with(ENAMETOOLONG);
    sn_windows_use_slashes(out);
    return true;
}

bool sn_system_resolve(const char *path, char out[SN_PATH_MAX])
{
    const HANDLE file =
        sn_win32_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (!file)
        return false;
    sn_wide_path real;
    const DWORD length = GetFinalPathNameByHandleW(file, real.text, SN_WIDE_PATH_MAX, 0);
    CloseHandle(file);
    /* Some RAM disks and virtual drives cannot say. */
    if ((length == 0 || length >= SN_WIDE_PATH_MAX) && !sn_wide_path_make(path, &real))
        return false;
    if (!sn_wide_path_narrow(real.text, out))
        return false;
    const size_t end = strlen(out);
    if (end > sn_windows_root_length(out) && out[end - 1] == '/')
        out[end - 1] = '\0';
    return true;
}

bool sn_path_follow(const char *path, char out[SN_PATH_MAX])
{
    if (sn_file_examine(path).is_link && sn_system_resolve(path, out))
        return true;
    return snprintf(out, SN_PATH_MAX, "%s", path) < SN_PATH_MAX;
}
