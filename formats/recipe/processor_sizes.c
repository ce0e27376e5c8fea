/* From the keys of a Hugging Face image processor to a fit. Each class's code is read as a resize,
 * followed by a centre crop or by padding, and those are then put as settings. */
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "formats/recipe/processor.h"

#define CONVNEXT_STRETCHES_FROM 384
#define DETR_LONG_SIDE 1333
#define DETR_SHORT_SIDE 800

/* The forms of a size. Each is 0 where it is not given. */
typedef struct {
    sn_extent exact, most;
    double short_side, long_side;
    double min_area, max_area;
} size_keys;

typedef struct {
    const sn_processor *processor;
    sn_preprocessing *out;
    size_keys size;

    const char *rule; /* of --resize-by; NULL for `box` exactly, or else the two sides */
    sn_extent box;
    double short_side, long_side;
    bool stretches_to_stride;
    sn_extent crop, pad_to; /* 0 for none */
} sizing;

static sn_extent square(double side)
{
    return (sn_extent){ side, side };
}

static bool is_same(sn_extent a, sn_extent b)
{
    return a.width == b.width && a.height == b.height;
}

/* ---- Reading keys ---- */

static bool is_on(const sizing *s, const char *key)
{
    return sn_processor_switch(s->processor, key);
}

static double number(const sizing *s, const char *key)
{
    return sn_processor_number(s->processor, key);
}

static void refuse_unless(const sizing *s, bool is_implemented, const char *key)
{
    if (!is_implemented)
        sn_processor_refuse(s->processor, key);
}

static double member(const json_t *object, const char *key)
{
    return fmax(json_number_value(json_object_get(object, key)), 0);
}

/* A bare number is both sides, or else the short one. */
static size_keys read_size(const sizing *s, const char *key, bool is_square)
{
    const json_t *value = sn_processor_value(s->processor, key);
    if (json_is_null(value))
        value = json_object_get(s->processor->defaults, key);
    if (json_is_array(value))
        return (size_keys){ .exact = { json_number_value(json_array_get(value, 1)),
                                       json_number_value(json_array_get(value, 0)) } };
    if (json_is_number(value) && is_square)
        return (size_keys){ .exact = square(json_number_value(value)) };
    if (json_is_number(value))
        return (size_keys){ .short_side = json_number_value(value) };
    return (size_keys){ { member(value, "width"), member(value, "height") },
                        { member(value, "max_width"), member(value, "max_height") },
                        member(value, "shortest_edge"),
                        member(value, "longest_edge"),
                        member(value, "min_pixels"),
                        member(value, "max_pixels") };
}

/* A width and a height, which the key must have. */
static sn_extent read_extent(const sizing *s, const char *key)
{
    const size_keys size = read_size(s, key, true);
    const sn_extent extent = size.short_side > 0 ? square(size.short_side) : size.exact;
    refuse_unless(s, extent.width >= 1 && extent.height >= 1, key);
    return (sn_extent){ fmax(extent.width, 1), fmax(extent.height, 1) };
}

static double read_short_side(const sizing *s)
{
    refuse_unless(s, s->size.short_side > 0, "size");
    return s->size.short_side;
}

static bool has_value(const sizing *s, const char *key)
{
    const json_t *value = sn_processor_value(s->processor, key);
    return value && !json_is_null(value);
}

/* ---- Steps ---- */

static void set(const sizing *s, const char *name, const char *text)
{
    sn_preprocessing_set(s->out, name, "%s", text);
}

static void set_number(const sizing *s, const char *name, double value)
{
    if (value > 0)
        sn_preprocessing_set(s->out, name, "%.9g", value);
}

static void resize_by(sizing *s, const char *rule, sn_extent box)
{
    s->rule = rule;
    s->box = box;
}

static bool is_exact(const sizing *s)
{
    return !s->rule && s->box.width > 0;
}

static bool keeps_size(const sizing *s)
{
    return s->rule && strcmp(s->rule, "none") == 0;
}

/* The resize of transformers' base class. */
static void resize_plainly(sizing *s)
{
    const size_keys *size = &s->size;
    s->short_side = size->short_side;
    s->long_side = size->long_side;
    if (size->short_side > 0 || size->long_side > 0)
        return;
    if (size->most.width > 0)
        resize_by(s, "inside", size->most);
    else
        s->box = read_extent(s, "size");
}

