/* Resize along the height and width of a four-dimensional image, with the operator's own tables. */
#include <string.h>

#include "core/engine/cpu/schedule/lowering.h"
#include "core/engine/passes/fused.h"

enum { MOST_TAPS = 64, MOST_PLANE_TAPS = 4, FEWEST_VECTOR_CHANNELS = 4 };

typedef struct {
    sn_view x, out; /* as [batch, height, width, channels] */
    sn_resize_table rows, cols;
    bool only_copies;
    int64_t lines_per_task;
} resize_step;

/* The weights of one output that are not zero, and what they multiply. */
typedef struct {
    int64_t count;
    const float *sources[MOST_TAPS];
    float weights[MOST_TAPS];
} mixture;

static void mix_taps(const sn_resize_table *table, int64_t output, const float *start,
                     int64_t stride, mixture *mix)
{
    mix->count = 0;
    for (int64_t i = output * table->taps; i < (output + 1) * table->taps; i++) {
        if (table->weights[i] == 0)
            continue;
        mix->sources[mix->count] = start + table->indices[i] * stride;
        mix->weights[mix->count++] = (float)table->weights[i];
    }
}

static bool only_copies(const mixture *mix)
{
    return mix->count == 1 && mix->weights[0] == 1;
}

/* Blends the input's lines for line y of the output. Gives the result, and its pixels' stride. */
static const float *blend_lines(const sn_kernels *kernels, const resize_step *step, int64_t entry,
                                int64_t y, float *scratch, int64_t *stride)
{
    const sn_view *x = &step->x;
    const int64_t width = x->dims[2], channels = x->dims[3];
    mixture mix;
    mix_taps(&step->rows, y, sn_view_floats(x) + entry * x->strides[0], x->strides[1], &mix);
    *stride = only_copies(&mix) ? x->strides[2] : channels;
    if (only_copies(&mix))
        return mix.sources[0];
    const int64_t run = x->strides[2] == channels ? width : 1;
    for (int64_t pixel = 0; pixel < width; pixel += run) {
        kernels->blend(mix.sources, mix.weights, mix.count, run * channels,
                       scratch + pixel * channels);
        for (int64_t i = 0; i < mix.count && pixel + run < width; i++)
            mix.sources[i] += x->strides[2];
    }
    return scratch;
}

static void blend_few(const mixture *mix, int64_t channels, float *out)
{
    for (int64_t c = 0; c < channels; c++) {
        float sum = mix->count > 0 ? mix->sources[0][c] * mix->weights[0] : 0;
        for (int64_t i = 1; i < mix->count; i++)
            sum += mix->sources[i][c] * mix->weights[i];
        out[c] = sum;
    }
}

static void resize_line(const sn_kernels *kernels, const resize_step *step, int64_t entry,
                        int64_t y, float *scratch)
{
    const int64_t channels = step->x.dims[3];
    int64_t stride = 0;
    const float *line = blend_lines(kernels, step, entry, y, scratch, &stride);
    float *out =
        sn_view_floats(&step->out) + entry * step->out.strides[0] + y * step->out.strides[1];
    for (int64_t x = 0; x < step->out.dims[2]; x++) {
        float *pixel = out + x * step->out.strides[2];
        mixture mix;
        mix_taps(&step->cols, x, line, stride, &mix);
        if (channels < FEWEST_VECTOR_CHANNELS)
            blend_few(&mix, channels, pixel);
        else if (only_copies(&mix))
            memcpy(pixel, mix.sources[0], (size_t)channels * sizeof *pixel);
        else
            kernels->blend(mix.sources, mix.weights, mix.count, channels, pixel);
    }
}

