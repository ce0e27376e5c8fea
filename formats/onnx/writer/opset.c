/* Raises a model to opset 13. Most of what changed on the way is attributes that became inputs. */
#include <inttypes.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "formats/onnx/importer.h"
#include "formats/onnx/writer/messages.h"

enum { IR_OF_RAISED_OPSET = 7 };

typedef struct {
    sn_onnx_draft *draft;
    sn_error *error;
    int64_t opset; /* of the nodes at hand */
    sn_map ranks;  /* name to sn_known_rank */
    sn_node_list list;
} raiser;

enum { DROPPED = 0 };

/* A NULL operator stands for every one. */
static const struct {
    const char *op, *attribute;
    size_t slot; /* that takes its place */
} moved_attributes[] = {
    { NULL, "consumed_inputs", DROPPED },
    { NULL, "broadcast", DROPPED },
    { NULL, "is_test", DROPPED },
    { NULL, "output_sequence", DROPPED },
    { "BatchNormalization", "spatial", DROPPED },
    { "Dropout", "ratio", DROPPED },
    { "Clip", "min", 1 },
    { "Clip", "max", 2 },
    { "Pad", "pads", 1 },
    { "Pad", "value", 2 },
    { "ReduceSum", "axes", 1 },
    { "Reshape", "shape", 1 },
    { "Slice", "starts", 1 },
    { "Slice", "ends", 2 },
    { "Slice", "axes", 3 },
    { "Split", "split", 1 },
    { "Squeeze", "axes", 1 },
    { "TopK", "k", 1 },
    { "Unsqueeze", "axes", 1 },
    { "Upsample", "scales", 1 },
};

/* What went away before opset 13, and has no plain successor. */
static bool is_obsolete(const raiser *raise, const SnPb__Node *node)
{
    const SnPb__Attribute *spatial = sn_find_attribute(node, "spatial");
    const SnPb__Attribute *to = sn_find_attribute(node, "to");
    return sn_is_word_of(node->op_type, "Crop ParametricSoftplus ScaledTanh") ||
           (raise->opset < 9 && sn_is_word_of(node->op_type, "Scan MeanVarianceNormalization")) ||
           (sn_find_attribute(node, "broadcast") && sn_find_attribute(node, "axis")) ||
           (spatial && spatial->i == 0) || (to && to->s) || sn_find_attribute(node, "paddings") ||
           sn_find_attribute(node, "height_scale");
}

static sn_status refuse(const raiser *raise, const SnPb__Node *node)
{
    return sn_fail(raise->error, SN_UNSUPPORTED,
                   "node \"%s\" (%s) of opset %" PRId64 " has no equal in opset %d, which a scale "
                   "for each channel needs; export the model for that opset or a newer one",
                   sn_onnx_node_label(node), node->op_type, raise->opset, SN_RAISED_OPSET);
}

static sn_tensor as_tensor(const SnPb__Attribute *attribute)
{
    if (attribute->n_floats > 0)
        return (
            sn_tensor){ SN_FLOAT32, 1, { (int64_t)attribute->n_floats }, attribute->floats, NULL };
    if (attribute->has_f || attribute->type == SN_ONNX_FLOAT)
        return (sn_tensor){ SN_FLOAT32, 0, { 0 }, (void *)&attribute->f, NULL };
    if (attribute->has_i)
        return (sn_tensor){ SN_INT64, 1, { 1 }, (void *)&attribute->i, NULL };
    return (sn_tensor){ SN_INT64, 1, { (int64_t)attribute->n_ints }, attribute->ints, NULL };
}

static sn_status move_attributes(raiser *raise, SnPb__Node *node)
{
    for (int i = 0; i < SN_COUNT_OF(moved_attributes); i++) {
        const char *op = moved_attributes[i].op;
        const SnPb__Attribute *attribute =
            op && !sn_is_standard(node, op)
                ? NULL
                : sn_take_attribute(node, moved_attributes[i].attribute);
        if (!attribute || moved_attributes[i].slot == DROPPED)
            continue;
        if (attribute->ref_attr_name[0])
            return refuse(raise, node);
        const sn_tensor tensor = as_tensor(attribute);
        if (sn_count(&tensor) > 0)
            sn_onnx_set_input(
                raise->draft, node, moved_attributes[i].slot,
                sn_onnx_constant(raise->draft, &raise->list, node->output[0], &tensor));
    }
    return SN_OK;
}

