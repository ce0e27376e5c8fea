/* Attention, one head and one strip of queries at a time. A thread packs a head's keys and values
 * once, and the scores never leave its cache. */
#include <math.h>
#include <string.h>

#include "core/engine/cpu/elementwise/program.h"
#include "core/engine/cpu/gemm/weights.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/passes/fused.h"

enum { QUERY, KEY, VALUE, OUT, OPERANDS };
enum { STRIP_TILES = 4, LINE_FLOATS = 16, MOST_READS = OUT + 2 * SN_FORMULA_INPUTS };

/* A formula that changes the scores in place. */
typedef struct {
    sn_program program;
    const sn_view *inputs; /* from 1, in the shape of the scores */
    int input_count;
} score_formula;

typedef struct {
    sn_view views[OPERANDS]; /* broadcast to the output's batch */
    score_formula logits, rounding;
    float scale;
    bool zeroes_nan;
    const sn_gemm_config *config;
    int64_t heads, queries, keys, depth, value_cols;
    int64_t strip_rows, task_rows, tasks_per_head;
    int64_t score_pitch;
    int64_t packed_keys, packed_values, scores; /* where each starts in the scratch */
    int64_t narrowed; /* likewise: a panel or a strip on its way to bfloat16 */
} attention_step;

static int64_t row_stride(const sn_view *view)
{
    return view->strides[view->rank - 2];
}

static int64_t col_stride(const sn_view *view)
{
    return view->strides[view->rank - 1];
}

static void *row_of(const sn_view *view, int64_t head, int64_t row)
{
    int64_t offset = row * row_stride(view);
    for (int axis = view->rank - 3; axis >= 0; head /= view->dims[axis], axis--)
        offset += head % view->dims[axis] * view->strides[axis];
    return (char *)sn_view_data(view) + offset * (int64_t)sn_type_size(view->type);
}

static sn_operand operand_of(const sn_view *view, const void *data)
{
    return (sn_operand){ data, row_stride(view), col_stride(view) != 0, view->type };
}

static int64_t steps_of(const attention_step *step, int64_t depth)
{
    return sn_divide_up(depth, step->config->depth_multiple);
}

static void pack_matrix(const attention_step *step, const sn_view *view, int64_t head, float *to,
                        const sn_thread *thread)
{
    const sn_gemm_config *config = step->config;
    const int64_t depth = view->dims[view->rank - 2], cols = view->dims[view->rank - 1];
    const float *from = row_of(view, head, 0);
    for (int64_t col = 0; col < cols; col += config->panel_cols) {
        float *panel = to + col * steps_of(step, depth);
        sn_pack job = {
            .cols = sn_min(config->panel_cols, cols - col),
            .taps = 1,
            .depth = depth,
            .from = from + col * col_stride(view),
            .col_stride = col_stride(view),
            .depth_stride = row_stride(view),
            .to = config->pack_steps ? (float *)(thread->scratch + step->narrowed) : panel,
        };
        job.width = sn_round_up(job.cols, config->lanes);
        thread->kernels->pack(&job);
        if (config->pack_steps)
            config->pack_steps(job.to, depth, job.width, panel);
    }
}

/* Gives the job `depth` floats of each row, rounded to bfloat16 if it multiplies in that. */
static void set_rows(const attention_step *step, sn_gemm *job, const float *rows, int64_t stride,
                     int64_t depth, const sn_thread *thread)
{
    job->steps = steps_of(step, depth);
    job->a = rows;
    job->a_stride = stride * (int64_t)sizeof(float);
    if (!step->config->pack_steps)
        return;
    uint16_t *narrowed = (uint16_t *)(thread->scratch + step->narrowed);
    const int64_t pitch = sn_round_up(depth, 2L * LINE_FLOATS);
    for (int64_t row = 0; row < job->rows; row++) {
        const void *from = rows + row * stride;
        narrowed[row * pitch + 2 * job->steps - 1] = 0;
        thread->kernels->gather(&from, 0, SN_FLOAT32, 1, depth, narrowed + row * pitch, SN_BFLOAT16,
                                0);
    }
    job->a = narrowed;
    job->a_stride = pitch * (int64_t)sizeof *narrowed;
}

/* Some queries of one head. */
typedef struct {
    int64_t head, row, rows;
    float *scores;
} strip;

static void apply(const attention_step *step, const score_formula *formula, const strip *s,
                  const sn_thread *thread)
{
    sn_program_block block;
    block.rows = s->rows;
    block.cols = step->keys;
    block.out = s->scores;
    block.out_stride = step->score_pitch;
    block.inputs[0] = (sn_operand){ s->scores, step->score_pitch, 1, SN_FLOAT32 };
    for (int i = 1; i < formula->input_count; i++)
        block.inputs[i] =
            operand_of(&formula->inputs[i], row_of(&formula->inputs[i], s->head, s->row));
    sn_run_program(&formula->program, &block, thread);
}

