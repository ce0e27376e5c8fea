#include "formats/results/fields.h"

#include <limits.h>
#include <stdio.h>

#include "core/base/memory.h"

sn_status sn_field_fail(sn_error *error, const char *key, const char *wanted)
{
    return sn_fail(error, SN_BAD_FILE, "\"%s\" should be %s", key, wanted);
}

sn_status sn_field_text(sn_result *result, const json_t *value, const char *key, const char **out,
                        sn_error *error)
{
    const char *text = json_string_value(value);
    if (!text)
        return sn_field_fail(error, key, "a string");
    *out = sn_result_copy_text(result, text);
    return *out ? SN_OK : sn_fail_no_memory(error);
}

bool sn_field_int(const json_t *value, int highest, int *out)
{
    const double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number > highest || number != (int)number)
        return false;
    *out = (int)number;
    return true;
}

bool sn_field_floats(const json_t *array, size_t count, float *values)
{
    if (json_array_size(array) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!json_is_number(json_array_get(array, i)))
            return false;
        values[i] = (float)json_number_value(json_array_get(array, i));
    }
    return true;
}

sn_status sn_field_class(sn_result *result, const json_t *object, const char *index_key,
                         sn_class *class, sn_error *error)
{
    const json_t *score = json_object_get(object, "score");
    const json_t *label = json_object_get(object, "label");
    if (!sn_field_int(json_object_get(object, index_key), INT_MAX - 1, &class->index))
        return sn_field_fail(error, index_key, "a whole number, 0 or more");
    if (!json_is_number(score))
        return sn_field_fail(error, "score", "a number");
    class->score = (float)json_number_value(score);
    if (label)
        return sn_field_text(result, label, "label", &class->label, error);
    char number[16];
    snprintf(number, sizeof number, "%d", class->index);
    class->label = sn_result_copy_text(result, number);
    return class->label ? SN_OK : sn_fail_no_memory(error);
}

sn_status sn_field_detection(sn_result *result, const json_t *object, const char *index_key,
                             const char *box_key, sn_error *error)
{
    sn_class class;
    const sn_status status = sn_field_class(result, object, index_key, &class, error);
    if (status != SN_OK)
        return status;
    sn_detection *found = sn_result_add_detection(result);
    if (!found)
        return sn_fail_no_memory(error);
    *found = (sn_detection){ .index = class.index, .label = class.label, .score = class.score };
    if (!sn_field_floats(json_object_get(object, box_key), 4, found->box))
        return sn_field_fail(error, box_key, "four numbers");
    return SN_OK;
}
