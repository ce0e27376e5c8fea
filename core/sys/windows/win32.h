/* What the files of this folder share: windows.h, wide paths and error codes. */
#ifndef SN_SYS_WINDOWS_WIN32_H
#define SN_SYS_WINDOWS_WIN32_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "core/sys/system.h"

/* As on POSIX, a file that is open here may still be written, renamed and removed by others. */
#define SN_SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* Leaves room for the current folder before a relative path. */
enum { SN_WIDE_PATH_MAX = 2 * SN_PATH_MAX };

typedef struct {
    wchar_t text[SN_WIDE_PATH_MAX];
    bool is_device; /* NUL, CON or a named pipe */
} sn_wide_path;

/* The absolute \\?\ form, which is not limited to 260 characters. These set errno if they fail. */
bool sn_wide_path_make(const char *path, sn_wide_path *out);
bool sn_wide_path_append(sn_wide_path *path, const wchar_t *text);
/* With slashes, and without the \\?\. */
bool sn_wide_path_narrow(const wchar_t *wide, char out[SN_PATH_MAX]);

/* Sets errno from GetLastError, and returns false. */
bool sn_win32_fail(void);
/* Whether to try again after a failure, having waited a moment: a virus scanner or an indexer
 * opens each new file briefly. Count `attempt` from 0. */
bool sn_win32_wait_for_sharer(int attempt);

/* CreateFileW, which also knows /dev/stdin and its like. NULL, with errno set, on failure. */
HANDLE sn_win32_open(const char *path, DWORD access, DWORD disposition, DWORD flags);
/* Takes over the handle, even if it fails. `mode` is fopen's. */
FILE *sn_win32_stream_over(HANDLE file, const char *mode);
HANDLE sn_win32_handle_of(FILE *stream);
sn_file_facts sn_win32_examine(HANDLE file);

/* Undoes what sn_process_start did to the console, which outlives the program. */
void sn_win32_restore_console(void);
/* Whether the process may use the processors of every group. */
bool sn_win32_has_all_processors(void);

#endif
