"""Operators keep the meaning that they had in the model's opset."""

import numpy as np
import pytest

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
    (single("Dropout", 6, X, outputs=2, is_test=1), [X, np.ones_like(X)]),
]


@pytest.mark.parametrize(("case", "expected"), AS_SPECIFIED, ids=name_of)
def test_forms_before_opset_7(sennet, tmp_path, case, expected):
    case.check(sennet, tmp_path, expected)
