#include "core/engine/ops/container/sequence.h"

sn_status sn_check_sequence(const sn_call *call, const sn_tensor *value)
{
    if (value->type == SN_SEQUENCE)
        return SN_OK;
    return sn_fail(call->error, SN_BAD_TYPE, "it needs a sequence, not %s",
                   sn_tensor_text(value).text);
}

sn_status sn_check_plain_tensor(const sn_call *call, const char *what, const sn_tensor *value)
{
    if (value->type != SN_SEQUENCE && value->type != SN_NONE)
        return SN_OK;
    return sn_fail(call->error, SN_BAD_TYPE, "%s must be a tensor, not %s", what,
                   value->type == SN_NONE ? "an empty optional" : "a sequence");
}

sn_status sn_create_like(sn_call *call, const sn_tensor *shape, sn_tensor *out)
{
    sn_call aside = *call;
    aside.out = &out;
    aside.out_count = 1;
    return sn_output_create(&aside, 0, shape->type, shape->rank, shape->dims);
}

sn_tensor sn_without_axis(const sn_tensor *tensor, int axis)
{
    sn_tensor shape = { .type = tensor->type, .rank = tensor->rank - 1 };
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = tensor->dims[i + (i >= axis)];
    return shape;
}

sn_status sn_insert_axis(const sn_call *call, sn_tensor *shape, int64_t axis, int64_t length)
{
    const int rank = shape->rank + 1;
    if (axis < -rank || axis >= rank)
        return sn_fail(call->error, SN_BAD_SHAPE, "axis %" PRId64 " cannot be added to %s", axis,
                       sn_tensor_text(shape).text);
    const int at = sn_axis(axis, rank);
    int64_t dims[SN_MAX_RANK + 1];
    for (int i = 0; i < rank; i++)
        dims[i] = i == at ? length : shape->dims[i - (i > at)];
    return sn_tensor_shape(shape, shape->type, rank, dims, call->error);
}

void sn_read_slab(const sn_tensor *whole, int axis, int64_t first, int64_t length, sn_tensor *slab)
{
    const sn_lanes lanes = sn_lanes_along(whole, axis);
    const int64_t run = length * lanes.inner;
    for (int64_t i = 0; run > 0 && i < lanes.outer; i++)
        sn_copy_elements(slab, i * run, whole, (i * lanes.length + first) * lanes.inner, run);
}

void sn_write_slab(sn_tensor *whole, int axis, int64_t first, int64_t length, const sn_tensor *slab)
{
    const sn_lanes lanes = sn_lanes_along(whole, axis);
    const int64_t run = length * lanes.inner;
    for (int64_t i = 0; run > 0 && i < lanes.outer; i++)
        sn_copy_elements(whole, (i * lanes.length + first) * lanes.inner, slab, i * run, run);
}
