/* The walk of an RNN, GRU or LSTM with the standard activations. Time cannot be split, so a task is
 * one direction of some of the batch's sequences. Large weights are shared out instead, anew for
 * each step in time. */
#include <math.h>
#include <string.h>

#include "core/engine/cpu/elementwise/program.h"
#include "core/engine/cpu/gemm/recurrent_cells.h"
#include "core/engine/cpu/gemm/weights.h"
#include "core/engine/ops/recurrent/cell.h"

enum { STATES = 2, MOST_BLOCK_ROWS = 48 }; /* the states are the hidden one and the memory */

typedef struct {
    sn_recurrent_shape shape;
    const sn_cell_stages *cell;
    sn_program programs[SN_MOST_STAGES];
    bool is_reversed;
    sn_view x, y, initial[STATES], final[STATES]; /* an absent state has no buffer */
    sn_weights weights;                           /* a group for each gate of each direction */
    const float *bias;                            /* the same groups, each `pitch` long */
    int64_t pitch, block_rows, block_cols, walk_count;
    bool shares_weights; /* one task takes every walk, and calls on the pool */
    int64_t matrices;    /* where they start in the scratch */
} walk_step;

/* What one task works on. Each operand of the cell is a matrix of `rows` rows. */
typedef struct {
    int64_t direction, first_entry, rows, time;
    float *matrices[SN_CELL_OPERANDS];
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

/* The products of one stage, in blocks of columns. */
typedef struct {
    const walk_step *step;
    const walker *w;
    const sn_cell_stage *stage;
    int64_t gate_blocks, blocks, shares;
} recollection;

static void recall_block(const recollection *r, int64_t block)
{
    const walk_step *step = r->step;
    const int64_t gate = r->stage->first_gate + block / r->gate_blocks;
    const int64_t col = block % r->gate_blocks * step->block_cols;
    const int64_t group = r->w->direction * step->shape.width / step->shape.size + gate;
    const sn_gemm job = {
        .rows = r->w->rows,
        .cols = sn_min(step->block_cols, step->shape.size - col),
        .taps = 1,
        .steps = step->shape.size,
        .a = r->w->matrices[r->stage->source],
        .a_stride = step->pitch * SN_STEP_BYTES,
        .w = sn_weights_panel(&step->weights, group, col),
        .bias = step->bias + group * step->pitch + col,
        .c = r->w->matrices[SN_CELL_RECALLED + gate] + col,
        .c_stride = step->pitch,
        .low = -INFINITY,
        .high = INFINITY,
    };
    step->weights.config->run(step->weights.config, &job);
}

/* Every other step in time goes backwards, and so starts with the weights that are still in cache.
 */
static void recall_share(const void *context, int64_t share, int thread)
{
    (void)thread;
    const recollection *r = context;
    const int64_t first = r->blocks * share / r->shares, end = r->blocks * (share + 1) / r->shares;
    for (int64_t i = 0; i < end - first; i++)
        recall_block(r, r->w->time % 2 ? end - 1 - i : first + i);
}

static void run_stage(const walk_step *step, const walker *w, int index, const sn_thread *thread)
{
    const sn_cell_stage *stage = &step->cell->stages[index];
    recollection r = { step, w, stage, sn_divide_up(step->shape.size, step->block_cols), 0, 1 };
    r.blocks = (stage->end_gate - stage->first_gate) * r.gate_blocks;
    if (step->shares_weights) {
        r.shares = sn_min(thread->cpu->threads, r.blocks);
        sn_parallel_for(thread->cpu->pool, r.shares, recall_share, &r);
    } else {
        recall_share(&r, 0, 0);
    }
    sn_program_block block;
    block.rows = w->rows;
    block.cols = step->shape.size;
    block.out = w->matrices[stage->result];
    block.out_stride = step->pitch;
    memcpy(block.inputs, w->operands, sizeof w->operands);
    sn_run_program(&step->programs[index], &block, thread);
}

static void take_step(const walk_step *step, walker *w, int64_t time, const sn_thread *thread)
{
    const sn_recurrent_shape *s = &step->shape;
    const int64_t x_entry = step->x.strides[!s->is_batch_first];
    const float *x = sn_view_floats(&step->x) + time * step->x.strides[s->is_batch_first] +
                     w->first_entry * x_entry + w->direction * s->width;
    for (int64_t gate = 0; gate * s->size < s->width; gate++)
        w->operands[SN_CELL_PROJECTED + gate] =
            (sn_operand){ x + gate * s->size, x_entry, 1, SN_FLOAT32 };
    w->time = time;
    for (int i = 0; i < step->cell->stage_count; i++)
        run_stage(step, w, i, thread);

    const int64_t *strides = step->y.strides;
    float *y = sn_view_floats(&step->y) + time * strides[s->is_batch_first] +
               w->direction * strides[1 + s->is_batch_first];
    for (int64_t row = 0; row < w->rows; row++)
        memcpy(y + (w->first_entry + row) * strides[s->is_batch_first ? 0 : 2],
               w->matrices[SN_CELL_HIDDEN] + row * step->pitch, (size_t)s->size * sizeof *y);
}

static void walk(const walk_step *step, int64_t number, const sn_thread *thread)
{
    const sn_recurrent_shape *s = &step->shape;
    walker w = {
        .direction = number % s->directions,
        .first_entry = number / s->directions * step->block_rows,
    };
    w.rows = sn_min(step->block_rows, s->batch - w.first_entry);
    for (int64_t i = 0; i < SN_CELL_OPERANDS; i++) {
        w.matrices[i] = (float *)(thread->scratch + step->matrices) + i * w.rows * step->pitch;
        w.operands[i] = (sn_operand){ w.matrices[i], step->pitch, 1, SN_FLOAT32 };
    }
    load_states(step, &w);
    const bool goes_back = step->is_reversed || w.direction == 1;
    for (int64_t done = 0; done < s->steps && !sn_must_stop(thread); done++)
        take_step(step, &w, goes_back ? s->steps - 1 - done : done, thread);
    save_states(step, &w);
}

static void walk_task(const void *state, int64_t task, const sn_thread *thread)
{
    const walk_step *step = state;
    const int64_t end = step->shares_weights ? step->walk_count : task + 1;
    for (int64_t number = task; number < end; number++)
        walk(step, number, thread);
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
    const sn_packing packing = {
        .groups = shape->directions * shape->width / shape->size,
        .cols = shape->size,
        .taps = 1,
        .depth = shape->size,
        .group_stride = shape->size * shape->size,
        .col_stride = shape->size,
        .depth_stride = 1,
    };
    return sn_lower_weights(lowering, sn_gemm_config_for(lowering->cpu, SN_FLOAT32), &source,
                            &packing, (sn_weight_adjustment){ 0 });
}

static sn_view plain_output(sn_lowering *lowering, const sn_value *value)
{
    return sn_lower_packed_output(lowering, value, sn_order_plain(value->tensor.rank));
}

static void compile_cell(sn_lowering *lowering, walk_step *step)
{
    sn_operand layouts[SN_CELL_OPERANDS];
    for (int i = 0; i < SN_CELL_OPERANDS; i++)
        layouts[i] = (sn_operand){ NULL, step->pitch, 1, SN_FLOAT32 };
    for (int i = 0; i < step->cell->stage_count; i++) {
        step->programs[i] =
            sn_compile_formula(lowering, &step->cell->stages[i].formula, layouts, SN_FLOAT32);
        step->matrices = sn_max(step->matrices, sn_program_scratch_bytes(&step->programs[i]));
    }
}

static void add_step(sn_lowering *lowering, walk_step *state)
{
    const sn_cpu *cpu = lowering->cpu;
    const sn_recurrent_shape *s = &state->shape;
    const int64_t threads = cpu->blas ? 1 : cpu->threads;
    state->shares_weights = threads >= 2 * s->directions && s->batch <= MOST_BLOCK_ROWS &&
                            s->width * state->weights.col_bytes > cpu->target.l2_bytes / 2;
    /* Each block of rows reads all the weights at every step, so there are no more than threads. */
    const int64_t blocks = state->shares_weights ? 1 : sn_divide_up(threads, s->directions);
    state->block_rows = sn_min(sn_divide_up(s->batch, blocks), MOST_BLOCK_ROWS);
    state->block_cols = SN_ROW_PANELS * state->weights.panel_cols;
    state->walk_count = sn_divide_up(s->batch, state->block_rows) * s->directions;
    const int64_t floats = SN_CELL_OPERANDS * state->block_rows * state->pitch;
    const sn_access reads[] = { { state->x.buffer, 0 },
                                { state->weights.buffer, 0 },
                                { state->initial[0].buffer, 0 },
                                { state->initial[1].buffer, 0 } };
    const sn_access writes[] = { { state->y.buffer, 0 },
                                 { state->final[0].buffer, 0 },
                                 { state->final[1].buffer, 0 } };
    const sn_step step = {
        .kernel = "recurrent",
        .flops = sn_walk_sequences_flops(&lowering->call),
        .reads = reads,
        .read_count = SN_COUNT_OF(reads),
        .writes = writes,
        .write_count = SN_COUNT_OF(writes),
        .task = walk_task,
        .state = state,
        .state_size = sizeof *state,
        .task_count = state->shares_weights ? 1 : state->walk_count,
        .scratch_bytes = state->matrices + floats * (int64_t)sizeof(float),
        .result = &state->y,
    };
    sn_lower_step(lowering, &step);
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
    state.cell = sn_cell_stages_for(s->width / s->size, op->linear_before_reset);
    for (int i = 0; i < STATES; i++)
        if (sn_node_input(node, SN_RNN_HIDDEN + i))
            state.initial[i] = sn_lower_dense(lowering, node->in[SN_RNN_HIDDEN + i]);
    state.pitch = sn_round_up(s->size, lowering->cpu->target.kernels.lanes);
    compile_cell(lowering, &state);
    state.bias = recurrence_bias(lowering, &state);
    state.weights = recurrence_weights(lowering, s);
    state.y = plain_output(lowering, node->out[0]);
    for (int i = 1; i < node->out_count; i++)
        if (node->out[i])
            state.final[i - 1] = plain_output(lowering, node->out[i]);
    add_step(lowering, &state);
    return true;
}
