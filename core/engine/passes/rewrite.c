#include "core/engine/passes/rewrite.h"

#include <string.h>

#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/matrix/matrix.h"

const sn_op sn_op_formula = { .name = "Formula", .params_size = sizeof(sn_formula) };
const sn_op sn_op_fused_conv = { .name = "Conv", .params_size = sizeof(sn_fused_gemm) };
const sn_op sn_op_fused_conv_transpose = { .name = "ConvTranspose",
                                           .params_size = sizeof(sn_fused_gemm) };
const sn_op sn_op_fused_mat_mul = { .name = "MatMul", .params_size = sizeof(sn_fused_gemm) };
const sn_op sn_op_fused_attention = { .name = "Attention",
                                      .params_size = sizeof(sn_fused_attention) };
const sn_op sn_op_group_statistics = { .name = "GroupStatistics",
                                       .params_size = sizeof(sn_group_statistics) };
const sn_op sn_op_fused_resize = { .name = "Resize", .params_size = sizeof(sn_resize) };
const sn_op sn_op_reshaped = { .name = "Reshape", .flags = SN_OP_RESHAPES };

static bool has_elements(const sn_node *node)
{
    const sn_value *y = node->out_count > 0 ? node->out[0] : NULL;
    if (!sn_node_input(node, 0) || !y)
        return false;
    /* An empty input that only says what the shape is, such as Resize's roi, does no harm. */
    for (int i = 0; i < node->in_count; i++) {
        const bool gives_shape = sn_decides_shape(node, i);
        if (node->in[i] && !gives_shape && sn_count(&node->in[i]->tensor) == 0)
            return false;
    }
    return y->known != SN_KNOWN_NOTHING && sn_count(&y->tensor) > 0;
}

bool sn_is_float_node(const sn_node *node)
{
    return has_elements(node) && node->in[0]->tensor.type == SN_FLOAT32 &&
           node->out[0]->tensor.type == SN_FLOAT32;
}

static bool is_stored_type(const sn_value *value)
{
    return sn_holds_bytes(value) || value->tensor.type == SN_FLOAT32 ||
           value->tensor.type == SN_BFLOAT16;
}

bool sn_is_stored_node(const sn_node *node)
{
    return has_elements(node) && is_stored_type(node->in[0]) && is_stored_type(node->out[0]);
}

static bool follows_convolution(const sn_value *value, int *nodes_left)
{
    const sn_node *node = value->producer;
    if (!node || value->tensor.rank < 3 || node->op == &sn_op_mat_mul ||
        node->op == &sn_op_fused_mat_mul || --*nodes_left < 0)
        return false;
    if (node->op == &sn_op_conv || node->op == &sn_op_conv_transpose || sn_is_fused_gemm(node))
        return true;
    for (int i = 0; i < node->in_count; i++)
        if (node->in[i] && follows_convolution(node->in[i], nodes_left))
            return true;
    return false;
}

bool sn_has_channels_last(const sn_value *value)
{
    enum { FEWEST_CHANNELS = 8 };
    int nodes_left = 16;
    return follows_convolution(value, &nodes_left) && value->tensor.dims[1] >= FEWEST_CHANNELS;
}

sn_value *sn_add_floats(sn_planning *planning, const sn_tensor *shape, const float *values)
{
    sn_tensor tensor = *shape;
    tensor.type = SN_FLOAT32;
    tensor.data = (void *)values;
    tensor.storage = NULL;
    return values ? sn_graph_add_constant(planning->graph, "", &tensor) : NULL;
}

sn_value *sn_add_scalar(sn_planning *planning, float value)
{
    const sn_tensor shape = { .rank = 0 };
    return sn_add_floats(planning, &shape, sn_arena_copy(planning->arena, &value, sizeof value));
}

bool sn_is_scalar(const sn_value *value, float *scalar)
{
    if (!sn_is_constant(value) || value->tensor.type != SN_FLOAT32 || sn_count(&value->tensor) != 1)
        return false;
    memcpy(scalar, value->tensor.data, sizeof *scalar);
    return true;
}

sn_value *sn_with_scalar(const sn_value *value, const sn_op *op, float *scalar)
{
    const sn_node *node = sn_producer_if(value, op);
    if (!node || !sn_is_float_node(node))
        return NULL;
    const bool commutes = op == &sn_op_add || op == &sn_op_mul;
    for (int side = 0; side < (commutes ? 2 : 1); side++)
        if (sn_is_scalar(node->in[1 - side], scalar) &&
            sn_same_shape(&node->in[side]->tensor, &value->tensor))
            return node->in[side];
    return NULL;
}

