/* QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. They compute in float32, because a
 * wider quotient would round the other way at some ties. */
#include <math.h>

#include "core/engine/ops/quant/quant.h"
#include "core/engine/ops/support.h"
#include "core/engine/tensor/minifloat.h"

#define FIRST_PRECISION_OPSET 23

enum { X, SCALE, ZERO_POINT };

static const sn_attr linear_attrs[] = {
    SN_ATTR_INT(sn_quantize_params, axis, 1),
    SN_ATTR_INT(sn_quantize_params, block_size, 0),
    SN_ATTR_INT(sn_quantize_params, output_dtype, SN_NONE),
    SN_ATTR_INT(sn_quantize_params, precision, SN_NONE),
    SN_ATTR_BOOL(sn_quantize_params, saturate, true),
    { 0 },
};

static sn_status check_scale_shape(const sn_call *call)
{
    const sn_quantize_params *op = call->params;
    const sn_tensor *x = call->in[X], *scale = call->in[SCALE], *zero = call->in[ZERO_POINT];
    if (zero && sn_count(zero) != sn_count(scale))
        return sn_fail(call->error, SN_BAD_SHAPE, "the scale is %s, but the zero point is %s",
                       sn_tensor_text(scale).text, sn_tensor_text(zero).text);
    if (sn_count(scale) == 1)
        return SN_OK;
    int axis = 0;
    const sn_status status = sn_resolve_axis(call, x, op->axis, &axis);
    if (status != SN_OK)
        return status;
    sn_tensor wanted = { .rank = 1, .dims = { x->dims[axis] } };
    if (op->block_size > 0) {
        wanted = *x;
        wanted.dims[axis] = sn_divide_up(x->dims[axis], op->block_size);
    }
    if (sn_same_shape(scale, &wanted))
        return SN_OK;
    return sn_fail(call->error, SN_BAD_SHAPE, "the scale is %s, but axis %d of %s needs %s",
                   sn_tensor_text(scale).text, axis, sn_tensor_text(x).text,
                   sn_dims_text(wanted.rank, wanted.dims).text);
}

static sn_status infer_with_type(sn_call *call, sn_type type)
{
    static const char *const names[] = { "the input", "the scale", "the zero point" };
    const sn_quantize_params *op = call->params;
    sn_tensor out = *call->in[X];
    out.type = type;
    sn_status status = check_scale_shape(call);
    for (int i = X; i <= ZERO_POINT && status == SN_OK; i++)
        status = sn_check_type(call, names[i], call->in[i], SN_NUMBERS);
    if (status == SN_OK && op->output_dtype != SN_NONE)
        status = sn_resolve_type(call, "output_dtype", op->output_dtype, &out.type);
    if (status == SN_OK)
        status = sn_check_type(call, "the output", &out, SN_NUMBERS);
    return status == SN_OK ? sn_output_like(call, 0, &out) : status;
}

/* Gives each element's scale and zero point in turn, with the input seen as [outer, length, inner].
 */
typedef struct {
    float scales[SN_BLOCK], zeros[SN_BLOCK]; /* of the elements that were read last */

    const float *all_scales, *all_zeros; /* the latter may be NULL */
    sn_lanes lanes;
    int64_t block_size; /* 0 if a row has one scale */
    int64_t at, row, row_in_block, inner;
} cursor;

static sn_status cursor_start(sn_call *call, cursor *c)
{
    const sn_quantize_params *op = call->params;
    const sn_tensor *x = call->in[X], *zero = call->in[ZERO_POINT];
    *c = (cursor){
        .all_scales = sn_widen_floats(call, call->in[SCALE]),
        .all_zeros = zero ? sn_widen_floats(call, zero) : NULL,
        .lanes = { 1, 1, sn_count(x) },
    };
    if (sn_count(call->in[SCALE]) > 1) {
        c->lanes = sn_lanes_along(x, sn_axis(op->axis, x->rank));
        c->block_size = sn_max(op->block_size, 0);
    }
    return !c->all_scales || (zero && !c->all_zeros) ? SN_NO_MEMORY : SN_OK;
}

