#include "core/engine/ops/elementwise/binary.h"

#include <string.h>

#include "core/engine/graph/work.h"

#define FIRST_NUMPY_OPSET 7

const sn_attr sn_binary_attrs[] = {
    SN_ATTR_BOOL(sn_binary_params, broadcast, false),
    SN_ATTR_INT(sn_binary_params, axis, SN_NO_AXIS),
    { 0 },
};

/* The axis of the first input at which the second one starts, or SN_NO_AXIS to align their ends. */
static int64_t legacy_axis(const sn_call *call)
{
    if (call->opset >= FIRST_NUMPY_OPSET || call->in_count != 2)
        return SN_NO_AXIS;
    const sn_tensor *a = call->in[0], *b = call->in[1];
    if (call->node->op == &sn_op_prelu)
        return b->rank == 1 && a->rank > 2 && b->dims[0] == a->dims[1] ? 1 : SN_NO_AXIS;
    const sn_binary_params *params = call->params;
    if (!params || !params->broadcast || params->axis == SN_NO_AXIS || sn_count(b) == 1)
        return SN_NO_AXIS;
    return params->axis < 0 ? params->axis + a->rank : params->axis;
}

bool sn_binary_is_legacy(const sn_call *call)
{
    return legacy_axis(call) != SN_NO_AXIS;
}

sn_tensor sn_binary_operand(const sn_call *call, int index)
{
    sn_tensor operand = *call->in[index];
    if (index == 1 && sn_binary_is_legacy(call))
        while (operand.rank < call->in[0]->rank - legacy_axis(call))
            operand.dims[operand.rank++] = 1;
    return operand;
}

static sn_status check_legacy_axis(const sn_call *call)
{
    const int64_t axis = legacy_axis(call);
    if (axis == SN_NO_AXIS || (axis >= 0 && axis <= call->in[0]->rank - call->in[1]->rank))
        return SN_OK;
    return sn_fail(call->error, SN_BAD_SHAPE, "%s does not fit into %s at axis %" PRId64,
                   sn_tensor_text(call->in[1]).text, sn_tensor_text(call->in[0]).text, axis);
}

sn_status sn_binary_infer(sn_call *call)
{
    const sn_binary *op = sn_variant(call);
    sn_tensor shape = *call->in[0];
    sn_status status = check_legacy_axis(call);
    for (int i = 0; i < call->in_count && status == SN_OK; i++) {
        const sn_tensor operand = sn_binary_operand(call, i);
        status = sn_check_type(call, "an input", &operand, op->types);
        if (status == SN_OK && !op->mixes_types)
            status = sn_check_same_type(call, call->in[0], call->in[i]);
        if (status == SN_OK)
            status = sn_broadcast_with(call, &shape, &operand);
    }
    if (status != SN_OK)
        return status;
    return sn_output_shape(call, 0, op->gives_bool ? SN_BOOL : shape.type, shape.rank, shape.dims);
}

static sn_binary_loop *loop_for(const sn_binary *op, sn_type wide)
{
    if (wide == SN_FLOAT64)
        return op->reals;
    return wide == SN_INT64 && op->ints ? op->ints : op->naturals;
}

static void read_block(sn_stream *stream, sn_type type, int64_t count, sn_type wide, sn_block *to)
{
    sn_block spare;
    sn_convert_elements(wide, to, type, sn_stream_next(stream, count, &spare), count);
}

static bool holds_zero(const sn_block *block, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (block->ints[i] == 0)
            return true;
    return false;
}

static sn_status fold_numbers(const sn_part *part, sn_stream *streams)
{
    const sn_call *call = part->call;
    const sn_binary *op = part->context;
    sn_tensor *out = call->out[0];
    const bool has_float = sn_type_is_float(call->in[call->in_count - 1]->type);
    const sn_type wide = has_float ? SN_FLOAT64 : sn_wide_type(call->in[0]->type);
    for (int64_t at = part->first; at < part->end; at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, part->end - at);
        sn_block left, right;
        read_block(&streams[0], call->in[0]->type, count, wide, &left);
        for (int i = 1; i < call->in_count; i++) {
            read_block(&streams[i], call->in[i]->type, count, wide, &right);
            if (op->divides && wide != SN_FLOAT64 && holds_zero(&right, count))
                return sn_fail(call->error, SN_BAD_VALUE, "the divisor, %s, holds a zero",
                               sn_tensor_text(call->in[i]).text);
            loop_for(op, wide)(&left, &right, count);
        }
        for (int64_t i = 0; op->averages && i < count; i++)
            left.reals[i] /= call->in_count;
        sn_convert_elements(out->type, sn_element(out, at), wide, &left, count);
    }
    return SN_OK;
}

/* Equal alone takes strings. */
static void match_strings(const sn_part *part, sn_stream *streams)
{
    uint8_t *is_equal = part->call->out[0]->data;
    for (int64_t i = part->first; i < part->end; i++) {
        const char *spares[2];
        const char *const *a = sn_stream_next(&streams[0], 1, (void *)&spares[0]);
        const char *const *b = sn_stream_next(&streams[1], 1, (void *)&spares[1]);
        is_equal[i] = strcmp(*a, *b) == 0;
    }
}

static sn_status binary_part(const sn_part *part)
{
    const sn_call *call = part->call;
    sn_stream pair[2];
    sn_stream *streams = call->in_count <= 2 ? pair : part->scratch;
    for (int i = 0; i < call->in_count; i++) {
        const sn_tensor operand = sn_binary_operand(call, i);
        sn_stream_start_broadcast(&streams[i], &operand, call->out[0]);
        sn_stream_seek(&streams[i], part->first);
    }
    if (call->in[0]->type != SN_STRING)
        return fold_numbers(part, streams);
    match_strings(part, streams);
    return SN_OK;
}

sn_status sn_binary_run(sn_call *call)
{
    const sn_binary *op = sn_variant(call);
    const sn_binary_params *params = call->params;
    const sn_work work = {
        .run = binary_part,
        .context = op->alternate && (params->fmod || params->direction) ? op->alternate : op,
        .count = sn_count(call->out[0]),
        .cost = call->in_count,
        .scratch_bytes = call->in_count <= 2 ? 0 : call->in_count * (int64_t)sizeof(sn_stream),
    };
    return sn_share_work(call, &work);
}

void sn_binary_accumulate(const sn_op *op, sn_tensor *to, int64_t to_first, const sn_tensor *from,
                          int64_t from_first, int64_t total)
{
    const sn_type type = to->type, wide = sn_wide_type(type);
    for (int64_t at = 0; at < total; at += SN_BLOCK) {
        const int64_t count = sn_min(SN_BLOCK, total - at);
        void *target = sn_element(to, to_first + at);
        sn_block left, right;
        sn_convert_elements(wide, &left, type, target, count);
        sn_convert_elements(wide, &right, type, sn_element(from, from_first + at), count);
        loop_for(op->variant, wide)(&left, &right, count);
        sn_convert_elements(type, target, wide, &left, count);
    }
}
