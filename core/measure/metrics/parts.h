/* What the metrics share. */
#ifndef SN_METRICS_PARTS_H
#define SN_METRICS_PARTS_H

#include "core/base/arena.h"
#include "core/measure/metrics/metrics.h"

/* Sorts cells and adds up the equal ones, in place. Returns how many remain. */
int64_t sn_confusion_merge(sn_confusion *cells, int64_t count);

/* By the answers' type. For others than boxes it is 0 where it is too low to matter. */
double sn_answers_overlap(const sn_box_answers *answers, const sn_found_box *found,
                          const sn_true_box *truth);

/* Boxes in some order of the caller's. */
typedef struct {
    const sn_true_box **truths;
    const sn_found_box **founds;
    int64_t true_count, found_count;
} sn_box_group;

/* All the boxes, by class if asked, then by image, then by falling score. Ties keep their order. */
bool sn_box_group_sort(const sn_box_answers *answers, bool by_class, sn_arena *arena,
                       sn_box_group *out);
/* Both take the leading boxes with the lowest class, or image, off `rest`, which has some. */
sn_box_group sn_box_group_take_class(sn_box_group *rest, int *class_index);
sn_box_group sn_box_group_take_image(sn_box_group *rest, int *image);

/* Both fill in their part of `metrics`, from `arena`. False when out of memory. */
bool sn_measure_coco(const sn_box_answers *answers, sn_arena *arena, sn_box_metrics *metrics);
bool sn_measure_mistakes(const sn_box_answers *answers, sn_arena *arena, sn_box_metrics *metrics);

#endif
