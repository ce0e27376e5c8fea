/* Gather, GatherElements and GatherND. */
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/index/places.h"

typedef struct {
    int64_t axis, batch_dims;
} gather;

static const sn_attr gather_attrs[] = { SN_ATTR_INT(gather, axis, 0), { 0 } };
static const sn_attr gather_nd_attrs[] = { SN_ATTR_INT(gather, batch_dims, 0), { 0 } };

int sn_gather_axis(const sn_call *call)
{
    const gather *op = call->params;
    return sn_axis(op->axis, call->in[0]->rank);
}

static sn_status gather_infer(sn_call *call)
{
    const gather *op = call->params;
    const sn_tensor *data = call->in[0], *indices = call->in[1];
    int indexed = 0;
    sn_status status = sn_resolve_axis(call, data, op->axis, &indexed);
    if (status == SN_OK)
        status = sn_check_type(call, "indices", indices, SN_INTEGERS_ONLY);
    if (status != SN_OK)
        return status;

    int64_t dims[2 * SN_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < indexed; axis++)
        dims[rank++] = data->dims[axis];
    for (int axis = 0; axis < indices->rank; axis++)
        dims[rank++] = indices->dims[axis];
    for (int axis = indexed + 1; axis < data->rank; axis++)
        dims[rank++] = data->dims[axis];
    return sn_output_shape(call, 0, data->type, rank, dims);
}

static sn_status gather_run(sn_call *call)
{
    const sn_tensor *data = call->in[0];
    const int axis = sn_gather_axis(call);
    sn_places places;
    const sn_status status = sn_places_of_slabs(call, axis, &places);
    const int64_t stride = sn_count_between(data, axis, data->rank);
    return status == SN_OK ? sn_gather_places(call, call->out[0], &places, stride) : status;
}

const sn_op sn_op_gather = {
    .name = "Gather",
    .since = 1,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = gather_attrs,
    .params_size = sizeof(gather),
    .infer = gather_infer,
    .run = gather_run,
};

static sn_status gather_elements_infer(sn_call *call)
{
    const gather *op = call->params;
    const sn_status status = sn_check_element_indices(call, op->axis);
    if (status != SN_OK)
        return status;
    return sn_output_shape(call, 0, call->in[0]->type, call->in[1]->rank, call->in[1]->dims);
}

static void gather_block(const sn_call *call, void *context, const sn_places *places, int64_t first)
{
    (void)context;
    sn_gather_runs(sn_type_size(call->in[0]->type), sn_element(call->out[0], first),
                   call->in[0]->data, places);
}

static sn_status gather_elements_run(sn_call *call)
{
    return sn_visit_elements(call, sn_gather_axis(call), gather_block, NULL);
}

const sn_op sn_op_gather_elements = {
    .name = "GatherElements",
    .since = 11,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = gather_attrs,
    .params_size = sizeof(gather),
    .infer = gather_elements_infer,
    .run = gather_elements_run,
};

static sn_status gather_nd_infer(sn_call *call)
{
    const gather *op = call->params;
    sn_tensor picked = { 0 };
    const sn_status status = sn_check_tuple_indices(call, op->batch_dims, &picked);
    return status == SN_OK ? sn_output_like(call, 0, &picked) : status;
}

static sn_status gather_nd_run(sn_call *call)
{
    const gather *op = call->params;
    sn_places places;
    const sn_status status = sn_places_of_tuples(call, (int)op->batch_dims, &places);
    return status == SN_OK ? sn_gather_places(call, call->out[0], &places, 0) : status;
}

const sn_op sn_op_gather_nd = {
    .name = "GatherND",
    .since = 11,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = gather_nd_attrs,
    .params_size = sizeof(gather),
    .infer = gather_nd_infer,
    .run = gather_nd_run,
};
