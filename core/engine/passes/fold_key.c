/* What a folded node is known by in the model's store. */
#include "core/engine/passes/fold.h"

static void add_attribute(sn_bytes *key, const sn_attribute *attribute)
{
    const sn_attribute_value *value = &attribute->value;
    sn_bytes_add_address(key, attribute->name);
    switch (attribute->kind) {
    case SN_ATTRIBUTE_INT:
        sn_bytes_add_int(key, value->integer);
        break;
    case SN_ATTRIBUTE_FLOAT:
        sn_bytes_add(key, &value->real, sizeof value->real);
        break;
    case SN_ATTRIBUTE_INTS:
        sn_bytes_add(key, value->ints.values, (size_t)value->ints.count * sizeof(int64_t));
        break;
    case SN_ATTRIBUTE_FLOATS:
        sn_bytes_add(key, value->floats.values, (size_t)value->floats.count * sizeof(float));
        break;
    default: /* the others start with a pointer to something that lasts as long as the model */
        sn_bytes_add_address(key, value->string);
    }
}

static void add_input(sn_bytes *key, const sn_value *input)
{
    sn_bytes_add_int(key, input ? input->tensor.type : SN_NONE);
    if (!input)
        return;
    const sn_tensor *tensor = &input->tensor;
    sn_bytes_add_int(key, tensor->rank);
    sn_bytes_add(key, tensor->dims, (size_t)tensor->rank * sizeof(int64_t));
    /* A deferred input has no address, and is told by the links before it in the key. */
    if (input->is_lasting)
        sn_bytes_add_address(key, tensor->data);
    else
        sn_bytes_add(key, tensor->data, sn_byte_size(tensor));
}

void sn_fold_key_add(sn_bytes *key, const sn_node *node)
{
    sn_bytes_add_address(key, node->op);
    sn_bytes_add_int(key, node->opset);
    for (const sn_attribute *attribute = node->attributes; attribute && attribute->name;
         attribute++)
        add_attribute(key, attribute);
    for (int i = 0; i < node->in_count; i++)
        add_input(key, node->in[i]);
    for (int i = 0; i < node->out_count; i++)
        sn_bytes_add_int(key, node->out[i] ? (int64_t)sn_byte_size(&node->out[i]->tensor) : -1);
}
