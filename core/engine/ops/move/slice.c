/* Slice. */
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/parallel.h"
#include "core/engine/ops/support.h"

static const sn_attr slice_attrs[] = {
    SN_ATTR(sn_slice_params, starts, INTS),
    SN_ATTR(sn_slice_params, ends, INTS),
    SN_ATTR(sn_slice_params, axes, INTS),
    { 0 },
};

typedef struct {
    sn_int_list starts, ends, axes, steps;
} slice_lists;

static sn_status read_lists(const sn_call *call, slice_lists *lists)
{
    const sn_slice_params *op = call->params;
    sn_status status = sn_read_int_list(call, "starts", call->in[1], &op->starts, &lists->starts);
    if (status == SN_OK)
        status = sn_read_int_list(call, "ends", call->in[2], &op->ends, &lists->ends);
    if (status == SN_OK)
        status = sn_read_int_list(call, "axes", call->in[3], &op->axes, &lists->axes);
    if (status == SN_OK)
        status = sn_read_int_list(call, "steps", call->in[4], NULL, &lists->steps);
    if (status != SN_OK)
        return status;
    if (!lists->starts.is_given)
        return sn_fail(call->error, SN_BAD_MODEL, "the starts are missing");

    const int count = lists->starts.count;
    if (lists->axes.count == 0)
        lists->axes = sn_first_axes(count);
    if (lists->steps.count == 0)
        while (lists->steps.count < count)
            lists->steps.values[lists->steps.count++] = 1;
    if (lists->ends.count != count || lists->axes.count != count || lists->steps.count != count)
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "starts %s, ends %s, axes %s and steps %s differ in length",
                       sn_int_list_text(&lists->starts).text, sn_int_list_text(&lists->ends).text,
                       sn_int_list_text(&lists->axes).text, sn_int_list_text(&lists->steps).text);
    return sn_resolve_axes(call, call->in[0]->rank, &lists->axes, NULL);
}

/* For a dimension above 0 and a step that is not 0. */
static void slice_axis(sn_slicing *slicing, int axis, int64_t start, int64_t end, int64_t step)
{
    const int64_t dim = slicing->count[axis];
    start += start < 0 ? dim : 0;
    end += end < 0 ? dim : 0;
    step = sn_clamp(step, -dim, dim);
    int64_t count = 0;
    if (step > 0) {
        start = sn_clamp(start, 0, dim);
        count = sn_divide_up(sn_clamp(end, start, dim) - start, step);
    } else {
        start = sn_clamp(start, 0, dim - 1);
        count = sn_divide_up(start - sn_clamp(end, -1, start), -step);
    }
    slicing->start[axis] = count > 0 ? start : 0;
    slicing->step[axis] = count > 1 ? step : 1;
    slicing->count[axis] = count;
}

static sn_status resolve(const sn_call *call, sn_slicing *slicing)
{
    const sn_tensor *x = call->in[0];
    *slicing = (sn_slicing){ 0 };
    for (int axis = 0; axis < x->rank; axis++) {
        slicing->step[axis] = 1;
        slicing->count[axis] = x->dims[axis];
    }
    slice_lists lists = { 0 };
    const sn_status status = read_lists(call, &lists);
    for (int i = 0; status == SN_OK && i < lists.starts.count; i++) {
        const int axis = (int)lists.axes.values[i];
        if (lists.steps.values[i] == 0)
            return sn_fail(call->error, SN_BAD_VALUE, "the step along axis %d of %s is 0", axis,
                           sn_tensor_text(x).text);
        if (x->dims[axis] > 0)
            slice_axis(slicing, axis, lists.starts.values[i], lists.ends.values[i],
                       lists.steps.values[i]);
    }
    return status;
}

sn_slicing sn_slice_resolve(const sn_call *call)
{
    sn_slicing slicing;
    resolve(call, &slicing);
    return slicing;
}

static sn_status slice_infer(sn_call *call)
{
    sn_slicing slicing;
    const sn_status status = resolve(call, &slicing);
    if (status != SN_OK)
        return status;
    return sn_output_shape(call, 0, call->in[0]->type, call->in[0]->rank, slicing.count);
}

static sn_status slice_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    const sn_slicing slicing = sn_slice_resolve(call);
    int64_t strides[SN_MAX_RANK], first = 0;
    sn_dense_strides(x, strides);
    for (int axis = 0; axis < x->rank; axis++) {
        first += slicing.start[axis] * strides[axis];
        strides[axis] *= slicing.step[axis];
    }
    return sn_parallel_read(call, call->out[0], sn_element(x, first), strides);
}

const sn_op sn_op_slice = {
    .name = "Slice",
    .since = 1,
    .inputs = { 1, 5 },
    .outputs = { 1, 1 },
    .attrs = slice_attrs,
    .params_size = sizeof(sn_slice_params),
    .shape_inputs = SN_INPUT(1) | SN_INPUT(2) | SN_INPUT(3) | SN_INPUT(4),
    .infer = slice_infer,
    .run = slice_run,
};
