#include "core/measure/compare/drift.h"

#include <float.h>
#include <math.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/measure/compare/boxes.h"
#include "sennet_nms.h"

/* With fewer, one detection would decide. */
enum { FEWEST_OBJECTS = 4, BLOCK = 256 };
#define LEAST_PAIRING_IOU 0.5
#define VISIBLE_KEYPOINT 0.5F

/* ---- Classes ---- */

/* A class that is not listed scores no more than the last that is. */
static double score_of(const sn_result *result, int index)
{
    for (int i = 0; i < result->class_count; i++)
        if (result->classes[i].index == index)
            return result->classes[i].score;
    return result->class_count > 0 ? result->classes[result->class_count - 1].score : 0;
}

static double lead_of(double first, double second, bool are_probabilities)
{
    return are_probabilities ? log(fmax(first, FLT_MIN) / fmax(second, FLT_MIN)) : first - second;
}

static void add_classes(sn_drift_sums *sums, const sn_result *got, const sn_result *want)
{
    const sn_class *first = &want->classes[0], *second = &want->classes[1];
    const bool are_probabilities =
        first->score <= 1 && second->score >= 0 && want->classes[want->class_count - 1].score >= 0;
    const double lead = lead_of(first->score, second->score, are_probabilities);
    const double own_lead =
        lead_of(score_of(got, first->index), score_of(got, second->index), are_probabilities);
    /* Another class that has overtaken both is no smaller a change. */
    const bool has_changed = got->class_count == 0 || got->classes[0].index != first->index;
    sums->error += fmax(fabs(own_lead - lead), has_changed ? lead : 0);
    sums->variation += 2 * lead;
}

/* ---- Objects ---- */

static double area_of(const float *box)
{
    return fmax(box[2] - box[0], 0) * fmax(box[3] - box[1], 0);
}

/* 1, less the mean distance that the visible ones moved, in sizes of the box. */
static double keypoint_overlap(const sn_detection *got, const sn_detection *want)
{
    double distance = 0;
    int visible = 0;
    for (int i = 0; i < want->keypoint_count && i < got->keypoint_count; i++) {
        const sn_keypoint *a = &got->keypoints[i], *b = &want->keypoints[i];
        visible += b->score >= VISIBLE_KEYPOINT;
        distance += b->score >= VISIBLE_KEYPOINT ? hypotf(a->x - b->x, a->y - b->y) : 0;
    }
    return visible > 0 ? fmax(1 - distance / visible / sqrt(area_of(want->box) + 1), 0) : 1;
}

static double overlap_of(const sn_detection *got, const sn_detection *want)
{
    const double boxes = sn_box_overlap(got->box, want->box, SN_OVERLAP_IOU);
    const double masks = got->mask && want->mask ? sn_mask_overlap(got->mask, want->mask) : 1;
    return fmin(boxes, masks) * keypoint_overlap(got, want);
}

static double weight_of(const sn_detection *detection, double conf)
{
    return fmax(detection->score - conf, 0);
}

static bool add_objects(sn_drift *drift, const sn_result *got, const sn_result *want, double conf)
{
    const sn_arena_mark mark = sn_arena_save(&drift->arena);
    const int *partners = sn_pair_boxes(&drift->arena, got, want, LEAST_PAIRING_IOU);
    double either = 0, shared = 0;
    for (int i = 0; i < got->detection_count; i++)
        either += weight_of(&got->detections[i], conf);
    for (int i = 0; partners && i < want->detection_count; i++) {
        const sn_detection *wanted = &want->detections[i];
        const sn_detection *partner = partners[i] >= 0 ? &got->detections[partners[i]] : NULL;
        const double both = partner ? fmin(weight_of(partner, conf), weight_of(wanted, conf)) : 0;
        either += weight_of(wanted, conf) - both;
        shared += partner ? both * overlap_of(partner, wanted) : 0;
    }
    drift->objects.error += either - shared;
    drift->objects.variation += either;
    drift->object_count += want->detection_count;
    sn_arena_rewind(&drift->arena, mark);
    return partners != NULL;
}

