/* What goes with each head where nothing else is known: its authors' thresholds and image. */
#include <string.h>
#include <strings.h>

#include "core/vision/heads/dense.h"
#include "core/vision/heads/pairs.h"
#include "core/vision/recipe/setup.h"
#include "core/vision/task/inputs.h"

static const struct {
    const sn_head *head;
    const char *preset, *defaults;
} families[] = {
    { &sn_head_yolov5, "yolo", "box-units=auto" },
    { &sn_head_yolov8, "yolo", "iou=0.7 box-units=auto" },
    { &sn_head_end2end, "yolo", "iou=0.7 box-units=auto" },
    { &sn_head_rows, "yolo", "" },
    { &sn_head_yolov7_nms, "yolo", "" },
    { &sn_head_yolox, "yolox", "" },
    { &sn_head_rtdetr, "rtdetr", "" },
    { &sn_head_detr, "detr", "" },
    { &sn_head_nanodet, "nanodet", "iou=0.6" },
    /* These three score so high that 0.25 lets noise through. */
    { &sn_head_fastestdet, "fastestdet", "conf=0.65" },
    { &sn_head_yunet, "yunet", "conf=0.6 iou=0.3" },
    { &sn_head_blazeface, "blazeface", "conf=0.75 iou=0.3 box-order=yxyx box-units=fractions" },
    { &sn_head_matte, NULL, "original-size=true output-range=unit" },
    { &sn_head_depth, NULL, "original-size=true output-range=stretch" },
    { &sn_head_db, "ppocr-lines", "conf=0.5" },
    { &sn_head_ctc, "ppocr-rec", "background=first" },
    { &sn_head_landmarks, NULL, "box-units=auto" },
    { &sn_head_heat_maps, "mmpose", "" },
    { &sn_head_simcc, "mmpose", "" },
};

static const char *classifier_family(const sn_setup *setup, const sn_preprocess *image)
{
    if (setup->family)
        return "yolov5-classify";
    if (sn_channels_count(image->channels) != 3)
        return "plain";
    return image->layout == SN_IMAGE_NHWC ? "inception" : "imagenet";
}

/* YOLOX's decoded export has YOLOv5's layout, but an exponential in its graph. */
static bool is_decoded_yolox(const sn_setup *setup, const sn_head *head)
{
    return head == &sn_head_yolov5 && !setup->family && sn_model_uses(setup->model, "Exp");
}

/* The family that these outputs would be read as, if they were read. */
static const sn_head *likely_head(const sn_setup *setup, const sn_recipe *recipe)
{
    const sn_head *head, *found = NULL;
    for (int i = 0; (head = sn_head_by_index(i)); i++) {
        if (!sn_head_is_eligible(head, recipe->task) ||
            head->match(&setup->outputs, recipe).level != SN_MATCH_LIKELY)
            continue;
        if (found)
            return NULL;
        found = head;
    }
    return found;
}

const char *sn_guess_family(const sn_setup *setup, const sn_head *head)
{
    const sn_recipe recipe = sn_setup_draft(setup);
    if (!head && setup->family)
        return setup->family;
    if (!head && sn_model_describe(setup->model)->input_count == 1)
        head = likely_head(setup, &recipe);
    /* A classifier's statistics are only guessed for ImageNet's classes. */
    if (head == &sn_head_classify) {
        const int64_t classes = head->match(&setup->outputs, &recipe).class_count;
        const bool is_known = setup->family || classes == 1000 || classes == 1001;
        return is_known ? classifier_family(setup, &recipe.preprocess) : "plain";
    }
    /* SAM 2 adds two finer maps to the embedding. */
    if (head == &sn_head_sam)
        return setup->outputs.count > 2 ? "sam2" : "sam";
    if (sn_embeds_faces(setup, head))
        return "arcface";
    if (is_decoded_yolox(setup, head))
        return "yolox";
    if (head == &sn_head_rtdetr && sn_pair_is_of_rf_detr(sn_find_pair(&setup->outputs)))
        return "rf-detr";
    if (head == &sn_head_nms && sn_has_scores_after_boxes(&setup->outputs))
        return "mmdetection";
    if (head == &sn_head_nms && sn_has_output(setup, "num_predictions"))
        return "yolo-nas";
    for (int i = 0; i < SN_COUNT_OF(families); i++)
        if (families[i].head == head && families[i].preset)
            return families[i].preset;
    return "plain";
}

/* ---- Class 0 ---- */

static bool is_background_name(const char *name)
{
    return name && (strcasestr(name, "background") || strcasecmp(name, "bg") == 0);
}

