/* NonMaxSuppression: for each batch entry and class, the best boxes that do not overlap. Overlaps
 * are worked out in float, so that one which equals a float threshold is seen to. */
#include <math.h>

#include "core/engine/graph/work.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/ranking.h"
#include "core/engine/ops/sample/sample.h"

enum { INPUT_BOXES, INPUT_SCORES, INPUT_LIMIT, INPUT_OVERLAP, INPUT_MIN_SCORE };

typedef struct {
    bool center_point_box;
} suppression_params;

static const sn_attr suppression_attrs[] = {
    SN_ATTR_BOOL(suppression_params, center_point_box, false),
    { 0 },
};

/* So many overlaps are tested at once, in a loop that becomes vector code. */
enum { RUN = 8 };
/* With fewer candidates than this, or a lower limit, finding groups costs more than it saves. */
enum { LEAST_GROUPED = 256 };
enum { CANDIDATE_COST = 4, SORTING_COST = 16 };

typedef struct {
    float low[2], high[2], area;
} box;

/* A list is the scores of one class in one entry of the batch. */
typedef struct {
    int64_t box_count, class_count;
    int64_t limit;                /* at most `box_count` */
    float max_overlap, min_score; /* the latter is NaN if there is none */
    const float *boxes, *scores;
    int64_t *selected;        /* [lists][limit] */
    int64_t *selected_counts; /* [lists] */
} suppression;

/* One list's working arrays, each with room for all its boxes. */
typedef struct {
    const suppression *job;
    const float *boxes;
    bool is_centred;
    int64_t count;
    sn_keyed *candidates;           /* best first */
    sn_keyed *members;              /* the same boxes, group after group */
    sn_keyed *spare;                /* twice the room, for two sorts at once */
    int64_t *ranks;                 /* by box: its place among the candidates */
    int64_t *group_ends;            /* the last is `count` */
    float *low[2], *high[2], *area; /* a group's kept boxes start where its members do */
    bool *is_kept;                  /* by rank */
} box_list;

enum { BYTES_PER_BOX = 4 * sizeof(sn_keyed) + 2 * sizeof(int64_t) + sizeof(box) + sizeof(bool) };

static box_list open_list(const sn_part *part, int64_t number)
{
    const suppression *job = part->context;
    const int64_t room = job->box_count;
    sn_keyed *ranked = part->scratch;
    int64_t *ranks = (int64_t *)(ranked + 4 * room);
    float *kept = (float *)(ranks + 2 * room);
    return (box_list){
        .job = job,
        .boxes = job->boxes + number / job->class_count * room * 4,
        .is_centred = ((const suppression_params *)part->call->params)->center_point_box,
        .candidates = ranked,
        .members = ranked + room,
        .spare = ranked + 2 * room,
        .ranks = ranks,
        .group_ends = ranks + room,
        .low = { kept, kept + room },
        .high = { kept + 2 * room, kept + 3 * room },
        .area = kept + 4 * room,
        .is_kept = (bool *)(kept + 5 * room),
    };
}

static inline float lesser(float a, float b)
{
    return a < b ? a : b;
}

static inline float greater(float a, float b)
{
    return a > b ? a : b;
}

static inline box read_box(const box_list *list, int64_t index)
{
    const float *values = list->boxes + index * 4;
    box result;
    for (int axis = 0; axis < 2; axis++) {
        const float first = values[axis], second = values[axis + 2];
        result.low[axis] = list->is_centred ? first - second / 2 : lesser(first, second);
        result.high[axis] = list->is_centred ? first + second / 2 : greater(first, second);
    }
    result.area = (result.high[0] - result.low[0]) * (result.high[1] - result.low[1]);
    return result;
}

static void gather_candidates(box_list *list, const float *scores)
{
    const float min_score = list->job->min_score;
    for (int64_t i = 0; i < list->job->box_count; i++)
        if (isnan(min_score) ? !isnan(scores[i]) : scores[i] > min_score) {
            list->members[list->count].index = i;
            list->candidates[list->count++] = (sn_keyed){ ~sn_float_key(scores[i]), i };
        }
}

static void rank_candidates(const box_list *list)
{
    sn_sort_keyed(list->candidates, list->count, list->spare);
    for (int64_t rank = 0; rank < list->count; rank++) {
        list->ranks[list->candidates[rank].index] = rank;
        list->is_kept[rank] = false;
    }
}

