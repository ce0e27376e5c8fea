#include "core/cpu/formula.h"

#include "core/cpu/loop.h"
#include "core/cpu/lowering.h"
#include "core/passes/fused.h"

enum { TERM_WORK = 8, LONGEST_GATHERED_ROW = 6, FEWEST_GATHERED_ROWS = 8 };

static void join_adjacent_rows(sn_formula_block *block)
{
    if (block->out_stride != block->cols)
        return;
    for (int i = 0; i < block->formula->input_count; i++)
        if (block->inputs[i].row_stride != block->inputs[i].step * block->cols)
            return;
    block->cols *= block->rows;
    block->rows = 1;
}

static void run_chunk(const sn_kernels *kernels, const sn_formula_block *block, int64_t row,
                      int64_t col, sn_term_block *job, float *scratch)
{
    const sn_formula *formula = block->formula;
    for (int64_t t = 0; t < formula->term_count; t++) {
        job->term = &formula->terms[t];
        for (int i = 0; i < 3; i++) {
            const int64_t operand = job->term->operands[i];
            sn_operand *to = &job->operands[i];
            if (operand < SN_FORMULA_INPUTS) {
                *to = block->inputs[operand];
                to->data += row * to->row_stride + col * to->step;
            } else {
                const float *earlier = scratch + (operand - SN_FORMULA_INPUTS) * SN_FORMULA_CHUNK;
                *to = (sn_operand){ earlier, job->cols, 1 };
            }
        }
        const bool is_last = t + 1 == formula->term_count;
        job->out =
            is_last ? block->out + row * block->out_stride + col : scratch + t * SN_FORMULA_CHUNK;
        job->out_stride = is_last ? block->out_stride : job->cols;
        kernels->term(job);
    }
}

/* Puts some rows of an operand into one, column after column. */
static sn_operand gather(sn_operand from, int64_t row, int64_t rows, int64_t cols, float *to)
{
    if (from.row_stride == 0 && (from.step == 0 || cols == 1))
        return (sn_operand){ from.data, 0, 0 };
    for (int64_t col = 0; col < cols; col++) {
        const float *column = from.data + row * from.row_stride + col * from.step;
        for (int64_t i = 0; i < rows; i++)
            to[col * rows + i] = column[i * from.row_stride];
    }
    return (sn_operand){ to, 0, 1 };
}

/* A row of a few floats, such as a box's corner, would pay each term's overhead alone. */
static void run_gathered(const sn_kernels *kernels, const sn_formula_block *block, float *scratch)
{
    const sn_formula *formula = block->formula;
    float *inputs = scratch + (int64_t)SN_FORMULA_TERMS * SN_FORMULA_CHUNK;
    sn_formula_block joined = { .formula = formula, .rows = 1 };
    joined.out = scratch + (int64_t)(formula->term_count - 1) * SN_FORMULA_CHUNK;
    const int64_t most_rows = SN_FORMULA_GATHERED / block->cols;
    for (int64_t row = 0; row < block->rows; row += most_rows) {
        const int64_t rows = sn_min(most_rows, block->rows - row);
        for (int64_t i = 0; i < formula->input_count; i++)
            joined.inputs[i] =
                gather(block->inputs[i], row, rows, block->cols, inputs + i * SN_FORMULA_GATHERED);
        sn_term_block job = { .rows = 1, .cols = rows * block->cols };
        run_chunk(kernels, &joined, 0, 0, &job, scratch);
        for (int64_t col = 0; col < block->cols; col++)
            for (int64_t i = 0; i < rows; i++)
                block->out[(row + i) * block->out_stride + col] = joined.out[col * rows + i];
    }
}

void sn_run_formula(const sn_kernels *kernels, sn_formula_block *block, float *scratch)
{
    join_adjacent_rows(block);
    if (block->cols <= LONGEST_GATHERED_ROW && block->rows >= FEWEST_GATHERED_ROWS) {
        run_gathered(kernels, block, scratch);
        return;
    }
    int64_t chunk_rows = block->rows, chunk_cols = block->cols;
    if (block->formula->term_count > 1) {
        chunk_cols = sn_min(block->cols, SN_FORMULA_CHUNK);
        chunk_rows = SN_FORMULA_CHUNK / chunk_cols;
    }
    sn_term_block job;
    for (int64_t row = 0; row < block->rows; row += chunk_rows)
        for (int64_t col = 0; col < block->cols; col += chunk_cols) {
            job.rows = sn_min(chunk_rows, block->rows - row);
            job.cols = sn_min(chunk_cols, block->cols - col);
            run_chunk(kernels, block, row, col, &job, scratch);
        }
}

typedef struct {
    const sn_formula *formula;
    sn_loop loop; /* over the output, then the inputs */
} formula_step;

static void formula_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const formula_step *step = run->state;
    const sn_loop *loop = &step->loop;
    const sn_loop_block place = sn_loop_block_at(loop, task);
    sn_formula_block block = {
        .formula = step->formula,
        .rows = place.rows,
        .cols = place.cols,
        .out = sn_loop_floats(loop, &place, 0),
        .out_stride = loop->operands[0].strides[1],
    };
    for (int i = 1; i < loop->operand_count; i++) {
        const int64_t *strides = loop->operands[i].strides;
        block.inputs[i - 1] =
            (sn_operand){ sn_loop_floats(loop, &place, i), strides[1], strides[0] };
    }
    sn_run_formula(&run->space->cpu->kernels, &block, sn_thread_scratch(run->space, thread));
}

static void run_formula_step(const void *state, const sn_workspace *space)
{
    const formula_step *step = state;
    sn_run_tasks(space, step->loop.task_count, formula_task, state);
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
        if (loop->dims[0] <= LONGEST_GATHERED_ROW && loop->dims[1] < FEWEST_GATHERED_ROWS &&
            loop->dims[axis] > loop->dims[1])
            sn_loop_swap_axes(loop, 1, axis);
}

bool sn_lower_formula(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_view leader = leading_input(lowering);
    const sn_axis_order order = sn_order_of(&leader);
    sn_view views[SN_LOOP_OPERANDS];
    for (int i = 0; i < node->in_count; i++)
        views[i + 1] = operand_view(lowering, node->in[i], order);
    views[0] = sn_lower_output(lowering, node->out[0], order, &leader);
    sn_loop_operand *operands =
        sn_arena_array(lowering->arena, node->in_count + 1, sizeof *operands);
    if (!operands)
        return true;

    formula_step state = { node->params, sn_loop_over(views, node->in_count + 1, operands) };
    bool is_contiguous = operands[0].strides[0] == 1;
    for (int i = 1; i <= node->in_count; i++)
        is_contiguous &= operands[i].strides[0] == 0 || operands[i].strides[0] == 1;
    if (!is_contiguous)
        sn_loop_add_unit_axis(&state.loop);
    lengthen_blocks(&state.loop);
    const int64_t flops = sn_view_count(&views[0]) * state.formula->term_count;
    sn_loop_divide(&state.loop, sn_tasks_wanted(lowering->cpu, TERM_WORK * flops), 64);
    sn_lower_need_scratch(lowering, SN_FORMULA_SCRATCH_FLOATS * (int64_t)sizeof(float));
    sn_step *step = sn_lower_step(lowering, "formula", run_formula_step, &state, sizeof state);
    for (int i = 1; i <= node->in_count; i++)
        sn_lower_touch(lowering, views[i].buffer);
    sn_lower_finish(lowering, step, &views[0], flops);
    return true;
}
