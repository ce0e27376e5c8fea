"""The optimiser's work shows in the steps of a plan, and leaves the answers as they were."""

import numpy as np
import pytest

from support.models import assert_close, make_model, node, run_onnxruntime, run_sennet, save_model
from support.plans import tuned_plan

RANDOM = np.random.default_rng(0)
SAME = {"pads": [1] * 4}


def floats(*shape, scale=0.1):
    return RANDOM.normal(0, scale, shape).astype(np.float32)


@pytest.fixture
def steps(sennet, tmp_path):
    """Checks a graph from x to y against onnxruntime, and gives its steps, which are all tuned."""

    def plan(nodes, x, weights, bound=1e-4):
        model = make_model(nodes, {"x": x}, "y", weights)
        path = save_model(model, tmp_path / "model.onnx")
        want = run_onnxruntime(model, {"x": x})
        assert_close(run_sennet(sennet, path, {"x": x}, tmp_path), want, bound)
        return tuned_plan(sennet, path)["steps"]

    return plan


def operators(plan):
    return [step["ops"] for step in plan]


def inner_operators(plan):
    """Without the copies that bring the input into a layout, and the output back."""
    first, last = (step["kernel"] == "copy" for step in (plan[0], plan[-1]))
    return operators(plan[first : len(plan) - last])


def test_a_wide_3x3_convolution_is_one_step(steps):
    nodes = [node("Conv", "x w", "y", **SAME)]
    plan = steps(nodes, floats(1, 64, 28, 28), {"w": floats(64, 64, 3, 3)})
    assert inner_operators(plan) == ["Conv"]


@pytest.mark.parametrize("pads", [[1, 1, 1, 1], [0, 0, 1, 1], [0, 2, 3, 0]])
@pytest.mark.parametrize("groups", [1, 2])
def test_a_wide_3x3_convolution_of_stride_2_is_one_step(steps, pads, groups):
    nodes = [node("Conv", "x w b", "y", pads=pads, strides=[2, 2], group=groups)]
    weights = {"w": floats(70 * groups, 67, 3, 3), "b": floats(70 * groups)}
    plan = steps(nodes, floats(2, 67 * groups, 61, 54), weights)
    assert inner_operators(plan) == ["Conv"]


