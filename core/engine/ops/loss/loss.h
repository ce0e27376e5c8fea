/* Classification losses. */
#ifndef SN_OPS_LOSS_LOSS_H
#define SN_OPS_LOSS_LOSS_H

#include "core/engine/graph/op.h"

extern const sn_op sn_op_negative_log_likelihood_loss, sn_op_softmax_cross_entropy_loss;

extern const sn_op *const sn_loss_ops[];

#endif
