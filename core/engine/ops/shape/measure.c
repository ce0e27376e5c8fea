/* Shape and Size. */
#include "core/engine/ops/shape/shape.h"
#include "core/engine/ops/support.h"

typedef struct {
    int64_t start, end;
} shape;

static const sn_attr shape_attrs[] = {
    SN_ATTR_INT(shape, start, 0),
    SN_ATTR_INT(shape, end, SN_MAX_RANK),
    { 0 },
};

static int64_t clamp_axis(int64_t axis, int rank)
{
    return sn_clamp(axis < 0 ? axis + rank : axis, 0, rank);
}

static sn_status shape_infer(sn_call *call)
{
    const shape *op = call->params;
    const int rank = call->in[0]->rank;
    const int64_t count = sn_max(clamp_axis(op->end, rank) - clamp_axis(op->start, rank), 0);
    return sn_output_shape(call, 0, SN_INT64, 1, &count);
}

static sn_status shape_run(sn_call *call)
{
    const shape *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_tensor_write_ints(call->out[0], 0, sn_count(call->out[0]),
                         x->dims + clamp_axis(op->start, x->rank));
    return SN_OK;
}

const sn_op sn_op_shape = {
    .name = "Shape",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = shape_attrs,
    .params_size = sizeof(shape),
    .flags = SN_OP_READS_SHAPE,
    .infer = shape_infer,
    .run = shape_run,
};

static sn_status size_infer(sn_call *call)
{
    return sn_output_shape(call, 0, SN_INT64, 0, NULL);
}

static sn_status size_run(sn_call *call)
{
    *(int64_t *)call->out[0]->data = sn_count(call->in[0]);
    return SN_OK;
}

const sn_op sn_op_size = {
    .name = "Size",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .flags = SN_OP_READS_SHAPE,
    .infer = size_infer,
    .run = size_run,
};
