/* Whether Winograd's method suits a layer, and in which form. */
#include <math.h>
#include <string.h>

#include "core/engine/cpu/conv/conv.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/passes/fused.h"

/* In multiply-adds: transforming one value, and streaming one weight from memory. */
enum { TRANSFORM_COST = 6, WEIGHT_COST = 12 };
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

/* Learnt weights nearly all differ. Ones, signs and the like are written by hand, to count or to
 * compare, and their direct sums are often exact. */
static bool has_few_values(const sn_value *weights)
{
    enum { SAMPLES = 512, MOST_VALUES = 8 };
    if (!sn_is_constant(weights))
        return false;
    float seen[MOST_VALUES + 1];
    int count = 0;
    const int64_t total = sn_count(&weights->tensor), step = (total / SAMPLES) | 1;
    for (int64_t i = 0; i < total && count <= MOST_VALUES; i += step) {
        memcpy(&seen[count], sn_element(&weights->tensor, i), sizeof(float));
        int first = 0;
        while (first < count && fabsf(seen[first]) != fabsf(seen[count]))
            first++;
        count += first == count;
    }
    return count <= MOST_VALUES;
}

static bool is_step_function(const sn_op *op)
{
    static const sn_op *const steps[] = {
        &sn_op_equal,         &sn_op_less,  &sn_op_greater, &sn_op_greater_or_equal,
        &sn_op_less_or_equal, &sn_op_floor, &sn_op_ceil,    &sn_op_round,
        &sn_op_sign,          &sn_op_mod,
    };
    for (int i = 0; i < SN_COUNT_OF(steps); i++)
        if (steps[i] == op)
            return true;
    return false;
}

/* Whether the value soon meets a comparison or the like, which would magnify any rounding. */
static bool feeds_step_function(const sn_value *value, int *nodes_left)
{
    for (const sn_use *use = value->uses; use && *nodes_left > 0; use = use->next) {
        const sn_node *reader = use->node;
        const sn_value *result = reader->out_count > 0 ? reader->out[0] : NULL;
        --*nodes_left;
        if (!result)
            continue;
        const bool truncates = reader->op == &sn_op_cast && !sn_type_is_float(result->tensor.type);
        if (truncates || is_step_function(reader->op))
            return true;
        if (reader->op != &sn_op_fused_conv && feeds_step_function(result, nodes_left))
            return true;
    }
    return false;
}

static bool needs_direct_sums(const sn_node *node)
{
    int nodes_left = 8;
    return has_few_values(node->in[1]) || feeds_step_function(node->out[0], &nodes_left);
}

/* With fewer, the integer transforms and larger weights cost more than they save. */
static bool suits_integer_form(const sn_gemm_config *config, const sn_window *window,
                               const sn_packing *packing)
{
    enum { FEWEST_CHANNELS = 32, FEWEST_PIXELS = 100 };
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
        const double cost = inputs * inputs * (products + transforms);
        /* The larger weights must buy a clear gain. */
        if (cost < 0.85 * best_cost) {
            best_cost = cost;
            best = form;
        }
    }
    return best && !needs_direct_sums(node) ? best : SN_WINOGRAD_NONE;
}
