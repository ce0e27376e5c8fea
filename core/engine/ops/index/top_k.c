/* TopK. The results are always sorted, and of equal elements the earlier comes first. */
#include "core/engine/graph/work.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/ranking.h"
#include "core/engine/ops/support.h"

typedef struct {
    int64_t axis;
    int64_t k; /* before opset 10 */
    bool largest;
} top_k;

static const sn_attr top_k_attrs[] = {
    SN_ATTR_INT(top_k, axis, -1),
    SN_ATTR_INT(top_k, k, -1),
    SN_ATTR_BOOL(top_k, largest, true),
    { 0 },
};

static sn_status top_k_infer(sn_call *call)
{
    const top_k *op = call->params;
    sn_tensor out = *call->in[0];
    int axis = 0;
    sn_status status = sn_resolve_axis(call, &out, op->axis, &axis);
    if (status == SN_OK)
        status = sn_check_type(call, "the input", &out, SN_NUMBERS);
    if (status == SN_OK)
        status = sn_check_scalar(call, "k", call->in[1]);
    if (status != SN_OK)
        return status;
    const int64_t k = sn_int_or(call->in[1], op->k);
    if (k < 0 || k > out.dims[axis])
        return sn_fail(call->error, SN_BAD_VALUE,
                       "cannot take %" PRId64 " elements from axis %d of %s", k, axis,
                       sn_tensor_text(&out).text);
    out.dims[axis] = k;
    status = sn_output_like(call, 0, &out);
    return status == SN_OK ? sn_output_shape(call, 1, SN_INT64, out.rank, out.dims) : status;
}

/* Up to this k, the best are kept in order while the lane goes by. */
enum { MOST_INSERTED = 16 };
/* Lanes that lie side by side are read this many at a time. */
enum { LANES_READ = 16 };

/* The keys here are flipped where need be, so that the lowest is the best. */
typedef struct {
    sn_lanes lanes;
    int64_t k;
    uint64_t flip;
} selection;

/* Most elements cost one comparison. */
static void insert_best(const uint64_t *keys, int64_t length, int64_t k, sn_keyed *best)
{
    for (int64_t i = 0; i < length; i++) {
        if (i >= k && keys[i] >= best[k - 1].key)
            continue;
        int64_t at = sn_min(i, k - 1);
        for (; at > 0 && best[at - 1].key > keys[i]; at--)
            best[at] = best[at - 1];
        best[at] = (sn_keyed){ keys[i], i };
    }
}

/* `best` has room for twice k, and `spare` for the lane. */
static void select_best(const uint64_t *keys, int64_t length, int64_t k, sn_keyed *best,
                        uint64_t *spare)
{
    int64_t better = 0;
    const uint64_t worst = sn_key_at_rank(keys, length, k - 1, spare, &better);
    for (int64_t i = 0, count = 0, ties = k - better; count < k; i++) {
        best[count] = (sn_keyed){ keys[i], i };
        count += keys[i] < worst;
        if (keys[i] == worst && ties-- > 0)
            count++;
    }
    sn_sort_keyed(best, k, best + k);
}

/* Of `count` lanes that lie side by side from element `start` on, one after the other. */
static void read_lanes(const sn_tensor *x, const selection *job, int64_t start, int64_t count,
                       uint64_t *keys)
{
    const int64_t length = job->lanes.length;
    if (job->lanes.inner == 1) {
        sn_tensor_read_keys(x, start, length, keys);
    } else {
        for (int64_t i = 0; i < length; i++) {
            uint64_t row[LANES_READ];
            sn_tensor_read_keys(x, start + i * job->lanes.inner, count, row);
            sn_copy_row(sizeof *row, count, keys + i, length, row, 1);
        }
    }
    const uint64_t flip = job->flip;
    for (int64_t i = 0; i < count * length; i++)
        keys[i] ^= flip;
}

static void write_best(const sn_call *call, const selection *job, int64_t lane,
                       const sn_keyed *best)
{
    const int64_t inner = job->lanes.inner, size = (int64_t)sn_type_size(call->in[0]->type);
    const char *from =
        sn_element(call->in[0], lane / inner * job->lanes.length * inner + lane % inner);
    for (int64_t i = 0, to = lane / inner * job->k * inner + lane % inner; i < job->k;
         i++, to += inner) {
        if (call->out[0])
            sn_copy_row((size_t)size, 1, (char *)call->out[0]->data + to * size, 1,
                        from + best[i].index * inner * size, 1);
        if (call->out[1])
            ((int64_t *)call->out[1]->data)[to] = best[i].index;
    }
}

static sn_status top_k_part(const sn_part *part)
{
    const selection *job = part->context;
    const int64_t length = job->lanes.length, inner = job->lanes.inner;
    sn_keyed *best = part->scratch;
    uint64_t *spare = (uint64_t *)(best + 2 * job->k), *keys = spare + length;
    for (int64_t lane = part->first; lane < part->end;) {
        const int64_t count = sn_min(sn_min(LANES_READ, inner - lane % inner), part->end - lane);
        read_lanes(part->call->in[0], job, lane / inner * length * inner + lane % inner, count,
                   keys);
        for (int64_t i = 0; i < count; i++, lane++) {
            if (job->k <= MOST_INSERTED)
                insert_best(keys + i * length, length, job->k, best);
            else
                select_best(keys + i * length, length, job->k, best, spare);
            write_best(part->call, job, lane, best);
        }
    }
    return SN_OK;
}

static sn_status top_k_run(sn_call *call)
{
    const top_k *op = call->params;
    const sn_tensor *x = call->in[0];
    const sn_lanes lanes = sn_lanes_along(x, sn_axis(op->axis, x->rank));
    const selection job = { lanes, sn_int_or(call->in[1], op->k), op->largest ? UINT64_MAX : 0 };
    const int64_t key_count = (1 + sn_min(LANES_READ, lanes.inner)) * lanes.length;
    const sn_work work = {
        .run = top_k_part,
        .context = &job,
        .count = lanes.outer * lanes.inner,
        .cost = 2 * lanes.length + 8 * job.k,
        .scratch_bytes =
            2 * job.k * (int64_t)sizeof(sn_keyed) + key_count * (int64_t)sizeof(uint64_t),
    };
    return sn_share_work(call, &work);
}

const sn_op sn_op_top_k = {
    .name = "TopK",
    .since = 1,
    .inputs = { 1, 2 },
    .outputs = { 1, 2 },
    .attrs = top_k_attrs,
    .params_size = sizeof(top_k),
    .shape_inputs = SN_INPUT(1),
    .infer = top_k_infer,
    .run = top_k_run,
};
