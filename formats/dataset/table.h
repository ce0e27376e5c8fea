/* A delimited text file, split into rows of fields. */
#ifndef SN_DATASET_TABLE_H
#define SN_DATASET_TABLE_H

#include "core/base/arena.h"

typedef struct {
    const char **fields; /* unquoted and trimmed */
    int count;           /* without the empty ones at the end; at least 1 */
    int line;
} sn_table_row;

typedef struct {
    sn_table_row *rows; /* without the empty ones */
    int count;
} sn_table;

/* The separator is the one of comma, semicolon, tab and bar that the most lines hold. With none, a
 * line splits at the space after a picture's name. */
sn_status sn_table_parse(const char *text, sn_arena *arena, sn_table *out, sn_error *error);
const char *sn_table_field(const sn_table_row *row, int column); /* "" past the end */

#endif