/* For elements of any type. A pixel of a few bytes is not worth a call. */
static void copy_nearest_line(const resize_step *step, int64_t entry, int64_t y)
{
    const sn_view *x = &step->x, *out = &step->out;
    const int64_t size = (int64_t)sn_type_size(x->type), pixel_bytes = x->dims[3] * size;
    const char *from = (const char *)sn_view_data(x) +
                       (entry * x->strides[0] + step->rows.indices[y] * x->strides[1]) * size;
    char *to = (char *)sn_view_data(out) + (entry * out->strides[0] + y * out->strides[1]) * size;
    for (int64_t col = 0; col < out->dims[2]; col++) {
        const char *pixel = from + step->cols.indices[col] * x->strides[2] * size;
        if (pixel_bytes == sizeof(float))
            memcpy(to + col * out->strides[2] * size, pixel, sizeof(float));
        else
            memcpy(to + col * out->strides[2] * size, pixel, (size_t)pixel_bytes);
    }
}

static void resize_task(const void *state, int64_t task, const sn_thread *thread)
{
    const resize_step *step = state;
    const int64_t height = step->out.dims[1], first = task * step->lines_per_task;
    const int64_t end = sn_min(first + step->lines_per_task, step->out.dims[0] * height);
    for (int64_t line = first; line < end; line++) {
        if (step->only_copies)
            copy_nearest_line(step, line / height, line % height);
        else
            resize_line(thread->kernels, step, line / height, line % height,
                        (float *)thread->scratch);
    }
}

/* ---- A plane at a time, for a result that is wanted in planes ---- */

static void resize_across(const resize_step *step, const float *line, float *out)
{
    const sn_resize_table *cols = &step->cols;
    const int64_t stride = step->x.strides[2], width = step->out.dims[2], taps = cols->taps;
    for (int64_t x = 0; x < width; x++) {
        float sum = 0;
        for (int64_t i = x * taps; i < (x + 1) * taps; i++)
            if (cols->weights[i] != 0)
                sum += line[cols->indices[i] * stride] * (float)cols->weights[i];
        out[x] = sum;
    }
}

/* Lines `first` to `end - 1`. An output line's sources are neighbours, so each has its own slot of
 * the scratch, where it stays for the next lines. */
static void resize_plane(const resize_step *step, int64_t plane, int64_t first, int64_t end,
                         const sn_thread *thread)
{
    const sn_view *x = &step->x, *out = &step->out;
    const sn_resize_table *rows = &step->rows;
    const int64_t entry = plane / x->dims[3], channel = plane % x->dims[3], width = out->dims[2];
    const float *from = sn_view_floats(x) + entry * x->strides[0] + channel * x->strides[3];
    float *to = sn_view_floats(out) + entry * out->strides[0] + channel * out->strides[3];
    int64_t held[MOST_PLANE_TAPS] = { -1, -1, -1, -1 };
    for (int64_t y = first; y < end; y++) {
        mixture mix;
        mix.count = 0;
        for (int64_t i = y * rows->taps; i < (y + 1) * rows->taps; i++) {
            if (rows->weights[i] == 0)
                continue;
            const int64_t source = rows->indices[i], slot = source % MOST_PLANE_TAPS;
            float *line = (float *)thread->scratch + slot * width;
            if (held[slot] != source)
                resize_across(step, from + source * x->strides[1], line);
            held[slot] = source;
            mix.sources[mix.count] = line;
            mix.weights[mix.count++] = (float)rows->weights[i];
        }
        thread->kernels->blend(mix.sources, mix.weights, mix.count, width,
                               to + y * out->strides[1]);
    }
}

static void planes_task(const void *state, int64_t task, const sn_thread *thread)
{
    const resize_step *step = state;
    const int64_t height = step->out.dims[1];
    const int64_t lines = step->out.dims[0] * step->out.dims[3] * height;
    const int64_t end = sn_min((task + 1) * step->lines_per_task, lines);
    for (int64_t line = task * step->lines_per_task; line < end;) {
        const int64_t y = line % height, count = sn_min(height - y, end - line);
        resize_plane(step, line / height, y, y + count, thread);
        line += count;
    }
}

