#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/graph/builder.h"
#include "core/engine/graph/call.h"
#include "core/engine/ops/control/control.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/quant/quant.h"
#include "core/engine/passes/fold.h"
#include "core/engine/passes/quantization.h"

/* One source graph being copied: the main one, or a branch that is inlined into it. */
typedef struct {
    sn_planning *planning;
    const sn_graph *source;
    sn_value **copies; /* by the source value's id */
} copier;

typedef struct {
    sn_builder builder; /* first, so that the builder's address is the expansion's */
    sn_planning *planning;
} expansion;

static sn_status settle(sn_planning *planning, sn_node *node, sn_value **results);

static bool is_known_tensor(const sn_value *value)
{
    return value->known != SN_KNOWN_NOTHING && value->tensor.type != SN_SEQUENCE &&
           value->tensor.type != SN_NONE;
}

/* Finds out whether the node's shapes can be known now, and readies the data that takes. */
static sn_status prepare_inference(sn_planning *planning, const sn_node *node, bool *can_infer)
{
    *can_infer = node->op->infer || node->op->expand;
    for (int i = 0; i < node->in_count; i++)
        *can_infer &= !node->in[i] || is_known_tensor(node->in[i]);
    sn_status status = SN_OK;
    for (int i = 0; i < node->in_count && *can_infer && status == SN_OK; i++) {
        sn_value *input = node->in[i];
        if (!input || !sn_decides_shape(node, i))
            continue;
        status = sn_fold_value(planning, input);
        *can_infer = sn_is_constant(input);
        if (status == SN_OK && *can_infer)
            status = sn_model_align(planning->model, input, planning->error);
    }
    return status;
}

static sn_status add_expanded_node(sn_builder *builder, const sn_node_spec *spec)
{
    sn_planning *planning = ((expansion *)builder)->planning;
    sn_node *node = NULL;
    const sn_status status = sn_graph_add_node(planning->graph, spec, &node, planning->error);
    /* The builder hands its caller whatever is left in the spec's outputs. */
    return status == SN_OK ? settle(planning, node, (sn_value **)spec->out) : status;
}

static sn_status expand(sn_planning *planning, sn_node *node, sn_call *call, sn_value **results)
{
    const int most = node->op->inputs.max == SN_ANY_NUMBER ? 0 : node->op->inputs.max;
    sn_value **in =
        sn_arena_array(planning->host->scratch, sn_max(node->in_count, most) + 2, sizeof(void *));
    if (!in)
        return sn_fail_no_memory(planning->error);
    for (int i = 0; i < node->in_count; i++)
        in[i] = node->in[i];
    expansion state = {
        .builder = { .call = call,
                     .in = in,
                     .graph = planning->graph,
                     .results = results,
                     .placeholder = { .name = "", .tensor.type = SN_FLOAT32 },
                     .add_node = add_expanded_node },
        .planning = planning,
    };
    const sn_status status = node->op->expand(&state.builder);
    if (status != SN_OK || state.builder.status != SN_OK)
        return planning->error->status;

    for (int i = 0; i < node->out_count; i++) {
        if (node->out[i] && results[i] == node->out[i])
            return sn_fail(planning->error, SN_UNSUPPORTED, "its output %d is not supported", i);
        if (node->out[i] && !results[i]->name[0])
            results[i]->name = node->out[i]->name;
    }
    sn_graph_remove_node(planning->graph, node);
    return SN_OK;
}

static sn_status infer_or_expand(sn_planning *planning, sn_node *node, sn_value **results)
{
    sn_call call = { .host = planning->host, .error = planning->error };
    if (!sn_call_open(&call, node, planning->host->scratch, NULL, NULL))
        return sn_fail_no_memory(planning->error);
    const bool expands = node->op->expand != NULL;
    const sn_status status =
        expands ? expand(planning, node, &call, results) : sn_call_infer(&call);
    if (status != SN_OK)
        return sn_call_blame(&call);
    for (int i = 0; i < node->out_count && !expands; i++)
        if (node->out[i])
            node->out[i]->known = SN_KNOWN_SHAPE;
    return SN_OK;
}

/* The optimizer may find a better use for these weights than a folded copy: it can pack them
 * through a Transpose, or keep them as integers. It folds those that are left. */
