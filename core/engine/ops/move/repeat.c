/* Expand and Tile. */
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/parallel.h"
#include "core/engine/ops/support.h"

static sn_status expand_infer(sn_call *call)
{
    sn_tensor out = *call->in[0], asked = { 0 };
    sn_int_list shape;
    sn_status status = sn_read_int_list(call, "shape", call->in[1], NULL, &shape);
    if (status == SN_OK)
        status = sn_tensor_shape(&asked, out.type, shape.count, shape.values, call->error);
    if (status == SN_OK)
        status = sn_broadcast_with(call, &out, &asked);
    return status == SN_OK ? sn_output_like(call, 0, &out) : status;
}

static sn_status expand_run(sn_call *call)
{
    int64_t strides[SN_MAX_RANK];
    sn_broadcast_strides(call->in[0], call->out[0]->rank, strides);
    return sn_parallel_read(call, call->out[0], call->in[0]->data, strides);
}

const sn_op sn_op_expand = {
    .name = "Expand",
    .since = 8,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .shape_inputs = SN_INPUT(1),
    .infer = expand_infer,
    .run = expand_run,
};

static sn_status read_repeats(const sn_call *call, sn_int_list *repeats)
{
    const sn_tensor *x = call->in[0];
    sn_status status = sn_read_int_list(call, "repeats", call->in[1], NULL, repeats);
    if (status != SN_OK || !call->in[2])
        return status;

    /* Before opset 6: one count, and its axis. */
    const int64_t count = repeats->values[0];
    int chosen = 0;
    status = sn_resolve_axis(call, x, sn_int_or(call->in[2], 0), &chosen);
    repeats->count = x->rank;
    for (int axis = 0; axis < x->rank; axis++)
        repeats->values[axis] = axis == chosen ? count : 1;
    return status;
}

static sn_status tile_infer(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_int_list repeats;
    const sn_status status = read_repeats(call, &repeats);
    if (status != SN_OK)
        return status;
    sn_tensor out = *x;
    bool fits = repeats.count == x->rank;
    for (int axis = 0; axis < x->rank && fits; axis++)
        fits = repeats.values[axis] >= 0 &&
               sn_checked_multiply(x->dims[axis], repeats.values[axis], &out.dims[axis]);
    if (!fits)
        return sn_fail(call->error, SN_BAD_SHAPE, "cannot repeat %s by %s", sn_tensor_text(x).text,
                       sn_int_list_text(&repeats).text);
    return sn_output_like(call, 0, &out);
}

static sn_status tile_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_tensor *out = call->out[0];
    int64_t dense[SN_MAX_RANK], dims[SN_WALK_RANK], strides[SN_WALK_RANK];
    sn_dense_strides(x, dense);
    int rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        dims[rank] = out->dims[axis] / x->dims[axis];
        strides[rank++] = 0;
        dims[rank] = x->dims[axis];
        strides[rank++] = dense[axis];
    }
    const sn_strided_copy copy = { x->type, rank, dims, out->data, NULL, x->data, strides };
    return sn_parallel_copy(call, &copy);
}

const sn_op sn_op_tile = {
    .name = "Tile",
    .since = 1,
    .inputs = { 2, 3 },
    .outputs = { 1, 1 },
    .shape_inputs = SN_INPUT(1) | SN_INPUT(2),
    .infer = tile_infer,
    .run = tile_run,
};
