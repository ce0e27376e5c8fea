/* One step of RNN, GRU or LSTM. walk.c runs them along the sequences. */
#ifndef SN_OPS_RECURRENT_CELL_H
#define SN_OPS_RECURRENT_CELL_H

#include "core/engine/graph/op.h"

enum { SN_MOST_ACTIVATIONS = 3 };
enum { SN_FORWARD, SN_REVERSE, SN_BIDIRECTIONAL };
enum {
    SN_RNN_X,
    SN_RNN_W,
    SN_RNN_R,
    SN_RNN_B,
    SN_RNN_LENGTHS,
    SN_RNN_HIDDEN,
    SN_RNN_MEMORY,
    SN_RNN_P,
    SN_RNN_INPUT_COUNT
};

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
} sn_rnn_activation;

/* One direction of a layer. Arrays hold `size` values for each gate, in the standard's order. */
typedef struct {
    const sn_recurrent_params *op;
    int64_t size;
    sn_rnn_activation activations[SN_MOST_ACTIVATIONS];
    sn_tensor recurrence; /* this direction's R, in float32 or float64 */
    const double *recurrence_bias, *peepholes;
    float *narrow_state;
    double *gates, *spare; /* room for all gates, and for one */
} sn_rnn_direction;

typedef struct {
    int gate_count, activation_count;
    const char *default_activations[SN_MOST_ACTIVATIONS];
    /* `input` is W x plus its bias. Updates `hidden` and, in an LSTM, `memory`. */
    void (*step)(const sn_rnn_direction *cell, const double *input, double *hidden, double *memory);
} sn_rnn_kind;

extern const sn_rnn_kind sn_rnn_cell, sn_gru_cell, sn_lstm_cell;

/* Fills in the activations of each direction's cell. */
sn_status sn_cells_choose_activations(const sn_call *call, int direction_count,
                                      sn_rnn_direction *cells);

bool sn_has_default_activations(const sn_call *call);

typedef struct {
    bool is_batch_first;
    int64_t steps, batch, directions, size;
    int64_t width; /* of all gates together */
} sn_recurrent_shape;

/* X and R must have rank 3. */
sn_recurrent_shape sn_recurrent_shape_of(const sn_call *call);

/* A walk is what remains of a layer once the inputs of all steps have been projected at once. It
 * takes all the layer's inputs, checked and in one type, but X holds W x plus its bias for each
 * direction, and W is left out. */
sn_status sn_walk_sequences_infer(sn_call *call);
sn_status sn_walk_sequences(sn_call *call);
int64_t sn_walk_sequences_flops(const sn_call *call);

#endif
