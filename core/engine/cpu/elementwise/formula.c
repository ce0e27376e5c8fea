/* A formula as a step of its own. */
#include "core/engine/cpu/elementwise/loop.h"
#include "core/engine/cpu/elementwise/matrix.h"
#include "core/engine/cpu/elementwise/program.h"

enum { TERM_WORK = 8, FEWEST_SHORT_ROWS = 8 };

typedef struct {
    sn_program program;
    sn_loop loop;              /* over the output, then the inputs */
    const sn_matrix *matrices; /* the same, for bands */
    int64_t width, channels;
} formula_step;

static void formula_task(const void *state, int64_t task, const sn_thread *thread)
{
    const formula_step *step = state;
    const sn_loop *loop = &step->loop;
    const sn_loop_block place = sn_loop_block_at(loop, task);
    sn_program_block block;
    block.rows = place.rows;
    block.cols = place.cols;
    block.out = sn_loop_data(loop, &place, 0);
    block.out_stride = loop->operands[0].strides[1];
    for (int i = 1; i < loop->operand_count; i++) {
        const sn_loop_operand *input = &loop->operands[i];
        block.inputs[i - 1] = (sn_operand){ sn_loop_data(loop, &place, i), input->strides[1],
                                            input->strides[0], input->type };
    }
    sn_run_program(&step->program, &block, thread);
}

static void formula_band(const void *state, int64_t first, int64_t end, const sn_thread *thread)
{
    const formula_step *step = state;
    sn_program_block block;
    block.rows = (end - first) * step->width;
    block.cols = step->channels;
    block.out = sn_matrix_at(&step->matrices[0], first * step->width, 0, thread);
    block.out_stride = step->matrices[0].row_stride;
    for (int i = 1; i < step->loop.operand_count; i++)
        block.inputs[i - 1] = sn_matrix_operand(&step->matrices[i], first * step->width, 0, thread);
    sn_run_program(&step->program, &block, thread);
}

/* The input that the output should lie like: the largest, and if possible one that is computed. */
static sn_view leading_input(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_value *leader = node->in[0];
    for (int i = 1; i < node->in_count; i++) {
        const int64_t lead = sn_count(&node->in[i]->tensor) - sn_count(&leader->tensor);
        if (lead > 0 || (lead == 0 && sn_is_constant(leader)))
            leader = node->in[i];
    }
    const sn_view view = sn_lower_input(lowering, leader);
    return sn_view_broadcast(&view, &node->out[0]->tensor);
}

static int innermost_axis(const sn_tensor *shape, sn_axis_order order)
{
    for (int position = shape->rank - 1; position >= 0; position--)
        if (shape->dims[order.axes[position]] > 1)
            return order.axes[position];
    return -1;
}

/* The input broadcast to the output, and contiguous or constant along its innermost axis. */
static sn_view operand_view(sn_lowering *lowering, const sn_value *input, sn_axis_order order)
{
    const sn_tensor *shape = &lowering->node->out[0]->tensor;
    sn_view view = sn_lower_input(lowering, input);
    const sn_view wide = sn_view_broadcast(&view, shape);
    const int inner = innermost_axis(shape, order);
    if (inner < 0 || wide.strides[inner] == 0 || wide.strides[inner] == 1)
        return wide;
    const int missing = shape->rank - view.rank;
    sn_axis_order own_order = { { 0 } };
    for (int position = 0, count = 0; position < shape->rank; position++)
        if (order.axes[position] >= missing)
            own_order.axes[count++] = order.axes[position] - missing;
    view = sn_lower_converted(lowering, input, own_order);
    return sn_view_broadcast(&view, shape);
}

/* Short rows are gathered, which pays only if there are many in a block. */
static void lengthen_blocks(sn_loop *loop)
{
    for (int axis = 2; axis < loop->rank; axis++)
        if (loop->dims[0] <= SN_LONGEST_GATHERED_ROW && loop->dims[1] < FEWEST_SHORT_ROWS &&
            loop->dims[axis] > loop->dims[1])
            sn_loop_swap_axes(loop, 1, axis);
}

