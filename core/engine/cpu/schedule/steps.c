/* Appending steps to the schedule. */
#include "core/engine/cpu/schedule/lowering.h"

/* Below this much work, handing a task to another thread costs more than it saves. */
enum { LEAST_TASK_WORK = 1 << 16, TASKS_PER_THREAD = 8, BLAS_TASKS = 8 };
/* A run can be stopped only between tasks. */
enum { MOST_TASK_WORK = 1 << 28 };

int64_t sn_tasks_wanted(const sn_cpu *cpu, int64_t work)
{
    int64_t most = cpu->threads > 1 ? (int64_t)TASKS_PER_THREAD * cpu->threads : 1;
    /* OpenBLAS may round differently for other block sizes, so those ignore the thread count. */
    if (cpu->blas)
        most = BLAS_TASKS;
    return sn_clamp(work / LEAST_TASK_WORK, 1, sn_max(most, work / MOST_TASK_WORK));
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

static void append_step(sn_lowering *lowering, sn_step step)
{
    sn_schedule *schedule = lowering->schedule;
    sn_step *steps =
        sn_arena_grow(lowering->arena, schedule->steps, schedule->step_count, sizeof *steps);
    if (!steps || lowering->arena->failed)
        return;
    step.node = lowering->node;
    step.ops = lowering->node ? lowering->node->ops : "Output";
    schedule->steps = steps;
    steps[schedule->step_count++] = step;
}

static const sn_access *copy_accesses(sn_arena *arena, const sn_access *accesses, int count)
{
    return count > 0 ? sn_arena_copy(arena, accesses, (size_t)count * sizeof *accesses) : NULL;
}

void sn_lower_step(sn_lowering *lowering, const sn_step *step)
{
    sn_arena *arena = lowering->arena;
    sn_step own = *step;
    const sn_access result = { own.result ? own.result->buffer : NULL, own.bands.line_bytes };
    if (own.write_count == 0) {
        own.writes = &result;
        own.write_count = 1;
    }
    if (own.result && !own.value) {
        own.value = lowering->node->out[0];
        own.parameters = count_parameters(lowering->node);
    }
    own.kind = SN_STEP_TUNED;
    own.state = sn_arena_copy(arena, own.state, own.state_size);
    own.reads = copy_accesses(arena, own.reads, own.read_count);
    own.writes = copy_accesses(arena, own.writes, own.write_count);
    own.result = own.result ? sn_arena_copy(arena, own.result, sizeof *own.result) : NULL;
    arena->failed |= (uint64_t)own.scratch_bytes > SIZE_MAX / 4 / SN_MAX_THREADS;
    append_step(lowering, own);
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

void sn_lower_operator(sn_lowering *lowering, bool is_dynamic)
{
    const sn_node *node = lowering->node;
    const int slot_count = node->in_count + node->capture_count;
    const int view_count = slot_count + node->out_count;
    sn_view *views = sn_arena_array(lowering->arena, view_count, sizeof *views);
    sn_access *accesses = sn_arena_array(lowering->arena, view_count, sizeof *accesses);
    if (!views || !accesses)
        return;
    for (int i = 0; i < slot_count; i++)
        if (node->in[i])
            views[i] = sn_lower_dense(lowering, node->in[i]);
    for (int i = 0; i < node->out_count && !is_dynamic; i++)
        if (node->out[i])
            views[slot_count + i] = sn_lower_packed_output(
                lowering, node->out[i], sn_order_plain(node->out[i]->tensor.rank));
    for (int i = 0; i < view_count; i++)
        accesses[i].buffer = views[i].buffer;
    const sn_step step = {
        .kind = is_dynamic ? SN_STEP_DYNAMIC : SN_STEP_PLAIN,
        .kernel = is_dynamic && lowering->cpu ? "dynamic" : "plain",
        .flops = count_flops(&lowering->call),
        .parameters = count_parameters(node),
        .reads = accesses,
        .read_count = slot_count,
        .writes = accesses + slot_count,
        .write_count = node->out_count,
        .inputs = views,
        .outputs = views + slot_count,
    };
    append_step(lowering, step);
}
