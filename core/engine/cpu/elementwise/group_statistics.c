/* The statistics of a group normalization, from channels-last images. One step measures each
 * channel in blocks of pixels that stay in cache, and another joins the blocks of each group. */
#include <math.h>

#include "core/engine/cpu/elementwise/matrix.h"
#include "core/engine/cpu/schedule/lowering.h"
#include "core/engine/passes/fused.h"

enum { BLOCK_PIXELS = 256, MEASURING_WORK = 8, JOINING_WORK = 64 };

typedef struct {
    sn_group_statistics params;
    sn_matrix pixels;
    sn_buffer *moments; /* for each block: the channels' means, and then their sums of squares */
    sn_view means, factors;
    int64_t channels, image_pixels, image_blocks;
    int64_t item_count, task_items; /* blocks or groups, through the batch */
} statistics_step;

static int64_t block_pixels(const statistics_step *step, int64_t block)
{
    return sn_min(BLOCK_PIXELS, step->image_pixels - block * BLOCK_PIXELS);
}

static float *moments_of(const statistics_step *step, int64_t entry, int64_t block)
{
    return (float *)step->moments->bytes +
           (entry * step->image_blocks + block) * 2 * step->channels;
}

static void measuring_task(const void *state, int64_t task, const sn_thread *thread)
{
    const statistics_step *step = state;
    const int64_t end = sn_min((task + 1) * step->task_items, step->item_count);
    for (int64_t item = task * step->task_items; item < end; item++) {
        const int64_t entry = item / step->image_blocks, block = item % step->image_blocks;
        const int64_t row = entry * step->image_pixels + block * BLOCK_PIXELS;
        float *means = moments_of(step, entry, block);
        thread->kernels->column_moments(sn_matrix_operand(&step->pixels, row, 0, thread),
                                        block_pixels(step, block), step->channels, means,
                                        means + step->channels);
    }
}

static void join_group(const statistics_step *step, int64_t entry, int64_t first, int64_t end)
{
    const double origin = moments_of(step, entry, 0)[first];
    double sum = 0, squares = 0;
    for (int64_t block = 0; block < step->image_blocks; block++) {
        const float *means = moments_of(step, entry, block);
        const double pixels = (double)block_pixels(step, block);
        for (int64_t channel = first; channel < end; channel++) {
            const double offset = means[channel] - origin;
            sum += pixels * offset;
            squares += pixels * offset * offset + means[step->channels + channel];
        }
    }
    const sn_group_statistics *params = &step->params;
    const double count = (double)(step->image_pixels * (end - first)), shift = sum / count;
    const double variance = (squares / count - shift * shift) * params->scale * params->scale;
    for (int64_t at = entry * step->channels + first; at < entry * step->channels + end; at++) {
        sn_view_floats(&step->means)[at] = (float)((origin + shift - params->zero) * params->scale);
        sn_view_floats(&step->factors)[at] = (float)(1 / sqrt(variance + params->epsilon));
    }
}

static void joining_task(const void *state, int64_t task, const sn_thread *thread)
{
    (void)thread;
    const statistics_step *step = state;
    const int64_t groups = step->params.groups, width = step->channels / groups;
    const int64_t end = sn_min((task + 1) * step->task_items, step->item_count);
    for (int64_t item = task * step->task_items; item < end; item++)
        join_group(step, item / groups, item % groups * width, (item % groups + 1) * width);
}

static void add_step(sn_lowering *lowering, statistics_step state, int64_t item_count, int64_t work,
                     sn_step step)
{
    state.item_count = item_count;
    state.task_items = sn_divide_up(item_count, sn_tasks_wanted(lowering->cpu, work));
    step.kernel = "reduce";
    step.state = &state;
    step.state_size = sizeof state;
    step.task_count = sn_divide_up(item_count, state.task_items);
    sn_lower_step(lowering, &step);
}

bool sn_lower_group_statistics(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    const sn_tensor *shape = &node->in[0]->tensor;
    const sn_axis_order order = sn_order_channels_last(shape->rank);
    statistics_step state = {
        .params = *(const sn_group_statistics *)node->params,
        .means = sn_lower_packed_output(lowering, node->out[0], order),
        .factors = sn_lower_packed_output(lowering, node->out[1], order),
        .channels = shape->dims[1],
        .image_pixels = sn_count_between(shape, 2, shape->rank),
    };
    sn_view x = sn_lower_input(lowering, node->in[0]);
    if (!sn_matrix_of(&x, order, &state.pixels) || state.pixels.step != 1) {
        x = sn_lower_converted(lowering, node->in[0], order);
        sn_matrix_of(&x, order, &state.pixels);
    }
    state.image_blocks = sn_divide_up(state.image_pixels, BLOCK_PIXELS);
    const int64_t blocks = shape->dims[0] * state.image_blocks;
    state.moments = sn_lower_buffer(lowering, (size_t)(blocks * state.channels) * sizeof(float[2]));
    const sn_step measuring = {
        .flops = 5 * sn_count(shape),
        .reads = &(sn_access){ x.buffer, 0 },
        .read_count = 1,
        .writes = &(sn_access){ state.moments, 0 },
        .write_count = 1,
        .task = measuring_task,
    };
    add_step(lowering, state, blocks, MEASURING_WORK * sn_count(shape), measuring);
    const sn_step joining = {
        .reads = measuring.writes,
        .read_count = 1,
        .writes = (sn_access[]){ { state.means.buffer, 0 }, { state.factors.buffer, 0 } },
        .write_count = 2,
        .task = joining_task,
    };
    add_step(lowering, state, shape->dims[0] * state.params.groups,
             JOINING_WORK * blocks * state.channels, joining);
    return true;
}
