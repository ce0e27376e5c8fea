/* The casts at a model's edges: of pixels to floats, and of half floats to floats and back. */
#include "core/cpu/lowering.h"
#include "core/tensor/convert.h"

enum { CAST_WORK = 8 };

typedef struct {
    sn_view x, out; /* both without gaps, and in one order */
    int64_t count, task_size;
} cast_step;

static void cast_task(const void *context, int64_t task, int thread)
{
    (void)thread;
    const sn_step_run *run = context;
    const cast_step *step = run->state;
    const int64_t first = task * step->task_size;
    sn_view x = step->x, out = step->out;
    x.offset += first;
    out.offset += first;
    sn_convert_elements(out.type, sn_view_data(&out), x.type, sn_view_data(&x),
                        sn_min(step->task_size, step->count - first));
}

static void run_cast(const void *state, const sn_workspace *space)
{
    const cast_step *step = state;
    sn_run_tasks(space, sn_divide_up(step->count, step->task_size), cast_task, state);
}

/* Flushing denormals changes the result of none of these. */
static bool is_tuned(sn_type from, sn_type to)
{
    if (to == SN_FLOAT16)
        return from == SN_FLOAT32;
    return to == SN_FLOAT32 &&
           (from == SN_FLOAT16 || from == SN_BFLOAT16 || from == SN_UINT8 || from == SN_INT8);
}

bool sn_lower_cast(sn_lowering *lowering)
{
    const sn_value *x = lowering->node->in[0], *y = lowering->node->out[0];
    if (!y || !is_tuned(x->tensor.type, y->tensor.type) || sn_count(&y->tensor) == 0)
        return false;
    cast_step state = { .x = sn_lower_input(lowering, x), .count = sn_count(&y->tensor) };
    sn_axis_order order = sn_order_of(&state.x);
    const sn_view in_order = sn_view_permute(&state.x, order);
    /* Floats are the quickest to put in order, so that is left for later or done now. */
    if (x->tensor.type == SN_FLOAT32 || !sn_view_is_dense(&in_order)) {
        state.x = sn_lower_dense(lowering, x);
        order = sn_order_plain(x->tensor.rank);
    }
    state.out = sn_lower_temporary(lowering, &y->tensor, order);
    sn_lower_set_view(lowering, y, &state.out);
    const int64_t tasks = sn_tasks_wanted(lowering->cpu, CAST_WORK * state.count);
    state.task_size = sn_round_up(sn_divide_up(state.count, tasks), SN_BLOCK);
    sn_step *step = sn_lower_step(lowering, "cast", run_cast, &state, sizeof state);
    sn_lower_touch(lowering, state.x.buffer);
    sn_lower_finish(lowering, step, &state.out, state.count);
    return true;
}
