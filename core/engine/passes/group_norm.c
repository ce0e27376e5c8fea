/* Instance and group normalization expand to a LayerNormalization of whole planes, which would take
 * a convolution's result out of channels-last and back. Their statistics can be found where it
 * lies, and the rest is then a formula. */
#include <math.h>

#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/passes/quantization.h"

static sn_value *before_reshaping(const sn_value *value)
{
    const sn_node *node = value->producer;
    return node && (node->op->flags & SN_OP_RESHAPES) ? node->in[0] : NULL;
}

/* Looks through a Mul by ones or an Add of zeros, which PyTorch's GroupNorm is exported with. */
static const sn_value *before_neutral(const sn_value *value, const sn_op *op, double neutral)
{
    const sn_node *node = sn_producer_if(value, op);
    if (!node || value->use_count > 1 || !sn_is_constant(node->in[1]) ||
        !sn_same_shape(&node->in[0]->tensor, &value->tensor))
        return value;
    for (int64_t i = 0; i < sn_count(&node->in[1]->tensor); i++)
        if (sn_entry_of(node->in[1], i) != neutral)
            return value;
    return node->in[0];
}

/* Whether it does no more than normalize the last axis of [batch, groups, length]. */
static bool is_bare_norm(const sn_node *node)
{
    if (!node || node->op != &sn_op_layer_normalization || !sn_is_float_node(node))
        return false;
    const sn_layer_norm_params *params = node->params;
    return node->in[0]->tensor.rank == 3 && (params->axis == -1 || params->axis == 2) &&
           params->epsilon >= SN_LEAST_TUNED_EPSILON && node->out_count == 1 &&
           !sn_node_input(node, 1) && !sn_node_input(node, 2);
}

/* The normalization that ends in `root`, and the images that it is of. */
static const sn_node *match_norm(const sn_node *root, sn_value **images)
{
    if (is_bare_norm(root)) {
        *images = root->in[0];
        return before_reshaping(*images) ? NULL : root;
    }
    if (!(root->op->flags & SN_OP_RESHAPES) || !sn_is_float_node(root))
        return NULL;
    const sn_value *normal =
        before_neutral(before_neutral(root->in[0], &sn_op_add, 0), &sn_op_mul, 1);
    if (normal->use_count > 1 || !is_bare_norm(normal->producer))
        return NULL;
    for (*images = before_reshaping(normal->producer->in[0]); *images;
         *images = before_reshaping(*images))
        if (sn_same_shape(&(*images)->tensor, &root->out[0]->tensor))
            return normal->producer;
    return NULL;
}

/* Gives the means, and the inverses of the deviations, in shapes that broadcast to the images. */
static bool measure(sn_planning *planning, sn_node *root, const sn_node *norm, sn_value *images,
                    sn_value *out[2])
{
    sn_group_statistics params = {
        .groups = norm->in[0]->tensor.dims[1],
        .epsilon = ((const sn_layer_norm_params *)norm->params)->epsilon,
        .scale = 1,
    };
    sn_quantization q;
    if (sn_is_dequantizer(images->producer, &q) && q.axis < 0 && q.type == SN_UINT8) {
        params.scale = (float)sn_entry_of(q.scale, 0);
        params.zero = (float)sn_entry_of(q.zero, 0);
        images = images->producer->in[0];
    }
    for (int i = 0; i < 2; i++) {
        out[i] = sn_graph_add_value(planning->graph, "");
        if (!out[i])
            return false;
        out[i]->known = SN_KNOWN_SHAPE;
        out[i]->tensor = (sn_tensor){ .type = SN_FLOAT32, .rank = images->tensor.rank };
        for (int axis = 0; axis < images->tensor.rank; axis++)
            out[i]->tensor.dims[axis] = axis < 2 ? images->tensor.dims[axis] : 1;
    }
    const sn_node_spec spec = {
        .op = &sn_op_group_statistics,
        .name = sn_node_label(norm),
        .opset = SN_NEWEST_OPSET,
        .params = sn_arena_copy(planning->arena, &params, sizeof params),
        .in_count = 1,
        .out_count = 2,
        .in = &images,
        .out = out,
    };
    sn_node *node = spec.params ? sn_graph_insert_node(planning->graph, &spec, root) : NULL;
    if (node)
        node->ops = norm->ops;
    return node;
}

/* Reshape(LayerNormalization(Reshape(x)))  =>  (x - mean) * factor */
bool sn_split_group_norm(sn_planning *planning, sn_node *node)
{
    sn_value *images = NULL;
    const sn_node *norm = match_norm(node, &images);
    if (!norm || !sn_has_channels_last(images))
        return false;
    const sn_tensor *shape = &images->tensor, *grouped = &norm->in[0]->tensor;
    sn_value *statistics[2];
    if (shape->dims[0] != grouped->dims[0] || shape->dims[1] % grouped->dims[1] != 0 ||
        !measure(planning, node, norm, images, statistics))
        return false;
    sn_draft draft = { 0 };
    const int x = sn_draft_input(&draft, images), mean = sn_draft_input(&draft, statistics[0]);
    const int centred = sn_draft_term(&draft, SN_TERM_SUBTRACT, x, mean, 0, 0);
    sn_draft_term(&draft, SN_TERM_MULTIPLY, centred, sn_draft_input(&draft, statistics[1]),
                  -INFINITY, INFINITY);
    return sn_replace_with_draft(planning, node, &draft, norm->ops);
}
