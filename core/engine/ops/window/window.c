#include "core/engine/ops/window/window.h"

#include <inttypes.h>

#include "core/engine/ops/expect.h"

/* With every attribute and size within these, no product or sum on one axis overflows. */
#define MAX_ATTRIBUTE ((int64_t)1 << 30)
#define MAX_SIZE ((int64_t)1 << 32)
/* A block of this many doubles stays in the second-level cache. */
enum { BLOCK_VALUES = 32768, MIN_BLOCK = 4, MAX_BLOCK = 512 };

const char *const sn_auto_pad_names[] = { "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", NULL };

/* An empty list counts as an absent one, as some exporters write it. */
static void expect_list(const sn_call *call, const char *name, sn_ints list, int64_t count,
                        int64_t low, sn_status *status)
{
    if (*status == SN_OK && list.count != 0 && list.count != count)
        *status = sn_fail(call->error, SN_BAD_SHAPE,
                          "%s has %" PRId64 " values, and needs %" PRId64 " for an input of %s",
                          name, list.count, count, sn_tensor_text(call->in[0]).text);
    for (int64_t i = 0; i < list.count; i++)
        sn_expect_between(call, name, list.values[i], low, MAX_ATTRIBUTE, status);
}

static int64_t entry_or(sn_ints list, int64_t index, int64_t fallback)
{
    return list.count ? list.values[index] : fallback;
}

