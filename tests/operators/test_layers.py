"""The layers of a network, in the combinations of attributes that the ONNX test suite lacks."""

import itertools

import numpy as np
import pytest

from support.layers import RANDOM, Layer, floats, ints, reals

IMAGE = floats(2, 6, 9, 8)
VOLUME = floats(2, 4, 5, 6, 4)

WINDOWS = [
    Layer("AveragePool", floats(1, 3, 2, 8), kernel_shape=[3, 2], strides=[3, 2]),
    Layer("MaxPool", floats(1, 3, 4, 4), kernel_shape=[7, 7], strides=[7, 7]),
    Layer(
        "Conv", IMAGE, floats(9, 2, 2, 3), floats(9), group=3, dilations=[3, 1], pads=[0, 4, 2, 1]
    ),
    Layer("Conv", VOLUME, floats(3, 4, 2, 3, 2), strides=[2, 1, 3], auto_pad="SAME_LOWER"),
    Layer("Conv", floats(1, 70, 30, 31), floats(5, 70, 3, 3) / 25),
    Layer(
        "ConvTranspose",
        IMAGE,
        floats(6, 2, 3, 2),
        floats(6),
        group=3,
        strides=[2, 3],
        dilations=[2, 1],
        pads=[1, 0, 2, 1],
        output_padding=[1, 2],
    ),
    Layer("ConvTranspose", IMAGE, floats(6, 2, 3, 4), strides=[2, 2], auto_pad="SAME_LOWER"),
    Layer("ConvTranspose", IMAGE, floats(6, 2, 4, 4), strides=[2, 2], output_shape=[17, 17]),
    Layer("ConvTranspose", VOLUME, floats(4, 3, 2, 2, 3), floats(3), strides=[2, 1, 2]),
    Layer("MaxPool", VOLUME, outputs=2, kernel_shape=[2, 3, 2], strides=[2, 2, 1], storage_order=1),
    Layer(
        "MaxPool",
        IMAGE,
        outputs=2,
        kernel_shape=[3, 2],
        dilations=[1, 2],
        strides=[2, 3],
        pads=[1, 1, 0, 1],
        ceil_mode=1,
    ),
    Layer("MaxPool", (IMAGE * 30).astype(np.int8), kernel_shape=[2, 2], auto_pad="SAME_LOWER"),
    Layer(
        "AveragePool",
        IMAGE,
        kernel_shape=[3, 3],
        strides=[2, 2],
        pads=[1, 1, 1, 1],
        ceil_mode=1,
        count_include_pad=1,
    ),
    Layer("AveragePool", IMAGE, kernel_shape=[2, 3], auto_pad="SAME_UPPER", count_include_pad=1),
    Layer("AveragePool", IMAGE, kernel_shape=[3, 2], dilations=[2, 3], pads=[2, 0, 1, 1]),
    Layer("LpPool", IMAGE, kernel_shape=[3, 2], strides=[2, 3], p=3, ceil_mode=1),
    Layer("GlobalLpPool", VOLUME, p=3, opset=17),
    Layer(
        "Col2Im",
        floats(2, 12, 15),
        ints([6, 7]),
        ints([2, 3]),
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 1, 0, 1],
    ),
]

MATRICES = [
    Layer("MatMul", floats(3, 1, 35, 5), floats(2, 5, 70)),
    Layer("MatMul", floats(5), floats(2, 5, 3)),
    Layer("MatMul", floats(2, 3, 5), floats(5)),
    Layer("MatMul", ints([[2**53 + 1, 3]]), ints([[1], [2]])),
    Layer(
        "Gemm", floats(5, 3), floats(4, 5), floats(3, 1), transA=1, transB=1, alpha=0.3, beta=-2.0
    ),
    Layer("Det", floats(3, 5, 5)),
    Layer("Det", reals([[0, 1, 2], [0, 3, 4], [0, 5, 7]])),
]

