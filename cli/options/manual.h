/* What `sennet help man|markdown|bash|zsh` prints. The build installs all but the Markdown. */
#ifndef CLI_OPTIONS_MANUAL_H
#define CLI_OPTIONS_MANUAL_H

#include <stdio.h>

void manual_print_man_page(FILE *out);
void manual_print_markdown(FILE *out);
void manual_print_bash_completion(FILE *out);
void manual_print_zsh_completion(FILE *out);

#endif
