"""Sound nodes with the operators, attributes and inputs that ONNX's own cases leave out."""

import itertools

import numpy as np
from onnx import TensorProto, numpy_helper

from support.ml_nodes import ml
from support.single_node import floats, integers, single

IMAGE = floats(2, 3, 7, 9)

LEGACY = [
    single("Affine", 8, IMAGE),
    single("Affine", 8, IMAGE, alpha=-0.5, beta=3.0),
    single("ImageScaler", 7, IMAGE, scale=0.25, bias=[1.0, -2.0, 0.5]),
    single("ImageScaler", 9, IMAGE, scale=1.0, bias=[0.0, 0.0, 7.0]),
    single("Scale", 8, IMAGE, scale=-3.0),
    single("ScaledTanh", 8, IMAGE, alpha=1.7, beta=0.6),
    single("ParametricSoftplus", 8, IMAGE * 50, alpha=0.3, beta=-4.0),
    single("ThresholdedRelu", 8, IMAGE, alpha=0.2),
    single("Crop", 8, IMAGE, border=[1, 2, 3, 0]),
    single("Crop", 8, IMAGE, border=[3, 1, 0, 0], scale=[5, 2]),
    single("DynamicSlice", 9, IMAGE, [1, -4], [99, -1], [1, 3]),
    single("DynamicSlice", 9, IMAGE, [1, 0], [2, 2]),
    *(
        single("MeanVarianceNormalization", 8, IMAGE, across_channels=a, normalize_variance=n)
        for a, n in itertools.product([0, 1], repeat=2)
    ),
]


def recurrent(operator, gates, activations):
    weights = floats(2, gates * 3, 4), floats(2, gates * 3, 3) / 2, floats(2, gates * 6)
    states = [floats(2, 2, 3), floats(2, 2, 3, seed=1), floats(2, 9)][: 3 if gates == 4 else 1]
    return single(
        operator,
        22,
        floats(5, 2, 4),
        *weights,
        np.int32([5, 3]),
        *states,
        outputs=2,
        hidden_size=3,
        direction="bidirectional",
        activations=activations,
        activation_alpha=[0.3, 0.8],
        activation_beta=[0.4, 0.6],
    )


def ensemble():
    lists = {"featureids": [0, 1], "truenodeids": [0, 2], "falsenodeids": [1, 3]}
    lists |= {"trueleafs": [1, 1], "falseleafs": [1, 1], "missing_value_tracks_true": [1, 0]}
    return ml(
        "TreeEnsemble",
        np.float32([[np.nan, 1], [2, -1], [-1, np.nan]]),
        opset=5,
        n_targets=2,
        tree_roots=[0, 1],
        leaf_targetids=[0, 0, 0, 1],
        leaf_weights=numpy_helper.from_array(floats(4)),
        nodes_modes=numpy_helper.from_array(np.uint8([0, 0])),
        nodes_splits=numpy_helper.from_array(np.float32([0, 0])),
        **{f"nodes_{name}": values for name, values in lists.items()},
    )


WORDS = np.array(["Oak", "elm", "oak", "elm", "ash"], object)
LEVELS, ZERO = integers(1, 2, 5, 4, dtype=np.uint8, low=0, high=255), np.uint8(120)
KERNEL = integers(3, 2, 2, 2, dtype=np.uint8, low=0, high=255)

NODES = [
    *LEGACY,
    recurrent("RNN", 1, ["HardSigmoid", "ScaledTanh"]),
    recurrent("GRU", 3, ["HardSigmoid", "Tanh", "Sigmoid", "ScaledTanh"]),
    recurrent("LSTM", 4, ["HardSigmoid", "Tanh", "Softsign", "Sigmoid", "ScaledTanh", "Tanh"]),
    single(
        "BatchNormalization", 7, IMAGE, *(abs(floats(3, 7, 9, seed=i)) for i in range(4)), spatial=0
    ),
    single("Celu", 12, IMAGE),
    single("Mish", 18, IMAGE),
    single("Conv", 22, IMAGE, floats(4, 3, 3, 2), floats(4), kernel_shape=[3, 2]),
    single("Conv", 22, floats(1, 16, 8, 7), floats(16, 1, 3, 3), floats(16), group=16),
    single("Conv", 22, floats(1, 16, 12, 11), floats(16, 16, 3, 3) / 9, pads=[1, 1, 1, 1]),
    single("ConvTranspose", 22, IMAGE, floats(3, 2, 3, 2), floats(2), strides=[2, 2]),
    single("LpPool", 22, IMAGE, kernel_shape=[2, 2], strides=[2, 2]),
    single("MaxRoiPool", 22, IMAGE, [[1.0, 1, 0, 7, 5]], pooled_shape=[2, 3]),
    single("Resize", 11, IMAGE, np.float32([]), [1, 1, 1.7, 0.6]),
    single("Resize", 11, IMAGE, np.float32([]), [1, 1, 0.6, 1.7], mode="cubic"),
    single(
        "Resize",
        11,
        IMAGE,
        [0, 0, 0.2, -0.3, 1, 1, 0.9, 0.8],
        np.float32([]),
        [2, 3, 4, 5],
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
    ),
    single("DFT", 20, floats(2, 6, 3, 2), 4, 1),
    single("MatMulInteger", 10, LEVELS[0, 0], LEVELS[0, 1].T, ZERO, np.uint8(9)),
    single(
        "QLinearConv",
        10,
        LEVELS,
        0.5,
        ZERO,
        KERNEL,
        0.01,
        ZERO,
        2.0,
        ZERO,
        np.int32([900, 0, -4000]),
    ),
    single("QuantizeLinear", 25, [1.0, 999], 1.0, output_dtype=TensorProto.FLOAT8E4M3FN),
    single("StringNormalizer", 10, WORDS, stopwords=["oak"], locale="C"),
    single(
        "TfIdfVectorizer",
        9,
        WORDS,
        mode="TFIDF",
        min_gram_length=1,
        max_gram_length=2,
        max_skip_count=0,
        pool_strings=["elm", "ash", "oak", "elm"],
        ngram_counts=[0, 2],
        ngram_indexes=[0, 1, 2],
        weights=[0.5, 2.0, 3.0],
    ),
    single("SequenceConstruct", 11, floats(2), floats(3)),
    single("SequenceEmpty", 11),
    single("OptionalHasElement", 18, IMAGE),
    ml("LabelEncoder", [1, 5], opset=2, keys_int64s=[1], values_strings=["a"], default_string="b"),
    ml("LabelEncoder", [1.0, 5.0], opset=2, keys_floats=[1.0], values_floats=[2.0]),
    ensemble(),
]

# Each takes a sequence of its first input's rows.
OF_SEQUENCES = [
    single("ConcatFromSequence", 11, IMAGE, axis=1),
    single("SequenceAt", 11, IMAGE, 1),
    single("SequenceErase", 11, IMAGE, 0),
    single("SequenceLength", 11, IMAGE),
]