static sn_loop plan_loop(const sn_view *views, int count, sn_loop_operand *operands)
{
    sn_loop loop = sn_loop_over(views, count, operands);
    bool is_contiguous = operands[0].strides[0] == 1;
    for (int i = 1; i < count; i++)
        is_contiguous &= operands[i].strides[0] == 0 || operands[i].strides[0] == 1;
    if (!is_contiguous)
        sn_loop_add_unit_axis(&loop);
    lengthen_blocks(&loop);
    return loop;
}

void sn_lower_program(sn_lowering *lowering, const sn_formula *formula, const sn_view *inputs,
                      const void *const *scalars, const sn_view *out)
{
    const int count = formula->input_count;
    sn_loop_operand *operands = sn_arena_array(lowering->arena, count + 1, sizeof *operands);
    sn_matrix *matrices = sn_arena_array(lowering->arena, count + 1, sizeof *matrices);
    if (!operands || !matrices)
        return;
    sn_view views[SN_LOOP_OPERANDS] = { *out };
    for (int i = 0; i < count; i++)
        views[i + 1] = inputs[i];
    formula_step state = { .loop = plan_loop(views, count + 1, operands), .matrices = matrices };

    /* One program serves both the loop and the bands, so they must see each input alike. */
    const sn_axis_order order = sn_order_of(out);
    bool has_bands = sn_matrix_of(out, order, &matrices[0]) && matrices[0].step == 1;
    sn_operand layouts[SN_FORMULA_INPUTS];
    for (int i = 1; i <= count; i++) {
        layouts[i - 1] = (sn_operand){ scalars[i - 1], operands[i].strides[1],
                                       operands[i].strides[0], views[i].type };
        has_bands &=
            sn_matrix_of(&views[i], order, &matrices[i]) && matrices[i].step == layouts[i - 1].step;
    }
    sn_access reads[SN_FORMULA_INPUTS];
    const sn_bands bands =
        has_bands ? sn_matrix_bands(out, order, &matrices[0], formula_band) : (sn_bands){ 0 };
    for (int i = 0; i < count; i++) {
        if (bands.run && layouts[i].row_stride == 0)
            layouts[i].row_stride = matrices[i + 1].row_stride;
        reads[i] = (sn_access){ inputs[i].buffer, 0 };
        if (bands.run)
            reads[i] = sn_matrix_access(&matrices[i + 1], bands.width);
    }
    state.width = bands.width;
    state.channels = bands.run ? out->dims[order.axes[out->rank - 1]] : 0;
    state.program = sn_compile_formula(lowering, formula, layouts, out->type);

    const int64_t work = TERM_WORK * sn_view_count(out) * state.program.count;
    sn_loop_divide(&state.loop, sn_tasks_wanted(lowering->cpu, work), 1, 64);
    const sn_step step = {
        .kernel = "formula",
        .flops = sn_view_count(out) * formula->term_count,
        .reads = reads,
        .read_count = count,
        .task = formula_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = state.loop.task_count,
        .scratch_bytes = sn_program_scratch_bytes(&state.program),
        .bands = bands,
        .result = out,
    };
    sn_lower_step(lowering, &step);
}

bool sn_lower_formula(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_view leader = leading_input(lowering);
    const sn_axis_order order = sn_order_of(&leader);
    sn_view views[SN_FORMULA_INPUTS];
    const void *scalars[SN_FORMULA_INPUTS] = { 0 };
    for (int i = 0; i < node->in_count; i++) {
        views[i] = operand_view(lowering, node->in[i], order);
        scalars[i] = sn_scalar_data(node->in[i]);
    }
    const sn_view out = sn_lower_output(lowering, node->out[0], order, &leader);
    sn_lower_program(lowering, node->params, views, scalars, &out);
    return true;
}
