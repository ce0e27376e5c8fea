/* SequenceMap: runs its body on each item of the sequences. A tensor input goes to every turn. */
#include "core/engine/ops/control/subgraph.h"

typedef struct {
    const sn_graph *body;
} sequence_map;

static const sn_attr sequence_map_attrs[] = { SN_ATTR_REQUIRED(sequence_map, body, GRAPH), { 0 } };

static sn_status check_inputs(sn_call *call, const sn_graph *body)
{
    sn_status status = sn_check_sequence(call, call->in[0]);
    if (status == SN_OK)
        status = sn_check_subgraph(call, body, call->in_count, call->out_count, 0);
    for (int i = 1; i < call->in_count && status == SN_OK; i++)
        if (call->in[i]->type == SN_SEQUENCE && !sn_same_shape(call->in[i], call->in[0]))
            return sn_fail(call->error, SN_BAD_SHAPE,
                           "its sequences have %" PRId64 " and %" PRId64 " items",
                           call->in[0]->dims[0], call->in[i]->dims[0]);
    return status;
}

static sn_status map_item(sn_call *call, int64_t item, sn_tensor *inputs, sn_tensor *outputs)
{
    const sequence_map *op = call->params;
    for (int i = 0; i < call->in_count; i++)
        inputs[i] = call->in[i]->type == SN_SEQUENCE ? sn_items(call->in[i])[item] : *call->in[i];
    sn_status status = sn_run_turn(call, op->body, inputs, outputs);
    for (int i = 0; i < call->out_count && status == SN_OK; i++) {
        status = sn_check_plain_tensor(call, "an output of the body", &outputs[i]);
        if (status == SN_OK && call->out[i])
            sn_move_tensor(&sn_items(call->out[i])[item], &outputs[i]);
    }
    sn_release_all(outputs, call->out_count);
    return status;
}

static sn_status sequence_map_run(sn_call *call)
{
    const sequence_map *op = call->params;
    sn_tensor *inputs = sn_scratch(call, call->in_count + call->out_count, sizeof *inputs);
    sn_status status = inputs ? check_inputs(call, op->body) : SN_NO_MEMORY;
    for (int i = 0; i < call->out_count && status == SN_OK; i++)
        status = sn_output_create(call, i, SN_SEQUENCE, 1, call->in[0]->dims);
    for (int64_t item = 0; status == SN_OK && item < call->in[0]->dims[0]; item++)
        status = map_item(call, item, inputs, inputs + call->in_count);
    return status;
}

const sn_op sn_op_sequence_map = {
    .name = "SequenceMap",
    .since = 17,
    .inputs = { 1, SN_ANY_NUMBER },
    .outputs = { 1, SN_ANY_NUMBER },
    .attrs = sequence_map_attrs,
    .params_size = sizeof(sequence_map),
    .flags = SN_OP_CONTAINERS,
    .run = sequence_map_run,
};
