/* The Reduce operators. One pass over the input feeds a wide total for each output element. */
#include "core/engine/ops/reduce/reduce.h"

#include <math.h>

#include "core/engine/ops/parallel.h"
#include "core/engine/ops/support.h"

typedef struct {
    sn_ints axes; /* before opset 13 or 18 */
    bool keepdims, noop_with_empty_axes;
} reduce;

static const sn_attr reduce_attrs[] = {
    SN_ATTR(reduce, axes, INTS),
    SN_ATTR_BOOL(reduce, keepdims, true),
    SN_ATTR_BOOL(reduce, noop_with_empty_axes, false),
    { 0 },
};

/* Feeds `count` values to one total, or if `is_spread`, each to a total of its own. */
typedef void fold_loop(void *totals, bool is_spread, const void *values, int64_t count);

typedef enum { AS_IS, MEAN, ROOT, LOGARITHM } finish;

typedef struct {
    double identity;
    /* Without `ints`, `naturals` serves every integer type; without both, `reals` does. */
    fold_loop *reals, *ints, *naturals;
    finish finish;
} reduction;

static sn_status resolve_axes(const sn_call *call, unsigned *mask)
{
    const reduce *op = call->params;
    const int rank = call->in[0]->rank;
    sn_int_list axes;
    const sn_status status = sn_read_int_list(call, "axes", call->in[1], &op->axes, &axes);
    *mask = axes.count > 0 || op->noop_with_empty_axes ? 0 : (1U << rank) - 1;
    if (status != SN_OK)
        return status;
    for (int i = 0; i < axes.count; i++) {
        int axis = 0;
        if (sn_resolve_axis(call, call->in[0], axes.values[i], &axis) != SN_OK)
            return SN_BAD_SHAPE;
        *mask |= 1U << axis;
    }
    return SN_OK;
}

unsigned sn_reduce_axes(const sn_call *call)
{
    unsigned mask = 0;
    resolve_axes(call, &mask);
    return mask;
}

sn_tensor sn_reduced_shape(const sn_tensor *x, unsigned mask, bool keepdims)
{
    sn_tensor shape = { .type = x->type };
    for (int axis = 0; axis < x->rank; axis++) {
        const bool is_reduced = (mask >> axis) & 1;
        if (!is_reduced || keepdims)
            shape.dims[shape.rank++] = is_reduced ? 1 : x->dims[axis];
    }
    return shape;
}

static sn_status reduce_infer(sn_call *call)
{
    const reduce *op = call->params;
    unsigned mask = 0;
    sn_status status = sn_check_type(call, "the input", call->in[0], SN_NUMBERS_OR_BOOLS);
    if (status == SN_OK)
        status = resolve_axes(call, &mask);
    const sn_tensor shape = sn_reduced_shape(call->in[0], mask, op->keepdims);
    return status == SN_OK ? sn_output_like(call, 0, &shape) : status;
}

typedef struct {
    fold_loop *fold;
    const sn_tensor *totals;
    int axis; /* a kept one, whose entries are the items; -1 if the whole input is one item */
} folding;

static sn_status fold_part(const sn_part *part)
{
    const folding *job = part->context;
    sn_tensor x = *part->call->in[0];
    int64_t from_strides[SN_MAX_RANK], strides[SN_MAX_RANK];
    sn_dense_strides(&x, from_strides);
    sn_broadcast_strides(job->totals, x.rank, strides);
    uint64_t *totals = job->totals->data;
    if (job->axis >= 0) {
        x.data = sn_element(&x, part->first * from_strides[job->axis]);
        x.dims[job->axis] = part->end - part->first;
        totals += part->first * strides[job->axis];
    }
    sn_stream stream;
    sn_stream_start(&stream, &x, x.rank, x.dims, from_strides);
    sn_walk walk;
    sn_walk_start(&walk, x.rank, x.dims, 1, (const int64_t *[]){ strides });

    int64_t position = 0; /* in the walk's row, which blocks cut anywhere */
    for (int64_t at = 0, total = sn_count(&x); at < total; at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, total - at);
        sn_block block, spare;
        sn_convert_elements(job->totals->type, &block, x.type,
                            sn_stream_next(&stream, count, &spare), count);
        for (int64_t done = 0; done < count;) {
            const int64_t piece = sn_min(count - done, walk.length - position);
            job->fold(totals + walk.offset[0] + position * walk.step[0], walk.step[0] != 0,
                      block.naturals + done, piece);
            done += piece;
            position += piece;
            if (position == walk.length) {
                sn_walk_next(&walk);
                position = 0;
            }
        }
    }
    return SN_OK;
}

