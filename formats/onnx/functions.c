/* Model-local functions, which are inlined where they are called. */
#include <inttypes.h>
#include <string.h>

#include "core/base/memory.h"
#include "formats/load/catalogue.h"
#include "formats/onnx/importer.h"

static sn_status check_node_count(sn_importer *importer, int64_t count)
{
    const int64_t limit = importer->options->limits.max_nodes;
    if (count <= limit)
        return SN_OK;
    return sn_fail(importer->error, SN_LIMIT,
                   "with its functions expanded, it has more than %" PRId64
                   " nodes; raise the limit with --max-nodes",
                   limit);
}

sn_status sn_import_spend_nodes(sn_importer *importer, int64_t count)
{
    importer->node_count += count;
    return check_node_count(importer, importer->node_count);
}

sn_status sn_import_descend(sn_importer *importer)
{
    const sn_limits *limits = &importer->options->limits;
    return ++importer->depth <= limits->max_nesting ? SN_OK
                                                    : sn_fail_nesting(importer->error, limits);
}

const char *sn_onnx_function_key(sn_arena *arena, const char *domain, const char *name,
                                 const char *overload)
{
    domain = sn_onnx_domain(domain);
    return sn_arena_format(arena, "%zu %zu %s%s%s", strlen(domain), strlen(name), domain, name,
                           overload);
}

sn_function *sn_import_find_function(sn_importer *importer, const SnPb__Node *node)
{
    if (importer->file->n_functions == 0)
        return NULL;
    const sn_arena_mark before_key = sn_arena_save(&importer->arena);
    const char *key =
        sn_onnx_function_key(&importer->arena, node->domain, node->op_type, node->overload);
    sn_function *function = key ? sn_map_get_name(&importer->functions, key) : NULL;
    sn_arena_rewind(&importer->arena, before_key);
    return function;
}

static sn_status count_nodes(sn_importer *importer, SnPb__Node *const *nodes, size_t count,
                             int64_t *total);

static sn_status count_function(sn_importer *importer, sn_function *function, int64_t *total)
{
    const SnPb__Function *text = function->text;
    if (function->is_being_counted)
        return sn_fail(importer->error, SN_BAD_MODEL, "function %s calls itself, in a cycle",
                       text->name);
    sn_status status = SN_OK;
    if (function->expanded_size == 0) {
        function->is_being_counted = true;
        status = sn_import_descend(importer);
        if (status == SN_OK)
            status = count_nodes(importer, text->node, text->n_node, &function->expanded_size);
        importer->depth--;
        function->is_being_counted = false;
    }
    *total += function->expanded_size;
    return status;
}

/* Counts each function once, so that a model which would explode is refused at no cost. */
static sn_status count_nodes(sn_importer *importer, SnPb__Node *const *nodes, size_t count,
                             int64_t *total)
{
    sn_status status = SN_OK;
    for (size_t i = 0; i < count && status == SN_OK; i++) {
        sn_function *function = sn_import_find_function(importer, nodes[i]);
        if (function)
            status = count_function(importer, function, total);
        for (size_t k = 0; k < nodes[i]->n_attribute && status == SN_OK; k++) {
            const SnPb__Graph *subgraph = nodes[i]->attribute[k]->g;
            if (!subgraph)
                continue;
            status = sn_import_descend(importer);
            if (status == SN_OK)
                status = count_nodes(importer, subgraph->node, subgraph->n_node, total);
            importer->depth--;
        }
        if (status == SN_OK)
            status = check_node_count(importer, ++*total);
    }
    return status;
}

sn_status sn_import_functions(sn_importer *importer)
{
    const SnPb__Model *file = importer->file;
    for (size_t i = 0; i < file->n_functions; i++) {
        const SnPb__Function *text = file->functions[i];
        const char *key =
            sn_onnx_function_key(&importer->arena, text->domain, text->name, text->overload);
        sn_function *function = sn_arena_alloc(&importer->arena, sizeof *function);
        if (!key || !function ||
            !sn_map_put_name(&importer->functions, &importer->arena, key, function))
            return sn_fail_no_memory(importer->error);
        function->text = text;
        if (sn_import_opsets(importer, text->opset_import, text->n_opset_import,
                             &function->opsets) != SN_OK)
            return importer->error->status;
    }
    int64_t total = 0;
    return count_nodes(importer, file->graph->node, file->graph->n_node, &total);
}

