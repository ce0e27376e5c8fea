/* Layers that carry a state along a sequence. */
#ifndef SN_OPS_RECURRENT_RECURRENT_H
#define SN_OPS_RECURRENT_RECURRENT_H

#include "core/engine/graph/op.h"

#define SN_RECURRENT_OPS(EACH) EACH(sn_op_rnn), EACH(sn_op_gru), EACH(sn_op_lstm)
extern const sn_op SN_RECURRENT_OPS(SN_OP_NAME);
/* What each expands to, after a MatMul; see cell.h. */
extern const sn_op sn_op_rnn_walk, sn_op_gru_walk, sn_op_lstm_walk;

#endif
