/* What a model's own metadata says: Ultralytics', YOLOv5's, ONNX's image keys, and an alphabet. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "core/vision/heads/yolo.h"
#include "formats/labels/python.h"
#include "formats/recipe/sources.h"

/* Ultralytics' own limit. */
#define MOST_FINAL_ROWS 300

static const sn_origin from_ultralytics = { SN_SOURCE_MODEL, "Ultralytics metadata" };
static const sn_origin from_yolov5 = { SN_SOURCE_MODEL, "YOLOv5 metadata" };
static const sn_origin from_metadata = { SN_SOURCE_MODEL, "metadata" };

/* In any letter case; "" if there is no such key. */
static const char *text_of(const sn_setup *setup, const char *key)
{
    const sn_model_info *info = sn_model_describe(setup->model);
    for (int i = 0; i < info->metadata_count; i++)
        if (strcasecmp(info->metadata[i].key, key) == 0)
            return info->metadata[i].value;
    return "";
}

static bool says(const sn_setup *setup, const char *key, const char *value)
{
    return strcasecmp(text_of(setup, key), value) == 0;
}

/* Reads "[a, b]", or "a" for both. */
static bool read_pair(const sn_setup *setup, const char *key, long long *first, long long *second)
{
    json_t *value = sn_parse_python(text_of(setup, key));
    *first = json_integer_value(json_is_array(value) ? json_array_get(value, 0) : value);
    *second = json_array_size(value) > 1 ? json_integer_value(json_array_get(value, 1)) : *first;
    json_decref(value);
    return *first > 0 && *second > 0;
}

static void offer_names(sn_setup *setup, sn_origin from, const char *key)
{
    const char *text = text_of(setup, key);
    sn_label_list *labels;
    sn_error error;
    if (text[0] == '\0')
        return;
    if (sn_label_list_parse(text, setup->max_depth, &labels, &error) == SN_OK)
        sn_setup_offer_labels(setup, from, labels);
    else
        sn_setup_add_note(setup, SN_SETTING_OUTPUTS, true,
                          "the model's metadata \"%s\" is not used: %s", key, error.message);
}

/* The keys of an output of maps name its classes, unless they only number them from 0. */
static void offer_keys(sn_setup *setup, const sn_tensor *keys)
{
    const sn_origin from = { SN_SOURCE_MODEL, "the keys of the model's output" };
    sn_label_list *labels = sn_label_list_create();
    sn_error error;
    sn_status status = labels ? SN_OK : SN_NO_MEMORY;
    const bool are_strings = sn_tensor_type(keys) == SN_STRING;
    bool has_names = are_strings;
    for (int64_t i = 0; i < sn_tensor_count(keys) && status == SN_OK; i++) {
        int64_t key = i;
        char number[24];
        sn_tensor_read_ints(keys, i, 1, &key);
        snprintf(number, sizeof number, "%lld", (long long)key);
        has_names = has_names || key != i;
        const char *name = are_strings ? ((const char *const *)sn_tensor_data(keys))[i] : number;
        status = sn_label_list_set(labels, i, name, &error);
    }
    if (status == SN_OK && has_names)
        sn_setup_offer_labels(setup, from, labels);
    else
        sn_label_list_destroy(labels);
}

static bool has_final_rows(const sn_setup *setup)
{
    json_t *arguments = sn_parse_python(text_of(setup, "args"));
    const bool has_nms = json_is_true(json_object_get(arguments, "nms"));
    json_decref(arguments);
    if (has_nms || says(setup, "end2end", "True"))
        return true;
    /* Exports from before those keys show it only in their graph, or by a short list of rows. */
    const sn_output *first = setup->outputs.items;
    const bool is_short_list = setup->outputs.count > 0 && first->rank == 3 &&
                               first->dims[2] == 6 && first->dims[1] <= MOST_FINAL_ROWS &&
                               !says(setup, "end2end", "False");
    return is_short_list || sn_selects_rows(setup->model);
}

static void offer_detector(sn_setup *setup)
{
    sn_asked *asked = &setup->asked;
    long long points, values;
    if (read_pair(setup, "kpt_shape", &points, &values))
        sn_asked_offer(asked, from_ultralytics, "keypoints", "%lldx%lld", points, values);
    /* RT-DETR is the only one of theirs that samples its attention. */
    if (says(setup, "head", "RTDETRDecoder") || sn_model_uses(setup->model, "GridSample"))
        sn_asked_offer_list(asked, from_ultralytics, "head=rtdetr fit=stretch");
    sn_asked_offer(asked, from_ultralytics, "head", has_final_rows(setup) ? "end2end" : "yolov8");
}

static bool is_known_task(const sn_setup *setup)
{
    static const char *const tasks[] = { "detect",   "segment", "semantic", "depth",
                                         "classify", "pose",    "obb" };
    for (int i = 0; i < SN_COUNT_OF(tasks); i++)
        if (says(setup, "task", tasks[i]))
            return true;
    return false;
}

