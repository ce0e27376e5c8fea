/* The standard's Attention. */
#include "core/engine/ops/attention/attention.h"

#include <math.h>

#include "core/engine/ops/compose.h"

enum { INPUT_Q, INPUT_K, INPUT_V, INPUT_MASK, INPUT_PAST_KEY, INPUT_PAST_VALUE, INPUT_KEY_COUNTS };

typedef struct {
    bool is_causal;
    int64_t q_num_heads, kv_num_heads, qk_matmul_output_mode, softmax_precision;
    int64_t left_window_size, right_window_size; /* -1 for no bound */
    float scale, softcap;
} attention_params;

static const sn_attr attention_attrs[] = {
    SN_ATTR_BOOL(attention_params, is_causal, false),
    SN_ATTR_INT(attention_params, q_num_heads, 0),
    SN_ATTR_INT(attention_params, kv_num_heads, 0),
    SN_ATTR_INT(attention_params, qk_matmul_output_mode, 0),
    SN_ATTR_INT(attention_params, softmax_precision, SN_NONE),
    SN_ATTR_INT(attention_params, left_window_size, -1),
    SN_ATTR_INT(attention_params, right_window_size, -1),
    SN_ATTR_FLOAT(attention_params, scale, NAN),
    SN_ATTR_FLOAT(attention_params, softcap, 0),
    { 0 },
};

static sn_value *with_heads(sn_builder *builder, int input, int64_t heads)
{
    sn_value *x = builder->in[input];
    if (x->tensor.rank != 4)
        return sn_build_split_heads(builder, x, heads);
    if (heads != 0)
        sn_expect_between(builder->call, "the number of heads", heads, x->tensor.dims[1],
                          x->tensor.dims[1], &builder->status);
    return x;
}

/* Since opset 24 a mask may stop short of the last key, and then hides the rest. */
static sn_value *given_mask(sn_builder *builder, sn_type type, int64_t keys)
{
    sn_value *mask = builder->in[INPUT_MASK];
    if (!mask)
        return NULL;
    mask = mask->tensor.type == SN_BOOL ? sn_build_masked(builder, NULL, mask, type, -INFINITY)
                                        : sn_build_cast(builder, mask, type);
    const int64_t missing = mask->tensor.rank ? keys - sn_dim(&mask->tensor, -1) : 0;
    if (missing <= 0 || builder->call->opset < 24)
        return mask;
    sn_value *pads = sn_build_ints(builder, SN_DIMS(0, missing).values, 2);
    sn_value *hidden = sn_build_scalar(builder, type, -INFINITY);
    sn_value *axes = sn_build_ints(builder, SN_DIMS(-1).values, 1);
    return sn_build(builder, &sn_op_pad, SN_VALUES(mask, pads, hidden, axes), NULL);
}

/* Queries follow the past. In a cache that is kept outside, they are the last of its used keys. */
static sn_value *first_query_position(sn_builder *builder, int64_t queries)
{
    sn_value *counts = builder->in[INPUT_KEY_COUNTS];
    const sn_tensor *past = builder->call->in[INPUT_PAST_KEY];
    if (past || !counts)
        return sn_build_scalar(builder, SN_INT64, past ? (double)past->dims[2] : 0);
    counts = sn_build_shaped(builder, sn_build_cast(builder, counts, SN_INT64),
                             SN_DIMS(sn_count(&counts->tensor), 1, 1, 1));
    return sn_build_with(builder, &sn_op_sub, counts, (double)queries);
}

/* Hides the keys outside each query's window. A causal window ends at the query itself. */
static sn_value *add_window(sn_builder *builder, sn_value *bias, const sn_tensor *query,
                            int64_t keys)
{
    const attention_params *op = builder->call->params;
    const int64_t left = op->left_window_size, right = op->is_causal ? 0 : op->right_window_size;
    if (left < 0 && right < 0)
        return bias;
    sn_value *first = first_query_position(builder, query->dims[2]);
    sn_value *distances = sn_build_key_distances(builder, first, query->dims[2], keys);
    if (left >= 0) {
        sn_value *is_seen =
            sn_build_with(builder, &sn_op_greater_or_equal, distances, (double)-left);
        bias = sn_build_masked(builder, bias, is_seen, query->type, -INFINITY);
    }
    if (right >= 0) {
        sn_value *is_seen = sn_build_with(builder, &sn_op_less_or_equal, distances, (double)right);
        bias = sn_build_masked(builder, bias, is_seen, query->type, -INFINITY);
    }
    return bias;
}

static sn_status attention_expand(sn_builder *builder)
{
    const sn_call *call = builder->call;
    const attention_params *op = call->params;
    const sn_type type = call->in[INPUT_Q]->type;
    sn_attention attention = {
        .scale = op->scale,
        .softcap = op->softcap,
        .zeroes_hidden_rows =
            call->in[INPUT_MASK] || call->in[INPUT_KEY_COUNTS] || op->left_window_size >= 0,
    };
    if (op->softmax_precision != SN_NONE)
        builder->status = sn_resolve_type(call, "softmax_precision", op->softmax_precision,
                                          &attention.softmax_type);
    sn_expect_between(call, "qk_matmul_output_mode", op->qk_matmul_output_mode, 0, 3,
                      &builder->status);
    sn_expect_between(call, "left_window_size", op->left_window_size, -1, INT64_MAX,
                      &builder->status);
    sn_expect_between(call, "right_window_size", op->right_window_size, -1, INT64_MAX,
                      &builder->status);
    sn_expect_integers(call, INPUT_KEY_COUNTS, "nonpad_kv_seqlen", &builder->status);
    if (builder->status != SN_OK)
        return builder->status;

    attention.query = with_heads(builder, INPUT_Q, op->q_num_heads);
    sn_value *key = with_heads(builder, INPUT_K, op->kv_num_heads);
    sn_value *value = with_heads(builder, INPUT_V, op->kv_num_heads);
    attention.key = sn_build_joined(builder, builder->in[INPUT_PAST_KEY], key, 2);
    attention.value = sn_build_joined(builder, builder->in[INPUT_PAST_VALUE], value, 2);
    const int64_t keys = attention.key->tensor.dims[2];
    attention.bias =
        add_window(builder, given_mask(builder, type, keys), &attention.query->tensor, keys);
    if (builder->in[INPUT_KEY_COUNTS]) {
        sn_value *is_seen =
            sn_build_key_test(builder, &sn_op_less, keys, builder->in[INPUT_KEY_COUNTS]);
        attention.bias = sn_build_masked(builder, attention.bias, is_seen, type, -INFINITY);
    }

    const sn_attended result = sn_build_attention(builder, &attention);
    const bool keeps_heads = call->in[INPUT_Q]->rank == 4;
    sn_build_output(builder, 0,
                    keeps_heads ? result.output : sn_build_merged_heads(builder, result.output));
    sn_build_output(builder, 1, attention.key);
    sn_build_output(builder, 2, attention.value);
    sn_build_output(builder, 3, result.stages[op->qk_matmul_output_mode]);
    return builder->status;
}

const sn_op sn_op_attention = {
    .name = "Attention",
    .since = 23,
    .inputs = { 3, 7 },
    .outputs = { 1, 4 },
    .attrs = attention_attrs,
    .params_size = sizeof(attention_params),
    .expand = attention_expand,
};
