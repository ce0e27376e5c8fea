#include "core/engine/cpu/gemm/blocking.h"

#include "core/engine/passes/fused.h"

enum {
    FEWEST_BLOCK_TILES = 8,
    FEWEST_SPARSE_BLOCK_ROWS = 64, /* among which the loading of a slab is shared */
    FEWEST_THREAD_ROWS = 48,
    MANY_THREAD_PANELS = 4, /* so that one more or less matters little */
    MOST_STRIP_TILES = 16,
    /* On wider images the borders are too few of the pixels to matter. */
    WIDEST_BORDERED_IMAGE = 32,
    MOST_BORDER_LINES = 18,
    /* Of a block whose sums go through scratch memory. */
    MOST_SCRATCH_COLS = 256,
};

/* The size, a multiple of `grain`, that cuts `total` into even parts of about `most` or less. */
static int64_t even_part(int64_t total, int64_t most, int64_t grain)
{
    const int64_t parts = sn_divide_up(total, sn_max(most / grain, 1) * grain);
    return sn_round_up(sn_divide_up(total, parts), grain);
}

/* The kernel reads the input where it lies if it can. */
static int64_t gathered_stride(const sn_gemm_problem *problem)
{
    const sn_weights *weights = &problem->layer.weights;
    const sn_gemm_config *config = weights->config;
    const int64_t depth = weights->packing.taps * weights->packing.depth / sn_problem_taps(problem);
    const bool has_whole_steps = weights->packing.run || depth % config->depth_multiple == 0;
    if (sn_problem_type(problem) == config->operand_type && has_whole_steps &&
        !config->prepare_rows && !problem->prologue.input_count && !problem->seeks_sparse_rows &&
        (problem->a.buffer || !config->needs_matrix))
        return 0;
    /* An odd number of cache lines keeps the rows of a tile in different sets. */
    return (sn_divide_up(weights->col_bytes, SN_ALIGNMENT) | 1) * SN_ALIGNMENT;
}

/* Along a line, neighbouring windows share all but the columns that the stride brings in. */
static int64_t bytes_for_each_row(const sn_gemm_problem *problem, const sn_blocking *blocking)
{
    const sn_window_axis *x = &problem->image.axes[SN_X];
    if (blocking->gathered_stride || problem->a.buffer)
        return problem->layer.weights.col_bytes;
    return sn_image_taps(&problem->image) / x->kernel * sn_min(x->kernel, x->stride) *
           problem->image.channels * (int64_t)sn_type_size(problem->image.type);
}

static void cut_rows(const sn_cpu *cpu, const sn_gemm_problem *problem, int64_t most_rows,
                     sn_blocking *blocking)
{
    const int64_t rows = problem->rows, tile_rows = problem->layer.weights.config->tile_rows;
    int64_t grain = 2 * tile_rows, most_grains = sn_divide_up(most_rows, grain);
    if (blocking->parts_borders) {
        const int64_t most_lines = sn_sums_in_output(&problem->epilogue) ? MOST_BORDER_LINES : 0;
        grain = problem->image.axes[SN_X].output;
        most_grains = sn_max(sn_min(most_rows / grain, most_lines), tile_rows + 1);
    }
    const int64_t grains = sn_max((rows + grain / 2) / grain, 1);
    int64_t blocks = sn_divide_up(grains, most_grains);
    /* Streaming all the weights costs a thread less than fetching another's pixels does, if it has
     * enough rows to hide that behind. OpenBLAS's blocks must ignore the thread count. */
    const int64_t threads = cpu->blas || problem->batch ? 1 : cpu->threads;
    if (blocks > threads || rows >= threads * FEWEST_THREAD_ROWS)
        blocks = sn_min(sn_round_up(blocks, threads), grains);
    blocking->row_grain = grain;
    blocking->row_blocks = problem->layer.weights.packer ? 1 : blocks;
    blocking->thread_blocks =
        blocking->row_blocks % threads == 0 ? blocking->row_blocks / threads : blocking->row_blocks;
    blocking->band_rows = sn_divide_up(grains, blocking->row_blocks) * grain;
    blocking->block_rows = blocking->band_rows + sn_max(rows - grains * grain, 0);
}

/* Each block of rows reads all the weights again, so few rows stay together, unless the panels are
 * too few to give the threads even shares. */
static int64_t most_row_parts(const sn_cpu *cpu, const sn_gemm_problem *problem)
{
    const sn_weights *weights = &problem->layer.weights;
    const int64_t cols = weights->packing.cols;
    if (cpu->blas || problem->batch ||
        problem->groups * cols * weights->col_bytes <= cpu->target.l1_bytes / 2)
        return problem->rows;
    const int64_t panels = problem->groups * sn_divide_up(cols, weights->panel_cols);
    const bool are_even =
        panels % cpu->threads == 0 || panels >= MANY_THREAD_PANELS * (int64_t)cpu->threads;
    return sn_max(problem->rows / FEWEST_THREAD_ROWS, are_even ? 1 : cpu->threads);
}

