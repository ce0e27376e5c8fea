/* An evaluation, for the files that fill it in and write it out. */
#ifndef SN_EVALUATION_EVALUATION_H
#define SN_EVALUATION_EVALUATION_H

#include "core/base/arena.h"
#include "formats/dataset/load.h"

/* The score from which a box counts as a mistake: `run`'s own default. */
#define SN_WORKING_SCORE 0.25

struct sn_evaluation {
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

    /* The answers hold the model's classes until sn_evaluation_finish renumbers them. */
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
};

void sn_evaluation_warn(sn_evaluation *evaluation, const char *warning);
void sn_evaluation_cast_doubt(sn_evaluation *evaluation, const char *doubt); /* the first stays */
sn_status sn_evaluation_add_box(sn_evaluation *evaluation, sn_found_box box, sn_error *error);

const char *sn_model_class_name(const sn_evaluation *evaluation, int index); /* or NULL */
/* Fills in truth_class and model_class. */
sn_status sn_match_classes(sn_evaluation *evaluation, sn_error *error);
/* For each of the model's classes, the dataset's, or -1. NULL when out of memory. */
int *sn_map_model_classes(sn_evaluation *evaluation);

/* The parts of the HTML page. */
void sn_write_curves(const sn_evaluation *evaluation, sn_arena *scratch, FILE *stream);
void sn_write_confusion(const sn_evaluation *evaluation, sn_arena *scratch, FILE *stream);
void sn_write_worst_images(const sn_evaluation *evaluation, const sn_decode_options *decoding,
                           sn_arena *scratch, FILE *stream);

/* Something to be put in order, by falling weight and then by index. */
typedef struct {
    int index;
    double weight;
} sn_ranked;

void sn_rank(sn_ranked *items, int count);

#endif
