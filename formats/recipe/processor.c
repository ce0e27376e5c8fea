/* Hugging Face's preprocessor_config.json. What it leaves out depends on the processor's class. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "formats/recipe/setup.h"

#define HALVES "mean=0.5 std=0.5"
#define IMAGENET "mean=0.485,0.456,0.406 std=0.229,0.224,0.225"
#define CLIP "mean=0.48145466,0.4578275,0.40821073 std=0.26862954,0.26130258,0.27577711"
#define NO_STATISTICS "mean=0 std=1"
#define CONVNEXT_STRETCHES_FROM 384

enum { BILINEAR = 2, BICUBIC = 3 };

typedef struct {
    const char *name;       /* how the class's name, or the model's type, begins */
    const char *statistics; /* as settings */
    int resample;
    int size, crop_size;     /* a crop size of 0: it does not crop unless told to */
    bool size_is_short_side; /* when it is a bare number */
    bool skips_normalising;
    int long_side;
    double crop_share; /* it crops to its size, after a resize to size / share */
} processor_class;

static const processor_class classes[] = {
    { "convnext", HALVES, BICUBIC, 384, .size_is_short_side = true, .crop_share = 0.875 },
    { "resnet", HALVES, BICUBIC, 384, .size_is_short_side = true, .crop_share = 0.875 },
    { "poolformer", IMAGENET, BICUBIC, 224, .size_is_short_side = true, .crop_share = 0.9 },
    { "levit", IMAGENET, BICUBIC, 224, .size_is_short_side = true, .crop_share = 0.875 },
    { "clip", CLIP, BICUBIC, 224, 224, .size_is_short_side = true },
    { "bit", CLIP, BICUBIC, 224, 224, .size_is_short_side = true },
    { "mobilenet", HALVES, BILINEAR, 256, 224, .size_is_short_side = true },
    { "mobilevit", HALVES, BICUBIC, 224, 256, true, .skips_normalising = true },
    { "deit", HALVES, BICUBIC, 256, .crop_size = 224 },
    { "beit", HALVES, BICUBIC, .size = 224 },
    { "siglip", HALVES, BICUBIC, .size = 224 },
    { "dpt", HALVES, BICUBIC, .size = 384 },
    { "segformer", IMAGENET, BILINEAR, .size = 512 },
    { "rtdetr", IMAGENET, BILINEAR, 640, .skips_normalising = true },
    { "detr", IMAGENET, BILINEAR, 800, .size_is_short_side = true, .long_side = 1333 },
    { "conditionaldetr", IMAGENET, BILINEAR, 800, .size_is_short_side = true, .long_side = 1333 },
    { "deformabledetr", IMAGENET, BILINEAR, 800, .size_is_short_side = true, .long_side = 1333 },
    { "yolos", IMAGENET, BILINEAR, 800, .size_is_short_side = true, .long_side = 1333 },
    { "swin2sr", HALVES, BILINEAR, .skips_normalising = true },
    { "glpn", HALVES, BILINEAR, .skips_normalising = true },
    { "", HALVES, BILINEAR, .size = 224 }, /* ViT's, which many others use */
};

/* Ignores letter case and underscores. */
static bool begins_with(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++) {
        text += *text == '_';
        if (strncasecmp(text, prefix, 1) != 0)
            return false;
    }
    return true;
}

static const processor_class *find_class(const json_t *processor, const char *model_type)
{
    const char *name = json_string_value(json_object_get(processor, "image_processor_type"));
    if (!name)
        name = json_string_value(json_object_get(processor, "feature_extractor_type"));
    const processor_class *class = classes;
    while (!begins_with(name ? name : model_type, class->name))
        class ++;
    return class;
}

static bool switch_at(const json_t *object, const char *key, bool fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : fallback;
}

static double number_at(const json_t *object, const char *key, double fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : fallback;
}

/* Each is 0 where it is not given. */
typedef struct {
    double width, height, short_side, long_side, max_width, max_height;
} sizes;

static sizes read_sizes(const json_t *value, double fallback, bool is_short_side)
{
    if (json_is_object(value))
        return (sizes){ number_at(value, "width", 0),         number_at(value, "height", 0),
                        number_at(value, "shortest_edge", 0), number_at(value, "longest_edge", 0),
                        number_at(value, "max_width", 0),     number_at(value, "max_height", 0) };
    if (json_is_array(value))
        return (sizes){ .width = json_number_value(json_array_get(value, 1)),
                        .height = json_number_value(json_array_get(value, 0)) };
    const double side = json_is_number(value) ? json_number_value(value) : fallback;
    return is_short_side ? (sizes){ .short_side = side } : (sizes){ .width = side, .height = side };
}

typedef struct {
    sn_choices *choices;
    sn_origin from;
    const json_t *file;
    const processor_class *class;
} processor;

static void offer_fit(const processor *p, const char *fit, double width, double height)
{
    sn_choices_offer(p->choices, p->from, "fit", "%s", fit);
    sn_choices_offer(p->choices, p->from, "size", "%.0fx%.0f", width, height);
}

static void offer_crop(const processor *p, sizes resize, sizes crop)
{
    if (resize.width == crop.width && resize.height == crop.height) {
        offer_fit(p, "stretch", crop.width, crop.height);
        return;
    }
    offer_fit(p, "crop", crop.width, crop.height);
    /* As a share, so that it follows a change of size. */
    sn_choices_offer(p->choices, p->from, "crop-share", "%.0f/%.0f", fmin(crop.width, crop.height),
                     resize.short_side);
    sn_choices_offer(p->choices, p->from, "resize", "%.0fx%.0f", resize.width, resize.height);
}

