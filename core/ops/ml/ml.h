/* The operators of the ai.onnx.ml domain that ONNX's test suite covers. */
#ifndef SN_OPS_ML_ML_H
#define SN_OPS_ML_ML_H

#include "core/graph/graph.h"

#define SN_ML_DOMAIN "ai.onnx.ml"

extern const sn_op sn_op_array_feature_extractor, sn_op_binarizer, sn_op_label_encoder,
    sn_op_tree_ensemble;

extern const sn_op *const sn_ml_ops[];

#endif
