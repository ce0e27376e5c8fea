/* MaxPool, AveragePool and LpPool: one value for each window of each channel. */
#include <math.h>

#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/window/window.h"

static const sn_attr pool_attrs[] = {
    SN_ATTR_CHOICE(sn_window_params, auto_pad, sn_auto_pad_names),
    SN_ATTR_REQUIRED(sn_window_params, kernel_shape, INTS),
    SN_ATTR(sn_window_params, strides, INTS),
    SN_ATTR(sn_window_params, dilations, INTS),
    SN_ATTR(sn_window_params, pads, INTS),
    SN_ATTR_BOOL(sn_window_params, ceil_mode, false),
    SN_ATTR_BOOL(sn_window_params, count_include_pad, false),
    SN_ATTR_BOOL(sn_window_params, storage_order, false),
    { 0 },
};

typedef struct {
    sn_window_walk walk;
    double power;
    double *divisors; /* for each position of the block */
    double *results;  /* likewise */
    int64_t *winners; /* likewise: where in the plane the maximum lies, or -1 */
} pooling;

typedef struct {
    void (*reduce)(const pooling *pool, const double *plane);
} pool_kind;

sn_status sn_pool_window(const sn_call *call, sn_window *window)
{
    const sn_window_params *op = call->params;
    return sn_window_resolve(call, sn_spatial_dims(call->in[0]), op->kernel_shape, window);
}

sn_status sn_pool_power(const sn_call *call, double *power)
{
    const sn_attribute *p = sn_attribute_find(call->node->attributes, "p");
    *power = p ? 0 : 2;
    if (p && p->kind == SN_ATTRIBUTE_INT)
        *power = (double)p->value.integer;
    if (p && p->kind == SN_ATTRIBUTE_FLOAT)
        *power = p->value.real;
    return *power > 0 ? SN_OK : sn_fail(call->error, SN_BAD_MODEL, "p must be a positive number");
}

static sn_status pool_infer(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    sn_window window;
    sn_status status = SN_OK;
    sn_expect_numbers(call, 0, "X", &status);
    sn_expect_min_rank(call, 0, "X", 3, &status);
    if (status == SN_OK)
        status = sn_pool_window(call, &window);
    if (status == SN_OK)
        status = sn_window_output(call, 0, x->type, x->dims[1], &window);
    return status == SN_OK ? sn_window_output(call, 1, SN_INT64, x->dims[1], &window) : status;
}

/* The first of equal values wins, and a NaN beats every number. */
static void reduce_to_maximum(const pooling *pool, const double *plane)
{
    const int64_t taps = pool->walk.window->taps;
    for (int64_t position = 0; position < pool->walk.count; position++) {
        const int64_t *sources = pool->walk.sources + position * taps;
        double best = -INFINITY;
        int64_t winner = -1;
        for (int64_t tap = 0; tap < taps && !isnan(best); tap++)
            if (sources[tap] >= 0 && (winner < 0 || !(plane[sources[tap]] <= best))) {
                winner = sources[tap];
                best = plane[winner];
            }
        pool->results[position] = best;
        pool->winners[position] = winner;
    }
}

static void reduce_to_average(const pooling *pool, const double *plane)
{
    const int64_t taps = pool->walk.window->taps;
    for (int64_t position = 0; position < pool->walk.count; position++) {
        const int64_t *sources = pool->walk.sources + position * taps;
        double sum = 0;
        for (int64_t tap = 0; tap < taps; tap++)
            sum += sources[tap] < 0 ? 0 : plane[sources[tap]];
        pool->results[position] = sum / pool->divisors[position];
    }
}

static void reduce_to_norm(const pooling *pool, const double *plane)
{
    const int64_t taps = pool->walk.window->taps;
    for (int64_t position = 0; position < pool->walk.count; position++) {
        const int64_t *sources = pool->walk.sources + position * taps;
        double sum = 0;
        for (int64_t tap = 0; tap < taps; tap++)
            sum += sources[tap] < 0 ? 0 : pow(fabs(plane[sources[tap]]), pool->power);
        pool->results[position] = pow(sum, 1 / pool->power);
    }
}

