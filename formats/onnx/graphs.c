/* Graphs: their initializers, inputs and outputs. */
#include <string.h>

#include "core/base/memory.h"
#include "formats/onnx/importer.h"

enum { FIRST_IR_WITH_DEFAULT_INPUTS = 4 };

static void describe_shape(const SnPb__Shape *shape, sn_port *port)
{
    if (!shape || shape->n_dim > SN_MAX_RANK)
        return;
    port->rank = (int)shape->n_dim;
    for (int axis = 0; axis < port->rank; axis++) {
        const SnPb__Dimension *dim = shape->dim[axis];
        port->dims[axis] = dim->has_dim_value && dim->dim_value >= 0 ? dim->dim_value : -1;
        if (port->dims[axis] < 0 && dim->dim_param[0])
            port->dim_names[axis] = dim->dim_param;
    }
}

static sn_port describe_port(const SnPb__ValueInfo *declared)
{
    sn_port port = { .name = declared->name, .rank = -1 };
    const SnPb__Type *type = declared->type;
    while (type && (type->sequence_type || type->optional_type)) {
        port.is_sequence |= type->sequence_type != NULL;
        port.is_optional |= !port.is_sequence;
        type = (type->sequence_type ? type->sequence_type : type->optional_type)->elem_type;
    }
    if (type && type->map_type) {
        port.maps = port.is_sequence ? SN_SEQUENCE_OF_MAPS : SN_ONE_MAP;
        port.is_sequence = false;
        port.rank = 2;
        port.dims[0] = port.maps == SN_ONE_MAP ? 1 : -1;
        port.dims[1] = -1;
        type = type->map_type->value_type;
    }
    if (!type || !type->tensor_type)
        return port;
    const int element = type->tensor_type->elem_type;
    if (element > SN_NONE && element < SN_SEQUENCE && sn_type_size((sn_type)element) > 0)
        port.type = (sn_type)element;
    if (port.maps == SN_NO_MAPS)
        describe_shape(type->tensor_type->shape, &port);
    return port;
}

static sn_status add_initializer(sn_importer *importer, sn_scope *scope, const SnPb__Tensor *dense,
                                 const SnPb__SparseTensor *sparse)
{
    const SnPb__Tensor *named = sparse ? sparse->values : dense;
    const char *name = named ? named->name : "";
    sn_tensor tensor;
    if (sn_import_weights(importer, dense, sparse, SN_SMALL_CONSTANT, &tensor) != SN_OK)
        return sn_error_prefix(importer->error, "initializer \"%s\"", name);
    if (sn_scope_own(scope, name) && !scope->call)
        sn_model_warn(importer->model, "initializer \"%s\" comes twice; the later one is used",
                      name);
    sn_value *value = sn_graph_add_constant(scope->level->graph, name, &tensor);
    if (!value || !sn_scope_bind(scope, name, (sn_symbol){ value, scope->level, false }))
        return sn_fail_no_memory(importer->error);
    value->is_lasting = true;
    return SN_OK;
}

static sn_status add_initializers(sn_importer *importer, sn_scope *scope, const SnPb__Graph *text)
{
    sn_status status = SN_OK;
    for (size_t i = 0; i < text->n_initializer && status == SN_OK; i++)
        status = add_initializer(importer, scope, text->initializer[i], NULL);
    for (size_t i = 0; i < text->n_sparse_initializer && status == SN_OK; i++)
        status = add_initializer(importer, scope, NULL, text->sparse_initializer[i]);
    return status;
}

static bool port_admits(const sn_port *port, const sn_tensor *tensor)
{
    if ((port->type != SN_NONE && port->type != tensor->type) ||
        (port->rank >= 0 && port->rank != tensor->rank))
        return false;
    for (int axis = 0; axis < port->rank; axis++)
        if (port->dims[axis] >= 0 && port->dims[axis] != tensor->dims[axis])
            return false;
    return true;
}

static void give_default(sn_importer *importer, sn_port *port, sn_symbol *stored)
{
    const sn_tensor *tensor = &stored->value->tensor;
    stored->is_overridable = true;
    if (!port_admits(port, tensor)) {
        sn_model_warn(importer->model, "input \"%s\" is declared as %s%s, but its default is %s",
                      port->name, sn_type_name(port->type),
                      sn_dims_text(port->rank, port->dims).text, sn_tensor_text(tensor).text);
        *port = (sn_port){ .name = port->name, .type = tensor->type, .rank = tensor->rank };
        memcpy(port->dims, tensor->dims, sizeof port->dims);
    }
    port->has_default = true;
}

