/* Element-wise steps on levels. Each writes its output in the axis order of its input. */
#include <math.h>

#include "core/cpu/int8/int8.h"
#include "core/cpu/loop.h"

enum { ELEMENT_WORK = 4, COLUMN_GRAIN = 64, MOST_OPERANDS = 3, MOST_RANGES = 64 };

typedef enum { QUANTISE, DEQUANTISE, ADD } conversion;

typedef struct {
    conversion kind;
    const sn_int8_kernels *kernels;
    sn_loop loop; /* over the output, then the inputs */
    int64_t sizes[MOST_OPERANDS];
    sn_levels levels;
    const sn_int8_sum *sum;
    sn_view found_scale, found_zero; /* the other outputs of DynamicQuantizeLinear, if wanted */
} convert_step;

static void *row_of(const convert_step *step, const sn_loop_block *block, int operand, int64_t row)
{
    const sn_loop_operand *own = &step->loop.operands[operand];
    return own->buffer->bytes +
           (block->offsets[operand] + row * own->strides[1]) * step->sizes[operand];
}

static void convert_task(const void *context, int64_t task, int thread)
{
    (void)thread;
    const convert_step *step = context;
    const sn_loop_block block = sn_loop_block_at(&step->loop, task);
    const sn_rounding rounding = sn_rounding_to(step->levels);
    for (int64_t row = 0; row < block.rows; row++) {
        void *out = row_of(step, &block, 0, row);
        const void *x = row_of(step, &block, 1, row);
        if (step->kind == QUANTISE)
            step->kernels->quantise(x, block.cols, step->levels.scale, rounding, out);
        else if (step->kind == DEQUANTISE)
            step->kernels->dequantise(x, block.cols, step->levels, out);
        else
            step->kernels->add(step->sum, x, row_of(step, &block, 2, row), block.cols, out);
    }
}

static void run_convert(const void *state, const sn_workspace *space)
{
    const convert_step *step = state;
    sn_parallel_for(space->cpu->pool, step->loop.task_count, convert_task, step);
}

typedef struct {
    const convert_step *step;
    int64_t count;
    float (*ranges)[2];
} range_search;

static void range_task(const void *context, int64_t part, int thread)
{
    (void)thread;
    const range_search *search = context;
    const convert_step *step = search->step;
    for (int64_t task = part; task < step->loop.task_count; task += search->count) {
        const sn_loop_block block = sn_loop_block_at(&step->loop, task);
        for (int64_t row = 0; row < block.rows; row++)
            step->kernels->widen_range(row_of(step, &block, 1, row), block.cols,
                                       search->ranges[part]);
    }
}

static void run_dynamic_quantise(const void *state, const sn_workspace *space)
{
    convert_step step = *(const convert_step *)state;
    float ranges[MOST_RANGES][2] = { { 0 } }, whole[2] = { 0 };
    const range_search search = { &step, sn_min(step.loop.task_count, MOST_RANGES), ranges };
    sn_parallel_for(space->cpu->pool, search.count, range_task, &search);
    for (int64_t part = 0; part < search.count; part++)
        step.kernels->widen_range(ranges[part], 2, whole);

    step.levels.scale = whole[1] > whole[0] ? (whole[1] - whole[0]) / UINT8_MAX : 1;
    step.levels.zero = (int32_t)fminf(rintf(-whole[0] / step.levels.scale), UINT8_MAX);
    if (step.found_scale.buffer)
        *sn_view_floats(&step.found_scale) = step.levels.scale;
    if (step.found_zero.buffer)
        *(uint8_t *)sn_view_data(&step.found_zero) = (uint8_t)step.levels.zero;
    run_convert(&step, space);
}

/* The innermost axis that has more than one element, or -1. */
static int inner_axis(const sn_view *view, sn_axis_order order)
{
    for (int position = view->rank - 1; position >= 0; position--)
        if (view->dims[order.axes[position]] > 1)
            return order.axes[position];
    return -1;
}

static void lower_conversion(sn_lowering *lowering, const char *kernel, sn_step_fn *run,
                             convert_step *state)
{
    const sn_node *node = lowering->node;
    const int count = state->kind == ADD ? 3 : 2;
    const sn_view first = sn_lower_input(lowering, node->in[0]);
    const sn_axis_order order = sn_order_of(&first);
    const int axis = inner_axis(&first, order);
    sn_view views[MOST_OPERANDS];
    for (int i = 1; i < count; i++)
        views[i] = axis < 0 ? sn_lower_input(lowering, node->in[i - 1])
                            : sn_lower_contiguous(lowering, node->in[i - 1], axis, order);
    views[0] =
        sn_lower_output(lowering, node->out[0], order, state->kind == ADD ? &views[1] : NULL);

    sn_loop_operand *operands = sn_arena_array(lowering->arena, count, sizeof *operands);
    if (!operands)
        return;
    state->kernels = sn_choose_int8_kernels(lowering->cpu, 1);
    state->loop = sn_loop_over(views, count, operands);
    bool is_contiguous = true;
    for (int i = 0; i < count; i++) {
        state->sizes[i] = (int64_t)sn_type_size(views[i].type);
        is_contiguous &= operands[i].strides[0] == 1;
    }
    if (!is_contiguous)
        sn_loop_add_unit_axis(&state->loop);
    const int64_t elements = sn_view_count(&views[0]);
    sn_loop_divide(&state->loop, sn_tasks_wanted(lowering->cpu, ELEMENT_WORK * elements),
                   COLUMN_GRAIN);

    sn_step *step = sn_lower_step(lowering, kernel, run, state, sizeof *state);
    for (int i = 1; i < count; i++)
        sn_lower_touch(lowering, views[i].buffer);
    sn_lower_finish(lowering, step, &views[0], elements);
}

bool sn_lower_quantise(sn_lowering *lowering)
{
    convert_step state = { .kind = QUANTISE };
    if (!sn_is_quantiser(lowering->node, &state.levels))
        return false;
    lower_conversion(lowering, "quantise", run_convert, &state);
    return true;
}

bool sn_lower_dequantise(sn_lowering *lowering)
{
    convert_step state = { .kind = DEQUANTISE };
    if (!sn_is_dequantiser(lowering->node, &state.levels))
        return false;
    lower_conversion(lowering, "dequantise", run_convert, &state);
    return true;
}

bool sn_lower_integer_add(sn_lowering *lowering)
{
    convert_step state = { .kind = ADD, .sum = lowering->node->params };
    lower_conversion(lowering, "int8 add", run_convert, &state);
    return true;
}

static sn_view scalar_output(sn_lowering *lowering, const sn_value *value)
{
    if (!value)
        return (sn_view){ 0 };
    const sn_view view = sn_lower_temporary(lowering, &value->tensor, sn_order_plain(0));
    sn_lower_set_view(lowering, value, &view);
    return view;
}

bool sn_lower_dynamic_quantise(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_tensor *x = &node->in[0]->tensor;
    if (x->type != SN_FLOAT32 || sn_count(x) == 0 || !node->out[0])
        return false;
    convert_step state = { .kind = QUANTISE };
    state.found_scale = scalar_output(lowering, node->out[1]);
    state.found_zero = scalar_output(lowering, node->out[2]);
    lower_conversion(lowering, "quantise", run_dynamic_quantise, &state);
    sn_lower_touch(lowering, state.found_scale.buffer);
    sn_lower_touch(lowering, state.found_zero.buffer);
    return true;
}
