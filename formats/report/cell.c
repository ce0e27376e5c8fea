/* Cells, and how people see them. */
#include <inttypes.h>
#include <math.h>

#include "formats/report/sections.h"

sn_cell sn_cell_empty(void)
{
    return (sn_cell){ .kind = SN_CELL_EMPTY };
}

sn_cell sn_cell_text(const char *text)
{
    return (sn_cell){ .kind = text ? SN_CELL_TEXT : SN_CELL_EMPTY, .text = text };
}

sn_cell sn_cell_flag(bool flag)
{
    return (sn_cell){ .kind = SN_CELL_FLAG, .integer = flag };
}

sn_cell sn_cell_integer(int64_t integer)
{
    return (sn_cell){ .kind = SN_CELL_INTEGER, .integer = integer };
}

sn_cell sn_cell_number(double number, int decimals)
{
    return (sn_cell){ .kind = SN_CELL_NUMBER, .decimals = decimals, .number = number };
}

sn_cell sn_cell_percent(double share)
{
    return (sn_cell){ .kind = SN_CELL_PERCENT, .number = share };
}

sn_cell sn_cell_bytes(uint64_t bytes)
{
    return (sn_cell){ .kind = SN_CELL_BYTES, .integer = (int64_t)bytes };
}

sn_cell sn_cell_shape(const sn_port *port)
{
    return (sn_cell){ .kind = port->rank < 0 ? SN_CELL_EMPTY : SN_CELL_SHAPE, .port = port };
}

static const char *format_integer(int64_t value, sn_arena *scratch)
{
    /* Four digits read well enough alone, and are often sizes or versions. */
    if (value < 10000)
        return sn_arena_format(scratch, "%" PRId64, value);
    char reversed[32], text[32];
    int length = 0;
    for (int digits = 0; value > 0; digits++, value /= 10) {
        if (digits > 0 && digits % 3 == 0)
            reversed[length++] = ',';
        reversed[length++] = (char)('0' + value % 10);
    }
    for (int i = 0; i < length; i++)
        text[i] = reversed[length - 1 - i];
    return sn_arena_text(scratch, text, (size_t)length);
}

static const char *format_bytes(int64_t bytes, sn_arena *scratch)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
    double size = (double)bytes;
    int unit = 0;
    for (; size >= 1024 && unit < 4; unit++)
        size /= 1024;
    return sn_arena_format(scratch, "%.*f %s", unit > 0, size, units[unit]);
}

static const char *format_shape(const sn_port *port, sn_arena *scratch)
{
    const char *text = "";
    for (int axis = 0; text && axis < port->rank; axis++) {
        const char *comma = axis > 0 ? "," : "", *name = port->dim_names[axis];
        if (port->dims[axis] >= 0)
            text = sn_arena_format(scratch, "%s%s%" PRId64, text, comma, port->dims[axis]);
        else
            text = sn_arena_format(scratch, "%s%s%s", text, comma, name ? name : "?");
    }
    return text ? sn_arena_format(scratch, "[%s]", text) : NULL;
}

static const char *format_or_null(sn_cell cell, sn_arena *scratch)
{
    switch (cell.kind) {
    case SN_CELL_EMPTY:
        return "-";
    case SN_CELL_TEXT:
        return cell.text;
    case SN_CELL_FLAG:
        return cell.integer ? "yes" : "no";
    case SN_CELL_INTEGER:
        return format_integer(cell.integer, scratch);
    case SN_CELL_NUMBER:
        if (isnan(cell.number))
            return "NaN";
        if (cell.decimals < 0)
            return sn_arena_format(scratch, "%.3g", cell.number);
        return sn_arena_format(scratch, "%.*f", cell.decimals, cell.number);
    case SN_CELL_PERCENT:
        return sn_arena_format(scratch, "%.1f%%", 100 * cell.number);
    case SN_CELL_BYTES:
        return format_bytes(cell.integer, scratch);
    case SN_CELL_SHAPE:
        return format_shape(cell.port, scratch);
    }
    return NULL;
}

const char *sn_cell_format(sn_cell cell, sn_arena *scratch)
{
    const char *text = format_or_null(cell, scratch);
    return text ? text : "";
}

bool sn_section_is_shown(const sn_section *section, sn_audience audience)
{
    if (section->audience != SN_FOR_ALL && section->audience != audience)
        return false;
    return section->label && section->row_count > 0;
}

bool sn_column_is_numeric(const sn_section *table, int column)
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
