/* CumSum, CumProd and LogCumSumExp. */
#include <math.h>

#include "core/engine/ops/reduce/reduce.h"
#include "core/engine/ops/support.h"

typedef struct {
    bool exclusive, reverse;
    int64_t axis; /* of LogCumSumExp; the others take it as an input */
} cumulative;

static const sn_attr cumulative_attrs[] = {
    SN_ATTR_BOOL(cumulative, exclusive, false),
    SN_ATTR_BOOL(cumulative, reverse, false),
    SN_ATTR_INT(cumulative, axis, 0),
    { 0 },
};

typedef union {
    double real;
    uint64_t natural;
} number;

static sn_status cumulative_infer(sn_call *call)
{
    const bool is_logarithmic = call->node->op == &sn_op_log_cum_sum_exp;
    sn_status status =
        sn_check_type(call, "the input", call->in[0], is_logarithmic ? SN_FLOATS_ONLY : SN_NUMBERS);
    if (status == SN_OK && !is_logarithmic)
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

static void accumulate_logarithms(number *lane, sn_lanes lanes)
{
    for (int64_t i = lanes.inner; i < lanes.length * lanes.inner; i += lanes.inner) {
        const double a = lane[i - lanes.inner].real, b = lane[i].real;
        /* Two equal infinities have no difference. */
        lane[i].real = fmax(a, b) + (a == b ? M_LN2 : log1p(exp(-fabs(a - b))));
    }
}

static sn_status cumulative_run(sn_call *call)
{
    const cumulative *op = call->params;
    const bool is_logarithmic = call->node->op == &sn_op_log_cum_sum_exp;
    const sn_tensor *x = call->in[0];
    int axis = 0;
    const sn_status status =
        sn_resolve_axis(call, x, is_logarithmic ? op->axis : sn_int_at(call->in[1], 0), &axis);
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
            if (is_logarithmic)
                accumulate_logarithms(slab + inner, lanes);
            else
                accumulate_lane(call, slab + inner, lanes, wide == SN_FLOAT64);
        sn_convert_elements(x->type, sn_element(call->out[0], outer * count), wide, slab, count);
    }
    return SN_OK;
}

#define CUMULATIVE_OP(op_name, first_opset, input_count)                                           \
    {                                                                                              \
        .name = (op_name), .since = (first_opset), .inputs = { input_count, input_count },         \
        .outputs = { 1, 1 }, .attrs = cumulative_attrs, .params_size = sizeof(cumulative),         \
        .infer = cumulative_infer, .run = cumulative_run,                                          \
    }

const sn_op sn_op_cum_sum = CUMULATIVE_OP("CumSum", 11, 2);
const sn_op sn_op_cum_prod = CUMULATIVE_OP("CumProd", 26, 2);
const sn_op sn_op_log_cum_sum_exp = CUMULATIVE_OP("LogCumSumExp", 29, 1);
