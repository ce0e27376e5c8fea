/* Labels on lines: a name on each, or a name with its number. */
#include <string.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "formats/labels/labels.h"
#include "formats/labels/lines.h"
#include "formats/text/csv.h"

/* ---- Other readings of lines, for a model that has as many classes ---- */

/* Each line is a name as it stands, or an unused class if it is empty. */
static sn_status offer_every_line(sn_arena *arena, const sn_lines *file, bool with_comments,
                                  sn_label_list *list, sn_error *error)
{
    sn_label_list *other = sn_label_list_add_reading(list);
    if (!other)
        return sn_fail_no_memory(error);
    sn_status status = SN_OK;
    for (int i = 0; status == SN_OK && i < file->count; i++) {
        char *line = file->text[i];
        if (with_comments || !sn_line_is_comment(file, line))
            status = sn_label_list_set(other, other->labels.count, sn_unquote(arena, line), error);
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
    const sn_csv_row row = sn_csv_split(arena, line, strchr(line, ';') ? ';' : ',');
    for (int i = 0; status == SN_OK && i < row.count; i++)
        status = sn_label_list_set(other, i, sn_unquote(arena, row.fields[i]), error);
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
    const bool is_ordinal = (after[0] == '.' || after[0] == ')') && after[1] == ' ';
    *is_marked = is_ordinal || (*mark != '\0' && strchr(":,;|=\t", *mark));
    if (digits == 0 || (!*is_marked && mark == after))
        return -1;
    if (strncmp(mark, "- ", 2) == 0)
        mark += 2;
    const char *number = sn_arena_text(arena, line + is_quoted, digits);
    *name = sn_arena_text(arena, mark + *is_marked, strlen(mark + *is_marked));
    if (!number || !*name)
        return -1;
    size_t length = strlen(*name);
    while (length > 0 && strchr(",;", (*name)[length - 1]))
        (*name)[--length] = '\0';
    *name = sn_trim(sn_unquote(arena, sn_trim(*name)));
    return sn_class_number(number);
}

/* Names may begin with numbers too ("20 km/h"), so a mere space only counts if they start at 0. */
static bool is_numbered(sn_arena *arena, const sn_lines *file)
{
    int64_t lowest = INT64_MAX;
    bool all_marked = true;
    for (int i = 0; i < file->count; i++) {
        char *name;
        bool is_marked;
        if (sn_line_is_skipped(file, file->text[i]))
            continue;
        const int64_t number = split_numbered(arena, file->text[i], &name, &is_marked);
        if (number < 0)
            return false;
        lowest = sn_min(lowest, number);
        all_marked &= is_marked;
    }
    return lowest == 0 || (lowest == 1 && all_marked);
}

static sn_status read_numbered(sn_arena *arena, const sn_lines *file, sn_label_list *list,
                               sn_error *error)
{
    sn_status status = SN_OK;
    bool is_marked = false;
    for (int i = 0; status == SN_OK && i < file->count; i++) {
        char *name = NULL;
        if (sn_line_is_skipped(file, file->text[i]))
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
    int faulty_line; /* the first that lacks its number, counted from 1; or 0 */
} pairs;

/* Splits "cat: 3", "cat,3" and the like at the last of `marks`. */
static int64_t split_name_first(sn_arena *arena, const char *line, const char *marks, char **name)
{
    char *text = sn_arena_text(arena, line, strlen(line)), *mark = NULL;
    size_t length = text ? strlen(text) : 0;
    while (length > 0 && strchr(",;", text[length - 1]))
        text[--length] = '\0';
    for (size_t i = 1; i < length; i++)
        mark = strchr(marks, text[i]) ? text + i : mark;
    if (!mark)
        return -1;
    *mark = '\0';
    *name = sn_trim(sn_unquote(arena, sn_trim(text)));
    return sn_class_number(sn_unquote(arena, sn_trim(mark + 1)));
}

/* The last numbers must count the lines, and numbers that come first must not. A few lines may
 * lack theirs, which is then an error. */
static bool find_names_first(sn_arena *arena, const sn_lines *file, const char *marks, pairs *found)
{
    *found = (pairs){ .names = sn_arena_array(arena, file->count, sizeof *found->names),
                      .numbers = sn_arena_array(arena, file->count, sizeof *found->numbers) };
    int64_t *leading = sn_arena_array(arena, file->count, sizeof *leading);
    bool *is_taken = sn_arena_array(arena, file->count + 1, sizeof *is_taken);
    int lacking = 0;
    for (int i = 0; !arena->failed && i < file->count; i++) {
        char *unused;
        bool is_marked;
        if (sn_line_is_skipped(file, file->text[i]))
            continue;
        const int64_t number =
            split_name_first(arena, file->text[i], marks, &found->names[found->count]);
        if (number > file->count || (number >= 0 && is_taken[number]))
            return false;
        if (number >= 0) {
            is_taken[number] = true;
            leading[found->count] = split_numbered(arena, file->text[i], &unused, &is_marked);
            found->numbers[found->count++] = number;
        } else if (lacking++ == 0) {
            found->faulty_line = i + 1;
        }
    }
    if (lacking > 0)
        return found->count > 2 * lacking && !arena->failed;
    bool counts_first = false, counts_last = false;
    for (int first = 0; first <= 1; first++) {
        counts_first |= sn_is_permutation(leading, found->count, first, arena);
        counts_last |= sn_is_permutation(found->numbers, found->count, first, arena);
    }
    return found->count > 1 && counts_last && !counts_first && !arena->failed;
}

/* After a mere space, a number that tells two lines apart belongs to the name, as in "class 3". */
static bool needs_no_numbers(sn_arena *arena, const pairs *found)
{
    sn_map seen = { 0 };
    for (int i = 0; i < found->count; i++) {
        const size_t length = strlen(found->names[i]);
        if (sn_map_get(&seen, found->names[i], length) ||
            !sn_map_put(&seen, arena, found->names[i], length, found->names[i]))
            return false;
    }
    return found->faulty_line == 0;
}

static sn_status read_names_first(const pairs *found, sn_label_list *list, sn_error *error)
{
    if (found->faulty_line > 0)
        return sn_fail(error, SN_BAD_FILE, "line %d lacks the class number that the others end in",
                       found->faulty_line);
    sn_status status = SN_OK;
    for (int i = 0; status == SN_OK && i < found->count; i++)
        status = sn_label_list_set(list, found->numbers[i], found->names[i], error);
    return status;
}

/* ---- A name on each line ---- */

/* Lines that were copied out of a list, or out of a sheet's first column, end in a separator. */
static void drop_separators(const sn_lines *file)
{
    if (file->is_alphabet || file->count < 2)
        return;
    for (int i = 0; i < file->count - 1; i++) {
        const char *line = file->text[i];
        if (!sn_line_is_skipped(file, line) && !strchr(",;", line[strlen(line) - 1]))
            return;
    }
    for (int i = 0; i < file->count; i++) {
        size_t length = strlen(file->text[i]);
        while (length > 0 && strchr(",; ", file->text[i][length - 1]))
            file->text[i][--length] = '\0';
    }
}

static sn_status read_plain(sn_arena *arena, const sn_lines *file, sn_label_list *list,
                            sn_error *error)
{
    drop_separators(file);
    sn_status status = SN_OK;
    bool has_comments = false;
    for (int i = 0; status == SN_OK && i < file->count; i++) {
        has_comments |= sn_line_is_comment(file, file->text[i]);
        if (!sn_line_is_skipped(file, file->text[i]))
            status = sn_label_list_set(list, list->labels.count, sn_unquote(arena, file->text[i]),
                                       error);
    }
    if (status == SN_OK && file->count == 1)
        status = offer_every_field(arena, file->text[0], list, error);
    if (status == SN_OK && list->labels.count < file->count)
        status = offer_every_line(arena, file, false, list, error);
    if (status == SN_OK && has_comments)
        status = offer_every_line(arena, file, true, list, error);
    return status;
}

/* In "4:3" or "12:30" the colon is part of the name, unless a 0 shows that a side counts. */
static bool holds_ratios(const sn_lines *file)
{
    bool has_ratio = false;
    for (int i = 0; i < file->count; i++) {
        const char *line = file->text[i], *colon = strchr(line, ':');
        if (!colon || sn_line_is_skipped(file, line))
            continue;
        const bool joins_numbers = colon > line && colon == line + strspn(line, "0123456789.") &&
                                   colon[1] >= '0' && colon[1] <= '9';
        if (!joins_numbers || strncmp(line, "0:", 2) == 0 || strcmp(strrchr(line, ':'), ":0") == 0)
            return false;
        has_ratio = true;
    }
    return has_ratio;
}

static sn_status read_lines(sn_arena *arena, const sn_lines *file, sn_label_list *list,
                            sn_error *error)
{
    sn_status status = SN_OK;
    pairs named;
    if (sn_read_label_table(arena, file, list, &status, error))
        return status;
    const bool has_ratios = holds_ratios(file);
    if (find_names_first(arena, file, has_ratios ? ",;|=\t" : ":,;|=\t", &named) ||
        (find_names_first(arena, file, " ", &named) && needs_no_numbers(arena, &named)))
        return read_names_first(&named, list, error);
    if (!has_ratios && is_numbered(arena, file))
        return read_numbered(arena, file, list, error);
    return read_plain(arena, file, list, error);
}

sn_status sn_read_label_lines(const char *text, sn_label_list *list, sn_error *error)
{
    sn_arena arena = { 0 };
    sn_lines file;
    sn_status status =
        sn_lines_split(&arena, text, &file) ? read_lines(&arena, &file, list, error) : SN_NO_MEMORY;
    if (arena.failed || list->arena.failed)
        status = sn_fail_no_memory(error);
    sn_arena_clear(&arena);
    return status;
}
