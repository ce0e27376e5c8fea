/* Labelled datasets, and scoring a model's answers on them. Conventions are in sennet.h, and the
 * formats in docs/gates.md. */
#ifndef SN_DATASET_LOAD
#define SN_DATASET_LOAD

#include "core/measure/metrics/metrics.h"
#include "formats/report/report.h"
#include "sennet_codec.h"
#include "sennet_recipe.h"

/* ---- Datasets ---- */

typedef enum {
    SN_DATASET_FOLDERS, /* a folder for each class */
    SN_DATASET_CSV,
    SN_DATASET_COCO,
    SN_DATASET_YOLO,
} sn_dataset_format;

typedef struct {
    const char *name;
    const char *id; /* COCO's, as text; else NULL */
} sn_dataset_class;

typedef struct {
    const char *path;
    const char *id;    /* COCO's, as text; else NULL */
    int width, height; /* 0 if the dataset does not say */
    int class_index;   /* in a dataset without boxes */
} sn_dataset_image;

typedef struct {
    sn_dataset_format format;
    bool has_boxes;
    const char *split; /* the one that was chosen, or NULL if there was no choice */
    int class_count, image_count, warning_count;
    const sn_dataset_class *classes; /* in the order that training would number them */
    const sn_dataset_image *images;
    const char *const *warnings;
    int64_t box_count;
    const sn_true_box *boxes;
} sn_dataset;

typedef struct {
    const char *images; /* the folder of the pictures; default: looked for near the dataset */
    const char *split;  /* default: the one for validation, or else that for tests */
    sn_orientation orientation; /* of the images whose fractions YOLO labels are */
    int max_depth;              /* of YAML */
} sn_dataset_options;

/* `path` is a folder, a CSV, a COCO JSON or a YOLO dataset's YAML. The dataset may be empty. */
sn_status sn_dataset_load(const char *path, const sn_dataset_options *options, sn_dataset **out,
                          sn_error *error);
void sn_dataset_destroy(sn_dataset *dataset);

/* ---- Evaluations ---- */

/* Collects answers and scores them. An image without an answer counts as a miss. Throughout,
 * SN_BAD_VALUE means that there is nothing to compare: no image, box or class in common. */
typedef struct sn_evaluation sn_evaluation;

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
/* Adds a file of JSONL, JSON or COCO results. */
sn_status sn_evaluation_add_file(sn_evaluation *evaluation, const char *path, int max_depth,
                                 sn_error *error);
/* Whether a file looks like one of those, as opposed to a model. */
bool sn_file_holds_results(const char *path);

/* Computes the figures, and adds them and a table of the classes to `report`. Call it once. */
sn_status sn_evaluation_finish(sn_evaluation *evaluation, sn_report *report, sn_error *error);
/* What was assumed or left out, for the caller to show. NULL past the last. */
const char *sn_evaluation_warning(const sn_evaluation *evaluation, int index);

/* After sn_evaluation_finish: why no pass mark should be met by these figures, or NULL. */
const char *sn_evaluation_doubt(const sn_evaluation *evaluation);
/* SN_TASK_SEGMENT, SN_TASK_POSE or SN_TASK_OBB if an answer held more than the boxes that are
 * scored; else SN_TASK_RAW. */
sn_task sn_evaluation_unscored_task(const sn_evaluation *evaluation);

/* After sn_evaluation_finish: one self-contained page with the report, the precision-recall
 * curves, the confusion matrix and the worst images. */
sn_status sn_evaluation_write_html(const sn_evaluation *evaluation, const sn_report *report,
                                   const sn_decode_options *decoding, FILE *stream,
                                   sn_error *error);

#endif
