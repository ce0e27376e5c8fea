/* Box metrics: overlaps, and sorting and grouping the boxes. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/sort.h"
#include "core/measure/metrics/parts.h"

bool sn_true_box_has(const sn_true_box *truth, sn_iou_type type)
{
    const sn_object_details *details = truth->details;
    if (type == SN_IOU_MASKS)
        return details && (details->mask.width > 0 || details->polygon_count > 0);
    if (type != SN_IOU_KEYPOINTS)
        return true;
    for (int i = 0; details && i < details->keypoint_count; i++)
        if (details->keypoints[3 * i + 2] > 0)
            return true;
    return false;
}

bool sn_true_box_corners(const sn_true_box *truth, double corners[8])
{
    const sn_object_details *details = truth->details;
    const bool has_four = details && details->polygon_count == 1 && details->polygons[0].count == 4;
    const double left = truth->box.x, right = left + truth->box.width;
    const double top = truth->box.y, bottom = top + truth->box.height;
    const double upright[] = { left, top, right, top, right, bottom, left, bottom };
    memcpy(corners, has_four ? details->polygons[0].xy : upright, sizeof upright);
    return has_four;
}

sn_bbox sn_rectangle_scaled(sn_bbox box, const double scale[2])
{
    return (sn_bbox){ box.x * scale[0], box.y * scale[1], box.width * scale[0],
                      box.height * scale[1] };
}

static double shared_length(double start_a, double length_a, double start_b, double length_b)
{
    const double end_a = start_a + length_a, end_b = start_b + length_b;
    return (end_a < end_b ? end_a : end_b) - (start_a > start_b ? start_a : start_b);
}

double sn_true_box_overlap(const sn_bbox *found, const sn_true_box *truth)
{
    const sn_bbox *box = &truth->box;
    const double width = shared_length(found->x, found->width, box->x, box->width);
    const double height = shared_length(found->y, found->height, box->y, box->height);
    if (width <= 0 || height <= 0)
        return 0;
    const double shared = width * height, own = found->width * found->height;
    return shared / (truth->is_crowd ? own : own + box->width * box->height - shared);
}

double sn_answers_overlap(const sn_box_answers *answers, const sn_found_box *found,
                          const sn_true_box *truth)
{
    if (answers->type == SN_IOU_BOXES)
        return sn_true_box_overlap(&found->box, truth);
    for (int i = 0; i < found->near_count; i++)
        if (found->near[i].type == answers->type &&
            &answers->true_boxes[found->near[i].truth] == truth)
            return found->near[i].overlap;
    return 0;
}

static int truths_by_image(const void *left, const void *right)
{
    const sn_true_box *a = *(const sn_true_box *const *)left;
    const sn_true_box *b = *(const sn_true_box *const *)right;
    return a->image != b->image ? a->image - b->image : (a > b) - (a < b);
}

static int truths_by_class(const void *left, const void *right)
{
    const int step = (*(const sn_true_box *const *)left)->class_index -
                     (*(const sn_true_box *const *)right)->class_index;
    return step ? step : truths_by_image(left, right);
}

static int founds_by_image(const void *left, const void *right)
{
    const sn_found_box *a = *(const sn_found_box *const *)left;
    const sn_found_box *b = *(const sn_found_box *const *)right;
    if (a->image != b->image)
        return a->image - b->image;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a > b) - (a < b);
}

static int founds_by_class(const void *left, const void *right)
{
    const int step = (*(const sn_found_box *const *)left)->class_index -
                     (*(const sn_found_box *const *)right)->class_index;
    return step ? step : founds_by_image(left, right);
}

bool sn_box_group_sort(const sn_box_answers *answers, bool by_class, sn_arena *arena,
                       sn_box_group *out)
{
    *out = (sn_box_group){
        .truths = sn_arena_array(arena, answers->true_count, sizeof(sn_true_box *)),
        .founds = sn_arena_array(arena, answers->found_count, sizeof(sn_found_box *)),
    };
    if (!out->truths || !out->founds)
        return false;
    for (int64_t i = 0; i < answers->true_count; i++)
        out->truths[out->true_count++] = &answers->true_boxes[i];
    /* COCO's figures, which go by class, take every box; the mistakes only the confident ones. */
    for (int64_t i = 0; i < answers->found_count; i++)
        if (by_class || answers->found_boxes[i].score >= answers->working_score)
            out->founds[out->found_count++] = &answers->found_boxes[i];
    sn_sort(out->truths, (size_t)out->true_count, sizeof(sn_true_box *),
            by_class ? truths_by_class : truths_by_image);
    sn_sort(out->founds, (size_t)out->found_count, sizeof(sn_found_box *),
            by_class ? founds_by_class : founds_by_image);
    return true;
}

static int true_key(const sn_box_group *group, int64_t index, bool by_class)
{
    if (index == group->true_count)
        return INT_MAX;
    return by_class ? group->truths[index]->class_index : group->truths[index]->image;
}

static int found_key(const sn_box_group *group, int64_t index, bool by_class)
{
    if (index == group->found_count)
        return INT_MAX;
    return by_class ? group->founds[index]->class_index : group->founds[index]->image;
}

static sn_box_group take(sn_box_group *rest, bool by_class, int *key)
{
    *key = (int)sn_min(true_key(rest, 0, by_class), found_key(rest, 0, by_class));
    sn_box_group head = { .truths = rest->truths, .founds = rest->founds };
    while (true_key(rest, head.true_count, by_class) == *key)
        head.true_count++;
    while (found_key(rest, head.found_count, by_class) == *key)
        head.found_count++;
    rest->truths += head.true_count;
    rest->true_count -= head.true_count;
    rest->founds += head.found_count;
    rest->found_count -= head.found_count;
    return head;
}

sn_box_group sn_box_group_take_class(sn_box_group *rest, int *class_index)
{
    return take(rest, true, class_index);
}

sn_box_group sn_box_group_take_image(sn_box_group *rest, int *image)
{
    return take(rest, false, image);
}

sn_box_metrics *sn_measure_boxes(const sn_box_answers *answers, sn_arena *arena)
{
    sn_box_metrics metrics = { .class_count = answers->class_count };
    if (!sn_measure_coco(answers, arena, &metrics) ||
        !sn_measure_mistakes(answers, arena, &metrics))
        return NULL;
    return sn_arena_copy(arena, &metrics, sizeof metrics);
}
