/* LabelEncoder, CategoryMapper and OneHotEncoder: each looks its elements up in a list of keys. */
#include <math.h>
#include <string.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/engine/ops/ml/ml.h"
#include "core/engine/ops/support.h"

typedef struct {
    sn_ints keys_int64s, values_int64s;
    sn_floats keys_floats, values_floats;
    sn_strings keys_strings, values_strings;
    const sn_tensor *keys_tensor, *values_tensor, *default_tensor;
    int64_t default_int64;
    float default_float;
    const char *default_string;
    sn_strings classes_strings; /* of LabelEncoder in opset 1, whose integers are their places */
    sn_strings cats_strings;    /* of the other two operators, like the rest */
    sn_ints cats_int64s;
    bool zeros;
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
    SN_ATTR(encoder, classes_strings, STRINGS),
    SN_ATTR(encoder, cats_strings, STRINGS),
    SN_ATTR(encoder, cats_int64s, INTS),
    SN_ATTR_BOOL(encoder, zeros, true),
    { 0 },
};

/* Whichever of the four is given. */
static sn_tensor list_of(const sn_tensor *tensor, sn_ints ints, sn_floats floats,
                         sn_strings strings)
{
    if (tensor)
        return *tensor;
    return floats.count > 0 ? sn_floats_tensor(floats) : sn_ints_or_strings(ints, strings);
}

/* The two oldest operators map between strings and integers, and the input's type says which way.
 */
static sn_status read_lists(sn_call *call, sn_tensor *keys, sn_tensor *values)
{
    const encoder *op = call->params;
    const bool has_places = call->node->op == &sn_op_label_encoder && call->opset < 2;
    if (call->node->op == &sn_op_label_encoder && !has_places) {
        *keys = list_of(op->keys_tensor, op->keys_int64s, op->keys_floats, op->keys_strings);
        *values =
            list_of(op->values_tensor, op->values_int64s, op->values_floats, op->values_strings);
        return SN_OK;
    }
    const sn_strings names = has_places ? op->classes_strings : op->cats_strings;
    const sn_tensor strings = sn_ints_or_strings((sn_ints){ 0 }, names);
    sn_tensor ints = {
        SN_INT64, 1, { op->cats_int64s.count }, (void *)op->cats_int64s.values, NULL
    };
    if (has_places) {
        int64_t *places = sn_scratch(call, names.count, sizeof *places);
        if (!places)
            return SN_NO_MEMORY;
        for (int64_t i = 0; i < names.count; i++)
            places[i] = i;
        ints = (sn_tensor){ SN_INT64, 1, { names.count }, places, NULL };
    }
    *keys = call->in[0]->type == SN_STRING ? strings : ints;
    *values = call->in[0]->type == SN_STRING ? ints : strings;
    return SN_OK;
}

static sn_status encoder_infer(sn_call *call)
{
    const encoder *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_tensor keys, values;
    sn_status status = read_lists(call, &keys, &values);
    if (status == SN_OK)
        status = sn_check_same_type(call, &keys, x);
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

/* Gives each element's place among the keys, or -1. NULL when out of memory. */
static const int64_t *find_places(sn_call *call, const sn_tensor *keys, const sn_tensor *x)
{
    int64_t *places = sn_scratch(call, sn_count(x), sizeof *places);
    sn_map found = { 0 };
    size_t size = 0;
    for (int64_t i = 0; places && i < sn_count(keys); i++) {
        const void *key = key_at(keys, i, &size);
        if (!sn_map_put(&found, call->host->scratch, key, size, sn_element(keys, i))) {
            sn_fail_no_memory(call->error);
            return NULL;
        }
    }
    for (int64_t i = 0, count = sn_count(x); places && i < count; i++) {
        const void *key = key_at(x, i, &size);
        const char *element = sn_map_get(&found, key, size);
        places[i] =
            element ? (element - (char *)keys->data) / (int64_t)sn_type_size(keys->type) : -1;
    }
    return places;
}

static sn_status encoder_run(sn_call *call)
{
    sn_tensor keys, values;
    const sn_status status = read_lists(call, &keys, &values);
    const int64_t *places = status == SN_OK ? find_places(call, &keys, call->in[0]) : NULL;
    if (!places)
        return SN_NO_MEMORY;
    fill_with_default(call->params, call->out[0]);
    for (int64_t i = 0, count = sn_count(call->in[0]); i < count; i++)
        if (places[i] >= 0)
            sn_copy_elements(call->out[0], i, &values, places[i], 1);
    return SN_OK;
}

static sn_status one_hot_infer(sn_call *call)
{
    const encoder *op = call->params;
    const sn_tensor keys = sn_ints_or_strings(op->cats_int64s, op->cats_strings);
    sn_tensor out = *call->in[0];
    sn_status status = sn_check_type(call, "the input", &out,
                                     keys.type == SN_STRING ? SN_STRINGS_ONLY : SN_NUMBERS);
    if (status == SN_OK)
        status = sn_check_rank(call, "the input", &out, 0, SN_MAX_RANK - 1);
    if (status != SN_OK)
        return status;
    out.dims[out.rank++] = sn_count(&keys);
    return sn_output_shape(call, 0, SN_FLOAT32, out.rank, out.dims);
}

static sn_status one_hot_run(sn_call *call)
{
    const encoder *op = call->params;
    const sn_tensor keys = sn_ints_or_strings(op->cats_int64s, op->cats_strings);
    sn_tensor x = *call->in[0];
    if (keys.type == SN_INT64) {
        x.data = (void *)sn_widen_ints(call, call->in[0]);
        x.type = SN_INT64;
    }
    const int64_t *places = x.data ? find_places(call, &keys, &x) : NULL;
    if (!places)
        return SN_NO_MEMORY;
    float *y = call->out[0]->data;
    sn_fill_zero(call->out[0]);
    for (int64_t i = 0, count = sn_count(&x); i < count; i++) {
        /* As an integer, a NaN would pass for category 0. */
        if (places[i] >= 0 && !isnan(sn_double_at(call->in[0], i)))
            y[i * sn_count(&keys) + places[i]] = 1;
        else if (!op->zeros)
            return sn_fail(call->error, SN_BAD_VALUE,
                           "element %" PRId64 " is none of its categories", i);
    }
    return SN_OK;
}

#define ENCODER_OP(name, verb)                                                                     \
    SN_ML_OP(name, encoder, encoder_attrs, .inputs = { 1, 1 }, .outputs = { 1, 1 },                \
             .infer = verb##_infer, .run = verb##_run)

const sn_op sn_op_label_encoder = ENCODER_OP("LabelEncoder", encoder);
const sn_op sn_op_category_mapper = ENCODER_OP("CategoryMapper", encoder);
const sn_op sn_op_one_hot_encoder = ENCODER_OP("OneHotEncoder", one_hot);
