/* Replaces calls of functions by their bodies, so that each call's nodes can be edited apart. */
#include <string.h>

#include "formats/onnx/importer.h"
#include "formats/onnx/writer/messages.h"

typedef struct {
    const SnPb__Function *text;
    bool is_examined, is_wanted;
} function;

typedef struct {
    sn_onnx_draft *draft;
    const char *const *ops;
    sn_map functions; /* by sn_onnx_function_key */
    sn_node_list list;
    bool is_changed;
} inliner;

/* One call that is being replaced. */
typedef struct {
    const SnPb__Node *node;
    const SnPb__Function *text;
    const char *prefix;
    sn_map names; /* the function's, to the graph's */
} call;

static function *called_by(inliner *in, const SnPb__Node *node)
{
    const char *key =
        sn_onnx_function_key(in->draft->arena, node->domain, node->op_type, node->overload);
    return key ? sn_map_get_name(&in->functions, key) : NULL;
}

static bool has_subgraph(SnPb__Attribute *const *attributes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (attributes[i]->g)
            return true;
    return false;
}

/* Its nodes must mean the same in the main graph, and hold no graph with names of its own. */
static bool can_inline(const SnPb__Model *file, const SnPb__Function *text)
{
    for (size_t i = 0; i < text->n_opset_import; i++) {
        const SnPb__Opset *own = text->opset_import[i];
        const SnPb__Opset *outer =
            sn_find_opset(file->opset_import, file->n_opset_import, own->domain);
        if (outer && outer->version != own->version)
            return false;
    }
    for (size_t i = 0; i < text->n_node; i++)
        if (has_subgraph(text->node[i]->attribute, text->node[i]->n_attribute))
            return false;
    return !has_subgraph(text->attribute_proto, text->n_attribute_proto);
}

/* The importer has refused recursion, and nesting past the limit. */
static bool is_wanted(inliner *in, function *callee)
{
    if (!callee || callee->is_examined)
        return callee && callee->is_wanted;
    const SnPb__Function *text = callee->text;
    bool holds_op = false;
    callee->is_examined = true;
    for (size_t i = 0; i < text->n_node; i++) {
        for (const char *const *op = in->ops; *op; op++)
            holds_op |= sn_is_standard(text->node[i], *op);
        holds_op |= is_wanted(in, called_by(in, text->node[i]));
    }
    callee->is_wanted = holds_op && can_inline(in->draft->file, text);
    return callee->is_wanted;
}

static void import_opsets(sn_onnx_draft *draft, const SnPb__Function *text)
{
    SnPb__Model *file = draft->file;
    for (size_t i = 0; i < text->n_opset_import; i++) {
        if (sn_find_opset(file->opset_import, file->n_opset_import, text->opset_import[i]->domain))
            continue;
        SnPb__Opset **all = sn_onnx_lengthen(draft, file->opset_import, file->n_opset_import, 1);
        SnPb__Opset *copy = sn_arena_copy(draft->arena, text->opset_import[i], sizeof *copy);
        if (!all || !copy)
            return;
        all[file->n_opset_import++] = copy;
        file->opset_import = all;
    }
}

static char *outer_name(sn_onnx_draft *draft, call *c, char *name)
{
    char *outer = name[0] ? sn_map_get_name(&c->names, name) : name;
    if (outer)
        return outer;
    outer = sn_onnx_name(draft, c->prefix, name);
    sn_map_put_name(&c->names, draft->arena, name, outer);
    return outer ? outer : name;
}

static char **outer_names(sn_onnx_draft *draft, call *c, char *const *names, size_t count)
{
    char **outer = sn_onnx_lengthen(draft, NULL, 0, count);
    for (size_t i = 0; outer && i < count; i++)
        outer[i] = outer_name(draft, c, names[i]);
    return outer;
}

