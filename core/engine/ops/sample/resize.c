/* Resize and Upsample: what a node asks for, in each opset's way of saying it. */
#include "core/engine/ops/sample/resize.h"

#include <inttypes.h>
#include <math.h>

#include "core/engine/ops/expect.h"
#include "core/engine/ops/sample/sample.h"

#define MAX_OUTPUT 0x1p40

enum { MODE_BILINEAR = SN_RESIZE_CUBIC + 1 }; /* what opset 1 calls linear */
enum { POLICY_STRETCH, POLICY_NOT_LARGER, POLICY_NOT_SMALLER };

typedef struct {
    int mode, coordinate_transformation_mode, nearest_mode, keep_aspect_ratio_policy;
    bool antialias, exclude_outside;
    float cubic_coeff_a, extrapolation_value;
    sn_ints axes;
    sn_floats scales;                /* Upsample in opsets 7 and 8 */
    float height_scale, width_scale; /* and before */
} resize_params;

static const char *const modes[] = { "nearest", "linear", "cubic", "bilinear", NULL };
static const char *const transforms[] = {
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL,
};
static const char *const roundings[] = { "round_prefer_floor", "round_prefer_ceil", "floor", "ceil",
                                         NULL };
static const char *const policies[] = { "stretch", "not_larger", "not_smaller", NULL };

static const sn_attr resize_attrs[] = {
    SN_ATTR_CHOICE(resize_params, mode, modes),
    SN_ATTR_CHOICE(resize_params, coordinate_transformation_mode, transforms),
    SN_ATTR_CHOICE(resize_params, nearest_mode, roundings),
    SN_ATTR_CHOICE(resize_params, keep_aspect_ratio_policy, policies),
    SN_ATTR_BOOL(resize_params, antialias, false),
    SN_ATTR_BOOL(resize_params, exclude_outside, false),
    SN_ATTR_FLOAT(resize_params, cubic_coeff_a, -0.75F),
    SN_ATTR_FLOAT(resize_params, extrapolation_value, 0),
    SN_ATTR(resize_params, axes, INTS),
    SN_ATTR(resize_params, scales, FLOATS),
    SN_ATTR_FLOAT(resize_params, height_scale, 0),
    SN_ATTR_FLOAT(resize_params, width_scale, 0),
    { 0 },
};

/* The axes that roi, scales and sizes speak of. */
typedef struct {
    int count;
    sn_resize_axis *axes[SN_MAX_RANK];
} chosen_axes;

static sn_status choose_axes(const sn_call *call, sn_resize *resize, chosen_axes *chosen)
{
    const sn_ints listed = ((const resize_params *)call->params)->axes;
    const int rank = resize->rank;
    sn_status status = SN_OK;
    sn_expect_between(call, "the number of axes", listed.count, 0, rank, &status);
    for (int64_t i = 0; i < listed.count; i++)
        sn_expect_between(call, "an axis", listed.values[i], -rank, rank - 1, &status);
    if (status != SN_OK)
        return status;
    chosen->count = listed.count ? (int)listed.count : rank;
    for (int i = 0; i < chosen->count; i++)
        chosen->axes[i] = &resize->axes[listed.count ? (listed.values[i] + rank) % rank : i];
    return SN_OK;
}

/* Exporters write an empty tensor for an input that they do not use. */
static bool is_given(const sn_call *call, int input)
{
    return input < call->in_count && call->in[input] && sn_count(call->in[input]) > 0;
}

static sn_status read_list(const sn_call *call, int input, const char *name, int count,
                           double *values)
{
    sn_status status = SN_OK;
    sn_expect_numbers(call, input, name, &status);
    sn_expect_shape(call, input, name, SN_DIMS(count), &status);
    if (status != SN_OK)
        return sn_error_prefix(call->error, "for an input of %s", sn_tensor_text(call->in[0]).text);
    sn_tensor_read_doubles(call->in[input], 0, count, values);
    return SN_OK;
}

static sn_status read_old_scales(const sn_call *call, int count, double *scales)
{
    const resize_params *op = call->params;
    if (is_given(call, 1))
        return read_list(call, 1, "scales", count, scales);
    const float of_image[] = { 1, 1, op->height_scale, op->width_scale };
    const sn_floats given = op->height_scale != 0 ? (sn_floats){ of_image, 4 } : op->scales;
    if (given.count != count)
        return sn_fail(call->error, SN_BAD_SHAPE, "it has %" PRId64 " scales for an input of %s",
                       given.count, sn_tensor_text(call->in[0]).text);
    for (int i = 0; i < count; i++)
        scales[i] = given.values[i];
    return SN_OK;
}

static sn_status set_output(const sn_call *call, sn_resize_axis *axis, double length)
{
    if (!(length >= 0 && length < MAX_OUTPUT) || (axis->input == 0 && length >= 1))
        return sn_fail(call->error, SN_BAD_SHAPE, "an axis of %s cannot be resized to %g",
                       sn_tensor_text(call->in[0]).text, length);
    axis->output = (int64_t)length;
    return SN_OK;
}

static sn_status apply_scales(const sn_call *call, const chosen_axes *chosen, const double *scales)
{
    sn_status status = SN_OK;
    for (int i = 0; i < chosen->count && status == SN_OK; i++) {
        sn_resize_axis *axis = chosen->axes[i];
        if (!(scales[i] > 0))
            return sn_fail(call->error, SN_BAD_VALUE, "a scale is %g, and must be positive",
                           scales[i]);
        axis->numerator = scales[i];
        /* Rounded as a float, like the scale itself, so that 10 times 0.7 is 7. */
        if (scales[i] != 1)
            status = set_output(call, axis, (float)(scales[i] * (double)axis->input));
    }
    return status;
}

