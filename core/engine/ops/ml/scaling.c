/* Scaler, Normalizer and FeatureVectorizer, which turn any numbers into float32 features. */
#include "core/base/memory.h"
#include "core/engine/ops/compose.h"
#include "core/engine/ops/ml/ml.h"

enum { MAX, L1, L2 };

typedef struct {
    sn_floats offset, scale;
    int norm;
    sn_ints inputdimensions;
} scaling;

static const char *const norms[] = { "MAX", "L1", "L2", NULL };
static const sn_attr scaling_attrs[] = {
    SN_ATTR(scaling, offset, FLOATS),
    SN_ATTR(scaling, scale, FLOATS),
    SN_ATTR_CHOICE(scaling, norm, norms),
    SN_ATTR(scaling, inputdimensions, INTS),
    { 0 },
};

static sn_value *features(sn_builder *builder, int input)
{
    sn_expect_numbers(builder->call, input, "the input", &builder->status);
    sn_expect_min_rank(builder->call, input, "the input", 1, &builder->status);
    return sn_build_cast(builder, builder->in[input],
                         sn_working_type(builder->in[input]->tensor.type));
}

static sn_status finish(sn_builder *builder, sn_value *y)
{
    sn_build_output(builder, 0, sn_build_cast(builder, y, SN_FLOAT32));
    return builder->status;
}

/* The list has one value, one for each feature, or none. */
static sn_value *with_list(sn_builder *builder, const sn_op *op, sn_value *x, sn_floats list)
{
    if (list.count == 0 || builder->status != SN_OK)
        return x;
    if (list.count > 1)
        sn_expect_between(builder->call, "the number of features", sn_dim(&x->tensor, -1),
                          list.count, list.count, &builder->status);
    const sn_tensor tensor = sn_floats_tensor(list);
    sn_value *values = sn_build_cast(builder, sn_build_constant(builder, &tensor), x->tensor.type);
    return sn_build_binary(builder, op, x, values);
}

static sn_status scaler_expand(sn_builder *builder)
{
    const scaling *op = builder->call->params;
    sn_value *centred = with_list(builder, &sn_op_sub, features(builder, 0), op->offset);
    return finish(builder, with_list(builder, &sn_op_mul, centred, op->scale));
}

static sn_status normalizer_expand(sn_builder *builder)
{
    static const sn_op *const measures[] = { &sn_op_reduce_max, &sn_op_reduce_l1,
                                             &sn_op_reduce_l2 };
    const scaling *op = builder->call->params;
    builder->status = sn_check_rank(builder->call, "the input", builder->call->in[0], 1, 2);
    sn_value *x = features(builder, 0);
    const unsigned last_axis = x->tensor.rank == 2 ? 2 : 1;
    return finish(builder, sn_build_normalized(builder, measures[op->norm], x, last_axis));
}

/* An input is cut to its stated size, or padded with zeros. */
static sn_value *fitted_input(sn_builder *builder, int input)
{
    const sn_ints sizes = ((const scaling *)builder->call->params)->inputdimensions;
    sn_value *x = sn_build_cast(builder, features(builder, input), SN_FLOAT32);
    const int first = x->tensor.rank > 1;
    const int64_t width = sn_count_between(&x->tensor, first, x->tensor.rank);
    x = sn_build_shaped(builder, x, SN_DIMS(first ? x->tensor.dims[0] : 1, width));
    if (sizes.count == 0 || sizes.values[input] == width)
        return x;
    sn_expect_between(builder->call, "inputdimensions", sizes.values[input], 0, INT32_MAX,
                      &builder->status);
    const int64_t pads[] = { 0, 0, 0, sn_max(sizes.values[input], 0) - width };
    return sn_build_binary(builder, &sn_op_pad, x, sn_build_ints(builder, pads, 4));
}

static sn_status feature_vectorizer_expand(sn_builder *builder)
{
    const scaling *op = builder->call->params;
    const int count = builder->call->in_count;
    if (op->inputdimensions.count != 0 && op->inputdimensions.count != count)
        return sn_fail(builder->call->error, SN_BAD_MODEL,
                       "inputdimensions needs a size for each input");
    sn_value **parts = sn_arena_array(builder->graph->arena, count, sizeof(sn_value *));
    if (!parts)
        return sn_fail_no_memory(builder->call->error);
    for (int i = 0; i < count; i++)
        parts[i] = fitted_input(builder, i);
    return finish(builder, sn_build(builder, &sn_op_concat, (sn_values){ parts, count },
                                    SN_ATTRIBUTES(SN_INT("axis", 1))));
}

const sn_op sn_op_scaler = SN_ML_OP("Scaler", scaling, scaling_attrs, .inputs = { 1, 1 },
                                    .outputs = { 1, 1 }, .expand = scaler_expand);
const sn_op sn_op_normalizer = SN_ML_OP("Normalizer", scaling, scaling_attrs, .inputs = { 1, 1 },
                                        .outputs = { 1, 1 }, .expand = normalizer_expand);
const sn_op sn_op_feature_vectorizer =
    SN_ML_OP("FeatureVectorizer", scaling, scaling_attrs, .inputs = { 1, SN_ANY_NUMBER },
             .outputs = { 1, 1 }, .expand = feature_vectorizer_expand);
