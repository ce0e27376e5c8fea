/* ScatterElements, its old name Scatter, and ScatterND. Updates apply in order. */
#include "core/ops/elementwise/elementwise.h"
#include "core/ops/index/index.h"
#include "core/ops/index/places.h"

typedef struct {
    int64_t axis;
    int reduction;
} scatter;

static const char *const reduction_names[] = { "none", "add", "mul", "max", "min", NULL };
static const sn_op *const reductions[] = { NULL, &sn_op_add, &sn_op_mul, &sn_op_max, &sn_op_min };

static const sn_attr scatter_attrs[] = {
    SN_ATTR_INT(scatter, axis, 0),
    SN_ATTR_CHOICE(scatter, reduction, reduction_names),
    { 0 },
};

static sn_status infer_with_updates(sn_call *call, const sn_tensor *picked)
{
    const scatter *op = call->params;
    const sn_tensor *data = call->in[0], *updates = call->in[2];
    if (!sn_same_shape(updates, picked))
        return sn_fail(call->error, SN_BAD_SHAPE, "updates is %s, but indices %s pick %s from %s",
                       sn_tensor_text(updates).text, sn_tensor_text(call->in[1]).text,
                       sn_dims_text(picked->rank, picked->dims).text, sn_tensor_text(data).text);
    sn_status status = sn_check_same_type(call, data, updates);
    if (status == SN_OK && reductions[op->reduction])
        status = sn_check_type(call, "the data to reduce", data, SN_NUMBERS_OR_BOOLS);
    return status == SN_OK ? sn_output_like(call, 0, data) : status;
}

static void scatter_to(const sn_call *call, const sn_places *places)
{
    const scatter *op = call->params;
    const sn_op *reduction = reductions[op->reduction];
    const sn_tensor *updates = call->in[2];
    sn_tensor *out = call->out[0];
    const int64_t length = places->length;
    sn_copy_elements(out, 0, call->in[0], 0, sn_count(out));
    for (int64_t i = 0; i < places->count; i++) {
        if (reduction)
            sn_binary_accumulate(reduction, out, places->starts[i], updates, i * length, length);
        else
            sn_copy_elements(out, places->starts[i], updates, i * length, length);
    }
}

static sn_status scatter_elements_infer(sn_call *call)
{
    const scatter *op = call->params;
    const sn_status status = sn_check_element_indices(call, op->axis);
    return status == SN_OK ? infer_with_updates(call, call->in[1]) : status;
}

static sn_status scatter_elements_run(sn_call *call)
{
    const scatter *op = call->params;
    sn_places places;
    const sn_status status =
        sn_places_of_elements(call, sn_axis(op->axis, call->in[0]->rank), &places);
    if (status == SN_OK)
        scatter_to(call, &places);
    return status;
}

const sn_op sn_op_scatter_elements = {
    .name = "ScatterElements",
    .since = 11,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .attrs = scatter_attrs,
    .params_size = sizeof(scatter),
    .infer = scatter_elements_infer,
    .run = scatter_elements_run,
};

const sn_op sn_op_scatter = {
    .name = "Scatter",
    .since = 9,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .attrs = scatter_attrs,
    .params_size = sizeof(scatter),
    .infer = scatter_elements_infer,
    .run = scatter_elements_run,
};

static sn_status scatter_nd_infer(sn_call *call)
{
    sn_tensor picked = { 0 };
    const sn_status status = sn_check_tuple_indices(call, 0, &picked);
    return status == SN_OK ? infer_with_updates(call, &picked) : status;
}

static sn_status scatter_nd_run(sn_call *call)
{
    sn_places places;
    const sn_status status = sn_places_of_tuples(call, 0, &places);
    if (status == SN_OK)
        scatter_to(call, &places);
    return status;
}

const sn_op sn_op_scatter_nd = {
    .name = "ScatterND",
    .since = 11,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .attrs = scatter_attrs,
    .params_size = sizeof(scatter),
    .infer = scatter_nd_infer,
    .run = scatter_nd_run,
};
