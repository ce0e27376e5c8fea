/* Makes a float16 or bfloat16 model compute in float32, behind casts at its inputs and outputs. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/tensor/convert.h"
#include "formats/onnx/writer/messages.h"

static bool is_half(int64_t type)
{
    return type == SN_FLOAT16 || type == SN_BFLOAT16;
}

static void drop_unknown_field(ProtobufCMessage *message, uint32_t number)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < message->n_unknown_fields; i++)
        if (message->unknown_fields[i].tag != number)
            message->unknown_fields[kept++] = message->unknown_fields[i];
    message->n_unknown_fields = kept;
}

static sn_status widen_tensor(const sn_visitor *visitor, SnPb__Tensor *stored)
{
    if (!is_half(stored->data_type))
        return SN_OK;
    sn_onnx_draft *draft = visitor->draft;
    const sn_tensor_decoder decoder = { .arena = draft->arena,
                                        .max_tensor_bytes = UINT64_MAX,
                                        .error = visitor->error };
    sn_tensor half;
    if (sn_onnx_decode_tensor(&decoder, stored, SIZE_MAX, &half) != SN_OK)
        return visitor->error->status;
    sn_tensor wide = half;
    wide.type = SN_FLOAT32;
    wide.data = sn_arena_array(draft->arena, sn_count(&half), sizeof(float));
    if (!wide.data)
        return sn_fail_no_memory(visitor->error);
    sn_convert(&wide, &half);
    stored->data_type = SN_FLOAT32;
    sn_onnx_set_bytes(draft, stored, (sn_span){ wide.data, sn_byte_size(&wide) });
    return SN_OK;
}

static sn_status widen_attributes(const sn_visitor *visitor, SnPb__Node *node)
{
    static const char *const types[] = { "to", "dtype", "output_datatype", "output_dtype" };
    (void)visitor;
    for (int i = 0; i < SN_COUNT_OF(types); i++) {
        SnPb__Attribute *attribute = sn_find_attribute(node, types[i]);
        if (attribute && is_half(attribute->i))
            attribute->i = SN_FLOAT32;
    }
    return SN_OK;
}

static void widen_port(const SnPb__ValueInfo *port)
{
    const SnPb__Type *type = port->type;
    while (type && (type->sequence_type || type->optional_type))
        type = (type->sequence_type ? type->sequence_type : type->optional_type)->elem_type;
    if (type && type->tensor_type && is_half(type->tensor_type->elem_type))
        type->tensor_type->elem_type = SN_FLOAT32;
}

static sn_status widen_declarations(const sn_visitor *visitor, SnPb__Graph *graph)
{
    drop_unknown_field(&graph->base, SN_GRAPH_VALUE_INFO);
    if (graph == visitor->draft->file->graph)
        return SN_OK;
    for (size_t i = 0; i < graph->n_input; i++)
        widen_port(graph->input[i]);
    for (size_t i = 0; i < graph->n_output; i++)
        widen_port(graph->output[i]);
    return SN_OK;
}

/* ---- The model's own ports ---- */

static void rename_one(const sn_visitor *visitor, char **name)
{
    char *wide = sn_map_get_name(visitor->context, *name);
    if (wide)
        *name = wide;
}

static sn_status rename_in_node(const sn_visitor *visitor, SnPb__Node *node)
{
    for (size_t i = 0; i < node->n_input; i++)
        rename_one(visitor, &node->input[i]);
    for (size_t i = 0; i < node->n_output; i++)
        rename_one(visitor, &node->output[i]);
    return SN_OK;
}

static sn_status rename_in_graph(const sn_visitor *visitor, SnPb__Graph *graph)
{
    for (size_t i = 0; i < graph->n_initializer; i++)
        rename_one(visitor, &graph->initializer[i]->name);
    for (size_t i = 0; graph != visitor->draft->file->graph && i < graph->n_output; i++)
        rename_one(visitor, &graph->output[i]->name);
    return SN_OK;
}

/* The Cast between a port and the float32 value that stands for it, or NULL if it needs none. */
static SnPb__Node *cast_for(sn_onnx_draft *draft, sn_map *wide_names, const SnPb__ValueInfo *port,
                            bool is_input)
{
    const SnPb__TensorType *type = port->type ? port->type->tensor_type : NULL;
    if (!type || !is_half(type->elem_type) || sn_map_get_name(wide_names, port->name))
        return NULL;
    char *wide = sn_onnx_name(draft, port->name, "_float32");
    sn_map_put_name(wide_names, draft->arena, port->name, wide);
    SnPb__Node *cast =
        sn_onnx_node(draft, "Cast", is_input ? port->name : wide, is_input ? wide : port->name);
    sn_onnx_set_int(draft, cast, "to", is_input ? SN_FLOAT32 : type->elem_type);
    return cast;
}

static sn_status cast_ports(sn_onnx_draft *draft, sn_error *error)
{
    SnPb__Graph *graph = draft->file->graph;
    sn_map defaults = { 0 }, wide_names = { 0 };
    sn_node_list list = { 0 };
    for (size_t i = 0; i < graph->n_initializer; i++)
        sn_map_put_name(&defaults, draft->arena, graph->initializer[i]->name, graph);
    for (size_t i = 0; i < graph->n_input; i++) {
        if (sn_map_get_name(&defaults, graph->input[i]->name))
            widen_port(graph->input[i]);
        sn_onnx_append(draft, &list, cast_for(draft, &wide_names, graph->input[i], true));
    }
    for (size_t i = 0; i < graph->n_node; i++)
        sn_onnx_append(draft, &list, graph->node[i]);
    for (size_t i = 0; i < graph->n_output; i++)
        sn_onnx_append(draft, &list, cast_for(draft, &wide_names, graph->output[i], false));

    const sn_visitor renamer = {
        .draft = draft, .context = &wide_names, .node = rename_in_node, .graph = rename_in_graph
    };
    sn_visit_graph(&renamer, graph);
    graph->node = list.nodes;
    graph->n_node = list.count;
    return sn_onnx_status(draft, error);
}

sn_status sn_onnx_widen(sn_onnx_draft *draft, sn_error *error)
{
    const sn_visitor visitor = { .draft = draft,
                                 .error = error,
                                 .graph = widen_declarations,
                                 .node = widen_attributes,
                                 .tensor = widen_tensor };
    for (size_t i = 0; i < draft->file->n_functions; i++)
        drop_unknown_field(&draft->file->functions[i]->base, SN_FUNCTION_VALUE_INFO);
    const sn_status status = sn_visit_model(&visitor);
    return status == SN_OK ? cast_ports(draft, error) : status;
}
