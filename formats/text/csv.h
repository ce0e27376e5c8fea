/* Delimited text as rows of fields, through libcsv. */
#ifndef SN_TEXT_CSV_H
#define SN_TEXT_CSV_H

#include <csv.h>

#include "core/base/arena.h"

typedef struct {
    char **fields; /* unquoted and trimmed */
    int count;
    int line; /* on which it starts */
} sn_csv_row;

/* Lines are given one by one, as callers know which of them are comments or titles. */
typedef struct {
    sn_csv_row *rows; /* the empty ones too */
    int count;

    sn_arena *arena;
    struct csv_parser parser;
    sn_csv_row open_row;
} sn_csv;

/* The rows live in `arena`. */
void sn_csv_begin(sn_csv *csv, sn_arena *arena, char separator);
/* `text` has no line break. The row goes on in the next line if a quote is still open. */
void sn_csv_add_line(sn_csv *csv, const char *text, size_t length, int number);
/* Must be called. It refuses a quote that is never closed, but keeps that last row. */
sn_status sn_csv_end(sn_csv *csv, sn_error *error);

/* The fields of one line. None if memory runs out. */
sn_csv_row sn_csv_split(sn_arena *arena, const char *line, char separator);
char *sn_csv_field(const sn_csv_row *row, int column); /* or NULL */

#endif
