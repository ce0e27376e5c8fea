#include "core/engine/graph/graph.h"

#include "core/base/memory.h"

sn_node_spec sn_node_spec_of(const sn_node *node)
{
    return (sn_node_spec){
        .op = node->op,
        .name = node->name,
        .opset = node->opset,
        .attributes = node->attributes,
        .params = node->params,
        .in_count = node->in_count,
        .out_count = node->out_count,
        .capture_count = node->capture_count,
        .in = node->in,
        .out = node->out,
    };
}

sn_graph *sn_graph_create(sn_arena *arena)
{
    sn_graph *graph = sn_arena_alloc(arena, sizeof *graph);
    if (graph)
        graph->arena = arena;
    return graph;
}

sn_value *sn_graph_add_value(sn_graph *graph, const char *name)
{
    sn_value *value = sn_arena_alloc(graph->arena, sizeof *value);
    if (!value)
        return NULL;
    value->name = name;
    value->id = graph->value_count++;
    return value;
}

sn_value *sn_graph_add_constant(sn_graph *graph, const char *name, const sn_tensor *tensor)
{
    sn_value *value = sn_graph_add_value(graph, name);
    if (!value)
        return NULL;
    value->known = SN_KNOWN_DATA;
    value->tensor = *tensor;
    value->tensor.storage = NULL;
    return value;
}

static bool append_value(sn_graph *graph, sn_value ***values, int *count, sn_value *value)
{
    sn_value **grown = sn_arena_grow(graph->arena, *values, *count, sizeof(sn_value *));
    if (!grown || !value)
        return false;
    grown[(*count)++] = value;
    *values = grown;
    return true;
}

bool sn_graph_add_input(sn_graph *graph, sn_value *value)
{
    return append_value(graph, &graph->inputs, &graph->input_count, value);
}

bool sn_graph_add_output(sn_graph *graph, sn_value *value)
{
    if (!append_value(graph, &graph->outputs, &graph->output_count, value))
        return false;
    value->use_count++;
    return true;
}

bool sn_graph_add_capture(sn_graph *graph, sn_value *inner, int slot)
{
    sn_capture *grown =
        sn_arena_grow(graph->arena, graph->captures, graph->capture_count, sizeof *grown);
    if (!grown || !inner)
        return false;
    grown[graph->capture_count++] = (sn_capture){ inner, slot };
    graph->captures = grown;
    return true;
}

void sn_node_set_input(sn_node *node, int slot, sn_value *value)
{
    sn_use *use = &node->in_uses[slot];
    sn_value *old = node->in[slot];
    if (old) {
        if (use->previous)
            use->previous->next = use->next;
        else
            old->uses = use->next;
        if (use->next)
            use->next->previous = use->previous;
        old->use_count--;
    }
    node->in[slot] = value;
    if (value) {
        *use = (sn_use){ .node = node, .next = value->uses };
        if (value->uses)
            value->uses->previous = use;
        value->uses = use;
        value->use_count++;
    }
}

static void link_node(sn_graph *graph, sn_node *node, sn_node *before)
{
    node->next = before;
    node->previous = before ? before->previous : graph->last;
    if (before)
        node->order = before->order;
    else
        node->order = graph->last ? graph->last->order + 1 : 0;
    if (node->previous)
        node->previous->next = node;
    else
        graph->first = node;
    if (before)
        before->previous = node;
    else
        graph->last = node;
}

sn_node *sn_graph_insert_node(sn_graph *graph, const sn_node_spec *spec, sn_node *before)
{
    const int slot_count = spec->in_count + spec->capture_count;
    sn_node *node = sn_arena_alloc(graph->arena, sizeof *node);
    sn_value **values = sn_arena_array(graph->arena, slot_count + spec->out_count, sizeof(void *));
    sn_use *uses = sn_arena_array(graph->arena, slot_count, sizeof *uses);
    if (!node || !values || !uses)
        return NULL;
    *node = (sn_node){
        .op = spec->op,
        .name = spec->name ? spec->name : "",
        .ops = spec->op->name,
        .opset = spec->opset,
        .attributes = spec->attributes,
        .params = spec->params,
        .in_count = spec->in_count,
        .out_count = spec->out_count,
        .capture_count = spec->capture_count,
        .in = values,
        .out = values + slot_count,
        .in_uses = uses,
    };
    for (int slot = 0; slot < slot_count; slot++)
        sn_node_set_input(node, slot, spec->in[slot]);
    for (int i = 0; i < spec->out_count; i++) {
        node->out[i] = spec->out[i];
        if (node->out[i])
            node->out[i]->producer = node;
    }
    link_node(graph, node, before);
    return node;
}

