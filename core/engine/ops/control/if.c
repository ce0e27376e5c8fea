/* If: runs one of two subgraphs. */
#include "core/engine/ops/control/subgraph.h"

static const sn_attr if_attrs[] = {
    SN_ATTR_REQUIRED(sn_if_params, then_branch, GRAPH),
    SN_ATTR_REQUIRED(sn_if_params, else_branch, GRAPH),
    { 0 },
};

static sn_status if_run(sn_call *call)
{
    const sn_if_params *op = call->params;
    sn_status status = sn_check_scalar(call, "the condition", call->in[0]);
    if (status != SN_OK)
        return status;
    const sn_graph *branch = sn_int_at(call->in[0], 0) ? op->then_branch : op->else_branch;
    sn_tensor *results = sn_scratch(call, call->out_count, sizeof *results);
    if (!results)
        return SN_NO_MEMORY;
    status = sn_check_subgraph(call, branch, 0, call->out_count, 0);
    if (status == SN_OK)
        status = sn_run_turn(call, branch, NULL, results);
    for (int i = 0; i < call->out_count && status == SN_OK; i++)
        sn_give_output(call, i, &results[i]);
    sn_release_all(results, call->out_count);
    return status;
}

const sn_op sn_op_if = {
    .name = "If",
    .since = 1,
    .inputs = { 1, 1 },
    .outputs = { 0, SN_ANY_NUMBER },
    .attrs = if_attrs,
    .params_size = sizeof(sn_if_params),
    .run = if_run,
};
