#include "core/engine/ops/control/subgraph.h"

#include <string.h>

sn_status sn_check_subgraph(const sn_call *call, const sn_graph *graph, int input_count,
                            int output_count, int first_required)
{
    if (graph->input_count != input_count || graph->output_count != output_count)
        return sn_fail(call->error, SN_BAD_MODEL,
                       "its subgraph has %d inputs and %d outputs, and needs %d and %d",
                       graph->input_count, graph->output_count, input_count, output_count);
    for (int i = first_required; i < call->in_count; i++)
        if (!call->in[i])
            return sn_fail(call->error, SN_BAD_MODEL, "input %d is required, but left out", i);
    return SN_OK;
}

sn_status sn_run_turn(sn_call *call, const sn_graph *graph, const sn_tensor *inputs,
                      sn_tensor *outputs)
{
    sn_status status = call->host->poll_cancel(call);
    if (status == SN_OK)
        status = call->host->run_graph(call, graph, inputs, outputs);
    if (status != SN_OK)
        memset(outputs, 0, (size_t)graph->output_count * sizeof *outputs);
    return status;
}

void sn_move_tensor(sn_tensor *to, sn_tensor *from)
{
    sn_tensor_release(to);
    *to = *from;
    *from = (sn_tensor){ 0 };
}

void sn_give_output(sn_call *call, int index, sn_tensor *value)
{
    if (!call->out[index])
        return;
    *call->out[index] = *value;
    *value = (sn_tensor){ 0 };
}

void sn_release_all(sn_tensor *tensors, int count)
{
    for (int i = 0; i < count; i++)
        sn_tensor_release(&tensors[i]);
}

sn_status sn_check_stackable(const sn_call *call, const sn_tensor *first, const sn_tensor *value)
{
    const sn_status status = sn_check_plain_tensor(call, "a scan output", value);
    if (status != SN_OK || (first->type == value->type && sn_same_shape(first, value)))
        return status;
    return sn_fail(call->error, SN_BAD_SHAPE, "a scan output changes from %s to %s between turns",
                   sn_tensor_text(first).text, sn_tensor_text(value).text);
}

sn_tensor sn_declared_output(const sn_graph *graph, int index)
{
    sn_tensor declared = { .type = SN_FLOAT32 };
    const sn_port *port = graph->output_ports ? &graph->output_ports[index] : NULL;
    if (port && port->type != SN_NONE)
        declared.type = port->type;
    for (; port && declared.rank < port->rank; declared.rank++)
        declared.dims[declared.rank] = sn_max(port->dims[declared.rank], 0);
    return declared;
}

sn_status sn_create_stack(sn_call *call, const sn_tensor *item, int64_t axis, int64_t length,
                          sn_tensor *out)
{
    sn_tensor shape = *item;
    const sn_status status = sn_insert_axis(call, &shape, axis, length);
    return status == SN_OK ? sn_create_like(call, &shape, out) : status;
}
