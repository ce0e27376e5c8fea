/* Steps a cell along each sequence of a batch, in each direction. */
#include "core/engine/ops/doubles.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/recurrent/cell.h"

enum { OUTPUT_Y, OUTPUT_HIDDEN, OUTPUT_MEMORY };

sn_status sn_walk_sequences_infer(sn_call *call)
{
    const sn_recurrent_shape s = sn_recurrent_shape_of(call);
    const sn_ints state = s.is_batch_first ? SN_DIMS(s.batch, s.directions, s.size)
                                           : SN_DIMS(s.directions, s.batch, s.size);
    const sn_ints y = s.is_batch_first ? SN_DIMS(s.batch, s.steps, s.directions, s.size)
                                       : SN_DIMS(s.steps, s.directions, s.batch, s.size);
    sn_status status = SN_OK;
    for (int i = 0; i < call->out_count && status == SN_OK; i++) {
        const sn_ints dims = i == OUTPUT_Y ? y : state;
        status = sn_output_shape(call, i, call->in[SN_RNN_X]->type, (int)dims.count, dims.values);
    }
    return status;
}

typedef struct {
    sn_recurrent_shape shape;
    sn_rnn_direction cells[2];
    double *input;
    double *states[2]; /* hidden, then memory */
} layer;

static sn_status prepare_layer(sn_call *call, layer *l)
{
    const sn_recurrent_shape *s = &l->shape;
    const double *peepholes =
        sn_doubles_or(call, call->in[SN_RNN_P], s->directions * 3 * s->size, 0);
    const double *biases = sn_doubles_or(call, call->in[SN_RNN_B], s->directions * 2 * s->width, 0);
    sn_rnn_direction cell = {
        .op = call->params,
        .size = s->size,
        .recurrence = *call->in[SN_RNN_R],
        .narrow_state = sn_scratch(call, s->size, sizeof(float)),
        .gates = sn_doubles(call, 1, s->width),
        .spare = sn_doubles(call, 1, s->size),
    };
    l->input = sn_doubles(call, 1, s->width);
    l->states[0] = sn_doubles(call, 2, s->size);
    if (!peepholes || !biases || !cell.narrow_state || !cell.gates || !cell.spare || !l->input ||
        !l->states[0])
        return SN_NO_MEMORY;
    l->states[1] = l->states[0] + s->size;
    cell.recurrence.dims[0] = 1;
    for (int64_t direction = 0; direction < s->directions; direction++) {
        cell.recurrence.data = sn_element(call->in[SN_RNN_R], direction * s->width * s->size);
        cell.recurrence_bias = biases + (2 * direction + 1) * s->width;
        cell.peepholes = peepholes + direction * 3 * s->size;
        l->cells[direction] = cell;
    }
    return sn_cells_choose_activations(call, (int)s->directions, l->cells);
}

static void write_state(sn_call *call, int output, int64_t row, const layer *l, int state)
{
    if (call->out[output])
        sn_tensor_write_doubles(call->out[output], row * l->shape.size, l->shape.size,
                                l->states[state]);
}

static sn_status run_direction(sn_call *call, const layer *l, int64_t entry, int64_t direction,
                               int64_t length)
{
    const sn_recurrent_params *op = call->params;
    const sn_rnn_kind *kind = sn_variant(call);
    const sn_recurrent_shape *s = &l->shape;
    const int64_t state_row =
        s->is_batch_first ? entry * s->directions + direction : direction * s->batch + entry;
    for (int state = 0; state < 2; state++) {
        const sn_tensor *initial = call->in[SN_RNN_HIDDEN + state];
        for (int64_t i = 0; i < s->size; i++)
            l->states[state][i] = initial ? sn_double_at(initial, state_row * s->size + i) : 0;
    }

    sn_status status = SN_OK;
    for (int64_t done = 0; done < length && status == SN_OK; done++) {
        const int64_t step =
            op->direction == SN_REVERSE || direction == 1 ? length - 1 - done : done;
        const int64_t token = s->is_batch_first ? entry * s->steps + step : step * s->batch + entry;
        const int64_t x_row = token * s->directions + direction;
        const int64_t y_row =
            s->is_batch_first ? x_row : step * s->directions * s->batch + state_row;
        sn_tensor_read_doubles(call->in[SN_RNN_X], x_row * s->width, s->width, l->input);
        kind->step(&l->cells[direction], l->input, l->states[0], l->states[1]);
        write_state(call, OUTPUT_Y, y_row, l, 0);
        status = call->host->poll_cancel(call);
    }
    for (int state = 0; state < 2 && length > 0; state++)
        write_state(call, OUTPUT_HIDDEN + state, state_row, l, state);
    return status;
}

sn_status sn_walk_sequences(sn_call *call)
{
    layer l = { .shape = sn_recurrent_shape_of(call) };
    const sn_recurrent_shape *s = &l.shape;
    const sn_tensor *lengths = call->in[SN_RNN_LENGTHS];
    sn_status status = prepare_layer(call, &l);
    for (int i = 0; i < call->out_count; i++)
        if (call->out[i])
            sn_fill_zero(call->out[i]); /* which is what lies past the end of a sequence */

    for (int64_t entry = 0; entry < s->batch && status == SN_OK; entry++) {
        const int64_t length = lengths ? sn_int_at(lengths, entry) : s->steps;
        sn_expect_between(call, "a sequence's length", length, 0, s->steps, &status);
        for (int64_t direction = 0; direction < s->directions && status == SN_OK; direction++)
            status = run_direction(call, &l, entry, direction, length);
    }
    return status;
}

int64_t sn_walk_sequences_flops(const sn_call *call)
{
    return sn_product_flops(sn_count(call->in[SN_RNN_X]), call->in[SN_RNN_R]->dims[2]);
}
