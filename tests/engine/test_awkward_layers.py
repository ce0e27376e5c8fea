"""Layers that the tuned kernels take by a path of their own."""

import numpy as np
import pytest

from support.models import assert_close, make_model, node, run_onnxruntime, run_sennet, save_model
from support.plans import tuned_plan

RANDOM = np.random.default_rng(0)


def floats(*shape, scale=0.3):
    return RANDOM.normal(0, scale, shape).astype(np.float32)


@pytest.fixture
def check(sennet, tmp_path):
    """Compares a model with onnxruntime, or with `want`, and gives its steps: all tuned."""

    def run(model, feeds, want=None):
        path = save_model(model, tmp_path / "model.onnx")
        want = want or run_onnxruntime(model, feeds)
        for options in ("--threads", 3), ("--isa", "portable"), ("--backend", "blas"):
            assert_close(run_sennet(sennet, path, feeds, tmp_path, *options), want, 1e-4)
        return tuned_plan(sennet, path)["steps"]

    return run


@pytest.mark.parametrize(
    ("groups", "depth", "cols"), [(32, 4, 4), (6, 3, 2), (5, 1, 3), (16, 1, 2), (7, 9, 1)]
)
@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (1, 1)])
def test_groups_narrower_than_a_vector(check, groups, depth, cols, kernel, stride):
    nodes = [
        node("Conv", "x w b", "sum", group=groups, strides=[stride] * 2, pads=[kernel // 2] * 4),
        node("Mul", "sum scale", "y"),
    ]
    weights = {"w": floats(groups * cols, depth, kernel, kernel), "b": floats(groups * cols)}
    weights["scale"] = floats(groups * cols, 1, 1, scale=2)
    feeds = {"x": floats(2, groups * depth, 21, 18)}
    check(make_model(nodes, feeds, "y", weights), feeds)


@pytest.mark.parametrize("dilation", [2, 12, 36])
def test_a_dilated_window_that_lies_mostly_in_the_padding(check, dilation):
    nodes = [node("Conv", "x w b", "y", dilations=[dilation] * 2, pads=[dilation] * 4)]
    feeds = {"x": floats(2, 11, 19, 33)}
    check(make_model(nodes, feeds, "y", {"w": floats(21, 11, 3, 3), "b": floats(21)}), feeds)


@pytest.mark.parametrize("dilation", [2, 9, 24])
def test_a_dilated_window_of_a_layer_that_suits_the_fast_inner_product(check, dilation):
    nodes = [node("Conv", "x w", "y", dilations=[dilation] * 2, pads=[dilation] * 4)]
    feeds = {"x": floats(1, 96, 14, 15)}
    check(make_model(nodes, feeds, "y", {"w": floats(200, 96, 3, 3)}), feeds)


@pytest.mark.parametrize("filters", [1, 2, 3, 4, 5, 8])
@pytest.mark.parametrize("depth", [16, 37, 64])
@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose", "MatMul"])
def test_a_layer_with_too_few_columns_for_a_vector(check, operator, depth, filters):
    x, w, attributes = {
        "Conv": ((2, depth, 13, 9), (filters, depth, 3, 3), {"pads": [1] * 4}),
        "ConvTranspose": ((2, depth, 6, 9), (depth, filters, 3, 3), {"strides": [2, 2]}),
        "MatMul": ((2, 29, depth), (depth, filters), {}),
    }[operator]
    nodes = [node(operator, "x w", "sum", **attributes), node("Relu", "sum", "y")]
    feeds = {"x": floats(*x)}
    check(make_model(nodes, feeds, "y", {"w": floats(*w)}), feeds)


@pytest.mark.parametrize("mode", ["CRD", "DCR"])
@pytest.mark.parametrize("block", [2, 3])
def test_a_pixel_shuffle_between_layers(check, mode, block):
    nodes = [
        node("Conv", "x first", "phases"),
        node("DepthToSpace", "phases", "large", blocksize=block, mode=mode),
        node("Conv", "large second", "y"),
    ]
    weights = {"first": floats(19 * block**2, 9, 1, 1), "second": floats(7, 19, 1, 1)}
    feeds = {"x": floats(2, 9, 13, 10)}
    check(make_model(nodes, feeds, "y", weights), feeds)


@pytest.mark.parametrize("filters", [2, 3, 4])
@pytest.mark.parametrize(
    ("shape", "kernel", "stride"),
    [((2, 37, 17, 20), [7, 7], 2), ((1, 5, 12, 9), [3, 3], 1), ((2, 24, 50), [5], 1)],
)
def test_a_depthwise_layer_with_several_filters_for_each_channel(
    check, filters, shape, kernel, stride
):
    channels, rank = shape[1], len(kernel)
    geometry = {"strides": [stride] * rank, "pads": [2] * 2 * rank}
    nodes = [node("Conv", "x w b", "sum", group=channels, **geometry), node("Relu", "sum", "y")]
    weights = {"w": floats(channels * filters, 1, *kernel), "b": floats(channels * filters)}
    feeds = {"x": floats(*shape)}
    steps = check(make_model(nodes, feeds, "y", weights), feeds)
    assert any("depthwise" in step["kernel"] for step in steps)


@pytest.mark.parametrize(("groups", "members"), [(2, 58), (3, 20), (4, 16), (2, 7), (8, 24)])
def test_a_channel_shuffle(check, groups, members):
    channels, sides = groups * members, [23, 19]
    nodes = [
        node("Conv", "x w", "map"),
        node("Reshape", "map parted", "groups"),
        node("Transpose", "groups", "members", perm=[0, 2, 1, 3, 4]),
        node("Reshape", "members whole", "y"),
    ]
    weights = {"w": floats(channels, 9, 1, 1), "whole": np.int64([2, channels, *sides])}
    weights["parted"] = np.int64([2, groups, members, *sides])
    feeds = {"x": floats(2, 9, *sides)}
    check(make_model(nodes, feeds, "y", weights), feeds)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("transform", ["half_pixel", "align_corners", "asymmetric"])
@pytest.mark.parametrize(
    ("channels", "sides"), [(21, [104, 77]), (1, [29, 5]), (3, [7, 40]), (2, [13, 11])]
)
def test_class_scores_that_are_resized_for_an_output(check, mode, transform, channels, sides):
    nodes = [
        node("Conv", "x w", "scores"),
        node(
            "Resize",
            ["scores", "", "", "sizes"],
            "y",
            mode=mode,
            coordinate_transformation_mode=transform,
        ),
    ]
    weights = {"w": floats(channels, 9, 1, 1), "sizes": np.int64([2, channels, *sides])}
    feeds = {"x": floats(2, 9, 13, 10)}
    check(make_model(nodes, feeds, "y", weights), feeds)


@pytest.mark.parametrize("operator", ["ReduceL2", "ReduceSumSquare"])
@pytest.mark.parametrize("axes", [[2, 3], [1], [3], [0, 2], [0, 1, 2, 3]])
def test_a_sum_of_squares(check, operator, axes):
    nodes = [node("Conv", "x w", "map"), node(operator, "map", "y", axes=axes)]
    feeds = {"x": floats(2, 9, 32, 24)}
    check(make_model(nodes, feeds, "y", {"w": floats(37, 9, 1, 1)}), feeds)


@pytest.mark.parametrize("size", [1e-25, 1e-20, 1e25])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_norm_whose_squares_are_beyond_float32(check, size, axis):
    x = floats(40, 128) * np.float32(size)
    nodes = [node("ReduceL2", "x", "norm", axes=[axis]), node("Div", "x norm", "y")]
    want = x / np.linalg.norm(np.float64(x), axis=axis, keepdims=True)
    check(make_model(nodes, {"x": x}, "y"), {"x": x}, {"y": np.float32(want)})


@pytest.mark.parametrize("width", [1, 2, 5])
def test_arithmetic_on_a_few_columns_of_many_rows(check, width):
    nodes = [
        node("Slice", "x starts ends axes", "corner"),
        node("Mul", "corner two", "doubled"),
        node("Add", "doubled grid", "placed"),
        node("Mul", "placed anchors", "y"),
    ]
    weights = {"starts": np.int64([1]), "ends": np.int64([1 + width]), "axes": np.int64([2])}
    weights |= {"two": np.float32(2), "grid": floats(300, 1, 1), "anchors": floats(3, width)}
    feeds = {"x": floats(300, 3, 9)}
    assert check(make_model(nodes, feeds, "y", weights), feeds)[-1]["ops"] == "Mul+Add+Mul"


@pytest.mark.parametrize(
    ("shape", "kernel", "strides", "pads"),
    [
        ((1, 9, 101, 150), [3, 3], [1, 1], [1, 1, 1, 1]),
        ((2, 9, 23, 330), [3, 3], [2, 2], [0, 0, 1, 1]),
        ((3, 9, 70, 73), [5, 5], [2, 1], [7, 2, 6, 9]),
        ((1, 9, 151, 100), [2, 1], [3, 3], [0, 0, 0, 0]),
        ((2, 9, 8000), [7], [1], [3, 3]),
    ],
)
def test_a_tap_on_a_wide_tensor_changes_no_bit(sennet, tmp_path, shape, kernel, strides, pads):
    nodes = [
        node("Conv", "x first", "both"),
        node("Split", "both", "narrow other", axis=1),
        node("Conv", "narrow widen b", "sum"),
        node("HardSwish", "sum", "wide"),
        node("Conv", "wide w b", "filtered", group=70, strides=strides, pads=pads),
        node("Relu", "filtered", "y"),
    ]
    point = [1] * len(kernel)
    weights = {"first": floats(22, 9, *point), "widen": floats(70, 11, *point)}
    weights |= {"w": floats(70, 1, *kernel), "b": floats(70)}
    feeds = {"x": floats(*shape, scale=2)}
    model = make_model(nodes, feeds, "y", weights)
    path = save_model(model, tmp_path / "model.onnx")
    apart = run_sennet(sennet, path, feeds, tmp_path, "--tap", "wide")["y"]
    assert_close({"y": apart}, run_onnxruntime(model, feeds), 1e-4)
    for threads in 1, 2:
        got = run_sennet(sennet, path, feeds, tmp_path, "--threads", threads)["y"]
        np.testing.assert_array_equal(got.view(np.uint32), apart.view(np.uint32))


def test_a_wide_tensor_between_narrow_ones_is_never_whole_in_memory(sennet, tmp_path):
    nodes = [
        node("Conv", "x widen", "wide"),
        node("Conv", "wide w", "filtered", group=96, pads=[1] * 4),
        node("Conv", "filtered narrow", "y"),
    ]
    weights = {"widen": floats(96, 8, 1, 1), "w": floats(96, 1, 3, 3)}
    weights["narrow"] = floats(8, 96, 1, 1)
    path = save_model(make_model(nodes, {"x": [1, 8, 2000, 32]}, "y", weights), tmp_path / "m.onnx")
    wide_bytes = 96 * 2000 * 32 * 4
    assert tuned_plan(sennet, path, "--threads", 2)["activation_bytes"] < wide_bytes / 2


CELLS = [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {})]


def recurrent(operator, feeds, weights, **attributes):
    inputs = ["x", "w", "r", "b" if "b" in weights else "", "", *list(feeds)[1:]]
    outputs = "y last memory" if operator == "LSTM" else "y last"
    layer = node(operator, inputs, outputs, hidden_size=weights["r"].shape[2], **attributes)
    return make_model([layer], feeds, outputs, weights)


@pytest.mark.parametrize(("operator", "attributes"), CELLS)
@pytest.mark.parametrize(
    ("direction", "batch", "size", "is_bare"),
    [("forward", 1, 32, True), ("reverse", 107, 3, False), ("bidirectional", 5, 21, False)],
)
def test_a_standard_recurrent_layer(check, operator, attributes, direction, batch, size, is_bare):
    count = 2 if direction == "bidirectional" else 1
    width = {"RNN": 1, "GRU": 3, "LSTM": 4}[operator] * size
    weights = {"w": floats(count, width, 4), "r": floats(count, width, size, scale=0.2)}
    feeds = {"x": floats(6, batch, 4, scale=2)}
    if not is_bare:
        weights["b"] = floats(count, 2 * width)
        feeds |= {name: floats(count, batch, size) for name in "hc"[: 1 + (operator == "LSTM")]}
    model = recurrent(operator, feeds, weights, direction=direction, **attributes)
    check(model, feeds)

    # onnxruntime does not take the batch first, so its answers are rearranged.
    want = run_onnxruntime(model, feeds)
    want = {name: np.moveaxis(value, -2, 0) for name, value in want.items()}
    feeds = {name: np.moveaxis(value, -2, 0).copy() for name, value in feeds.items()}
    model = recurrent(operator, feeds, weights, direction=direction, layout=1, **attributes)
    check(model, feeds, want)


@pytest.mark.parametrize(("operator", "attributes"), CELLS)
@pytest.mark.parametrize(("direction", "batch"), [("forward", 1), ("bidirectional", 7)])
def test_threads_share_a_large_recurrent_layer(
    sennet, tmp_path, operator, attributes, direction, batch
):
    count, size = 1 + (direction == "bidirectional"), 533
    width = {"RNN": 1, "GRU": 3, "LSTM": 4}[operator] * size
    weights = {"w": floats(count, width, 4), "r": floats(count, width, size, scale=0.03)}
    weights["b"] = floats(count, 2 * width)
    feeds = {"x": floats(5, batch, 4, scale=2)}
    model = recurrent(operator, feeds, weights, direction=direction, **attributes)
    alone = run_sennet(sennet, model, feeds, tmp_path, "--threads", 1)
    assert_close(alone, run_onnxruntime(model, feeds), 1e-4)
    for threads in 3, 5:
        assert_close(run_sennet(sennet, model, feeds, tmp_path, "--threads", threads), alone, 0)


def test_every_half_float_survives_a_cast_and_back(sennet, tmp_path):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(256, 256)
    nodes = [
        node("Transpose", "x", "turned"),
        node("Cast", "turned", "wide", to=1),
        node("Cast", "between", "narrow", to=10),
    ]
    finite = np.sort(halves[np.isfinite(halves)]).astype(np.float32)
    ties = (finite[1:] + finite[:-1]) / 2
    edges = np.float32([65519.9, 65520, 1e-40, np.inf, -np.inf, np.nan])
    between = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties), edges])
    feeds = {"x": halves, "between": between}
    model = make_model(nodes, feeds, "wide narrow")
    got = run_sennet(sennet, model, feeds, tmp_path, "--threads", 3)
    np.testing.assert_array_equal(got["wide"], halves.T.astype(np.float32))
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(got["narrow"], between.astype(np.float16))


