#include "core/engine/ops/norm/norm.h"

const sn_op *const sn_norm_ops[] = {
    &sn_op_softmax,
    &sn_op_log_softmax,
    &sn_op_hardmax,
    &sn_op_layer_normalization,
    &sn_op_rms_normalization,
    &sn_op_batch_normalization,
    &sn_op_instance_normalization,
    &sn_op_group_normalization,
    &sn_op_lp_normalization,
    &sn_op_mean_variance_normalization,
    &sn_op_lrn,
    NULL,
};
