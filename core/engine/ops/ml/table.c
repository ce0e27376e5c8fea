#include "core/engine/ops/ml/ml.h"

const sn_op *const sn_ml_ops[] = {
    &sn_op_array_feature_extractor,
    &sn_op_binarizer,
    &sn_op_cast_map,
    &sn_op_category_mapper,
    &sn_op_dict_vectorizer,
    &sn_op_feature_vectorizer,
    &sn_op_imputer,
    &sn_op_label_encoder,
    &sn_op_linear_classifier,
    &sn_op_linear_regressor,
    &sn_op_normalizer,
    &sn_op_one_hot_encoder,
    &sn_op_scaler,
    &sn_op_svm_classifier,
    &sn_op_svm_regressor,
    &sn_op_tree_ensemble,
    &sn_op_tree_ensemble_classifier,
    &sn_op_tree_ensemble_regressor,
    &sn_op_zip_map,
    NULL,
};
