/* What RNN, GRU and LSTM share: their inputs and outputs, and the walk along each sequence. */
#include <math.h>

#include "core/ops/doubles.h"
#include "core/ops/expect.h"
#include "core/ops/recurrent/cell.h"
#include "core/ops/recurrent/recurrent.h"

enum { INPUT_X, INPUT_W, INPUT_R, INPUT_B, INPUT_LENGTHS, INPUT_HIDDEN, INPUT_MEMORY, INPUT_P };
enum { OUTPUT_Y, OUTPUT_HIDDEN, OUTPUT_MEMORY };
enum { FORWARD, REVERSE, BIDIRECTIONAL };

static const char *const directions[] = { "forward", "reverse", "bidirectional", NULL };

static const sn_attr recurrent_attrs[] = {
    SN_ATTR_CHOICE(sn_recurrent_params, direction, directions),
    SN_ATTR_INT(sn_recurrent_params, hidden_size, 0),
    SN_ATTR(sn_recurrent_params, activations, STRINGS),
    SN_ATTR(sn_recurrent_params, activation_alpha, FLOATS),
    SN_ATTR(sn_recurrent_params, activation_beta, FLOATS),
    SN_ATTR_FLOAT(sn_recurrent_params, clip, INFINITY),
    SN_ATTR_BOOL(sn_recurrent_params, layout, false),
    SN_ATTR_BOOL(sn_recurrent_params, linear_before_reset, false),
    SN_ATTR_BOOL(sn_recurrent_params, input_forget, false),
    { 0 },
};

typedef struct {
    bool is_batch_first;
    int64_t steps, batch, features, directions, size;
    int64_t width; /* of all gates together */
} layer_shape;

static layer_shape shape_of(const sn_call *call)
{
    const sn_recurrent_params *op = call->params;
    const sn_cell_kind *kind = sn_variant(call);
    const int64_t *x = call->in[INPUT_X]->dims;
    const int64_t size = op->hidden_size ? op->hidden_size : call->in[INPUT_R]->dims[2];
    return (layer_shape){
        .is_batch_first = op->layout,
        .steps = x[op->layout],
        .batch = x[!op->layout],
        .features = x[2],
        .directions = op->direction == BIDIRECTIONAL ? 2 : 1,
        .size = size,
        .width = kind->gate_count * sn_clamp(size, 0, INT32_MAX),
    };
}

static sn_status recurrent_infer(sn_call *call)
{
    const sn_type type = call->in[INPUT_X]->type;
    sn_status status = sn_check_rank(call, "X", call->in[INPUT_X], 3, 3);
    sn_expect_floats(call, INPUT_X, "X", &status);
    sn_expect_min_rank(call, INPUT_R, "R", 3, &status);
    if (status != SN_OK)
        return status;
    const layer_shape s = shape_of(call);
    const sn_ints state = s.is_batch_first ? SN_DIMS(s.batch, s.directions, s.size)
                                           : SN_DIMS(s.directions, s.batch, s.size);
    const sn_ints y = s.is_batch_first ? SN_DIMS(s.batch, s.steps, s.directions, s.size)
                                       : SN_DIMS(s.steps, s.directions, s.batch, s.size);
    sn_expect_between(call, "hidden_size", s.size, 1, INT32_MAX, &status);
    sn_expect_operand(call, INPUT_W, "W", SN_DIMS(s.directions, s.width, s.features), &status);
    sn_expect_operand(call, INPUT_R, "R", SN_DIMS(s.directions, s.width, s.size), &status);
    sn_expect_operand(call, INPUT_B, "B", SN_DIMS(s.directions, 2 * s.width), &status);
    sn_expect_integers(call, INPUT_LENGTHS, "sequence_lens", &status);
    sn_expect_shape(call, INPUT_LENGTHS, "sequence_lens", SN_DIMS(s.batch), &status);
    sn_expect_operand(call, INPUT_HIDDEN, "initial_h", state, &status);
    if (call->node->op == &sn_op_lstm) {
        sn_expect_operand(call, INPUT_MEMORY, "initial_c", state, &status);
        sn_expect_operand(call, INPUT_P, "P", SN_DIMS(s.directions, s.width / 4 * 3), &status);
    }
    for (int i = 0; i < call->out_count && status == SN_OK; i++) {
        const sn_ints dims = i == OUTPUT_Y ? y : state;
        status = sn_output_shape(call, i, type, (int)dims.count, dims.values);
    }
    return status;
}

typedef struct {
    layer_shape shape;
    sn_cell cells[2];
    const double *weights, *biases;
    double *sequence, *inputs; /* [steps][features] and [steps][width] of one batch entry */
    double *states[2];         /* hidden, then memory */
} layer;

static const sn_tensor *input_or_null(const sn_call *call, int index)
{
    return index < call->in_count ? call->in[index] : NULL;
}

