/* ConstantOfShape, EyeLike and Range. */
#include <math.h>

#include "core/engine/ops/parallel.h"
#include "core/engine/ops/shape/shape.h"
#include "core/engine/ops/support.h"

typedef struct {
    const sn_tensor *value;
} constant_of_shape;

static const sn_attr constant_of_shape_attrs[] = {
    SN_ATTR(constant_of_shape, value, TENSOR),
    { 0 },
};

static sn_status constant_of_shape_infer(sn_call *call)
{
    const constant_of_shape *op = call->params;
    sn_int_list shape;
    sn_status status = sn_read_int_list(call, "shape", call->in[0], NULL, &shape);
    if (status == SN_OK)
        status = sn_check_scalar(call, "value", op->value);
    if (status != SN_OK)
        return status;
    const sn_type type = op->value ? op->value->type : SN_FLOAT32;
    return sn_output_shape(call, 0, type, shape.count, shape.values);
}

static sn_status constant_of_shape_run(sn_call *call)
{
    const constant_of_shape *op = call->params;
    return sn_parallel_fill(call, call->out[0], op->value ? op->value->data : NULL);
}

const sn_op sn_op_constant_of_shape = {
    .name = "ConstantOfShape",
    .since = 9,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = constant_of_shape_attrs,
    .params_size = sizeof(constant_of_shape),
    .shape_inputs = SN_INPUT(0),
    .infer = constant_of_shape_infer,
    .run = constant_of_shape_run,
};

typedef struct {
    int64_t dtype, k;
} eye_like;

static const sn_attr eye_like_attrs[] = {
    SN_ATTR_INT(eye_like, dtype, SN_NONE),
    SN_ATTR_INT(eye_like, k, 0),
    { 0 },
};

static sn_status eye_like_infer(sn_call *call)
{
    const eye_like *op = call->params;
    sn_tensor out = *call->in[0];
    sn_status status = sn_check_rank(call, "the input", &out, 2, 2);
    if (status == SN_OK && op->dtype != SN_NONE)
        status = sn_resolve_type(call, "dtype", op->dtype, &out.type);
    if (status == SN_OK)
        status = sn_check_type(call, "the output", &out, SN_NUMBERS_OR_BOOLS);
    return status == SN_OK ? sn_output_like(call, 0, &out) : status;
}

static sn_status eye_like_run(sn_call *call)
{
    const eye_like *op = call->params;
    sn_tensor *out = call->out[0];
    const int64_t rows = out->dims[0], cols = out->dims[1], one = 1;
    const int64_t k = sn_clamp(op->k, -rows, cols);
    sn_fill_zero(out);
    for (int64_t row = sn_max(0, -k); row < sn_min(rows, cols - k); row++)
        sn_tensor_write_ints(out, row * cols + row + k, 1, &one);
    return SN_OK;
}

const sn_op sn_op_eye_like = {
    .name = "EyeLike",
    .since = 9,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = eye_like_attrs,
    .params_size = sizeof(eye_like),
    .flags = SN_OP_READS_SHAPE,
    .infer = eye_like_infer,
    .run = eye_like_run,
};

/* In unsigned arithmetic, as the distance can pass INT64_MAX. */
static double integer_range_length(int64_t start, int64_t limit, int64_t delta)
{
    if (delta > 0 ? limit <= start : limit >= start)
        return 0;
    const uint64_t distance = (uint64_t)sn_max(start, limit) - (uint64_t)sn_min(start, limit);
    const uint64_t step = delta > 0 ? (uint64_t)delta : 0 - (uint64_t)delta;
    const uint64_t length = (distance - 1) / step + 1;
    return (double)length;
}

static double range_length(const sn_tensor *const *in)
{
    if (!sn_type_is_float(in[0]->type))
        return integer_range_length(sn_int_at(in[0], 0), sn_int_at(in[1], 0), sn_int_at(in[2], 0));
    const double start = sn_double_at(in[0], 0), limit = sn_double_at(in[1], 0);
    const double delta = sn_double_at(in[2], 0);
    /* From 0 to 0.3 by 0.1 is three steps in float32, but four if those floats are widened. */
    if (in[0]->type == SN_FLOAT32)
        return ceilf((float)(limit - start) / (float)delta);
    return ceil((limit - start) / delta);
}

static sn_status range_infer(sn_call *call)
{
    static const char *const names[] = { "start", "limit", "delta" };
    for (int i = 0; i < 3; i++) {
        sn_status status = sn_check_scalar(call, names[i], call->in[i]);
        if (status == SN_OK)
            status = sn_check_same_type(call, call->in[0], call->in[i]);
        if (status != SN_OK)
            return status;
    }
    const double delta = sn_double_at(call->in[2], 0);
    const double length = delta == 0 ? INFINITY : range_length(call->in);
    if (!(length < 0x1p62))
        return sn_fail(call->error, SN_BAD_VALUE, "the range from %g to %g by %g has no end",
                       sn_double_at(call->in[0], 0), sn_double_at(call->in[1], 0), delta);
    const int64_t count = length > 0 ? (int64_t)length : 0;
    return sn_output_shape(call, 0, call->in[0]->type, 1, &count);
}

static sn_status range_run(sn_call *call)
{
    sn_tensor *out = call->out[0];
    const sn_type wide = sn_wide_type(out->type);
    const double start = sn_double_at(call->in[0], 0), delta = sn_double_at(call->in[2], 0);
    const uint64_t first = (uint64_t)sn_int_at(call->in[0], 0);
    const uint64_t step = (uint64_t)sn_int_at(call->in[2], 0);
    for (int64_t at = 0; at < out->dims[0]; at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, out->dims[0] - at);
        sn_block block;
        for (int64_t i = 0; i < count; i++) {
            if (wide == SN_FLOAT64)
                block.reals[i] = start + (double)(at + i) * delta;
            else
                block.naturals[i] = first + (uint64_t)(at + i) * step;
        }
        sn_convert_elements(out->type, sn_element(out, at), wide, &block, count);
    }
    return SN_OK;
}

const sn_op sn_op_range = {
    .name = "Range",
    .since = 11,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .shape_inputs = SN_INPUT(0) | SN_INPUT(1) | SN_INPUT(2),
    .infer = range_infer,
    .run = range_run,
};
