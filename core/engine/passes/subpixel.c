/* A transposed convolution to a mask or a picture has too few channels to fill a vector. As a
 * sub-pixel convolution it has one for each channel and phase, where the phase is an output's
 * position modulo the stride. The phases are then interleaved. */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/passes/rewrite.h"

enum { MOST_CHANNELS = 4, AXES = 2 };

typedef struct {
    sn_node *node;
    const sn_fused_gemm *transposed;
    sn_window window; /* of the convolution that takes its place */
    int64_t batch, depth, channels, phases;
} subpixel;

/* False if the phases would differ in their taps, or if either padding would be negative. */
static bool find_axis(const sn_window_axis *transposed, sn_window_axis *axis)
{
    const int64_t stride = transposed->stride, cropped = transposed->pad_before;
    if (transposed->dilation != 1 || transposed->kernel % stride != 0 || cropped < 0)
        return false;
    const int64_t taps = transposed->kernel / stride;
    const int64_t first = cropped / stride;
    const int64_t end = sn_divide_up(cropped + transposed->output, stride);
    *axis = (sn_window_axis){
        .input = transposed->input,
        .output = end - first,
        .kernel = taps,
        .stride = 1,
        .dilation = 1,
        .pad_before = taps - 1 - first,
        .pad_after = end - transposed->input,
    };
    return axis->pad_before >= 0 && axis->pad_after >= 0;
}

static bool find_window(subpixel *s)
{
    const sn_window *transposed = &s->transposed->window;
    s->window = (sn_window){ .rank = AXES, .input_size = transposed->input_size };
    const sn_window_axis *y = &s->window.axes[0], *x = &s->window.axes[1];
    for (int i = 0; i < AXES; i++)
        if (!find_axis(&transposed->axes[i], &s->window.axes[i]))
            return false;
    s->window.output_size = y->output * x->output;
    s->window.taps = y->kernel * x->kernel;
    s->phases = transposed->taps / s->window.taps;
    return s->phases > 1;
}

/* Where a tap of the transposed filter goes among [phases][depth][taps]. The taps of a phase run
 * the other way. */
static int64_t place_of_tap(const subpixel *s, int64_t tap)
{
    const sn_window_axis *y = &s->transposed->window.axes[0], *x = &s->transposed->window.axes[1];
    const int64_t row = tap / x->kernel, col = tap % x->kernel;
    const int64_t phase = row % y->stride * x->stride + col % x->stride;
    const int64_t own_tap = row / y->stride * s->window.axes[1].kernel + col / x->stride;
    return phase * s->depth * s->window.taps + (s->window.taps - 1 - own_tap);
}

/* NULL if a weight is not finite, as the padding would turn that into NaN. */
static sn_value *regroup_weights(sn_planning *planning, const subpixel *s)
{
    const sn_tensor *source = &s->node->in[1]->tensor;
    const int64_t taps = s->transposed->window.taps;
    float *weights = sn_arena_array(planning->arena, sn_count(source), sizeof *weights);
    for (int64_t i = 0; weights && i < sn_count(source); i++) {
        const int64_t channel = i / taps % s->channels, input = i / taps / s->channels;
        float *weight = weights + channel * s->depth * taps + input * s->window.taps +
                        place_of_tap(s, i % taps);
        memcpy(weight, sn_element(source, i), sizeof *weight);
        if (!isfinite(*weight))
            return NULL;
    }
    const sn_tensor shape = {
        .rank = 4,
        .dims = { s->channels * s->phases, s->depth, s->window.axes[0].kernel,
                  s->window.axes[1].kernel },
    };
    return sn_add_floats(planning, &shape, weights);
}

static const float *for_each_phase(sn_planning *planning, const subpixel *s, const float *values)
{
    if (!values)
        return NULL;
    float *repeated = sn_arena_array(planning->arena, s->channels * s->phases, sizeof *repeated);
    for (int64_t i = 0; repeated && i < s->channels * s->phases; i++)
        repeated[i] = values[i / s->phases];
    return repeated;
}

