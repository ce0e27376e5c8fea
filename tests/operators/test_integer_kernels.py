"""Quantised graphs with constant weights run on the integer kernels, and give the same answers.

Scales are powers of two, so float32 is exact too and every implementation must agree to the bit.
"""

import re

import numpy as np
import pytest

from support import models
from support.models import node
from support.plans import tuned_plan

SEEDS = range(10)


@pytest.fixture(scope="module")
def engines(sennet, example):
    """Options for three threads, and for one thread on each instruction set of this build."""
    refusal = sennet("info", example / "model.onnx", "--isa", "?", status=2).stderr
    names = re.search(r"this build has ([\w, ]+)", refusal)[1].split(", ")
    return [("--threads", 3), *(("--threads", 1, "--isa", name) for name in names)]


class Graph:
    """Collects nodes and weights. Methods return the name of their result."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.weights, self.feeds = [], {}, {}

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def levels(self, dtype, *shape):
        limits = np.iinfo(dtype)
        return self.random.integers(limits.min, limits.max, shape, dtype, endpoint=True)

    def constant(self, array):
        self.weights[f"w{len(self.weights)}"] = array
        return f"w{len(self.weights) - 1}"

    def input(self, array):
        self.feeds[f"x{len(self.feeds)}"] = array
        return f"x{len(self.feeds) - 1}"

    def add(self, operator, *inputs, **attributes):
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        self.nodes.append(node(operator, names, f"y{len(self.nodes)}", **attributes))
        return f"y{len(self.nodes) - 1}"

    def coding(self, scale):
        return np.float32(scale), self.levels(self.pick(np.uint8, np.int8))

    def real_input(self, *shape):
        scale, zero = self.coding(2**-4)
        return self.add(
            "DequantizeLinear", self.input(self.levels(zero.dtype, *shape)), scale, zero
        )

    def real_weights(self, shape, axis):
        """Also returns a bias for them."""
        dtype, cols = self.pick(np.uint8, np.int8), shape[axis]
        scales = np.float32(2.0 ** self.random.integers(-8, -6, cols))
        middle = np.full(cols, np.iinfo(dtype).min + 128, dtype)
        zeros = self.pick(middle, self.levels(dtype, cols))
        weights = self.add("DequantizeLinear", self.levels(dtype, *shape), scales, zeros, axis=axis)
        bias = self.random.integers(-9999, 9999, cols, np.int32)
        if self.pick(True, False):
            return weights, np.float32(bias / 1024)
        return weights, self.add("DequantizeLinear", bias, scales / 16, axis=0)

    def finish(self, real):
        """Perhaps clamps, and perhaps quantises."""
        if self.pick(True, False):
            real = self.add(*self.pick(("Relu", real), ("Clip", real, *np.float32([-1.3, 6]))))
        if self.pick(True, True, False):
            self.add("QuantizeLinear", real, *self.coding(2**-2))

    def window(self):
        """The shapes of an input and of its weights, and the attributes."""
        rank = self.pick(1, 2, 2, 2, 3)
        groups, depth, cols = self.pick(
            (1, 3, 20), (1, 19, 70), (3, 5, 9), (37, 1, 1), (5, 1, 1), (8, 3, 2)
        )
        kernel = self.random.integers(1, self.pick(2, 4, 4), rank).tolist()
        sizes = self.random.integers(5, 14, rank).tolist()
        attributes = {
            "group": groups,
            "strides": self.random.integers(1, 3, rank).tolist(),
            "dilations": self.random.integers(1, 3, rank).tolist(),
            "pads": self.random.integers(0, self.pick(1, 4), 2 * rank).tolist(),
        }
        return (
            (self.pick(1, 3), groups * depth, *sizes),
            (groups * cols, depth, *kernel),
            attributes,
        )


def qdq_conv(g):
    x_shape, w_shape, attributes = g.window()
    g.finish(g.add("Conv", g.real_input(*x_shape), *g.real_weights(w_shape, 0), **attributes))


def qdq_three_by_three(g):
    """Large enough for Winograd, with odd sizes and uneven padding."""
    depth, cols = g.pick(32, 48), g.pick(32, 39, 140)
    x = g.real_input(g.pick(1, 2), depth, g.pick(12, 13), g.pick(12, 15, 81))
    pads = g.random.integers(0, 3, 4).tolist()
    g.finish(g.add("Conv", x, *g.real_weights((cols, depth, 3, 3), 0), pads=pads))


def qdq_thin_layer(g):
    """So few channels on so long a line that a row of the window is read as one tap."""
    depth, side = g.pick(8, 16, 18, 31, 32), g.pick(2, 3, 3, 5)
    x = g.real_input(g.pick(1, 2), depth, g.pick(6, 40), g.pick(55, 70))
    weights = g.real_weights((g.pick(3, 16, 37), depth, g.pick(side, 1), side), 0)
    pads, stride = g.random.integers(0, 3, 4).tolist(), g.pick(1, 2)
    g.finish(g.add("Conv", x, *weights, pads=pads, strides=[stride] * 2))


def qdq_depthwise(g):
    """The usual windows, on lines that are short and long."""
    channels, side = g.pick(32, 45), g.pick(3, 3, 5, 7)
    x = g.real_input(g.pick(1, 2), channels, g.pick(7, 10), g.pick(9, 14, 131))
    pads = g.random.integers(0, 5, 4).tolist()
    weights = g.real_weights((channels, 1, g.pick(side, 2), side), 0)
    strides = [g.pick(1, 2), g.pick(1, 2)]
    g.finish(g.add("Conv", x, *weights, group=channels, pads=pads, strides=strides))


def qdq_depthwise_per_channel(g):
    """With a zero point for each input channel, also in windows that the depthwise kernel leaves
    to the GEMM, and with a bias too large for its float sums."""
    channels, kernel = g.pick(6, 32, 45), g.pick((3, 3), (5, 5), (12, 11), (2, 3, 2), (3,))
    dtype = g.pick(np.uint8, np.int8)
    x = g.input(g.levels(dtype, 2, channels, *g.random.integers(12, 15, len(kernel))))
    scales = np.float32(2.0 ** g.random.integers(-5, -3, channels))
    x = g.add("DequantizeLinear", x, scales, g.levels(dtype, channels), axis=1)
    w = g.add("DequantizeLinear", g.levels(np.int8, channels, 1, *kernel), np.float32(2**-8))
    units = g.random.integers(-1, 2, channels, np.int32) * np.int32(g.pick(999, 5_000_001))
    bias = g.add("DequantizeLinear", units, scales / 256, axis=0)
    pads = g.random.integers(0, 3, 2 * len(kernel)).tolist()
    g.finish(g.add("Conv", x, w, bias, group=channels, pads=pads))


def qdq_stem(g):
    """Its taps are runs of a line, which seldom fill whole steps."""
    depth, side = g.pick(1, 3, 3, 4), g.pick(2, 3, 5, 7)
    x = g.real_input(g.pick(1, 2), depth, g.pick(7, 20), g.pick(7, 33))
    weights = g.real_weights((g.pick(5, 32), depth, g.pick(1, side), side), 0)
    pads = g.random.integers(0, g.pick(1, 4), 4).tolist()
    g.finish(g.add("Conv", x, *weights, pads=pads, strides=[g.pick(1, 2), g.pick(1, 2)]))


def qdq_thin_volume(g):
    depth = g.pick(1, 3, 16, 30)
    x = g.real_input(g.pick(1, 2), depth, g.pick(3, 6), 5, g.pick(27, 52))
    weights = g.real_weights((g.pick(5, 32), depth, g.pick(1, 3), 3, 3), 0)
    pads = g.random.integers(0, 3, 6).tolist()
    g.finish(g.add("Conv", x, *weights, pads=pads, strides=g.random.integers(1, 3, 3).tolist()))


def qdq_transposed(g):
    """Kernels that are a multiple of the stride, and kernels that are filled up to one."""
    rank, depth, cols = g.pick(1, 2, 2, 3), g.pick(7, 40), g.pick(1, 3, 20)
    side, stride = g.pick((2, 2), (3, 2), (3, 2), (4, 2), (5, 2), (3, 1), (6, 3))
    x = g.real_input(g.pick(1, 2), depth, *g.random.integers(5, 9, rank))
    window = {
        "strides": [stride] * rank,
        "pads": g.random.integers(0, (side + 1) // 2, 2 * rank).tolist(),
        "output_padding": g.random.integers(0, stride, rank).tolist(),
    }
    real = g.add("ConvTranspose", x, *g.real_weights((depth, cols, *[side] * rank), 1), **window)
    if g.pick(True, False):
        slopes = np.float32(2.0 ** g.random.integers(-2, 1, (cols, *[1] * rank)))
        real = g.add("PRelu", g.pick(real, rounded(g, real, 2**-2)), slopes)
    g.finish(real)


def qdq_repeated_border(g):
    padded = g.add(
        "Pad",
        g.real_input(2, 20, 7, 9),
        np.int64([0, 0, 1, 2, 0, 0, 3, 1]),
        mode=g.pick("reflect", "edge"),
    )
    padded = g.pick(padded, rounded(g, padded, 2**-4))
    g.finish(g.add("Conv", padded, *g.real_weights((9, 20, 3, 3), 0)))


def qdq_long_epilogue(g):
    """More terms and constants than one formula holds."""
    shape = 2, 20, 5, 7
    real = g.add("Conv", g.real_input(*shape), *g.real_weights((20, 20, 1, 1), 0))
    for _ in range(g.random.integers(4, 14)):
        coding = g.coding(g.pick(2**-2, 2**-3))
        real = g.add("DequantizeLinear", g.add("QuantizeLinear", real, *coding), *coding)
        real = g.add(g.pick("Add", "Sub", "Max"), real, g.real_input(*shape))
    g.finish(real)


def qdq_product(g):
    rows, depth, cols = g.pick(1, 7, 130), g.pick(5, 64, 130), g.pick(3, 40, 200)
    if g.pick(True, False):
        weights, bias = g.real_weights((cols, depth), 0)
        g.finish(g.add("Gemm", g.real_input(rows, depth), weights, bias, transB=1))
    else:
        weights, bias = g.real_weights((depth, cols), 1)
        g.finish(g.add("Add", bias, g.add("MatMul", g.real_input(2, rows, depth), weights)))


def qdq_residual_and_pool(g):
    shape, coding = (2, g.pick(5, 40), 9, 8), g.coding(2**-3)
    total = g.add("Relu", g.add("Add", g.real_input(*shape), g.real_input(*shape)))
    x = g.add("DequantizeLinear", g.add("QuantizeLinear", total, *coding), *coding)
    window = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1], "ceil_mode": 1}
    pooled = g.add("QuantizeLinear", g.add("MaxPool", x, **window), *coding)
    g.add("QuantizeLinear", g.add("Flatten", g.add("DequantizeLinear", pooled, *coding)), *coding)


def rounded(g, real, scale, zero=None):
    coding = g.coding(scale) if zero is None else (np.float32(scale), zero)
    return g.add("DequantizeLinear", g.add("QuantizeLinear", real, *coding), *coding)


def qdq_residual_block(g):
    """After a ReLU the padding is the byte 0, which the kernel leaves out at the borders."""
    channels, zero = g.pick(16, 64, 80), g.pick(np.uint8(0), np.uint8(0), np.int8(-128))
    x = g.input(g.levels(zero.dtype, g.pick(1, 2), channels, g.pick(3, 7, 20), g.pick(6, 7, 15)))
    x = g.add("DequantizeLinear", x, np.float32(2**-4), zero)
    stride = g.pick(1, 1, 2)
    weights = g.real_weights((channels, channels, 3, 3), 0)
    pads = g.pick([1, 1, 1, 1], [0, 1, 2, 1], [1, 2, 1, 0]) if stride == 1 else [1, 1, 1, 1]
    branch = g.add("Conv", x, *weights, pads=pads, strides=[stride, stride])
    if g.pick(True, False):
        branch = rounded(g, branch, 2)
    if stride == 2:
        x = rounded(
            g, g.add("Conv", x, *g.real_weights((channels, channels, 1, 1), 0), strides=[2, 2]), 1
        )
    g.add("QuantizeLinear", g.add("Relu", g.add("Add", branch, x)), *g.coding(1))


def qdq_neck(g):
    """Split, Resize and Concat between layers, each with a quantizer of its own or not."""
    x = g.real_input(g.pick(1, 2), 24, 6, 10)
    x = rounded(g, g.add("Conv", x, *g.real_weights((32, 24, 1, 1), 0)), 2**-2)
    g.nodes.append(node("Split", x, "left right", axis=1))
    left, right = (
        g.pick(half, rounded(g, half, g.pick(2**-2, 2**-1))) for half in ("left", "right")
    )
    pooled = g.add(
        "MaxPool", g.add("LeakyRelu", left, alpha=0.25), kernel_shape=[2, 2], strides=[2, 2]
    )
    enlarged = g.add("Resize", rounded(g, pooled, 2**-2), "", np.float32([1, 1, 2, 2]))
    joined = rounded(g, g.add("Concat", enlarged, right, left, axis=1), g.pick(2**-2, 2**-1))
    g.finish(g.add("Conv", joined, *g.real_weights((20, 48, 1, 1), 0)))


def qdq_squeeze_excite(g):
    channels = g.pick(8, 40)
    x = g.real_input(g.pick(1, 2), channels, 4, 8)
    mean = rounded(g, g.add("GlobalAveragePool", x), 2**-4)
    logits = rounded(g, g.add("Conv", mean, *g.real_weights((channels, channels, 1, 1), 0)), 2**-3)
    gate = rounded(g, g.add("HardSigmoid", logits, alpha=0.125), 2**-8, np.uint8(0))
    g.add("QuantizeLinear", g.add("Mul", x, gate), *g.coding(2**-4))


def qdq_equalized(g):
    """A factor for each channel stands before the quantizer."""
    real = g.add("Conv", g.real_input(2, 20, 5, 7), *g.real_weights((40, 20, 1, 1), 0))
    if g.pick(True, False):
        real = g.add("Add", real, g.real_input(2, 40, 5, 7))
    if g.pick(True, False):
        real = g.add("LeakyRelu", real, alpha=0.25)
    factors = np.float32(2.0 ** g.random.integers(-2, 3, (40, 1, 1)))
    g.finish(g.add("Mul", *g.pick((real, factors), (factors, real))))


def qdq_equalized_residual(g):
    """Factors on the residual and after the ReLU, which cannot move past a negative one."""
    channels, side = g.pick(32, 48, 75), g.pick(1, 3)
    shape = (g.pick(1, 2), channels, g.pick(7, 9), g.pick(7, 12))
    weights = g.real_weights((channels, channels, side, side), 0)
    branch = g.add("Conv", g.real_input(*shape), *weights, pads=[side // 2] * 4)
    before, after = np.float32(2.0 ** g.random.integers(-1, 3, (2, channels, 1, 1)))
    after[-1] *= g.pick(1, 1, -1)
    residual = g.input(g.levels(np.uint8, *shape))
    residual = g.add("DequantizeLinear", residual, np.float32(2**-3), g.levels(np.uint8))
    real = g.add("Add", branch, g.add("Mul", residual, before))
    if g.pick(True, True, False):
        real = g.add("Relu", real)
    g.add("QuantizeLinear", g.add("Mul", real, after), np.float32(2), g.levels(np.uint8))


def q_linear_conv(g):
    x_shape, w_shape, attributes = g.window()
    x = g.input(g.levels(np.uint8, *x_shape)), np.float32(2**-4), g.levels(np.uint8)
    w = g.levels(np.uint8, *w_shape), np.full(w_shape[0], 2**-7, np.float32), g.levels(np.uint8)
    bias = g.random.integers(-9999, 9999, w_shape[0], np.int32)
    g.add("QLinearConv", *x, *w, np.float32(0.25), g.levels(np.uint8), bias, **attributes)


def dynamic_product(g):
    x_shape, w_shape, attributes = g.pick(g.window(), ((2, 9, 50), (50, 21), {}))
    x = g.input(g.random.standard_normal(x_shape, np.float32))
    g.nodes.append(node("DynamicQuantizeLinear", x, "levels scale zero"))
    operands = "levels", g.levels(np.uint8, *w_shape), "zero", g.levels(np.uint8)
    sums = g.add("ConvInteger" if attributes else "MatMulInteger", *operands, **attributes)
    if g.pick(True, False):
        g.add("Mul", g.add("Cast", sums, to=1), "scale")


def fed_zero_point(g):
    x_shape, w_shape, attributes = g.pick(g.window(), g.window(), ((50,), (50, 21), {}))
    x_type, w_type = g.pick((np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8))
    x, zero = g.input(g.levels(x_type, *x_shape)), g.input(g.levels(x_type))
    operands = x, g.levels(w_type, *w_shape), zero, g.pick(w_type(0), g.levels(w_type))
    g.add("ConvInteger" if attributes else "MatMulInteger", *operands, **attributes)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "build",
    [
        qdq_conv,
        qdq_three_by_three,
        qdq_thin_layer,
        qdq_depthwise,
        qdq_depthwise_per_channel,
        qdq_stem,
        qdq_thin_volume,
        qdq_transposed,
        qdq_repeated_border,
        qdq_long_epilogue,
        qdq_product,
        qdq_residual_and_pool,
        qdq_residual_block,
        qdq_neck,
        qdq_squeeze_excite,
        qdq_equalized,
        qdq_equalized_residual,
        q_linear_conv,
        dynamic_product,
        fed_zero_point,
    ],
)
def test_quantised_graph(sennet, tmp_path, engines, build, seed):
    g = Graph(seed)
    build(g)
    model = models.make_model(g.nodes, g.feeds, g.nodes[-1].output, g.weights)
    case = models.write_case(tmp_path / "case", model, g.feeds)
    for engine in engines:
        sennet("check", case, "--rtol", 0, "--atol", 0, *engine)
    steps = tuned_plan(sennet, case / "model.onnx")["steps"]
    assert any("int8" in step["kernel"] for step in steps)


@pytest.mark.parametrize("depth", [7, 258, 259])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_a_product_of_two_activations_is_exact(sennet, tmp_path, engines, dtype, depth):
    """Its largest sum outgrows float32 between the last two depths."""
    g, limits = Graph(depth), np.iinfo(dtype)
    a, b = g.levels(dtype, 2, 13, depth), g.levels(dtype, 2, depth, 21)
    a[:, 0], b[..., 0] = limits.max, limits.max
    y = g.add("MatMulInteger", g.input(a), g.input(b), dtype(limits.min), dtype(limits.min))
    model = models.make_model(g.nodes, g.feeds, y, g.weights)
    expected = (a.astype(np.int32) - limits.min) @ (b.astype(np.int32) - limits.min)
    case = models.write_case(tmp_path / "case", model, g.feeds, {y: expected})
    for engine in [*engines, ("--precision", "bf16")]:
        sennet("check", case, "--rtol", 0, "--atol", 0, *engine)
    steps = sennet("info", case / "model.onnx", "--format", "json").json()["steps"]
    assert any(step["kernel"] == "gemm" for step in steps) == (depth < 259)


@pytest.mark.parametrize("depth", [912, 928])
def test_the_largest_sums_stay_exact(sennet, tmp_path, depth):
    """Winograd's sums are four times as large, so it must stop between these depths."""
    feeds = {"x": np.full((1, depth, 12, 12), 255, np.uint8)}
    weights = {"w": np.full((32, depth, 3, 3), 255, np.uint8)}
    model = models.make_model([node("ConvInteger", "x w", "y")], feeds, "y", weights)
    assert (models.run_sennet(sennet, model, feeds, tmp_path)["y"] == 9 * depth * 255 * 255).all()
