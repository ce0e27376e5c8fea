/* ConvTranspose and Col2Im: every input position adds a patch to the output. */
#include <inttypes.h>

#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/window/window.h"

/* Adds one channel's patches, which lie `pitch` values apart, to its plane. */
static void scatter_patches(const sn_window_walk *walk, const double *patches, int64_t pitch,
                            double *plane)
{
    const int64_t taps = walk->window->taps;
    for (int64_t position = 0; position < walk->count; position++) {
        const int64_t *targets = walk->sources + position * taps;
        const double *patch = patches + position * pitch;
        for (int64_t tap = 0; tap < taps; tap++)
            if (targets[tap] >= 0)
                plane[targets[tap]] += patch[tap];
    }
}

static const sn_attr conv_transpose_attrs[] = {
    SN_ATTR_CHOICE(sn_window_params, auto_pad, sn_auto_pad_names),
    SN_ATTR(sn_window_params, strides, INTS),
    SN_ATTR(sn_window_params, dilations, INTS),
    SN_ATTR(sn_window_params, pads, INTS),
    SN_ATTR(sn_window_params, output_padding, INTS),
    SN_ATTR(sn_window_params, output_shape, INTS),
    SN_ATTR_STATED_KERNEL,
    SN_ATTR_INT(sn_window_params, group, 1),
    { 0 },
};

sn_status sn_conv_transpose_window(const sn_call *call, sn_window *window)
{
    return sn_window_resolve_transposed(call, sn_spatial_dims(call->in[0]),
                                        sn_spatial_dims(call->in[1]), window);
}

static sn_status conv_transpose_infer(sn_call *call)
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
    int64_t filters = 0;
    if (w->rank != x->rank || x->dims[1] != w->dims[0] || x->dims[1] % op->group ||
        !sn_checked_multiply(w->dims[1], op->group, &filters))
        return sn_fail(call->error, SN_BAD_SHAPE,
                       "the input %s does not fit the weights %s with group = %" PRId64,
                       sn_tensor_text(x).text, sn_tensor_text(w).text, op->group);
    sn_window window;
    sn_expect_operand(call, 2, "B", SN_DIMS(filters), &status);
    if (status == SN_OK)
        status = sn_conv_transpose_window(call, &window);
    return status == SN_OK ? sn_window_output(call, 0, x->type, filters, &window) : status;
}

typedef struct {
    sn_window_walk walk;       /* of the reversed window, so over input positions */
    int64_t channels, filters; /* in one group */
    double *weights;           /* [groups][filters * taps][channels] */
    double *pixels;            /* [positions][channels] */
    double *patches;           /* [positions][filters * taps] */
    const double *bias;
    double *image;
} transposed_convolution;

static void spread_block(const transposed_convolution *conv, const sn_tensor *x, int64_t image,
                         int64_t group)
{
    const sn_window_walk *walk = &conv->walk;
    const int64_t x_size = walk->window->output_size, y_size = walk->window->input_size;
    const int64_t taps = walk->window->taps, width = conv->filters * taps;
    const int64_t first_plane = image * x->dims[1] + group * conv->channels;
    sn_read_transposed(x, first_plane * x_size + walk->first, x_size, conv->channels, walk->count,
                       conv->pixels);
    sn_dot_rows((sn_rows){ conv->pixels, walk->count },
                (sn_rows){ conv->weights + group * width * conv->channels, width }, conv->channels,
                conv->patches);
    for (int64_t filter = 0; filter < conv->filters; filter++)
        scatter_patches(walk, conv->patches + filter * taps, width,
                        conv->image + (group * conv->filters + filter) * y_size);
}

static sn_status spread_image(sn_call *call, transposed_convolution conv, int64_t image)
{
    const sn_window_params *op = call->params;
    sn_tensor *y = call->out[0];
    const int64_t plane_size = conv.walk.window->input_size, image_size = y->dims[1] * plane_size;
    for (int64_t filter = 0; filter < y->dims[1]; filter++)
        for (int64_t i = 0; i < plane_size; i++)
            conv.image[filter * plane_size + i] = conv.bias[filter];
    sn_status status = SN_OK;
    while (status == SN_OK && sn_window_walk_next(&conv.walk)) {
        for (int64_t group = 0; group < op->group; group++)
            spread_block(&conv, call->in[0], image, group);
        status = call->host->poll_cancel(call);
    }
    sn_tensor_write_doubles(y, image * image_size, image_size, conv.image);
    return status;
}

