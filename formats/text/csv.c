#include "formats/text/csv.h"

#include <string.h>

#include "core/base/memory.h"

#define NO_BREAK_SPACE "\xC2\xA0"

/* libcsv leaves the blanks inside quotes, and knows no blank beyond ASCII. */
static char *copy_trimmed(sn_arena *arena, const char *start, const char *end)
{
    while (start < end) {
        if (end[-1] == ' ' || end[-1] == '\t')
            end--;
        else if (*start == ' ' || *start == '\t')
            start++;
        else if (end - start >= 2 && memcmp(end - 2, NO_BREAK_SPACE, 2) == 0)
            end -= 2;
        else if (end - start >= 2 && memcmp(start, NO_BREAK_SPACE, 2) == 0)
            start += 2;
        else
            break;
    }
    return sn_arena_text(arena, start, (size_t)(end - start));
}

static void end_field(void *bytes, size_t size, void *context)
{
    sn_csv *csv = context;
    sn_csv_row *row = &csv->open_row;
    const char *text = size > 0 ? bytes : "";
    char *field = copy_trimmed(csv->arena, text, text + size);
    char **fields = sn_arena_grow(csv->arena, row->fields, row->count, sizeof field);
    if (field && fields) {
        row->fields = fields;
        fields[row->count++] = field;
    }
}

static void end_row(int terminator, void *context)
{
    sn_csv *csv = context;
    (void)terminator;
    sn_csv_row *rows = sn_arena_grow(csv->arena, csv->rows, csv->count, sizeof *rows);
    if (rows) {
        csv->rows = rows;
        rows[csv->count++] = csv->open_row;
    }
    csv->open_row = (sn_csv_row){ 0 };
}

void sn_csv_begin(sn_csv *csv, sn_arena *arena, char separator)
{
    *csv = (sn_csv){ .arena = arena };
    csv_init(&csv->parser, CSV_REPALL_NL);
    csv_set_delim(&csv->parser, (unsigned char)separator);
    /* Its buffer grows by this much at a time, and a stray quote makes one field of a whole file.
     */
    csv_set_blk_size(&csv->parser, 1 << 16);
}

void sn_csv_add_line(sn_csv *csv, const char *text, size_t length, int number)
{
    if (csv->open_row.line == 0)
        csv->open_row.line = number;
    if (csv_parse(&csv->parser, text, length, end_field, end_row, csv) != length ||
        csv_parse(&csv->parser, "\n", 1, end_field, end_row, csv) != 1)
        csv->arena->failed = true;
}

sn_status sn_csv_end(sn_csv *csv, sn_error *error)
{
    const int unclosed = csv->open_row.line;
    csv_fini(&csv->parser, end_field, end_row, csv);
    csv_free(&csv->parser);
    if (csv->arena->failed)
        return sn_fail_no_memory(error);
    if (unclosed > 0)
        return sn_fail(error, SN_BAD_FILE, "line %d opens a quote that is never closed", unclosed);
    return SN_OK;
}

sn_csv_row sn_csv_split(sn_arena *arena, const char *line, char separator)
{
    sn_csv csv;
    sn_error ignored;
    sn_csv_begin(&csv, arena, separator);
    sn_csv_add_line(&csv, line, strlen(line), 1);
    sn_csv_end(&csv, &ignored);
    return csv.count > 0 ? csv.rows[0] : (sn_csv_row){ 0 };
}

char *sn_csv_field(const sn_csv_row *row, int column)
{
    return column >= 0 && column < row->count ? row->fields[column] : NULL;
}
