/* ScatterElements, its old name Scatter, and ScatterND. Updates apply in order. */
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/index/places.h"
#include "core/engine/ops/parallel.h"

typedef struct {
    int64_t axis;
    int reduction;
} scatter;

enum { NONE, ADD, MUL, MAX, MIN, MEAN };
/* Every part looks through all the places, which pays only if they are at least this long. */
enum { LONG_RUN = 32 };

static const char *const reduction_names[] = { "none", "add", "mul", "max", "min", "mean", NULL };
static const sn_op *const reductions[] = {
    [ADD] = &sn_op_add,
    [MUL] = &sn_op_mul,
    [MAX] = &sn_op_max,
    [MIN] = &sn_op_min,
};

static const sn_attr scatter_attrs[] = {
    SN_ATTR_INT(scatter, axis, 0),
    SN_ATTR_CHOICE(scatter, reduction, reduction_names),
    { 0 },
};

static sn_status infer_with_updates(sn_call *call, const sn_tensor *picked)
{
    const scatter *op = call->params;
    const sn_tensor *data = call->in[0], *updates = call->in[2];
    if (!sn_same_shape(updates, picked))
        return sn_fail(call->error, SN_BAD_SHAPE, "updates is %s, but indices %s pick %s from %s",
                       sn_tensor_text(updates).text, sn_tensor_text(call->in[1]).text,
                       sn_dims_text(picked->rank, picked->dims).text, sn_tensor_text(data).text);
    sn_status status = sn_check_same_type(call, data, updates);
    if (status == SN_OK && op->reduction != NONE)
        status = sn_check_type(call, "the data to reduce", data,
                               op->reduction == MEAN ? SN_NUMBERS : SN_NUMBERS_OR_BOOLS);
    return status == SN_OK ? sn_output_like(call, 0, data) : status;
}

/* A mean is built from each term's share, as their sum could overflow. An integer's share is the
 * floor of its quotient, and its remainder is carried. */
typedef struct {
    int64_t terms;
    double real;
    uint64_t whole, remainder;
} mean;

static void add_share(mean *m, const sn_tensor *from, int64_t index)
{
    if (sn_type_is_float(from->type)) {
        m->real += sn_double_at(from, index) / (double)m->terms;
        return;
    }
    int64_t value = 0;
    sn_tensor_read_ints(from, index, 1, &value);
    const uint64_t terms = (uint64_t)m->terms;
    const bool is_negative = value < 0 && from->type != SN_UINT64;
    const uint64_t quotient = is_negative ? ~(~(uint64_t)value / terms) : (uint64_t)value / terms;
    m->remainder += (uint64_t)value - quotient * terms;
    m->whole += quotient + m->remainder / terms;
    m->remainder %= terms;
}

static sn_status scatter_means(sn_call *call, const sn_places *places)
{
    sn_tensor *out = call->out[0];
    const int64_t count = sn_count(out), updates = sn_count(call->in[2]), length = places->length;
    mean *means = sn_scratch(call, count, sizeof *means);
    if (!means)
        return SN_NO_MEMORY;
    for (int64_t i = 0; i < updates; i++)
        means[places->starts[i / length] + i % length].terms++;
    for (int64_t i = 0; i < count; i++) {
        means[i].terms++;
        add_share(&means[i], call->in[0], i);
    }
    for (int64_t i = 0; i < updates; i++)
        add_share(&means[places->starts[i / length] + i % length], call->in[2], i);
    for (int64_t i = 0; i < count; i++)
        if (sn_type_is_float(out->type))
            sn_tensor_write_doubles(out, i, 1, &means[i].real);
        else
            sn_tensor_write_ints(out, i, 1, (const int64_t *)&means[i].whole);
    return SN_OK;
}

static sn_status copy_data(sn_call *call)
{
    return sn_parallel_read(call, call->out[0], call->in[0]->data, NULL);
}

/* Applies `count` updates from number `first` on, to neighbouring elements. */
static void update_run(const sn_call *call, int64_t place, int64_t first, int64_t count)
{
    const sn_op *reduction = reductions[((const scatter *)call->params)->reduction];
    if (reduction)
        sn_binary_accumulate(reduction, call->out[0], place, call->in[2], first, count);
    else
        sn_copy_elements(call->out[0], place, call->in[2], first, count);
}

static void update_places(const sn_call *call, void *context, const sn_places *places,
                          int64_t first)
{
    (void)context;
    if (((const scatter *)call->params)->reduction == NONE)
        sn_scatter_runs(sn_type_size(call->out[0]->type), call->out[0]->data,
                        sn_element(call->in[2], first), places);
    else
        for (int64_t i = 0; i < places->count; i++)
            update_run(call, places->starts[i], first + i * places->length, places->length);
}

/* An item is an element of the output, so each gets its updates in order. */
static sn_status update_part(const sn_part *part)
{
    const sn_places *places = part->context;
    for (int64_t i = 0; i < places->count; i++) {
        const int64_t start = places->starts[i], first = sn_max(start, part->first);
        const int64_t end = sn_min(start + places->length, part->end);
        if (first < end)
            update_run(part->call, first, i * places->length + first - start, end - first);
    }
    return SN_OK;
}

static sn_status scatter_to(sn_call *call, const sn_places *places)
{
    if (((const scatter *)call->params)->reduction == MEAN)
        return scatter_means(call, places);
    const sn_status status = copy_data(call);
    if (status != SN_OK || sn_count(call->in[2]) == 0)
        return status;
    if (places->length >= LONG_RUN)
        return sn_share_work(call,
                             &(sn_work){ update_part, places, sn_count(call->out[0]), .cost = 1 });
    update_places(call, NULL, places, 0);
    return SN_OK;
}

static sn_status scatter_elements_infer(sn_call *call)
{
    const scatter *op = call->params;
    const sn_status status = sn_check_element_indices(call, op->axis);
    return status == SN_OK ? infer_with_updates(call, call->in[1]) : status;
}

static sn_status scatter_elements_run(sn_call *call)
{
    const scatter *op = call->params;
    const int axis = sn_axis(op->axis, call->in[0]->rank);
    if (op->reduction == MEAN) {
        sn_places places;
        const sn_status status = sn_places_of_elements(call, axis, &places);
        return status == SN_OK ? scatter_means(call, &places) : status;
    }
    const sn_status status = copy_data(call);
    return status == SN_OK ? sn_visit_elements(call, axis, update_places, NULL) : status;
}

const sn_op sn_op_scatter_elements = {
    .name = "ScatterElements",
    .since = 11,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .attrs = scatter_attrs,
    .params_size = sizeof(scatter),
    .infer = scatter_elements_infer,
    .run = scatter_elements_run,
};

const sn_op sn_op_scatter = {
    .name = "Scatter",
    .since = 9,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .attrs = scatter_attrs,
    .params_size = sizeof(scatter),
    .infer = scatter_elements_infer,
    .run = scatter_elements_run,
};

static sn_status scatter_nd_infer(sn_call *call)
{
    sn_tensor picked = { 0 };
    const sn_status status = sn_check_tuple_indices(call, 0, &picked);
    return status == SN_OK ? infer_with_updates(call, &picked) : status;
}

static sn_status scatter_nd_run(sn_call *call)
{
    sn_places places;
    const sn_status status = sn_places_of_tuples(call, 0, &places);
    return status == SN_OK ? scatter_to(call, &places) : status;
}

const sn_op sn_op_scatter_nd = {
    .name = "ScatterND",
    .since = 11,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .attrs = scatter_attrs,
    .params_size = sizeof(scatter),
    .infer = scatter_nd_infer,
    .run = scatter_nd_run,
};
