/* LinearAttention: each head keeps a [key size, value size] state, which every token decays,
 * updates with its key and value, and reads with its query. */
#include <math.h>

#include "core/engine/ops/attention/attention.h"
#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"

enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, BETA, INPUT_COUNT };
enum { OUTPUT, PRESENT_STATE, STATES };
enum { GATED_DELTA, LINEAR, GATED, DELTA };

typedef struct {
    int64_t q_num_heads, kv_num_heads, v_num_heads;
    int update_rule;
    float scale;
} linear_attention;

static const char *const update_rules[] = { "gated_delta", "linear", "gated", "delta", NULL };
static const sn_attr linear_attention_attrs[] = {
    SN_ATTR_REQUIRED(linear_attention, q_num_heads, INT),
    SN_ATTR_REQUIRED(linear_attention, kv_num_heads, INT),
    SN_ATTR_INT(linear_attention, v_num_heads, 0),
    SN_ATTR_CHOICE(linear_attention, update_rule, update_rules),
    SN_ATTR_FLOAT(linear_attention, scale, 0),
    { 0 },
};

typedef struct {
    int64_t batch, tokens;
    int64_t state_heads, output_heads;
    int64_t key_size, value_size;
} sizes;

static sizes sizes_of(const sn_call *call)
{
    const linear_attention *op = call->params;
    const int64_t *query = call->in[QUERY]->dims;
    const int64_t state_heads = op->v_num_heads ? op->v_num_heads : op->kv_num_heads;
    return (sizes){
        .batch = query[0],
        .tokens = query[1],
        .state_heads = state_heads,
        .output_heads = sn_max(op->q_num_heads, state_heads),
        .key_size = query[2] / op->q_num_heads,
        .value_size = call->in[VALUE]->dims[2] / state_heads,
    };
}

static sn_status check_attributes(const sn_call *call)
{
    const linear_attention *op = call->params;
    const int64_t sharing = op->v_num_heads ? op->v_num_heads : op->q_num_heads;
    if (op->kv_num_heads < 1 || sharing < 1 || sharing % op->kv_num_heads ||
        (op->v_num_heads && op->q_num_heads != op->kv_num_heads))
        return sn_fail(call->error, SN_BAD_MODEL,
                       "one of q_num_heads and v_num_heads must be a multiple of kv_num_heads, and "
                       "the other equal to it");
    const bool decays = op->update_rule == GATED || op->update_rule == GATED_DELTA;
    const bool corrects = op->update_rule == DELTA || op->update_rule == GATED_DELTA;
    if (decays != (call->in[DECAY] != NULL) || corrects != (call->in[BETA] != NULL))
        return sn_fail(call->error, SN_BAD_MODEL, "update_rule \"%s\" takes %s decay and %s beta",
                       update_rules[op->update_rule], decays ? "a" : "no", corrects ? "a" : "no");
    sn_status status = sn_check_rank(call, "the query", call->in[QUERY], 3, 3);
    if (status == SN_OK)
        status = sn_check_rank(call, "the value", call->in[VALUE], 3, 3);
    return status;
}

static void expect_tokens(const sn_call *call, int input, const char *name, int64_t width,
                          sn_status *status)
{
    const int64_t *query = call->in[QUERY]->dims;
    sn_expect_floats(call, input, name, status);
    sn_expect_shape(call, input, name, SN_DIMS(query[0], query[1], width), status);
}

static bool has_width(const sn_tensor *tensor, int64_t width)
{
    return tensor && tensor->rank == 3 && tensor->dims[2] == width;
}

static sn_status linear_attention_infer(sn_call *call)
{
    const linear_attention *op = call->params;
    sn_status status = check_attributes(call);
    if (status != SN_OK)
        return status;
    const sizes s = sizes_of(call);
    sn_expect_between(call, "the number of heads", s.output_heads, 1, INT32_MAX, &status);
    sn_expect_between(call, "the size of a key", s.key_size, 1, INT32_MAX, &status);
    sn_expect_between(call, "the size of a value", s.value_size, 1, INT32_MAX, &status);
    if (status != SN_OK)
        return status;

    const int64_t decays = has_width(call->in[DECAY], s.state_heads) ? 1 : s.key_size;
    const sn_ints state = SN_DIMS(s.batch, s.state_heads, s.key_size, s.value_size);
    expect_tokens(call, QUERY, "the query", op->q_num_heads * s.key_size, &status);
    expect_tokens(call, KEY, "the key", op->kv_num_heads * s.key_size, &status);
    expect_tokens(call, VALUE, "the value", s.state_heads * s.value_size, &status);
    expect_tokens(call, DECAY, "decay", s.state_heads * decays, &status);
    expect_tokens(call, BETA, "beta", has_width(call->in[BETA], 1) ? 1 : s.state_heads, &status);
    sn_expect_floats(call, PAST_STATE, "past_state", &status);
    sn_expect_shape(call, PAST_STATE, "past_state", state, &status);

    const sn_type type = call->in[QUERY]->type;
    const sn_type state_type = call->in[PAST_STATE] ? call->in[PAST_STATE]->type : type;
    const int64_t output[] = { s.batch, s.tokens, s.output_heads * s.value_size };
    const int64_t states[] = { s.batch, s.tokens, s.state_heads, s.key_size, s.value_size };
    if (status == SN_OK)
        status = sn_output_shape(call, OUTPUT, type, 3, output);
    if (status == SN_OK)
        status = sn_output_shape(call, PRESENT_STATE, state_type, 4, state.values);
    return status == SN_OK ? sn_output_shape(call, STATES, state_type, 5, states) : status;
}