static void stretch_to_stride(sizing *s, double stride, sn_stride_rounding rounding)
{
    static const char *const names[] = { "nearest", "down", "up" };
    if (stride <= 1)
        return;
    if (is_exact(s)) {
        s->box = sn_round_to_stride(s->box, (int)fmin(stride, SN_MAX_IMAGE_SIDE), rounding);
        return;
    }
    s->stretches_to_stride = true;
    set_number(s, "stride", stride);
    set(s, "stretch-to-stride", "true");
    if (rounding != SN_STRIDE_NEAREST)
        set(s, "stride-rounding", names[rounding]);
}

static void pad_to(sizing *s, sn_extent size, const char *level)
{
    s->pad_to = size;
    set(s, "pad", level);
}

static void pad_with_truncated_mean(const sizing *s)
{
    double mean[4];
    const int count = sn_read_channel_numbers(sn_processor_value(s->processor, "image_mean"), mean);
    for (int i = 0; i < count; i++)
        mean[i] = trunc(mean[i] * 255);
    refuse_unless(s, count > 0, "image_mean");
    sn_preprocessing_set_numbers(s->out, "pad", mean, (int)sn_min(count, 3));
}

/* A crop of a crop is one crop only if it takes as much from both ends. */
static void crop_again(sizing *s, sn_extent crop)
{
    const sn_extent cut = { s->crop.width - crop.width, s->crop.height - crop.height };
    if (s->crop.width > 0)
        refuse_unless(s,
                      fmin(cut.width, cut.height) >= 0 && fmod(cut.width, 2) == 0 &&
                          fmod(cut.height, 2) == 0,
                      "crop_size");
    s->crop = crop;
}

/* ---- The resize of each class ---- */

static void resize_convnext(sizing *s)
{
    const double side = read_short_side(s);
    if (side >= CONVNEXT_STRETCHES_FROM) {
        s->box = square(side);
        return;
    }
    refuse_unless(s, number(s, "crop_pct") > 0, "crop_pct");
    s->short_side = trunc(side / number(s, "crop_pct"));
    s->crop = square(side);
}

static void resize_poolformer(sizing *s)
{
    const double share = number(s, "crop_pct");
    if (share == 0) {
        resize_plainly(s);
        return;
    }
    const sn_extent size = read_extent(s, "size");
    if (size.width == size.height)
        s->short_side = trunc(size.width / share);
    else
        s->box = (sn_extent){ trunc(size.width / share), trunc(size.height / share) };
}

static void resize_levit(sizing *s)
{
    if (s->size.short_side > 0)
        s->short_side = trunc(256.0 / 224 * s->size.short_side);
    else
        s->box = read_extent(s, "size");
}

/* Older files have a bare short side, and the long one as `max_size`. */
static void resize_detr(sizing *s)
{
    const json_t *size = json_object_get(s->processor->file, "size");
    const bool is_bare = json_is_number(size);
    const bool is_absent = !size || json_is_null(size);
    if (is_bare)
        s->size.long_side = DETR_LONG_SIDE;
    if ((is_bare || (is_absent && s->processor->class->sizing == SN_SIZING_MASKFORMER)) &&
        has_value(s, "max_size"))
        s->size.long_side = number(s, "max_size");
    resize_plainly(s);
}

static void resize_yolos(sizing *s)
{
    const double patch = 16;
    resize_detr(s);
    if (s->short_side == 0)
        return;
    set(s, "rounding", "yolos");
    stretch_to_stride(s, patch, SN_STRIDE_DOWN);
}

static void resize_vilt(sizing *s)
{
    s->short_side = read_short_side(s);
    s->long_side = trunc((double)DETR_LONG_SIDE / DETR_SHORT_SIDE * s->short_side);
    set(s, "rounding", "sam");
    stretch_to_stride(s, number(s, "size_divisor"), SN_STRIDE_DOWN);
}

static void resize_dpt(sizing *s)
{
    const double multiple = number(s, "ensure_multiple_of");
    resize_by(s, is_on(s, "keep_aspect_ratio") ? "nearest-scale" : NULL, read_extent(s, "size"));
    /* ZoeDepth's default, which comes to truncating. */
    if (multiple == 1.0 / 32 && s->rule) {
        set(s, "stretch-to-stride", "true");
        set(s, "stride-rounding", "down");
        return;
    }
    refuse_unless(s, multiple == floor(multiple) || multiple == 1.0 / 32, "ensure_multiple_of");
    stretch_to_stride(s, multiple, SN_STRIDE_NEAREST);
}

