#include "core/engine/graph/builder.h"

#include <assert.h>

#include "core/base/memory.h"

static sn_value *or_placeholder(sn_builder *builder, sn_value *value)
{
    if (builder->status == SN_OK && !value)
        builder->status = sn_fail_no_memory(builder->call->error);
    return builder->status == SN_OK ? value : &builder->placeholder;
}

static const sn_attribute *copy_attributes(sn_arena *arena, const sn_attribute *attributes)
{
    size_t count = 0;
    while (attributes[count].name)
        count++;
    sn_attribute *copies = sn_arena_copy(arena, attributes, (count + 1) * sizeof *copies);
    for (sn_attribute *copy = copies; copy && copy->name; copy++) {
        sn_ints *ints = &copy->value.ints;
        sn_floats *floats = &copy->value.floats;
        if (copy->kind == SN_ATTRIBUTE_INTS && ints->values)
            ints->values =
                sn_arena_copy(arena, ints->values, (size_t)ints->count * sizeof(int64_t));
        if (copy->kind == SN_ATTRIBUTE_FLOATS && floats->values)
            floats->values =
                sn_arena_copy(arena, floats->values, (size_t)floats->count * sizeof(float));
    }
    return copies;
}

static sn_status add_node(sn_builder *builder, const sn_op *op, sn_values in,
                          const sn_attribute *attributes, sn_value **out, int out_count)
{
    sn_arena *arena = builder->graph->arena;
    for (int i = 0; i < out_count; i++)
        out[i] = sn_graph_add_value(builder->graph, "");
    const sn_node_spec spec = {
        .op = op,
        .name = sn_node_label(builder->call->node),
        .opset = SN_NEWEST_OPSET,
        .attributes = attributes ? copy_attributes(arena, attributes) : NULL,
        .in_count = in.count,
        .out_count = out_count,
        .in = in.values,
        .out = out,
    };
    if (arena->failed)
        return sn_fail_no_memory(builder->call->error);
    return builder->add_node(builder, &spec);
}

void sn_build_several(sn_builder *builder, const sn_op *op, sn_values in,
                      const sn_attribute *attributes, sn_value **out, int out_count)
{
    if (builder->status == SN_OK)
        builder->status = add_node(builder, op, in, attributes, out, out_count);
    for (int i = 0; i < out_count && builder->status != SN_OK; i++)
        out[i] = &builder->placeholder;
}

sn_value *sn_build(sn_builder *builder, const sn_op *op, sn_values in,
                   const sn_attribute *attributes)
{
    sn_value *out = NULL;
    sn_build_several(builder, op, in, attributes, &out, 1);
    return out;
}

sn_value *sn_build_constant(sn_builder *builder, const sn_tensor *tensor)
{
    if (builder->status != SN_OK)
        return &builder->placeholder;
    sn_tensor copy = *tensor;
    copy.data = sn_arena_copy(builder->graph->arena, tensor->data, sn_byte_size(tensor));
    sn_value *value = copy.data ? sn_graph_add_constant(builder->graph, "", &copy) : NULL;
    return or_placeholder(builder, value);
}

sn_value *sn_build_scalar(sn_builder *builder, sn_type type, double value)
{
    if (builder->status == SN_OK && (type == SN_STRING || sn_type_size(type) > sizeof(double)))
        builder->status = sn_fail(builder->call->error, SN_BAD_TYPE, "it needs numbers, not %s",
                                  sn_type_name(type));
    if (builder->status != SN_OK)
        return &builder->placeholder;
    double element = 0;
    sn_tensor scalar = { .type = type, .data = &element };
    sn_tensor_write_doubles(&scalar, 0, 1, &value);
    return sn_build_constant(builder, &scalar);
}

sn_value *sn_build_ints(sn_builder *builder, const int64_t *values, int64_t count)
{
    const sn_tensor list = { SN_INT64, 1, { count }, (void *)values, NULL };
    return sn_build_constant(builder, &list);
}

void sn_build_output(sn_builder *builder, int index, sn_value *value)
{
    assert(value);
    if (index < builder->call->out_count && builder->call->out[index])
        builder->results[index] = value;
}
