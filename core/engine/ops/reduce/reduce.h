/* Operators that combine the elements along some axes. */
#ifndef SN_OPS_REDUCE_REDUCE_H
#define SN_OPS_REDUCE_REDUCE_H

#include "core/engine/graph/graph.h"

#define SN_REDUCE_OPS(EACH)                                                                        \
    EACH(sn_op_arg_max), EACH(sn_op_arg_min), EACH(sn_op_cum_sum), EACH(sn_op_cum_prod),           \
        EACH(sn_op_log_cum_sum_exp), EACH(sn_op_reduce_sum), EACH(sn_op_reduce_mean),              \
        EACH(sn_op_reduce_sum_square), EACH(sn_op_reduce_l1), EACH(sn_op_reduce_l2),               \
        EACH(sn_op_reduce_log_sum), EACH(sn_op_reduce_log_sum_exp), EACH(sn_op_reduce_prod),       \
        EACH(sn_op_reduce_max), EACH(sn_op_reduce_min)
extern const sn_op SN_REDUCE_OPS(SN_OP_NAME);

/* For a Reduce operator that has passed `infer`: bit i is set if axis i is reduced. */
unsigned sn_reduce_axes(const sn_call *call);

/* The params of ArgMax and ArgMin. */
typedef struct {
    int64_t axis;
    bool keepdims, select_last_index;
} sn_arg_params;

/* The shape of `x` with the axes in `mask` set to 1 or, without `keepdims`, left out. */
sn_tensor sn_reduced_shape(const sn_tensor *x, unsigned mask, bool keepdims);

#endif
