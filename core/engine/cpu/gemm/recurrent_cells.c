#include "core/engine/cpu/gemm/recurrent_cells.h"

#include <math.h>

#define TERM(code, a, b, c)                                                                        \
    {                                                                                              \
        SN_TERM_##code, { a, b, c }, -INFINITY, INFINITY                                           \
    }
#define UNARY(code, a) TERM(code, a, a, a)
#define BINARY(code, a, b) TERM(code, a, b, a)
/* A gate before its activation. */
#define GATE(gate) BINARY(ADD, SN_CELL_PROJECTED + (gate), SN_CELL_RECALLED + (gate))
/* The result of an earlier term, counted from 0. */
#define RESULT(term) (SN_FORMULA_INPUTS + (term))

enum { UPDATE, RESET, CANDIDATE, GRU_GATES };
enum { INPUT, OUTPUT, FORGET, CELL, LSTM_GATES };

static const sn_cell_stages rnn = {
    .stage_count = 1,
    .stages[0] = {
        .first_gate = 0,
        .end_gate = 1,
        .source = SN_CELL_HIDDEN,
        .result = SN_CELL_HIDDEN,
        .formula = { SN_CELL_OPERANDS, 2, {
            GATE(0),
            UNARY(TANH, RESULT(0)),
        } },
    },
};

/* Both GRUs end with h = candidate + update * (h - candidate). */
static const sn_cell_stages gru_resetting_early = {
    .stage_count = 2,
    .stages[0] = {
        .first_gate = UPDATE,
        .end_gate = CANDIDATE,
        .source = SN_CELL_HIDDEN,
        .result = SN_CELL_MEMORY,
        .formula = { SN_CELL_OPERANDS, 3, {
            GATE(RESET),
            UNARY(SIGMOID, RESULT(0)),
            BINARY(MULTIPLY, RESULT(1), SN_CELL_HIDDEN),
        } },
    },
    .stages[1] = {
        .first_gate = CANDIDATE,
        .end_gate = GRU_GATES,
        .source = SN_CELL_MEMORY,
        .result = SN_CELL_HIDDEN,
        .formula = { SN_CELL_OPERANDS, 6, {
            GATE(UPDATE),
            UNARY(SIGMOID, RESULT(0)),
            GATE(CANDIDATE),
            UNARY(TANH, RESULT(2)),
            BINARY(SUBTRACT, SN_CELL_HIDDEN, RESULT(3)),
            TERM(MULTIPLY_ADD, RESULT(1), RESULT(4), RESULT(3)),
        } },
    },
};

static const sn_cell_stages gru_resetting_late = {
    .stage_count = 1,
    .stages[0] = {
        .first_gate = UPDATE,
        .end_gate = GRU_GATES,
        .source = SN_CELL_HIDDEN,
        .result = SN_CELL_HIDDEN,
        .formula = { SN_CELL_OPERANDS, 8, {
            GATE(UPDATE),
            UNARY(SIGMOID, RESULT(0)),
            GATE(RESET),
            UNARY(SIGMOID, RESULT(2)),
            TERM(MULTIPLY_ADD, RESULT(3), SN_CELL_RECALLED + CANDIDATE,
                 SN_CELL_PROJECTED + CANDIDATE),
            UNARY(TANH, RESULT(4)),
            BINARY(SUBTRACT, SN_CELL_HIDDEN, RESULT(5)),
            TERM(MULTIPLY_ADD, RESULT(1), RESULT(6), RESULT(5)),
        } },
    },
};

static const sn_cell_stages lstm = {
    .stage_count = 2,
    .stages[0] = {
        .first_gate = INPUT,
        .end_gate = LSTM_GATES,
        .source = SN_CELL_HIDDEN,
        .result = SN_CELL_MEMORY,
        .formula = { SN_CELL_OPERANDS, 8, {
            GATE(INPUT),
            UNARY(SIGMOID, RESULT(0)),
            GATE(CELL),
            UNARY(TANH, RESULT(2)),
            BINARY(MULTIPLY, RESULT(1), RESULT(3)),
            GATE(FORGET),
            UNARY(SIGMOID, RESULT(5)),
            TERM(MULTIPLY_ADD, RESULT(6), SN_CELL_MEMORY, RESULT(4)),
        } },
    },
    .stages[1] = {
        .result = SN_CELL_HIDDEN,
        .formula = { SN_CELL_OPERANDS, 4, {
            GATE(OUTPUT),
            UNARY(SIGMOID, RESULT(0)),
            UNARY(TANH, SN_CELL_MEMORY),
            BINARY(MULTIPLY, RESULT(1), RESULT(2)),
        } },
    },
};

const sn_cell_stages *sn_cell_stages_for(int64_t gate_count, bool linear_before_reset)
{
    if (gate_count == GRU_GATES)
        return linear_before_reset ? &gru_resetting_late : &gru_resetting_early;
    return gate_count == LSTM_GATES ? &lstm : &rnn;
}