static void resize_by_area(sizing *s, double least, double most)
{
    s->rule = "area";
    set_number(s, "min-area", least);
    set_number(s, "max-area", most);
    stretch_to_stride(s, number(s, "spatial_factor"), SN_STRIDE_NEAREST);
}

static void resize_janus(sizing *s)
{
    resize_by(s, "inside", read_extent(s, "size"));
    set(s, "rounding", "default");
    set_number(s, "min-side", number(s, "min_size"));
    if (is_on(s, "do_pad")) {
        s->crop = s->box;
        pad_with_truncated_mean(s);
    }
}

static void resize_aria(sizing *s)
{
    resize_by(s, "inside", read_extent(s, "max_image_size"));
    set(s, "rounding", "aria");
    set_number(s, "min-side", number(s, "min_image_size"));
    pad_to(s, s->box, "0");
}

static void resize_pixtral(sizing *s)
{
    const sn_extent patch = read_extent(s, "patch_size");
    resize_by(s, "shrink",
              s->size.long_side > 0 ? square(s->size.long_side) : read_extent(s, "size"));
    set(s, "rounding", "pixtral");
    refuse_unless(s, patch.width == patch.height, "patch_size");
    stretch_to_stride(s, patch.width, SN_STRIDE_UP);
}

static void resize_sam(sizing *s)
{
    refuse_unless(s, s->size.long_side > 0, "size");
    resize_by(s, "inside", square(s->size.long_side));
    set(s, "rounding", "sam");
}

static void resize_sapiens2(sizing *s)
{
    if (!is_on(s, "do_pad")) {
        resize_plainly(s);
        return;
    }
    resize_by(s, "inside", read_extent(s, "size"));
    s->crop = s->box;
}

static void resize_slanext(sizing *s)
{
    const sn_extent size = read_extent(s, "size");
    resize_by(s, "inside", square(fmax(size.width, size.height)));
    set(s, "rounding", "paddle");
}

static void resize_pp_lcnet(sizing *s)
{
    if (!has_value(s, "resize_short")) {
        resize_plainly(s);
        return;
    }
    resize_by(s, "cover", read_extent(s, "resize_short"));
    set(s, "rounding", "paddle");
    stretch_to_stride(s, number(s, "size_divisor"), SN_STRIDE_UP);
}

static void resize_pp_ocr_det(sizing *s)
{
    static const char *const limits[][2] = { { "max", "shrink" },
                                             { "min", "enlarge" },
                                             { "resize_long", "inside" } };
    const double stride = 32;
    const char *limit = json_string_value(sn_processor_value(s->processor, "limit_type"));
    for (int i = 0; limit && i < SN_COUNT_OF(limits); i++)
        if (strcmp(limit, limits[i][0]) == 0)
            resize_by(s, limits[i][1], read_extent(s, "limit_side_len"));
    refuse_unless(s, s->rule != NULL, "limit_type");
    s->long_side = number(s, "max_side_limit");
    stretch_to_stride(s, stride, SN_STRIDE_NEAREST);
}

static void resize_pp_ocr_rec(sizing *s)
{
    resize_by(s, "line", read_extent(s, "size"));
    s->long_side = number(s, "max_image_width");
}

/* Donut lists its sides width first. */
static sn_extent page_size(const sizing *s)
{
    const sn_extent size = read_extent(s, "size");
    const bool is_listed = json_is_array(sn_processor_value(s->processor, "size"));
    if (is_listed && s->processor->class->sizing == SN_SIZING_DONUT)
        return (sn_extent){ size.height, size.width };
    return size;
}

static void resize_page(sizing *s)
{
    const bool is_donut = s->processor->class->sizing == SN_SIZING_DONUT;
    const sn_extent size = page_size(s);
    if (is_on(s, "do_thumbnail"))
        resize_by(s, is_donut ? "thumbnail" : "thumbnail-bicubic", size);
    else
        s->short_side = fmin(size.width, size.height);
    /* Donut takes 0 and null to mean another filter for its second resize. */
    if (is_donut && s->rule)
        refuse_unless(s, number(s, "resample") > 0, "resample");
}

