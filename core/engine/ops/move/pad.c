/* Pad and CenterCropPad. Negative amounts crop first, and the rest pads what is left. */
#include "core/engine/graph/builder.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/parallel.h"
#include "core/engine/ops/support.h"

/* Larger than any dimension, yet safe to add to one. */
#define MAX_AMOUNT ((int64_t)1 << 60)

typedef struct {
    int mode;
    sn_ints paddings; /* in opset 1 */
    sn_ints pads;     /* before opset 11, like `value` */
    float value;
} pad;

static const char *const pad_modes[] = {
    [SN_PAD_CONSTANT] = "constant",
    [SN_PAD_REFLECT] = "reflect",
    [SN_PAD_EDGE] = "edge",
    [SN_PAD_WRAP] = "wrap",
    NULL,
};
static const sn_attr pad_attrs[] = {
    SN_ATTR_CHOICE(pad, mode, pad_modes),
    SN_ATTR(pad, paddings, INTS),
    SN_ATTR(pad, pads, INTS),
    SN_ATTR_FLOAT(pad, value, 0),
    { 0 },
};

/* All axes, unless some are given. */
static sn_status read_axes(const sn_call *call, const sn_tensor *input, const sn_ints *attribute,
                           sn_int_list *axes)
{
    const sn_status status = sn_read_int_list(call, "axes", input, attribute, axes);
    if (!axes->is_given)
        *axes = sn_first_axes(call->in[0]->rank);
    return status == SN_OK ? sn_resolve_axes(call, call->in[0]->rank, axes, NULL) : status;
}

static sn_status resolve(const sn_call *call, sn_padding *padding)
{
    const pad *op = call->params;
    *padding = (sn_padding){ .mode = (sn_pad_mode)op->mode };
    sn_int_list pads, axes;
    sn_status status = sn_read_int_list(call, "pads", call->in[1],
                                        op->pads.values ? &op->pads : &op->paddings, &pads);
    if (status == SN_OK)
        status = read_axes(call, call->in[3], NULL, &axes);
    if (status != SN_OK)
        return status;
    if (pads.count != 2 * axes.count)
        return sn_fail(call->error, SN_BAD_SHAPE, "pads is %s, but %d axes of %s need %d values",
                       sn_int_list_text(&pads).text, axes.count, sn_tensor_text(call->in[0]).text,
                       2 * axes.count);
    for (int i = 0; i < axes.count; i++) {
        padding->before[axes.values[i]] = sn_clamp(pads.values[i], -MAX_AMOUNT, MAX_AMOUNT);
        padding->after[axes.values[i]] =
            sn_clamp(pads.values[axes.count + i], -MAX_AMOUNT, MAX_AMOUNT);
    }
    return SN_OK;
}

sn_padding sn_pad_resolve(const sn_call *call)
{
    sn_padding padding;
    resolve(call, &padding);
    return padding;
}

double sn_pad_value(const sn_call *call)
{
    const pad *op = call->params;
    return sn_double_or(call->in[2], op->value);
}

/* The shape of what cropping leaves. */
static sn_tensor kept_part(const sn_tensor *x, const sn_padding *padding)
{
    sn_tensor kept = *x;
    for (int axis = 0; axis < x->rank; axis++) {
        const int64_t change = sn_min(padding->before[axis], 0) + sn_min(padding->after[axis], 0);
        kept.dims[axis] = sn_max(x->dims[axis] + change, 0);
    }
    return kept;
}

static sn_status pad_infer(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_padding padding;
    sn_status status = resolve(call, &padding);
    if (status == SN_OK)
        status = sn_check_same_type(call, x, call->in[2]);
    if (status != SN_OK)
        return status;

    sn_tensor out = *x;
    for (int axis = 0; axis < x->rank; axis++) {
        out.dims[axis] += padding.before[axis] + padding.after[axis];
        if (out.dims[axis] < 0)
            return sn_fail(call->error, SN_BAD_SHAPE,
                           "the pads crop more than all of axis %d of %s", axis,
                           sn_tensor_text(x).text);
    }
    status = sn_output_like(call, 0, &out);
    const sn_tensor kept = kept_part(x, &padding);
    if (status == SN_OK && padding.mode != SN_PAD_CONSTANT && sn_count(&kept) == 0 &&
        sn_count(&out) > 0)
        return sn_fail(call->error, SN_BAD_SHAPE, "mode \"%s\" has no element of %s to repeat",
                       pad_modes[padding.mode], sn_tensor_text(x).text);
    return status;
}

static sn_status fill_with_constant(sn_call *call)
{
    const pad *op = call->params;
    sn_tensor *out = call->out[0];
    if (call->in[2] && sn_count(call->in[2]) > 0)
        return sn_parallel_fill(call, out, call->in[2]->data);
    if (op->value == 0 || !sn_type_is_number(out->type))
        return sn_parallel_fill(call, out, NULL);
    sn_block element;
    sn_convert_elements(out->type, &element, SN_FLOAT32, &op->value, 1);
    return sn_parallel_fill(call, out, &element);
}

