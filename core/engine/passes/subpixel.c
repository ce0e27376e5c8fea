/* Transposed convolutions that gain from the kernels of ordinary ones become sub-pixel
 * convolutions, whose phases are then interleaved. */
#include "core/engine/passes/subpixel.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/ops/move/move.h"

/* So few, as a mask or a picture has, cannot fill a vector without their phases. */
enum { FEW_CHANNELS = 4 };

/* Bytes are enough faster to pay for so many taps, zeros included, for each of the kernel's own. */
#define MOST_INTEGER_GROWTH 2.5

/* A kernel that is no multiple of the stride is filled up with zeros. They go first if that spares
 * the crop. Returns false if either padding would be negative. */
static bool find_axis(const sn_window_axis *transposed, int index, sn_subpixel *s)
{
    const int64_t stride = transposed->stride;
    if (transposed->dilation != 1 || transposed->pad_before < 0)
        return false;
    const int64_t taps = sn_divide_up(transposed->kernel, stride);
    const int64_t lead = sn_round_up(transposed->pad_before, stride) - transposed->pad_before;
    s->leads[index] = transposed->kernel + lead <= taps * stride ? lead : 0;
    const int64_t cropped = transposed->pad_before + s->leads[index];
    const int64_t first = cropped / stride;
    const int64_t end = sn_divide_up(cropped + transposed->output, stride);
    s->starts[index] = cropped % stride;
    sn_window_axis *axis = &s->window.axes[index];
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

/* `most_growth` limits the taps of all the phases together, as a multiple of the kernel's. */
static bool find_window(const sn_window *transposed, double most_growth, sn_subpixel *s)
{
    if (transposed->rank > SN_SUBPIXEL_AXES)
        return false;
    s->window = (sn_window){
        .rank = transposed->rank, .input_size = transposed->input_size, .output_size = 1, .taps = 1
    };
    s->phases = 1;
    double growth = 1;
    for (int i = 0; i < transposed->rank; i++) {
        const sn_window_axis *axis = &transposed->axes[i];
        growth *= (double)sn_round_up(axis->kernel, axis->stride) / (double)axis->kernel;
        if (growth > most_growth || !find_axis(axis, i, s))
            return false;
        s->window.output_size *= s->window.axes[i].output;
        s->window.taps *= s->window.axes[i].kernel;
        s->phases *= axis->stride;
    }
    return true;
}

bool sn_has_integer_subpixel_form(const sn_window *transposed)
{
    sn_subpixel s;
    return find_window(transposed, MOST_INTEGER_GROWTH, &s);
}

/* Of an array of float or int32_t with an entry for each channel, or of NULL. */
static const void *for_each_phase(sn_planning *planning, const sn_subpixel *s, const void *values)
{
    enum { SIZE = sizeof(float) };
    char *repeated = values ? sn_arena_array(planning->arena, s->channels * s->phases, SIZE) : NULL;
    for (int64_t channel = 0; repeated && channel < s->channels; channel++)
        for (int64_t phase = 0; phase < s->phases; phase++)
            memcpy(repeated + sn_subpixel_column(s, channel, phase) * SIZE,
                   (const char *)values + channel * SIZE, SIZE);
    return repeated;
}

/* A node that the profile shows as part of the transposed convolution. */
static sn_value *add_part(sn_planning *planning, const sn_subpixel *s, const sn_op *op,
                          const void *params, sn_value *const *in, int in_count,
                          const sn_tensor *shape)
{
    if (planning->arena->failed)
        return NULL;
    sn_value *out = sn_insert_before(planning, s->node, op, params, in, in_count, shape);
    if (out)
        out->producer->ops = s->node->ops;
    return out;
}

/* Whether the epilogue is the same for every element, so that it may come before they move. */
static bool has_uniform_epilogue(const sn_subpixel *s)
{
    for (int i = 1; i < s->transposed->epilogue.input_count; i++)
        if (sn_count(&s->node->in[SN_GEMM_ZERO_POINT + i]->tensor) > 1)
            return false;
    return true;
}

static sn_value *convolve(sn_planning *planning, const sn_subpixel *s, sn_value *weights)
{
    sn_fused_gemm gemm = *s->transposed;
    gemm.window = s->window;
    gemm.scale = for_each_phase(planning, s, gemm.scale);
    gemm.bias = for_each_phase(planning, s, gemm.bias);
    if (gemm.integer) {
        sn_integer_gemm integer = *gemm.integer;
        integer.weight_zeros = for_each_phase(planning, s, integer.weight_zeros);
        integer.bias = for_each_phase(planning, s, integer.bias);
        gemm.integer = sn_arena_copy(planning->arena, &integer, sizeof integer);
    }
    sn_tensor shape = s->node->out[0]->tensor;
    shape.dims[1] *= s->phases;
    for (int i = 0; i < s->window.rank; i++)
        shape.dims[2 + i] = s->window.axes[i].output;
    if (!has_uniform_epilogue(s)) {
        gemm.epilogue = (sn_formula){ .input_count = 1 };
        shape.type = SN_FLOAT32;
    }
    sn_value *in[SN_GEMM_ZERO_POINT + SN_FORMULA_INPUTS] = { s->node->in[0], weights };
    const int in_count = SN_GEMM_ZERO_POINT + gemm.epilogue.input_count;
    for (int i = SN_GEMM_ZERO_POINT + 1; i < in_count; i++)
        in[i] = s->node->in[i];
    return add_part(planning, s, &sn_op_fused_conv, &gemm, in, in_count, &shape);
}

/* DepthToSpace, with a block size for each axis. */
static sn_value *interleave(sn_planning *planning, const sn_subpixel *s, sn_value *phases)
{
    const int axes = s->window.rank, rank = 2 + 2 * axes;
    int64_t *perm = sn_arena_array(planning->arena, rank, sizeof *perm);
    if (!perm || !phases || s->phases == 1)
        return phases;
    sn_tensor image = phases->tensor;
    sn_tensor apart = { image.type, rank, { image.dims[0] }, NULL, NULL }, mixed = apart;
    perm[1] = s->keeps_pixels ? 1 + axes : 1;
    image.dims[1] = mixed.dims[1] = s->channels;
    for (int i = 0; i < axes; i++) {
        perm[2 + 2 * i] = 2 + axes + i;
        perm[3 + 2 * i] = (s->keeps_pixels ? 1 : 2) + i;
        mixed.dims[2 + 2 * i] = s->window.axes[i].output;
        mixed.dims[3 + 2 * i] = s->transposed->window.axes[i].stride;
        image.dims[2 + i] *= s->transposed->window.axes[i].stride;
    }
    for (int i = 0; i < rank; i++)
        apart.dims[perm[i]] = mixed.dims[i];
    const sn_transpose_params transpose = { { perm, rank } };
    sn_value *value = add_part(planning, s, &sn_op_reshaped, NULL, &phases, 1, &apart);
    value = add_part(planning, s, &sn_op_transpose, &transpose, &value, 1, &mixed);
    return add_part(planning, s, &sn_op_reshaped, NULL, &value, 1, &image);
}

/* The convolution gives every phase of its first and last pixels, which the padding may cut. */
static sn_value *crop(sn_planning *planning, const sn_subpixel *s, sn_value *image)
{
    static const int64_t axes[SN_SUBPIXEL_AXES] = { 2, 3, 4 };
    const int count = s->window.rank;
    sn_tensor shape = s->node->out[0]->tensor;
    int64_t *starts = sn_arena_copy(planning->arena, s->starts, sizeof s->starts);
    int64_t *ends = sn_arena_array(planning->arena, count, sizeof *ends);
    if (!starts || !ends || !image || sn_same_shape(&image->tensor, &shape))
        return image;
    for (int i = 0; i < count; i++)
        ends[i] = starts[i] + shape.dims[2 + i];
    shape.type = image->tensor.type;
    const sn_slice_params slice = { { starts, count }, { ends, count }, { axes, count } };
    return add_part(planning, s, &sn_op_slice, &slice, &image, 1, &shape);
}

static bool replace_with_image(sn_planning *planning, const sn_subpixel *s, sn_value *image)
{
    sn_node *node = s->node;
    if (planning->arena->failed)
        return false;
    if (has_uniform_epilogue(s)) {
        sn_node *last = image->producer;
        if (!sn_replace_node(planning, node, last->op, last->params, last->in, last->in_count,
                             node->ops))
            return false;
        sn_remove_with_feeders(planning, last);
        return true;
    }
    const sn_formula *epilogue = &s->transposed->epilogue;
    sn_value *in[SN_FORMULA_INPUTS] = { image };
    for (int i = 1; i < epilogue->input_count; i++)
        in[i] = node->in[SN_GEMM_ZERO_POINT + i];
    return sn_replace_node(planning, node, &sn_op_formula, epilogue, in, epilogue->input_count,
                           node->ops);
}

/* In plain float32, the interleaving of an image costs about what the other kernels save. Along one
 * axis it moves nothing. */
static bool gains_in_floats(const sn_planning *planning, const sn_subpixel *s)
{
    const int64_t groups = s->transposed->groups;
    if (s->channels / groups <= FEW_CHANNELS || s->phases == 1)
        return true;
    return groups == 1 && (s->window.rank == 1 || planning->uses_bf16);
}

/* ConvTranspose(x)  =>  Slice(DepthToSpace(Conv(x))) */
bool sn_make_subpixel_conv(sn_planning *planning, sn_node *node)
{
    const sn_fused_gemm *gemm = node->params;
    if (node->op != &sn_op_fused_conv_transpose || !sn_is_constant(node->in[1]))
        return false;
    sn_subpixel s = { .node = node, .transposed = gemm, .channels = node->out[0]->tensor.dims[1] };
    s.keeps_pixels = gemm->groups == 1 && s.channels > FEW_CHANNELS;
    /* Floats take no further taps: an infinite pixel times their zeros would be NaN. */
    if (!find_window(&gemm->window, gemm->integer ? MOST_INTEGER_GROWTH : 1, &s) ||
        !(gemm->integer || gains_in_floats(planning, &s)))
        return false;
    sn_value *weights = sn_regroup_weights(planning, &s);
    if (!weights)
        return false;
    sn_value *image = interleave(planning, &s, convolve(planning, &s, weights));
    return replace_with_image(planning, &s, crop(planning, &s, image));
}