static bool is_left_to_optimizer(const sn_planning *planning, const sn_node *node)
{
    if (!planning->will_optimize || !sn_will_be_constant(sn_node_input(node, 0)))
        return false;
    if (node->op == &sn_op_transpose)
        return sn_byte_size(&node->in[0]->tensor) > SN_SMALL_CONSTANT;
    return node->op == &sn_op_dequantize_linear || sn_widens_bytes(node);
}

/* Takes a node that was just appended as far as it can go. `results` starts as its outputs, and
 * ends as the values that stand for them. */
static sn_status settle(sn_planning *planning, sn_node *node, sn_value **results)
{
    bool can_infer = false;
    sn_status status = sn_planning_poll(planning);
    if (status == SN_OK)
        status = prepare_inference(planning, node, &can_infer);
    if (status == SN_OK && can_infer) {
        const sn_arena_mark mark = sn_arena_save(planning->host->scratch);
        status = infer_or_expand(planning, node, results);
        sn_arena_rewind(planning->host->scratch, mark);
    }
    if (status != SN_OK)
        return status;
    return is_left_to_optimizer(planning, node)
               ? sn_fold_deferred(planning, node->in, node->in_count)
               : sn_fold_or_defer(planning, node);
}

/* Constants are copied when they are first read. */
static sn_value *copy_of(copier *copy, const sn_value *value)
{
    if (!value)
        return NULL;
    if (!copy->copies[value->id]) {
        sn_value *constant =
            sn_graph_add_constant(copy->planning->graph, value->name, &value->tensor);
        if (!constant)
            return NULL;
        constant->is_lasting = value->is_lasting;
        constant->varies = value->varies;
        copy->copies[value->id] = constant;
    }
    return copy->copies[value->id];
}

static const sn_graph *decided_branch(const sn_planning *planning, const sn_node *node,
                                      const sn_value *condition)
{
    if (!planning->will_optimize || node->op != &sn_op_if)
        return NULL;
    if (!sn_is_constant(condition) || condition->tensor.type != SN_BOOL ||
        sn_count(&condition->tensor) != 1)
        return NULL;
    const bool holds = *(const unsigned char *)condition->tensor.data != 0;
    const sn_graph *branch =
        sn_attribute_find(node->attributes, holds ? "then_branch" : "else_branch")->value.graph;
    return branch->input_count == 0 && branch->output_count == node->out_count ? branch : NULL;
}

static sn_status copy_nodes(copier *copy, sn_value *const *outputs, int output_count);

static sn_status inline_branch(sn_planning *planning, const sn_graph *branch,
                               sn_value *const *captured, sn_value **results)
{
    copier inner = { planning, branch, NULL };
    inner.copies = sn_arena_array(planning->host->scratch, branch->value_count, sizeof(void *));
    if (!inner.copies)
        return sn_fail_no_memory(planning->error);
    for (int i = 0; i < branch->capture_count; i++)
        inner.copies[branch->captures[i].inner->id] = captured[branch->captures[i].slot];
    const sn_status status = copy_nodes(&inner, branch->outputs, branch->output_count);
    for (int i = 0; i < branch->output_count && status == SN_OK; i++)
        results[i] = copy_of(&inner, branch->outputs[i]);
    return status;
}

static sn_status append_copy(sn_planning *planning, const sn_node *node, sn_value *const *in,
                             sn_value **out)
{
    sn_node_spec spec = sn_node_spec_of(node);
    spec.in = in;
    spec.out = out;
    sn_node *appended = sn_graph_insert_node(planning->graph, &spec, NULL);
    return appended ? settle(planning, appended, out) : sn_fail_no_memory(planning->error);
}