static void give_attribute(sn_function_call *call, sn_arena *arena, const char *name,
                           sn_attribute_source source)
{
    if (source.text)
        sn_map_put_name(&call->attributes, arena, name,
                        sn_arena_copy(arena, &source, sizeof source));
}

static sn_status pass_arguments(sn_importer *importer, const sn_scope *caller,
                                const SnPb__Node *node, sn_function_call *call, sn_scope *body)
{
    const SnPb__Function *text = call->function->text;
    for (size_t i = 0; i < text->n_attribute_proto; i++)
        give_attribute(call, &body->arena, text->attribute_proto[i]->name,
                       (sn_attribute_source){ text->attribute_proto[i], body });
    for (size_t i = 0; i < node->n_attribute; i++)
        give_attribute(call, &body->arena, node->attribute[i]->name,
                       sn_import_attribute_source(caller, node->attribute[i]));
    for (size_t i = 0; i < text->n_input; i++) {
        sn_symbol argument = { 0 };
        if (i < node->n_input &&
            sn_import_read(importer, caller, node->input[i], &argument) != SN_OK)
            return importer->error->status;
        sn_scope_bind(body, text->input[i], argument);
    }
    return body->arena.failed ? sn_fail_no_memory(importer->error) : SN_OK;
}

static sn_value *result_of(const sn_scope *caller, const SnPb__Node *node, size_t index)
{
    return node->output[index][0] ? sn_scope_own(caller, node->output[index])->value : NULL;
}

/* The body's nodes write the caller's values. An output that is an input, or that is listed
 * twice, has no node of its own, so it gets an Identity. */
static sn_status pass_result(sn_importer *importer, const sn_scope *body, const char *name,
                             sn_value *result)
{
    const sn_symbol *source = sn_scope_own(body, name);
    if (!result || (source && source->value == result))
        return SN_OK;
    if (!source || !source->value)
        return sn_fail(importer->error, SN_BAD_MODEL, "nothing produces its output \"%s\"", name);
    const sn_node_spec spec = {
        .op = sn_catalogue_find("", "Identity"),
        .opset = SN_NEWEST_OPSET,
        .in_count = 1,
        .out_count = 1,
        .in = &source->value,
        .out = &result,
    };
    return sn_graph_add_node(body->level->graph, &spec, NULL, importer->error);
}

static sn_status inline_body(sn_importer *importer, const sn_scope *caller, const SnPb__Node *node,
                             sn_scope *body)
{
    const SnPb__Function *text = body->call->function->text;
    sn_map results = { 0 };
    for (size_t i = 0; i < node->n_output; i++)
        if (result_of(caller, node, i) &&
            !sn_map_put_name(&results, &body->arena, text->output[i], result_of(caller, node, i)))
            return sn_fail_no_memory(importer->error);
    sn_status status = sn_import_nodes(importer, body, text->node, text->n_node, &results);
    for (size_t i = 0; i < node->n_output && status == SN_OK; i++)
        status = pass_result(importer, body, text->output[i], result_of(caller, node, i));
    return status;
}

sn_status sn_import_call(sn_importer *importer, sn_scope *scope, const SnPb__Node *node,
                         const sn_function *function)
{
    const SnPb__Function *text = function->text;
    if (node->n_input > text->n_input || node->n_output > text->n_output)
        return sn_fail(importer->error, SN_BAD_MODEL,
                       "it has %zu inputs and %zu outputs, and the function has %zu and %zu",
                       node->n_input, node->n_output, text->n_input, text->n_output);
    sn_import_use_opset(importer, scope, sn_onnx_domain(node->domain));

    sn_function_call call = { .function = function };
    sn_scope body = { .level = scope->level, .call = &call };
    body.arena.allocator = importer->arena.allocator;
    call.label =
        sn_arena_format(&body.arena, "%.200s%s%.200s", scope->call ? scope->call->label : "",
                        scope->call ? "/" : "", sn_onnx_node_label(node));
    sn_status status = sn_import_descend(importer);
    if (status == SN_OK)
        status = pass_arguments(importer, scope, node, &call, &body);
    if (status == SN_OK)
        status = inline_body(importer, scope, node, &body);
    importer->depth--;
    sn_arena_clear(&body.arena);
    return status;
}
