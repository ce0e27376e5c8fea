/* ReverseSequence and TensorScatter: each entry of a batch has its own place on a time axis. */
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/support.h"

static sn_status check_one_for_each(const sn_call *call, const char *what, const sn_tensor *list,
                                    int batch_axis)
{
    const sn_tensor *x = call->in[0];
    if (list && sn_count(list) != x->dims[batch_axis])
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "%s is %s, but needs one value for each entry on axis %d of %s", what,
                       sn_tensor_text(list).text, batch_axis, sn_tensor_text(x).text);
    return sn_check_type(call, what, list, SN_INTEGERS_ONLY);
}

typedef struct {
    int64_t batch_axis, time_axis;
} reverse_sequence;

static const sn_attr reverse_sequence_attrs[] = {
    SN_ATTR_INT(reverse_sequence, batch_axis, 1),
    SN_ATTR_INT(reverse_sequence, time_axis, 0),
    { 0 },
};

static sn_status reverse_sequence_infer(sn_call *call)
{
    const reverse_sequence *op = call->params;
    if (sn_min(op->batch_axis, op->time_axis) != 0 || sn_max(op->batch_axis, op->time_axis) != 1)
        return sn_fail(call->error, SN_BAD_MODEL,
                       "one of batch_axis and time_axis must be 0, and the other 1");
    sn_status status = sn_check_rank(call, "the input", call->in[0], 2, SN_MAX_RANK);
    if (status == SN_OK)
        status = check_one_for_each(call, "sequence_lens", call->in[1], (int)op->batch_axis);
    return status == SN_OK ? sn_output_like(call, 0, call->in[0]) : status;
}

static sn_status reverse_sequence_run(sn_call *call)
{
    const reverse_sequence *op = call->params;
    const sn_tensor *x = call->in[0];
    const int64_t steps = x->dims[op->time_axis], inner = sn_count_between(x, 2, x->rank);
    int64_t strides[SN_MAX_RANK];
    sn_dense_strides(x, strides);
    for (int64_t entry = 0; entry < x->dims[op->batch_axis]; entry++) {
        const int64_t length = sn_int_at(call->in[1], entry);
        if (length < 0 || length > steps)
            return sn_fail(call->error, SN_BAD_VALUE,
                           "a length of %" PRId64 " is out of range for axis %d of %s", length,
                           (int)op->time_axis, sn_tensor_text(x).text);
        const int64_t first = entry * strides[op->batch_axis], stride = strides[op->time_axis];
        for (int64_t time = 0; time < steps; time++) {
            const int64_t source = time < length ? length - 1 - time : time;
            sn_copy_elements(call->out[0], first + time * stride, x, first + source * stride,
                             inner);
        }
    }
    return SN_OK;
}

const sn_op sn_op_reverse_sequence = {
    .name = "ReverseSequence",
    .since = 10,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = reverse_sequence_attrs,
    .params_size = sizeof(reverse_sequence),
    .infer = reverse_sequence_infer,
    .run = reverse_sequence_run,
};

enum { LINEAR, CIRCULAR };

typedef struct {
    int64_t axis;
    int mode;
} tensor_scatter;

static const char *const write_modes[] = { [LINEAR] = "linear", [CIRCULAR] = "circular", NULL };
static const sn_attr tensor_scatter_attrs[] = {
    SN_ATTR_INT(tensor_scatter, axis, -2),
    SN_ATTR_CHOICE(tensor_scatter, mode, write_modes),
    { 0 },
};

static sn_status tensor_scatter_infer(sn_call *call)
{
    const tensor_scatter *op = call->params;
    const sn_tensor *cache = call->in[0], *update = call->in[1];
    int axis = 0;
    sn_status status = sn_resolve_axis(call, cache, op->axis, &axis);
    if (status == SN_OK)
        status = sn_check_same_type(call, cache, update);
    if (status == SN_OK)
        status = check_one_for_each(call, "write_indices", call->in[2], 0);
    if (status != SN_OK)
        return status;
    if (axis == 0 || !sn_same_shape_but(cache, update, axis) ||
        update->dims[axis] > cache->dims[axis])
        return sn_fail(call->error, SN_BAD_SHAPE, "cannot write %s into %s along axis %d",
                       sn_tensor_text(update).text, sn_tensor_text(cache).text, axis);
    return sn_output_like(call, 0, cache);
}

static sn_status tensor_scatter_run(sn_call *call)
{
    const tensor_scatter *op = call->params;
    const sn_tensor *update = call->in[1];
    sn_tensor *out = call->out[0];
    const int axis = sn_axis(op->axis, out->rank);
    const sn_lanes lanes = sn_lanes_along(out, axis);
    const int64_t count = update->dims[axis], per_entry = lanes.outer / out->dims[0];

    sn_copy_elements(out, 0, call->in[0], 0, sn_count(out));
    for (int64_t outer = 0; outer < lanes.outer; outer++) {
        int64_t start = call->in[2] ? sn_int_at(call->in[2], outer / per_entry) : 0;
        if (op->mode == CIRCULAR)
            start = (start % lanes.length + lanes.length) % lanes.length;
        else if (start < 0 || start > lanes.length - count)
            return sn_fail(call->error, SN_BAD_VALUE, "%s does not fit into %s at index %" PRId64,
                           sn_tensor_text(update).text, sn_tensor_text(out).text, start);
        const int64_t to = outer * lanes.length * lanes.inner, from = outer * count * lanes.inner;
        const int64_t before_end = sn_min(count, lanes.length - start) * lanes.inner;
        sn_copy_elements(out, to + start * lanes.inner, update, from, before_end);
        sn_copy_elements(out, to, update, from + before_end, count * lanes.inner - before_end);
    }
    return SN_OK;
}

const sn_op sn_op_tensor_scatter = {
    .name = "TensorScatter",
    .since = 24,
    .inputs = { 2, 3 },
    .outputs = { 1, 1 },
    .attrs = tensor_scatter_attrs,
    .params_size = sizeof(tensor_scatter),
    .infer = tensor_scatter_infer,
    .run = tensor_scatter_run,
};
