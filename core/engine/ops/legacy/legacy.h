/* The experimental operators that ONNX dropped in version 1.5, and that onnxruntime still runs.
 * Converters of Core ML, Keras and Caffe2 models wrote them. */
#ifndef SN_OPS_LEGACY_LEGACY_H
#define SN_OPS_LEGACY_LEGACY_H

#include "core/engine/graph/op.h"

extern const sn_op sn_op_affine, sn_op_crop, sn_op_dynamic_slice, sn_op_image_scaler,
    sn_op_parametric_softplus, sn_op_scale, sn_op_scaled_tanh;

extern const sn_op *const sn_legacy_ops[];

#endif
