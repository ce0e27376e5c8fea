#include "core/engine/graph/call.h"

#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/phrase.h"

/* An operator that takes any number still gets a few NULLs, for its optional first entries. */
static int padded_count(int count, int most)
{
    return most == SN_ANY_NUMBER ? count + 2 : (int)sn_max(count, most);
}

bool sn_call_open(sn_call *call, const sn_node *node, sn_arena *arena, const sn_tensor ***in,
                  sn_tensor ***out)
{
    const int slot_count = node->in_count + node->capture_count;
    const int in_room = padded_count(slot_count, node->op->inputs.max);
    const int out_room = padded_count(node->out_count, node->op->outputs.max);
    const sn_tensor **inputs = sn_arena_array(arena, in_room, sizeof(void *));
    sn_tensor **outputs = sn_arena_array(arena, out_room, sizeof(void *));
    if (!inputs || !outputs)
        return false;
    for (int i = 0; i < slot_count; i++)
        inputs[i] = node->in[i] ? &node->in[i]->tensor : NULL;
    for (int i = 0; i < node->out_count; i++)
        outputs[i] = node->out[i] ? &node->out[i]->tensor : NULL;
    call->node = node;
    call->params = node->params;
    call->opset = node->opset;
    call->in_count = node->in_count;
    call->out_count = node->out_count;
    call->in = inputs;
    call->out = outputs;
    call->is_part = false;
    call->unchecked_work = 0;
    if (in)
        *in = inputs;
    if (out)
        *out = outputs;
    return true;
}

static sn_status with_scratch(sn_call *call, sn_status (*function)(sn_call *))
{
    const sn_arena_mark mark = sn_arena_save(call->host->scratch);
    const sn_status status = function(call);
    sn_arena_rewind(call->host->scratch, mark);
    return status;
}

sn_status sn_call_infer(sn_call *call)
{
    const sn_op *op = call->node->op;
    for (int i = 0; i < call->in_count && !(op->flags & SN_OP_CONTAINERS); i++) {
        const sn_tensor *input = call->in[i];
        if (input && (input->type == SN_SEQUENCE || input->type == SN_NONE))
            return sn_fail(call->error, SN_BAD_TYPE, "input %d is %s, and must be a tensor", i,
                           input->type == SN_NONE ? "an empty optional" : "a sequence");
    }
    return op->infer ? with_scratch(call, op->infer) : SN_OK;
}

static bool has_elements_to_write(const sn_call *call)
{
    for (int i = 0; i < call->out_count; i++)
        if (call->out[i] && sn_count(call->out[i]) > 0)
            return true;
    return false;
}

bool sn_call_only_reshapes(const sn_call *call)
{
    const unsigned flags = call->node->op->flags;
    return (flags & SN_OP_RESHAPES) ||
           ((flags & SN_OP_CONVERTS) && call->out[0] && call->out[0]->type == call->in[0]->type);
}

sn_status sn_call_run(sn_call *call)
{
    const sn_op *op = call->node->op;
    if (op->infer && !has_elements_to_write(call))
        return SN_OK;
    if (op->flags & SN_OP_RESHAPES) {
        memcpy(call->out[0]->data, call->in[0]->data, sn_byte_size(call->out[0]));
        return SN_OK;
    }
    return with_scratch(call, op->run);
}

static sn_status share_reshaped(sn_call *call)
{
    sn_tensor shared;
    const sn_status status =
        sn_tensor_share(call->in[0], call->host->allocator, &shared, call->error);
    call->out[0]->data = shared.data;
    call->out[0]->storage = shared.storage;
    return status;
}

sn_status sn_call_evaluate(sn_call *call)
{
    const sn_op *op = call->node->op;
    sn_status status = sn_call_infer(call);
    if (status == SN_OK && sn_call_only_reshapes(call))
        return share_reshaped(call);
    for (int i = 0; i < call->out_count && op->infer && status == SN_OK; i++)
        if (call->out[i])
            status = sn_tensor_allocate(call->out[i], call->host->allocator, call->error);
    if (status == SN_OK)
        status = sn_call_run(call);
    for (int i = 0; i < call->out_count && status != SN_OK; i++)
        if (call->out[i])
            sn_tensor_release(call->out[i]);
    return status;
}

sn_status sn_call_blame(const sn_call *call)
{
    char shapes[400] = "";
    for (int i = 0; i < call->in_count; i++)
        if (call->in[i])
            sn_text_append(shapes, sizeof shapes, "%s%s", *shapes ? ", " : " on ",
                           sn_tensor_text(call->in[i]).text);
    return sn_error_prefix(call->error, "node \"%.300s\" (%s)%s", sn_node_label(call->node),
                           call->node->op->name, shapes);
}
