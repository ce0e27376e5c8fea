/* Attention and QAttention, which project their own input, and MultiHeadAttention. */
#include "core/engine/ops/attention/attention.h"

#include <math.h>

#include "core/engine/ops/compose.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/microsoft/microsoft.h"

enum { QUERY, KEY, VALUE, ROLE_COUNT };

typedef struct {
    int64_t num_heads;
    sn_ints qkv_hidden_sizes;
    float scale, mask_filter_value;
    bool unidirectional, do_rotary, past_present_share_buffer;
} attention_params;

static const sn_attr attention_attrs[] = {
    SN_ATTR_REQUIRED(attention_params, num_heads, INT),
    SN_ATTR(attention_params, qkv_hidden_sizes, INTS),
    SN_ATTR_FLOAT(attention_params, scale, 0),
    SN_ATTR_FLOAT(attention_params, mask_filter_value, -10000),
    SN_ATTR_BOOL(attention_params, unidirectional, false),
    SN_ATTR_BOOL(attention_params, do_rotary, false),
    SN_ATTR_BOOL(attention_params, past_present_share_buffer, false),
    { 0 },
};

/* What the three operators come down to. All but `heads` may be NULL. */
typedef struct {
    sn_value *heads[ROLE_COUNT], *past[ROLE_COUNT];
    sn_value *mask, *bias;
} attention_inputs;

/* A mask is [batch] lengths, [2 * batch] ends and then starts, or flags that are [batch, keys] or
 * [batch, queries, keys]. */
static sn_value *seen_keys(sn_builder *builder, sn_value *mask, int64_t batch, int64_t keys)
{
    const sn_tensor *shape = &mask->tensor;
    if (shape->rank == 1 && shape->dims[0] == 2 * batch) {
        sn_value *ends = sn_build_part(builder, mask, 0, 0, batch);
        sn_value *starts = sn_build_part(builder, mask, 0, batch, 2 * batch);
        sn_value *is_before_end = sn_build_key_test(builder, &sn_op_less, keys, ends);
        return sn_build_binary(builder, &sn_op_and, is_before_end,
                               sn_build_key_test(builder, &sn_op_greater_or_equal, keys, starts));
    }
    if (shape->rank <= 1)
        return sn_build_key_test(builder, &sn_op_less, keys, mask);
    sn_value *is_seen = sn_build_with(builder, &sn_op_greater, mask, 0);
    const int64_t queries = sn_count_between(shape, 1, shape->rank - 1);
    return sn_build_shaped(builder, is_seen,
                           SN_DIMS(shape->dims[0], 1, queries, sn_dim(shape, -1)));
}

/* Makes output 0, and leaves the keys and values in `in->heads` joined to their past. */
static void attend(sn_builder *builder, attention_inputs *in)
{
    const attention_params *op = builder->call->params;
    if (builder->status == SN_OK && (op->do_rotary || op->past_present_share_buffer))
        builder->status = sn_fail(builder->call->error, SN_UNSUPPORTED,
                                  "do_rotary and past_present_share_buffer are not supported; use "
                                  "the model as it was before onnxruntime optimised it");
    const int64_t new_keys = in->heads[KEY]->tensor.dims[2];
    for (int role = KEY; role <= VALUE; role++)
        in->heads[role] = sn_build_joined(builder, in->past[role], in->heads[role], 2);
    const sn_tensor *key = &in->heads[KEY]->tensor;
    sn_attention attention = {
        .query = in->heads[QUERY],
        .key = in->heads[KEY],
        .value = in->heads[VALUE],
        .bias = in->bias,
        .scale = op->scale != 0 ? op->scale : NAN,
    };
    if (in->mask)
        attention.bias = sn_build_masked(builder, in->bias,
                                         seen_keys(builder, in->mask, key->dims[0], key->dims[2]),
                                         key->type, op->mask_filter_value);
    const int64_t queries = in->heads[QUERY]->tensor.dims[2];
    if (op->unidirectional && queries > 1) {
        sn_value *past = sn_build_scalar(builder, SN_INT64, (double)(key->dims[2] - new_keys));
        sn_value *distances = sn_build_key_distances(builder, past, queries, key->dims[2]);
        sn_value *is_seen = sn_build_with(builder, &sn_op_less_or_equal, distances, 0);
        attention.bias = sn_build_masked(builder, attention.bias, is_seen, key->type, -INFINITY);
    }
    sn_value *output = sn_build_attention(builder, &attention).output;
    sn_build_output(builder, 0, sn_build_merged_heads(builder, output));
}