/* One state head of one batch entry, on its way along the tokens. */
typedef struct {
    sizes s;
    const double *in[INPUT_COUNT];
    double *state, *vector;
    int64_t head;
    int64_t token; /* counted across the batch */
} recurrence;

/* The part of an input's current token that belongs to `head`, one of `heads`. */
static const double *part_of(const sn_call *call, const recurrence *r, int input, int64_t head,
                             int64_t heads)
{
    const int64_t width = call->in[input]->dims[2];
    return r->in[input] + r->token * width + head * (width / heads);
}

/* vector = weights x state */
static void read_state(const recurrence *r, const double *weights)
{
    for (int64_t j = 0; j < r->s.value_size; j++) {
        r->vector[j] = 0;
        for (int64_t i = 0; i < r->s.key_size; i++)
            r->vector[j] += weights[i] * r->state[i * r->s.value_size + j];
    }
}

static void decay_state(const sn_call *call, const recurrence *r)
{
    const double *decay = part_of(call, r, DECAY, r->head, r->s.state_heads);
    const bool is_per_head = has_width(call->in[DECAY], r->s.state_heads);
    for (int64_t i = 0; i < r->s.key_size; i++) {
        const double factor = exp(decay[is_per_head ? 0 : i]);
        for (int64_t j = 0; j < r->s.value_size; j++)
            r->state[i * r->s.value_size + j] *= factor;
    }
}

static void update_state(const sn_call *call, const recurrence *r)
{
    const linear_attention *op = call->params;
    const int64_t key_head = r->head / (r->s.state_heads / op->kv_num_heads);
    const double *key = part_of(call, r, KEY, key_head, op->kv_num_heads);
    const double *update = part_of(call, r, VALUE, r->head, r->s.state_heads);
    if (call->in[BETA]) {
        const int64_t rates = call->in[BETA]->dims[2];
        const double beta = *part_of(call, r, BETA, r->head % rates, rates);
        read_state(r, key);
        for (int64_t j = 0; j < r->s.value_size; j++)
            r->vector[j] = beta * (update[j] - r->vector[j]);
        update = r->vector;
    }
    for (int64_t i = 0; i < r->s.key_size; i++)
        for (int64_t j = 0; j < r->s.value_size; j++)
            r->state[i * r->s.value_size + j] += key[i] * update[j];
}

static void answer_queries(sn_call *call, const recurrence *r)
{
    const linear_attention *op = call->params;
    const sizes *s = &r->s;
    const double scale = op->scale != 0 ? op->scale : 1 / sqrt((double)s->key_size);
    const int64_t readers = s->output_heads / s->state_heads;
    for (int64_t head = r->head * readers; head < (r->head + 1) * readers; head++) {
        const int64_t query_head = head / (s->output_heads / op->q_num_heads);
        read_state(r, part_of(call, r, QUERY, query_head, op->q_num_heads));
        for (int64_t j = 0; j < s->value_size; j++)
            r->vector[j] *= scale;
        const int64_t first = (r->token * s->output_heads + head) * s->value_size;
        sn_tensor_write_doubles(call->out[OUTPUT], first, s->value_size, r->vector);
    }
}

static sn_status walk_tokens(sn_call *call, recurrence *r, int64_t entry)
{
    const sizes *s = &r->s;
    const int64_t size = s->key_size * s->value_size;
    const int64_t place = (entry * s->state_heads + r->head) * size;
    for (int64_t i = 0; i < size; i++)
        r->state[i] = r->in[PAST_STATE] ? r->in[PAST_STATE][place + i] : 0;
    sn_status status = SN_OK;
    for (int64_t step = 0; step < s->tokens && status == SN_OK; step++) {
        r->token = entry * s->tokens + step;
        if (call->in[DECAY])
            decay_state(call, r);
        update_state(call, r);
        answer_queries(call, r);
        if (call->out[STATES])
            sn_tensor_write_doubles(call->out[STATES], (r->token * s->state_heads + r->head) * size,
                                    size, r->state);
        status = sn_count_work(call, size * (s->output_heads / s->state_heads));
    }
    if (call->out[PRESENT_STATE])
        sn_tensor_write_doubles(call->out[PRESENT_STATE], place, size, r->state);
    return status;
}

static sn_status linear_attention_run(sn_call *call)
{
    recurrence r = { .s = sizes_of(call) };
    r.state = sn_doubles(call, r.s.key_size, r.s.value_size);
    r.vector = sn_doubles(call, 1, r.s.value_size);
    sn_status status = r.state && r.vector ? SN_OK : SN_NO_MEMORY;
    for (int i = 0; i < INPUT_COUNT; i++) {
        r.in[i] = call->in[i] ? sn_widen_doubles(call, call->in[i]) : NULL;
        if (!r.in[i] && (i <= VALUE || call->in[i]))
            return SN_NO_MEMORY;
    }
    for (int64_t entry = 0; entry < r.s.batch && status == SN_OK; entry++)
        for (r.head = 0; r.head < r.s.state_heads && status == SN_OK; r.head++)
            status = walk_tokens(call, &r, entry);
    return status;
}

const sn_op sn_op_linear_attention = {
    .name = "LinearAttention",
    .since = 27,
    .inputs = { 3, INPUT_COUNT },
    .outputs = { 1, 3 },
    .attrs = linear_attention_attrs,
    .params_size = sizeof(linear_attention),
    .infer = linear_attention_infer,
    .run = linear_attention_run,
};
