/* Convolution as a matrix product whose rows are read through pointers, with no im2col. */
#include "core/cpu/conv.h"

#include <math.h>
#include <string.h>

#include "core/cpu/multiply.h"
#include "core/passes/fused.h"

enum { STEM_CHANNELS = 4, LARGEST_STEM_PAD = 16 };

sn_view sn_lower_dense_weights(sn_lowering *lowering, const sn_value *value)
{
    const sn_view view = sn_lower_raw(lowering, value);
    return sn_view_is_dense(&view) ? view : sn_lower_dense(lowering, value);
}

static bool is_stem(const sn_node *node, const sn_product *product)
{
    const sn_window *window = &product->window;
    const sn_window_axis *x = &window->axes[window->rank - 1];
    for (int i = 0; i < window->rank; i++) {
        const sn_window_axis *axis = &window->axes[i];
        if (sn_min(axis->pad_before, axis->pad_after) < 0 ||
            sn_max(axis->pad_before, axis->pad_after) > LARGEST_STEM_PAD)
            return false;
    }
    return node->in[0]->tensor.dims[1] <= STEM_CHANNELS && product->groups == 1 && x->kernel > 1 &&
           x->dilation == 1;
}

/* With few channels, a tap is too short a run for the kernel. In a padded channels-last copy of
 * the input, a whole row of the window is one run. */
static sn_image_input stem_input(sn_lowering *lowering, sn_window window)
{
    const sn_value *input = lowering->node->in[0];
    sn_tensor shape = input->tensor;
    int64_t before[SN_MAX_RANK] = { 0 };
    for (int i = 0; i < window.rank; i++) {
        sn_window_axis *axis = &window.axes[i];
        before[i + 2] = axis->pad_before;
        axis->input += axis->pad_before + axis->pad_after;
        axis->pad_before = axis->pad_after = 0;
        shape.dims[i + 2] = axis->input;
    }
    window.axes[window.rank - 1].kernel = 1;
    const sn_view from = sn_lower_input(lowering, input);
    const sn_view padded = sn_lower_temporary(lowering, &shape, sn_order_channels_last(shape.rank));
    sn_lower_padded_copy(lowering, &padded, &from, before, 0, input);
    return sn_lower_image(lowering, &padded, &window, 0);
}

static const char *choose_left_side(sn_lowering *lowering, sn_multiplication *what)
{
    const sn_product *product = lowering->node->params;
    if (is_stem(lowering->node, product)) {
        what->image = stem_input(lowering, product->window);
        return "stem";
    }
    const sn_view x = sn_lower_channels_last(lowering);
    const sn_view pixels = sn_view_permute(&x, sn_order_channels_last(x.rank));
    int64_t pitch = 0;
    if (sn_window_is_pointwise(&product->window) &&
        sn_view_merges(&pixels, 0, x.rank - 1, &pitch)) {
        what->a = (sn_matrix){ x.buffer, x.offset, pitch, 1 };
        return "pointwise";
    }
    what->image = sn_lower_image(lowering, &x, &product->window, 0);
    return "direct";
}

/* Most taps of a widely dilated window can lie in the padding. */
static bool is_dilated(const sn_window *window)
{
    for (int i = 0; i < window->rank; i++)
        if (window->axes[i].dilation > 1)
            return true;
    return false;
}

static bool is_finite_constant(const sn_value *value)
{
    if (!sn_is_constant(value))
        return false;
    bool is_finite = true;
    const char *const end = (const char *)value->tensor.data + sn_byte_size(&value->tensor);
    for (const char *at = value->tensor.data; at < end; at += sizeof(float)) {
        float weight;
        memcpy(&weight, at, sizeof weight);
        is_finite &= isfinite(weight) != 0;
    }
    return is_finite;
}

static void lower_direct(sn_lowering *lowering, const sn_view *source, const sn_packing *packing)
{
    const sn_product *product = lowering->node->params;
    const sn_tensor *out = &lowering->node->out[0]->tensor;
    sn_multiplication what = {
        .rows = out->dims[0] * product->window.output_size,
        .groups = packing->groups,
        .batch_count = 1,
    };
    const char *kernel = choose_left_side(lowering, &what);
    const bool is_merged = packing->merged > 1;
    if (is_merged) {
        const sn_view x = sn_lower_channels_last(lowering);
        const sn_image_input image = sn_lower_image(lowering, &x, &product->window, 0);
        what.fallback = sn_lower_fallback(lowering, &image, source, packing);
    }
    what.skips_padding = is_dilated(&product->window) && is_finite_constant(lowering->node->in[1]);
    /* A residual may be overwritten in place, and the fallback would need it again. */
    what.epilogue = sn_lower_epilogue(lowering, sn_order_channels_last(out->rank), !is_merged);
    what.weights = sn_lower_weights(lowering, source, packing, product->scale);
    sn_lower_multiplication(lowering, kernel, &what);
}

/* Groups narrower than a vector are joined until they fill one. The zeros between them take lanes
 * that would have been idle. */
static void merge_narrow_groups(sn_packing *packing)
{
    int64_t merged = sn_min(packing->lanes / packing->cols, packing->groups);
    while (merged > 1 && packing->groups % merged != 0)
        merged--;
    if (merged < 2)
        return;
    packing->merged = merged;
    packing->groups /= merged;
    packing->cols *= merged;
    packing->depth *= merged;
    packing->group_stride *= merged;
}

bool sn_lower_conv(sn_lowering *lowering)
{
    const sn_product *product = lowering->node->params;
    sn_view source = sn_lower_dense_weights(lowering, lowering->node->in[1]);
    source.offset += product->first_channel * product->window.taps;
    sn_packing packing = {
        .groups = product->groups,
        .cols = source.dims[0] / product->groups,
        .taps = product->window.taps,
        .depth = lowering->node->in[0]->tensor.dims[1] / product->groups,
        .col_stride = source.dims[1] * product->window.taps,
        .depth_stride = 1,
    };
    packing.group_stride = packing.cols * packing.col_stride;
    packing = sn_packing_for_gemm(lowering->cpu, packing);
    if (packing.groups > 1 && packing.cols == 1 && packing.depth == 1 &&
        sn_can_band(&product->window)) {
        sn_lower_depthwise(lowering, &source, &packing);
        return true;
    }
    merge_narrow_groups(&packing);
    packing.winograd = sn_choose_winograd(lowering->cpu, lowering->node, &packing);
    if (packing.winograd)
        sn_lower_winograd(lowering, &source, packing);
    else
        lower_direct(lowering, &source, &packing);
    return true;
}
