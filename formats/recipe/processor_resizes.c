/* How each class of image processor resizes. */
#include "formats/recipe/processor_sizing.h"

#define CONVNEXT_STRETCHES_FROM 384
#define DETR_LONG_SIDE 1333
#define DETR_SHORT_SIDE 800

static void resize_convnext(sn_processor_sizes *s)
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

static void resize_poolformer(sn_processor_sizes *s)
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

static void resize_levit(sn_processor_sizes *s)
{
    if (s->size.short_side > 0)
        s->short_side = trunc(256.0 / 224 * s->size.short_side);
    else
        s->box = read_extent(s, "size");
}

/* Older files have a bare short side, and the long one as `max_size`. */
static void resize_detr(sn_processor_sizes *s)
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

static void resize_yolos(sn_processor_sizes *s)
{
    const double patch = 16;
    resize_detr(s);
    if (s->short_side == 0)
        return;
    set(s, "rounding", "yolos");
    stretch_to_stride(s, patch, SN_STRIDE_DOWN);
}

static void resize_vilt(sn_processor_sizes *s)
{
    s->short_side = read_short_side(s);
    s->long_side = trunc((double)DETR_LONG_SIDE / DETR_SHORT_SIDE * s->short_side);
    set(s, "rounding", "sam");
    stretch_to_stride(s, number(s, "size_divisor"), SN_STRIDE_DOWN);
}

static void resize_dpt(sn_processor_sizes *s)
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

static void resize_by_area(sn_processor_sizes *s, double least, double most)
{
    s->rule = "area";
    set_number(s, "min-area", least);
    set_number(s, "max-area", most);
    stretch_to_stride(s, number(s, "spatial_factor"), SN_STRIDE_NEAREST);
}

static void resize_janus(sn_processor_sizes *s)
{
    resize_by(s, "inside", read_extent(s, "size"));
    set(s, "rounding", "default");
    set_number(s, "min-side", number(s, "min_size"));
    if (is_on(s, "do_pad")) {
        s->crop = s->box;
        pad_with_truncated_mean(s);
    }
}

static void resize_aria(sn_processor_sizes *s)
{
    resize_by(s, "inside", read_extent(s, "max_image_size"));
    set(s, "rounding", "aria");
    set_number(s, "min-side", number(s, "min_image_size"));
    pad_to(s, s->box, "0");
}

static void resize_pixtral(sn_processor_sizes *s)
{
    const sn_extent patch = read_extent(s, "patch_size");
    resize_by(s, "shrink",
              s->size.long_side > 0 ? square(s->size.long_side) : read_extent(s, "size"));
    set(s, "rounding", "pixtral");
    refuse_unless(s, patch.width == patch.height, "patch_size");
    stretch_to_stride(s, patch.width, SN_STRIDE_UP);
}

static void resize_sam(sn_processor_sizes *s)
{
    refuse_unless(s, s->size.long_side > 0, "size");
    resize_by(s, "inside", square(s->size.long_side));
    set(s, "rounding", "sam");
}

static void resize_sapiens2(sn_processor_sizes *s)
{
    if (!is_on(s, "do_pad")) {
        resize_plainly(s);
        return;
    }
    resize_by(s, "inside", read_extent(s, "size"));
    s->crop = s->box;
}

static void resize_slanext(sn_processor_sizes *s)
{
    const sn_extent size = read_extent(s, "size");
    resize_by(s, "inside", square(fmax(size.width, size.height)));
    set(s, "rounding", "paddle");
}

static void resize_pp_lcnet(sn_processor_sizes *s)
{
    if (!has_value(s, "resize_short")) {
        resize_plainly(s);
        return;
    }
    resize_by(s, "cover", read_extent(s, "resize_short"));
    set(s, "rounding", "paddle");
    stretch_to_stride(s, number(s, "size_divisor"), SN_STRIDE_UP);
}

static void resize_pp_ocr_det(sn_processor_sizes *s)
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

static void resize_pp_ocr_rec(sn_processor_sizes *s)
{
    resize_by(s, "line", read_extent(s, "size"));
    s->long_side = number(s, "max_image_width");
}

static void resize_page(sn_processor_sizes *s)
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

void sn_read_class_resize(sn_processor_sizes *s)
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