static sn_status apply_sizes(const sn_call *call, const chosen_axes *chosen, const double *sizes)
{
    const int policy = ((const resize_params *)call->params)->keep_aspect_ratio_policy;
    int ruling = 0;
    for (int i = 1; i < chosen->count; i++) {
        const double excess = sizes[i] * (double)chosen->axes[ruling]->input -
                              sizes[ruling] * (double)chosen->axes[i]->input;
        if (policy == POLICY_NOT_LARGER ? excess < 0 : excess > 0)
            ruling = i;
    }
    sn_status status = SN_OK;
    for (int i = 0; i < chosen->count && status == SN_OK; i++) {
        sn_resize_axis *axis = chosen->axes[i];
        const int source = policy == POLICY_STRETCH ? i : ruling;
        axis->numerator = sizes[source];
        axis->denominator = (double)chosen->axes[source]->input;
        const double scaled = (double)axis->input * axis->numerator / axis->denominator;
        status = set_output(call, axis, source == i ? sizes[i] : floor(scaled + 0.5));
    }
    return status;
}

static sn_status apply_roi(const sn_call *call, const chosen_axes *chosen)
{
    double roi[2 * SN_MAX_RANK] = { 0 };
    const sn_status status = read_list(call, 1, "roi", 2 * chosen->count, roi);
    for (int i = 0; i < chosen->count; i++) {
        chosen->axes[i]->roi_start = roi[i];
        chosen->axes[i]->roi_end = roi[chosen->count + i];
    }
    return status;
}

static sn_status resolve_before_opset_11(const sn_call *call, sn_resize *resize,
                                         const chosen_axes *chosen)
{
    double scales[SN_MAX_RANK] = { 0 };
    resize->transform = SN_RESIZE_ASYMMETRIC;
    resize->rounding = SN_RESIZE_FLOOR_UNLESS_SHRINKING;
    resize->has_scales = true;
    const sn_status status = read_old_scales(call, chosen->count, scales);
    return status == SN_OK ? apply_scales(call, chosen, scales) : status;
}

static sn_status resolve_since_opset_11(const sn_call *call, sn_resize *resize,
                                        const chosen_axes *chosen)
{
    double values[SN_MAX_RANK] = { 0 };
    resize->has_scales = is_given(call, 2);
    if (resize->has_scales == is_given(call, 3))
        return sn_fail(call->error, SN_BAD_MODEL, "it needs either scales or sizes, and not both");
    sn_status status = resize->has_scales ? read_list(call, 2, "scales", chosen->count, values)
                                          : read_list(call, 3, "sizes", chosen->count, values);
    if (status == SN_OK && resize->transform == SN_RESIZE_TF_CROP_AND_RESIZE && is_given(call, 1))
        status = apply_roi(call, chosen);
    if (status != SN_OK)
        return status;
    return resize->has_scales ? apply_scales(call, chosen, values)
                              : apply_sizes(call, chosen, values);
}

sn_status sn_resize_resolve(const sn_call *call, sn_resize *resize)
{
    const resize_params *op = call->params;
    const sn_tensor *x = call->in[0];
    *resize = (sn_resize){
        .mode = op->mode == MODE_BILINEAR ? SN_RESIZE_LINEAR : (sn_resize_mode)op->mode,
        .transform = (sn_resize_transform)op->coordinate_transformation_mode,
        .rounding = (sn_resize_rounding)op->nearest_mode,
        .antialias = op->antialias,
        .exclude_outside = op->exclude_outside,
        .cubic_a = op->cubic_coeff_a,
        .extrapolation_value = op->extrapolation_value,
        .rank = x->rank,
    };
    for (int i = 0; i < x->rank; i++)
        resize->axes[i] = (sn_resize_axis){
            .input = x->dims[i],
            .output = x->dims[i],
            .numerator = 1,
            .denominator = 1,
            .roi_end = 1,
        };
    chosen_axes chosen = { 0 };
    const sn_status status = choose_axes(call, resize, &chosen);
    if (status != SN_OK)
        return status;
    if (call->opset < 11 || call->node->op == &sn_op_upsample)
        return resolve_before_opset_11(call, resize, &chosen);
    return resolve_since_opset_11(call, resize, &chosen);
}

static sn_status resize_infer(sn_call *call)
{
    sn_resize resize;
    sn_status status = sn_resize_resolve(call, &resize);
    sn_expect_min_rank(call, 0, "X", 1, &status);
    if (resize.mode != SN_RESIZE_NEAREST || resize.transform == SN_RESIZE_TF_CROP_AND_RESIZE)
        sn_expect_numbers(call, 0, "X", &status);
    if (status != SN_OK)
        return status;
    int64_t dims[SN_MAX_RANK];
    for (int i = 0; i < resize.rank; i++)
        dims[i] = resize.axes[i].output;
    return sn_output_shape(call, 0, call->in[0]->type, resize.rank, dims);
}

const sn_op sn_op_resize = {
    .name = "Resize",
    .since = 10,
    .inputs = { 1, 4 },
    .outputs = { 1, 1 },
    .attrs = resize_attrs,
    .params_size = sizeof(resize_params),
    .shape_inputs = SN_INPUT(1) | SN_INPUT(2) | SN_INPUT(3),
    .infer = resize_infer,
    .run = sn_resize_run,
};

const sn_op sn_op_upsample = {
    .name = "Upsample",
    .since = 1,
    .inputs = { 1, 2 },
    .outputs = { 1, 1 },
    .attrs = resize_attrs,
    .params_size = sizeof(resize_params),
    .shape_inputs = SN_INPUT(1),
    .infer = resize_infer,
    .run = sn_resize_run,
};
