#include "cli/terminal/print.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/sys/environment.h"

const sn_messages terminal_messages = { print_note, print_guess, print_warning, print_error };

static bool notes_are_hidden;

bool obeys_escapes(FILE *stream)
{
    const char *terminal = sn_environment_get("TERM");
    return sn_is_terminal(stream) && !(terminal && strcmp(terminal, "dumb") == 0);
}

const char *colour(FILE *stream, colour_name name)
{
    static const char *const sequences[] = {
        [COLOUR_OFF] = "\033[0m",  [COLOUR_BOLD] = "\033[1m",   [COLOUR_DIM] = "\033[2m",
        [COLOUR_RED] = "\033[31m", [COLOUR_GREEN] = "\033[32m", [COLOUR_YELLOW] = "\033[33m",
    };
    const char *refusal = sn_environment_get("NO_COLOR");
    return obeys_escapes(stream) && !(refusal && *refusal) ? sequences[name] : "";
}

static SN_PRINTF(3, 0) void print_message(const char *kind, colour_name tint, const char *format,
                                          va_list arguments)
{
    char message[8192];
    vsnprintf(message, sizeof message, format, arguments);
    /* Windows has no line buffering, so a result that came first may still be waiting. */
    if (sn_is_terminal(stdout))
        fflush(stdout);
    flockfile(stderr);
    /* A progress bar may be on this line. */
    if (obeys_escapes(stderr))
        fputs("\r\033[K", stderr);
    fprintf(stderr, "sennet: %s%s%s", colour(stderr, tint), kind, colour(stderr, COLOUR_OFF));
    sn_text_write_plain(stderr, message);
    fputc('\n', stderr);
    fflush(stderr);
    funlockfile(stderr);
}

void print_set_quiet(bool quiet)
{
    notes_are_hidden = quiet;
}

bool print_is_quiet(void)
{
    return notes_are_hidden;
}

void print_note(const char *format, ...)
{
    if (notes_are_hidden)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_message("", COLOUR_OFF, format, arguments);
    va_end(arguments);
}

void print_guess(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("", COLOUR_OFF, format, arguments);
    va_end(arguments);
}

void print_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("warning: ", COLOUR_YELLOW, format, arguments);
    va_end(arguments);
}

void print_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("error: ", COLOUR_RED, format, arguments);
    va_end(arguments);
}

exit_status usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("error: ", COLOUR_RED, format, arguments);
    va_end(arguments);
    return EXIT_USAGE;
}

exit_status report_error(const sn_error *error)
{
    print_error("%s", error->message);
    return error->status == SN_BAD_ARGUMENT ? EXIT_USAGE : EXIT_CANNOT_RUN;
}

exit_status report_no_memory(void)
{
    print_error("out of memory");
    return EXIT_CANNOT_RUN;
}
