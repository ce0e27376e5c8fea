#ifndef SN_SYS_TERMINAL_H
#define SN_SYS_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

bool sn_is_terminal(FILE *stream);
int sn_terminal_width(FILE *stream); /* 80 if it is unknown */

#endif
