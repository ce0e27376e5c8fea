/* DynamicQuantizeLinear: the range of each part of the input, then the scale and zero point of the
 * whole, and then a formula. */
#include <math.h>

#include "core/engine/cpu/elementwise/program.h"

enum { RANGE_WORK = 4 };
enum { SCALE, ZERO, PARAMETERS };

typedef struct {
    sn_view x; /* without gaps */
    int64_t count, part_size, part_count;
    sn_buffer *ranges, *parameters;
    sn_view scale, zero; /* the node's other outputs, if they are wanted */
} range_step;

static void find_range(const void *state, int64_t part, const sn_thread *thread)
{
    const range_step *step = state;
    const int64_t first = part * step->part_size;
    float *range = (float *)step->ranges->bytes + 2 * part;
    range[0] = range[1] = 0;
    thread->kernels->widen_range(sn_view_floats(&step->x) + first,
                                 sn_min(step->part_size, step->count - first), range);
}

static void choose_parameters(const void *state, int64_t task, const sn_thread *thread)
{
    (void)task;
    const range_step *step = state;
    float range[2] = { 0 }, *parameters = (float *)step->parameters->bytes;
    thread->kernels->widen_range((const float *)step->ranges->bytes, 2 * step->part_count, range);
    parameters[SCALE] = range[1] > range[0] ? (range[1] - range[0]) / UINT8_MAX : 1;
    parameters[ZERO] = fminf(rintf(-range[0] / parameters[SCALE]), UINT8_MAX);
    if (step->scale.buffer)
        *sn_view_floats(&step->scale) = parameters[SCALE];
    if (step->zero.buffer)
        *(uint8_t *)sn_view_data(&step->zero) = (uint8_t)parameters[ZERO];
}

static sn_view scalar_output(sn_lowering *lowering, const sn_node *node, int index)
{
    if (index >= node->out_count || !node->out[index])
        return (sn_view){ 0 };
    return sn_lower_packed_output(lowering, node->out[index], sn_order_plain(0));
}

static void lower_range(sn_lowering *lowering, range_step *state)
{
    const int64_t tasks = sn_tasks_wanted(lowering->cpu, RANGE_WORK * state->count);
    state->part_size = sn_divide_up(state->count, tasks);
    state->part_count = sn_divide_up(state->count, state->part_size);
    state->ranges = sn_lower_buffer(lowering, 2 * (size_t)state->part_count * sizeof(float));
    state->parameters = sn_lower_buffer(lowering, PARAMETERS * sizeof(float));
    const sn_access accesses[] = {
        { state->x.buffer, 0 },     { state->ranges, 0 },      { state->parameters, 0 },
        { state->scale.buffer, 0 }, { state->zero.buffer, 0 },
    };
    sn_step step = {
        .kernel = "range",
        .reads = &accesses[0],
        .read_count = 1,
        .writes = &accesses[1],
        .write_count = 1,
        .task = find_range,
        .state = state,
        .state_size = sizeof *state,
        .task_count = state->part_count,
    };
    sn_lower_step(lowering, &step);
    step.reads = &accesses[1];
    step.writes = &accesses[2];
    step.write_count = 3;
    step.task = choose_parameters;
    step.task_count = 1;
    sn_lower_step(lowering, &step);
}

bool sn_lower_dynamic_quantize(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_tensor *shape = &node->in[0]->tensor;
    if (shape->type != SN_FLOAT32 || sn_count(shape) == 0 || !node->out[0])
        return false;
    range_step state = { .x = sn_lower_input(lowering, node->in[0]), .count = sn_count(shape) };
    const sn_axis_order order = sn_order_of(&state.x);
    if (!sn_view_is_packed(&state.x, order))
        state.x = sn_lower_converted(lowering, node->in[0], order);
    state.scale = scalar_output(lowering, node, 1);
    state.zero = scalar_output(lowering, node, 2);
    lower_range(lowering, &state);

    static const sn_formula quantize = { 3,
                                         1,
                                         { { SN_TERM_QUANTIZE, { 0, 1, 2 }, 0, UINT8_MAX } } };
    sn_view inputs[1 + PARAMETERS] = { state.x };
    for (int i = 0; i < PARAMETERS; i++) {
        const sn_view scalar = { .buffer = state.parameters, .type = SN_FLOAT32, .offset = i };
        inputs[1 + i] = sn_view_broadcast(&scalar, shape);
    }
    const void *const scalars[1 + PARAMETERS] = { 0 };
    const sn_view out = sn_lower_output(lowering, node->out[0], order, NULL);
    sn_lower_program(lowering, &quantize, inputs, scalars, &out);
    return true;
}