static void offer_ultralytics(sn_setup *setup)
{
    sn_asked *asked = &setup->asked;
    long long height = 0, width = 0;
    if (read_pair(setup, "imgsz", &height, &width))
        sn_asked_offer(asked, from_ultralytics, "size", "%lldx%lld", width, height);
    if (says(setup, "channels", "1"))
        sn_asked_offer(asked, from_ultralytics, "channels", "gray");
    /* They read four channels with OpenCV, and reverse only three. */
    if (says(setup, "channels", "4"))
        sn_asked_offer(asked, from_ultralytics, "channels", "bgra");
    if (!is_known_task(setup))
        setup->image_refusal = sn_arena_format(
            &setup->arena, "sennet does not implement the Ultralytics task \"%.60s\"",
            text_of(setup, "task"));
    if (says(setup, "task", "classify")) {
        if (width != height)
            sn_asked_offer(asked, from_ultralytics, "fit", "stretch");
        sn_asked_offer(asked, from_ultralytics, "task", "classify");
        sn_asked_offer_list(asked, from_ultralytics, sn_preset_settings("yolov8-classify"));
        return;
    }
    if (says(setup, "task", "semantic"))
        sn_asked_offer_list(asked, from_ultralytics, "task=segment head=semantic");
    else if (says(setup, "task", "depth"))
        sn_asked_offer_list(asked, from_ultralytics, "task=image head=depth fit=stretch");
    else
        offer_detector(setup);
    sn_asked_offer(asked, from_ultralytics, "task", "%s", text_of(setup, "task"));
    sn_asked_offer(asked, from_ultralytics, "stride", "%s", text_of(setup, "stride"));
    sn_asked_offer(asked, from_ultralytics, "fit", "letterbox-rect");
    sn_asked_offer_list(asked, from_ultralytics, sn_preset_settings("yolo"));
}

/* It has only a stride and names, for detectors and classifiers alike. */
static void offer_yolov5(sn_setup *setup)
{
    const sn_model_info *info = sn_model_describe(setup->model);
    const bool classifies = info->output_count == 1 && info->outputs[0].rank == 2;
    setup->family = classifies ? "yolov5-classify" : "yolo";
    sn_asked_offer(&setup->asked, from_yolov5, "stride", "%s", text_of(setup, "stride"));
    sn_asked_offer_list(&setup->asked, from_yolov5, sn_preset_settings(setup->family));
}

static void offer_image_keys(sn_setup *setup)
{
    static const struct {
        const char *key, *value, *settings;
    } meanings[] = {
        { "Image.BitmapPixelFormat", "Gray8", "channels=gray" },
        { "Image.BitmapPixelFormat", "Rgb8", "channels=rgb" },
        { "Image.BitmapPixelFormat", "Bgr8", "channels=bgr" },
        { "Image.BitmapPixelFormat", "Rgba8", "channels=rgba" },
        { "Image.BitmapPixelFormat", "Bgra8", "channels=bgra" },
        { "Image.NominalPixelRange", "NominalRange_0_255", "scale=1 mean=0 std=1" },
        { "Image.NominalPixelRange", "Normalized_0_1", "scale=1/255 mean=0 std=1" },
        { "Image.NominalPixelRange", "Normalized_1_1", "scale=1/255 mean=0.5 std=0.5" },
        { "Image.NominalPixelRange", "NominalRange_16_235", "scale=219/255 mean=-16 std=1" },
    };
    const sn_origin from = { SN_SOURCE_MODEL, "ONNX image metadata" };
    for (int i = 0; i < SN_COUNT_OF(meanings); i++)
        if (says(setup, meanings[i].key, meanings[i].value))
            sn_asked_offer_list(&setup->asked, from, meanings[i].settings);
}

bool sn_offer_metadata(sn_setup *setup)
{
    const bool has_names = text_of(setup, "names")[0] != '\0';
    const bool has_stride = text_of(setup, "stride")[0] != '\0';
    const bool has_task = text_of(setup, "task")[0] != '\0';
    const bool is_ultralytics = has_task && (has_names || text_of(setup, "imgsz")[0] != '\0');
    const bool is_yolov5 = !is_ultralytics && has_names && has_stride;
    const sn_model_info *info = sn_model_describe(setup->model);
    for (int i = 0; i < info->output_count; i++)
        if (info->outputs[i].keys)
            offer_keys(setup, info->outputs[i].keys);
    offer_image_keys(setup);
    if (is_ultralytics)
        offer_ultralytics(setup);
    else if (is_yolov5)
        offer_yolov5(setup);
    offer_names(setup,
                is_ultralytics ? from_ultralytics
                : is_yolov5    ? from_yolov5
                               : from_metadata,
                "names");
    /* RapidOCR keeps the alphabet of PaddleOCR's readers here. */
    offer_names(setup, from_metadata, "character");
    return is_ultralytics || is_yolov5;
}
