#include "core/vision/nms/candidates.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

typedef struct {
    uint32_t key;
    int32_t value;
} keyed;

/* A stable radix sort by rising key. */
static void sort_by_key(keyed *items, keyed *spare, int count)
{
    keyed *from = items;
    keyed *to = spare;
    for (int shift = 0; shift < 32; shift += 8) {
        int starts[257] = { 0 };
        for (int i = 0; i < count; i++)
            starts[(from[i].key >> shift & 255) + 1]++;
        for (int digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (int i = 0; i < count; i++)
            to[starts[from[i].key >> shift & 255]++] = from[i];
        keyed *const sorted = to;
        to = from;
        from = sorted;
    }
}

/* The better the score, the lower the key. */
static uint32_t score_key(float score)
{
    const float unsigned_zero = score == 0 ? 0 : score;
    uint32_t bits;
    memcpy(&bits, &unsigned_zero, sizeof bits);
    return bits >> 31 ? bits : bits ^ INT32_MAX;
}

bool sn_nms_score_passes(const sn_nms_options *options, float score)
{
    return options->filter_scores ? score > options->score_threshold : !isnan(score);
}

static sn_corners corners_of(const sn_nms_job *job, const float *box)
{
    if (job->input.form == SN_BOXES_CENTER)
        return (sn_corners){ { box[0] - box[2] / 2, box[1] - box[3] / 2, box[0] + box[2] / 2,
                               box[1] + box[3] / 2 } };
    if (!job->is_padded)
        return sn_corners_sorted(box);

    sn_corners corners;
    for (int i = 0; i < 4; i++)
        corners.at[i] = box[job->swap_axis[i % 2] ? (i + 2) % 4 : i];
    return corners;
}

static void read_candidate(const sn_nms_job *job, int32_t index, sn_candidates *all, int rank)
{
    sn_nms_candidate *candidate = &all->ranked[rank];
    candidate->index = index;
    candidate->score = job->input.scores[index];

    const ptrdiff_t box = job->scores_per_box > 1 ? index / job->scores_per_box : index;
    if (all->gaussians) {
        const float threshold = job->options.soft_sigma > 0 ? 0 : job->options.iou_threshold;
        all->gaussians[rank] = sn_gaussian_of(job->input.boxes + box * 5);
        if (all->gaussians[rank].root_determinant > 0)
            candidate->box = sn_gaussian_reach(&all->gaussians[rank], threshold);
    } else {
        candidate->box = corners_of(job, job->input.boxes + box * 4);
    }
}

static uint32_t class_of(const sn_nms_job *job, int32_t index)
{
    if (job->class_count > 0)
        return (uint32_t)(index % job->class_count);
    return job->input.classes ? (uint32_t)job->input.classes[index] : 0;
}

/* `items` and `spare` are scratch. */
static bool group_by_class(const sn_nms_job *job, sn_arena *arena, sn_candidates *all, keyed *items,
                           keyed *spare)
{
    sn_tree_entry *entries = sn_arena_array(arena, all->count, sizeof *entries);
    if (!entries)
        return false;
    for (int rank = 0; rank < all->count; rank++)
        items[rank] = (keyed){ class_of(job, all->ranked[rank].index), rank };
    if (job->class_count > 0 || job->input.classes)
        sort_by_key(items, spare, all->count);

    sn_nms_class *group = NULL;
    for (int i = 0; i < all->count; i++) {
        if (i == 0 || items[i].key != items[i - 1].key) {
            group = sn_arena_alloc(arena, sizeof *group);
            if (!group)
                return false;
            group->entries = entries + i;
        }
        sn_nms_candidate *candidate = &all->ranked[items[i].value];
        candidate->group = group;
        if (sn_corners_have_area(&candidate->box))
            group->entries[group->entry_count++] =
                (sn_tree_entry){ candidate->box, items[i].value };
    }
    return true;
}

bool sn_candidates_gather(const sn_nms_job *job, sn_arena *arena, sn_candidates *out)
{
    const float *scores = job->input.scores;
    int passing = 0;
    for (int i = 0; i < job->input.count; i++)
        passing += sn_nms_score_passes(&job->options, scores[i]);
    keyed *items = sn_arena_array(arena, passing, sizeof *items);
    keyed *spare = sn_arena_array(arena, passing, sizeof *spare);
    if (!items || !spare)
        return false;

    for (int i = 0, at = 0; i < job->input.count; i++)
        if (sn_nms_score_passes(&job->options, scores[i]))
            items[at++] = (keyed){ score_key(scores[i]), i };
    if (!job->sorted_input)
        sort_by_key(items, spare, passing);

    const int most = job->options.max_candidates;
    *out = (sn_candidates){ .count = most > 0 ? (int)sn_min(most, passing) : passing };
    out->ranked = sn_arena_array(arena, out->count, sizeof *out->ranked);
    if (job->input.form == SN_BOXES_ROTATED)
        out->gaussians = sn_arena_array(arena, out->count, sizeof *out->gaussians);
    if (arena->failed)
        return false;
    for (int rank = 0; rank < out->count; rank++)
        read_candidate(job, items[rank].value, out, rank);
    return group_by_class(job, arena, out, items, spare);
}
