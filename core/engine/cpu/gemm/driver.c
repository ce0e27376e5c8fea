#include "core/engine/cpu/gemm/driver.h"

#include <math.h>
#include <string.h>

#include "core/engine/cpu/gemm/gemm_step.h"

static bool has_nan(const float *sums, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (isnan(sums[i]))
            return true;
    return false;
}

/* A NaN may have come from a neighbouring group, as its value times zero. Only the pixels that have
 * one in this joined group are done again: the fallback does not round to bfloat16, so its results
 * must not reach further than the NaN, wherever the block ends. */
static void redo_group(const sn_gemm_step *step, const sn_output_block *written, int64_t col,
                       int64_t cols, const sn_thread *thread)
{
    const int64_t stride = written->sum_stride;
    float *const sums = (float *)written->sums + col;
    for (int64_t row = 0; row < written->rows;) {
        const int64_t most = sn_min(SN_FALLBACK_ROWS, written->rows - row);
        sn_pixel_span span = { written->row + row, 0, written->col + col, sums + row * stride };
        while (span.count < most && has_nan(span.sums + span.count * stride, cols))
            span.count++;
        if (span.count > 0)
            sn_run_fallback(&step->fallback, &step->problem.epilogue, &span, 1, span.col + cols,
                            stride, thread);
        row += sn_max(span.count, 1);
    }
}

static void redo_nan_pixels(const sn_gemm_step *step, const sn_output_block *written,
                            const sn_thread *thread)
{
    const int64_t cols = step->problem.layer.weights.packing.cols;
    float *totals = (float *)(thread->scratch + step->totals);
    thread->kernels->sum_columns((sn_operand){ written->sums, written->sum_stride, 1, SN_FLOAT32 },
                                 written->rows, written->cols, 1, totals);
    if (!isnan(thread->kernels->sum(totals, written->cols)))
        return;
    for (int64_t col = 0; col < written->cols; col += cols)
        redo_group(step, written, col, cols, thread);
}

/* Some rows of the job, `spacing` apart. */
static void run_rows(const sn_gemm_step *step, sn_gemm *job, int64_t first, int64_t count,
                     int64_t spacing)
{
    const sn_epilogue *epilogue = &step->problem.epilogue;
    const sn_gemm_config *config = step->problem.layer.weights.config;
    sn_gemm part = *job;
    part.rows = count;
    part.indirection += first;
    part.a_stride = spacing;
    part.c = (char *)job->c + first * job->c_stride * step->sum_size;
    part.c_stride *= spacing;
    if (job->residual)
        part.residual = (const char *)job->residual +
                        first * job->residual_stride * epilogue->residual.element_size;
    part.residual_stride *= spacing;
    part.next_weights.size = sn_divide_up(job->next_weights.size * count, job->rows);
    part.next_input.size = sn_divide_up(job->next_input.size * count, job->rows);
    config->run(config, &part);
    job->next_weights.start += (uintptr_t)part.next_weights.size;
    job->next_input.start += (uintptr_t)part.next_input.size;
}

/* A tile can skip a tap only if that is padding for all its rows. So of a job of whole lines, the
 * first and last columns go by themselves, and then what is left of each line. */
static void run_by_borders(const sn_gemm_step *step, sn_gemm job)
{
    const sn_window_axis *x = &step->problem.image.axes[SN_X];
    const int64_t width = step->width, lines = job.rows / width;
    const int64_t left = sn_pads_first_output(x), right = sn_pads_last_output(x);
    if (left)
        run_rows(step, &job, 0, lines, width);
    if (right)
        run_rows(step, &job, width - 1, lines, width);
    for (int64_t line = 0; line < lines; line++)
        run_rows(step, &job, line * width + left, width - left - right, 1);
}