/* Boxes cannot overlap across a gap along the first axis, so the groups between gaps are
 * independent. Exporters keep classes apart in one list in just this way. */
static void find_groups(const box_list *list)
{
    sn_keyed *members = list->members;
    int64_t *next_end = list->group_ends;
    if (sn_min(list->count, list->job->limit) >= LEAST_GROUPED) {
        for (int64_t i = 0; i < list->count; i++)
            members[i].key = sn_float_key(read_box(list, members[i].index).low[0]);
        sn_sort_keyed(members, list->count, list->spare + list->count);
        float reach = -INFINITY;
        for (int64_t i = 0; i < list->count; i++) {
            const box next = read_box(list, members[i].index);
            if (i > 0 && next.low[0] >= reach)
                *next_end++ = i;
            reach = greater(next.high[0], reach);
        }
    }
    *next_end = list->count;
}

static int64_t count_groups(const box_list *list)
{
    int64_t count = 1;
    while (list->group_ends[count - 1] < list->count)
        count++;
    return count;
}

/* Ranking and grouping write different arrays, so they run side by side. */
enum { RANKING, GROUPING, ORDERINGS };

static sn_status orderings_part(const sn_part *part)
{
    for (int64_t ordering = part->first; ordering < part->end; ordering++) {
        if (ordering == RANKING)
            rank_candidates(part->context);
        else
            find_groups(part->context);
    }
    return SN_OK;
}

static inline int overlaps(const box_list *list, int64_t kept, box next, float max_overlap)
{
    const float height =
        lesser(list->high[0][kept], next.high[0]) - greater(list->low[0][kept], next.low[0]);
    const float width =
        lesser(list->high[1][kept], next.high[1]) - greater(list->low[1][kept], next.low[1]);
    const float shared = height * width;
    const float overlap = shared / (list->area[kept] + next.area - shared);
    return (height > 0) & (width > 0) & (overlap > max_overlap);
}

static bool overlaps_any(const box_list *list, int64_t kept, int64_t end, box next)
{
    const float max_overlap = list->job->max_overlap;
    int found = 0;
    for (; kept + RUN <= end && !found; kept += RUN)
        for (int i = 0; i < RUN; i++)
            found |= overlaps(list, kept + i, next, max_overlap);
    for (; kept < end && !found; kept++)
        found = overlaps(list, kept, next, max_overlap);
    return found;
}

/* Puts the best first, with their ranks as keys. */
static void order_group(const box_list *list, int64_t first, int64_t end)
{
    if (end - first == list->count) {
        for (int64_t rank = 0; rank < end; rank++)
            list->members[rank] = (sn_keyed){ (uint64_t)rank, list->candidates[rank].index };
        return;
    }
    for (int64_t i = first; i < end; i++)
        list->members[i].key = (uint64_t)list->ranks[list->members[i].index];
    sn_sort_keyed(list->members + first, end - first, list->spare + first);
}

static sn_status suppress_in_group(sn_call *call, const box_list *list, int64_t first, int64_t end)
{
    order_group(list, first, end);
    sn_status status = SN_OK;
    int64_t kept = first;
    for (int64_t i = first; i < end && kept - first < list->job->limit && status == SN_OK; i++) {
        const box next = read_box(list, list->members[i].index);
        status = sn_count_work(call, kept - first);
        if (overlaps_any(list, first, kept, next))
            continue;
        for (int axis = 0; axis < 2; axis++) {
            list->low[axis][kept] = next.low[axis];
            list->high[axis][kept] = next.high[axis];
        }
        list->area[kept++] = next.area;
        list->is_kept[list->members[i].key] = true;
    }
    return status;
}

static sn_status groups_part(const sn_part *part)
{
    const box_list *list = part->context;
    sn_status status = SN_OK;
    for (int64_t group = part->first; group < part->end && status == SN_OK; group++)
        status = suppress_in_group(part->call, list, group > 0 ? list->group_ends[group - 1] : 0,
                                   list->group_ends[group]);
    return status;
}

