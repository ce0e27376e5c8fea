/* Hugging Face's preprocessor_config.json, read as transformers reads it: with its Pillow backend,
 * where the class has one. */
#include "formats/recipe/processor.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"

/* Pillow's numbers for its filters. */
enum { NEAREST, LANCZOS, BILINEAR, BICUBIC, BOX, HAMMING };

/* ---- Keys ---- */

const json_t *sn_processor_value(const sn_processor *processor, const char *key)
{
    const json_t *value = json_object_get(processor->file, key);
    return value ? value : json_object_get(processor->defaults, key);
}

void sn_processor_refuse(const sn_processor *processor, const char *key)
{
    sn_preprocessing_refuse_key(processor->out, key, sn_processor_value(processor, key));
}

bool sn_processor_switch(const sn_processor *processor, const char *key)
{
    const json_t *value = sn_processor_value(processor, key);
    if (value && !json_is_boolean(value) && !json_is_null(value) && !json_is_integer(value))
        sn_processor_refuse(processor, key);
    return json_is_true(value) || json_integer_value(value) != 0;
}

double sn_processor_number(const sn_processor *processor, const char *key)
{
    const json_t *value = sn_processor_value(processor, key);
    if (value && !json_is_null(value) && (!json_is_number(value) || json_number_value(value) < 0))
        sn_processor_refuse(processor, key);
    return fmax(json_number_value(value), 0);
}

/* A switch that only some classes read. */
static bool own_switch(const sn_processor *processor, const char *key)
{
    return json_object_get(processor->defaults, key) && sn_processor_switch(processor, key);
}

static bool has_trait(const sn_processor *processor, unsigned trait)
{
    return (processor->class->traits & trait) != 0;
}

/* OWL-ViT's older files call it `rescale`. */
static const char *rescale_key(const sn_processor *processor)
{
    const bool is_old = json_object_get(processor->defaults, "rescale") &&
                        json_object_get(processor->file, "rescale");
    return is_old ? "rescale" : "do_rescale";
}

static bool rescales(const sn_processor *processor)
{
    return !has_trait(processor, SN_PROCESSOR_NEVER_RESCALES) &&
           sn_processor_switch(processor, rescale_key(processor));
}

static bool normalizes(const sn_processor *processor)
{
    return !has_trait(processor, SN_PROCESSOR_NEVER_NORMALIZES) &&
           sn_processor_switch(processor, "do_normalize");
}

/* A switch that is on and that no class has may well be a step of a later version. */
static void refuse_other_steps(const sn_processor *processor)
{
    static const char *const unplain[] = { "split_image", "do_split_image", "do_pan_and_scan",
                                           "crop_to_patches", "do_color_quantize" };
    for (int i = 0; i < SN_COUNT_OF(unplain); i++)
        if (own_switch(processor, unplain[i]))
            sn_processor_refuse(processor, unplain[i]);
    json_t *file = (json_t *)processor->file;
    for (void *at = json_object_iter(file); at; at = json_object_iter_next(file, at))
        if (json_is_true(json_object_iter_value(at)) &&
            !sn_is_processor_key(json_object_iter_key(at)))
            sn_processor_refuse(processor, json_object_iter_key(at));
}

/* ---- The filter ---- */

static const char *filter_name(const sn_processor *processor, double resample)
{
    static const char *const pillows[] = { "nearest-center", "lanczos", "bilinear",
                                           "bicubic",        "box",     "hamming" };
    if (processor->class->sizing == SN_SIZING_OWLV2)
        return "gaussian";
    if (has_trait(processor, SN_PROCESSOR_ALWAYS_LINEAR))
        resample = BILINEAR;
    if (resample > HAMMING || resample != floor(resample))
        return NULL;
    if (has_trait(processor, SN_PROCESSOR_ALIGNS_CORNERS))
        return resample == BILINEAR  ? "linear-corners"
               : resample == BICUBIC ? "cubic-corners"
                                     : NULL;
    if (!has_trait(processor, SN_PROCESSOR_NO_ANTIALIAS) || resample == NEAREST)
        return pillows[(int)resample];
    if (resample == BILINEAR)
        return has_trait(processor, SN_PROCESSOR_ROUNDS) ? "linear-float" : "linear";
    return resample == BICUBIC ? "cubic" : NULL;
}

static bool resizes_floats(const sn_processor *processor)
{
    return has_trait(processor, SN_PROCESSOR_FLOATS) ||
           (has_trait(processor, SN_PROCESSOR_RESCALES_FIRST) && rescales(processor)) ||
           (has_trait(processor, SN_PROCESSOR_NORMALIZES_FIRST) && normalizes(processor));
}

static void read_filter(const sn_processor *processor)
{
    const bool is_stated = !json_is_null(sn_processor_value(processor, "resample"));
    const double resample = is_stated ? sn_processor_number(processor, "resample") : BILINEAR;
    const char *name = filter_name(processor, resample);
    if (!name) {
        sn_processor_refuse(processor, "resample");
        return;
    }
    sn_preprocessing_set(processor->out, "filter", "%s", name);
    if (has_trait(processor, SN_PROCESSOR_ROUNDS) && strcmp(name, "nearest-center") != 0)
        return;
    if (resizes_floats(processor))
        sn_preprocessing_set(processor->out, "resize-arithmetic", "float");
    else if (processor->class->sizing == SN_SIZING_OWLV2)
        sn_processor_refuse(processor, rescale_key(processor)); /* it would blur in bytes */
    else if (has_trait(processor, SN_PROCESSOR_TORCH | SN_PROCESSOR_ALIGNS_CORNERS))
        sn_preprocessing_set(processor->out, "resize-arithmetic", "torch");
}

