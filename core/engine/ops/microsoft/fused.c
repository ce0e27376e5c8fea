/* Convolutions and matrix products with their neighbours folded in, and the Gelu family. */
#include <string.h>

#include "core/engine/ops/compose.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/microsoft/microsoft.h"
#include "core/engine/ops/window/window.h"

typedef struct {
    const char *activation;
    sn_floats activation_params;
    float alpha, beta;
    bool transA, transB, transBatchA, transBatchB;
} fused_params;

static const sn_attr fused_attrs[] = {
    SN_ATTR_STRING(fused_params, activation, ""),
    SN_ATTR(fused_params, activation_params, FLOATS),
    SN_ATTR_FLOAT(fused_params, alpha, 1),
    SN_ATTR_FLOAT(fused_params, beta, 1),
    SN_ATTR_BOOL(fused_params, transA, false),
    SN_ATTR_BOOL(fused_params, transB, false),
    SN_ATTR_BOOL(fused_params, transBatchA, false),
    SN_ATTR_BOOL(fused_params, transBatchB, false),
    { 0 },
};

static const sn_op *const activations[] = {
    &sn_op_relu,
    &sn_op_sigmoid,
    &sn_op_tanh,
    &sn_op_leaky_relu,
    &sn_op_hard_sigmoid,
    &sn_op_hard_swish,
    &sn_op_elu,
    &sn_op_selu,
    &sn_op_softplus,
    &sn_op_softsign,
    &sn_op_thresholded_relu,
};

/* FusedConv lists the activation's attributes, and FusedGemm names them with a prefix. */
static void collect_attributes(const sn_call *call, sn_attribute *attributes)
{
    static const char *const names[] = { "activation_alpha", "activation_beta",
                                         "activation_gamma" };
    const sn_floats listed = ((const fused_params *)call->params)->activation_params;
    for (int i = 0; i < SN_COUNT_OF(names); i++) {
        const char *name = names[i] + strlen("activation_");
        const sn_attribute *named = sn_attribute_find(call->node->attributes, names[i]);
        if (named)
            *attributes++ = (sn_attribute){ name, named->kind, named->value };
        else if (i < listed.count)
            *attributes++ = (sn_attribute)SN_FLOAT(name, listed.values[i]);
    }
}

static sn_status output_activated(sn_builder *builder, sn_value *x)
{
    const fused_params *op = builder->call->params;
    sn_value *y = op->activation[0] ? NULL : x;
    if (strcmp(op->activation, "Clip") == 0 && op->activation_params.count == 2) {
        sn_value *low = sn_build_scalar(builder, x->tensor.type, op->activation_params.values[0]);
        sn_value *high = sn_build_scalar(builder, x->tensor.type, op->activation_params.values[1]);
        y = sn_build(builder, &sn_op_clip, SN_VALUES(x, low, high), NULL);
    }
    sn_attribute attributes[4] = { { 0 } };
    collect_attributes(builder->call, attributes);
    for (int i = 0; i < SN_COUNT_OF(activations); i++)
        if (strcmp(op->activation, activations[i]->name) == 0)
            y = sn_build(builder, activations[i], SN_VALUES(x), attributes);
    if (!y)
        return sn_fail(builder->call->error, SN_UNSUPPORTED, "the activation \"%s\" is unknown",
                       op->activation);
    sn_build_output(builder, 0, y);
    return builder->status;
}

static sn_status fused_conv_expand(sn_builder *builder)
{
    sn_value *const *in = builder->in;
    sn_value *y = sn_build(builder, &sn_op_conv, SN_VALUES(in[0], in[1], in[2]),
                           builder->call->node->attributes);
    return output_activated(builder, sn_build_binary(builder, &sn_op_add, y, in[3]));
}

static sn_status fused_gemm_expand(sn_builder *builder)
{
    const fused_params *op = builder->call->params;
    const sn_gemm_params gemm = { op->alpha, op->beta, op->transA, op->transB };
    return output_activated(builder, sn_build_gemm(builder, &gemm));
}

