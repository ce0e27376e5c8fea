/* The attributes that each operator has in each opset. Any other could change a node's meaning in
 * a way that sennet cannot know, so it is refused. tests/conformance/test_attribute_names.py holds
 * these tables to the schemas of onnx and onnxruntime. */
#include "formats/onnx/schemas.h"

#include <limits.h>
#include <string.h>

#include "core/base/numbers.h"

enum { LATEST = INT_MAX, LAST_OPSET_WITH_CONSUMED_INPUTS = 5 };

/* An operator's rows are next to each other. */
struct sn_schema_row {
    const char *op;
    int first_opset, last_opset;
    const char *attributes; /* with spaces between them */
};

static const sn_schema_row standard_rows[] = {
    { "Add", 1, 6, "axis broadcast" },
    { "Affine", 1, LATEST, "alpha beta" },
    { "AffineGrid", 1, LATEST, "align_corners" },
    { "And", 1, 6, "axis broadcast" },
    { "ArgMax", 1, LATEST, "axis keepdims" },
    { "ArgMax", 12, LATEST, "select_last_index" },
    { "ArgMin", 1, LATEST, "axis keepdims" },
    { "ArgMin", 12, LATEST, "select_last_index" },
    { "Attention", 1, LATEST,
      "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision" },
    { "Attention", 25, LATEST, "left_window_size right_window_size" },
    { "AveragePool", 1, LATEST, "auto_pad kernel_shape pads strides" },
    { "AveragePool", 7, LATEST, "count_include_pad" },
    { "AveragePool", 10, LATEST, "ceil_mode" },
    { "AveragePool", 19, LATEST, "dilations" },
    { "BatchNormalization", 1, LATEST, "epsilon momentum" },
    { "BatchNormalization", 1, 8, "spatial" },
    { "BatchNormalization", 1, 6, "is_test" },
    { "BatchNormalization", 14, LATEST, "training_mode" },
    { "Bernoulli", 1, LATEST, "dtype seed" },
    { "BitCast", 1, LATEST, "to" },
    { "BitShift", 1, LATEST, "direction" },
    { "BlackmanWindow", 1, LATEST, "output_datatype periodic" },
    { "Cast", 1, LATEST, "to" },
    { "Cast", 19, LATEST, "saturate" },
    { "Cast", 24, LATEST, "round_mode" },
    { "CastLike", 19, LATEST, "saturate" },
    { "CastLike", 24, LATEST, "round_mode" },
    { "CausalConvWithState", 1, LATEST, "activation" },
    { "CausalConvWithState", 29, LATEST, "dilation" },
    { "Celu", 1, LATEST, "alpha" },
    { "CenterCropPad", 1, LATEST, "axes" },
    { "Clip", 1, 10, "max min" },
    { "Col2Im", 1, LATEST, "dilations pads strides" },
    { "Compress", 1, LATEST, "axis" },
    { "Concat", 1, LATEST, "axis" },
    { "ConcatFromSequence", 1, LATEST, "axis new_axis" },
    { "Constant", 1, LATEST, "value" },
    { "Constant", 11, LATEST, "sparse_value" },
    { "Constant", 12, LATEST,
      "value_float value_floats value_int value_ints value_string value_strings" },
    { "ConstantOfShape", 1, LATEST, "value" },
    { "Conv", 1, LATEST, "auto_pad dilations group kernel_shape pads strides" },
    { "ConvInteger", 1, LATEST, "auto_pad dilations group kernel_shape pads strides" },
    { "ConvTranspose", 1, LATEST,
      "auto_pad dilations group kernel_shape output_padding output_shape pads strides" },
    { "Crop", 1, LATEST, "border scale" },
    { "CumProd", 1, LATEST, "exclusive reverse" },
    { "CumSum", 1, LATEST, "exclusive reverse" },
    { "DFT", 1, LATEST, "inverse onesided" },
    { "DFT", 1, 19, "axis" },
    { "DeformConv", 1, LATEST, "dilations group kernel_shape offset_group pads strides" },
    { "DepthToSpace", 1, LATEST, "blocksize" },
    { "DepthToSpace", 11, LATEST, "mode" },
    { "DequantizeLinear", 13, LATEST, "axis" },
    { "DequantizeLinear", 21, LATEST, "block_size" },
    { "DequantizeLinear", 23, LATEST, "output_dtype" },
    { "DequantizePacked", 1, LATEST, "format output_dtype shape" },
    { "Div", 1, 6, "axis broadcast" },
    { "Dropout", 1, 11, "ratio" },
    { "Dropout", 1, 6, "is_test" },
    { "Dropout", 12, LATEST, "seed" },
    { "Einsum", 1, LATEST, "equation" },
    { "Elu", 1, LATEST, "alpha" },
    { "Equal", 1, 6, "axis broadcast" },
    { "EyeLike", 1, LATEST, "dtype k" },
    { "Flatten", 1, LATEST, "axis" },
    { "GRU", 1, LATEST, "activation_alpha activation_beta activations clip direction hidden_size" },
    { "GRU", 1, 6, "output_sequence" },
    { "GRU", 3, LATEST, "linear_before_reset" },
    { "GRU", 14, LATEST, "layout" },
    { "Gather", 1, LATEST, "axis" },
    { "GatherElements", 1, LATEST, "axis" },
    { "GatherND", 12, LATEST, "batch_dims" },
    { "GeGLU", 1, LATEST, "approximate" },
    { "Gelu", 1, LATEST, "approximate" },
    { "Gemm", 1, LATEST, "alpha beta transA transB" },
    { "Gemm", 1, 6, "broadcast" },
    { "GlobalLpPool", 1, LATEST, "p" },
    { "Greater", 1, 6, "axis broadcast" },
    { "GridSample", 1, LATEST, "align_corners mode padding_mode" },
    { "GroupNormalization", 1, LATEST, "epsilon num_groups" },
    { "GroupNormalization", 21, LATEST, "stash_type" },
    { "GroupedMatMul", 1, LATEST, "transB" },
    { "HammingWindow", 1, LATEST, "output_datatype periodic" },
    { "HammingWindow", 29, LATEST, "alpha beta" },
    { "HannWindow", 1, LATEST, "output_datatype periodic" },
    { "HardSigmoid", 1, LATEST, "alpha beta" },
    { "Hardmax", 1, LATEST, "axis" },
    { "If", 1, LATEST, "else_branch then_branch" },
    { "ImageDecoder", 1, LATEST, "pixel_format" },
    { "ImageScaler", 1, LATEST, "bias scale" },
    { "InstanceNormalization", 1, LATEST, "epsilon" },
    { "IsInf", 1, LATEST, "detect_negative detect_positive" },
    { "LRN", 1, LATEST, "alpha beta bias size" },
    { "LSTM", 1, LATEST,
      "activation_alpha activation_beta activations clip direction hidden_size input_forget" },
    { "LSTM", 1, 6, "output_sequence" },
    { "LSTM", 14, LATEST, "layout" },
    { "LayerNormalization", 1, LATEST, "axis epsilon stash_type" },
    { "LeakyRelu", 1, LATEST, "alpha" },
    { "Less", 1, 6, "axis broadcast" },
    { "LinearAttention", 1, LATEST, "chunk_size kv_num_heads q_num_heads scale update_rule" },
    { "LinearAttention", 29, LATEST, "v_num_heads" },
    { "LogCumSumExp", 1, LATEST, "axis" },
    { "LogSoftmax", 1, LATEST, "axis" },
    { "Loop", 1, LATEST, "body" },
    { "LpNormalization", 1, LATEST, "axis p" },
    { "LpPool", 1, LATEST, "auto_pad kernel_shape p pads strides" },
    { "LpPool", 18, LATEST, "ceil_mode dilations" },
    { "MaxPool", 1, LATEST, "auto_pad kernel_shape pads strides" },
    { "MaxPool", 8, LATEST, "storage_order" },
    { "MaxPool", 10, LATEST, "ceil_mode dilations" },
    { "MaxRoiPool", 1, LATEST, "pooled_shape spatial_scale" },
    { "MaxUnpool", 1, LATEST, "kernel_shape pads strides" },
    { "MeanVarianceNormalization", 1, 8, "across_channels normalize_variance" },
    { "MeanVarianceNormalization", 9, LATEST, "axes" },
    { "MeanVarianceNormalization", 29, LATEST, "epsilon" },
    { "MelWeightMatrix", 1, LATEST, "output_datatype" },
    { "Mod", 1, LATEST, "fmod" },
    { "Mul", 1, 6, "axis broadcast" },
    { "Multinomial", 1, LATEST, "dtype sample_size seed" },
    { "NegativeLogLikelihoodLoss", 1, LATEST, "ignore_index reduction" },
    { "NonMaxSuppression", 1, LATEST, "center_point_box" },
    { "OneHot", 1, LATEST, "axis" },
    { "Optional", 1, LATEST, "type" },
    { "Or", 1, 6, "axis broadcast" },
    { "Pack", 1, LATEST, "axis bits group_size output_type radix" },
    { "Pad", 1, LATEST, "mode" },
    { "Pad", 1, 10, "value" },
    { "Pad", 1, 1, "paddings" },
    { "Pad", 2, 10, "pads" },
    { "ParametricSoftplus", 1, LATEST, "alpha beta" },
    { "Pow", 1, 6, "axis broadcast" },
    { "QLinearConv", 1, LATEST, "auto_pad dilations group kernel_shape pads strides" },
    { "QuantizeLinear", 13, LATEST, "axis" },
    { "QuantizeLinear", 19, LATEST, "saturate" },
    { "QuantizeLinear", 21, LATEST, "block_size output_dtype" },
    { "QuantizeLinear", 23, LATEST, "precision" },
    { "RMSNormalization", 1, LATEST, "axis epsilon stash_type" },
    { "RNN", 1, LATEST, "activation_alpha activation_beta activations clip direction hidden_size" },
    { "RNN", 1, 6, "output_sequence" },
    { "RNN", 14, LATEST, "layout" },
    { "RandomNormal", 1, LATEST, "dtype mean scale seed shape" },
    { "RandomNormalLike", 1, LATEST, "dtype mean scale seed" },
    { "RandomUniform", 1, LATEST, "dtype high low seed shape" },
    { "RandomUniformLike", 1, LATEST, "dtype high low seed" },
    { "Range", 27, LATEST, "stash_type" },
    { "ReduceL1", 1, LATEST, "keepdims" },
    { "ReduceL1", 1, 17, "axes" },
    { "ReduceL1", 18, LATEST, "noop_with_empty_axes" },
    { "ReduceL2", 1, LATEST, "keepdims" },
    { "ReduceL2", 1, 17, "axes" },
    { "ReduceL2", 18, LATEST, "noop_with_empty_axes" },
    { "ReduceLogSum", 1, LATEST, "keepdims" },
    { "ReduceLogSum", 1, 17, "axes" },
    { "ReduceLogSum", 18, LATEST, "noop_with_empty_axes" },
    { "ReduceLogSumExp", 1, LATEST, "keepdims" },
    { "ReduceLogSumExp", 1, 17, "axes" },
    { "ReduceLogSumExp", 18, LATEST, "noop_with_empty_axes" },
    { "ReduceMax", 1, LATEST, "keepdims" },
    { "ReduceMax", 1, 17, "axes" },
    { "ReduceMax", 18, LATEST, "noop_with_empty_axes" },
    { "ReduceMean", 1, LATEST, "keepdims" },
    { "ReduceMean", 1, 17, "axes" },
    { "ReduceMean", 18, LATEST, "noop_with_empty_axes" },
    { "ReduceMin", 1, LATEST, "keepdims" },
    { "ReduceMin", 1, 17, "axes" },
    { "ReduceMin", 18, LATEST, "noop_with_empty_axes" },
    { "ReduceProd", 1, LATEST, "keepdims" },
    { "ReduceProd", 1, 17, "axes" },
    { "ReduceProd", 18, LATEST, "noop_with_empty_axes" },
    { "ReduceSum", 1, LATEST, "keepdims" },
    { "ReduceSum", 1, 12, "axes" },
    { "ReduceSum", 13, LATEST, "noop_with_empty_axes" },
    { "ReduceSumSquare", 1, LATEST, "keepdims" },
    { "ReduceSumSquare", 1, 17, "axes" },
    { "ReduceSumSquare", 18, LATEST, "noop_with_empty_axes" },
    { "RegexFullMatch", 1, LATEST, "pattern" },
    { "Reshape", 1, 4, "shape" },
    { "Reshape", 14, LATEST, "allowzero" },
    { "Resize", 1, LATEST, "mode" },
    { "Resize", 11, LATEST,
      "coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
      "nearest_mode" },
    { "Resize", 18, LATEST, "antialias axes keep_aspect_ratio_policy" },
    { "ReverseSequence", 1, LATEST, "batch_axis time_axis" },
    { "RoiAlign", 1, LATEST, "mode output_height output_width sampling_ratio spatial_scale" },
    { "RoiAlign", 16, LATEST, "coordinate_transformation_mode" },
    { "RotaryEmbedding", 1, LATEST, "interleaved num_heads rotary_embedding_dim" },
    { "STFT", 1, LATEST, "onesided" },
    { "Scale", 1, LATEST, "scale" },
    { "ScaledTanh", 1, LATEST, "alpha beta" },
    { "Scan", 1, LATEST, "body num_scan_inputs" },
    { "Scan", 1, 8, "directions" },
    { "Scan", 9, LATEST,
      "scan_input_axes scan_input_directions scan_output_axes scan_output_directions" },
    { "Scatter", 1, LATEST, "axis" },
    { "ScatterElements", 1, LATEST, "axis" },
    { "ScatterElements", 16, LATEST, "reduction" },
    { "ScatterND", 16, LATEST, "reduction" },
    { "Selu", 1, LATEST, "alpha gamma" },
    { "SequenceEmpty", 1, LATEST, "dtype" },
    { "SequenceMap", 1, LATEST, "body" },
    { "Shape", 15, LATEST, "end start" },
    { "Shrink", 1, LATEST, "bias lambd" },
    { "SimplifiedLayerNormalization", 1, LATEST, "axis epsilon stash_type" },
    { "Slice", 1, 9, "axes ends starts" },
    { "Softmax", 1, LATEST, "axis" },
    { "SoftmaxCrossEntropyLoss", 1, LATEST, "ignore_index reduction" },
    { "SpaceToDepth", 1, LATEST, "blocksize" },
    { "SpaceToDepth", 28, LATEST, "mode" },
    { "Split", 1, LATEST, "axis" },
    { "Split", 1, 12, "split" },
    { "Split", 18, LATEST, "num_outputs" },
    { "SplitToSequence", 1, LATEST, "axis keepdims" },
    { "Squeeze", 1, 12, "axes" },
    { "StringNormalizer", 1, LATEST, "case_change_action is_case_sensitive locale stopwords" },
    { "StringSplit", 1, LATEST, "delimiter maxsplit" },
    { "Sub", 1, 6, "axis broadcast" },
    { "SwiGLU", 1, LATEST, "alpha" },
    { "Swish", 1, LATEST, "alpha" },
    { "TensorScatter", 1, LATEST, "axis mode" },
    { "TfIdfVectorizer", 1, LATEST,
      "max_gram_length max_skip_count min_gram_length mode ngram_counts ngram_indexes "
      "pool_int64s pool_strings weights" },
    { "ThresholdedRelu", 1, LATEST, "alpha" },
    { "TopK", 1, LATEST, "axis" },
    { "TopK", 1, 9, "k" },
    { "TopK", 11, LATEST, "largest sorted" },
    { "Transpose", 1, LATEST, "perm" },
    { "Trilu", 1, LATEST, "upper" },
    { "Unique", 1, LATEST, "axis sorted" },
    { "Unpack", 1, LATEST, "axis bits group_size radix" },
    { "Unsqueeze", 1, 12, "axes" },
    { "Upsample", 1, LATEST, "mode" },
    { "Upsample", 1, 6, "height_scale width_scale" },
    { "Upsample", 7, 8, "scales" },
    { "Xor", 1, 6, "axis broadcast" },
    { 0 },
};