static void run_strip(const sn_gemm_step *step, sn_gemm_block *at, int64_t row, int64_t rows,
                      const sn_thread *thread)
{
    const sn_weights *weights = &step->problem.layer.weights;
    const sn_epilogue *epilogue = &step->problem.epilogue;
    const int64_t group_cols = weights->packing.cols;
    sn_output_block written = { at->out_row + row,     rows, at->group * group_cols + at->col,
                                at->groups * at->cols, NULL, 0 };
    sn_place_sums(epilogue, &written, thread->scratch + step->sums, thread);
    sn_gemm job = {
        .rows = rows,
        .cols = at->cols,
        .c_stride = written.sum_stride,
        .residual_stride = epilogue->residual.row_stride,
        .low = epilogue->low,
        .high = epilogue->high,
        .sums_in_order = step->fallback.source.buffer != NULL,
        .is_c_narrow = epilogue->sum_type == SN_BFLOAT16,
        .is_residual_narrow = epilogue->residual.type == SN_BFLOAT16,
        .prefetches_output = step->blocking.prefetches_output && !epilogue->out.buffer->window,
    };
    sn_aim_at_rows(step, at, row, &job, thread);
    job.next_input = sn_input_ahead(step, at, row, &job, thread);
    sn_requantization requantization;
    const char *const a = job.a;
    const int64_t group_bytes = step->blocking.gathered_stride ? 0 : job.steps * SN_STEP_BYTES;
    for (int64_t i = 0; i < at->groups; i++) {
        const int64_t group = at->group + i, out_col = written.col + i * group_cols;
        job.a_offset = group * group_bytes;
        job.a = a ? a + job.a_offset : NULL;
        job.w = at->packed ? at->packed
                           : sn_weights_panel(weights, at->entry.weights_group + group, at->col);
        job.bias = (const float *)step->problem.layer.bias->bytes + out_col;
        job.weight_offsets = weights->offsets ? weights->offsets + out_col : NULL;
        job.requantization = sn_requantization_at(epilogue, out_col, &requantization);
        job.residual = sn_matrix_at(&epilogue->residual, written.row, out_col, thread);
        job.c = (char *)written.sums + i * group_cols * step->sum_size;
        job.next_weights = at->next_weights;
        at->next_weights.start += (uintptr_t)at->next_weights.size;
        if (step->blocking.parts_borders)
            run_by_borders(step, job);
        else
            weights->config->run(weights->config, &job);
        job.next_input.start += (uintptr_t)job.next_input.size;
    }
    if (step->fallback.source.buffer)
        redo_nan_pixels(step, &written, thread);
    sn_run_epilogue(epilogue, &written, thread);
}

/* `part` counts the blocks of columns, and then of groups, of the rows that `at` has. */
static void run_block(const sn_gemm_step *step, sn_gemm_block at, int64_t part,
                      const sn_thread *thread)
{
    const sn_blocking *blocking = &step->blocking;
    const sn_weights *weights = &step->problem.layer.weights;
    at.col = part % blocking->col_blocks * blocking->block_cols;
    at.cols = sn_min(blocking->block_cols, weights->packing.cols - at.col);
    at.group = part / blocking->col_blocks * blocking->block_groups;
    at.groups = sn_min(blocking->block_groups, step->problem.groups - at.group);
    const int64_t rows_id = (at.out_row + at.row) * step->problem.groups + at.group;
    if (weights->packer && *thread->held < 0)
        sn_warm_source(weights, at.col, thread->cpu->threads);
    if (blocking->gathered_stride && *thread->held != rows_id)
        sn_gather_block(step, &at, thread);
    *thread->held = rows_id;
    if (sn_has_sparse_rows(step, thread)) {
        sn_run_sorted_rows(step, at, thread);
        return;
    }

    /* The last strip takes in a short rest, which the kernel then shares out evenly. */
    const int64_t strip = blocking->strip_rows;
    const bool keeps_to_lines = step->problem.is_padded && !blocking->gathered_stride;
    const int64_t strips = sn_max(1, (at.end_row - at.row + strip / 2) / strip);
    if (weights->packer)
        at.packed =
            sn_pack_columns(weights, at.col, at.cols, thread->scratch + step->packed, thread);
    else
        at.next_weights = sn_weights_ahead(step, &at, strips, thread->cpu);
    for (int64_t row = at.row, rows = 0; row < at.end_row && !sn_must_stop(thread); row += rows) {
        rows = at.end_row - row;
        if (keeps_to_lines)
            rows = sn_min(rows, step->width - row % step->width);
        rows = rows < strip + strip / 2 ? rows : strip;
        run_strip(step, &at, row, rows, thread);
    }
}

static void gemm_task(const void *state, int64_t task, const sn_thread *thread)
{
    const sn_gemm_step *step = state;
    const sn_blocking *blocking = &step->blocking;
    const int64_t parts = blocking->col_blocks * blocking->group_blocks;
    const int64_t entry = task / parts / blocking->row_blocks,
                  row_block = task / parts % blocking->row_blocks;
    sn_gemm_block at = {
        .entry = step->problem.batch ? step->problem.batch[entry] : (sn_batch_entry){ 0 },
        .out_row = entry * step->problem.rows,
        .row = sn_first_block_row(blocking, step->problem.rows, row_block),
        .end_row = sn_first_block_row(blocking, step->problem.rows, row_block + 1),
        .is_last = (row_block + 1) % blocking->thread_blocks == 0,
    };
    run_block(step, at, task % parts, thread);
}

static void gemm_band(const void *state, int64_t first, int64_t end, const sn_thread *thread)
{
    const sn_gemm_step *step = state;
    const sn_blocking *blocking = &step->blocking;
    const int64_t size = blocking->band_rows;
    for (int64_t row = first * step->width; row < end * step->width; row += size) {
        sn_gemm_block at = { .row = row, .end_row = sn_min(row + size, end * step->width) };
        at.is_last = at.end_row == step->problem.rows;
        for (int64_t part = 0; part < blocking->col_blocks * blocking->group_blocks; part++)
            run_block(step, at, part, thread);
    }
}

