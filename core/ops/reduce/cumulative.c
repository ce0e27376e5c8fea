/* CumSum and CumProd. */
#include "core/ops/reduce/reduce.h"
#include "core/ops/support.h"

typedef struct {
    bool exclusive, reverse;
} cumulative;

static const sn_attr cumulative_attrs[] = {
    SN_ATTR_BOOL(cumulative, exclusive, false),
    SN_ATTR_BOOL(cumulative, reverse, false),
    { 0 },
};

typedef union {
    double real;
    uint64_t natural;
} number;

static sn_status cumulative_infer(sn_call *call)
{
    sn_status status = sn_check_type(call, "the input", call->in[0], SN_NUMBERS);
    if (status == SN_OK)
        status = sn_check_scalar(call, "axis", call->in[1]);
    return status == SN_OK ? sn_output_like(call, 0, call->in[0]) : status;
}

static number combine(number a, number b, bool is_real, bool multiplies)
{
    if (is_real)
        return (number){ .real = multiplies ? a.real * b.real : a.real + b.real };
    return (number){ .natural = multiplies ? a.natural * b.natural : a.natural + b.natural };
}

static void accumulate_lane(const sn_call *call, number *lane, sn_lanes lanes, bool is_real)
{
    const cumulative *op = call->params;
    const bool multiplies = call->node->op == &sn_op_cum_prod;
    number total = is_real ? (number){ .real = multiplies } : (number){ .natural = multiplies };
    for (int64_t i = 0; i < lanes.length; i++) {
        number *element = &lane[(op->reverse ? lanes.length - 1 - i : i) * lanes.inner];
        const number next = combine(total, *element, is_real, multiplies);
        *element = op->exclusive ? total : next;
        total = next;
    }
}

static sn_status cumulative_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    int axis = 0;
    const sn_status status = sn_resolve_axis(call, x, sn_int_at(call->in[1], 0), &axis);
    if (status != SN_OK)
        return status;
    const sn_lanes lanes = sn_lanes_along(x, axis);
    const sn_type wide = sn_wide_type(x->type);
    const int64_t count = lanes.length * lanes.inner;
    number *slab = sn_scratch(call, count, sizeof *slab);
    if (!slab)
        return SN_NO_MEMORY;

    for (int64_t outer = 0; outer < lanes.outer; outer++) {
        sn_convert_elements(wide, slab, x->type, sn_element(x, outer * count), count);
        for (int64_t inner = 0; inner < lanes.inner; inner++)
            accumulate_lane(call, slab + inner, lanes, wide == SN_FLOAT64);
        sn_convert_elements(x->type, sn_element(call->out[0], outer * count), wide, slab, count);
    }
    return SN_OK;
}

const sn_op sn_op_cum_sum = {
    .name = "CumSum",
    .since = 11,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = cumulative_attrs,
    .params_size = sizeof(cumulative),
    .infer = cumulative_infer,
    .run = cumulative_run,
};

const sn_op sn_op_cum_prod = {
    .name = "CumProd",
    .since = 26,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .attrs = cumulative_attrs,
    .params_size = sizeof(cumulative),
    .infer = cumulative_infer,
    .run = cumulative_run,
};