NORMS = [
    Layer("Softmax", IMAGE, opset=11),
    Layer("LogSoftmax", IMAGE, axis=-2, opset=11),
    Layer("Hardmax", IMAGE, axis=2, opset=11),
    Layer("BatchNormalization", IMAGE, *np.abs(floats(4, 6, 9, 8)), spatial=0, opset=7),
    Layer("BatchNormalization", floats(3, 6), *np.abs(floats(4, 6))),
    Layer("InstanceNormalization", VOLUME + 100, floats(4), floats(4)),
    Layer("GroupNormalization", IMAGE, floats(6), floats(6), num_groups=3),
    Layer("LayerNormalization", floats(2, 3, 5), floats(2, 1, 5), floats(2, 1, 5), outputs=3),
    Layer("LpNormalization", IMAGE, p=1, axis=1, opset=17),
    Layer("MeanVarianceNormalization", IMAGE, axes=[1, 3]),
    Layer("LRN", IMAGE, size=3, alpha=0.5, beta=0.6, bias=2.0),
]

REGIONS = reals([[1, 2, 13, 15], [-4, -3, 6, 30], [5, 5, 5.5, 5.2], [0, 0, 14, 12]])
SAMPLERS = [
    Layer("GridSample", VOLUME, floats(2, 7, 8, 9, 3)),
    *(
        Layer("Resize", IMAGE, None, *target, mode=mode, coordinate_transformation_mode=transform)
        for mode, transform, target in itertools.product(
            ["nearest", "linear", "cubic"],
            ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"],
            [[reals([1, 1, 1.7, 0.5])], [None, ints([2, 6, 4, 19])]],
        )
    ),
    Layer(
        "Resize",
        IMAGE,
        None,
        None,
        ints([2, 6, 4, 3]),
        mode="linear",
        antialias=1,
        exclude_outside=1,
    ),
    Layer(
        "Resize",
        IMAGE,
        None,
        reals([1, 1, 1 / 3, 1 / 3]),
        nearest_mode="floor",
        coordinate_transformation_mode="asymmetric",
    ),
    Layer("Resize", floats(1, 1, 10, 10), None, reals([1, 1, 0.7, 1.3])),
    Layer("Resize", IMAGE, None, reals([1, 2, 0.5, 1]), mode="linear"),
    Layer("Resize", VOLUME, None, reals([1, 1, 2, 0.5, 1.5]), mode="linear"),
    Layer("Resize", IMAGE, reals([1, 1, 0.6, 2.5]), opset=10),
    Layer("Upsample", IMAGE, reals([1, 1, 1.5, 2]), mode="linear", opset=9),
    *(
        Layer(
            "GridSample",
            IMAGE,
            floats(2, 5, 4, 2) * 1.5,
            mode=mode,
            padding_mode=padding,
            align_corners=align,
        )
        for mode, padding, align in itertools.product(
            ["nearest", "linear", "cubic"], ["zeros", "border", "reflection"], [0, 1]
        )
    ),
    Layer(
        "RoiAlign",
        IMAGE,
        REGIONS,
        ints([1, 0, 1, 0]),
        output_height=3,
        output_width=2,
        spatial_scale=0.5,
        opset=16,
    ),
    Layer(
        "RoiAlign",
        IMAGE,
        REGIONS,
        ints([1, 0, 1, 0]),
        output_height=2,
        sampling_ratio=3,
        spatial_scale=0.5,
        opset=10,
    ),
    Layer(
        "MaxRoiPool",
        IMAGE,
        np.c_[reals([1, 0, 1, 0]), REGIONS],
        pooled_shape=[3, 2],
        spatial_scale=0.5,
        opset=17,
    ),
]


def recurrent(operator, directions, **attributes):
    """Five steps of three sequences, whose lengths differ."""
    width = {"RNN": 1, "GRU": 3, "LSTM": 4}[operator] * 6
    weights = floats(directions, width, 4), floats(directions, width, 6) / 2
    inputs = [
        *weights,
        floats(directions, 2 * width),
        ints([5, 2, 3], np.int32),
        floats(directions, 3, 6),
    ]
    if operator == "LSTM":
        inputs += [floats(directions, 3, 6), floats(directions, 18)]
    outputs = 3 if operator == "LSTM" else 2
    return Layer(operator, floats(5, 3, 4), *inputs, outputs=outputs, hidden_size=6, **attributes)


