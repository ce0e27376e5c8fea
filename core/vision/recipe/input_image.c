/* Settling how an image becomes one input's tensor. */
#include <string.h>

#include "core/vision/image/placement.h"
#include "core/vision/recipe/setup.h"
#include "core/vision/task/inputs.h"

static const char *const statistics[] = { "scale", "mean", "std" };

/* How much a size looks like a count of channels. */
static int channel_likeness(int64_t size)
{
    return size == 3 ? 4 : size == 1 ? 3 : size == 4 ? 2 : size < 0 ? 1 : 0;
}

static int likeness_first(const sn_port *port)
{
    return port->rank >= 3 ? channel_likeness(port->dims[port->rank - 3]) : 1;
}

static int likeness_last(const sn_port *port)
{
    return port->rank >= 3 ? channel_likeness(port->dims[port->rank - 1]) : 0;
}

/* 0 if the input is no image; else higher the more it looks like one. */
static int image_likeness(const sn_port *port)
{
    const bool is_number = sn_type_is_float(port->type) || sn_type_is_integer(port->type);
    const int channels = (int)sn_max(likeness_first(port), likeness_last(port));
    if (!is_number || port->is_sequence || port->has_default)
        return 0;
    if (port->rank == 4)
        return channels > 0 ? 3 : 0;
    if (port->rank == 3 && port->type != SN_INT64 && port->dims[1] != 1)
        return channels > 1 || port->dims[0] < 0 ? 2 : 0;
    return port->rank < 0 ? 1 : 0;
}

const sn_port *sn_find_image_input(const sn_model *model)
{
    const sn_model_info *info = sn_model_describe(model);
    const sn_port *best = NULL;
    for (int i = 0; i < info->input_count; i++)
        if (image_likeness(&info->inputs[i]) > (best ? image_likeness(best) : 0))
            best = &info->inputs[i];
    return best;
}

typedef struct {
    sn_asked *asked;
    const sn_setup *setup;
    const sn_port *input;
    bool is_strict;
    sn_error *error;
} fitting;

/* Drops a choice that the input rules out, or says that the user must. */
static sn_status overrule(const fitting *fit, const char *name)
{
    if (fit->is_strict && sn_asked_insist(fit->asked, name)) {
        const sn_asked_value choice = sn_asked_get(fit->asked, name);
        const bool is_flag = choice.from.source == SN_SOURCE_FLAG;
        return sn_fail(fit->error, SN_BAD_ARGUMENT,
                       "--%s %s%s%s does not fit the model, whose input \"%s\" is %s", name,
                       choice.text, is_flag ? "" : " from ", is_flag ? "" : choice.from.words,
                       fit->input->name, sn_dims_text(fit->input->rank, fit->input->dims).text);
    }
    sn_asked_forget(fit->asked, name);
    return SN_OK;
}

static sn_status obey_layout(const fitting *fit)
{
    const int first = likeness_first(fit->input), last = likeness_last(fit->input);
    const bool is_certain = fit->input->rank == 4 && (first == 0 || last == 0);
    const char *layout = last > first ? "nhwc" : "nchw";
    sn_status status = SN_OK;
    if (is_certain && !sn_asked_is(fit->asked, "layout", layout))
        status = overrule(fit, "layout");
    const bool is_clear = is_certain || (sn_min(first, last) == 1 && first != last);
    sn_asked_offer(fit->asked, is_clear ? SN_FROM_SHAPE : SN_FROM_GUESS, "layout", "%s", layout);
    return status;
}

