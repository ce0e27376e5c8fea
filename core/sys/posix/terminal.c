#include "core/sys/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

bool sn_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

sn_terminal_size sn_terminal_measure(FILE *stream)
{
    sn_terminal_size size = { .columns = 80, .rows = 24, .cell_width = 10, .cell_height = 20 };
    struct winsize window;
    if (ioctl(fileno(stream), TIOCGWINSZ, &window) != 0 || window.ws_col == 0)
        return size;
    size.columns = window.ws_col;
    if (window.ws_row == 0)
        return size;
    size.rows = window.ws_row;
    if (window.ws_xpixel >= window.ws_col && window.ws_ypixel >= window.ws_row) {
        size.cell_width = window.ws_xpixel / window.ws_col;
        size.cell_height = window.ws_ypixel / window.ws_row;
    }
    return size;
}
