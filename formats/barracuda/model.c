#include "formats/barracuda/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/phrase.h"
#include "core/engine/graph/model.h"
#include "formats/barracuda/layers.h"

typedef struct {
    sn_model *model;
    sn_nn_file file;
    sn_error *error;
} importer;

/* The model's own index, so that constants which no layer reads can still be found. */
static sn_value *find(const importer *import, const char *name)
{
    return sn_map_get_name(&import->model->values_by_name, name);
}

static sn_status bind(importer *import, sn_value *value)
{
    sn_model *model = import->model;
    return value && sn_map_put_name(&model->values_by_name, &model->arena, value->name, value)
               ? SN_OK
               : sn_fail_no_memory(import->error);
}

static bool is_supported(const sn_nn_layer *layer)
{
    return sn_nn_find_kind(layer->type).build && sn_nn_has_activation(layer->activation);
}

static sn_status refuse_unsupported(const importer *import)
{
    char list[1024] = "";
    for (int i = 0; i < import->file.layer_count; i++) {
        const sn_nn_layer *layer = &import->file.layers[i];
        if (is_supported(layer))
            continue;
        const sn_nn_kind kind = sn_nn_find_kind(layer->type);
        const char *name = kind.build ? sn_nn_activation_name(layer->activation) : kind.name;
        char entry[64];
        snprintf(entry, sizeof entry, ", %s (%s %d)", name ? name : "unknown",
                 kind.build ? "activation" : "layer type",
                 kind.build ? layer->activation : kind.type);
        if (!strstr(list, entry))
            sn_text_append(list, sizeof list, "%s", entry);
    }
    if (!list[0])
        return SN_OK;
    return sn_fail(import->error, SN_UNSUPPORTED,
                   "it has unsupported Barracuda layers: %s; use the model's ONNX export instead",
                   list + strlen(", "));
}

static sn_status add_input(importer *import, const sn_nn_input *input, sn_port *ports)
{
    sn_graph *graph = import->model->graph;
    if (input->shape.count != SN_NN_RANK)
        return sn_fail(import->error, SN_BAD_MODEL,
                       "input \"%s\" has %" PRId64 " dimensions, not 4", input->name,
                       input->shape.count);
    /* A memory may be listed among the inputs too. */
    if (find(import, input->name))
        return SN_OK;
    sn_port *port = &ports[graph->input_count];
    *port = (sn_port){ .name = input->name, .type = SN_FLOAT32, .rank = SN_NN_RANK };
    for (int axis = 0; axis < SN_NN_RANK; axis++)
        port->dims[axis] = input->shape.values[axis] > 0 ? input->shape.values[axis] : -1;
    if (input->fed_by || port->dims[SN_NN_N] < 0) {
        port->dims[SN_NN_N] = -1;
        port->dim_names[SN_NN_N] = "batch";
    }
    sn_value *value = sn_graph_add_value(graph, input->name);
    return bind(import, sn_graph_add_input(graph, value) ? value : NULL);
}

static sn_status add_constant(importer *import, const sn_nn_tensor *record, const char *name,
                              sn_value **out)
{
    sn_tensor tensor = { .data = (void *)(import->file.weights + record->offset * sizeof(float)) };
    if (record->shape.count != SN_NN_RANK ||
        sn_tensor_shape(&tensor, SN_FLOAT32, SN_NN_RANK, record->shape.values, import->error) !=
            SN_OK ||
        sn_count(&tensor) != record->length)
        return sn_fail(import->error, SN_BAD_MODEL,
                       "tensor \"%s\" needs 4 dimensions that hold its %" PRId64 " elements",
                       record->name, record->length);
    if (sn_byte_size(&tensor) <= SN_SMALL_CONSTANT)
        tensor.data = sn_arena_copy(&import->model->arena, tensor.data, sn_byte_size(&tensor));
    *out = tensor.data ? sn_graph_add_constant(import->model->graph, name, &tensor) : NULL;
    if (!*out)
        return sn_fail_no_memory(import->error);
    (*out)->is_lasting = true;
    return SN_OK;
}

/* A lone tensor takes the layer's name, and each of several its own. */
static sn_status add_load(importer *import, const sn_nn_layer *layer)
{
    sn_status status = SN_OK;
    for (int i = 0; i < layer->tensor_count && status == SN_OK; i++) {
        const sn_nn_tensor *record = &layer->tensors[i];
        sn_value *value = NULL;
        status = add_constant(import, record, layer->tensor_count == 1 ? layer->name : record->name,
                              &value);
        if (status == SN_OK)
            status = bind(import, value);
    }
    return status;
}

static sn_status find_operands(importer *import, const sn_nn_layer *layer, sn_value **operands)
{
    for (int64_t i = 0; i < layer->inputs.count; i++) {
        operands[i] = find(import, layer->inputs.values[i]);
        if (!operands[i])
            return sn_fail(import->error, SN_BAD_MODEL,
                           "layer \"%s\" reads \"%s\", which no input or earlier layer provides",
                           layer->name, layer->inputs.values[i]);
    }
    sn_status status = SN_OK;
    for (int i = 0; i < layer->tensor_count && status == SN_OK; i++)
        status = add_constant(import, &layer->tensors[i], layer->tensors[i].name,
                              &operands[layer->inputs.count + i]);
    return status;
}

static sn_status count_use(importer *import, const char *name)
{
    sn_model_info *info = &import->model->info;
    sn_operator_use *uses = (sn_operator_use *)info->operators;
    for (int i = 0; i < info->operator_count; i++)
        if (strcmp(uses[i].name, name) == 0) {
            uses[i].count++;
            return SN_OK;
        }
    uses = sn_arena_grow(&import->model->arena, uses, info->operator_count, sizeof *uses);
    if (!uses)
        return sn_fail_no_memory(import->error);
    uses[info->operator_count++] = (sn_operator_use){ "", name, 1, true };
    info->operators = uses;
    return SN_OK;
}

