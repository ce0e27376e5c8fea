/* Attention, one head and one strip of queries at a time. A thread packs a head's keys and values
 * once, and the scores never leave its cache. */
#include <math.h>
#include <string.h>

#include "core/cpu/multiply.h"
#include "core/ops/move/move.h"
#include "core/passes/fused.h"

enum { QUERY, KEY, VALUE, MASK, OUT, OPERANDS };
enum { STRIP_TILES = 4, HEADER_FLOATS = 16, BLOCK_FLOATS = 16 << 10 };

typedef struct {
    sn_view views[OPERANDS]; /* broadcast to the output's batch; the mask may have no buffer */
    sn_attention params;
    int64_t heads, queries, keys, depth, value_cols;
    int64_t strip_rows, task_rows, tasks_per_head;
    int64_t key_floats, value_floats, score_pitch;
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

static void pack_matrix(const sn_kernels *kernels, const sn_view *view, int64_t head, float *to)
{
    const int64_t depth = view->dims[view->rank - 2], cols = view->dims[view->rank - 1];
    const float *from = head_of(view, head);
    for (int64_t col = 0; col < cols; col += kernels->panel_cols) {
        sn_pack job = {
            .cols = sn_min(kernels->panel_cols, cols - col),
            .taps = 1,
            .depth = depth,
            .from = from + col * col_stride(view),
            .col_stride = col_stride(view),
            .depth_stride = row_stride(view),
            .to = to + col * depth,
        };
        job.width = sn_round_up(job.cols, kernels->lanes);
        kernels->pack(&job);
    }
}

static void normalise(const sn_kernels *kernels, const attention_step *step, int64_t head,
                      int64_t row, int64_t rows, float *scores)
{
    const sn_view *mask = &step->views[MASK];
    if (mask->buffer) {
        const sn_term term = { SN_TERM_MULTIPLY_ADD, { 0 }, -INFINITY, INFINITY };
        const sn_term_block block = {
            .term = &term,
            .rows = rows,
            .cols = step->keys,
            .operands = { { scores, step->score_pitch, 1 },
                          { &step->params.scale, 0, 0 },
                          { head_of(mask, head) + row * row_stride(mask), row_stride(mask),
                            col_stride(mask) } },
            .out = scores,
            .out_stride = step->score_pitch,
        };
        kernels->term(&block);
    }
    for (int64_t i = 0; i < rows; i++, scores += step->score_pitch) {
        kernels->softmax(scores, step->keys, mask->buffer ? 1 : step->params.scale, scores);
        if (step->params.zeroes_nan && isnan(scores[0]))
            memset(scores, 0, (size_t)step->keys * sizeof *scores);
    }
}

/* The keys and values of a long sequence outgrow the cache, so a strip meets them in blocks. */
static void multiply_in_blocks(const sn_cpu *cpu, sn_gemm job)
{
    const int64_t panel_cols = cpu->kernels.panel_cols;
    const int64_t block_cols = sn_max(BLOCK_FLOATS / (job.depth * panel_cols), 1) * panel_cols;
    for (int64_t left = job.cols; left > 0; left -= block_cols) {
        job.cols = sn_min(block_cols, left);
        const float *next = job.w + job.cols * job.depth;
        if (left > block_cols)
            job.next_weights =
                (sn_prefetch){ (uintptr_t)next, (const char *)next - (const char *)job.w, 0 };
        sn_run_gemm(cpu, &job);
        job.w = next;
        job.c += job.cols;
    }
}

static void attention_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const attention_step *step = run->state;
    const sn_cpu *cpu = run->space->cpu;
    const sn_view *query = &step->views[QUERY], *out = &step->views[OUT];
    int64_t *packed_head = sn_thread_scratch(run->space, thread);
    float *keys = (float *)packed_head + HEADER_FLOATS, *values = keys + step->key_floats;
    float *scores = values + step->value_floats;
    const int64_t head = task / step->tasks_per_head;
    if (*packed_head != head) {
        pack_matrix(&cpu->kernels, &step->views[KEY], head, keys);
        pack_matrix(&cpu->kernels, &step->views[VALUE], head, values);
        *packed_head = head;
    }
    const sn_gemm plain = { .taps = 1, .low = -INFINITY, .high = INFINITY };
    sn_gemm scoring = plain, mixing = plain;
    scoring.cols = sn_round_up(step->keys, cpu->kernels.lanes);
    scoring.depth = step->depth;
    scoring.a_stride = row_stride(query);
    scoring.w = keys;
    scoring.c = scores;
    scoring.c_stride = step->score_pitch;
    mixing.cols = step->value_cols;
    mixing.depth = step->keys;
    mixing.a = scores;
    mixing.a_stride = step->score_pitch;
    mixing.w = values;
    mixing.c_stride = row_stride(out);

    const int64_t first = task % step->tasks_per_head * step->task_rows;
    const int64_t end = sn_min(first + step->task_rows, step->queries);
    for (int64_t row = first; row < end && !sn_must_stop(cpu); row += step->strip_rows) {
        scoring.rows = mixing.rows = sn_min(step->strip_rows, end - row);
        scoring.a = head_of(query, head) + row * row_stride(query);
        mixing.c = head_of(out, head) + row * row_stride(out);
        multiply_in_blocks(cpu, scoring);
        normalise(&cpu->kernels, step, head, row, scoring.rows, scores);
        multiply_in_blocks(cpu, mixing);
    }
}

static void run_attention(const void *state, const sn_workspace *space)
{
    const attention_step *step = state;
    for (int thread = 0; thread < space->cpu->threads; thread++)
        *(int64_t *)sn_thread_scratch(space, thread) = -1;
    sn_run_tasks(space, step->heads * step->tasks_per_head, attention_task, state);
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
    const sn_kernels *kernels = &lowering->cpu->kernels;
    const sn_tensor *shape = &node->out[0]->tensor;
    attention_step state = {
        .params = *(const sn_attention *)node->params,
        .heads = sn_count_between(shape, 0, shape->rank - 2),
        .queries = sn_dim(shape, -2),
        .keys = sn_dim(&node->in[KEY]->tensor, -1),
        .depth = sn_dim(&node->in[KEY]->tensor, -2),
        .value_cols = sn_dim(shape, -1),
        .strip_rows = (int64_t)STRIP_TILES * kernels->tile_rows,
    };
    lower_operands(lowering, &state);
    const int64_t work =
        state.heads * state.queries * state.keys * (state.depth + state.value_cols);
    const int64_t parts = sn_divide_up(sn_tasks_wanted(lowering->cpu, work), state.heads);
    state.task_rows = sn_round_up(sn_divide_up(state.queries, parts), state.strip_rows);
    state.tasks_per_head = sn_divide_up(state.queries, state.task_rows);
    state.score_pitch = sn_round_up(state.keys, HEADER_FLOATS);
    state.key_floats = state.depth * state.score_pitch;
    state.value_floats = state.keys * sn_round_up(state.value_cols, HEADER_FLOATS);
    sn_lower_need_scratch(lowering, (HEADER_FLOATS + state.key_floats + state.value_floats +
                                     state.strip_rows * state.score_pitch) *
                                        (int64_t)sizeof(float));
    sn_step *step = sn_lower_step(lowering, "attention", run_attention, &state, sizeof state);
    for (int i = 0; i < OUT; i++)
        sn_lower_touch(lowering, state.views[i].buffer);
    sn_lower_finish(lowering, step, &state.views[OUT], 2 * work);
    return true;
}
