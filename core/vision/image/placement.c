/* Where an image lands in a tensor. Sizes are doubles until they are known to fit an int, and
 * nearbyint rounds halves to even, as Python does in the tools that are matched here. */
#include "core/vision/image/placement.h"

#include <math.h>

#include "core/base/numbers.h"

enum { DEFAULT_STRIDE = 32, MAX_RESIZED_SIDE = 1 << 30 };

typedef struct {
    double width, height;
} extent;

typedef struct {
    extent tensor, resized;
    double left, top;
    double gain; /* of a letterbox; 0 where each axis has its own */
} layout;

static extent at_least_a_pixel(double width, double height)
{
    return (extent){ fmax(width, 1), fmax(height, 1) };
}

static layout letterbox(const sn_preprocess *rules, extent image)
{
    layout out = { .tensor = { rules->width, rules->height } };
    out.gain = fmin(out.tensor.width / image.width, out.tensor.height / image.height);
    const bool at_top_left = rules->fit == SN_FIT_LETTERBOX_TOPLEFT;
    double (*whole)(double) = at_top_left || rules->rounding == SN_ROUND_YOLOX ? trunc : nearbyint;
    out.resized = at_least_a_pixel(whole(image.width * out.gain), whole(image.height * out.gain));

    extent spare = { out.tensor.width - out.resized.width, out.tensor.height - out.resized.height };
    if (rules->fit == SN_FIT_LETTERBOX_RECT) {
        const int stride = rules->multiple ? rules->multiple : DEFAULT_STRIDE;
        spare = (extent){ fmod(spare.width, stride), fmod(spare.height, stride) };
        out.tensor = (extent){ out.resized.width + spare.width, out.resized.height + spare.height };
    }
    if (!at_top_left) {
        out.left = floor(spare.width / 2);
        out.top = floor(spare.height / 2);
    }
    return out;
}

static extent resize_by_sides(const sn_preprocess *rules, double wanted_short, extent image)
{
    const double shorter = fmin(image.width, image.height);
    const double longer = fmax(image.width, image.height);
    const double cap = rules->longest_side;
    double new_short = wanted_short;
    double new_long = trunc(wanted_short * longer / shorter);

    if (wanted_short == 0) {
        new_short = round(cap * shorter / longer);
        new_long = cap;
    } else if (cap > 0 && rules->rounding == SN_ROUND_HUGGING_FACE) {
        if (longer / shorter * wanted_short > cap) {
            const double exact_short = cap * shorter / longer;
            new_short = nearbyint(exact_short);
            new_long = new_short == shorter ? longer : trunc(exact_short * longer / shorter);
        }
    } else if (cap > 0 && new_long > cap) {
        new_short = trunc(cap * new_short / new_long);
        new_long = cap;
    }
    return image.width <= image.height ? at_least_a_pixel(new_short, new_long)
                                       : at_least_a_pixel(new_long, new_short);
}

static extent least_that_covers(extent tensor, extent image)
{
    if (tensor.width * image.height >= tensor.height * image.width)
        return (extent){ tensor.width, trunc(tensor.width * image.height / image.width) };
    return (extent){ trunc(tensor.height * image.width / image.height), tensor.height };
}

static double crop_offset(double resized, double kept, sn_rounding rounding)
{
    const double half = (resized - kept) / 2;
    if (rounding == SN_ROUND_HUGGING_FACE)
        return -floor(half);
    return half < 0 ? floor(-half) : -nearbyint(half);
}

static layout center_crop(const sn_preprocess *rules, extent image)
{
    layout out = { .tensor = { rules->width, rules->height } };
    if (rules->resize_width > 0 && rules->resize_height > 0)
        out.resized = (extent){ rules->resize_width, rules->resize_height };
    else if (rules->short_side > 0 || rules->longest_side > 0)
        out.resized = resize_by_sides(rules, rules->short_side, image);
    else
        out.resized = least_that_covers(out.tensor, image);
    out.left = crop_offset(out.resized.width, out.tensor.width, rules->rounding);
    out.top = crop_offset(out.resized.height, out.tensor.height, rules->rounding);
    return out;
}

static layout whole_image(const sn_preprocess *rules, extent resized)
{
    const double multiple = fmax(rules->multiple, 1);
    if (rules->resize_to_multiple) {
        resized.width = fmax(nearbyint(resized.width / multiple), 1) * multiple;
        resized.height = fmax(nearbyint(resized.height / multiple), 1) * multiple;
    }
    const extent padded = { ceil(resized.width / multiple) * multiple,
                            ceil(resized.height / multiple) * multiple };
    return (layout){ .tensor = padded, .resized = resized };
}

