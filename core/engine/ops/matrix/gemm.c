/* Gemm: alpha * A' B' + beta * C, where a prime may transpose. */
#include <math.h>

#include "core/engine/ops/compose.h"
#include "core/engine/ops/matrix/matrix.h"

#define FIRST_ANY_RANK_OPSET 29

static const sn_attr gemm_attrs[] = {
    SN_ATTR_FLOAT(sn_gemm_params, alpha, 1),
    SN_ATTR_FLOAT(sn_gemm_params, beta, 1),
    SN_ATTR_BOOL(sn_gemm_params, transA, false),
    SN_ATTR_BOOL(sn_gemm_params, transB, false),
    { 0 },
};

/* Integers are scaled in double by a fraction, and halves in float so that they round once. */
static sn_type type_to_compute_in(sn_type type, const sn_gemm_params *op)
{
    if (!sn_type_is_integer(type))
        return sn_working_type(type);
    return op->alpha == floorf(op->alpha) && op->beta == floorf(op->beta) ? type : SN_FLOAT64;
}

sn_value *sn_build_gemm(sn_builder *builder, const sn_gemm_params *op)
{
    const sn_call *call = builder->call;
    const sn_type type = call->in[0]->type, wide = type_to_compute_in(type, op);
    sn_expect_numbers(call, 0, "A", &builder->status);
    if (call->opset < FIRST_ANY_RANK_OPSET)
        sn_expect_shape(call, 0, "A", SN_DIMS(SN_ANY_SIZE, SN_ANY_SIZE), &builder->status);
    sn_expect_operand(call, 1, "B", SN_DIMS(SN_ANY_SIZE, SN_ANY_SIZE), &builder->status);

    sn_value *a = op->transA ? sn_build_flipped(builder, builder->in[0]) : builder->in[0];
    sn_value *b = op->transB ? sn_build_flipped(builder, builder->in[1]) : builder->in[1];
    a = sn_build_cast(builder, a, wide);
    b = sn_build_cast(builder, b, wide);
    sn_value *y = sn_build_binary(builder, &sn_op_mat_mul, a, b);
    y = sn_build_scaled(builder, y, op->alpha);
    if (builder->status == SN_OK && builder->in[2] && op->beta != 0) {
        if (!sn_broadcasts_to(call->in[2], &y->tensor))
            builder->status =
                sn_fail(call->error, SN_BAD_SHAPE, "C is %s, and does not broadcast to %s",
                        sn_tensor_text(call->in[2]).text, sn_tensor_text(&y->tensor).text);
        sn_value *c = sn_build_cast(builder, builder->in[2], wide);
        y = sn_build_binary(builder, &sn_op_add, y, sn_build_scaled(builder, c, op->beta));
    }
    return sn_build_cast(builder, y, type);
}

static sn_status gemm_expand(sn_builder *builder)
{
    sn_build_output(builder, 0, sn_build_gemm(builder, builder->call->params));
    return builder->status;
}

const sn_op sn_op_gemm = {
    .name = "Gemm",
    .since = 1,
    .inputs = { 2, 3 },
    .outputs = { 1, 1 },
    .attrs = gemm_attrs,
    .params_size = sizeof(sn_gemm_params),
    .expand = gemm_expand,
};
