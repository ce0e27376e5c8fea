/* DeformConv: a convolution whose taps are moved by learnt offsets, and read between pixels. */
#include <inttypes.h>
#include <math.h>

#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/window/window.h"

enum { INPUT_X, INPUT_W, INPUT_OFFSET, INPUT_BIAS, INPUT_MASK };
enum { BLOCK = 16 }; /* output positions that share one pass over the weights */

static const sn_attr deform_conv_attrs[] = {
    SN_ATTR(sn_window_params, strides, INTS),
    SN_ATTR(sn_window_params, dilations, INTS),
    SN_ATTR(sn_window_params, pads, INTS),
    SN_ATTR_STATED_KERNEL,
    SN_ATTR_INT(sn_window_params, group, 1),
    SN_ATTR_INT(sn_window_params, offset_group, 1),
    { 0 },
};

static sn_status deform_conv_infer(sn_call *call)
{
    const sn_window_params *op = call->params;
    const sn_tensor *x = call->in[INPUT_X];
    sn_window window;
    sn_status status = sn_conv_check(call, INPUT_BIAS);
    if (status == SN_OK)
        status = sn_conv_window(call, &window);
    if (status != SN_OK)
        return status;
    sn_expect_between(call, "offset_group", op->offset_group, 1, INT32_MAX, &status);
    sn_expect_between(call, "the kernel's size", window.taps, 1, 1 << 24, &status);
    if (status == SN_OK && x->dims[1] % op->offset_group)
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "the channels of %s do not divide into %" PRId64 " offset groups",
                       sn_tensor_text(x).text, op->offset_group);
    if (status == SN_OK)
        status = sn_window_output(call, 0, x->type, call->in[INPUT_W]->dims[0], &window);
    if (status != SN_OK)
        return status;

    sn_tensor wanted = *call->out[0];
    wanted.dims[1] = op->offset_group * window.taps;
    sn_expect_operand(call, INPUT_MASK, "mask", sn_dims_of(&wanted), &status);
    wanted.dims[1] *= window.rank;
    sn_expect_operand(call, INPUT_OFFSET, "offset", sn_dims_of(&wanted), &status);
    return status;
}

typedef struct {
    sn_window window;
    int64_t channels, offset_groups;
    const double *x, *offsets, *mask, *weights, *bias;
    double *patches; /* [groups][BLOCK][channels of a group * taps] */
    int64_t group_channels;
} deformation;

/* The pixels around a point that lie inside the image, and their weights. */
typedef struct {
    int count;
    int64_t offsets[1 << SN_MAX_SPATIAL_RANK];
    double weights[1 << SN_MAX_SPATIAL_RANK];
} corners;

static void find_corners(const sn_window *window, const double *point, corners *found)
{
    found->count = 0;
    for (unsigned corner = 0; corner < 1U << window->rank; corner++) {
        int64_t offset = 0;
        double weight = 1;
        int axis = 0;
        for (; axis < window->rank; axis++) {
            const double at = floor(point[axis]) + ((corner >> axis) & 1);
            if (!(at >= 0 && at < (double)window->axes[axis].input))
                break;
            offset = offset * window->axes[axis].input + (int64_t)at;
            weight *= 1 - fabs(point[axis] - at);
        }
        if (axis == window->rank) {
            found->offsets[found->count] = offset;
            found->weights[found->count++] = weight;
        }
    }
}

/* `shifts` holds one value for each axis, a whole output plane apart. */
static void locate_tap(const sn_window *window, int64_t position, int64_t tap, const double *shifts,
                       double *point)
{
    for (int i = window->rank - 1; i >= 0; i--) {
        const sn_window_axis *axis = &window->axes[i];
        const int64_t regular = position % axis->output * axis->stride +
                                tap % axis->kernel * axis->dilation - axis->pad_before;
        point[i] = (double)regular + shifts[i * window->output_size];
        position /= axis->output;
        tap /= axis->kernel;
    }
}