/* With `rows_lead`, the matrices' rows are on the first axis rather than the last but one. */
static sn_value *as_matrices(sn_builder *builder, sn_value *x, bool rows_lead, bool is_transposed)
{
    const int rank = x->tensor.rank;
    if (rank < 2)
        return x;
    int64_t perm[SN_MAX_RANK];
    for (int axis = 0; axis < rank - 2; axis++)
        perm[axis] = axis + rows_lead;
    perm[rank - 2 + is_transposed] = rows_lead ? 0 : rank - 2;
    perm[rank - 1 - is_transposed] = rank - 1;
    return sn_build_permuted(builder, x, (sn_ints){ perm, rank });
}

static sn_status fused_mat_mul_expand(sn_builder *builder)
{
    const fused_params *op = builder->call->params;
    sn_value *a = as_matrices(builder, builder->in[0], op->transBatchA, op->transA);
    sn_value *b = as_matrices(builder, builder->in[1], op->transBatchB, op->transB);
    sn_value *product = sn_build_binary(builder, &sn_op_mat_mul, a, b);
    sn_build_output(builder, 0, sn_build_scaled(builder, product, op->alpha));
    return builder->status;
}

#define FUSED_OP(name, most_inputs, function)                                                      \
    SN_MICROSOFT_OP(name, .inputs = { 2, most_inputs }, .outputs = { 1, 1 }, .attrs = fused_attrs, \
                    .params_size = sizeof(fused_params), .expand = (function))

const sn_op sn_op_ms_fused_conv = FUSED_OP("FusedConv", 4, fused_conv_expand);
const sn_op sn_op_ms_fused_gemm = FUSED_OP("FusedGemm", 3, fused_gemm_expand);
const sn_op sn_op_ms_fused_mat_mul = FUSED_OP("FusedMatMul", 2, fused_mat_mul_expand);

/* The variant is the standard Gelu's `approximate`. */
static sn_status gelu_expand(sn_builder *builder)
{
    const sn_call *call = builder->call;
    sn_value *bias = call->in_count > 1 ? builder->in[1] : NULL;
    sn_value *x = sn_build_binary(builder, &sn_op_add, builder->in[0], bias);
    sn_build_output(builder, 0,
                    sn_build(builder, &sn_op_gelu, SN_VALUES(x),
                             SN_ATTRIBUTES(SN_TEXT("approximate", sn_variant(call)))));
    return builder->status;
}

const sn_op sn_op_ms_gelu = SN_MICROSOFT_OP("Gelu", .inputs = { 1, 1 }, .outputs = { 1, 1 },
                                            .variant = "none", .expand = gelu_expand);
const sn_op sn_op_ms_bias_gelu = SN_MICROSOFT_OP(
    "BiasGelu", .inputs = { 2, 2 }, .outputs = { 1, 1 }, .variant = "none", .expand = gelu_expand);
const sn_op sn_op_ms_fast_gelu = SN_MICROSOFT_OP(
    "FastGelu", .inputs = { 1, 2 }, .outputs = { 1, 1 }, .variant = "tanh", .expand = gelu_expand);

static const sn_attr quick_gelu_attrs[] = { SN_ATTR_FLOAT(fused_params, alpha, 1.702F), { 0 } };

static sn_status quick_gelu_expand(sn_builder *builder)
{
    const fused_params *op = builder->call->params;
    sn_build_output(builder, 0,
                    sn_build(builder, &sn_op_swish, SN_VALUES(builder->in[0]),
                             SN_ATTRIBUTES(SN_FLOAT("alpha", op->alpha))));
    return builder->status;
}

const sn_op sn_op_ms_quick_gelu =
    SN_MICROSOFT_OP("QuickGelu", .inputs = { 1, 1 }, .outputs = { 1, 1 }, .attrs = quick_gelu_attrs,
                    .params_size = sizeof(fused_params), .expand = quick_gelu_expand);
