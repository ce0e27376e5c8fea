/* Operators that combine the elements along some axes. */
#ifndef SN_OPS_REDUCE_REDUCE_H
#define SN_OPS_REDUCE_REDUCE_H

#include "core/engine/graph/graph.h"

extern const sn_op sn_op_arg_max, sn_op_arg_min;
extern const sn_op sn_op_cum_sum, sn_op_cum_prod, sn_op_log_cum_sum_exp;
extern const sn_op sn_op_reduce_sum, sn_op_reduce_mean, sn_op_reduce_sum_square, sn_op_reduce_l1,
    sn_op_reduce_l2, sn_op_reduce_log_sum, sn_op_reduce_log_sum_exp, sn_op_reduce_prod,
    sn_op_reduce_max, sn_op_reduce_min;

extern const sn_op *const sn_reduce_ops[];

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
