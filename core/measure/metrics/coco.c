/* COCO's average precision and recall, for boxes, masks or keypoints.
 *
 * A detection is matched under 40 conditions: four size bands by ten IoU thresholds. Each is one
 * bit of a mask, so that a class is matched, sorted and walked once. */
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/sort.h"
#include "core/measure/metrics/parts.h"

enum { ANY_SIZE, SMALL, MEDIUM, LARGE, BANDS };
enum { IOU50 = 0, IOU75 = 5, THRESHOLDS = 10 };
enum { MOST_DETECTIONS = 100, MOST_POSES = 20 }; /* for each image and class */

typedef uint64_t conditions;

typedef struct {
    double score;
    int64_t order;           /* breaks ties */
    int rank;                /* within its image */
    conditions right, wrong; /* under the others it does not count */
} verdict;

typedef struct {
    double overlap;
    conditions taken;
    bool counts[BANDS]; /* else a match with it is neither right nor wrong */
} candidate;

typedef struct {
    const sn_box_answers *answers;
    candidate *candidates; /* for each true box of the image at hand */
    verdict *verdicts;
    int64_t verdict_count;
    double *precisions;
    float *spare_curves;
    int64_t true_counts[BANDS];
} class_state;

static conditions condition(int band, int threshold)
{
    return (conditions)1 << (band * THRESHOLDS + threshold);
}

/* An area on a border lies in both bands. */
static bool in_band(double area, int band)
{
    static const double lows[BANDS] = { 0, 0, 32 * 32, 96 * 96 };
    static const double highs[BANDS] = { 1e10, 32 * 32, 96 * 96, 1e10 };
    return area >= lows[band] && area <= highs[band];
}

/* Thresholds and recall steps round as NumPy's linspace does, since exact ties are common. */
static double iou_threshold(int index)
{
    return index == THRESHOLDS - 1 ? 0.95 : index * ((0.95 - 0.5) / (THRESHOLDS - 1)) + 0.5;
}

static double recall_step(int index)
{
    return index * (1.0 / (SN_RECALL_STEPS - 1));
}

/* The free true box that overlaps most, the last among equals, or -1. One that counts is preferred
 * to any that does not. A crowd is always free. */
static int64_t best_match(const sn_box_group *image, const candidate *candidates, int band,
                          int threshold)
{
    const double needed = iou_threshold(threshold);
    int64_t best[2] = { -1, -1 };
    for (int64_t i = 0; i < image->true_count; i++) {
        const sn_true_box *truth = image->truths[i];
        if (candidates[i].overlap < needed)
            continue;
        if ((candidates[i].taken & condition(band, threshold)) && !truth->is_crowd)
            continue;
        int64_t *rival = &best[candidates[i].counts[band]];
        if (*rival < 0 || candidates[i].overlap >= candidates[*rival].overlap)
            *rival = i;
    }
    return best[true] >= 0 ? best[true] : best[false];
}

static void judge(class_state *state, const sn_box_group *image, const sn_found_box *found,
                  verdict *out)
{
    candidate *candidates = state->candidates;
    double highest = 0;
    for (int64_t i = 0; i < image->true_count; i++) {
        candidates[i].overlap = sn_answers_overlap(state->answers, found, image->truths[i]);
        if (candidates[i].overlap > highest)
            highest = candidates[i].overlap;
    }
    for (int band = 0; band < BANDS; band++) {
        const bool counts_alone = in_band(found->area, band);
        for (int threshold = 0; threshold < THRESHOLDS; threshold++) {
            const conditions bit = condition(band, threshold);
            const int64_t match = highest < iou_threshold(threshold)
                                      ? -1
                                      : best_match(image, candidates, band, threshold);
            if (match < 0) {
                out->wrong |= counts_alone ? bit : 0;
                continue;
            }
            candidates[match].taken |= bit;
            out->right |= candidates[match].counts[band] ? bit : 0;
        }
    }
}

static void match_image(class_state *state, const sn_box_group *image)
{
    for (int64_t i = 0; i < image->true_count; i++) {
        const sn_true_box *truth = image->truths[i];
        const bool is_wanted = !truth->is_crowd && sn_true_box_has(truth, state->answers->type);
        state->candidates[i].taken = 0;
        for (int band = 0; band < BANDS; band++) {
            state->candidates[i].counts[band] = is_wanted && in_band(truth->area, band);
            state->true_counts[band] += state->candidates[i].counts[band];
        }
    }
    const int most = state->answers->type == SN_IOU_KEYPOINTS ? MOST_POSES : MOST_DETECTIONS;
    for (int rank = 0; rank < sn_min(image->found_count, most); rank++) {
        const sn_found_box *found = image->founds[rank];
        verdict *next = &state->verdicts[state->verdict_count];
        *next = (verdict){ .score = found->score, .order = state->verdict_count++, .rank = rank };
        judge(state, image, found, next);
    }
}

