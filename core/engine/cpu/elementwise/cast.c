/* The casts at a model's edges: of pixels to floats, and of half floats to floats and back. */
#include "core/engine/cpu/schedule/lowering.h"
#include "core/engine/tensor/convert.h"

enum { CAST_WORK = 8 };

typedef struct {
    sn_view x, out; /* both without gaps, and in one order */
    int64_t count, task_size;
} cast_step;

static void cast_task(const void *state, int64_t task, const sn_thread *thread)
{
    (void)thread;
    const cast_step *step = state;
    const int64_t first = task * step->task_size;
    sn_view x = step->x, out = step->out;
    x.offset += first;
    out.offset += first;
    sn_convert_elements(out.type, sn_view_data(&out), x.type, sn_view_data(&x),
                        sn_min(step->task_size, step->count - first));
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
    /* Floats are the quickest to put in order, so that is left for later or done now. */
    if (x->tensor.type == SN_FLOAT32 || !sn_view_is_packed(&state.x, order)) {
        state.x = sn_lower_dense(lowering, x);
        order = sn_order_plain(x->tensor.rank);
    }
    state.out = sn_lower_packed_output(lowering, y, order);
    const int64_t tasks = sn_tasks_wanted(lowering->cpu, CAST_WORK * state.count);
    state.task_size = sn_round_up(sn_divide_up(state.count, tasks), SN_BLOCK);
    const sn_step step = {
        .kernel = "cast",
        .flops = state.count,
        .reads = &(sn_access){ state.x.buffer, 0 },
        .read_count = 1,
        .task = cast_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = sn_divide_up(state.count, state.task_size),
        .result = &state.out,
    };
    sn_lower_step(lowering, &step);
    return true;
}