static void normalize(const attention_step *step, const strip *s, const sn_thread *thread)
{
    apply(step, &step->logits, s, thread);
    thread->kernels->softmax(&(sn_softmax){ s->scores, s->scores, s->rows, step->keys,
                                            step->score_pitch, step->score_pitch, step->scale });
    float *weights = s->scores;
    for (int64_t i = 0; step->zeroes_nan && i < s->rows; i++, weights += step->score_pitch)
        if (isnan(weights[0]))
            memset(weights, 0, (size_t)step->keys * sizeof *weights);
    apply(step, &step->rounding, s, thread);
}

/* The keys and values of a long sequence outgrow the cache, so a strip meets them in blocks. */
static void multiply_in_blocks(const sn_gemm_config *config, sn_gemm job, const sn_thread *thread)
{
    const int64_t col_bytes = job.steps * SN_STEP_BYTES;
    const int64_t panels = thread->cpu->target.l2_bytes / 8 / (col_bytes * config->panel_cols);
    const int64_t block_cols = sn_max(panels, 1) * config->panel_cols;
    for (int64_t left = job.cols; left > 0; left -= block_cols) {
        job.cols = sn_min(block_cols, left);
        const char *next = (const char *)job.w + job.cols * col_bytes;
        if (left > block_cols)
            job.next_weights = (sn_prefetch){ (uintptr_t)next, job.cols * col_bytes, 0 };
        config->run(config, &job);
        job.w = next;
        job.c = (float *)job.c + job.cols;
    }
}

static void attention_task(const void *state, int64_t task, const sn_thread *thread)
{
    const attention_step *step = state;
    const sn_view *query = &step->views[QUERY], *out = &step->views[OUT];
    float *keys = (float *)(thread->scratch + step->packed_keys);
    float *values = (float *)(thread->scratch + step->packed_values);
    float *scores = (float *)(thread->scratch + step->scores);
    const int64_t head = task / step->tasks_per_head;
    if (*thread->held != head) {
        pack_matrix(step, &step->views[KEY], head, keys, thread);
        pack_matrix(step, &step->views[VALUE], head, values, thread);
        *thread->held = head;
    }
    const sn_gemm plain = { .taps = 1, .low = -INFINITY, .high = INFINITY };
    sn_gemm scoring = plain, mixing = plain;
    scoring.cols = sn_round_up(step->keys, step->config->lanes);
    scoring.w = keys;
    scoring.c = scores;
    scoring.c_stride = step->score_pitch;
    mixing.cols = step->value_cols;
    mixing.w = values;
    mixing.c_stride = row_stride(out);

    const int64_t first = task % step->tasks_per_head * step->task_rows;
    const int64_t end = sn_min(first + step->task_rows, step->queries);
    for (int64_t row = first; row < end && !sn_must_stop(thread); row += step->strip_rows) {
        scoring.rows = mixing.rows = sn_min(step->strip_rows, end - row);
        set_rows(step, &scoring, row_of(query, head, row), row_stride(query), step->depth, thread);
        mixing.c = row_of(out, head, row);
        multiply_in_blocks(step->config, scoring, thread);
        normalize(step, &(strip){ head, row, scoring.rows, scores }, thread);
        set_rows(step, &mixing, scores, step->score_pitch, step->keys, thread);
        multiply_in_blocks(step->config, mixing, thread);
    }
}

/* The heads are usually transposed next and joined. Written in that order, they need no copy. */
static sn_axis_order output_order(sn_lowering *lowering)
{
    const sn_value *out = lowering->node->out[0];
    const int rank = out->tensor.rank;
    const sn_node *reader = sn_sole_reader(out);
    sn_call call;
    sn_axis_order order = sn_order_plain(rank);
    if (reader && reader->op == &sn_op_transpose && sn_inspect(lowering->planning, reader, &call))
        sn_transpose_permutation(&call, order.axes);
    return order.axes[rank - 1] == rank - 1 ? order : sn_order_plain(rank);
}

static sn_view with_batch(const sn_view *view, sn_tensor shape, int64_t rows, int64_t cols)
{
    shape.dims[shape.rank - 2] = rows;
    shape.dims[shape.rank - 1] = cols;
    return sn_view_broadcast(view, &shape);
}

static sn_view with_contiguous_rows(sn_lowering *lowering, const sn_value *value)
{
    const int rank = value->tensor.rank;
    if (rank == 0)
        return sn_lower_input(lowering, value);
    return sn_lower_contiguous(lowering, value, rank - 1, sn_order_plain(rank));
}

