/* The layers that work on images. Their parameters list the width first, and ONNX's the height.
 */
#include "core/base/numbers.h"
#include "core/engine/ops/move/move.h"
#include "formats/barracuda/layers.h"

enum { PAD_SAME_UPPER = -1, PAD_SAME_LOWER = -2 };

/* As ONNX lists them. */
typedef struct {
    int64_t size[2], strides[2], pads[4];
} window;

static sn_value *permute(sn_builder *builder, sn_value *x, const int64_t *order)
{
    return sn_build(builder, &sn_op_transpose, SN_VALUES(x),
                    SN_ATTRIBUTES(SN_INTS("perm", order, SN_NN_RANK)));
}

static sn_value *channels_first(sn_builder *builder, sn_value *x)
{
    return permute(builder, x, (const int64_t[]){ 0, 3, 1, 2 });
}

static sn_value *channels_last(sn_builder *builder, sn_value *x)
{
    return permute(builder, x, (const int64_t[]){ 0, 2, 3, 1 });
}

static int64_t entry_or(sn_ints list, int index, int64_t fallback)
{
    return index < list.count ? list.values[index] : fallback;
}

static window window_of(sn_builder *builder, const sn_nn_layer *layer, int64_t height,
                        int64_t width)
{
    window shape = { .size = { height, width } };
    const int64_t mode = entry_or(layer->pad, 0, 0);
    for (int axis = 0; axis < 2; axis++) {
        const int64_t stride = shape.strides[axis] = entry_or(layer->stride, 1 - axis, 1);
        shape.pads[axis] = entry_or(layer->pad, 1 - axis, 0);
        shape.pads[axis + 2] = entry_or(layer->pad, 3 - axis, 0);
        if (stride < 1) {
            sn_nn_refuse(builder, "its strides must be positive");
            shape.strides[axis] = 1;
        } else if (mode == PAD_SAME_UPPER || mode == PAD_SAME_LOWER) {
            const int64_t in = builder->in[0]->tensor.dims[SN_NN_H + axis];
            const int64_t reach = (sn_divide_up(in, stride) - 1) * stride + shape.size[axis];
            const int64_t total = sn_max(reach - in, 0);
            shape.pads[axis] = mode == PAD_SAME_UPPER ? total / 2 : total - total / 2;
            shape.pads[axis + 2] = total - shape.pads[axis];
        }
    }
    return shape;
}

static window kernel_window(sn_builder *builder, const sn_nn_layer *layer)
{
    const int64_t *kernel = builder->in[1]->tensor.dims; /* [height, width, in, out] */
    return window_of(builder, layer, kernel[0], kernel[1]);
}

static sn_value *convolve(sn_builder *builder, const sn_op *op, const int64_t *kernel_order,
                          const sn_attribute *attributes)
{
    sn_value *x = channels_first(builder, builder->in[0]);
    sn_value *kernel = permute(builder, builder->in[1], kernel_order);
    sn_value *bias = sn_nn_reshape(builder, builder->in[2], 1, (const int64_t[]){ -1 });
    return channels_last(builder, sn_build(builder, op, SN_VALUES(x, kernel, bias), attributes));
}

static sn_value *convolve_in_groups(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op,
                                    int64_t groups)
{
    const window shape = kernel_window(builder, layer);
    return convolve(builder, op, (const int64_t[]){ 3, 2, 0, 1 },
                    SN_ATTRIBUTES(SN_INTS("strides", shape.strides, 2),
                                  SN_INTS("pads", shape.pads, 4), SN_INT("group", groups)));
}

sn_value *sn_nn_convolution(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    return convolve_in_groups(builder, layer, op, 1);
}

sn_value *sn_nn_depthwise(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    return convolve_in_groups(builder, layer, op, builder->in[0]->tensor.dims[SN_NN_C]);
}

