/* SplitToSequence and ConcatFromSequence. */
#include "core/engine/ops/container/container.h"
#include "core/engine/ops/container/sequence.h"

typedef struct {
    int64_t axis;
    bool keepdims, new_axis;
} along_axis;

static const sn_attr split_attrs[] = {
    SN_ATTR_INT(along_axis, axis, 0),
    SN_ATTR_BOOL(along_axis, keepdims, true),
    { 0 },
};

static const sn_attr concat_attrs[] = {
    SN_ATTR_REQUIRED(along_axis, axis, INT),
    SN_ATTR_BOOL(along_axis, new_axis, false),
    { 0 },
};

/* `split` is a list of sizes, or one size for every part but the last. Omitted, it is 1. */
static sn_status count_parts(sn_call *call, const sn_tensor *split, int64_t length, int64_t *count)
{
    if (!split || split->rank == 0) {
        const int64_t size = sn_int_or(split, 1);
        if (size < 1)
            return sn_fail(call->error, SN_BAD_VALUE, "split is %" PRId64 ", not positive", size);
        *count = sn_divide_up(length, size);
        return SN_OK;
    }
    *count = sn_count(split);
    int64_t left = length;
    for (int64_t i = 0; i < *count && left >= 0; i++)
        left = sn_int_at(split, i) < 0 ? -1 : left - sn_int_at(split, i);
    if (left != 0)
        return sn_fail(call->error, SN_BAD_VALUE, "the sizes in split do not add up to %" PRId64,
                       length);
    return SN_OK;
}

static sn_status split_run(sn_call *call)
{
    const along_axis *op = call->params;
    const sn_tensor *x = call->in[0], *split = call->in[1];
    int axis = 0;
    int64_t count = 0;
    sn_status status = sn_resolve_axis(call, x, op->axis, &axis);
    if (status == SN_OK)
        status = sn_check_type(call, "split", split, SN_INTEGERS_ONLY);
    if (status == SN_OK)
        status = count_parts(call, split, x->dims[axis], &count);
    if (status == SN_OK)
        status = sn_output_create(call, 0, SN_SEQUENCE, 1, &count);

    for (int64_t i = 0, first = 0; i < count && status == SN_OK; i++) {
        const int64_t asked = split && split->rank > 0 ? sn_int_at(split, i) : sn_int_or(split, 1);
        const int64_t length = sn_min(asked, x->dims[axis] - first);
        sn_tensor shape = *x, *part = &sn_items(call->out[0])[i];
        shape.dims[axis] = length;
        if (!split && !op->keepdims)
            shape = sn_without_axis(x, axis);
        status = sn_create_like(call, &shape, part);
        if (status == SN_OK)
            sn_read_slab(x, axis, first, length, part);
        first += length;
    }
    return status;
}

static sn_status joined_shape(sn_call *call, sn_tensor *shape, int *axis)
{
    const along_axis *op = call->params;
    const sn_tensor *items = sn_items(call->in[0]);
    const int64_t count = call->in[0]->dims[0];
    if (count == 0)
        return sn_fail(call->error, SN_BAD_VALUE, "the sequence is empty");
    *shape = items[0];
    sn_status status = sn_check_plain_tensor(call, "an item", shape);
    if (status == SN_OK && op->new_axis)
        status = sn_insert_axis(call, shape, op->axis, count);
    if (status == SN_OK)
        status = sn_resolve_axis(call, shape, op->axis, axis);
    for (int64_t i = 1; i < count && status == SN_OK; i++) {
        const bool fits =
            op->new_axis
                ? sn_same_shape(&items[0], &items[i])
                : sn_same_shape_but(&items[0], &items[i], *axis) &&
                      sn_checked_add(shape->dims[*axis], items[i].dims[*axis], &shape->dims[*axis]);
        if (!fits || items[i].type != items[0].type)
            return sn_fail(call->error, SN_BAD_SHAPE, "items %s and %s cannot be joined",
                           sn_tensor_text(&items[0]).text, sn_tensor_text(&items[i]).text);
    }
    return status;
}

static sn_status concat_run(sn_call *call)
{
    const along_axis *op = call->params;
    sn_tensor shape = { 0 };
    int axis = 0;
    sn_status status = sn_check_sequence(call, call->in[0]);
    if (status == SN_OK)
        status = joined_shape(call, &shape, &axis);
    if (status == SN_OK)
        status = sn_create_like(call, &shape, call->out[0]);
    for (int64_t i = 0, first = 0; status == SN_OK && i < call->in[0]->dims[0]; i++) {
        const sn_tensor *item = &sn_items(call->in[0])[i];
        const int64_t length = op->new_axis ? 1 : item->dims[axis];
        sn_write_slab(call->out[0], axis, first, length, item);
        first += length;
    }
    return status;
}

const sn_op sn_op_split_to_sequence = {
    .name = "SplitToSequence",
    .since = 11,
    .inputs = { 1, 2 },
    .outputs = { 1, 1 },
    .attrs = split_attrs,
    .params_size = sizeof(along_axis),
    .run = split_run,
};

const sn_op sn_op_concat_from_sequence = {
    .name = "ConcatFromSequence",
    .since = 11,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = concat_attrs,
    .params_size = sizeof(along_axis),
    .flags = SN_OP_CONTAINERS,
    .run = concat_run,
};