sn_picture_part sn_placement_centered_part(const sn_placement *placement)
{
    const int64_t width = placement->image_width;
    const int64_t height = placement->image_height;
    sn_picture_part part = {
        .width = (int)sn_clamp(height * placement->width / placement->height, 1, width),
        .height = (int)sn_clamp(width * placement->height / placement->width, 1, height),
    };
    part.x = (placement->image_width - part.width) / 2;
    part.y = (placement->image_height - part.height) / 2;
    return part;
}

static layout crop_first(const sn_preprocess *rules, extent image)
{
    const sn_placement sizes = { .image_width = (int)image.width,
                                 .image_height = (int)image.height,
                                 .width = rules->width,
                                 .height = rules->height };
    const sn_picture_part part = sn_placement_centered_part(&sizes);
    const double zoom_x = (double)rules->width / part.width;
    const double zoom_y = (double)rules->height / part.height;
    return (layout){
        .tensor = { rules->width, rules->height },
        .resized = { round(image.width * zoom_x), round(image.height * zoom_y) },
        .left = -round(part.x * zoom_x),
        .top = -round(part.y * zoom_y),
    };
}

static int short_side_of(const sn_preprocess *rules)
{
    if (rules->short_side > 0 || rules->longest_side > 0)
        return rules->short_side;
    return (int)sn_min(rules->width, rules->height);
}

static layout lay_out(const sn_preprocess *rules, extent image)
{
    const extent tensor = { rules->width, rules->height };
    switch (rules->fit) {
    case SN_FIT_STRETCH:
        return (layout){ .tensor = tensor, .resized = tensor };
    case SN_FIT_CROP:
        return center_crop(rules, image);
    case SN_FIT_CROP_FIRST:
        return crop_first(rules, image);
    case SN_FIT_NONE:
        return whole_image(rules, image);
    case SN_FIT_SHORT_SIDE:
        return whole_image(rules, resize_by_sides(rules, short_side_of(rules), image));
    default:
        return letterbox(rules, image);
    }
}

static sn_status check_rules(const sn_preprocess *rules, sn_error *error)
{
    if ((unsigned)rules->fit > SN_FIT_CROP_FIRST)
        return sn_fail(error, SN_BAD_ARGUMENT, "%d is no fit", (int)rules->fit);
    if (rules->width < 0 || rules->height < 0 || rules->short_side < 0 || rules->longest_side < 0 ||
        rules->multiple < 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "a size for fitting the image is negative");

    const bool has_side = rules->short_side > 0 || rules->longest_side > 0;
    const bool follows_image =
        rules->fit == SN_FIT_NONE || (rules->fit == SN_FIT_SHORT_SIDE && has_side);
    if (!follows_image && (rules->width == 0 || rules->height == 0))
        return sn_fail(error, SN_BAD_ARGUMENT, "no size is given to fit the image to");
    return SN_OK;
}

sn_status sn_placement_compute(const sn_preprocess *preprocess, int image_width, int image_height,
                               sn_placement *out, sn_error *error)
{
    if (image_width <= 0 || image_height <= 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "an image cannot be %dx%d", image_width,
                       image_height);
    const sn_preprocess rules = preprocess ? *preprocess : (sn_preprocess){ 0 };
    if (check_rules(&rules, error) != SN_OK)
        return error->status;

    const layout found = lay_out(&rules, (extent){ image_width, image_height });
    if (fmax(found.tensor.width, found.tensor.height) > SN_MAX_IMAGE_SIDE ||
        fmax(found.resized.width, found.resized.height) > MAX_RESIZED_SIDE)
        return sn_fail(error, SN_BAD_SHAPE,
                       "the %dx%d image would be resized to %.0fx%.0f, "
                       "which is too large",
                       image_width, image_height, found.resized.width, found.resized.height);
    *out = (sn_placement){
        .image_width = image_width,
        .image_height = image_height,
        .width = (int)found.tensor.width,
        .height = (int)found.tensor.height,
        .resized_width = (int)found.resized.width,
        .resized_height = (int)found.resized.height,
        .left = (int)found.left,
        .top = (int)found.top,
        .scale_x = found.gain > 0 ? found.gain : found.resized.width / image_width,
        .scale_y = found.gain > 0 ? found.gain : found.resized.height / image_height,
    };
    return SN_OK;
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
