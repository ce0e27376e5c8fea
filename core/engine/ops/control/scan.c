/* Scan: runs its body on each slice of the scanned inputs, carrying states and stacking the rest.
 * In opset 8 every value has a batch axis first, and each entry is a scan of its own length. */
#include <string.h>

#include "core/engine/ops/control/subgraph.h"

typedef struct {
    const sn_graph *body;
    int64_t num_scan_inputs;
    sn_ints scan_input_axes, scan_input_directions, scan_output_axes, scan_output_directions;
    sn_ints directions; /* opset 8 */
} scan;

static const sn_attr scan_attrs[] = {
    SN_ATTR_REQUIRED(scan, body, GRAPH),   SN_ATTR_REQUIRED(scan, num_scan_inputs, INT),
    SN_ATTR(scan, scan_input_axes, INTS),  SN_ATTR(scan, scan_input_directions, INTS),
    SN_ATTR(scan, scan_output_axes, INTS), SN_ATTR(scan, scan_output_directions, INTS),
    SN_ATTR(scan, directions, INTS),       { 0 },
};

/* Each array has the states first. */
typedef struct {
    int state_count, input_count, output_count;
    sn_tensor *sources;          /* borrowed */
    sn_tensor *inputs, *outputs; /* the body's */
    sn_tensor *results;
    int64_t length;
} scan_state;

static int64_t entry_or_zero(sn_ints list, int index)
{
    return index < list.count ? list.values[index] : 0;
}

static int64_t position_of(sn_ints directions, int index, int64_t turn, int64_t length)
{
    return entry_or_zero(directions, index) ? length - 1 - turn : turn;
}

static sn_status measure(sn_call *call, scan_state *state)
{
    const scan *op = call->params;
    for (int i = state->state_count; i < state->input_count; i++) {
        const sn_tensor *source = &state->sources[i];
        int axis = 0;
        const sn_status status = sn_resolve_axis(
            call, source, entry_or_zero(op->scan_input_axes, i - state->state_count), &axis);
        if (status != SN_OK)
            return status;
        if (i > state->state_count && source->dims[axis] != state->length)
            return sn_fail(call->error, SN_BAD_SHAPE,
                           "scanned input %s has length %" PRId64 ", and the first has %" PRId64,
                           sn_tensor_text(source).text, source->dims[axis], state->length);
        state->length = source->dims[axis];
    }
    return SN_OK;
}

static sn_status slice_sources(sn_call *call, scan_state *state, int64_t turn)
{
    const scan *op = call->params;
    const sn_ints directions = call->opset < 9 ? op->directions : op->scan_input_directions;
    for (int i = state->state_count, k = 0; i < state->input_count; i++, k++) {
        const sn_tensor *source = &state->sources[i];
        const int axis = sn_axis(entry_or_zero(op->scan_input_axes, k), source->rank);
        const sn_tensor shape = sn_without_axis(source, axis);
        sn_tensor_release(&state->inputs[i]);
        const sn_status status = sn_create_like(call, &shape, &state->inputs[i]);
        if (status != SN_OK)
            return status;
        sn_read_slab(source, axis, position_of(directions, k, turn, state->length), 1,
                     &state->inputs[i]);
    }
    return SN_OK;
}

static sn_status stack_output(sn_call *call, scan_state *state, int index, int64_t turn)
{
    const scan *op = call->params;
    const int k = index - state->state_count;
    const int64_t given_axis = entry_or_zero(op->scan_output_axes, k);
    const sn_tensor *item = &state->outputs[index];
    sn_tensor *stack = &state->results[index];
    const sn_tensor first =
        turn > 0 ? sn_without_axis(stack, sn_axis(given_axis, stack->rank)) : *item;
    sn_status status = sn_check_stackable(call, &first, item);
    if (status == SN_OK && turn == 0)
        status = sn_create_stack(call, item, given_axis, state->length, stack);
    if (status == SN_OK)
        sn_write_slab(stack, sn_axis(given_axis, stack->rank),
                      position_of(op->scan_output_directions, k, turn, state->length), 1, item);
    return status;
}

static sn_status take_turn(sn_call *call, scan_state *state, int64_t turn)
{
    const scan *op = call->params;
    sn_status status = slice_sources(call, state, turn);
    if (status == SN_OK)
        status = sn_run_turn(call, op->body, state->inputs, state->outputs);
    for (int i = 0; i < state->state_count && status == SN_OK; i++)
        sn_move_tensor(&state->inputs[i], &state->outputs[i]);
    for (int i = state->state_count; i < state->output_count && status == SN_OK; i++)
        status = stack_output(call, state, i, turn);
    sn_release_all(state->outputs, state->output_count);
    return status;
}

/* From `sources` to `results`. */
static sn_status scan_once(sn_call *call, scan_state *state)
{
    const scan *op = call->params;
    sn_status status = measure(call, state);
    for (int i = 0; i < state->state_count && status == SN_OK; i++)
        status = sn_tensor_share(&state->sources[i], call->host->allocator, &state->inputs[i],
                                 call->error);
    for (int64_t turn = 0; turn < state->length && status == SN_OK; turn++)
        status = take_turn(call, state, turn);
    for (int i = 0; i < state->output_count && status == SN_OK; i++) {
        if (i < state->state_count) {
            sn_move_tensor(&state->results[i], &state->inputs[i]);
        } else if (state->length == 0) {
            const sn_tensor item = sn_declared_output(op->body, i);
            const int64_t axis = entry_or_zero(op->scan_output_axes, i - state->state_count);
            status = sn_create_stack(call, &item, axis, 0, &state->results[i]);
        }
    }
    return status;
}

