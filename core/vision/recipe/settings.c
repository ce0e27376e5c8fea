#include "core/vision/recipe/settings.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"

#define IN_RECIPE(field) offsetof(sn_resolved, recipe.field)
#define IN_IMAGE(field) offsetof(sn_resolved, recipe.preprocess.field)
#define IN_DECODING(field) offsetof(sn_resolved, decoding.field)
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define MAX_SIDE 65536

/* Those up to "task" are about the image, those up to "region" about the outputs, and the rest
 * about a later stage. */
static const sn_setting settings[] = {
    { "preset", "NAME", "the settings of a family of models", .kind = SN_KIND_PRESET },
    { "recipe", "FILE", "settings from a file, or `none` to ignore the one beside the model",
      .kind = SN_KIND_TEXT },
    { "size", "WxH", "the tensor's size; a side of 0 follows the image's proportions", SN_KIND_PAIR,
      IN_IMAGE(width), .high = MAX_SIDE },
    { "fit", "HOW",
      "stretch, letterbox, letterbox-topleft, letterbox-rect, crop, crop-first, short-side, "
      "resize, pad or none",
      SN_KIND_CHOICE, IN_IMAGE(fit), "stretch",
      .choices = WORDS("stretch", "letterbox", "letterbox-topleft", "letterbox-rect", "crop",
                       "none", "short-side", "crop-first", "resize", "pad") },
    { "pad", "LEVEL",
      "the padding: a level, R,G,B, `mean` or `mirror` (114 in a letterbox, else 0)", SN_KIND_PAD,
      IN_IMAGE(pad), "0", .high = 255 },
    { "short-side", "N", "resize the short side to this before a crop", SN_KIND_INTEGER,
      IN_IMAGE(short_side), .low = 1, .high = MAX_SIDE },
    { "crop-share", "X", "in place of --short-side, the crop's share of the short side",
      SN_KIND_SHARE, offsetof(sn_resolved, crop_share), .low = 0.1, .high = 4 },
    { "resize", "WxH", "stretch to this before a crop; with --resize-by, the rule's box",
      SN_KIND_PAIR, IN_IMAGE(resize_width), .low = 1, .high = MAX_SIDE },
    { "resize-by", "RULE",
      "with --fit crop, pad or resize: sides, none, inside, cover, shrink, enlarge, "
      "nearest-scale, area, line, thumbnail or thumbnail-bicubic",
      SN_KIND_CHOICE, IN_IMAGE(resize_rule),
      .choices = WORDS("auto", "sides", "none", "inside", "cover", "shrink", "enlarge",
                       "nearest-scale", "area", "line", "thumbnail", "thumbnail-bicubic") },
    { "long-side", "N", "a cap on the long side of the resized image", SN_KIND_INTEGER,
      IN_IMAGE(longest_side), .low = 1, .high = MAX_SIDE },
    { "min-side", "N", "with --fit crop, pad or resize, stretch a shorter side to this",
      SN_KIND_INTEGER, IN_IMAGE(min_side), .low = 1, .high = MAX_SIDE },
    { "min-area", "N", "with --resize-by area, the fewest pixels", SN_KIND_INTEGER,
      IN_IMAGE(min_area), .low = 1, .high = INT32_MAX },
    { "max-area", "N", "with --resize-by area, the most pixels", SN_KIND_INTEGER,
      IN_IMAGE(max_area), .low = 1, .high = INT32_MAX },
    { "stride", "N", "pad an open size to a multiple of this", SN_KIND_INTEGER, IN_IMAGE(multiple),
      .low = 1, .high = 1024 },
    { "stretch-to-stride", NULL, "resize to a multiple instead of padding", SN_KIND_SWITCH,
      IN_IMAGE(resize_to_multiple), .fallback = "false" },
    { "stride-rounding", "WAY", "to which multiple of --stride: nearest, down, up or next",
      SN_KIND_CHOICE, IN_IMAGE(stride_rounding),
      .choices = WORDS("nearest", "down", "up", "next") },
    { "min-size", "WxH", "pad an open size to at least this", SN_KIND_PAIR, IN_IMAGE(min_width),
      .low = 1, .high = MAX_SIDE },
    { "pad-around", NULL, "pad an open size on all sides, not on the right and below",
      SN_KIND_SWITCH, .offset = IN_IMAGE(pad_around) },
    { "border", "KIND", "added before the resize: none, square, square-topleft or reflect",
      SN_KIND_CHOICE, IN_IMAGE(border),
      .choices = WORDS("none", "square", "square-topleft", "reflect") },
    { "cut-from", "WxH", "with --fit crop-first, keep the size's share of this", SN_KIND_PAIR,
      IN_IMAGE(cut_from_width), .low = 1, .high = MAX_SIDE },
    { "trim-margins", NULL, "first cut a page down to the box around its dark pixels",
      SN_KIND_SWITCH, .offset = IN_IMAGE(trim_margins) },
    { "align-long-axis", NULL, "first turn an image that lies across the size or --resize",
      SN_KIND_SWITCH, .offset = IN_IMAGE(align_long_axis) },
    { "rounding", "WHOSE",
      "sizes and offsets as in: default, yolox, transformers, transformers-torch, timm, sam, "
      "paddle, pixtral, aria or yolos",
      SN_KIND_CHOICE, IN_IMAGE(rounding), "default",
      .choices = WORDS("default", "yolox", "transformers", "transformers-torch", "timm", "sam",
                       "paddle", "pixtral", "aria", "yolos") },
    { "filter", "NAME",
      "OpenCV's linear, linear-float, nearest or area; Pillow's bilinear, bicubic, lanczos, box, "
      "hamming or nearest-center; cubic, linear-corners, cubic-corners or gaussian",
      SN_KIND_CHOICE, IN_IMAGE(filter), "linear",
      .choices = WORDS("linear", "nearest", "area", "bilinear", "bicubic", "lanczos", "box",
                       "hamming", "nearest-center", "linear-float", "cubic", "linear-corners",
                       "cubic-corners", "gaussian") },
    { "resize-arithmetic", "KIND", "default (the filter's own), float, or torch (PyTorch's bytes)",
      SN_KIND_CHOICE, IN_IMAGE(arithmetic), .choices = WORDS("default", "float", "torch") },
    { "layout", "ORDER", "nchw or nhwc", SN_KIND_CHOICE, IN_IMAGE(layout), "nchw",
      .choices = WORDS("nchw", "nhwc") },
    { "channels", "ORDER", "rgb, bgr, rgba, bgra, gray, gray-mean or gray-rgb", SN_KIND_CHOICE,
      IN_IMAGE(channels), "rgb",
      .choices = WORDS("rgb", "bgr", "gray", "rgba", "bgra", "gray-mean", "gray-rgb") },
    { "scale", "X", "value = (pixel * scale - mean) / std (1/255 for a float input)",
      SN_KIND_NUMBER, IN_IMAGE(scale), "1/255", -FLT_MAX, .high = FLT_MAX },
    { "mean", "A,B,C", "subtracted after scaling, in the tensor's channel order", SN_KIND_CHANNELS,
      IN_IMAGE(mean), "0", -FLT_MAX, .high = FLT_MAX },
    { "std", "A,B,C", "the divisor after the mean is subtracted", SN_KIND_CHANNELS, IN_IMAGE(std),
      "1", -FLT_MAX, .high = FLT_MAX },
    { "alpha", "HOW", "what lies under transparency: auto, drop, white, black or R,G,B",
      SN_KIND_ALPHA, IN_DECODING(alpha), "auto", .high = 255 },
    { "orientation", "HOW", "apply or ignore the rotation in an image's EXIF data", SN_KIND_CHOICE,
      IN_DECODING(orientation), "apply", .choices = WORDS("apply", "ignore") },
    { "color-profile", "HOW", "apply an image's colour profile, which gives sRGB, or ignore it",
      SN_KIND_CHOICE, IN_DECODING(color_profile), "apply", .choices = WORDS("apply", "ignore") },
    { "bit-depth", "BITS", "of deep samples, keep: 8, full, or auto (full for a float input)",
      SN_KIND_CHOICE, offsetof(sn_resolved, bit_depth), "auto",
      .choices = WORDS("auto", "8", "full") },
    { "sample-range", "LOW,HIGH", "the samples that are black and white, in images of over 8 bits",
      SN_KIND_RANGE, IN_DECODING(sample_range), .low = -FLT_MAX, .high = FLT_MAX },
    { "bands", "A,B,C", "the bands of a TIFF to read as grey, RGB or RGBA, counted from 1",
      SN_KIND_BANDS, IN_DECODING(bands), .low = 1, .high = UINT16_MAX },

    { "task", "TASK", "auto, raw, classify, detect, segment, pose, obb, image, text or embed",
      SN_KIND_CHOICE, IN_RECIPE(task),
      .choices =
          WORDS("raw", "classify", "detect", "segment", "pose", "obb", "image", "text", "embed") },
    { "head", "NAME", "the layout of the outputs", .kind = SN_KIND_HEAD },
    { "read-output", "NAME", "the output to read, of a model that has several",
      .kind = SN_KIND_TEXT },
    { "labels", "FILE", "class names: imagenet, coco, voc, or a file of lines, JSON, CSV or YAML",
      .kind = SN_KIND_TEXT },
    { "loose-labels", NULL, "use the labels in their order, even if they do not fit the classes",
      SN_KIND_SWITCH, .offset = IN_RECIPE(loose_labels) },
    { "activation", "NAME", "for the scores: auto, none, softmax or sigmoid", SN_KIND_CHOICE,
      IN_RECIPE(activation), "auto", .choices = WORDS("auto", "none", "softmax", "sigmoid") },
    { "force-activation", NULL, "apply the activation even to scores that have had one",
      SN_KIND_SWITCH, .offset = IN_RECIPE(force_activation) },
    { "top", "K", "how many classes to report (5)", SN_KIND_INTEGER, IN_RECIPE(top), "5", 1,
      .high = INT32_MAX },
    { "conf", "X", "keep what scores above this (for objects 0.25, or the head's or preset's)",
      SN_KIND_NUMBER, IN_RECIPE(conf), "0.25", .high = 1 },
    { "iou", "X", "drop a box that overlaps a better one by more than this (0.45, or the head's)",
      SN_KIND_NUMBER, IN_RECIPE(iou), "0.45", .high = 1 },
    { "max-det", "N", "the most objects in one image (no limit)", SN_KIND_INTEGER,
      IN_RECIPE(max_detections), .low = 1, .high = INT32_MAX },
    { "classes", "A,B", "keep only these classes, by name or number", .kind = SN_KIND_TEXT },
    { "agnostic", NULL, "let boxes of different classes suppress each other", SN_KIND_SWITCH,
      IN_RECIPE(agnostic), .fallback = "false" },
    { "multi-label", NULL, "let one box be found as several classes", SN_KIND_SWITCH,
      IN_RECIPE(multi_label), .fallback = "false" },
    { "nms", NULL, "suppress overlaps even if the model's boxes are final", SN_KIND_SWITCH,
      IN_RECIPE(nms), .fallback = "false" },
    { "keypoints", "NxD", "points for each object, and 2 or 3 values for each, such as 17x3",
      SN_KIND_PAIR, IN_RECIPE(keypoint_count), .low = 1, .high = 100000 },
    { "columns", "ORDER", "of the rows head: auto, or an order such as class-score-box",
      SN_KIND_CHOICE, IN_RECIPE(columns),
      .choices = WORDS("auto", "box-score-class", "box-class-score", "class-score-box",
                       "class-box-score", "score-class-box", "score-box-class") },
    { "box-order", "ORDER", "auto, xyxy, yxyx, xywh or cxcywh, for heads that leave it open",
      SN_KIND_CHOICE, IN_RECIPE(box_order), "xyxy",
      .choices = WORDS("xyxy", "yxyx", "xywh", "cxcywh", "auto") },
    { "box-units", "UNITS", "auto, pixels or fractions", SN_KIND_CHOICE, IN_RECIPE(box_units),
      "pixels", .choices = WORDS("auto", "pixels", "fractions") },
    { "background", "WHICH", "the score that is no class, or CTC's blank: none, first or last",
      SN_KIND_CHOICE, IN_RECIPE(background), "none", .choices = WORDS("none", "first", "last") },
    { "text-order", "ORDER", "of right-to-left text: reading, or visual as the model gives it",
      SN_KIND_CHOICE, IN_RECIPE(text_order), .choices = WORDS("reading", "visual") },
    { "output-range", "RANGE", "of an output image: unit, signed, byte, input or stretch",
      SN_KIND_CHOICE, IN_RECIPE(output_range), "unit",
      .choices = WORDS("unit", "signed", "byte", "input", "stretch") },
    { "original-size", NULL, "resize an output image to the one that was given", SN_KIND_SWITCH,
      IN_RECIPE(output_at_input_size), .fallback = "false" },
    { "output-border", "N", "pixels on each side of the input that an output map leaves out",
      SN_KIND_INTEGER, IN_RECIPE(output_border), .high = MAX_SIDE },
    { "tile", "WxH", "run on tiles of this size, for small objects in large images", SN_KIND_PAIR,
      IN_RECIPE(tile_width), .low = 1, .high = MAX_SIDE },
    { "tile-overlap", "X", "the share of a tile that its neighbour covers too (0.2)",
      SN_KIND_NUMBER, IN_RECIPE(tile_overlap), "0.2", .high = 0.95 },

    { "region", "SHAPE", "what is cut for each detection: box, square, rectified or aligned",
      SN_KIND_CHOICE, IN_RECIPE(region),
      .choices = WORDS("box", "square", "rectified", "aligned") },
    { "margin", "X", "add this share of the region's size on each side", SN_KIND_NUMBER,
      IN_RECIPE(margin), .low = -0.45, .high = 10 },
    { "on-classes", "A,B", "run only on the detections of these classes", .kind = SN_KIND_TEXT },
    { "prompts", "LIST", "for SAM: each X,Y or X1,Y1,X2,Y2, with semicolons between them",
      .kind = SN_KIND_TEXT },
};

