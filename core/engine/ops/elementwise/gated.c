/* GeGLU and SwiGLU: an activation of the first input, times the second. */
#include "core/engine/ops/compose.h"

/* The variant is the activation, which takes the node's own attributes. */
static sn_status gated_expand(sn_builder *builder)
{
    const sn_call *call = builder->call;
    const sn_type type = call->in[0]->type, wide = sn_working_type(type);
    sn_expect_floats(call, 0, "A", &builder->status);
    sn_expect_operand(call, 1, "B", sn_dims_of(call->in[0]), &builder->status);
    sn_value *gate = sn_build_cast(builder, builder->in[0], wide);
    gate = sn_build(builder, sn_variant(call), SN_VALUES(gate), call->node->attributes);
    sn_value *y =
        sn_build_binary(builder, &sn_op_mul, gate, sn_build_cast(builder, builder->in[1], wide));
    sn_build_output(builder, 0, sn_build_cast(builder, y, type));
    return builder->status;
}

const sn_op sn_op_ge_glu = {
    .name = "GeGLU",
    .since = 29,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .variant = &sn_op_gelu,
    .expand = gated_expand,
};

const sn_op sn_op_swi_glu = {
    .name = "SwiGLU",
    .since = 28,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .variant = &sn_op_swish,
    .expand = gated_expand,
};
