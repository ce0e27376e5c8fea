/* Where a GEMM kernel finds its rows: in place, through pointers, or in a copy. */
#include "core/engine/cpu/gemm/gemm_step.h"

static void copy_taps(const sn_gemm_step *step, const sn_gemm_block *at, int64_t row, int64_t rows,
                      char *to, const sn_thread *thread)
{
    const sn_gemm_problem *problem = &step->problem;
    const sn_type from_type = sn_problem_type(problem),
                  type = problem->layer.weights.config->operand_type;
    const int64_t offset = at->group * step->tap_depth * (int64_t)sn_type_size(from_type);
    const int64_t size = (int64_t)sn_type_size(type);
    const void **pixels = (const void **)(thread->scratch + step->indirection);
    for (int64_t i = 0; problem->a.buffer && i < rows; i++)
        pixels[i] = sn_left_row(step, at, row + i, thread);
    if (!problem->a.buffer)
        sn_point_at_taps(&problem->image, row, rows, pixels, thread);
    for (int64_t tap = 0; tap < step->taps; tap++)
        thread->kernels->gather(pixels + tap * rows, offset, from_type, rows, step->tap_depth,
                                to + tap * step->tap_depth * size, type,
                                step->blocking.gathered_stride / size);
}

static void fill_last_steps(const sn_gemm_config *config, int64_t depth, int64_t rows, char *to,
                            int64_t stride)
{
    const int64_t size = (int64_t)sn_type_size(config->operand_type);
    const int64_t end = sn_round_up(depth, config->depth_multiple) * size;
    for (int64_t byte = depth * size; byte < end; byte++)
        for (int64_t i = 0; i < rows; i++)
            to[i * stride + byte] = (char)config->operand_zero;
}

void sn_gather_block(const sn_gemm_step *step, const sn_gemm_block *at, const sn_thread *thread)
{
    const sn_gemm_problem *problem = &step->problem;
    const sn_gemm_config *config = problem->layer.weights.config;
    const int64_t stride = step->blocking.gathered_stride, depth = step->taps * step->tap_depth;
    const int64_t float_stride = stride / (int64_t)sizeof(float);
    char *to = thread->scratch + step->gathered;
    const bool reads_in_place = problem->a.buffer && problem->a.type == SN_FLOAT32 &&
                                config->prepare_rows && !problem->prologue.input_count;
    /* Rows stay in the first-level cache from one pass to the next, in whole groups of four. */
    const int64_t most_rows =
        sn_clamp(thread->cpu->target.l1_bytes / 2 / stride / 4 * 4, 4, SN_GATHERED_ROWS);
    for (int64_t row = at->row; row < at->end_row; row += most_rows) {
        int64_t rows = sn_min(most_rows, at->end_row - row);
        sn_float_rows from = { (const float *)to, float_stride };
        if (reads_in_place)
            from = (sn_float_rows){ (const float *)sn_left_row(step, at, row, thread),
                                    problem->a.row_stride };
        else if (problem->prologue.input_count)
            sn_run_prologue(&problem->prologue, row, rows, to, stride, thread);
        else
            copy_taps(step, at, row, rows, to, thread);
        fill_last_steps(config, depth, rows, to, stride);
        if (problem->seeks_sparse_rows)
            rows = sn_take_sparse_rows(step, row - at->row, rows, &from, (float *)to, thread);
        if (config->prepare_rows)
            config->prepare_rows(from.first, from.stride, rows, depth, (float *)to, float_stride);
        to += rows * stride;
    }
}

/* The rows of a line of a padded image are evenly spaced, and so are its taps. */
static void aim_at_line(const sn_image_input *image, int64_t row, sn_gemm *job,
                        const sn_thread *thread)
{
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    const int64_t line = row / x->output;
    const int64_t offset = sn_pixel_offset(image, line / y->output, line % y->output * y->stride,
                                           row % x->output * x->stride);
    job->a = sn_buffer_at(image->buffer, offset, thread);
    job->a_stride = x->stride * image->strides[SN_X];
    job->tap_stride = y->dilation * image->strides[SN_Y];
}

void sn_aim_at_rows(const sn_gemm_step *step, const sn_gemm_block *at, int64_t row, sn_gemm *job,
                    const sn_thread *thread)
{
    const sn_gemm_problem *problem = &step->problem;
    job->taps = step->blocking.gathered_stride ? 1 : step->taps;
    job->steps = problem->layer.weights.col_bytes / SN_STEP_BYTES / job->taps;
    if (step->blocking.gathered_stride) {
        job->a_stride = step->blocking.gathered_stride;
        job->a = thread->scratch + step->gathered + (row - at->row) * job->a_stride;
    } else if (problem->a.buffer) {
        job->a = sn_left_row(step, at, row, thread);
        job->a_stride = problem->a.row_stride * problem->a.element_size;
    } else if (problem->is_padded) {
        aim_at_line(&problem->image, row, job, thread);
    } else {
        const void **pixels = (const void **)(thread->scratch + step->indirection);
        sn_point_at_taps(&problem->image, row, job->rows, pixels, thread);
        job->indirection = pixels;
        job->a_stride = 1;
        job->tap_stride = job->rows;
        job->zeros = step->blocking.skips_padding ? problem->image.padding->bytes : NULL;
    }
}
