#include "core/sys/process.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <wchar.h>

#include "core/sys/windows/win32.h"
#include "core/sys/windows_names.h"

/* What the console had, or zeros if there is none to write to. */
static struct {
    HANDLE screen;
    DWORD mode;
    UINT code_page;
} console;

void sn_win32_restore_console(void)
{
    if (!console.screen)
        return;
    SetConsoleMode(console.screen, console.mode);
    SetConsoleOutputCP(console.code_page);
}

/* What is still buffered needs the console as it is now. */
static void leave_console(void)
{
    fflush(stdout);
    fflush(stderr);
    sn_win32_restore_console();
}

static BOOL WINAPI leave_console_on_event(DWORD event)
{
    (void)event;
    sn_win32_restore_console();
    return FALSE;
}

static void prepare_console(FILE *stream)
{
    const HANDLE screen = sn_win32_handle_of(stream);
    if (console.screen || !GetConsoleMode(screen, &console.mode))
        return;
    console.screen = screen;
    console.code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    /* Lines end in a bare line feed. */
    SetConsoleMode(screen, (console.mode & ~(DWORD)DISABLE_NEWLINE_AUTO_RETURN) |
                               ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    SetConsoleCtrlHandler(leave_console_on_event, TRUE);
    atexit(leave_console);
}

static void prepare_streams(void)
{
    /* The keyboard stays in text mode, where Ctrl-Z ends it. */
    DWORD mode;
    if (!GetConsoleMode(sn_win32_handle_of(stdin), &mode))
        _setmode(_fileno(stdin), _O_BINARY);
    /* Without a buffer, printf would write to a console byte by byte. */
    FILE *const outputs[] = { stdout, stderr };
    static char buffers[2][1 << 14];
    for (int i = 0; i < 2; i++) {
        _setmode(_fileno(outputs[i]), _O_BINARY);
        setvbuf(outputs[i], buffers[i], _IOFBF, sizeof buffers[i]);
        prepare_console(outputs[i]);
    }
}

bool sn_process_start(int *argc, char ***argv)
{
    /* This also binds what other libraries load by themselves. */
    SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_APPLICATION_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32);
    /* An empty card reader is an error, and no dialog box. */
    SetErrorMode(GetErrorMode() | SEM_FAILCRITICALERRORS);
    prepare_streams();

    /* main's own arguments have been through the system's code page. These stay until the end. */
    const wchar_t *line = GetCommandLineW();
    const size_t length = wcslen(line), most_words = length / 2 + 2, size = 3 * length + 1;
    char **words = malloc(most_words * sizeof *words + size);
    if (!words)
        return false;
    char *text = (char *)(words + most_words);
    sn_text_narrow(line, text, size);
    *argc = sn_windows_split_command_line(text, words);
    *argv = words;
    return true;
}

bool sn_shell_expands_wildcards(void)
{
    return false;
}

uint64_t sn_process_id(void)
{
    return GetCurrentProcessId();
}
