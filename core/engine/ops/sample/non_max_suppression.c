/* NonMaxSuppression: for each batch entry and class, the best boxes that do not overlap. Overlaps
 * are worked out in float, so that one which equals a float threshold is seen to. */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/sample/sample.h"

enum { INPUT_BOXES, INPUT_SCORES, INPUT_LIMIT, INPUT_OVERLAP, INPUT_MIN_SCORE };

typedef struct {
    bool center_point_box;
} suppression_params;

static const sn_attr suppression_attrs[] = {
    SN_ATTR_BOOL(suppression_params, center_point_box, false),
    { 0 },
};

typedef struct {
    float low[2], high[2], area;
} box;

typedef struct {
    float score;
    int64_t index;
} candidate;

typedef struct {
    int64_t entry, class_index, index;
} selection;

typedef struct {
    int64_t box_count, limit;
    float max_overlap, min_score; /* the latter is NaN if there is none */
    const float *boxes, *scores;
    candidate *heap; /* a heap, as most candidates are never reached */
    box *kept;
    selection *selected;
    int64_t selected_count;
} suppression;

static box read_box(const float *values, bool is_centred)
{
    box result;
    for (int axis = 0; axis < 2; axis++) {
        const float first = values[axis], second = values[axis + 2];
        result.low[axis] = is_centred ? first - second / 2 : fminf(first, second);
        result.high[axis] = is_centred ? first + second / 2 : fmaxf(first, second);
    }
    result.area = (result.high[0] - result.low[0]) * (result.high[1] - result.low[1]);
    return result;
}

static float shared_length(const box *a, const box *b, int axis)
{
    return (a->high[axis] < b->high[axis] ? a->high[axis] : b->high[axis]) -
           (a->low[axis] > b->low[axis] ? a->low[axis] : b->low[axis]);
}

static bool overlaps_any(const box *kept, int64_t count, const box *next, float max_overlap)
{
    for (int64_t i = 0; i < count; i++) {
        const float height = shared_length(&kept[i], next, 0);
        const float width = shared_length(&kept[i], next, 1);
        const float shared = height * width;
        if (height > 0 && width > 0 && shared / (kept[i].area + next->area - shared) > max_overlap)
            return true;
    }
    return false;
}

static bool ranks_before(candidate a, candidate b)
{
    return a.score > b.score || (a.score == b.score && a.index < b.index);
}

static void sift_down(candidate *heap, int64_t count, int64_t at)
{
    const candidate sinking = heap[at];
    for (int64_t child = 2 * at + 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && ranks_before(heap[child + 1], heap[child]);
        if (!ranks_before(heap[child], sinking))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = sinking;
}

static int64_t heap_candidates(const suppression *job, const float *scores)
{
    int64_t count = 0;
    for (int64_t i = 0; i < job->box_count; i++)
        if (isnan(job->min_score) ? !isnan(scores[i]) : scores[i] > job->min_score)
            job->heap[count++] = (candidate){ scores[i], i };
    for (int64_t i = count / 2 - 1; i >= 0; i--)
        sift_down(job->heap, count, i);
    return count;
}

static sn_status select_boxes(sn_call *call, suppression *job, int64_t entry, int64_t class_index)
{
    const suppression_params *op = call->params;
    const int64_t list = entry * call->in[INPUT_SCORES]->dims[1] + class_index;
    int64_t waiting = heap_candidates(job, job->scores + list * job->box_count), kept = 0;
    sn_status status = SN_OK;
    while (waiting > 0 && kept < job->limit && status == SN_OK) {
        const int64_t index = job->heap[0].index;
        job->heap[0] = job->heap[--waiting];
        sift_down(job->heap, waiting, 0);
        const box next =
            read_box(job->boxes + (entry * job->box_count + index) * 4, op->center_point_box);
        if (overlaps_any(job->kept, kept, &next, job->max_overlap))
            continue;
        job->kept[kept++] = next;
        job->selected = sn_arena_grow(call->host->scratch, job->selected, job->selected_count,
                                      sizeof(selection));
        if (!job->selected)
            return sn_fail_no_memory(call->error);
        job->selected[job->selected_count++] = (selection){ entry, class_index, index };
        status = call->host->poll_cancel(call);
    }
    return status;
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
        .box_count = sn_count(scores) ? scores->dims[2] : 0,
        .limit = sn_int_or(call->in[INPUT_LIMIT], 0),
        .max_overlap = (float)sn_double_or(call->in[INPUT_OVERLAP], 0),
        .min_score = (float)sn_double_or(call->in[INPUT_MIN_SCORE], NAN),
    };
    if (job.box_count > 0) {
        job.boxes = sn_widen_floats(call, call->in[INPUT_BOXES]);
        job.scores = sn_widen_floats(call, scores);
        job.heap = sn_scratch(call, job.box_count, sizeof *job.heap);
        job.kept = sn_scratch(call, job.box_count, sizeof *job.kept);
        if (!job.boxes || !job.scores || !job.heap || !job.kept)
            return SN_NO_MEMORY;
    }
    const int64_t lists = job.box_count ? scores->dims[0] * scores->dims[1] : 0;
    for (int64_t list = 0; list < lists && status == SN_OK; list++)
        status = select_boxes(call, &job, list / scores->dims[1], list % scores->dims[1]);
    if (status == SN_OK)
        status = sn_output_create(call, 0, SN_INT64, 2, SN_DIMS(job.selected_count, 3).values);
    if (status == SN_OK && job.selected)
        memcpy(call->out[0]->data, job.selected, sn_byte_size(call->out[0]));
    return status;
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
