/* TensorFlow's label maps: item { id: 1 name: "/m/01g317" display_name: "person" } */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "formats/labels/escapes.h"
#include "formats/labels/labels.h"

#define BLANKS " \t\r\n"
#define SEPARATORS BLANKS ":,;"
#define BRACES "{}<>"

typedef struct {
    const char *at;
    char *token; /* as long as the whole text, so any token fits */
    bool is_quoted, is_malformed;
} scanner;

typedef struct {
    int64_t id;
    const char *name, *display_name;
} item;

static bool is_utf8(const char *text)
{
    uint32_t unused;
    for (int length = 1; length > 0; text += length)
        length = sn_utf8_decode(text, &unused);
    return *text == '\0';
}

/* Takes the next word, brace or quoted text. Quoted texts in a row are one. */
static void scan_token(scanner *s)
{
    for (s->at += strspn(s->at, SEPARATORS); *s->at == '#'; s->at += strspn(s->at, SEPARATORS))
        s->at += strcspn(s->at, "\r\n");
    s->is_quoted = *s->at == '"' || *s->at == '\'';
    size_t length = 0;
    while (!s->is_malformed && (*s->at == '"' || *s->at == '\'')) {
        const ptrdiff_t added = sn_read_quoted(&s->at, SN_ESCAPE_BYTES, s->token + length);
        s->is_malformed = added < 0;
        length += added < 0 ? 0 : (size_t)added;
        s->at += strspn(s->at, BLANKS);
    }
    if (!s->is_quoted) {
        length = *s->at && strchr(BRACES, *s->at) ? 1 : strcspn(s->at, SEPARATORS BRACES "#\"'");
        memcpy(s->token, s->at, length);
        s->at += length;
    }
    s->token[length] = '\0';
    s->is_malformed |= !is_utf8(s->token);
}

static bool is_word(const scanner *s, const char *word)
{
    return !s->is_quoted && strcmp(s->token, word) == 0;
}

static const char *scan_text(scanner *s, sn_arena *arena)
{
    scan_token(s);
    return s->token[0] ? sn_arena_text(arena, s->token, strlen(s->token)) : NULL;
}

static sn_status read_items(scanner *s, sn_arena *arena, sn_label_list *list, sn_error *error)
{
    item current = { .id = -1 };
    int depth = 0;
    sn_status status = SN_OK;
    while (status == SN_OK && *s->at && !s->is_malformed) {
        scan_token(s);
        if (is_word(s, "{") || is_word(s, "<")) {
            depth++;
        } else if ((is_word(s, "}") || is_word(s, ">")) && --depth == 0) {
            status = sn_label_list_set(list, current.id,
                                       current.display_name ? current.display_name : current.name,
                                       error);
            current = (item){ .id = -1 };
        } else if (depth == 1 && is_word(s, "id")) {
            scan_token(s);
            current.id = sn_class_number(s->token);
        } else if (depth == 1 && is_word(s, "name")) {
            current.name = scan_text(s, arena);
        } else if (depth == 1 && is_word(s, "display_name")) {
            current.display_name = scan_text(s, arena);
        }
    }
    if (status == SN_OK && depth != 0 && !s->is_malformed)
        return sn_fail(error, SN_BAD_FILE, "the label map's braces do not match");
    return status;
}

sn_status sn_read_pbtxt_labels(const char *text, sn_label_list *list, sn_error *error)
{
    sn_arena arena = { 0 };
    scanner s = { .at = text, .token = sn_arena_alloc(&arena, strlen(text) + 1) };
    sn_status status = s.token ? read_items(&s, &arena, list, error) : SN_NO_MEMORY;
    if (s.is_malformed) {
        int line = 1;
        const char *end = s.at;
        while (end > text && strchr(BLANKS, end[-1]))
            end--;
        for (const char *at = text; at < end; at++)
            line += *at == '\n';
        status = sn_fail(error, SN_BAD_FILE,
                         "line %d has a name whose quotes or escapes do not give UTF-8 text", line);
    }
    if (arena.failed)
        status = sn_fail_no_memory(error);
    sn_arena_clear(&arena);
    return status;
}