static void raise_resize(raiser *raise, SnPb__Node *node)
{
    const SnPb__Attribute *mode = sn_find_attribute(node, "mode");
    if (mode && mode->s && strcmp(mode->s, "bilinear") == 0)
        sn_onnx_set_text(raise->draft, node, "mode", "linear");
    node->op_type = "Resize";
    if (node->n_input > 1)
        sn_onnx_set_input(raise->draft, node, 2, node->input[1]);
    sn_onnx_set_input(raise->draft, node, 1, "");
    sn_onnx_set_text(raise->draft, node, "coordinate_transformation_mode", "asymmetric");
    sn_onnx_set_text(raise->draft, node, "nearest_mode", "floor");
}

static SnPb__Node *add_node(raiser *raise, const char *op, const char *input, const char *output)
{
    SnPb__Node *node = sn_onnx_node(raise->draft, op, input, output);
    sn_onnx_append(raise->draft, &raise->list, node);
    return node;
}

/* In opset 10, the nearest pixel is found by rounding up on the axes that shrink and down on the
 * others. A later Resize has one rounding, and the scales may be computed, so it takes two. */
static void shrink_first(raiser *raise, SnPb__Node *node)
{
    static const float one = 1;
    const SnPb__Attribute *mode = sn_find_attribute(node, "mode");
    if (node->n_input < 2 || (mode && (!mode->s || strcmp(mode->s, "nearest") != 0)))
        return;
    sn_onnx_draft *draft = raise->draft;
    const sn_tensor unchanged = { .type = SN_FLOAT32, .data = (void *)&one };
    const char *limit = sn_onnx_constant(draft, &raise->list, node->output[0], &unchanged);
    const char *shrinking = sn_onnx_name(draft, node->output[0], "_shrinking");
    const char *growing = sn_onnx_name(draft, node->output[0], "_growing");
    const char *shrunk = sn_onnx_name(draft, node->output[0], "_shrunk");
    sn_onnx_set_input(draft, add_node(raise, "Min", node->input[1], shrinking), 1, limit);
    sn_onnx_set_input(draft, add_node(raise, "Max", node->input[1], growing), 1, limit);

    SnPb__Node *first = add_node(raise, "Resize", node->input[0], shrunk);
    sn_onnx_set_input(draft, first, 2, shrinking);
    sn_onnx_set_text(draft, first, "coordinate_transformation_mode", "asymmetric");
    sn_onnx_set_text(draft, first, "nearest_mode", "ceil");
    sn_onnx_set_input(draft, node, 0, shrunk);
    sn_onnx_set_input(draft, node, 1, growing);
}

/* Until opset 13, Softmax and its kin worked on all the axes from theirs to the last. */
static void raise_softmax(raiser *raise, SnPb__Node *node)
{
    sn_onnx_draft *draft = raise->draft;
    const SnPb__Attribute *given = sn_find_attribute(node, "axis");
    const int64_t axis = given ? given->i : 1;
    const sn_known_rank *known = sn_map_get_name(&raise->ranks, node->output[0]);
    if (axis == -1 || (known && axis >= known->rank - 1)) {
        sn_onnx_append(draft, &raise->list, node);
        return;
    }
    char *input = node->input[0], *output = node->output[0];
    const char *shape = sn_onnx_name(draft, output, "_shape");
    node->input[0] = sn_onnx_name(draft, output, "_flat_input");
    node->output[0] = sn_onnx_name(draft, output, "_flat");
    add_node(raise, "Shape", input, shape);
    sn_onnx_set_int(draft, add_node(raise, "Flatten", input, node->input[0]), "axis", axis);
    sn_onnx_set_int(draft, node, "axis", -1);
    sn_onnx_append(draft, &raise->list, node);
    sn_onnx_set_input(draft, add_node(raise, "Reshape", node->output[0], output), 1, shape);
}

/* The experimental Affine, Scale and ImageScaler are a Mul and an Add. */
static void raise_scaler(raiser *raise, SnPb__Node *node)
{
    static const float one = 1, zero = 0;
    sn_onnx_draft *draft = raise->draft;
    const bool is_affine = sn_is_standard(node, "Affine");
    const SnPb__Attribute *given_factor = sn_find_attribute(node, is_affine ? "alpha" : "scale");
    const SnPb__Attribute *given_bias = sn_find_attribute(node, is_affine ? "beta" : "bias");
    const sn_tensor factor = { .type = SN_FLOAT32,
                               .data = (void *)(given_factor ? &given_factor->f : &one) };
    sn_tensor bias = { .type = SN_FLOAT32, .data = (void *)(given_bias ? &given_bias->f : &zero) };
    if (given_bias && given_bias->n_floats > 0)
        bias = (sn_tensor){
            SN_FLOAT32, 3, { (int64_t)given_bias->n_floats, 1, 1 }, given_bias->floats, NULL
        };
    const char *factor_name = sn_onnx_constant(draft, &raise->list, node->output[0], &factor);
    const char *bias_name = sn_onnx_constant(draft, &raise->list, node->output[0], &bias);
    const char *scaled = sn_onnx_name(draft, node->output[0], "_scaled");
    sn_onnx_set_input(draft, add_node(raise, "Mul", node->input[0], scaled), 1, factor_name);
    sn_onnx_set_input(draft, add_node(raise, "Add", scaled, node->output[0]), 1, bias_name);
}