/* A window that holds nothing but padding averages to zero. */
static double divisor_at(const sn_window *window, int64_t position, bool count_padding)
{
    double divisor = 1;
    for (int i = window->rank - 1; i >= 0; i--) {
        const sn_window_axis *axis = &window->axes[i];
        divisor *= (double)sn_window_taps_counted(axis, position % axis->output, count_padding);
        position /= axis->output;
    }
    return fmax(divisor, 1);
}

static int64_t column_major_offset(const sn_window *window, int64_t offset)
{
    int64_t result = 0;
    for (int i = window->rank - 1; i >= 0; i--) {
        result = result * window->axes[i].input + offset % window->axes[i].input;
        offset /= window->axes[i].input;
    }
    return result;
}

static void write_indices(const pooling *pool, int64_t plane, bool column_major, sn_tensor *out)
{
    const sn_window *window = pool->walk.window;
    int64_t *indices = sn_element(out, plane * window->output_size + pool->walk.first);
    for (int64_t i = 0; i < pool->walk.count; i++) {
        const int64_t winner = pool->winners[i];
        if (winner < 0)
            indices[i] = -1;
        else
            indices[i] = plane * window->input_size +
                         (column_major ? column_major_offset(window, winner) : winner);
    }
}

static sn_status pool_block(sn_call *call, const pooling *pool, const double *planes)
{
    const sn_window_params *op = call->params;
    const pool_kind *kind = call->node->op->variant;
    const sn_window_walk *walk = &pool->walk;
    sn_tensor *y = call->out[0];
    for (int64_t i = 0; i < walk->count; i++)
        pool->divisors[i] = divisor_at(walk->window, walk->first + i, op->count_include_pad);
    sn_status status = SN_OK;
    for (int64_t plane = 0; plane < y->dims[0] * y->dims[1] && status == SN_OK; plane++) {
        kind->reduce(pool, planes + plane * walk->window->input_size);
        sn_tensor_write_doubles(y, plane * walk->window->output_size + walk->first, walk->count,
                                pool->results);
        if (call->out_count > 1 && call->out[1])
            write_indices(pool, plane, op->storage_order, call->out[1]);
        status = sn_count_work(call, walk->count * walk->window->taps);
    }
    return status;
}

static sn_status pool_run(sn_call *call)
{
    sn_window window;
    pooling pool = { 0 };
    sn_status status = sn_pool_window(call, &window);
    if (status == SN_OK)
        status = sn_pool_power(call, &pool.power);
    if (status == SN_OK)
        status = sn_window_walk_start(call, &window, 1, &pool.walk);
    if (status != SN_OK)
        return status;
    const double *planes = sn_widen_doubles(call, call->in[0]);
    pool.divisors = sn_doubles(call, 1, pool.walk.capacity);
    pool.results = sn_doubles(call, 1, pool.walk.capacity);
    pool.winners = sn_scratch(call, pool.walk.capacity, sizeof *pool.winners);
    if (!planes || !pool.divisors || !pool.results || !pool.winners)
        return SN_NO_MEMORY;
    while (status == SN_OK && sn_window_walk_next(&pool.walk))
        status = pool_block(call, &pool, planes);
    return status;
}

#define POOL_OP(op_name, most_outputs, function)                                                   \
    {                                                                                              \
        .name = (op_name), .since = 1, .inputs = { 1, 1 }, .outputs = { 1, (most_outputs) },       \
        .attrs = pool_attrs, .params_size = sizeof(sn_window_params),                              \
        .variant = &(const pool_kind){ function }, .infer = pool_infer, .run = pool_run,           \
    }

const sn_op sn_op_max_pool = POOL_OP("MaxPool", 2, reduce_to_maximum);
const sn_op sn_op_average_pool = POOL_OP("AveragePool", 1, reduce_to_average);
const sn_op sn_op_lp_pool = POOL_OP("LpPool", 1, reduce_to_norm);
