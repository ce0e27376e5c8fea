/* Whether Winograd's method suits a layer, and in which form. */
#include <math.h>

#include "core/engine/cpu/conv/conv.h"
#include "core/engine/passes/fused.h"

/* In multiply-adds: transforming one value, streaming one weight from memory, and calling the
 * kernel for a plane, which tells only with narrow groups on a small map. */
enum { TRANSFORM_COST = 6, WEIGHT_COST = 12, CALL_COST = 1024 };
/* The direct form in bfloat16 has half the bytes and half the instructions. */
enum { BF16_GAIN = 2 };

static bool fits_form(const sn_window *window, sn_winograd_form form)
{
    for (int i = 0; i < window->rank; i++) {
        const sn_window_axis *axis = &window->axes[i];
        if (axis->kernel != 3 || axis->stride != sn_winograd_stride(form) || axis->dilation != 1)
            return false;
    }
    return window->rank == 2;
}

/* With fewer, the integer transforms and larger weights cost more than they save. */
static bool suits_integer_form(const sn_gemm_config *config, const sn_window *window,
                               const sn_packing *packing)
{
    enum { FEWEST_CHANNELS = 32, FEWEST_PIXELS = 49 };
    enum { MOST_DEPTH = INT32_MAX / (4 * 9 * UINT8_MAX * UINT8_MAX) };
    return fits_form(window, SN_WINOGRAD_2) && packing->groups == 1 &&
           packing->depth % (2L * config->lanes) == 0 && packing->depth <= MOST_DEPTH &&
           sn_min(packing->depth, packing->cols) >= FEWEST_CHANNELS &&
           window->output_size >= FEWEST_PIXELS;
}

sn_winograd_form sn_choose_winograd(const sn_gemm_config *config, const sn_node *node,
                                    const sn_packing *packing)
{
    const sn_window *window = &((const sn_fused_gemm *)node->params)->window;
    if (!config->winograd || packing->depth < 8 || packing->cols < 8)
        return SN_WINOGRAD_NONE;
    if (config->operand_type != SN_FLOAT32)
        return suits_integer_form(config, window, packing) ? SN_WINOGRAD_2 : SN_WINOGRAD_NONE;
    const double cols = (double)sn_round_up(packing->cols, config->lanes);
    const double depth = (double)packing->depth;
    double best_cost = 9 * depth * cols * (double)sn_max(window->output_size, WEIGHT_COST);
    if (((const sn_fused_gemm *)node->params)->is_bf16)
        best_cost /= BF16_GAIN;
    sn_winograd_form best = SN_WINOGRAD_NONE;
    for (sn_winograd_form form = SN_WINOGRAD_2; form <= SN_WINOGRAD_STRIDED; form++) {
        if (!fits_form(window, form))
            continue;
        const int outputs = sn_winograd_outputs(form), inputs = sn_winograd_inputs(form);
        const double tiles = (double)(sn_divide_up(window->axes[0].output, outputs) *
                                      sn_divide_up(window->axes[1].output, outputs));
        const double transforms = tiles * (depth + cols) * TRANSFORM_COST * config->lanes / 8;
        /* With few tiles the weights set the pace. The strided form was measured to need more. */
        const double products = depth * cols * fmax(tiles, WEIGHT_COST * sn_winograd_stride(form));
        const double cost = inputs * inputs * (products + transforms + CALL_COST);
        /* The larger weights must buy a clear gain. */
        if (cost < 0.85 * best_cost) {
            best_cost = cost;
            best = form;
        }
    }
    return best && !sn_needs_direct_sums(node) ? best : SN_WINOGRAD_NONE;
}

bool sn_is_small_winograd_map(const sn_kernels *kernels, const sn_node *node,
                              const sn_packing *packing)
{
    /* With less, the direct form costs about the same. */
    enum { FEWEST_PIXELS = 25, FEWEST_CHANNELS = 32 };
    const sn_fused_gemm *gemm = node->params;
    const sn_window *window = &gemm->window;
    if (!kernels->winograd_products || gemm->integer || gemm->is_bf16 || packing->groups > 1 ||
        packing->merged > 1 || !fits_form(window, SN_WINOGRAD_4))
        return false;
    const int outputs = sn_winograd_outputs(SN_WINOGRAD_4);
    const int64_t tiles = sn_divide_up(window->axes[0].output, outputs) *
                          sn_divide_up(window->axes[1].output, outputs);
    return tiles <= SN_SMALL_MAP_TILES && window->output_size >= FEWEST_PIXELS &&
           sn_min(packing->depth, packing->cols) >= FEWEST_CHANNELS && !sn_needs_direct_sums(node);
}