@pytest.mark.parametrize("parts", ["large other", "other large"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_a_map_is_mixed_before_it_is_enlarged(steps, parts, mode):
    nodes = [
        node("MaxPool", "x", "small", kernel_shape=[2, 3], strides=[2, 3]),
        node("Resize", ["small", "", "", "sizes"], "large", mode=mode),
        node("Conv", "x thin", "other"),
        node("Concat", parts, "joined", axis=1),
        node("Conv", "joined w b", "mixed"),
        node("Mul", "mixed scale", "scaled"),
        node("Relu", "scaled", "y"),
    ]
    weights = {"sizes": np.array([2, 40, 10, 9]), "thin": floats(7, 40, 1, 1)}
    weights |= {"w": floats(21, 47, 1, 1), "b": floats(21), "scale": floats(21, 1, 1, scale=3)}
    plan = steps(nodes, floats(2, 40, 10, 9, scale=3), weights)
    mixing_after = 2 * (2 * 10 * 9) * weights["w"].size
    assert sum(step["flops"] for step in plan if "Conv" in step["ops"]) < mixing_after * 2 / 3


@pytest.mark.parametrize(
    ("pool", "is_first"),
    [
        ({"kernel_shape": [2, 2], "strides": [2, 2]}, True),
        ({"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1}, True),
        ({"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1, "count_include_pad": 1}, True),
        (
            {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4, "count_include_pad": 1},
            False,
        ),
    ],
)
def test_a_map_is_averaged_before_it_is_mixed(steps, pool, is_first):
    nodes = [
        node("Conv", "x w b", "mixed"),
        node("Mul", "mixed scale", "scaled"),
        node("AveragePool", "scaled", "small", **pool),
        node("Relu", "small", "y"),
    ]
    weights = {"w": floats(35, 40, 1, 1), "b": floats(35, scale=3), "scale": floats(35, 1, 1)}
    plan = steps(nodes, floats(2, 40, 10, 9, scale=3), weights)
    mixing_first = 2 * (2 * 10 * 9) * weights["w"].size
    flops = sum(step["flops"] for step in plan if "Conv" in step["ops"])
    assert (flops < mixing_first / 2) == is_first


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("kernel", "window", "is_subpixel"),
    [
        ((2, 2), {"strides": [2, 2]}, True),
        ((4, 4), {"strides": [2, 2], **SAME}, True),
        ((6, 6), {"strides": [2, 2], "pads": [2, 3, 1, 0], "output_padding": [1, 1]}, True),
        ((6, 4), {"strides": [3, 4], "pads": [4, 3, 0, 2]}, True),
        ((3, 4), {"strides": [1, 2], "auto_pad": "SAME_UPPER"}, True),
        ((16, 16), {"strides": [8, 8], "pads": [4] * 4}, True),
        ((2, 2), {"strides": [2, 2], "output_padding": [1, 0]}, True),
        ((2, 2), {"strides": [2, 2], "pads": [2, 0, 0, 0]}, False),
        ((2, 2), {"strides": [2, 2], "pads": [0, 0, 0, 2]}, False),
        ((2, 2), {"strides": [2, 2], "dilations": [1, 2]}, False),
        ((3, 3), {"strides": [2, 2], **SAME}, False),
    ],
)
def test_a_transposed_convolution_to_few_channels_is_a_subpixel_one(
    steps, channels, kernel, window, is_subpixel
):
    nodes = [
        node("ConvTranspose", "x w b", "large", **window),
        node("Mul", "large scale", "scaled"),
        node("Tanh", "scaled", "y"),
    ]
    weights = {"w": floats(20, channels, *kernel), "b": floats(channels, scale=1)}
    weights["scale"] = floats(channels, 1, 1, scale=1)
    plan = steps(nodes, floats(2, 20, 9, 13, scale=1), weights)
    assert any("transposed" in step["kernel"] for step in plan) != is_subpixel


def closing_layers(index, norm_axis=-1):
    """The end of a transformer's last block, and the choice of a token."""
    nodes = [
        node("MatMul", "x project", "projected"),
        node("Add", "projected x", "sum"),
        node("Add", "sum places", "stream"),
        node("LayerNormalization", "stream gain", "normal", axis=norm_axis),
        node("MatMul", "normal up", "wide"),
        node("Tanh", "wide", "active"),
        node("MatMul", "active down", "narrow"),
        node("Add", "narrow stream", "tokens"),
        node("Gather", "tokens index", "y", axis=-2),
    ]
    weights = {"project": floats(24, 24), "up": floats(24, 50), "down": floats(50, 24)}
    weights |= {"places": floats(1, 24, 24), "gain": floats(24), "index": np.array(index)}
    return nodes, weights


def rows_multiplied(plan, weights):
    flops = sum(step["flops"] for step in plan if "MatMul" in step["ops"])
    return flops / 2 / sum(weights[name].size for name in ["project", "up", "down"])


@pytest.mark.parametrize("index", [0, 7, -1, [5]])
def test_only_the_token_that_is_gathered_is_computed(steps, index):
    nodes, weights = closing_layers(index)
    assert rows_multiplied(steps(nodes, floats(3, 24, 24, scale=2), weights), weights) == 3


def test_tokens_that_a_normalization_mixes_are_all_computed(steps):
    nodes, weights = closing_layers(7, norm_axis=1)
    weights["gain"] = floats(24, 24)
    assert rows_multiplied(steps(nodes, floats(3, 24, 24, scale=2), weights), weights) > 3


def test_tokens_that_something_else_reads_are_all_computed(steps):
    nodes, weights = closing_layers(7)
    nodes[-1].output[0] = "token"
    nodes += [
        node("ReduceMean", "tokens", "mean", axes=[1], keepdims=0),
        node("Add", "token mean", "y"),
    ]
    assert rows_multiplied(steps(nodes, floats(3, 24, 24, scale=2), weights), weights) == 3 * 24


@pytest.mark.parametrize("shape", [(1, 96, 14, 14), (1, 37, 9, 5), (1, 400, 7, 7)])
@pytest.mark.parametrize("filters", [8, 130])
def test_a_squeeze_excite_gate_joins_the_convolution_after_it(steps, shape, filters):
    channels = shape[1]
    nodes = [
        node("Conv", "x first", "map"),
        node("GlobalAveragePool", "map", "mean"),
        node("Conv", "mean first", "excited"),
        node("Sigmoid", "excited", "gate"),
        node("Mul", "gate map", "gated"),
        node("Conv", "gated w b", "y"),
    ]
    weights = {"first": floats(channels, channels, 1, 1), "w": floats(filters, channels, 1, 1)}
    plan = steps(nodes, floats(*shape, scale=3), weights | {"b": floats(filters)})
    assert inner_operators(plan)[-1] == "Mul+Conv"


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("has_residual", [False, True])
def test_a_normalisation_and_its_relu_join_the_convolution_after_them(steps, batch, has_residual):
    nodes = [
        node("MaxPool", "x", "map", kernel_shape=[2, 2]),
        node("BatchNormalization", "map scale bias mean variance", "normal"),
        node("Relu", "normal", "active"),
        node("Conv", "active w", "mixed"),
        node("Add", "mixed map", "y") if has_residual else node("Tanh", "mixed", "y"),
    ]
    weights = {name: floats(75, scale=1) for name in ["scale", "bias", "mean"]}
    weights |= {"variance": 1 + abs(floats(75)), "w": floats(75, 75, 1, 1)}
    plan = steps(nodes, floats(batch, 75, 12, 13, scale=2), weights)
    # The pool may run in the same step, a band at a time.
    assert "Mul+Add+Relu+Conv" in inner_operators(plan)[-1]
    assert not any("formula" in step["kernel"] for step in plan)


@pytest.mark.parametrize("operator", ["GlobalAveragePool", "GlobalMaxPool"])
@pytest.mark.parametrize("shape", [(1, 48, 56, 56), (3, 33, 30, 22), (2, 40, 25, 25)])
def test_a_large_map_is_pooled_to_the_right_values(steps, operator, shape):
    nodes = [node("Conv", "x w", "map"), node(operator, "map", "y")]
    steps(nodes, floats(*shape, scale=3) + 1, {"w": floats(shape[1], shape[1], 1, 1)})


def test_normalisation_residual_and_activation_join_the_convolution(steps):
    nodes = [
        node("Conv", "x w", "first"),
        node("Conv", "first w", "second"),
        node("BatchNormalization", "second scale bias mean variance", "normal"),
        node("Add", "normal first", "sum"),
        node("Relu", "sum", "y"),
    ]
    weights = {name: floats(16) for name in ("scale", "bias", "mean")}
    weights |= {"w": floats(16, 16, 1, 1), "variance": 1 + floats(16)}
    plan = steps(nodes, floats(1, 16, 8, 8, scale=3), weights)
    _, second = inner_operators(plan)
    assert second.endswith("Add+Relu")


SILU = [node("Sigmoid", "h", "gate"), node("Mul", "h gate", "y")]
GELU = [
    node("Div", "h root", "scaled"),
    node("Erf", "scaled", "erf"),
    node("Add", "erf one", "gate"),
    node("Mul", "h gate", "twice"),
    node("Mul", "twice half", "y"),
]
RELU6 = [node("Add", "h three", "raised"), node("Clip", "raised zero six", "gate")]
SIXTH_OF_ALL = [*RELU6, node("Mul", "h gate", "all"), node("Div", "all six", "y")]
SIXTH_OF_GATE = [*RELU6, node("Mul", "sixth gate", "share"), node("Mul", "share h", "y")]
SOFT_GATE = [node("Tanh", "soft", "gate"), node("Mul", "gate h", "y")]
MISH = [node("Softplus", "h", "soft"), *SOFT_GATE]
MISH_BY_LOG = [
    node("Exp", "h", "power"),
    node("Add", "power one", "sum"),
    node("Log", "sum", "soft"),
    *SOFT_GATE,
]
SCALARS = {"root": 2**0.5, "one": 1, "half": 0.5, "zero": 0, "three": 3, "six": 6, "sixth": 1 / 6}


@pytest.mark.parametrize(
    ("name", "activation"),
    [
        ("Swish", SILU),
        ("Gelu", GELU),
        ("HardSwish", SIXTH_OF_ALL),
        ("HardSwish", SIXTH_OF_GATE),
        ("Mish", MISH),
        ("Mish", MISH_BY_LOG),
    ],
)
def test_a_spelled_out_activation_joins_the_product(steps, name, activation):
    weights = {"w": floats(24, 40)} | {key: np.float32(value) for key, value in SCALARS.items()}
    plan = steps([node("MatMul", "x w", "h"), *activation], floats(9, 24, scale=3), weights)
    assert operators(plan) == [f"MatMul+{name}"]


@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("Elu", {"alpha": 0.7}),
        ("Selu", {}),
        ("Selu", {"alpha": 2.0, "gamma": -3.0}),
        ("Celu", {"alpha": 2.5}),
        ("Softplus", {}),
        ("Sin", {}),
        ("Cos", {}),
        ("Log", {}),
    ],
)
def test_a_rarer_function_joins_the_product(steps, operator, attributes):
    x, w = floats(9, 24, scale=9), floats(24, 40)
    if operator == "Log":
        x, w = abs(x), abs(w)
    plan = steps([node("MatMul", "x w", "h"), node(operator, "h", "y", **attributes)], x, {"w": w})
    assert operators(plan) == [f"MatMul+{operator}"]


@pytest.mark.parametrize("changed", ["zero", "three", "six"])
def test_a_gate_with_other_constants_is_no_hard_swish(steps, changed):
    weights = {key: np.float32(value - (key == changed)) for key, value in SCALARS.items()}
    plan = steps([node("Neg", "x", "h"), *SIXTH_OF_ALL], floats(9, 24, scale=4), weights)
    assert "HardSwish" not in str(plan)


def test_a_spelled_out_layer_norm_is_one_step(steps):
    nodes = [
        node("ReduceMean", "x", "mean", axes=[-1]),
        node("Sub", "x mean", "centred"),
        node("Pow", "centred two", "square"),
        node("ReduceMean", "square", "variance", axes=[-1]),
        node("Add", "variance epsilon", "padded"),
        node("Sqrt", "padded", "deviation"),
        node("Div", "centred deviation", "normal"),
        node("Mul", "normal scale", "scaled"),
        node("Add", "scaled bias", "y"),
    ]
    weights = {"two": np.float32(2), "epsilon": np.float32(1e-3)}
    weights |= {"scale": floats(20), "bias": floats(20)}
    assert len(steps(nodes, floats(2, 5, 20), weights)) == 1


@pytest.mark.parametrize("sides", [(50,), (7, 9), (3, 4, 5)])
@pytest.mark.parametrize("second_axis", [1, -1])
def test_a_spelled_out_layer_norm_of_channels_moves_nothing(steps, sides, second_axis):
    nodes = [
        node("Conv", "x first", "map"),
        node("ReduceMean", "map", "mean", axes=[1]),
        node("Sub", "map mean", "centred"),
        node("Mul", "centred centred", "square"),
        node("ReduceMean", "square", "variance", axes=[second_axis]),
        node("Add", "variance epsilon", "padded"),
        node("Sqrt", "padded", "deviation"),
        node("Div", "centred deviation", "normal"),
        node("Conv", "normal second", "y"),
    ]
    ones = [1] * len(sides)
    weights = {"first": floats(20, 9, *ones), "second": floats(7, 20, *ones)}
    plan = steps(nodes, floats(2, 9, *sides, scale=3), weights | {"epsilon": np.float32(1e-3)})
    assert (len(inner_operators(plan)) == 3) == (second_axis == 1)


def test_attention_reads_and_writes_its_heads_in_place(steps):
    nodes, weights = [], {"heads": np.int64([0, 0, 4, 8]), "joined": np.int64([0, 0, 32])}
    weights |= {"root": np.float32(8**0.5), "mask": floats(1, 1, 1, 10, scale=1)}
    for name, order in ("q", [0, 2, 1, 3]), ("k", [0, 2, 3, 1]), ("v", [0, 2, 1, 3]):
        weights[f"w{name}"] = floats(32, 32)
        nodes += [
            node("MatMul", f"x w{name}", f"{name}0"),
            node("Reshape", f"{name}0 heads", f"{name}1"),
            node("Transpose", f"{name}1", name, perm=order),
        ]
    nodes += [
        node("MatMul", "q k", "scores"),
        node("Div", "scores root", "scaled"),
        node("Add", "scaled mask", "masked"),
        node("Softmax", "masked", "shares", axis=-1),
        node("MatMul", "shares v", "mixed"),
        node("Transpose", "mixed", "tokens", perm=[0, 2, 1, 3]),
        node("Reshape", "tokens joined", "y"),
    ]
    assert operators(steps(nodes, floats(2, 10, 32, scale=2), weights))[:-1] == ["MatMul"] * 3


def rounded(name, result, scale, zero):
    return [
        node("QuantizeLinear", [name, scale, zero], f"{result}_bytes"),
        node("DequantizeLinear", [f"{result}_bytes", scale, zero], result),
    ]


SCORE_FORMULAS = {
    "capped": [node("Tanh", "products", "capped"), node("Mul", "five capped", "scores")],
    "two masks": [node("Add", "places products", "placed"), node("Sub", "placed mask", "scores")],
    "gain for each head": [node("Mul", "products gains", "scores")],
    "mask of bytes": [
        node("Cast", "bits", "flags", to=1),
        node("Mul", "flags five", "penalty"),
        node("Sub", "products penalty", "scores"),
    ],
    "quantized": rounded("products", "scores", "step", "middle"),
}


@pytest.mark.parametrize("keys", [1, 5, 32, 75])
@pytest.mark.parametrize("name", SCORE_FORMULAS)
def test_attention_takes_in_the_arithmetic_on_its_scores(steps, name, keys):
    """The products are whole quarters, so no quantizer of theirs meets a tie."""
    nodes = [
        node("MatMul", "x k", "products"),
        *SCORE_FORMULAS[name],
        node("Softmax", "scores", "shares"),
    ]
    last = rounded("shares", "kept", "fine", "zero") if name == "quantized" else []
    nodes += [*last, node("MatMul", ["kept" if last else "shares", "v"], "y")]
    weights = {
        "k": np.float32(RANDOM.integers(-2, 3, (2, 3, 8, keys))),
        "v": floats(1, 3, keys, 11, scale=1),
    }
    weights |= {"five": np.float32(5), "gains": floats(3, 1, 1, scale=1)}
    weights |= {"places": floats(3, 29, keys, scale=1), "mask": floats(2, 1, 1, keys, scale=1)}
    weights |= {"bits": RANDOM.integers(0, 2, (29, keys), np.uint8), "step": np.float32(0.75)}
    weights |= {"middle": np.uint8(9), "fine": np.float32(0.0731), "zero": np.uint8(0)}
    plan = steps(nodes, np.float32(RANDOM.integers(-4, 5, (2, 3, 29, 8)) / 4), weights)
    assert [step["kernel"] for step in plan] == ["attention"]


def test_scores_that_something_else_reads_are_kept(steps):
    nodes = [
        node("MatMul", "x k", "products"),
        *SCORE_FORMULAS["capped"],
        node("Softmax", "scores", "shares"),
    ]
    nodes += [node("MatMul", "shares v", "mixed"), node("Add", "mixed scores", "y")]
    weights = {"k": floats(3, 8, 9), "v": floats(3, 9, 9), "five": np.float32(5)}
    assert "attention" not in [
        step["kernel"] for step in steps(nodes, floats(3, 7, 8, scale=3), weights)
    ]


def test_split_and_concat_copy_nothing(steps):
    nodes = [
        node("Conv", "x w", "both"),
        node("Split", "both", "left right", axis=1),
        node("Conv", "right narrow", "more"),
        node("Concat", "left right more", "all", axis=1),
        node("Conv", "all wide", "y"),
    ]
    weights = {"w": floats(16, 16, 1, 1), "narrow": floats(8, 8, 1, 1), "wide": floats(8, 24, 1, 1)}
    assert inner_operators(steps(nodes, floats(1, 16, 6, 6, scale=3), weights)) == ["Conv"] * 3


@pytest.mark.parametrize("empty", [(0,), (0, 5, 6, 6), (1, 0, 6, 6), (1, 5, 0, 6)])
@pytest.mark.parametrize("parts", ["none a", "a none", "none a b", "a none b"])
@pytest.mark.parametrize("is_enlarged", [False, True])
def test_an_empty_part_of_a_concat_takes_no_room(sennet, tmp_path, empty, parts, is_enlarged):
    weights = {"none": floats(*empty), "w": floats(64, 64, 1, 1), "twice": np.float32([1, 1, 2, 2])}
    filled = parts.replace("none", "")
    weights["mix"] = floats(8, 64 * len(filled.split()), 1, 1)
    x = floats(1, 64, 6, 6, scale=3)
    enlarge = [
        node("MaxPool", "x", "small", kernel_shape=[2, 2], strides=[2, 2]),
        node("Resize", ["small", "", "twice"], "a"),
    ]

    def model_joining(names):
        nodes = [
            *(enlarge if is_enlarged else [node("Relu", "x", "a")]),
            node("Conv", "x w", "b"),
            node("Concat", names, "joined", axis=1),
            node("Conv", "joined mix", "y"),
        ]
        return make_model(nodes, {"x": x}, "y", weights)

    path = save_model(model_joining(parts), tmp_path / "model.onnx")
    want = run_onnxruntime(model_joining(filled), {"x": x})
    assert_close(run_sennet(sennet, path, {"x": x}, tmp_path), want, 1e-4)


def test_float16_runs_on_the_tuned_kernels_with_casts_only_at_its_ends(steps):
    nodes = [node("MatMul", "x w", "h"), node("Relu", "h", "r"), node("MatMul", "r w", "y")]
    weights = {"w": floats(32, 32).astype(np.float16)}
    plan = steps(nodes, floats(4, 32, scale=1).astype(np.float16), weights, bound=2e-3)
    assert operators(plan) == ["Cast", "MatMul+Relu", "MatMul", "Cast"]


def test_a_channels_last_model_copies_nothing(steps):
    nodes, last = [], "x"
    for layer, result in enumerate(["middle", "y"]):
        nodes += [
            node("Transpose", last, f"planes{layer}", perm=[0, 3, 1, 2]),
            node("Conv", f"planes{layer} w", f"conv{layer}", strides=[2, 2], **SAME),
            node("Transpose", f"conv{layer}", f"pixels{layer}", perm=[0, 2, 3, 1]),
            node("Relu", f"pixels{layer}", result),
        ]
        last = result
    plan = steps(nodes, floats(1, 12, 12, 8, scale=3), {"w": floats(8, 8, 3, 3)})
    assert all(step["kernel"] != "copy" for step in plan)


@pytest.mark.parametrize(
    "idle",
    [
        lambda x, y: node("Identity", x, y),
        lambda x, y: node("Dropout", x, y),
        lambda x, y: node("Cast", x, y, to=1),
        lambda x, y: node("Reshape", f"{x} same", y),
    ],
    ids=["Identity", "Dropout", "Cast", "Reshape"],
)
def test_nodes_that_change_nothing_hide_no_pattern(steps, idle):
    nodes = [
        node("Conv", "x w", "sums"),
        idle("sums", "a"),
        idle("a", "b"),
        node("Add", "b bias", "biased"),
        idle("biased", "c"),
        node("Relu", "c", "d"),
        idle("d", "y"),
    ]
    weights = {"w": floats(9, 7, 1, 1), "bias": floats(9, 1, 1), "same": np.array([2, 9, 5, 6])}
    assert inner_operators(steps(nodes, floats(2, 7, 5, 6, scale=3), weights)) == ["Conv+Add+Relu"]