/* What a reference to one of the function's attributes stands for; NULL if that is absent. */
static const SnPb__Attribute *resolve(const call *c, const SnPb__Attribute *attribute)
{
    if (!attribute->ref_attr_name[0])
        return attribute;
    const SnPb__Attribute *given = sn_find_attribute(c->node, attribute->ref_attr_name);
    for (size_t i = 0; !given && i < c->text->n_attribute_proto; i++)
        if (strcmp(c->text->attribute_proto[i]->name, attribute->ref_attr_name) == 0)
            given = c->text->attribute_proto[i];
    return given;
}

static SnPb__Node *copy_node(sn_onnx_draft *draft, call *c, const SnPb__Node *inner)
{
    SnPb__Node *node = sn_arena_copy(draft->arena, inner, sizeof *inner);
    if (!node)
        return NULL;
    if (inner->name[0])
        node->name = sn_onnx_name(draft, c->prefix, inner->name);
    node->input = outer_names(draft, c, inner->input, inner->n_input);
    node->output = outer_names(draft, c, inner->output, inner->n_output);
    node->n_attribute = 0;
    for (size_t i = 0; i < inner->n_attribute; i++) {
        const SnPb__Attribute *source = resolve(c, inner->attribute[i]);
        SnPb__Attribute *copy = source ? sn_arena_copy(draft->arena, source, sizeof *copy) : NULL;
        if (copy)
            copy->name = inner->attribute[i]->name;
        sn_onnx_put_attribute(draft, node, copy);
    }
    return draft->arena->failed ? NULL : node;
}

static void place(inliner *in, SnPb__Node *node);

static void place_body(inliner *in, const SnPb__Node *node, const SnPb__Function *text)
{
    sn_onnx_draft *draft = in->draft;
    call c = { node, text, sn_arena_format(draft->arena, "%s/", sn_onnx_node_label(node)), { 0 } };
    for (size_t i = 0; i < text->n_input; i++)
        sn_map_put_name(&c.names, draft->arena, text->input[i],
                        i < node->n_input ? node->input[i] : "");
    for (size_t i = 0; i < node->n_output; i++)
        if (node->output[i][0] && !sn_map_get_name(&c.names, text->output[i]))
            sn_map_put_name(&c.names, draft->arena, text->output[i], node->output[i]);
    for (size_t i = 0; i < text->n_node; i++)
        place(in, copy_node(draft, &c, text->node[i]));
    /* An output that is an input, or that is listed twice, has no node of its own. */
    for (size_t i = 0; i < node->n_output; i++) {
        const char *source = outer_name(draft, &c, text->output[i]);
        if (node->output[i][0] && source != node->output[i])
            place(in, sn_onnx_node(draft, "Identity", source, node->output[i]));
    }
    import_opsets(draft, text);
    in->is_changed = true;
}

static void place(inliner *in, SnPb__Node *node)
{
    if (!node)
        return;
    function *callee = called_by(in, node);
    if (is_wanted(in, callee) && !has_subgraph(node->attribute, node->n_attribute))
        place_body(in, node, callee->text);
    else
        sn_onnx_append(in->draft, &in->list, node);
}

sn_status sn_onnx_draft_inline(sn_onnx_draft *draft, const char *const *ops, bool *is_changed,
                               sn_error *error)
{
    const SnPb__Model *file = draft->file;
    inliner in = { .draft = draft, .ops = ops };
    *is_changed = false;
    if (file->n_functions == 0)
        return SN_OK;
    function *all = sn_arena_array(draft->arena, (int64_t)file->n_functions, sizeof *all);
    for (size_t i = 0; all && i < file->n_functions; i++) {
        const SnPb__Function *text = all[i].text = file->functions[i];
        const char *key =
            sn_onnx_function_key(draft->arena, text->domain, text->name, text->overload);
        if (key)
            sn_map_put_name(&in.functions, draft->arena, key, &all[i]);
    }
    for (size_t i = 0; i < file->graph->n_node; i++)
        place(&in, file->graph->node[i]);
    file->graph->node = in.list.nodes;
    file->graph->n_node = in.list.count;
    *is_changed = in.is_changed;
    return sn_onnx_status(draft, error);
}
