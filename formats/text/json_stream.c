#include "formats/text/json_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* ---- yajl's events. Each returns whether to go on. ---- */

static int fail_no_memory(sn_json_stream *s)
{
    sn_fail_no_memory(s->error);
    return false;
}

/* NULL outside all of them. */
static json_t *innermost(const sn_json_stream *s)
{
    return json_array_get(s->open, json_array_size(s->open) - 1);
}

static bool is_inside_entry(const sn_json_stream *s)
{
    return json_array_size(s->open) > s->outer;
}

static int put_in_parent(sn_json_stream *s, json_t *value)
{
    json_t *parent = innermost(s);
    const int failure = json_is_array(parent)
                            ? json_array_append_new(parent, value)
                            : json_object_set_new_nocheck(parent, json_string_value(s->key), value);
    return failure ? fail_no_memory(s) : true;
}

/* A member of the file's object that is no array is no entry either. */
static int hand_over(sn_json_stream *s, json_t *value)
{
    const char *list = s->list ? json_string_value(s->list) : "";
    const bool is_entry = !json_is_object(innermost(s));
    const sn_status status = is_entry ? s->visit(s->context, list, value, s->error) : SN_OK;
    if (status != SN_OK && s->has_lists)
        sn_error_prefix(s->error, "%s[%lld]", *list ? list : "entry", (long long)s->index);
    s->index++;
    json_decref(value);
    return status == SN_OK;
}

static int add_scalar(sn_json_stream *s, json_t *value)
{
    if (!value)
        return fail_no_memory(s);
    return is_inside_entry(s) ? put_in_parent(s, value) : hand_over(s, value);
}

static int start_container(sn_json_stream *s, json_t *container)
{
    const size_t depth = json_array_size(s->open);
    const bool is_array = json_is_array(container);
    const bool is_list = is_array && depth == 1 && s->outer == 1 && json_is_object(innermost(s));
    if (is_inside_entry(s) && !put_in_parent(s, json_incref(container))) {
        json_decref(container);
        return false;
    }
    if (json_array_append_new(s->open, container) != 0)
        return fail_no_memory(s);
    if (is_list) {
        json_decref(s->list);
        s->list = json_incref(s->key);
        s->index = 0;
    }
    s->outer += is_list || (depth == 0 && (is_array || s->has_lists));
    if (depth + 1 <= s->outer + (size_t)s->max_depth)
        return true;
    sn_fail(s->error, SN_LIMIT, "the JSON is nested more than %d deep; see --max-depth",
            s->max_depth);
    return false;
}

static int end_container(void *context)
{
    sn_json_stream *s = context;
    const bool is_outer = !is_inside_entry(s);
    json_t *container = json_incref(innermost(s));
    json_array_remove(s->open, json_array_size(s->open) - 1);
    s->outer -= is_outer;
    if (!is_outer && !is_inside_entry(s))
        return hand_over(s, container);
    json_decref(container);
    return true;
}

/* yajl gives \udc80 to \udcff as the three bytes that UTF-8 would have for them. */
static json_t *make_string(const unsigned char *text, size_t size)
{
    if (!memchr(text, 0xED, size))
        return json_stringn_nocheck((const char *)text, size);
    char *bytes = malloc(size);
    size_t length = 0;
    for (size_t at = 0; bytes && at < size; at++) {
        const bool is_stray = at + 2 < size && text[at] == 0xED && (text[at + 1] & 0xFE) == 0xB2;
        bytes[length++] = (char)(is_stray ? text[at + 1] << 6 | (text[at + 2] & 0x3F) : text[at]);
        at += is_stray ? 2 : 0;
    }
    json_t *string = bytes ? json_stringn_nocheck(bytes, length) : NULL;
    free(bytes);
    return string;
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    sn_json_stream *s = context;
    json_decref(s->key);
    s->key = make_string(text, size);
    return s->key ? true : fail_no_memory(s);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    sn_json_stream *s = context;
    if (!memchr(text, '\0', size))
        return add_scalar(s, make_string(text, size));
    sn_fail(s->error, SN_BAD_FILE, "a string holds \\u0000");
    return false;
}

static int on_null(void *context)
{
    return add_scalar(context, json_null());
}

static int on_boolean(void *context, int value)
{
    return add_scalar(context, json_boolean(value));
}

static int on_integer(void *context, long long value)
{
    return add_scalar(context, json_integer(value));
}

