/* A delimited text file, split into rows of fields. */
#ifndef SN_DATASET_TABLE_H
#define SN_DATASET_TABLE_H

#include "core/base/arena.h"

typedef struct {
    const char **fields; /* unquoted and trimmed */
    int count;           /* without the empty ones at the end; at least 1 */
    int line;
} sn_csv_row;

typedef struct {
    sn_csv_row *rows; /* without the empty ones */
    int count;
} sn_csv;

/* The separator is the one of comma, semicolon, tab and bar that the most lines hold. With none, a
 * line splits at the space after an image's name. */
sn_status sn_csv_parse(const char *text, sn_arena *arena, sn_csv *out, sn_error *error);
const char *sn_csv_field(const sn_csv_row *row, int column); /* "" past the end */

#endif
