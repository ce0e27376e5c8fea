/* Labels on lines: a name on each, a name with its number on each, or a table with titles. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/labels/escapes.h"
#include "formats/labels/labels.h"
#include "formats/sennet_text.h"

#define MAX_COLUMNS 32
#define MAX_CELL_LINES 32
/* How many lines of title may stand above a table. */
#define MAX_PREAMBLE 5

typedef struct {
    char **text; /* trimmed, unless the file is an alphabet */
    int count;
    bool is_alphabet;
} lines;

static char *trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t", text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

static bool is_one_character(const char *text)
{
    uint32_t unused;
    const int length = sn_text_decode(text, &unused);
    return length > 0 && text[length + strspn(text + length, " \t")] == '\0';
}

/* LF, CR, CRLF, or the CRCRLF of a file that was converted twice. */
static const char *skip_line_break(const char *text)
{
    const size_t returns = text[0] == '\r' && text[1] == '\r' ? 2 : text[0] == '\r';
    return text[returns] == '\n' ? text + returns + 1 : text + (text[0] != '\0');
}

static bool split_lines(sn_arena *arena, const char *text, lines *out)
{
    int short_lines = 0;
    *out = (lines){ 0 };
    while (*text && out->count < SN_MAX_LABELS + 1) {
        const size_t length = strcspn(text, "\r\n");
        char *line = sn_arena_text(arena, text, length);
        out->text = sn_arena_grow(arena, out->text, out->count, sizeof *out->text);
        if (!line || !out->text)
            return false;
        out->text[out->count++] = line;
        short_lines += is_one_character(line) && line[0] != ' ';
        text = skip_line_break(text + length);
    }
    /* In an alphabet a space is a symbol, and so are the marks that elsewhere have a meaning. */
    out->is_alphabet = short_lines > 10 && 2 * short_lines > out->count;
    for (int i = 0; i < out->count; i++) {
        const bool is_space = out->is_alphabet && out->text[i][0] == ' ';
        out->text[i] = trim(out->text[i]);
        if (is_space && out->text[i][0] == '\0')
            out->text[i] = sn_arena_text(arena, " ", 1);
    }
    while (!arena->failed && out->count > 0 && out->text[out->count - 1][0] == '\0')
        out->count--;
    return !arena->failed;
}

static bool is_comment(const lines *file, const char *line)
{
    return !file->is_alphabet && line[0] == '#' && line[1] == ' ';
}

static bool is_empty(const lines *file, const char *line)
{
    return line[file->is_alphabet ? 0 : strspn(line, ",; \t")] == '\0';
}

static bool is_skipped(const lines *file, const char *line)
{
    return is_empty(file, line) || is_comment(file, line);
}

/* Gives the text without CSV's or Python's quotes. CSV has no escapes, but then no \u either. */
static char *unquote(sn_arena *arena, char *text)
{
    const size_t length = strlen(text);
    const char quote = text[0];
    if (length < 2 || (quote != '"' && quote != '\'') || text[length - 1] != quote)
        return text;
    char *bare = sn_arena_alloc(arena, length), *out = bare;
    if (!bare)
        return text;
    const char *in = text;
    if ((quote == '\'' || strstr(text, "\\u")) &&
        sn_read_quoted(&in, SN_ESCAPE_CHARACTERS, bare) >= 0 && *in == '\0')
        return bare;
    for (in = text + 1; in < text + length - 1; in++) {
        in += in[0] == quote && in[1] == quote && in + 2 < text + length;
        *out++ = *in;
    }
    *out = '\0';
    return bare;
}

/* Returns the next field of a line, which it cuts off; `*rest` becomes NULL after the last. */
static char *next_field(sn_arena *arena, char **rest, char separator)
{
    char *field = *rest, *end = field;
    for (bool is_quoted = false; *end && (is_quoted || *end != separator); end++)
        if (*end == '"' && field[strspn(field, " ")] == '"')
            is_quoted = !is_quoted;
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return trim(unquote(arena, trim(field)));
}

