/* The steps that every attention operator shares. */
#include <math.h>

#include "core/engine/ops/attention/attention.h"
#include "core/engine/ops/compose.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/norm/norm.h"

sn_value *sn_build_split_heads(sn_builder *builder, sn_value *x, int64_t heads)
{
    const int64_t *dims = x->tensor.dims;
    if (builder->status != SN_OK)
        return x;
    if (x->tensor.rank != 3 || heads < 1 || dims[2] % heads) {
        builder->status =
            sn_fail(builder->call->error, SN_BAD_SHAPE, "%s does not split into %" PRId64 " heads",
                    sn_tensor_text(&x->tensor).text, heads);
        return x;
    }
    x = sn_build_shaped(builder, x, SN_DIMS(dims[0], dims[1], heads, dims[2] / heads));
    return sn_build_permuted(builder, x, SN_DIMS(0, 2, 1, 3));
}

sn_value *sn_build_merged_heads(sn_builder *builder, sn_value *x)
{
    x = sn_build_permuted(builder, x, SN_DIMS(0, 2, 1, 3));
    const int64_t *dims = x->tensor.dims;
    return sn_build_shaped(builder, x, SN_DIMS(dims[0], dims[1], dims[2] * dims[3]));
}

sn_value *sn_build_masked(sn_builder *builder, sn_value *bias, sn_value *is_seen, sn_type type,
                          double penalty)
{
    sn_value *zero = sn_build_scalar(builder, type, 0);
    sn_value *hidden = sn_build_scalar(builder, type, penalty);
    sn_value *mask = sn_build(builder, &sn_op_where, SN_VALUES(is_seen, zero, hidden), NULL);
    return sn_build_binary(builder, &sn_op_add, mask, bias);
}

sn_value *sn_build_key_test(sn_builder *builder, const sn_op *comparison, int64_t keys,
                            sn_value *limits)
{
    limits = sn_build_cast(builder, limits, SN_INT64);
    limits = sn_build_shaped(builder, limits, SN_DIMS(sn_count(&limits->tensor), 1, 1, 1));
    return sn_build_binary(builder, comparison, sn_build_counting(builder, 0, keys), limits);
}

sn_value *sn_build_key_distances(sn_builder *builder, sn_value *first_query, int64_t queries,
                                 int64_t keys)
{
    sn_value *own =
        sn_build_shaped(builder, sn_build_counting(builder, 0, queries), SN_DIMS(queries, 1));
    own = sn_build_binary(builder, &sn_op_add, own, first_query);
    return sn_build_binary(builder, &sn_op_sub, sn_build_counting(builder, 0, keys), own);
}

sn_status sn_check_heads(const sn_call *call, const sn_tensor *q, const sn_tensor *k,
                         const sn_tensor *v)
{
    if (q->rank == 4 && k->rank == 4 && sn_same_shape_but(k, v, 3) && q->dims[0] == k->dims[0] &&
        q->dims[3] == k->dims[3] && k->dims[1] > 0 && q->dims[1] % k->dims[1] == 0)
        return sn_check_type(call, "the query", q, SN_FLOATS_ONLY);
    return sn_fail(call->error, SN_BAD_SHAPE,
                   "as [batch,heads,tokens,size], the query %s, key %s and value %s do not fit",
                   sn_tensor_text(q).text, sn_tensor_text(k).text, sn_tensor_text(v).text);
}

/* Heads that share a matrix of `b` are stacked into one, so that it need not be repeated. */
static sn_value *multiply_heads(sn_builder *builder, sn_value *a, sn_value *b)
{
    if (builder->status != SN_OK)
        return a;
    const int64_t *dims = a->tensor.dims, groups = b->tensor.dims[1];
    a = sn_build_shaped(builder, a, SN_DIMS(dims[0], groups, dims[1] / groups * dims[2], dims[3]));
    sn_value *product = sn_build_binary(builder, &sn_op_mat_mul, a, b);
    return sn_build_shaped(builder, product, SN_DIMS(dims[0], dims[1], dims[2], b->tensor.dims[3]));
}

static sn_value *add_bias(sn_builder *builder, sn_value *scores, sn_value *bias)
{
    const sn_tensor *shape = &scores->tensor;
    if (builder->status == SN_OK && bias && !sn_broadcasts_to(&bias->tensor, shape))
        builder->status = sn_fail(builder->call->error, SN_BAD_SHAPE,
                                  "the mask %s does not broadcast to the scores %s",
                                  sn_tensor_text(&bias->tensor).text, sn_tensor_text(shape).text);
    return sn_build_binary(builder, &sn_op_add, scores, bias);
}

/* The bias decides, not the result, so a NaN in the inputs still shows. Applied to the output
 * rather than to the weights, this leaves the two products and their Softmax free to fuse. */
static void zero_hidden_rows(sn_builder *builder, sn_value *bias, sn_attended *result)
{
    const unsigned key_axis = bias->tensor.rank > 0 ? 1U << (bias->tensor.rank - 1) : 0;
    sn_value *best = sn_build_reduction(builder, &sn_op_reduce_max, bias, key_axis);
    sn_value *is_hidden = sn_build_with(builder, &sn_op_equal, best, -INFINITY);
    sn_value *zero = sn_build_scalar(builder, bias->tensor.type, 0);
    result->stages[3] =
        sn_build(builder, &sn_op_where, SN_VALUES(is_hidden, zero, result->stages[3]), NULL);
    result->output =
        sn_build(builder, &sn_op_where, SN_VALUES(is_hidden, zero, result->output), NULL);
}

sn_attended sn_build_attention(sn_builder *builder, const sn_attention *attention)
{
    const sn_tensor *q = &attention->query->tensor;
    if (builder->status == SN_OK)
        builder->status =
            sn_check_heads(builder->call, q, &attention->key->tensor, &attention->value->tensor);
    const double scale = isnan(attention->scale) ? 1 / sqrt((double)q->dims[3]) : attention->scale;
    sn_attended result;
    /* In float16, a score plus the lowest number, which masks often hold, would overflow. */
    const sn_type wide = sn_working_type(q->type);
    sn_value *query =
        sn_build_scaled(builder, sn_build_cast(builder, attention->query, wide), scale);
    sn_value *key = sn_build_cast(builder, attention->key, wide);
    sn_value *bias = attention->bias ? sn_build_cast(builder, attention->bias, wide) : NULL;
    sn_value *x = multiply_heads(builder, query, sn_build_flipped(builder, key));
    result.stages[0] = x;
    /* Before the bias, or the cap would turn a mask's -infinity into a number. */
    if (attention->softcap > 0) {
        x = sn_build_unary(builder, &sn_op_tanh,
                           sn_build_scaled(builder, x, 1 / attention->softcap));
        x = sn_build_scaled(builder, x, attention->softcap);
    }
    result.stages[1] = x;
    x = add_bias(builder, x, bias);
    result.stages[2] = x;
    x = sn_build_cast(builder, x, attention->softmax_type ? attention->softmax_type : wide);
    result.stages[3] = sn_build_cast(builder, sn_build_unary(builder, &sn_op_softmax, x), wide);
    result.output =
        multiply_heads(builder, result.stages[3], sn_build_cast(builder, attention->value, wide));
    if (attention->zeroes_hidden_rows && bias)
        zero_hidden_rows(builder, bias, &result);
    result.output = sn_build_cast(builder, result.output, q->type);
    for (int i = 0; i < SN_COUNT_OF(result.stages); i++)
        result.stages[i] = sn_build_cast(builder, result.stages[i], q->type);
    return result;
}
