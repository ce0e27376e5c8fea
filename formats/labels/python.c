#include "formats/labels/python.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/labels/escapes.h"

#define MAX_DEPTH 32

typedef struct {
    const char *at;
    char *buffer; /* as long as the whole text, so any string fits */
} parser;

static json_t *parse_value(parser *p, int depth);

static bool take(parser *p, const char *word)
{
    p->at += strspn(p->at, " \t\r\n");
    if (strncmp(p->at, word, strlen(word)) != 0)
        return false;
    p->at += strlen(word);
    return true;
}

static bool is_quote(char character)
{
    return character == '\'' || character == '"';
}

/* 'text', u'text' or b'bytes'. */
static json_t *parse_string(parser *p)
{
    const sn_escape_unit unit = *p->at == 'b' ? SN_ESCAPE_BYTES : SN_ESCAPE_CHARACTERS;
    p->at += !is_quote(*p->at);
    const ptrdiff_t length = sn_read_quoted(&p->at, unit, p->buffer);
    return length >= 0 ? json_stringn(p->buffer, (size_t)length) : NULL;
}

static json_t *parse_number(parser *p)
{
    char *integer_end, *real_end;
    const long long integer = strtoll(p->at, &integer_end, 10);
    const double real = strtod(p->at, &real_end);
    if (real_end == p->at)
        return NULL;
    p->at = real_end;
    return real_end == integer_end ? json_integer(integer) : json_real(real);
}

/* JSON's keys are all text. In {0: 10} the value becomes text too, or it would pass for the number
 * of a class called "0". */
static json_t *parse_member(parser *p, int depth, const json_t *key)
{
    json_t *value = parse_value(p, depth);
    if (!json_is_integer(key) || !json_is_integer(value))
        return value;
    json_t *text = json_sprintf("%lld", (long long)json_integer_value(value));
    json_decref(value);
    return text;
}

static bool add_member(parser *p, int depth, json_t *object)
{
    json_t *key = parse_value(p, depth);
    char number[32];
    snprintf(number, sizeof number, "%lld", (long long)json_integer_value(key));
    const char *name = json_is_integer(key) ? number : json_string_value(key);
    const bool is_added = name && !json_object_get(object, name) && take(p, ":") &&
                          json_object_set_new(object, name, parse_member(p, depth, key)) == 0;
    json_decref(key);
    return is_added;
}

/* Takes over `container`, and fills it up to `closer`. A last comma is allowed. */
static json_t *parse_items(parser *p, int depth, json_t *container, const char *closer)
{
    while (container && depth <= MAX_DEPTH) {
        if (take(p, closer))
            return container;
        const bool is_added = json_is_object(container)
                                  ? add_member(p, depth, container)
                                  : json_array_append_new(container, parse_value(p, depth)) == 0;
        if (!is_added || (!take(p, ",") && *p->at != *closer))
            break;
    }
    json_decref(container);
    return NULL;
}

static json_t *parse_value(parser *p, int depth)
{
    if (take(p, "{"))
        return parse_items(p, depth + 1, json_object(), "}");
    if (take(p, "["))
        return parse_items(p, depth + 1, json_array(), "]");
    if (take(p, "("))
        return parse_items(p, depth + 1, json_array(), ")");
    if (take(p, "True") || take(p, "true"))
        return json_true();
    if (take(p, "False") || take(p, "false"))
        return json_false();
    if (take(p, "None") || take(p, "null"))
        return json_null();
    return is_quote(p->at[*p->at == 'u' || *p->at == 'b']) ? parse_string(p) : parse_number(p);
}

json_t *sn_parse_python(const char *text)
{
    parser p = { text, malloc(strlen(text) + 1) };
    json_t *value = p.buffer ? parse_value(&p, 0) : NULL;
    free(p.buffer);
    if (p.at[strspn(p.at, " \t\r\n")] == '\0')
        return value;
    json_decref(value);
    return NULL;
}
