#include "core/engine/ops/window/window.h"

const sn_op *const sn_window_ops[] = {
    &sn_op_conv,
    &sn_op_conv_transpose,
    &sn_op_deform_conv,
    &sn_op_causal_conv_with_state,
    &sn_op_col2im,
    &sn_op_max_pool,
    &sn_op_average_pool,
    &sn_op_lp_pool,
    &sn_op_max_unpool,
    &sn_op_global_average_pool,
    &sn_op_global_max_pool,
    &sn_op_global_lp_pool,
    NULL,
};
