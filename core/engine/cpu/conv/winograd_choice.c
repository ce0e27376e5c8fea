/* Whether Winograd's method suits a layer, and in which form. */
#include <math.h>

#include "core/engine/cpu/conv/conv.h"
#include "core/engine/passes/fused.h"

/* In multiply-adds: transforming one value, streaming one weight from memory, and calling the
 * kernel for a plane, which tells only with narrow groups on a small map. */
enum { TRANSFORM_COST = 6, WEIGHT_COST = 12, CALL_COST = 1024 };
/* The direct form in bfloat16 has half the bytes and half the instructions. With one vector of
 * columns it waits for its loads, and gains nothing. */
enum { BF16_GAIN = 2 };
enum { FEWEST_FLOAT_CHANNELS = 8 };

static bool fits_form(const sn_window *window, sn_winograd_form form)
{
    for (int i = 0; i < window->rank; i++) {
        const sn_window_axis *axis = &window->axes[i];
        if (axis->kernel != sn_winograd_taps(form) || axis->stride != sn_winograd_stride(form) ||
            axis->dilation != 1)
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

/* For so many maps under one window. */
static double form_cost(sn_winograd_form form, const sn_window *window, int64_t maps,
                        const sn_packing *packing, int lanes)
{
    const double cols = (double)sn_round_up(packing->cols, lanes), depth = (double)packing->depth;
    const int outputs = sn_winograd_outputs(form), inputs = sn_winograd_inputs(form);
    const double tiles = (double)(maps * sn_divide_up(window->axes[0].output, outputs) *
                                  sn_divide_up(window->axes[1].output, outputs));
    const double transforms = tiles * (depth + cols) * TRANSFORM_COST * lanes / 8;
    /* With few tiles the weights set the pace. The strided form was measured to need more. */
    const double products = depth * cols * fmax(tiles, WEIGHT_COST * sn_winograd_stride(form));
    return inputs * inputs * (products + transforms + CALL_COST);
}

static double direct_cost(const sn_fused_gemm *gemm, const sn_packing *packing, int lanes)
{
    const int64_t weights = packing->taps * packing->depth * sn_round_up(packing->cols, lanes);
    const sn_window *window = &gemm->window;
    const double cost = (double)weights * (double)sn_max(window->output_size, WEIGHT_COST) *
                        sn_share_of_taps_multiplied(window);
    return gemm->is_bf16 && packing->cols > lanes ? cost / BF16_GAIN : cost;
}

/* A stem of stride 2 is a layer of stride 1 and half the window, whose channels are the phases of
 * its pixels. That is deep enough for Winograd. */
static void split_into_phases(sn_window *window, sn_packing *packing)
{
    sn_window_axis *y = &window->axes[0], *x = &window->axes[1];
    if (window->rank != 2 || y->stride != 2 || x->stride != 2 || y->kernel != x->kernel)
        return;
    packing->phased_side = x->kernel;
    y->kernel = x->kernel = sn_divide_up(x->kernel, 2);
    y->stride = x->stride = 1;
    packing->taps = y->kernel * x->kernel;
    packing->depth *= SN_PHASES;
}

/* Each slice of a volume's output is a map, whose channels are those of all the slices under its
 * window. Returns how many maps there are. */
static int64_t split_into_slices(sn_window *window, sn_packing *packing)
{
    const sn_window_axis z = window->axes[0];
    if (window->rank != 3 || (z.kernel > 1 && (packing->groups > 1 || packing->merged > 1)))
        return 1;
    window->rank = 2;
    window->axes[0] = window->axes[1];
    window->axes[1] = window->axes[2];
    packing->slices = z.kernel > 1 ? z.kernel : 0;
    packing->taps /= z.kernel;
    packing->depth *= z.kernel;
    return z.output;
}

sn_packing sn_choose_winograd(const sn_gemm_config *config, const sn_node *node,
                              const sn_packing *direct)
{
    const sn_fused_gemm *gemm = node->params;
    sn_window window = gemm->window;
    sn_packing packing = *direct;
    if (!config->winograd || packing.cols < FEWEST_FLOAT_CHANNELS)
        return *direct;
    if (config->operand_type != SN_FLOAT32) {
        packing.winograd = SN_WINOGRAD_2;
        return suits_integer_form(config, &window, direct) ? packing : *direct;
    }
    if (sn_is_stem(node, config))
        split_into_phases(&window, &packing);
    if (packing.depth < FEWEST_FLOAT_CHANNELS)
        return *direct;
    const int64_t maps = split_into_slices(&window, &packing);
    double best_cost = direct_cost(gemm, direct, config->lanes);
    for (sn_winograd_form form = SN_WINOGRAD_2; form <= SN_WINOGRAD_WIDEST; form++) {
        if (!fits_form(&window, form))
            continue;
        const double cost = form_cost(form, &window, maps, &packing, config->lanes);
        /* The larger weights must buy a clear gain. */
        if (cost < 0.85 * best_cost) {
            best_cost = cost;
            packing.winograd = form;
        }
    }
    return packing.winograd && !sn_needs_direct_sums(node) ? packing : *direct;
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
