/* Turns each node into views, tuned steps, or a step that calls its operator. */
#include "core/base/memory.h"
#include "core/engine/cpu/schedule/lowering.h"
#include "core/engine/graph/call.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/ops/quant/quant.h"
#include "core/engine/ops/recurrent/recurrent.h"
#include "core/engine/ops/reduce/reduce.h"
#include "core/engine/ops/sample/sample.h"
#include "core/engine/passes/formulas.h"
#include "core/engine/passes/fused.h"

static const struct {
    const sn_op *op;
    sn_lower_fn *lower;
} lowerings[] = {
    { &sn_op_formula, sn_lower_formula },
    { &sn_op_fused_conv, sn_lower_conv },
    { &sn_op_fused_conv_transpose, sn_lower_conv_transpose },
    { &sn_op_fused_mat_mul, sn_lower_mat_mul },
    { &sn_op_fused_attention, sn_lower_attention },
    { &sn_op_rnn_walk, sn_lower_walk },
    { &sn_op_gru_walk, sn_lower_walk },
    { &sn_op_lstm_walk, sn_lower_walk },
    { &sn_op_cast, sn_lower_cast },
    { &sn_op_max_pool, sn_lower_pool },
    { &sn_op_average_pool, sn_lower_pool },
    { &sn_op_resize, sn_lower_resize },
    { &sn_op_upsample, sn_lower_resize },
    { &sn_op_fused_resize, sn_lower_resize },
    { &sn_op_grid_sample, sn_lower_grid_sample },
    { &sn_op_reduce_sum, sn_lower_reduce },
    { &sn_op_reduce_mean, sn_lower_reduce },
    { &sn_op_reduce_max, sn_lower_reduce },
    { &sn_op_reduce_sum_square, sn_lower_reduce },
    { &sn_op_reduce_l2, sn_lower_reduce },
    { &sn_op_softmax, sn_lower_softmax },
    { &sn_op_layer_normalization, sn_lower_layer_norm },
    { &sn_op_group_statistics, sn_lower_group_statistics },
    { &sn_op_transpose, sn_lower_transpose },
    { &sn_op_slice, sn_lower_slice },
    { &sn_op_split, sn_lower_split },
    { &sn_op_expand, sn_lower_expand },
    { &sn_op_gather, sn_lower_gather },
    { &sn_op_concat, sn_lower_concat },
    { &sn_op_pad, sn_lower_pad },
    { &sn_op_dynamic_quantize_linear, sn_lower_dynamic_quantize },
};

/* Light kernels repay planning on rows this long. Rows, so that the batch size has no say. */
enum { LONG_ROW = 1024 };

static bool has_long_float_rows(const sn_call *call)
{
    for (int i = 0; i < call->in_count; i++) {
        const sn_tensor *x = call->in[i];
        if (x && x->type == SN_FLOAT32 && sn_count_between(x, 1, x->rank) >= LONG_ROW)
            return true;
    }
    return false;
}

bool sn_is_worth_planning(const sn_call *call)
{
    const sn_op *op = call->node->op;
    if (op == &sn_op_conv || op == &sn_op_conv_transpose || op == &sn_op_mat_mul ||
        op == &sn_op_max_pool || op == &sn_op_average_pool || op == &sn_op_resize ||
        op == &sn_op_grid_sample || op == &sn_op_softmax || op == &sn_op_layer_normalization)
        return true;
    const bool reduces =
        op == &sn_op_reduce_sum || op == &sn_op_reduce_mean || op == &sn_op_reduce_max;
    return has_long_float_rows(call) && (reduces || sn_has_formula(op));
}

static sn_lower_fn *lowering_of(const sn_call *call)
{
    if (sn_call_only_reshapes(call))
        return sn_lower_reshape;
    for (int i = 0; i < SN_COUNT_OF(lowerings); i++)
        if (lowerings[i].op == call->node->op)
            return lowerings[i].lower;
    return NULL;
}

