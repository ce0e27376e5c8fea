/* Layer normalisation together with the sums that come before it in a transformer. */
#include "core/engine/ops/compose.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/microsoft/microsoft.h"
#include "core/engine/ops/norm/norm.h"

static const sn_attr summed_norm_attrs[] = {
    SN_ATTR_FLOAT(sn_layer_norm_params, epsilon, 1e-12F),
    SN_ATTR_INT(sn_layer_norm_params, axis, -1),
    { 0 },
};

static bool is_wanted(const sn_builder *builder, int output)
{
    return output < builder->call->out_count && builder->call->out[output];
}

static void normalise(sn_builder *builder, const sn_op *kind, sn_values in, sn_value **out,
                      int out_count)
{
    const sn_layer_norm_params *op = builder->call->params;
    sn_build_several(builder, kind, in,
                     SN_ATTRIBUTES(SN_FLOAT("epsilon", op->epsilon), SN_INT("axis", op->axis)), out,
                     out_count);
    sn_build_output(builder, 0, out[0]);
}

static sn_value *inverse_root_mean_square(sn_builder *builder, sn_value *x)
{
    const sn_layer_norm_params *op = builder->call->params;
    if (builder->status != SN_OK)
        return x;
    const unsigned axes = sn_axes_from(&x->tensor, sn_axis(op->axis, x->tensor.rank));
    x = sn_build_cast(builder, x, SN_FLOAT32);
    x = sn_build_reduction(builder, &sn_op_reduce_mean, sn_build_binary(builder, &sn_op_mul, x, x),
                           axes);
    x = sn_build_unary(builder, &sn_op_sqrt, sn_build_with(builder, &sn_op_add, x, op->epsilon));
    return sn_build_unary(builder, &sn_op_reciprocal, x);
}

/* The bias goes first, next to the matrix product that it can be fused into. */
static sn_value *skip_sum(sn_builder *builder, sn_value *bias)
{
    sn_value *sum = sn_build_binary(builder, &sn_op_add, builder->in[0], bias);
    sum = sn_build_binary(builder, &sn_op_add, sum, builder->in[1]);
    sn_build_output(builder, 3, sum);
    return sum;
}

static sn_status skip_norm_expand(sn_builder *builder)
{
    sn_value *sum = skip_sum(builder, builder->in[4]), *out[3];
    const int out_count = is_wanted(builder, 1) || is_wanted(builder, 2) ? 3 : 1;
    normalise(builder, &sn_op_layer_normalization, SN_VALUES(sum, builder->in[2], builder->in[3]),
              out, out_count);
    for (int i = 1; i < out_count; i++)
        sn_build_output(builder, i, out[i]);
    return builder->status;
}

static sn_status skip_simplified_norm_expand(sn_builder *builder)
{
    sn_value *sum = skip_sum(builder, builder->in[3]), *y = NULL;
    normalise(builder, &sn_op_rms_normalization, SN_VALUES(sum, builder->in[2]), &y, 1);
    if (is_wanted(builder, 1) || is_wanted(builder, 2)) {
        sn_value *inverse = inverse_root_mean_square(builder, sum);
        sn_build_output(builder, 1,
                        sn_build_scaled(builder, inverse, 0)); /* no mean is taken off */
        sn_build_output(builder, 2, inverse);
    }
    return builder->status;
}

static sn_status simplified_norm_expand(sn_builder *builder)
{
    sn_value *y = NULL;
    normalise(builder, &sn_op_rms_normalization, SN_VALUES(builder->in[0], builder->in[1]), &y, 1);
    if (is_wanted(builder, 1))
        sn_build_output(builder, 1, inverse_root_mean_square(builder, builder->in[0]));
    return builder->status;
}

enum {
    INPUT_IDS,
    INPUT_SEGMENT_IDS,
    INPUT_WORDS,
    INPUT_POSITIONS,
    INPUT_SEGMENTS,
    INPUT_GAMMA,
    INPUT_BETA,
    INPUT_MASK,
    INPUT_POSITION_IDS,
};