/* Its further inputs are the node's, from `first` on. */
static score_formula lower_formula(sn_lowering *lowering, const attention_step *step,
                                   const sn_formula *formula, int first)
{
    const sn_node *node = lowering->node;
    sn_view *views = sn_arena_array(lowering->arena, formula->input_count, sizeof *views);
    if (!views)
        return (score_formula){ 0 };
    sn_operand layouts[SN_FORMULA_INPUTS] = { { NULL, step->score_pitch, 1, SN_FLOAT32 } };
    for (int i = 1; i < formula->input_count; i++) {
        const sn_value *input = node->in[first + i - 1];
        const sn_view own = with_contiguous_rows(lowering, input);
        views[i] = with_batch(&own, node->out[0]->tensor, step->queries, step->keys);
        layouts[i] = operand_of(&views[i], sn_scalar_data(input));
    }
    return (score_formula){ sn_compile_formula(lowering, formula, layouts, SN_FLOAT32), views,
                            formula->input_count };
}

static void lower_operands(sn_lowering *lowering, attention_step *step)
{
    const sn_node *node = lowering->node;
    const sn_tensor *shape = &node->out[0]->tensor;
    const sn_view query = with_contiguous_rows(lowering, node->in[QUERY]);
    const sn_view key = sn_lower_input(lowering, node->in[KEY]);
    const sn_view value = sn_lower_input(lowering, node->in[VALUE]);
    step->views[QUERY] = with_batch(&query, *shape, step->queries, step->depth);
    step->views[KEY] = with_batch(&key, *shape, step->depth, step->keys);
    step->views[VALUE] = with_batch(&value, *shape, step->keys, step->value_cols);
    const sn_fused_attention *params = node->params;
    step->logits = lower_formula(lowering, step, &params->logits, VALUE + 1);
    step->rounding =
        lower_formula(lowering, step, &params->rounding, VALUE + params->logits.input_count);
    step->views[OUT] = sn_lower_output(lowering, node->out[0], output_order(lowering), NULL);
}

static int64_t lay_out_scratch(attention_step *step)
{
    const int64_t size = sizeof(float);
    const int64_t value_width = sn_round_up(step->value_cols, LINE_FLOATS);
    const int64_t longest = sn_round_up(sn_max(step->keys, step->depth), 2L * LINE_FLOATS);
    const int64_t widest = sn_max(step->config->panel_cols, step->strip_rows);
    int64_t bytes = sn_max(sn_program_scratch_bytes(&step->logits.program),
                           sn_program_scratch_bytes(&step->rounding.program));
    step->packed_keys = sn_reserve(&bytes, steps_of(step, step->depth) * step->score_pitch * size);
    step->packed_values = sn_reserve(&bytes, steps_of(step, step->keys) * value_width * size);
    step->scores = sn_reserve(&bytes, step->strip_rows * step->score_pitch * size);
    step->narrowed = sn_reserve(&bytes, step->config->pack_steps ? longest * widest * size : 0);
    return bytes;
}

static int list_reads(const attention_step *step, sn_access reads[MOST_READS])
{
    int count = 0;
    for (int i = 0; i < OUT; i++)
        reads[count++] = (sn_access){ step->views[i].buffer, 0 };
    for (int i = 1; i < step->logits.input_count; i++)
        reads[count++] = (sn_access){ step->logits.inputs[i].buffer, 0 };
    for (int i = 1; i < step->rounding.input_count; i++)
        reads[count++] = (sn_access){ step->rounding.inputs[i].buffer, 0 };
    return count;
}

bool sn_lower_attention(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_fused_attention *params = node->params;
    const sn_gemm_config *config =
        sn_gemm_config_for(lowering->cpu, params->is_bf16 ? SN_BFLOAT16 : SN_FLOAT32);
    const sn_tensor *shape = &node->out[0]->tensor;
    attention_step state = {
        .scale = params->scale,
        .zeroes_nan = params->zeroes_nan,
        .heads = sn_count_between(shape, 0, shape->rank - 2),
        .queries = sn_dim(shape, -2),
        .keys = sn_dim(&node->in[KEY]->tensor, -1),
        .depth = sn_dim(&node->in[KEY]->tensor, -2),
        .value_cols = sn_dim(shape, -1),
        .strip_rows = (int64_t)STRIP_TILES * config->tile_rows,
        .config = config,
    };
    state.score_pitch = sn_round_up(state.keys, LINE_FLOATS);
    lower_operands(lowering, &state);
    const int64_t work =
        state.heads * state.queries * state.keys * (state.depth + state.value_cols);
    const int64_t parts = sn_divide_up(sn_tasks_wanted(lowering->cpu, work), state.heads);
    state.task_rows = sn_round_up(sn_divide_up(state.queries, parts), state.strip_rows);
    state.tasks_per_head = sn_divide_up(state.queries, state.task_rows);
    const int64_t scratch_bytes = lay_out_scratch(&state);
    sn_access reads[MOST_READS];
    const sn_step step = {
        .kernel = "attention",
        .flops = 2 * work,
        .reads = reads,
        .read_count = list_reads(&state, reads),
        .task = attention_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = state.heads * state.tasks_per_head,
        .scratch_bytes = scratch_bytes,
        .result = &state.views[OUT],
    };
    sn_lower_step(lowering, &step);
    return true;
}
