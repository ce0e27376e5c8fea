/* Integer convolutions and matrix products. A task gathers a block of rows in the form that the
 * kernel multiplies, and takes it through the panels while it is in cache. */
#include <string.h>

#include "core/base/memory.h"
#include "core/cpu/int8/int8.h"
#include "core/tensor/convert.h"

enum { BLOCK_BYTES = 256 << 10, FEWEST_SHARED_ROWS = 48, FEWEST_SHARED_COLS = 64 };

typedef struct {
    const sn_integer_product *product;
    sn_int8_weights weights;
    sn_int8_image image; /* of a matrix, only its view */
    bool is_matrix;
    sn_view zero, out; /* the input's zero point has no buffer if it is 0 */
    int64_t rows, x_stride, out_stride, prepared_stride;
    int64_t block_rows, block_cols, row_blocks, col_blocks;
} product_step;

static sn_levels input_levels(const product_step *step)
{
    sn_levels levels = { .is_signed = step->image.view.type == SN_INT8 };
    if (step->zero.buffer) {
        const sn_tensor zero = { .type = step->zero.type, .data = sn_view_data(&step->zero) };
        levels.zero = (int32_t)sn_int_at(&zero, 0);
    }
    return levels;
}

static sn_int8_output output_at(const product_step *step, int64_t row, int64_t col)
{
    const sn_integer_product *product = step->product;
    const sn_type type = step->out.type;
    const sn_int8_store wide_store = type == SN_INT32 ? SN_STORE_SUMS : SN_STORE_FLOATS;
    return (sn_int8_output){
        .bias = product->bias + col,
        .weight_sums = step->weights.sums + col,
        .scale = product->scale + col,
        .offset = product->offset + col,
        .store = sn_type_size(type) == 1 ? SN_STORE_LEVELS : wide_store,
        .rounding = product->rounding,
        .out = (uint8_t *)sn_view_data(&step->out) + row * step->out_stride +
               col * (int64_t)sn_type_size(type),
        .out_stride = step->out_stride,
    };
}

static sn_pixel_run rows_of(const product_step *step, int64_t block)
{
    const int64_t first = block * step->block_rows;
    return (sn_pixel_run){ first, sn_min(step->block_rows, step->rows - first) };
}

/* Windows are first gathered just behind the prepared block. */
static void prepare_rows(const product_step *step, sn_pixel_run rows, int64_t group,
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

static void multiply_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const product_step *step = run->state;
    const sn_int8_weights *weights = &step->weights;
    const sn_pixel_run rows = rows_of(step, task % step->row_blocks);
    const int64_t col = task / step->row_blocks % step->col_blocks * step->block_cols;
    const int64_t group = task / step->row_blocks / step->col_blocks;
    const int64_t group_cols = step->product->cols / step->product->groups;
    const int64_t panel = group * weights->panels_per_group + col / weights->kernels->panel_cols;
    uint8_t *prepared = sn_thread_scratch(run->space, thread);
    const sn_int8_gemm job = {
        .rows = rows.count,
        .cols = sn_min(step->block_cols, group_cols - col),
        .steps = weights->steps,
        .a = prepared,
        .a_stride = step->prepared_stride,
        .levels = input_levels(step),
        .w = weights->data + panel * weights->panel_bytes,
        .output = output_at(step, rows.first, group * group_cols + col),
    };
    prepare_rows(step, rows, group, job.levels, prepared);
    weights->kernels->gemm(&job);
}

static void run_multiply(const void *state, const sn_workspace *space)
{
    const product_step *step = state;
    sn_run_tasks(space, step->product->groups * step->row_blocks * step->col_blocks, multiply_task,
                 state);
}

static void depthwise_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const product_step *step = run->state;
    const sn_pixel_run rows = rows_of(step, task);
    const uint8_t **pixels = sn_thread_scratch(run->space, thread);
    const sn_int8_window job = {
        .pixels = pixels,
        .count = rows.count,
        .taps = step->image.taps,
        .channels = step->product->cols,
        .levels = input_levels(step),
        .w = (const void *)step->weights.data,
        .output = output_at(step, rows.first, 0),
    };
    uint8_t *padding = (uint8_t *)(pixels + step->block_rows * job.taps);
    memset(padding, (uint8_t)job.levels.zero, (size_t)job.channels);
    sn_point_at_taps(&step->image, rows, padding, pixels);
    step->weights.kernels->depthwise(&job);
}

static void run_depthwise(const void *state, const sn_workspace *space)
{
    const product_step *step = state;
    sn_run_tasks(space, step->row_blocks, depthwise_task, state);
}

/* Cuts the rows into even blocks of at most `most`, which is a multiple of `grain`. */
static void cut_rows(product_step *step, int64_t most, int64_t grain)
{
    step->block_rows = sn_round_up(sn_divide_up(step->rows, sn_divide_up(step->rows, most)), grain);
    step->row_blocks = sn_divide_up(step->rows, step->block_rows);
}

