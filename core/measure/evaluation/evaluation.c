/* Collecting a model's answers. */
#include "core/measure/evaluation/evaluation.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/sort.h"
#include "core/measure/compare/compare.h"

#define MOST_CLASSES (1 << 22)

static sn_status check_dataset(const sn_dataset *dataset, sn_error *error)
{
    if (dataset->image_count == 0)
        return sn_fail(error, SN_BAD_VALUE, "the dataset has no labelled images");
    bool has_object = !dataset->has_boxes;
    for (int64_t i = 0; i < dataset->box_count && !has_object; i++)
        has_object = !dataset->boxes[i].is_crowd;
    if (has_object)
        return SN_OK;
    return sn_fail(error, SN_BAD_VALUE, "none of the dataset's %d images has a labelled box%s",
                   dataset->image_count,
                   dataset->format == SN_DATASET_YOLO ? "; images/NAME.jpg needs a labels/NAME.txt"
                                                      : "");
}

/* Lists the objects of each image, and notes what their labels give. Rotated boxes are polygons of
 * four corners, among which there may be upright boxes but no other outlines. */
static void survey_objects(sn_evaluation *e)
{
    bool has_four_corners = false, has_other_outlines = false;
    for (int i = 0; i < e->dataset->image_count; i++)
        e->first_truth[i] = -1;
    for (int64_t i = 0; i < e->dataset->box_count; i++) {
        const sn_true_box *truth = &e->dataset->boxes[i];
        e->next_truth[i] = e->first_truth[truth->image];
        e->first_truth[truth->image] = i;
        if (truth->details)
            e->keypoint_count = (int)sn_max(e->keypoint_count, truth->details->keypoint_count);
        if (truth->is_crowd)
            continue;
        for (sn_iou_type type = 0; type < SN_IOU_ROTATED; type++)
            e->is_labelled_in[type] |= sn_true_box_has(truth, type);
        double corners[8];
        const bool has_four = sn_true_box_corners(truth, corners);
        has_four_corners |= has_four;
        has_other_outlines |= !has_four && sn_true_box_has(truth, SN_IOU_MASKS);
    }
    e->is_labelled_in[SN_IOU_ROTATED] = has_four_corners && !has_other_outlines;
    e->is_answered_in[SN_IOU_BOXES] = true;
}

sn_status sn_evaluation_create(const sn_dataset *dataset, sn_evaluation **out, sn_error *error)
{
    *out = NULL;
    if (check_dataset(dataset, error) != SN_OK)
        return error->status;
    sn_evaluation *e = sn_alloc_zeroed(NULL, sizeof *e);
    if (!e)
        return sn_fail_no_memory(error);
    e->dataset = dataset;
    e->fewest_classes = INT_MAX;
    e->is_answered = sn_arena_array(&e->arena, dataset->image_count, sizeof *e->is_answered);
    e->class_answers = sn_arena_array(&e->arena, dataset->image_count, sizeof *e->class_answers);
    e->answered_sizes = sn_arena_array(&e->arena, dataset->image_count, sizeof *e->answered_sizes);
    e->truth_class = sn_arena_array(&e->arena, dataset->class_count, sizeof *e->truth_class);
    e->first_truth = sn_arena_array(&e->arena, dataset->image_count, sizeof *e->first_truth);
    e->next_truth = sn_arena_array(&e->arena, dataset->box_count, sizeof *e->next_truth);
    e->true_masks = sn_arena_array(&e->arena, dataset->box_count, sizeof *e->true_masks);
    if (e->arena.failed) {
        sn_evaluation_destroy(e);
        return sn_fail_no_memory(error);
    }
    for (int i = 0; i < dataset->class_count; i++)
        e->truth_class[i] = i;
    for (int i = 0; i < dataset->image_count; i++)
        for (int rank = 0; rank < SN_TOP_COUNT; rank++)
            e->class_answers[i].top[rank] = SN_NO_CLASS;
    survey_objects(e);
    *out = e;
    return SN_OK;
}

void sn_evaluation_destroy(sn_evaluation *e)
{
    if (!e)
        return;
    sn_arena_clear(&e->arena);
    sn_free(NULL, e, sizeof *e);
}

void sn_evaluation_warn(sn_evaluation *e, const char *warning)
{
    const char **warnings = sn_arena_grow(&e->arena, e->warnings, e->warning_count, sizeof warning);
    if (warnings && warning) {
        e->warnings = warnings;
        warnings[e->warning_count++] = warning;
    }
}

void sn_evaluation_cast_doubt(sn_evaluation *e, const char *doubt)
{
    if (!e->doubt)
        e->doubt = doubt;
}

sn_status sn_evaluation_set_labels(sn_evaluation *e, const sn_labels *labels, int class_count,
                                   sn_error *error)
{
    /* Nothing is known yet, so the answers will have to tell. */
    if (labels->count == 0 && class_count == 0)
        return SN_OK;
    e->labels = labels;
    e->model_class_count = (int)sn_max(labels->count, class_count);
    e->knows_all_classes = true;
    return sn_match_classes(e, error);
}

