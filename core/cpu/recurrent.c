/* The walk of an RNN, GRU or LSTM with the standard activations. Time cannot be split, so a task is
 * one direction of some of the batch's sequences. */
#include <math.h>
#include <string.h>

#include "core/cpu/conv.h"
#include "core/cpu/multiply.h"
#include "core/cpu/recurrent_cells.h"
#include "core/ops/recurrent/cell.h"

enum { STATES = 2, MOST_BLOCK_ROWS = 48 }; /* the states are the hidden one and the memory */

typedef struct {
    sn_recurrent_shape shape;
    const sn_cell_program *program;
    bool is_reversed;
    sn_view x, y, initial[STATES], final[STATES]; /* an absent state has no buffer */
    sn_weights weights;                           /* a group for each gate of each direction */
    const float *bias;                            /* the same groups, each `pitch` long */
    int64_t pitch, block_rows;
} walk_step;

/* What one task works on. Each operand of the cell's program is a matrix of `rows` rows. */
typedef struct {
    int64_t direction, first_entry, rows;
    float *formula_scratch, *matrices[SN_CELL_OPERANDS];
    sn_operand operands[SN_CELL_OPERANDS];
} walker;

/* `view` is [direction][entry][size], or [entry][direction][size] if the batch comes first. */
static float *state_row(const walk_step *step, const sn_view *view, const walker *w, int64_t row)
{
    const int by_entry = !step->shape.is_batch_first;
    return sn_view_floats(view) + (w->first_entry + row) * view->strides[by_entry] +
           w->direction * view->strides[!by_entry];
}

static void load_states(const walk_step *step, const walker *w)
{
    const size_t bytes = (size_t)step->shape.size * sizeof(float);
    for (int state = 0; state < STATES; state++)
        for (int64_t row = 0; row < w->rows; row++) {
            float *to = w->matrices[SN_CELL_HIDDEN + state] + row * step->pitch;
            if (step->initial[state].buffer)
                memcpy(to, state_row(step, &step->initial[state], w, row), bytes);
            else
                memset(to, 0, bytes);
        }
}

static void save_states(const walk_step *step, const walker *w)
{
    for (int state = 0; state < STATES; state++)
        for (int64_t row = 0; step->final[state].buffer && row < w->rows; row++)
            memcpy(state_row(step, &step->final[state], w, row),
                   w->matrices[SN_CELL_HIDDEN + state] + row * step->pitch,
                   (size_t)step->shape.size * sizeof(float));
}

static void recur(const sn_cpu *cpu, const walk_step *step, const walker *w, int gate, int source)
{
    const int64_t group = w->direction * step->shape.width / step->shape.size + gate;
    const sn_gemm job = {
        .rows = w->rows,
        .cols = step->shape.size,
        .taps = 1,
        .depth = step->shape.size,
        .a = w->matrices[source],
        .a_stride = step->pitch,
        .w = sn_weights_panel(&step->weights, group, 0),
        .bias = step->bias + group * step->pitch,
        .c = w->matrices[SN_CELL_RECALLED + gate],
        .c_stride = step->pitch,
        .low = -INFINITY,
        .high = INFINITY,
    };
    sn_run_gemm(cpu, &job);
}

static void run_stage(const sn_cpu *cpu, const walk_step *step, const walker *w,
                      const sn_cell_stage *stage)
{
    for (int gate = stage->first_gate; gate < stage->end_gate; gate++)
        recur(cpu, step, w, gate, stage->source);
    sn_formula_block block = {
        .formula = &stage->formula,
        .rows = w->rows,
        .cols = step->shape.size,
        .out = w->matrices[stage->result],
        .out_stride = step->pitch,
    };
    memcpy(block.inputs, w->operands, sizeof w->operands);
    sn_run_formula(&cpu->kernels, &block, w->formula_scratch);
}

static void take_step(const sn_cpu *cpu, const walk_step *step, walker *w, int64_t time)
{
    const sn_recurrent_shape *s = &step->shape;
    const int64_t x_entry = step->x.strides[!s->is_batch_first];
    const float *x = sn_view_floats(&step->x) + time * step->x.strides[s->is_batch_first] +
                     w->first_entry * x_entry + w->direction * s->width;
    for (int64_t gate = 0; gate * s->size < s->width; gate++)
        w->operands[SN_CELL_PROJECTED + gate] = (sn_operand){ x + gate * s->size, x_entry, 1 };
    for (int i = 0; i < step->program->stage_count; i++)
        run_stage(cpu, step, w, &step->program->stages[i]);

    const int64_t *strides = step->y.strides;
    float *y = sn_view_floats(&step->y) + time * strides[s->is_batch_first] +
               w->direction * strides[1 + s->is_batch_first];
    for (int64_t row = 0; row < w->rows; row++)
        memcpy(y + (w->first_entry + row) * strides[s->is_batch_first ? 0 : 2],
               w->matrices[SN_CELL_HIDDEN] + row * step->pitch, (size_t)s->size * sizeof *y);
}

static void walk_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const walk_step *step = run->state;
    const sn_recurrent_shape *s = &step->shape;
    walker w = {
        .direction = task % s->directions,
        .first_entry = task / s->directions * step->block_rows,
        .formula_scratch = sn_thread_scratch(run->space, thread),
    };
    w.rows = sn_min(step->block_rows, s->batch - w.first_entry);
    for (int64_t i = 0; i < SN_CELL_OPERANDS; i++) {
        w.matrices[i] = w.formula_scratch + SN_FORMULA_SCRATCH_FLOATS + i * w.rows * step->pitch;
        w.operands[i] = (sn_operand){ w.matrices[i], step->pitch, 1 };
    }
    load_states(step, &w);
    const bool goes_back = step->is_reversed || w.direction == 1;
    const sn_cpu *cpu = run->space->cpu;
    for (int64_t done = 0; done < s->steps && !sn_must_stop(cpu); done++)
        take_step(cpu, step, &w, goes_back ? s->steps - 1 - done : done);
    save_states(step, &w);
}

