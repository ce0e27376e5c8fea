/* Attention and its parts, as functions of MatMul, Softmax and element-wise operators. */
#ifndef SN_OPS_ATTENTION_ATTENTION_H
#define SN_OPS_ATTENTION_ATTENTION_H

#include "core/engine/graph/builder.h"

#define SN_ATTENTION_OPS(EACH)                                                                     \
    EACH(sn_op_attention), EACH(sn_op_flex_attention), EACH(sn_op_linear_attention),               \
        EACH(sn_op_rotary_embedding)
extern const sn_op SN_ATTENTION_OPS(SN_OP_NAME);

typedef struct {
    /* [batch, heads, tokens, size]. Keys and values may have fewer heads, which queries share. */
    sn_value *query, *key, *value;
    sn_value *bias;          /* added to the scores, [batch, heads, queries, keys]; may be NULL */
    double scale;            /* NaN for one over the root of the head size */
    double softcap;          /* 0 for none */
    bool zeroes_hidden_rows; /* a query whose bias is all -infinity gets zeros, not NaN */
    sn_type softmax_type;    /* SN_NONE for the working type */
} sn_attention;

typedef struct {
    sn_value *output;    /* [batch, heads, queries, value size] */
    sn_value *stages[4]; /* the scores: plain, capped, with the bias, and after Softmax */
} sn_attended;

/* For a query, key and value of [batch, heads, tokens, size]. */
sn_status sn_check_heads(const sn_call *call, const sn_tensor *q, const sn_tensor *k,
                         const sn_tensor *v);
sn_attended sn_build_attention(sn_builder *builder, const sn_attention *attention);
/* Between [batch, tokens, heads * size] and [batch, heads, tokens, size]. */
sn_value *sn_build_split_heads(sn_builder *builder, sn_value *x, int64_t heads);
sn_value *sn_build_merged_heads(sn_builder *builder, sn_value *x);
/* Adds to `bias`, which may be NULL, the penalty wherever the bool `is_seen` is false. */
sn_value *sn_build_masked(sn_builder *builder, sn_value *bias, sn_value *is_seen, sn_type type,
                          double penalty);
/* How far each key lies after each query, as int64 [..., queries, keys]. `first_query` is the
 * position of query 0 among the keys: a scalar, or [batch, 1, 1, 1]. */
sn_value *sn_build_key_distances(sn_builder *builder, sn_value *first_query, int64_t queries,
                                 int64_t keys);
/* Compares each of `keys` positions with the integer `limits` of each batch entry. The result is
 * [batch, 1, 1, keys]. */
sn_value *sn_build_key_test(sn_builder *builder, const sn_op *comparison, int64_t keys,
                            sn_value *limits);

#endif