static sn_status obey_channels(const fitting *fit, sn_image_axes *axes)
{
    const sn_port *input = fit->input;
    const sn_preprocess chosen = sn_asked_resolve(fit->asked).recipe.preprocess;
    /* With three axes and none that counts channels, it is a batch of grey images. */
    const int side = chosen.layout == SN_IMAGE_NHWC ? likeness_last(input) : likeness_first(input);
    const bool lacks_channels = input->rank == 2 || (input->rank == 3 && side <= 1);
    if (!sn_find_image_axes(input, chosen.layout, lacks_channels ? 1 : 3, axes) ||
        channel_likeness(sn_axis_size(input, axes->channel)) == 0 || input->is_sequence)
        return sn_fail(fit->error, SN_BAD_ARGUMENT,
                       "input \"%s\" is %s, which is not the shape of an image", input->name,
                       sn_dims_text(input->rank, input->dims).text);
    const int64_t count = sn_axis_size(input, axes->channel);
    if (count < 0 || count == sn_channels_count(chosen.channels))
        return SN_OK;
    const sn_status status = overrule(fit, "channels");
    /* ML-Agents makes its grey observations from the plain mean. */
    const char *gray = fit->setup->is_policy ? "gray-mean" : "gray";
    if (count != 3)
        sn_asked_offer(fit->asked, SN_FROM_SHAPE, "channels", "%s", count == 1 ? gray : "rgba");
    return status;
}

static sn_status obey_size(const fitting *fit, int64_t width, int64_t height)
{
    const sn_preprocess chosen = sn_asked_resolve(fit->asked).recipe.preprocess;
    const bool agrees =
        (width < 0 || width == chosen.width) && (height < 0 || height == chosen.height);
    if (agrees)
        return SN_OK;
    const sn_status status = overrule(fit, "size");
    sn_asked_offer(fit->asked, SN_FROM_SHAPE, "size", "%lldx%lld", (long long)sn_max(width, 0),
                   (long long)sn_max(height, 0));
    return status;
}

/* A fit that sizes the tensor by the image gives way to a size that is fixed or asked for. */
static sn_status obey_fit(const fitting *fit, int64_t width, int64_t height)
{
    sn_asked *asked = fit->asked;
    const sn_asked_value choice = sn_asked_get(asked, "fit");
    const sn_preprocess image = sn_asked_resolve(asked).recipe.preprocess;
    const sn_fit chosen = image.fit;
    /* A reader of text fixes the height alone, which a line has whatever the image. */
    const bool has_height = chosen == SN_FIT_RESIZE && image.resize_rule == SN_RESIZE_LINE &&
                            image.resize_height == height;
    const bool is_fixed = width >= 0 || (height >= 0 && !has_height);
    if (chosen == SN_FIT_LETTERBOX_RECT && is_fixed) {
        sn_asked_forget(asked, "fit");
        sn_asked_offer(asked, choice.from, "fit", "letterbox");
    } else if ((chosen == SN_FIT_SHORT_SIDE || chosen == SN_FIT_RESIZE) && is_fixed &&
               sn_asked_insist(asked, "fit")) {
        return overrule(fit, "fit");
    } else if (sn_fit_follows_image(chosen) && choice.from.source != SN_SOURCE_FLAG &&
               (is_fixed || sn_asked_insist(asked, "size"))) {
        sn_asked_forget(asked, "fit");
        sn_asked_offer(asked, SN_FROM_GUESS, "fit", "stretch");
    }
    return SN_OK;
}

/* What the graph does to its input is not done to the image as well, unless the user asks. */
static void obey_graph(const fitting *fit)
{
    const char *settings = sn_input_range_settings(fit->setup->model, fit->input);
    if (!settings || sn_has_statistics_from(fit->asked, SN_SOURCE_RECIPE))
        return;
    for (int i = 0; i < SN_COUNT_OF(statistics); i++)
        sn_asked_forget(fit->asked, statistics[i]);
    sn_asked_offer_list(fit->asked, (sn_origin){ SN_SOURCE_MODEL, "the model's graph" }, settings);
}

bool sn_has_statistics_from(const sn_asked *asked, sn_source weakest)
{
    for (int i = 0; i < SN_COUNT_OF(statistics); i++)
        if (sn_asked_get(asked, statistics[i]).from.source >= weakest)
            return true;
    return false;
}

