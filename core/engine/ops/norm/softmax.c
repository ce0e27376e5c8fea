/* Softmax, LogSoftmax and Hardmax. */
#include <math.h>

#include "core/engine/ops/doubles.h"
#include "core/engine/ops/norm/norm.h"

#define AXIS_NOT_GIVEN INT64_MIN

typedef struct {
    int64_t axis;
} softmax_params;

static const sn_attr softmax_attrs[] = { SN_ATTR_INT(softmax_params, axis, AXIS_NOT_GIVEN), { 0 } };

typedef struct {
    double *values;
    int64_t end, step;
} lane;

typedef struct {
    void (*apply)(lane x);
} softmax_kind;

static int64_t given_axis(const sn_call *call)
{
    const softmax_params *op = call->params;
    if (op->axis != AXIS_NOT_GIVEN)
        return op->axis;
    return call->opset < 13 && call->in[0]->rank > 1 ? 1 : -1;
}

int sn_softmax_axis(const sn_call *call)
{
    return sn_axis(given_axis(call), call->in[0]->rank);
}

sn_lanes sn_softmax_lanes(const sn_call *call)
{
    const sn_lanes lanes = sn_lanes_along(call->in[0], sn_softmax_axis(call));
    return call->opset < 13 ? (sn_lanes){ lanes.outer, lanes.length * lanes.inner, 1 } : lanes;
}

static sn_status softmax_infer(sn_call *call)
{
    sn_status status = sn_check_type(call, "the input", call->in[0], SN_FLOATS_ONLY);
    if (status == SN_OK)
        status = sn_resolve_axis(call, call->in[0], given_axis(call), NULL);
    return status == SN_OK ? sn_output_like(call, 0, call->in[0]) : status;
}

static int64_t first_maximum(lane x)
{
    int64_t best = 0;
    for (int64_t i = x.step; i < x.end; i += x.step)
        if (x.values[i] > x.values[best])
            best = i;
    return best;
}

static void softmax(lane x)
{
    const double maximum = x.values[first_maximum(x)];
    double sum = 0;
    for (int64_t i = 0; i < x.end; i += x.step) {
        x.values[i] = exp(x.values[i] - maximum);
        sum += x.values[i];
    }
    for (int64_t i = 0; i < x.end; i += x.step)
        x.values[i] /= sum;
}

void sn_softmax_doubles(double *values, int64_t count)
{
    softmax((lane){ values, count, 1 });
}

/* The maximum's own term, 1, stays out of the sum, where it would swallow terms that are tiny. */
static void log_softmax(lane x)
{
    const int64_t best = first_maximum(x);
    const double maximum = x.values[best];
    double others = isfinite(maximum) ? 0 : NAN;
    for (int64_t i = 0; i < x.end; i += x.step)
        others += i == best ? 0 : exp(x.values[i] - maximum);
    const double log_sum = log1p(others);
    for (int64_t i = 0; i < x.end; i += x.step)
        x.values[i] = x.values[i] - maximum - log_sum;
}

static void hardmax(lane x)
{
    const int64_t best = first_maximum(x);
    for (int64_t i = 0; i < x.end; i += x.step)
        x.values[i] = i == best;
}

static sn_status softmax_run(sn_call *call)
{
    const softmax_kind *kind = sn_variant(call);
    const sn_lanes lanes = sn_softmax_lanes(call);
    const int64_t size = lanes.length * lanes.inner;
    double *slab = sn_doubles(call, 1, size);
    if (!slab)
        return SN_NO_MEMORY;
    for (int64_t outer = 0; outer < lanes.outer; outer++) {
        sn_tensor_read_doubles(call->in[0], outer * size, size, slab);
        for (int64_t inner = 0; inner < lanes.inner; inner++)
            kind->apply((lane){ slab + inner, size, lanes.inner });
        sn_tensor_write_doubles(call->out[0], outer * size, size, slab);
    }
    return SN_OK;
}

#define SOFTMAX_OP(op_name, function)                                                              \
    {                                                                                              \
        .name = (op_name), .since = 1, .inputs = { 1, 1 }, .outputs = { 1, 1 },                    \
        .attrs = softmax_attrs, .params_size = sizeof(softmax_params),                             \
        .variant = &(const softmax_kind){ function }, .infer = softmax_infer, .run = softmax_run,  \
    }

const sn_op sn_op_softmax = SOFTMAX_OP("Softmax", softmax);
const sn_op sn_op_log_softmax = SOFTMAX_OP("LogSoftmax", log_softmax);
const sn_op sn_op_hardmax = SOFTMAX_OP("Hardmax", hardmax);