RECURRENT = [
    Layer("LSTM", floats(4, 1, 5), floats(1, 148, 5), floats(1, 148, 37) / 6, hidden_size=37),
    *(recurrent(operator, 2, direction="bidirectional") for operator in ("RNN", "GRU", "LSTM")),
    recurrent("GRU", 1, direction="reverse", linear_before_reset=1, clip=0.8),
    recurrent("LSTM", 1, input_forget=1, clip=1.5),
    recurrent(
        "LSTM",
        1,
        activations=["HardSigmoid", "Softsign", "LeakyRelu"],
        activation_alpha=[0.3, 0.1],
        activation_beta=[0.4],
    ),
]


@pytest.mark.parametrize("layer", WINDOWS + MATRICES + NORMS + SAMPLERS + RECURRENT, ids=str)
def test_layer_matches_onnxruntime(sennet, tmp_path, layer):
    layer.check(sennet, tmp_path)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("bchw,nc->bnhw", [(2, 3, 4, 5), (6, 3)]),
        ("...ij, ...jk", [(3, 1, 2, 4), (5, 4, 3)]),
        ("ab,bc,cd,a->d", [(2, 3), (3, 4), (4, 5), (2,)]),
        ("iji,jk->ki", [(3, 4, 3), (4, 2)]),
        ("iii", [(3, 3, 3)]),
        ("bA", [(2, 3)]),
        ("i,j->ij", [(3,), (1,)]),
        ("ij,ij->j", [(1, 4), (3, 4)]),
        (",i...->...", [(), (3, 2, 4)]),
        ("ij,jk->ik", [(2, 0), (0, 3)]),
    ],
)
def test_einsum_matches_numpy(sennet, tmp_path, equation, shapes):
    operands = [floats(*shape) for shape in shapes]
    want = np.einsum(equation, *operands)
    Layer("Einsum", *operands, equation=equation).check(sennet, tmp_path, want)


def test_float64_rnn_keeps_its_precision(sennet, tmp_path):
    x, w, r = (RANDOM.standard_normal(shape) for shape in [(2, 1, 3), (1, 4, 3), (1, 4, 4)])
    first = np.tanh(x[0] @ w[0].T)
    second = np.tanh(x[1] @ w[0].T + first @ r[0].T)
    want = np.stack([first, second])[:, None]
    Layer("RNN", x, w, r, hidden_size=4).check(sennet, tmp_path, want, tolerance=1e-12)


def test_deform_conv_with_whole_offsets_is_a_shifted_convolution(sennet, tmp_path):
    weights = floats(4, 3, 1, 1)
    offsets = np.zeros((2, 4, 9, 8), np.float32)
    offsets[:, 2] = 1  # the second offset group reads one row down
    mask = floats(2, 2, 9, 8)
    below = np.pad(IMAGE[:, 3:, 1:], [(0, 0), (0, 0), (0, 1), (0, 0)])
    halves = [
        np.einsum("fc,nchw->nfhw", weights[2 * i : 2 * i + 2, :, 0, 0], x * mask[:, i : i + 1])
        for i, x in enumerate([IMAGE[:, :3], below])
    ]
    layer = Layer("DeformConv", IMAGE, weights, offsets, None, mask, group=2, offset_group=2)
    layer.check(sennet, tmp_path, np.concatenate(halves, axis=1))


def test_nearest_resize_breaks_ties_exactly(sennet, tmp_path):
    layer = Layer(
        "Resize", reals(range(20)), None, None, ints([6]), nearest_mode="round_prefer_ceil"
    )
    layer.check(sennet, tmp_path, reals([1, 5, 8, 11, 15, 18]), tolerance=0)


def suppression(boxes, scores, limit, overlap, *min_score, **attributes):
    thresholds = [reals([value]) for value in (overlap, *min_score)]
    return Layer(
        "NonMaxSuppression", reals(boxes), reals(scores), ints([limit]), *thresholds, **attributes
    )


def test_suppression_keeps_a_box_whose_overlap_equals_the_threshold(sennet, tmp_path):
    boxes = [[[0, 0, 1, 10], [0, 0, 1, 3], [0, 0, 1, 4]]]  # overlaps of 0.3 and 0.4 with the first
    layer = suppression(boxes, [[[0.9, 0.7, 0.8]]], 9, 0.3)
    layer.check(sennet, tmp_path, ints([[0, 0, 0], [0, 0, 1]]))