static void resize(sizing *s)
{
    switch (s->processor->class->sizing) {
    case SN_SIZING_APERTUS:
        refuse_unless(s, s->size.max_area > 0, "size");
        resize_by_area(s, s->size.min_area, s->size.max_area);
        break;
    case SN_SIZING_ARIA:
        resize_aria(s);
        break;
    case SN_SIZING_CLIP:
        /* It takes the class's own size then, whatever the file says. */
        if (is_on(s, "use_square_size"))
            s->box =
                square(member(json_object_get(s->processor->defaults, "size"), "shortest_edge"));
        else
            resize_plainly(s);
        break;
    case SN_SIZING_CONVNEXT:
        resize_convnext(s);
        break;
    case SN_SIZING_DETR:
        resize_detr(s);
        break;
    case SN_SIZING_DONUT:
    case SN_SIZING_NOUGAT:
        resize_page(s);
        break;
    case SN_SIZING_DPT:
    case SN_SIZING_ZOEDEPTH:
        resize_dpt(s);
        break;
    case SN_SIZING_EMU3:
        resize_by_area(s, number(s, "min_pixels"), number(s, "max_pixels"));
        break;
    case SN_SIZING_GLPN:
        s->rule = "none";
        stretch_to_stride(s, number(s, "size_divisor"), SN_STRIDE_DOWN);
        break;
    case SN_SIZING_IDEFICS:
        if (has_value(s, "image_size"))
            s->box = read_extent(s, "image_size");
        else
            resize_plainly(s);
        break;
    case SN_SIZING_JANUS:
        resize_janus(s);
        break;
    case SN_SIZING_LEVIT:
        resize_levit(s);
        break;
    case SN_SIZING_MASKFORMER:
        resize_detr(s);
        stretch_to_stride(s, number(s, "size_divisor"), SN_STRIDE_UP);
        break;
    case SN_SIZING_PIXTRAL:
        resize_pixtral(s);
        break;
    case SN_SIZING_POOLFORMER:
        resize_poolformer(s);
        break;
    case SN_SIZING_PP_LCNET:
        resize_pp_lcnet(s);
        break;
    case SN_SIZING_PP_OCR_DET:
        resize_pp_ocr_det(s);
        break;
    case SN_SIZING_PP_OCR_REC:
        resize_pp_ocr_rec(s);
        break;
    case SN_SIZING_SAM:
        resize_sam(s);
        break;
    case SN_SIZING_SAPIENS2:
        resize_sapiens2(s);
        break;
    case SN_SIZING_SLANEXT:
        resize_slanext(s);
        break;
    case SN_SIZING_SWIN2SR:
        s->rule = "none";
        break;
    case SN_SIZING_TEXTNET:
        s->short_side = read_short_side(s);
        stretch_to_stride(s, number(s, "size_divisor"), SN_STRIDE_UP);
        break;
    case SN_SIZING_VIDEO_LLAVA:
        s->size.long_side = 0;
        resize_plainly(s);
        break;
    case SN_SIZING_VILT:
        resize_vilt(s);
        break;
    case SN_SIZING_YOLOS:
        resize_yolos(s);
        break;
    default:
        resize_plainly(s);
    }
}

/* ---- The padding and cutting of each class ---- */

static bool pads(const sizing *s)
{
    const json_t *file = s->processor->file;
    const sn_sizing kind = s->processor->class->sizing;
    if ((kind == SN_SIZING_DETR || kind == SN_SIZING_YOLOS) && !json_object_get(file, "do_pad") &&
        json_object_get(file, "pad_and_return_pixel_mask"))
        return is_on(s, "pad_and_return_pixel_mask");
    return is_on(s, "do_pad");
}

static void pad_dpt(sizing *s)
{
    const double divisor = number(s, "size_divisor");
    if (!pads(s) || divisor <= 1)
        return;
    const sn_extent size = s->crop.width > 0 ? s->crop : is_exact(s) ? s->box : square(0);
    if (size.width > 0) {
        const sn_extent padded =
            sn_round_to_stride(size, (int)fmin(divisor, SN_MAX_IMAGE_SIDE), SN_STRIDE_UP);
        if (is_same(padded, size))
            return;
        refuse_unless(s, s->crop.width == 0, "size_divisor");
        s->crop = padded;
        set(s, "rounding", "transformers-torch");
    } else if (s->stretches_to_stride) {
        refuse_unless(s, fmod(number(s, "ensure_multiple_of"), divisor) == 0, "size_divisor");
        return;
    } else {
        set_number(s, "stride", divisor);
        set(s, "pad-around", "true");
    }
    set(s, "pad", "mean");
}

