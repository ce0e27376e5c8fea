/* RotaryEmbedding: turns pairs of each head's values by angles that depend on the position. */
#include "core/engine/ops/attention/attention.h"
#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"

enum { INPUT_X, INPUT_COSINES, INPUT_SINES, INPUT_POSITIONS };

typedef struct {
    bool interleaved;
    int64_t num_heads, rotary_embedding_dim;
} rotary_params;

static const sn_attr rotary_attrs[] = {
    SN_ATTR_BOOL(rotary_params, interleaved, false),
    SN_ATTR_INT(rotary_params, num_heads, 0),
    SN_ATTR_INT(rotary_params, rotary_embedding_dim, 0),
    { 0 },
};

typedef struct {
    int64_t batch, tokens, heads, size, pairs;
} rotary_shape;

static rotary_shape shape_of(const sn_call *call)
{
    const rotary_params *op = call->params;
    const sn_tensor *x = call->in[INPUT_X];
    rotary_shape s = { .batch = x->dims[0], .tokens = sn_dim(x, -2) };
    s.heads = x->rank == 4 ? x->dims[1] : op->num_heads;
    s.size = x->rank == 4 ? x->dims[3] : x->dims[2] / op->num_heads;
    s.pairs = (op->rotary_embedding_dim ? op->rotary_embedding_dim : s.size) / 2;
    return s;
}

static sn_status rotary_infer(sn_call *call)
{
    const rotary_params *op = call->params;
    const sn_tensor *x = call->in[INPUT_X];
    sn_status status = sn_check_rank(call, "X", x, 3, 4);
    sn_expect_floats(call, INPUT_X, "X", &status);
    if (status != SN_OK)
        return status;
    if (x->rank == 3 && (op->num_heads < 1 || x->dims[2] % op->num_heads))
        return sn_fail(call->error, SN_BAD_SHAPE, "%s does not split into %" PRId64 " heads",
                       sn_tensor_text(x).text, op->num_heads);
    const rotary_shape s = shape_of(call);
    const sn_ints cache = call->in[INPUT_POSITIONS] ? SN_DIMS(SN_ANY_SIZE, s.pairs)
                                                    : SN_DIMS(SN_ANY_SIZE, s.tokens, s.pairs);
    sn_expect_between(call, "rotary_embedding_dim", op->rotary_embedding_dim, 0, s.size, &status);
    sn_expect_operand(call, INPUT_COSINES, "cos_cache", cache, &status);
    sn_expect_operand(call, INPUT_SINES, "sin_cache", sn_dims_of(call->in[INPUT_COSINES]), &status);
    sn_expect_integers(call, INPUT_POSITIONS, "position_ids", &status);
    sn_expect_shape(call, INPUT_POSITIONS, "position_ids", SN_DIMS(SN_ANY_SIZE, s.tokens), &status);
    const sn_tensor *by_entry =
        call->in[call->in[INPUT_POSITIONS] ? INPUT_POSITIONS : INPUT_COSINES];
    if (status == SN_OK && by_entry->dims[0] != 1 && by_entry->dims[0] != s.batch)
        return sn_fail(call->error, SN_BAD_SHAPE, "%s and %s differ in their batch size",
                       sn_tensor_text(x).text, sn_tensor_text(by_entry).text);
    return status == SN_OK ? sn_output_like(call, 0, x) : status;
}

static sn_status read_angles(sn_call *call, const rotary_shape *s, int64_t entry, int64_t token,
                             double *angles)
{
    const sn_tensor *positions = call->in[INPUT_POSITIONS], *cosines = call->in[INPUT_COSINES];
    sn_status status = SN_OK;
    int64_t row = entry % (positions ? positions : cosines)->dims[0] * s->tokens + token;
    if (positions) {
        row = sn_int_at(positions, row);
        sn_expect_between(call, "a position", row, 0, cosines->dims[0] - 1, &status);
    }
    if (status == SN_OK) {
        sn_tensor_read_doubles(cosines, row * s->pairs, s->pairs, angles);
        sn_tensor_read_doubles(call->in[INPUT_SINES], row * s->pairs, s->pairs, angles + s->pairs);
    }
    return status;
}

static void rotate(double *head, const double *angles, int64_t pairs, bool interleaved)
{
    for (int64_t i = 0; i < pairs; i++) {
        double *real = head + (interleaved ? 2 * i : i),
               *imaginary = real + (interleaved ? 1 : pairs);
        const double cosine = angles[i], sine = angles[pairs + i];
        const double turned = cosine * *real - sine * *imaginary;
        *imaginary = sine * *real + cosine * *imaginary;
        *real = turned;
    }
}

static sn_status rotary_run(sn_call *call)
{
    const rotary_params *op = call->params;
    const sn_tensor *x = call->in[INPUT_X];
    const rotary_shape s = shape_of(call);
    double *head = sn_doubles(call, 1, s.size), *angles = sn_doubles(call, 2, s.pairs);
    sn_status status = head && angles ? SN_OK : SN_NO_MEMORY;
    for (int64_t at = 0; at < s.batch * s.tokens && status == SN_OK; at++) {
        const int64_t entry = at / s.tokens, token = at % s.tokens;
        status = read_angles(call, &s, entry, token, angles);
        for (int64_t i = 0; i < s.heads && status == SN_OK; i++) {
            const int64_t row =
                x->rank == 4 ? (entry * s.heads + i) * s.tokens + token : at * s.heads + i;
            sn_tensor_read_doubles(x, row * s.size, s.size, head);
            rotate(head, angles, s.pairs, op->interleaved);
            sn_tensor_write_doubles(call->out[0], row * s.size, s.size, head);
        }
    }
    return status;
}

const sn_op sn_op_rotary_embedding = {
    .name = "RotaryEmbedding",
    .since = 23,
    .inputs = { 3, 4 },
    .outputs = { 1, 1 },
    .attrs = rotary_attrs,
    .params_size = sizeof(rotary_params),
    .infer = rotary_infer,
    .run = rotary_run,
};