static int split_fields(sn_arena *arena, const char *line, char separator,
                        char *fields[MAX_COLUMNS])
{
    char *rest = sn_arena_text(arena, line, strlen(line));
    int count = 0;
    while (rest && count < MAX_COLUMNS)
        fields[count++] = next_field(arena, &rest, separator);
    return count;
}

/* ---- A table with titles ---- */

typedef struct {
    int title_line;
    char separator;
    int name_column, number_column; /* the second may be -1 */
    int rival_column;               /* another whose title suits names, or -1 */
} table;

static bool read_titles(sn_arena *arena, const char *line, table *found)
{
    char *fields[MAX_COLUMNS];
    const int count = split_fields(arena, line, found->separator, fields);
    found->name_column = found->number_column = found->rival_column = -1;
    for (int i = 0; i < count; i++) {
        if (sn_is_number_title(fields[i])) {
            found->number_column = i;
        } else if (sn_is_name_title(fields[i])) {
            const bool is_better = found->name_column < 0 || strcasestr(fields[i], "name");
            if (is_better || found->rival_column < 0)
                found->rival_column = is_better ? found->name_column : i;
            found->name_column = is_better ? i : found->name_column;
        }
    }
    return count > 1 && found->name_column >= 0;
}

static bool find_table(sn_arena *arena, const lines *file, table *found)
{
    for (found->title_line = 0; found->title_line < sn_min(file->count - 1, MAX_PREAMBLE + 1);
         found->title_line++) {
        for (const char *separator = "\t;,|"; *separator; separator++) {
            found->separator = *separator;
            /* Unlike a name with a comma in it, a table has its separator on the next line too. */
            int next = found->title_line + 1;
            while (next < file->count - 1 && is_skipped(file, file->text[next]))
                next++;
            if (strchr(file->text[next], *separator) &&
                read_titles(arena, file->text[found->title_line], found))
                return true;
        }
    }
    return false;
}

static bool has_open_quote(const char *line, char separator)
{
    bool is_open = false;
    for (const char *at = line; *at; at++)
        if (*at == '"')
            is_open = !is_open && (at == line || at[-1] == separator || at[-1] == '"');
    return is_open;
}

/* The row that starts at line `*index`, which moves on if a quoted cell holds line breaks. Those
 * become spaces. */
static const char *whole_row(sn_arena *arena, const lines *file, char separator, int *index)
{
    const char *row = file->text[*index];
    for (int joined = 0;
         joined < MAX_CELL_LINES && *index + 1 < file->count && has_open_quote(row, separator);
         joined++) {
        const char *longer = sn_arena_format(arena, "%s %s", row, file->text[++*index]);
        row = longer ? longer : row;
    }
    return row;
}

/* The cells of a row that matter. A cell that the row lacks is NULL. */
typedef struct {
    int line;
    bool is_empty;
    const char *name, *number, *rival;
} table_row;

