/* Suppression for a batch of images, in any of the three forms of sennet_nms.h. */
#ifndef SN_NMS_PROBLEM_H
#define SN_NMS_PROBLEM_H

#include "core/base/arena.h"
#include "sennet_nms.h"

typedef struct {
    int count;
    int class_count; /* scores for each box: 1 unless the form is combined */
    int box_sets;    /* 1, or class_count if each class has boxes of its own */
    int box_values;  /* 4, or 5 if rotated */
    /* They directly follow those of the image before. */
    float *boxes, *scores;
    int32_t *classes; /* or NULL */
    sn_nms_result kept;
} sn_nms_image;

typedef struct {
    sn_nms_options options;
    bool keeps_nothing; /* as a `max_kept` of 0 is no limit */
    bool is_combined, is_padded, is_centered, is_agnostic;
    bool sorted_input, canonicalized_coordinates; /* of the padded form */

    sn_arena arena;
    int image_count;
    sn_nms_image *images;
} sn_nms_problem;

/* Fills in each image's `kept`, without any padding. */
sn_status sn_nms_solve(sn_nms_problem *problem, sn_error *error);

#endif
