/* Making plans, and keeping the last few. */
#include "core/engine/runtime/plan.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/engine/graph/call.h"
#include "core/engine/runtime/placement.h"

enum { PLANS_KEPT = 8 };

static void destroy_plan(sn_plan *plan)
{
    sn_plan_end(plan);
    for (int i = 0; plan->calls && i < plan->schedule.step_count; i++)
        if (plan->calls[i])
            sn_plan_cache_clear(&plan->calls[i]->plans);
    for (int i = 0; i < plan->folded_count; i++)
        sn_tensor_release(&plan->folded[i]);
    sn_arena_clear(&plan->arena);
    sn_free(plan->arena.allocator, plan, sizeof *plan);
}

void sn_plan_cache_clear(sn_plan_cache *cache)
{
    while (cache->newest) {
        sn_plan *plan = cache->newest;
        cache->newest = plan->older;
        destroy_plan(plan);
    }
}

sn_binding sn_binding_of(const sn_tensor *tensor)
{
    const bool has_shape = tensor && tensor->type != SN_SEQUENCE && tensor->type != SN_NONE;
    return (sn_binding){ has_shape ? SN_KNOWN_SHAPE : SN_KNOWN_NOTHING, tensor };
}

static bool same_binding(const sn_binding *a, const sn_binding *b)
{
    if (!a->tensor || !b->tensor)
        return !a->tensor && !b->tensor;
    if (a->known != b->known)
        return false;
    if (a->known == SN_KNOWN_NOTHING)
        return true;
    if (a->tensor->type != b->tensor->type || !sn_same_shape(a->tensor, b->tensor))
        return false;
    const size_t size = a->known == SN_KNOWN_DATA ? sn_byte_size(a->tensor) : 0;
    return size == 0 || memcmp(a->tensor->data, b->tensor->data, size) == 0;
}

static bool fits(const sn_plan *plan, const sn_plan_request *request)
{
    if (plan->source != request->graph)
        return false;
    for (int i = 0; i < plan->graph->input_count; i++)
        if (!same_binding(&plan->bindings[i], &request->bindings[i]))
            return false;
    return true;
}

static sn_status schedule(sn_plan *plan, const sn_plan_request *request, sn_error *error)
{
    sn_engine *engine = plan->engine;
    const bool is_tuned = engine->backend != SN_BACKEND_REFERENCE;
    sn_planning planning = {
        .model = engine->model,
        .arena = &plan->arena,
        .host = &engine->host,
        .error = error,
        .will_optimize = is_tuned,
        .uses_bf16 = engine->precision == SN_PRECISION_BF16,
    };
    sn_lock_acquire(&engine->model->store.lock);
    sn_status status = sn_specialize(&planning, request->graph, request->bindings, request->outputs,
                                     request->output_count);
    if (status == SN_OK && is_tuned)
        status = sn_optimize(&planning);
    if (status == SN_OK)
        status = sn_lower(&planning, is_tuned ? &engine->cpu : NULL, &plan->schedule);
    sn_lock_release(&engine->model->store.lock);
    plan->graph = planning.graph;
    plan->rewrites = planning.rewrites;
    plan->rewrite_count = planning.rewrite_count;
    plan->folded = planning.folded;
    plan->folded_count = planning.folded_count;
    return status;
}

/* The tensor that a call sees for one slot: one that stands in for a view, or a dynamic value's. */
static sn_tensor *slot_tensor(sn_plan *plan, const sn_value *value, const sn_view *view,
                              sn_tensor *stand_in)
{
    if (!value)
        return NULL;
    if (view->buffer || sn_is_constant(value)) {
        *stand_in = value->tensor;
        return stand_in;
    }
    if (!plan->dynamic_values[value->id])
        plan->dynamic_values[value->id] = sn_arena_alloc(&plan->arena, sizeof(sn_tensor));
    return plan->dynamic_values[value->id];
}

