/* GridSample of a two-dimensional image, bilinear, with zeros or its border around it. */
#include "core/engine/cpu/schedule/lowering.h"
#include "core/engine/ops/sample/sample.h"

enum { BLOCK_POINTS = 256, CORNERS = 4 };
/* In a GEMM's multiply-adds: fetching one value of a corner, and finding a point's corners. */
enum { TAP_WORK = 4, POINT_WORK = 128 };

typedef struct {
    sn_view x; /* as [batch, height, width, channels] */
    sn_view grid, out;
    const float *zeros; /* NULL for the border */
    bool align_corners;
    int64_t out_stride, points_per_task;
} grid_step;

/* The grid is often a transposed or sliced view, so it is read where it lies. */
static void read_grid(const sn_view *grid, int64_t entry, int64_t first, int64_t count, float *xs,
                      float *ys)
{
    const int64_t width = grid->dims[2];
    const float *line =
        sn_view_floats(grid) + entry * grid->strides[0] + first / width * grid->strides[1];
    for (int64_t i = 0, line_at = 0, col = first % width; i < count; i++) {
        const float *point = line + line_at + col * grid->strides[2];
        xs[i] = point[0];
        ys[i] = point[grid->strides[3]];
        if (++col == width) {
            col = 0;
            line_at += grid->strides[1];
        }
    }
}

static void grid_task(const void *state, int64_t task, const sn_thread *thread)
{
    const grid_step *step = state;
    const sn_view *x = &step->x;
    const int64_t points = step->grid.dims[1] * step->grid.dims[2];
    const int64_t end = sn_min((task + 1) * step->points_per_task, x->dims[0] * points);
    float xs[BLOCK_POINTS], ys[BLOCK_POINTS];
    sn_grid_sample job = {
        .zeros = step->zeros,
        .height = x->dims[1],
        .width = x->dims[2],
        .channels = x->dims[3],
        .line_stride = x->strides[1],
        .pixel_stride = x->strides[2],
        .align_corners = step->align_corners,
        .xs = xs,
        .ys = ys,
        .out_stride = step->out_stride,
    };
    for (int64_t first = task * step->points_per_task; first < end; first += job.count) {
        const int64_t entry = first / points;
        job.count = sn_min(BLOCK_POINTS, sn_min(end, (entry + 1) * points) - first);
        job.image = sn_view_floats(x) + entry * x->strides[0];
        job.out = sn_view_floats(&step->out) + first * step->out_stride;
        read_grid(&step->grid, entry, first % points, job.count, xs, ys);
        thread->kernels->grid_sample(&job);
    }
}

static bool fits_kernel(const sn_view *x)
{
    return sn_fits_grid_sample(x->dims[2], x->strides[2], x->dims[3], x->strides[3]);
}

bool sn_lower_grid_sample(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_grid_sample_params *op = node->params;
    const sn_axis_order order = sn_order_channels_last(4);
    if (!sn_is_float_node(node) || node->in[0]->tensor.rank != 4 ||
        node->in[1]->tensor.type != SN_FLOAT32 || !sn_grid_is_linear(op) ||
        op->padding_mode == SN_GRID_REFLECTION)
        return false;
    const sn_view packed = sn_view_packed(&node->in[0]->tensor, order);
    if (!fits_kernel(&packed))
        return false;

    sn_view x = sn_lower_contiguous(lowering, node->in[0], 1, order);
    if (!fits_kernel(&x))
        x = sn_lower_converted(lowering, node->in[0], order);
    const int64_t channels = x.dims[1];
    grid_step state = {
        .x = sn_view_permute(&x, order),
        .grid = sn_lower_input(lowering, node->in[1]),
        .out = sn_lower_output(lowering, node->out[0], order, NULL),
        .align_corners = op->align_corners,
    };
    if (op->padding_mode == SN_GRID_ZEROS)
        state.zeros = sn_arena_array(lowering->arena, channels, sizeof(float));
    const sn_view rows = sn_view_permute(&state.out, order);
    sn_view_merges(&rows, 0, 3, &state.out_stride);
    const int64_t points = sn_view_count(&state.out) / channels;
    const int64_t work = points * channels * CORNERS;
    state.points_per_task =
        sn_divide_up(points, sn_tasks_wanted(lowering->cpu, TAP_WORK * work + POINT_WORK * points));
    const sn_step step = {
        .kernel = "grid sample",
        .flops = 2 * work,
        .reads = (sn_access[]){ { x.buffer, 0 }, { state.grid.buffer, 0 } },
        .read_count = 2,
        .task = grid_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = sn_divide_up(points, state.points_per_task),
        .result = &state.out,
    };
    sn_lower_step(lowering, &step);
    return true;
}
