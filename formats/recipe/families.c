/* What goes with each head where nothing else is known: its authors' thresholds and picture. */
#include <string.h>
#include <strings.h>

#include "core/vision/heads/dense.h"
#include "core/vision/heads/pairs.h"
#include "formats/recipe/setup.h"

static const struct {
    const sn_head *head;
    const char *preset, *defaults;
} families[] = {
    { &sn_head_yolov5, "yolo", "" },
    { &sn_head_yolov8, "yolo", "iou=0.7" },
    { &sn_head_end2end, "yolo", "iou=0.7" },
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
    { &sn_head_ctc, "ppocr-rec", "background=first" },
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
        if (head->match(&setup->outputs, recipe).level != SN_MATCH_LIKELY)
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
    if (is_decoded_yolox(setup, head))
        return "yolox";
    for (int i = 0; i < SN_COUNT_OF(families); i++)
        if (families[i].head == head && families[i].preset)
            return families[i].preset;
    return "plain";
}

static bool is_background_name(const char *name)
{
    return name && (strcasestr(name, "background") || strcasecmp(name, "bg") == 0);
}

static void guess_background(sn_setup *setup, const sn_labels *labels)
{
    const sn_pair pair = sn_find_pair(&setup->outputs);
    if (!pair.boxes || pair.columns < 2)
        return;
    if (labels->count == pair.columns && is_background_name(labels->names[labels->count - 1]))
        sn_choices_offer(&setup->choices, SN_FROM_GUESS, "background", "last");
    else if (labels->count == pair.columns - 1 || sn_output_ends_with(pair.scores, "Softmax") ||
             is_background_name(sn_labels_name(labels, 0)))
        sn_choices_offer(&setup->choices, SN_FROM_GUESS, "background", "first");
    else
        sn_choices_offer(&setup->choices, SN_FROM_GUESS, "background", "none");
}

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

/* A network that shrinks a picture and enlarges it again needs sides that halve evenly. */
static bool has_skip_connections(const sn_model *model)
{
    return sn_model_uses(model, "Resize") || sn_model_uses(model, "Upsample") ||
           sn_model_uses(model, "ConvTranspose");
}

static void offer_dense_defaults(sn_setup *setup, const sn_head *head, const sn_recipe *recipe)
{
    if (head == &sn_head_picture)
        sn_choices_offer(&setup->choices, SN_FROM_GUESS, "output-range", "%s",
                         guess_range(setup, sn_find_dense(&setup->outputs, recipe)));
    /* A picture that is narrower than a tile must keep its scale. */
    if (recipe->tile_width > 0)
        sn_choices_offer(&setup->choices, SN_FROM_GUESS, "fit", "letterbox-topleft");
    if (has_skip_connections(setup->model))
        sn_choices_offer(&setup->choices, SN_FROM_GUESS, "stride", "32");
}

void sn_offer_head_defaults(sn_setup *setup, const sn_head *head)
{
    const sn_recipe recipe = sn_setup_draft(setup);
    sn_choices *choices = &setup->choices;
    /* The threshold of transformers' pipeline. It is a default, which `eval` may replace. */
    if (setup->is_hugging_face_detector)
        sn_choices_offer(choices, SN_FROM_DEFAULT, "conf", "0.5");
    for (int i = 0; i < SN_COUNT_OF(families); i++)
        if (families[i].head == head)
            sn_choices_offer_list(choices, SN_FROM_DEFAULT, families[i].defaults);
    if (head->flags & SN_HEAD_NEEDS_NMS)
        sn_choices_offer(choices, SN_FROM_DEFAULT, "nms", "true");
    if (head->flags & SN_HEAD_OPEN_BOXES) {
        /* TensorFlow puts y first, and channels last. */
        const bool is_tensorflow =
            head == &sn_head_nms && recipe.preprocess.layout == SN_IMAGE_NHWC;
        sn_choices_offer(choices, SN_FROM_GUESS, "box-order", is_tensorflow ? "yxyx" : "xyxy");
        sn_choices_offer(choices, SN_FROM_DEFAULT, "box-units", "auto");
    }
    if (head->flags & SN_HEAD_DENSE)
        offer_dense_defaults(setup, head, &recipe);
    if (head == &sn_head_boxes_scores)
        guess_background(setup, &recipe.labels);
    if (head == &sn_head_classify)
        sn_choices_offer(choices, SN_FROM_GUESS, "size", "224");
    /* A huge picture holds more objects than one tile. */
    if (recipe.tile_width > 0)
        sn_choices_offer(choices, SN_FROM_DEFAULT, "max-det", "1000000");
}
