/* What `sennet nms` reads: the boxes and scores of one image, or of a batch nested to any depth. */
#ifndef CLI_NMS_PROBLEM_H
#define CLI_NMS_PROBLEM_H

#include <jansson.h>

#include "sennet.h"

typedef struct {
    json_t *boxes_json, *scores_json, *classes_json;
    int count;
    int class_count; /* scores for each box: 1 unless the form is combined */
    int box_sets;    /* 1, or class_count if each class has boxes of its own */
    int box_values;  /* 4, or 5 if rotated */
    float *boxes, *scores;
    int32_t *classes; /* or NULL */
} nms_image;

/* Each image's boxes and scores directly follow those of the one before. */
typedef struct {
    bool is_combined; /* set by the caller */
    json_t *document;
    int image_count;
    nms_image *images;
    float *boxes, *scores;
    int32_t *classes;
} nms_problem;

/* Release the problem whatever the outcome. */
sn_status nms_problem_read(nms_problem *problem, FILE *file, int max_depth, sn_error *error);
void nms_problem_release(nms_problem *problem);
/* Whether this part of "scores" is a list of images, and not an image. */
bool nms_is_batch(const nms_problem *problem, const json_t *scores);

#endif