static sn_status fold_input(sn_call *call, fold_loop *fold, const sn_tensor *totals)
{
    const sn_tensor *x = call->in[0];
    if (sn_count(x) == 0)
        return SN_OK;
    const folding job = { fold, totals, sn_axis_to_share(x, ~sn_reduce_axes(call)) };
    const int64_t count = job.axis < 0 ? 1 : x->dims[job.axis];
    return sn_share_work(call, &(sn_work){ fold_part, &job, count, .cost = sn_count(x) / count });
}

static void finish_totals(finish how, sn_tensor *totals, int64_t input_count)
{
    const int64_t count = sn_count(totals), each = input_count / count;
    double *reals = totals->data;
    for (int64_t i = 0; i < count && how != AS_IS; i++) {
        if (totals->type == SN_INT64)
            ((int64_t *)totals->data)[i] /= sn_max(each, 1);
        else if (totals->type == SN_UINT64)
            ((uint64_t *)totals->data)[i] /= (uint64_t)sn_max(each, 1);
        else if (how == MEAN)
            reals[i] /= (double)each;
        else
            reals[i] = how == ROOT ? sqrt(reals[i]) : log(reals[i]);
    }
}

/* An infinite identity becomes the lowest or highest value of an integer type. */
static void start_totals(sn_tensor *totals, double identity, sn_type type)
{
    sn_block narrow, wide;
    if (totals->type == SN_FLOAT64)
        type = SN_FLOAT64;
    if (type == SN_BOOL)
        identity = identity > 0;
    sn_convert_elements(type, &narrow, SN_FLOAT64, &identity, 1);
    sn_convert_elements(totals->type, &wide, type, &narrow, 1);
    sn_fill(totals, &wide);
}

static sn_status reduce_run(sn_call *call)
{
    const reduction *how = sn_variant(call);
    const sn_tensor *x = call->in[0];
    sn_tensor totals = sn_reduced_shape(x, sn_reduce_axes(call), true);
    totals.type = how->naturals ? sn_wide_type(x->type) : SN_FLOAT64;
    totals.data = sn_scratch(call, sn_count(&totals), sizeof(uint64_t));
    if (!totals.data)
        return SN_NO_MEMORY;
    fold_loop *fold = how->reals;
    if (how->naturals && totals.type != SN_FLOAT64)
        fold = totals.type == SN_INT64 && how->ints ? how->ints : how->naturals;

    start_totals(&totals, how->identity, x->type);
    const sn_status status = fold_input(call, fold, &totals);
    if (status != SN_OK)
        return status;
    finish_totals(how->finish, &totals, sn_count(x));
    sn_convert(call->out[0], &totals);
    return SN_OK;
}

static int64_t reduce_flops(const sn_call *call)
{
    return sn_count(call->in[0]);
}

