/* TopK. The results are always sorted, and of equal elements the earlier comes first. */
#include "core/engine/ops/index/index.h"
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

typedef struct {
    uint64_t key; /* the higher, the better */
    int64_t index;
} candidate;

static bool is_worse(candidate a, candidate b)
{
    return a.key != b.key ? a.key < b.key : a.index > b.index;
}

/* Puts `item` at or below `slot`, in a heap that has its worst candidate on top. */
static void sink(candidate *heap, int64_t count, int64_t slot, candidate item)
{
    for (int64_t child = 2 * slot + 1; child < count; slot = child, child = 2 * slot + 1) {
        if (child + 1 < count && is_worse(heap[child + 1], heap[child]))
            child++;
        if (!is_worse(heap[child], item))
            break;
        heap[slot] = heap[child];
    }
    heap[slot] = item;
}

/* Leaves the k best of a lane in `heap`, best first. Most elements cost one comparison. */
static void select_best(const uint64_t *keys, sn_lanes lanes, uint64_t flip, candidate *heap,
                        int64_t k)
{
    for (int64_t i = k - 1; i >= 0; i--)
        sink(heap, k, i, (candidate){ keys[i * lanes.inner] ^ flip, i });
    for (int64_t i = k; i < lanes.length; i++) {
        const uint64_t key = keys[i * lanes.inner] ^ flip;
        if (key > heap[0].key)
            sink(heap, k, 0, (candidate){ key, i });
    }
    for (int64_t last = k - 1; last > 0; last--) {
        const candidate item = heap[last];
        heap[last] = heap[0];
        sink(heap, last, 0, item);
    }
}

static sn_status top_k_run(sn_call *call)
{
    const top_k *op = call->params;
    const sn_tensor *x = call->in[0];
    const sn_lanes lanes = sn_lanes_along(x, sn_axis(op->axis, x->rank));
    const int64_t k = sn_int_or(call->in[1], op->k), slab = lanes.length * lanes.inner;
    uint64_t *keys = sn_scratch(call, slab, sizeof *keys);
    candidate *best = sn_scratch(call, k, sizeof *best);
    if (!keys || !best)
        return SN_NO_MEMORY;

    for (int64_t outer = 0; outer < lanes.outer; outer++) {
        sn_tensor_read_keys(x, outer * slab, slab, keys);
        for (int64_t inner = 0; inner < lanes.inner; inner++) {
            select_best(keys + inner, lanes, op->largest ? 0 : UINT64_MAX, best, k);
            for (int64_t i = 0; i < k; i++) {
                const int64_t to = (outer * k + i) * lanes.inner + inner;
                const int64_t from = outer * slab + best[i].index * lanes.inner + inner;
                if (call->out[0])
                    sn_copy_elements(call->out[0], to, x, from, 1);
                if (call->out[1])
                    ((int64_t *)call->out[1]->data)[to] = best[i].index;
            }
        }
    }
    return SN_OK;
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
