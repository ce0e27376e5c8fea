/* Collects answers and scores them. An image without an answer counts as a miss. Throughout,
 * SN_BAD_VALUE means that there is nothing to compare: no image, box or class in common. */
#ifndef SN_EVALUATION_EVALUATION_H
#define SN_EVALUATION_EVALUATION_H

#include "core/base/arena.h"
#include "core/measure/evaluation/dataset.h"
#include "sennet_recipe.h"

/* The score from which a box counts as a mistake: `run`'s own default. */
#define SN_WORKING_SCORE 0.25

typedef struct {
    const sn_dataset *dataset;
    sn_arena arena;
    const char **warnings; /* what was assumed or left out, for the caller to show */
    int warning_count;

    /* The model's classes. `names` collects them from the answers if no labels were set. */
    const sn_labels *labels;
    const char **names;
    int model_class_count;
    bool knows_all_classes;

    /* Figures go by the dataset's classes, followed by those of the model that it lacks. */
    int *truth_class; /* for each of the dataset's: itself, or an earlier one that means the same */
    int *model_class; /* for each of the dataset's, or -1 */
    bool answers_use_dataset_classes; /* as COCO results do */
    bool has_numbered_classes;        /* the dataset knows them only by the model's numbers */
    const char **class_names;         /* for people */
    int *class_order;                 /* in which they are listed */
    int class_count;

    /* The answers hold the model's classes until sn_evaluation_score renumbers them. */
    bool *is_answered; /* for each image */
    int answered_count;
    int (*answered_sizes)[2];       /* the width and height of each image, or 0 */
    bool has_substance;             /* some answer has a box, or a class that stands out */
    const char *doubt;              /* why no pass mark should be met by these figures, or NULL */
    sn_class_answer *class_answers; /* for each image */
    int fewest_classes;             /* that any answer ranked */
    sn_found_box *found;
    int64_t found_count;
    sn_true_box *truths; /* by truth_class */

    /* An IoU type is scored if both sides have it. */
    bool is_labelled_in[SN_IOU_TYPE_COUNT], is_answered_in[SN_IOU_TYPE_COUNT];
    int keypoint_count, other_keypoint_count; /* the dataset's, and the answers' if that differs */
    int64_t *first_truth, *next_truth; /* the objects of each image, in a list that ends at -1 */
    sn_region *true_masks;             /* each object's polygons, filled on first need */

    sn_class_metrics *class_metrics;
    sn_box_metrics *metrics[SN_IOU_TYPE_COUNT]; /* NULL for one that is not scored */
} sn_evaluation;

/* The dataset must outlive the evaluation. */
sn_status sn_evaluation_create(const sn_dataset *dataset, sn_evaluation **out, sn_error *error);
void sn_evaluation_destroy(sn_evaluation *evaluation);

/* Pairs the model's classes with the dataset's: by name; failing that, by number; and for a model
 * without names, by order. `class_count` is 0 if unknown. The labels, from sn_setup_labels or
 * sn_labels_load, must outlive the evaluation. Without this call, the labels are those in the
 * answers. */
sn_status sn_evaluation_set_labels(sn_evaluation *evaluation, const sn_labels *labels,
                                   int class_count, sn_error *error);

/* Images may come in any order, once each. A NaN in the result is SN_BAD_VALUE, and another size
 * than a COCO dataset gives the image is SN_BAD_SHAPE. */
sn_status sn_evaluation_add(sn_evaluation *evaluation, int image, const sn_result *result,
                            sn_error *error);

/* Computes the figures. Call it once, after the last answer. */
sn_status sn_evaluation_score(sn_evaluation *evaluation, sn_error *error);

/* ---- For those who fill it in, or write it out ---- */

void sn_evaluation_warn(sn_evaluation *evaluation, const char *warning);
void sn_evaluation_cast_doubt(sn_evaluation *evaluation, const char *doubt); /* the first stays */
/* Both borrow what they are given. The first takes masks only as regions. */
sn_status sn_evaluation_add_object(sn_evaluation *evaluation, sn_found_box box,
                                   const sn_object_details *details, sn_error *error);
sn_status sn_evaluation_add_detection(sn_evaluation *evaluation, int image, const sn_result *result,
                                      const sn_detection *found, sn_error *error);
/* COCO's labels are in pixels, so they fit only an image of the size that it states. */
sn_status sn_evaluation_check_size(const sn_evaluation *evaluation, int image, int width,
                                   int height, sn_error *error);
/* From an image as it was labelled to the one that was answered. YOLO's labels are fractions, so
 * they hold for an image that was resized, or was not turned. */
void sn_evaluation_scale(const sn_evaluation *evaluation, int image, double scale[2]);

const char *sn_model_class_name(const sn_evaluation *evaluation, int index); /* or NULL */
/* Fills in truth_class and model_class. */
sn_status sn_match_classes(sn_evaluation *evaluation, sn_error *error);
/* For each of the model's classes, the dataset's, or -1. NULL when out of memory. */
int *sn_map_model_classes(sn_evaluation *evaluation);

/* Something to be put in order, by falling weight and then by index. */
typedef struct {
    int index;
    double weight;
} sn_ranked;

void sn_rank(sn_ranked *items, int count);

/* ---- After sn_evaluation_score ---- */

/* Those by which mistakes are shown: of rotated boxes if they are scored. NULL for a classifier. */
const sn_box_metrics *sn_evaluation_mistakes(const sn_evaluation *evaluation);
/* How many images or objects of this class the dataset has. */
int64_t sn_evaluation_examples(const sn_evaluation *evaluation, int class_index);
/* The classes that have examples, from the lowest top-1 or AP up. */
sn_ranked *sn_evaluation_weakest_classes(const sn_evaluation *evaluation, sn_arena *arena,
                                         int *count);

#endif
