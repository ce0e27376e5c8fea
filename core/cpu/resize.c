/* Resize along the height and width of a four-dimensional image, with the operator's own tables. */
#include <string.h>

#include "core/cpu/lowering.h"
#include "core/ops/sample/resize.h"

enum { MOST_TAPS = 64 };

typedef struct {
    sn_view x, out; /* as [batch, height, width, channels] */
    sn_resize_table rows, cols;
    int64_t lines_per_task;
} resize_step;

static void resize_line(const sn_kernels *kernels, const resize_step *step, int64_t entry,
                        int64_t y)
{
    const sn_resize_table *rows = &step->rows, *cols = &step->cols;
    const int64_t channels = step->x.dims[3];
    const float *image = sn_view_floats(&step->x) + entry * step->x.strides[0];
    float *out =
        sn_view_floats(&step->out) + entry * step->out.strides[0] + y * step->out.strides[1];
    for (int64_t x = 0; x < step->out.dims[2]; x++, out += step->out.strides[2]) {
        const float *sources[MOST_TAPS] = { image };
        float weights[MOST_TAPS];
        int64_t count = 0;
        for (int64_t i = y * rows->taps; i < (y + 1) * rows->taps; i++)
            for (int64_t j = x * cols->taps; j < (x + 1) * cols->taps; j++) {
                sources[count] = image + rows->indices[i] * step->x.strides[1] +
                                 cols->indices[j] * step->x.strides[2];
                weights[count] = (float)(rows->weights[i] * cols->weights[j]);
                count += weights[count] != 0;
            }
        if (count == 1 && weights[0] == 1)
            memcpy(out, sources[0], (size_t)channels * sizeof *out);
        else
            kernels->blend(sources, weights, count, channels, out);
    }
}

static void resize_task(const void *context, int64_t task, int thread)
{
    (void)thread;
    const sn_step_run *run = context;
    const resize_step *step = run->state;
    const int64_t height = step->out.dims[1], first = task * step->lines_per_task;
    const int64_t end = sn_min(first + step->lines_per_task, step->out.dims[0] * height);
    for (int64_t line = first; line < end; line++)
        resize_line(&run->space->cpu->kernels, step, line / height, line % height);
}

static void run_resize(const void *state, const sn_workspace *space)
{
    const resize_step *step = state;
    const int64_t lines = step->out.dims[0] * step->out.dims[1];
    sn_run_tasks(space, sn_divide_up(lines, step->lines_per_task), resize_task, state);
}

bool sn_lower_resize(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    sn_resize resize;
    if (!sn_is_float_node(node) || node->in[0]->tensor.rank != 4 ||
        sn_resize_resolve(&lowering->call, &resize) != SN_OK ||
        resize.transform == SN_RESIZE_TF_CROP_AND_RESIZE)
        return false;
    sn_resize_table tables[4];
    for (int axis = 0; axis < 4; axis++)
        if (!sn_resize_table_build(&resize, axis, lowering->arena, &tables[axis]))
            return false;
    const sn_axis_order order =
        tables[1].is_identity ? sn_order_channels_last(4) : sn_order_plain(4);
    resize_step state = { .rows = tables[order.axes[1]], .cols = tables[order.axes[2]] };
    const int64_t taps = state.rows.taps * state.cols.taps;
    if (!tables[0].is_identity || !tables[order.axes[3]].is_identity || taps > MOST_TAPS)
        return false;

    const sn_view x = sn_lower_contiguous(lowering, node->in[0], order.axes[3], order);
    const sn_view out = sn_lower_output(lowering, node->out[0], order, NULL);
    state.x = sn_view_permute(&x, order);
    state.out = sn_view_permute(&out, order);
    const int64_t work = sn_view_count(&out) * taps;
    state.lines_per_task = sn_divide_up(state.out.dims[0] * state.out.dims[1],
                                        sn_tasks_wanted(lowering->cpu, 8 * work));
    sn_step *step = sn_lower_step(lowering, "resize", run_resize, &state, sizeof state);
    sn_lower_touch(lowering, x.buffer);
    sn_lower_finish(lowering, step, &out, taps > 1 ? 2 * work : 0);
    return true;
}