sn_status sn_drift_add_results(sn_drift *drift, const sn_result *got, const sn_result *want,
                               double conf, sn_error *error)
{
    if (want->task == SN_TASK_CLASSIFY && want->class_count >= 2)
        add_classes(&drift->classes, got, want);
    /* The regions of a class map have no scores, and boxes that one stray pixel moves. */
    const bool has_objects = sn_task_finds_objects(want->task) && !want->picture;
    return has_objects && !add_objects(drift, got, want, conf) ? sn_fail_no_memory(error) : SN_OK;
}

/* ---- Outputs ---- */

static void add_floats(sn_drift_sums *sums, const sn_tensor *got, const sn_tensor *want)
{
    const int64_t count = sn_tensor_count(want);
    double sum = 0, squares = 0;
    int64_t finite = 0;
    for (int64_t first = 0; first < count; first += BLOCK) {
        double own[BLOCK], wanted[BLOCK];
        const int64_t length = sn_min(BLOCK, count - first);
        sn_tensor_read_doubles(got, first, length, own);
        sn_tensor_read_doubles(want, first, length, wanted);
        for (int64_t i = 0; i < length; i++) {
            if (!isfinite(wanted[i]))
                continue;
            finite++;
            sum += wanted[i];
            squares += wanted[i] * wanted[i];
            sums->error +=
                isfinite(own[i]) ? (own[i] - wanted[i]) * (own[i] - wanted[i]) : INFINITY;
        }
    }
    /* A few numbers are as likely a few quantities, of which the deviation says nothing. */
    enum { FEWEST_FOR_A_MEAN = 16 };
    sums->variation += finite >= FEWEST_FOR_A_MEAN ? squares - sum * sum / (double)finite : squares;
}

static void add_integers(sn_drift_sums *sums, const sn_tensor *got, const sn_tensor *want)
{
    const int64_t count = sn_tensor_count(want);
    int64_t differing = 0;
    for (int64_t first = 0; first < count; first += BLOCK) {
        int64_t own[BLOCK], wanted[BLOCK];
        const int64_t length = sn_min(BLOCK, count - first);
        sn_tensor_read_ints(got, first, length, own);
        sn_tensor_read_ints(want, first, length, wanted);
        for (int64_t i = 0; i < length; i++)
            differing += own[i] != wanted[i];
    }
    sums->are_labels = true;
    sums->error += (double)differing;
    sums->variation += (double)count;
}

static void add_output(sn_drift_sums *sums, const sn_tensor *got, const sn_tensor *want)
{
    const sn_type type = sn_tensor_type(want);
    if (sn_tensor_count(got) != sn_tensor_count(want)) {
        sn_drift_sums whole = { 0 };
        add_output(&whole, want, want);
        sums->error += fmax(whole.variation, 1);
        sums->variation += fmax(whole.variation, 1);
    } else if (sn_type_is_float(type) || type == SN_UINT8) {
        add_floats(sums, got, want);
    } else if (sn_type_is_integer(type) || type == SN_BOOL) {
        add_integers(sums, got, want);
    }
}

sn_status sn_drift_add_output(sn_drift *drift, int index, const sn_tensor *got,
                              const sn_tensor *want, sn_error *error)
{
    if (index == drift->output_count) {
        sn_drift_sums *all = sn_arena_grow(&drift->arena, drift->outputs, index, sizeof *all);
        if (!all)
            return sn_fail_no_memory(error);
        all[drift->output_count++] = (sn_drift_sums){ 0 };
        drift->outputs = all;
    }
    add_output(&drift->outputs[index], got, want);
    return SN_OK;
}

double sn_drift_measure(const sn_drift *drift, sn_drift_kind *kind)
{
    if (drift->classes.variation > 0) {
        *kind = SN_DRIFT_OF_CLASSES;
        return drift->classes.error / drift->classes.variation;
    }
    if (drift->object_count >= FEWEST_OBJECTS && drift->objects.variation > 0) {
        *kind = SN_DRIFT_OF_OBJECTS;
        return drift->objects.error / drift->objects.variation;
    }
    *kind = SN_DRIFT_OF_OUTPUTS;
    double largest = NAN;
    for (int i = 0; i < drift->output_count; i++) {
        const sn_drift_sums *sums = &drift->outputs[i];
        if (sums->variation > 0)
            largest = fmax(largest, sums->are_labels ? sums->error / sums->variation
                                                     : sqrt(sums->error / sums->variation));
    }
    return largest;
}
