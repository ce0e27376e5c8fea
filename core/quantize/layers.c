/* Which nodes are layers, and which tensors they read. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/ops/recurrent/recurrent.h"
#include "core/engine/ops/window/window.h"
#include "core/quantize/parts.h"

const char *const sn_quantizable_ops[] = {
    "Conv", "ConvTranspose", "Gemm", "MatMul", "Gather", "LSTM", "GRU", "RNN", NULL,
};

static bool is_quantized_op(const char *name)
{
    static const char *const marks[] = { "QuantizeLinear", "DequantizeLinear", "QLinear", "Integer",
                                         "QGemm",          "QAttention",       "NBits",   "Bnb4",
                                         "DynamicQuantize" };
    for (int i = 0; i < SN_COUNT_OF(marks); i++)
        if (strstr(name, marks[i]))
            return true;
    return false;
}

static sn_status check_is_float(const sn_model_info *info, sn_error *error)
{
    for (int i = 0; i < info->operator_count; i++) {
        const sn_operator_use *use = &info->operators[i];
        if (is_quantized_op(use->name))
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "it is quantized already: it has %lld %s node%s; start from the float "
                           "model that it was made from",
                           (long long)use->count, use->name, use->count == 1 ? "" : "s");
    }
    return SN_OK;
}

bool sn_moves_elements(const sn_node *node)
{
    return (node->op->flags & SN_OP_RESHAPES) || node->op == &sn_op_transpose ||
           node->op == &sn_op_cast;
}

bool sn_is_convolution(const sn_node *node)
{
    return node->op == &sn_op_conv || node->op == &sn_op_conv_transpose;
}

static bool is_static(const sn_quantizer *q, const sn_value *value)
{
    return value && (sn_is_constant(value) || q->is_static[value->id]);
}

static void mark_static_values(sn_quantizer *q)
{
    for (const sn_node *node = q->model->graph->first; node; node = node->next) {
        bool is_fixed = !(node->op->flags & SN_OP_RANDOM) && node->capture_count == 0;
        for (int i = 0; i < node->in_count; i++)
            is_fixed &= !node->in[i] || is_static(q, node->in[i]);
        for (int i = 0; i < node->out_count; i++)
            if (node->out[i])
                q->is_static[node->out[i]->id] = is_fixed;
    }
}

/* The nodes that some output needs. */
static bool *find_needed_values(sn_quantizer *q)
{
    const sn_graph *graph = q->model->graph;
    bool *is_needed = sn_arena_array(&q->arena, graph->value_count, sizeof *is_needed);
    for (int i = 0; is_needed && i < graph->output_count; i++)
        is_needed[graph->outputs[i]->id] = true;
    for (const sn_node *node = graph->last; is_needed && node; node = node->previous) {
        bool is_read = false;
        for (int i = 0; i < node->out_count; i++)
            is_read |= node->out[i] && is_needed[node->out[i]->id];
        for (int i = 0; is_read && i < node->in_count + node->capture_count; i++)
            if (node->in[i])
                is_needed[node->in[i]->id] = true;
    }
    return is_needed;
}

static const sn_value *first_output(const sn_node *node)
{
    for (int i = 0; i < node->out_count; i++)
        if (node->out[i])
            return node->out[i];
    return NULL;
}

static bool reads_distribution(const sn_node *node)
{
    const sn_node *source = node->in[0]->producer;
    while (source && sn_moves_elements(source))
        source = source->in[0]->producer;
    return source && source->op == &sn_op_softmax;
}

static void add_layer(sn_quantizer *q, const sn_node *node, int slot, sn_layer_fate fate)
{
    if (!is_static(q, node->in[slot]))
        return;
    sn_quantized_layer *layers =
        sn_arena_grow(&q->arena, q->layers, q->layer_count, sizeof *layers);
    if (!layers)
        return;
    layers[q->layer_count++] = (sn_quantized_layer){
        .node = node, .slot = slot, .fate = fate, .result = first_output(node)
    };
    q->layers = layers;
}

/* Of a ConvTranspose. */
static bool has_integer_kernel(const sn_window_params *params)
{
    for (int i = 0; i < params->dilations.count; i++)
        if (params->dilations.values[i] != 1)
            return false;
    return params->group == 1;
}

static void add_layers_of(sn_quantizer *q, const sn_node *node)
{
    const sn_op *op = node->op;
    const bool is_flipped = op == &sn_op_gemm && ((const sn_gemm_params *)node->params)->transA;
    if (is_flipped || (op == &sn_op_conv_transpose && !has_integer_kernel(node->params))) {
        add_layer(q, node, 1, SN_LAYER_INT8_WEIGHTS);
    } else if (sn_is_convolution(node) || op == &sn_op_gemm || op == &sn_op_mat_mul) {
        add_layer(q, node, 1, reads_distribution(node) ? SN_LAYER_DECODES : SN_LAYER_INT8);
        if (op == &sn_op_mat_mul)
            add_layer(q, node, 0, SN_LAYER_INT8_WEIGHTS);
    } else if (op == &sn_op_lstm || op == &sn_op_gru || op == &sn_op_rnn) {
        add_layer(q, node, 1, SN_LAYER_INT8_WEIGHTS);
        add_layer(q, node, 2, SN_LAYER_INT8_WEIGHTS);
    } else if (op == &sn_op_gather) {
        add_layer(q, node, 0, SN_LAYER_INT8_WEIGHTS);
    }
}

/* The layers' inputs, each once. */
static void list_taps(sn_quantizer *q)
{
    sn_map listed = { 0 };
    q->taps = sn_arena_array(&q->arena, q->layer_count, sizeof *q->taps);
    for (int i = 0; q->taps && i < q->layer_count; i++) {
        const char *name = q->layers[i].node->in[0]->name;
        if (q->layers[i].fate != SN_LAYER_INT8 || sn_map_get_name(&listed, name))
            continue;
        sn_map_put_name(&listed, &q->arena, name, q);
        q->taps[q->tap_count++] = name;
    }
}

static bool has_layers_out_of_reach(const sn_model_info *info)
{
    for (int i = 0; i < info->operator_count; i++)
        if (strcmp(info->operators[i].name, "If") == 0 ||
            strcmp(info->operators[i].name, "Loop") == 0 ||
            strcmp(info->operators[i].name, "Scan") == 0)
            return true;
    return false;
}

sn_status sn_find_layers(sn_quantizer *q, sn_error *error)
{
    if (check_is_float(&q->model->info, error) != SN_OK)
        return error->status;
    const sn_graph *graph = q->model->graph;
    q->is_static = sn_arena_array(&q->arena, graph->value_count, sizeof *q->is_static);
    const bool *is_needed = find_needed_values(q);
    if (q->arena.failed)
        return sn_fail_no_memory(error);
    mark_static_values(q);
    for (const sn_node *node = graph->first; node; node = node->next) {
        bool is_run = false;
        for (int i = 0; i < node->out_count; i++)
            is_run |= node->out[i] && is_needed[node->out[i]->id] && !is_static(q, node->out[i]);
        if (is_run)
            add_layers_of(q, node);
    }
    list_taps(q);
    if (q->arena.failed)
        return sn_fail_no_memory(error);
    if (q->layer_count > 0)
        return SN_OK;
    return sn_fail(error, SN_UNSUPPORTED,
                   "there is nothing to quantize: its main graph has no Conv, Gemm or MatMul with "
                   "constant weights%s",
                   has_layers_out_of_reach(&q->model->info)
                       ? ", and what is inside an If, Loop or Scan stays float"
                       : "");
}