static int by_falling_score(const void *left, const void *right)
{
    const verdict *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* `curve` may be NULL. */
static double average_precision(const class_state *state, int band, int threshold, float *curve)
{
    /* Precision peaks where recall rises, so only those points are kept. */
    const conditions bit = condition(band, threshold);
    double *precisions = state->precisions;
    int64_t right = 0, wrong = 0;
    for (int64_t i = 0; i < state->verdict_count; i++) {
        wrong += (state->verdicts[i].wrong & bit) != 0;
        if (state->verdicts[i].right & bit) {
            right++;
            precisions[right - 1] = (double)right / (double)(right + wrong);
        }
    }
    for (int64_t i = right - 1; i > 0; i--)
        if (precisions[i] > precisions[i - 1])
            precisions[i - 1] = precisions[i];

    const double wanted = (double)state->true_counts[band];
    double sum = 0;
    int64_t at = 0;
    for (int step = 0; step < SN_RECALL_STEPS; step++) {
        while (at < right && (double)(at + 1) / wanted < recall_step(step))
            at++;
        const double precision = at < right ? precisions[at] : 0;
        sum += precision;
        if (curve)
            curve[step] = (float)precision;
    }
    return sum / SN_RECALL_STEPS;
}

static double mean_precision(const class_state *state, int band)
{
    if (state->true_counts[band] == 0)
        return SN_NO_FIGURE;
    double sum = 0;
    for (int threshold = 0; threshold < THRESHOLDS; threshold++)
        sum += average_precision(state, band, threshold, NULL);
    return sum / THRESHOLDS;
}

static double mean_recall(const class_state *state, int band, int most_detections)
{
    if (state->true_counts[band] == 0)
        return SN_NO_FIGURE;
    const conditions whole_band = condition(band, THRESHOLDS) - condition(band, 0);
    int64_t right = 0;
    for (int64_t i = 0; i < state->verdict_count; i++)
        if (state->verdicts[i].rank < most_detections && state->verdicts[i].right)
            right += __builtin_popcountll(state->verdicts[i].right & whole_band);
    return (double)right / (double)state->true_counts[band] / THRESHOLDS;
}

static void measure_class(class_state *state, sn_box_group boxes, sn_box_figures *out)
{
    out->found_count = boxes.found_count;
    state->verdict_count = 0;
    memset(state->true_counts, 0, sizeof state->true_counts);
    while (boxes.true_count > 0 || boxes.found_count > 0) {
        int image;
        const sn_box_group own = sn_box_group_take_image(&boxes, &image);
        match_image(state, &own);
    }
    out->true_count = state->true_counts[ANY_SIZE];
    if (out->true_count == 0)
        return;
    sn_sort(state->verdicts, (size_t)state->verdict_count, sizeof(verdict), by_falling_score);

    out->precision50 = state->spare_curves;
    out->precision75 = out->precision50 + SN_RECALL_STEPS;
    state->spare_curves = out->precision75 + SN_RECALL_STEPS;
    double *figures = out->figures;
    figures[SN_COCO_MAP] = mean_precision(state, ANY_SIZE);
    figures[SN_COCO_MAP50] = average_precision(state, ANY_SIZE, IOU50, out->precision50);
    figures[SN_COCO_MAP75] = average_precision(state, ANY_SIZE, IOU75, out->precision75);
    figures[SN_COCO_MAR1] = mean_recall(state, ANY_SIZE, 1);
    figures[SN_COCO_MAR10] = mean_recall(state, ANY_SIZE, 10);
    figures[SN_COCO_MAR100] = mean_recall(state, ANY_SIZE, MOST_DETECTIONS);
    for (int band = SMALL; band <= LARGE; band++) {
        figures[SN_COCO_MAP_SMALL + band - SMALL] = mean_precision(state, band);
        figures[SN_COCO_MAR_SMALL + band - SMALL] = mean_recall(state, band, MOST_DETECTIONS);
    }
}

static double mean_over_classes(const sn_box_metrics *metrics, int figure)
{
    double sum = 0;
    int count = 0;
    for (int i = 0; i < metrics->class_count; i++) {
        if (metrics->classes[i].figures[figure] != SN_NO_FIGURE) {
            sum += metrics->classes[i].figures[figure];
            count++;
        }
    }
    return count > 0 ? sum / count : SN_NO_FIGURE;
}

bool sn_measure_coco(const sn_box_answers *answers, sn_arena *arena, sn_box_metrics *metrics)
{
    sn_box_figures *classes = sn_arena_array(arena, answers->class_count, sizeof *classes);
    const int64_t curve_count = 2 * sn_min(answers->class_count, answers->true_count);
    float *curves = sn_arena_array(arena, curve_count, SN_RECALL_STEPS * sizeof *curves);
    const sn_arena_mark mark = sn_arena_save(arena);
    class_state state = {
        .answers = answers,
        .spare_curves = curves,
        .candidates = sn_arena_array(arena, answers->true_count, sizeof(candidate)),
        .verdicts = sn_arena_array(arena, answers->found_count, sizeof(verdict)),
        .precisions = sn_arena_array(arena, answers->true_count, sizeof(double)),
    };
    sn_box_group rest;
    if (!sn_box_group_sort(answers, true, arena, &rest) || arena->failed)
        return false;

    for (int i = 0; i < answers->class_count; i++)
        for (int figure = 0; figure < SN_COCO_FIGURE_COUNT; figure++)
            classes[i].figures[figure] = SN_NO_FIGURE;
    while (rest.true_count > 0 || rest.found_count > 0) {
        int class_index;
        const sn_box_group own = sn_box_group_take_class(&rest, &class_index);
        measure_class(&state, own, &classes[class_index]);
    }
    sn_arena_rewind(arena, mark);

    metrics->classes = classes;
    for (int figure = 0; figure < SN_COCO_FIGURE_COUNT; figure++)
        metrics->figures[figure] = mean_over_classes(metrics, figure);
    return true;
}
