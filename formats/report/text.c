/* Reports for people: aligned text for a terminal, and Markdown for a job summary. */
#include "core/base/numbers.h"
#include "formats/report/escape.h"
#include "formats/report/report.h"
#include "formats/sennet_text.h"

/* One long name should not push every other row aside. */
#define WIDEST_COLUMN 60

static bool is_shown(const sn_section *section)
{
    return section->label && section->row_count > 0;
}

static bool is_numeric_column(const sn_section *table, int column)
{
    for (int64_t row = 0; row < table->row_count; row++) {
        const sn_cell_kind kind = table->rows[row][column].kind;
        if (kind != SN_CELL_EMPTY)
            return kind != SN_CELL_TEXT && kind != SN_CELL_FLAG && kind != SN_CELL_SHAPE;
    }
    return false;
}

const char *sn_table_text(const sn_section *table, int64_t row, int column, sn_arena *scratch)
{
    return row < 0 ? table->columns[column].label
                   : sn_cell_format(table->rows[row][column], scratch);
}

/* ---- Text ---- */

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
        layouts[column].right_aligned = is_numeric_column(table, column);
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
        if (is_shown(section) && section->kind == SN_SECTION_FACT)
            label_width = (int)sn_max(label_width, sn_text_write_plain(NULL, section->label));

    for (const sn_section *section = report->sections; section < end; section++) {
        if (!is_shown(section))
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

/* ---- Markdown ---- */

/* A job summary is capped at 1 MiB, and nobody reads a thousand passes. */
#define MOST_PASSES_LISTED 50

static void write_markdown_cell(const char *text, FILE *stream)
{
    fputc(' ', stream);
    sn_write_markdown(stream, text);
    fputs(" |", stream);
}

static void write_markdown_row(const sn_section *table, int64_t row, sn_arena *scratch,
                               FILE *stream)
{
    fputc('|', stream);
    for (int column = 0; column < table->column_count; column++)
        if (table->columns[column].label)
            write_markdown_cell(sn_table_text(table, row, column, scratch), stream);
    fputc('\n', stream);
}

static void write_markdown_table(const sn_section *table, sn_arena *scratch, FILE *stream)
{
    fprintf(stream, "\n### %s\n\n", table->label);
    write_markdown_row(table, -1, scratch, stream);
    for (int column = 0; column < table->column_count; column++)
        if (table->columns[column].label)
            fputs(is_numeric_column(table, column) ? "|--:" : "|---", stream);
    fputs("|\n", stream);
    for (int64_t row = 0; row < table->row_count; row++)
        write_markdown_row(table, row, scratch, stream);
}

static void write_markdown_checks(const sn_report *report, FILE *stream)
{
    const int passed = sn_report_passed_count(report);
    const bool list_passes = passed <= MOST_PASSES_LISTED;
    fprintf(stream, "\n**%d passed, %d failed**\n", passed, report->failed_count);
    if (!list_passes && report->failed_count == 0)
        return;
    fputs("\n| result | check | found |\n|---|---|---|\n", stream);
    for (int i = 0; i < report->check_count; i++) {
        const sn_check *check = &report->checks[i];
        if (check->passed && !list_passes)
            continue;
        fputs(check->passed ? "| passed |" : "| **failed** |", stream);
        write_markdown_cell(check->name, stream);
        write_markdown_cell(check->message ? check->message : "", stream);
        fputc('\n', stream);
    }
}

void sn_report_write_markdown(const sn_report *report, sn_arena *scratch, FILE *stream)
{
    fprintf(stream, "## sennet %s", report->command);
    if (report->subject) {
        fputs(": ", stream);
        sn_write_markdown(stream, report->subject);
    }
    fputc('\n', stream);
    if (report->check_count > 0)
        write_markdown_checks(report, stream);

    bool in_list = false;
    for (int i = 0; i < report->section_count; i++) {
        const sn_section *section = &report->sections[i];
        if (!is_shown(section))
            continue;
        if (section->kind == SN_SECTION_FACT) {
            fprintf(stream, "%s- **%s:** ", in_list ? "" : "\n", section->label);
            sn_write_markdown(stream, sn_cell_format(section->rows[0][0], scratch));
            fputc('\n', stream);
        } else {
            write_markdown_table(section, scratch, stream);
        }
        in_list = section->kind == SN_SECTION_FACT;
    }
    /* Another report may be appended to the same summary. */
    fputc('\n', stream);
}
