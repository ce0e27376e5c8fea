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
    const char **warnings;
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
    const char **class_names;
    int class_count;

    /* The answers hold the model's classes until sn_evaluation_score renumbers them. */
    bool *is_answered; /* for each image */
    int answered_count;
    int (*answered_sizes)[2]; /* the width and height of each image, or 0 */
    bool has_substance;       /* some answer has a box, or a class that stands out */
    sn_task unscored_task;
    const char *doubt;
    sn_class_answer *class_answers; /* for each image */
    int fewest_classes;             /* that any answer ranked */
    sn_found_box *found;
    int64_t found_count;
    sn_true_box *truths; /* by truth_class */

    sn_class_metrics *class_metrics;
    sn_box_metrics *box_metrics;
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
/* What was assumed or left out, for the caller to show. NULL past the last. */
const char *sn_evaluation_warning(const sn_evaluation *evaluation, int index);

/* After sn_evaluation_score: why no pass mark should be met by these figures, or NULL. */
const char *sn_evaluation_doubt(const sn_evaluation *evaluation);
/* SN_TASK_SEGMENT, SN_TASK_POSE or SN_TASK_OBB if an answer held more than the boxes that are
 * scored; else SN_TASK_RAW. */
sn_task sn_evaluation_unscored_task(const sn_evaluation *evaluation);

/* ---- For those who fill it in, or write it out ---- */

void sn_evaluation_warn(sn_evaluation *evaluation, const char *warning);
void sn_evaluation_cast_doubt(sn_evaluation *evaluation, const char *doubt); /* the first stays */
sn_status sn_evaluation_add_box(sn_evaluation *evaluation, sn_found_box box, sn_error *error);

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

#endif