static void guess_background(sn_setup *setup)
{
    const sn_pair pair = sn_find_pair(&setup->outputs);
    if (!pair.boxes || pair.columns < 2)
        return;
    const bool has_softmax = sn_output_ends_with(pair.scores, "Softmax");
    const sn_labels *labels = &setup->labels->labels;
    /* A list that is short by its empty row does not lack a background. */
    if (!has_softmax && labels->count == pair.columns - 1 && pair.columns <= SN_MAX_LABELS &&
        !sn_setup_draft(setup).loose_labels)
        sn_label_list_reread(setup->labels, (int)pair.columns);
    if (labels->count == pair.columns && is_background_name(labels->names[labels->count - 1]))
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "background", "last");
    else if (labels->count == pair.columns - 1 || has_softmax ||
             is_background_name(sn_labels_name(labels, 0)))
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "background", "first");
    else
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "background", "none");
}

/* torchvision gives "boxes", "labels" and "scores" without a batch axis. Others copy that, so a
 * list of labels must be COCO's or the graph an R-CNN's. */
static bool is_torchvision(const sn_setup *setup)
{
    bool has_bare_boxes = false;
    for (int i = 0; i < setup->outputs.count; i++)
        has_bare_boxes |=
            strcmp(setup->outputs.items[i].name, "boxes") == 0 && setup->outputs.items[i].rank == 2;
    sn_coco_layout unused;
    const sn_labels *labels = &setup->labels->labels;
    const bool is_supported = labels->count == 0 || labels->count == SN_COCO_CLASSES ||
                              sn_find_coco_layout(labels, &unused) ||
                              sn_model_uses(setup->model, "RoiAlign");
    return sn_asked_is(&setup->asked, "preset", "torchvision-detection") ||
           (has_bare_boxes && sn_has_output(setup, "labels") && sn_has_output(setup, "scores") &&
            is_supported);
}

/* Its models count from 1, but from 0 once TensorFlow Lite has renamed their outputs. */
static bool is_tensorflow(const sn_setup *setup)
{
    return sn_asked_is(&setup->asked, "preset", "tensorflow-detection") ||
           sn_has_output(setup, "detection_classes") || sn_has_output(setup, "TFLite_Detection") ||
           sn_has_output(setup, "StatefulPartitionedCall");
}

bool sn_keeps_dataset_ids(const sn_setup *setup, const sn_head *head)
{
    return head == &sn_head_nms && (is_torchvision(setup) || is_tensorflow(setup));
}

bool sn_numbers_classes_compactly(const sn_setup *setup, const sn_head *head)
{
    if (head != &sn_head_nms || sn_keeps_dataset_ids(setup, head))
        return false;
    return sn_has_scores_after_boxes(&setup->outputs) || sn_has_output(setup, "num_predictions") ||
           sn_asked_is(&setup->asked, "preset", "yolo-nas");
}

static void guess_first_class(sn_setup *setup)
{
    const bool is_lite = sn_has_output(setup, "TFLite_Detection");
    const bool is_renamed = is_lite || sn_has_output(setup, "StatefulPartitionedCall");
    if (is_lite)
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "background", "none");
    if (!is_renamed && sn_keeps_dataset_ids(setup, &sn_head_nms)) {
        const bool has_preset = sn_asked_has(&setup->asked, "preset");
        sn_asked_offer(&setup->asked,
                       has_preset ? sn_asked_get(&setup->asked, "head").from : SN_FROM_GUESS,
                       "background", "first");
    }
}

/* RF-DETR has a slot after its classes, but for the weights that keep COCO's ids. */
static void guess_spare_slot(sn_setup *setup)
{
    const sn_pair pair = sn_find_pair(&setup->outputs);
    const sn_labels *labels = &setup->labels->labels;
    if (sn_pair_is_of_rf_detr(pair) && labels->count > 0 && labels->count == pair.columns - 1 &&
        !sn_labels_can_name(labels, pair.columns))
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "background", "last");
}

/* ---- Maps ---- */

static const char *guess_range(const sn_setup *setup, sn_dense dense)
{
    if (!dense.output || sn_output_ends_with(dense.output, "Sigmoid"))
        return "unit";
    if (sn_output_ends_with(dense.output, "Tanh"))
        return "signed";
    if (dense.output->type == SN_UINT8 && dense.output->step == 0)
        return "byte";
    return dense.channels == setup->outputs.input_channels ? "input" : "unit";
}

/* A network that shrinks an image and enlarges it again needs sides that halve evenly. */
static bool has_skip_connections(const sn_model *model)
{
    return sn_model_uses(model, "Resize") || sn_model_uses(model, "Upsample") ||
           sn_model_uses(model, "ConvTranspose");
}

