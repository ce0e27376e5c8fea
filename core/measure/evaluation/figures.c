#include "core/measure/evaluation/figures.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sort.h"

static const char *const coco_keys[SN_COCO_FIGURE_COUNT] = {
    "map",  "map50", "map75",  "map_small", "map_medium", "map_large",
    "mar1", "mar10", "mar100", "mar_small", "mar_medium", "mar_large",
};
static const char *const coco_labels[SN_COCO_FIGURE_COUNT] = {
    "mAP",      "mAP at 0.5", "mAP at 0.75", "mAP, small", "mAP, medium", "mAP, large",
    "mAR of 1", "mAR of 10",  "mAR of 100",  "mAR, small", "mAR, medium", "mAR, large",
};
static const char *const key_prefixes[SN_IOU_TYPE_COUNT] = { "", "mask_", "keypoint_", "rotated_" };
static const char *const label_prefixes[SN_IOU_TYPE_COUNT] = { "", "mask ", "keypoint ",
                                                               "rotated " };

/* COCO labels no keypoints on small objects, and has one recall for poses. */
static bool applies(sn_iou_type type, sn_coco_figure figure)
{
    return type != SN_IOU_KEYPOINTS ||
           (figure != SN_COCO_MAP_SMALL && figure != SN_COCO_MAR_SMALL && figure != SN_COCO_MAR1 &&
            figure != SN_COCO_MAR10);
}

static sn_figure coco_figure(const sn_evaluation *e, sn_iou_type type, sn_coco_figure which)
{
    const sn_box_metrics *metrics = e->metrics[type];
    const bool is_of_20 = type == SN_IOU_KEYPOINTS && which == SN_COCO_MAR100;
    sn_figure figure = {
        .is_headline = which <= SN_COCO_MAP50,
        .is_scored = metrics != NULL,
        .value = metrics ? metrics->figures[which] : SN_NO_FIGURE,
    };
    snprintf(figure.key, sizeof figure.key, "%s%s", key_prefixes[type],
             is_of_20 ? "mar20" : coco_keys[which]);
    snprintf(figure.drop_key, sizeof figure.drop_key, "%s_drop", figure.key);
    snprintf(figure.label, sizeof figure.label, "%s%s", label_prefixes[type],
             is_of_20 ? "mAR of 20" : coco_labels[which]);
    return figure;
}

static sn_figure top_figure(int rank, double value)
{
    sn_figure figure = { .is_headline = true, .is_scored = value != SN_NO_FIGURE, .value = value };
    snprintf(figure.key, sizeof figure.key, "top%d", rank);
    snprintf(figure.drop_key, sizeof figure.drop_key, "%s_drop", figure.key);
    snprintf(figure.label, sizeof figure.label, "top-%d", rank);
    return figure;
}

int sn_evaluation_figures(const sn_evaluation *e, sn_figure figures[SN_MOST_FIGURES])
{
    int count = 0;
    if (!e->dataset->has_boxes) {
        const sn_class_metrics *scored = e->class_metrics;
        figures[count++] = top_figure(1, scored ? scored->top1 : SN_NO_FIGURE);
        figures[count++] = top_figure(SN_TOP_COUNT, scored ? scored->top5 : SN_NO_FIGURE);
    }
    for (sn_iou_type type = 0; type < SN_IOU_TYPE_COUNT; type++)
        for (sn_coco_figure which = 0; which < SN_COCO_FIGURE_COUNT; which++)
            if (e->is_labelled_in[type] && applies(type, which))
                figures[count++] = coco_figure(e, type, which);
    return count;
}

bool sn_figure_drop(const sn_figure *baseline, const sn_figure *figure, double *drop)
{
    /* Rounded, or 0.78 - 0.77 would miss a mark of 1%. Adding 0 takes the sign off a zero. */
    *drop = round((baseline->value - figure->value) * 1e12) / 1e12 + 0.0;
    return baseline->value != SN_NO_FIGURE && figure->value != SN_NO_FIGURE;
}

void sn_evaluation_check_baseline(sn_evaluation *e, const sn_evaluation *baseline)
{
    const int unanswered = e->dataset->image_count - baseline->answered_count;
    if (baseline->doubt)
        sn_evaluation_cast_doubt(e,
                                 sn_arena_format(&e->arena, "the baseline: %s", baseline->doubt));
    if (unanswered > 0)
        sn_evaluation_cast_doubt(
            e, sn_arena_format(&e->arena, "the baseline has no result for %d images", unanswered));
    sn_figure figures[SN_MOST_FIGURES];
    const int count = sn_evaluation_figures(baseline, figures);
    for (int i = 0; i < count; i++)
        if (figures[i].is_headline && figures[i].value == 0)
            sn_evaluation_cast_doubt(
                e, sn_arena_format(&e->arena, "the baseline's %s is 0", figures[i].key));
}

/* ---- Changes ---- */

/* Returns whether the best class is another. Those that the dataset lacks go by their names. */
static bool compare_classes(const sn_evaluation *e, const sn_evaluation *baseline,
                            sn_change *change)
{
    const sn_class_answer *now = &e->class_answers[change->image];
    const sn_class_answer *before = &baseline->class_answers[change->image];
    const bool is_right = now->top[0] == now->truth, was_right = before->top[0] == before->truth;
    change->lost = was_right && !is_right;
    change->gained = is_right && !was_right;
    if (now->top[0] < e->dataset->class_count || before->top[0] < e->dataset->class_count)
        return now->top[0] != before->top[0];
    return strcmp(e->class_names[now->top[0]], baseline->class_names[before->top[0]]) != 0;
}

static bool compare_objects(const sn_evaluation *e, const sn_evaluation *baseline,
                            sn_change *change)
{
    const sn_box_metrics *now = sn_evaluation_mistakes(e),
                         *before = sn_evaluation_mistakes(baseline);
    for (int64_t i = e->first_truth[change->image]; i >= 0; i = e->next_truth[i]) {
        const bool is_right = now->answers[i] == e->truths[i].class_index;
        const bool was_right = before->answers[i] == baseline->truths[i].class_index;
        change->lost += was_right && !is_right;
        change->gained += is_right && !was_right;
    }
    change->more_spurious =
        now->images[change->image].spurious - before->images[change->image].spurious;
    return change->lost > 0 || change->gained > 0 || change->more_spurious != 0;
}

static int by_falling_harm(const void *left, const void *right)
{
    const sn_change *a = left, *b = right;
    const int step =
        (b->lost - b->gained + b->more_spurious) - (a->lost - a->gained + a->more_spurious);
    return step != 0 ? step : a->image - b->image;
}

sn_change *sn_evaluation_changes(const sn_evaluation *e, const sn_evaluation *baseline,
                                 sn_arena *arena, int *count)
{
    sn_change *changes = sn_arena_array(arena, e->dataset->image_count, sizeof *changes);
    *count = 0;
    if (!changes)
        return NULL;
    for (int image = 0; image < e->dataset->image_count; image++) {
        sn_change change = { .image = image };
        if (e->dataset->has_boxes ? compare_objects(e, baseline, &change)
                                  : compare_classes(e, baseline, &change))
            changes[(*count)++] = change;
    }
    sn_sort(changes, (size_t)*count, sizeof *changes, by_falling_harm);
    return changes;
}