/* Which of `length` elements shows at a position outside them. */
static int64_t source_of(sn_pad_mode mode, int64_t position, int64_t length)
{
    if (mode == SN_PAD_EDGE || length == 1)
        return sn_clamp(position, 0, length - 1);
    const int64_t period = mode == SN_PAD_WRAP ? length : 2 * (length - 1);
    const int64_t phase = (position % period + period) % period;
    return phase < length ? phase : period - phase;
}

/* Grows the filled box, which starts at element `first`, to the whole output, an axis at a time. */
static sn_status fill_borders(sn_call *call, const sn_padding *padding, sn_tensor box,
                              int64_t first)
{
    sn_tensor *out = call->out[0];
    int64_t strides[SN_MAX_RANK];
    sn_dense_strides(out, strides);
    for (int axis = out->rank - 1; axis >= 0; axis--) {
        const int64_t length = box.dims[axis], before = sn_max(padding->before[axis], 0);
        box.dims[axis] = 1;
        for (int64_t position = -before; position < out->dims[axis] - before; position++) {
            if (position >= 0 && position < length)
                continue;
            const int64_t source = source_of(padding->mode, position, length);
            void *to = sn_element(out, first + position * strides[axis]);
            const void *from = sn_element(out, first + source * strides[axis]);
            const sn_strided_copy copy = {
                out->type, box.rank, box.dims, to, strides, from, strides
            };
            const sn_status status = sn_parallel_copy(call, &copy);
            if (status != SN_OK)
                return status;
        }
        box.dims[axis] = out->dims[axis];
        first -= before * strides[axis];
    }
    return SN_OK;
}

static sn_status pad_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_tensor *out = call->out[0];
    const sn_padding padding = sn_pad_resolve(call);
    const sn_tensor kept = kept_part(x, &padding);
    sn_status status = padding.mode == SN_PAD_CONSTANT ? fill_with_constant(call) : SN_OK;
    if (status != SN_OK || sn_count(&kept) == 0)
        return status;

    int64_t from_strides[SN_MAX_RANK], to_strides[SN_MAX_RANK], from = 0, to = 0;
    sn_dense_strides(x, from_strides);
    sn_dense_strides(out, to_strides);
    for (int axis = 0; axis < x->rank; axis++) {
        from += sn_max(-padding.before[axis], 0) * from_strides[axis];
        to += sn_max(padding.before[axis], 0) * to_strides[axis];
    }
    const sn_strided_copy copy = { x->type,     kept.rank,
                                   kept.dims,   sn_element(out, to),
                                   to_strides,  sn_element(x, from),
                                   from_strides };
    status = sn_parallel_copy(call, &copy);
    if (status == SN_OK && padding.mode != SN_PAD_CONSTANT)
        status = fill_borders(call, &padding, kept, to);
    return status;
}

const sn_op sn_op_pad = {
    .name = "Pad",
    .since = 1,
    .inputs = { 1, 4 },
    .outputs = { 1, 1 },
    .attrs = pad_attrs,
    .params_size = sizeof(pad),
    .shape_inputs = SN_INPUT(1) | SN_INPUT(3),
    .infer = pad_infer,
    .run = pad_run,
};

typedef struct {
    sn_ints axes;
} center_crop_pad;

static const sn_attr center_crop_pad_attrs[] = { SN_ATTR(center_crop_pad, axes, INTS), { 0 } };

static sn_status center_crop_pad_expand(sn_builder *builder)
{
    const sn_call *call = builder->call;
    const center_crop_pad *op = call->params;
    const sn_tensor *x = call->in[0];
    sn_int_list shape, axes;
    sn_status status = sn_read_int_list(call, "shape", call->in[1], NULL, &shape);
    if (status == SN_OK)
        status = read_axes(call, NULL, &op->axes, &axes);
    if (status != SN_OK)
        return status;
    if (shape.count != axes.count)
        return sn_fail(call->error, SN_BAD_SHAPE, "shape is %s, but there are %d axes of %s to fit",
                       sn_int_list_text(&shape).text, axes.count, sn_tensor_text(x).text);

    int64_t pads[2 * SN_MAX_RANK] = { 0 };
    for (int i = 0; i < axes.count; i++) {
        const int64_t axis = axes.values[i], growth = sn_max(shape.values[i], -1) - x->dims[axis];
        pads[axis] = growth / 2;
        pads[x->rank + axis] = growth - growth / 2;
    }
    sn_value *amounts = sn_build_ints(builder, pads, (int64_t)2 * x->rank);
    sn_build_output(builder, 0,
                    sn_build(builder, &sn_op_pad, SN_VALUES(builder->in[0], amounts), NULL));
    return builder->status;
}

const sn_op sn_op_center_crop_pad = {
    .name = "CenterCropPad",
    .since = 18,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = center_crop_pad_attrs,
    .params_size = sizeof(center_crop_pad),
    .shape_inputs = SN_INPUT(1),
    .expand = center_crop_pad_expand,
};
