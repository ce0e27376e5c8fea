/* A parsed command line. Values were checked against the table, so reading them cannot fail. */
#ifndef CLI_OPTIONS_OPTIONS_H
#define CLI_OPTIONS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/options/table.h"

typedef struct {
    const option_spec *spec;
    const char *text; /* "" for a switch */
} given_option;

struct cli_options {
    const cli_command *command;
    char *const *operands;
    int operand_count;
    given_option *given; /* in the order typed */
    int given_count;
};

/* `argv[0]` is skipped. Prints what is wrong. Release the options whatever the outcome. */
exit_status options_parse(cli_options *options, const cli_command *command, int argc, char **argv);
void options_release(cli_options *options);

/* `name` is the long name, without dashes. The last of several values wins. An option that this
 * command does not take counts as not given. */
bool options_has(const cli_options *options, const char *name);
const char *options_text(const cli_options *options, const char *name, const char *fallback);
bool options_is(const cli_options *options, const char *name, const char *choice);
int options_int(const cli_options *options, const char *name, int fallback);
double options_number(const cli_options *options, const char *name, double fallback);
/* For VALUE_SEED and VALUE_BYTES. */
uint64_t options_uint64(const cli_options *options, const char *name, uint64_t fallback);
/* The position of a VALUE_CHOICE among the table's words. */
int options_choice(const cli_options *options, const char *name, int fallback);

/* For repeatable options. `options_nth` gives NULL past the last. */
int options_count(const cli_options *options, const char *name);
const char *options_nth(const cli_options *options, const char *name, int index);
/* All of them, and then NULL, in an array to free. NULL when out of memory. */
const char **options_all(const cli_options *options, const char *name);

#endif