/* log(exp(a) + exp(b)), without overflow. */
static double log_add_exp(double a, double b)
{
    if (a == b)
        return a + M_LN2;
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

/* Defines a fold_loop whose `expression` gives the total that follows `total` and `x`. */
#define FOLD_LOOP(name, type, expression)                                                          \
    static type name##_step(type total, type x)                                                    \
    {                                                                                              \
        return (expression);                                                                       \
    }                                                                                              \
    static void name(void *restrict totals, bool is_spread, const void *restrict values,           \
                     int64_t count)                                                                \
    {                                                                                              \
        typedef type number;                                                                       \
        number *to = totals;                                                                       \
        const number *from = values;                                                               \
        if (is_spread)                                                                             \
            for (int64_t i = 0; i < count; i++)                                                    \
                to[i] = name##_step(to[i], from[i]);                                               \
        else                                                                                       \
            for (int64_t i = 0; i < count; i++)                                                    \
                *to = name##_step(*to, from[i]);                                                   \
    }

#define REDUCE_OP(op_name, ...)                                                                    \
    {                                                                                              \
        .name = (op_name), .since = 1, .inputs = { 1, 2 }, .outputs = { 1, 1 },                    \
        .attrs = reduce_attrs, .params_size = sizeof(reduce), .shape_inputs = SN_INPUT(1),         \
        .variant = &(const reduction){ __VA_ARGS__ }, .infer = reduce_infer, .run = reduce_run,    \
        .flops = reduce_flops                                                                      \
    }

/* clang-format off */
FOLD_LOOP(sum_reals, double, total + x)
FOLD_LOOP(sum_naturals, uint64_t, total + x)
FOLD_LOOP(square_reals, double, total + x * x)
FOLD_LOOP(square_naturals, uint64_t, total + x * x)
FOLD_LOOP(magnitude_reals, double, total + fabs(x))
FOLD_LOOP(magnitude_ints, uint64_t, (int64_t)x < 0 ? total - x : total + x)
FOLD_LOOP(product_reals, double, total * x)
FOLD_LOOP(product_naturals, uint64_t, total * x)
FOLD_LOOP(max_reals, double, x > total || isnan(x) ? x : total)
FOLD_LOOP(max_ints, int64_t, x > total ? x : total)
FOLD_LOOP(max_naturals, uint64_t, x > total ? x : total)
FOLD_LOOP(min_reals, double, x < total || isnan(x) ? x : total)
FOLD_LOOP(min_ints, int64_t, x < total ? x : total)
FOLD_LOOP(min_naturals, uint64_t, x < total ? x : total)
FOLD_LOOP(log_sum_exp_reals, double, log_add_exp(total, x))

const sn_op sn_op_reduce_sum = REDUCE_OP("ReduceSum",
    .reals = sum_reals, .naturals = sum_naturals);
const sn_op sn_op_reduce_mean = REDUCE_OP("ReduceMean",
    .reals = sum_reals, .naturals = sum_naturals, .finish = MEAN);
const sn_op sn_op_reduce_sum_square = REDUCE_OP("ReduceSumSquare",
    .reals = square_reals, .naturals = square_naturals);
const sn_op sn_op_reduce_l1 = REDUCE_OP("ReduceL1",
    .reals = magnitude_reals, .ints = magnitude_ints, .naturals = sum_naturals);
const sn_op sn_op_reduce_l2 = REDUCE_OP("ReduceL2",
    .reals = square_reals, .finish = ROOT);
const sn_op sn_op_reduce_log_sum = REDUCE_OP("ReduceLogSum",
    .reals = sum_reals, .finish = LOGARITHM);
const sn_op sn_op_reduce_log_sum_exp = REDUCE_OP("ReduceLogSumExp",
    .identity = -INFINITY, .reals = log_sum_exp_reals);
const sn_op sn_op_reduce_prod = REDUCE_OP("ReduceProd",
    .identity = 1, .reals = product_reals, .naturals = product_naturals);
const sn_op sn_op_reduce_max = REDUCE_OP("ReduceMax",
    .identity = -INFINITY, .reals = max_reals, .ints = max_ints, .naturals = max_naturals);
const sn_op sn_op_reduce_min = REDUCE_OP("ReduceMin",
    .identity = INFINITY, .reals = min_reals, .ints = min_ints, .naturals = min_naturals);
/* clang-format on */
