/* Comparing final results: classes, boxes, text and raw outputs. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/sennet_compare.h"

/* Stored results are rounded, which matters to the smallest boxes and to ties. */
#define PIXEL_SLACK 0.5
#define TIED_SCORES 1e-5

typedef struct {
    const sn_result_tolerance *tolerance;
    sn_result_difference *out;
    int faults;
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

typedef struct {
    char text[200];
} phrase;

static phrase name_class(int index, const char *label)
{
    phrase out;
    if (label)
        snprintf(out.text, sizeof out.text, "\"%.100s\"", label);
    else
        snprintf(out.text, sizeof out.text, "class %d", index);
    return out;
}

static phrase name_box(const sn_detection *d)
{
    phrase out;
    snprintf(out.text, sizeof out.text, "%.110s at [%.6g, %.6g, %.6g, %.6g]",
             name_class(d->index, d->label).text, rintf(d->box[0]), rintf(d->box[1]),
             rintf(d->box[2]), rintf(d->box[3]));
    return out;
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
} class_list;

static const sn_class *find_class(class_list list, int index)
{
    for (int i = 0; i < list.count; i++)
        if (list.classes[i].index == index)
            return &list.classes[i];
    return NULL;
}

static void find_unlisted(comparison *c, class_list own, class_list other, const char *state)
{
    const double cut_off = other.classes[other.count - 1].score + c->tolerance->score;
    for (const sn_class *entry = own.classes; entry < own.classes + own.count; entry++)
        if (!find_class(other, entry->index) && !(entry->score <= cut_off))
            fault(c, "%s (%.4f) is %s", name_class(entry->index, entry->label).text, entry->score,
                  state);
}

/* Returns whether the best class is the same. */
static bool compare_classes(comparison *c, class_list got, class_list want)
{
    if (got.count == 0 || want.count == 0) {
        if (got.count != want.count)
            fault(c, "there are %d classes, want %d", got.count, want.count);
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

static double box_overlap(const float *a, const float *b)
{
    bool same_corners = true;
    for (int i = 0; i < 4; i++) {
        if (isnan(a[i] - b[i]))
            return 0;
        same_corners &= fabsf(a[i] - b[i]) <= PIXEL_SLACK;
    }
    const double width = fmax(0, fminf(a[2], b[2]) - fmaxf(a[0], b[0]));
    const double height = fmax(0, fminf(a[3], b[3]) - fmaxf(a[1], b[1]));
    const double both =
        (double)(a[2] - a[0]) * (a[3] - a[1]) + (double)(b[2] - b[0]) * (b[3] - b[1]);
    const double overlap = width * height > 0 ? width * height / (both - width * height) : 0;
    return same_corners && overlap < SN_DEFAULT_MATCH_IOU ? SN_DEFAULT_MATCH_IOU : overlap;
}

static int64_t mask_area(const sn_mask *mask)
{
    int64_t area = 0;
    for (int64_t i = 0; i < (int64_t)mask->width * mask->height; i++)
        area += mask->on[i];
    return area;
}

static double mask_overlap(const sn_mask *a, const sn_mask *b)
{
    int64_t shared = 0;
    for (int64_t y = sn_max(a->y, b->y); y < sn_min(a->y + a->height, b->y + b->height); y++)
        for (int64_t x = sn_max(a->x, b->x); x < sn_min(a->x + a->width, b->x + b->width); x++)
            shared +=
                a->on[(y - a->y) * a->width + x - a->x] & b->on[(y - b->y) * b->width + x - b->x];
    const int64_t either = mask_area(a) + mask_area(b) - shared;
    return either > 0 ? (double)shared / (double)either : 1;
}

static void rotated_corner(const float *rotated, int corner, double *x, double *y)
{
    const double along = rotated[2] * (corner & 1 ? 0.5 : -0.5);
    const double across = rotated[3] * (corner & 2 ? 0.5 : -0.5);
    const double angle = rotated[4];
    *x = rotated[0] + along * cos(angle) - across * sin(angle);
    *y = rotated[1] + along * sin(angle) + across * cos(angle);
}

/* By their corners, since one box can be written with several angles. */
static bool same_rotation(const float *got, const float *want, double reach)
{
    for (int corner = 0; corner < 4; corner++) {
        double x, y, got_x, got_y;
        bool found = false;
        rotated_corner(want, corner, &x, &y);
        for (int other = 0; other < 4 && !found; other++) {
            rotated_corner(got, other, &got_x, &got_y);
            found = hypot(got_x - x, got_y - y) <= reach;
        }
        if (!found)
            return false;
    }
    return true;
}

static void compare_pair(comparison *c, const sn_detection *got, const sn_detection *want)
{
    const phrase subject = name_box(want);
    const double diagonal = hypotf(want->box[2] - want->box[0], want->box[3] - want->box[1]);
    const double reach = fmax(PIXEL_SLACK, (1 - c->tolerance->iou) * diagonal / 2);
    compare_labels(c, want->index, got->label, want->label);
    compare_scores(c, subject.text, got->score, want->score);
    if (want->is_rotated && !(got->is_rotated && same_rotation(got->rotated, want->rotated, reach)))
        fault(c, "%s is rotated differently", subject.text);
    if (want->mask && !(got->mask && mask_overlap(got->mask, want->mask) >= c->tolerance->iou))
        fault(c, "%s has another mask", subject.text);
    if (got->keypoint_count < want->keypoint_count)
        fault(c, "%s has %d keypoints, want %d", subject.text, got->keypoint_count,
              want->keypoint_count);
    for (int i = 0; i < sn_min(got->keypoint_count, want->keypoint_count); i++) {
        const sn_keypoint a = got->keypoints[i], b = want->keypoints[i];
        if (!(hypotf(a.x - b.x, a.y - b.y) <= reach))
            fault(c, "keypoint %d of %s is at (%.1f, %.1f), want (%.1f, %.1f)", i, subject.text,
                  a.x, a.y, b.x, b.y);
    }
    if (want->class_count > 0)
        compare_classes(c, (class_list){ got->classes, got->class_count },
                        (class_list){ want->classes, want->class_count });
}

/* The highest score that may just have missed this list. */
static double cut_off_of(const sn_result *result, const sn_result_tolerance *tolerance)
{
    const int count = result->detection_count;
    const bool is_full = tolerance->max_detections > 0 && count >= tolerance->max_detections;
    return (is_full ? result->detections[count - 1].score : tolerance->conf) + tolerance->score;
}

static int best_match(const sn_result *got, const bool *taken, const sn_detection *wanted,
                      double needed)
{
    int best = -1;
    for (int i = 0; i < got->detection_count; i++) {
        if (taken[i] || got->detections[i].index != wanted->index)
            continue;
        const double overlap = box_overlap(got->detections[i].box, wanted->box);
        if (overlap > needed || (overlap == needed && best < 0)) {
            needed = overlap;
            best = i;
        }
    }
    return best;
}

static bool compare_detections(comparison *c, const sn_result *got, const sn_result *want)
{
    bool *taken = sn_alloc_zeroed(NULL, (size_t)got->detection_count);
    if (!taken)
        return false;
    for (int i = 0; i < want->detection_count; i++) {
        const sn_detection *wanted = &want->detections[i];
        const int match = best_match(got, taken, wanted, c->tolerance->iou);
        if (match >= 0) {
            taken[match] = true;
            c->out->matched_boxes++;
            compare_pair(c, &got->detections[match], wanted);
        } else if (!(wanted->score <= cut_off_of(got, c->tolerance))) {
            fault(c, "%s (%.4f) is missing", name_box(wanted).text, wanted->score);
        }
    }
    for (int i = 0; i < got->detection_count; i++) {
        const sn_detection *found = &got->detections[i];
        if (!taken[i] && !(found->score <= cut_off_of(want, c->tolerance)))
            fault(c, "%s (%.4f) is new", name_box(found).text, found->score);
    }
    sn_free(NULL, taken, (size_t)got->detection_count);
    return true;
}

/* ---- Whole results ---- */

static void compare_outputs(comparison *c, const sn_result *got, const sn_result *want)
{
    for (int w = 0; w < want->output_count; w++) {
        const char *name = want->output_names[w];
        int g = 0;
        while (g < got->output_count && strcmp(got->output_names[g], name) != 0)
            g++;
        if (g == got->output_count) {
            fault(c, "output \"%.100s\" is missing", name);
            continue;
        }
        const sn_tensor_difference difference =
            sn_tensor_compare(got->outputs[g], want->outputs[w], &c->tolerance->tensors);
        if (!difference.matches)
            fault(c, "output \"%.100s\": %s", name, difference.description);
    }
}

static bool same_kind(sn_task got, sn_task want)
{
    return got == want || (sn_task_finds_objects(got) && sn_task_finds_objects(want));
}

sn_status sn_result_compare(const sn_result *got, const sn_result *want,
                            const sn_result_tolerance *tolerance, sn_result_difference *out,
                            sn_error *error)
{
    *out = (sn_result_difference){ .compared = true };
    comparison c = { .tolerance = tolerance, .out = out };
    if (want->task == SN_TASK_RAW || want->task == SN_TASK_IMAGE) {
        out->compared = want->output_count > 0;
        compare_outputs(&c, got, want);
    } else if (!same_kind(got->task, want->task)) {
        fault(&c, "the task is %s, want %s", sn_task_name(got->task), sn_task_name(want->task));
    } else if (want->task == SN_TASK_CLASSIFY) {
        out->top1_agrees = compare_classes(&c, (class_list){ got->classes, got->class_count },
                                           (class_list){ want->classes, want->class_count });
    } else if (want->task == SN_TASK_TEXT) {
        const char *read = got->text ? got->text : "", *wanted = want->text ? want->text : "";
        if (strcmp(read, wanted) != 0)
            fault(&c, "the text is \"%.300s\", want \"%.300s\"", read, wanted);
    } else if (!compare_detections(&c, got, want)) {
        return sn_fail_no_memory(error);
    }
    if (!out->compared)
        fault(&c, "the stored result holds no classes, boxes, text or outputs to compare");

    out->matches = c.faults == 0;
    const size_t length = strlen(out->description);
    if (c.faults > 1)
        snprintf(out->description + length, sizeof out->description - length,
                 " (the first of %d differences)", c.faults);
    return SN_OK;
}
