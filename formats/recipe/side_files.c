/* Hugging Face's and timm's files, beside the model or one folder up. */
#include <stdlib.h>
#include <string.h>

#include "core/sys/files.h"
#include "formats/labels/built_in.h"
#include "formats/recipe/sources.h"
#include "formats/text/file.h"

void sn_preprocessing_refuse_key(sn_preprocessing *out, const char *key, const json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    sn_preprocessing_refuse(out, "the key \"%.60s\": %.80s", key, text ? text : "null");
    free(text);
}

int sn_read_channel_numbers(const json_t *value, double numbers[4])
{
    const size_t count = json_is_array(value) ? json_array_size(value) : 1;
    if (count == 2 || count > 4)
        return 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        if (!json_is_number(item))
            return 0;
        numbers[i] = json_number_value(item);
    }
    return (int)count;
}

static const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

typedef struct {
    json_t *document; /* NULL if there is no such file, or it is damaged */
    sn_origin from;
    const char *fault; /* why it could not be read, or NULL */
} side_file;

typedef struct {
    side_file config;
    side_file processor; /* its document is the image processor's part */
    const json_t *timm;  /* the part of `config` that describes a checkpoint of timm's */
    sn_preprocessing preprocessing;
} side_files;

static side_file load(sn_setup *setup, const char *prefix, const char *name)
{
    side_file file = { .from = { SN_SOURCE_SIDE_FILE, sn_setup_find_file(setup, prefix, name) } };
    sn_error error;
    if (!file.from.words)
        return file;
    if (sn_read_json_file(file.from.words, setup->max_depth, &file.document, &error) != SN_OK)
        file.fault = sn_arena_text(&setup->arena, error.message, strlen(error.message));
    else if (!json_is_object(file.document))
        file.fault = "it is not a JSON object";
    return file;
}

/* transformers 5 nests the image processor in processor_config.json, and looks there first. */
static side_file load_processor(sn_setup *setup, const char *prefix)
{
    side_file file = load(setup, prefix, "processor_config.json");
    json_t *whole = file.document;
    file.document = json_incref(json_object_get(whole, "image_processor"));
    json_decref(whole);
    if (file.fault || json_is_object(file.document))
        return file;
    json_decref(file.document);
    return load(setup, prefix, "preprocessor_config.json");
}

/* Older files of timm's are the description itself. */
static const json_t *find_timm(const json_t *config)
{
    const json_t *pretrained = json_object_get(config, "pretrained_cfg");
    if (json_is_object(pretrained))
        return pretrained;
    const bool is_timms = json_is_string(json_object_get(config, "architecture")) &&
                          json_is_array(json_object_get(config, "input_size"));
    return is_timms ? config : NULL;
}

/* The tensor's size if both sides are fixed or chosen already; else 0. */
static sn_extent settled_size(const sn_setup *setup, sn_asked asked)
{
    sn_error ignored;
    sn_obey_input(&asked, setup, setup->input, false, &ignored);
    const sn_preprocess image = sn_asked_resolve(&asked).recipe.preprocess;
    if (image.width == 0 || image.height == 0)
        return (sn_extent){ 0, 0 };
    return (sn_extent){ image.width, image.height };
}

static side_files load_all(sn_setup *setup, const char *prefix)
{
    side_files files = { .config = load(setup, prefix, "config.json"),
                         .processor = load_processor(setup, prefix) };
    const json_t *config = files.config.document;
    sn_preprocessing *preprocessing = &files.preprocessing;
    files.timm = find_timm(config);
    *preprocessing = (sn_preprocessing){
        .settings.arena = &setup->arena,
        .from = files.timm ? files.config.from : files.processor.from,
        .wanted = settled_size(setup, setup->asked),
    };
    if (files.timm)
        sn_read_timm(preprocessing, files.timm, json_object_get(config, "model_args"));
    else if (files.processor.document && !files.processor.fault)
        sn_read_processor(preprocessing, files.processor.document, config);
    return files;
}

/* ---- Whether files one folder up are this model's ---- */

typedef enum { CONTRADICTS = -1, SAYS_NOTHING, AGREES } evidence;

static const char *architecture_of(const json_t *config)
{
    return json_string_value(json_array_get(json_object_get(config, "architectures"), 0));
}

/* An export of the features alone keeps the whole model's configuration. */
static bool gives_only_features(const sn_setup *setup)
{
    return sn_has_output(setup, "last_hidden_state") && !sn_has_output(setup, "logits");
}

