/* From an image processor's resize, crop and padding to the settings of a fit. */
#include "formats/recipe/processor_sizing.h"

static void set_rule(const sn_processor_sizes *s, sn_extent tensor)
{
    if (s->rule || s->stretches_to_stride || s->long_side > 0)
        set(s, "resize-by", s->rule ? s->rule : "sides");
    if (s->box.width > 0 && !(s->rule && is_same(s->box, tensor)))
        sn_preprocessing_set_size(s->out, "resize", s->box);
    set_number(s, "short-side", s->short_side);
    set_number(s, "long-side", s->long_side);
}

/* The model or the user may want another size than the file's, which the resize then follows. */
static sn_extent follow_wanted_size(sn_processor_sizes *s, sn_extent stated)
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

static void set_fixed_fit(sn_processor_sizes *s, const char *fit, sn_extent size)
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

static void set_open_fit(sn_processor_sizes *s)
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
    sn_processor_sizes s = { .processor = processor, .out = processor->out };
    s.size = read_size(&s, "size", is_on(&s, "default_to_square"));
    set(&s, "rounding", class->traits & SN_PROCESSOR_TORCH ? "transformers-torch" : "transformers");
    if (is_on(&s, "do_resize") || class->sizing == SN_SIZING_ARIA)
        sn_read_class_resize(&s);
    else
        s.rule = "none";
    sn_read_class_surround(&s);
    if ((class->traits & SN_PROCESSOR_CROPS) && is_on(&s, "do_center_crop"))
        crop_again(&s, read_extent(&s, "crop_size"));
    sn_read_class_padding(&s);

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