static sn_status run_unbatched(sn_call *call, scan_state *state)
{
    for (int i = 0; i < state->input_count; i++)
        state->sources[i] = *call->in[i];
    const sn_status status = scan_once(call, state);
    for (int i = 0; i < state->output_count && status == SN_OK; i++)
        sn_give_output(call, i, &state->results[i]);
    return status;
}

static sn_status check_batch(sn_call *call, const scan_state *state)
{
    const sn_tensor *lengths = call->in[0], *last = call->in[state->input_count];
    for (int i = 0; i < state->input_count; i++) {
        const sn_tensor *input = call->in[1 + i];
        const int shared = i < state->state_count ? 1 : 2;
        if (input->rank < shared || last->rank < 2 ||
            memcmp(input->dims, last->dims, (size_t)shared * sizeof(int64_t)) != 0)
            return sn_fail(call->error, SN_BAD_SHAPE, "%s and %s must agree in batch and length",
                           sn_tensor_text(input).text, sn_tensor_text(last).text);
    }
    if (lengths && (lengths->type != SN_INT64 || sn_count(lengths) != last->dims[0]))
        return sn_fail(call->error, SN_BAD_SHAPE, "sequence_lens is %s, for a batch of %" PRId64,
                       sn_tensor_text(lengths).text, last->dims[0]);
    for (int64_t i = 0; lengths && i < last->dims[0]; i++)
        if (sn_int_at(lengths, i) < 1 || sn_int_at(lengths, i) > last->dims[1])
            return sn_fail(call->error, SN_BAD_VALUE, "sequence_lens must be 1 to %" PRId64,
                           last->dims[1]);
    if (last->dims[0] == 0 || last->dims[1] == 0)
        return sn_fail(call->error, SN_BAD_SHAPE, "%s has nothing to scan",
                       sn_tensor_text(last).text);
    return SN_OK;
}

/* A short scan's output is padded with zeros. */
static sn_status store_entry(sn_call *call, const scan_state *state, int index, int64_t entry)
{
    const sn_tensor *last = call->in[state->input_count], *result = &state->results[index];
    sn_tensor padded = *result, *out = call->out[index];
    if (index >= state->state_count)
        padded.dims[0] = last->dims[1];
    const sn_tensor first = entry > 0 ? sn_without_axis(out, 0) : padded;
    sn_status status = sn_check_stackable(call, &first, &padded);
    if (status == SN_OK && entry == 0)
        status = sn_create_stack(call, &padded, 0, last->dims[0], out);
    if (status != SN_OK)
        return status;
    if (entry == 0)
        sn_fill_zero(out);
    sn_copy_elements(out, entry * sn_count(&padded), result, 0, sn_count(result));
    return SN_OK;
}

static sn_status scan_entry(sn_call *call, scan_state *state, int64_t entry)
{
    for (int i = 0; i < state->input_count; i++) {
        sn_tensor *source = &state->sources[i];
        *source = sn_without_axis(call->in[1 + i], 0);
        source->data = sn_element(call->in[1 + i], entry * sn_count(source));
        if (call->in[0] && i >= state->state_count)
            source->dims[0] = sn_int_at(call->in[0], entry);
    }
    sn_status status = scan_once(call, state);
    for (int i = 0; i < state->output_count && status == SN_OK; i++)
        if (call->out[i])
            status = store_entry(call, state, i, entry);
    sn_release_all(state->results, state->output_count);
    return status;
}

static sn_status run_batched(sn_call *call, scan_state *state)
{
    sn_status status = check_batch(call, state);
    for (int64_t entry = 0; status == SN_OK && entry < call->in[1]->dims[0]; entry++)
        status = scan_entry(call, state, entry);
    return status;
}

static sn_status scan_run(sn_call *call)
{
    const scan *op = call->params;
    const bool is_batched = call->opset < 9;
    scan_state state = { .input_count = call->in_count - is_batched,
                         .output_count = call->out_count };
    if (op->num_scan_inputs < 1 || op->num_scan_inputs > state.input_count ||
        state.input_count - op->num_scan_inputs > state.output_count)
        return sn_fail(call->error, SN_BAD_MODEL,
                       "num_scan_inputs is %" PRId64 ", with %d inputs and %d outputs",
                       op->num_scan_inputs, state.input_count, state.output_count);
    state.state_count = state.input_count - (int)op->num_scan_inputs;
    sn_status status =
        sn_check_subgraph(call, op->body, state.input_count, state.output_count, is_batched);
    if (status != SN_OK)
        return status;

    const int owned_count = state.input_count + 2 * state.output_count;
    state.sources = sn_scratch(call, state.input_count + owned_count, sizeof(sn_tensor));
    if (!state.sources)
        return SN_NO_MEMORY;
    state.inputs = state.sources + state.input_count;
    state.outputs = state.inputs + state.input_count;
    state.results = state.outputs + state.output_count;
    status = is_batched ? run_batched(call, &state) : run_unbatched(call, &state);
    sn_release_all(state.inputs, owned_count);
    return status;
}

const sn_op sn_op_scan = {
    .name = "Scan",
    .since = 8,
    .inputs = { 0, SN_ANY_NUMBER },
    .outputs = { 0, SN_ANY_NUMBER },
    .attrs = scan_attrs,
    .params_size = sizeof(scan),
    .flags = SN_OP_GAPS,
    .run = scan_run,
};
