#include "core/engine/cpu/gemm/layer.h"

#include <string.h>

#include "core/engine/passes/fused.h"

typedef struct {
    sn_layer layer;
    const sn_integer_gemm *integer;
    sn_view zero; /* with no buffer if the input's zero points are constant */
    int64_t cols, channels;
} zero_point_step;

static int32_t input_zero(const zero_point_step *step, int64_t channel)
{
    const sn_integer_gemm *integer = step->integer;
    if (!step->zero.buffer)
        return integer->input_zeros[integer->has_zero_for_each_channel ? channel : 0];
    const uint8_t zero = *(const uint8_t *)sn_view_data(&step->zero);
    return step->zero.type == SN_INT8 ? zero ^ 0x80 : zero;
}

/* The sum of (x - zero) * w is that of x * w, less zero times the sum of w. Sums may wrap. */
static void apply_zero_points(const void *state, int64_t task, const sn_thread *thread)
{
    (void)task;
    (void)thread;
    const zero_point_step *step = state;
    const sn_layer *layer = &step->layer;
    const sn_weights *weights = &layer->weights;
    const int64_t depth = weights->packing.taps * weights->packing.depth;
    const int32_t kernel_zero = weights->config ? weights->config->operand_zero : 0;
    memset(layer->bias->bytes, 0, layer->bias->size);
    for (int64_t col = 0; col < step->cols; col++) {
        const int64_t weight_sum = (int64_t)sn_weight_sums(weights)[col] +
                                   (weights->offsets ? weights->offsets[col] * depth : 0);
        const int64_t first =
            step->integer->bias[col] - (input_zero(step, col) - kernel_zero) * weight_sum;
        if (layer->sum_type == SN_INT32)
            ((uint32_t *)layer->bias->bytes)[col] = (uint32_t)first;
        else
            ((float *)layer->bias->bytes)[col] = (float)first;
    }
    for (int64_t channel = 0; channel < step->channels; channel++)
        ((uint8_t *)layer->padding->bytes)[channel] = (uint8_t)input_zero(step, channel);
}

static sn_buffer *zeroed_constant(sn_lowering *lowering, int64_t size)
{
    return sn_lower_constant(lowering, sn_arena_array(lowering->arena, size, 1), (size_t)size);
}

/* Does it now if all that it needs is known, and else adds a step. */
static void lower_zero_points(sn_lowering *lowering, zero_point_step *state, int64_t bias_bytes)
{
    const sn_value *zero = sn_node_input(lowering->node, SN_GEMM_ZERO_POINT);
    sn_layer *layer = &state->layer;
    if (!zero && layer->weights.buffer->kind == SN_BUFFER_CONSTANT) {
        layer->bias = zeroed_constant(lowering, bias_bytes);
        layer->padding = zeroed_constant(lowering, state->channels);
        if (!lowering->arena->failed)
            apply_zero_points(state, 0, NULL);
        return;
    }
    if (zero)
        state->zero = sn_lower_input(lowering, zero);
    layer->bias = sn_lower_buffer(lowering, (size_t)bias_bytes);
    layer->padding = sn_lower_buffer(lowering, (size_t)state->channels);
    const sn_step step = {
        .kernel = "zero point",
        .reads = (sn_access[]){ { layer->weights.buffer, 0 }, { state->zero.buffer, 0 } },
        .read_count = 2,
        .writes = (sn_access[]){ { layer->bias, 0 }, { layer->padding, 0 } },
        .write_count = 2,
        .task = apply_zero_points,
        .state = state,
        .state_size = sizeof *state,
        .task_count = 1,
    };
    sn_lower_step(lowering, &step);
}

/* Large weights that meet so few rows that one block can hold them all. */
static bool reads_weights_once(const sn_lowering *lowering, const sn_packing *packing)
{
    enum { MOST_WINOGRAD_PIXELS = 256 };
    const sn_node *node = lowering->node;
    const int64_t cache = lowering->cpu->target.l2_bytes;
    const int64_t rows = sn_count(&node->out[0]->tensor) / packing->cols;
    const int64_t col_bytes = packing->taps * packing->depth * (int64_t)sizeof(float);
    if (((const sn_fused_gemm *)node->params)->integer || node->op == &sn_op_fused_conv_transpose ||
        lowering->cpu->blas || packing->groups > 1 || packing->merged > 1 ||
        packing->cols * col_bytes < cache / 2)
        return false;
    return packing->winograd ? rows <= MOST_WINOGRAD_PIXELS : rows * col_bytes <= 2 * cache;
}

sn_layer sn_lower_layer(sn_lowering *lowering, const sn_gemm_config *config, const sn_view *source,
                        const sn_packing *packing)
{
    const sn_node *node = lowering->node;
    const sn_fused_gemm *gemm = node->params;
    const bool is_mat_mul = node->op == &sn_op_fused_mat_mul;
    const int64_t cols = is_mat_mul ? packing->cols : node->out[0]->tensor.dims[1];
    const int64_t channels = is_mat_mul ? 0 : node->in[0]->tensor.dims[1];
    const sn_weight_adjustment adjustment = { gemm->integer ? NULL : gemm->scale,
                                              gemm->integer ? gemm->integer->weight_zeros : NULL,
                                              config && reads_weights_once(lowering, packing) };
    sn_layer layer = {
        .weights = sn_lower_weights(lowering, config, source, packing, adjustment),
        .sum_type = gemm->integer && config ? SN_INT32 : SN_FLOAT32,
    };
    const int64_t bias_bytes = (cols + layer.weights.lanes) * (int64_t)sizeof(float);
    if (gemm->integer) {
        zero_point_step state = { layer, gemm->integer, { 0 }, cols, channels };
        lower_zero_points(lowering, &state, bias_bytes);
        return state.layer;
    }
    layer.bias = zeroed_constant(lowering, bias_bytes);
    /* A stem or a depthwise layer may read a copy that has more channels. */
    const int64_t pixel = sn_max(channels, config ? packing->depth : packing->cols);
    layer.padding = zeroed_constant(lowering, pixel * (int64_t)sizeof(float));
    /* A sum that starts from -0 would show which taps of zeros were left out. */
    for (int64_t col = 0; gemm->bias && !lowering->arena->failed && col < cols; col++)
        ((float *)layer.bias->bytes)[col] = gemm->bias[col] + 0.0F;
    return layer;
}