@pytest.mark.parametrize("shape", [(1, 64, 513), (1, 64, 1024), (1, 64, 90001)])
@pytest.mark.parametrize("operator", ["LayerNormalization", "InstanceNormalization"])
@pytest.mark.parametrize("first", [None, 0], ids=["flat", "but for its first value"])
def test_normalizing_a_flat_row_magnifies_no_rounding(sennet, tmp_path, operator, shape, first):
    levels = np.random.default_rng(0).uniform(10, 255, (1, 64, 1))
    x = np.broadcast_to(levels, shape).astype(np.float32)
    if first is not None:
        x[..., 0] = first
    gain = np.ones(shape[2 if operator == "LayerNormalization" else 1], np.float32)
    constants = {"gain": gain, "shift": 0 * gain}
    model = make_model([node(operator, "x gain shift", "y")], {"x": x}, "y", constants)
    y = run_sennet(sennet, model, {"x": x}, tmp_path)["y"]
    centred = x - x.mean(-1, np.float64, keepdims=True)
    wanted = centred / np.sqrt(np.mean(centred**2, -1, keepdims=True) + 1e-5)
    np.testing.assert_allclose(y, wanted, rtol=3e-3, atol=3e-3)


@pytest.mark.parametrize("channels", [1, 20])
def test_an_infinite_weight_of_a_transposed_convolution_spoils_only_its_outputs(check, channels):
    w = floats(3, channels, 4, 4)
    w[1, 0, 0, 0] = w[2, 0, 3, 3] = np.inf
    feeds = {"x": 1 + abs(floats(1, 3, 4, 5))}
    nodes = [node("ConvTranspose", "x w b", "y", strides=[2, 2])]
    check(make_model(nodes, feeds, "y", {"w": w, "b": floats(channels)}), feeds)