static table_row *read_rows(sn_arena *arena, const lines *file, table layout, int *count)
{
    table_row *rows = sn_arena_array(arena, file->count, sizeof *rows);
    *count = 0;
    for (int i = layout.title_line + 1; rows && i < file->count; i++) {
        if (is_comment(file, file->text[i]))
            continue;
        table_row *row = &rows[(*count)++];
        char *fields[MAX_COLUMNS] = { 0 };
        const int found = split_fields(arena, whole_row(arena, file, layout.separator, &i),
                                       layout.separator, fields);
        *row = (table_row){ .line = i, .is_empty = true, .name = fields[layout.name_column] };
        row->number = layout.number_column >= 0 ? fields[layout.number_column] : NULL;
        row->rival = layout.rival_column >= 0 ? fields[layout.rival_column] : NULL;
        for (int column = 0; column < found; column++)
            row->is_empty &= is_empty(file, fields[column]);
    }
    return rows;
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

static sn_status read_table(sn_arena *arena, const lines *file, table layout, sn_label_list *list,
                            sn_error *error)
{
    int count, end = 0; /* the second is past the last row that is not empty */
    table_row *rows = read_rows(arena, file, layout, &count);
    settle_rivals(arena, rows, count, layout);
    sn_status status = SN_OK;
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
                           rows[i].line + 1, file->text[rows[i].line]);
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

/* ---- Other readings of lines, for a model that has as many classes ---- */

/* Each line is a name as it stands, or an unused class if it is empty. */
static sn_status offer_every_line(sn_arena *arena, const lines *file, bool with_comments,
                                  sn_label_list *list, sn_error *error)
{
    sn_label_list *other = sn_label_list_add_reading(list);
    if (!other)
        return sn_fail_no_memory(error);
    sn_status status = SN_OK;
    for (int i = 0; status == SN_OK && i < file->count; i++) {
        char *line = file->text[i];
        if (with_comments || !is_comment(file, line))
            status = sn_label_list_set(other, other->labels.count, unquote(arena, line), error);
    }
    return status;
}

static sn_status offer_every_field(sn_arena *arena, const char *line, sn_label_list *list,
                                   sn_error *error)
{
    sn_label_list *other = sn_label_list_add_reading(list);
    if (!other)
        return sn_fail_no_memory(error);
    sn_status status = SN_OK;
    char *rest = sn_arena_text(arena, line, strlen(line));
    const char separator = strchr(line, ';') ? ';' : ',';
    while (status == SN_OK && rest)
        status = sn_label_list_set(other, other->labels.count, next_field(arena, &rest, separator),
                                   error);
    return status;
}

/* ---- A number and a name on each line ---- */

/* Splits "3 cat", "3: cat", "3,cat" and the like. Returns the number, or -1. */
static int64_t split_numbered(sn_arena *arena, const char *line, char **name, bool *is_marked)
{
    const bool is_quoted = line[0] == '"';
    const size_t digits = strspn(line + is_quoted, "0123456789");
    const char *after = line + is_quoted + digits + (is_quoted && line[1 + digits] == '"');
    const char *mark = after + strspn(after, " ");
    *is_marked = *mark != '\0' && strchr(":,;|=\t", *mark);
    if (digits == 0 || (!*is_marked && mark == after))
        return -1;
    const char *number = sn_arena_text(arena, line + is_quoted, digits);
    *name = sn_arena_text(arena, mark + *is_marked, strlen(mark + *is_marked));
    if (!number || !*name)
        return -1;
    size_t length = strlen(*name);
    while (length > 0 && strchr(",;", (*name)[length - 1]))
        (*name)[--length] = '\0';
    *name = trim(unquote(arena, trim(*name)));
    return sn_class_number(number);
}

/* Names may begin with numbers too ("20 km/h"), so a mere space only counts if they start at 0. */
static bool is_numbered(sn_arena *arena, const lines *file)
{
    int64_t lowest = INT64_MAX;
    bool all_marked = true;
    for (int i = 0; i < file->count; i++) {
        char *name;
        bool is_marked;
        if (is_skipped(file, file->text[i]))
            continue;
        const int64_t number = split_numbered(arena, file->text[i], &name, &is_marked);
        if (number < 0)
            return false;
        lowest = sn_min(lowest, number);
        all_marked &= is_marked;
    }
    return lowest == 0 || (lowest == 1 && all_marked);
}

static sn_status read_numbered(sn_arena *arena, const lines *file, sn_label_list *list,
                               sn_error *error)
{
    sn_status status = SN_OK;
    bool is_marked = false;
    for (int i = 0; status == SN_OK && i < file->count; i++) {
        char *name = NULL;
        if (is_skipped(file, file->text[i]))
            continue;
        const int64_t number = split_numbered(arena, file->text[i], &name, &is_marked);
        status = sn_label_list_set(list, number, name, error);
    }
    /* The numbers may be part of the names, as in "0 degrees". */
    if (status == SN_OK && !is_marked && list->labels.count > 2 * file->count)
        status = offer_every_line(arena, file, true, list, error);
    return status;
}

/* ---- A name and then its number on each line ---- */

typedef struct {
    char **names;
    int64_t *numbers;
    int count;
} pairs;

/* Splits "cat: 3", "cat,3" and the like. A mere space belongs to the name, as in "class 3". */
static int64_t split_name_first(sn_arena *arena, const char *line, char **name)
{
    char *text = sn_arena_text(arena, line, strlen(line)), *mark = NULL;
    size_t length = text ? strlen(text) : 0;
    while (length > 0 && strchr(",;", text[length - 1]))
        text[--length] = '\0';
    for (size_t i = 1; i < length; i++)
        mark = strchr(":,;|=\t", text[i]) ? text + i : mark;
    if (!mark)
        return -1;
    *mark = '\0';
    *name = trim(unquote(arena, trim(text)));
    return sn_class_number(unquote(arena, trim(mark + 1)));
}

/* The last numbers must count the lines, and numbers that come first must not. */
static bool find_names_first(sn_arena *arena, const lines *file, pairs *found)
{
    *found = (pairs){ sn_arena_array(arena, file->count, sizeof *found->names),
                      sn_arena_array(arena, file->count, sizeof *found->numbers), 0 };
    int64_t *leading = sn_arena_array(arena, file->count, sizeof *leading);
    for (int i = 0; !arena->failed && i < file->count; i++) {
        char *unused;
        bool is_marked;
        if (is_skipped(file, file->text[i]))
            continue;
        leading[found->count] = split_numbered(arena, file->text[i], &unused, &is_marked);
        found->numbers[found->count] =
            split_name_first(arena, file->text[i], &found->names[found->count]);
        if (found->numbers[found->count++] < 0)
            return false;
    }
    bool counts_first = false, counts_last = false;
    for (int first = 0; first <= 1; first++) {
        counts_first |= sn_is_permutation(leading, found->count, first, arena);
        counts_last |= sn_is_permutation(found->numbers, found->count, first, arena);
    }
    return found->count > 1 && counts_last && !counts_first && !arena->failed;
}

static sn_status read_names_first(const pairs *found, sn_label_list *list, sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = 0; status == SN_OK && i < found->count; i++)
        status = sn_label_list_set(list, found->numbers[i], found->names[i], error);
    return status;
}

