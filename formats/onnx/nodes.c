/* Nodes. Every output is declared before any node is added, so their order does not matter. */
#include <string.h>

#include "core/base/memory.h"
#include "formats/onnx/importer.h"

/* So that repeating a very wide node in functions cannot slip under the limit. */
enum { SLOTS_COUNTED_AS_A_NODE = 16 };

const char *sn_onnx_node_label(const SnPb__Node *node)
{
    const char *label = node->name;
    for (size_t i = 0; !label[0] && i < node->n_output; i++)
        label = node->output[i];
    return label;
}

/* A limit is the whole model's, and the path to the node that passed it would only be long. */
static sn_status blame(sn_importer *importer, const SnPb__Node *node)
{
    const sn_status status = importer->error->status;
    if (status == SN_LIMIT || status == SN_UNSUPPORTED)
        return status;
    return sn_error_prefix(importer->error, "node \"%s\" (%s)", sn_onnx_node_label(node),
                           node->op_type);
}

/* NULL when out of memory. */
static const char *full_name(sn_importer *importer, const sn_scope *scope, const char *name)
{
    if (!scope->call || !name[0])
        return name;
    return sn_arena_format(&importer->model->arena, "%s/%.200s", scope->call->label, name);
}

sn_status sn_import_read(sn_importer *importer, const sn_scope *scope, const char *name,
                         sn_symbol *out)
{
    *out = (sn_symbol){ 0 };
    if (!name[0])
        return SN_OK;
    bool no_memory = false;
    const sn_symbol *found = sn_scope_find(scope, name, &no_memory);
    if (no_memory)
        return sn_fail_no_memory(importer->error);
    if (!found)
        return sn_fail(importer->error, SN_BAD_MODEL,
                       "it reads \"%s\", which no node, input or initializer provides", name);
    *out = *found;
    return SN_OK;
}

static sn_status declare(sn_importer *importer, sn_scope *scope, const char *name, sn_map *outputs)
{
    if (sn_scope_own(scope, name))
        return sn_fail(importer->error, SN_BAD_MODEL, "\"%s\" is defined twice", name);
    sn_value *value = outputs ? sn_map_get_name(outputs, name) : NULL;
    if (value) {
        sn_map_put_name(outputs, &scope->arena, name, NULL);
    } else {
        const char *value_name = full_name(importer, scope, name);
        value = value_name ? sn_graph_add_value(scope->level->graph, value_name) : NULL;
    }
    if (!value || !sn_scope_bind(scope, name, (sn_symbol){ value, scope->level, false }))
        return sn_fail_no_memory(importer->error);
    return SN_OK;
}

static bool is_constant_node(const SnPb__Node *node)
{
    return strcmp(node->op_type, "Constant") == 0 && !sn_onnx_domain(node->domain)[0];
}

static sn_status define_constant(sn_importer *importer, sn_scope *scope, const SnPb__Node *node)
{
    if (node->n_output != 1 || !node->output[0][0])
        return sn_fail(importer->error, SN_BAD_MODEL, "it must have one output");
    sn_node_spec spec = { 0 };
    sn_value *value = sn_scope_own(scope, node->output[0])->value;
    sn_status status = sn_import_operator(importer, scope, node, &spec);
    if (status == SN_OK)
        status = sn_import_constant(importer, scope, node, &value->tensor);
    value->known = SN_KNOWN_DATA;
    value->is_lasting = true;
    return status;
}

static sn_status declare_node(sn_importer *importer, sn_scope *scope, const SnPb__Node *node,
                              sn_map *outputs)
{
    const size_t slots = node->n_input + node->n_output + node->n_attribute;
    sn_status status =
        sn_import_spend_nodes(importer, 1 + (int64_t)slots / SLOTS_COUNTED_AS_A_NODE);
    for (size_t i = 0; i < node->n_output && status == SN_OK; i++)
        if (node->output[i][0])
            status = declare(importer, scope, node->output[i], outputs);
    if (status == SN_OK && is_constant_node(node))
        status = define_constant(importer, scope, node);
    return status == SN_OK ? SN_OK : blame(importer, node);
}

/* Exporters pad the lists with empty names, sometimes past what the operator takes. */
static int count_without_padding(sn_value *const *values, int count, int most)
{
    while (count > most && !values[count - 1])
        count--;
    return count;
}

static sn_status connect(sn_importer *importer, sn_scope *scope, const SnPb__Node *node,
                         const sn_capture_list *captures, sn_node_spec *spec)
{
    const int64_t slot_count = (int64_t)node->n_input + captures->count;
    sn_value **in =
        sn_arena_array(&scope->arena, slot_count + (int64_t)node->n_output, sizeof(sn_value *));
    if (!in)
        return sn_fail_no_memory(importer->error);
    sn_value **out = in + slot_count;
    for (size_t i = 0; i < node->n_input; i++) {
        sn_symbol input;
        if (sn_import_read(importer, scope, node->input[i], &input) != SN_OK)
            return importer->error->status;
        in[i] = input.value;
    }
    for (size_t i = 0; i < node->n_output; i++)
        out[i] = node->output[i][0] ? sn_scope_own(scope, node->output[i])->value : NULL;
    if (!spec->op)
        return SN_OK;

    spec->in = in;
    spec->out = out;
    spec->in_count = count_without_padding(in, (int)node->n_input, spec->op->inputs.max);
    spec->out_count = count_without_padding(out, (int)node->n_output, spec->op->outputs.max);
    spec->capture_count = captures->count;
    for (int i = 0; i < captures->count; i++)
        in[spec->in_count + i] = captures->values[i];
    return SN_OK;
}

static sn_status add_node(sn_importer *importer, sn_scope *scope, const SnPb__Node *node)
{
    const sn_function *function = sn_import_find_function(importer, node);
    if (function)
        return sn_import_call(importer, scope, node, function) == SN_OK ? SN_OK
                                                                        : blame(importer, node);
    sn_capture_list captures = { .arena = &scope->arena };
    sn_node_spec spec = { .name = full_name(importer, scope, node->name) };
    sn_status status = sn_import_operator(importer, scope, node, &spec);
    if (status == SN_OK)
        status = sn_import_attributes(importer, scope, node, &captures, &spec.attributes);
    if (status == SN_OK)
        status = connect(importer, scope, node, &captures, &spec);
    if (status != SN_OK)
        return blame(importer, node);
    return spec.op ? sn_graph_add_node(scope->level->graph, &spec, NULL, importer->error) : SN_OK;
}

sn_status sn_import_nodes(sn_importer *importer, sn_scope *scope, SnPb__Node *const *nodes,
                          size_t count, sn_map *outputs)
{
    sn_status status = SN_OK;
    for (size_t i = 0; i < count && status == SN_OK; i++)
        status = declare_node(importer, scope, nodes[i], outputs);
    for (size_t i = 0; i < count && status == SN_OK; i++)
        if (!is_constant_node(nodes[i]))
            status = add_node(importer, scope, nodes[i]);
    return status;
}
