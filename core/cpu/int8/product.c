/* Planning integer convolutions and matrix products. */
#include "core/cpu/int8/product.h"

#include "core/base/memory.h"
#include "core/cpu/image.h"

enum { BLOCK_BYTES = 256 << 10, FEWEST_SHARED_ROWS = 48, FEWEST_SHARED_COLS = 64 };

static const struct {
    const char *name;
    sn_task_fn *task;
} methods[] = {
    [SN_INT8_DIRECT] = { "int8 conv", sn_int8_direct_task },
    [SN_INT8_DEPTHWISE] = { "int8 depthwise", sn_int8_depthwise_task },
    [SN_INT8_WINOGRAD] = { "int8 winograd", sn_int8_winograd_task },
};

static void run_product(const void *state, const sn_workspace *space)
{
    const sn_int8_step *step = state;
    const sn_int8_method method = step->weights.method;
    const int64_t groups = method == SN_INT8_DIRECT ? step->product->groups : 1;
    sn_run_tasks(space, groups * step->row_blocks * step->col_blocks, methods[method].task, state);
}

/* Cuts the rows into even blocks of at most `most`, which is a multiple of `grain`. */
static void cut_rows(sn_int8_step *step, int64_t most, int64_t grain)
{
    step->block_rows = sn_round_up(sn_divide_up(step->rows, sn_divide_up(step->rows, most)), grain);
    step->row_blocks = sn_divide_up(step->rows, step->block_rows);
}

static bool suits_line_kernel(const sn_int8_step *step)
{
    const sn_window_axis *x = &step->image.axes[SN_X];
    const bool is_unrolled = ((x->kernel == 3 || x->kernel == 5) && x->stride <= 2) ||
                             (x->kernel == 7 && x->stride == 1);
    return is_unrolled && x->dilation == 1 && x->output > SN_DEPTHWISE_RUN / 2 &&
           step->image.taps <= SN_INT8_MOST_LINE_TAPS &&
           step->product->cols >= step->weights.kernels->panel_cols;
}

static void plan_depthwise(const sn_cpu *cpu, sn_int8_step *step, int64_t work)
{
    enum { GRAIN = 4, IMAGE_BYTES = 8 << 10 };
    step->col_blocks = 1;
    step->goes_by_lines = suits_line_kernel(step);
    if (step->goes_by_lines) {
        const int64_t width = step->image.axes[SN_X].output;
        const int64_t lines = sn_divide_up(step->rows / width, sn_tasks_wanted(cpu, 4 * work));
        cut_rows(step, lines * width, width);
        return;
    }
    const int64_t most =
        sn_clamp(IMAGE_BYTES / step->product->cols, 4 * (int64_t)GRAIN, SN_INT8_MOST_ROWS);
    cut_rows(step, most / GRAIN * GRAIN, GRAIN);
}

/* Tiles are the outputs of a 4 x 4 window of stride 2. */
static void read_tiles(sn_int8_step *step)
{
    step->rows = step->out.dims[0];
    step->image.taps = SN_INT8_PLANES;
    for (int i = SN_Y; i <= SN_X; i++) {
        sn_window_axis *axis = &step->image.axes[i];
        axis->kernel = 4;
        axis->stride = 2;
        axis->output = sn_divide_up(axis->output, 2);
        step->rows *= axis->output;
    }
}

/* Columns are cut only when the rows give too few tasks, as each cut prepares the rows again. */
static void plan_multiply(const sn_cpu *cpu, sn_int8_step *step, int64_t work)
{
    const sn_int8_kernels *kernels = step->weights.kernels;
    const bool is_winograd = step->weights.method == SN_INT8_WINOGRAD;
    const int64_t groups = step->product->groups, cols = step->product->cols / groups;
    const int64_t tasks = sn_divide_up(sn_tasks_wanted(cpu, work), groups),
                  tile = kernels->tile_rows;
    /* An odd number of cache lines keeps the rows of a tile in different sets. */
    step->prepared_stride =
        (sn_divide_up(4 * step->weights.steps, SN_ALIGNMENT) | 1) * SN_ALIGNMENT;
    const int64_t row_bytes = step->prepared_stride * (is_winograd ? SN_INT8_PLANES : 1);
    const int64_t most =
        sn_min(BLOCK_BYTES / row_bytes, sn_max(step->rows / tasks, FEWEST_SHARED_ROWS));
    const int64_t limit = is_winograd ? SN_INT8_MOST_TILES : SN_INT8_MOST_ROWS;
    cut_rows(step, sn_clamp(most, tile, limit) / tile * tile, tile);
    const int64_t share = sn_divide_up(cols, sn_divide_up(tasks, step->row_blocks));
    step->block_cols = sn_round_up(sn_max(share, FEWEST_SHARED_COLS), kernels->panel_cols);
    step->col_blocks = sn_divide_up(cols, step->block_cols);
}

static void find_input(sn_lowering *lowering, sn_int8_step *step, sn_axis_order order)
{
    const sn_value *x = lowering->node->in[0];
    if (lowering->node->op == &sn_op_integer_conv) {
        step->image = sn_lower_int8_image(lowering, &step->product->window);
        step->is_matrix = sn_window_is_pointwise(&step->product->window) &&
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
    const int64_t work = sn_count(result) * product->depth * product->window.taps;
    const sn_axis_order order =
        is_conv ? sn_order_channels_last(result->rank) : sn_order_plain(result->rank);

    sn_int8_step state = { .product = product, .rows = sn_count(result) / product->cols };
    find_input(lowering, &state, order);
    if (sn_node_input(node, 2))
        state.zero = sn_lower_input(lowering, node->in[2]);
    state.weights = sn_lower_int8_weights(lowering);
    state.out = sn_lower_output(lowering, node->out[0], order, NULL);
    sn_row_stride(&state.out, order, &state.out_stride);
    state.has_offset = sn_type_size(result->type) > 1;
    for (int64_t col = 0; col < product->cols; col++)
        state.has_offset |= product->offset[col] != 0;
    if (state.weights.method == SN_INT8_WINOGRAD)
        read_tiles(&state);
    if (state.weights.method == SN_INT8_DEPTHWISE)
        plan_depthwise(lowering->cpu, &state, work);
    else
        plan_multiply(lowering->cpu, &state, work);
    sn_lower_need_scratch(lowering, sn_int8_scratch_bytes(&state));

    const bool is_gemm = state.is_matrix && state.weights.method == SN_INT8_DIRECT;
    const char *kernel = is_gemm ? "int8 gemm" : methods[state.weights.method].name;
    sn_step *step = sn_lower_step(lowering, kernel, run_product, &state, sizeof state);
    sn_lower_touch(lowering, state.image.view.buffer);
    sn_lower_touch(lowering, state.zero.buffer);
    sn_lower_finish(lowering, step, &state.out, 2 * work);
    return true;
}
