#include "core/engine/ops/support.h"

#include <stdio.h>
#include <string.h>

#include "core/base/phrase.h"

static unsigned class_of(sn_type type)
{
    if (sn_type_is_float(type))
        return SN_FLOATS_ONLY;
    if (sn_type_is_integer(type))
        return SN_INTEGERS_ONLY;
    if (type == SN_BOOL)
        return SN_BOOLS_ONLY;
    return type == SN_STRING ? SN_STRINGS_ONLY : 0;
}

sn_status sn_check_type(const sn_call *call, const char *what, const sn_tensor *tensor,
                        unsigned classes)
{
    static const char *const names[] = { "floats", "integers", "bools", "strings" };
    if (!tensor || (class_of(tensor->type) & classes))
        return SN_OK;
    char wanted[64] = "";
    for (int i = 0; i < SN_COUNT_OF(names); i++)
        if (classes & (1U << i))
            sn_text_append(wanted, sizeof wanted, "%s%s", *wanted ? " or " : "", names[i]);
    return sn_fail(call->error, SN_BAD_TYPE, "%s is %s, but must hold %s", what,
                   sn_tensor_text(tensor).text, wanted);
}

sn_status sn_check_same_type(const sn_call *call, const sn_tensor *a, const sn_tensor *b)
{
    if (!a || !b || a->type == b->type)
        return SN_OK;
    return sn_fail(call->error, SN_BAD_TYPE, "%s and %s must have the same type",
                   sn_tensor_text(a).text, sn_tensor_text(b).text);
}

sn_status sn_check_rank(const sn_call *call, const char *what, const sn_tensor *tensor, int low,
                        int high)
{
    if (!tensor || (tensor->rank >= low && tensor->rank <= high))
        return SN_OK;
    const sn_shape_text shape = sn_tensor_text(tensor);
    if (low == high || high >= SN_MAX_RANK)
        return sn_fail(call->error, SN_BAD_SHAPE, "%s is %s, but must have rank %d%s", what,
                       shape.text, low, low == high ? "" : " or more");
    return sn_fail(call->error, SN_BAD_SHAPE, "%s is %s, but must have rank %d to %d", what,
                   shape.text, low, high);
}

sn_status sn_check_scalar(const sn_call *call, const char *what, const sn_tensor *tensor)
{
    if (tensor && sn_count(tensor) != 1)
        return sn_fail(call->error, SN_BAD_SHAPE, "%s is %s, but must be a single value", what,
                       sn_tensor_text(tensor).text);
    return sn_check_type(call, what, tensor, SN_NUMBERS_OR_BOOLS);
}

bool sn_same_shape_but(const sn_tensor *a, const sn_tensor *b, int axis)
{
    for (int other = 0; other < a->rank && a->rank == b->rank; other++)
        if (other != axis && a->dims[other] != b->dims[other])
            return false;
    return a->rank == b->rank;
}

sn_status sn_resolve_type(const sn_call *call, const char *what, int64_t code, sn_type *type)
{
    if (code <= SN_NONE || code >= SN_SEQUENCE || sn_type_size((sn_type)code) == 0)
        return sn_fail(call->error, SN_BAD_TYPE, "%s is %" PRId64 ", which is no element type",
                       what, code);
    *type = (sn_type)code;
    return SN_OK;
}

sn_status sn_broadcast_with(const sn_call *call, sn_tensor *shape, const sn_tensor *other)
{
    if (!other || sn_broadcast_shape(&shape->rank, shape->dims, other))
        return SN_OK;
    return sn_fail(call->error, SN_BAD_SHAPE, "shapes %s and %s do not broadcast",
                   sn_dims_text(shape->rank, shape->dims).text,
                   sn_dims_text(other->rank, other->dims).text);
}

sn_status sn_resolve_axis(const sn_call *call, const sn_tensor *tensor, int64_t axis, int *resolved)
{
    const bool is_valid = axis >= -tensor->rank && axis < tensor->rank;
    if (resolved)
        *resolved = is_valid ? sn_axis(axis, tensor->rank) : 0;
    if (is_valid)
        return SN_OK;
    return sn_fail(call->error, SN_BAD_SHAPE, "axis %" PRId64 " is out of range for %s", axis,
                   sn_tensor_text(tensor).text);
}

sn_status sn_resolve_axis_or_flatten(const sn_call *call, sn_tensor *tensor, int64_t axis,
                                     int *resolved)
{
    if (axis == SN_NO_AXIS) {
        tensor->dims[0] = sn_count(tensor);
        tensor->rank = 1;
        axis = 0;
    }
    return sn_resolve_axis(call, tensor, axis, resolved);
}

