#include "formats/onnx/writer/messages.h"

#include <string.h>

#include "core/base/memory.h"
#include "formats/onnx/importer.h"

sn_status sn_onnx_status(const sn_onnx_draft *draft, sn_error *error)
{
    return draft->arena->failed ? sn_fail_no_memory(error) : SN_OK;
}

static void *new_message(sn_onnx_draft *draft, const ProtobufCMessageDescriptor *type)
{
    void *message = sn_arena_alloc(draft->arena, type->sizeof_message);
    if (message)
        protobuf_c_message_init(type, message);
    return message;
}

void *sn_onnx_lengthen(sn_onnx_draft *draft, const void *array, size_t count, size_t more)
{
    void *longer = sn_arena_array(draft->arena, (int64_t)(count + more), sizeof(void *));
    if (longer && count > 0)
        memcpy(longer, array, count * sizeof(void *));
    return longer;
}

void sn_onnx_claim_name(sn_onnx_draft *draft, const char *name)
{
    if (name)
        sn_map_put_name(&draft->names, draft->arena, name, draft);
}

char *sn_onnx_name(sn_onnx_draft *draft, const char *stem, const char *suffix)
{
    char *name = stem ? sn_arena_format(draft->arena, "%s%s", stem, suffix) : NULL;
    for (int number = 2; name && sn_map_get_name(&draft->names, name); number++)
        name = sn_arena_format(draft->arena, "%s%s%d", stem, suffix, number);
    sn_onnx_claim_name(draft, name);
    return name;
}

SnPb__Entry *sn_onnx_entry(sn_onnx_draft *draft, const char *key, const char *value)
{
    SnPb__Entry *entry = value ? new_message(draft, &sn_pb__entry__descriptor) : NULL;
    if (entry) {
        entry->key = (char *)key;
        entry->value = (char *)value;
    }
    return entry;
}

void sn_onnx_set_bytes(sn_onnx_draft *draft, SnPb__Tensor *tensor, sn_span bytes)
{
    if (!tensor)
        return;
    tensor->n_float_data = tensor->n_double_data = 0;
    tensor->n_int32_data = tensor->n_int64_data = tensor->n_uint64_data = 0;
    tensor->n_external_data = 0;
    tensor->has_data_location = false;
    tensor->data_location = 0;
    tensor->raw_data.data = sn_arena_copy(draft->arena, &bytes, sizeof bytes);
    tensor->has_raw_data = tensor->raw_data.data != NULL;
    tensor->raw_data.len = tensor->has_raw_data ? sizeof bytes : 0;
}

SnPb__Tensor *sn_onnx_tensor(sn_onnx_draft *draft, const char *name, const sn_tensor *tensor)
{
    SnPb__Tensor *stored = new_message(draft, &sn_pb__tensor__descriptor);
    int64_t *dims = sn_arena_copy(draft->arena, tensor->dims, (size_t)tensor->rank * sizeof *dims);
    if (!stored || !dims || !name)
        return NULL;
    stored->name = (char *)name;
    stored->dims = dims;
    stored->n_dims = (size_t)tensor->rank;
    stored->has_data_type = true;
    stored->data_type = (int32_t)tensor->type;
    sn_onnx_set_bytes(draft, stored, (sn_span){ tensor->data, sn_byte_size(tensor) });
    return stored;
}

/* ---- Nodes ---- */

SnPb__Node *sn_onnx_node(sn_onnx_draft *draft, const char *op, const char *input,
                         const char *output)
{
    SnPb__Node *node = new_message(draft, &sn_pb__node__descriptor);
    char **outputs = sn_onnx_lengthen(draft, &output, 1, 0);
    if (!node || !outputs || !output)
        return NULL;
    node->op_type = (char *)op;
    node->output = outputs;
    node->n_output = 1;
    sn_onnx_set_input(draft, node, 0, input);
    return node;
}

void sn_onnx_append(sn_onnx_draft *draft, sn_node_list *list, SnPb__Node *node)
{
    SnPb__Node **nodes =
        node ? sn_arena_grow(draft->arena, list->nodes, (int64_t)list->count, sizeof(void *))
             : NULL;
    if (!nodes)
        return;
    nodes[list->count++] = node;
    list->nodes = nodes;
}

void sn_onnx_set_input(sn_onnx_draft *draft, SnPb__Node *node, size_t slot, const char *name)
{
    if (!node || !name)
        return;
    if (slot >= node->n_input) {
        char **inputs =
            sn_onnx_lengthen(draft, node->input, node->n_input, slot + 1 - node->n_input);
        if (!inputs)
            return;
        node->input = inputs;
        while (node->n_input <= slot)
            inputs[node->n_input++] = "";
    }
    node->input[slot] = (char *)name;
}

bool sn_is_standard(const SnPb__Node *node, const char *op)
{
    return strcmp(node->op_type, op) == 0 && !sn_onnx_domain(node->domain)[0];
}

SnPb__Attribute *sn_find_attribute(const SnPb__Node *node, const char *name)
{
    for (size_t i = 0; i < node->n_attribute; i++)
        if (strcmp(node->attribute[i]->name, name) == 0)
            return node->attribute[i];
    return NULL;
}