/* `ports` is NULL for a subgraph, whose inputs have no defaults. */
static sn_status add_input(sn_importer *importer, sn_scope *scope, const SnPb__ValueInfo *declared,
                           sn_port *ports)
{
    sn_graph *graph = scope->level->graph;
    sn_port port = describe_port(declared);
    sn_symbol *stored = sn_scope_own(scope, port.name);
    if (stored && (!sn_is_constant(stored->value) || stored->is_overridable))
        return sn_fail(importer->error, SN_BAD_MODEL, "input \"%s\" is listed twice", port.name);
    if (stored && (!ports || importer->file->ir_version < FIRST_IR_WITH_DEFAULT_INPUTS))
        return SN_OK;

    sn_value *value = stored ? stored->value : sn_graph_add_value(graph, port.name);
    if (stored)
        give_default(importer, &port, stored);
    else if (!value || !sn_scope_bind(scope, port.name, (sn_symbol){ value, scope->level, false }))
        return sn_fail_no_memory(importer->error);
    if (ports)
        ports[graph->input_count] = port;
    return sn_graph_add_input(graph, value) ? SN_OK : sn_fail_no_memory(importer->error);
}

static sn_status add_output(sn_importer *importer, sn_scope *scope, const SnPb__ValueInfo *declared,
                            sn_port *ports)
{
    sn_graph *graph = scope->level->graph;
    bool no_memory = false;
    const sn_symbol *found = sn_scope_find(scope, declared->name, &no_memory);
    if (found && found->value) {
        ports[graph->output_count] = describe_port(declared);
        no_memory = !sn_graph_add_output(graph, found->value);
    } else if (!scope->level->outer) {
        sn_model_warn(importer->model, "no node produces output \"%s\", so it is left out",
                      declared->name);
    } else if (!no_memory) {
        return sn_fail(importer->error, SN_BAD_MODEL, "no node produces its output \"%s\"",
                       declared->name);
    }
    return no_memory ? sn_fail_no_memory(importer->error) : SN_OK;
}

static sn_status fill_graph(sn_importer *importer, sn_scope *scope, const SnPb__Graph *text,
                            sn_port *input_ports)
{
    sn_graph *graph = scope->level->graph;
    sn_port *output_ports =
        sn_arena_array(&importer->model->arena, (int64_t)text->n_output, sizeof(sn_port));
    if (!graph || !output_ports)
        return sn_fail_no_memory(importer->error);
    graph->output_ports = output_ports;

    sn_status status = add_initializers(importer, scope, text);
    for (size_t i = 0; i < text->n_input && status == SN_OK; i++)
        status = add_input(importer, scope, text->input[i], input_ports);
    if (status == SN_OK)
        status = sn_import_nodes(importer, scope, text->node, text->n_node, NULL);
    for (size_t i = 0; i < text->n_output && status == SN_OK; i++)
        status = add_output(importer, scope, text->output[i], output_ports);
    return status == SN_OK ? sn_import_sort(graph, &scope->arena, importer->error) : status;
}

static sn_status import_level(sn_importer *importer, sn_level *level, const sn_scope *names,
                              const SnPb__Graph *text, sn_port *input_ports)
{
    sn_scope scope = { .outer = names, .level = level, .call = names ? names->call : NULL };
    scope.arena.allocator = level->arena.allocator = importer->arena.allocator;
    level->graph = sn_graph_create(&importer->model->arena);
    const sn_status status = fill_graph(importer, &scope, text, input_ports);
    sn_arena_clear(&scope.arena);
    sn_arena_clear(&level->arena);
    return status;
}

sn_status sn_import_subgraph(sn_importer *importer, const sn_scope *names, sn_level *owner,
                             sn_capture_list *captures, const SnPb__Graph *text,
                             const sn_graph **out)
{
    sn_level level = { .outer = owner, .captures = captures };
    const size_t values = text->n_input + text->n_output + text->n_initializer;
    sn_status status = sn_import_descend(importer);
    /* A function repeats a subgraph's values just as it does its nodes. */
    if (status == SN_OK && names->call)
        status = sn_import_spend_nodes(importer, (int64_t)values);
    if (status == SN_OK)
        status = import_level(importer, &level, names, text, NULL);
    importer->depth--;
    *out = level.graph;
    return status;
}

sn_status sn_import_main_graph(sn_importer *importer)
{
    const SnPb__Graph *text = importer->file->graph;
    sn_model *model = importer->model;
    sn_port *inputs = sn_arena_array(&model->arena, (int64_t)text->n_input, sizeof *inputs);
    if (!inputs)
        return sn_fail_no_memory(importer->error);
    sn_level level = { 0 };
    const sn_status status = import_level(importer, &level, NULL, text, inputs);
    if (status != SN_OK)
        return status;
    if (level.graph->output_count == 0 && text->n_output > 0)
        return sn_fail(importer->error, SN_BAD_MODEL, "no node produces its output \"%s\"",
                       text->output[0]->name);
    if (level.graph->output_count == 0)
        return sn_fail(importer->error, SN_BAD_MODEL, "the graph has no outputs");

    model->info.inputs = inputs;
    model->info.input_count = level.graph->input_count;
    model->info.outputs = level.graph->output_ports;
    model->info.output_count = level.graph->output_count;
    model->graph = importer->lacks_operators ? NULL : level.graph;
    return model->graph
               ? sn_import_maps(importer, model->graph, inputs, (sn_port *)model->info.outputs)
               : SN_OK;
}