static sn_value *add_embedding(sn_builder *builder, sn_value *sum, int table, sn_value *ids)
{
    sn_value *rows = sn_build_binary(builder, &sn_op_gather, builder->in[table], ids);
    return sum ? sn_build_binary(builder, &sn_op_add, sum, rows) : rows;
}

/* How many tokens of each batch entry are not padding; zeros if there is no mask. */
static sn_value *count_tokens(sn_builder *builder)
{
    sn_value *mask = builder->in[INPUT_MASK] ? builder->in[INPUT_MASK]
                                             : sn_build_scaled(builder, builder->in[INPUT_IDS], 0);
    mask = sn_build_cast(builder, mask, SN_INT32);
    sn_value *counts = sn_build_reduction(builder, &sn_op_reduce_sum, mask, 1U << 1);
    return sn_build_shaped(builder, counts, SN_DIMS(builder->call->in[INPUT_IDS]->dims[0]));
}

static sn_status embed_norm_expand(sn_builder *builder)
{
    const sn_call *call = builder->call;
    sn_value *const *in = builder->in;
    if (!in[INPUT_WORDS] || !in[INPUT_POSITIONS] || !in[INPUT_SEGMENT_IDS] != !in[INPUT_SEGMENTS])
        return sn_fail(call->error, SN_BAD_MODEL,
                       "it needs word and position embeddings, and segment embeddings if and only "
                       "if it has segment ids");
    sn_expect_shape(call, INPUT_IDS, "input_ids", SN_DIMS(SN_ANY_SIZE, SN_ANY_SIZE),
                    &builder->status);
    sn_expect_shape(call, INPUT_MASK, "mask", sn_dims_of(call->in[INPUT_IDS]), &builder->status);

    sn_value *positions = in[INPUT_POSITION_IDS]
                              ? in[INPUT_POSITION_IDS]
                              : sn_build_counting(builder, 0, call->in[INPUT_IDS]->dims[1]);
    sn_value *sum = add_embedding(builder, NULL, INPUT_WORDS, in[INPUT_IDS]), *y = NULL;
    sum = add_embedding(builder, sum, INPUT_POSITIONS, positions);
    if (in[INPUT_SEGMENTS])
        sum = add_embedding(builder, sum, INPUT_SEGMENTS, in[INPUT_SEGMENT_IDS]);
    normalise(builder, &sn_op_layer_normalization, SN_VALUES(sum, in[INPUT_GAMMA], in[INPUT_BETA]),
              &y, 1);
    if (is_wanted(builder, 1))
        sn_build_output(builder, 1, count_tokens(builder));
    sn_build_output(builder, 2, sum);
    return builder->status;
}

#define SUMMED_NORM_OP(name, fewest, most, most_outputs, function)                                 \
    SN_MICROSOFT_OP(name, .inputs = { fewest, most }, .outputs = { 1, most_outputs },              \
                    .attrs = summed_norm_attrs, .params_size = sizeof(sn_layer_norm_params),       \
                    .expand = (function))

const sn_op sn_op_ms_skip_layer_normalization =
    SUMMED_NORM_OP("SkipLayerNormalization", 3, 5, 4, skip_norm_expand);
const sn_op sn_op_ms_skip_simplified_layer_normalization =
    SUMMED_NORM_OP("SkipSimplifiedLayerNormalization", 3, 4, 4, skip_simplified_norm_expand);
const sn_op sn_op_ms_embed_layer_normalization =
    SUMMED_NORM_OP("EmbedLayerNormalization", 1, 9, 3, embed_norm_expand);

static const sn_attr simplified_norm_attrs[] = {
    SN_ATTR_FLOAT(sn_layer_norm_params, epsilon, 1e-5F),
    SN_ATTR_INT(sn_layer_norm_params, axis, -1),
    { 0 },
};

/* It is written into the default domain. */
const sn_op sn_op_simplified_layer_normalization = {
    .name = "SimplifiedLayerNormalization",
    .since = 1,
    .inputs = { 2, 2 },
    .outputs = { 1, 2 },
    .attrs = simplified_norm_attrs,
    .params_size = sizeof(sn_layer_norm_params),
    .expand = simplified_norm_expand,
};
