/* Top-1 and top-5 accuracy. */
#include <math.h>
#include <stdlib.h>

#include "core/base/sort.h"
#include "core/measure/metrics/parts.h"

typedef struct {
    int64_t images, top1, top5, answered;
} tally;

static int compare_cells(const void *left, const void *right)
{
    const sn_confusion *a = left, *b = right;
    return a->truth != b->truth ? a->truth - b->truth : a->answer - b->answer;
}

int64_t sn_confusion_merge(sn_confusion *cells, int64_t count)
{
    sn_sort(cells, (size_t)count, sizeof *cells, compare_cells);
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        if (kept > 0 && compare_cells(&cells[kept - 1], &cells[i]) == 0)
            cells[kept - 1].count += cells[i].count;
        else
            cells[kept++] = cells[i];
    }
    return kept;
}

static double share(int64_t part, int64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : SN_NO_FIGURE;
}

static void count_answer(const sn_class_answer *answer, tally *counts)
{
    counts->images++;
    counts->top1 += answer->top[0] == answer->truth;
    for (int rank = 0; rank < SN_TOP_COUNT; rank++) {
        if (answer->top[rank] == answer->truth) {
            counts->top5++;
            break;
        }
    }
}

static int by_falling_score(const void *left, const void *right)
{
    const sn_class_answer *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    /* Among equals the wrong ones come first, so that a tie earns nothing. */
    return (a->top[0] == a->truth) - (b->top[0] == b->truth);
}

static bool trace_curves(const sn_class_answer *answers, int64_t answer_count, sn_arena *arena,
                         sn_class_figures *classes, int class_count)
{
    sn_class_answer *sorted = sn_arena_array(arena, answer_count, sizeof *sorted);
    tally *so_far = sn_arena_array(arena, class_count, sizeof *so_far);
    if (!sorted || !so_far)
        return false;
    for (int64_t i = 0; i < answer_count; i++)
        sorted[i] = answers[i];
    sn_sort(sorted, (size_t)answer_count, sizeof *sorted, by_falling_score);
    for (const sn_class_answer *answer = sorted; answer < sorted + answer_count; answer++) {
        const int best = answer->top[0];
        if (best != SN_NO_CLASS)
            so_far[best].answered++;
        if (best != answer->truth)
            continue;
        const int64_t right = ++so_far[best].top1;
        const float precision = (float)share(right, so_far[best].answered);
        for (int64_t step = 0; step <= right * (SN_RECALL_STEPS - 1) / classes[best].images; step++)
            classes[best].curve[step] = fmaxf(classes[best].curve[step], precision);
    }
    return true;
}

sn_class_metrics *sn_measure_classes(const sn_class_answer *answers, int64_t answer_count,
                                     int class_count, sn_arena *arena)
{
    sn_class_metrics *metrics = sn_arena_alloc(arena, sizeof *metrics);
    tally all = { 0 }, *counts = sn_arena_array(arena, class_count, sizeof all);
    sn_class_figures *classes = sn_arena_array(arena, class_count, sizeof *classes);
    sn_confusion *cells = sn_arena_array(arena, answer_count, sizeof *cells);
    if (!metrics || !counts || !classes || !cells)
        return NULL;
    for (int64_t i = 0; i < answer_count; i++) {
        const sn_class_answer *answer = &answers[i];
        count_answer(answer, &all);
        count_answer(answer, &counts[answer->truth]);
        if (answer->top[0] != SN_NO_CLASS)
            counts[answer->top[0]].answered++;
        cells[i] = (sn_confusion){ answer->truth, answer->top[0], 1 };
    }
    for (int i = 0; i < class_count; i++) {
        const tally *own = &counts[i];
        classes[i] = (sn_class_figures){ .images = own->images,
                                         .top1 = share(own->top1, own->images),
                                         .top5 = share(own->top5, own->images),
                                         .precision = share(own->top1, own->answered) };
    }
    metrics->top1 = share(all.top1, all.images);
    metrics->top5 = share(all.top5, all.images);
    metrics->classes = classes;
    metrics->confusion = cells;
    metrics->confusion_count = sn_confusion_merge(cells, answer_count);
    return trace_curves(answers, answer_count, arena, classes, class_count) ? metrics : NULL;
}