_Static_assert(SN_COUNT_OF(settings) <= SN_MAX_SETTINGS, "raise SN_MAX_SETTINGS");

int sn_setting_count(void)
{
    return SN_COUNT_OF(settings);
}

const sn_setting *sn_setting_by_index(int index)
{
    return &settings[index];
}

int sn_setting_find(const char *name)
{
    for (int i = 0; i < SN_COUNT_OF(settings); i++)
        if (strcmp(settings[i].name, name) == 0)
            return i;
    return -1;
}

sn_setting_group sn_setting_group_of(int index)
{
    if (index >= sn_setting_find("region"))
        return SN_SETTING_REGION;
    return index < sn_setting_find("task") ? SN_SETTING_IMAGE : SN_SETTING_OUTPUTS;
}

bool sn_setting_at(int index, sn_setting_info *out)
{
    if (index < 0 || index >= SN_COUNT_OF(settings))
        return false;
    const sn_setting *setting = &settings[index];
    *out = (sn_setting_info){ setting->name, setting->argument, setting->help,
                              sn_setting_group_of(index) };
    return true;
}

sn_status sn_settings_create(sn_settings **out, sn_error *error)
{
    *out = calloc(1, sizeof **out);
    return *out ? SN_OK : sn_fail_no_memory(error);
}

