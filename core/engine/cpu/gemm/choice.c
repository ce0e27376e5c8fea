/* Which GEMM kernel a layer gets. Results must depend on neither the batch nor the threads, so only
 * the choice among integer kernels, which are exact, may look at those. */
#include <math.h>
#include <string.h>

#include "core/engine/cpu/gemm/layer.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/shape/shape.h"
#include "core/engine/passes/fused.h"

/* What the fast inner product costs for one row besides its config's own figures, in plain
 * multiply-adds of a vector. */
#define FIP_OUTPUT_COST 3.0  /* for each vector of sums */
#define FIP_COPYING_COST 3.0 /* for each vector of operands gathered from several places */
#define FIP_ROW_COST 12.0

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
        if (!result || reader->op == &sn_op_shape)
            continue;
        const bool truncates = reader->op == &sn_op_cast && !sn_type_is_float(result->tensor.type);
        if (truncates || is_step_function(reader->op))
            return true;
        if (!sn_is_fused_gemm(reader) && feeds_step_function(result, nodes_left))
            return true;
    }
    return false;
}

bool sn_needs_direct_sums(const sn_node *node)
{
    int nodes_left = 8;
    return has_few_values(node->in[1]) || feeds_step_function(node->out[0], &nodes_left);
}

const sn_gemm_config *sn_layer_config(const sn_lowering *lowering)
{
    const sn_fused_gemm *gemm = lowering->node->params;
    if (gemm->integer)
        return sn_gemm_config_for(lowering->cpu, SN_UINT8);
    return sn_gemm_config_for(lowering->cpu, gemm->is_bf16 ? SN_BFLOAT16 : SN_FLOAT32);
}

static bool is_one_row(const sn_node *node, const sn_packing *packing)
{
    return packing->groups == 1 && packing->merged <= 1 && packing->taps == 1 &&
           sn_count(&node->out[0]->tensor) == packing->cols;
}

double sn_share_of_taps_multiplied(const sn_window *window)
{
    double share = 1;
    for (int i = 0; i < window->rank && sn_has_padded_taps(window->axes, window->rank); i++) {
        const sn_window_axis *axis = &window->axes[i];
        double inner = 0;
        for (int64_t tap = 0; tap < axis->kernel; tap++) {
            const int64_t first = tap * axis->dilation - axis->pad_before;
            const int64_t end = sn_min(first + axis->output * axis->stride, axis->input);
            inner += (double)sn_max(end - sn_max(first, 0), 0) / (double)axis->stride;
        }
        share *= inner / (double)(axis->kernel * axis->output);
    }
    return share;
}

/* In multiply-adds of a vector, for one row. bfloat16 does two at once, but would need widening. */
bool sn_gains_from_dots(const sn_cpu *cpu, const sn_gemm_config *config, const sn_packing *packing)
{
    enum { TAP_COST = 2, COLUMN_COST = 6, WIDENING_COST = 2 };
    const bool is_bf16 = config->operand_type == SN_BFLOAT16;
    if ((config->operand_type != SN_FLOAT32 && !is_bf16) || cpu->blas || packing->merged > 1 ||
        packing->winograd || packing->cols > config->lanes / 2)
        return false;
    const int64_t vectors = sn_divide_up(packing->depth, cpu->target.kernels.lanes);
    const int64_t tap_cost = vectors * (packing->cols + (is_bf16 ? WIDENING_COST : 0)) + TAP_COST;
    const int64_t cost = packing->taps * tap_cost + packing->cols * COLUMN_COST;
    return (double)cost < 0.8 * (double)(packing->taps * packing->depth) / config->depth_multiple;
}

const sn_gemm_config *sn_fastest_config(const sn_lowering *lowering, const sn_gemm_config *config,
                                        const sn_packing *packing)
{
    const sn_gemm_config *const *configs = lowering->cpu->target.kernels.gemm;
    const sn_node *node = lowering->node;
    const sn_fused_gemm *gemm = node->params;
    if (config->operand_type == SN_INT16 && configs[SN_GEMM_U8_ROW] && is_one_row(node, packing))
        return configs[SN_GEMM_U8_ROW];
    if (sn_gains_from_dots(lowering->cpu, config, packing))
        return configs[SN_GEMM_DOT];
    const int64_t taps = packing->winograd ? 1 : packing->taps;
    const bool has_short_taps = taps > 1 && packing->depth < config->lanes;
    if (config != configs[SN_GEMM_F32] || !configs[SN_GEMM_FIP] || packing->groups > 1 ||
        packing->merged > 1 || has_short_taps || !sn_is_constant(node->in[1]))
        return config;
    const double depth = (double)(taps * packing->depth);
    const double vectors = (double)sn_divide_up(packing->cols, config->lanes);
    const sn_gemm_config *fip = configs[SN_GEMM_FIP];
    const double operand_cost = fip->preparing_cost + (taps > 1 ? FIP_COPYING_COST : 0);
    const double cost = vectors * (depth * fip->product_cost + FIP_OUTPUT_COST) +
                        depth / config->lanes * operand_cost + FIP_ROW_COST;
    const double share = taps > 1 ? sn_share_of_taps_multiplied(&gemm->window) : 1;
    const bool gains = cost < (packing->winograd ? 0.9 : 0.93) * share * vectors * depth;
    return gains && !sn_needs_direct_sums(node) ? fip : config;
}
