#include "core/vision/recipe/preprocessing.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "core/vision/image/placement.h"

void sn_preprocessing_refuse(sn_preprocessing *out, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!out->refusal)
        out->refusal = sn_arena_text(out->settings.arena, text, strlen(text));
}

void sn_preprocessing_set(sn_preprocessing *out, const char *name, const char *format, ...)
{
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sn_asked_forget(&out->settings, name);
    sn_asked_offer(&out->settings, out->from, name, "%s", text);
    if (!sn_asked_has(&out->settings, name))
        sn_preprocessing_refuse(out, "keys that come to --%s %s", name, text);
}

void sn_preprocessing_set_size(sn_preprocessing *out, const char *name, sn_extent size)
{
    sn_preprocessing_set(out, name, "%.0fx%.0f", size.width, size.height);
}

void sn_preprocessing_set_numbers(sn_preprocessing *out, const char *name, const double *numbers,
                                  int count)
{
    char text[128] = "";
    for (int i = 0; i < count; i++)
        sn_text_append(text, sizeof text, "%s%.9g", i > 0 ? "," : "", numbers[i]);
    sn_preprocessing_set(out, name, "%s", text);
}

/* ---- Which settings matter ---- */

static const char *const refinements[] = {
    "resize-by", "stride-rounding", "min-side", "min-area",     "max-area",        "min-size",
    "border",    "pad-around",      "cut-from", "trim-margins", "align-long-axis",
};

const char *sn_refinement_at(int index)
{
    return index < SN_COUNT_OF(refinements) ? refinements[index] : NULL;
}

static bool uses_stride(const sn_preprocess *image)
{
    if (image->fit == SN_FIT_CROP)
        return image->resize_rule != SN_RESIZE_DEFAULT && image->resize_to_multiple;
    if (image->fit == SN_FIT_PAD)
        return image->resize_to_multiple;
    return sn_fit_follows_image(image->fit);
}

static bool uses_pad(const sn_preprocess *image)
{
    const float *color = image->pad_color;
    const bool is_black = image->pad == 0 && !image->pad_with_mean && !image->pad_with_mirror &&
                          color[0] == 0 && color[1] == 0 && color[2] == 0;
    if (image->border == SN_BORDER_SQUARE || image->border == SN_BORDER_SQUARE_TOPLEFT)
        return true;
    if (sn_fit_follows_image(image->fit))
        return image->min_width > 0 ||
               (!image->resize_to_multiple &&
                (image->multiple > 1 || image->stride_rounding == SN_STRIDE_NEXT));
    if (image->fit == SN_FIT_CROP)
        return !is_black;
    return image->fit != SN_FIT_STRETCH && image->fit != SN_FIT_CROP_FIRST;
}

bool sn_preprocess_uses(const sn_preprocess *image, const char *setting)
{
    const bool is_open = sn_fit_follows_image(image->fit), has_rule = sn_fit_has_rule(image->fit);
    const bool is_by_sides = has_rule && image->resize_rule <= SN_RESIZE_SIDES;
    const bool is_by_area = has_rule && image->resize_rule == SN_RESIZE_AREA;
    const struct {
        const char *name;
        bool is_used;
    } uses[] = {
        { "pad", uses_pad(image) },
        { "short-side", is_by_sides || image->fit == SN_FIT_SHORT_SIDE },
        { "crop-share", is_by_sides && image->fit == SN_FIT_CROP },
        { "resize", has_rule },
        { "long-side", has_rule || is_open },
        { "stride", uses_stride(image) || image->fit == SN_FIT_LETTERBOX_RECT },
        { "stretch-to-stride",
          uses_stride(image) &&
              (image->multiple > 1 || image->stride_rounding != SN_STRIDE_NEAREST) },
        { "stride-rounding", uses_stride(image) },
        { "rounding", image->rounding != SN_ROUND_DEFAULT },
        { "resize-by", has_rule },
        { "min-side", has_rule },
        { "min-area", is_by_area },
        { "max-area", is_by_area },
        { "min-size", is_open },
        { "pad-around", is_open },
        { "border", image->fit != SN_FIT_CROP_FIRST },
        { "cut-from", image->fit == SN_FIT_CROP_FIRST },
        { "align-long-axis", sn_resize_box(image).width > 0 },
        { "preset", false },
        { "recipe", false },
    };
    for (int i = 0; i < SN_COUNT_OF(uses); i++)
        if (strcmp(setting, uses[i].name) == 0)
            return uses[i].is_used;
    return true;
}

/* ---- Offering it ---- */

bool sn_preprocessing_is_complete(const sn_asked *asked)
{
    static const char *const needed[] = { "fit",   "filter", "layout", "channels",
                                          "scale", "mean",   "std" };
    for (int i = 0; i < SN_COUNT_OF(needed); i++)
        if (!sn_asked_insist(asked, needed[i]))
            return false;
    const sn_preprocess chosen = sn_asked_resolve(asked).recipe.preprocess;
    if (chosen.fit == SN_FIT_SHORT_SIDE)
        return chosen.short_side > 0 || chosen.longest_side > 0;
    return sn_fit_follows_image(chosen.fit) || sn_asked_has(asked, "size");
}

static bool has_another_fit(const sn_asked *asked, const sn_asked *offered)
{
    const sn_asked_value fit = sn_asked_get(asked, "fit");
    const char *offered_fit = sn_asked_get(offered, "fit").text;
    if (sn_asked_has(asked, "short-side") || sn_asked_has(asked, "crop-share"))
        return true;
    return fit.text && (fit.from.source == SN_SOURCE_PRESET || !offered_fit ||
                        !sn_asked_is(asked, "fit", offered_fit));
}

/* Leaves the size and the plainest rules, which suit any fit. */
static void drop_refinements(sn_asked *offered)
{
    if (sn_resize_rule_has_box(sn_asked_resolve(offered).recipe.preprocess.resize_rule))
        sn_asked_forget(offered, "resize");
    if (!sn_asked_is(offered, "rounding", "transformers"))
        sn_asked_forget(offered, "rounding");
    for (int i = 0; i < SN_COUNT_OF(refinements); i++)
        sn_asked_forget(offered, refinements[i]);
}

void sn_drop_default_refinements(sn_asked *asked)
{
    const sn_source fit = sn_asked_get(asked, "fit").from.source;
    if (fit != SN_SOURCE_MODEL && fit != SN_SOURCE_SIDE_FILE)
        return;
    for (int i = 0; i < SN_COUNT_OF(refinements); i++)
        if (sn_asked_get(asked, refinements[i]).from.source == SN_SOURCE_DEFAULT)
            sn_asked_forget(asked, refinements[i]);
}

void sn_offer_preprocessing(sn_asked *asked, const sn_preprocessing *preprocessing)
{
    sn_asked offered = preprocessing->settings;
    if (has_another_fit(asked, &offered))
        drop_refinements(&offered);
    if (sn_asked_has(asked, "filter"))
        sn_asked_forget(&offered, "resize-arithmetic");
    for (int i = 0; i < sn_setting_count(); i++)
        if (offered.items[i].text)
            sn_asked_offer(asked, preprocessing->from, sn_setting_by_index(i)->name, "%s",
                           offered.items[i].text);
}