static void pad_swin2sr(const sizing *s)
{
    const bool is_old =
        !json_object_get(s->processor->file, "size_divisor") && has_value(s, "pad_size");
    if (!pads(s))
        return;
    set_number(s, "stride", number(s, is_old ? "pad_size" : "size_divisor"));
    set(s, "stride-rounding", "next");
    set(s, "pad", "mirror");
}

static void pad_to_at_least(sizing *s, sn_extent size, const char *level)
{
    refuse_unless(s, s->crop.width == 0, "do_pad");
    sn_preprocessing_set_size(s->out, "min-size", size);
    set(s, "pad", level);
}

static void pad_eomt(sizing *s)
{
    if (!pads(s))
        return;
    const double side = read_short_side(s);
    if (s->size.long_side == side && !keeps_size(s))
        pad_to(s, square(side), "0");
    else
        pad_to_at_least(s, (sn_extent){ fmax(s->size.long_side, side), side }, "0");
}

static void frame_page(sizing *s)
{
    const bool trims =
        s->processor->class->sizing == SN_SIZING_NOUGAT && is_on(s, "do_crop_margin");
    const bool turns = is_on(s, "do_align_long_axis");
    refuse_unless(s, !keeps_size(s), "do_resize");
    refuse_unless(s, s->rule || !(pads(s) || turns), "do_thumbnail");
    refuse_unless(s, pads(s) || !trims, "do_pad");
    set(s, "rounding", "transformers-torch");
    if (pads(s))
        s->crop = page_size(s);
    if (trims)
        set(s, "trim-margins", "true");
    if (turns)
        set(s, "align-long-axis", "true");
}

static void cut_perceiver(sizing *s)
{
    if (!is_on(s, "do_center_crop"))
        return;
    const sn_extent whole = read_extent(s, "crop_size");
    refuse_unless(s, is_exact(s), keeps_size(s) ? "do_resize" : "size");
    refuse_unless(s, whole.width >= s->box.width && whole.height >= s->box.height, "crop_size");
    if (s->out->wanted.width > 0 && is_exact(s))
        sn_preprocessing_set_size(
            s->out, "cut-from",
            (sn_extent){ whole.width * s->out->wanted.width / s->box.width,
                         whole.height * s->out->wanted.height / s->box.height });
    else
        sn_preprocessing_set_size(s->out, "cut-from", whole);
}

/* What comes before the crop. */
static void surround(sizing *s)
{
    switch (s->processor->class->sizing) {
    case SN_SIZING_DONUT:
    case SN_SIZING_NOUGAT:
        frame_page(s);
        break;
    case SN_SIZING_JANUS:
    case SN_SIZING_LLAVA:
        if (pads(s) && s->crop.width == 0) {
            set(s, "border", "square");
            pad_with_truncated_mean(s);
        }
        break;
    case SN_SIZING_OWLV2:
        /* It takes `resample` for the switch of its antialiasing. */
        refuse_unless(s, number(s, "resample") > 0, "resample");
        if (pads(s))
            set(s, "border", "square-topleft");
        break;
    case SN_SIZING_PERCEIVER:
        cut_perceiver(s);
        break;
    case SN_SIZING_ZOEDEPTH:
        if (pads(s))
            set(s, "border", "reflect");
        break;
    default:
        break;
    }
}

/* What comes after it. */
static void pad(sizing *s)
{
    const sn_processor_class *class = s->processor->class;
    const bool has_pad_size =
        class->sizing == SN_SIZING_MASKFORMER || ((class->traits & SN_PROCESSOR_PADS) && pads(s));
    if (has_pad_size && has_value(s, "pad_size")) {
        const sn_extent size = read_extent(s, "pad_size");
        if (s->crop.width == 0)
            pad_to(s, size, "mean");
        else
            refuse_unless(s, is_same(size, s->crop), "pad_size");
    } else if (class->sizing == SN_SIZING_DPT) {
        pad_dpt(s);
    } else if (class->sizing == SN_SIZING_EOMT) {
        pad_eomt(s);
    } else if (class->sizing == SN_SIZING_SWIN2SR) {
        pad_swin2sr(s);
    } else if (class->sizing == SN_SIZING_PP_OCR_REC && pads(s)) {
        refuse_unless(s, !keeps_size(s), "do_resize");
        refuse_unless(s, read_extent(s, "pad_size").height == s->box.height, "pad_size");
        pad_to_at_least(s, read_extent(s, "pad_size"), "mean");
    }
}