static int64_t extent(const sn_window_axis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

/* Fills in all but the output sizes and automatic padding. */
static sn_status read_axes(const sn_call *call, sn_ints sizes, sn_ints kernel, sn_window *window)
{
    const sn_window_params *op = call->params;
    const int64_t rank = sizes.count;
    sn_status status = SN_OK;
    sn_expect_between(call, "the number of spatial axes", rank, 1, SN_MAX_SPATIAL_RANK, &status);
    if (status == SN_OK && kernel.count == 0)
        status = sn_fail(call->error, SN_BAD_MODEL, "kernel_shape is empty");
    expect_list(call, "the kernel's shape", kernel, rank, 1, &status);
    expect_list(call, "kernel_shape", op->stated_kernel, rank, 1, &status);
    for (int64_t i = 0; i < op->stated_kernel.count && status == SN_OK; i++)
        if (op->stated_kernel.values[i] != kernel.values[i])
            status =
                sn_fail(call->error, SN_BAD_SHAPE, "kernel_shape is not that of the weights, %s",
                        sn_tensor_text(call->in[1]).text);
    expect_list(call, "strides", op->strides, rank, 1, &status);
    expect_list(call, "dilations", op->dilations, rank, 1, &status);
    expect_list(call, "pads", op->pads, 2 * rank, 0, &status);
    for (int64_t i = 0; i < rank; i++)
        sn_expect_between(call, "a spatial dimension", sizes.values[i], 0, MAX_SIZE, &status);
    if (status != SN_OK)
        return status;

    const bool is_explicit = op->auto_pad == SN_PAD_EXPLICIT;
    window->rank = (int)rank;
    for (int64_t i = 0; i < rank; i++)
        window->axes[i] = (sn_window_axis){
            .input = sizes.values[i],
            .kernel = kernel.values[i],
            .stride = entry_or(op->strides, i, 1),
            .dilation = entry_or(op->dilations, i, 1),
            .pad_before = is_explicit ? entry_or(op->pads, i, 0) : 0,
            .pad_after = is_explicit ? entry_or(op->pads, rank + i, 0) : 0,
        };
    return SN_OK;
}

static sn_status count_totals(const sn_call *call, sn_window *window)
{
    bool fits = true;
    window->input_size = window->output_size = window->taps = 1;
    for (int i = 0; i < window->rank && fits; i++) {
        const sn_window_axis *axis = &window->axes[i];
        fits = sn_checked_multiply(window->input_size, axis->input, &window->input_size) &&
               sn_checked_multiply(window->output_size, axis->output, &window->output_size) &&
               sn_checked_multiply(window->taps, axis->kernel, &window->taps);
    }
    return fits ? SN_OK : sn_fail(call->error, SN_BAD_SHAPE, "the window is too large to count");
}

static void split_padding(sn_window_axis *axis, int64_t total, bool extra_goes_after)
{
    const int64_t shared = sn_max(total, 0);
    axis->pad_before = extra_goes_after ? shared / 2 : shared - shared / 2;
    axis->pad_after = total - axis->pad_before;
}

static bool pads_to_same(const sn_window_params *op)
{
    return op->auto_pad == SN_PAD_SAME_UPPER || op->auto_pad == SN_PAD_SAME_LOWER;
}

/* A pool, which is what has a kernel_shape, keeps a first window that overhangs by less than its
 * stride: ONNX's shape inference rounds that count towards zero, and models rely on it. */
static int64_t count_windows(const sn_window_params *op, const sn_window_axis *axis)
{
    const bool ceil_mode = op->ceil_mode, is_pool = op->kernel_shape.count > 0;
    const int64_t padded = axis->input + axis->pad_before + axis->pad_after;
    const int64_t slack = padded - extent(axis) + (ceil_mode ? axis->stride - 1 : 0);
    if (slack < 0)
        return is_pool && !ceil_mode && axis->input > 0 && -slack < axis->stride;
    const int64_t last = slack / axis->stride;
    const bool starts_past_input = last * axis->stride >= axis->input + axis->pad_before;
    return ceil_mode && starts_past_input ? last : last + 1;
}

sn_status sn_window_resolve(const sn_call *call, sn_ints sizes, sn_ints kernel, sn_window *window)
{
    const sn_window_params *op = call->params;
    const sn_status status = read_axes(call, sizes, kernel, window);
    if (status != SN_OK)
        return status;
    for (int i = 0; i < window->rank; i++) {
        sn_window_axis *axis = &window->axes[i];
        if (pads_to_same(op)) {
            axis->output = sn_divide_up(axis->input, axis->stride);
            const int64_t total = (axis->output - 1) * axis->stride + extent(axis) - axis->input;
            split_padding(axis, sn_max(total, 0), op->auto_pad == SN_PAD_SAME_UPPER);
        } else {
            axis->output = count_windows(op, axis);
        }
        if (axis->output == 0 && axis->input > 0)
            return sn_fail(call->error, SN_BAD_SHAPE,
                           "the input %s is too small: the window spans %" PRId64
                           " on axis %d, which has %" PRId64 " with its padding",
                           sn_tensor_text(call->in[0]).text, extent(axis), i + 2,
                           axis->input + axis->pad_before + axis->pad_after);
    }
    return count_totals(call, window);
}

sn_status sn_window_resolve_transposed(const sn_call *call, sn_ints sizes, sn_ints kernel,
                                       sn_window *window)
{
    const sn_window_params *op = call->params;
    sn_ints wanted = op->output_shape;
    if (wanted.count == sizes.count + 2) /* some exporters include batch and channels */
        wanted = (sn_ints){ wanted.values + 2, sizes.count };
    sn_status status = read_axes(call, sizes, kernel, window);
    expect_list(call, "output_padding", op->output_padding, sizes.count, 0, &status);
    expect_list(call, "output_shape", wanted, sizes.count, 0, &status);
    if (status != SN_OK)
        return status;

    for (int i = 0; i < window->rank; i++) {
        sn_window_axis *axis = &window->axes[i];
        const int64_t reached = (axis->input - 1) * axis->stride + extent(axis);
        const int64_t extension = entry_or(op->output_padding, i, 0);
        if (wanted.count || pads_to_same(op)) {
            const int64_t output = entry_or(wanted, i, axis->input * axis->stride);
            split_padding(axis, reached + extension - output, op->auto_pad == SN_PAD_SAME_UPPER);
        }
        axis->pad_after -= extension;
        axis->output = reached - axis->pad_before - axis->pad_after;
        if (axis->output < 0)
            return sn_fail(call->error, SN_BAD_SHAPE,
                           "the pads on axis %d crop more than all that the input %s gives", i + 2,
                           sn_tensor_text(call->in[0]).text);
    }
    return count_totals(call, window);
}

sn_window sn_window_reversed(const sn_window *window)
{
    sn_window reversed = *window;
    reversed.input_size = window->output_size;
    reversed.output_size = window->input_size;
    for (int i = 0; i < window->rank; i++) {
        reversed.axes[i].input = window->axes[i].output;
        reversed.axes[i].output = window->axes[i].input;
    }
    return reversed;
}

sn_status sn_window_output(sn_call *call, int index, sn_type type, int64_t channels,
                           const sn_window *window)
{
    int64_t dims[SN_MAX_RANK] = { call->in[0]->dims[0], channels };
    for (int i = 0; i < window->rank; i++)
        dims[i + 2] = window->axes[i].output;
    return sn_output_shape(call, index, type, window->rank + 2, dims);
}

int64_t sn_window_taps_counted(const sn_window_axis *axis, int64_t output, bool count_padding)
{
    const int64_t start = output * axis->stride - axis->pad_before;
    const int64_t low = count_padding ? -axis->pad_before : 0;
    const int64_t high = axis->input + (count_padding ? axis->pad_after : 0);
    const int64_t first = sn_divide_up(sn_max(low - start, 0), axis->dilation);
    const int64_t end = sn_min(sn_divide_up(sn_max(high - start, 0), axis->dilation), axis->kernel);
    return sn_max(end - first, 0);
}

sn_status sn_window_walk_start(sn_call *call, const sn_window *window, int64_t depth,
                               sn_window_walk *walk)
{
    const int64_t fitting = BLOCK_VALUES / sn_max(depth, 1) / window->taps / MIN_BLOCK * MIN_BLOCK;
    *walk = (sn_window_walk){
        .window = window,
        .capacity = sn_min(sn_clamp(fitting, MIN_BLOCK, MAX_BLOCK), sn_max(window->output_size, 1)),
    };
    walk->sources = sn_scratch(call, window->taps, (size_t)walk->capacity * sizeof(int64_t));
    return walk->sources ? SN_OK : SN_NO_MEMORY;
}

/* Grows the list an axis at a time, from the last: each tap of an axis repeats the list so far. */
static void locate_taps(const sn_window *window, int64_t position, int64_t *sources)
{
    int64_t count = 1, pitch = 1;
    sources[0] = window->input_size ? 0 : -1;
    for (int i = window->rank - 1; i >= 0; i--) {
        const sn_window_axis *axis = &window->axes[i];
        const int64_t start = position % axis->output * axis->stride - axis->pad_before;
        for (int64_t tap = axis->kernel - 1; tap >= 0; tap--) {
            const int64_t at = start + tap * axis->dilation;
            const bool is_inside = at >= 0 && at < axis->input;
            for (int64_t j = 0; j < count; j++)
                sources[tap * count + j] =
                    is_inside && sources[j] >= 0 ? sources[j] + at * pitch : -1;
        }
        position /= axis->output;
        count *= axis->kernel;
        pitch *= window->input_size ? axis->input : 0;
    }
}

bool sn_window_walk_next(sn_window_walk *walk)
{
    const sn_window *window = walk->window;
    walk->first += walk->count;
    walk->count = sn_min(walk->capacity, window->output_size - walk->first);
    for (int64_t i = 0; i < walk->count; i++)
        locate_taps(window, walk->first + i, walk->sources + i * window->taps);
    return walk->count > 0;
}