@pytest.mark.parametrize("width", [1920, 4095])
def test_a_wide_image_is_sampled_at_the_exact_place(sennet, tmp_path, width):
    line = 255 * RANDOM.integers(0, 2, width)
    grid = np.zeros((1, 1, 5000, 2), np.float32)
    grid[..., 0] = RANDOM.uniform(-1.01, 1.01, 5000)
    feeds = {"x": np.float32(line).reshape(1, 1, 1, width), "grid": grid}
    nodes = [node("GridSample", "x grid", "y", padding_mode="border")]
    path = save_model(make_model(nodes, feeds, "y", {}), tmp_path / "model.onnx")
    places = ((np.float64(grid[..., 0]) + 1) * width - 1) / 2
    want = np.float32(np.interp(places, np.arange(width), line))[None]
    for options in (), ("--isa", "portable"):
        assert_close(run_sennet(sennet, path, feeds, tmp_path, *options)["y"], want, 1e-4)


GUARDS = {
    "sum": [node("Add", "h tiny", "safe"), node("Log", "safe", "y")],
    "clip": [node("Clip", "h tiny", "safe"), node("Log", "safe", "y")],
    "quotient": [node("Add", "h tiny", "safe"), node("Div", "h safe", "y")],
    "softplus": [
        node("Sub", "h far", "low"),
        node("Softplus", "low", "safe"),
        node("Log", "safe", "y"),
    ],
}


