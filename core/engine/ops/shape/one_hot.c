/* OneHot: adds an axis, along which each index marks one place. One out of range marks none. */
#include "core/engine/ops/shape/shape.h"
#include "core/engine/ops/support.h"

typedef struct {
    int64_t axis;
} one_hot;

static const sn_attr one_hot_attrs[] = { SN_ATTR_INT(one_hot, axis, -1), { 0 } };

static sn_status one_hot_infer(sn_call *call)
{
    const one_hot *op = call->params;
    const sn_tensor *indices = call->in[0], *values = call->in[2];
    sn_status status = sn_check_type(call, "indices", indices, SN_NUMBERS);
    if (status == SN_OK)
        status = sn_check_scalar(call, "depth", call->in[1]);
    if (status != SN_OK)
        return status;
    if (sn_count(values) != 2)
        return sn_fail(call->error, SN_BAD_SHAPE, "values is %s, but must be [off, on]",
                       sn_tensor_text(values).text);
    const int rank = indices->rank + 1;
    if (op->axis < -rank || op->axis >= rank)
        return sn_fail(call->error, SN_BAD_SHAPE, "axis %" PRId64 " cannot be added to %s",
                       op->axis, sn_tensor_text(indices).text);

    int64_t dims[SN_MAX_RANK + 1];
    for (int axis = 0, source = 0; axis < rank; axis++)
        dims[axis] =
            axis == sn_axis(op->axis, rank) ? sn_int_at(call->in[1], 0) : indices->dims[source++];
    return sn_output_shape(call, 0, values->type, rank, dims);
}

static sn_status one_hot_run(sn_call *call)
{
    const one_hot *op = call->params;
    const sn_tensor *values = call->in[2];
    sn_tensor *out = call->out[0];
    const int64_t *indices = sn_widen_ints(call, call->in[0]);
    if (!indices)
        return SN_NO_MEMORY;

    const sn_lanes lanes = sn_lanes_along(out, sn_axis(op->axis, out->rank));
    sn_fill(out, values->data);
    for (int64_t outer = 0; outer < lanes.outer; outer++)
        for (int64_t inner = 0; inner < lanes.inner; inner++) {
            const int64_t index = *indices++, place = index < 0 ? index + lanes.length : index;
            if (place >= 0 && place < lanes.length)
                sn_copy_elements(out, (outer * lanes.length + place) * lanes.inner + inner, values,
                                 1, 1);
        }
    return SN_OK;
}

const sn_op sn_op_one_hot = {
    .name = "OneHot",
    .since = 9,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .attrs = one_hot_attrs,
    .params_size = sizeof(one_hot),
    .shape_inputs = SN_INPUT(1),
    .infer = one_hot_infer,
    .run = one_hot_run,
};