static sn_status raise_node(raiser *raise, SnPb__Node *node)
{
    if (sn_onnx_domain(node->domain)[0] || node->n_input == 0 || node->n_output == 0) {
        sn_onnx_append(raise->draft, &raise->list, node);
        return SN_OK;
    }
    if (is_obsolete(raise, node))
        return refuse(raise, node);
    if (move_attributes(raise, node) != SN_OK)
        return raise->error->status;
    const bool is_old_resize = sn_is_standard(node, "Resize") && raise->opset < 11;
    if (is_old_resize)
        shrink_first(raise, node);
    if (is_old_resize || sn_is_standard(node, "Upsample"))
        raise_resize(raise, node);
    if (sn_is_standard(node, "Scatter"))
        node->op_type = "ScatterElements";
    if (sn_is_standard(node, "DynamicSlice"))
        node->op_type = "Slice";
    if (sn_is_standard(node, "Concat") && !sn_find_attribute(node, "axis"))
        sn_onnx_set_int(raise->draft, node, "axis", 1);

    if (sn_is_word_of(node->op_type, "Softmax LogSoftmax Hardmax"))
        raise_softmax(raise, node);
    else if (sn_is_word_of(node->op_type, "Affine ImageScaler Scale"))
        raise_scaler(raise, node);
    else
        sn_onnx_append(raise->draft, &raise->list, node);
    return SN_OK;
}

static sn_status raise_nodes(raiser *raise, SnPb__Node ***nodes, size_t *count)
{
    raise->list = (sn_node_list){ 0 };
    sn_status status = sn_onnx_status(raise->draft, raise->error);
    for (size_t i = 0; i < *count && status == SN_OK; i++)
        status = raise_node(raise, (*nodes)[i]);
    *nodes = raise->list.nodes;
    *count = raise->list.count;
    return status == SN_OK ? sn_onnx_status(raise->draft, raise->error) : status;
}

static sn_status raise_graph(const sn_visitor *visitor, SnPb__Graph *graph)
{
    return raise_nodes(visitor->context, &graph->node, &graph->n_node);
}

/* A function that imports no opset of its own has the model's. */
static sn_status raise_function(const sn_visitor *visitor, SnPb__Function *function,
                                const SnPb__Opset *of_model)
{
    raiser *raise = visitor->context;
    SnPb__Opset *own = sn_find_opset(function->opset_import, function->n_opset_import, "");
    raise->opset = own ? own->version : of_model->version;
    if (raise->opset >= SN_RAISED_OPSET)
        return SN_OK;
    if (own)
        own->version = SN_RAISED_OPSET;
    sn_status status = SN_OK;
    for (size_t i = 0; i < function->n_node && status == SN_OK; i++)
        status = sn_visit_node(visitor, function->node[i]);
    return status == SN_OK ? raise_nodes(raise, &function->node, &function->n_node) : status;
}

sn_status sn_onnx_raise_opset(sn_onnx_draft *draft, const sn_edits *edits, sn_error *error)
{
    SnPb__Model *file = draft->file;
    SnPb__Opset *opset = sn_find_opset(file->opset_import, file->n_opset_import, "");
    raiser raise = { .draft = draft, .error = error, .opset = opset->version };
    const sn_visitor visitor = {
        .draft = draft, .context = &raise, .error = error, .graph = raise_graph
    };
    for (int i = 0; i < edits->rank_count; i++)
        sn_map_put_name(&raise.ranks, draft->arena, edits->ranks[i].name, (void *)&edits->ranks[i]);
    sn_status status = sn_visit_graph(&visitor, file->graph);

    raise.ranks = (sn_map){ 0 }; /* a function's names are its own */
    for (size_t i = 0; i < file->n_functions && status == SN_OK; i++)
        status = raise_function(&visitor, file->functions[i], opset);
    for (size_t i = 0; i < file->n_opset_import; i++)
        if (!sn_onnx_domain(file->opset_import[i]->domain)[0])
            file->opset_import[i]->version = SN_RAISED_OPSET;
    file->ir_version = sn_max(file->ir_version, IR_OF_RAISED_OPSET);
    return status;
}
