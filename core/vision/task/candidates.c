/* From the objects that a detector offers to the detections of a result. */
#include <string.h>

#include "core/vision/task/reading.h"
#include "core/vision/task/result.h"
#include "sennet_nms.h"

/* Ultralytics' bound on the work of NMS, which holds only beside a limit on the detections. */
#define MAX_NMS_CANDIDATES 30000

sn_candidate sn_candidate_from_row(sn_table boxes, int64_t row, sn_box_order order)
{
    const float a = sn_table_at(boxes, row, 0), b = sn_table_at(boxes, row, 1);
    const float c = sn_table_at(boxes, row, 2), d = sn_table_at(boxes, row, 3);
    switch (order) {
    case SN_ORDER_YXYX:
        return (sn_candidate){ .box = { b, a, d, c } };
    case SN_ORDER_XYWH:
        return (sn_candidate){ .box = { a, b, a + c, b + d } };
    case SN_ORDER_CXCYWH:
        return (sn_candidate){ .box = { a - c / 2, b - d / 2, a + c / 2, b + d / 2 } };
    default:
        return (sn_candidate){ .box = { a, b, c, d } };
    }
}

void sn_candidate_scale(sn_candidate *candidate, float x, float y)
{
    for (int i = 0; i < 4; i++)
        candidate->box[i] *= i % 2 == 0 ? x : y;
}

bool sn_recipe_wants_class(const sn_recipe *recipe, int index)
{
    for (int i = 0; i < recipe->only_class_count; i++)
        if (recipe->only_classes[i] == index)
            return true;
    return recipe->only_class_count == 0;
}

void sn_offer(sn_reading *reading, const sn_candidate *candidate)
{
    if (!(candidate->score > reading->recipe->conf) ||
        !sn_recipe_wants_class(reading->recipe, candidate->index))
        return;
    for (int i = 0; i < SN_COUNT_OF(candidate->box); i++)
        reading->has_broken_box |= !isfinite(candidate->box[i]);
    sn_candidate *grown = sn_arena_grow(reading->scratch, reading->candidates,
                                        reading->candidate_count, sizeof *grown);
    if (!grown)
        return;
    grown[reading->candidate_count++] = *candidate;
    reading->candidates = grown;
}

void sn_offer_classes(sn_reading *reading, sn_candidate candidate, sn_table scores, int64_t row,
                      float factor)
{
    const bool every = reading->recipe->multi_label;
    const int64_t begin = every ? 0 : sn_table_best(scores, row);
    const int64_t end = every ? scores.columns : begin + 1;
    const int first_class = candidate.index;
    for (int64_t column = begin; column < end; column++) {
        candidate.score = sn_table_at(scores, row, column) * factor;
        candidate.index = first_class + (int)column;
        if (candidate.score > reading->recipe->conf)
            sn_offer(reading, &candidate);
    }
}

float sn_class_slack(const sn_reading *reading)
{
    return sn_model_uses(reading->outputs->model, "DequantizeLinear") ? 0.5F : 0;
}

sn_status sn_offer_as(sn_reading *reading, sn_candidate candidate, float class_number)
{
    if (!(candidate.score > reading->recipe->conf))
        return SN_OK;
    const float nearest = roundf(class_number);
    if (!(fabsf(class_number - nearest) <= sn_class_slack(reading) && nearest >= 0 &&
          nearest < 1e9F))
        return sn_fail(reading->error, SN_BAD_ARGUMENT,
                       "the %s head found %g where a class number should be, so it is the wrong "
                       "one for this model; choose another with --head",
                       reading->recipe->head, class_number);
    candidate.index = (int)nearest;
    sn_offer(reading, &candidate);
    return SN_OK;
}

