/* Where: takes each element from one of two tensors, as a third says. */
#include <string.h>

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

static sn_status where_run(sn_call *call)
{
    sn_tensor *out = call->out[0];
    const size_t size = sn_type_size(out->type);
    const int64_t piece = (int64_t)(sizeof(sn_block) / size);
    sn_stream streams[3];
    for (int i = 0; i < 3; i++)
        sn_stream_start_broadcast(&streams[i], call->in[i], out);

    for (int64_t at = 0, total = sn_count(out); at < total; at += piece) {
        const int64_t count = sn_min(piece, total - at);
        sn_block spares[3];
        const uint8_t *condition = sn_stream_next(&streams[0], count, &spares[0]);
        const char *when_true = sn_stream_next(&streams[1], count, &spares[1]);
        const char *when_false = sn_stream_next(&streams[2], count, &spares[2]);
        if (size == sizeof(float))
            choose(sizeof(float), count, sn_element(out, at), condition, when_true, when_false);
        else
            choose(size, count, sn_element(out, at), condition, when_true, when_false);
    }
    return SN_OK;
}

const sn_op sn_op_where = {
    .name = "Where",
    .since = 9,
    .inputs = { 3, 3 },
    .outputs = { 1, 1 },
    .infer = where_infer,
    .run = where_run,
};
