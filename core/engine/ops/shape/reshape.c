/* The operators that keep every element in its place. */
#include "core/engine/graph/builder.h"
#include "core/engine/ops/shape/shape.h"
#include "core/engine/ops/support.h"

static sn_status identity_infer(sn_call *call)
{
    return sn_output_like(call, 0, call->in[0]);
}

const sn_op sn_op_identity = {
    .name = "Identity",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .flags = SN_OP_RESHAPES | SN_OP_CONTAINERS,
    .infer = identity_infer,
};

typedef struct {
    sn_ints shape; /* before opset 5 */
    bool allowzero;
} reshape;

static const sn_attr reshape_attrs[] = {
    SN_ATTR(reshape, shape, INTS),
    SN_ATTR_BOOL(reshape, allowzero, false),
    { 0 },
};

/* Fills in the dimensions written as 0 and -1. Returns why that is impossible, or NULL. */
static const char *resolve_shape(const sn_tensor *x, bool allowzero, sn_int_list *shape)
{
    int64_t *open = NULL;
    int64_t known = 1;
    for (int axis = 0; axis < shape->count; axis++) {
        int64_t *dim = &shape->values[axis];
        if (*dim == 0 && !allowzero) {
            if (axis >= x->rank)
                return "a 0 copies a dimension that the input lacks";
            *dim = x->dims[axis];
        }
        if (*dim < -1 || (*dim == -1 && open))
            return "only one dimension may be negative, and it must be -1";
        if (*dim == -1)
            open = dim;
        else if (!sn_checked_multiply(known, *dim, &known))
            return "the number of elements would change";
    }
    if (open && known == 0)
        return "beside a dimension of 0, the -1 could be anything";
    if (open)
        *open = sn_count(x) / known;
    return known * (open ? *open : 1) == sn_count(x) ? NULL : "the number of elements would change";
}

static sn_status reshape_infer(sn_call *call)
{
    const reshape *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_int_list asked;
    const sn_status status = sn_read_int_list(call, "shape", call->in[1], &op->shape, &asked);
    if (status != SN_OK)
        return status;
    if (!asked.is_given)
        return sn_fail(call->error, SN_BAD_MODEL, "the shape is missing");
    sn_int_list shape = asked;
    const char *problem = resolve_shape(x, op->allowzero, &shape);
    if (problem)
        return sn_fail(call->error, SN_BAD_SHAPE, "cannot reshape %s to %s: %s",
                       sn_tensor_text(x).text, sn_int_list_text(&asked).text, problem);
    return sn_output_shape(call, 0, x->type, shape.count, shape.values);
}

const sn_op sn_op_reshape = {
    .name = "Reshape",
    .since = 1,
    .inputs = { 1, 2 },
    .outputs = { 1, 1 },
    .attrs = reshape_attrs,
    .params_size = sizeof(reshape),
    .shape_inputs = SN_INPUT(1),
    .flags = SN_OP_RESHAPES,
    .infer = reshape_infer,
};

sn_value *sn_build_reshape(sn_builder *builder, sn_value *x, int rank, const int64_t *dims)
{
    return sn_build(builder, &sn_op_reshape, SN_VALUES(x, sn_build_ints(builder, dims, rank)),
                    SN_ATTRIBUTES(SN_INT("allowzero", 1)));
}

typedef struct {
    int64_t axis;
} flatten;

static const sn_attr flatten_attrs[] = { SN_ATTR_INT(flatten, axis, 1), { 0 } };

static sn_status flatten_infer(sn_call *call)
{
    const flatten *op = call->params;
    const sn_tensor *x = call->in[0];
    int axis = x->rank;
    const sn_status status = op->axis == axis ? SN_OK : sn_resolve_axis(call, x, op->axis, &axis);
    if (status != SN_OK)
        return status;
    const int64_t dims[] = { sn_count_between(x, 0, axis), sn_count_between(x, axis, x->rank) };
    return sn_output_shape(call, 0, x->type, 2, dims);
}

const sn_op sn_op_flatten = {
    .name = "Flatten",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = flatten_attrs,
    .params_size = sizeof(flatten),
    .flags = SN_OP_RESHAPES,
    .infer = flatten_infer,
};

typedef struct {
    sn_ints axes; /* before opset 13 */
} squeeze;

static const sn_attr squeeze_attrs[] = { SN_ATTR(squeeze, axes, INTS), { 0 } };

static sn_status squeeze_infer(sn_call *call)
{
    const squeeze *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_int_list axes;
    unsigned mask = 0;
    sn_status status = sn_read_int_list(call, "axes", call->in[1], &op->axes, &axes);
    if (status == SN_OK)
        status = sn_resolve_axes(call, x->rank, &axes, &mask);
    if (status != SN_OK)
        return status;

    int64_t dims[SN_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        const bool is_dropped = axes.count > 0 ? (mask >> axis) & 1 : x->dims[axis] == 1;
        if (is_dropped && x->dims[axis] != 1)
            return sn_fail(call->error, SN_BAD_SHAPE, "cannot squeeze axis %d of %s: it is not 1",
                           axis, sn_tensor_text(x).text);
        if (!is_dropped)
            dims[rank++] = x->dims[axis];
    }
    return sn_output_shape(call, 0, x->type, rank, dims);
}

const sn_op sn_op_squeeze = {
    .name = "Squeeze",
    .since = 1,
    .inputs = { 1, 2 },
    .outputs = { 1, 1 },
    .attrs = squeeze_attrs,
    .params_size = sizeof(squeeze),
    .shape_inputs = SN_INPUT(1),
    .flags = SN_OP_RESHAPES,
    .infer = squeeze_infer,
};

static sn_status unsqueeze_infer(sn_call *call)
{
    const squeeze *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_int_list axes;
    sn_status status = sn_read_int_list(call, "axes", call->in[1], &op->axes, &axes);
    if (status != SN_OK)
        return status;
    if (!axes.is_given)
        return sn_fail(call->error, SN_BAD_MODEL, "the axes are missing");
    const int rank = x->rank + axes.count;
    if (rank > SN_MAX_RANK)
        return sn_fail(call->error, SN_LIMIT, "%s would get %d dimensions, and the most is %d",
                       sn_tensor_text(x).text, rank, SN_MAX_RANK);
    unsigned mask = 0;
    status = sn_resolve_axes(call, rank, &axes, &mask);
    if (status != SN_OK)
        return status;

    int64_t dims[SN_MAX_RANK];
    for (int axis = 0, source = 0; axis < rank; axis++)
        dims[axis] = (mask >> axis) & 1 ? 1 : x->dims[source++];
    return sn_output_shape(call, 0, x->type, rank, dims);
}

const sn_op sn_op_unsqueeze = {
    .name = "Unsqueeze",
    .since = 1,
    .inputs = { 1, 2 },
    .outputs = { 1, 1 },
    .attrs = squeeze_attrs,
    .params_size = sizeof(squeeze),
    .shape_inputs = SN_INPUT(1),
    .flags = SN_OP_RESHAPES,
    .infer = unsqueeze_infer,
};
