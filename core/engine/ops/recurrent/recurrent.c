/* RNN, GRU and LSTM: one MatMul for the inputs of all steps, and then a walk along each sequence.
 */
#include "core/engine/ops/recurrent/recurrent.h"

#include <math.h>

#include "core/engine/ops/compose.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/recurrent/cell.h"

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

sn_recurrent_shape sn_recurrent_shape_of(const sn_call *call)
{
    const sn_recurrent_params *op = call->params;
    const sn_rnn_kind *kind = sn_variant(call);
    const int64_t *x = call->in[SN_RNN_X]->dims;
    const int64_t size = op->hidden_size ? op->hidden_size : call->in[SN_RNN_R]->dims[2];
    return (sn_recurrent_shape){
        .is_batch_first = op->layout,
        .steps = x[op->layout],
        .batch = x[!op->layout],
        .directions = op->direction == SN_BIDIRECTIONAL ? 2 : 1,
        .size = size,
        .width = kind->gate_count * sn_clamp(size, 0, INT32_MAX),
    };
}

static sn_status check_inputs(const sn_call *call)
{
    const sn_tensor *x = call->in[SN_RNN_X];
    sn_status status = sn_check_rank(call, "X", x, 3, 3);
    sn_expect_floats(call, SN_RNN_X, "X", &status);
    sn_expect_min_rank(call, SN_RNN_R, "R", 3, &status);
    if (status != SN_OK)
        return status;
    const sn_recurrent_shape s = sn_recurrent_shape_of(call);
    const sn_ints state = s.is_batch_first ? SN_DIMS(s.batch, s.directions, s.size)
                                           : SN_DIMS(s.directions, s.batch, s.size);
    sn_expect_between(call, "hidden_size", s.size, 1, INT32_MAX, &status);
    sn_expect_operand(call, SN_RNN_W, "W", SN_DIMS(s.directions, s.width, x->dims[2]), &status);
    sn_expect_operand(call, SN_RNN_R, "R", SN_DIMS(s.directions, s.width, s.size), &status);
    sn_expect_operand(call, SN_RNN_B, "B", SN_DIMS(s.directions, 2 * s.width), &status);
    sn_expect_integers(call, SN_RNN_LENGTHS, "sequence_lens", &status);
    sn_expect_shape(call, SN_RNN_LENGTHS, "sequence_lens", SN_DIMS(s.batch), &status);
    sn_expect_operand(call, SN_RNN_HIDDEN, "initial_h", state, &status);
    if (call->node->op == &sn_op_lstm) {
        sn_expect_operand(call, SN_RNN_MEMORY, "initial_c", state, &status);
        sn_expect_operand(call, SN_RNN_P, "P", SN_DIMS(s.directions, s.width / 4 * 3), &status);
    }
    return status;
}

static sn_value *project(sn_builder *builder, sn_value *const *in)
{
    const sn_recurrent_shape s = sn_recurrent_shape_of(builder->call);
    const int64_t columns = s.directions * s.width, features = builder->call->in[SN_RNN_X]->dims[2];
    sn_value *weights = sn_build_shaped(builder, in[SN_RNN_W], SN_DIMS(columns, features));
    sn_value *x =
        sn_build_binary(builder, &sn_op_mat_mul, in[SN_RNN_X], sn_build_flipped(builder, weights));
    if (!in[SN_RNN_B])
        return x;
    sn_value *bias = sn_build_part(builder, in[SN_RNN_B], 1, 0, s.width);
    return sn_build_binary(builder, &sn_op_add, x,
                           sn_build_shaped(builder, bias, SN_DIMS(columns)));
}

#define WALK_OP(op_name, cell)                                                                     \
    {                                                                                              \
        .name = (op_name), .inputs = { 1, SN_RNN_INPUT_COUNT }, .outputs = { 2, 3 },               \
        .attrs = recurrent_attrs, .params_size = sizeof(sn_recurrent_params), .variant = (cell),   \
        .infer = sn_walk_sequences_infer, .run = sn_walk_sequences,                                \
        .flops = sn_walk_sequences_flops,                                                          \
    }

const sn_op sn_op_rnn_walk = WALK_OP("RNN", &sn_rnn_cell);
const sn_op sn_op_gru_walk = WALK_OP("GRU", &sn_gru_cell);
const sn_op sn_op_lstm_walk = WALK_OP("LSTM", &sn_lstm_cell);

static const sn_op *walk_of(const sn_op *op)
{
    if (op == &sn_op_lstm)
        return &sn_op_lstm_walk;
    return op == &sn_op_gru ? &sn_op_gru_walk : &sn_op_rnn_walk;
}

static sn_status recurrent_expand(sn_builder *builder)
{
    const sn_call *call = builder->call;
    const sn_op *op = call->node->op, *walk = walk_of(op);
    const sn_type type = call->in[SN_RNN_X]->type;
    builder->status = check_inputs(call);
    if (builder->status != SN_OK)
        return builder->status;

    sn_value *in[SN_RNN_INPUT_COUNT] = { builder->in[SN_RNN_X] }, *out[3];
    for (int i = 0; i < call->in_count; i++) {
        const sn_type wide = i == SN_RNN_LENGTHS ? SN_INT64 : sn_working_type(type);
        in[i] = builder->in[i] ? sn_build_cast(builder, builder->in[i], wide) : NULL;
    }
    in[SN_RNN_X] = project(builder, in);
    in[SN_RNN_W] = NULL;
    sn_build_several(builder, walk, (sn_values){ in, SN_RNN_INPUT_COUNT }, call->node->attributes,
                     out, op->outputs.max);
    for (int i = 0; i < op->outputs.max; i++)
        sn_build_output(builder, i, sn_build_cast(builder, out[i], type));
    return builder->status;
}

#define RECURRENT_OP(op_name, most_inputs, most_outputs, cell)                                     \
    {                                                                                              \
        .name = (op_name), .since = 1, .inputs = { 3, most_inputs },                               \
        .outputs = { 0, most_outputs }, .attrs = recurrent_attrs,                                  \
        .params_size = sizeof(sn_recurrent_params), .variant = (cell), .expand = recurrent_expand, \
    }

const sn_op sn_op_rnn = RECURRENT_OP("RNN", 6, 2, &sn_rnn_cell);
const sn_op sn_op_gru = RECURRENT_OP("GRU", 6, 2, &sn_gru_cell);
const sn_op sn_op_lstm = RECURRENT_OP("LSTM", 8, 3, &sn_lstm_cell);