static void gather_tap(const deformation *d, int64_t image, int64_t position, int64_t offset_group,
                       int64_t tap)
{
    const sn_window *window = &d->window;
    const int64_t field = (image * d->offset_groups + offset_group) * window->taps + tap;
    const double mask = d->mask[field * window->output_size + position];
    double point[SN_MAX_SPATIAL_RANK];
    corners around;
    locate_tap(window, position, tap,
               d->offsets + field * window->rank * window->output_size + position, point);
    find_corners(window, point, &around);

    const int64_t span = d->channels / d->offset_groups;
    for (int64_t channel = offset_group * span; channel < (offset_group + 1) * span; channel++) {
        const double *plane = d->x + (image * d->channels + channel) * window->input_size;
        double sum = 0;
        for (int i = 0; i < around.count; i++)
            sum += around.weights[i] * plane[around.offsets[i]];
        const int64_t patch = channel / d->group_channels * BLOCK + position % BLOCK;
        const int64_t row = patch * d->group_channels + channel % d->group_channels;
        d->patches[row * window->taps + tap] = sum * mask;
    }
}

static void convolve_block(sn_call *call, const deformation *d, int64_t image, int64_t first,
                           double *sums)
{
    const sn_window_params *op = call->params;
    sn_tensor *y = call->out[0];
    const int64_t count = sn_min(BLOCK, d->window.output_size - first);
    const int64_t filters = y->dims[1] / op->group, depth = d->group_channels * d->window.taps;
    for (int64_t position = first; position < first + count; position++)
        for (int64_t offset_group = 0; offset_group < d->offset_groups; offset_group++)
            for (int64_t tap = 0; tap < d->window.taps; tap++)
                gather_tap(d, image, position, offset_group, tap);
    for (int64_t group = 0; group < op->group; group++)
        sn_dot_rows((sn_rows){ d->weights + group * filters * depth, filters },
                    (sn_rows){ d->patches + group * BLOCK * depth, count }, depth,
                    sums + group * filters * count);
    for (int64_t filter = 0; filter < y->dims[1]; filter++) {
        for (int64_t i = 0; i < count; i++)
            sums[filter * count + i] += d->bias[filter];
        sn_tensor_write_doubles(y, (image * y->dims[1] + filter) * d->window.output_size + first,
                                count, sums + filter * count);
    }
}

static sn_status deform_conv_run(sn_call *call)
{
    const sn_window_params *op = call->params;
    const sn_tensor *x = call->in[INPUT_X], *w = call->in[INPUT_W];
    const sn_tensor *offsets = call->in[INPUT_OFFSET];
    deformation d = {
        .channels = x->dims[1],
        .offset_groups = op->offset_group,
        .group_channels = w->dims[1],
    };
    sn_status status = sn_conv_window(call, &d.window);
    if (status != SN_OK)
        return status;
    d.x = sn_widen_doubles(call, x);
    d.offsets = sn_widen_doubles(call, offsets);
    d.mask = sn_doubles_or(call, call->in[INPUT_MASK], sn_count(offsets) / d.window.rank, 1);
    d.weights = sn_widen_doubles(call, w);
    d.bias = sn_doubles_or(call, call->in[INPUT_BIAS], w->dims[0], 0);
    d.patches = sn_doubles(call, d.channels, BLOCK * d.window.taps);
    double *sums = sn_doubles(call, w->dims[0], BLOCK);
    if (!d.x || !d.offsets || !d.mask || !d.weights || !d.bias || !d.patches || !sums)
        return SN_NO_MEMORY;

    for (int64_t image = 0; image < x->dims[0]; image++)
        for (int64_t first = 0; first < d.window.output_size && status == SN_OK; first += BLOCK) {
            convolve_block(call, &d, image, first, sums);
            status = call->host->poll_cancel(call);
        }
    return status;
}

const sn_op sn_op_deform_conv = {
    .name = "DeformConv",
    .since = 19,
    .inputs = { 3, 5 },
    .outputs = { 1, 1 },
    .attrs = deform_conv_attrs,
    .params_size = sizeof(sn_window_params),
    .infer = deform_conv_infer,
    .run = deform_conv_run,
    .flops = sn_conv_flops,
};
