"""Sound nodes with the operators, attributes and inputs that ONNX's own cases leave out."""

import itertools

from support.single_node import floats, single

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

NODES = [*LEGACY]