static sn_operator_call *prepare_call(sn_plan *plan, int index)
{
    const sn_step *step = &plan->schedule.steps[index];
    const sn_node *node = step->node;
    const int slot_count = node->in_count + node->capture_count;
    sn_operator_call *prepared = sn_arena_alloc(&plan->arena, sizeof *prepared);
    sn_tensor *tensors =
        sn_arena_array(&plan->arena, slot_count + node->out_count, sizeof *tensors);
    if (!prepared || !tensors ||
        !sn_call_open(&prepared->call, node, &plan->arena, &prepared->in, &prepared->out))
        return NULL;
    prepared->call.host = &plan->engine->host;
    prepared->tensors = tensors;
    for (int i = 0; i < slot_count; i++) {
        prepared->in[i] = slot_tensor(plan, node->in[i], &step->inputs[i], &tensors[i]);
        if (node->in[i])
            plan->last_reader[node->in[i]->id] = index;
    }
    for (int i = 0; i < node->out_count; i++) {
        prepared->out[i] =
            slot_tensor(plan, node->out[i], &step->outputs[i], &tensors[slot_count + i]);
        if (node->out[i])
            plan->last_reader[node->out[i]->id] = index;
    }
    return prepared;
}

static bool prepare_runs(sn_plan *plan, const sn_plan_request *request)
{
    const sn_graph *graph = plan->graph;
    const sn_schedule *schedule = &plan->schedule;
    plan->bindings = sn_arena_array(&plan->arena, graph->input_count, sizeof *plan->bindings);
    plan->calls = sn_arena_array(&plan->arena, schedule->step_count, sizeof(void *));
    plan->last_reader = sn_arena_array(&plan->arena, graph->value_count, sizeof(int));
    plan->dynamic_values = sn_arena_array(&plan->arena, graph->value_count, sizeof(void *));
    if (plan->arena.failed)
        return false;

    sn_tensor unused;
    for (int i = 0; i < graph->input_count; i++) {
        const sn_binding *binding = &request->bindings[i];
        plan->bindings[i].known = binding->known;
        plan->bindings[i].tensor = binding->tensor ? &graph->inputs[i]->tensor : NULL;
        slot_tensor(plan, graph->inputs[i], &schedule->inputs[i], &unused);
    }
    for (int i = 0; i < schedule->step_count; i++)
        if (schedule->steps[i].kind != SN_STEP_TUNED)
            plan->calls[i] = prepare_call(plan, i);
    for (int i = 0; i < graph->output_count; i++)
        plan->last_reader[graph->outputs[i]->id] = schedule->step_count;

    sn_arena *scratch = &plan->engine->scratch;
    const sn_arena_mark mark = sn_arena_save(scratch);
    const size_t most_slot_bytes =
        plan->engine->cpu.threads > 1 ? sn_engine_ample_bytes(plan->engine) : 0;
    const bool is_placed =
        sn_place_buffers(schedule->buffers, most_slot_bytes, scratch, &plan->buffer_bytes);
    sn_arena_rewind(scratch, mark);
    return is_placed && !plan->arena.failed;
}

static sn_status create_plan(sn_engine *engine, const sn_plan_request *request, sn_plan **out,
                             sn_error *error)
{
    sn_plan *plan = sn_alloc_zeroed(engine->host.allocator, sizeof *plan);
    if (!plan)
        return sn_fail_no_memory(error);
    plan->engine = engine;
    plan->arena.allocator = engine->host.allocator;
    plan->source = request->graph;
    sn_status status = schedule(plan, request, error);
    if (status == SN_OK && !prepare_runs(plan, request))
        status = sn_fail_no_memory(error);
    if (status != SN_OK)
        destroy_plan(plan);
    *out = status == SN_OK ? plan : NULL;
    return status;
}

sn_status sn_plan_get(sn_engine *engine, sn_plan_cache *cache, const sn_plan_request *request,
                      sn_plan **out, sn_error *error)
{
    sn_plan **link = &cache->newest;
    for (int age = 1; *link && !fits(*link, request); age++) {
        if (age == PLANS_KEPT) {
            destroy_plan(*link);
            *link = NULL;
        } else {
            link = &(*link)->older;
        }
    }
    *out = *link;
    if (*out)
        *link = (*out)->older;
    const sn_status status = *out ? SN_OK : create_plan(engine, request, out, error);
    if (!*out)
        return status;
    (*out)->older = cache->newest;
    cache->newest = *out;
    return SN_OK;
}
