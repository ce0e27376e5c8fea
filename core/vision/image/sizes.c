/* The order of the operations is that of the tools that are matched: `side * (box / side)` may fall
 * just short of `box`, and they truncate it. nearbyint rounds halves to even, as Python does. */
#include "core/vision/image/sizes.h"

#include <math.h>

static sn_extent at_least_a_pixel(double width, double height)
{
    return (sn_extent){ fmax(width, 1), fmax(height, 1) };
}

static double longer_side(sn_extent size)
{
    return fmax(size.width, size.height);
}

static double shorter_side(sn_extent size)
{
    return fmin(size.width, size.height);
}

static sn_extent oriented_like(sn_extent image, double shorter, double longer)
{
    return image.width <= image.height ? at_least_a_pixel(shorter, longer)
                                       : at_least_a_pixel(longer, shorter);
}

static double whole_pixels(double length, sn_rounding rounding)
{
    switch (rounding) {
    case SN_ROUND_DEFAULT:
    case SN_ROUND_TIMM:
    case SN_ROUND_PADDLE:
        return nearbyint(length);
    case SN_ROUND_SAM:
        return floor(length + 0.5);
    default:
        return trunc(length);
    }
}

static sn_extent scaled(sn_extent size, double scale, sn_rounding rounding)
{
    return at_least_a_pixel(whole_pixels(size.width * scale, rounding),
                            whole_pixels(size.height * scale, rounding));
}

sn_extent sn_resize_box(const sn_preprocess *rules)
{
    if (rules->resize_width > 0 && rules->resize_height > 0)
        return (sn_extent){ rules->resize_width, rules->resize_height };
    return (sn_extent){ rules->width, rules->height };
}

/* ---- Against a box ---- */

/* Scales the image until its width, or else its height, is the box's. */
static sn_extent match_side(sn_extent image, sn_extent box, bool by_width, sn_rounding rounding)
{
    const double side = by_width ? image.width : image.height;
    const double wanted = by_width ? box.width : box.height;
    if (rounding == SN_ROUND_TIMM || rounding == SN_ROUND_PIXTRAL)
        return at_least_a_pixel(whole_pixels(image.width / (side / wanted), rounding),
                                whole_pixels(image.height / (side / wanted), rounding));
    const sn_extent size = scaled(image, wanted / side, rounding);
    if (rounding != SN_ROUND_ARIA)
        return size;
    return by_width ? (sn_extent){ wanted, size.height } : (sn_extent){ size.width, wanted };
}

static bool is_wider_than(sn_extent image, sn_extent box)
{
    return image.width * box.height >= image.height * box.width;
}

sn_extent sn_size_inside(sn_extent image, sn_extent box, sn_rounding rounding)
{
    return match_side(image, box, is_wider_than(image, box), rounding);
}

static sn_extent covering(sn_extent image, sn_extent box, sn_rounding rounding)
{
    return match_side(image, box, !is_wider_than(image, box), rounding);
}

static sn_extent shrunk(sn_extent image, sn_extent box, sn_rounding rounding)
{
    const bool fits = image.width <= box.width && image.height <= box.height;
    return fits ? image : sn_size_inside(image, box, rounding);
}

static sn_extent enlarged(sn_extent image, sn_extent box, sn_rounding rounding)
{
    const bool covers = image.width >= box.width && image.height >= box.height;
    return covers ? image : covering(image, box, rounding);
}

/* Not in whole pixels, as DPT rounds straight to its stride. */
static sn_extent by_nearest_scale(sn_extent image, sn_extent box, sn_stride_rounding rounding)
{
    const double across = box.width / image.width, down = box.height / image.height;
    const double scale = fabs(1 - across) < fabs(1 - down) ? across : down;
    const sn_extent size = { scale * image.width, scale * image.height };
    if (rounding != SN_STRIDE_DOWN)
        return size;
    /* ZoeDepth rounds to a 32nd of a pixel before it truncates. */
    return (sn_extent){ nearbyint(size.width * 32) / 32, nearbyint(size.height * 32) / 32 };
}

