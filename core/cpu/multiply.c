#include "core/cpu/multiply.h"

#include <math.h>

#include "core/cpu/blas.h"

/* Sized for a second-level cache of 512 KiB, which holds the block of weights in use, the next one
 * as it is fetched, and the rows that both meet. A strip's output stays in the first level. */
enum {
    WEIGHT_BLOCK_FLOATS = 24 << 10,
    UNBLOCKED_WEIGHT_FLOATS = 64 << 10,
    ROW_BLOCK_FLOATS = 64 << 10,
    STRIP_FLOATS = 3 << 10,
    FEWEST_BLOCK_TILES = 8,
    MOST_STRIP_TILES = 16,
    LEAST_LEAD_BYTES = 2048,
};

typedef struct {
    sn_multiplication what;
    int64_t block_rows, block_cols, block_groups, strip_rows;
    int64_t row_blocks, col_blocks, group_blocks;
    bool fetches_input, fetches_output;
} multiply_step;

typedef struct {
    int64_t entry, group, groups, col, cols;
    sn_prefetch next_weights; /* for the next call of the kernel */
    float *scratch;
} block;

void sn_run_gemm(const sn_cpu *cpu, const sn_gemm *job)
{
    if (cpu->sgemm)
        sn_blas_gemm(cpu, job);
    else
        cpu->kernels.gemm(job);
}

static sn_prefetch rows_ahead(const sn_gemm *job, int64_t tile_rows)
{
    const int64_t row_bytes = job->a_stride * (int64_t)sizeof(float);
    const int64_t lead = sn_max(tile_rows * row_bytes, LEAST_LEAD_BYTES);
    return (sn_prefetch){ (uintptr_t)job->a + (uintptr_t)lead, job->rows * row_bytes, 0 };
}

/* A window jumps about too much for the processor to guess. So the lines that are new to the next
 * row of outputs are fetched as one run, of which these outputs take their share. */
static sn_prefetch lines_ahead(const sn_image_input *image, int64_t first, int64_t count)
{
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    const int64_t line = first / x->output, col = first % x->output;
    const int64_t new_lines = sn_min(y->stride, y->kernel);
    const int64_t end = (line % y->output + 1) * y->stride + y->kernel - y->pad_before;
    const int64_t share = new_lines * x->stride * image->strides[SN_X] * (int64_t)sizeof(float);
    const uintptr_t start = sn_pixel_address(image, line / y->output, end - new_lines, 0);
    return (sn_prefetch){ start + (uintptr_t)(col * share), count * share, 0 };
}

/* Rows that are a narrow slice of a wider buffer are not one run of memory. */
static bool streams_matrix(const sn_multiplication *what)
{
    const int64_t width = what->groups * sn_packed_depth(&what->weights.packing);
    return what->a.row_stride <= 2 * width && what->rows * width > ROW_BLOCK_FLOATS;
}

static bool streams_image(const sn_image_input *image)
{
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    return image->axes[SN_Z].input == 1 && image->axes[SN_Z].output == 1 && y->dilation == 1 &&
           y->stride <= y->input && x->stride <= x->input && y->output > 1 &&
           image->strides[SN_X] <= 2 * image->channels &&
           image->batch * y->input * x->input * image->channels > ROW_BLOCK_FLOATS;
}

/* A NaN may have come from a neighbouring group, as its value times zero. Other sums come out the
 * same again. */
static void redo_nan_pixels(const sn_cpu *cpu, const sn_multiplication *what,
                            const sn_output_block *written, void *scratch)
{
    const sn_matrix *out = &what->epilogue.inputs[0];
    const int64_t end = written->row + written->rows;
    for (int64_t row = written->row; row < end; row += SN_FALLBACK_ROWS) {
        const sn_pixel_span span = { row, sn_min(SN_FALLBACK_ROWS, end - row), written->col };
        float *sums = scratch;
        cpu->kernels.sum_columns(sn_matrix_at(out, row, span.col), span.count, written->cols,
                                 out->row_stride, 1, sums);
        if (isnan(cpu->kernels.sum(sums, written->cols)))
            sn_run_fallback(cpu, &what->fallback, &what->epilogue, &span, 1,
                            span.col + written->cols, scratch);
    }
}