static sn_status copy_node(copier *copy, const sn_node *node)
{
    sn_planning *planning = copy->planning;
    const int slot_count = node->in_count + node->capture_count;
    sn_value **in =
        sn_arena_array(planning->host->scratch, slot_count + node->out_count + 1, sizeof(void *));
    if (!in)
        return sn_fail_no_memory(planning->error);
    sn_value **out = in + slot_count;
    for (int i = 0; i < slot_count; i++)
        in[i] = copy_of(copy, node->in[i]);
    for (int i = 0; i < node->out_count; i++)
        out[i] = node->out[i] ? sn_graph_add_value(planning->graph, node->out[i]->name) : NULL;
    if (planning->arena->failed)
        return sn_fail_no_memory(planning->error);

    const sn_graph *branch = decided_branch(planning, node, in[0]);
    const sn_status status = branch ? inline_branch(planning, branch, in + node->in_count, out)
                                    : append_copy(planning, node, in, out);
    if (status == SN_OK && planning->arena->failed)
        return sn_fail_no_memory(planning->error);
    for (int i = 0; i < node->out_count; i++)
        if (node->out[i])
            copy->copies[node->out[i]->id] = out[i];
    return status;
}

static bool is_needed(const sn_node *node, const bool *needed)
{
    for (int i = 0; i < node->out_count; i++)
        if (node->out[i] && needed[node->out[i]->id])
            return true;
    return false;
}

/* A node that no output needs is never looked at, so it cannot fail. */
static sn_status copy_nodes(copier *copy, sn_value *const *outputs, int output_count)
{
    sn_arena *scratch = copy->planning->host->scratch;
    bool *needed = sn_arena_array(scratch, copy->source->value_count, sizeof *needed);
    if (!needed)
        return sn_fail_no_memory(copy->planning->error);
    for (int i = 0; i < output_count; i++)
        needed[outputs[i]->id] = true;
    for (const sn_node *node = copy->source->last; node; node = node->previous) {
        const int slot_count = is_needed(node, needed) ? node->in_count + node->capture_count : 0;
        for (int i = 0; i < slot_count; i++)
            if (node->in[i])
                needed[node->in[i]->id] = true;
    }
    sn_status status = SN_OK;
    for (const sn_node *node = copy->source->first; node && status == SN_OK; node = node->next)
        if (is_needed(node, needed))
            status = copy_node(copy, node);
    return status;
}

static sn_value *bind(copier *copy, const sn_value *input, const sn_binding *binding)
{
    if (!binding->tensor)
        return copy_of(copy, input);
    sn_value *value = sn_graph_add_value(copy->planning->graph, input->name);
    copy->copies[input->id] = value;
    if (!value || binding->known == SN_KNOWN_NOTHING)
        return value;
    value->known = binding->known;
    value->tensor = *binding->tensor;
    value->tensor.storage = NULL;
    value->tensor.data = NULL;
    if (binding->known == SN_KNOWN_DATA) {
        value->varies = true;
        value->tensor.data = sn_arena_copy(copy->planning->arena, binding->tensor->data,
                                           sn_byte_size(binding->tensor));
    }
    return value;
}

static sn_status copy_graph(copier *copy, const sn_binding *bindings, sn_value *const *outputs,
                            int output_count)
{
    sn_planning *planning = copy->planning;
    const sn_graph *source = copy->source;
    for (int i = 0; i < source->input_count; i++)
        sn_graph_add_input(planning->graph, bind(copy, source->inputs[i], bindings++));
    for (int i = 0; i < source->capture_count; i++)
        sn_graph_add_input(planning->graph, bind(copy, source->captures[i].inner, bindings++));
    if (planning->arena->failed)
        return sn_fail_no_memory(planning->error);

    sn_status status = copy_nodes(copy, outputs, output_count);
    if (status != SN_OK)
        return status;
    for (int i = 0; i < output_count; i++)
        if (!sn_graph_add_output(planning->graph, copy_of(copy, outputs[i])))
            return sn_fail_no_memory(planning->error);
    status = sn_fold_deferred(planning, planning->graph->outputs, output_count);
    sn_graph_remove_dead_nodes(planning->graph);
    return status;
}

sn_status sn_specialize(sn_planning *planning, const sn_graph *source, const sn_binding *bindings,
                        sn_value *const *outputs, int output_count)
{
    sn_arena *scratch = planning->host->scratch;
    const sn_arena_mark mark = sn_arena_save(scratch);
    copier copy = { planning, source,
                    sn_arena_array(scratch, source->value_count, sizeof(void *)) };
    planning->graph = sn_graph_create(planning->arena);
    const sn_status status = copy.copies && planning->graph
                                 ? copy_graph(&copy, bindings, outputs, output_count)
                                 : sn_fail_no_memory(planning->error);
    sn_arena_rewind(scratch, mark);
    return status;
}