/* Entry `index` of an axis, without that axis. */
static sn_value *pick(sn_builder *builder, sn_value *x, int axis, int64_t index)
{
    const sn_tensor shape = sn_reduced_shape(&x->tensor, 1U << axis, false);
    return sn_build_shaped(builder, sn_build_part(builder, x, axis, index, index + 1),
                           sn_dims_of(&shape));
}

static sn_value *with_leading_axis(sn_builder *builder, sn_value *x)
{
    return sn_build_binary(builder, &sn_op_unsqueeze, x,
                           sn_build_ints(builder, SN_DIMS(0).values, 1));
}

/* `projected` holds each token's query, key and value side by side. */
static sn_status attend_to_self(sn_builder *builder, sn_value *projected, sn_value *past,
                                attention_inputs in)
{
    const attention_params *op = builder->call->params;
    const int64_t width = projected->tensor.dims[2], third = width / ROLE_COUNT;
    const sn_ints sizes =
        op->qkv_hidden_sizes.count ? op->qkv_hidden_sizes : SN_DIMS(third, third, third);
    sn_expect_between(builder->call, "the length of qkv_hidden_sizes", sizes.count, ROLE_COUNT,
                      ROLE_COUNT, &builder->status);
    sn_value *parts[ROLE_COUNT];
    sn_build_several(builder, &sn_op_split,
                     SN_VALUES(projected, sn_build_ints(builder, sizes.values, sizes.count)),
                     SN_ATTRIBUTES(SN_INT("axis", 2)), parts, ROLE_COUNT);
    for (int role = QUERY; role < ROLE_COUNT; role++) {
        in.heads[role] = sn_build_split_heads(builder, parts[role], op->num_heads);
        in.past[role] = past && role != QUERY ? pick(builder, past, 0, role - KEY) : NULL;
    }
    attend(builder, &in);
    if (builder->call->out[1]) {
        sn_value *keys = with_leading_axis(builder, in.heads[KEY]);
        sn_value *values = with_leading_axis(builder, in.heads[VALUE]);
        sn_build_output(builder, 1, sn_build_joined(builder, keys, values, 0));
    }
    return builder->status;
}

static sn_status attention_expand(sn_builder *builder)
{
    enum { INPUT_X, INPUT_WEIGHTS, INPUT_BIAS, INPUT_MASK, INPUT_PAST, INPUT_SCORE_BIAS };
    sn_value *const *in = builder->in;
    sn_value *projected = sn_build_binary(builder, &sn_op_mat_mul, in[INPUT_X], in[INPUT_WEIGHTS]);
    projected = sn_build_binary(builder, &sn_op_add, projected, in[INPUT_BIAS]);
    return attend_to_self(
        builder, projected, in[INPUT_PAST],
        (attention_inputs){ .mask = in[INPUT_MASK], .bias = in[INPUT_SCORE_BIAS] });
}

static sn_value *less_zero_point(sn_builder *builder, sn_value *x, sn_value *zero_point)
{
    x = sn_build_cast(builder, x, SN_FLOAT32);
    if (!zero_point)
        return x;
    return sn_build_binary(builder, &sn_op_sub, x, sn_build_cast(builder, zero_point, SN_FLOAT32));
}

