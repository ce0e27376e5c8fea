/* MaxPool and AveragePool in one or two dimensions. */
#include <math.h>

#include "core/cpu/image.h"

typedef struct {
    sn_image_input image;
    sn_banding banding;
    sn_view out;
    int64_t out_stride;
    const float *row_scales, *col_scales; /* of an average: one over the taps that count */
} pool_step;

static void pool_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const pool_step *step = run->state;
    const sn_kernels *kernels = &run->space->cpu->kernels;
    const sn_band band =
        sn_open_band(&step->image, &step->banding, task, sn_thread_scratch(run->space, thread));
    sn_window_row job = band.job;
    job.out_stride = step->out_stride;
    for (int64_t row = 0; row < band.rows && !sn_must_stop(run->space->cpu); row++) {
        const int64_t pixel = band.first_pixel + row * step->image.axes[SN_X].output;
        job.pixels = band.job.pixels + row * step->image.axes[SN_Y].stride * band.patch.width;
        job.out = sn_view_floats(&step->out) + pixel * step->out_stride;
        if (step->col_scales)
            kernels->sum_pool(&job, step->col_scales + band.col, step->row_scales[band.row + row]);
        else
            kernels->max_pool(&job);
    }
}

static void run_pool(const void *state, const sn_workspace *space)
{
    const pool_step *step = state;
    sn_run_tasks(space, step->banding.task_count, pool_task, state);
}

static const float *average_scales(sn_lowering *lowering, const sn_window_axis *axis)
{
    const sn_window_params *params = lowering->node->params;
    float *scales = sn_arena_array(lowering->arena, axis->output, sizeof *scales);
    for (int64_t i = 0; scales && i < axis->output; i++)
        scales[i] =
            1 / (float)sn_max(sn_window_taps_counted(axis, i, params->count_include_pad), 1);
    return scales;
}

bool sn_lower_pool(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const bool averages = node->op == &sn_op_average_pool;
    const bool wants_indices = node->out_count > 1 && node->out[1];
    sn_window window;
    sn_pool_window(&lowering->call, &window);
    if (!sn_is_float_node(node) || wants_indices || !sn_can_band(&window))
        return false;
    const sn_view x = sn_lower_channels_last(lowering);
    const sn_axis_order order = sn_order_channels_last(x.rank);
    pool_step state = { .image = sn_lower_image(lowering, &x, &window, averages ? 0 : -INFINITY) };
    state.banding = sn_plan_bands(lowering->cpu, &state.image);
    state.out = sn_lower_output(lowering, node->out[0], order, NULL);
    const sn_view pixels = sn_view_permute(&state.out, order);
    sn_view_merges(&pixels, 0, x.rank - 1, &state.out_stride);
    if (averages) {
        state.row_scales = average_scales(lowering, &state.image.axes[SN_Y]);
        state.col_scales = average_scales(lowering, &state.image.axes[SN_X]);
    }
    sn_lower_need_scratch(lowering, state.banding.table_size * (int64_t)sizeof(float *));
    sn_step *step = sn_lower_step(lowering, "pool", run_pool, &state, sizeof state);
    sn_lower_touch(lowering, x.buffer);
    sn_lower_finish(lowering, step, &state.out, sn_view_count(&state.out) * window.taps);
    return true;
}