static const sn_schema_row ml_rows[] = {
    { "Binarizer", 1, LATEST, "threshold" },
    { "CastMap", 1, LATEST, "cast_to map_form max_map" },
    { "CategoryMapper", 1, LATEST, "cats_int64s cats_strings default_int64 default_string" },
    { "DictVectorizer", 1, LATEST, "int64_vocabulary string_vocabulary" },
    { "FeatureVectorizer", 1, LATEST, "inputdimensions" },
    { "Imputer", 1, LATEST,
      "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64" },
    { "LabelEncoder", 1, LATEST, "default_int64 default_string" },
    { "LabelEncoder", 1, 1, "classes_strings" },
    { "LabelEncoder", 2, LATEST,
      "default_float keys_floats keys_int64s keys_strings values_floats values_int64s "
      "values_strings" },
    { "LabelEncoder", 4, LATEST, "default_tensor keys_tensor values_tensor" },
    { "LinearClassifier", 1, LATEST,
      "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform" },
    { "LinearRegressor", 1, LATEST, "coefficients intercepts post_transform targets" },
    { "Normalizer", 1, LATEST, "norm" },
    { "OneHotEncoder", 1, LATEST, "cats_int64s cats_strings zeros" },
    { "SVMClassifier", 1, LATEST,
      "classlabels_ints classlabels_strings coefficients kernel_params kernel_type "
      "post_transform prob_a prob_b rho support_vectors vectors_per_class" },
    { "SVMRegressor", 1, LATEST,
      "coefficients kernel_params kernel_type n_supports one_class post_transform rho "
      "support_vectors" },
    { "Scaler", 1, LATEST, "offset scale" },
    { "TreeEnsemble", 1, LATEST,
      "aggregate_function leaf_targetids leaf_weights membership_values n_targets "
      "nodes_falseleafs nodes_falsenodeids nodes_featureids nodes_hitrates "
      "nodes_missing_value_tracks_true nodes_modes nodes_splits nodes_trueleafs "
      "nodes_truenodeids post_transform tree_roots" },
    { "TreeEnsembleClassifier", 1, LATEST,
      "base_values class_ids class_nodeids class_treeids class_weights classlabels_int64s "
      "classlabels_strings nodes_falsenodeids nodes_featureids nodes_hitrates "
      "nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids nodes_truenodeids "
      "nodes_values post_transform" },
    { "TreeEnsembleClassifier", 3, LATEST,
      "base_values_as_tensor class_weights_as_tensor nodes_hitrates_as_tensor "
      "nodes_values_as_tensor" },
    { "TreeEnsembleRegressor", 1, LATEST,
      "aggregate_function base_values n_targets nodes_falsenodeids nodes_featureids "
      "nodes_hitrates nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids "
      "nodes_truenodeids nodes_values post_transform target_ids target_nodeids target_treeids "
      "target_weights" },
    { "TreeEnsembleRegressor", 3, LATEST,
      "base_values_as_tensor nodes_hitrates_as_tensor nodes_values_as_tensor "
      "target_weights_as_tensor" },
    { "ZipMap", 1, LATEST, "classlabels_int64s classlabels_strings" },
    { 0 },
};

