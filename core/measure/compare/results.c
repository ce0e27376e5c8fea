/* Comparing final results: classes, boxes, text and raw outputs. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "core/measure/compare/boxes.h"
#include "core/measure/compare/compare.h"
#include "core/vision/task/shapes.h"

#define TIED_SCORES 1e-5 /* stored results are rounded */
#define VISIBLE_KEYPOINT 0.5

typedef struct {
    const sn_result_tolerance *tolerance;
    sn_result_difference *out;
    int faults;
    sn_arena arena;
} comparison;

SN_PRINTF(2, 3) static void fault(comparison *c, const char *format, ...)
{
    if (c->faults++ > 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(c->out->description, sizeof c->out->description, format, arguments);
    va_end(arguments);
}

static sn_phrase name_class(int index, const char *label)
{
    return label ? sn_phrase_format("\"%.100s\"", label) : sn_phrase_format("class %d", index);
}

static sn_phrase name_box(const sn_detection *d)
{
    return sn_phrase_format("%s at [%.6g, %.6g, %.6g, %.6g]", name_class(d->index, d->label).text,
                            rintf(d->box[0]), rintf(d->box[1]), rintf(d->box[2]), rintf(d->box[3]));
}

static void compare_scores(comparison *c, const char *subject, double got, double want)
{
    const double distance = isnan(got - want) ? INFINITY : fabs(got - want);
    c->out->max_score_difference = fmax(c->out->max_score_difference, distance);
    if (distance > c->tolerance->score)
        fault(c, "%s scores %.4f, want %.4f", subject, got, want);
}

static void compare_labels(comparison *c, int index, const char *got, const char *want)
{
    if (c->tolerance->compare_labels && got && want && strcmp(got, want) != 0)
        fault(c, "class %d is called %s, want %s", index, name_class(index, got).text,
              name_class(index, want).text);
}

/* ---- Classes ---- */

typedef struct {
    const sn_class *classes;
    int count;
    sn_map by_index;
} class_list;

static class_list list_classes(comparison *c, sn_class *classes, int count)
{
    class_list list = { classes, .count = count };
    for (int i = 0; i < count; i++)
        sn_map_put(&list.by_index, &c->arena, &classes[i].index, sizeof(int), &classes[i]);
    return list;
}

static const sn_class *find_class(class_list list, int index)
{
    return sn_map_get(&list.by_index, &index, sizeof index);
}

/* Such a class scores no more than the last one in the other list, or the threshold if that is
 * empty. */
static void find_unlisted(comparison *c, class_list own, class_list other, const char *state)
{
    const double cut_off =
        other.count > 0 ? other.classes[other.count - 1].score : c->tolerance->conf;
    for (int i = 0; i < own.count; i++) {
        const sn_class *entry = &own.classes[i];
        if (find_class(other, entry->index))
            continue;
        c->out->max_score_difference = fmax(c->out->max_score_difference, entry->score - cut_off);
        if (!(entry->score <= cut_off + c->tolerance->score))
            fault(c, "%s (%.4f) is %s", name_class(entry->index, entry->label).text, entry->score,
                  state);
    }
}

bool sn_result_has_best_class(const sn_result *result)
{
    const int count = result->class_count;
    if (count <= 1)
        return count == 1 && result->classes[0].score != 0;
    return result->classes[0].score != result->classes[count - 1].score;
}

/* Returns whether the best class is the same. */
static bool compare_classes(comparison *c, class_list got, class_list want)
{
    if (got.count == 0 || want.count == 0) {
        if (got.count != want.count)
            fault(c, "there are %d classes, want %d", got.count, want.count);
        find_unlisted(c, want, got, "missing");
        find_unlisted(c, got, want, "new");
        return got.count == want.count;
    }
    const sn_class *best = got.classes, *counterpart = find_class(want, best->index);
    const bool agrees = counterpart && counterpart->score >= want.classes->score - TIED_SCORES;
    if (!agrees)
        fault(c, "the best class is %s (%.4f), want %s (%.4f)",
              name_class(best->index, best->label).text, best->score,
              name_class(want.classes->index, want.classes->label).text, want.classes->score);
    for (const sn_class *wanted = want.classes; wanted < want.classes + want.count; wanted++) {
        const sn_class *found = find_class(got, wanted->index);
        if (!found)
            continue;
        compare_labels(c, wanted->index, found->label, wanted->label);
        compare_scores(c, name_class(wanted->index, wanted->label).text, found->score,
                       wanted->score);
    }
    find_unlisted(c, want, got, "missing");
    find_unlisted(c, got, want, "new");
    return agrees;
}

/* ---- Detections ---- */

double sn_mask_overlap(const sn_mask *a, const sn_mask *b)
{
    int64_t shared = 0;
    for (int64_t y = sn_max(a->y, b->y); y < sn_min(a->y + a->height, b->y + b->height); y++)
        for (int64_t x = sn_max(a->x, b->x); x < sn_min(a->x + a->width, b->x + b->width); x++)
            shared +=
                a->on[(y - a->y) * a->width + x - a->x] & b->on[(y - b->y) * b->width + x - b->x];
    const int64_t either = sn_mask_area(a) + sn_mask_area(b) - shared;
    return either > 0 ? (double)shared / (double)either : 1;
}

/* By their corners, since one box can be written with several angles. */
static bool same_rotation(const float *got, const float *want, double reach)
{
    double ours[8], wanted[8];
    sn_rotated_corners(got, ours);
    sn_rotated_corners(want, wanted);
    for (int w = 0; w < 8; w += 2) {
        bool found = false;
        for (int g = 0; g < 8; g += 2)
            found |= hypot(ours[g] - wanted[w], ours[g + 1] - wanted[w + 1]) <= reach;
        if (!found)
            return false;
    }
    return true;
}

/* Returns whether those that either side sees are in place. */
static bool compare_keypoints(comparison *c, const char *subject, const sn_detection *got,
                              const sn_detection *want, double reach)
{
    if (got->keypoint_count != want->keypoint_count) {
        fault(c, "%s has %d keypoints, want %d", subject, got->keypoint_count,
              want->keypoint_count);
        return false;
    }
    bool agrees = true;
    for (int i = 0; i < want->keypoint_count; i++) {
        const sn_keypoint a = got->keypoints[i], b = want->keypoints[i];
        if (hypotf(a.x - b.x, a.y - b.y) <= reach)
            continue;
        fault(c, "keypoint %d of %s is at (%.1f, %.1f), want (%.1f, %.1f)", i, subject, a.x, a.y,
              b.x, b.y);
        agrees &= a.score < VISIBLE_KEYPOINT && b.score < VISIBLE_KEYPOINT;
    }
    return agrees;
}

/* By their directions, which is all that a search looks at. */
static void compare_embeddings(comparison *c, const char *subject, const float *got, int got_size,
                               const float *want, int want_size)
{
    double product = 0, got_norm = 0, want_norm = 0;
    for (int i = 0; got_size == want_size && i < want_size; i++) {
        product += (double)got[i] * want[i];
        got_norm += (double)got[i] * got[i];
        want_norm += (double)want[i] * want[i];
    }
    const double norms = sqrt(got_norm * want_norm);
    const double cosine = norms > 0 ? product / norms : got_norm == want_norm;
    if (got_size != want_size)
        fault(c, "%s has an embedding of %d, want %d", subject, got_size, want_size);
    else if (!(1 - cosine <= c->tolerance->score))
        fault(c, "%s has another embedding, at a cosine of %.4f", subject, cosine);
}

static bool same_polygon(const sn_detection *got, const sn_detection *want, double reach)
{
    bool is_same = got->corner_count == want->corner_count;
    for (int i = 0; is_same && i < want->corner_count; i++)
        is_same = hypotf(got->polygon[i].x - want->polygon[i].x,
                         got->polygon[i].y - want->polygon[i].y) <= reach;
    return is_same;
}

static void compare_detections(comparison *c, const sn_result *got, const sn_result *want);

static void compare_later_fields(comparison *c, const char *subject, const sn_detection *got,
                                 const sn_detection *want)
{
    const char *read = got->text ? got->text : "", *wanted = want->text ? want->text : "";
    if (strcmp(read, wanted) != 0)
        fault(c, "%s reads \"%.200s\", want \"%.200s\"", subject, read, wanted);
    compare_embeddings(c, subject, got->embedding, got->embedding_size, want->embedding,
                       want->embedding_size);
    /* The counts of boxes are those of the first model. */
    const sn_result_difference before = *c->out;
    if (got->detection_count + want->detection_count > 0)
        compare_detections(
            c,
            &(sn_result){ .detections = got->detections, .detection_count = got->detection_count },
            &(sn_result){ .detections = want->detections,
                          .detection_count = want->detection_count });
    c->out->matched_boxes = before.matched_boxes;
    c->out->agreeing_boxes = before.agreeing_boxes;
}

/* What only one side has counts too, or a model would pass on its boxes alone. */
static void compare_pair(comparison *c, const sn_detection *got, const sn_detection *want)
{
    const sn_phrase subject = name_box(want);
    const double diagonal = hypotf(want->box[2] - want->box[0], want->box[3] - want->box[1]);
    const double reach = fmax(SN_PIXEL_SLACK, (1 - c->tolerance->iou) * diagonal / 2);
    compare_labels(c, want->index, got->label, want->label);
    compare_scores(c, subject.text, got->score, want->score);

    const int faults_before = c->faults;
    if (got->is_rotated != want->is_rotated ||
        (want->is_rotated && !same_rotation(got->rotated, want->rotated, reach)))
        fault(c, "%s is rotated differently", subject.text);
    if (!same_polygon(got, want, reach))
        fault(c, "%s has another polygon", subject.text);
    if (!got->mask != !want->mask)
        fault(c, "%s has %s", subject.text, got->mask ? "a mask, want none" : "no mask");
    else if (want->mask && sn_mask_overlap(got->mask, want->mask) < c->tolerance->iou)
        fault(c, "%s has another mask", subject.text);
    compare_later_fields(c, subject.text, got, want);
    const bool has_same_shape = c->faults == faults_before;
    const bool has_same_points = compare_keypoints(c, subject.text, got, want, reach);
    c->out->agreeing_boxes += has_same_shape && has_same_points;

    const sn_arena_mark mark = sn_arena_save(&c->arena);
    compare_classes(c, list_classes(c, got->classes, got->class_count),
                    list_classes(c, want->classes, want->class_count));
    sn_arena_rewind(&c->arena, mark);
}

/* The highest score that may just have missed this list. */
static double cut_off_of(const sn_result *result, const sn_result_tolerance *tolerance)
{
    const int count = result->detection_count;
    const bool is_full = tolerance->max_detections > 0 && count >= tolerance->max_detections;
    return (is_full ? result->detections[count - 1].score : tolerance->conf) + tolerance->score;
}

static void compare_detections(comparison *c, const sn_result *got, const sn_result *want)
{
    const int *partners = sn_pair_boxes(&c->arena, got, want, c->tolerance->iou);
    bool *taken = sn_arena_array(&c->arena, got->detection_count, sizeof *taken);
    if (!partners || !taken)
        return;
    for (int i = 0; i < want->detection_count; i++) {
        const sn_detection *wanted = &want->detections[i];
        if (partners[i] >= 0) {
            taken[partners[i]] = true;
            c->out->matched_boxes++;
            compare_pair(c, &got->detections[partners[i]], wanted);
        } else if (!(wanted->score <= cut_off_of(got, c->tolerance))) {
            fault(c, "%s (%.4f) is missing", name_box(wanted).text, wanted->score);
        }
    }
    for (int i = 0; i < got->detection_count; i++) {
        const sn_detection *found = &got->detections[i];
        if (!taken[i] && !(found->score <= cut_off_of(want, c->tolerance)))
            fault(c, "%s (%.4f) is new", name_box(found).text, found->score);
    }
}

/* ---- Whole results ---- */

/* Returns whether they held anything but zeros. Integers beside floats are counts, labels and
 * padding, which a dead model gives too. */
static bool compare_outputs(comparison *c, const sn_result *got, const sn_result *want)
{
    bool has_floats = false, has_nonzero_float = false, has_nonzero = false;
    for (int w = 0; w < want->output_count; w++) {
        const char *name = want->output_names[w];
        int g = 0;
        while (g < got->output_count && strcmp(got->output_names[g], name) != 0)
            g++;
        if (g == got->output_count) {
            fault(c, "output \"%.100s\" is missing", name);
            continue;
        }
        sn_tolerance tolerance = c->tolerance->tensors;
        if (c->tolerance->scales_atol)
            tolerance.atol *= sn_tensor_scale(want->outputs[w]);
        const sn_tensor_difference difference =
            sn_tensor_compare(got->outputs[g], want->outputs[w], &tolerance);
        if (!difference.matches)
            fault(c, "output \"%.100s\": %s", name, difference.description);
        else if (difference.count > 0 && difference.finite == 0)
            fault(c, "output \"%.100s\" holds only NaN or infinities", name);
        const bool is_float = sn_type_is_float(sn_tensor_type(want->outputs[w]));
        has_floats |= is_float;
        has_nonzero_float |= is_float && difference.nonzero > 0;
        has_nonzero |= difference.nonzero > 0;
    }
    return has_floats ? has_nonzero_float : has_nonzero;
}

static bool same_kind(sn_task got, sn_task want)
{
    return got == want || (sn_task_finds_objects(got) && sn_task_finds_objects(want));
}

static bool compare_text(comparison *c, const sn_result *got, const sn_result *want)
{
    const char *read = got->text ? got->text : "", *wanted = want->text ? want->text : "";
    if (strcmp(read, wanted) != 0)
        fault(c, "the text is \"%.300s\", want \"%.300s\"", read, wanted);
    return *wanted != '\0';
}

static void compare_contents(comparison *c, const sn_result *got, const sn_result *want)
{
    sn_result_difference *out = c->out;
    if (want->task == SN_TASK_RAW || want->task == SN_TASK_IMAGE) {
        out->has_substance = compare_outputs(c, got, want);
        if (want->output_count == 0)
            fault(c, "the stored result holds no classes, boxes, text or outputs to compare");
    } else if (!same_kind(got->task, want->task)) {
        fault(c, "the task is %s, want %s", sn_task_name(got->task), sn_task_name(want->task));
    } else if (want->task == SN_TASK_CLASSIFY) {
        out->top1_agrees = compare_classes(c, list_classes(c, got->classes, got->class_count),
                                           list_classes(c, want->classes, want->class_count));
        out->has_substance = sn_result_has_best_class(want);
    } else if (want->task == SN_TASK_EMBED) {
        compare_embeddings(c, "the image", got->embedding, got->embedding_size, want->embedding,
                           want->embedding_size);
        for (int i = 0; i < want->embedding_size; i++)
            out->has_substance |= want->embedding[i] != 0;
    } else if (want->task == SN_TASK_TEXT) {
        out->has_substance = compare_text(c, got, want);
    } else {
        compare_detections(c, got, want);
        out->has_substance = out->matched_boxes > 0;
    }
}

sn_status sn_result_compare(const sn_result *got, const sn_result *want,
                            const sn_result_tolerance *tolerance, sn_result_difference *out,
                            sn_error *error)
{
    *out = (sn_result_difference){ 0 };
    comparison c = { .tolerance = tolerance, .out = out };
    if (got->width && want->width && (got->width != want->width || got->height != want->height))
        fault(&c, "the image is %dx%d, want %dx%d", got->width, got->height, want->width,
              want->height);
    compare_contents(&c, got, want);
    const bool ran_out = c.arena.failed;
    sn_arena_clear(&c.arena);
    if (ran_out)
        return sn_fail_no_memory(error);

    out->matches = c.faults == 0;
    const size_t length = strlen(out->description);
    if (c.faults > 1)
        snprintf(out->description + length, sizeof out->description - length,
                 " (the first of %d differences)", c.faults);
    return SN_OK;
}