def test_suppression_uses_the_boxes_of_each_batch_entry(sennet, tmp_path):
    boxes = [[[0, 0, 1, 1], [0, 0, 1, 1]], [[0, 0, 1, 1], [5, 5, 6, 6]]]
    layer = suppression(boxes, [[[0.9, 0.8]], [[0.2, 0.6]]], 9, 0.5)
    layer.check(sennet, tmp_path, ints([[0, 0, 0], [1, 0, 1], [1, 0, 0]]))


@pytest.mark.parametrize("centred", [0, 1])
def test_suppression_of_many_boxes_with_tied_scores(sennet, tmp_path, centred):
    boxes, scores = RANDOM.random((2, 2000, 4)), RANDOM.random((2, 3, 2000)).round(2)
    suppression(boxes, scores, 150, 0.4, 0.25, center_point_box=centred).check(sennet, tmp_path)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (
            Layer("Conv", IMAGE, floats(4, 5, 3, 3)),
            "float32[2,6,9,8] does not fit the weights float32[4,5,3,3]",
        ),
        (Layer("Conv", IMAGE, floats(4, 6, 3, 3), floats(5)), "must have the shape [4]"),
        (Layer("Conv", IMAGE, floats(4, 6, 3, 3), strides=[0, 1]), "strides is 0"),
        (Layer("Conv", IMAGE, floats(4, 6, 3, 3), dilations=[2**62, 1]), "dilations is"),
        (Layer("MaxPool", IMAGE, kernel_shape=[10, 2]), "float32[2,6,9,8] is too small"),
        (Layer("MaxPool", IMAGE, kernel_shape=[2]), "has 1 values, and needs 2"),
        (
            Layer("MaxUnpool", floats(1, 1, 1), ints([[[2]]]), kernel_shape=[2]),
            "index 2 is outside",
        ),
        (
            Layer("MatMul", floats(2, 3), floats(4, 5)),
            "float32[2,3] cannot be multiplied by float32[4,5]",
        ),
        (Layer("Gemm", floats(2, 3), floats(3, 4), floats(2, 2, 4)), "does not broadcast"),
        (Layer("Einsum", floats(2, 3), floats(4), equation="ij,j"), "does not fit input 1"),
        (Layer("Einsum", floats(2, 3), equation="ij->k"), "is not an equation"),
        (Layer("Softmax", IMAGE, axis=4), "axis"),
        (Layer("BatchNormalization", IMAGE, *floats(4, 5)), "must have the shape [6]"),
        (Layer("Resize", IMAGE, None, reals([1, 1, np.nan, 2])), "must be positive"),
        (Layer("Resize", IMAGE, None, reals([1, 1, 1e6, 1e6])), "--max-tensor-size"),
        (Layer("RoiAlign", IMAGE, REGIONS, ints([0, 0, 2, 0])), "batch index is 2"),
        (Layer("RoiAlign", IMAGE, reals([[0, 0, np.inf, 1]]), ints([0])), "too large to sample"),
        (
            Layer(
                "RNN", floats(2, 1, 3), floats(1, 4, 3), floats(1, 4, 4), None, ints([3], np.int32)
            ),
            "length is 3",
        ),
    ],
    ids=str,
)
def test_a_layer_that_cannot_run_is_named_with_the_cause(sennet, tmp_path, layer, message):
    report = layer.failure(sennet, tmp_path)
    assert 'node "y"' in report
    assert message in report


def test_regions_with_more_samples_than_are_kept_at_once(sennet, tmp_path):
    boxes = np.float32([[0, 0, 5, 4], [1, 1, 3, 5], [2, 0, 6, 3]] * 200)
    images = np.arange(len(boxes)) // 7 % 2
    attributes = {"output_height": 1, "output_width": 300, "sampling_ratio": 2}
    layer = Layer("RoiAlign", floats(2, 1, 6, 7), boxes, images, opset=16, **attributes)
    layer.check(sennet, tmp_path)