static void cut_blocks(const sn_cpu *cpu, const sn_gemm_problem *problem, sn_blocking *blocking)
{
    const sn_weights *weights = &problem->layer.weights;
    const int64_t cols = weights->packing.cols, all_cols = problem->groups * cols;
    const int64_t tile_rows = weights->config->tile_rows, half_cache = cpu->target.l2_bytes / 2;
    /* With few rows, the time goes on reading the weights. */
    const int64_t work = sn_view_count(&problem->epilogue.result) * weights->col_bytes /
                         (problem->rows < tile_rows ? 1 : SN_STEP_BYTES);
    const int64_t tasks = sn_divide_up(sn_tasks_wanted(cpu, work), problem->batch_count);

    int64_t most_cols = all_cols, most_rows = problem->rows;
    if (all_cols * weights->col_bytes > half_cache || weights->packer)
        most_cols = sn_weight_block_bytes(cpu) / weights->col_bytes;
    if (!sn_sums_in_output(&problem->epilogue))
        most_cols = sn_min(most_cols, MOST_SCRATCH_COLS);
    const int64_t row_budget = most_cols < all_cols ? half_cache : cpu->target.l1_bytes / 2;
    const int64_t fewest_rows =
        problem->seeks_sparse_rows ? FEWEST_SPARSE_BLOCK_ROWS : FEWEST_BLOCK_TILES * tile_rows;
    if (most_cols < all_cols || blocking->gathered_stride)
        most_rows = sn_max(row_budget / bytes_for_each_row(problem, blocking), fewest_rows);
    /* Threads part the rows if there are enough, so that each keeps to its own pixels. */
    const int64_t col_parts = sn_divide_up(all_cols, sn_max(most_cols, weights->panel_cols));
    const int64_t row_parts = sn_min(sn_divide_up(tasks, col_parts), most_row_parts(cpu, problem));
    most_rows = sn_min(most_rows, sn_max(sn_divide_up(problem->rows, row_parts), 2 * tile_rows));
    cut_rows(cpu, problem, most_rows, blocking);
    most_cols = sn_min(most_cols, all_cols / sn_divide_up(tasks, 2 * blocking->row_blocks));

    const bool is_whole = most_cols >= cols;
    const bool streams_panels = problem->rows == 1 && !weights->packer && !cpu->blas;
    const int64_t thread_panels = sn_divide_up(cols, weights->panel_cols * cpu->threads);
    const int64_t grain =
        weights->panel_cols * (streams_panels ? sn_min(thread_panels, SN_ROW_PANELS) : 1);
    blocking->block_cols = even_part(cols, is_whole ? INT_MAX : most_cols, grain);
    blocking->col_blocks = sn_divide_up(cols, blocking->block_cols);
    blocking->block_groups = is_whole && !blocking->gathered_stride
                                 ? even_part(problem->groups, most_cols / cols, 1)
                                 : 1;
    blocking->group_blocks = sn_divide_up(problem->groups, blocking->block_groups);
}

static int64_t strip_rows(const sn_cpu *cpu, const sn_gemm_problem *problem,
                          const sn_blocking *blocking)
{
    const sn_weights *weights = &problem->layer.weights;
    if (blocking->parts_borders)
        return blocking->block_rows;
    if (problem->epilogue.program.count == 0 && problem->groups == 1 &&
        (problem->a.buffer || blocking->gathered_stride))
        return blocking->block_rows;
    const int64_t cols =
        blocking->block_groups * sn_min(blocking->block_cols, weights->packing.cols);
    const int64_t tile_rows = weights->config->tile_rows;
    const int64_t tiles = cpu->target.l1_bytes * 3 / 8 /
                          (cols * (int64_t)sn_type_size(problem->epilogue.sum_type) * tile_rows);
    return sn_clamp(tiles / 2 * 2, 2, cpu->blas ? 2 : MOST_STRIP_TILES) * tile_rows;
}

/* Rows that are a narrow slice of a wider buffer are not one run of memory. */
static bool streams_input(const sn_cpu *cpu, const sn_gemm_problem *problem)
{
    const int64_t cached_bytes = cpu->target.l2_bytes / 2;
    if (problem->a.buffer) {
        const int64_t width = problem->groups * problem->layer.weights.packing.depth;
        return problem->a.row_stride <= 2 * width &&
               problem->rows * width * problem->a.element_size > cached_bytes;
    }
    const sn_image_input *image = &problem->image;
    const sn_window_axis *y = &image->axes[SN_Y], *x = &image->axes[SN_X];
    const int64_t pixel_bytes = image->channels * (int64_t)sn_type_size(image->type);
    return image->axes[SN_Z].input == 1 && image->axes[SN_Z].output == 1 && y->dilation == 1 &&
           y->stride <= y->input && x->stride <= x->input && y->output > 1 &&
           image->strides[SN_X] <= 2 * pixel_bytes &&
           image->batch * y->input * x->input * pixel_bytes > cached_bytes;
}

static bool gains_from_parting_borders(const sn_gemm_problem *problem)
{
    const sn_weights *weights = &problem->layer.weights;
    const sn_window_axis *x = &problem->image.axes[SN_X];
    return problem->may_skip_padding && !problem->a.buffer && !problem->is_padded &&
           weights->packing.cols >= weights->panel_cols && x->dilation == 1 &&
           (sn_pads_first_output(x) || sn_pads_last_output(x)) &&
           x->output >= weights->config->tile_rows &&
           x->output <= WIDEST_BORDERED_IMAGE / x->stride;
}

sn_blocking sn_choose_blocking(const sn_cpu *cpu, const sn_gemm_problem *problem)
{
    sn_blocking blocking = { .gathered_stride = gathered_stride(problem) };
    blocking.parts_borders = !blocking.gathered_stride && gains_from_parting_borders(problem);
    const bool has_padded_taps = sn_has_padded_taps(problem->image.axes, SN_IMAGE_AXES);
    blocking.skips_padding =
        problem->may_skip_padding && (blocking.parts_borders || has_padded_taps);
    cut_blocks(cpu, problem, &blocking);
    blocking.strip_rows = strip_rows(cpu, problem, &blocking);
    blocking.prefetches_input =
        (!blocking.gathered_stride || problem->groups == 1) && streams_input(cpu, problem);
    blocking.prefetches_output =
        sn_sums_in_output(&problem->epilogue) && sn_outgrows_cache(cpu, &problem->epilogue.result);
    return blocking;
}
