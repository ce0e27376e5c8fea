/* Appending steps to the schedule, and keeping track of when each buffer is alive. */
#include "core/cpu/lowering.h"

/* Below this much work, handing a task to another thread costs more than it saves. */
enum { LEAST_TASK_WORK = 1 << 16, TASKS_PER_THREAD = 8, BLAS_TASKS = 8 };
/* A run can be stopped only between tasks. */
enum { MOST_TASK_WORK = 1 << 28 };

int64_t sn_tasks_wanted(const sn_cpu *cpu, int64_t work)
{
    int64_t most = cpu->threads > 1 ? (int64_t)TASKS_PER_THREAD * cpu->threads : 1;
    /* OpenBLAS may round differently for other block sizes, so those ignore the thread count. */
    if (cpu->sgemm)
        most = BLAS_TASKS;
    return sn_clamp(work / LEAST_TASK_WORK, 1, sn_max(most, work / MOST_TASK_WORK));
}

static sn_step *append_step(sn_lowering *lowering, sn_step_kind kind, const char *kernel)
{
    sn_schedule *schedule = lowering->schedule;
    sn_step *steps =
        sn_arena_grow(lowering->arena, schedule->steps, schedule->step_count, sizeof *steps);
    if (!steps)
        return &lowering->spare_step;
    schedule->steps = steps;
    sn_step *step = &steps[schedule->step_count++];
    *step = (sn_step){ .kind = kind, .node = lowering->node, .kernel = kernel };
    step->ops = lowering->node ? lowering->node->ops : "Output";
    return step;
}

sn_step *sn_lower_step(sn_lowering *lowering, const char *kernel, sn_step_fn *run,
                       const void *state, size_t state_size)
{
    sn_step *step = append_step(lowering, SN_STEP_TUNED, kernel);
    step->run = run;
    step->state = sn_arena_copy(lowering->arena, state, state_size);
    return step;
}

void sn_lower_touch(sn_lowering *lowering, sn_buffer *buffer)
{
    if (!buffer)
        return;
    const int step = lowering->schedule->step_count - 1;
    buffer->first_step = (int)sn_min(buffer->first_step, step);
    buffer->last_step = step;
}

/* Constants that only give a shape or an axis are not parameters. */
static int64_t count_parameters(const sn_node *node)
{
    int64_t count = 0;
    for (int i = 0; i < node->in_count; i++) {
        const bool gives_shape = sn_decides_shape(node, i);
        if (sn_is_constant(node->in[i]) && !gives_shape && !node->in[i]->varies)
            count += sn_tensor_count(&node->in[i]->tensor);
    }
    return count;
}

void sn_lower_finish(sn_lowering *lowering, sn_step *step, const sn_view *view, int64_t flops)
{
    step->value = lowering->node->out[0];
    step->result = sn_arena_copy(lowering->arena, view, sizeof *view);
    step->flops = flops;
    step->parameters = count_parameters(lowering->node);
    sn_lower_touch(lowering, view->buffer);
}

void sn_lower_need_scratch(sn_lowering *lowering, int64_t bytes)
{
    sn_schedule *schedule = lowering->schedule;
    if ((uint64_t)bytes > SIZE_MAX / 4 / SN_MAX_THREADS)
        lowering->arena->failed = true;
    else if ((size_t)bytes > schedule->scratch_size)
        schedule->scratch_size = (size_t)bytes;
}

static int64_t count_flops(const sn_call *call)
{
    const sn_op *op = call->node->op;
    if (!sn_node_is_static(call->node) || (op->flags & SN_OP_RESHAPES))
        return 0;
    if (op->flops)
        return op->flops(call);
    return call->out_count > 0 && call->out[0] ? sn_count(call->out[0]) : 0;
}

void sn_lower_operator(sn_lowering *lowering, bool is_late)
{
    const sn_node *node = lowering->node;
    const int slot_count = node->in_count + node->capture_count;
    sn_view *views = sn_arena_array(lowering->arena, slot_count + node->out_count, sizeof *views);
    if (!views)
        return;
    for (int i = 0; i < slot_count; i++)
        if (node->in[i])
            views[i] = sn_lower_dense(lowering, node->in[i]);
    for (int i = 0; i < node->out_count && !is_late; i++) {
        const sn_value *out = node->out[i];
        if (!out)
            continue;
        views[slot_count + i] =
            sn_lower_temporary(lowering, &out->tensor, sn_order_plain(out->tensor.rank));
        sn_lower_set_view(lowering, out, &views[slot_count + i]);
    }
    sn_step *step = append_step(lowering, is_late ? SN_STEP_LATE : SN_STEP_PLAIN,
                                is_late && lowering->cpu ? "late" : "plain");
    step->inputs = views;
    step->outputs = views + slot_count;
    step->flops = count_flops(&lowering->call);
    step->parameters = count_parameters(node);
    for (int i = 0; i < slot_count + node->out_count; i++)
        sn_lower_touch(lowering, views[i].buffer);
}