/* ---- As settings ---- */

static void set_rule(const sizing *s, sn_extent tensor)
{
    if (s->rule || s->stretches_to_stride || s->long_side > 0)
        set(s, "resize-by", s->rule ? s->rule : "sides");
    if (s->box.width > 0 && !(s->rule && is_same(s->box, tensor)))
        sn_preprocessing_set_size(s->out, "resize", s->box);
    set_number(s, "short-side", s->short_side);
    set_number(s, "long-side", s->long_side);
}

/* The model or the user may want another size than the file's, which the resize then follows. */
static sn_extent follow_wanted_size(sizing *s, sn_extent stated)
{
    const sn_extent wanted = s->out->wanted;
    if (wanted.width == 0 || is_same(wanted, stated))
        return stated;
    s->box = (sn_extent){ round(s->box.width * wanted.width / stated.width),
                          round(s->box.height * wanted.height / stated.height) };
    s->short_side = round(s->short_side * fmin(wanted.width, wanted.height) /
                          fmin(stated.width, stated.height));
    s->long_side =
        round(s->long_side * fmax(wanted.width, wanted.height) / fmax(stated.width, stated.height));
    return wanted;
}

static void set_fixed_fit(sizing *s, const char *fit, sn_extent size)
{
    const bool is_by_short_side = s->short_side > 0 && s->long_side == 0 && !s->stretches_to_stride;
    const bool is_share = s->short_side <= 10 * size.width && 4 * s->short_side >= size.width;
    s->out->stated = size;
    sn_preprocessing_set_size(s->out, "size", size);
    if (is_exact(s) && is_same(s->box, size)) {
        set(s, "fit", sn_asked_has(&s->out->settings, "cut-from") ? "crop-first" : "stretch");
        return;
    }
    set(s, "fit", fit);
    if (s->crop.width > 0 && is_by_short_side && is_share && size.width == size.height)
        sn_preprocessing_set(s->out, "crop-share", "%.0f/%.0f", size.width, s->short_side);
    else
        set_rule(s, follow_wanted_size(s, size));
}

static void set_open_fit(sizing *s)
{
    const sn_extent wanted = s->out->wanted;
    const bool is_line = s->rule && strcmp(s->rule, "line") == 0;
    /* These two keep the proportions in any size, so a fixed one is reached by padding. */
    if (wanted.width > 0 && (is_line || (s->size.most.width > 0 && !s->stretches_to_stride))) {
        s->box = wanted;
        s->long_side = is_line ? wanted.width : 0;
        sn_asked_forget(&s->out->settings, "min-size");
        set(s, "pad", "mean");
        set(s, "fit", "pad");
        sn_preprocessing_set_size(s->out, "size", wanted);
        set_rule(s, wanted);
    } else if (keeps_size(s)) {
        set(s, "fit", "none");
    } else if (s->rule) {
        set(s, "fit", "resize");
        set_rule(s, square(0));
    } else {
        set(s, "fit", "short-side");
        set_number(s, "short-side", s->short_side);
        set_number(s, "long-side", s->long_side);
    }
}

void sn_read_processor_sizes(const sn_processor *processor)
{
    const sn_processor_class *class = processor->class;
    sizing s = { .processor = processor, .out = processor->out };
    s.size = read_size(&s, "size", is_on(&s, "default_to_square"));
    set(&s, "rounding", class->traits & SN_PROCESSOR_TORCH ? "transformers-torch" : "transformers");
    if (is_on(&s, "do_resize") || class->sizing == SN_SIZING_ARIA)
        resize(&s);
    else
        s.rule = "none";
    surround(&s);
    if ((class->traits & SN_PROCESSOR_CROPS) && is_on(&s, "do_center_crop"))
        crop_again(&s, read_extent(&s, "crop_size"));
    pad(&s);

    if (s.out->refusal)
        return;
    if (s.crop.width > 0)
        set_fixed_fit(&s, "crop", s.crop);
    else if (s.pad_to.width > 0)
        set_fixed_fit(&s, "pad", s.pad_to);
    else if (is_exact(&s))
        set_fixed_fit(&s, "stretch", s.box);
    else
        set_open_fit(&s);
}
