/* Convolution as a GEMM whose rows are read through an indirection buffer, with no im2col. */
#include "core/engine/cpu/conv/conv.h"

#include "core/engine/cpu/conv/window_rows.h"
#include "core/engine/passes/fused.h"
#include "core/engine/tensor/convert.h"

static const char *choose_left_side(sn_lowering *lowering, sn_gemm_problem *problem)
{
    const sn_fused_gemm *gemm = lowering->node->params;
    const sn_window *window = &gemm->window;
    if (sn_is_stem(lowering->node, problem->layer.weights.config)) {
        problem->image = sn_lower_stem_input(lowering, problem->layer.padding, &problem->stem);
        problem->is_padded = !sn_is_volume(&problem->image); /* whose taps are not evenly spaced */
        return "stem";
    }
    sn_view x = sn_lower_channels_last(lowering);
    const sn_axis_order order = sn_order_channels_last(x.rank);
    sn_matrix pixels;
    if (gemm->prologue && !sn_matrix_of(&x, order, &pixels))
        x = sn_lower_converted(lowering, lowering->node->in[0], order);
    problem->image = sn_image_input_of(&x, window, problem->layer.padding);
    if (!sn_window_is_pointwise(window) || !sn_matrix_of(&x, order, &pixels))
        return "direct";
    problem->a = pixels;
    problem->prologue =
        sn_lower_prologue(lowering, &pixels, problem->layer.weights.config->operand_type);
    return "pointwise";
}

/* Leaving a tap out must not change the sum. A float layer's weights are searched for infinities
 * only where that is likely to pay. */
static bool may_skip_padding(const sn_node *node, const sn_gemm_config *config)
{
    const sn_fused_gemm *gemm = node->params;
    if (gemm->window.taps == 1)
        return false;
    if (!gemm->integer) {
        const bool has_padded_taps = sn_has_padded_taps(gemm->window.axes, gemm->window.rank);
        return (has_padded_taps || gemm->is_bf16) && sn_is_constant(node->in[1]) &&
               sn_floats_are_finite(&node->in[1]->tensor);
    }
    return !sn_node_input(node, SN_GEMM_ZERO_POINT) && !gemm->integer->has_zero_for_each_channel &&
           gemm->integer->input_zeros[0] == config->operand_zero;
}

static void lower_direct(sn_lowering *lowering, const sn_gemm_config *config, const sn_view *source,
                         const sn_packing *packing)
{
    const sn_fused_gemm *gemm = lowering->node->params;
    const sn_tensor *out = &lowering->node->out[0]->tensor;
    sn_gemm_problem problem = {
        .may_skip_padding = may_skip_padding(lowering->node, config),
        .rows = out->dims[0] * gemm->window.output_size,
        .groups = packing->groups,
        .batch_count = 1,
        .layer = sn_lower_layer(lowering, config, source, packing),
    };
    const char *kernel = choose_left_side(lowering, &problem);
    const bool needs_fallback = packing->merged > 1 && !gemm->integer;
    if (needs_fallback)
        problem.source = *source;
    /* A residual may be overwritten in place, and the fallback would need it again. */
    problem.epilogue =
        sn_lower_epilogue(lowering, problem.layer.sum_type, sn_order_channels_last(out->rank),
                          needs_fallback ? 0 : sn_gemm_abilities(&problem.layer.weights));
    problem.seeks_sparse_rows = sn_may_have_sparse_rows(lowering->node, &problem);
    sn_lower_gemm(lowering, kernel, &problem);
}

/* Groups narrower than a vector are joined until they fill one. The zeros between them take lanes
 * that would have been idle. */
static void merge_narrow_groups(sn_packing *packing, int64_t lanes)
{
    int64_t merged = sn_min(lanes / packing->cols, packing->groups);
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

static bool suits_depthwise(const sn_node *node, const sn_packing *packing)
{
    enum { MOST_FILTERS = 4 }; /* for each channel; more fill enough of a GEMM's vector */
    const sn_fused_gemm *gemm = node->params;
    if (packing->groups == 1 || packing->depth > 1 || !sn_has_window_rows(&gemm->window))
        return false;
    if (!gemm->integer)
        return packing->cols <= MOST_FILTERS;
    const bool floats_are_exact =
        packing->taps <= SN_MOST_BYTE_TAPS && node->out[0]->tensor.type != SN_INT32;
    return packing->cols == 1 && floats_are_exact;
}

bool sn_lower_conv(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_fused_gemm *gemm = node->params;
    const sn_window *window = &gemm->window;
    sn_view source = sn_lower_dense_weights(lowering, node->in[1]);
    source.offset += gemm->first_channel * window->taps;
    sn_packing packing = {
        .groups = gemm->groups,
        .cols = source.dims[0] / gemm->groups,
        .taps = window->taps,
        .depth = node->in[0]->tensor.dims[1] / gemm->groups,
        .col_stride = source.dims[1] * window->taps,
        .depth_stride = 1,
    };
    packing.group_stride = packing.cols * packing.col_stride;
    if (suits_depthwise(node, &packing)) {
        sn_lower_depthwise(lowering, &source, &packing);
        return true;
    }
    const sn_gemm_config *config = sn_layer_config(lowering);
    /* Offsets apply to every operand that the kernel reads, so it must read no others. */
    if (!gemm->integer || !sn_needs_weight_offsets(config, source.type, gemm->integer->weight_zeros,
                                                   source.dims[0])) {
        merge_narrow_groups(&packing, config->lanes);
        if (sn_is_stem(node, config) && config->operand_type == SN_UINT8)
            packing.run = window->axes[window->rank - 1].kernel * packing.depth;
    }
    if (!lowering->cpu->blas &&
        sn_is_small_winograd_map(&lowering->cpu->target.kernels, node, &packing)) {
        sn_lower_small_winograd_map(lowering, &source, &packing);
        return true;
    }
    /* Winograd's transforms would magnify the rounding of bfloat16, so they stay in float32. */
    const sn_gemm_config *transformed =
        gemm->is_bf16 ? sn_gemm_config_for(lowering->cpu, SN_FLOAT32) : config;
    packing = sn_choose_winograd(transformed, node, &packing);
    config = sn_fastest_config(lowering, packing.winograd ? transformed : config, &packing);
    if (packing.winograd)
        sn_lower_winograd(lowering, config, &source, &packing);
    else
        lower_direct(lowering, config, &source, &packing);
    return true;
}