@pytest.mark.parametrize("name", GUARDS)
@pytest.mark.parametrize(
    "first", [node("Abs", "x", "h"), node("MatMul", "x w", "h")], ids=["alone", "in a layer"]
)
def test_a_denormal_still_keeps_a_value_from_zero(check, first, name):
    feeds = {"x": abs(floats(9, 24))}
    feeds["x"][::2] = 0
    weights = {"w": abs(floats(24, 40)), "tiny": np.float32(1e-38), "far": np.float32(89)}
    check(make_model([first, *GUARDS[name]], feeds, "y", weights), feeds)


def test_tiny_values_are_normalized_without_an_epsilon(sennet, tmp_path):
    x = floats(1, 8, 5, 3, scale=1e-20)
    weights = {"w": np.ones((8, 1, 1, 1), "f"), "gain": np.ones(8, "f"), "shift": np.zeros(8, "f")}
    nodes = [
        node("Conv", "x w", "map", group=8),
        node("InstanceNormalization", "map gain shift", "y", epsilon=0.0),
    ]
    centred = x - x.mean((2, 3), np.float64, keepdims=True)
    want = np.float32(centred / centred.std((2, 3), keepdims=True))
    got = run_sennet(sennet, make_model(nodes, {"x": x}, "y", weights), {"x": x}, tmp_path)
    assert_close(got["y"], want, 1e-4)