static bool has_hugging_face_input(const sn_setup *setup)
{
    return strcmp(setup->input->name, "pixel_values") == 0;
}

static int64_t stated_classes(const side_files *files)
{
    const json_t *config = files->config.document;
    const char *name = architecture_of(config);
    const json_t *count = json_object_get(config, "num_classes");
    if (files->timm)
        return json_integer_value(count ? count : json_object_get(files->timm, "num_classes"));
    /* Every configuration has labels, but only these architectures use them. */
    if (name && !strstr(name, "Classification") && !strstr(name, "Detection") &&
        !strstr(name, "Segmentation"))
        return 0;
    return (int64_t)sn_max(json_object_size(json_object_get(config, "id2label")),
                           json_array_size(json_object_get(config, "label_names")));
}

static evidence compare_classes(const sn_setup *setup, const side_files *files)
{
    const int64_t classes = stated_classes(files);
    const int64_t features =
        json_integer_value(json_object_get(files->config.document, "num_features"));
    bool is_open = false;
    const bool gives_embedding =
        has_hugging_face_input(setup) && !sn_has_output(setup, "logits") &&
        (sn_has_output(setup, "embed") || sn_has_output(setup, "feature") ||
         sn_has_output(setup, "pooler"));
    if (classes <= 0 || gives_only_features(setup) || gives_embedding)
        return SAYS_NOTHING;
    for (int i = 0; i < setup->outputs.count; i++) {
        const sn_output *output = &setup->outputs.items[i];
        if (output->rank == 0)
            continue;
        const int64_t size =
            output->rank < 0 ? -1 : output->dims[output->rank == 4 ? 1 : output->rank - 1];
        /* Detectors, which have a row for each query, may add a class for no object. */
        if (size == classes || size == features || (output->rank == 3 && size - 1 == classes))
            return AGREES;
        is_open |= size < 0;
    }
    return is_open ? SAYS_NOTHING : CONTRADICTS;
}

static evidence compare_sizes(sn_setup *setup, const side_files *files)
{
    const sn_extent fixed = settled_size(setup, (sn_asked){ .arena = &setup->arena });
    const sn_extent stated = files->preprocessing.stated;
    const json_t *for_testing = json_object_get(files->timm, "test_input_size");
    if (fixed.width == 0 || stated.width == 0)
        return SAYS_NOTHING;
    if (fixed.height == json_number_value(json_array_get(for_testing, 1)) &&
        fixed.width == json_number_value(json_array_get(for_testing, 2)))
        return AGREES;
    return fixed.width == stated.width && fixed.height == stated.height ? AGREES : CONTRADICTS;
}

/* Where Hugging Face's repositories keep their exports. */
static bool is_in_onnx_folder(sn_setup *setup)
{
    const char *own = sn_arena_format(&setup->arena, "%s.", setup->folder);
    const char *usual = sn_arena_format(&setup->arena, "%s../onnx", setup->folder);
    return own && usual && sn_file_ids_equal(sn_file_examine(own).id, sn_file_examine(usual).id);
}

/* NULL if they fit. */
static const char *find_misfit(sn_setup *setup, const side_files *files)
{
    const bool is_hugging_faces = has_hugging_face_input(setup);
    const evidence classes = compare_classes(setup, files), size = compare_sizes(setup, files);
    if (classes == CONTRADICTS)
        return "it has another number of classes than the model";
    if (size == CONTRADICTS && !is_hugging_faces)
        return "it has another image size than the model";
    if (classes == AGREES || size == AGREES || is_hugging_faces || is_in_onnx_folder(setup))
        return NULL;
    return "nothing shows that it is this model's";
}

/* ---- Offering them ---- */

static void offer_labels(sn_setup *setup, sn_origin from, const json_t *names)
{
    sn_label_list *labels;
    sn_error ignored;
    if (names && sn_label_list_from_json(names, &labels, &ignored) == SN_OK)
        sn_setup_offer_labels(setup, from, labels);
}