static void cursor_next_row(cursor *c)
{
    c->inner = 0;
    if (++c->row == c->lanes.length)
        c->row = 0;
    if (c->block_size == 0) {
        c->at = c->row;
    } else if (++c->row_in_block == c->block_size || c->row == 0) {
        c->row_in_block = 0;
        c->at += c->lanes.inner;
    }
}

static void cursor_read(cursor *c, int64_t count)
{
    const int64_t step = c->block_size > 0;
    for (int64_t done = 0; done < count;) {
        const int64_t piece = sn_min(count - done, c->lanes.inner - c->inner);
        for (int64_t i = 0, from = c->at + c->inner * step; i < piece; i++, from += step) {
            c->scales[done + i] = c->all_scales[from];
            c->zeros[done + i] = c->all_zeros ? c->all_zeros[from] : 0;
        }
        done += piece;
        c->inner += piece;
        if (c->inner == c->lanes.inner)
            cursor_next_row(c);
    }
}

static sn_status quantize_infer(sn_call *call)
{
    const int64_t precision = ((const sn_quantize_params *)call->params)->precision;
    if (precision != SN_NONE && precision != SN_FLOAT32 && precision != SN_FLOAT16 &&
        precision != SN_BFLOAT16)
        return sn_fail(call->error, SN_UNSUPPORTED,
                       "its precision must be float32, float16 or bfloat16");
    return infer_with_type(call, call->in[ZERO_POINT] ? call->in[ZERO_POINT]->type : SN_UINT8);
}

static void round_as(sn_type precision, float *values, int64_t count)
{
    if (precision != SN_FLOAT16 && precision != SN_BFLOAT16)
        return;
    uint16_t narrow[SN_BLOCK];
    sn_convert_elements(precision, narrow, SN_FLOAT32, values, count);
    sn_convert_elements(SN_FLOAT32, values, precision, narrow, count);
}

static sn_type precision_of(const sn_call *call)
{
    const sn_quantize_params *op = call->params;
    if (op->precision == SN_FLOAT16 || op->precision == SN_BFLOAT16)
        return (sn_type)op->precision;
    const bool follows_scale = op->precision == SN_NONE && call->opset >= FIRST_PRECISION_OPSET;
    return follows_scale ? call->in[SCALE]->type : SN_FLOAT32;
}

static void store_quantized(const sn_call *call, int64_t at, int64_t count, float *values,
                            const float *zeros)
{
    const sn_quantize_params *op = call->params;
    sn_tensor *out = call->out[0];
    const bool rounds = sn_type_is_integer(out->type);
    for (int64_t i = 0; i < count; i++) {
        /* NaN becomes the lowest integer, as it does in the tuned kernels. */
        const float x = rounds && isnan(values[i]) ? -INFINITY : values[i];
        values[i] = (rounds ? rintf(x) : x) + zeros[i];
    }
    if (rounds || op->saturate || sn_type_size(out->type) > 1)
        sn_tensor_write_floats(out, at, count, values);
    else
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)out->data)[at + i] =
                (uint8_t)sn_minifloat_encode(out->type, values[i], false);
}

static sn_status quantize_run(sn_call *call)
{
    const sn_type precision = precision_of(call);
    cursor c;
    const sn_status status = cursor_start(call, &c);
    for (int64_t at = 0, total = sn_count(call->in[X]); at < total && status == SN_OK;
         at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, total - at);
        float values[SN_BLOCK];
        sn_tensor_read_floats(call->in[X], at, count, values);
        cursor_read(&c, count);
        round_as(precision, values, count);
        round_as(precision, c.scales, count);
        for (int64_t i = 0; i < count; i++)
            values[i] /= c.scales[i];
        round_as(precision, values, count);
        store_quantized(call, at, count, values, c.zeros);
    }
    return status;
}

