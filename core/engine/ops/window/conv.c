/* Conv: each output is the product of a filter and the patch of input under its window. */
#include <inttypes.h>

#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/window/window.h"

static const sn_attr conv_attrs[] = {
    SN_ATTR_CHOICE(sn_window_params, auto_pad, sn_auto_pad_names),
    SN_ATTR(sn_window_params, strides, INTS),
    SN_ATTR(sn_window_params, dilations, INTS),
    SN_ATTR(sn_window_params, pads, INTS),
    SN_ATTR_STATED_KERNEL,
    SN_ATTR_INT(sn_window_params, group, 1),
    { 0 },
};

sn_status sn_conv_check(const sn_call *call, int bias_input)
{
    const sn_window_params *op = call->params;
    const sn_tensor *x = call->in[0], *w = call->in[1];
    sn_status status = SN_OK;
    sn_expect_numbers(call, 0, "X", &status);
    sn_expect_min_rank(call, 0, "X", 3, &status);
    sn_expect_operand(call, 1, "W", sn_dims_of(w), &status);
    sn_expect_between(call, "group", op->group, 1, INT32_MAX, &status);
    if (status != SN_OK)
        return status;
    if (w->rank != x->rank || x->dims[1] % op->group || w->dims[0] % op->group ||
        x->dims[1] / op->group != w->dims[1])
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "the input %s does not fit the weights %s with group = %" PRId64,
                       sn_tensor_text(x).text, sn_tensor_text(w).text, op->group);
    sn_expect_operand(call, bias_input, "B", SN_DIMS(w->dims[0]), &status);
    return status;
}

sn_status sn_conv_window(const sn_call *call, sn_window *window)
{
    return sn_window_resolve(call, sn_spatial_dims(call->in[0]), sn_spatial_dims(call->in[1]),
                             window);
}

static sn_status conv_infer(sn_call *call)
{
    sn_window window;
    sn_status status = sn_conv_check(call, 2);
    if (status == SN_OK)
        status = sn_conv_window(call, &window);
    if (status != SN_OK)
        return status;
    return sn_window_output(call, 0, call->in[0]->type, call->in[1]->dims[0], &window);
}

typedef struct {
    sn_window_walk walk;
    int64_t channels, filters; /* in one group */
    const double *weights, *bias;
    double *image, *patches, *sums;
} convolution;

static void gather_patches(const convolution *conv, int64_t group)
{
    const sn_window *window = conv->walk.window;
    const double *planes = conv->image + group * conv->channels * window->input_size;
    double *patch = conv->patches;
    for (int64_t position = 0; position < conv->walk.count; position++) {
        const int64_t *sources = conv->walk.sources + position * window->taps;
        for (int64_t channel = 0; channel < conv->channels; channel++) {
            const double *plane = planes + channel * window->input_size;
            for (int64_t tap = 0; tap < window->taps; tap++)
                *patch++ = sources[tap] < 0 ? 0 : plane[sources[tap]];
        }
    }
}

static void convolve_block(const convolution *conv, int64_t image, int64_t group, sn_tensor *y)
{
    const sn_window_walk *walk = &conv->walk;
    const int64_t depth = conv->channels * walk->window->taps;
    const int64_t first_filter = group * conv->filters;
    gather_patches(conv, group);
    sn_dot_rows((sn_rows){ conv->weights + first_filter * depth, conv->filters },
                (sn_rows){ conv->patches, walk->count }, depth, conv->sums);
    for (int64_t filter = 0; filter < conv->filters; filter++) {
        double *sums = conv->sums + filter * walk->count;
        for (int64_t i = 0; i < walk->count; i++)
            sums[i] += conv->bias[first_filter + filter];
        const int64_t plane = image * y->dims[1] + first_filter + filter;
        sn_tensor_write_doubles(y, plane * walk->window->output_size + walk->first, walk->count,
                                sums);
    }
}

static sn_status conv_run(sn_call *call)
{
    const sn_window_params *op = call->params;
    const sn_tensor *x = call->in[0], *w = call->in[1];
    const int64_t image_size = sn_count_between(x, 1, x->rank);
    convolution conv = { .channels = w->dims[1], .filters = w->dims[0] / op->group };
    sn_window window;
    sn_window_walk start;
    sn_status status = sn_conv_window(call, &window);
    if (status == SN_OK)
        status = sn_window_walk_start(call, &window, conv.channels, &start);
    if (status != SN_OK)
        return status;
    conv.image = sn_doubles(call, 1, image_size);
    conv.weights = sn_widen_doubles(call, w);
    conv.bias = sn_doubles_or(call, call->in[2], w->dims[0], 0);
    conv.patches = sn_doubles(call, start.capacity, conv.channels * window.taps);
    conv.sums = sn_doubles(call, start.capacity, conv.filters);
    if (!conv.image || !conv.weights || !conv.bias || !conv.patches || !conv.sums)
        return SN_NO_MEMORY;

    for (int64_t image = 0; image < x->dims[0] && status == SN_OK; image++) {
        sn_tensor_read_doubles(x, image * image_size, image_size, conv.image);
        for (conv.walk = start; status == SN_OK && sn_window_walk_next(&conv.walk);) {
            for (int64_t group = 0; group < op->group; group++)
                convolve_block(&conv, image, group, call->out[0]);
            status = call->host->poll_cancel(call);
        }
    }
    return status;
}

int64_t sn_conv_flops(const sn_call *call)
{
    const sn_tensor *w = call->in[1];
    return sn_product_flops(sn_count(call->out[0]), sn_count_between(w, 1, w->rank));
}

const sn_op sn_op_conv = {
    .name = "Conv",
    .since = 1,
    .inputs = { 2, 3 },
    .outputs = { 1, 1 },
    .attrs = conv_attrs,
    .params_size = sizeof(sn_window_params),
    .infer = conv_infer,
    .run = conv_run,
    .flops = sn_conv_flops,
};