sn_value *sn_nn_transposed_convolution(sn_builder *builder, const sn_nn_layer *layer,
                                       const sn_op *op)
{
    const window shape = kernel_window(builder, layer);
    int64_t extra[2];
    for (int axis = 0; axis < 2; axis++) {
        const int64_t stride = shape.strides[axis];
        const int64_t spare = builder->in[0]->tensor.dims[SN_NN_H + axis] + shape.pads[axis] +
                              shape.pads[axis + 2] - shape.size[axis];
        extra[axis] = entry_or(layer->pool, 1 - axis, (spare % stride + stride) % stride);
    }
    return convolve(builder, op, (const int64_t[]){ 2, 3, 0, 1 },
                    SN_ATTRIBUTES(SN_INTS("strides", shape.strides, 2),
                                  SN_INTS("pads", shape.pads, 4),
                                  SN_INTS("output_padding", extra, 2)));
}

static sn_value *on_planes(sn_builder *builder, const sn_op *op, const sn_attribute *attributes)
{
    sn_value *x = channels_first(builder, builder->in[0]);
    return channels_last(builder, sn_build(builder, op, SN_VALUES(x), attributes));
}

sn_value *sn_nn_pool(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    const window shape =
        window_of(builder, layer, entry_or(layer->pool, 1, 0), entry_or(layer->pool, 0, 0));
    return on_planes(builder, op,
                     SN_ATTRIBUTES(SN_INTS("kernel_shape", shape.size, 2),
                                   SN_INTS("strides", shape.strides, 2),
                                   SN_INTS("pads", shape.pads, 4)));
}

sn_value *sn_nn_global_pool(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    (void)layer;
    return on_planes(builder, op, NULL);
}

sn_value *sn_nn_upsample(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    float factors[SN_NN_RANK] = { 1, 1, (float)entry_or(layer->pool, 1, 0),
                                  (float)entry_or(layer->pool, 0, 0) };
    const sn_value *given = builder->in[1];
    if (layer->pool.count == 0 && given && sn_count(&given->tensor) == SN_NN_RANK)
        sn_tensor_read_floats(&given->tensor, SN_NN_H, 2, &factors[2]);
    const sn_tensor scales = { SN_FLOAT32, 1, { SN_NN_RANK }, factors, NULL };
    const bool is_bilinear = layer->axis > 0;
    sn_value *x = channels_first(builder, builder->in[0]);
    sn_value *larger =
        sn_build(builder, op, SN_VALUES(x, NULL, sn_build_constant(builder, &scales)),
                 SN_ATTRIBUTES(SN_TEXT("mode", is_bilinear ? "linear" : "nearest"),
                               SN_TEXT("coordinate_transformation_mode",
                                       is_bilinear ? "half_pixel" : "asymmetric"),
                               SN_TEXT("nearest_mode", "floor")));
    return channels_last(builder, larger);
}

/* `pad` is left, top, right, bottom, or the same with the channels' after each pair. */
sn_value *sn_nn_border(sn_builder *builder, const sn_nn_layer *layer, const sn_op *op)
{
    if (layer->pad.count != 4 && layer->pad.count != 6)
        return sn_nn_refuse(builder, "its pad must have 4 or 6 entries");
    int64_t pads[2][SN_NN_RANK] = { 0 };
    for (int side = 0; side < 2; side++) {
        const int64_t *amounts = layer->pad.values + side * layer->pad.count / 2;
        pads[side][SN_NN_W] = amounts[0];
        pads[side][SN_NN_H] = amounts[1];
        pads[side][SN_NN_C] = layer->pad.count == 6 ? amounts[2] : 0;
    }
    sn_value *amounts = sn_build_ints(builder, (const int64_t *)pads, 2 * (int64_t)SN_NN_RANK);
    sn_value *filling = sn_build_scalar(builder, SN_FLOAT32, layer->beta);
    return sn_build(builder, op, SN_VALUES(builder->in[0], amounts, filling), NULL);
}
