/* What a file is, and what a folder holds. */
#include <errno.h>
#include <string.h>
#include <wchar.h>

#include "core/sys/digest.h"
#include "core/sys/windows/win32.h"
#include "core/sys/windows_names.h"

/* From ticks of 100 ns since 1601. Unsigned, as a file's date may be any number. */
static int64_t nanoseconds(LARGE_INTEGER time)
{
    const uint64_t ticks_before_1970 = 116444736000000000;
    return (int64_t)(((uint64_t)time.QuadPart - ticks_before_1970) * 100);
}

static sn_file_id identify(HANDLE file)
{
    sn_file_id id = { 0 };
    FILE_ID_INFO wide;
    BY_HANDLE_FILE_INFORMATION narrow;
    if (GetFileInformationByHandleEx(file, FileIdInfo, &wide, sizeof wide)) {
        uint64_t halves[2]; /* only ReFS uses the second */
        memcpy(halves, &wide.FileId, sizeof halves);
        id = (sn_file_id){ sn_digest_number(wide.VolumeSerialNumber, halves[1]), halves[0] };
    } else if (GetFileInformationByHandle(file, &narrow)) {
        id = (sn_file_id){ narrow.dwVolumeSerialNumber,
                           (uint64_t)narrow.nFileIndexHigh << 32 | narrow.nFileIndexLow };
    }
    if (id.number != 0 && id.number != UINT64_MAX)
        return id;
    /* Some network and cloud drives give every file one number. The path must do then. */
    wchar_t name[SN_WIDE_PATH_MAX];
    const DWORD length = GetFinalPathNameByHandleW(file, name, SN_WIDE_PATH_MAX, VOLUME_NAME_NT);
    if (length < SN_WIDE_PATH_MAX)
        id.number = sn_digest_bytes(0, name, length * sizeof *name);
    return id;
}

sn_file_facts sn_win32_examine(HANDLE file)
{
    FILE_BASIC_INFO basic;
    FILE_STANDARD_INFO standard;
    if (GetFileType(file) != FILE_TYPE_DISK)
        return (sn_file_facts){ .kind = SN_FILE_OTHER };
    if (!GetFileInformationByHandleEx(file, FileBasicInfo, &basic, sizeof basic) ||
        !GetFileInformationByHandleEx(file, FileStandardInfo, &standard, sizeof standard))
        return (sn_file_facts){ .kind = SN_FILE_UNREACHABLE };
    return (sn_file_facts){
        .kind = standard.Directory ? SN_FILE_FOLDER : SN_FILE_REGULAR,
        .id = identify(file),
        .size = standard.EndOfFile.QuadPart,
        .modified = nanoseconds(basic.LastWriteTime),
        .changed = nanoseconds(basic.ChangeTime),
    };
}

/* Symbolic links and junctions are links. OneDrive's placeholders are reparse points too. */
static bool is_link(HANDLE file)
{
    FILE_ATTRIBUTE_TAG_INFO info;
    return GetFileInformationByHandleEx(file, FileAttributeTagInfo, &info, sizeof info) &&
           (info.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
           IsReparseTagNameSurrogate(info.ReparseTag);
}

static HANDLE open_to_examine(const char *path, DWORD flags)
{
    return sn_win32_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING,
                         FILE_FLAG_BACKUP_SEMANTICS | flags);
}

sn_file_facts sn_file_examine(const char *path)
{
    /* Opening a named pipe would use up the connection that its server offers. */
    sn_wide_path wide;
    if (sn_wide_path_make(path, &wide) && wide.is_device)
        return (sn_file_facts){ .kind = SN_FILE_OTHER };
    HANDLE file = open_to_examine(path, FILE_FLAG_OPEN_REPARSE_POINT);
    if (!file) {
        const bool is_missing = errno == ENOENT || errno == EILSEQ;
        return (sn_file_facts){ .kind = is_missing ? SN_FILE_MISSING : SN_FILE_UNREACHABLE };
    }
    const bool leads_on = is_link(file);
    if (leads_on) {
        CloseHandle(file);
        file = open_to_examine(path, 0);
    }
    sn_file_facts facts = { .kind = SN_FILE_UNREACHABLE };
    if (file) {
        facts = sn_win32_examine(file);
        CloseHandle(file);
    }
    facts.is_link = leads_on;
    return facts;
}

bool sn_file_exists(const char *path)
{
    const sn_file_kind kind = sn_file_examine(path).kind;
    return kind != SN_FILE_MISSING && kind != SN_FILE_UNREACHABLE;
}

bool sn_system_read_folder(const char *path, sn_entry_visitor *visit, void *context)
{
    sn_wide_path pattern;
    if (!sn_wide_path_make(path, &pattern))
        return false;
    const bool has_slash = pattern.text[wcslen(pattern.text) - 1] == '\\';
    if (!sn_wide_path_append(&pattern, has_slash ? L"*" : L"\\*"))
        return false;
    WIN32_FIND_DATAW found;
    const HANDLE search = FindFirstFileExW(pattern.text, FindExInfoBasic, &found,
                                           FindExSearchNameMatch, NULL, FIND_FIRST_EX_LARGE_FETCH);
    /* An empty drive does not even hold "." and "..". */
    if (search == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_FILE_NOT_FOUND ? sn_file_exists(path) : sn_win32_fail();
    bool wants_more;
    do {
        char name[3 * MAX_PATH];
        sn_text_narrow(found.cFileName, name, sizeof name);
        const DWORD attributes = found.dwFileAttributes;
        const DWORD special = FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT;
        wants_more = visit(context, name, !(attributes & special),
                           name[0] == '.' || (attributes & FILE_ATTRIBUTE_HIDDEN));
    } while (wants_more && FindNextFileW(search, &found));
    const bool is_read = !wants_more || GetLastError() == ERROR_NO_MORE_FILES || sn_win32_fail();
    FindClose(search);
    return is_read;
}
