#include "formats/labels/python.h"
#include "core/base/utf8.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* Writes what the escape at p->at stands for. NULL if it is malformed. */
static char *unescape(parser *p, char *out)
{
    const char letter = p->at[1];
    const int digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    char hex[9];
    if (letter == '\0')
        return NULL;
    p->at += 2;
    if (digits == 0) {
        if (!strchr("\\'\"/nrt", letter))
            *out++ = '\\';
        *out++ = letter == 'n' ? '\n' : letter == 'r' ? '\r' : letter == 't' ? '\t' : letter;
        return out;
    }
    snprintf(hex, sizeof hex, "%.*s", digits, p->at);
    if (strspn(hex, "0123456789abcdefABCDEF") != (size_t)digits)
        return NULL;
    p->at += digits;
    return out + sn_utf8_encode((uint32_t)strtoul(hex, NULL, 16) & 0x1FFFFF, out);
}

static json_t *parse_string(parser *p)
{
    const char quote = *p->at++;
    char *out = p->buffer;
    while (out && *p->at != quote) {
        if (*p->at == '\0')
            return NULL;
        if (*p->at == '\\')
            out = unescape(p, out);
        else
            *out++ = *p->at++;
    }
    if (!out)
        return NULL;
    p->at++;
    return json_stringn(p->buffer, (size_t)(out - p->buffer));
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

static bool add_member(parser *p, int depth, json_t *object)
{
    json_t *key = parse_value(p, depth);
    char number[32];
    snprintf(number, sizeof number, "%lld", (long long)json_integer_value(key));
    const char *name = json_is_integer(key) ? number : json_string_value(key);
    const bool is_added = name && !json_object_get(object, name) && take(p, ":") &&
                          json_object_set_new(object, name, parse_value(p, depth)) == 0;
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
    return *p->at == '\'' || *p->at == '"' ? parse_string(p) : parse_number(p);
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