/* A node that the profile shows as part of the transposed convolution. */
static sn_value *add_part(sn_planning *planning, const subpixel *s, const sn_op *op,
                          const void *params, sn_value *const *in, int in_count, sn_tensor shape)
{
    if (planning->arena->failed)
        return NULL;
    shape.type = SN_FLOAT32;
    sn_value *out = sn_insert_before(planning, s->node, op, params, in, in_count, &shape);
    if (out)
        out->producer->ops = s->node->ops;
    return out;
}

static sn_value *convolve(sn_planning *planning, const subpixel *s, sn_value *weights)
{
    sn_fused_gemm gemm = *s->transposed;
    gemm.window = s->window;
    gemm.scale = for_each_phase(planning, s, gemm.scale);
    gemm.bias = for_each_phase(planning, s, gemm.bias);
    sn_value *const in[] = { s->node->in[0], weights };
    const sn_tensor shape = {
        .rank = 4,
        .dims = { s->batch, s->channels * s->phases, s->window.axes[0].output,
                  s->window.axes[1].output },
    };
    return add_part(planning, s, &sn_op_fused_conv, &gemm, in, 2, shape);
}

/* DepthToSpace, with a block size for each axis. */
static sn_value *interleave(sn_planning *planning, const subpixel *s, sn_value *phases)
{
    static const int64_t perm[] = { 0, 1, 4, 2, 5, 3 };
    const sn_transpose_params transpose = { { perm, SN_COUNT_OF(perm) } };
    const int64_t down = s->transposed->window.axes[0].stride, height = s->window.axes[0].output;
    const int64_t across = s->transposed->window.axes[1].stride, width = s->window.axes[1].output;
    const sn_tensor apart = { .rank = 6,
                              .dims = { s->batch, s->channels, down, across, height, width } };
    const sn_tensor mixed = { .rank = 6,
                              .dims = { s->batch, s->channels, height, down, width, across } };
    const sn_tensor image = { .rank = 4,
                              .dims = { s->batch, s->channels, height * down, width * across } };
    sn_value *value = add_part(planning, s, &sn_op_reshaped, NULL, &phases, 1, apart);
    value = add_part(planning, s, &sn_op_transpose, &transpose, &value, 1, mixed);
    return add_part(planning, s, &sn_op_reshaped, NULL, &value, 1, image);
}

/* The convolution gives every phase of its first and last pixels, which the padding may cut. */
static bool replace_with_crop(sn_planning *planning, const subpixel *s, sn_value *image)
{
    static const int64_t axes[AXES] = { 2, 3 };
    int64_t *starts = sn_arena_array(planning->arena, AXES, sizeof *starts);
    int64_t *ends = sn_arena_array(planning->arena, AXES, sizeof *ends);
    if (!starts || !ends || !image)
        return false;
    for (int i = 0; i < AXES; i++) {
        const sn_window_axis *axis = &s->transposed->window.axes[i];
        starts[i] = axis->pad_before % axis->stride;
        ends[i] = starts[i] + axis->output;
    }
    const sn_slice_params slice = { { starts, AXES }, { ends, AXES }, { axes, AXES } };
    return sn_replace_node(planning, s->node, &sn_op_slice, &slice, &image, 1, s->node->ops);
}

/* ConvTranspose(x)  =>  Slice(DepthToSpace(Conv(x))) */
bool sn_make_subpixel_conv(sn_planning *planning, sn_node *node)
{
    const sn_fused_gemm *gemm = node->params;
    if (node->op != &sn_op_fused_conv_transpose || gemm->window.rank != AXES || gemm->groups > 1 ||
        gemm->epilogue.term_count > 0 || !sn_is_constant(node->in[1]))
        return false;
    subpixel s = {
        .node = node,
        .transposed = gemm,
        .batch = node->in[0]->tensor.dims[0],
        .depth = node->in[0]->tensor.dims[1],
        .channels = node->out[0]->tensor.dims[1],
    };
    if (s.channels > MOST_CHANNELS || !find_window(&s))
        return false;
    sn_value *weights = regroup_weights(planning, &s);
    if (!weights)
        return false;
    sn_value *phases = convolve(planning, &s, weights);
    return replace_with_crop(planning, &s, interleave(planning, &s, phases));
}
