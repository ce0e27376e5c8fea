/* bfloat16 on request. GEMMs that are large enough to gain multiply in it, and the tensors that
 * lead to them are stored in it. What leads only to normalization, softmax or an output stays
 * float32. */
#include "core/engine/ops/move/move.h"
#include "core/engine/passes/rewrite.h"

enum {
    FEWEST_TERMS = 16,
    FEWEST_STEM_TERMS = 64,
    FEWEST_COLS = 8,
    FEWEST_LONE_ROW_WEIGHTS = 1 << 15, /* of a layer that has one pixel */
};

static bool is_depthwise(const sn_node *node)
{
    const sn_tensor *weights = &node->in[1]->tensor;
    const int64_t groups = ((const sn_fused_gemm *)node->params)->groups;
    return node->op == &sn_op_fused_conv && groups > 1 && groups == weights->dims[0] &&
           weights->dims[1] == 1;
}

static bool gains_from_bf16(const sn_node *node)
{
    const sn_fused_gemm *gemm = node->params;
    const sn_tensor *x = &node->in[0]->tensor, *weights = &node->in[1]->tensor;
    if (gemm->integer || node->op == &sn_op_fused_conv_transpose)
        return false;
    if (node->op == &sn_op_fused_mat_mul)
        return sn_dim(weights, -2) >= FEWEST_TERMS && sn_dim(weights, -1) >= FEWEST_COLS;
    const int64_t depth = x->dims[1] / gemm->groups;
    if (gemm->window.output_size == 1 && sn_count(weights) < FEWEST_LONE_ROW_WEIGHTS)
        return false;
    return depth * gemm->window.taps >= (depth <= 4 ? FEWEST_STEM_TERMS : FEWEST_TERMS) &&
           weights->dims[0] / gemm->groups >= FEWEST_COLS;
}

bool sn_multiply_in_bf16(sn_planning *planning, sn_node *node)
{
    const bool is_attention = node->op == &sn_op_fused_attention;
    if (!planning->uses_bf16 ||
        !(is_attention || (sn_is_fused_gemm(node) && gains_from_bf16(node))))
        return false;
    void *params = sn_arena_copy(planning->arena, node->params, node->op->params_size);
    if (!params)
        return false;
    if (is_attention)
        ((sn_fused_attention *)params)->is_bf16 = true;
    else
        ((sn_fused_gemm *)params)->is_bf16 = true;
    node->params = params;
    return true;
}

/* Values that views or copies connect must have one type. They form a set, which its root stands
 * for. */
typedef struct value_set {
    struct value_set *parent; /* NULL for a root */
    bool is_barred, is_wanted;
} value_set;

static value_set *set_of(value_set *sets, const sn_value *value)
{
    value_set *root = &sets[value->id];
    while (root->parent) {
        if (root->parent->parent)
            root->parent = root->parent->parent;
        root = root->parent;
    }
    return root;
}

static void join(value_set *sets, const sn_value *a, const sn_value *b)
{
    value_set *first = set_of(sets, a), *second = set_of(sets, b);
    if (first == second)
        return;
    second->parent = first;
    first->is_barred |= second->is_barred;
}

static bool converts_input(sn_planning *planning, const sn_node *node, int slot)
{
    if (sn_is_fused_gemm(node))
        return slot > SN_GEMM_ZERO_POINT || (slot == 0 && node->op != &sn_op_fused_conv_transpose);
    return node->op == &sn_op_formula || (slot == 0 && sn_averages_pixels(planning, node, true));
}

static bool converts_output(sn_planning *planning, const sn_node *node)
{
    return sn_is_fused_gemm(node) || node->op == &sn_op_formula ||
           (node->op == &sn_op_average_pool && sn_averages_pixels(planning, node, true));
}

/* Gates and pooled features are too small to matter, and decide much. */
static bool is_barred_itself(const sn_value *value)
{
    const sn_tensor *shape = &value->tensor;
    const bool has_one_pixel = shape->rank == 4 && shape->dims[2] * shape->dims[3] == 1;
    return value->known != SN_KNOWN_SHAPE || !value->producer || shape->type != SN_FLOAT32 ||
           has_one_pixel;
}

static void connect(sn_planning *planning, value_set *sets, const sn_node *node)
{
    const bool is_tuned = sn_node_is_static(node);
    const bool selects = is_tuned && sn_is_float_node(node) && sn_only_selects(planning, node);
    for (int i = 0; i < node->in_count + node->capture_count; i++) {
        const sn_value *input = node->in[i];
        if (!input)
            continue;
        const bool is_moved = selects && (i == 0 || node->op == &sn_op_concat);
        set_of(sets, input)->is_barred |=
            is_barred_itself(input) ||
            !(is_moved || (is_tuned && converts_input(planning, node, i)));
        if (is_moved)
            join(sets, node->out[0], input);
    }
    for (int i = 0; i < node->out_count; i++) {
        if (node->out[i] && selects)
            join(sets, node->out[0], node->out[i]);
        else if (node->out[i])
            set_of(sets, node->out[i])->is_barred |= !is_tuned || !converts_output(planning, node);
    }
}

static bool is_stored(value_set *sets, const sn_value *value)
{
    const value_set *set = set_of(sets, value);
    return set->is_wanted && !set->is_barred;
}

/* From the last node back: a layer wants its input in bfloat16, and so does what only adjusts a
 * tensor on its way to one. */
static void want_inputs(value_set *sets, const sn_node *node)
{
    const bool is_gemm = sn_is_fused_gemm(node);
    if (is_gemm && (((const sn_fused_gemm *)node->params)->is_bf16 || is_depthwise(node)))
        set_of(sets, node->in[0])->is_wanted = true;
    const bool adjusts = is_gemm || node->op == &sn_op_formula || node->op == &sn_op_average_pool;
    if (!adjusts || !is_stored(sets, node->out[0]))
        return;
    for (int i = is_gemm ? SN_GEMM_ZERO_POINT : 0; i < node->in_count; i++)
        if (node->in[i] && sn_count(&node->in[i]->tensor) >= sn_count(&node->out[0]->tensor))
            set_of(sets, node->in[i])->is_wanted = true;
}

void sn_store_in_bf16(sn_planning *planning)
{
    const sn_graph *graph = planning->graph;
    value_set *sets = sn_arena_array(planning->arena, graph->value_count, sizeof *sets);
    if (!sets)
        return;
    for (int i = 0; i < graph->output_count; i++)
        set_of(sets, graph->outputs[i])->is_barred = true;
    for (const sn_node *node = graph->first; node; node = node->next)
        connect(planning, sets, node);
    for (const sn_node *node = graph->last; node; node = node->previous)
        want_inputs(sets, node);
    for (const sn_node *node = graph->first; node; node = node->next)
        for (int i = 0; i < node->out_count; i++)
            if (node->out[i] && is_stored(sets, node->out[i]))
                node->out[i]->tensor.type = SN_BFLOAT16;
}