static sn_status note_class(sn_evaluation *e, int index, const char *label, sn_error *error)
{
    if (index < 0 || index >= MOST_CLASSES)
        return sn_fail(error, SN_BAD_FILE, "%d is not a class number", index);
    if (e->labels) {
        e->model_class_count = (int)sn_max(e->model_class_count, index + 1);
        return SN_OK;
    }
    for (; e->model_class_count <= index; e->model_class_count++) {
        const char **names = sn_arena_grow(&e->arena, e->names, e->model_class_count, sizeof label);
        if (!names)
            return sn_fail_no_memory(error);
        e->names = names;
        names[e->model_class_count] = NULL;
    }
    if (!label || e->names[index])
        return SN_OK;
    /* A class without a name is labelled with its number. */
    char *rest;
    if (strtol(label, &rest, 10) != index || *rest != '\0')
        e->names[index] = sn_arena_text(&e->arena, label, strlen(label));
    return SN_OK;
}

void sn_evaluation_scale(const sn_evaluation *e, int image, double scale[2])
{
    const int labelled[] = { e->dataset->images[image].width, e->dataset->images[image].height };
    const int *answered = e->answered_sizes[image];
    const bool are_known = labelled[0] && labelled[1] && answered[0] && answered[1];
    for (int axis = 0; axis < 2; axis++)
        scale[axis] = are_known ? (double)answered[axis] / labelled[axis] : 1;
}

static sn_status add_detections(sn_evaluation *e, int image, const sn_result *result,
                                sn_error *error)
{
    e->answered_sizes[image][0] = result->width;
    e->answered_sizes[image][1] = result->height;
    e->is_answered_in[SN_IOU_MASKS] |= result->task == SN_TASK_SEGMENT;
    e->is_answered_in[SN_IOU_KEYPOINTS] |= result->task == SN_TASK_POSE;
    e->is_answered_in[SN_IOU_ROTATED] |= result->task == SN_TASK_OBB;
    sn_status status = SN_OK;
    for (int i = 0; i < result->detection_count && status == SN_OK; i++) {
        const sn_detection *found = &result->detections[i];
        status = note_class(e, found->index, found->label, error);
        if (status == SN_OK)
            status = sn_evaluation_add_detection(e, image, result, found, error);
    }
    return status;
}

static sn_status add_classes(sn_evaluation *e, int image, const sn_result *result, sn_error *error)
{
    sn_class_answer *answer = &e->class_answers[image];
    e->has_substance |= sn_result_has_best_class(result);
    e->fewest_classes = (int)sn_min(e->fewest_classes, result->class_count);
    for (int rank = 0; rank < sn_min(result->class_count, SN_TOP_COUNT); rank++) {
        const sn_class *entry = &result->classes[rank];
        if (note_class(e, entry->index, entry->label, error) != SN_OK)
            return error->status;
        answer->top[rank] = entry->index;
        answer->score = result->classes[0].score;
    }
    return SN_OK;
}

static bool is_finite(const sn_result *result)
{
    double sum = 0;
    for (int i = 0; i < result->class_count; i++)
        sum += result->classes[i].score;
    for (int i = 0; i < result->detection_count; i++) {
        const sn_detection *d = &result->detections[i];
        sum += (double)d->score + d->box[0] + d->box[1] + d->box[2] + d->box[3];
        for (int k = 0; k < d->keypoint_count; k++)
            sum += (double)d->keypoints[k].x + d->keypoints[k].y;
        for (int k = 0; d->is_rotated && k < SN_COUNT_OF(d->rotated); k++)
            sum += d->rotated[k];
    }
    return isfinite(sum);
}

sn_status sn_evaluation_check_size(const sn_evaluation *e, int image, int width, int height,
                                   sn_error *error)
{
    const sn_dataset_image *labelled = &e->dataset->images[image];
    if (e->dataset->format != SN_DATASET_COCO || !labelled->width || !labelled->height || !width ||
        (labelled->width == width && labelled->height == height))
        return SN_OK;
    const bool is_turned = labelled->width == height && labelled->height == width;
    return sn_fail(error, SN_BAD_SHAPE, "it is %dx%d, but was labelled at %dx%d; %s", width, height,
                   labelled->width, labelled->height,
                   is_turned ? "for labels of the pixels as stored, give --orientation ignore"
                             : "--images names the folder of the images that were labelled");
}

sn_status sn_evaluation_add(sn_evaluation *e, int image, const sn_result *result, sn_error *error)
{
    const sn_dataset *dataset = e->dataset;
    if (image < 0 || image >= dataset->image_count)
        return sn_fail(error, SN_BAD_ARGUMENT, "the dataset has no image %d", image);
    if (dataset->has_boxes ? !sn_task_finds_objects(result->task)
                           : result->task != SN_TASK_CLASSIFY)
        return sn_fail(error, SN_BAD_ARGUMENT, "the dataset holds %s, but the task is %s",
                       dataset->has_boxes ? "boxes" : "classes", sn_task_name(result->task));
    if (e->is_answered[image])
        return sn_fail(error, SN_BAD_FILE, "there are two results for %s",
                       dataset->images[image].path);
    if (!is_finite(result))
        return sn_fail(error, SN_BAD_VALUE, "the result for %s holds NaN or an infinity",
                       dataset->images[image].path);
    if (sn_evaluation_check_size(e, image, result->width, result->height, error) != SN_OK)
        return error->status;
    e->is_answered[image] = true;
    e->answered_count++;
    return dataset->has_boxes ? add_detections(e, image, result, error)
                              : add_classes(e, image, result, error);
}

static int by_falling_weight(const void *left, const void *right)
{
    const sn_ranked *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->index - b->index;
}

void sn_rank(sn_ranked *items, int count)
{
    sn_sort(items, (size_t)count, sizeof *items, by_falling_weight);
}