void sn_settings_destroy(sn_settings *given)
{
    if (!given)
        return;
    for (int i = 0; i < given->stage_count; i++)
        sn_settings_destroy(given->stages[i].settings);
    sn_arena_clear(&given->arena);
    free(given);
}

sn_status sn_settings_set(sn_settings *given, const char *name, const char *value, sn_error *error)
{
    const int index = sn_setting_find(name);
    if (index < 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "there is no setting --%s", name);
    if (!value && settings[index].argument)
        return sn_fail(error, SN_BAD_ARGUMENT, "--%s needs a value", name);
    value = value ? value : "true";
    sn_resolved unused;
    const sn_status status = sn_setting_parse(&settings[index], value, &unused, error);
    if (status != SN_OK)
        return status;
    const char *copy = sn_arena_text(&given->arena, value, strlen(value));
    if (!copy)
        return sn_fail_no_memory(error);
    given->values[index] = copy;
    return SN_OK;
}

const char *sn_settings_get(const sn_settings *given, const char *name)
{
    const int index = sn_setting_find(name);
    return given && index >= 0 ? given->values[index] : NULL;
}

static const char *keep_text(sn_settings *given, const char *text)
{
    return text ? sn_arena_text(&given->arena, text, strlen(text)) : NULL;
}

sn_status sn_settings_add_stage(sn_settings *given, const char *model_path, sn_settings **stage,
                                sn_error *error)
{
    *stage = NULL;
    if (given->stage_count == SN_MAX_LATER_STAGES)
        return sn_fail(error, SN_BAD_ARGUMENT, "at most %d models can follow the first",
                       SN_MAX_LATER_STAGES);
    const char *path = keep_text(given, model_path);
    if (!path || sn_settings_create(stage, error) != SN_OK)
        return sn_fail_no_memory(error);
    given->stages[given->stage_count].path = path;
    given->stages[given->stage_count++].settings = *stage;
    return SN_OK;
}

sn_status sn_settings_copy_stages(sn_settings *target, const sn_settings *source, sn_error *error)
{
    const int count = source && target->stage_count == 0 ? source->stage_count : 0;
    for (int i = 0; i < count; i++) {
        const sn_settings *from = source->stages[i].settings;
        sn_settings *to;
        if (sn_settings_add_stage(target, source->stages[i].path, &to, error) != SN_OK || !to)
            return error->status;
        for (int k = 0; k < SN_COUNT_OF(settings); k++)
            to->values[k] = keep_text(to, from->values[k]);
        to->recipe_json = keep_text(to, from->recipe_json);
        to->recipe_path = keep_text(to, from->recipe_path);
        if (to->arena.failed)
            return sn_fail_no_memory(error);
    }
    return SN_OK;
}
