/* Accuracy against ground truth: top-k for classes, and COCO's figures for boxes.
 * Conventions are in sennet.h. */
#ifndef SN_METRICS_METRICS
#define SN_METRICS_METRICS

#include "sennet.h"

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
    int class_count;
    const sn_class_figures *classes;
    int64_t confusion_count;
    const sn_confusion *confusion;
} sn_class_metrics;

sn_status sn_class_metrics_create(const sn_class_answer *answers, int64_t answer_count,
                                  int class_count, sn_class_metrics **out, sn_error *error);
void sn_class_metrics_destroy(sn_class_metrics *metrics);

/* ---- Boxes ---- */

/* In pixels, as COCO stores a box, and in double precision, as ties at a threshold depend on it. */
typedef struct {
    double x, y, width, height;
} sn_rectangle;

typedef struct {
    int image, class_index;
    sn_rectangle box;
    double area; /* of the object, which decides whether it is small, medium or large */
    bool is_crowd;
} sn_true_box;

typedef struct {
    int image, class_index;
    sn_rectangle box;
    double score;
} sn_found_box;

/* Equal scores rank by image, and then by their order here. Every number must be finite. */
typedef struct {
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
    SN_COCO_MAR100,
    SN_COCO_MAR_SMALL,
    SN_COCO_MAR_MEDIUM,
    SN_COCO_MAR_LARGE,
    SN_COCO_FIGURE_COUNT,
} sn_coco_figure;

typedef struct {
    int64_t true_count, found_count; /* crowds aside */
    double figures[SN_COCO_FIGURE_COUNT];
    float precision50[SN_RECALL_STEPS], precision75[SN_RECALL_STEPS];
} sn_box_figures;

/* What went wrong in one image, at an IoU of 0.5 and the working score. */
typedef struct {
    int missed, spurious, mislabelled;
} sn_image_mistakes;

typedef struct {
    double figures[SN_COCO_FIGURE_COUNT];
    int class_count, image_count;
    const sn_box_figures *classes;
    const sn_image_mistakes *images;
    int64_t confusion_count;
    const sn_confusion *confusion;
} sn_box_metrics;

const char *sn_coco_figure_name(sn_coco_figure figure); /* "map", "map50", ... */
sn_status sn_box_metrics_create(const sn_box_answers *answers, sn_box_metrics **out,
                                sn_error *error);
void sn_box_metrics_destroy(sn_box_metrics *metrics);

#endif
