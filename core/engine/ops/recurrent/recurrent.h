/* Layers that carry a state along a sequence. */
#ifndef SN_OPS_RECURRENT_RECURRENT_H
#define SN_OPS_RECURRENT_RECURRENT_H

#include "core/engine/graph/op.h"

extern const sn_op sn_op_rnn, sn_op_gru, sn_op_lstm;
/* What each expands to, after a MatMul; see cell.h. */
extern const sn_op sn_op_rnn_walk, sn_op_gru_walk, sn_op_lstm_walk;

extern const sn_op *const sn_recurrent_ops[];

#endif
