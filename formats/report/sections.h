/* What a report holds, for its writers. */
#ifndef SN_REPORT_SECTIONS_H
#define SN_REPORT_SECTIONS_H

#include "formats/report/report.h"

typedef enum {
    SN_SECTION_FACT, /* one cell */
    SN_SECTION_TABLE,
    SN_SECTION_DICTIONARY,
} sn_section_kind;

typedef struct sn_section {
    sn_section_kind kind;
    const char *key, *label;
    const sn_column *columns;
    int column_count;
    const sn_cell **rows;
    int64_t row_count;
    sn_audience audience;
} sn_section;

/* Each writer may allocate from `scratch`, whose failure the caller notices. */
void sn_report_write_text(const sn_report *report, sn_arena *scratch, FILE *stream);
void sn_report_write_markdown(const sn_report *report, sn_arena *scratch, FILE *stream);
void sn_report_write_junit(const sn_report *report, sn_arena *scratch, FILE *stream);
void sn_report_write_json(const sn_report *report, FILE *stream);

void sn_report_write_html_summary(const sn_report *report, sn_arena *scratch, FILE *stream);
void sn_report_write_html_tables(const sn_report *report, sn_arena *scratch, FILE *stream);

/* A table's cell as people read it. The heading is row -1. */
const char *sn_table_text(const sn_section *table, int64_t row, int column, sn_arena *scratch);
/* Whether people get to see it, and not only JSON. */
bool sn_section_is_shown(const sn_section *section, sn_audience audience);
bool sn_column_is_numeric(const sn_section *table, int column);
/* A cell as people read it, not yet escaped. Never NULL. */
const char *sn_cell_format(sn_cell cell, sn_arena *scratch);

#endif
