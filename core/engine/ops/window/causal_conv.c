/* CausalConvWithState: a depthwise Conv over the input with its history put before it. */
#include "core/engine/ops/compose.h"
#include "core/engine/ops/window/window.h"

enum { INPUT, WEIGHT, BIAS, PAST_STATE };
enum { NO_ACTIVATION };

typedef struct {
    int activation;
    int64_t dilation;
} causal_conv;

static const char *const activations[] = { "none", "silu", "swish", NULL };
static const sn_attr causal_conv_attrs[] = {
    SN_ATTR_CHOICE(causal_conv, activation, activations),
    SN_ATTR_INT(causal_conv, dilation, 1),
    { 0 },
};

static sn_value *convolve(sn_builder *builder, sn_value *samples)
{
    const causal_conv *op = builder->call->params;
    const sn_type type = samples->tensor.type, wide = sn_working_type(type);
    sn_value *x = sn_build_cast(builder, samples, wide);
    sn_value *weight = sn_build_cast(builder, builder->in[WEIGHT], wide);
    sn_value *bias = builder->in[BIAS] ? sn_build_cast(builder, builder->in[BIAS], wide) : NULL;
    sn_value *y = sn_build(
        builder, &sn_op_conv, SN_VALUES(x, weight, bias),
        SN_ATTRIBUTES(SN_INT("group", x->tensor.dims[1]), SN_INTS("dilations", &op->dilation, 1)));
    if (op->activation != NO_ACTIVATION)
        y = sn_build_unary(builder, &sn_op_swish, y);
    return sn_build_cast(builder, y, type);
}

static sn_status causal_conv_expand(sn_builder *builder)
{
    const sn_call *call = builder->call;
    const causal_conv *op = call->params;
    const int64_t *dims = call->in[INPUT]->dims, kernel = call->in[WEIGHT]->dims[2];
    builder->status = sn_check_rank(call, "the input", call->in[INPUT], 3, 3);
    sn_expect_floats(call, INPUT, "the input", &builder->status);
    sn_expect_operand(call, WEIGHT, "weight", SN_DIMS(dims[1], 1, SN_ANY_SIZE), &builder->status);
    sn_expect_between(call, "the kernel's size", kernel, 1, INT32_MAX, &builder->status);
    sn_expect_between(call, "dilation", op->dilation, 1, INT32_MAX, &builder->status);
    if (builder->status != SN_OK)
        return builder->status;
    const int64_t history = (kernel - 1) * op->dilation;
    sn_expect_operand(call, PAST_STATE, "past_state", SN_DIMS(dims[0], dims[1], history),
                      &builder->status);

    sn_value *x = builder->in[INPUT], *past = builder->in[PAST_STATE];
    sn_value *pads = sn_build_ints(builder, SN_DIMS(0, 0, history, 0, 0, 0).values, 6);
    sn_value *samples =
        past ? sn_build_joined(builder, past, x, 2) : sn_build_binary(builder, &sn_op_pad, x, pads);
    sn_build_output(builder, 0, sn_count(&x->tensor) > 0 ? convolve(builder, samples) : x);
    sn_build_output(builder, 1, sn_build_part(builder, samples, 2, dims[2], dims[2] + history));
    return builder->status;
}

const sn_op sn_op_causal_conv_with_state = {
    .name = "CausalConvWithState",
    .since = 27,
    .inputs = { 2, 4 },
    .outputs = { 1, 2 },
    .attrs = causal_conv_attrs,
    .params_size = sizeof(causal_conv),
    .expand = causal_conv_expand,
};
