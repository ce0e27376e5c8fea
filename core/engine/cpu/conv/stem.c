/* The padded copy that a stem reads. */
#include <string.h>

#include "core/engine/cpu/conv/conv.h"
#include "core/engine/passes/fused.h"
#include "core/engine/tensor/strided.h"

enum { MOST_CHANNELS = 4, LARGEST_PAD = 16, COPY_WORK = 8 };
/* Bytes go four to a step, so more of them still make a short tap. */
enum { MOST_BYTE_CHANNELS = 32, SHORTEST_BYTE_LINE = 24 };

typedef struct {
    sn_image_input from, to; /* `from` has the window that only pads */
    int64_t channel_stride;  /* of `from`, in bytes */
    int64_t element_size, task_lines;
} padding_step;

bool sn_is_stem(const sn_node *node, const sn_gemm_config *config)
{
    const sn_fused_gemm *gemm = node->params;
    const sn_window *window = &gemm->window;
    const sn_window_axis *x = &window->axes[window->rank - 1];
    for (int i = 0; i < window->rank; i++) {
        const sn_window_axis *axis = &window->axes[i];
        if (sn_min(axis->pad_before, axis->pad_after) < 0 ||
            sn_max(axis->pad_before, axis->pad_after) > LARGEST_PAD)
            return false;
    }
    const bool has_long_lines_of_bytes =
        config->operand_type == SN_UINT8 && x->output >= SHORTEST_BYTE_LINE;
    const int64_t most_channels = has_long_lines_of_bytes ? MOST_BYTE_CHANNELS : MOST_CHANNELS;
    return node->in[0]->tensor.dims[1] <= most_channels && gemm->groups == 1 && x->kernel > 1 &&
           x->dilation == 1;
}

static void copy_pixels(const padding_step *step, const char *from, char *to,
                        const sn_kernels *kernels)
{
    const int64_t size = step->element_size, channels = step->from.channels;
    const int64_t width = step->from.axes[SN_X].input, pixel_stride = step->from.strides[SN_X];
    if (pixel_stride == channels * size && (step->channel_stride == size || channels == 1)) {
        memcpy(to, from, (size_t)(width * pixel_stride));
    } else if (pixel_stride == size) {
        kernels->transpose(from, channels, width, step->channel_stride / size, to, channels, size);
    } else {
        for (int64_t c = 0; c < channels; c++)
            sn_copy_row((size_t)size, width, to + c * size, channels,
                        from + c * step->channel_stride, pixel_stride / size);
    }
}

/* Line `y` of a padded image, or of a slice of a volume, counted through the batch. */
static void pad_line(const padding_step *step, int64_t plane, int64_t y, char *to,
                     const sn_thread *thread)
{
    const sn_window_axis *z = &step->from.axes[SN_Z], *x = &step->from.axes[SN_X];
    const int64_t entry = plane / z->output, slice = plane % z->output - z->pad_before;
    const int64_t pixel_bytes = step->from.channels * step->element_size;
    const int64_t source = y - step->from.axes[SN_Y].pad_before, width = x->output * x->stride;
    const bool is_inside =
        source >= 0 && source < step->from.axes[SN_Y].input && slice >= 0 && slice < z->input;
    for (int64_t col = 0; col < width; col++) {
        if (is_inside && col == x->pad_before)
            col += x->input;
        if (col < width)
            memcpy(to + col * pixel_bytes, step->from.padding->bytes, (size_t)pixel_bytes);
    }
    if (!is_inside)
        return;
    const int64_t offset =
        sn_pixel_offset(&step->from, entry, source, 0) + slice * step->from.strides[SN_Z];
    copy_pixels(step, sn_buffer_at(step->from.buffer, offset, thread),
                to + x->pad_before * pixel_bytes, thread->kernels);
}

/* Takes a pair of pixels from each line in turn. Copies of a constant size are far faster, and each
 * overwrites the excess of the one before. */
static void interleave_lines(const char *even, const char *odd, int64_t pair_bytes, int64_t size,
                             char *to)
{
    enum { LARGEST_PAIR = sizeof(float[2 * MOST_CHANNELS]) };
    int64_t at = 0;
    for (; at + LARGEST_PAIR <= size; at += pair_bytes) {
        memcpy(to + 2 * at, even + at, LARGEST_PAIR);
        memcpy(to + 2 * at + pair_bytes, odd + at, LARGEST_PAIR);
    }
    for (; at < size; at += pair_bytes) {
        memcpy(to + 2 * at, even + at, (size_t)pair_bytes);
        memcpy(to + 2 * at + pair_bytes, odd + at, (size_t)pair_bytes);
    }
}

static bool makes_phases(const padding_step *step)
{
    return step->to.channels > step->from.channels;
}

