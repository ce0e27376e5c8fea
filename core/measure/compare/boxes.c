#include "core/measure/compare/boxes.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/map.h"
#include "core/base/sort.h"
#include "core/measure/compare/compare.h"
#include "core/vision/nms/tree.h"

typedef struct {
    const sn_detection *found;
    int left; /* in the first of a run of equal boxes: how many of them are still free */
    int size; /* of that run */
} candidate;

typedef struct {
    sn_box_tree *tree;   /* with one entry for each run */
    int first_free, end; /* among the candidates */
} class_boxes;

typedef struct {
    candidate *candidates; /* by class, then by box, then in their own order */
    const float *wanted;
    double overlap; /* that of `best`, or the least that will do */
    int best;
} partner_search;

static double box_overlap(const float *a, const float *b)
{
    bool same_corners = true;
    for (int i = 0; i < 4; i++)
        same_corners &= fabsf(a[i] - b[i]) <= SN_PIXEL_SLACK;
    const double width = fmax(0, fminf(a[2], b[2]) - fmaxf(a[0], b[0]));
    const double height = fmax(0, fminf(a[3], b[3]) - fmaxf(a[1], b[1]));
    const double both =
        (double)(a[2] - a[0]) * (a[3] - a[1]) + (double)(b[2] - b[0]) * (b[3] - b[1]);
    const double overlap = width * height > 0 ? width * height / (both - width * height) : 0;
    return same_corners && overlap < SN_DEFAULT_MATCH_IOU ? SN_DEFAULT_MATCH_IOU : overlap;
}

static bool is_finite(const float *box)
{
    return isfinite(box[0] + box[1] + box[2] + box[3]);
}

/* The tree needs an area. Growing two boxes alike never lowers their overlap. */
static sn_corners grown(const float *box)
{
    return (sn_corners){ { fminf(box[0], box[2]) - 1, fminf(box[1], box[3]) - 1,
                           fmaxf(box[0], box[2]) + 1, fmaxf(box[1], box[3]) + 1 } };
}

/* The least overlap of a box with one whose corners are within the slack of its own. */
static double overlap_within_slack(const sn_corners *box)
{
    double overlap = 1;
    for (int axis = 0; axis < 2; axis++) {
        const double side = box->at[axis + 2] - box->at[axis];
        overlap *= (side - 2 * SN_PIXEL_SLACK) / (side + 2 * SN_PIXEL_SLACK);
    }
    return overlap;
}

static int compare_boxes(const sn_detection *a, const sn_detection *b)
{
    if (a->index != b->index)
        return a->index < b->index ? -1 : 1;
    for (int i = 0; i < 4; i++)
        if (a->box[i] != b->box[i])
            return a->box[i] < b->box[i] ? -1 : 1;
    return 0;
}

static int by_class_and_box(const void *left, const void *right)
{
    const sn_detection *a = ((const candidate *)left)->found,
                       *b = ((const candidate *)right)->found;
    const int order = compare_boxes(a, b);
    return order != 0 ? order : (a > b) - (a < b);
}

/* Indexes the class whose candidates start at `begin`. Equal boxes share an entry, or a search
 * would have to look at them all. */
static class_boxes *index_class(sn_arena *arena, candidate *all, int begin, int count,
                                sn_tree_entry *entries)
{
    int runs = 0, end = begin;
    for (; end < count && all[end].found->index == all[begin].found->index; end++) {
        if (end == begin || compare_boxes(all[end - 1].found, all[end].found) != 0)
            entries[runs++] = (sn_tree_entry){ grown(all[end].found->box), end };
        candidate *run = &all[entries[runs - 1].id];
        run->left = ++run->size;
    }
    const class_boxes boxes = { sn_box_tree_build(arena, entries, runs), begin, end };
    return boxes.tree ? sn_arena_copy(arena, &boxes, sizeof boxes) : NULL;
}

static const sn_detection *next_of_run(const candidate *run)
{
    return run[run->size - run->left].found;
}

static bool consider(void *context, const sn_tree_entry *entry)
{
    partner_search *search = context;
    const candidate *run = &search->candidates[entry->id];
    if (run->left == 0)
        return true;
    const double overlap = box_overlap(run->found->box, search->wanted);
    const bool wins_tie =
        search->best < 0 || next_of_run(run) < next_of_run(&search->candidates[search->best]);
    if (overlap > search->overlap || (overlap == search->overlap && wins_tie)) {
        search->overlap = overlap;
        search->best = entry->id;
    }
    return false;
}

static const sn_detection *take_partner(candidate *candidates, class_boxes *boxes,
                                        const float *wanted, double least_iou)
{
    partner_search search = { candidates, wanted, least_iou, .best = -1 };
    const sn_corners box = grown(wanted);
    const float reach = (float)fmin(least_iou, overlap_within_slack(&box));
    sn_box_tree_search(boxes->tree, &(sn_tree_search){ box, reach, consider, &search });
    if (search.best < 0 && least_iou <= 0) {
        /* Then any box of the class will do. */
        while (boxes->first_free < boxes->end && candidates[boxes->first_free].left == 0)
            boxes->first_free++;
        search.best = boxes->first_free < boxes->end ? boxes->first_free : -1;
    }
    if (search.best < 0)
        return NULL;
    const sn_detection *partner = next_of_run(&candidates[search.best]);
    candidates[search.best].left--;
    return partner;
}

const int *sn_pair_boxes(sn_arena *arena, const sn_result *got, const sn_result *want,
                         double least_iou)
{
    candidate *candidates = sn_arena_array(arena, got->detection_count, sizeof *candidates);
    sn_tree_entry *entries = sn_arena_array(arena, got->detection_count, sizeof *entries);
    int *partners = sn_arena_array(arena, want->detection_count, sizeof *partners);
    if (!candidates || !entries || !partners)
        return NULL;
    int count = 0;
    for (int i = 0; i < got->detection_count; i++)
        if (is_finite(got->detections[i].box))
            candidates[count++].found = &got->detections[i];
    sn_sort(candidates, (size_t)count, sizeof *candidates, by_class_and_box);

    sn_map classes = { 0 };
    for (int begin = 0; begin < count;) {
        class_boxes *boxes = index_class(arena, candidates, begin, count, entries + begin);
        if (!boxes ||
            !sn_map_put(&classes, arena, &candidates[begin].found->index, sizeof(int), boxes))
            return NULL;
        begin = boxes->end;
    }
    for (int i = 0; i < want->detection_count; i++) {
        const sn_detection *wanted = &want->detections[i];
        class_boxes *boxes = sn_map_get(&classes, &wanted->index, sizeof(int));
        const sn_detection *partner = boxes && is_finite(wanted->box)
                                          ? take_partner(candidates, boxes, wanted->box, least_iou)
                                          : NULL;
        partners[i] = partner ? (int)(partner - got->detections) : -1;
    }
    return partners;
}
