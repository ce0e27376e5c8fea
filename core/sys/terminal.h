#ifndef SN_SYS_TERMINAL_H
#define SN_SYS_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

bool sn_is_terminal(FILE *stream);

typedef struct {
    int columns, rows;
    int cell_width, cell_height; /* in pixels */
} sn_terminal_size;

/* What is unknown is taken to be 80 by 24 cells of 10 by 20 pixels. */
sn_terminal_size sn_terminal_measure(FILE *stream);

#endif
