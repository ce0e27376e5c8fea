/* Loop: (trip count, condition, carried...) gives (carried..., stacked scan outputs...).
 * Its body takes (turn, condition, carried...) and gives (condition, carried..., scan outputs...).
 */
#include "core/engine/ops/control/subgraph.h"

enum { FIRST_CARRIED = 2 };

typedef struct {
    const sn_graph *body;
} loop;

static const sn_attr loop_attrs[] = { SN_ATTR_REQUIRED(loop, body, GRAPH), { 0 } };

typedef struct {
    const sn_graph *body;
    int carried_count, scan_count;
    sn_tensor *inputs, *outputs; /* the body's */
    sn_tensor *stacks; /* one for each scan output, with room for more turns than so far */
    int64_t turn;
    bool goes_on;
} loop_state;

/* Doubles the room where the limit allows it. */
static sn_status grow_stack(sn_call *call, sn_tensor *stack, const sn_tensor *item, int64_t turn)
{
    const uint64_t most = call->host->max_tensor_bytes / (sn_byte_size(item) + 1);
    const int64_t room = sn_max(turn + 1, sn_min(2 * turn, (int64_t)(most & INT64_MAX)));
    sn_tensor larger = { 0 };
    const sn_status status = sn_create_stack(call, item, 0, room, &larger);
    if (status != SN_OK)
        return status;
    if (turn > 0)
        sn_copy_elements(&larger, 0, stack, 0, turn * sn_count(item));
    sn_move_tensor(stack, &larger);
    return SN_OK;
}

static sn_status push(sn_call *call, sn_tensor *stack, const sn_tensor *item, int64_t turn)
{
    const sn_tensor first = turn > 0 ? sn_without_axis(stack, 0) : *item;
    sn_status status = sn_check_stackable(call, &first, item);
    if (status == SN_OK && turn == stack->dims[0])
        status = grow_stack(call, stack, item, turn);
    if (status == SN_OK)
        sn_copy_elements(stack, turn * sn_count(item), item, 0, sn_count(item));
    return status;
}

/* The standard ignores the body's condition if the node has none, but exporters write `break` that
 * way and onnxruntime obeys it. So it always counts. */
static sn_status take_turn(sn_call *call, loop_state *state)
{
    sn_tensor *carried = state->outputs + 1, *scanned = carried + state->carried_count;
    sn_status status = sn_run_turn(call, state->body, state->inputs, state->outputs);
    if (status == SN_OK)
        status = sn_check_scalar(call, "the body's condition", &state->outputs[0]);
    if (status == SN_OK)
        state->goes_on = sn_int_at(&state->outputs[0], 0) != 0;
    for (int i = 0; i < state->carried_count && status == SN_OK; i++)
        sn_move_tensor(&state->inputs[FIRST_CARRIED + i], &carried[i]);
    for (int i = 0; i < state->scan_count && status == SN_OK; i++)
        status = push(call, &state->stacks[i], &scanned[i], state->turn);
    sn_release_all(state->outputs, state->body->output_count);
    state->turn++;
    return status;
}

static sn_status give_outputs(sn_call *call, loop_state *state)
{
    for (int i = 0; i < state->carried_count; i++)
        sn_give_output(call, i, &state->inputs[FIRST_CARRIED + i]);
    sn_status status = SN_OK;
    for (int i = 0; i < state->scan_count && status == SN_OK; i++) {
        sn_tensor *stack = &state->stacks[i];
        if (state->turn == 0) {
            const sn_tensor item = sn_declared_output(state->body, 1 + state->carried_count + i);
            status = sn_create_stack(call, &item, 0, 0, stack);
        }
        stack->dims[0] = state->turn;
        sn_give_output(call, state->carried_count + i, stack);
    }
    return status;
}

static sn_status run_turns(sn_call *call, loop_state *state)
{
    const sn_tensor *trip_count = call->in_count > 0 ? call->in[0] : NULL;
    const sn_tensor *condition = call->in_count > 1 ? call->in[1] : NULL;
    sn_status status = sn_check_scalar(call, "the trip count", trip_count);
    if (status == SN_OK)
        status = sn_check_scalar(call, "the condition", condition);
    for (int i = FIRST_CARRIED; i < call->in_count && status == SN_OK; i++)
        status =
            sn_tensor_share(call->in[i], call->host->allocator, &state->inputs[i], call->error);
    if (status != SN_OK)
        return status;

    const int64_t most_turns = sn_int_or(trip_count, INT64_MAX);
    state->goes_on = sn_int_or(condition, 1) != 0;
    state->inputs[0] = (sn_tensor){ .type = SN_INT64, .data = &state->turn };
    state->inputs[1] = (sn_tensor){ .type = SN_BOOL, .data = &state->goes_on };
    while (status == SN_OK && state->goes_on && state->turn < most_turns)
        status = take_turn(call, state);
    return status == SN_OK ? give_outputs(call, state) : status;
}

static sn_status loop_run(sn_call *call)
{
    const loop *op = call->params;
    loop_state state = { .body = op->body };
    state.carried_count = (int)sn_max(call->in_count - FIRST_CARRIED, 0);
    state.scan_count = call->out_count - state.carried_count;
    if (state.scan_count < 0)
        return sn_fail(call->error, SN_BAD_MODEL, "it carries %d values, but has %d outputs",
                       state.carried_count, call->out_count);
    const int input_count = FIRST_CARRIED + state.carried_count, output_count = 1 + call->out_count;
    sn_status status = sn_check_subgraph(call, op->body, input_count, output_count, FIRST_CARRIED);
    if (status != SN_OK)
        return status;

    const int tensor_count = input_count + output_count + state.scan_count;
    state.inputs = sn_scratch(call, tensor_count, sizeof(sn_tensor));
    if (!state.inputs)
        return SN_NO_MEMORY;
    state.outputs = state.inputs + input_count;
    state.stacks = state.outputs + output_count;
    status = run_turns(call, &state);
    sn_release_all(state.inputs, tensor_count);
    return status;
}

const sn_op sn_op_loop = {
    .name = "Loop",
    .since = 1,
    .inputs = { 0, SN_ANY_NUMBER },
    .outputs = { 0, SN_ANY_NUMBER },
    .attrs = loop_attrs,
    .params_size = sizeof(loop),
    .flags = SN_OP_CONTAINERS | SN_OP_GAPS,
    .run = loop_run,
};
