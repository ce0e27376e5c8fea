/* Reports: facts, tables and checks, written as text, JSON, Markdown or JUnit XML.
 * Conventions are in sennet.h. */
#ifndef SN_REPORT_REPORT_H
#define SN_REPORT_REPORT_H

#include <stdio.h>

#include "core/base/arena.h"

/* ---- Cells ---- */

typedef enum {
    SN_CELL_EMPTY, /* null in JSON */
    SN_CELL_TEXT,
    SN_CELL_FLAG,
    SN_CELL_INTEGER,
    SN_CELL_NUMBER,
    SN_CELL_PERCENT, /* a share: 0..1 in JSON */
    SN_CELL_BYTES,
    SN_CELL_SHAPE,
} sn_cell_kind;

/* One value. Its kind says how people see it; JSON holds it in full. */
typedef struct {
    sn_cell_kind kind;
    int decimals; /* negative for three significant digits */
    union {
        const char *text;
        int64_t integer;
        double number;
        const sn_port *port;
    };
} sn_cell;

sn_cell sn_cell_empty(void);
sn_cell sn_cell_text(const char *text); /* empty for NULL */
sn_cell sn_cell_flag(bool flag);
sn_cell sn_cell_integer(int64_t integer);
sn_cell sn_cell_number(double number, int decimals);
sn_cell sn_cell_percent(double share);
sn_cell sn_cell_bytes(uint64_t bytes);
sn_cell sn_cell_shape(const sn_port *port); /* empty where the rank is unknown */

/* ---- Building ---- */

typedef struct {
    const char *name;
    bool passed;
    const char *message; /* what was found; may be NULL */
    double seconds;
} sn_check;

/* Zero it and fill in the first line, and clear its arena at the end. It copies what is added, but
 * for keys, labels and columns, which must outlive it. Its text may hold any byte. Running out of
 * memory while adding is reported on writing. */
typedef struct {
    const char *command, *subject; /* the test suite in JUnit, and what was examined or NULL */

    sn_arena arena;
    struct sn_section *sections;
    int section_count;
    sn_check *checks;
    int check_count, failed_count;
} sn_report;

/* Throughout, a `key` is a name in JSON and a `label` is what people read. Without the one, a thing
 * is left out of JSON; without the other, it is left out of text and Markdown. */
void sn_report_add_fact(sn_report *report, const char *key, const char *label, sn_cell value);

/* The value of a numeric fact. False if there is none. */
bool sn_report_figure(const sn_report *report, const char *key, double *out);

typedef struct {
    const char *key, *label;
} sn_column;

/* In JSON a table is an array of objects. Rows go to the newest table, with a cell for each
 * column. People are not shown a table without rows. */
void sn_report_add_table(sn_report *report, const char *key, const char *label,
                         const sn_column *columns, int column_count);
/* A table that in JSON is one object, whose names come from the first column. Their values are
 * the second column if there is no other, else objects. */
void sn_report_add_dictionary(sn_report *report, const char *key, const char *label,
                              const sn_column *columns, int column_count);
void sn_report_add_row(sn_report *report, const sn_cell *cells);

/* JSON goes by keys alone. */
typedef enum {
    SN_FOR_ALL,
    SN_FOR_TERMINAL, /* text */
    SN_FOR_FILES,    /* Markdown and HTML */
} sn_audience;

/* Shows the newest fact or table to only one kind of reader. */
void sn_report_keep_for(sn_report *report, sn_audience audience);

void sn_report_add_check(sn_report *report, sn_check check);
void sn_report_add_verdict(sn_report *report, const char *name, bool passed, const char *format,
                           ...) SN_PRINTF(4, 5);
int sn_report_passed_count(const sn_report *report);

/* ---- Writing ---- */

typedef enum {
    SN_REPORT_TEXT,
    SN_REPORT_JSON,
    SN_REPORT_MARKDOWN,
    SN_REPORT_JUNIT,
} sn_report_format;

sn_status sn_report_write(const sn_report *report, sn_report_format format, FILE *stream,
                          sn_error *error);
/* One line of text, "FAIL name: message" or "ok   name: message", to show a check as it ends. */
void sn_check_write(sn_check check, FILE *stream);

/* Whether the file holds tensors, labels, results or the like, and not an earlier report. */
bool sn_file_holds_data(const char *path);

#endif
