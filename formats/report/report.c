/* Building a report, and writing it in any of its formats. */
#include "formats/report/sections.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sys/files.h"
#include "core/sys/path.h"

static const char *copy_text(sn_report *report, const char *text)
{
    return text ? sn_arena_text(&report->arena, text, strlen(text)) : NULL;
}

static const sn_port *copy_shape(sn_report *report, const sn_port *port)
{
    sn_port *copy = sn_arena_copy(&report->arena, port, sizeof *port);
    for (int axis = 0; copy && axis < port->rank; axis++)
        copy->dim_names[axis] = copy_text(report, port->dim_names[axis]);
    return copy;
}

static void add_section(sn_report *report, sn_section section)
{
    sn_section *sections =
        sn_arena_grow(&report->arena, report->sections, report->section_count, sizeof section);
    if (!sections)
        return;
    report->sections = sections;
    sections[report->section_count++] = section;
}

void sn_report_add_fact(sn_report *report, const char *key, const char *label, sn_cell value)
{
    add_section(report, (sn_section){ SN_SECTION_FACT, key, label, .column_count = 1 });
    sn_report_add_row(report, &value);
}

bool sn_report_figure(const sn_report *report, const char *key, double *out)
{
    for (int i = 0; i < report->section_count; i++) {
        const sn_section *fact = &report->sections[i];
        if (fact->kind != SN_SECTION_FACT || !fact->key || strcmp(fact->key, key) != 0)
            continue;
        const sn_cell cell = fact->row_count > 0 ? fact->rows[0][0] : sn_cell_empty();
        const bool is_whole = cell.kind == SN_CELL_INTEGER || cell.kind == SN_CELL_BYTES;
        if (!is_whole && cell.kind != SN_CELL_NUMBER && cell.kind != SN_CELL_PERCENT)
            return false;
        *out = is_whole ? (double)cell.integer : cell.number;
        return true;
    }
    return false;
}

void sn_report_add_table(sn_report *report, const char *key, const char *label,
                         const sn_column *columns, int column_count)
{
    add_section(report, (sn_section){ SN_SECTION_TABLE, key, label, .columns = columns,
                                      .column_count = column_count });
}

void sn_report_add_dictionary(sn_report *report, const char *key, const char *label,
                              const sn_column *columns, int column_count)
{
    add_section(report, (sn_section){ SN_SECTION_DICTIONARY, key, label, .columns = columns,
                                      .column_count = column_count });
}

void sn_report_add_row(sn_report *report, const sn_cell *cells)
{
    if (report->arena.failed || report->section_count == 0)
        return;
    sn_section *table = &report->sections[report->section_count - 1];
    sn_cell *row = sn_arena_copy(&report->arena, cells, (size_t)table->column_count * sizeof *row);
    const sn_cell **rows =
        sn_arena_grow(&report->arena, table->rows, table->row_count, sizeof(sn_cell *));
    if (!row || !rows)
        return;
    for (int i = 0; i < table->column_count; i++) {
        if (row[i].kind == SN_CELL_TEXT)
            row[i].text = copy_text(report, row[i].text);
        else if (row[i].kind == SN_CELL_SHAPE)
            row[i].port = copy_shape(report, row[i].port);
    }
    table->rows = rows;
    rows[table->row_count++] = row;
}

void sn_report_keep_for(sn_report *report, sn_audience audience)
{
    if (report->section_count > 0)
        report->sections[report->section_count - 1].audience = audience;
}

void sn_report_add_check(sn_report *report, sn_check check)
{
    report->failed_count += !check.passed;
    sn_check *checks =
        sn_arena_grow(&report->arena, report->checks, report->check_count, sizeof check);
    if (!checks)
        return;
    check.name = copy_text(report, check.name);
    check.message = copy_text(report, check.message);
    report->checks = checks;
    checks[report->check_count++] = check;
}

void sn_report_add_verdict(sn_report *report, const char *name, bool passed, const char *format,
                           ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    sn_report_add_check(report, (sn_check){ .name = name, .passed = passed, .message = message });
}

int sn_report_passed_count(const sn_report *report)
{
    return report->check_count - report->failed_count;
}

sn_status sn_report_write(const sn_report *report, sn_report_format format, FILE *stream,
                          sn_error *error)
{
    if (report->arena.failed)
        return sn_fail_no_memory(error);
    sn_arena scratch = { 0 };
    switch (format) {
    case SN_REPORT_TEXT:
        sn_report_write_text(report, &scratch, stream);
        break;
    case SN_REPORT_JSON:
        sn_report_write_json(report, stream);
        break;
    case SN_REPORT_MARKDOWN:
        sn_report_write_markdown(report, &scratch, stream);
        break;
    case SN_REPORT_JUNIT:
        sn_report_write_junit(report, &scratch, stream);
        break;
    }
    const bool out_of_memory = scratch.failed;
    sn_arena_clear(&scratch);
    if (fflush(stream) != 0 || ferror(stream))
        return sn_fail(error, SN_IO, "cannot write the report: %s", strerror(errno));
    return out_of_memory ? sn_fail_no_memory(error) : SN_OK;
}

bool sn_file_holds_data(const char *path)
{
    static const char *const extensions[] = { ".pb",   ".npy",   ".npz", ".txt", ".csv",
                                              ".json", ".jsonl", ".yml", ".yaml" };
    static const char *const reports[] = { "{\n  \"command\": ", "{\"displayTimeUnit\"", "<",
                                           "## sennet" };
    bool is_named_so = false;
    for (int i = 0; i < SN_COUNT_OF(extensions); i++)
        is_named_so |= sn_path_ends_with(path, extensions[i]);
    FILE *file = is_named_so && sn_file_is_regular(path) ? sn_file_open(path, "rb") : NULL;
    if (!file)
        return false;
    char start[64] = "";
    const size_t length = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    for (int i = 0; i < SN_COUNT_OF(reports); i++)
        if (strncmp(start, reports[i], strlen(reports[i])) == 0)
            return false;
    /* JSON without a key or a string is only a placeholder. */
    return sn_path_ends_with(path, ".json") ? strchr(start, '"') != NULL : length > 0;
}
