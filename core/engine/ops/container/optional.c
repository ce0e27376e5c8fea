/* Optionals. One that holds a value is that value, and an empty one is of type SN_NONE. */
#include "core/engine/ops/container/container.h"

static bool holds_value(const sn_call *call)
{
    return call->in[0] && call->in[0]->type != SN_NONE;
}

static sn_status optional_run(sn_call *call)
{
    *call->out[0] = (sn_tensor){ 0 };
    if (!holds_value(call))
        return SN_OK;
    return sn_tensor_share(call->in[0], call->host->allocator, call->out[0], call->error);
}

static sn_status get_element_run(sn_call *call)
{
    return holds_value(call) ? optional_run(call)
                             : sn_fail(call->error, SN_BAD_VALUE, "the optional is empty");
}

static sn_status has_element_run(sn_call *call)
{
    const sn_status status = sn_output_create(call, 0, SN_BOOL, 0, NULL);
    if (status == SN_OK)
        *(bool *)call->out[0]->data = holds_value(call);
    return status;
}

const sn_op sn_op_optional = {
    .name = "Optional",
    .since = 15,
    .inputs = { 0, 1 },
    .outputs = { 1, 1 },
    .flags = SN_OP_CONTAINERS,
    .run = optional_run,
};

const sn_op sn_op_optional_get_element = {
    .name = "OptionalGetElement",
    .since = 15,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .flags = SN_OP_CONTAINERS,
    .run = get_element_run,
};

const sn_op sn_op_optional_has_element = {
    .name = "OptionalHasElement",
    .since = 15,
    .inputs = { 0, 1 },
    .outputs = { 1, 1 },
    .flags = SN_OP_CONTAINERS,
    .run = has_element_run,
};
