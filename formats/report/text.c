/* A report as aligned text, for a terminal. */
#include "core/base/numbers.h"
#include "formats/report/sections.h"
#include "formats/text/escape.h"

/* One long name should not push every other row aside. */
#define WIDEST_COLUMN 60

typedef struct {
    int width;
    bool right_aligned;
} column_layout;

static void write_text_row(const sn_section *table, int64_t row, const column_layout *layouts,
                           sn_arena *scratch, FILE *stream)
{
    int spaces = 0; /* owed, and dropped at the end of the line */
    for (int column = 0; column < table->column_count; column++) {
        if (!table->columns[column].label)
            continue;
        const char *text = sn_table_text(table, row, column, scratch);
        const int spare = (int)sn_max(0, layouts[column].width - sn_text_write_plain(NULL, text));
        fprintf(stream, "%*s", spaces + 2 + (layouts[column].right_aligned ? spare : 0), "");
        sn_text_write_plain(stream, text);
        spaces = layouts[column].right_aligned ? 0 : spare;
    }
    fputc('\n', stream);
}

static void write_text_table(const sn_section *table, sn_arena *scratch, FILE *stream)
{
    column_layout *layouts = sn_arena_array(scratch, table->column_count, sizeof *layouts);
    if (!layouts)
        return;
    for (int column = 0; column < table->column_count; column++) {
        if (!table->columns[column].label)
            continue;
        int64_t width = 0;
        for (int64_t row = -1; row < table->row_count; row++)
            width = sn_max(width,
                           sn_text_write_plain(NULL, sn_table_text(table, row, column, scratch)));
        layouts[column].width = (int)sn_min(width, WIDEST_COLUMN);
        layouts[column].right_aligned = sn_column_is_numeric(table, column);
    }
    fprintf(stream, "%s\n", table->label);
    for (int64_t row = -1; row < table->row_count; row++)
        write_text_row(table, row, layouts, scratch, stream);
}

void sn_check_write(sn_check check, FILE *stream)
{
    fputs(check.passed ? "ok   " : "FAIL ", stream);
    sn_text_write_plain(stream, check.name);
    if (check.message) {
        fputs(": ", stream);
        sn_text_write_plain(stream, check.message);
    }
    fputc('\n', stream);
}

void sn_report_write_text(const sn_report *report, sn_arena *scratch, FILE *stream)
{
    const sn_section *end = report->sections + report->section_count, *previous = NULL;
    int label_width = 0;
    for (const sn_section *section = report->sections; section < end; section++)
        if (sn_section_is_shown(section, SN_FOR_TERMINAL) && section->kind == SN_SECTION_FACT)
            label_width = (int)sn_max(label_width, sn_text_write_plain(NULL, section->label));

    for (const sn_section *section = report->sections; section < end; section++) {
        if (!sn_section_is_shown(section, SN_FOR_TERMINAL))
            continue;
        const bool is_fact = section->kind == SN_SECTION_FACT;
        if (previous && !(is_fact && previous->kind == SN_SECTION_FACT))
            fputc('\n', stream);
        previous = section;
        if (!is_fact) {
            write_text_table(section, scratch, stream);
            continue;
        }
        fprintf(stream, "%-*s  ", label_width, section->label);
        sn_text_write_plain(stream, sn_cell_format(section->rows[0][0], scratch));
        fputc('\n', stream);
    }

    if (report->check_count == 0)
        return;
    if (previous)
        fputc('\n', stream);
    for (int i = 0; i < report->check_count; i++)
        sn_check_write(report->checks[i], stream);
    fprintf(stream, "%d passed, %d failed\n", sn_report_passed_count(report), report->failed_count);
}