static void plan_depthwise(sn_lowering *lowering, product_step *step)
{
    enum { GRAIN = 4, IMAGE_BYTES = 8 << 10 };
    const int64_t channels = step->product->cols;
    const int64_t most = sn_clamp(IMAGE_BYTES / channels, 4 * (int64_t)GRAIN, SN_INT8_MOST_ROWS);
    cut_rows(step, most / GRAIN * GRAIN, GRAIN);
    sn_lower_need_scratch(lowering,
                          step->block_rows * step->image.taps * (int64_t)sizeof(void *) + channels);
}

/* Columns are cut only when the rows give too few tasks, as each cut prepares the rows again. */
static void plan_multiply(sn_lowering *lowering, product_step *step)
{
    const sn_integer_product *product = step->product;
    const sn_int8_kernels *kernels = step->weights.kernels;
    const int64_t terms = product->depth * product->window.taps, tile = kernels->tile_rows;
    const int64_t cols = product->cols / product->groups;
    const int64_t tasks = sn_divide_up(
        sn_tasks_wanted(lowering->cpu, step->rows * terms * product->cols), product->groups);
    /* An odd number of cache lines keeps the rows of a tile in different sets. */
    step->prepared_stride =
        (sn_divide_up(terms * kernels->operand_bytes, SN_ALIGNMENT) | 1) * SN_ALIGNMENT;
    const int64_t most =
        sn_min(BLOCK_BYTES / step->prepared_stride, sn_max(step->rows / tasks, FEWEST_SHARED_ROWS));
    cut_rows(step, sn_clamp(most, tile, SN_INT8_MOST_ROWS) / tile * tile, tile);
    const int64_t share = sn_divide_up(cols, sn_divide_up(tasks, step->row_blocks));
    step->block_cols = sn_round_up(sn_max(share, FEWEST_SHARED_COLS), kernels->panel_cols);
    step->col_blocks = sn_divide_up(cols, step->block_cols);
    sn_lower_need_scratch(lowering, step->block_rows * (step->prepared_stride + terms));
}

static bool reads_pixels_in_turn(const sn_window *window)
{
    for (int i = 0; i < window->rank; i++)
        if (window->axes[i].stride != 1 || window->axes[i].pad_before != 0)
            return false;
    return window->taps == 1 && window->input_size == window->output_size;
}

static void find_input(sn_lowering *lowering, product_step *step, sn_axis_order order)
{
    const sn_value *x = lowering->node->in[0];
    if (lowering->node->op == &sn_op_integer_conv) {
        step->image = sn_lower_int8_image(lowering, &step->product->window);
        step->is_matrix = reads_pixels_in_turn(&step->product->window) &&
                          sn_row_stride(&step->image.view, order, &step->x_stride);
        return;
    }
    step->is_matrix = true;
    step->image.view = sn_lower_contiguous(lowering, x, x->tensor.rank - 1, order);
    if (!sn_row_stride(&step->image.view, order, &step->x_stride)) {
        step->image.view = sn_lower_dense(lowering, x);
        step->x_stride = step->product->depth;
    }
}

bool sn_lower_integer_product(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_integer_product *product = node->params;
    const sn_tensor *result = &node->out[0]->tensor;
    const bool is_conv = node->op == &sn_op_integer_conv;
    const bool is_depthwise =
        product->groups > 1 && product->groups == product->cols && product->depth == 1;
    const sn_axis_order order =
        is_conv ? sn_order_channels_last(result->rank) : sn_order_plain(result->rank);

    product_step state = { .product = product, .rows = sn_count(result) / product->cols };
    find_input(lowering, &state, order);
    if (sn_node_input(node, 2))
        state.zero = sn_lower_input(lowering, node->in[2]);
    state.weights = sn_lower_int8_weights(lowering, is_depthwise);
    state.out = sn_lower_output(lowering, node->out[0], order, NULL);
    sn_row_stride(&state.out, order, &state.out_stride);
    if (is_depthwise)
        plan_depthwise(lowering, &state);
    else
        plan_multiply(lowering, &state);

    const char *dense_kernel = state.is_matrix ? "int8 gemm" : "int8 conv";
    sn_step *step =
        sn_lower_step(lowering, is_depthwise ? "int8 depthwise" : dense_kernel,
                      is_depthwise ? run_depthwise : run_multiply, &state, sizeof state);
    sn_lower_touch(lowering, state.image.view.buffer);
    sn_lower_touch(lowering, state.zero.buffer);
    sn_lower_finish(lowering, step, &state.out,
                    2 * sn_count(result) * product->depth * product->window.taps);
    return true;
}
