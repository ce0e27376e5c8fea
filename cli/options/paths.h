/* Paths as Windows users type them, with backslashes and wildcards. Elsewhere nothing changes. */
#ifndef CLI_OPTIONS_PATHS_H
#define CLI_OPTIONS_PATHS_H

#include "cli/options/options.h"

/* Rewrites an option's value in place, if it is a path. */
void paths_settle_value(const option_spec *spec, char *text);
/* Fails only for lack of memory. */
bool paths_settle_operands(cli_options *options);

#endif