static void run_strip(const sn_cpu *cpu, const multiply_step *step, block *at, int64_t row,
                      int64_t rows)
{
    const sn_multiplication *what = &step->what;
    const sn_packing *packing = &what->weights.packing;
    const sn_epilogue *epilogue = &what->epilogue;
    const sn_batch_entry entry = what->batch ? what->batch[at->entry] : (sn_batch_entry){ 0 };
    const int64_t out_row = at->entry * what->rows + row;
    sn_gemm job = {
        .rows = rows,
        .cols = at->cols,
        .taps = what->a.buffer ? 1 : sn_image_taps(&what->image),
        .a_stride = what->a.row_stride,
        .residual_stride = epilogue->residual.row_stride,
        .c_stride = epilogue->inputs[0].row_stride,
        .low = epilogue->low,
        .high = epilogue->high,
        .fetches_output = step->fetches_output,
    };
    job.depth = sn_packed_depth(packing) / job.taps;
    if (!what->a.buffer) {
        const float **table = (const float **)(at->scratch + SN_FORMULA_SCRATCH_FLOATS);
        sn_fill_tap_table(&what->image, row, rows, table);
        job.table = table;
        job.zeros = what->skips_padding ? what->image.padding : NULL;
        job.a_stride = rows;
        job.scratch = (float *)(table + job.taps * rows);
    }
    const float *const a = what->a.buffer ? sn_matrix_at(&what->a, row, 0) + entry.a_offset : NULL;
    job.a = a;
    if (step->fetches_input && at->col == 0 && at->group == 0) {
        job.next_input = what->a.buffer ? rows_ahead(&job, cpu->kernels.tile_rows)
                                        : lines_ahead(&what->image, row, rows);
        job.next_input.size /= at->groups;
    }
    for (int64_t group = at->group; group < at->group + at->groups; group++) {
        const int64_t out_col = group * packing->cols + at->col;
        job.a_offset = entry.a_offset + group * job.depth;
        job.a = a ? a + group * job.depth : NULL;
        job.w = sn_weights_panel(&what->weights, entry.weights_group + group, at->col);
        job.bias = epilogue->bias + out_col;
        job.residual = sn_matrix_at(&epilogue->residual, out_row, out_col);
        job.c = sn_matrix_at(&epilogue->inputs[0], out_row, out_col);
        job.next_weights = at->next_weights;
        at->next_weights.start += (uintptr_t)at->next_weights.size;
        sn_run_gemm(cpu, &job);
        job.next_input.start += (uintptr_t)job.next_input.size;
    }
    const sn_output_block written = { out_row, rows, 1, at->group * packing->cols + at->col,
                                      at->groups * at->cols };
    if (packing->merged > 1)
        redo_nan_pixels(cpu, what, &written, at->scratch);
    sn_run_epilogue(&cpu->kernels, epilogue, written, at->scratch);
}

/* While one block of weights is in use, the next is fetched. After the last, that is the first
 * again or, for the last rows, what follows in memory: usually the next layer's weights. */
static void plan_prefetch(const multiply_step *step, block *at, bool is_last_rows, int64_t strips)
{
    const sn_weights *weights = &step->what.weights;
    const sn_packing *packing = &weights->packing;
    const int64_t cols = sn_round_up(at->cols, packing->lanes);
    const float *next = sn_weights_panel(weights, at->group + at->groups - 1, at->col + cols);
    const bool wraps = next == sn_weights_panel(weights, packing->groups, 0) && !is_last_rows;
    if (step->what.batch || (wraps && step->col_blocks * step->group_blocks == 1))
        return;
    const int64_t floats =
        sn_min(step->block_cols * sn_packed_depth(packing), 4 * (int64_t)WEIGHT_BLOCK_FLOATS);
    at->next_weights.start = (uintptr_t)(wraps ? sn_weights_panel(weights, 0, 0) : next);
    at->next_weights.size = sn_divide_up(floats * (int64_t)sizeof(float), strips);
}

static void multiply_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const multiply_step *step = run->state;
    const sn_multiplication *what = &step->what;
    block at = { .scratch = sn_thread_scratch(run->space, thread) };
    at.col = task % step->col_blocks * step->block_cols;
    at.cols = sn_min(step->block_cols, what->weights.packing.cols - at.col);
    task /= step->col_blocks;
    at.group = task % step->group_blocks * step->block_groups;
    at.groups = sn_min(step->block_groups, what->groups - at.group);
    task /= step->group_blocks;
    at.entry = task / step->row_blocks;
    int64_t row = task % step->row_blocks * step->block_rows;
    const int64_t end = sn_min(row + step->block_rows, what->rows);

    /* The last strip takes in a short rest, which the kernel then shares out evenly. */
    const int64_t strips = sn_max(1, (end - row + step->strip_rows / 2) / step->strip_rows);
    plan_prefetch(step, &at, end == what->rows, strips);
    for (int64_t strip = 1; strip <= strips && !sn_must_stop(run->space->cpu);
         strip++, row += step->strip_rows)
        run_strip(run->space->cpu, step, &at, row, strip < strips ? step->strip_rows : end - row);
}

static void run_multiplication(const void *state, const sn_workspace *space)
{
    const multiply_step *step = state;
    const int64_t blocks = step->row_blocks * step->col_blocks * step->group_blocks;
    sn_run_tasks(space, step->what.batch_count * blocks, multiply_task, state);
}

const sn_multiplication *sn_multiplication_of(const sn_step *step)
{
    return step->run == run_multiplication ? &((const multiply_step *)step->state)->what : NULL;
}