static void offer_open_size(const processor *p, sizes size)
{
    const double long_side = number_at(p->file, "max_size", p->class->long_side);
    const bool is_bare = !json_is_object(json_object_get(p->file, "size"));
    const double divisor = number_at(p->file, "size_divisor", number_at(p->file, "pad_size", 0));
    const bool resizes = size.short_side > 0 || size.long_side > 0;
    sn_choices_offer(p->choices, p->from, "fit", resizes ? "short-side" : "none");
    sn_choices_offer(p->choices, p->from, "short-side", "%.0f", size.short_side);
    sn_choices_offer(p->choices, p->from, "long-side", "%.0f",
                     is_bare ? long_side : size.long_side);
    sn_choices_offer(p->choices, p->from, "stride", "%.0f", divisor);
}

/* Depth models keep the proportions, at a multiple of their patch. */
static void offer_proportional(const processor *p, sizes size)
{
    offer_open_size(p, (sizes){ .short_side = fmin(size.width, size.height) });
    sn_choices_offer(p->choices, p->from, "stride", "%.0f",
                     number_at(p->file, "ensure_multiple_of", 1));
    sn_choices_offer(p->choices, p->from, "stretch-to-stride", "true");
}

static void offer_geometry(const processor *p)
{
    const processor_class *class = p->class;
    sizes size =
        read_sizes(json_object_get(p->file, "size"), class->size, class->size_is_short_side);
    if (!switch_at(p->file, "do_resize", true))
        size = (sizes){ 0 };
    const sizes crop = read_sizes(json_object_get(p->file, "crop_size"),
                                  class->crop_size ? class->crop_size : class->size, false);
    const double side = size.short_side, share = number_at(p->file, "crop_pct", class->crop_share);
    const bool crops = switch_at(p->file, "do_center_crop", class->crop_size > 0);

    if (class->crop_share > 0 && side >= CONVNEXT_STRETCHES_FROM && !crops)
        offer_fit(p, "stretch", side, side);
    else if (class->crop_share > 0 && side > 0)
        offer_crop(p, (sizes){ .short_side = floor(side / share) },
                   (sizes){ .width = side, .height = side });
    else if (crops)
        offer_crop(p, size, crop);
    else if (size.width > 0 && switch_at(p->file, "keep_aspect_ratio", false))
        offer_proportional(p, size);
    else if (size.width > 0)
        offer_fit(p, "stretch", size.width, size.height);
    else if (size.max_width > 0)
        offer_fit(p, "letterbox-topleft", size.max_width, size.max_height);
    else
        offer_open_size(p, size);
    if (size.max_width > 0 || (class->long_side > 0 && switch_at(p->file, "do_pad", false)))
        sn_choices_offer(p->choices, p->from, "pad", "mean");
}

void sn_offer_numbers(sn_choices *choices, sn_origin from, const char *name, const json_t *numbers)
{
    char text[128] = "";
    size_t used = 0;
    if (json_is_number(numbers))
        snprintf(text, sizeof text, "%.9g", json_number_value(numbers));
    for (size_t i = 0; i < json_array_size(numbers) && i < 4; i++)
        used += (size_t)snprintf(text + used, sizeof text - used, "%s%.9g", i > 0 ? "," : "",
                                 json_number_value(json_array_get(numbers, i)));
    sn_choices_offer(choices, from, name, "%s", text);
}

static void offer_values(const processor *p)
{
    static const char *const filters[] = { "nearest-center", "lanczos", "bilinear",
                                           "bicubic",        "box",     "hamming" };
    const double resample = number_at(p->file, "resample", p->class->resample);
    const double factor = number_at(p->file, "rescale_factor", 1.0 / 255);
    const bool flips = strcmp(p->class->name, "mobilevit") == 0;
    if (resample >= 0 && resample < SN_COUNT_OF(filters))
        sn_choices_offer(p->choices, p->from, "filter", "%s", filters[(int)resample]);
    sn_choices_offer(p->choices, p->from, "channels",
                     switch_at(p->file, "do_flip_channel_order", flips) ? "bgr" : "rgb");
    if (!switch_at(p->file, "do_rescale", true))
        sn_choices_offer(p->choices, p->from, "scale", "1");
    else if (fabs(factor * 255 - 1) < 1e-9)
        sn_choices_offer(p->choices, p->from, "scale", "1/255");
    sn_choices_offer(p->choices, p->from, "scale", "%.9g", factor);
    if (!switch_at(p->file, "do_normalize", !p->class->skips_normalising))
        sn_choices_offer_list(p->choices, p->from, NO_STATISTICS);
    sn_offer_numbers(p->choices, p->from, "mean", json_object_get(p->file, "image_mean"));
    sn_offer_numbers(p->choices, p->from, "std", json_object_get(p->file, "image_std"));
    sn_choices_offer_list(p->choices, p->from, p->class->statistics);
}

void sn_offer_processor(sn_choices *choices, sn_origin from, const json_t *file,
                        const char *model_type)
{
    const processor p = { choices, from, file, find_class(file, model_type) };
    offer_geometry(&p);
    offer_values(&p);
    sn_choices_offer(choices, from, "rounding", "transformers");
    sn_choices_offer(choices, from, "layout", "nchw");
}
