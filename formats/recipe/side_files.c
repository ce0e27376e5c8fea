/* Hugging Face's and timm's config.json, beside the model or one folder up. */
#include <string.h>

#include "formats/labels/text.h"
#include "formats/recipe/setup.h"

static const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static json_t *load(sn_setup *setup, const char *prefix, const char *name, sn_origin *from)
{
    json_t *document = NULL;
    sn_error error;
    *from = (sn_origin){ SN_SOURCE_SIDE_FILE, sn_setup_find_file(setup, prefix, name) };
    /* A file one folder up may well belong to something else. */
    if (from->words &&
        sn_read_json_file(from->words, setup->max_depth, &document, &error) != SN_OK && !prefix[0])
        sn_setup_add_note(setup, SN_SETTING_OUTPUTS, true, "%s is not used: %s", from->words,
                          error.message);
    return document;
}

static void offer_labels(sn_setup *setup, sn_origin from, const json_t *names)
{
    sn_label_list *labels;
    sn_error ignored;
    if (names && sn_label_list_from_json(names, &labels, &ignored) == SN_OK)
        sn_setup_offer_labels(setup, from, labels);
}

static bool has_output(const sn_setup *setup, const char *word)
{
    for (int i = 0; i < setup->outputs.count; i++)
        if (sn_output_is_called(&setup->outputs.items[i], word))
            return true;
    return false;
}

static void offer_architecture(sn_setup *setup, sn_origin from, const json_t *config)
{
    const char *name =
        json_string_value(json_array_get(json_object_get(config, "architectures"), 0));
    const char *type = string_at(config, "model_type");
    sn_choices *choices = &setup->choices;
    /* An export of the features alone keeps the whole model's configuration. */
    if (!name || (has_output(setup, "last_hidden_state") && !has_output(setup, "logits")))
        return;
    if (strstr(name, "ForImageClassification")) {
        const char *problem = string_at(config, "problem_type");
        sn_choices_offer_list(choices, from, "task=classify head=classify");
        if (strcmp(problem, "multi_label_classification") == 0)
            sn_choices_offer(choices, from, "activation", "sigmoid");
        else if (strcmp(problem, "regression") == 0)
            sn_choices_offer(choices, from, "activation", "none");
    } else if (strstr(name, "ForObjectDetection")) {
        const bool has_softmax = strcmp(type, "detr") == 0 || strcmp(type, "yolos") == 0 ||
                                 strcmp(type, "table-transformer") == 0;
        sn_choices_offer(choices, from, "task", "detect");
        sn_choices_offer(choices, from, "head", has_softmax ? "detr" : "rtdetr");
        setup->is_hugging_face_detector = true;
    } else if (strstr(name, "ForSemanticSegmentation")) {
        sn_choices_offer_list(choices, from, "task=segment head=semantic");
    } else if (strstr(name, "ForDepthEstimation")) {
        sn_choices_offer_list(choices, from, "task=image head=depth");
    } else if (strstr(name, "ForImageSuperResolution")) {
        sn_choices_offer_list(choices, from, "task=image head=picture output-range=unit");
    }
}

static void offer_timm(sn_choices *choices, sn_origin from, const json_t *pretrained)
{
    const json_t *size = json_object_get(pretrained, "input_size");
    const long long height = json_integer_value(json_array_get(size, 1));
    const long long width = json_integer_value(json_array_get(size, 2));
    const double stated_share = json_number_value(json_object_get(pretrained, "crop_pct"));
    const double share = stated_share > 0 ? stated_share : 0.875;
    const char *mode = string_at(pretrained, "crop_mode");
    sn_choices_offer(choices, from, "size", "%lldx%lld", width, height);
    if (strcmp(mode, "squash") == 0)
        sn_choices_offer(choices, from, "resize", "%.0fx%.0f", floor((double)width / share),
                         floor((double)height / share));
    else if (strcmp(mode, "border") == 0)
        sn_choices_offer_list(choices, from, "fit=letterbox pad=mean");
    sn_choices_offer(choices, from, "crop-share", "%.9g", share);
    sn_choices_offer(choices, from, "filter", "%s", string_at(pretrained, "interpolation"));
    sn_offer_numbers(choices, from, "mean", json_object_get(pretrained, "mean"));
    sn_offer_numbers(choices, from, "std", json_object_get(pretrained, "std"));
    sn_choices_offer_list(choices, from, sn_preset_settings("timm"));
}

void sn_offer_side_files(sn_setup *setup)
{
    const bool is_beside = sn_setup_find_file(setup, "", "config.json") ||
                           sn_setup_find_file(setup, "", "preprocessor_config.json");
    const char *prefix = is_beside ? "" : "../";
    sn_origin from_config, from_processor;
    json_t *config = load(setup, prefix, "config.json", &from_config);
    json_t *processor = load(setup, prefix, "preprocessor_config.json", &from_processor);
    const json_t *pretrained = json_object_get(config, "pretrained_cfg");

    offer_architecture(setup, from_config, config);
    offer_labels(setup, from_config, json_object_get(config, "id2label"));
    offer_labels(setup, from_config, json_object_get(config, "label_names"));
    offer_labels(setup, from_config, json_object_get(pretrained, "label_names"));
    if (json_is_object(pretrained))
        offer_timm(&setup->choices, from_config, pretrained);
    else if (json_is_object(processor))
        sn_offer_processor(&setup->choices, from_processor, processor,
                           string_at(config, "model_type"));
    json_decref(processor);
    json_decref(config);
}
