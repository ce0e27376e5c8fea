/* Concat and Split. */
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/parallel.h"
#include "core/engine/ops/support.h"

typedef struct {
    int64_t axis;
} concat;

static const sn_attr concat_attrs[] = { SN_ATTR_INT(concat, axis, 1), { 0 } };

/* The input that the others must agree with. Exporters mix in empty inputs of other shapes. */
static const sn_tensor *leading_input(const sn_call *call)
{
    for (int i = 0; i < call->in_count; i++)
        if (sn_count(call->in[i]) > 0)
            return call->in[i];
    return call->in[0];
}

int sn_concat_axis(const sn_call *call)
{
    const concat *op = call->params;
    return sn_axis(op->axis, leading_input(call)->rank);
}

static sn_status concat_infer(sn_call *call)
{
    const concat *op = call->params;
    const sn_tensor *leader = leading_input(call);
    sn_tensor out = *leader;
    int axis = 0;
    sn_status status = sn_resolve_axis(call, leader, op->axis, &axis);
    out.dims[axis] = 0;
    for (int i = 0; i < call->in_count && status == SN_OK; i++) {
        const sn_tensor *part = call->in[i];
        if (sn_same_shape_but(part, leader, axis)) {
            if (!sn_checked_add(out.dims[axis], part->dims[axis], &out.dims[axis]))
                out.dims[axis] = INT64_MAX; /* refused below */
        } else if (sn_count(part) > 0 || sn_count(leader) == 0) {
            return sn_fail(call->error, SN_BAD_SHAPE, "cannot join %s and %s along axis %d",
                           sn_tensor_text(leader).text, sn_tensor_text(part).text, axis);
        }
        status = sn_check_same_type(call, leader, part);
    }
    return status == SN_OK ? sn_output_like(call, 0, &out) : status;
}

static sn_status concat_run(sn_call *call)
{
    sn_tensor *out = call->out[0];
    const int axis = sn_concat_axis(call);
    int64_t strides[SN_MAX_RANK], start = 0;
    sn_dense_strides(out, strides);
    sn_status status = SN_OK;
    for (int i = 0; i < call->in_count && status == SN_OK; i++) {
        const sn_tensor *part = call->in[i];
        if (sn_count(part) == 0)
            continue;
        void *to = sn_element(out, start * strides[axis]);
        const sn_strided_copy copy = { out->type, part->rank, part->dims, to,
                                       strides,   part->data, NULL };
        status = sn_parallel_copy(call, &copy);
        start += part->dims[axis];
    }
    return status;
}

const sn_op sn_op_concat = {
    .name = "Concat",
    .since = 1,
    .inputs = { 1, SN_ANY_NUMBER },
    .outputs = { 1, 1 },
    .attrs = concat_attrs,
    .params_size = sizeof(concat),
    .infer = concat_infer,
    .run = concat_run,
};

typedef struct {
    int64_t axis;
    sn_ints split;       /* before opset 13 */
    int64_t num_outputs; /* from opset 18 */
} split;

static const sn_attr split_attrs[] = {
    SN_ATTR_INT(split, axis, 0),
    SN_ATTR(split, split, INTS),
    SN_ATTR_INT(split, num_outputs, 0),
    { 0 },
};

int sn_split_axis(const sn_call *call)
{
    const split *op = call->params;
    return sn_axis(op->axis, call->in[0]->rank);
}

static int64_t given_length_count(const sn_call *call)
{
    const split *op = call->params;
    return call->in[1] ? sn_count(call->in[1]) : op->split.count;
}

static int64_t part_length(const sn_call *call, int index)
{
    const split *op = call->params;
    if (given_length_count(call) > 0)
        return call->in[1] ? sn_int_at(call->in[1], index) : op->split.values[index];
    const int64_t total = call->in[0]->dims[sn_split_axis(call)];
    const int64_t each = sn_divide_up(total, call->out_count);
    return sn_clamp(total - each * index, 0, each);
}

int64_t sn_split_start(const sn_call *call, int index)
{
    int64_t start = 0;
    for (int i = 0; i < index; i++)
        start += part_length(call, i);
    return start;
}

static sn_status check_part_count(const sn_call *call, int axis)
{
    const split *op = call->params;
    const sn_tensor *x = call->in[0];
    const int64_t asked = given_length_count(call) > 0 ? given_length_count(call) : op->num_outputs;
    if (asked != 0 && asked != call->out_count)
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "%s is split into %" PRId64 " parts, but there are %d outputs",
                       sn_tensor_text(x).text, asked, call->out_count);
    if (asked == 0 && x->dims[axis] % call->out_count != 0)
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "axis %d of %s does not split into %d equal parts", axis,
                       sn_tensor_text(x).text, call->out_count);
    return sn_check_type(call, "split", call->in[1], SN_NUMBERS);
}

static sn_status split_infer(sn_call *call)
{
    const split *op = call->params;
    const sn_tensor *x = call->in[0];
    int axis = 0;
    sn_status status = sn_resolve_axis(call, x, op->axis, &axis);
    if (status == SN_OK)
        status = check_part_count(call, axis);

    sn_tensor part = *x;
    int64_t left = x->dims[axis];
    for (int i = 0; i < call->out_count && status == SN_OK; i++) {
        const int64_t length = part_length(call, i);
        if (length < 0 || length > left || (i == call->out_count - 1 && length < left))
            return sn_fail(call->error, SN_BAD_SHAPE,
                           "the lengths do not add up to axis %d of %s: part %d has %" PRId64
                           ", where %" PRId64 " are left",
                           axis, sn_tensor_text(x).text, i, length, left);
        left -= length;
        part.dims[axis] = length;
        status = sn_output_like(call, i, &part);
    }
    return status;
}

static sn_status split_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    const int axis = sn_split_axis(call);
    int64_t strides[SN_MAX_RANK], start = 0;
    sn_dense_strides(x, strides);
    sn_status status = SN_OK;
    for (int i = 0; i < call->out_count && status == SN_OK; start += part_length(call, i++))
        if (call->out[i])
            status =
                sn_parallel_read(call, call->out[i], sn_element(x, start * strides[axis]), strides);
    return status;
}

const sn_op sn_op_split = {
    .name = "Split",
    .since = 1,
    .inputs = { 1, 2 },
    .outputs = { 1, SN_ANY_NUMBER },
    .attrs = split_attrs,
    .params_size = sizeof(split),
    .shape_inputs = SN_INPUT(1),
    .infer = split_infer,
    .run = split_run,
};
