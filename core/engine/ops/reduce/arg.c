/* ArgMax and ArgMin. NaN counts as the largest value. */
#include "core/engine/ops/reduce/reduce.h"
#include "core/engine/ops/support.h"

static const sn_attr arg_attrs[] = {
    SN_ATTR_INT(sn_arg_params, axis, 0),
    SN_ATTR_BOOL(sn_arg_params, keepdims, true),
    SN_ATTR_BOOL(sn_arg_params, select_last_index, false),
    { 0 },
};

static sn_status arg_infer(sn_call *call)
{
    const sn_arg_params *op = call->params;
    const sn_tensor *x = call->in[0];
    int axis = 0;
    sn_status status = sn_check_type(call, "the input", x, SN_NUMBERS_OR_BOOLS);
    if (status == SN_OK)
        status = sn_resolve_axis(call, x, op->axis, &axis);
    if (status != SN_OK)
        return status;
    const sn_tensor shape = sn_reduced_shape(x, 1U << axis, op->keepdims);
    if (x->dims[axis] == 0 && sn_count(&shape) > 0)
        return sn_fail(call->error, SN_BAD_SHAPE, "axis %d of %s has no element to choose", axis,
                       sn_tensor_text(x).text);
    return sn_output_shape(call, 0, SN_INT64, shape.rank, shape.dims);
}

static sn_status arg_run(sn_call *call)
{
    const sn_arg_params *op = call->params;
    const sn_tensor *x = call->in[0];
    const sn_lanes lanes = sn_lanes_along(x, sn_axis(op->axis, x->rank));
    const uint64_t flip = call->node->op == &sn_op_arg_min ? UINT64_MAX : 0;
    uint64_t *best = sn_scratch(call, lanes.inner, sizeof *best);
    if (!best)
        return SN_NO_MEMORY;

    /* The input is read in order, while `index` and `inner` count the position in it. */
    int64_t *chosen = call->out[0]->data, index = 0, inner = 0;
    for (int64_t at = 0, total = sn_count(x); at < total; at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, total - at);
        uint64_t keys[SN_BLOCK];
        sn_tensor_read_keys(x, at, count, keys);
        for (int64_t i = 0; i < count; i++) {
            const uint64_t key = keys[i] ^ flip;
            if (index == 0 || key > best[inner] || (key == best[inner] && op->select_last_index)) {
                best[inner] = key;
                chosen[inner] = index;
            }
            if (++inner < lanes.inner)
                continue;
            inner = 0;
            if (++index < lanes.length)
                continue;
            index = 0;
            chosen += lanes.inner;
        }
    }
    return SN_OK;
}

const sn_op sn_op_arg_max = {
    .name = "ArgMax",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = arg_attrs,
    .params_size = sizeof(sn_arg_params),
    .infer = arg_infer,
    .run = arg_run,
};

const sn_op sn_op_arg_min = {
    .name = "ArgMin",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = arg_attrs,
    .params_size = sizeof(sn_arg_params),
    .infer = arg_infer,
    .run = arg_run,
};
