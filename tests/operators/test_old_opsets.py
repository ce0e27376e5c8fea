"""Operators keep the meaning that they had in the model's opset."""

from dataclasses import replace

import numpy as np
import pytest
from onnx import helper, numpy_helper

from support.more_nodes import NODES
from support.single_node import floats, integers, name_of, single

X = floats(2, 3, 4)

AS_ONNXRUNTIME = [
    single("Clip", 7, X, min=-0.5, max=0.25),
    single("Clip", 10, X, max=0.25),
    single("Clip", 11, X, None, 0.25),
    single("Pad", 7, X, pads=[0, 1, 2, 1, 0, -1], value=1.5),
    single("Pad", 10, X, pads=[0, 1, 2, 0, 2, 1], mode="reflect"),
    single("Slice", 9, X, starts=[1, -3], ends=[1000, -1], axes=[0, 2]),
    single("Slice", 9, X, starts=[1], ends=[2]),
    single("Slice", 10, X, [-1], [-100], [2], [-2]),
    single("Split", 7, X, outputs=2, axis=2, split=[1, 3]),
    single("Split", 11, X, outputs=3, axis=-2),
    single("Squeeze", 11, floats(1, 3, 1), axes=[-1]),
    single("Squeeze", 7, floats(1, 3, 1)),
    single("Unsqueeze", 11, X, axes=[4, 0]),
    single("TopK", 9, X, outputs=2, k=2, axis=1),
    single("TopK", 10, X, [3], outputs=2),
    single("ReduceSum", 11, X, axes=[0, -1], keepdims=0),
    single("ReduceMean", 13, X, axes=[1]),
    single("ReduceLogSumExp", 7, X),
    single("ReduceL2", 17, X, axes=[2], keepdims=0),
    single("Scatter", 9, X, integers(2, 1, 4, low=0, high=2), floats(2, 1, 4), axis=1),
    single("DepthToSpace", 7, floats(1, 8, 2, 3), blocksize=2),
    single("Dropout", 7, X, ratio=0.9),
    single("DFT", 17, floats(2, 6, 3, 2)),
    single("QuantizeLinear", 10, X, 0.02, np.int8(-3)),
]


@pytest.mark.parametrize("case", AS_ONNXRUNTIME, ids=name_of)
def test_attribute_forms_match_onnxruntime(sennet, tmp_path, case):
    case.check(sennet, tmp_path, atol=1e-5)


ROW = floats(3)
COLUMN = ROW[:, None]

# onnxruntime starts at opset 7, so these follow the text of the standard.
AS_SPECIFIED = [
    (single("Add", 6, X, ROW, broadcast=1, axis=1), [X + COLUMN]),
    (single("Mul", 6, X, floats(4), broadcast=1), [X * floats(4)]),
    (single("Sub", 6, X, floats(2, 3), broadcast=1, axis=0), [X - floats(2, 3)[..., None]]),
    (single("Greater", 1, X, ROW, broadcast=1, axis=1), [X > COLUMN]),
    (single("PRelu", 6, X, ROW), [np.where(X < 0, X * COLUMN, X)]),
    (single("Reshape", 1, X, shape=[0, -1]), [X.reshape(2, 12)]),
    (single("Concat", 1, X, X), [np.concatenate([X, X], 1)]),
    (single("Tile", 1, X, 2.0, 1.0), [np.tile(X, (1, 2, 1))]),
    (single("Pad", 1, ROW, paddings=[1, 2]), [np.pad(ROW, (1, 2))]),
    (single("Split", 1, X, [1.0, 3.0], outputs=2, axis=2), np.split(X, [1], 2)),
    (single("Split", 1, X, outputs=2, axis=2, split=[3, 1]), np.split(X, [3], 2)),
    (
        single("Upsample", 1, X[None], height_scale=2.0, width_scale=3.0),
        [X[None].repeat(2, 2).repeat(3, 3)],
    ),
    (single("Dropout", 6, X, outputs=2, is_test=1), [X, np.ones_like(X)]),
]


@pytest.mark.parametrize(("case", "expected"), AS_SPECIFIED, ids=name_of)
def test_forms_before_opset_7(sennet, tmp_path, case, expected):
    case.check(sennet, tmp_path, expected)


