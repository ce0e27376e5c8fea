/* The operators of the ai.onnx.ml domain, which converters of scikit-learn and Core ML write.
 *
 * A map is held as a row of a tensor, with a column for each key; see sn_port. So ZipMap,
 * DictVectorizer and CastMap move no values, and the importer gives their keys to the ports. */
#ifndef SN_OPS_ML_ML_H
#define SN_OPS_ML_ML_H

#include "core/engine/graph/graph.h"

#define SN_ML_DOMAIN "ai.onnx.ml"

#define SN_ML_OPS(EACH)                                                                            \
    EACH(sn_op_array_feature_extractor), EACH(sn_op_binarizer), EACH(sn_op_imputer),               \
        EACH(sn_op_scaler), EACH(sn_op_normalizer), EACH(sn_op_feature_vectorizer),                \
        EACH(sn_op_label_encoder), EACH(sn_op_category_mapper), EACH(sn_op_one_hot_encoder),       \
        EACH(sn_op_linear_classifier), EACH(sn_op_linear_regressor), EACH(sn_op_svm_classifier),   \
        EACH(sn_op_svm_regressor), EACH(sn_op_tree_ensemble),                                      \
        EACH(sn_op_tree_ensemble_classifier), EACH(sn_op_tree_ensemble_regressor),                 \
        EACH(sn_op_zip_map), EACH(sn_op_dict_vectorizer), EACH(sn_op_cast_map)
extern const sn_op SN_ML_OPS(SN_OP_NAME);

/* The keys of a ZipMap or DictVectorizer node, borrowed from it. */
sn_tensor sn_map_keys(const sn_node *node);

/* A list attribute as a tensor that borrows from it. */
static inline sn_tensor sn_floats_tensor(sn_floats list)
{
    return (sn_tensor){ SN_FLOAT32, 1, { list.count }, (void *)list.values, NULL };
}

/* Whichever of the two lists is given. */
static inline sn_tensor sn_ints_or_strings(sn_ints ints, sn_strings strings)
{
    if (ints.count > 0)
        return (sn_tensor){ SN_INT64, 1, { ints.count }, (void *)ints.values, NULL };
    return (sn_tensor){ SN_STRING, 1, { strings.count }, (void *)strings.values, NULL };
}

/* The arguments after the table are designated initialisers of an sn_op. */
#define SN_ML_OP(op_name, params, table, ...)                                                      \
    {                                                                                              \
        .name = (op_name), .domain = SN_ML_DOMAIN, .since = 1, .attrs = (table),                   \
        .params_size = sizeof(params), __VA_ARGS__                                                 \
    }

#endif
