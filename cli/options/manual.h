/* The man page and the shells' completions. The build installs them, and `sennet help man`,
 * `sennet help bash` and `sennet help zsh` print them. */
#ifndef CLI_OPTIONS_MANUAL_H
#define CLI_OPTIONS_MANUAL_H

#include <stdio.h>

void manual_print_man_page(FILE *out);
void manual_print_bash_completion(FILE *out);
void manual_print_zsh_completion(FILE *out);

#endif
