/* MaxUnpool: puts each value back where MaxPool found it, among zeros. */
#include <inttypes.h>
#include <string.h>

#include "core/engine/ops/expect.h"
#include "core/engine/ops/window/window.h"

static const sn_attr max_unpool_attrs[] = {
    SN_ATTR_REQUIRED(sn_window_params, kernel_shape, INTS),
    SN_ATTR(sn_window_params, strides, INTS),
    SN_ATTR(sn_window_params, pads, INTS),
    { 0 },
};

static sn_status max_unpool_infer(sn_call *call)
{
    const sn_window_params *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_window window;
    sn_status status = SN_OK;
    sn_expect_numbers(call, 0, "X", &status);
    sn_expect_min_rank(call, 0, "X", 3, &status);
    sn_expect_integers(call, 1, "I", &status);
    sn_expect_shape(call, 1, "I", sn_dims_of(x), &status);
    sn_expect_integers(call, 2, "output_shape", &status);
    sn_expect_shape(call, 2, "output_shape", SN_DIMS(x->rank), &status);
    if (status == SN_OK)
        status = sn_window_resolve_transposed(call, sn_spatial_dims(x), op->kernel_shape, &window);
    if (status != SN_OK)
        return status;
    if (!call->in[2])
        return sn_window_output(call, 0, x->type, x->dims[1], &window);
    int64_t dims[SN_MAX_RANK];
    sn_tensor_read_ints(call->in[2], 0, x->rank, dims);
    return sn_output_shape(call, 0, x->type, x->rank, dims);
}

/* Indices count within the whole output, as MaxPool's count within its whole input. */
static sn_status max_unpool_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_tensor *y = call->out[0];
    const int64_t count = sn_count(x), limit = sn_count(y);
    memset(y->data, 0, sn_byte_size(y));
    for (int64_t i = 0; i < count; i++) {
        int64_t index = 0;
        sn_tensor_read_ints(call->in[1], i, 1, &index);
        if (index < 0 || index >= limit)
            return sn_fail(call->error, SN_BAD_VALUE, "the index %" PRId64 " is outside %s", index,
                           sn_tensor_text(y).text);
        memcpy(sn_element(y, index), sn_element(x, i), sn_type_size(x->type));
    }
    return SN_OK;
}

const sn_op sn_op_max_unpool = {
    .name = "MaxUnpool",
    .since = 9,
    .inputs = { 2, 3 },
    .outputs = { 1, 1 },
    .attrs = max_unpool_attrs,
    .params_size = sizeof(sn_window_params),
    .shape_inputs = SN_INPUT(2),
    .infer = max_unpool_infer,
    .run = max_unpool_run,
};