@pytest.mark.parametrize(
    ("operator", "function"),
    [
        ("Add", np.add),
        ("Sub", np.subtract),
        ("Mul", np.multiply),
        ("Div", np.divide),
        ("Pow", np.power),
        ("Equal", np.equal),
        ("Less", np.less),
        ("Greater", np.greater),
        ("And", np.logical_and),
        ("Or", np.logical_or),
        ("Xor", np.logical_xor),
    ],
)
def test_the_second_input_starts_at_the_axis(sennet, tmp_path, operator, function):
    a, b = np.float32(integers(3, 3, 3, low=1, high=3)), np.float32([1, 3, 2])
    if function.__name__.startswith("logical"):
        a, b = a > 1, b > 1
    expected = [function(a, b[:, None])]
    single(operator, 1, a, b, broadcast=1, axis=1).check(sennet, tmp_path, expected)


X4 = floats(2, 3, 6, 5)
STATISTICS = [abs(floats(3, seed=seed)) for seed in range(4)]
WEIGHTS = floats(1, 3, 4), floats(1, 3, 3), floats(1, 6), np.int32([2, 1, 2]), floats(1, 3, 3)
WINDOW = {"kernel_shape": [3, 2], "strides": [2, 1]}

# No other implementation runs the first of each pair, which means what the second does.
RENEWED = [
    *(
        (replace(case, opset=opset), case)
        for operator, opset in (("GRU", 1), ("GRU", 3), ("LSTM", 1))
        for case in NODES
        if case.operator == operator
    ),
    (
        single(
            "BatchNormalization", 1, X4, *STATISTICS, epsilon=0.3, is_test=1, consumed_inputs=[0]
        ),
        single("BatchNormalization", 7, X4, *STATISTICS, epsilon=0.3),
    ),
    (
        single("BatchNormalization", 9, X4, *STATISTICS, outputs=3, momentum=0.3),
        single("BatchNormalization", 15, X4, *STATISTICS, outputs=3, momentum=0.3, training_mode=1),
    ),
    (
        single("GroupNormalization", 18, X4, [2.0], [3.0], num_groups=1, epsilon=0.3),
        single("GroupNormalization", 21, X4, [2.0] * 3, [3.0] * 3, num_groups=1, epsilon=0.3),
    ),
    (
        single("LpPool", 1, X4, p=3.0, pads=[1, 0, 1, 1], **WINDOW),
        single("LpPool", 18, X4, p=3, pads=[1, 0, 1, 1], **WINDOW),
    ),
    (
        single("LpPool", 1, X4, auto_pad="SAME_LOWER", **WINDOW),
        single("LpPool", 18, X4, auto_pad="SAME_LOWER", **WINDOW),
    ),
    (
        single(
            "RNN", 1, X, *WEIGHTS, hidden_size=3, direction="reverse", clip=0.7, output_sequence=1
        ),
        single("RNN", 7, X, *WEIGHTS, hidden_size=3, direction="reverse", clip=0.7),
    ),
    (
        single("Scatter", 11, X, integers(2, 1, 4, low=0, high=2), floats(2, 1, 4), axis=1),
        single("ScatterElements", 11, X, integers(2, 1, 4, low=0, high=2), floats(2, 1, 4), axis=1),
    ),
    (
        single("Upsample", 1, X4, height_scale=2.0, width_scale=1.5, mode="bilinear"),
        single("Upsample", 7, X4, scales=[1.0, 1.0, 2.0, 1.5], mode="linear"),
    ),
]


@pytest.mark.parametrize(("old", "new"), RENEWED, ids=name_of)
def test_old_forms_match_their_successors(sennet, tmp_path, old, new):
    old.check(sennet, tmp_path, new.onnxruntime(), atol=1e-5)


@pytest.mark.parametrize(
    ("attribute", "value"),
    [
        ("value_float", np.float32(1.5)),
        ("value_floats", np.float32([1, 2])),
        ("value_int", np.int64(7)),
        ("value_ints", np.int64([1, 2])),
        ("value_string", np.array("a", object)),
        ("value_strings", np.array(["a", "b"], object)),
        ("sparse_value", np.float32([0, 0, 5])),
    ],
)
def test_each_form_of_a_constant(sennet, tmp_path, attribute, value):
    given = value.tolist()
    if attribute == "sparse_value":
        parts = (numpy_helper.from_array(x) for x in (np.float32([5]), np.int64([2])))
        given = helper.make_sparse_tensor(*parts, [3])
    single("Constant", 12, **{attribute: given}).check(sennet, tmp_path, [value])
