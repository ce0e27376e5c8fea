#include "core/sys/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

bool sn_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

int sn_terminal_width(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}