static sn_status select_boxes(const sn_part *part, int64_t number)
{
    const suppression *job = part->context;
    box_list list = open_list(part, number);
    gather_candidates(&list, job->scores + number * job->box_count);
    const sn_work orderings = { orderings_part, &list, ORDERINGS,
                                .cost = list.count * SORTING_COST };
    sn_status status = sn_share_work(part->call, &orderings);
    if (status != SN_OK)
        return status;
    const int64_t group_count = count_groups(&list), size = list.count / group_count;
    const sn_work groups = { groups_part, &list, group_count,
                             .cost = size * (CANDIDATE_COST + size / RUN) };
    status = sn_share_work(part->call, &groups);
    if (status != SN_OK)
        return status;
    int64_t count = 0;
    for (int64_t i = 0; i < list.count && count < job->limit; i++) {
        job->selected[number * job->limit + count] = list.candidates[i].index;
        count += list.is_kept[i];
    }
    job->selected_counts[number] = count;
    return SN_OK;
}

static sn_status lists_part(const sn_part *part)
{
    sn_status status = SN_OK;
    for (int64_t number = part->first; number < part->end && status == SN_OK; number++)
        status = select_boxes(part, number);
    return status;
}

static sn_status write_selections(sn_call *call, const suppression *job, int64_t lists)
{
    int64_t total = 0;
    for (int64_t number = 0; number < lists; number++)
        total += job->selected_counts[number];
    const sn_status status = sn_output_create(call, 0, SN_INT64, 2, SN_DIMS(total, 3).values);
    if (status != SN_OK)
        return status;
    int64_t *next = call->out[0]->data;
    for (int64_t number = 0; number < lists; number++)
        for (int64_t i = 0; i < job->selected_counts[number]; i++) {
            *next++ = number / job->class_count;
            *next++ = number % job->class_count;
            *next++ = job->selected[number * job->limit + i];
        }
    return SN_OK;
}

static sn_status check_inputs(const sn_call *call)
{
    const sn_tensor *boxes = call->in[INPUT_BOXES];
    sn_status status = SN_OK;
    sn_expect_floats(call, INPUT_BOXES, "boxes", &status);
    sn_expect_floats(call, INPUT_SCORES, "scores", &status);
    sn_expect_shape(call, INPUT_BOXES, "boxes", SN_DIMS(SN_ANY_SIZE, SN_ANY_SIZE, 4), &status);
    sn_expect_shape(call, INPUT_SCORES, "scores",
                    SN_DIMS(boxes->dims[0], SN_ANY_SIZE, boxes->dims[1]), &status);
    sn_expect_integers(call, INPUT_LIMIT, "max_output_boxes_per_class", &status);
    sn_expect_floats(call, INPUT_OVERLAP, "iou_threshold", &status);
    sn_expect_floats(call, INPUT_MIN_SCORE, "score_threshold", &status);
    return status;
}

static sn_status suppression_run(sn_call *call)
{
    const sn_tensor *scores = call->in[INPUT_SCORES];
    sn_status status = check_inputs(call);
    if (status != SN_OK)
        return status;
    suppression job = {
        .box_count = scores->dims[2],
        .class_count = scores->dims[1],
        .limit = sn_clamp(sn_int_or(call->in[INPUT_LIMIT], 0), 0, scores->dims[2]),
        .max_overlap = (float)sn_double_or(call->in[INPUT_OVERLAP], 0),
        .min_score = (float)sn_double_or(call->in[INPUT_MIN_SCORE], NAN),
    };
    if (job.limit == 0 || sn_count(scores) == 0)
        return write_selections(call, &job, 0);
    const int64_t lists = scores->dims[0] * scores->dims[1];
    job.boxes = sn_widen_floats(call, call->in[INPUT_BOXES]);
    job.scores = sn_widen_floats(call, scores);
    job.selected = sn_scratch(call, lists * job.limit, sizeof *job.selected);
    job.selected_counts = sn_scratch(call, lists, sizeof *job.selected_counts);
    if (!job.boxes || !job.scores || !job.selected || !job.selected_counts)
        return SN_NO_MEMORY;
    const sn_work work = { lists_part, &job, lists, CANDIDATE_COST * job.box_count,
                           BYTES_PER_BOX * job.box_count };
    status = sn_share_work(call, &work);
    return status == SN_OK ? write_selections(call, &job, lists) : status;
}

const sn_op sn_op_non_max_suppression = {
    .name = "NonMaxSuppression",
    .since = 10,
    .inputs = { 2, 5 },
    .outputs = { 1, 1 },
    .attrs = suppression_attrs,
    .params_size = sizeof(suppression_params),
    .run = suppression_run,
};
