/* Running integer products. A task puts a block of rows in the form that the kernel multiplies, and
 * takes it through the panels while it is in cache. */
#include <string.h>

#include "core/cpu/image.h"
#include "core/cpu/int8/product.h"
#include "core/tensor/convert.h"

static sn_levels input_levels(const sn_int8_step *step)
{
    sn_levels levels = { .is_signed = step->image.view.type == SN_INT8 };
    if (step->zero.buffer) {
        const sn_tensor zero = { .type = step->zero.type, .data = sn_view_data(&step->zero) };
        levels.zero = (int32_t)sn_int_at(&zero, 0);
    }
    return levels;
}

static sn_int8_output output_at(const sn_int8_step *step, int64_t row, int64_t col)
{
    const sn_integer_product *product = step->product;
    const sn_type type = step->out.type;
    const sn_int8_store wide_store = type == SN_INT32 ? SN_STORE_SUMS : SN_STORE_FLOATS;
    return (sn_int8_output){
        .bias = product->bias + col,
        .weight_sums = step->weights.sums + col,
        .scale = product->scale + col,
        .offset = step->has_offset ? product->offset + col : NULL,
        .store = sn_type_size(type) == 1 ? SN_STORE_LEVELS : wide_store,
        .rounding = product->rounding,
        .out = (uint8_t *)sn_view_data(&step->out) + row * step->out_stride +
               col * (int64_t)sn_type_size(type),
        .out_stride = step->out_stride,
    };
}

static sn_pixel_run rows_of(const sn_int8_step *step, int64_t block)
{
    const int64_t first = block * step->block_rows;
    return (sn_pixel_run){ first, sn_min(step->block_rows, step->rows - first) };
}

/* Windows are first gathered just behind the prepared block. */
static void prepare_rows(const sn_int8_step *step, sn_pixel_run rows, int64_t group,
                         sn_levels levels, uint8_t *prepared)
{
    const sn_int8_kernels *kernels = step->weights.kernels;
    const int64_t depth = step->product->depth, terms = depth * step->product->window.taps;
    if (step->is_matrix) {
        const uint8_t *x = sn_view_data(&step->image.view);
        kernels->prepare(x + rows.first * step->x_stride + group * depth, step->x_stride,
                         rows.count, depth, levels.is_signed, prepared, step->prepared_stride);
        return;
    }
    uint8_t *gathered = prepared + step->block_rows * step->prepared_stride;
    sn_gather_taps(&step->image, rows, group * depth, depth, (uint8_t)levels.zero, gathered);
    kernels->prepare(gathered, terms, rows.count, terms, levels.is_signed, prepared,
                     step->prepared_stride);
}

typedef struct {
    sn_pixel_run rows;
    int64_t group, col; /* `col` counts within the group */
} block;

static block block_of(const sn_int8_step *step, int64_t task)
{
    return (block){ rows_of(step, task % step->row_blocks),
                    task / step->row_blocks / step->col_blocks,
                    task / step->row_blocks % step->col_blocks * step->block_cols };
}

static sn_int8_gemm gemm_of(const sn_int8_step *step, block b, const uint8_t *prepared,
                            int64_t output_row)
{
    const sn_int8_weights *weights = &step->weights;
    const int64_t group_cols = step->product->cols / step->product->groups;
    const int64_t panel =
        b.group * weights->panels_per_group + b.col / weights->kernels->panel_cols;
    return (sn_int8_gemm){
        .rows = b.rows.count,
        .cols = sn_min(step->block_cols, group_cols - b.col),
        .steps = weights->steps,
        .a = prepared,
        .a_stride = step->prepared_stride,
        .levels = input_levels(step),
        .w = weights->data + panel * weights->panel_bytes,
        .output = output_at(step, output_row, b.group * group_cols + b.col),
    };
}

void sn_int8_direct_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const sn_int8_step *step = run->state;
    const block b = block_of(step, task);
    uint8_t *prepared = sn_thread_scratch(run->space, thread);
    const sn_int8_gemm job = gemm_of(step, b, prepared, b.rows.first);
    prepare_rows(step, b.rows, b.group, job.levels, prepared);
    step->weights.kernels->gemm(&job);
}

/* The pointers, and a pixel of padding. */
static int64_t window_bytes(const sn_int8_step *step)
{
    return step->block_rows * step->image.taps * (int64_t)sizeof(void *) + step->image.view.dims[1];
}