/* ---- Planning ---- */

/* The costs are in cycles. Channels last also pays for a transposing copy afterwards. */
static bool gains_from_planes(const sn_node *node, int64_t taps)
{
    enum { ACROSS_COST = 6, PIXEL_COST = 30, COPY_COST = 1 };
    const int64_t *from = node->in[0]->tensor.dims, *to = node->out[0]->tensor.dims;
    const double in_planes = ACROSS_COST * (double)from[2] / (double)to[2];
    return taps <= MOST_PLANE_TAPS && in_planes < PIXEL_COST / (double)to[1] + COPY_COST &&
           sn_is_near_the_end(node->out[0]);
}

static bool resolve(const sn_lowering *lowering, sn_resize *resize)
{
    if (lowering->node->op != &sn_op_fused_resize)
        return sn_resize_resolve(&lowering->call, resize) == SN_OK;
    *resize = *(const sn_resize *)lowering->node->params;
    return true;
}

static void lower_step(sn_lowering *lowering, resize_step state, sn_axis_order order,
                       bool in_planes)
{
    const sn_node *node = lowering->node;
    const sn_view x = in_planes ? sn_lower_input(lowering, node->in[0])
                                : sn_lower_contiguous(lowering, node->in[0], order.axes[3], order);
    const sn_view out = in_planes
                            ? sn_lower_packed_output(lowering, node->out[0], sn_order_plain(4))
                            : sn_lower_output(lowering, node->out[0], order, NULL);
    state.x = sn_view_permute(&x, order);
    state.out = sn_view_permute(&out, order);
    const int64_t taps = sn_max(state.rows.taps, state.cols.taps), channels = state.x.dims[3];
    const int64_t work = sn_view_count(&out) * taps;
    const int64_t lines = state.out.dims[0] * state.out.dims[1] * (in_planes ? channels : 1);
    const int64_t scratch_floats =
        in_planes ? MOST_PLANE_TAPS * state.out.dims[2] : state.x.dims[2] * channels;
    state.lines_per_task = sn_divide_up(lines, sn_tasks_wanted(lowering->cpu, 8 * work));
    const sn_step step = {
        .kernel = "resize",
        .flops = taps > 1 ? 2 * work : 0,
        .reads = &(sn_access){ x.buffer, 0 },
        .read_count = 1,
        .task = in_planes ? planes_task : resize_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = sn_divide_up(lines, state.lines_per_task),
        .scratch_bytes = scratch_floats * (int64_t)sizeof(float),
        .result = &out,
    };
    sn_lower_step(lowering, &step);
}

bool sn_lower_resize(sn_lowering *lowering)
{
    const sn_node *node = lowering->node;
    sn_resize resize;
    if (!sn_is_stored_node(node) || node->in[0]->tensor.rank != 4 || !resolve(lowering, &resize) ||
        resize.transform == SN_RESIZE_TF_CROP_AND_RESIZE)
        return false;
    sn_resize_table tables[4];
    for (int axis = 0; axis < 4; axis++)
        if (!sn_resize_table_build(&resize, axis, lowering->arena, &tables[axis]))
            return false;
    const sn_axis_order order =
        tables[1].is_identity ? sn_order_channels_last(4) : sn_order_plain(4);
    resize_step state = { .rows = tables[order.axes[1]], .cols = tables[order.axes[2]] };
    const int64_t taps = sn_max(state.rows.taps, state.cols.taps);
    if (!tables[0].is_identity || !tables[order.axes[3]].is_identity || taps > MOST_TAPS)
        return false;
    state.only_copies = resize.mode == SN_RESIZE_NEAREST && taps == 1;
    if (!state.only_copies && !sn_is_float_node(node))
        return false;

    const bool in_planes =
        tables[1].is_identity && !state.only_copies && gains_from_planes(node, taps);
    lower_step(lowering, state, order, in_planes);
    return true;
}
