/* Labels in JSON or a Python literal: a list, a map either way round, or a document that holds one.
 */
#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"
#include "formats/labels/labels.h"

#define MAX_WRAPPERS 4

/* The first member whose key `is_title` accepts, trying "name" before the others. */
static const json_t *find_member(const json_t *object, bool (*is_title)(const char *))
{
    json_t *members = (json_t *)object;
    if (is_title("name") && json_object_get(object, "name"))
        return json_object_get(object, "name");
    for (void *at = json_object_iter(members); at; at = json_object_iter_next(members, at))
        if (is_title(json_object_iter_key(at)))
            return json_object_iter_value(at);
    return NULL;
}

static bool is_inverse_title(const char *key)
{
    return strcmp(key, "label2id") == 0 || strcmp(key, "class_to_idx") == 0 ||
           strcmp(key, "class_indices") == 0;
}

static bool is_title_of_labels(const char *key)
{
    return sn_is_name_title(key) || strcmp(key, "idx_to_class") == 0;
}

static int64_t number_of(const json_t *value)
{
    const double number = json_number_value(value);
    if (json_is_string(value))
        return sn_class_number(json_string_value(value));
    return json_is_number(value) && number >= 0 && number < 1e9 && number == (double)(int)number
               ? (int64_t)number
               : -1;
}

/* A name is text, a number, null, ["n01440764", "tench"] or {"name": "tench"}. */
static sn_status set_name(sn_label_list *list, int64_t index, const json_t *name, sn_error *error)
{
    char text[1024];
    if (json_is_object(name))
        name = find_member(name, sn_is_name_title);
    const char *first = json_string_value(json_array_get(name, 0));
    const char *second = json_string_value(json_array_get(name, 1));
    if (json_is_string(name) || json_is_null(name))
        return sn_label_list_set(list, index, json_string_value(name), error);
    if (json_is_number(name))
        snprintf(text, sizeof text, "%.15g", json_number_value(name));
    else if (first && second && first[0] == 'n' && sn_class_number(first + 1) >= 0)
        snprintf(text, sizeof text, "%s %s", first, second);
    else if (first)
        snprintf(text, sizeof text, "%s", first);
    else
        return sn_fail(error, SN_BAD_FILE, "the name of class %lld is not text", (long long)index);
    return sn_label_list_set(list, index, text, error);
}

static sn_status read_array(const json_t *names, sn_label_list *list, sn_error *error)
{
    sn_status status = SN_OK;
    for (size_t i = 0; status == SN_OK && i < json_array_size(names); i++) {
        const json_t *item = json_array_get(names, i);
        const int64_t id = number_of(find_member(item, sn_is_number_title));
        status = set_name(list, id >= 0 ? id : (int64_t)i, item, error);
    }
    return status;
}

/* Where the names are numbers too, as in {"0": 0, "1": 1, "10": 2}, it is the values that count the
 * classes, unless only the keys could. If the values are text, it is the other way round. */
static bool has_numbers_as_keys(json_t *names, sn_arena *arena)
{
    const int64_t count = (int64_t)json_object_size(names);
    int64_t *keys = sn_arena_array(arena, count, sizeof *keys);
    int64_t *values = sn_arena_array(arena, count, sizeof *values), found = 0;
    bool has_text = false;
    for (void *at = json_object_iter(names); at && keys && values;
         at = json_object_iter_next(names, at)) {
        const json_t *value = json_object_iter_value(at);
        keys[found] = sn_class_number(json_object_iter_key(at));
        values[found] = number_of(value);
        has_text |= values[found] >= 0 && json_is_string(value);
        found += values[found] >= 0;
    }
    const bool values_count = sn_is_permutation(values, found, 0, arena);
    if (!has_text)
        return !values_count && sn_is_permutation(keys, found, 0, arena);
    return !values_count || sn_is_permutation(keys, found, 0, arena) ||
           sn_is_permutation(keys, found, 1, arena);
}

/* Keys that are no class's, such as a remark, are passed over if they are few. `title` is the key
 * that the map stood under, or "". */
static sn_status read_object(json_t *names, const char *title, sn_label_list *list, sn_error *error)
{
    size_t number_keys = 0, number_values = 0;
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        number_keys += sn_class_number(json_object_iter_key(at)) >= 0;
        number_values += number_of(json_object_iter_value(at)) >= 0;
    }
    bool is_by_number = number_keys > number_values;
    if (number_keys == number_values && !is_inverse_title(title))
        is_by_number = strcmp(title, "id2label") == 0 || has_numbers_as_keys(names, &list->arena);
    if (list->arena.failed)
        return sn_fail_no_memory(error);
    if (2 * (is_by_number ? number_keys : number_values) <= json_object_size(names))
        return sn_fail(error, SN_BAD_FILE,
                       "labels in JSON are a list, or a map such as {\"0\": \"cat\"}");
    sn_status status = SN_OK;
    for (void *at = json_object_iter(names); at && status == SN_OK;
         at = json_object_iter_next(names, at)) {
        const char *key = json_object_iter_key(at);
        const json_t *value = json_object_iter_value(at);
        if (is_by_number && sn_class_number(key) >= 0)
            status = set_name(list, sn_class_number(key), value, error);
        else if (!is_by_number && number_of(value) >= 0)
            status = sn_label_list_set(list, number_of(value), key, error);
    }
    return status;
}

/* The key, such as "id2label", under which a document keeps a list or a map; or NULL. */
static const char *find_wrapper(const json_t *document, bool (*is_title)(const char *))
{
    json_t *members = (json_t *)document;
    for (void *at = json_object_iter(members); at; at = json_object_iter_next(members, at)) {
        const json_t *value = json_object_iter_value(at);
        if ((json_is_array(value) || json_is_object(value)) && is_title(json_object_iter_key(at)))
            return json_object_iter_key(at);
    }
    return NULL;
}

sn_status sn_read_json_labels(const json_t *names, sn_label_list *list, sn_error *error)
{
    const char *title = "";
    for (int depth = 0; depth < MAX_WRAPPERS; depth++) {
        const char *key = find_wrapper(names, is_title_of_labels);
        key = key ? key : find_wrapper(names, is_inverse_title);
        if (!key)
            break;
        names = json_object_get(names, key);
        title = key;
    }
    if (json_is_array(names))
        return read_array(names, list, error);
    if (json_is_object(names))
        return read_object((json_t *)names, title, list, error);
    return sn_fail(error, SN_BAD_FILE, "labels must be a list or a map");
}