const char *sn_name_kernel(sn_lowering *lowering, sn_type operand_type, const char *kernel)
{
    if (operand_type == SN_FLOAT32)
        return kernel;
    return sn_arena_format(lowering->arena, "%s %s", operand_type == SN_BFLOAT16 ? "bf16" : "int8",
                           kernel);
}

static int64_t lay_out_scratch(sn_lowering *lowering, sn_gemm_step *step)
{
    const sn_gemm_problem *problem = &step->problem;
    const sn_blocking *blocking = &step->blocking;
    const int64_t strip_rows = sn_min(blocking->block_rows, 2 * blocking->strip_rows);
    const int64_t row_bytes =
        blocking->block_groups * blocking->block_cols * (int64_t)sizeof(float);
    int64_t pointers = problem->a.buffer ? 0 : step->taps * strip_rows;
    if (blocking->gathered_stride)
        pointers = step->taps * SN_GATHERED_ROWS;
    int64_t bytes = sn_max(sn_program_scratch_bytes(&problem->prologue.program),
                           sn_program_scratch_bytes(&problem->epilogue.program));
    step->indirection = sn_reserve(&bytes, pointers * (int64_t)sizeof(void *));
    step->sums =
        sn_reserve(&bytes, sn_sums_in_output(&problem->epilogue) ? 0 : strip_rows * row_bytes);
    step->gathered = sn_reserve(&bytes, blocking->block_rows * blocking->gathered_stride);
    step->packed =
        sn_reserve(&bytes, sn_packer_scratch_bytes(&problem->layer.weights, blocking->block_cols));
    if (problem->seeks_sparse_rows)
        step->sparse = sn_plan_sparse_rows(lowering->cpu, step, &bytes);
    if (problem->source.buffer) {
        step->totals = sn_reserve(&bytes, row_bytes);
        step->fallback =
            sn_lower_fallback(lowering, &problem->image, &problem->source,
                              &problem->layer.weights.packing, problem->layer.bias, &bytes);
    }
    return bytes;
}

static sn_bands bands_of(const sn_gemm_problem *problem)
{
    const sn_epilogue *epilogue = &problem->epilogue;
    sn_bands bands = { 0 };
    if (problem->image.buffer)
        bands = sn_image_bands(&problem->image,
                               epilogue->out.row_stride * epilogue->out.element_size, gemm_band);
    else if (!problem->batch)
        bands = sn_matrix_bands(&epilogue->result, sn_order_plain(4), &epilogue->out, gemm_band);
    bands.weight_bytes = (int64_t)problem->layer.weights.buffer->size;
    if (problem->layer.weights.packer)
        bands.run = NULL;
    return bands;
}

void sn_lower_gemm(sn_lowering *lowering, const char *kernel, const sn_gemm_problem *problem)
{
    const sn_cpu *cpu = lowering->cpu;
    const sn_weights *weights = &problem->layer.weights;
    const int64_t depth = weights->packing.taps * weights->packing.depth;
    const sn_bands bands = bands_of(problem);
    sn_gemm_step state = {
        .problem = *problem,
        .blocking = sn_choose_blocking(cpu, problem),
        .taps = sn_problem_taps(problem),
        .tap_depth = depth / sn_problem_taps(problem),
        .width = bands.width,
        .sum_size = (int64_t)sn_type_size(problem->epilogue.sum_type),
    };
    const int64_t scratch_bytes = lay_out_scratch(lowering, &state);
    const sn_access input = problem->a.buffer ? sn_matrix_access(&problem->a, bands.width)
                                              : sn_image_access(&problem->image);
    sn_access reads[SN_MOST_LAYER_READS + SN_PROLOGUE_INPUTS];
    int read_count =
        sn_list_layer_reads(reads, input, &problem->layer, &problem->epilogue, bands.width);
    reads[read_count++] = (sn_access){ problem->source.buffer, 0 };
    for (int i = 1; i < problem->prologue.input_count; i++)
        reads[read_count++] = (sn_access){ problem->prologue.inputs[i].buffer, 0 };
    const sn_blocking *blocking = &state.blocking;
    const sn_step step = {
        .kernel = weights->config == cpu->blas
                      ? weights->config->name
                      : sn_name_kernel(lowering, weights->config->operand_type, kernel),
        .flops = 2 * sn_view_count(&problem->epilogue.result) * depth,
        .reads = reads,
        .read_count = read_count,
        .task = gemm_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = problem->batch_count * blocking->row_blocks * blocking->col_blocks *
                      blocking->group_blocks,
        .scratch_bytes = scratch_bytes,
        .bands = bands,
        .spent = weights->packer ? sn_spent_source(weights->buffer) : NULL,
        .result = &problem->epilogue.result,
    };
    sn_lower_step(lowering, &step);
}
