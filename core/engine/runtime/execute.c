/* Running a plan, one step at a time. */
#include "core/base/memory.h"
#include "core/base/poison.h"
#include "core/engine/graph/call.h"
#include "core/engine/runtime/nested.h"
#include "core/engine/runtime/plan.h"

#ifdef SN_POISONS_MEMORY
/* Leaves only the buffers that are alive at this step open, so that a stray access is caught. */
static void poison_dead_buffers(const sn_plan *plan, int step)
{
    for (const sn_buffer *buffer = plan->schedule.buffers; buffer; buffer = buffer->next)
        if (!buffer->donor && buffer->last_step == step - 1 &&
            buffer->first_step <= buffer->last_step)
            ASAN_POISON_MEMORY_REGION(buffer->bytes, buffer->size);
    if (step == 0)
        ASAN_POISON_MEMORY_REGION(plan->memory, plan->buffer_bytes);
    for (const sn_buffer *buffer = plan->schedule.buffers; buffer; buffer = buffer->next)
        if (buffer->first_step == step)
            ASAN_UNPOISON_MEMORY_REGION(buffer->bytes, buffer->size);
}
#else
static void poison_dead_buffers(const sn_plan *plan, int step)
{
    (void)plan;
    (void)step;
}
#endif

static size_t needed_size(const sn_plan *plan)
{
    return plan->buffer_bytes + (size_t)plan->engine->cpu.threads * plan->schedule.scratch_size;
}

/* All but a small run's memory is whole huge pages, as faulting in small ones would take a sixth of
 * a light model's first run. The waste counts against the limit, so a tight one goes without. */
static size_t page_size(const sn_plan *plan)
{
    enum { FEWEST_PAGES_ALLOWED = 128 };
    const bool has_room = plan->engine->recycler.limit >= FEWEST_PAGES_ALLOWED * SN_HUGE_PAGE;
    return has_room && needed_size(plan) >= SN_HUGE_PAGE / 2 ? SN_HUGE_PAGE : 1;
}

static size_t memory_size(const sn_plan *plan)
{
    return needed_size(plan) + (0 - needed_size(plan)) % page_size(plan);
}

/* With room to start at a page. */
static size_t block_size(const sn_plan *plan)
{
    return memory_size(plan) + page_size(plan) - 1;
}

/* An input that is also an output is copied, so that the caller can go on to change it. */
static sn_status bind_input(sn_plan *plan, int index, const sn_tensor *tensor, sn_error *error)
{
    const sn_value *value = plan->graph->inputs[index];
    sn_buffer *buffer = plan->schedule.inputs[index].buffer;
    sn_tensor *dynamic = plan->dynamic_values[value->id];
    if (buffer)
        buffer->bytes = tensor->data;
    if (!dynamic)
        return SN_OK;
    if (tensor->storage || plan->last_reader[value->id] == plan->schedule.step_count)
        return sn_tensor_share(tensor, plan->engine->host.allocator, dynamic, error);
    *dynamic = *tensor;
    return SN_OK;
}

sn_status sn_plan_begin(sn_plan *plan, const sn_binding *bindings, sn_error *error)
{
    sn_engine *engine = plan->engine;
    plan->steps_done = 0;
    plan->block = sn_alloc(engine->host.allocator, block_size(plan));
    if (!plan->block)
        return sn_fail(error, SN_NO_MEMORY, "out of memory for %.4g MiB of intermediate values",
                       (double)needed_size(plan) / (1 << 20));
    plan->memory = plan->block + (0 - (uintptr_t)plan->block) % page_size(plan);
    if (engine->recycler.is_fresh)
        sn_prefer_huge_pages(plan->memory, memory_size(plan));
    for (sn_buffer *buffer = plan->schedule.buffers; buffer; buffer = buffer->next)
        buffer->bytes = plan->memory + (buffer->donor ? buffer->donor : buffer)->offset;
    plan->space = (sn_workspace){ &engine->cpu, plan->memory + plan->buffer_bytes,
                                  plan->schedule.scratch_size };
    sn_status status = SN_OK;
    for (int i = 0; i < plan->graph->input_count && status == SN_OK; i++)
        if (bindings[i].tensor)
            status = bind_input(plan, i, bindings[i].tensor, error);
    return status;
}