static bool boxes_are_fractions(const sn_reading *reading)
{
    if (reading->recipe->box_units != SN_UNITS_AUTO)
        return reading->recipe->box_units == SN_UNITS_FRACTIONS;
    if (reading->has_pixel_boxes)
        return false;
    for (int i = 0; i < reading->candidate_count; i++)
        for (int k = 0; k < 4; k++)
            if (fabsf(reading->candidates[i].box[k]) > SN_MAX_FRACTION)
                return false;
    return true;
}

/* The indices of the candidates to report, best first. */
static sn_status choose(sn_reading *reading, sn_nms_result *kept)
{
    const sn_recipe *recipe = reading->recipe;
    const int count = reading->candidate_count;
    const bool rotated = recipe->task == SN_TASK_OBB;
    const int box_size = rotated ? 5 : 4;
    float *boxes = sn_arena_array(reading->scratch, count, box_size * sizeof *boxes);
    float *scores = sn_arena_array(reading->scratch, count, sizeof *scores);
    int32_t *classes = sn_arena_array(reading->scratch, count, sizeof *classes);
    kept->indices = sn_arena_array(reading->scratch, count, sizeof *kept->indices);
    if (reading->scratch->failed)
        return sn_fail_no_memory(reading->error);
    for (int i = 0; i < count; i++) {
        const sn_candidate *candidate = &reading->candidates[i];
        memcpy(boxes + (int64_t)i * box_size, candidate->box, box_size * sizeof *boxes);
        scores[i] = candidate->score;
        classes[i] = candidate->index;
    }
    const sn_nms_input input = { .count = count,
                                 .form = rotated ? SN_BOXES_ROTATED : SN_BOXES_CORNERS,
                                 .boxes = boxes,
                                 .scores = scores,
                                 .classes = recipe->agnostic ? NULL : classes };
    const int limit = recipe->max_detections;
    /* No overlap reaches 2, so that only sorts. One box past the limit shows that it bites. */
    const sn_nms_options options = {
        .iou_threshold = recipe->nms ? recipe->iou : 2,
        .max_candidates = limit > 0 ? (int)sn_max(MAX_NMS_CANDIDATES, limit) : 0,
        .max_kept = limit > 0 && limit < count ? limit + 1 : 0,
    };
    const sn_status status = sn_nms(&input, &options, kept, reading->error);
    if (limit > 0 && (kept->count > limit || count > options.max_candidates)) {
        reading->result->is_truncated = true;
        kept->count = (int)sn_min(kept->count, limit);
    }
    return status;
}

static sn_point clip(const sn_reading *reading, sn_point point)
{
    return (sn_point){ fminf(fmaxf(point.x, 0), (float)reading->placement.image_width),
                       fminf(fmaxf(point.y, 0), (float)reading->placement.image_height) };
}

static void set_box(const sn_reading *reading, sn_point a, sn_point b, float box[4])
{
    a = clip(reading, a);
    b = clip(reading, b);
    box[0] = fminf(a.x, b.x);
    box[1] = fminf(a.y, b.y);
    box[2] = fmaxf(a.x, b.x);
    box[3] = fmaxf(a.y, b.y);
}

static void place_rotated(const sn_reading *reading, const float box[5], sn_detection *detection)
{
    const sn_point centre = sn_to_image(reading, box[0], box[1]);
    const sn_point origin = sn_to_image(reading, 0, 0);
    const sn_point corner = sn_to_image(reading, box[2], box[3]);
    const float width = corner.x - origin.x, height = corner.y - origin.y;
    const float cosine = fabsf(cosf(box[4])), sine = fabsf(sinf(box[4]));
    const sn_point reach = { (width * cosine + height * sine) / 2,
                             (width * sine + height * cosine) / 2 };
    const float rotated[5] = { centre.x + (float)reading->left, centre.y + (float)reading->top,
                               width, height, box[4] };
    detection->is_rotated = true;
    memcpy(detection->rotated, rotated, sizeof rotated);
    set_box(reading, (sn_point){ centre.x - reach.x, centre.y - reach.y },
            (sn_point){ centre.x + reach.x, centre.y + reach.y }, detection->box);
}

