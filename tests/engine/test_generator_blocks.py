"""The normalizations and borders of networks that make pictures and sound."""

import numpy as np
import pytest

from support.models import assert_close, make_model, node, run_onnxruntime, run_sennet, save_model
from support.plans import tuned_plan

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


@pytest.fixture
def steps(sennet, tmp_path):
    """Checks a model against onnxruntime, or `want`, and gives its steps, which are all tuned."""

    def run(model, feeds, want=None, bound=1e-4):
        path = save_model(model, tmp_path / "model.onnx")
        want = want or run_onnxruntime(model, feeds)
        alone = run_sennet(sennet, path, feeds, tmp_path, "--threads", 1)
        shared = run_sennet(sennet, path, feeds, tmp_path, "--threads", 3)
        np.testing.assert_array_equal(shared["y"], alone["y"])
        assert_close(alone, want, bound)
        assert_close(run_sennet(sennet, path, feeds, tmp_path, "--isa", "portable"), want, bound)
        return tuned_plan(sennet, path)["steps"]

    return run


def kernels(plan):
    return {name for step in plan for name in step["kernel"].split("+")}


NORMS = {
    "instance": [node("InstanceNormalization", "map gain shift", "y", epsilon=0.1)],
    "group": [node("GroupNormalization", "map gain shift", "y", num_groups=4)],
    "group, as PyTorch exports it": [
        node("Reshape", "map grouped", "rows"),
        node("InstanceNormalization", "rows ones zeros", "normal"),
        node("Shape", "map", "shape"),
        node("Reshape", "normal shape", "y"),
    ],
}


def normalized_model(norm, x, channels=44, gain_of_groups=1):
    weights = {
        "w": floats(channels, x.shape[1], *[1] * (x.ndim - 2)),
        "b": 3 * floats(channels),
        "gain": floats(channels),
        "shift": floats(channels),
        "grouped": np.int64([0, 4, -1]),
        "ones": np.full(4, gain_of_groups, np.float32),
        "zeros": np.zeros(4, np.float32),
    }
    return make_model([node("Conv", "x w b", "map"), *norm], {"x": x}, "y", weights, opset=21)


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("sides", [(700,), (1, 3), (16, 16), (45, 31), (5, 9, 7)])
def test_a_convolution_is_normalized_where_it_lies(steps, name, sides):
    x = floats(3, 5, *sides)
    assert "layer_norm" not in kernels(steps(normalized_model(NORMS[name], x), {"x": x}))


def test_a_gain_for_each_group_is_kept(steps):
    x = floats(2, 5, 9, 8)
    steps(normalized_model(NORMS["group, as PyTorch exports it"], x, 44, 2), {"x": x})


def test_groups_may_cut_through_channels(steps):
    x = floats(2, 5, 6, 8)
    steps(normalized_model(NORMS["group, as PyTorch exports it"], x, 10), {"x": x})


def copied_and_normalized(x, between=(), weights=()):
    """A convolution that changes nothing, and then an InstanceNormalization of "map"."""
    channels = x.shape[1]
    constants = {"gain": np.ones(channels, "f"), "shift": np.zeros(channels, "f"), **dict(weights)}
    constants["w"] = np.ones((channels, 1, 1, 1), "f")
    nodes = [node("Conv", "x w", "copy" if between else "map", group=channels), *between]
    nodes.append(node("InstanceNormalization", "map gain shift", "y"))
    return make_model(nodes, {"x": x}, "y", constants)


def normalized(x):
    centred = x - x.mean((2, 3), np.float64, keepdims=True)
    return {"y": np.float32(centred / np.sqrt(np.mean(centred**2, (2, 3), keepdims=True) + 1e-5))}


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_plane_far_from_zero_magnifies_no_rounding(steps, noise):
    x = np.float32(RANDOM.uniform(10, 255, (1, 24, 1, 1)) + noise * floats(1, 24, 211, 197))
    assert "reduce" in kernels(steps(copied_and_normalized(x), {"x": x}, normalized(x), 2e-4))


@pytest.mark.parametrize("zero", [np.uint8(77), np.int8(-3)])
def test_the_statistics_of_a_quantized_map_are_of_its_bytes(steps, zero):
    x = np.float32(RANDOM.integers(-70, 120, (2, 24, 30, 21)) * 0.03)
    x[:, 5] = x[0, 5, 0, 0]
    rounding = [
        node("QuantizeLinear", "copy scale zero", "bytes"),
        node("DequantizeLinear", "bytes scale zero", "map"),
    ]
    model = copied_and_normalized(x, rounding, {"scale": np.float32(0.03), "zero": zero})
    assert "layer_norm" not in kernels(steps(model, {"x": x}, normalized(x), 2e-4))


@pytest.mark.parametrize("mode", ["reflect", "edge", "wrap"])
@pytest.mark.parametrize("seed", range(8))
def test_a_border_that_repeats_the_image(steps, mode, seed):
    random = np.random.default_rng(seed)
    sides = random.integers(2, 12, 1 + seed % 3)
    widest = sides + {"reflect": -1, "wrap": 0, "edge": 5}[mode]
    before, after = ([0, 0, *random.integers(0, widest + 1)] for _ in range(2))
    x = floats(2, (3, 20)[seed % 2], *sides)
    weights = {
        "pads": np.int64(before + after),
        "w": np.ones((x.shape[1], *[1] * (x.ndim - 1)), "f"),
    }
    nodes = [
        node("Conv", "x w", "map", group=x.shape[1]),
        node("Pad", "map pads" if seed < 6 else "x pads", "y", mode=mode),
    ]
    want = {"y": np.pad(x, list(zip(before, after, strict=True)), mode)}
    steps(make_model(nodes, {"x": x}, "y", weights, opset=19), {"x": x}, want, 0)