/* The size, a multiple of `grain`, that cuts `total` into even parts of about `most` or less. */
static int64_t even_part(int64_t total, int64_t most, int64_t grain)
{
    const int64_t parts = sn_divide_up(total, sn_max(most / grain, 1) * grain);
    return sn_round_up(sn_divide_up(total, parts), grain);
}

/* Along a line, neighbouring windows share all but the columns that the stride brings in. */
static int64_t floats_read_per_pixel(const sn_image_input *image)
{
    const sn_window_axis *x = &image->axes[SN_X];
    return sn_image_taps(image) / x->kernel * sn_min(x->kernel, x->stride) * image->channels;
}

static void choose_blocks(const sn_cpu *cpu, multiply_step *step, int64_t work)
{
    const sn_multiplication *what = &step->what;
    const sn_packing *packing = &what->weights.packing;
    const int64_t depth = sn_packed_depth(packing), tile_rows = cpu->kernels.tile_rows;
    const int64_t tasks = sn_divide_up(sn_tasks_wanted(cpu, work), what->batch_count);
    const int64_t fewest_rows = FEWEST_BLOCK_TILES * tile_rows;
    const int64_t all_cols = what->groups * packing->cols;

    int64_t most_cols = all_cols, most_rows = what->rows;
    if (all_cols * depth > UNBLOCKED_WEIGHT_FLOATS) {
        const int64_t row_floats = what->a.buffer ? depth : floats_read_per_pixel(&what->image);
        most_cols = WEIGHT_BLOCK_FLOATS / depth;
        most_rows = sn_max(ROW_BLOCK_FLOATS / row_floats, fewest_rows);
    }
    /* Threads part the rows if there are enough, so that each keeps to its own pixels. */
    const int64_t col_parts = sn_divide_up(all_cols, sn_max(most_cols, packing->panel_cols));
    const int64_t row_parts = sn_divide_up(tasks, col_parts);
    most_rows = sn_min(most_rows, sn_max(what->rows / row_parts, 2 * tile_rows));
    step->block_rows = even_part(what->rows, most_rows + tile_rows - 1, tile_rows);
    step->row_blocks = sn_divide_up(what->rows, step->block_rows);
    most_cols = sn_min(most_cols, all_cols / sn_divide_up(tasks, 2 * step->row_blocks));

    const bool is_whole = most_cols >= packing->cols;
    step->block_cols =
        even_part(packing->cols, is_whole ? INT_MAX : most_cols, packing->panel_cols);
    step->col_blocks = sn_divide_up(packing->cols, step->block_cols);
    step->block_groups = is_whole ? even_part(what->groups, most_cols / packing->cols, 1) : 1;
    step->group_blocks = sn_divide_up(what->groups, step->block_groups);

    const int64_t strip_tiles = STRIP_FLOATS / (step->block_groups * step->block_cols * tile_rows);
    step->strip_rows = sn_clamp(strip_tiles, 3, cpu->sgemm ? 3 : MOST_STRIP_TILES) * tile_rows;
    if (what->a.buffer && what->epilogue.rest.term_count == 0 && what->groups == 1)
        step->strip_rows = step->block_rows;
}

void sn_lower_multiplication(sn_lowering *lowering, const char *kernel,
                             const sn_multiplication *multiplication)
{
    const sn_cpu *cpu = lowering->cpu;
    const int64_t depth = sn_packed_depth(&multiplication->weights.packing);
    const int64_t work = sn_view_count(&multiplication->epilogue.result) * depth;
    multiply_step state = { .what = *multiplication };
    state.fetches_output = sn_outgrows_cache(&multiplication->epilogue.result);
    state.fetches_input = multiplication->a.buffer ? streams_matrix(multiplication)
                                                   : streams_image(&multiplication->image);
    /* With few rows, the time goes on reading the weights. */
    choose_blocks(cpu, &state, multiplication->rows < cpu->kernels.tile_rows ? 4 * work : work);
    if (!multiplication->a.buffer) {
        const int64_t row_bytes = sn_image_taps(&multiplication->image) * (int64_t)sizeof(float *) +
                                  (cpu->sgemm ? depth * (int64_t)sizeof(float) : 0);
        sn_lower_need_scratch(lowering, SN_FORMULA_SCRATCH_FLOATS * (int64_t)sizeof(float) +
                                            2 * state.strip_rows * row_bytes);
    }
    if (multiplication->fallback.source.buffer)
        sn_lower_need_scratch(
            lowering, sn_max(sn_fallback_bytes(&multiplication->fallback),
                             multiplication->groups * state.block_cols * (int64_t)sizeof(float)));
    sn_step *step = sn_lower_step(lowering, cpu->sgemm ? "openblas" : kernel, run_multiplication,
                                  &state, sizeof state);
    sn_lower_touch(lowering, multiplication->a.buffer);
    sn_lower_touch(lowering, multiplication->image.buffer);
    sn_lower_touch(lowering, multiplication->weights.buffer);
    sn_lower_touch(lowering, multiplication->fallback.source.buffer);
    sn_finish_epilogue(lowering, step, &multiplication->epilogue, 2 * work);
}
