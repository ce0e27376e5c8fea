/* NonZero and Compress, whose shapes depend on how many elements are true. */
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/index/places.h"

/* The flat positions of the elements that are not zero, in scratch; NULL if there is no memory. */
static int64_t *find_true(sn_call *call, const sn_tensor *x, int64_t *count)
{
    const int64_t total = sn_count(x);
    uint8_t *is_true = sn_scratch(call, total, 1);
    if (!is_true)
        return NULL;
    if (x->type == SN_STRING)
        for (int64_t i = 0; i < total; i++)
            is_true[i] = ((const char *const *)x->data)[i][0] != '\0';
    else
        sn_convert_elements(SN_BOOL, is_true, x->type, x->data, total);

    *count = 0;
    for (int64_t i = 0; i < total; i++)
        *count += is_true[i] != 0;
    int64_t *positions = sn_scratch(call, *count, sizeof *positions);
    for (int64_t i = 0, found = 0; positions && i < total; i++)
        if (is_true[i])
            positions[found++] = i;
    return positions;
}

static sn_status non_zero_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_status status = sn_check_type(call, "the input", x, SN_NUMBERS_OR_BOOLS | SN_STRINGS_ONLY);
    if (status != SN_OK)
        return status;
    int64_t count = 0;
    int64_t *positions = find_true(call, x, &count);
    if (!positions)
        return SN_NO_MEMORY;
    status = sn_output_create(call, 0, SN_INT64, 2, (int64_t[]){ x->rank, count });
    if (status != SN_OK)
        return status;

    int64_t *coordinates = call->out[0]->data;
    for (int axis = x->rank - 1; axis >= 0; axis--)
        for (int64_t i = 0; i < count; i++) {
            coordinates[axis * count + i] = positions[i] % x->dims[axis];
            positions[i] /= x->dims[axis];
        }
    return SN_OK;
}

const sn_op sn_op_non_zero = {
    .name = "NonZero",
    .since = 9,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .run = non_zero_run,
};

typedef struct {
    int64_t axis;
} compress;

static const sn_attr compress_attrs[] = { SN_ATTR_INT(compress, axis, SN_NO_AXIS), { 0 } };

static sn_status compress_run(sn_call *call)
{
    const compress *op = call->params;
    sn_tensor x = *call->in[0];
    int axis = 0;
    sn_status status = sn_resolve_axis_or_flatten(call, &x, op->axis, &axis);
    if (status == SN_OK)
        status = sn_check_type(call, "the condition", call->in[1], SN_BOOLS_ONLY);
    if (status == SN_OK)
        status = sn_check_rank(call, "the condition", call->in[1], 1, 1);
    if (status != SN_OK)
        return status;
    int64_t count = 0;
    int64_t *starts = find_true(call, call->in[1], &count);
    if (!starts)
        return SN_NO_MEMORY;
    const sn_lanes lanes = sn_lanes_along(&x, axis);
    if (count > 0 && starts[count - 1] >= lanes.length)
        return sn_fail(call->error, SN_BAD_VALUE,
                       "the condition is true at %" PRId64 ", past the end of axis %d of %s",
                       starts[count - 1], axis, sn_tensor_text(&x).text);

    for (int64_t i = 0; i < count; i++)
        starts[i] *= lanes.inner;
    x.dims[axis] = count;
    status = sn_output_create(call, 0, x.type, x.rank, x.dims);
    if (status == SN_OK)
        sn_gather_places(call->out[0], call->in[0], &(sn_places){ starts, count, lanes.inner },
                         lanes.length * lanes.inner);
    return status;
}

const sn_op sn_op_compress = {
    .name = "Compress",
    .since = 9,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = compress_attrs,
    .params_size = sizeof(compress),
    .run = compress_run,
};