static sn_status prepare_layer(sn_call *call, layer *l)
{
    const layer_shape *s = &l->shape;
    const int64_t peephole_count = 3 * s->size;
    const double *recurrence = sn_widen_doubles(call, call->in[INPUT_R]);
    const double *peepholes =
        sn_doubles_or(call, input_or_null(call, INPUT_P), s->directions * peephole_count, 0);
    double *room = sn_doubles(call, 1, s->width + 3 * s->size);
    l->weights = sn_widen_doubles(call, call->in[INPUT_W]);
    l->biases = sn_doubles_or(call, call->in[INPUT_B], s->directions * 2 * s->width, 0);
    l->sequence = sn_doubles(call, s->steps, s->features);
    l->inputs = sn_doubles(call, s->steps, s->width);
    if (!recurrence || !peepholes || !room || !l->weights || !l->biases || !l->sequence ||
        !l->inputs)
        return SN_NO_MEMORY;
    l->states[0] = room;
    l->states[1] = room + s->size;
    for (int64_t direction = 0; direction < s->directions; direction++)
        l->cells[direction] = (sn_cell){
            .op = call->params,
            .size = s->size,
            .recurrence = recurrence + direction * s->width * s->size,
            .recurrence_bias = l->biases + (2 * direction + 1) * s->width,
            .peepholes = peepholes + direction * peephole_count,
            .spare = room + 2 * s->size,
            .gates = room + 3 * s->size,
        };
    return sn_cells_choose_activations(call, (int)s->directions, l->cells);
}

/* The part of every step that does not depend on the state, as one matrix product. */
static void project_inputs(const layer *l, int64_t direction, int64_t length)
{
    const layer_shape *s = &l->shape;
    const double *bias = l->biases + 2 * direction * s->width;
    sn_dot_rows((sn_rows){ l->sequence, length },
                (sn_rows){ l->weights + direction * s->width * s->features, s->width }, s->features,
                l->inputs);
    for (int64_t step = 0; step < length; step++)
        for (int64_t i = 0; i < s->width; i++)
            l->inputs[step * s->width + i] += bias[i];
}

static void write_state(sn_call *call, int output, int64_t row, const layer *l, int state)
{
    if (output < call->out_count && call->out[output])
        sn_tensor_write_doubles(call->out[output], row * l->shape.size, l->shape.size,
                                l->states[state]);
}

static sn_status run_direction(sn_call *call, const layer *l, int64_t entry, int64_t direction,
                               int64_t length)
{
    const sn_recurrent_params *op = call->params;
    const sn_cell_kind *kind = sn_variant(call);
    const layer_shape *s = &l->shape;
    const int64_t state_row =
        s->is_batch_first ? entry * s->directions + direction : direction * s->batch + entry;
    for (int state = 0; state < 2; state++) {
        const sn_tensor *initial = input_or_null(call, INPUT_HIDDEN + state);
        for (int64_t i = 0; i < s->size; i++)
            l->states[state][i] = initial ? sn_double_at(initial, state_row * s->size + i) : 0;
    }
    project_inputs(l, direction, length);

    sn_status status = SN_OK;
    for (int64_t done = 0; done < length && status == SN_OK; done++) {
        const int64_t step = op->direction == REVERSE || direction == 1 ? length - 1 - done : done;
        kind->step(&l->cells[direction], l->inputs + step * s->width, l->states[0], l->states[1]);
        const int64_t row = s->is_batch_first
                                ? (entry * s->steps + step) * s->directions + direction
                                : step * s->directions * s->batch + state_row;
        write_state(call, OUTPUT_Y, row, l, 0);
        status = call->host->check_in(call);
    }
    for (int state = 0; state < 2 && length > 0; state++)
        write_state(call, OUTPUT_HIDDEN + state, state_row, l, state);
    return status;
}

static sn_status recurrent_run(sn_call *call)
{
    layer l = { .shape = shape_of(call) };
    const layer_shape *s = &l.shape;
    const sn_tensor *lengths = call->in[INPUT_LENGTHS];
    sn_status status = prepare_layer(call, &l);
    for (int i = 0; i < call->out_count; i++)
        if (call->out[i])
            sn_fill_zero(call->out[i]); /* which is what lies past the end of a sequence */

    for (int64_t entry = 0; entry < s->batch && status == SN_OK; entry++) {
        const int64_t length = lengths ? sn_int_at(lengths, entry) : s->steps;
        sn_expect_between(call, "a sequence's length", length, 0, s->steps, &status);
        for (int64_t step = 0; step < length && status == SN_OK; step++) {
            const int64_t row =
                s->is_batch_first ? entry * s->steps + step : step * s->batch + entry;
            sn_tensor_read_doubles(call->in[INPUT_X], row * s->features, s->features,
                                   l.sequence + step * s->features);
        }
        for (int64_t direction = 0; direction < s->directions && status == SN_OK; direction++)
            status = run_direction(call, &l, entry, direction, length);
    }
    return status;
}

static int64_t recurrent_flops(const sn_call *call)
{
    const int64_t weights = sn_count(call->in[INPUT_W]) + sn_count(call->in[INPUT_R]);
    int64_t flops = 0;
    const bool fits =
        sn_checked_multiply(2 * sn_count_between(call->in[INPUT_X], 0, 2), weights, &flops);
    return fits ? flops : 0;
}

#define RECURRENT_OP(op_name, most_inputs, most_outputs, cell)                                     \
    {                                                                                              \
        .name = (op_name), .since = 1, .inputs = { 3, most_inputs },                               \
        .outputs = { 0, most_outputs }, .attrs = recurrent_attrs,                                  \
        .params_size = sizeof(sn_recurrent_params), .variant = (cell), .infer = recurrent_infer,   \
        .run = recurrent_run, .flops = recurrent_flops,                                            \
    }

const sn_op sn_op_rnn = RECURRENT_OP("RNN", 6, 2, &sn_rnn_cell);
const sn_op sn_op_gru = RECURRENT_OP("GRU", 6, 2, &sn_gru_cell);
const sn_op sn_op_lstm = RECURRENT_OP("LSTM", 8, 3, &sn_lstm_cell);

const sn_op *const sn_recurrent_ops[] = { &sn_op_rnn, &sn_op_gru, &sn_op_lstm, NULL };