static sn_status dequantize_infer(sn_call *call)
{
    const sn_type scale_type = call->in[SCALE]->type;
    const sn_status status = sn_check_same_type(call, call->in[X], call->in[ZERO_POINT]);
    if (status != SN_OK)
        return status;
    return infer_with_type(call, scale_type == SN_FLOAT8_E8M0 ? SN_FLOAT32 : scale_type);
}

static sn_status dequantize_run(sn_call *call)
{
    cursor c;
    const sn_status status = cursor_start(call, &c);
    for (int64_t at = 0, total = sn_count(call->in[X]); at < total && status == SN_OK;
         at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, total - at);
        float values[SN_BLOCK];
        sn_tensor_read_floats(call->in[X], at, count, values);
        cursor_read(&c, count);
        for (int64_t i = 0; i < count; i++)
            values[i] = (values[i] - c.zeros[i]) * c.scales[i];
        sn_tensor_write_floats(call->out[0], at, count, values);
    }
    return status;
}

#define LINEAR_OP(op_name, op_domain, first_opset, verb)                                           \
    {                                                                                              \
        .name = (op_name), .domain = (op_domain), .since = (first_opset), .inputs = { 2, 3 },      \
        .outputs = { 1, 1 }, .attrs = linear_attrs, .params_size = sizeof(sn_quantize_params),     \
        .infer = verb##_infer, .run = verb##_run                                                   \
    }

const sn_op sn_op_quantize_linear = LINEAR_OP("QuantizeLinear", NULL, 10, quantize);
const sn_op sn_op_dequantize_linear = LINEAR_OP("DequantizeLinear", NULL, 10, dequantize);
const sn_op sn_op_ms_quantize_linear = LINEAR_OP("QuantizeLinear", "com.microsoft", 1, quantize);
const sn_op sn_op_ms_dequantize_linear =
    LINEAR_OP("DequantizeLinear", "com.microsoft", 1, dequantize);

static sn_status dynamic_quantize_infer(sn_call *call)
{
    const sn_tensor *x = call->in[X];
    sn_status status = sn_check_type(call, "the input", x, SN_FLOATS_ONLY);
    if (status == SN_OK)
        status = sn_output_shape(call, X, SN_UINT8, x->rank, x->dims);
    if (status == SN_OK)
        status = sn_output_shape(call, SCALE, SN_FLOAT32, 0, NULL);
    return status == SN_OK ? sn_output_shape(call, ZERO_POINT, SN_UINT8, 0, NULL) : status;
}

static sn_status dynamic_quantize_run(sn_call *call)
{
    const int64_t count = sn_count(call->in[X]);
    const float *x = sn_widen_floats(call, call->in[X]);
    if (!x)
        return SN_NO_MEMORY;
    float low = 0, high = 0;
    for (int64_t i = 0; i < count; i++) {
        low = x[i] < low ? x[i] : low;
        high = x[i] > high ? x[i] : high;
    }
    const float scale = high > low ? (high - low) / UINT8_MAX : 1;
    const float zero = fminf(rintf(-low / scale), UINT8_MAX);
    sn_tensor_write_floats(call->out[SCALE], 0, 1, &scale);
    sn_tensor_write_floats(call->out[ZERO_POINT], 0, 1, &zero);

    uint8_t *y = call->out[X]->data;
    for (int64_t i = 0; i < count; i++) {
        const float level = rintf(x[i] / scale) + zero, raised = level > 0 ? level : 0;
        y[i] = (uint8_t)(raised < UINT8_MAX ? raised : UINT8_MAX);
    }
    return SN_OK;
}

const sn_op sn_op_dynamic_quantize_linear = {
    .name = "DynamicQuantizeLinear",
    .since = 11,
    .inputs = { 1, 1 },
    .outputs = { 3, 3 },
    .infer = dynamic_quantize_infer,
    .run = dynamic_quantize_run,
};
