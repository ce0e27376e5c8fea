/* A report as one JSON object, with a line for each fact and each row. */
#include <inttypes.h>
#include <math.h>

#include "formats/report/sections.h"
#include "formats/text/escape.h"

static void write_key(const char *before, const char *key, FILE *stream)
{
    fputs(before, stream);
    sn_text_write_json(stream, key);
    fputs(": ", stream);
}

/* Not null, which jq would find smaller than any limit. */
static void write_number(double number, FILE *stream)
{
    if (isnan(number))
        fputs("\"NaN\"", stream);
    else if (isinf(number))
        fputs(number > 0 ? "\"Infinity\"" : "\"-Infinity\"", stream);
    else
        fprintf(stream, "%.9g", number);
}

static void write_shape(const sn_port *port, FILE *stream)
{
    fputc('[', stream);
    for (int axis = 0; axis < port->rank; axis++) {
        fputs(axis > 0 ? ", " : "", stream);
        if (port->dims[axis] >= 0)
            fprintf(stream, "%" PRId64, port->dims[axis]);
        else if (port->dim_names[axis])
            sn_text_write_json(stream, port->dim_names[axis]);
        else
            fputs("null", stream);
    }
    fputc(']', stream);
}

static void write_cell(sn_cell cell, FILE *stream)
{
    switch (cell.kind) {
    case SN_CELL_EMPTY:
        fputs("null", stream);
        break;
    case SN_CELL_TEXT:
        sn_text_write_json(stream, cell.text);
        break;
    case SN_CELL_FLAG:
        fputs(cell.integer ? "true" : "false", stream);
        break;
    case SN_CELL_INTEGER:
    case SN_CELL_BYTES:
        fprintf(stream, "%" PRId64, cell.integer);
        break;
    case SN_CELL_NUMBER:
    case SN_CELL_PERCENT:
        write_number(cell.number, stream);
        break;
    case SN_CELL_SHAPE:
        write_shape(cell.port, stream);
        break;
    }
}

static void write_object(const sn_column *columns, const sn_cell *cells, int count, FILE *stream)
{
    const char *separator = "";
    fputc('{', stream);
    for (int i = 0; i < count; i++) {
        if (!columns[i].key)
            continue;
        write_key(separator, columns[i].key, stream);
        write_cell(cells[i], stream);
        separator = ", ";
    }
    fputc('}', stream);
}

static void write_entry(const sn_section *dictionary, const sn_cell *cells, FILE *stream)
{
    write_key("", cells[0].kind == SN_CELL_TEXT ? cells[0].text : "", stream);
    if (dictionary->column_count == 2)
        write_cell(cells[1], stream);
    else
        write_object(dictionary->columns + 1, cells + 1, dictionary->column_count - 1, stream);
}

static void write_table(const sn_section *table, FILE *stream)
{
    const bool is_dictionary = table->kind == SN_SECTION_DICTIONARY;
    fputc(is_dictionary ? '{' : '[', stream);
    for (int64_t row = 0; row < table->row_count; row++) {
        fputs(row > 0 ? ",\n    " : "\n    ", stream);
        if (is_dictionary)
            write_entry(table, table->rows[row], stream);
        else
            write_object(table->columns, table->rows[row], table->column_count, stream);
    }
    fputs(table->row_count > 0 ? "\n  " : "", stream);
    fputc(is_dictionary ? '}' : ']', stream);
}

static void write_checks(const sn_report *report, FILE *stream)
{
    static const sn_column columns[] = { { .key = "name" },
                                         { .key = "passed" },
                                         { .key = "message" } };
    fprintf(stream, ",\n  \"passed\": %d,\n  \"failed\": %d,\n  \"checks\": [",
            sn_report_passed_count(report), report->failed_count);
    for (int i = 0; i < report->check_count; i++) {
        const sn_check *check = &report->checks[i];
        const sn_cell cells[] = { sn_cell_text(check->name), sn_cell_flag(check->passed),
                                  sn_cell_text(check->message) };
        fputs(i > 0 ? ",\n    " : "\n    ", stream);
        write_object(columns, cells, 3, stream);
    }
    fputs(report->check_count > 0 ? "\n  ]" : "]", stream);
}

void sn_report_write_json(const sn_report *report, FILE *stream)
{
    write_key("{\n  ", "command", stream);
    sn_text_write_json(stream, report->command);
    write_key(",\n  ", "version", stream);
    sn_text_write_json(stream, sn_version());
    for (int i = 0; i < report->section_count; i++) {
        const sn_section *section = &report->sections[i];
        if (!section->key)
            continue;
        write_key(",\n  ", section->key, stream);
        if (section->kind == SN_SECTION_FACT)
            write_cell(section->rows[0][0], stream);
        else
            write_table(section, stream);
    }
    write_checks(report, stream);
    fputs("\n}\n", stream);
}