static int on_double(void *context, double value)
{
    return add_scalar(context, json_real(value));
}

static int start_object(void *context)
{
    return start_container(context, json_object());
}

static int start_array(void *context)
{
    return start_container(context, json_array());
}

/* ---- Feeding yajl ---- */

static sn_status start(sn_json_stream *s, sn_error *error)
{
    static const yajl_callbacks events = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_integer = on_integer,
        .yajl_double = on_double,
        .yajl_string = on_string,
        .yajl_start_map = start_object,
        .yajl_map_key = on_key,
        .yajl_end_map = end_container,
        .yajl_start_array = start_array,
        .yajl_end_array = end_container,
    };
    s->open = json_array();
    if (!s->open)
        return sn_fail_no_memory(error);
    s->parser = yajl_alloc(&events, NULL, s);
    yajl_config(s->parser, yajl_allow_multiple_values, !s->has_lists);
    return SN_OK;
}

/* `used` bytes of the chunk were read. */
static sn_status explain_fault(const sn_json_stream *s, size_t used, sn_error *error)
{
    unsigned char *fault = yajl_get_error(s->parser, false, NULL, 0);
    const char *colon = strchr((const char *)fault, ':');
    const char *cause = colon ? colon + 2 : (const char *)fault;
    const char *near = s->chunk + (used > 0 ? used - 1 : 0);
    sn_fail(error, SN_BAD_FILE, "this is not %sJSON: %.*s, near '%.*s'",
            innermost(s) ? "valid " : "", (int)strcspn(cause, ",.\n"), cause,
            (int)sn_min((int64_t)strcspn(near, "\r\n"), 16), near);
    yajl_free_error(s->parser, fault);
    return SN_BAD_FILE;
}

static sn_status finish(sn_json_stream *s, sn_error *error)
{
    s->has_ended = true;
    if (s->file && !feof(s->file))
        return sn_fail(error, SN_IO, "%s", strerror(errno));
    if (innermost(s) || (s->has_lists && yajl_complete_parse(s->parser) != yajl_status_ok))
        return sn_fail(error, SN_BAD_FILE, "the file ends early; was its writer interrupted?");
    return SN_OK;
}

/* What getdelim does for a file. -1 when out of memory. */
static ssize_t take_text(sn_json_stream *s)
{
    const char *brace = memchr(s->text, '}', s->text_length);
    const size_t size = brace ? (size_t)(brace + 1 - s->text) : s->text_length;
    if (size >= s->capacity) {
        char *larger = realloc(s->chunk, size + 1);
        if (!larger)
            return -1;
        s->chunk = larger;
        s->capacity = size + 1;
    }
    memcpy(s->chunk, s->text, size);
    s->chunk[size] = '\0';
    s->text += size;
    s->text_length -= size;
    return (ssize_t)size;
}

sn_status sn_json_stream_advance(sn_json_stream *s, sn_error *error)
{
    if (!s->parser && start(s, error) != SN_OK)
        return error->status;
    s->error = error;
    const ssize_t size = s->file ? getdelim(&s->chunk, &s->capacity, '}', s->file) : take_text(s);
    if (size < 0 && !s->file)
        return sn_fail_no_memory(error);
    if (size <= 0)
        return finish(s, error);

    /* Files that were joined may each have had a mark. */
    char *first = s->chunk + strspn(s->chunk, BLANKS);
    if (!innermost(s) && strncmp(first, BYTE_ORDER_MARK, 3) == 0)
        memset(first, ' ', 3);
    if (!innermost(s) && (*first == '\xFF' || *first == '\xFE'))
        return sn_fail(error, SN_BAD_FILE, "this is not UTF-8 text; save it as UTF-8");

    const yajl_status status = yajl_parse(s->parser, (unsigned char *)s->chunk, (size_t)size);
    const size_t used = (size_t)sn_min((int64_t)yajl_get_bytes_consumed(s->parser), size);
    for (size_t i = 0; i < used; i++)
        s->line_breaks += s->chunk[i] == '\n';
    if (status == yajl_status_error)
        return explain_fault(s, used, error);
    return status == yajl_status_ok ? SN_OK : error->status;
}

void sn_json_stream_release(sn_json_stream *s)
{
    if (s->parser)
        yajl_free(s->parser);
    free(s->chunk);
    json_decref(s->open);
    json_decref(s->key);
    json_decref(s->list);
}
