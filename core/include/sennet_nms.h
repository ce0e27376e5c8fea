/* Non-maximum suppression. Conventions are in sennet.h.
 *
 * The classic procedure, which is TensorFlow's, ONNX's and torchvision's: visit the boxes by
 * falling score, the lower index first on a tie, and keep a box unless it overlaps one that was
 * kept by more than the threshold. The arithmetic is float32. A score of NaN is never kept. */
#ifndef SENNET_NMS_H
#define SENNET_NMS_H

#include "sennet.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    SN_BOXES_CORNERS, /* two opposite corners in any order, as x y x y or as y x y x */
    SN_BOXES_CENTER,  /* centre x, centre y, width, height */
    /* Those four and radians. As in Ultralytics, the overlap is ProbIoU, and a box goes if any
     * better box of its class, kept or not, overlaps it by the threshold or more. */
    SN_BOXES_ROTATED,
} sn_box_form;

typedef struct {
    int count;
    sn_box_form form;
    const float *boxes;     /* [count][4], or [count][5] if rotated */
    const float *scores;    /* [count] */
    const int32_t *classes; /* [count]: only boxes of one class compete. NULL for agnostic */
} sn_nms_input;

typedef enum {
    SN_OVERLAP_IOU,
    SN_OVERLAP_SMALLER, /* the intersection over the smaller box's area */
} sn_overlap;

typedef struct {
    float iou_threshold; /* taken as it is: at 0, any overlap suppresses */
    bool filter_scores;  /* keep only the scores above `score_threshold` */
    float score_threshold;
    int max_candidates; /* consider only this many of the best; 0 for all */
    int max_per_class;  /* 0 for no limit */
    int max_kept;       /* 0 for no limit */
    /* Above 0, soft-NMS: in place of the threshold, each kept box multiplies the scores of the
     * rest by exp(-iou^2 / (2 * sigma)). This is TensorFlow's sigma, half of the paper's. */
    float soft_sigma;
    sn_overlap overlap; /* of upright boxes */
    const sn_allocator *allocator;
} sn_nms_options;

/* The caller provides the arrays. */
typedef struct {
    int32_t *indices; /* of the kept boxes, best first; room for `max_kept`, or for every box */
    float *scores;    /* their final scores, with as much room; or NULL */
    /* NULL, or [input count]: for each box that a kept one suppressed, the index of the best such
     * box; for a kept box its own index; else -1. Serves to merge boxes instead of dropping them */
    int32_t *owners;
    int count;
} sn_nms_result;

SN_API sn_status sn_nms(const sn_nms_input *input, const sn_nms_options *options,
                        sn_nms_result *result, sn_error *error);

/* ---- TensorFlow's combined form: a score for every class of every box ---- */

typedef struct {
    int count, class_count;
    bool boxes_per_class;
    sn_box_form form;
    const float *boxes;  /* [count][4], or [count][class_count][4] with `boxes_per_class` */
    const float *scores; /* [count][class_count] */
} sn_nms_combined_input;

/* Runs each class apart and merges by score, so a box can be kept under several classes. An index
 * in `result` is box * class_count + class. Call it for each image of a batch. */
SN_API sn_status sn_nms_combined(const sn_nms_combined_input *input, const sn_nms_options *options,
                                 sn_nms_result *result, sn_error *error);

/* ---- TensorFlow's padded form: a batch, with results of a fixed size ---- */

typedef struct {
    int batch, count;
    const float *boxes;  /* [batch][count][4], corners */
    const float *scores; /* [batch][count] */
} sn_nms_batch;

typedef struct {
    int max_output_size; /* may be 0, or more than there are boxes */
    float iou_threshold;
    bool filter_scores;
    float score_threshold;
    bool sorted_input;              /* visit the boxes in the order given */
    bool canonicalized_coordinates; /* trust that the lower corner comes first */
    const sn_allocator *allocator;
} sn_nms_padded_options;

/* tf.image.non_max_suppression_padded, with its peculiarities: an overlap equal to the threshold
 * suppresses, the very first box decides the order of all corners, and a box without a positive
 * coordinate is never reported. `indices` is [batch][max_output_size], padded with 0, and
 * `num_valid` is [batch]. */
SN_API sn_status sn_nms_padded(const sn_nms_batch *input, const sn_nms_padded_options *options,
                               int32_t *indices, int32_t *num_valid, sn_error *error);

/* ---- Overlaps ---- */

/* Of two boxes given by corners; 0 if either has no area. */
SN_API float sn_box_overlap(const float a[4], const float b[4], sn_overlap overlap);
/* ProbIoU: one minus the Hellinger distance of the two boxes, taken as Gaussians. */
SN_API float sn_rotated_overlap(const float a[5], const float b[5]);

#ifdef __cplusplus
}
#endif
#endif
