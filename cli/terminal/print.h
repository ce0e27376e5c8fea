/* Talking to the user. Names come from files that strangers made, so nothing is printed that a
 * terminal would obey. Messages go to stderr, one line each, and are safe from any thread. */
#ifndef CLI_TERMINAL_PRINT_H
#define CLI_TERMINAL_PRINT_H

#include <stdio.h>

#include "cli/command.h"
#include "core/base/memory.h"
#include "core/pipeline/messages.h"
#include "core/sys/terminal.h"
#include "formats/text/escape.h"

typedef enum {
    COLOUR_OFF,
    COLOUR_BOLD,
    COLOUR_DIM,
    COLOUR_RED,
    COLOUR_GREEN,
    COLOUR_YELLOW,
} colour_name;

/* Whether it is a terminal that can show colour and redraw a line. */
bool obeys_escapes(FILE *stream);
/* The escape sequence, or "" unless `stream` obeys it and NO_COLOR is unset. */
const char *colour(FILE *stream, colour_name name);

void print_note(const char *format, ...) SN_PRINTF(1, 2);  /* not after print_set_quiet */
void print_guess(const char *format, ...) SN_PRINTF(1, 2); /* a note that -q does not hide */
void print_warning(const char *format, ...) SN_PRINTF(1, 2);
void print_error(const char *format, ...) SN_PRINTF(1, 2);
void print_set_quiet(bool quiet);
bool print_is_quiet(void);
/* The same functions, for the library. */
extern const sn_messages terminal_messages;

/* These print an error and return the status to exit with. */
exit_status usage_error(const char *format, ...) SN_PRINTF(1, 2);
/* SN_BAD_ARGUMENT is wrong usage, and anything else EXIT_CANNOT_RUN. */
exit_status report_error(const sn_error *error);
exit_status report_no_memory(void);

#endif