static sn_status quantized_attention_expand(sn_builder *builder)
{
    enum {
        INPUT_X,
        INPUT_W,
        INPUT_BIAS,
        INPUT_X_SCALE,
        INPUT_W_SCALE,
        INPUT_MASK,
        INPUT_X_ZERO,
        INPUT_W_ZERO,
        INPUT_PAST
    };
    sn_value *const *in = builder->in;
    sn_value *x = less_zero_point(builder, in[INPUT_X], in[INPUT_X_ZERO]);
    sn_value *weights = less_zero_point(builder, in[INPUT_W], in[INPUT_W_ZERO]);
    sn_value *scale = sn_build_binary(builder, &sn_op_mul, in[INPUT_X_SCALE], in[INPUT_W_SCALE]);
    x = sn_build_binary(builder, &sn_op_mat_mul, x, weights);
    x = sn_build_binary(builder, &sn_op_mul, x, sn_build_cast(builder, scale, SN_FLOAT32));
    x = sn_build_binary(builder, &sn_op_add, sn_build_cast(builder, x, scale->tensor.type),
                        in[INPUT_BIAS]);
    return attend_to_self(builder, x, in[INPUT_PAST], (attention_inputs){ .mask = in[INPUT_MASK] });
}

/* Each of MultiHeadAttention's query, key and value is [batch, tokens, width], is split into heads
 * already, or is packed with those after it as [batch, tokens, heads, 2 or 3, size]. */
static sn_value *operand_of(sn_builder *builder, int role)
{
    int holder = role;
    while (!builder->in[holder])
        holder--;
    sn_value *x = builder->in[holder];
    if (x->tensor.rank == 5) {
        const int64_t *dims = x->tensor.dims;
        return sn_build_shaped(builder, pick(builder, x, 3, role - holder),
                               SN_DIMS(dims[0], dims[1], dims[2] * dims[4]));
    }
    if (holder != role && builder->status == SN_OK)
        builder->status = sn_fail(builder->call->error, SN_BAD_MODEL,
                                  "input %d is left out, but is not packed into %s", role,
                                  sn_tensor_text(&x->tensor).text);
    return x;
}

static sn_status multi_head_expand(sn_builder *builder)
{
    enum {
        INPUT_BIAS = ROLE_COUNT,
        INPUT_MASK,
        INPUT_SCORE_BIAS,
        INPUT_PAST_KEY,
        INPUT_PAST_VALUE
    };
    const attention_params *op = builder->call->params;
    sn_value *const *in = builder->in;
    attention_inputs inputs = {
        .past = { NULL, in[INPUT_PAST_KEY], in[INPUT_PAST_VALUE] },
        .mask = in[INPUT_MASK],
        .bias = in[INPUT_SCORE_BIAS],
    };
    int64_t start = 0;
    for (int role = QUERY; role < ROLE_COUNT; role++) {
        sn_value *x = operand_of(builder, role);
        const bool has_heads = x->tensor.rank == 4;
        const int64_t width = has_heads ? x->tensor.dims[1] * x->tensor.dims[3] : x->tensor.dims[2];
        if (in[INPUT_BIAS] && !has_heads)
            x = sn_build_binary(builder, &sn_op_add, x,
                                sn_build_part(builder, in[INPUT_BIAS], 0, start, start + width));
        inputs.heads[role] = has_heads ? x : sn_build_split_heads(builder, x, op->num_heads);
        start += width;
    }
    attend(builder, &inputs);
    sn_build_output(builder, 1, inputs.heads[KEY]);
    sn_build_output(builder, 2, inputs.heads[VALUE]);
    return builder->status;
}

#define ATTENTION_OP(name, fewest, most, most_outputs, function)                                   \
    SN_MICROSOFT_OP(name, .inputs = { fewest, most }, .outputs = { 1, most_outputs },              \
                    .attrs = attention_attrs, .params_size = sizeof(attention_params),             \
                    .expand = (function))

const sn_op sn_op_ms_attention = ATTENTION_OP("Attention", 2, 7, 2, attention_expand);
const sn_op sn_op_ms_q_attention = ATTENTION_OP("QAttention", 5, 9, 2, quantized_attention_expand);
const sn_op sn_op_ms_multi_head_attention =
    ATTENTION_OP("MultiHeadAttention", 1, 8, 3, multi_head_expand);