sn_status sn_obey_input(sn_asked *asked, const sn_setup *setup, const sn_port *input,
                        bool is_strict, sn_error *error)
{
    const fitting fit = { asked, setup, input, is_strict, error };
    sn_image_axes axes = { 0 };
    sn_status status = obey_layout(&fit);
    if (status == SN_OK)
        status = obey_channels(&fit, &axes);
    if (status != SN_OK)
        return status;
    const int64_t width = sn_axis_size(input, axes.width),
                  height = sn_axis_size(input, axes.height);
    status = obey_size(&fit, width, height);
    if (status == SN_OK)
        status = obey_fit(&fit, width, height);
    if (sn_type_is_float(input->type)) {
        obey_graph(&fit);
        return status;
    }
    /* An integer input takes the pixels as they are, and normalises them in the graph. */
    for (int i = 0; i < SN_COUNT_OF(statistics); i++)
        if (!sn_asked_insist(asked, statistics[i]))
            sn_asked_forget(asked, statistics[i]);
    sn_asked_offer(asked, SN_FROM_SHAPE, "scale", "1");
    if (input->type == SN_INT8)
        sn_asked_offer(asked, SN_FROM_GUESS, "mean", "128");
    return status;
}

void sn_guess_image(sn_asked *asked, const sn_port *input, const char *preset)
{
    /* A side file leaves nothing to guess. */
    const sn_origin fit = sn_asked_get(asked, "fit").from;
    if (fit.source == SN_SOURCE_SIDE_FILE) {
        if (sn_asked_get(asked, "stride").from.source == SN_SOURCE_GUESS) {
            sn_asked_forget(asked, "stride");
            sn_asked_offer(asked, fit, "stride", "1");
        }
        return;
    }
    sn_asked guessed = *asked;
    sn_asked_offer_list(&guessed, SN_FROM_GUESS, sn_preset_settings(preset));
    /* The three only make sense together, so a guess never completes what someone else began. */
    bool has_statistics = !sn_type_is_float(input->type);
    for (int i = 0; i < SN_COUNT_OF(statistics); i++)
        has_statistics |= sn_asked_has(asked, statistics[i]);
    for (int i = 0; has_statistics && i < SN_COUNT_OF(statistics); i++)
        if (!sn_asked_has(asked, statistics[i]))
            sn_asked_forget(&guessed, statistics[i]);
    for (int i = 0; sn_setting_group_of(i) == SN_SETTING_IMAGE; i++)
        asked->items[i] = guessed.items[i];
}

static int count_numbers(const char *text)
{
    int count = 1;
    for (; text && *text; text++)
        count += *text == ',';
    return count;
}

static sn_status check_statistics(const fitting *fit, int channels)
{
    sn_status status = SN_OK;
    for (int i = 0; status == SN_OK && i < SN_COUNT_OF(statistics); i++) {
        const sn_asked_value choice = sn_asked_get(fit->asked, statistics[i]);
        if (count_numbers(choice.text) <= channels)
            continue;
        status = overrule(fit, statistics[i]);
        sn_asked_offer(fit->asked, choice.from, statistics[i], "%.*s",
                       (int)strcspn(choice.text, ","), choice.text);
    }
    return status;
}

static sn_status check_resize_rule(const fitting *fit)
{
    const sn_preprocess image = sn_asked_resolve(fit->asked).recipe.preprocess;
    if (image.resize_width > 0)
        return SN_OK;
    if (sn_resize_rule_has_box(image.resize_rule))
        return sn_fail(fit->error, SN_BAD_ARGUMENT,
                       "--fit resize --resize-by %s needs its box as --resize WxH",
                       sn_asked_get(fit->asked, "resize-by").text);
    if (image.resize_rule <= SN_RESIZE_SIDES && image.short_side == 0 && image.longest_side == 0)
        return sn_fail(fit->error, SN_BAD_ARGUMENT,
                       "--fit resize needs --resize-by, --resize, --short-side or --long-side");
    return SN_OK;
}

