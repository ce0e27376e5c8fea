/* Classification losses. */
#ifndef SN_OPS_LOSS_LOSS_H
#define SN_OPS_LOSS_LOSS_H

#include "core/engine/graph/op.h"

#define SN_LOSS_OPS(EACH)                                                                          \
    EACH(sn_op_negative_log_likelihood_loss), EACH(sn_op_softmax_cross_entropy_loss)
extern const sn_op SN_LOSS_OPS(SN_OP_NAME);

#endif
