#include "core/engine/ops/reduce/reduce.h"

const sn_op *const sn_reduce_ops[] = {
    &sn_op_arg_max,
    &sn_op_arg_min,
    &sn_op_cum_prod,
    &sn_op_cum_sum,
    &sn_op_log_cum_sum_exp,
    &sn_op_reduce_l1,
    &sn_op_reduce_l2,
    &sn_op_reduce_log_sum,
    &sn_op_reduce_log_sum_exp,
    &sn_op_reduce_max,
    &sn_op_reduce_mean,
    &sn_op_reduce_min,
    &sn_op_reduce_prod,
    &sn_op_reduce_sum,
    &sn_op_reduce_sum_square,
    NULL,
};
