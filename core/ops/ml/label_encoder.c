/* LabelEncoder: maps each element from a list of keys to a list of values. */
#include <math.h>
#include <string.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/ops/ml/ml.h"
#include "core/ops/support.h"

typedef struct {
    sn_ints keys_int64s, values_int64s;
    sn_floats keys_floats, values_floats;
    sn_strings keys_strings, values_strings;
    const sn_tensor *keys_tensor, *values_tensor, *default_tensor;
    int64_t default_int64;
    float default_float;
    const char *default_string;
} encoder;

static const sn_attr encoder_attrs[] = {
    SN_ATTR(encoder, keys_int64s, INTS),
    SN_ATTR(encoder, keys_floats, FLOATS),
    SN_ATTR(encoder, keys_strings, STRINGS),
    SN_ATTR(encoder, keys_tensor, TENSOR),
    SN_ATTR(encoder, values_int64s, INTS),
    SN_ATTR(encoder, values_floats, FLOATS),
    SN_ATTR(encoder, values_strings, STRINGS),
    SN_ATTR(encoder, values_tensor, TENSOR),
    SN_ATTR_INT(encoder, default_int64, -1),
    SN_ATTR_FLOAT(encoder, default_float, -0.0F),
    SN_ATTR_STRING(encoder, default_string, "_Unused"),
    SN_ATTR(encoder, default_tensor, TENSOR),
    { 0 },
};

/* Whichever of the four is given. */
static sn_tensor list_of(const sn_tensor *tensor, sn_ints ints, sn_floats floats,
                         sn_strings strings)
{
    if (tensor)
        return *tensor;
    if (ints.count > 0)
        return (sn_tensor){ SN_INT64, 1, { ints.count }, (void *)ints.values, NULL };
    if (floats.count > 0)
        return (sn_tensor){ SN_FLOAT32, 1, { floats.count }, (void *)floats.values, NULL };
    return (sn_tensor){ SN_STRING, 1, { strings.count }, (void *)strings.values, NULL };
}

static sn_tensor keys_of(const encoder *op)
{
    return list_of(op->keys_tensor, op->keys_int64s, op->keys_floats, op->keys_strings);
}

static sn_tensor values_of(const encoder *op)
{
    return list_of(op->values_tensor, op->values_int64s, op->values_floats, op->values_strings);
}

static sn_status encoder_infer(sn_call *call)
{
    const encoder *op = call->params;
    const sn_tensor *x = call->in[0], keys = keys_of(op), values = values_of(op);
    sn_status status = sn_check_same_type(call, &keys, x);
    if (status == SN_OK && op->default_tensor)
        status = sn_check_same_type(call, &values, op->default_tensor);
    if (status != SN_OK)
        return status;
    if (sn_count(&keys) != sn_count(&values) ||
        (op->default_tensor && sn_count(op->default_tensor) != 1))
        return sn_fail(call->error, SN_BAD_MODEL, "it needs a value for each key, and one default");
    return sn_output_shape(call, 0, values.type, x->rank, x->dims);
}

static void fill_with_default(const encoder *op, sn_tensor *out)
{
    const void *element = &op->default_string;
    int64_t converted[2] = { 0 };
    if (op->default_tensor) {
        element = op->default_tensor->data;
    } else if (out->type != SN_STRING) {
        if (sn_type_is_float(out->type))
            sn_convert_elements(out->type, converted, SN_FLOAT32, &op->default_float, 1);
        else
            sn_convert_elements(out->type, converted, SN_INT64, &op->default_int64, 1);
        element = converted;
    }
    sn_fill(out, element);
}

/* Bytes that are equal where the elements are, and for any two NaNs. They outlive the call's map.
 */
static const void *key_at(const sn_tensor *tensor, int64_t index, size_t *size)
{
    const void *element = sn_element(tensor, index);
    const char *text = tensor->type == SN_STRING ? *(const char *const *)element : NULL;
    if (sn_type_is_float(tensor->type) && isnan(sn_double_at(tensor, index)))
        text = "not a number";
    else if (sn_type_is_float(tensor->type) && sn_double_at(tensor, index) == 0)
        text = "either zero";
    *size = text ? strlen(text) : sn_type_size(tensor->type);
    return text ? text : element;
}

static sn_status encoder_run(sn_call *call)
{
    const encoder *op = call->params;
    const sn_tensor keys = keys_of(op), values = values_of(op);
    sn_map mapping = { 0 };
    size_t size = 0;
    for (int64_t i = 0; i < sn_count(&keys); i++) {
        const void *key = key_at(&keys, i, &size);
        if (!sn_map_put(&mapping, call->host->scratch, key, size, sn_element(&values, i)))
            return sn_fail_no_memory(call->error);
    }
    fill_with_default(op, call->out[0]);
    for (int64_t i = 0, count = sn_count(call->in[0]); i < count; i++) {
        const void *key = key_at(call->in[0], i, &size);
        const void *value = sn_map_get(&mapping, key, size);
        if (value)
            memcpy(sn_element(call->out[0], i), value, sn_type_size(values.type));
    }
    return SN_OK;
}

const sn_op sn_op_label_encoder = {
    .name = "LabelEncoder",
    .domain = SN_ML_DOMAIN,
    .since = 2,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = encoder_attrs,
    .params_size = sizeof(encoder),
    .infer = encoder_infer,
    .run = encoder_run,
};