sn_status sn_read_int_list(const sn_call *call, const char *what, const sn_tensor *input,
                           const sn_ints *attribute, sn_int_list *list)
{
    *list = (sn_int_list){ 0 };
    if (!input && !(attribute && attribute->values))
        return SN_OK;
    list->is_given = true;
    sn_status status = sn_check_rank(call, what, input, 0, 1);
    if (status == SN_OK)
        status = sn_check_type(call, what, input, SN_NUMBERS);
    if (status != SN_OK)
        return status;

    const int64_t count = input ? sn_count(input) : attribute->count;
    if (count > SN_COUNT_OF(list->values))
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "%s has %" PRId64 " values, too many for a tensor of at most %d dimensions",
                       what, count, SN_MAX_RANK);
    list->count = (int)count;
    for (int i = 0; i < list->count; i++)
        list->values[i] = input ? sn_int_at(input, i) : attribute->values[i];
    return SN_OK;
}

sn_status sn_resolve_axes(const sn_call *call, int rank, sn_int_list *axes, unsigned *mask)
{
    unsigned seen = 0;
    for (int i = 0; i < axes->count; i++) {
        const int64_t axis = axes->values[i];
        if (axis < -rank || axis >= rank)
            return sn_fail(call->error, SN_BAD_SHAPE, "axes %s are out of range for rank %d",
                           sn_int_list_text(axes).text, rank);
        if (seen & (1U << sn_axis(axis, rank)))
            return sn_fail(call->error, SN_BAD_SHAPE, "axes %s name an axis twice",
                           sn_int_list_text(axes).text);
        seen |= 1U << sn_axis(axis, rank);
    }
    for (int i = 0; i < axes->count; i++)
        axes->values[i] = sn_axis(axes->values[i], rank);
    if (mask)
        *mask = seen;
    return SN_OK;
}

sn_int_list sn_first_axes(int count)
{
    sn_int_list axes = { .count = count };
    for (int axis = 0; axis < count; axis++)
        axes.values[axis] = axis;
    return axes;
}

sn_shape_text sn_int_list_text(const sn_int_list *list)
{
    sn_shape_text out = { "[" };
    const size_t room = sizeof out.text - sizeof ",-9223372036854775808,...]";
    size_t used = 1;
    int shown = 0;
    for (; shown < list->count && used < room; shown++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64,
                                 shown ? "," : "", list->values[shown]);
    snprintf(out.text + used, sizeof out.text - used, "%s]", shown < list->count ? ",..." : "");
    return out;
}

int64_t sn_int_or(const sn_tensor *tensor, int64_t fallback)
{
    return tensor && sn_count(tensor) > 0 ? sn_int_at(tensor, 0) : fallback;
}

double sn_double_or(const sn_tensor *tensor, double fallback)
{
    return tensor && sn_count(tensor) > 0 ? sn_double_at(tensor, 0) : fallback;
}

void sn_fill_zero(sn_tensor *tensor)
{
    static const char *const empty = "";
    if (tensor->type == SN_STRING)
        sn_fill(tensor, (const void *)&empty);
    else if (sn_count(tensor) > 0)
        memset(tensor->data, 0, sn_byte_size(tensor));
}

void sn_fill(sn_tensor *tensor, const void *element)
{
    sn_copy_row(sn_type_size(tensor->type), sn_count(tensor), tensor->data, 1, element, 0);
}

void sn_copy_elements(sn_tensor *to, int64_t to_first, const sn_tensor *from, int64_t from_first,
                      int64_t count)
{
    if (count > 0)
        memcpy(sn_element(to, to_first), sn_element(from, from_first),
               (size_t)count * sn_type_size(to->type));
}

static const void *widen(sn_call *call, const sn_tensor *tensor, sn_type type)
{
    if (tensor->type == type && tensor->data)
        return tensor->data;
    void *wide = sn_scratch(call, sn_count(tensor), sn_type_size(type));
    if (wide)
        sn_convert_elements(type, wide, tensor->type, tensor->data, sn_count(tensor));
    return wide;
}

const double *sn_widen_doubles(sn_call *call, const sn_tensor *tensor)
{
    return widen(call, tensor, SN_FLOAT64);
}

const float *sn_widen_floats(sn_call *call, const sn_tensor *tensor)
{
    return widen(call, tensor, SN_FLOAT32);
}

const int64_t *sn_widen_ints(sn_call *call, const sn_tensor *tensor)
{
    return widen(call, tensor, SN_INT64);
}
