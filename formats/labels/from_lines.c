/* Labels on lines: a name on each, a number and a name on each, or a table with titles. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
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

static bool is_skipped(const lines *file, const char *line)
{
    const bool is_comment = line[0] == '#' && line[1] == ' ';
    return line[0] == '\0' || (!file->is_alphabet && (is_comment || !line[strspn(line, ",;")]));
}

/* Takes CSV's or Python's quotes off, in place. */
static char *unquote(char *text)
{
    const size_t length = strlen(text);
    const char quote = text[0];
    if (length < 2 || (quote != '"' && quote != '\'') || text[length - 1] != quote)
        return text;
    char *out = text;
    for (const char *in = text + 1; in < text + length - 1; in++) {
        in += in[0] == quote && in[1] == quote && in + 2 < text + length;
        *out++ = *in;
    }
    *out = '\0';
    return text;
}

/* Returns the next field of a line, which it cuts off; `*rest` becomes NULL after the last. */
static char *next_field(char **rest, char separator)
{
    char *field = *rest, *end = field;
    for (bool is_quoted = false; *end && (is_quoted || *end != separator); end++)
        if (*end == '"' && field[strspn(field, " ")] == '"')
            is_quoted = !is_quoted;
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return trim(unquote(trim(field)));
}

static int split_fields(sn_arena *arena, const char *line, char separator,
                        char *fields[MAX_COLUMNS])
{
    char *rest = sn_arena_text(arena, line, strlen(line));
    int count = 0;
    while (rest && count < MAX_COLUMNS)
        fields[count++] = next_field(&rest, separator);
    return count;
}

/* ---- A table with titles ---- */

typedef struct {
    int title_line;
    char separator;
    int name_column, number_column; /* the second may be -1 */
} table;

static bool read_titles(sn_arena *arena, const char *line, table *found)
{
    char *fields[MAX_COLUMNS];
    const int count = split_fields(arena, line, found->separator, fields);
    found->name_column = found->number_column = -1;
    for (int i = 0; i < count; i++) {
        const bool is_name = sn_is_name_title(fields[i]);
        /* In "class,name" the first is the number. */
        if (is_name && found->name_column >= 0 && strcasestr(fields[i], "name") &&
            found->number_column < 0)
            found->number_column = found->name_column;
        if (is_name && (found->name_column < 0 || strcasestr(fields[i], "name")))
            found->name_column = i;
        else if (sn_is_number_title(fields[i]))
            found->number_column = i;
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

static sn_status read_table(sn_arena *arena, const lines *file, table layout, sn_label_list *list,
                            sn_error *error)
{
    sn_status status = SN_OK;
    for (int i = layout.title_line + 1; status == SN_OK && i < file->count; i++) {
        if (is_skipped(file, file->text[i]))
            continue;
        char *fields[MAX_COLUMNS];
        const char *row = whole_row(arena, file, layout.separator, &i);
        const int count = split_fields(arena, row, layout.separator, fields);
        const bool has_number = layout.number_column >= 0 && layout.number_column < count;
        const int64_t number = has_number ? sn_class_number(fields[layout.number_column]) : -1;
        /* A column of ids that are not numbers leaves the rows in their order. */
        if (list->labels.count == 0 && number < 0)
            layout.number_column = -1;
        if (layout.name_column >= count || (layout.number_column >= 0 && number < 0))
            return sn_fail(error, SN_BAD_FILE, "line %d lacks a class's name or number: %s", i + 1,
                           file->text[i]);
        status = sn_label_list_set(list, layout.number_column >= 0 ? number : list->labels.count,
                                   fields[layout.name_column], error);
    }
    return status;
}

/* For when the model has this many classes: numbers may be part of the names ("0 degrees"), empty
 * lines may hold the places of unused classes, and one line may hold every name. */
static void offer_other_reading(const lines *file, sn_label_list *list)
{
    const char **names = NULL;
    int count = 0;
    char *rest =
        file->count == 1 ? sn_arena_text(&list->arena, file->text[0], strlen(file->text[0])) : NULL;
    const char separator = rest && strchr(rest, ';') ? ';' : ',';
    while (file->count == 1 ? rest != NULL : count < file->count) {
        names = sn_arena_grow(&list->arena, names, count, sizeof *names);
        if (!names)
            return;
        const char *name = rest ? next_field(&rest, separator) : file->text[count];
        names[count++] = name[0] ? sn_arena_text(&list->arena, name, strlen(name)) : NULL;
    }
    list->other_reading = (sn_labels){ count, names };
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
    *name = trim(unquote(trim(*name)));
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
    for (int i = 0; status == SN_OK && i < file->count; i++) {
        char *name = NULL;
        bool is_marked;
        if (is_skipped(file, file->text[i]))
            continue;
        const int64_t number = split_numbered(arena, file->text[i], &name, &is_marked);
        status = sn_label_list_set(list, number, name, error);
    }
    if (list->labels.count > 2 * file->count)
        offer_other_reading(file, list);
    return status;
}

/* ---- A name on each line ---- */

static sn_status read_plain(const lines *file, sn_label_list *list, sn_error *error)
{
    sn_status status = SN_OK;
    offer_other_reading(file, list);
    for (int i = 0; status == SN_OK && i < file->count; i++)
        if (!is_skipped(file, file->text[i]))
            status = sn_label_list_set(list, list->labels.count, unquote(file->text[i]), error);
    return status;
}

sn_status sn_read_label_lines(const char *text, sn_label_list *list, sn_error *error)
{
    sn_arena arena = { 0 };
    lines file;
    table layout;
    sn_status status;
    if (!split_lines(&arena, text, &file))
        status = SN_NO_MEMORY;
    else if (!file.is_alphabet && find_table(&arena, &file, &layout))
        status = read_table(&arena, &file, layout, list, error);
    else if (is_numbered(&arena, &file))
        status = read_numbered(&arena, &file, list, error);
    else
        status = read_plain(&file, list, error);
    if (arena.failed || list->arena.failed)
        status = sn_fail_no_memory(error);
    sn_arena_clear(&arena);
    return status;
}
