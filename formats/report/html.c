/* The parts of a report as HTML, for a page to arrange. */
#include "formats/report/escape.h"
#include "formats/report/sections.h"

static void write_element(const char *tag, const char *text, FILE *stream)
{
    fprintf(stream, "<%s>", tag);
    sn_write_markup(stream, text);
    fprintf(stream, "</%s>", tag);
}

void sn_report_write_html_summary(const sn_report *report, sn_arena *scratch, FILE *stream)
{
    for (int i = 0; i < report->check_count; i++) {
        const sn_check *check = &report->checks[i];
        const char *outcome = check->passed ? "passed" : "failed";
        fprintf(stream, "<p class=\"check %s\"><b>%s</b> ", outcome, outcome);
        write_element("code", check->name, stream);
        fputc(' ', stream);
        sn_write_markup(stream, check->message ? check->message : "");
        fputs("</p>\n", stream);
    }
    fputs("<dl>\n", stream);
    for (int i = 0; i < report->section_count; i++) {
        const sn_section *fact = &report->sections[i];
        if (fact->kind != SN_SECTION_FACT || !sn_section_is_shown(fact, SN_FOR_FILES))
            continue;
        fputs(fact->rows[0][0].kind == SN_CELL_TEXT ? "<div class=\"words\">" : "<div>", stream);
        write_element("dt", fact->label, stream);
        write_element("dd", sn_cell_format(fact->rows[0][0], scratch), stream);
        fputs("</div>\n", stream);
    }
    fputs("</dl>\n", stream);
}

void sn_report_write_html_tables(const sn_report *report, sn_arena *scratch, FILE *stream)
{
    for (int i = 0; i < report->section_count; i++) {
        const sn_section *table = &report->sections[i];
        if (table->kind == SN_SECTION_FACT || !sn_section_is_shown(table, SN_FOR_FILES))
            continue;
        write_element("h2", table->label, stream);
        fputs("\n<table class=\"figures\">\n", stream);
        for (int64_t row = -1; row < table->row_count; row++) {
            fputs("<tr>", stream);
            for (int column = 0; column < table->column_count; column++)
                if (table->columns[column].label)
                    write_element(row < 0 ? "th" : "td", sn_table_text(table, row, column, scratch),
                                  stream);
            fputs("</tr>\n", stream);
        }
        fputs("</table>\n", stream);
    }
}