static sn_status add_layer(importer *import, const sn_nn_layer *layer)
{
    sn_graph *graph = import->model->graph;
    const sn_op op = sn_nn_operator(layer);
    const int operand_count = (int)layer->inputs.count + layer->tensor_count;
    sn_value **operands = sn_arena_array(graph->arena, operand_count, sizeof(sn_value *));
    sn_value *result = sn_graph_add_value(graph, layer->name);
    const sn_node_spec spec = {
        .op = sn_arena_copy(graph->arena, &op, sizeof op),
        .name = layer->name,
        .opset = SN_NEWEST_OPSET,
        .params = layer,
        .in_count = operand_count,
        .out_count = 1,
        .in = operands,
        .out = &result,
    };
    if (!operands || !result || !spec.op)
        return sn_fail_no_memory(import->error);
    sn_status status = find_operands(import, layer, operands);
    if (status == SN_OK)
        status = sn_graph_add_node(graph, &spec, NULL, import->error);
    if (status == SN_OK)
        status = count_use(import, op.name);
    return status == SN_OK ? bind(import, result) : status;
}

/* `listed` keeps a memory's source from becoming an output twice. */
static void add_output(importer *import, const char *name, sn_port *ports, sn_map *listed)
{
    sn_graph *graph = import->model->graph;
    sn_value *value = find(import, name);
    if (!value)
        sn_model_warn(import->model, "no layer produces output \"%s\", so it is left out", name);
    if (!value || sn_map_get_name(listed, name))
        return;
    ports[graph->output_count] =
        (sn_port){ name, SN_FLOAT32, SN_NN_RANK, { -1, -1, -1, -1 }, .dim_names = { NULL } };
    sn_graph_add_output(graph, value);
    sn_map_put_name(listed, graph->arena, name, value);
}

static sn_status add_outputs(importer *import)
{
    const sn_nn_file *file = &import->file;
    sn_model *model = import->model;
    sn_port *ports =
        sn_arena_array(&model->arena, file->outputs.count + file->memory_count, sizeof *ports);
    sn_metadata *pairs = sn_arena_array(&model->arena, file->memory_count, sizeof *pairs);
    if (!ports || !pairs)
        return sn_fail_no_memory(import->error);
    sn_map listed = { 0 };
    for (int64_t i = 0; i < file->outputs.count; i++)
        add_output(import, file->outputs.values[i], ports, &listed);
    for (int i = 0; i < file->memory_count; i++) {
        const sn_nn_input *memory = &file->memories[i];
        add_output(import, memory->fed_by, ports, &listed);
        pairs[i] = (sn_metadata){ sn_arena_format(&model->arena, SN_MEMORY_KEY "%s", memory->name),
                                  memory->fed_by };
    }
    model->info.outputs = model->graph->output_ports = ports;
    model->info.output_count = model->graph->output_count;
    model->info.metadata = pairs;
    model->info.metadata_count = file->memory_count;
    if (model->arena.failed)
        return sn_fail_no_memory(import->error);
    return model->graph->output_count > 0
               ? SN_OK
               : sn_fail(import->error, SN_BAD_MODEL, "no layer produces any output");
}

static sn_status build_graph(importer *import)
{
    const sn_nn_file *file = &import->file;
    sn_model *model = import->model;
    sn_port *ports =
        sn_arena_array(&model->arena, file->input_count + file->memory_count, sizeof *ports);
    model->graph = sn_graph_create(&model->arena);
    if (!ports || !model->graph)
        return sn_fail_no_memory(import->error);
    sn_status status = SN_OK;
    for (int i = 0; i < file->input_count && status == SN_OK; i++)
        status = add_input(import, &file->inputs[i], ports);
    for (int i = 0; i < file->memory_count && status == SN_OK; i++)
        status = add_input(import, &file->memories[i], ports);
    for (int i = 0; i < file->layer_count && status == SN_OK; i++)
        status = file->layers[i].type == SN_NN_LOAD ? add_load(import, &file->layers[i])
                                                    : add_layer(import, &file->layers[i]);
    model->info.inputs = ports;
    model->info.input_count = model->graph->input_count;
    return status == SN_OK ? add_outputs(import) : status;
}

sn_status sn_barracuda_import(sn_model *model, const unsigned char *bytes, size_t size,
                              const sn_limits *limits, sn_error *error)
{
    model->info.format = "barracuda";
    model->info.format_version = sn_nn_version(bytes, size);
    if (model->info.format_version != SN_BARRACUDA_VERSION)
        return sn_fail(error, SN_UNSUPPORTED,
                       "it is a Barracuda model of version %" PRId64
                       ", and sennet reads version %d; use the ONNX file that it was made from",
                       model->info.format_version, SN_BARRACUDA_VERSION);
    importer import = { .model = model, .error = error };
    sn_status status = sn_nn_parse(bytes, size, &model->arena, &import.file, error);
    if (status == SN_OK && import.file.layer_count > limits->max_nodes)
        status = sn_fail(error, SN_LIMIT,
                         "it has more than %" PRId64 " layers; raise the limit with --max-nodes",
                         limits->max_nodes);
    if (status == SN_OK)
        status = refuse_unsupported(&import);
    model->info.parameter_count = import.file.weight_count;
    model->info.parameter_bytes = import.file.weight_count * (int64_t)sizeof(float);
    return status == SN_OK ? build_graph(&import) : status;
}