static void offer_architecture(sn_setup *setup, sn_origin from, const json_t *config)
{
    const char *name = architecture_of(config);
    const char *type = string_at(config, "model_type");
    sn_asked *asked = &setup->asked;
    if (!name || gives_only_features(setup))
        return;
    if (strstr(name, "ForImageClassification")) {
        const char *problem = string_at(config, "problem_type");
        sn_asked_offer_list(asked, from, "task=classify head=classify");
        if (strcmp(problem, "multi_label_classification") == 0)
            sn_asked_offer(asked, from, "activation", "sigmoid");
        else if (strcmp(problem, "regression") == 0)
            sn_asked_offer(asked, from, "activation", "none");
    } else if (strstr(name, "ForObjectDetection")) {
        const bool has_softmax = strcmp(type, "detr") == 0 || strcmp(type, "yolos") == 0 ||
                                 strcmp(type, "table-transformer") == 0;
        sn_asked_offer(asked, from, "task", "detect");
        sn_asked_offer(asked, from, "head", has_softmax ? "detr" : "rtdetr");
        setup->is_hugging_face_detector = true;
    } else if (strstr(name, "ForSemanticSegmentation")) {
        sn_asked_offer_list(asked, from, "task=segment head=semantic");
    } else if (strstr(name, "ForDepthEstimation")) {
        sn_asked_offer_list(asked, from, "task=image head=depth");
    } else if (strstr(name, "ForImageSuperResolution")) {
        sn_asked_offer_list(asked, from, "task=image head=picture output-range=unit");
    }
}

static void offer_preprocessing(sn_setup *setup, const side_files *files)
{
    const sn_preprocessing *preprocessing = &files->preprocessing;
    const char *path = (files->timm ? files->config : files->processor).from.words;
    if (!files->timm && files->processor.fault)
        setup->image_refusal =
            sn_arena_format(&setup->arena, "%s cannot be read: %s", path, files->processor.fault);
    else if (preprocessing->refusal)
        setup->image_refusal = sn_arena_format(&setup->arena, "%s: sennet does not implement %s",
                                               path, preprocessing->refusal);
    else if (!sn_preprocessing_is_complete(&setup->asked))
        sn_offer_preprocessing(&setup->asked, preprocessing);
}

/* timm's tags end with the data that was learnt last, and perhaps a size: "sw_in12k_ft_in1k_384".
 * A model that was tuned further keeps the tag, but hardly the count of classes. */
static bool has_learnt_imagenet(const sn_setup *setup, const side_files *files)
{
    const char *dataset = string_at(files->timm, "dataset");
    const char *tag = strstr(string_at(files->timm, "tag"), "in1k");
    const bool is_named = strcmp(dataset, "imagenet-1k") == 0 || (tag && !strstr(tag, "_ft_"));
    return is_named && stated_classes(files) == SN_IMAGENET_CLASSES &&
           compare_classes(setup, files) != CONTRADICTS;
}

static void offer_built_in_labels(sn_setup *setup, const side_files *files)
{
    if (!has_learnt_imagenet(setup, files))
        return;
    /* Names that someone put beside the model come first. */
    sn_offer_labels_beside(setup);
    sn_label_list *labels;
    sn_error ignored;
    if (sn_label_list_built_in("imagenet", &labels, &ignored) == SN_OK)
        sn_setup_offer_labels(setup, files->config.from, labels);
}

static void offer_all(sn_setup *setup, const side_files *files)
{
    const json_t *config = files->config.document;
    const sn_origin from = files->config.from;
    offer_architecture(setup, from, config);
    offer_labels(setup, from, json_object_get(config, "id2label"));
    offer_labels(setup, from, json_object_get(config, "label_names"));
    offer_labels(setup, from, json_object_get(files->timm, "label_names"));
    offer_labels(setup, from, json_object_get(files->timm, "labels"));
    offer_built_in_labels(setup, files);
    offer_preprocessing(setup, files);
}

/* The file that there is something to take from, or NULL. */
static const char *telling_file(const side_files *files)
{
    if (files->timm || architecture_of(files->config.document) || stated_classes(files) > 0)
        return files->config.from.words;
    return files->processor.from.words;
}

void sn_offer_side_files(sn_setup *setup)
{
    if (!setup->folder)
        return;
    const bool is_beside = sn_setup_find_file(setup, "", "config.json") ||
                           sn_setup_find_file(setup, "", "preprocessor_config.json") ||
                           sn_setup_find_file(setup, "", "processor_config.json");
    const side_files files = load_all(setup, is_beside ? "" : "../");
    const char *misfit = is_beside ? NULL : find_misfit(setup, &files);
    if (is_beside && files.config.fault)
        sn_setup_add_note(setup, SN_SETTING_OUTPUTS, true, "%s is not used: %s",
                          files.config.from.words, files.config.fault);
    if (!misfit)
        offer_all(setup, &files);
    else if (telling_file(&files))
        sn_setup_add_note(setup, SN_SETTING_IMAGE, false,
                          "%s is not used, as %s; to use it, put it beside the model",
                          telling_file(&files), misfit);
    json_decref(files.processor.document);
    json_decref(files.config.document);
}
