/* What a GEMM kernel fetches into the cache while it works. */
#include "core/engine/cpu/gemm/gemm_step.h"

enum { LEAST_LEAD_BYTES = 2048 };

/* A window jumps about too much for the processor to guess. So the lines that are new to the next
 * row of outputs are fetched as one run, of which these outputs take their share. */
static sn_prefetch lines_ahead(const sn_image_input *image, int64_t first, int64_t count,
                               const sn_thread *thread)
{
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    const int64_t line = first / x->output, col = first % x->output;
    const int64_t new_lines = sn_min(y->stride, y->kernel);
    const int64_t end = (line % y->output + 1) * y->stride + y->kernel - y->pad_before;
    const int64_t share = new_lines * x->stride * image->strides[SN_X];
    const int64_t offset = sn_pixel_offset(image, line / y->output, end - new_lines, 0);
    return (sn_prefetch){ sn_buffer_address(image->buffer, offset + col * share, thread),
                          count * share, 0 };
}

static sn_prefetch rows_ahead(const sn_gemm_step *step, const sn_gemm *job, int64_t row,
                              const sn_thread *thread)
{
    const sn_gemm_problem *problem = &step->problem;
    if (!problem->a.buffer)
        return lines_ahead(&problem->image, row, job->rows, thread);
    const int64_t lead =
        sn_max(2 * job->a_stride * problem->layer.weights.config->tile_rows, LEAST_LEAD_BYTES);
    return (sn_prefetch){ (uintptr_t)job->a + (uintptr_t)lead, job->rows * job->a_stride, 0 };
}

/* Gathering would wait for its rows, so those of the next block are fetched meanwhile. Each block
 * of columns takes its share. */
static sn_prefetch source_ahead(const sn_gemm_step *step, const sn_gemm_block *at, int64_t row,
                                int64_t rows, const sn_thread *thread)
{
    const sn_gemm_problem *problem = &step->problem;
    const sn_blocking *blocking = &step->blocking;
    const sn_matrix *a = &problem->a;
    sn_prefetch ahead = { 0 };
    if (a->buffer) {
        const int64_t row_bytes = a->row_stride * a->element_size;
        ahead.start = (uintptr_t)sn_left_row(step, at, row, thread) +
                      (uintptr_t)(blocking->block_rows * row_bytes);
        ahead.size = rows * row_bytes;
    } else {
        const int64_t lead = sn_max(blocking->block_rows - step->width, 0);
        ahead = lines_ahead(&problem->image, row + lead, rows, thread);
    }
    ahead.size /= blocking->col_blocks;
    ahead.start += (uintptr_t)(at->col / blocking->block_cols * ahead.size);
    return ahead;
}

/* In a chain, the copy that a stem reads is made a band at a time, and would wait for its source.
 * Successive lines of outputs fetch from each plane in turn. */
static sn_prefetch stem_source_ahead(const sn_gemm_problem *problem, int64_t row, int64_t rows,
                                     const sn_thread *thread)
{
    enum { LEAD_LINES = 9 };
    const sn_stem_source *stem = &problem->stem;
    const sn_window_axis *y = &problem->image.axes[SN_Y], *x = &problem->image.axes[SN_X];
    const int64_t line = row / x->output % y->output, entry = row / x->output / y->output;
    const int64_t plane = line % stem->planes;
    const int64_t share = stem->planes * y->stride * stem->image.strides[SN_Y] / x->output;
    const int64_t offset =
        sn_pixel_offset(&stem->image, entry, (line - plane + LEAD_LINES) * y->stride, 0) +
        plane * stem->plane_stride + row % x->output * share;
    return (sn_prefetch){ sn_buffer_address(stem->image.buffer, offset, thread), rows * share, 0 };
}

sn_prefetch sn_input_ahead(const sn_gemm_step *step, const sn_gemm_block *at, int64_t row,
                           const sn_gemm *job, const sn_thread *thread)
{
    const sn_gemm_problem *problem = &step->problem;
    const sn_buffer *input = problem->a.buffer ? problem->a.buffer : problem->image.buffer;
    const sn_buffer *source = problem->stem.image.buffer;
    if (source && input->window && !source->window && at->col == 0)
        return stem_source_ahead(problem, row, job->rows, thread);
    if (!step->blocking.prefetches_input || input->window)
        return (sn_prefetch){ 0 };
    if (step->blocking.gathered_stride)
        return source_ahead(step, at, row, job->rows, thread);
    if (at->col > 0 || at->group > 0)
        return (sn_prefetch){ 0 };
    sn_prefetch ahead = rows_ahead(step, job, row, thread);
    ahead.size /= at->groups;
    return ahead;
}

/* While one block of weights is in use, the next is fetched. After the last, that is the first
 * again or, for a thread's last rows, what follows in memory: usually the next layer's weights. */
sn_prefetch sn_weights_ahead(const sn_gemm_step *step, const sn_gemm_block *at, int64_t calls,
                             const sn_cpu *cpu)
{
    const sn_weights *weights = &step->problem.layer.weights;
    const int64_t cols = sn_round_up(at->cols, weights->lanes);
    const char *next = sn_weights_panel(weights, at->group + at->groups - 1, at->col + cols);
    const bool wraps =
        next == sn_weights_panel(weights, weights->packing.groups, 0) && !at->is_last;
    if (step->problem.batch ||
        (wraps && step->blocking.col_blocks * step->blocking.group_blocks == 1))
        return (sn_prefetch){ 0 };
    const int64_t bytes =
        sn_min(step->blocking.block_cols * weights->col_bytes, 4 * sn_weight_block_bytes(cpu));
    return (sn_prefetch){ (uintptr_t)(wraps ? sn_weights_panel(weights, 0, 0) : next),
                          sn_divide_up(bytes, calls), 0 };
}