static sn_status check_count(const char *what, int count, int min, int max, sn_error *error)
{
    if (count < min)
        return sn_fail(error, SN_BAD_MODEL, "it has %d %s, and needs at least %d", count, what,
                       min);
    if (count > max)
        return sn_fail(error, SN_BAD_MODEL, "it has %d %s, and takes at most %d", count, what, max);
    return SN_OK;
}

static sn_status check_spec(const sn_node_spec *spec, sn_error *error)
{
    const sn_op *op = spec->op;
    sn_status status = check_count("inputs", spec->in_count, op->inputs.min, op->inputs.max, error);
    if (status == SN_OK)
        status = check_count("outputs", spec->out_count, op->outputs.min, op->outputs.max, error);
    if (status != SN_OK)
        return status;

    const bool needs_all = op->inputs.max == SN_ANY_NUMBER && !(op->flags & SN_OP_GAPS);
    for (int i = 0; i < (needs_all ? spec->in_count : op->inputs.min); i++)
        if (!spec->in[i])
            return sn_fail(error, SN_BAD_MODEL, "input %d is required, but left out", i);
    for (int i = 0; i < op->outputs.min; i++)
        if (!spec->out[i])
            return sn_fail(error, SN_BAD_MODEL, "output %d is required, but left out", i);
    return SN_OK;
}

static const char *label_of(const char *name, sn_value *const *outputs, int output_count)
{
    if (name && name[0])
        return name;
    for (int i = 0; i < output_count; i++)
        if (outputs[i])
            return outputs[i]->name;
    return "";
}

sn_status sn_graph_add_node(sn_graph *graph, const sn_node_spec *spec, sn_node **out,
                            sn_error *error)
{
    sn_node_spec parsed = *spec;
    sn_status status = check_spec(spec, error);
    if (status == SN_OK && !spec->params) {
        void *params = sn_arena_alloc(graph->arena, spec->op->params_size);
        parsed.params = params;
        status = params ? sn_attributes_parse(spec->attributes, spec->op->attrs, params, error)
                        : sn_fail_no_memory(error);
    }
    if (status != SN_OK)
        return sn_error_prefix(error, "node \"%s\" (%s)",
                               label_of(spec->name, spec->out, spec->out_count), spec->op->name);
    sn_node *node = sn_graph_insert_node(graph, &parsed, NULL);
    if (out)
        *out = node;
    return node ? SN_OK : sn_fail_no_memory(error);
}

void sn_graph_remove_node(sn_graph *graph, sn_node *node)
{
    for (int slot = 0; slot < node->in_count + node->capture_count; slot++)
        sn_node_set_input(node, slot, NULL);
    for (int i = 0; i < node->out_count; i++)
        if (node->out[i] && node->out[i]->producer == node)
            node->out[i]->producer = NULL;
    if (node->previous)
        node->previous->next = node->next;
    else
        graph->first = node->next;
    if (node->next)
        node->next->previous = node->previous;
    else
        graph->last = node->previous;
}

static bool is_dead(const sn_node *node)
{
    for (int i = 0; i < node->out_count; i++)
        if (node->out[i] && node->out[i]->producer == node && node->out[i]->use_count > 0)
            return false;
    return true;
}

void sn_graph_remove_dead_nodes(sn_graph *graph)
{
    for (sn_node *node = graph->last; node; node = node->previous)
        if (is_dead(node))
            sn_graph_remove_node(graph, node);
}

const char *sn_node_label(const sn_node *node)
{
    return label_of(node->name, node->out, node->out_count);
}
