#include "core/engine/runtime/nested.h"

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/engine/graph/call.h"

/* On success the caller must release `outputs`. */
static sn_status run_whole(sn_engine *engine, sn_plan_cache *cache, const sn_graph *graph,
                           const sn_binding *bindings, sn_tensor *outputs, sn_error *error)
{
    const sn_plan_request request = { graph, bindings, graph->outputs, graph->output_count };
    sn_plan *plan = NULL;
    sn_status status = sn_plan_get(engine, cache, &request, &plan, error);
    if (status != SN_OK)
        return status;
    status = sn_plan_begin(plan, bindings, error);
    while (status == SN_OK && plan->steps_done < plan->schedule.step_count)
        status = sn_plan_step(plan, error);

    int shared = 0;
    for (; shared < graph->output_count && status == SN_OK; shared++) {
        const sn_tensor output = sn_plan_output(plan, shared);
        status = sn_tensor_share(&output, engine->host.allocator, &outputs[shared], error);
    }
    for (int i = 0; i < shared && status != SN_OK; i++)
        sn_tensor_release(&outputs[i]);
    sn_plan_end(plan);
    return status;
}

sn_status sn_run_subgraph(sn_call *call, const sn_graph *graph, const sn_tensor *inputs,
                          sn_tensor *outputs)
{
    sn_engine *engine = (sn_engine *)call->host;
    const sn_arena_mark mark = sn_arena_save(&engine->scratch);
    sn_binding *bindings =
        sn_scratch(call, graph->input_count + graph->capture_count, sizeof *bindings);
    if (!bindings)
        return SN_NO_MEMORY;
    for (int i = 0; i < graph->input_count; i++)
        bindings[i] = sn_binding_of(&inputs[i]);
    for (int i = 0; i < graph->capture_count; i++)
        bindings[graph->input_count + i] =
            sn_binding_of(call->in[call->in_count + graph->captures[i].slot]);
    const sn_status status =
        run_whole(engine, &engine->current_step->plans, graph, bindings, outputs, call->error);
    sn_arena_rewind(&engine->scratch, mark);
    return status;
}

bool sn_needs_own_plan(const sn_engine *engine, const sn_call *call)
{
    const sn_op *op = call->node->op;
    return op->expand || (engine->backend != SN_BACKEND_REFERENCE && sn_is_worth_planning(call));
}

/* Constants stay constants, so that weights are packed once. The other slots become inputs. */
static sn_value *lone_input(sn_graph *graph, const sn_value *outer)
{
    if (!outer)
        return NULL;
    sn_value *value = sn_is_constant(outer) ? sn_graph_add_constant(graph, "", &outer->tensor)
                                            : sn_graph_add_value(graph, "");
    if (!value)
        return NULL;
    value->is_lasting = outer->is_lasting;
    value->varies = outer->varies;
    if (!sn_is_constant(outer))
        sn_graph_add_input(graph, value);
    return value;
}

static sn_graph *lone_graph(sn_arena *arena, const sn_node *node)
{
    sn_graph *graph = sn_graph_create(arena);
    sn_value **in = sn_arena_array(arena, node->in_count + node->out_count, sizeof(void *));
    if (!graph || !in)
        return NULL;
    sn_value **out = in + node->in_count;
    for (int i = 0; i < node->in_count; i++)
        in[i] = lone_input(graph, node->in[i]);
    for (int i = 0; i < node->out_count; i++) {
        out[i] = node->out[i] ? sn_graph_add_value(graph, node->out[i]->name) : NULL;
        if (out[i])
            sn_graph_add_output(graph, out[i]);
    }
    sn_node_spec spec = sn_node_spec_of(node);
    spec.in = in;
    spec.out = out;
    sn_graph_insert_node(graph, &spec, NULL);
    return arena->failed ? NULL : graph;
}

static sn_status run_lone_node(sn_engine *engine, sn_operator_call *prepared)
{
    sn_call *call = &prepared->call;
    const sn_node *node = call->node;
    sn_binding *bindings = sn_scratch(call, node->in_count, sizeof *bindings);
    sn_tensor *outputs = sn_scratch(call, node->out_count, sizeof *outputs);
    if (!bindings || !outputs)
        return SN_NO_MEMORY;
    for (int i = 0, bound = 0; i < node->in_count; i++) {
        if (!node->in[i] || sn_is_constant(node->in[i]))
            continue;
        const bool decides_shape = sn_decides_shape(node, i);
        bindings[bound++] =
            (sn_binding){ decides_shape ? SN_KNOWN_DATA : SN_KNOWN_SHAPE, call->in[i] };
    }
    const sn_status status =
        run_whole(engine, &prepared->plans, prepared->lone_node, bindings, outputs, call->error);
    for (int i = 0; i < node->out_count && status == SN_OK; i++)
        if (call->out[i])
            *call->out[i] = *outputs++;
    return status;
}

sn_status sn_run_own_plan(sn_plan *plan, sn_operator_call *prepared)
{
    sn_engine *engine = plan->engine;
    /* This refuses sequences, for which the node would be dynamic in its own plan too. */
    if (sn_call_infer(&prepared->call) != SN_OK)
        return sn_call_blame(&prepared->call);
    if (!prepared->lone_node) {
        plan->arena.failed = false;
        prepared->lone_node = lone_graph(&plan->arena, prepared->call.node);
    }
    if (!prepared->lone_node)
        return sn_fail_no_memory(prepared->call.error);
    const sn_arena_mark mark = sn_arena_save(&engine->scratch);
    const sn_status status = run_lone_node(engine, prepared);
    sn_arena_rewind(&engine->scratch, mark);
    return status;
}