SnPb__Attribute *sn_take_attribute(SnPb__Node *node, const char *name)
{
    SnPb__Attribute *found = sn_find_attribute(node, name);
    size_t kept = 0;
    for (size_t i = 0; i < node->n_attribute; i++)
        if (node->attribute[i] != found)
            node->attribute[kept++] = node->attribute[i];
    node->n_attribute = kept;
    return found;
}

void sn_onnx_put_attribute(sn_onnx_draft *draft, SnPb__Node *node, SnPb__Attribute *attribute)
{
    if (!node || !attribute)
        return;
    sn_take_attribute(node, attribute->name);
    SnPb__Attribute **all = sn_onnx_lengthen(draft, node->attribute, node->n_attribute, 1);
    if (!all)
        return;
    all[node->n_attribute++] = attribute;
    node->attribute = all;
}

static SnPb__Attribute *add_attribute(sn_onnx_draft *draft, SnPb__Node *node, const char *name,
                                      int type)
{
    SnPb__Attribute *attribute = new_message(draft, &sn_pb__attribute__descriptor);
    if (!attribute)
        return NULL;
    attribute->name = (char *)name;
    attribute->has_type = true;
    attribute->type = type;
    sn_onnx_put_attribute(draft, node, attribute);
    return attribute;
}

void sn_onnx_set_int(sn_onnx_draft *draft, SnPb__Node *node, const char *name, int64_t value)
{
    SnPb__Attribute *attribute = add_attribute(draft, node, name, SN_ONNX_INT);
    if (attribute) {
        attribute->has_i = true;
        attribute->i = value;
    }
}

void sn_onnx_set_text(sn_onnx_draft *draft, SnPb__Node *node, const char *name, const char *value)
{
    SnPb__Attribute *attribute = add_attribute(draft, node, name, SN_ONNX_STRING);
    if (attribute)
        attribute->s = (char *)value;
}

char *sn_onnx_constant(sn_onnx_draft *draft, sn_node_list *list, const char *stem,
                       const sn_tensor *tensor)
{
    char *name = sn_onnx_name(draft, stem, "_constant");
    SnPb__Node *node = sn_onnx_node(draft, "Constant", NULL, name);
    SnPb__Attribute *value = add_attribute(draft, node, "value", SN_ONNX_TENSOR);
    if (value)
        value->t = sn_onnx_tensor(draft, name, tensor);
    sn_onnx_append(draft, list, node);
    return name;
}

SnPb__Opset *sn_find_opset(SnPb__Opset *const *opsets, size_t count, const char *domain)
{
    for (size_t i = count; i-- > 0;)
        if (strcmp(sn_onnx_domain(opsets[i]->domain), sn_onnx_domain(domain)) == 0)
            return opsets[i];
    return NULL;
}

/* ---- Walks ---- */

static sn_status visit_tensor(const sn_visitor *visitor, SnPb__Tensor *tensor)
{
    return tensor && visitor->tensor ? visitor->tensor(visitor, tensor) : SN_OK;
}

static sn_status visit_sparse(const sn_visitor *visitor, SnPb__SparseTensor *sparse)
{
    const sn_status status = visit_tensor(visitor, sparse ? sparse->values : NULL);
    return status == SN_OK && sparse ? visit_tensor(visitor, sparse->indices) : status;
}

static sn_status visit_attributes(const sn_visitor *visitor, SnPb__Attribute *const *attributes,
                                  size_t count)
{
    sn_status status = SN_OK;
    for (size_t i = 0; i < count && status == SN_OK; i++) {
        status = visit_tensor(visitor, attributes[i]->t);
        if (status == SN_OK)
            status = visit_sparse(visitor, attributes[i]->sparse_tensor);
        if (status == SN_OK && attributes[i]->g)
            status = sn_visit_graph(visitor, attributes[i]->g);
    }
    return status;
}

sn_status sn_visit_node(const sn_visitor *visitor, SnPb__Node *node)
{
    const sn_status status = visit_attributes(visitor, node->attribute, node->n_attribute);
    return status == SN_OK && visitor->node ? visitor->node(visitor, node) : status;
}

sn_status sn_visit_graph(const sn_visitor *visitor, SnPb__Graph *graph)
{
    sn_status status = SN_OK;
    for (size_t i = 0; i < graph->n_initializer && status == SN_OK; i++)
        status = visit_tensor(visitor, graph->initializer[i]);
    for (size_t i = 0; i < graph->n_sparse_initializer && status == SN_OK; i++)
        status = visit_sparse(visitor, graph->sparse_initializer[i]);
    for (size_t i = 0; i < graph->n_node && status == SN_OK; i++)
        status = sn_visit_node(visitor, graph->node[i]);
    return status == SN_OK && visitor->graph ? visitor->graph(visitor, graph) : status;
}

sn_status sn_visit_model(const sn_visitor *visitor)
{
    const SnPb__Model *file = visitor->draft->file;
    sn_status status = sn_visit_graph(visitor, file->graph);
    for (size_t f = 0; f < file->n_functions && status == SN_OK; f++) {
        const SnPb__Function *function = file->functions[f];
        status = visit_attributes(visitor, function->attribute_proto, function->n_attribute_proto);
        for (size_t i = 0; i < function->n_node && status == SN_OK; i++)
            status = sn_visit_node(visitor, function->node[i]);
    }
    return status == SN_OK ? sn_onnx_status(visitor->draft, visitor->error) : status;
}
