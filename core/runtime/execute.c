/* Running a plan, one step at a time. */
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/graph/call.h"
#include "core/runtime/nested.h"
#include "core/runtime/plan.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* Leaves only the buffers that are alive at this step open, so that a stray access is caught. */
static void poison_dead_buffers(const sn_plan *plan, int step)
{
    for (const sn_buffer *buffer = plan->schedule.buffers; buffer; buffer = buffer->next)
        if (buffer->last_step == step - 1 && buffer->first_step <= buffer->last_step)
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

static size_t scratch_stride(const sn_plan *plan)
{
    return (size_t)sn_round_up((int64_t)plan->schedule.scratch_size, SN_ALIGNMENT);
}

static size_t memory_size(const sn_plan *plan)
{
    return plan->buffer_bytes + (size_t)plan->engine->cpu.threads * scratch_stride(plan);
}

/* An input that is also an output is copied, so that the caller can go on to change it. */
static sn_status bind_input(sn_plan *plan, int index, const sn_tensor *tensor, sn_error *error)
{
    const sn_value *value = plan->graph->inputs[index];
    sn_buffer *buffer = plan->schedule.inputs[index].buffer;
    sn_tensor *late = plan->late_values[value->id];
    if (buffer)
        buffer->bytes = tensor->data;
    if (!late)
        return SN_OK;
    if (tensor->storage || plan->last_reader[value->id] == plan->schedule.step_count)
        return sn_tensor_share(tensor, plan->engine->host.allocator, late, error);
    *late = *tensor;
    return SN_OK;
}

sn_status sn_plan_begin(sn_plan *plan, const sn_binding *bindings, sn_error *error)
{
    sn_engine *engine = plan->engine;
    plan->steps_done = 0;
    plan->memory = sn_alloc(engine->host.allocator, memory_size(plan));
    if (!plan->memory)
        return sn_fail(error, SN_NO_MEMORY, "out of memory for %.4g MiB of intermediate values",
                       (double)memory_size(plan) / (1 << 20));
    if (engine->recycler.is_fresh)
        sn_prefer_huge_pages(plan->memory, memory_size(plan));
    for (sn_buffer *buffer = plan->schedule.buffers; buffer; buffer = buffer->next)
        buffer->bytes = plan->memory + buffer->offset;
    plan->space = (sn_workspace){ &engine->cpu, engine->model, plan->memory + plan->buffer_bytes,
                                  scratch_stride(plan) };
    sn_status status = SN_OK;
    for (int i = 0; i < plan->graph->input_count && status == SN_OK; i++)
        if (bindings[i].tensor)
            status = bind_input(plan, i, bindings[i].tensor, error);
    return status;
}

static void release_unread(sn_plan *plan, sn_value *const *values, int count, int step)
{
    for (int i = 0; i < count; i++) {
        sn_tensor *late = values[i] ? plan->late_values[values[i]->id] : NULL;
        if (late && plan->last_reader[values[i]->id] == step)
            sn_tensor_release(late);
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

static sn_status run_late(sn_plan *plan, sn_late_step *late)
{
    sn_engine *engine = plan->engine;
    for (int i = 0; i < late->call.out_count; i++)
        if (late->out[i])
            *late->out[i] = (sn_tensor){ 0 };
    if (sn_needs_own_plan(engine, &late->call))
        return sn_run_own_plan(plan, late);
    sn_late_step *outer = engine->current_step;
    engine->current_step = late;
    const sn_status status = sn_call_evaluate(&late->call);
    engine->current_step = outer;
    return status == SN_OK ? SN_OK : sn_call_blame(&late->call);
}

static sn_status run_operator(sn_plan *plan, const sn_step *step, sn_late_step *late,
                              sn_error *error)
{
    const int slot_count = step->node->in_count + step->node->capture_count;
    for (int i = 0; i < slot_count; i++)
        if (step->inputs[i].buffer)
            late->tensors[i].data = sn_view_data(&step->inputs[i]);
    for (int i = 0; i < step->node->out_count; i++)
        if (step->outputs[i].buffer)
            late->tensors[slot_count + i].data = sn_view_data(&step->outputs[i]);
    late->call.error = error;
    if (step->kind == SN_STEP_LATE)
        return run_late(plan, late);
    return sn_call_run(&late->call) == SN_OK ? SN_OK : sn_call_blame(&late->call);
}

sn_status sn_plan_step(sn_plan *plan, sn_error *error)
{
    const int index = plan->steps_done;
    const sn_step *step = &plan->schedule.steps[index];
    sn_status status = sn_engine_check_in(plan->engine, error);
    if (status != SN_OK)
        return status;
    if (index > 0)
        release_after(plan, index - 1);
    poison_dead_buffers(plan, index);
    if (step->kind == SN_STEP_TUNED) {
        step->run(step->state, &plan->space);
        status = sn_engine_check_in(plan->engine, error); /* it may have left tasks out */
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
    if (!view->buffer && plan->late_values[value->id])
        return *plan->late_values[value->id];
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
        if (plan->late_values[id])
            sn_tensor_release(plan->late_values[id]);
    sn_free(plan->engine->host.allocator, plan->memory, memory_size(plan));
    plan->memory = NULL;
}
