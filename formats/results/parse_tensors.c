/* The raw tensors in a record's "outputs". */
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "formats/results/fields.h"
#include "formats/results/parse.h"

static sn_type type_named(const char *name)
{
    if (name && strcmp(name, sn_type_name(SN_SEQUENCE)) == 0)
        return SN_SEQUENCE;
    for (sn_type type = SN_FLOAT32; name && sn_type_size(type) > 0; type++)
        if (strcmp(name, sn_type_name(type)) == 0)
            return type;
    return SN_NONE;
}

static void store_number(sn_tensor *tensor, int64_t index, const json_t *value)
{
    const sn_type type = sn_tensor_type(tensor);
    const char *text = json_string_value(value);
    const double number = json_is_true(value) ? 1 : json_number_value(value);
    const double real = text ? strtod(text, NULL) : number;
    const int64_t whole = json_integer_value(value);
    if (type == SN_FLOAT32 || type == SN_COMPLEX64)
        ((float *)sn_tensor_mutable_data(tensor))[index] = (float)real;
    else if (type == SN_COMPLEX128)
        ((double *)sn_tensor_mutable_data(tensor))[index] = real;
    else if (type == SN_UINT64 && text)
        ((uint64_t *)sn_tensor_mutable_data(tensor))[index] = strtoull(text, NULL, 10);
    else if (json_is_integer(value))
        sn_tensor_write_ints(tensor, index, 1, &whole);
    else
        sn_tensor_write_doubles(tensor, index, 1, &real);
}

static sn_status read_tensor(sn_result *result, const json_t *object, sn_tensor **out,
                             sn_error *error);

static sn_status read_element(sn_result *result, const json_t *value, sn_tensor *tensor,
                              int64_t index, sn_error *error)
{
    sn_status status = SN_OK;
    if (sn_tensor_type(tensor) == SN_SEQUENCE) {
        sn_tensor *item = NULL;
        status = read_tensor(result, value, &item, error);
        if (status == SN_OK)
            status = sn_tensor_set_item(tensor, index, item, error);
        sn_tensor_destroy(item);
    } else if (sn_tensor_type(tensor) == SN_STRING) {
        const char *text = "";
        status = sn_field_text(result, value, "data", &text, error);
        if (status == SN_OK)
            status = sn_tensor_set_string(tensor, index, text, strlen(text), error);
    } else if (json_is_number(value) || json_is_boolean(value) || json_is_string(value)) {
        store_number(tensor, index, value);
    } else {
        status = sn_field_fail(error, "data", "a flat list of numbers");
    }
    return status;
}

/* The caller destroys `out`, whatever the outcome. */
static sn_status read_tensor(sn_result *result, const json_t *object, sn_tensor **out,
                             sn_error *error)
{
    if (json_is_null(object))
        return sn_tensor_create(NULL, SN_NONE, 0, NULL, out, error);
    const sn_type type = type_named(json_string_value(json_object_get(object, "type")));
    const json_t *shape = json_object_get(object, "shape");
    const json_t *data = json_object_get(object, "data");
    if (type == SN_NONE || !json_is_array(shape) || json_array_size(shape) > SN_MAX_RANK)
        return sn_field_fail(error, "outputs", "tensors, each with a type, a shape and data");

    const int rank = (int)json_array_size(shape);
    int64_t dims[SN_MAX_RANK];
    int64_t count = type == SN_COMPLEX64 || type == SN_COMPLEX128 ? 2 : 1;
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] = json_integer_value(json_array_get(shape, (size_t)axis));
        if (dims[axis] < 0 || !sn_checked_multiply(count, dims[axis], &count))
            return sn_field_fail(error, "shape", "a list of sizes");
    }
    if ((uint64_t)count != json_array_size(data))
        return sn_field_fail(error, "data", "as long as the shape says");
    sn_status status = sn_tensor_create(NULL, type, rank, dims, out, error);
    for (int64_t i = 0; i < count && status == SN_OK; i++)
        status = read_element(result, json_array_get(data, (size_t)i), *out, i, error);
    return status;
}

sn_status sn_record_parse_outputs(sn_result *result, json_t *outputs, sn_error *error)
{
    sn_status status = SN_OK;
    for (void *at = json_object_iter(outputs); at && status == SN_OK;
         at = json_object_iter_next(outputs, at)) {
        sn_tensor *tensor = NULL;
        status = read_tensor(result, json_object_iter_value(at), &tensor, error);
        if (status == SN_OK)
            status = sn_result_add_output(result, json_object_iter_key(at), tensor, error);
        sn_tensor_destroy(tensor);
    }
    return status;
}
