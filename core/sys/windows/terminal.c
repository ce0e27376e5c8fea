#include "core/sys/terminal.h"

#include "core/sys/windows/win32.h"

/* _isatty would also count NUL. A console from before Windows 10 knows no escape sequences, and is
 * written to like a file. */
bool sn_is_terminal(FILE *stream)
{
    DWORD mode = 0;
    return GetConsoleMode(sn_win32_handle_of(stream), &mode) &&
           (stream == stdin || (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING));
}

sn_terminal_size sn_terminal_measure(FILE *stream)
{
    sn_terminal_size size = { .columns = 80, .rows = 24, .cell_width = 10, .cell_height = 20 };
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (GetConsoleScreenBufferInfo(sn_win32_handle_of(stream), &screen)) {
        size.columns = screen.srWindow.Right - screen.srWindow.Left + 1;
        size.rows = screen.srWindow.Bottom - screen.srWindow.Top + 1;
    }
    return size;
}
