#include "formats/dataset/table.h"

#include <string.h>

#include "core/base/memory.h"
#include "formats/sennet_codec.h"

#define LONGEST_EXTENSION 8
#define NO_BREAK_SPACE "\xC2\xA0"

typedef struct {
    const char *at;
    char separator;
    int line;
    sn_arena *arena;
    char *out; /* where the next field is written */
} table_parser;

static bool ends_line(char c)
{
    return c == '\0' || c == '\n' || c == '\r';
}

/* Labels often hold commas ("tench, Tinca tinca"), so the rarer separators win ties. */
static char choose_separator(const char *text)
{
    static const char candidates[] = "\t;,|";
    int64_t lines = 0, counts[sizeof candidates] = { 0 };
    while (*text) {
        bool seen[sizeof candidates] = { false }, is_quoted = false;
        lines += !ends_line(*text);
        for (; !ends_line(*text); text++) {
            const char *found = strchr(candidates, *text);
            is_quoted ^= *text == '"';
            if (found && !is_quoted && !seen[found - candidates]) {
                seen[found - candidates] = true;
                counts[found - candidates]++;
            }
        }
        text += *text != '\0';
    }
    int best = 0;
    for (int i = 1; candidates[i]; i++)
        if (counts[i] > counts[best])
            best = i;
    return counts[best] * 4 > lines ? candidates[best] : ' ';
}

static const char *trim(char *start, char *end)
{
    for (;;) {
        if (end > start && (end[-1] == ' ' || end[-1] == '\t'))
            end--;
        else if (end - start >= 2 && memcmp(end - 2, NO_BREAK_SPACE, 2) == 0)
            end -= 2;
        else
            break;
    }
    *end = '\0';
    while (*start == ' ' || *start == '\t' || strncmp(start, NO_BREAK_SPACE, 2) == 0)
        start += *start == NO_BREAK_SPACE[0] ? 2 : 1;
    return start;
}

static bool read_quoted(table_parser *p)
{
    for (p->at++; *p->at; p->at++) {
        if (*p->at == '"' && *++p->at != '"')
            return true;
        p->line += *p->at == '\n';
        *p->out++ = *p->at;
    }
    return false;
}

static bool ends_field(const table_parser *p, const char *start)
{
    if (p->separator != ' ' || *p->at != ' ')
        return ends_line(*p->at) || *p->at == p->separator;
    /* Both a file's name and a label may hold spaces. */
    *p->out = '\0';
    const char *ending = p->out - start > LONGEST_EXTENSION ? p->out - LONGEST_EXTENSION : start;
    return p->at[-1] == '"' || sn_path_is_image(ending);
}

/* NULL for a quote that is never closed. */
static const char *read_field(table_parser *p)
{
    char *start = p->out;
    p->at += strspn(p->at, " ");
    if (*p->at == '"' && !read_quoted(p))
        return NULL;
    while (!ends_field(p, start))
        *p->out++ = *p->at++;
    return trim(start, p->out++);
}

static sn_status read_row(table_parser *p, sn_csv_row *row, sn_error *error)
{
    *row = (sn_csv_row){ .line = p->line };
    for (int count = 0;; count++) {
        const char *field = read_field(p);
        if (!field)
            return sn_fail(error, SN_BAD_FILE, "line %d opens a quote that is never closed",
                           row->line);
        row->fields = sn_arena_grow(p->arena, row->fields, count, sizeof field);
        if (!row->fields)
            return sn_fail_no_memory(error);
        row->fields[count] = field;
        if (*field)
            row->count = count + 1;
        if (ends_line(*p->at))
            break;
        p->at++;
    }
    p->at += p->at[0] == '\r' && p->at[1] == '\n' ? 2 : *p->at != '\0';
    p->line++;
    return SN_OK;
}

sn_status sn_csv_parse(const char *text, sn_arena *arena, sn_csv *out, sn_error *error)
{
    *out = (sn_csv){ 0 };
    table_parser p = { .at = text, .separator = choose_separator(text), .line = 1, .arena = arena };
    /* Each field's NUL takes the place of the separator after it. */
    p.out = sn_arena_alloc(arena, strlen(text) + 2);
    if (!p.out)
        return sn_fail_no_memory(error);
    while (*p.at) {
        sn_csv_row row;
        if (read_row(&p, &row, error) != SN_OK)
            return error->status;
        if (row.count == 0)
            continue;
        out->rows = sn_arena_grow(arena, out->rows, out->count, sizeof row);
        if (!out->rows)
            return sn_fail_no_memory(error);
        out->rows[out->count++] = row;
    }
    return SN_OK;
}

const char *sn_csv_field(const sn_csv_row *row, int column)
{
    return column < row->count ? row->fields[column] : "";
}
