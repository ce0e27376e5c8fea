/* One step in time of an RNN, a GRU or an LSTM, as products and formulas. */
#ifndef SN_CPU_RECURRENT_CELLS_H
#define SN_CPU_RECURRENT_CELLS_H

#include "core/engine/kernels/formula.h"

enum { SN_MOST_GATES = 4, SN_MOST_STAGES = 2 };

/* The inputs of every stage's formula. Gates come in the standard's order. */
enum {
    SN_CELL_HIDDEN,
    SN_CELL_MEMORY,                                       /* a GRU keeps a spare value here */
    SN_CELL_PROJECTED,                                    /* W x and its bias, for each gate */
    SN_CELL_RECALLED = SN_CELL_PROJECTED + SN_MOST_GATES, /* R h and its bias, for each gate */
    SN_CELL_OPERANDS = SN_CELL_RECALLED + SN_MOST_GATES,
};

/* Recalls some gates from the operand `source`, and then sets the operand `result`. */
typedef struct {
    int first_gate, end_gate, source, result;
    sn_formula formula;
} sn_cell_stage;

typedef struct {
    int stage_count;
    sn_cell_stage stages[SN_MOST_STAGES];
} sn_cell_stages;

/* An RNN has one gate, a GRU three and an LSTM four. */
const sn_cell_stages *sn_cell_stages_for(int64_t gate_count, bool linear_before_reset);

#endif
