/* Where an image lands in a tensor: the part that is resized, and the crop or padding after it. */
#include "core/vision/image/placement.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/vision/image/sizes.h"

enum { DEFAULT_STRIDE = 32, MAX_RESIZED_SIDE = 1 << 30 };
/* A thin image becomes vast when it is made square, or enlarged by its short side. */
#define MAX_BORDERED_AREA 0x1p30
#define MAX_AREA_BETWEEN_RESIZES 0x1p28

typedef struct {
    sn_extent tensor, resized;
    double left, top;
    double gain; /* of a letterbox; 0 where each axis has its own */
} layout;

bool sn_fit_follows_image(sn_fit fit)
{
    return fit == SN_FIT_NONE || fit == SN_FIT_SHORT_SIDE || fit == SN_FIT_RESIZE;
}

bool sn_fit_has_rule(sn_fit fit)
{
    return fit == SN_FIT_CROP || fit == SN_FIT_RESIZE || fit == SN_FIT_PAD;
}

bool sn_resize_rule_has_box(sn_resize_rule rule)
{
    return rule > SN_RESIZE_NONE && rule != SN_RESIZE_AREA;
}

bool sn_preprocess_needs_full_size(const sn_preprocess *rules)
{
    const sn_resize_rule rule = sn_fit_has_rule(rules->fit) ? rules->resize_rule : SN_RESIZE_SIDES;
    return rules->fit == SN_FIT_NONE || rules->trim_margins || rules->border == SN_BORDER_REFLECT ||
           rule == SN_RESIZE_NONE || rule == SN_RESIZE_ENLARGE || rule == SN_RESIZE_AREA ||
           rule == SN_RESIZE_NEAREST_SCALE;
}

/* ---- Before the resize ---- */

static bool lies_across(sn_extent box, int width, int height)
{
    return (box.width < box.height && width > height) || (box.width > box.height && width < height);
}

static sn_rectangle centered_part(const sn_preprocess *rules, int width, int height)
{
    int64_t kept_width = (int64_t)height * rules->width / rules->height;
    int64_t kept_height = (int64_t)width * rules->height / rules->width;
    if (rules->cut_from_width > 0 && rules->cut_from_height > 0) {
        const double side = fmin(width, height);
        kept_width = (int64_t)((double)rules->width / rules->cut_from_width * side);
        kept_height = (int64_t)((double)rules->height / rules->cut_from_height * side);
    }
    sn_rectangle part = { .width = (int)sn_clamp(kept_width, 1, width),
                          .height = (int)sn_clamp(kept_height, 1, height) };
    part.x = (width - part.width) / 2;
    part.y = (height - part.height) / 2;
    return part;
}

static sn_rectangle source_of(const sn_preprocess *rules, int width, int height)
{
    const int side = (int)sn_max(width, height);
    if (rules->fit == SN_FIT_CROP_FIRST)
        return centered_part(rules, width, height);
    if (rules->border == SN_BORDER_SQUARE)
        return (sn_rectangle){ -((side - width) / 2), -((side - height) / 2), side, side };
    if (rules->border == SN_BORDER_SQUARE_TOPLEFT)
        return (sn_rectangle){ 0, 0, side, side };
    if (rules->border != SN_BORDER_REFLECT)
        return (sn_rectangle){ 0, 0, width, height };
    const int beside = (int)(sqrt(width / 2.0) * 3), above = (int)(sqrt(height / 2.0) * 3);
    return (sn_rectangle){ -beside, -above, width + 2 * beside, height + 2 * above };
}

/* ---- After it ---- */

static layout letterbox(const sn_preprocess *rules, sn_extent image)
{
    layout out = { .tensor = { rules->width, rules->height } };
    const bool at_top_left = rules->fit == SN_FIT_LETTERBOX_TOPLEFT;
    const bool truncates = at_top_left || rules->rounding == SN_ROUND_YOLOX;
    out.gain = fmin(out.tensor.width / image.width, out.tensor.height / image.height);
    out.resized = sn_size_inside(image, out.tensor, truncates ? SN_ROUND_YOLOX : SN_ROUND_DEFAULT);

    sn_extent spare = { out.tensor.width - out.resized.width,
                        out.tensor.height - out.resized.height };
    if (rules->fit == SN_FIT_LETTERBOX_RECT) {
        const int stride = rules->multiple ? rules->multiple : DEFAULT_STRIDE;
        spare = (sn_extent){ fmod(spare.width, stride), fmod(spare.height, stride) };
        out.tensor =
            (sn_extent){ out.resized.width + spare.width, out.resized.height + spare.height };
    }
    if (!at_top_left) {
        out.left = floor(spare.width / 2);
        out.top = floor(spare.height / 2);
    }
    return out;
}

