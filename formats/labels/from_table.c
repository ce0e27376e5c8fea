/* Labels in a table with titles, as spreadsheets and data frames write them. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/labels/lines.h"
#include "formats/text/csv.h"

/* How many lines of title may stand above a table. */
#define MAX_PREAMBLE 5

typedef struct {
    int title_line;
    char separator;
    int name_column, number_column; /* the second may be -1 */
    int rival_column;               /* another whose title suits names, or -1 */
} table;

static bool read_titles(sn_arena *arena, const char *line, table *found)
{
    const sn_csv_row titles = sn_csv_split(arena, line, found->separator);
    found->name_column = found->number_column = found->rival_column = -1;
    for (int i = 0; i < titles.count; i++) {
        const char *title = sn_unquote(arena, titles.fields[i]);
        if (sn_is_number_title(title)) {
            found->number_column = i;
        } else if (sn_is_name_title(title)) {
            const bool is_better = found->name_column < 0 || strcasestr(title, "name");
            if (is_better || found->rival_column < 0)
                found->rival_column = is_better ? found->name_column : i;
            found->name_column = is_better ? i : found->name_column;
        }
    }
    return titles.count > 1 && found->name_column >= 0;
}

static bool find_table(sn_arena *arena, const sn_lines *file, table *found)
{
    for (found->title_line = 0; found->title_line < sn_min(file->count - 1, MAX_PREAMBLE + 1);
         found->title_line++) {
        for (const char *separator = "\t;,|"; *separator; separator++) {
            found->separator = *separator;
            /* Unlike a name with a comma in it, a table has its separator on the next line too. */
            int next = found->title_line + 1;
            while (next < file->count - 1 && sn_line_is_skipped(file, file->text[next]))
                next++;
            if (strchr(file->text[next], *separator) &&
                read_titles(arena, file->text[found->title_line], found))
                return true;
        }
    }
    return false;
}

/* The cells of a row that matter. A cell that the row lacks is NULL. */
typedef struct {
    int line;
    bool is_empty;
    const char *name, *number, *rival;
} table_row;

/* Line breaks inside it become spaces. NULL if the row lacks it. */
static const char *read_cell(sn_arena *arena, const sn_csv_row *row, int column)
{
    char *cell = sn_csv_field(row, column);
    for (char *at = cell; at && (at = strchr(at, '\n'));)
        *at = ' ';
    return cell ? sn_trim(sn_unquote(arena, cell)) : NULL;
}

static table_row read_row(sn_arena *arena, const sn_lines *file, const sn_csv_row *cells,
                          table layout)
{
    table_row row = {
        .line = cells->line,
        .is_empty = true,
        .name = read_cell(arena, cells, layout.name_column),
        .number = read_cell(arena, cells, layout.number_column),
        .rival = read_cell(arena, cells, layout.rival_column),
    };
    for (int column = 0; column < cells->count; column++)
        row.is_empty &= sn_line_is_empty(file, cells->fields[column]);
    /* A row of units or totals has no name either, so only the count can make it a class. */
    row.is_empty |= layout.number_column < 0 && row.name && row.name[0] == '\0' &&
                    (!row.rival || layout.rival_column > layout.name_column);
    return row;
}

static bool counts_the_rows(sn_arena *arena, const table_row *rows, int count, bool is_rival)
{
    int64_t *numbers = sn_arena_array(arena, count, sizeof *numbers), found = 0;
    for (int i = 0; numbers && i < count; i++) {
        const char *cell = is_rival ? rows[i].rival : rows[i].name;
        if (!rows[i].is_empty)
            numbers[found++] = cell ? sn_class_number(cell) : -1;
    }
    return sn_is_permutation(numbers, found, 0, arena) ||
           sn_is_permutation(numbers, found, 1, arena);
}

/* Under titles such as "class,label", either column may be the number. Under "name,category", the
 * second is none, even if it holds numbers. */
static void settle_rivals(sn_arena *arena, table_row *rows, int count, table layout)
{
    if (layout.number_column >= 0 || layout.rival_column < 0)
        return;
    int64_t previous = -1;
    bool is_rising = layout.rival_column < layout.name_column;
    for (int i = 0; i < count; i++) {
        const int64_t number = rows[i].rival ? sn_class_number(rows[i].rival) : -1;
        is_rising &= rows[i].is_empty || number > previous;
        previous = rows[i].is_empty ? previous : number;
    }
    const bool rival_counts = is_rising || counts_the_rows(arena, rows, count, true);
    const bool name_counts = !rival_counts && counts_the_rows(arena, rows, count, false);
    for (int i = 0; (rival_counts || name_counts) && i < count; i++) {
        rows[i].number = name_counts ? rows[i].name : rows[i].rival;
        rows[i].name = name_counts ? rows[i].rival : rows[i].name;
    }
}

/* An empty row may hold the place of an unused class. */
static sn_status offer_every_row(const table_row *rows, int count, sn_label_list *list,
                                 sn_error *error)
{
    sn_label_list *other = sn_label_list_add_reading(list);
    if (!other)
        return sn_fail_no_memory(error);
    sn_status status = SN_OK;
    for (int i = 0; status == SN_OK && i < count; i++)
        status = sn_label_list_set(other, i, rows[i].is_empty ? NULL : rows[i].name, error);
    return status;
}

static sn_status read_table(sn_arena *arena, const sn_lines *file, table layout,
                            sn_label_list *list, sn_error *error)
{
    sn_csv csv;
    sn_csv_begin(&csv, arena, layout.separator);
    for (int i = layout.title_line + 1; i < file->count; i++)
        if (!sn_line_is_comment(file, file->text[i]))
            sn_csv_add_line(&csv, file->text[i], strlen(file->text[i]), i + 1);
    sn_status status = sn_csv_end(&csv, error);
    table_row *rows = sn_arena_array(arena, csv.count, sizeof *rows);
    const int count = rows ? csv.count : 0;
    for (int i = 0; i < count; i++)
        rows[i] = read_row(arena, file, &csv.rows[i], layout);
    settle_rivals(arena, rows, count, layout);

    int end = 0; /* past the last row that is not empty */
    bool is_numbered = false;
    for (int i = 0; status == SN_OK && i < count; i++) {
        if (rows[i].is_empty)
            continue;
        const int64_t number = rows[i].number ? sn_class_number(rows[i].number) : -1;
        /* A column of ids that are not numbers leaves the rows in their order. */
        is_numbered |= end == 0 && number >= 0;
        end = i + 1;
        if (!rows[i].name || (is_numbered && number < 0))
            return sn_fail(error, SN_BAD_FILE, "line %d lacks a class's name or number: %s",
                           rows[i].line, file->text[rows[i].line - 1]);
        list->has_two_orders |= is_numbered && number < list->labels.count;
        status =
            sn_label_list_set(list, is_numbered ? number : list->labels.count, rows[i].name, error);
    }
    if (status == SN_OK && !is_numbered && end > list->labels.count)
        status = offer_every_row(rows, end, list, error);
    if (status == SN_OK && !is_numbered && count > end)
        status = offer_every_row(rows, count, list, error);
    return status;
}

bool sn_read_label_table(sn_arena *arena, const sn_lines *file, sn_label_list *list,
                         sn_status *status, sn_error *error)
{
    table layout;
    if (file->is_alphabet || !find_table(arena, file, &layout))
        return false;
    *status = read_table(arena, file, layout, list, error);
    return true;
}