/* With no size from anywhere, the image keeps its own unless the user wants a fit. */
static sn_status settle_open_size(const fitting *fit)
{
    sn_asked *asked = fit->asked;
    if (sn_asked_is(asked, "fit", "short-side")) {
        if (sn_asked_has(asked, "short-side") || sn_asked_has(asked, "long-side"))
            return SN_OK;
        return sn_fail(fit->error, SN_BAD_ARGUMENT,
                       "--fit short-side needs --short-side or --long-side");
    }
    if (sn_asked_is(asked, "fit", "resize"))
        return check_resize_rule(fit);
    if (sn_asked_has(asked, "size") || sn_asked_is(asked, "fit", "none"))
        return SN_OK;
    if (sn_asked_insist(asked, "fit") && !sn_asked_is(asked, "fit", "stretch"))
        return sn_fail(fit->error, SN_BAD_ARGUMENT,
                       "input \"%s\" takes any size, so --fit %s needs --size WxH",
                       fit->input->name, sn_asked_get(asked, "fit").text);
    sn_asked_forget(asked, "fit");
    sn_asked_offer(asked, SN_FROM_GUESS, "fit", "none");
    return SN_OK;
}

static sn_status check_page_steps(const fitting *fit, const sn_recipe *recipe)
{
    const sn_preprocess *image = &recipe->preprocess;
    if (image->trim_margins && sn_fit_follows_image(image->fit))
        return sn_fail(fit->error, SN_BAD_ARGUMENT,
                       "--trim-margins needs a --size, and a --fit that fills it");
    const bool gives_places = recipe->task != SN_TASK_RAW && recipe->task != SN_TASK_CLASSIFY &&
                              recipe->task != SN_TASK_TEXT && recipe->task != SN_TASK_EMBED;
    if (gives_places && (image->trim_margins || image->align_long_axis))
        return sn_fail(fit->error, SN_BAD_ARGUMENT,
                       "after --%s, nothing can be placed in the image again; give --task raw",
                       image->trim_margins ? "trim-margins" : "align-long-axis");
    return SN_OK;
}

sn_status sn_settle_image(sn_asked *asked, const sn_setup *setup, const sn_port *input,
                          bool is_strict, sn_preprocess *out, sn_error *error)
{
    const fitting fit = { asked, setup, input, is_strict, error };
    sn_status status = sn_obey_input(asked, setup, input, is_strict, error);
    if (status == SN_OK)
        status = settle_open_size(&fit);
    const sn_preprocess draft = sn_asked_resolve(asked).recipe.preprocess;
    if (status == SN_OK)
        status = check_statistics(&fit, sn_channels_count(draft.channels));
    if (draft.fit == SN_FIT_LETTERBOX || draft.fit == SN_FIT_LETTERBOX_TOPLEFT ||
        draft.fit == SN_FIT_LETTERBOX_RECT)
        sn_asked_offer(asked, SN_FROM_DEFAULT, "pad", "114");
    if (sn_fit_follows_image(draft.fit))
        sn_asked_forget(asked, "size");
    const bool has_rule = sn_fit_has_rule(draft.fit) && draft.resize_rule != SN_RESIZE_DEFAULT;
    if (!sn_fit_follows_image(draft.fit) && !has_rule && !sn_asked_insist(asked, "long-side"))
        sn_asked_forget(asked, "long-side");

    const sn_resolved resolved = sn_asked_resolve(asked);
    *out = resolved.recipe.preprocess;
    if (out->fit == SN_FIT_CROP && resolved.crop_share > 0 && resolved.crop_share != 1)
        out->short_side =
            (int)((double)sn_min(out->width, out->height) / resolved.crop_share + 1e-6);
    return status == SN_OK && is_strict ? check_page_steps(&fit, &resolved.recipe) : status;
}
