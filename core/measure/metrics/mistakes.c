/* What a detector gets wrong at its working score: the confusion matrix and the count in each
 * image. Unlike in COCO's figures, a box may here be paired with one of another class. */
#include <string.h>

#include "core/measure/metrics/parts.h"

typedef struct {
    const sn_box_answers *given;
    int *answers;
    bool *is_spurious;
    bool *truth_paired, *found_paired; /* within the image at hand */
    sn_confusion *cells;
    int64_t cell_count;
} pairing;

static void note(pairing *p, int truth, int answer)
{
    p->cells[p->cell_count++] = (sn_confusion){ truth, answer, 1 };
}

/* Pairs boxes in order of score, and returns the number of pairs. */
static int pair_boxes(pairing *p, const sn_box_group *image, bool same_class)
{
    int pairs = 0;
    for (int64_t f = 0; f < image->found_count; f++) {
        const sn_found_box *found = image->founds[f];
        double highest = SN_LEAST_OVERLAP;
        int64_t best = -1;
        for (int64_t t = 0; t < image->true_count && !p->found_paired[f]; t++) {
            const sn_true_box *truth = image->truths[t];
            if (p->truth_paired[t] || (truth->class_index == found->class_index) != same_class)
                continue;
            const double overlap = truth->is_crowd ? 0 : sn_answers_overlap(p->given, found, truth);
            if (overlap >= highest) {
                highest = overlap;
                best = t;
            }
        }
        if (best >= 0) {
            p->truth_paired[best] = p->found_paired[f] = true;
            note(p, image->truths[best]->class_index, found->class_index);
            p->answers[image->truths[best] - p->given->true_boxes] = found->class_index;
            pairs++;
        }
    }
    return pairs;
}

static bool lies_in_crowd(const pairing *p, const sn_box_group *image, const sn_found_box *found)
{
    for (int64_t t = 0; t < image->true_count; t++) {
        const sn_true_box *truth = image->truths[t];
        if (truth->is_crowd && truth->class_index == found->class_index &&
            sn_answers_overlap(p->given, found, truth) >= SN_LEAST_OVERLAP)
            return true;
    }
    return false;
}

static sn_image_mistakes count_mistakes(pairing *p, const sn_box_group *image)
{
    memset(p->truth_paired, 0, (size_t)image->true_count);
    memset(p->found_paired, 0, (size_t)image->found_count);
    pair_boxes(p, image, true);
    sn_image_mistakes mistakes = { .mislabelled = pair_boxes(p, image, false) };
    for (int64_t t = 0; t < image->true_count; t++) {
        if (!p->truth_paired[t] && !image->truths[t]->is_crowd) {
            note(p, image->truths[t]->class_index, SN_NO_CLASS);
            mistakes.missed++;
        }
    }
    for (int64_t f = 0; f < image->found_count; f++) {
        if (!p->found_paired[f] && !lies_in_crowd(p, image, image->founds[f])) {
            note(p, SN_NO_CLASS, image->founds[f]->class_index);
            p->is_spurious[image->founds[f] - p->given->found_boxes] = true;
            mistakes.spurious++;
        }
    }
    return mistakes;
}

bool sn_measure_mistakes(const sn_box_answers *answers, sn_arena *arena, sn_box_metrics *metrics)
{
    sn_box_group rest;
    if (!sn_box_group_sort(answers, false, arena, &rest))
        return false;
    sn_image_mistakes *images = sn_arena_array(arena, answers->image_count, sizeof *images);
    pairing p = {
        .given = answers,
        .answers = sn_arena_array(arena, answers->true_count, sizeof(int)),
        .is_spurious = sn_arena_array(arena, answers->found_count, sizeof(bool)),
        .truth_paired = sn_arena_array(arena, rest.true_count, sizeof(bool)),
        .found_paired = sn_arena_array(arena, rest.found_count, sizeof(bool)),
        .cells = sn_arena_array(arena, rest.true_count + rest.found_count, sizeof(sn_confusion)),
    };
    if (arena->failed)
        return false;
    for (int64_t i = 0; i < answers->true_count; i++)
        p.answers[i] = SN_NO_CLASS;
    while (rest.true_count > 0 || rest.found_count > 0) {
        int image;
        const sn_box_group own = sn_box_group_take_image(&rest, &image);
        images[image] = count_mistakes(&p, &own);
    }
    metrics->images = images;
    metrics->answers = p.answers;
    metrics->is_spurious = p.is_spurious;
    metrics->confusion = p.cells;
    metrics->confusion_count = sn_confusion_merge(p.cells, p.cell_count);
    return true;
}
