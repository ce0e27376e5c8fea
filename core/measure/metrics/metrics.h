/* Accuracy against ground truth: top-k for classes, and COCO's figures for boxes.
 * Conventions are in sennet.h. */
#ifndef SN_METRICS_METRICS_H
#define SN_METRICS_METRICS_H

#include "core/measure/metrics/region.h"

/* Images and classes are numbered from 0. A figure with nothing to measure is -1, as in COCO. */
#define SN_NO_FIGURE (-1.0)

/* A curve holds the best precision at a recall of 0, 0.01, ... 1 or more. */
#define SN_RECALL_STEPS 101

/* ---- Confusion ---- */

#define SN_NO_CLASS (-1) /* as the truth: nothing was there; as the answer: nothing was found */

/* One cell of a confusion matrix. Lists of them hold no zeros, and are sorted by truth and answer.
 */
typedef struct {
    int truth, answer;
    int64_t count;
} sn_confusion;

/* ---- Classes ---- */

#define SN_TOP_COUNT 5

typedef struct {
    int truth;
    int top[SN_TOP_COUNT]; /* best first; SN_NO_CLASS past the end of the answer */
    float score;           /* of the best */
} sn_class_answer;

typedef struct {
    int64_t images;
    double top1, top5;
    double precision; /* of the images that were given this class, the share that have it */
    float curve[SN_RECALL_STEPS]; /* as the least score to accept falls */
} sn_class_figures;

typedef struct {
    double top1, top5;
    const sn_class_figures *classes;
    int64_t confusion_count;
    const sn_confusion *confusion;
} sn_class_metrics;

/* NULL if memory runs out. */
sn_class_metrics *sn_measure_classes(const sn_class_answer *answers, int64_t answer_count,
                                     int class_count, sn_arena *arena);

/* ---- Boxes ---- */

/* What decides whether a detection meets an object, which COCO calls the IoU type. */
typedef enum {
    SN_IOU_BOXES,
    SN_IOU_MASKS,
    SN_IOU_KEYPOINTS,
    SN_IOU_ROTATED,
    SN_IOU_TYPE_COUNT,
} sn_iou_type;

/* Under it, no figure counts a pair as a match. */
#define SN_LEAST_OVERLAP 0.5
/* The share of its box that a person fills, for keypoints whose label states no area. */
#define SN_BODY_SHARE 0.53

/* What is known of an object besides its box. Any part may be absent. */
typedef struct {
    sn_region mask;
    const sn_polygon *polygons; /* which stand for a mask */
    int polygon_count;
    const double *keypoints; /* x, y, and in the truth a visibility that is 0 for no label */
    int keypoint_count;
    double keypoint_area;  /* against which their distances are weighed */
    const double *corners; /* four, of a detection's rotated box; the truth's is its polygon */
} sn_object_details;

typedef struct {
    int image, class_index;
    sn_bbox box;
    double area; /* of the object, which decides whether it is small, medium or large */
    bool is_crowd;
    const sn_object_details *details; /* or NULL */
} sn_true_box;

typedef struct {
    int64_t truth; /* among the true boxes */
    sn_iou_type type;
    double overlap;
} sn_near_truth;

typedef struct {
    int image, class_index;
    sn_bbox box;
    double score, area;
    const double *corners; /* of its rotated box, or NULL */
    sn_near_truth *near;   /* each overlap of SN_LEAST_OVERLAP or more, but for those of boxes */
    int near_count;
} sn_found_box;

/* Whether its label gives that. An object that lacks it is treated as COCO treats an ignored one.
 */
bool sn_true_box_has(const sn_true_box *truth, sn_iou_type type);
/* Those of its polygon if that has four, and else those of its box. Returns which. */
bool sn_true_box_corners(const sn_true_box *truth, double corners[8]);
/* Intersection over union; with a crowd, over the area of `found` alone. */
double sn_true_box_overlap(const sn_bbox *found, const sn_true_box *truth);
sn_bbox sn_rectangle_scaled(sn_bbox box, const double scale[2]);

/* Equal scores rank by image, and then by their order here. Every number must be finite. */
typedef struct {
    sn_iou_type type;
    int image_count, class_count;
    int64_t true_count, found_count;
    const sn_true_box *true_boxes;
    const sn_found_box *found_boxes;
    double working_score; /* what a box must score to count in `confusion` and `images` */
} sn_box_answers;

/* In the order of pycocotools' `stats`. */
typedef enum {
    SN_COCO_MAP,
    SN_COCO_MAP50,
    SN_COCO_MAP75,
    SN_COCO_MAP_SMALL,
    SN_COCO_MAP_MEDIUM,
    SN_COCO_MAP_LARGE,
    SN_COCO_MAR1,
    SN_COCO_MAR10,
    SN_COCO_MAR100, /* of 20 for keypoints */
    SN_COCO_MAR_SMALL,
    SN_COCO_MAR_MEDIUM,
    SN_COCO_MAR_LARGE,
    SN_COCO_FIGURE_COUNT,
} sn_coco_figure;

typedef struct {
    int64_t true_count, found_count; /* crowds aside */
    double figures[SN_COCO_FIGURE_COUNT];
    float *precision50, *precision75; /* at each recall step; NULL without any true object */
} sn_box_figures;

/* What went wrong in one image, at an IoU of 0.5 and the working score. */
typedef struct {
    int missed, spurious, mislabelled;
} sn_image_mistakes;

typedef struct {
    double figures[SN_COCO_FIGURE_COUNT];
    int class_count;
    const sn_box_figures *classes;
    const sn_image_mistakes *images;
    const int *answers;      /* for each true box, the class that it was found as, or SN_NO_CLASS */
    const bool *is_spurious; /* for each detection */
    int64_t confusion_count;
    const sn_confusion *confusion;
} sn_box_metrics;

/* NULL if memory runs out. */
sn_box_metrics *sn_measure_boxes(const sn_box_answers *answers, sn_arena *arena);

#endif