static const sn_schema_row preview_rows[] = {
    { "FlexAttention", 1, LATEST, "prob_mod scale score_mod softmax_precision" },
    { 0 },
};

static const sn_schema_row microsoft_rows[] = {
    { "Attention", 1, LATEST,
      "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
      "rotary_embedding_dim scale unidirectional" },
    { "CDist", 1, LATEST, "metric" },
    { "DequantizeLinear", 1, LATEST, "axis" },
    { "DynamicQuantizeLSTM", 1, LATEST,
      "activation_alpha activation_beta activations clip direction hidden_size input_forget" },
    { "EmbedLayerNormalization", 1, LATEST, "epsilon mask_index_type" },
    { "FusedConv", 1, LATEST,
      "activation activation_params auto_pad dilations group kernel_shape pads strides" },
    { "FusedGemm", 1, LATEST,
      "activation activation_alpha activation_beta activation_gamma alpha beta transA transB" },
    { "FusedMatMul", 1, LATEST, "alpha transA transB transBatchA transBatchB" },
    { "MatMulNBits", 1, LATEST, "K N accuracy_level bits block_size weight_prepacked" },
    { "MultiHeadAttention", 1, LATEST, "mask_filter_value num_heads scale unidirectional" },
    { "NhwcMaxPool", 1, LATEST, "auto_pad ceil_mode dilations kernel_shape pads strides" },
    { "QAttention", 1, LATEST,
      "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional" },
    { "QEmbedLayerNormalization", 1, LATEST, "epsilon" },
    { "QGemm", 1, LATEST, "alpha transA transB" },
    { "QLinearAveragePool", 1, LATEST,
      "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides" },
    { "QLinearConcat", 1, LATEST, "axis" },
    { "QLinearConv", 1, LATEST,
      "auto_pad channels_last dilations group kernel_shape pads strides" },
    { "QLinearGlobalAveragePool", 1, LATEST, "channels_last" },
    { "QLinearLeakyRelu", 1, LATEST, "alpha" },
    { "QLinearReduceMean", 1, LATEST, "axes keepdims" },
    { "QLinearSoftmax", 1, LATEST, "axis opset" },
    { "QuantizeLinear", 1, LATEST, "axis" },
    { "QuickGelu", 1, LATEST, "alpha" },
    { "SkipLayerNormalization", 1, LATEST, "epsilon" },
    { "SkipSimplifiedLayerNormalization", 1, LATEST, "epsilon" },
    { "Tokenizer", 1, LATEST, "mark mincharnum pad_value separators tokenexp" },
    { 0 },
};

