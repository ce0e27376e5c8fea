/* One step of RNN, GRU or LSTM. driver.c runs them along the sequences. */
#ifndef SN_OPS_RECURRENT_CELL_H
#define SN_OPS_RECURRENT_CELL_H

#include "core/graph/op.h"

enum { SN_MOST_ACTIVATIONS = 3 };

typedef struct {
    int direction;
    int64_t hidden_size;
    sn_strings activations;
    sn_floats activation_alpha, activation_beta;
    float clip;
    bool layout, linear_before_reset, input_forget;
} sn_recurrent_params;

typedef struct {
    double (*function)(double x, double alpha, double beta);
    double alpha, beta;
} sn_activation;

/* One direction of a layer. Arrays hold `size` values for each gate, in the standard's order. */
typedef struct {
    const sn_recurrent_params *op;
    int64_t size;
    sn_activation activations[SN_MOST_ACTIVATIONS];
    const double *recurrence, *recurrence_bias; /* R, and the second half of B */
    const double *peepholes;
    double *gates, *spare; /* room for all gates, and for one */
} sn_cell;

typedef struct {
    int gate_count, activation_count;
    const char *default_activations[SN_MOST_ACTIVATIONS];
    /* `input` is W x plus its bias. Updates `hidden` and, in an LSTM, `memory`. */
    void (*step)(const sn_cell *cell, const double *input, double *hidden, double *memory);
} sn_cell_kind;

extern const sn_cell_kind sn_rnn_cell, sn_gru_cell, sn_lstm_cell;

/* Fills in the activations of each direction's cell. */
sn_status sn_cells_choose_activations(const sn_call *call, int direction_count, sn_cell *cells);

#endif