static void lower_node(sn_lowering *lowering, const sn_node *node)
{
    lowering->node = node;
    if (!sn_call_open(&lowering->call, node, lowering->arena, NULL, NULL))
        return;
    const bool is_dynamic = !lowering->cpu || !sn_node_is_static(node);
    sn_lower_fn *lower = is_dynamic ? NULL : lowering_of(&lowering->call);
    if (!lower || !lower(lowering))
        sn_lower_operator(lowering, is_dynamic);
}

static void lower_inputs(sn_lowering *lowering)
{
    const sn_graph *graph = lowering->planning->graph;
    for (int i = 0; i < graph->input_count && lowering->cpu; i++) {
        const sn_value *input = graph->inputs[i];
        if (input->known != SN_KNOWN_SHAPE)
            continue;
        sn_view view = sn_view_packed(&input->tensor, sn_order_plain(input->tensor.rank));
        view.buffer = sn_arena_alloc(lowering->arena, sizeof *view.buffer);
        if (!view.buffer)
            return;
        view.buffer->kind = SN_BUFFER_INPUT;
        sn_lower_set_view(lowering, input, &view);
        lowering->schedule->inputs[i] = view;
    }
}

/* An output never lies in an input, which the caller is free to change. */
static void lower_outputs(sn_lowering *lowering)
{
    const sn_graph *graph = lowering->planning->graph;
    sn_view *outputs = lowering->schedule->outputs;
    lowering->node = NULL;
    for (int i = 0; i < graph->output_count; i++) {
        const sn_value *value = graph->outputs[i];
        outputs[i] = sn_lower_dense(lowering, value);
        if (outputs[i].buffer && outputs[i].buffer->kind == SN_BUFFER_INPUT)
            outputs[i] = sn_lower_converted(lowering, value, sn_order_plain(value->tensor.rank));
    }
    lowering->schedule->output_count = graph->output_count;
}

static void arrange_steps(sn_lowering *lowering)
{
    sn_schedule *schedule = lowering->schedule;
    sn_find_lifetimes(schedule);
    if (lowering->cpu && !lowering->cpu->blas) {
        sn_form_chains(lowering);
        if (lowering->arena->failed)
            return;
        sn_find_lifetimes(schedule);
    }
    sn_share_donors(schedule);
    int64_t scratch_bytes = 0;
    for (int i = 0; i < schedule->step_count; i++)
        scratch_bytes = sn_max(scratch_bytes, schedule->steps[i].scratch_bytes);
    schedule->scratch_size = sn_scratch_stride(scratch_bytes);
}

sn_status sn_lower(sn_planning *planning, const sn_cpu *cpu, sn_schedule *out)
{
    const sn_graph *graph = planning->graph;
    sn_arena *arena = planning->arena;
    sn_lowering lowering = {
        .planning = planning,
        .arena = arena,
        .cpu = cpu,
        .schedule = out,
        .call = { .host = planning->host, .error = planning->error },
        .views = sn_arena_array(arena, graph->value_count, sizeof(void *)),
        .converted = sn_arena_array(arena, graph->value_count, sizeof(void *)),
        .parts = sn_arena_array(arena, graph->value_count, sizeof(void *)),
    };
    out->inputs = sn_arena_array(arena, graph->input_count, sizeof(sn_view));
    out->outputs = sn_arena_array(arena, graph->output_count, sizeof(sn_view));
    if (!arena->failed)
        lower_inputs(&lowering);
    size_t passed_bytes = 0; /* of weights, which the choice of a kernel samples */
    for (const sn_node *node = graph->first; node && !arena->failed; node = node->next) {
        if (sn_planning_poll(planning) != SN_OK)
            return planning->error->status;
        lower_node(&lowering, node);
        if (sn_is_fused_gemm(node) && sn_is_constant(node->in[1]))
            sn_model_pass_over(planning->model, sn_byte_size(&node->in[1]->tensor),
                               SN_SKIPPING_INTERVAL, &passed_bytes);
    }
    if (!arena->failed)
        lower_outputs(&lowering);
    if (!arena->failed)
        arrange_steps(&lowering);
    return arena->failed ? sn_fail_no_memory(planning->error) : SN_OK;
}