static void run_walk(const void *state, const sn_workspace *space)
{
    const walk_step *step = state;
    const int64_t blocks = sn_divide_up(step->shape.batch, step->block_rows);
    sn_run_tasks(space, blocks * step->shape.directions, walk_task, state);
}

static bool has_full_lengths(const sn_value *lengths, int64_t steps)
{
    if (!sn_is_constant(lengths))
        return !lengths;
    for (int64_t i = 0; i < sn_count(&lengths->tensor); i++) {
        int64_t length = 0;
        memcpy(&length, sn_element(&lengths->tensor, i), sizeof length);
        if (length != steps)
            return false;
    }
    return true;
}

static bool is_standard(const sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_recurrent_params *op = node->params;
    const sn_value *bias = sn_node_input(node, SN_RNN_B);
    const sn_recurrent_shape shape = sn_recurrent_shape_of(&lowering->call);
    return sn_is_float_node(node) && isinf(op->clip) && op->clip > 0 && !op->input_forget &&
           sn_has_default_activations(&lowering->call) && !sn_node_input(node, SN_RNN_P) &&
           (!bias || sn_is_constant(bias)) &&
           has_full_lengths(sn_node_input(node, SN_RNN_LENGTHS), shape.steps);
}

/* Each direction's row of B holds the biases of W, which are added already, and then those of R. */
static const float *recurrence_bias(sn_lowering *lowering, const walk_step *step)
{
    const sn_value *source = sn_node_input(lowering->node, SN_RNN_B);
    const int64_t size = step->shape.size, gates = step->shape.width / size;
    const int64_t groups = step->shape.directions * gates;
    float *bias = sn_arena_array(lowering->arena, groups * step->pitch, sizeof *bias);
    for (int64_t group = 0; bias && source && group < groups; group++) {
        const int64_t first = (group + (group / gates + 1) * gates) * size;
        memcpy(bias + group * step->pitch, sn_element(&source->tensor, first),
               (size_t)size * sizeof *bias);
    }
    return bias;
}

static sn_weights recurrence_weights(sn_lowering *lowering, const sn_recurrent_shape *shape)
{
    const sn_view source = sn_lower_dense_weights(lowering, lowering->node->in[SN_RNN_R]);
    sn_packing packing = {
        .groups = shape->directions * shape->width / shape->size,
        .cols = shape->size,
        .taps = 1,
        .depth = shape->size,
        .group_stride = shape->size * shape->size,
        .col_stride = shape->size,
        .depth_stride = 1,
    };
    packing = sn_packing_for_gemm(lowering->cpu, packing);
    return sn_lower_weights(lowering, &source, &packing, NULL);
}

static sn_view plain_output(sn_lowering *lowering, const sn_value *value)
{
    const sn_view view =
        sn_lower_temporary(lowering, &value->tensor, sn_order_plain(value->tensor.rank));
    sn_lower_set_view(lowering, value, &view);
    return view;
}

bool sn_lower_walk(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_recurrent_params *op = node->params;
    if (!is_standard(lowering))
        return false;
    walk_step state = {
        .shape = sn_recurrent_shape_of(&lowering->call),
        .is_reversed = op->direction == SN_REVERSE,
        .x = sn_lower_dense(lowering, node->in[SN_RNN_X]),
    };
    const sn_recurrent_shape *s = &state.shape;
    state.program = sn_cell_program_for(s->width / s->size, op->linear_before_reset);
    for (int i = 0; i < STATES; i++)
        if (sn_node_input(node, SN_RNN_HIDDEN + i))
            state.initial[i] = sn_lower_dense(lowering, node->in[SN_RNN_HIDDEN + i]);
    state.pitch = sn_round_up(s->size, lowering->cpu->kernels.lanes);
    state.bias = recurrence_bias(lowering, &state);
    state.weights = recurrence_weights(lowering, s);
    state.y = plain_output(lowering, node->out[0]);
    for (int i = 1; i < node->out_count; i++)
        if (node->out[i])
            state.final[i - 1] = plain_output(lowering, node->out[i]);

    /* Each block reads all the weights at every step, so there are no more than threads. */
    const int64_t flops = sn_walk_sequences_flops(&lowering->call);
    const int64_t threads = lowering->cpu->sgemm ? 1 : lowering->cpu->threads;
    const int64_t blocks = sn_divide_up(threads, s->directions);
    state.block_rows = sn_min(sn_divide_up(s->batch, blocks), MOST_BLOCK_ROWS);
    const int64_t matrices = SN_CELL_OPERANDS * state.block_rows * state.pitch;
    sn_lower_need_scratch(lowering,
                          (SN_FORMULA_SCRATCH_FLOATS + matrices) * (int64_t)sizeof(float));
    sn_step *step = sn_lower_step(lowering, "recurrent", run_walk, &state, sizeof state);
    sn_lower_touch(lowering, state.x.buffer);
    sn_lower_touch(lowering, state.weights.buffer);
    for (int i = 0; i < STATES; i++) {
        sn_lower_touch(lowering, state.initial[i].buffer);
        sn_lower_touch(lowering, state.final[i].buffer);
    }
    sn_lower_finish(lowering, step, &state.y, flops);
    return true;
}
