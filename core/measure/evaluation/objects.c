/* Collecting detections. Each is measured against its image's true objects as it comes, so that its
 * mask need not be kept. */
#include <string.h>

#include "core/base/memory.h"
#include "core/measure/evaluation/evaluation.h"
#include "core/measure/metrics/similarity.h"
#include "core/vision/task/shapes.h"

/* One detection, in an image that may have been resized since it was labelled. */
typedef struct {
    sn_evaluation *evaluation;
    const sn_found_box *box;
    const sn_object_details *details;
    double scale[2];
} detection;

static double box_overlap(const detection *d, sn_true_box truth)
{
    truth.box = sn_rectangle_scaled(truth.box, d->scale);
    return sn_true_box_overlap(&d->box->box, &truth);
}

static double mask_overlap(const detection *d, int64_t index)
{
    sn_evaluation *e = d->evaluation;
    const sn_true_box *truth = &e->dataset->boxes[index];
    const sn_region *found = &d->details->mask;
    if (!sn_true_box_has(truth, SN_IOU_MASKS))
        return box_overlap(d, *truth);
    const sn_object_details *wanted = truth->details;
    if (wanted->mask.width > 0)
        return sn_region_overlap(found, &wanted->mask, truth->is_crowd);
    sn_region *filled = &e->true_masks[index];
    if (filled->width == 0)
        *filled = sn_region_from_polygons(&e->arena, wanted->polygons, wanted->polygon_count,
                                          d->scale, found->width, found->height);
    return sn_region_overlap(found, filled, truth->is_crowd);
}

static double rotated_overlap(const detection *d, const sn_true_box *truth)
{
    if (truth->is_crowd)
        return box_overlap(d, *truth);
    double corners[8];
    sn_true_box_corners(truth, corners);
    for (int i = 0; i < 8; i++)
        corners[i] *= d->scale[i % 2];
    return sn_quadrilateral_overlap(d->details->corners, corners);
}

static double overlap_with(const detection *d, int64_t index, sn_iou_type type)
{
    const sn_dataset *dataset = d->evaluation->dataset;
    const sn_true_box *truth = &dataset->boxes[index];
    if (type == SN_IOU_MASKS)
        return mask_overlap(d, index);
    if (type == SN_IOU_ROTATED)
        return rotated_overlap(d, truth);
    return sn_keypoint_similarity(d->details, truth, d->scale, dataset->sigmas);
}

static void measure(const detection *d, sn_iou_type type, sn_found_box *box)
{
    sn_evaluation *e = d->evaluation;
    e->is_answered_in[type] = true;
    if (!e->is_labelled_in[type])
        return;
    if (type == SN_IOU_KEYPOINTS && d->details->keypoint_count != e->keypoint_count) {
        e->other_keypoint_count = d->details->keypoint_count;
        return;
    }
    for (int64_t index = e->first_truth[box->image]; index >= 0; index = e->next_truth[index]) {
        const sn_near_truth near = { index, type, overlap_with(d, index, type) };
        if (!(near.overlap >= SN_LEAST_OVERLAP))
            continue;
        sn_near_truth *list = sn_arena_grow(&e->arena, box->near, box->near_count, sizeof near);
        if (!list)
            return;
        box->near = list;
        list[box->near_count++] = near;
    }
}

sn_status sn_evaluation_add_object(sn_evaluation *e, sn_found_box box,
                                   const sn_object_details *details, sn_error *error)
{
    detection d = { e, &box, details, { 1, 1 } };
    sn_evaluation_scale(e, box.image, d.scale);
    if (details->mask.width > 0)
        measure(&d, SN_IOU_MASKS, &box);
    if (details->keypoint_count > 0)
        measure(&d, SN_IOU_KEYPOINTS, &box);
    if (details->corners) {
        measure(&d, SN_IOU_ROTATED, &box);
        box.corners = sn_arena_copy(&e->arena, details->corners, 8 * sizeof(double));
    }
    sn_found_box *found = sn_arena_grow(&e->arena, e->found, e->found_count, sizeof box);
    if (e->arena.failed)
        return sn_fail_no_memory(error);
    e->found = found;
    found[e->found_count++] = box;
    e->has_substance |= box.score != 0;
    return SN_OK;
}

static void read_mask(const sn_mask *mask, const sn_result *result, sn_arena *scratch,
                      sn_region *out)
{
    /* Enough for most masks, which are then walked once. */
    int64_t capacity = 0, count = 16 * (int64_t)mask->width + 2;
    uint32_t *runs = NULL;
    while (count > capacity) {
        capacity = count;
        runs = sn_arena_array(scratch, capacity, sizeof *runs);
        if (!runs)
            return;
        count = sn_mask_to_runs(mask, result->width, result->height, runs, capacity);
    }
    sn_region_from_runs(scratch, runs, count, result->width, result->height, out);
}

sn_status sn_evaluation_add_detection(sn_evaluation *e, int image, const sn_result *result,
                                      const sn_detection *found, sn_error *error)
{
    sn_arena scratch = { 0 };
    sn_object_details details = { 0 };
    if (found->mask && e->is_labelled_in[SN_IOU_MASKS])
        read_mask(found->mask, result, &scratch, &details.mask);

    double *points = found->keypoint_count > 0
                         ? sn_arena_array(&scratch, found->keypoint_count, 3 * sizeof *points)
                         : NULL;
    details.keypoints = points;
    for (; points && details.keypoint_count < found->keypoint_count; points += 3) {
        const sn_keypoint *point = &found->keypoints[details.keypoint_count++];
        points[0] = point->x;
        points[1] = point->y;
    }

    double corners[8];
    if (found->is_rotated) {
        sn_rotated_corners(found->rotated, corners);
        details.corners = corners;
    }

    const float *b = found->box;
    const sn_bbox box = { b[0], b[1], (double)b[2] - b[0], (double)b[3] - b[1] };
    const sn_found_box object = { .image = image,
                                  .class_index = found->index,
                                  .box = box,
                                  .score = found->score,
                                  .area = box.width * box.height };
    const sn_status status = scratch.failed ? sn_fail_no_memory(error)
                                            : sn_evaluation_add_object(e, object, &details, error);
    sn_arena_clear(&scratch);
    return status;
}
