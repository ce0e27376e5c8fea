/* Softmax and the other operators that rescale values by statistics of their neighbours. */
#ifndef SN_OPS_NORM_NORM_H
#define SN_OPS_NORM_NORM_H

#include "core/engine/ops/support.h"

#define SN_NORM_OPS(EACH)                                                                          \
    EACH(sn_op_softmax), EACH(sn_op_log_softmax), EACH(sn_op_hardmax),                             \
        EACH(sn_op_layer_normalization), EACH(sn_op_rms_normalization),                            \
        EACH(sn_op_batch_normalization), EACH(sn_op_instance_normalization),                       \
        EACH(sn_op_group_normalization), EACH(sn_op_lp_normalization),                             \
        EACH(sn_op_mean_variance_normalization), EACH(sn_op_lrn)
extern const sn_op SN_NORM_OPS(SN_OP_NAME);

/* For a Softmax, LogSoftmax or Hardmax that has passed `infer`. Before opset 13, a lane takes in
 * every axis from `axis` on. */
int sn_softmax_axis(const sn_call *call);
sn_lanes sn_softmax_lanes(const sn_call *call);
/* In place, on one or more values. */
void sn_softmax_doubles(double *values, int64_t count);

/* The params of LayerNormalization and RMSNormalization, which work on the axes from `axis` on.
 * Scale and bias broadcast to the whole input, and expansions omit either or both. */
typedef struct {
    int64_t axis; /* may be negative */
    float epsilon;
    int64_t stash_type; /* of LayerNormalization's two further outputs */
} sn_layer_norm_params;

/* With less, a variance that is too small for float32 would show, so the tuned kernels decline. */
#define SN_LEAST_TUNED_EPSILON 0x1p-100F

#endif