const sn_schema_row *sn_schema_find(const char *domain, const char *op)
{
    static const struct {
        const char *name;
        const sn_schema_row *rows;
    } domains[] = {
        { "", standard_rows },
        { "ai.onnx.ml", ml_rows },
        { "ai.onnx.preview", preview_rows },
        { "com.microsoft", microsoft_rows },
    };
    for (int i = 0; i < SN_COUNT_OF(domains); i++)
        for (const sn_schema_row *row = domains[i].rows; row->op; row++)
            if (strcmp(row->op, op) == 0 && strcmp(domains[i].name, domain) == 0)
                return row;
    return NULL;
}

static bool has_word(const char *words, const char *word)
{
    while (*words) {
        const size_t length = strcspn(words, " ");
        if (strncmp(words, word, length) == 0 && word[length] == '\0')
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

bool sn_schema_has_attribute(const sn_schema_row *schema, int opset, const char *name)
{
    /* ONNX leaves names that begin so to tools, and they have no meaning. */
    if (strncmp(name, "__", 2) == 0)
        return true;
    /* A hint for reusing memory, which dozens of the first operators had. */
    if (strcmp(name, "consumed_inputs") == 0)
        return opset <= LAST_OPSET_WITH_CONSUMED_INPUTS;
    for (const sn_schema_row *row = schema; row && row->op && !strcmp(row->op, schema->op); row++)
        if (opset >= row->first_opset && opset <= row->last_opset &&
            has_word(row->attributes, name))
            return true;
    return false;
}
