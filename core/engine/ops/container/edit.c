/* Making sequences, reading them and editing them. Items are shared, never copied twice. */
#include "core/engine/ops/container/container.h"
#include "core/engine/ops/container/sequence.h"

static sn_status create_sequence(sn_call *call, int64_t length)
{
    return sn_output_create(call, 0, SN_SEQUENCE, 1, &length);
}

static sn_status share_items(sn_call *call, int64_t to_first, const sn_tensor *items, int64_t count)
{
    sn_tensor *to = sn_items(call->out[0]) + to_first;
    sn_status status = SN_OK;
    for (int64_t i = 0; i < count && status == SN_OK; i++)
        status = sn_tensor_share(&items[i], call->host->allocator, &to[i], call->error);
    return status;
}

/* Checks input 0 and a position in it, from -length to `length + beyond - 1`. An omitted position
 * is the last of those. */
static sn_status resolve_position(sn_call *call, const sn_tensor *given, int beyond,
                                  int64_t *position)
{
    sn_status status = sn_check_sequence(call, call->in[0]);
    if (status == SN_OK)
        status = sn_check_scalar(call, "the position", given);
    if (status != SN_OK)
        return status;
    const int64_t length = call->in[0]->dims[0], asked = sn_int_or(given, length + beyond - 1);
    if (asked < -length || asked >= length + beyond)
        return sn_fail(call->error, SN_BAD_VALUE,
                       "position %" PRId64 " is outside a sequence of %" PRId64 " items", asked,
                       length);
    *position = asked < 0 ? asked + length : asked;
    return SN_OK;
}

static sn_status construct_run(sn_call *call)
{
    sn_status status = create_sequence(call, call->in_count);
    for (int i = 0; i < call->in_count && status == SN_OK; i++) {
        status = sn_check_same_type(call, call->in[0], call->in[i]);
        if (status == SN_OK)
            status = share_items(call, i, call->in[i], 1);
    }
    return status;
}

static sn_status length_run(sn_call *call)
{
    sn_status status = sn_check_sequence(call, call->in[0]);
    if (status == SN_OK)
        status = sn_output_create(call, 0, SN_INT64, 0, NULL);
    if (status == SN_OK)
        *(int64_t *)call->out[0]->data = call->in[0]->dims[0];
    return status;
}

static sn_status at_run(sn_call *call)
{
    int64_t at = 0;
    const sn_status status = resolve_position(call, call->in[1], 0, &at);
    if (status != SN_OK)
        return status;
    return sn_tensor_share(&sn_items(call->in[0])[at], call->host->allocator, call->out[0],
                           call->error);
}

/* The input with `added` put in at a position or, if that is NULL, the item there taken out. */
static sn_status splice(sn_call *call, int64_t at, const sn_tensor *added)
{
    const sn_tensor *items = sn_items(call->in[0]);
    const int64_t added_count = added ? 1 : 0, rest = at + 1 - added_count;
    const int64_t rest_count = call->in[0]->dims[0] - rest;
    sn_status status = create_sequence(call, at + added_count + rest_count);
    if (status == SN_OK && at > 0)
        status = share_items(call, 0, items, at);
    if (status == SN_OK)
        status = share_items(call, at, added, added_count);
    if (status == SN_OK && rest_count > 0)
        status = share_items(call, at + added_count, items + rest, rest_count);
    return status;
}

static sn_status insert_run(sn_call *call)
{
    int64_t at = 0;
    sn_status status = resolve_position(call, call->in[2], 1, &at);
    if (status == SN_OK)
        status = sn_check_plain_tensor(call, "the new item", call->in[1]);
    if (status == SN_OK && call->in[0]->dims[0] > 0)
        status = sn_check_same_type(call, sn_items(call->in[0]), call->in[1]);
    return status == SN_OK ? splice(call, at, call->in[1]) : status;
}

static sn_status erase_run(sn_call *call)
{
    int64_t at = 0;
    const sn_status status = resolve_position(call, call->in[1], 0, &at);
    return status == SN_OK ? splice(call, at, NULL) : status;
}

const sn_op sn_op_sequence_empty = {
    .name = "SequenceEmpty",
    .since = 11,
    .inputs = { 0, 0 },
    .outputs = { 1, 1 },
    .run = construct_run,
};

const sn_op sn_op_sequence_construct = {
    .name = "SequenceConstruct",
    .since = 11,
    .inputs = { 1, SN_ANY_NUMBER },
    .outputs = { 1, 1 },
    .run = construct_run,
};

const sn_op sn_op_sequence_length = {
    .name = "SequenceLength",
    .since = 11,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .flags = SN_OP_CONTAINERS,
    .run = length_run,
};

const sn_op sn_op_sequence_at = {
    .name = "SequenceAt",
    .since = 11,
    .inputs = { 2, 2 },
    .outputs = { 1, 1 },
    .flags = SN_OP_CONTAINERS,
    .run = at_run,
};

const sn_op sn_op_sequence_insert = {
    .name = "SequenceInsert",
    .since = 11,
    .inputs = { 2, 3 },
    .outputs = { 1, 1 },
    .flags = SN_OP_CONTAINERS,
    .run = insert_run,
};

const sn_op sn_op_sequence_erase = {
    .name = "SequenceErase",
    .since = 11,
    .inputs = { 1, 2 },
    .outputs = { 1, 1 },
    .flags = SN_OP_CONTAINERS,
    .run = erase_run,
};
