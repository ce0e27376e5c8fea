#include "core/ops/ml/ml.h"

const sn_op *const sn_ml_ops[] = {
    &sn_op_array_feature_extractor,
    &sn_op_binarizer,
    &sn_op_label_encoder,
    &sn_op_tree_ensemble,
    NULL,
};