bool sn_inspect(sn_planning *planning, const sn_node *node, sn_call *call)
{
    *call = (sn_call){ .host = planning->host, .error = planning->error };
    return sn_call_open(call, node, planning->arena, NULL, NULL);
}

bool sn_is_constant_clip(sn_planning *planning, const sn_node *node, double *low, double *high)
{
    if (!node || node->op != &sn_op_clip)
        return false;
    for (int i = 1; i < node->in_count; i++)
        if (node->in[i] && !sn_is_constant(node->in[i]))
            return false;
    sn_call call;
    if (!sn_inspect(planning, node, &call))
        return false;
    sn_clip_bounds(&call, low, high);
    return true;
}

static sn_node *insert(sn_planning *planning, sn_node *before, const sn_op *op, const void *params,
                       sn_value *const *in, int in_count, sn_value *out)
{
    const sn_node_spec spec = {
        .op = op,
        .name = sn_node_label(before),
        .opset = op == before->op ? before->opset : SN_NEWEST_OPSET,
        .params = sn_arena_copy(planning->arena, params, op->params_size),
        .in_count = in_count,
        .out_count = 1,
        .in = in,
        .out = &out,
    };
    return planning->arena->failed ? NULL : sn_graph_insert_node(planning->graph, &spec, before);
}

sn_value *sn_insert_before(sn_planning *planning, sn_node *before, const sn_op *op,
                           const void *params, sn_value *const *in, int in_count,
                           const sn_tensor *shape)
{
    sn_value *out = sn_graph_add_value(planning->graph, "");
    if (!insert(planning, before, op, params, in, in_count, out))
        return NULL;
    out->known = SN_KNOWN_SHAPE;
    out->tensor = *shape;
    out->tensor.data = NULL;
    return out;
}

/* A pattern is shallow, and the driver sweeps up whatever lies deeper than this. */
enum { DEEPEST_PATTERN = 16 };

static void remove_with_feeders(sn_graph *graph, sn_node *node, int depth)
{
    for (int slot = 0; slot < node->in_count; slot++) {
        const sn_value *input = node->in[slot];
        sn_node_set_input(node, slot, NULL);
        if (input && input->use_count == 0 && input->producer && input->producer->out_count == 1 &&
            depth < DEEPEST_PATTERN)
            remove_with_feeders(graph, input->producer, depth + 1);
    }
    sn_graph_remove_node(graph, node);
}

void sn_remove_with_feeders(sn_planning *planning, sn_node *node)
{
    remove_with_feeders(planning->graph, node, 0);
}

void sn_set_input(sn_planning *planning, sn_node *node, int slot, sn_value *value)
{
    const sn_value *old = node->in[slot];
    sn_node_set_input(node, slot, value);
    if (old && old->use_count == 0 && old->producer && old->producer->out_count == 1)
        sn_remove_with_feeders(planning, old->producer);
}

void sn_convert_output(sn_planning *planning, sn_node *node, int index, sn_type type,
                       const sn_node *converter, sn_value *const *parameters)
{
    sn_value *old = node->out[index];
    sn_value *in[3] = { sn_graph_add_value(planning->graph, "") };
    for (int i = 1; i < converter->in_count; i++)
        in[i] = parameters[i - 1];
    sn_node_spec spec = sn_node_spec_of(converter);
    spec.in = in;
    spec.out = &old;
    sn_node *added =
        planning->arena->failed ? NULL : sn_graph_insert_node(planning->graph, &spec, node->next);
    if (!added)
        return;
    added->ops = converter->ops;
    in[0]->known = SN_KNOWN_SHAPE;
    in[0]->tensor = old->tensor;
    in[0]->tensor.type = type;
    in[0]->producer = node;
    node->out[index] = in[0];
}

sn_node *sn_replace_node(sn_planning *planning, sn_node *root, const sn_op *op, const void *params,
                         sn_value *const *in, int in_count, const char *ops)
{
    sn_node *node = insert(planning, root, op, params, in, in_count, root->out[0]);
    if (!node)
        return NULL;
    node->ops = ops;
    remove_with_feeders(planning->graph, root, 0);
    return node;
}

const char *sn_join_ops(sn_planning *planning, const char *first, const char *second)
{
    if (first == second) /* parts of one operator's expansion */
        return first;
    const char *joined = sn_arena_format(planning->arena, "%.120s+%.120s", first, second);
    return joined ? joined : first;
}