static sn_int8_window window_of(const sn_int8_step *step, sn_pixel_run rows, void *scratch)
{
    const uint8_t **pixels = (const uint8_t **)scratch;
    const sn_int8_window job = {
        .pixels = pixels,
        .count = rows.count,
        .taps = step->image.taps,
        .channels = step->image.view.dims[1],
        .levels = input_levels(step),
    };
    uint8_t *padding = (uint8_t *)(pixels + job.count * job.taps);
    memset(padding, (uint8_t)job.levels.zero, (size_t)job.channels);
    sn_point_at_taps(&step->image, rows, padding, pixels);
    return job;
}

/* Lines are done in pieces of this many outputs. */
enum { PIECE = 8 * SN_DEPTHWISE_RUN };

static int64_t pixels_under_piece(const sn_int8_step *step)
{
    return (PIECE - 1) * step->image.axes[SN_X].stride + step->image.axes[SN_X].kernel;
}

/* The pointers, and a pixel of padding. */
static int64_t piece_bytes(const sn_int8_step *step)
{
    const int64_t height = step->image.taps / step->image.axes[SN_X].kernel;
    return height * pixels_under_piece(step) * (int64_t)sizeof(void *) + step->image.view.dims[1];
}

static void convolve_lines(const sn_int8_step *step, sn_pixel_run rows, void *scratch)
{
    const sn_window_axis *x = &step->image.axes[SN_X];
    const uint8_t **pixels = (const uint8_t **)scratch;
    sn_int8_line job = {
        .window = { .pixels = pixels,
                    .taps = step->image.taps,
                    .channels = step->image.view.dims[1],
                    .levels = input_levels(step),
                    .w = (const void *)step->weights.data },
        .kernel_width = x->kernel,
        .stride = x->stride,
    };
    uint8_t *padding = (uint8_t *)scratch + piece_bytes(step) - job.window.channels;
    memset(padding, (uint8_t)job.window.levels.zero, (size_t)job.window.channels);
    for (int64_t at = rows.first; at < rows.first + rows.count; at += job.window.count) {
        job.window.count = sn_min(PIECE, x->output - at % x->output);
        job.window.output = output_at(step, at, 0);
        job.row_step =
            (sn_round_up(job.window.count, SN_DEPTHWISE_RUN) - 1) * x->stride + x->kernel;
        sn_point_at_lines(&step->image, at, job.row_step, padding, pixels);
        step->weights.kernels->depthwise_line(&job);
    }
}

void sn_int8_depthwise_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const sn_int8_step *step = run->state;
    const sn_pixel_run rows = rows_of(step, task);
    if (step->goes_by_lines) {
        convolve_lines(step, rows, sn_thread_scratch(run->space, thread));
        return;
    }
    sn_int8_window job = window_of(step, rows, sn_thread_scratch(run->space, thread));
    job.w = (const void *)step->weights.data;
    job.output = output_at(step, rows.first, 0);
    step->weights.kernels->depthwise(&job);
}

/* The transformed inputs and the sums of one panel, of one tile. */
static int64_t tile_bytes(const sn_int8_step *step)
{
    const int64_t sums = step->weights.kernels->panel_cols * (int64_t)sizeof(int32_t);
    return SN_INT8_PLANES * (step->prepared_stride + sums);
}

void sn_int8_winograd_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const sn_int8_step *step = run->state;
    const block b = block_of(step, task);
    uint8_t *planes = sn_thread_scratch(run->space, thread);
    const sn_int8_window tiles = window_of(step, b.rows, planes + b.rows.count * tile_bytes(step));
    const sn_int8_winograd job = {
        .gemm = gemm_of(step, b, planes, 0),
        .first_tile = b.rows.first,
        .height = step->out.dims[2],
        .width = step->out.dims[3],
        .scratch = planes + SN_INT8_PLANES * b.rows.count * step->prepared_stride,
    };
    step->weights.kernels->winograd_input(&tiles, planes, step->prepared_stride);
    step->weights.kernels->winograd(&job);
}

int64_t sn_int8_scratch_bytes(const sn_int8_step *step)
{
    if (step->weights.method == SN_INT8_DEPTHWISE)
        return step->goes_by_lines ? piece_bytes(step) : window_bytes(step);
    if (step->weights.method == SN_INT8_WINOGRAD)
        return step->block_rows * tile_bytes(step) + window_bytes(step);
    const int64_t terms = step->product->depth * step->product->window.taps;
    return step->block_rows * (step->prepared_stride + terms);
}