static void offer_dense_defaults(sn_setup *setup, const sn_head *head, const sn_recipe *recipe)
{
    const sn_dense dense = sn_find_dense(&setup->outputs, recipe);
    if (dense.has_rivals)
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "read-output", "%s", dense.output->name);
    if (head == &sn_head_image)
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "output-range", "%s",
                       guess_range(setup, dense));
    /* An image that is narrower than a tile must keep its scale. */
    if (recipe->tile_width > 0)
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "fit", "letterbox-topleft");
    if (has_skip_connections(setup->model))
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "stride", "32");
}

/* ---- Thresholds ---- */

static bool graph_takes(const sn_setup *setup, sn_input_role role)
{
    const sn_model_info *info = sn_model_describe(setup->model);
    sn_recipe recipe = sn_setup_draft(setup);
    recipe.task = SN_TASK_DETECT;
    for (int i = 0; i < info->input_count; i++)
        if (sn_input_role_of(&recipe, &info->inputs[i]) == role)
            return true;
    return false;
}

/* A family's score is offered as a default, so that `eval` can have its own. */
static void offer_thresholds(sn_setup *setup, const sn_head *head, const sn_recipe *recipe)
{
    sn_asked *asked = &setup->asked;
    const char *preset = sn_asked_get(asked, "preset").text;
    if (sn_preset_conf(preset)) {
        const sn_origin from = { SN_SOURCE_DEFAULT,
                                 sn_arena_format(&setup->arena, "preset %s", preset) };
        sn_asked_offer(asked, from, "conf", "%s", sn_preset_conf(preset));
    }
    /* The threshold of transformers' pipeline. */
    if (setup->is_hugging_face_detector)
        sn_asked_offer(asked, SN_FROM_DEFAULT, "conf", "0.5");
    /* Final boxes are suppressed again for whoever says how. */
    const bool asks_for_nms =
        (sn_asked_get(asked, "iou").from.source == SN_SOURCE_FLAG &&
         !graph_takes(setup, SN_ROLE_IOU)) ||
        (sn_asked_get(asked, "agnostic").from.source == SN_SOURCE_FLAG && recipe->agnostic);
    if (asks_for_nms && !(head->flags & SN_HEAD_NEEDS_NMS))
        sn_asked_offer(asked, (sn_origin){ SN_SOURCE_FLAG, "--iou or --agnostic" }, "nms", "true");
    if (head->flags & SN_HEAD_NEEDS_NMS)
        sn_asked_offer(asked, SN_FROM_DEFAULT, "nms", "true");
    /* A command's own limit is meant for one view of an image. */
    if (recipe->tile_width > 0 && sn_asked_get(asked, "max-det").from.source == SN_SOURCE_DEFAULT)
        sn_asked_forget(asked, "max-det");
    /* TopK fails if it is asked for more than there is. */
    if (graph_takes(setup, SN_ROLE_MAX_DETECTIONS) && sn_model_uses(setup->model, "TopK"))
        sn_asked_offer(asked, SN_FROM_GUESS, "max-det", "300");
}

void sn_offer_head_defaults(sn_setup *setup, const sn_head *head)
{
    const sn_recipe recipe = sn_setup_draft(setup);
    sn_asked *asked = &setup->asked;
    if (setup->is_later)
        sn_guess_region(setup, head);
    if (sn_task_finds_objects(head->task) && !(head->flags & SN_HEAD_ONE_OBJECT))
        offer_thresholds(setup, head, &recipe);
    for (int i = 0; i < SN_COUNT_OF(families); i++)
        if (families[i].head == head)
            sn_asked_offer_list(asked, SN_FROM_DEFAULT, families[i].defaults);
    if (head->flags & SN_HEAD_OPEN_BOXES) {
        sn_asked_offer(asked, SN_FROM_GUESS, "box-order", "auto");
        sn_asked_offer(asked, SN_FROM_DEFAULT, "box-units", "auto");
    }
    if (head->flags & SN_HEAD_DENSE)
        offer_dense_defaults(setup, head, &recipe);
    if (head == &sn_head_boxes_scores)
        guess_background(setup);
    if (head == &sn_head_nms && !recipe.loose_labels)
        guess_first_class(setup);
    if (head == &sn_head_rtdetr)
        guess_spare_slot(setup);
    if (head == &sn_head_classify || head == &sn_head_embedding)
        sn_asked_offer(asked, SN_FROM_GUESS, "size", "224");
}
