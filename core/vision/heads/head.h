/* A head knows one layout of outputs: it recognises it, and reads it into a result. */
#ifndef SN_VISION_HEAD_H
#define SN_VISION_HEAD_H

#include "core/vision/task/coco_labels.h"
#include "core/vision/task/reading.h"

typedef enum {
    SN_MATCH_NO,
    SN_MATCH_POSSIBLE, /* the head can read these shapes */
    SN_MATCH_LIKELY,   /* and something speaks for it in particular */
} sn_match_level;

typedef struct {
    sn_match_level level;
    int64_t class_count; /* 0 if the shapes do not tell */
    sn_task task;        /* that suits these outputs; SN_TASK_RAW for the head's usual one */
} sn_match;

#define SN_TASK_BIT(task) (1U << (task))

enum {
    SN_HEAD_NEEDS_NMS = 1 << 0,
    SN_HEAD_OPEN_BOXES = 1 << 1,   /* obeys the recipe's box order and units */
    SN_HEAD_BACKGROUND = 1 << 2,   /* obeys the recipe's background */
    SN_HEAD_NO_BATCH = 1 << 3,     /* its first axis may count objects, not images */
    SN_HEAD_DENSE = 1 << 4,        /* gives a value for every pixel */
    SN_HEAD_CENTRED = 1 << 5,      /* its boxes are a centre and a size */
    SN_HEAD_FINAL_SCORES = 1 << 6, /* takes no activation */
    SN_HEAD_ONE_CLASS = 1 << 7,    /* lists no box under a second class */
    SN_HEAD_MANY_OUTPUTS = 1 << 8, /* finds its outputs itself, whichever the recipe names */
    SN_HEAD_ONE_OBJECT = 1 << 9,   /* describes the one object that fills the image */
};

typedef struct {
    const char *name, *summary;
    sn_task task;         /* the usual one */
    unsigned other_tasks; /* SN_TASK_BIT(...) | ... */
    unsigned flags;
    /* Looks at shapes and the graph, never at values. While a model is being recognised, the
     * recipe's task may still be SN_TASK_RAW. */
    sn_match (*match)(const sn_outputs *outputs, const sn_recipe *recipe);
    /* Only called on outputs that match. A detector just offers candidates. */
    sn_status (*read)(sn_reading *reading);
} sn_head;

const sn_head *sn_head_by_index(int index); /* NULL past the last */
const sn_head *sn_head_find(const char *name);
bool sn_head_does(const sn_head *head, sn_task task);
/* The heads for one object fit almost any shape, so for a first model they count only if its task
 * is theirs. */
bool sn_head_is_eligible(const sn_head *head, sn_task task);
/* SN_BAD_ARGUMENT, with a message that shows the outputs and the heads that do fit them. */
sn_status sn_head_refuse(const sn_head *head, const sn_outputs *outputs, const sn_recipe *recipe,
                         sn_error *error);

extern const sn_head sn_head_classify, sn_head_yolov5, sn_head_yolov8, sn_head_end2end,
    sn_head_yolox, sn_head_yolov7_nms, sn_head_paddle, sn_head_rows, sn_head_boxes_scores,
    sn_head_rtdetr, sn_head_detr, sn_head_nms, sn_head_nanodet, sn_head_fastestdet, sn_head_yunet,
    sn_head_blazeface, sn_head_semantic, sn_head_image, sn_head_matte, sn_head_depth, sn_head_ctc,
    sn_head_landmarks, sn_head_heat_maps, sn_head_simcc, sn_head_embedding, sn_head_sam, sn_head_db;

/* ---- For heads ---- */

static inline sn_match sn_match_if(bool is_likely, int64_t class_count)
{
    return (sn_match){ is_likely ? SN_MATCH_LIKELY : SN_MATCH_POSSIBLE, class_count, SN_TASK_RAW };
}

#define SN_NO_MATCH ((sn_match){ SN_MATCH_NO, 0, SN_TASK_RAW })

/* The output that the recipe names, or else the first, that `fits`. An auxiliary one comes last.
 * NULL if there is none. */
const sn_output *sn_pick_output(const sn_outputs *outputs, const sn_recipe *recipe,
                                bool (*fits)(const sn_output *));
/* Whether the outputs are those of the nms head in MMDeploy's packing. */
bool sn_has_scores_after_boxes(const sn_outputs *outputs);
/* [1, rows, columns], in floats or quantized. */
bool sn_is_table(const sn_output *output);

#endif
