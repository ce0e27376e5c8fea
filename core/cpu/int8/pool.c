/* MaxPool on levels. */
#include <string.h>

#include "core/cpu/int8/int8.h"

enum { MOST_POINTERS = 4096 };

typedef struct {
    const sn_int8_kernels *kernels;
    sn_int8_image image;
    const uint8_t *padding;
    sn_view out;
    int64_t pixels, block_pixels, out_stride;
} max_pool_step;

static void max_pool_task(const void *context, int64_t task, int thread)
{
    const sn_step_run *run = context;
    const max_pool_step *step = run->state;
    const int64_t first = task * step->block_pixels;
    const uint8_t **pixels = sn_thread_scratch(run->space, thread);
    const sn_int8_window job = {
        .pixels = pixels,
        .count = sn_min(step->block_pixels, step->pixels - first),
        .taps = step->image.taps,
        .channels = step->out.dims[1],
        .levels.is_signed = step->out.type == SN_INT8,
        .output.out = (uint8_t *)sn_view_data(&step->out) + first * step->out_stride,
        .output.out_stride = step->out_stride,
    };
    sn_point_at_taps(&step->image, (sn_pixel_run){ first, job.count }, step->padding, pixels);
    step->kernels->max_pool(&job);
}

static void run_max_pool(const void *state, const sn_workspace *space)
{
    const max_pool_step *step = state;
    sn_run_tasks(space, sn_divide_up(step->pixels, step->block_pixels), max_pool_task, state);
}

bool sn_lower_integer_max_pool(sn_lowering *lowering)
{
    const sn_window *window = lowering->node->params;
    const sn_value *result = lowering->node->out[0];
    const sn_axis_order order = sn_order_channels_last(result->tensor.rank);
    const int64_t channels = result->tensor.dims[1];
    uint8_t *lowest = sn_arena_array(lowering->arena, channels, 1);
    if (lowest && result->tensor.type == SN_INT8)
        memset(lowest, INT8_MIN, (size_t)channels);

    max_pool_step state = {
        .kernels = sn_choose_int8_kernels(lowering->cpu, 1),
        .image = sn_lower_int8_image(lowering, window),
        .padding = lowest,
        .pixels = sn_count(&result->tensor) / channels,
        .block_pixels = sn_clamp(MOST_POINTERS / window->taps, 1, SN_INT8_MOST_ROWS),
    };
    state.out = sn_lower_output(lowering, result, order, NULL);
    sn_row_stride(&state.out, order, &state.out_stride);
    sn_lower_need_scratch(lowering, state.block_pixels * window->taps * (int64_t)sizeof(void *));
    sn_step *step = sn_lower_step(lowering, "int8 pool", run_max_pool, &state, sizeof state);
    sn_lower_touch(lowering, state.image.view.buffer);
    sn_lower_finish(lowering, step, &state.out, sn_count(&result->tensor) * window->taps);
    return true;
}