/* ---- Values ---- */

typedef struct {
    double numbers[4];
    int count;
} statistic;

static statistic read_statistic(const sn_processor *processor, const char *key)
{
    const json_t *value = sn_processor_value(processor, key);
    if (json_is_null(value))
        value = json_object_get(processor->defaults, key);
    statistic found = { 0 };
    found.count = sn_read_channel_numbers(value, found.numbers);
    if (found.count == 0)
        sn_processor_refuse(processor, key);
    return found;
}

static void set_statistic(const sn_processor *processor, const char *name, statistic values,
                          bool is_reversed)
{
    if (is_reversed && values.count == 3)
        values = (statistic){ { values.numbers[2], values.numbers[1], values.numbers[0] }, 3 };
    sn_preprocessing_set_numbers(processor->out, name, values.numbers, values.count);
}

static void read_scale(const sn_processor *processor)
{
    const double factor =
        rescales(processor) ? sn_processor_number(processor, "rescale_factor") : 1;
    if (factor == 0)
        sn_processor_refuse(processor, "rescale_factor");
    else if (fabs(factor * 255 - 1) < 1e-9)
        sn_preprocessing_set(processor->out, "scale", "1/255");
    else
        sn_preprocessing_set(processor->out, "scale", "%.9g", factor);
}

static void read_values(const sn_processor *processor)
{
    statistic mean = { { 0 }, 1 }, deviation = { { 1, 1, 1, 1 }, 1 };
    if (normalizes(processor)) {
        mean = read_statistic(processor, "image_mean");
        deviation = read_statistic(processor, "image_std");
    }
    /* EfficientNet may take 1 away before it normalises, and divide once more afterwards. */
    if (own_switch(processor, "rescale_offset") && rescales(processor))
        for (int i = 0; i < mean.count; i++)
            mean.numbers[i] += 1;
    if (own_switch(processor, "include_top")) {
        const statistic again = read_statistic(processor, "image_std");
        deviation.count = again.count;
        for (int i = 0; i < again.count; i++)
            deviation.numbers[i] *= again.numbers[i];
    }

    const bool flips_last = has_trait(processor, SN_PROCESSOR_BGR_LAST) ||
                            own_switch(processor, "do_flip_channel_order");
    const bool is_bgr = flips_last || has_trait(processor, SN_PROCESSOR_BGR_FIRST);
    const bool is_gray = own_switch(processor, "do_grayscale");
    sn_preprocessing_set(processor->out, "channels", is_gray ? "gray-rgb" : is_bgr ? "bgr" : "rgb");
    read_scale(processor);
    set_statistic(processor, "mean", mean, flips_last);
    set_statistic(processor, "std", deviation, flips_last);
}

/* ---- The class ---- */

static const char *class_name(const json_t *file, const json_t *config)
{
    const char *name = json_string_value(json_object_get(file, "image_processor_type"));
    if (!name)
        name = json_string_value(json_object_get(file, "feature_extractor_type"));
    return name ? name : json_string_value(json_object_get(config, "image_processor_type"));
}

static const sn_processor_class *find_class(sn_preprocessing *out, const json_t *file,
                                            const json_t *config)
{
    const char *name = class_name(file, config);
    const char *model_type = json_string_value(json_object_get(config, "model_type"));
    const json_t *own_code = json_object_get(file, "auto_map");
    const sn_processor_class *class = NULL;
    if (name) {
        class = sn_find_processor_class(name);
        if (!class)
            sn_preprocessing_refuse(out, "the image processor %.100s", name);
    }
    if (json_object_get(own_code, "AutoImageProcessor") ||
        json_object_get(own_code, "AutoFeatureExtractor"))
        sn_preprocessing_refuse_key(out, "auto_map", own_code);
    if (name)
        return class;
    if (model_type) {
        class = sn_processor_class_for(model_type);
        if (!class)
            sn_preprocessing_refuse(out, "the image processor of the model type %.100s",
                                    model_type);
        return class;
    }
    /* Nothing says whose keys these are, so the commonest reading is announced as a guess. */
    out->from = SN_FROM_GUESS;
    return sn_processor_class_for("vit");
}

static json_t *defaults_of(const sn_processor_class *class)
{
    char text[1024];
    snprintf(text, sizeof text,
             "{'resample':2,'rescale_factor':0.00392156862745098,'default_to_square':true,"
             "'do_resize':true,%s'do_rescale':true}",
             class->defaults);
    for (char *at = text; (at = strchr(at, '\'')); at++)
        *at = '"';
    return json_loads(text, 0, NULL);
}

void sn_read_processor(sn_preprocessing *out, const json_t *file, const json_t *config)
{
    /* transformers' wrapper of timm saves timm's own description. */
    const json_t *timm = json_object_get(file, "data_config");
    if (json_is_object(timm) && json_object_get(timm, "input_size")) {
        sn_read_timm(out, timm, NULL);
        return;
    }
    sn_processor processor = { .class = find_class(out, file, config), .file = file, .out = out };
    if (!processor.class)
        return;
    processor.defaults = defaults_of(processor.class);
    if (!processor.defaults) {
        out->settings.arena->failed = true;
        return;
    }
    refuse_other_steps(&processor);
    read_filter(&processor);
    read_values(&processor);
    sn_read_processor_sizes(&processor);
    sn_preprocessing_set(out, "layout", "nchw");
    json_decref(processor.defaults);
    if (out->refusal && out->from.source != SN_SOURCE_GUESS)
        out->refusal = sn_arena_format(out->settings.arena, "%sImageProcessor with %s",
                                       processor.class->name, out->refusal);
}