static double crop_offset(double resized, double kept, sn_rounding rounding)
{
    const double half = (resized - kept) / 2;
    switch (rounding) {
    case SN_ROUND_DEFAULT:
    case SN_ROUND_YOLOX:
    case SN_ROUND_TIMM:
        return half < 0 ? floor(-half) : -nearbyint(half);
    case SN_ROUND_HUGGING_FACE_TORCH:
    case SN_ROUND_PADDLE:
        return -trunc(half);
    default:
        return -floor(half);
    }
}

static layout center_crop(const sn_preprocess *rules, sn_extent resized)
{
    return (layout){ .tensor = { rules->width, rules->height },
                     .resized = resized,
                     .left = crop_offset(resized.width, rules->width, rules->rounding),
                     .top = crop_offset(resized.height, rules->height, rules->rounding) };
}

static layout whole_image(const sn_preprocess *rules, sn_extent resized)
{
    layout out = { .tensor = resized, .resized = resized };
    const bool adds_a_stride = rules->stride_rounding == SN_STRIDE_NEXT;
    if (!rules->resize_to_multiple)
        out.tensor = sn_round_to_stride(resized, rules->multiple,
                                        adds_a_stride ? SN_STRIDE_NEXT : SN_STRIDE_UP);
    out.tensor.width = fmax(out.tensor.width, rules->min_width);
    out.tensor.height = fmax(out.tensor.height, rules->min_height);
    if (rules->pad_around) {
        out.left = floor((out.tensor.width - resized.width) / 2);
        out.top = floor((out.tensor.height - resized.height) / 2);
    }
    return out;
}

/* For SN_FIT_NONE and SN_FIT_SHORT_SIDE. */
static sn_extent size_without_rule(const sn_preprocess *rules, sn_extent image)
{
    const bool has_side = rules->short_side > 0 || rules->longest_side > 0;
    sn_extent size = image;
    if (rules->fit == SN_FIT_SHORT_SIDE)
        size = sn_size_by_sides(
            rules, has_side ? rules->short_side : fmin(rules->width, rules->height), image);
    else if (rules->longest_side > 0 && fmax(image.width, image.height) > rules->longest_side)
        size = sn_size_by_sides(rules, 0, image);
    if (rules->resize_to_multiple)
        return sn_round_to_stride(size, rules->multiple, rules->stride_rounding);
    return size;
}

static layout lay_out(const sn_preprocess *rules, sn_extent image)
{
    const sn_extent tensor = { rules->width, rules->height };
    switch (rules->fit) {
    case SN_FIT_STRETCH:
    case SN_FIT_CROP_FIRST:
        return (layout){ .tensor = tensor, .resized = tensor };
    case SN_FIT_CROP:
        return center_crop(rules, sn_size_by_rule(rules, image));
    case SN_FIT_PAD:
        return (layout){ .tensor = tensor, .resized = sn_size_by_rule(rules, image) };
    case SN_FIT_RESIZE:
        return whole_image(rules, sn_size_by_rule(rules, image));
    case SN_FIT_NONE:
    case SN_FIT_SHORT_SIDE:
        return whole_image(rules, size_without_rule(rules, image));
    default:
        return letterbox(rules, image);
    }
}

/* ---- Putting them together ---- */

static bool has_a_size(const sn_preprocess *rules)
{
    const bool has_side = rules->short_side > 0 || rules->longest_side > 0;
    if (rules->fit == SN_FIT_NONE || (rules->fit == SN_FIT_SHORT_SIDE && has_side))
        return true;
    if (rules->fit != SN_FIT_RESIZE)
        return rules->width > 0 && rules->height > 0;
    if (rules->resize_rule <= SN_RESIZE_SIDES)
        return has_side || sn_resize_box(rules).width > 0;
    return !sn_resize_rule_has_box(rules->resize_rule) || sn_resize_box(rules).width > 0;
}

static sn_status check_rules(const sn_preprocess *rules, sn_error *error)
{
    if ((unsigned)rules->fit > SN_FIT_PAD)
        return sn_fail(error, SN_BAD_ARGUMENT, "%d is no fit", (int)rules->fit);
    if ((unsigned)rules->resize_rule > SN_RESIZE_THUMBNAIL_BICUBIC)
        return sn_fail(error, SN_BAD_ARGUMENT, "%d is no resize rule", (int)rules->resize_rule);
    if (rules->width < 0 || rules->height < 0 || rules->short_side < 0 || rules->longest_side < 0 ||
        rules->multiple < 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "a size for fitting the image is negative");
    if (!has_a_size(rules))
        return sn_fail(error, SN_BAD_ARGUMENT, "no size is given to fit the image to");
    return SN_OK;
}

static void follow_proportions(sn_preprocess *rules, double aspect)
{
    if (rules->width == 0 && rules->height > 0)
        rules->width = (int)fmin(ceil(rules->height * aspect), SN_MAX_IMAGE_SIDE);
    else if (rules->height == 0 && rules->width > 0)
        rules->height = (int)fmin(ceil(rules->width / aspect), SN_MAX_IMAGE_SIDE);
}

