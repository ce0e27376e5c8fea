/* Where: takes each element from one of two tensors, as a third says. */
#include <string.h>

#include "core/engine/graph/work.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/support.h"

static sn_status where_infer(sn_call *call)
{
    sn_tensor shape = *call->in[1];
    sn_status status = sn_check_type(call, "the condition", call->in[0], SN_BOOLS_ONLY);
    if (status == SN_OK)
        status = sn_check_same_type(call, call->in[1], call->in[2]);
    if (status == SN_OK)
        status = sn_broadcast_with(call, &shape, call->in[2]);
    if (status == SN_OK)
        status = sn_broadcast_with(call, &shape, call->in[0]);
    return status == SN_OK ? sn_output_like(call, 0, &shape) : status;
}

/* Inlined with a constant size, memcpy becomes one move. */
static inline void choose(size_t size, int64_t count, char *to, const uint8_t *condition,
                          const char *when_true, const char *when_false)
{
    for (size_t i = 0; i < (size_t)count; i++)
        memcpy(to + i * size, (condition[i] ? when_true : when_false) + i * size, size);
}

/* With masks and a known length, this becomes vector code. */
static void choose_words(char *restrict to, const uint8_t *restrict condition,
                         const char *restrict when_true, const char *restrict when_false)
{
    for (size_t i = 0; i < sizeof(sn_block) / sizeof(uint32_t); i++) {
        const uint32_t mask = 0U - (condition[i] != 0);
        uint32_t a, b;
        memcpy(&a, when_true + i * sizeof a, sizeof a);
        memcpy(&b, when_false + i * sizeof b, sizeof b);
        const uint32_t chosen = (a & mask) | (b & ~mask);
        memcpy(to + i * sizeof chosen, &chosen, sizeof chosen);
    }
}

static sn_status where_part(const sn_part *part)
{
    const sn_call *call = part->call;
    sn_tensor *out = call->out[0];
    const size_t size = sn_type_size(out->type);
    const int64_t piece = (int64_t)(sizeof(sn_block) / size);
    sn_stream streams[3];
    for (int i = 0; i < 3; i++) {
        sn_stream_start_broadcast(&streams[i], call->in[i], out);
        sn_stream_seek(&streams[i], part->first);
    }

    for (int64_t at = part->first; at < part->end; at += piece) {
        const int64_t count = sn_min(piece, part->end - at);
        sn_block spares[3];
        const uint8_t *condition = sn_stream_next(&streams[0], count, &spares[0]);
        const char *when_true = sn_stream_next(&streams[1], count, &spares[1]);
        const char *when_false = sn_stream_next(&streams[2], count, &spares[2]);
        if (size == sizeof(float) && count == piece)
            choose_words(sn_element(out, at), condition, when_true, when_false);
        else if (size == sizeof(float))
            choose(sizeof(float), count, sn_element(out, at), condition, when_true, when_false);
        else
            choose(size, count, sn_element(out, at), condition, when_true, when_false);
    }
    return SN_OK;
}

static sn_status where_run(sn_call *call)
{
    return sn_share_work(call,
                         &(sn_work){ where_part, .count = sn_count(call->out[0]), .cost = 1 });
}

const sn_op sn_op_where = {
    .name = "Where",
    .since = 9,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .infer = where_infer,
    .run = where_run,
};
