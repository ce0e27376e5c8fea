/* Hard and soft suppression. Each winner in turn searches its class's tree for rivals. */
#include "core/vision/nms/suppress.h"

#include <math.h>

#include "core/base/memory.h"

#define PADDED_UNION_EPSILON 1e-8F

typedef struct {
    const sn_nms_job *job;
    sn_nms_result *result;
    sn_arena arena;
    sn_candidates all;
    int winner; /* the rank of the box whose rivals are being visited */
} contest;

static bool is_full(const contest *state)
{
    const int most = state->job->options.max_kept;
    return most > 0 && state->result->count >= most;
}

static bool class_is_full(const contest *state, const sn_nms_candidate *candidate)
{
    const int most = state->job->options.max_per_class;
    return most > 0 && candidate->group->kept >= most;
}

static void keep(contest *state, sn_nms_candidate *candidate)
{
    candidate->is_decided = true;
    const float *at = candidate->box.at;
    if (state->job->is_padded && !(at[0] > 0 || at[1] > 0 || at[2] > 0 || at[3] > 0))
        return;

    sn_nms_result *result = state->result;
    if (result->scores)
        result->scores[result->count] = candidate->score;
    if (result->owners)
        result->owners[candidate->index] = candidate->index;
    result->indices[result->count++] = candidate->index;
    candidate->group->kept++;
}

/* An overlap below `least` may come out as 0. */
static float overlap_with_winner(const contest *state, const sn_tree_entry *rival, float least)
{
    const sn_candidates *all = &state->all;
    if (all->gaussians) {
        if (sn_corners_intersection(&all->ranked[state->winner].box, &rival->box) <= 0)
            return 0;
        return sn_gaussian_overlap(&all->gaussians[state->winner], &all->gaussians[rival->id],
                                   least);
    }
    return sn_corners_overlap(&all->ranked[state->winner].box, &rival->box,
                              state->job->options.overlap,
                              state->job->is_padded ? PADDED_UNION_EPSILON : 0);
}

static void visit_rivals(contest *state, int winner, float least_iou,
                         bool (*visit)(void *, const sn_tree_entry *))
{
    const sn_nms_candidate *candidate = &state->all.ranked[winner];
    sn_nms_class *group = candidate->group;
    if (!sn_corners_have_area(&candidate->box))
        return;
    if (!group->tree)
        group->tree = sn_box_tree_build(&state->arena, group->entries, group->entry_count);
    if (!group->tree)
        return;
    state->winner = winner;
    sn_box_tree_search(group->tree, &(sn_tree_search){ candidate->box, least_iou, visit, state });
}

/* ---- Hard ---- */

static bool suppress_rival(void *context, const sn_tree_entry *rival)
{
    contest *state = context;
    if (rival->id <= state->winner)
        return true;
    const float threshold = state->job->options.iou_threshold;
    const float overlap = overlap_with_winner(state, rival, threshold);
    const bool ties_suppress = state->job->is_padded || state->all.gaussians;
    if (!(overlap > threshold || (ties_suppress && overlap == threshold && overlap > 0)))
        return false;

    sn_nms_candidate *loser = &state->all.ranked[rival->id];
    loser->is_decided = true;
    int32_t *owners = state->result->owners;
    if (owners)
        owners[loser->index] = owners[state->all.ranked[state->winner].index];
    return true;
}

static void suppress_hard(contest *state)
{
    const sn_nms_job *job = state->job;
    const bool is_rotated = state->all.gaussians != NULL;
    const float threshold = job->options.iou_threshold;
    const bool is_plain_iou = !is_rotated && job->options.overlap == SN_OVERLAP_IOU;
    const bool can_suppress = threshold < 1 || (threshold == 1 && job->is_padded);

    for (int rank = 0; rank < state->all.count && !is_full(state) && !state->arena.failed; rank++) {
        sn_nms_candidate *candidate = &state->all.ranked[rank];
        if (class_is_full(state, candidate) || (candidate->is_decided && !is_rotated))
            continue;
        if (!candidate->is_decided)
            keep(state, candidate);
        if (job->is_padded && threshold == 0)
            return; /* every overlap is at least 0 */
        if (can_suppress)
            visit_rivals(state, rank, is_plain_iou ? threshold : 0, suppress_rival);
    }
}

/* ---- Soft ---- */

/* A heap entry keeps the score that its box had on entering, and is put right at the top. */
typedef struct {
    float score;
    int32_t index, rank;
} queued;

static bool comes_before(const queued *a, const queued *b)
{
    return a->score > b->score || (a->score == b->score && a->index < b->index);
}

static void replace_top(queued *heap, int count, queued entry)
{
    int at = 0;
    while (at < count / 2) {
        int child = 2 * at + 1;
        child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &entry))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = entry;
}

static bool weaken_rival(void *context, const sn_tree_entry *rival)
{
    contest *state = context;
    const float overlap = overlap_with_winner(state, rival, 0);
    if (!(overlap > 0))
        return false;
    sn_nms_candidate *candidate = &state->all.ranked[rival->id];
    if (candidate->is_decided)
        return true;

    const sn_nms_options *options = &state->job->options;
    candidate->score *= expf(-0.5F / options->soft_sigma * overlap * overlap);
    candidate->is_decided = !sn_nms_score_passes(options, candidate->score);
    return candidate->is_decided || candidate->score == 0;
}

static void suppress_softly(contest *state)
{
    int count = state->all.count;
    queued *heap = sn_arena_array(&state->arena, count, sizeof *heap);
    if (!heap)
        return;
    /* Sorted, so already a heap. */
    for (int rank = 0; rank < count; rank++)
        heap[rank] = (queued){ state->all.ranked[rank].score, state->all.ranked[rank].index, rank };

    while (count > 0 && !is_full(state) && !state->arena.failed) {
        const queued top = heap[0];
        sn_nms_candidate *candidate = &state->all.ranked[top.rank];
        const bool is_out = candidate->is_decided || class_is_full(state, candidate);
        if (!is_out && candidate->score != top.score) {
            replace_top(heap, count, (queued){ candidate->score, top.index, top.rank });
            continue;
        }
        count--;
        replace_top(heap, count, heap[count]);
        if (!is_out) {
            keep(state, candidate);
            visit_rivals(state, top.rank, 0, weaken_rival);
        }
    }
}

sn_status sn_suppress(const sn_nms_job *job, sn_nms_result *result, sn_error *error)
{
    contest state = { .job = job, .result = result, .arena.allocator = job->options.allocator };
    result->count = 0;
    for (int i = 0; result->owners && i < job->input.count; i++)
        result->owners[i] = -1;

    if (sn_candidates_gather(job, &state.arena, &state.all)) {
        if (job->options.soft_sigma > 0)
            suppress_softly(&state);
        else
            suppress_hard(&state);
    }
    const bool failed = state.arena.failed;
    sn_arena_clear(&state.arena);
    return failed ? sn_fail_no_memory(error) : SN_OK;
}