static bool place_keypoints(sn_reading *reading, const float *values, sn_point unit,
                            sn_detection *detection)
{
    const sn_extras *extras = &reading->extras;
    detection->keypoint_count = extras->keypoint_count;
    detection->keypoints =
        sn_result_allocate(reading->result, extras->keypoint_count, sizeof(sn_keypoint));
    for (int k = 0; detection->keypoints && k < extras->keypoint_count; k++) {
        const float *point = values + (int64_t)k * extras->point_values * extras->step;
        const sn_point at =
            clip(reading, sn_to_image(reading, point[0] * unit.x, point[extras->step] * unit.y));
        detection->keypoints[k] =
            (sn_keypoint){ at.x + (float)reading->left, at.y + (float)reading->top,
                           extras->point_values > 2 ? point[2 * extras->step] : 1 };
    }
    return detection->keypoints != NULL;
}

/* `unit` is the size, in pixels of the tensor, of one unit of the candidate's keypoints. */
static sn_status add_detection(sn_reading *reading, const sn_candidate *candidate, sn_point unit)
{
    const sn_recipe *recipe = reading->recipe;
    const float *box = candidate->box;
    sn_detection found = { .index = candidate->index, .score = candidate->score };
    if (sn_check_class_is_named(recipe, found.index, reading->error) != SN_OK)
        return reading->error->status;
    if (recipe->task == SN_TASK_OBB)
        place_rotated(reading, box, &found);
    else
        set_box(reading, sn_to_image(reading, box[0], box[1]), sn_to_image(reading, box[2], box[3]),
                found.box);

    if (recipe->task == SN_TASK_SEGMENT) {
        const sn_status status =
            sn_instance_mask(reading, candidate->extras, found.box, &found.mask);
        if (status != SN_OK || !found.mask)
            return status;
    }
    if (reading->extras.keypoint_count > 0 &&
        !place_keypoints(reading, candidate->extras, unit, &found))
        return sn_fail_no_memory(reading->error);
    for (int i = 0; i < 4; i++)
        found.box[i] += (float)(i % 2 == 0 ? reading->left : reading->top);

    found.label = sn_result_label(reading->result, &recipe->labels, found.index);
    sn_detection *added = found.label ? sn_result_add_detection(reading->result) : NULL;
    if (!added)
        return sn_fail_no_memory(reading->error);
    *added = found;
    return SN_OK;
}

static sn_status refuse_score(const sn_reading *reading, float score)
{
    return sn_fail(reading->error, SN_BAD_ARGUMENT,
                   "the %s head found %g where a probability should be; choose another "
                   "--head or --task, or --activation sigmoid if the scores are logits",
                   reading->recipe->head, score);
}

sn_status sn_add_detections(sn_reading *reading)
{
    if (reading->first_score < -SN_MAX_PROBABILITY)
        return refuse_score(reading, reading->first_score);
    if (reading->candidate_count == 0)
        return SN_OK;
    if (reading->has_broken_box)
        return sn_fail(reading->error, SN_BAD_VALUE,
                       "the model gave NaN or infinity for the box of an object; check --scale, "
                       "--mean and --std");
    sn_point unit = { 1, 1 };
    if (boxes_are_fractions(reading))
        unit = (sn_point){ (float)reading->placement.width, (float)reading->placement.height };
    for (int i = 0; i < reading->candidate_count; i++) {
        sn_candidate *candidate = &reading->candidates[i];
        if (candidate->score > SN_MAX_PROBABILITY)
            return refuse_score(reading, candidate->score);
        sn_candidate_scale(candidate, unit.x, unit.y);
    }
    sn_nms_result kept = { 0 };
    sn_status status = choose(reading, &kept);
    for (int i = 0; status == SN_OK && i < kept.count; i++)
        status = add_detection(reading, &reading->candidates[kept.indices[i]], unit);
    return status;
}
