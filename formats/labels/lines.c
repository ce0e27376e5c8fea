#include "formats/labels/lines.h"

#include <string.h>

#include "core/base/utf8.h"
#include "formats/labels/escapes.h"

static bool is_one_character(const char *text)
{
    uint32_t unused;
    const int length = sn_utf8_decode(text, &unused);
    return length > 0 && text[length + strspn(text + length, " \t")] == '\0';
}

bool sn_lines_split(sn_arena *arena, const char *text, sn_lines *out)
{
    int short_lines = 0;
    *out = (sn_lines){ 0 };
    while (*text && out->count < SN_MAX_LABELS + 1) {
        const size_t length = strcspn(text, "\r\n");
        char *line = sn_arena_text(arena, text, length);
        out->text = sn_arena_grow(arena, out->text, out->count, sizeof *out->text);
        if (!line || !out->text)
            return false;
        out->text[out->count++] = line;
        short_lines += is_one_character(line) && line[0] != ' ';
        text += length + sn_line_break_length(text + length);
    }
    /* In an alphabet a space is a symbol, and so are the marks that elsewhere have a meaning. */
    out->is_alphabet = short_lines > 10 && 2 * short_lines > out->count;
    for (int i = 0; i < out->count; i++) {
        const bool is_space = out->is_alphabet && out->text[i][0] == ' ';
        out->text[i] = sn_trim(out->text[i]);
        if (is_space && out->text[i][0] == '\0')
            out->text[i] = sn_arena_text(arena, " ", 1);
    }
    while (!arena->failed && out->count > 0 && out->text[out->count - 1][0] == '\0')
        out->count--;
    return !arena->failed;
}

bool sn_line_is_comment(const sn_lines *file, const char *line)
{
    return !file->is_alphabet && line[0] == '#' && line[1] == ' ';
}

bool sn_line_is_empty(const sn_lines *file, const char *line)
{
    return line[file->is_alphabet ? 0 : strspn(line, ",; \t")] == '\0';
}

bool sn_line_is_skipped(const sn_lines *file, const char *line)
{
    return sn_line_is_empty(file, line) || sn_line_is_comment(file, line);
}

char *sn_unquote(sn_arena *arena, char *text)
{
    const size_t length = strlen(text);
    const char quote = text[0];
    if (length < 2 || (quote != '"' && quote != '\'') || text[length - 1] != quote)
        return text;
    char *bare = sn_arena_alloc(arena, length), *out = bare;
    if (!bare)
        return text;
    const char *in = text;
    /* CSV has no escapes, but then it has no \u either. */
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
