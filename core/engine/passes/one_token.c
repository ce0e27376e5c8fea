/* A transformer that classifies ends by gathering one token. The layers after its last attention
 * treat each token by itself, so they need only compute that one. */
#include "core/base/numbers.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/passes/rewrite.h"

/* Of the nodes before the Gather, so that a sweep stays linear. */
enum { FARTHEST_NODE = 32 };

/* The nodes whose other tokens nothing reads, from the last back. */
typedef struct {
    sn_node *gather, *nodes[FARTHEST_NODE];
    int count, axis;
    const sn_tensor *gathered;
    int64_t tokens;
} tail;

static bool is_weights(const sn_node *node, int slot)
{
    return node->op == &sn_op_fused_mat_mul && slot == 1;
}

static bool holds(const tail *t, const sn_node *node)
{
    for (int i = 0; i < t->count; i++)
        if (t->nodes[i] == node)
            return true;
    return false;
}

/* Inputs broadcast, so their last axes are aligned. */
static bool has_tokens(const tail *t, const sn_value *value)
{
    const int axis = value ? t->axis - (t->gathered->rank - value->tensor.rank) : -1;
    return axis >= 0 && value->tensor.dims[axis] == t->tokens;
}

static bool keeps_tokens_apart(const tail *t, const sn_node *node)
{
    if (node->op == &sn_op_fused_mat_mul)
        return node->in[1]->tensor.rank == 2;
    if (node->op == &sn_op_layer_normalization) {
        const sn_layer_norm_params *params = node->params;
        return sn_axis(params->axis, t->gathered->rank) > t->axis;
    }
    return node->op == &sn_op_formula;
}

static bool is_read_only_by(const tail *t, const sn_value *value)
{
    int count = 0;
    for (const sn_use *use = value->uses; use; use = use->next, count++) {
        const int slot = (int)(use - use->node->in_uses);
        if (use->node != t->gather && (!holds(t, use->node) || is_weights(use->node, slot)))
            return false;
    }
    return count > 0 && count == value->use_count;
}

/* The new Gathers take the old one's axis, which fits only an input of the same rank. */
static bool can_gather_inputs(const tail *t, const sn_node *node)
{
    for (int i = 0; i < node->in_count; i++)
        if (!is_weights(node, i) && has_tokens(t, node->in[i]) &&
            node->in[i]->tensor.rank != t->gathered->rank)
            return false;
    return true;
}

static bool belongs(const tail *t, const sn_node *node)
{
    if (node->out_count != 1 || !node->out[0] || !sn_node_is_static(node))
        return false;
    const sn_value *result = node->out[0];
    return result->tensor.rank == t->gathered->rank && has_tokens(t, result) &&
           keeps_tokens_apart(t, node) && is_read_only_by(t, result) && can_gather_inputs(t, node);
}

/* Whether there is a product in it, as anything less would not pay for the Gathers. */
static bool find_tail(tail *t)
{
    bool has_product = false;
    sn_node *node = t->gather->previous;
    for (int i = 0; node && i < FARTHEST_NODE; i++, node = node->previous) {
        if (!belongs(t, node))
            continue;
        t->nodes[t->count++] = node;
        has_product |= node->op == &sn_op_fused_mat_mul;
    }
    return has_product;
}

/* An index that is out of range is left for the Gather to refuse. */
static bool takes_one_token(sn_planning *planning, sn_node *node, tail *t, int64_t *token)
{
    sn_call call;
    if (node->op != &sn_op_gather || !sn_is_constant(node->in[1]) ||
        sn_count(&node->in[1]->tensor) != 1 || !sn_inspect(planning, node, &call))
        return false;
    const sn_tensor *gathered = &node->in[0]->tensor;
    const int axis = sn_gather_axis(&call);
    *t = (tail){
        .gather = node, .axis = axis, .gathered = gathered, .tokens = gathered->dims[axis]
    };
    sn_tensor_read_ints(&node->in[1]->tensor, 0, 1, token);
    return axis + 1 < gathered->rank && t->tokens > 1 && *token >= -t->tokens && *token < t->tokens;
}

static sn_value *add_index(sn_planning *planning, sn_tensor shape, int64_t index)
{
    shape.type = SN_INT64;
    shape.data = sn_arena_copy(planning->arena, &index, sizeof index);
    shape.storage = NULL;
    return shape.data ? sn_graph_add_constant(planning->graph, "", &shape) : NULL;
}

static void narrow_node(sn_planning *planning, const tail *t, sn_node *node, sn_value *index)
{
    for (int i = 0; i < node->in_count; i++) {
        sn_value *const in[] = { node->in[i], index };
        if (is_weights(node, i) || !has_tokens(t, in[0]) || holds(t, in[0]->producer))
            continue;
        sn_tensor shape = in[0]->tensor;
        shape.dims[t->axis] = 1;
        sn_value *token =
            sn_insert_before(planning, node, &sn_op_gather, t->gather->params, in, 2, &shape);
        if (token)
            sn_node_set_input(node, i, token);
    }
    node->name = sn_node_label(node);
    node->out[0]->name = ""; /* it is the file's tensor no more */
    node->out[0]->tensor.dims[t->axis] = 1;
}

/* Gather(layers(x))  =>  layers(Gather(x)) */
bool sn_hoist_gather(sn_planning *planning, sn_node *node)
{
    tail t;
    int64_t token = 0;
    if (!takes_one_token(planning, node, &t, &token) || !find_tail(&t))
        return false;
    sn_value *index = add_index(planning, (sn_tensor){ .rank = 1, .dims = { 1 } }, token);
    sn_value *first = add_index(planning, node->in[1]->tensor, 0);
    if (!index || !first)
        return false;
    for (int i = 0; i < t.count; i++)
        narrow_node(planning, &t, t.nodes[i], index);
    sn_set_input(planning, node, 1, first);
    return true;
}
