/* Clip: min(max(x, low), high), so the upper bound wins where the two cross. */
#include <math.h>

#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/parallel.h"
#include "core/engine/ops/support.h"

typedef struct {
    float min, max; /* before opset 11 */
} clip;

static const sn_attr clip_attrs[] = {
    SN_ATTR_FLOAT(clip, min, -INFINITY),
    SN_ATTR_FLOAT(clip, max, INFINITY),
    { 0 },
};

void sn_clip_bounds(const sn_call *call, double *low, double *high)
{
    const clip *op = call->params;
    *low = sn_double_or(call->in[1], op->min);
    *high = sn_double_or(call->in[2], op->max);
}

static sn_status clip_infer(sn_call *call)
{
    sn_status status = sn_check_type(call, "the input", call->in[0], SN_NUMBERS);
    for (int i = 1; i <= 2 && status == SN_OK; i++)
        if (call->in[i] && sn_count(call->in[i]) > 0) /* some exporters omit with an empty one */
            status = sn_check_scalar(call, i == 1 ? "min" : "max", call->in[i]);
    return status == SN_OK ? sn_output_like(call, 0, call->in[0]) : status;
}

static void clip_reals(const sn_call *call, double *values, int64_t count)
{
    double low, high;
    sn_clip_bounds(call, &low, &high);
    for (int64_t i = 0; i < count; i++) {
        const double raised = values[i] < low ? low : values[i];
        values[i] = raised > high ? high : raised;
    }
}

static uint64_t integer_bound(const sn_tensor *input, double attribute, sn_type wide)
{
    uint64_t bound = 0;
    if (input && sn_count(input) > 0)
        sn_convert_elements(wide, &bound, input->type, input->data, 1);
    else
        sn_convert_elements(wide, &bound, SN_FLOAT64, &attribute, 1);
    return bound;
}

static void clip_integers(const sn_call *call, sn_type wide, uint64_t *values, int64_t count)
{
    const clip *op = call->params;
    /* With the sign bit flipped, signed values compare as unsigned ones. */
    const uint64_t flip = wide == SN_INT64 ? (uint64_t)1 << 63 : 0;
    const uint64_t low = integer_bound(call->in[1], op->min, wide) ^ flip;
    const uint64_t high = integer_bound(call->in[2], op->max, wide) ^ flip;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t value = values[i] ^ flip, raised = value < low ? low : value;
        values[i] = (raised > high ? high : raised) ^ flip;
    }
}

static sn_status clip_elements(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    const sn_type wide = sn_wide_type(x->type);
    for (int64_t at = 0, total = sn_count(x); at < total; at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, total - at);
        sn_block block;
        sn_convert_elements(wide, &block, x->type, sn_element(x, at), count);
        if (wide == SN_FLOAT64)
            clip_reals(call, block.reals, count);
        else
            clip_integers(call, wide, block.naturals, count);
        sn_convert_elements(x->type, sn_element(call->out[0], at), wide, &block, count);
    }
    return SN_OK;
}

static sn_status clip_run(sn_call *call)
{
    return sn_parallel_map(call, clip_elements);
}

const sn_op sn_op_clip = {
    .name = "Clip",
    .since = 1,
    .inputs = { 1, 3 },
    .outputs = { 1, 1 },
    .attrs = clip_attrs,
    .params_size = sizeof(clip),
    .infer = clip_infer,
    .run = clip_run,
};