/* PaddleOCR rounds the width up, but down once it is past the box's. */
static sn_extent as_line(sn_extent image, sn_extent box)
{
    const double aspect = image.width / image.height;
    const double room = trunc(box.height * fmax(aspect, box.width / box.height));
    return at_least_a_pixel(fmin(ceil(box.height * aspect), room), box.height);
}

/* ---- By the sides ---- */

static sn_extent capped_as_detr(const sn_preprocess *rules, double wanted_short, sn_extent image)
{
    const double shorter = shorter_side(image), longer = longer_side(image);
    if (longer / shorter * wanted_short <= rules->longest_side)
        return oriented_like(image, wanted_short, trunc(wanted_short * longer / shorter));
    const double exact_short = rules->longest_side * shorter / longer;
    const bool may_stay = rules->rounding != SN_ROUND_YOLOS || image.width >= image.height;
    if (nearbyint(exact_short) == shorter && may_stay)
        return image;
    return oriented_like(image, nearbyint(exact_short), trunc(exact_short * longer / shorter));
}

static sn_extent capped_as_vilt(const sn_preprocess *rules, double wanted_short, sn_extent image)
{
    const double new_long = wanted_short / shorter_side(image) * longer_side(image);
    const double scale = fmin(rules->longest_side / new_long, 1);
    return scaled(oriented_like(image, wanted_short, new_long), scale, SN_ROUND_SAM);
}

sn_extent sn_size_by_sides(const sn_preprocess *rules, double wanted_short, sn_extent image)
{
    const double shorter = shorter_side(image), longer = longer_side(image);
    const double cap = rules->longest_side;
    const sn_rounding rounding = rules->rounding;
    if (wanted_short == 0)
        return oriented_like(image, round(cap * shorter / longer), cap);
    if (cap > 0 && rounding == SN_ROUND_SAM)
        return capped_as_vilt(rules, wanted_short, image);
    if (cap > 0 && (rounding == SN_ROUND_HUGGING_FACE || rounding == SN_ROUND_HUGGING_FACE_TORCH ||
                    rounding == SN_ROUND_YOLOS))
        return capped_as_detr(rules, wanted_short, image);
    const double new_long = trunc(wanted_short * longer / shorter);
    if (cap > 0 && new_long > cap)
        return oriented_like(image, trunc(cap * wanted_short / new_long), cap);
    return oriented_like(image, wanted_short, new_long);
}

static sn_extent by_given_sides(const sn_preprocess *rules, sn_extent image)
{
    const sn_extent box = sn_resize_box(rules);
    if (rules->resize_width > 0 && rules->resize_height > 0)
        return box;
    if (rules->short_side > 0 || rules->longest_side > 0)
        return sn_size_by_sides(rules, rules->short_side, image);
    if (rules->fit == SN_FIT_PAD)
        return sn_size_inside(image, box, rules->rounding);
    if (box.width * image.height >= box.height * image.width)
        return (sn_extent){ box.width, trunc(box.width * image.height / image.width) };
    return (sn_extent){ trunc(box.height * image.width / image.height), box.height };
}

/* ---- In two steps ---- */

sn_extent sn_size_between(const sn_preprocess *rules, sn_extent image)
{
    if (rules->resize_rule != SN_RESIZE_THUMBNAIL &&
        rules->resize_rule != SN_RESIZE_THUMBNAIL_BICUBIC)
        return (sn_extent){ 0, 0 };
    return sn_size_by_sides(&(sn_preprocess){ 0 }, shorter_side(sn_resize_box(rules)), image);
}

static sn_extent as_thumbnail(sn_extent image, sn_extent box)
{
    if (image.height > image.width && image.height > box.height)
        return at_least_a_pixel(trunc(image.width * box.height / image.height), box.height);
    if (image.width > image.height && image.width > box.width)
        return at_least_a_pixel(box.width, trunc(image.height * box.width / image.width));
    return image;
}

