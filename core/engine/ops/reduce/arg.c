/* ArgMax and ArgMin. NaN counts as the largest value. */
#include "core/engine/graph/work.h"
#include "core/engine/ops/reduce/reduce.h"
#include "core/engine/ops/support.h"

static const sn_attr arg_attrs[] = {
    SN_ATTR_INT(sn_arg_params, axis, 0),
    SN_ATTR_BOOL(sn_arg_params, keepdims, true),
    SN_ATTR_BOOL(sn_arg_params, select_last_index, false),
    { 0 },
};

static sn_status arg_infer(sn_call *call)
{
    const sn_arg_params *op = call->params;
    const sn_tensor *x = call->in[0];
    int axis = 0;
    sn_status status = sn_check_type(call, "the input", x, SN_NUMBERS_OR_BOOLS);
    if (status == SN_OK)
        status = sn_resolve_axis(call, x, op->axis, &axis);
    if (status != SN_OK)
        return status;
    const sn_tensor shape = sn_reduced_shape(x, 1U << axis, op->keepdims);
    if (x->dims[axis] == 0 && sn_count(&shape) > 0)
        return sn_fail(call->error, SN_BAD_SHAPE, "axis %d of %s has no element to choose", axis,
                       sn_tensor_text(x).text);
    return sn_output_shape(call, 0, SN_INT64, shape.rank, shape.dims);
}

typedef struct {
    const sn_tensor *x;
    sn_lanes lanes;
    uint64_t flip; /* makes the smallest key the largest */
    bool takes_last;
} search;

static bool beats(const search *job, uint64_t key, uint64_t best)
{
    return job->takes_last ? key >= best : key > best;
}

/* Lanes that follow each other are read as one run, so that short ones cost no more. */
static void search_rows(const search *job, int64_t first, int64_t end, int64_t *chosen)
{
    const int64_t length = job->lanes.length;
    uint64_t keys[SN_BLOCK], best = 0;
    int64_t index = 0, best_index = 0;
    for (int64_t at = first * length; at < end * length; at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, end * length - at);
        sn_tensor_read_keys(job->x, at, count, keys);
        for (int64_t i = 0; i < count; i++) {
            const uint64_t key = keys[i] ^ job->flip;
            const bool is_better = beats(job, key, best);
            best = is_better ? key : best;
            best_index = is_better ? index : best_index;
            if (++index < length)
                continue;
            *chosen++ = best_index;
            best = 0;
            index = best_index = 0;
        }
    }
}

/* Of up to SN_BLOCK lanes that lie side by side, from element `start` on. */
static void search_columns(const search *job, int64_t start, int64_t count, int64_t *chosen)
{
    uint64_t keys[SN_BLOCK], best[SN_BLOCK];
    for (int64_t i = 0; i < count; i++) {
        best[i] = 0;
        chosen[i] = 0;
    }
    for (int64_t index = 0; index < job->lanes.length; index++) {
        sn_tensor_read_keys(job->x, start + index * job->lanes.inner, count, keys);
        for (int64_t i = 0; i < count; i++) {
            const uint64_t key = keys[i] ^ job->flip;
            const int64_t mask = -(int64_t)beats(job, key, best[i]); /* a branch would be guessed */
            best[i] = key > best[i] ? key : best[i];
            chosen[i] ^= (chosen[i] ^ index) & mask;
        }
    }
}

static sn_status arg_part(const sn_part *part)
{
    const search job = *(const search *)part->context;
    const int64_t inner = job.lanes.inner;
    int64_t *chosen = part->call->out[0]->data;
    if (inner == 1) {
        search_rows(&job, part->first, part->end, chosen + part->first);
        return SN_OK;
    }
    for (int64_t lane = part->first; lane < part->end;) {
        const int64_t count = sn_min(sn_min(SN_BLOCK, inner - lane % inner), part->end - lane);
        search_columns(&job, lane / inner * job.lanes.length * inner + lane % inner, count,
                       chosen + lane);
        lane += count;
    }
    return SN_OK;
}

static sn_status arg_run(sn_call *call)
{
    const sn_arg_params *op = call->params;
    const sn_tensor *x = call->in[0];
    const search job = {
        .x = x,
        .lanes = sn_lanes_along(x, sn_axis(op->axis, x->rank)),
        .flip = call->node->op == &sn_op_arg_min ? UINT64_MAX : 0,
        .takes_last = op->select_last_index,
    };
    return sn_share_work(
        call, &(sn_work){ arg_part, &job, sn_count(call->out[0]), .cost = job.lanes.length });
}

const sn_op sn_op_arg_max = {
    .name = "ArgMax",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = arg_attrs,
    .params_size = sizeof(sn_arg_params),
    .infer = arg_infer,
    .run = arg_run,
};

const sn_op sn_op_arg_min = {
    .name = "ArgMin",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = arg_attrs,
    .params_size = sizeof(sn_arg_params),
    .infer = arg_infer,
    .run = arg_run,
};