static sn_status refuse_size(sn_extent image, sn_extent size, sn_error *error)
{
    return sn_fail(error, SN_BAD_SHAPE,
                   "the %.0fx%.0f image would be resized to %.0fx%.0f, which is too large",
                   image.width, image.height, size.width, size.height);
}

static sn_status check_layout(const sn_preprocess *rules, sn_extent image, const layout *found,
                              sn_error *error)
{
    if (fmax(found->tensor.width, found->tensor.height) > SN_MAX_IMAGE_SIDE ||
        fmax(found->resized.width, found->resized.height) > MAX_RESIZED_SIDE)
        return refuse_size(image, found->resized, error);
    if (rules->fit == SN_FIT_PAD &&
        (found->resized.width > rules->width || found->resized.height > rules->height))
        return sn_fail(error, SN_BAD_SHAPE,
                       "the %.0fx%.0f image is resized to %.0fx%.0f, which cannot be padded to "
                       "%dx%d; --resize-by inside makes it fit",
                       image.width, image.height, found->resized.width, found->resized.height,
                       rules->width, rules->height);
    return SN_OK;
}

static sn_status place(sn_extent image, const layout *found, sn_geometry *out, sn_error *error)
{
    const double zoom_x = found->resized.width / out->source.width;
    const double zoom_y = found->resized.height / out->source.height;
    const sn_extent whole = { fmax(round(image.width * zoom_x), 1),
                              fmax(round(image.height * zoom_y), 1) };
    if (fmax(whole.width, whole.height) > MAX_RESIZED_SIDE)
        return refuse_size(image, whole, error);
    out->resized = (sn_rectangle){ (int)found->left, (int)found->top, (int)found->resized.width,
                                   (int)found->resized.height };
    out->placement = (sn_placement){
        .image_width = (int)image.width,
        .image_height = (int)image.height,
        .width = (int)found->tensor.width,
        .height = (int)found->tensor.height,
        .resized_width = (int)whole.width,
        .resized_height = (int)whole.height,
        .left = (int)(found->left - round(out->source.x * zoom_x)),
        .top = (int)(found->top - round(out->source.y * zoom_y)),
        .scale_x = found->gain > 0 ? found->gain : whole.width / image.width,
        .scale_y = found->gain > 0 ? found->gain : whole.height / image.height,
    };
    return SN_OK;
}

sn_status sn_geometry_compute(const sn_preprocess *preprocess, int image_width, int image_height,
                              sn_geometry *out, sn_error *error)
{
    if (sn_min(image_width, image_height) <= 0 ||
        sn_max(image_width, image_height) > SN_MAX_IMAGE_SIDE)
        return sn_fail(error, SN_BAD_ARGUMENT, "an image cannot be %dx%d", image_width,
                       image_height);
    sn_preprocess rules = preprocess ? *preprocess : (sn_preprocess){ 0 };
    follow_proportions(&rules, (double)image_width / image_height);
    if (check_rules(&rules, error) != SN_OK)
        return error->status;

    const bool turns =
        rules.align_long_axis && lies_across(sn_resize_box(&rules), image_width, image_height);
    const int width = turns ? image_height : image_width;
    const int height = turns ? image_width : image_height;
    *out = (sn_geometry){ .is_turned = turns, .source = source_of(&rules, width, height) };

    const sn_extent image = { width, height }, source = { out->source.width, out->source.height };
    if (source.width * source.height > fmax(MAX_BORDERED_AREA, 4 * image.width * image.height))
        return sn_fail(error, SN_BAD_SHAPE,
                       "the %dx%d image would be padded to %.0fx%.0f, which is too large", width,
                       height, source.width, source.height);
    if (sn_fit_has_rule(rules.fit)) {
        const sn_extent between = sn_size_between(&rules, source);
        if (between.width * between.height > MAX_AREA_BETWEEN_RESIZES)
            return refuse_size(image, between, error);
        out->between_width = (int)between.width;
        out->between_height = (int)between.height;
    }
    const layout found = lay_out(&rules, source);
    const sn_status status = check_layout(&rules, image, &found, error);
    return status == SN_OK ? place(image, &found, out, error) : status;
}

sn_status sn_placement_compute(const sn_preprocess *preprocess, int image_width, int image_height,
                               sn_placement *out, sn_error *error)
{
    sn_geometry geometry = { 0 };
    const sn_status status =
        sn_geometry_compute(preprocess, image_width, image_height, &geometry, error);
    if (status == SN_OK)
        *out = geometry.placement;
    return status;
}

sn_point sn_placement_to_image(const sn_placement *placement, sn_point in_tensor)
{
    return (sn_point){ (float)(((double)in_tensor.x - placement->left) / placement->scale_x),
                       (float)(((double)in_tensor.y - placement->top) / placement->scale_y) };
}

sn_point sn_placement_to_tensor(const sn_placement *placement, sn_point in_image)
{
    return (sn_point){ (float)(in_image.x * placement->scale_x + placement->left),
                       (float)(in_image.y * placement->scale_y + placement->top) };
}
