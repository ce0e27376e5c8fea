/* Attention, one head and one strip of queries at a time. A thread packs a head's keys and values
 * once, and the scores never leave its cache. */
#include <math.h>
#include <string.h>

#include "core/engine/cpu/gemm/weights.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/passes/fused.h"

enum { QUERY, KEY, VALUE, MASK, OUT, OPERANDS };
enum { STRIP_TILES = 4, LINE_FLOATS = 16 };

typedef struct {
    sn_view views[OPERANDS]; /* broadcast to the output's batch; the mask may have no buffer */
    sn_fused_attention params;
    const sn_gemm_config *config;
    int64_t heads, queries, keys, depth, value_cols;
    int64_t strip_rows, task_rows, tasks_per_head;
    int64_t key_floats, value_floats, score_pitch;
    int64_t narrowed; /* in the scratch: a panel or a strip on its way to bfloat16 */
} attention_step;

static int64_t row_stride(const sn_view *view)
{
    return view->strides[view->rank - 2];
}

static int64_t col_stride(const sn_view *view)
{
    return view->strides[view->rank - 1];
}

static float *head_of(const sn_view *view, int64_t head)
{
    float *data = sn_view_floats(view);
    for (int axis = view->rank - 3; axis >= 0; head /= view->dims[axis], axis--)
        data += head % view->dims[axis] * view->strides[axis];
    return data;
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
    const float *from = head_of(view, head);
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

static void normalize(const sn_kernels *kernels, const attention_step *step, int64_t head,
                      int64_t row, int64_t rows, float *scores)
{
    const sn_view *mask = &step->views[MASK];
    if (mask->buffer) {
        const sn_term term = { SN_TERM_MULTIPLY_ADD, { 0 }, -INFINITY, INFINITY };
        const sn_elementwise block = {
            .rows = rows,
            .cols = step->keys,
            .operands = { { scores, step->score_pitch, 1, SN_FLOAT32 },
                          { &step->params.scale, 0, 0, SN_FLOAT32 },
                          { head_of(mask, head) + row * row_stride(mask), row_stride(mask),
                            col_stride(mask), SN_FLOAT32 } },
            .out = scores,
            .out_stride = step->score_pitch,
        };
        kernels->term(&term, &block);
    }
    kernels->softmax(&(sn_softmax){ scores, scores, rows, step->keys, step->score_pitch,
                                    step->score_pitch, mask->buffer ? 1 : step->params.scale });
    for (int64_t i = 0; step->params.zeroes_nan && i < rows; i++, scores += step->score_pitch)
        if (isnan(scores[0]))
            memset(scores, 0, (size_t)step->keys * sizeof *scores);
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
    float *keys = (float *)thread->scratch, *values = keys + step->key_floats;
    float *scores = values + step->value_floats;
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
        set_rows(step, &scoring, head_of(query, head) + row * row_stride(query), row_stride(query),
                 step->depth, thread);
        mixing.c = head_of(out, head) + row * row_stride(out);
        multiply_in_blocks(step->config, scoring, thread);
        normalize(thread->kernels, step, head, row, scoring.rows, scores);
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
    if (sn_node_input(node, MASK)) {
        const sn_view mask = with_contiguous_rows(lowering, node->in[MASK]);
        step->views[MASK] = with_batch(&mask, *shape, step->queries, step->keys);
    }
    step->views[OUT] = sn_lower_output(lowering, node->out[0], output_order(lowering), NULL);
}

bool sn_lower_attention(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_fused_attention *params = node->params;
    const sn_gemm_config *config =
        sn_gemm_config_for(lowering->cpu, params->is_bf16 ? SN_BFLOAT16 : SN_FLOAT32);
    const sn_tensor *shape = &node->out[0]->tensor;
    attention_step state = {
        .params = *params,
        .heads = sn_count_between(shape, 0, shape->rank - 2),
        .queries = sn_dim(shape, -2),
        .keys = sn_dim(&node->in[KEY]->tensor, -1),
        .depth = sn_dim(&node->in[KEY]->tensor, -2),
        .value_cols = sn_dim(shape, -1),
        .strip_rows = (int64_t)STRIP_TILES * config->tile_rows,
        .config = config,
    };
    lower_operands(lowering, &state);
    const int64_t work =
        state.heads * state.queries * state.keys * (state.depth + state.value_cols);
    const int64_t parts = sn_divide_up(sn_tasks_wanted(lowering->cpu, work), state.heads);
    state.task_rows = sn_round_up(sn_divide_up(state.queries, parts), state.strip_rows);
    state.tasks_per_head = sn_divide_up(state.queries, state.task_rows);
    state.score_pitch = sn_round_up(state.keys, LINE_FLOATS);
    state.key_floats = steps_of(&state, state.depth) * state.score_pitch;
    state.value_floats = steps_of(&state, state.keys) * sn_round_up(state.value_cols, LINE_FLOATS);
    sn_access reads[OUT];
    for (int i = 0; i < OUT; i++)
        reads[i] = (sn_access){ state.views[i].buffer, 0 };
    const int64_t scratch_floats =
        state.key_floats + state.value_floats + state.strip_rows * state.score_pitch;
    const int64_t longest = sn_round_up(sn_max(state.keys, state.depth), 2L * LINE_FLOATS);
    const int64_t narrowed_floats =
        params->is_bf16 ? longest * sn_max(config->panel_cols, state.strip_rows) : 0;
    int64_t scratch_bytes = scratch_floats * (int64_t)sizeof(float);
    state.narrowed = sn_reserve(&scratch_bytes, narrowed_floats * (int64_t)sizeof(float));
    const sn_step step = {
        .kernel = "attention",
        .flops = 2 * work,
        .reads = reads,
        .read_count = OUT,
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
