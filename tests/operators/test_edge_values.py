"""Values at which a careless operator goes wrong, with results worked out from the spec."""

import numpy as np
import pytest

from support.single_node import floats, name_of, single

BIG = 2**62 + 1
LOWEST = -(2**63)
NAN, INF = np.nan, np.inf


def uint64(*values):
    return np.array(values, np.uint64)


def strings(*values):
    return np.array(values, object)


CASES = [
    # Integers never pass through double, and never trap.
    (single("Add", 14, [BIG], [2]), [[BIG + 2]]),
    (single("Div", 14, [LOWEST, -7, BIG], [-1, 2, 1]), [[LOWEST, -3, BIG]]),
    (single("Mod", 13, [LOWEST, -7, 7], [-1, 2, -2]), [[0, 1, -1]]),
    (single("Pow", 15, [3, -1, 2], [39, -3, -1]), [[3**39, -1, 0]]),
    (single("Clip", 13, [BIG, -BIG], -5, BIG - 1), [[BIG - 1, -5]]),
    (single("ReduceSum", 13, [BIG, 2], keepdims=0), [BIG + 2]),
    (single("CumSum", 14, [BIG, 2], 0), [[BIG, BIG + 2]]),
    (single("ArgMax", 13, [BIG - 1, BIG], keepdims=0), [1]),
    (single("Range", 11, LOWEST, 2**63 - 1, 2**63 - 1), [[LOWEST, -1, 2**63 - 2]]),
    (single("Less", 13, uint64(1), uint64(2**63)), [[True]]),
    (single("Div", 14, uint64(2**64 - 2), uint64(2)), [uint64(2**63 - 1)]),
    (single("ReduceMax", 13, uint64(1, 2**63 + 1)), [uint64(2**63 + 1)]),
    (single("BitShift", 11, uint64(1, 1), uint64(63, 64), direction="LEFT"), [uint64(2**63, 0)]),
    # NaN and infinity.
    (single("Max", 13, [NAN, 1.0, 2.0], [1.0, NAN, 3.0]), [[NAN, NAN, 3.0]]),
    (single("ReduceMin", 13, [[1.0, NAN, 0.0], [3, 2, 4]], axes=[1]), [[[NAN], [2.0]]]),
    (single("Relu", 14, [NAN, -INF]), [[NAN, 0.0]]),
    (single("Softplus", 1, [1000.0, -1000.0]), [[1000.0, 0.0]]),
    (single("ReduceLogSumExp", 13, [[1e30, 0.0], [-INF, -INF]], axes=[1]), [[[1e30], [-INF]]]),
    # Rounding and ties.
    (single("Range", 11, 0.0, 0.3, 0.1), [[0.0, 0.1, 0.2]]),
    (single("QuantizeLinear", 13, [0.5, 1.5, 1e9, -INF], 1.0), [np.uint8([0, 2, 255, 0])]),
    (single("TopK", 11, [1, 2, 2, 1], [3], outputs=2), [[2, 2, 1], [1, 2, 0]]),
    (single("Unique", 11, [0.0, -0.0, 1.0]), [[0.0, 1.0]]),
    # Types that ONNX's own cases leave out.
    (single("Pow", 15, uint64(3, 2**32), uint64(40, 1)), [uint64(3**40, 2**32)]),
    (single("PRelu", 16, [-BIG // 4, 5], [2]), [[-BIG // 4 * 2, 5]]),
    (single("PRelu", 16, uint64(2**63 + 1), uint64(2)), [uint64(2**63 + 1)]),
    (single("ReduceMin", 18, uint64(2**63 + 1, 2**63 + 2)), [uint64(2**63 + 1)]),
    (single("ReduceSumSquare", 18, uint64(2**32 - 1, 2)), [uint64((2**32 - 1) ** 2 + 4)]),
    (single("Mod", 13, [5.5, -5.5], [-2.0, 2.0]), [[-0.5, 0.5]]),
    (single("Floor", 13, [BIG]), [[BIG]]),
    # Extreme and empty arguments.
    (single("Slice", 13, [1, 2, 3], [2**63 - 1], [LOWEST], [0], [LOWEST]), [[3]]),
    (single("Trilu", 14, [[1, 2], [3, 4]], LOWEST), [[[1, 2], [3, 4]]]),
    (single("Pad", 19, [1, 2, 3], [5, 1], mode="reflect"), [[2, 1, 2, 3, 2, 1, 2, 3, 2]]),
    (single("Pad", 19, [1, 2, 3], [-1, 3], mode="wrap"), [[2, 3, 2, 3, 2]]),
    (single("ReduceMax", 18, np.zeros(0, np.int32)), [np.int32([-(2**31)])]),
    (single("Concat", 13, floats(0), floats(2, 2), axis=1), [floats(2, 2)]),
    # Strings.
    (single("Cast", 13, strings("1e3", "-INF", " 2.5"), to=1), [[1000.0, -INF, 2.5]]),
    (single("Cast", 13, strings(str(BIG), "100.5"), to=7), [[BIG, 100]]),
    (single("Cast", 13, [0.25, NAN, -INF], to=8), [strings("0.25", "NaN", "-INF")]),
    (single("Where", 16, [True, False], strings("a"), strings("b")), [strings("a", "b")]),
    (single("Pad", 13, strings("a"), [1, 0]), [strings("", "a")]),
    (single("Unique", 11, strings("b", "a", "b")), [strings("a", "b")]),
]


@pytest.mark.parametrize(("case", "expected"), CASES, ids=name_of)
def test_edge_value(sennet, tmp_path, case, expected):
    case.check(sennet, tmp_path, expected)


@pytest.mark.parametrize(
    ("name", "parameters", "function"),
    [
        ("Relu", [], lambda x: np.maximum(x, 0)),
        ("Affine", [0.5, 2.0], lambda x: 0.5 * x + 2),
        ("ThresholdedRelu", [0.75], lambda x: x * (x > 0.75)),
        ("ScaledTanh", [0.5, 2.0], lambda x: 0.5 * np.tanh(2 * x)),
        ("Elu", [0.5], lambda x: np.where(x < 0, 0.5 * np.expm1(x), x)),
        ("Softplus", [], lambda x: np.logaddexp(0, x)),
    ],
)
def test_a_recurrent_layers_activation(sennet, tmp_path, name, parameters, function):
    """One step, with unit weights and no state, is the activation alone."""
    x = np.float32([-200, -1, 0.5, 1, 200]).reshape(1, 5, 1)
    keys = ["activation_alpha", "activation_beta"]
    attributes = {key: [value] for key, value in zip(keys, parameters, strict=False)}
    case = single(
        "RNN", 14, x, [[[1.0]]], [[[0.0]]], hidden_size=1, activations=[name], **attributes
    )
    case.check(sennet, tmp_path, [np.float32(function(np.float64(x)))[None]])