/* ---- A name on each line ---- */

static sn_status read_plain(sn_arena *arena, const lines *file, sn_label_list *list,
                            sn_error *error)
{
    sn_status status = SN_OK;
    bool has_comments = false;
    for (int i = 0; status == SN_OK && i < file->count; i++) {
        has_comments |= is_comment(file, file->text[i]);
        if (!is_skipped(file, file->text[i]))
            status =
                sn_label_list_set(list, list->labels.count, unquote(arena, file->text[i]), error);
    }
    if (status == SN_OK && file->count == 1)
        status = offer_every_field(arena, file->text[0], list, error);
    if (status == SN_OK && list->labels.count < file->count)
        status = offer_every_line(arena, file, false, list, error);
    if (status == SN_OK && has_comments)
        status = offer_every_line(arena, file, true, list, error);
    return status;
}

sn_status sn_read_label_lines(const char *text, sn_label_list *list, sn_error *error)
{
    sn_arena arena = { 0 };
    lines file;
    table layout;
    pairs named;
    sn_status status;
    if (!split_lines(&arena, text, &file))
        status = SN_NO_MEMORY;
    else if (!file.is_alphabet && find_table(&arena, &file, &layout))
        status = read_table(&arena, &file, layout, list, error);
    else if (find_names_first(&arena, &file, &named))
        status = read_names_first(&named, list, error);
    else if (is_numbered(&arena, &file))
        status = read_numbered(&arena, &file, list, error);
    else
        status = read_plain(&arena, &file, list, error);
    if (arena.failed || list->arena.failed)
        status = sn_fail_no_memory(error);
    sn_arena_clear(&arena);
    return status;
}
