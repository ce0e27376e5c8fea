/* The experimental operators that ONNX dropped in version 1.5, and that onnxruntime still runs.
 * Converters of Core ML, Keras and Caffe2 models wrote them. */
#ifndef SN_OPS_LEGACY_LEGACY_H
#define SN_OPS_LEGACY_LEGACY_H

#include "core/engine/graph/op.h"

#define SN_LEGACY_OPS(EACH)                                                                        \
    EACH(sn_op_affine), EACH(sn_op_crop), EACH(sn_op_dynamic_slice), EACH(sn_op_image_scaler),     \
        EACH(sn_op_parametric_softplus), EACH(sn_op_scale), EACH(sn_op_scaled_tanh)
extern const sn_op SN_LEGACY_OPS(SN_OP_NAME);

#endif