static void release_unread(sn_plan *plan, sn_value *const *values, int count, int step)
{
    for (int i = 0; i < count; i++) {
        sn_tensor *dynamic = values[i] ? plan->dynamic_values[values[i]->id] : NULL;
        if (dynamic && plan->last_reader[values[i]->id] == step)
            sn_tensor_release(dynamic);
    }
}

/* Done just before the next step, so that a step's outputs can be looked at after it. */
static void release_after(sn_plan *plan, int step)
{
    const sn_node *node = plan->schedule.steps[step].node;
    if (!plan->calls[step])
        return;
    release_unread(plan, node->in, node->in_count + node->capture_count, step);
    release_unread(plan, node->out, node->out_count, step);
}

static sn_status run_dynamic(sn_plan *plan, sn_operator_call *prepared)
{
    sn_engine *engine = plan->engine;
    for (int i = 0; i < prepared->call.out_count; i++)
        if (prepared->out[i])
            *prepared->out[i] = (sn_tensor){ 0 };
    if (sn_needs_own_plan(engine, &prepared->call))
        return sn_run_own_plan(plan, prepared);
    sn_operator_call *outer = engine->current_step;
    engine->current_step = prepared;
    const sn_status status = sn_call_evaluate(&prepared->call);
    engine->current_step = outer;
    return status == SN_OK ? SN_OK : sn_call_blame(&prepared->call);
}

static sn_status run_operator(sn_plan *plan, const sn_step *step, sn_operator_call *prepared,
                              sn_error *error)
{
    const int slot_count = step->node->in_count + step->node->capture_count;
    for (int i = 0; i < slot_count; i++)
        if (step->inputs[i].buffer)
            prepared->tensors[i].data = sn_view_data(&step->inputs[i]);
    for (int i = 0; i < step->node->out_count; i++)
        if (step->outputs[i].buffer)
            prepared->tensors[slot_count + i].data = sn_view_data(&step->outputs[i]);
    prepared->call.error = error;
    if (step->kind == SN_STEP_DYNAMIC)
        return run_dynamic(plan, prepared);
    return sn_call_run(&prepared->call) == SN_OK ? SN_OK : sn_call_blame(&prepared->call);
}

sn_status sn_plan_step(sn_plan *plan, sn_error *error)
{
    const int index = plan->steps_done;
    const sn_step *step = &plan->schedule.steps[index];
    sn_status status = sn_engine_poll(plan->engine, error);
    if (status != SN_OK)
        return status;
    if (index > 0)
        release_after(plan, index - 1);
    poison_dead_buffers(plan, index);
    if (step->kind == SN_STEP_TUNED) {
        sn_run_step(step, &plan->space);
        if (step->spent)
            sn_model_pass_over(plan->engine->model, step->spent->size, SN_PACKING_INTERVAL,
                               &plan->spent_bytes);
        status = sn_engine_poll(plan->engine, error); /* it may have left tasks out */
    } else {
        status = run_operator(plan, step, plan->calls[index], error);
    }
    plan->steps_done += status == SN_OK;
    return status;
}

sn_tensor sn_plan_output(const sn_plan *plan, int index)
{
    const sn_value *value = plan->graph->outputs[index];
    const sn_view *view = &plan->schedule.outputs[index];
    if (!view->buffer && plan->dynamic_values[value->id])
        return *plan->dynamic_values[value->id];
    sn_tensor output = value->tensor;
    if (view->buffer)
        output.data = sn_view_data(view);
    return output;
}

void sn_plan_end(sn_plan *plan)
{
    if (!plan->memory)
        return;
    for (int id = 0; id < plan->graph->value_count; id++)
        if (plan->dynamic_values[id])
            sn_tensor_release(plan->dynamic_values[id]);
    sn_free(plan->engine->host.allocator, plan->block, block_size(plan));
    plan->block = plan->memory = NULL;
}