/* ---- Strides ---- */

static double round_side(double side, double stride, sn_stride_rounding rounding)
{
    switch (rounding) {
    case SN_STRIDE_DOWN:
        return fmax(floor(side / stride), 1) * stride;
    case SN_STRIDE_UP:
        return ceil(side / stride) * stride;
    case SN_STRIDE_NEXT:
        return (floor(side / stride) + 1) * stride;
    default:
        return fmax(nearbyint(side / stride), 1) * stride;
    }
}

sn_extent sn_round_to_stride(sn_extent size, int stride, sn_stride_rounding rounding)
{
    return (sn_extent){ round_side(size.width, fmax(stride, 1), rounding),
                        round_side(size.height, fmax(stride, 1), rounding) };
}

static sn_extent by_area(const sn_preprocess *rules, int stride, sn_extent image)
{
    const double step = fmax(stride, 1), area = image.width * image.height;
    const double rounded_area =
        nearbyint(image.width / step) * step * nearbyint(image.height / step) * step;
    if (rules->max_area > 0 && rounded_area > rules->max_area) {
        const double excess = sqrt(area / rules->max_area);
        return sn_round_to_stride((sn_extent){ image.width / excess, image.height / excess },
                                  stride, SN_STRIDE_DOWN);
    }
    if (rounded_area < rules->min_area) {
        const double lack = sqrt(rules->min_area / area);
        return sn_round_to_stride((sn_extent){ image.width * lack, image.height * lack }, stride,
                                  SN_STRIDE_UP);
    }
    return image;
}

/* ---- Choosing ---- */

static sn_extent capped(const sn_preprocess *rules, sn_extent size)
{
    const double cap = rules->longest_side;
    if (cap == 0 || longer_side(size) <= cap)
        return size;
    /* A line keeps its height, which its reader cannot do without. */
    if (rules->resize_rule == SN_RESIZE_LINE)
        return (sn_extent){ fmin(size.width, cap), size.height };
    return scaled(size, cap / longer_side(size), rules->rounding);
}

static sn_extent apply_rule(const sn_preprocess *rules, int stride, sn_extent image)
{
    const sn_extent box = sn_resize_box(rules);
    switch (rules->resize_rule) {
    case SN_RESIZE_INSIDE:
        return sn_size_inside(image, box, rules->rounding);
    case SN_RESIZE_COVER:
        return covering(image, box, rules->rounding);
    case SN_RESIZE_SHRINK:
        return shrunk(image, box, rules->rounding);
    case SN_RESIZE_ENLARGE:
        return enlarged(image, box, rules->rounding);
    case SN_RESIZE_NEAREST_SCALE:
        return by_nearest_scale(image, box, rules->stride_rounding);
    case SN_RESIZE_AREA:
        return by_area(rules, stride, image);
    case SN_RESIZE_LINE:
        return as_line(image, box);
    case SN_RESIZE_THUMBNAIL:
    case SN_RESIZE_THUMBNAIL_BICUBIC:
        return as_thumbnail(sn_size_between(rules, image), box);
    default:
        return image;
    }
}

sn_extent sn_size_by_rule(const sn_preprocess *rules, sn_extent image)
{
    const bool is_plain_crop = rules->fit == SN_FIT_CROP && rules->resize_rule == SN_RESIZE_DEFAULT;
    const bool stretches = rules->resize_to_multiple && !is_plain_crop;
    const int stride = stretches ? rules->multiple : 1;
    sn_extent size = rules->resize_rule <= SN_RESIZE_SIDES
                         ? by_given_sides(rules, image)
                         : capped(rules, apply_rule(rules, stride, image));
    size = (sn_extent){ fmax(size.width, rules->min_side), fmax(size.height, rules->min_side) };
    return sn_round_to_stride(size, stride, stretches ? rules->stride_rounding : SN_STRIDE_NEAREST);
}
