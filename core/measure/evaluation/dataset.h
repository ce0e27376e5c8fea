/* Images with their true classes or objects. */
#ifndef SN_EVALUATION_DATASET_H
#define SN_EVALUATION_DATASET_H

#include "core/measure/metrics/metrics.h"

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
    const double *sigmas; /* one for each keypoint, or NULL for the usual ones */
} sn_dataset;

#endif
