/* How each class of image processor pads and cuts. */
#include "formats/recipe/processor_sizing.h"

static bool pads(const sn_processor_sizes *s)
{
    const json_t *file = s->processor->file;
    const sn_sizing kind = s->processor->class->sizing;
    if ((kind == SN_SIZING_DETR || kind == SN_SIZING_YOLOS) && !json_object_get(file, "do_pad") &&
        json_object_get(file, "pad_and_return_pixel_mask"))
        return is_on(s, "pad_and_return_pixel_mask");
    return is_on(s, "do_pad");
}

static void pad_dpt(sn_processor_sizes *s)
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

static void pad_swin2sr(const sn_processor_sizes *s)
{
    const bool is_old =
        !json_object_get(s->processor->file, "size_divisor") && has_value(s, "pad_size");
    if (!pads(s))
        return;
    set_number(s, "stride", number(s, is_old ? "pad_size" : "size_divisor"));
    set(s, "stride-rounding", "next");
    set(s, "pad", "mirror");
}

static void pad_to_at_least(sn_processor_sizes *s, sn_extent size, const char *level)
{
    refuse_unless(s, s->crop.width == 0, "do_pad");
    sn_preprocessing_set_size(s->out, "min-size", size);
    set(s, "pad", level);
}

static void pad_eomt(sn_processor_sizes *s)
{
    if (!pads(s))
        return;
    const double side = read_short_side(s);
    if (s->size.long_side == side && !keeps_size(s))
        pad_to(s, square(side), "0");
    else
        pad_to_at_least(s, (sn_extent){ fmax(s->size.long_side, side), side }, "0");
}

static void frame_page(sn_processor_sizes *s)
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

static void cut_perceiver(sn_processor_sizes *s)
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
void sn_read_class_surround(sn_processor_sizes *s)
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
void sn_read_class_padding(sn_processor_sizes *s)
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
