#include "formats/dataset/coco_json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *text, *at, *end;
    sn_entry_visitor *visit;
    void *context;
} cursor;

static int line_of(const cursor *c)
{
    int line = 1;
    for (const char *at = c->text; at < c->at; at++)
        line += *at == '\n';
    return line;
}

static bool take(cursor *c, char wanted)
{
    c->at += strspn(c->at, " \t\r\n");
    if (*c->at != wanted)
        return false;
    c->at++;
    return true;
}

static sn_status expect(cursor *c, char wanted, sn_error *error)
{
    if (take(c, wanted))
        return SN_OK;
    if (c->at == c->end)
        return sn_fail(error, SN_BAD_FILE, "the JSON ends early, on line %d", line_of(c));
    return sn_fail(error, SN_BAD_FILE, "line %d is not valid JSON: '%c' expected", line_of(c),
                   wanted);
}

static sn_status read_value(cursor *c, json_t **out, sn_error *error)
{
    json_error_t fault;
    *out = json_loadb(c->at, (size_t)(c->end - c->at), JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK,
                      &fault);
    if (!*out)
        return sn_fail(error, SN_BAD_FILE, "line %d is not valid JSON: %s",
                       line_of(c) + fault.line - 1, fault.text);
    c->at += fault.position;
    return SN_OK;
}

static sn_status visit_array(cursor *c, const char *list, sn_error *error)
{
    if (take(c, ']'))
        return SN_OK;
    long long index = 0;
    do {
        json_t *entry;
        if (read_value(c, &entry, error) != SN_OK)
            return error->status;
        const sn_status status = c->visit(c->context, list, entry, error);
        json_decref(entry);
        if (status != SN_OK)
            return sn_error_prefix(error, "%s[%lld]", *list ? list : "entry", index);
        index++;
    } while (take(c, ','));
    return expect(c, ']', error);
}

static sn_status visit_member(cursor *c, sn_error *error)
{
    json_t *key, *other = NULL;
    sn_status status = read_value(c, &key, error);
    if (status == SN_OK && !json_is_string(key))
        status =
            sn_fail(error, SN_BAD_FILE, "line %d is not valid JSON: a key expected", line_of(c));
    if (status == SN_OK)
        status = expect(c, ':', error);
    if (status == SN_OK)
        status = take(c, '[') ? visit_array(c, json_string_value(key), error)
                              : read_value(c, &other, error);
    json_decref(key);
    json_decref(other);
    return status;
}

static sn_status visit_object(cursor *c, sn_error *error)
{
    sn_status status = expect(c, '{', error);
    if (status != SN_OK || take(c, '}'))
        return status;
    do
        status = visit_member(c, error);
    while (status == SN_OK && take(c, ','));
    return status == SN_OK ? expect(c, '}', error) : status;
}

sn_status sn_coco_visit(const char *text, sn_entry_visitor *visit, void *context, sn_error *error)
{
    cursor c = { text, text, text + strlen(text), visit, context };
    const sn_status status = take(&c, '[') ? visit_array(&c, "", error) : visit_object(&c, error);
    if (status == SN_OK && !take(&c, '\0'))
        return sn_fail(error, SN_BAD_FILE, "line %d goes on after the end of the JSON",
                       line_of(&c));
    return status;
}

sn_status sn_coco_read_id(const json_t *entry, const char *key, sn_coco_id *out, sn_error *error)
{
    const json_t *id = json_object_get(entry, key);
    if (json_is_integer(id))
        snprintf(out->text, sizeof out->text, "%lld", (long long)json_integer_value(id));
    else if (json_is_real(id))
        snprintf(out->text, sizeof out->text, "%.17g", json_real_value(id));
    else if (json_is_string(id) && json_string_length(id) < sizeof out->text)
        snprintf(out->text, sizeof out->text, "%s", json_string_value(id));
    else
        return sn_fail(error, SN_BAD_FILE, "\"%s\" must be a number or a short string", key);
    return SN_OK;
}

bool sn_coco_read_number(const json_t *value, double *out)
{
    if (json_is_number(value)) {
        *out = json_number_value(value);
        return true;
    }
    const char *text = json_string_value(value);
    char *rest = NULL;
    const double number = text ? strtod(text, &rest) : NAN;
    if (!isfinite(number) || rest == text || *rest != '\0')
        return false;
    *out = number;
    return true;
}

sn_status sn_coco_read_box(const json_t *entry, sn_rectangle *out, sn_error *error)
{
    const json_t *box = json_object_get(entry, "bbox");
    double *const fields[] = { &out->x, &out->y, &out->width, &out->height };
    for (size_t i = 0; i < 4; i++)
        if (json_array_size(box) != 4 || !sn_coco_read_number(json_array_get(box, i), fields[i]))
            return sn_fail(error, SN_BAD_FILE,
                           "\"bbox\" must be four numbers: left, top, width and height");
    return SN_OK;
}