static sn_status conv_transpose_run(sn_call *call)
{
    const sn_window_params *op = call->params;
    const sn_tensor *w = call->in[1], *y = call->out[0];
    transposed_convolution conv = { .channels = w->dims[0] / op->group, .filters = w->dims[1] };
    sn_window window;
    sn_status status = sn_conv_transpose_window(call, &window);
    if (status != SN_OK)
        return status;
    window = sn_window_reversed(&window);
    status = sn_window_walk_start(call, &window, conv.filters, &conv.walk);
    if (status != SN_OK)
        return status;
    const int64_t width = conv.filters * window.taps, group_size = conv.channels * width;
    conv.weights = sn_doubles(call, 1, sn_count(w));
    conv.pixels = sn_doubles(call, conv.walk.capacity, conv.channels);
    conv.patches = sn_doubles(call, conv.walk.capacity, width);
    conv.bias = sn_doubles_or(call, call->in[2], y->dims[1], 0);
    conv.image = sn_doubles(call, y->dims[1], window.input_size);
    if (!conv.weights || !conv.pixels || !conv.patches || !conv.bias || !conv.image)
        return SN_NO_MEMORY;

    for (int64_t group = 0; group < op->group; group++)
        sn_read_transposed(w, group * group_size, width, conv.channels, width,
                           conv.weights + group * group_size);
    for (int64_t image = 0; image < y->dims[0] && status == SN_OK; image++)
        status = spread_image(call, conv, image);
    return status;
}

static int64_t conv_transpose_flops(const sn_call *call)
{
    const sn_tensor *w = call->in[1];
    return sn_product_flops(sn_count(call->in[0]), sn_count_between(w, 1, w->rank));
}

const sn_op sn_op_conv_transpose = {
    .name = "ConvTranspose",
    .since = 1,
    .inputs = { 2, 3 },
    .outputs = { 1, 1 },
    .attrs = conv_transpose_attrs,
    .params_size = sizeof(sn_window_params),
    .infer = conv_transpose_infer,
    .run = conv_transpose_run,
    .flops = conv_transpose_flops,
};

static const sn_attr col2im_attrs[] = {
    SN_ATTR(sn_window_params, strides, INTS),
    SN_ATTR(sn_window_params, dilations, INTS),
    SN_ATTR(sn_window_params, pads, INTS),
    { 0 },
};

/* The window of the convolution whose patches the input holds. */
static sn_status col2im_window(const sn_call *call, sn_window *window)
{
    const int64_t rank = sn_count(call->in[1]);
    sn_status status = SN_OK;
    sn_expect_integers(call, 1, "image_shape", &status);
    sn_expect_integers(call, 2, "block_shape", &status);
    sn_expect_shape(call, 2, "block_shape", SN_DIMS(rank), &status);
    sn_expect_between(call, "the length of image_shape", rank, 1, SN_MAX_SPATIAL_RANK, &status);
    if (status != SN_OK)
        return status;
    int64_t sizes[SN_MAX_SPATIAL_RANK], kernel[SN_MAX_SPATIAL_RANK];
    sn_tensor_read_ints(call->in[1], 0, rank, sizes);
    sn_tensor_read_ints(call->in[2], 0, rank, kernel);
    return sn_window_resolve(call, (sn_ints){ sizes, rank }, (sn_ints){ kernel, rank }, window);
}

static sn_status col2im_infer(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_window window;
    sn_status status = col2im_window(call, &window);
    if (status != SN_OK)
        return status;
    const int64_t channels = x->rank == 3 ? x->dims[1] / window.taps : 1;
    sn_expect_numbers(call, 0, "input", &status);
    sn_expect_shape(call, 0, "input",
                    SN_DIMS(SN_ANY_SIZE, channels * window.taps, window.output_size), &status);
    window = sn_window_reversed(&window);
    return status == SN_OK ? sn_window_output(call, 0, x->type, channels, &window) : status;
}

static sn_status col2im_run(sn_call *call)
{
    sn_tensor *y = call->out[0];
    sn_window window;
    sn_window_walk walk;
    sn_status status = col2im_window(call, &window);
    if (status == SN_OK)
        status = sn_window_walk_start(call, &window, 1, &walk);
    if (status != SN_OK)
        return status;
    double *patches = sn_doubles(call, walk.capacity, window.taps);
    double *sums = sn_doubles(call, 1, sn_count(y));
    if (!patches || !sums)
        return SN_NO_MEMORY;

    const int64_t blocks = window.output_size;
    while (sn_window_walk_next(&walk))
        for (int64_t plane = 0; plane < y->dims[0] * y->dims[1]; plane++) {
            sn_read_transposed(call->in[0], plane * window.taps * blocks + walk.first, blocks,
                               window.taps, walk.count, patches);
            scatter_patches(&walk, patches, window.taps, sums + plane * window.input_size);
        }
    sn_tensor_write_doubles(y, 0, sn_count(y), sums);
    return SN_OK;
}

const sn_op sn_op_col2im = {
    .name = "Col2Im",
    .since = 18,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .attrs = col2im_attrs,
    .params_size = sizeof(sn_window_params),
    .shape_inputs = SN_INPUT(1) | SN_INPUT(2),
    .infer = col2im_infer,
    .run = col2im_run,
};
