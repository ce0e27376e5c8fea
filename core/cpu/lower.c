#include "core/base/memory.h"
#include "core/cpu/schedule.h"
#include "core/graph/call.h"

static sn_status late_view(sn_planning *planning, sn_value *value, sn_view *view)
{
    if (!sn_is_constant(value) || value->tensor.type == SN_SEQUENCE ||
        value->tensor.type == SN_NONE)
        return SN_OK;
    const sn_status status = sn_model_align(planning->model, value, planning->error);
    *view = sn_view_packed(&value->tensor, sn_order_plain(value->tensor.rank));
    view->buffer = sn_arena_alloc(planning->arena, sizeof *view->buffer);
    if (!view->buffer)
        return sn_fail_no_memory(planning->error);
    *view->buffer = (sn_buffer){ .kind = SN_BUFFER_CONSTANT, .bytes = value->tensor.data };
    return status;
}

sn_status sn_lower(sn_planning *planning, const sn_cpu *cpu, sn_schedule *out)
{
    (void)cpu;
    const sn_graph *graph = planning->graph;
    sn_arena *arena = planning->arena;
    out->inputs = sn_arena_array(arena, graph->input_count, sizeof(sn_view));
    out->outputs = sn_arena_array(arena, graph->output_count, sizeof(sn_view));
    sn_status status = SN_OK;
    for (const sn_node *node = graph->first; node && status == SN_OK; node = node->next) {
        const int slot_count = node->in_count + node->capture_count;
        sn_view *views = sn_arena_array(arena, slot_count + node->out_count, sizeof *views);
        out->steps = sn_arena_grow(arena, out->steps, out->step_count, sizeof *out->steps);
        if (arena->failed)
            return sn_fail_no_memory(planning->error);
        for (int i = 0; i < slot_count && status == SN_OK; i++)
            status = late_view(planning, node->in[i], &views[i]);
        out->steps[out->step_count++] = (sn_step){ .kind = SN_STEP_LATE,
                                                   .node = node,
                                                   .ops = node->ops,
                                                   .kernel = "plain",
                                                   .inputs = views,
                                                   .outputs = views + slot_count };
    }
    if (arena->failed)
        return sn_fail_no_memory(planning->error);
    for (int i = 0; i < graph->output_count && status == SN_OK; i++)
        status = late_view(planning, graph->outputs[i], &out->outputs[i]);
    return status;
}

bool sn_has_heavy_kernel(const sn_op *op)
{
    (void)op;
    return false;
}
