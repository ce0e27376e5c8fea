/* A report as Markdown, for a job summary. */
#include "formats/report/escape.h"
#include "formats/report/sections.h"

/* A job summary is capped at 1 MiB, and nobody reads a thousand passes. */
#define MOST_PASSES_LISTED 50

static void write_cell(const char *text, FILE *stream)
{
    fputc(' ', stream);
    sn_write_markdown(stream, text);
    fputs(" |", stream);
}

static void write_row(const sn_section *table, int64_t row, sn_arena *scratch, FILE *stream)
{
    fputc('|', stream);
    for (int column = 0; column < table->column_count; column++)
        if (table->columns[column].label)
            write_cell(sn_table_text(table, row, column, scratch), stream);
    fputc('\n', stream);
}

static void write_table(const sn_section *table, sn_arena *scratch, FILE *stream)
{
    fprintf(stream, "\n### %s\n\n", table->label);
    write_row(table, -1, scratch, stream);
    for (int column = 0; column < table->column_count; column++)
        if (table->columns[column].label)
            fputs(sn_column_is_numeric(table, column) ? "|--:" : "|---", stream);
    fputs("|\n", stream);
    for (int64_t row = 0; row < table->row_count; row++)
        write_row(table, row, scratch, stream);
}

static void write_checks(const sn_report *report, FILE *stream)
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
        write_cell(check->name, stream);
        write_cell(check->message ? check->message : "", stream);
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
        write_checks(report, stream);

    bool in_list = false;
    for (int i = 0; i < report->section_count; i++) {
        const sn_section *section = &report->sections[i];
        if (!sn_section_is_shown(section, SN_FOR_FILES))
            continue;
        if (section->kind == SN_SECTION_FACT) {
            fprintf(stream, "%s- **%s:** ", in_list ? "" : "\n", section->label);
            sn_write_markdown(stream, sn_cell_format(section->rows[0][0], scratch));
            fputc('\n', stream);
        } else {
            write_table(section, scratch, stream);
        }
        in_list = section->kind == SN_SECTION_FACT;
    }
    /* Another report may be appended to the same summary. */
    fputc('\n', stream);
}