static void pad_band(const void *state, int64_t first, int64_t end, const sn_thread *thread)
{
    const padding_step *step = state;
    const int64_t height = step->to.axes[SN_Y].input, line_bytes = step->to.strides[SN_Y];
    for (int64_t line = first; line < end; line++) {
        char *to = sn_buffer_at(step->to.buffer, line * line_bytes, thread);
        const int64_t plane = line / height, y = line % height;
        if (!makes_phases(step)) {
            pad_line(step, plane, y, to, thread);
            continue;
        }
        char *even = thread->scratch, *odd = even + line_bytes / 2;
        pad_line(step, plane, 2 * y, even, thread);
        pad_line(step, plane, 2 * y + 1, odd, thread);
        interleave_lines(even, odd, step->to.strides[SN_X] / 2, line_bytes / 2, to);
    }
}

static void pad_task(const void *state, int64_t task, const sn_thread *thread)
{
    const padding_step *step = state;
    const int64_t lines = step->to.batch * step->to.axes[SN_Z].input * step->to.axes[SN_Y].input;
    pad_band(state, task * step->task_lines, sn_min((task + 1) * step->task_lines, lines), thread);
}

/* Each pixel of the copy is a square of `side` by `side`. */
static sn_image_input lower_copy(sn_lowering *lowering, int64_t side, sn_buffer *padding,
                                 sn_stem_source *source)
{
    const sn_value *input = lowering->node->in[0];
    sn_window window = ((const sn_fused_gemm *)lowering->node->params)->window, pads = window;
    sn_tensor shape = input->tensor;
    const int64_t size = (int64_t)sn_type_size(shape.type);
    shape.dims[1] *= side * side;
    for (int i = 0; i < window.rank; i++) {
        sn_window_axis *axis = &window.axes[i];
        /* The last step of a tap of bytes may reach past it. Its weights are zero there. */
        const int64_t spare = i + 1 == window.rank && size == 1 ? SN_LARGEST_DEPTH_MULTIPLE - 1 : 0;
        const int64_t length =
            sn_divide_up(axis->pad_before + axis->input + axis->pad_after + spare, side);
        pads.axes[i] = (sn_window_axis){ axis->input, length, side, side, 1, axis->pad_before, 0 };
        shape.dims[i + 2] = axis->input = length;
        axis->kernel = sn_divide_up(axis->kernel, side);
        axis->stride /= side;
        axis->pad_before = axis->pad_after = 0;
    }
    const sn_view from = sn_lower_input(lowering, input);
    const sn_view to = sn_lower_temporary(lowering, &shape, sn_order_channels_last(shape.rank));
    padding_step state = {
        .from = sn_image_input_of(&from, &pads, padding),
        .to = sn_image_input_of(&to, &window, padding),
        .channel_stride = from.strides[1] * size,
        .element_size = size,
    };
    state.to.strides[SN_X] = shape.dims[1] * size;
    state.to.strides[SN_Y] = shape.dims[shape.rank - 1] * state.to.strides[SN_X];
    const int64_t lines = shape.dims[0] * state.to.axes[SN_Z].input * state.to.axes[SN_Y].input;
    state.task_lines =
        sn_divide_up(lines, sn_tasks_wanted(lowering->cpu, COPY_WORK * sn_count(&shape)));
    const sn_step step = {
        .kernel = "copy",
        .reads = (sn_access[]){ sn_image_access(&state.from), { padding, 0 } },
        .read_count = 2,
        .task = pad_task,
        .state = &state,
        .state_size = sizeof state,
        .task_count = sn_divide_up(lines, state.task_lines),
        .scratch_bytes = makes_phases(&state) ? state.to.strides[SN_Y] : 0,
        .bands = sn_image_bands(&state.from, state.to.strides[SN_X], pad_band),
        .value = input,
        .result = &to,
    };
    sn_lower_step(lowering, &step);
    if (window.rank < 3 && sn_outgrows_cache(lowering->cpu, &from)) {
        const bool is_planar = state.channel_stride > state.from.strides[SN_X];
        *source =
            (sn_stem_source){ state.from, is_planar ? from.dims[1] : 1, state.channel_stride };
    }
    return state.to;
}

sn_image_input sn_lower_stem_input(sn_lowering *lowering, sn_buffer *padding,
                                   sn_stem_source *source)
{
    sn_image_input image = lower_copy(lowering, 1, padding, source);
    image.axes[SN_X].kernel = 1;
    return image;
}

sn_image_input sn_lower_stem_phases(sn_lowering *lowering, sn_buffer *padding,
                                    sn_stem_source *source)
{
    return lower_copy(lowering, 2, padding, source);
}
