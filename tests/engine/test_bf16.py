"""`--precision bf16`. A CPU that lacks the instructions runs these through the plain stand-in."""

import numpy as np
import pytest

from support.models import assert_close, make_model, node, run_onnxruntime, run_sennet, save_model
from support.plans import tuned_plan

BF16 = "--precision", "bf16"


@pytest.fixture
def forced(monkeypatch):
    monkeypatch.setenv("SENNET_FORCE_BF16", "1")


def to_bf16(values):
    """Rounds to the nearest, and ties to even."""
    bits = np.float32(values).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("shape", [(70, 33, 1, 1), (64, 64, 3, 3), (40, 3, 7, 7), (9, 16, 2, 5)])
@pytest.mark.usefixtures("forced")
def test_a_layer_rounds_its_operands_and_sums_in_float32(sennet, tmp_path, shape, stride):
    random = np.random.default_rng(0)
    x = random.standard_normal((2, shape[1], 7, 7), np.float32)
    w = random.standard_normal(shape, np.float32) / 8
    bias = random.standard_normal(shape[0], np.float32)
    conv = [node("Conv", "x w bias", "y", pads=[shape[2] // 2] * 4, strides=[stride] * 2)]
    model = make_model(conv, {"x": x}, "y", {"w": w, "bias": bias})
    rounded = make_model(conv, {"x": x}, "y", {"w": to_bf16(w), "bias": bias})
    want = run_onnxruntime(rounded, {"x": to_bf16(x)})
    for options in (), ("--isa", "portable"):
        assert_close(run_sennet(sennet, model, {"x": x}, tmp_path, *BF16, *options), want, 2e-5)


@pytest.mark.parametrize(("kernel", "pad"), [(2, 0), (4, 1)])
@pytest.mark.usefixtures("forced")
def test_a_transposed_layer_rounds_its_operands_too(sennet, tmp_path, kernel, pad):
    random = np.random.default_rng(0)
    x = random.standard_normal((2, 40, 7, 9), np.float32)
    w = random.standard_normal((40, 21, kernel, kernel), np.float32) / 8
    conv = [node("ConvTranspose", "x w", "y", pads=[pad] * 4, strides=[2, 2])]
    want = run_onnxruntime(make_model(conv, {"x": x}, "y", {"w": to_bf16(w)}), {"x": to_bf16(x)})
    model = make_model(conv, {"x": x}, "y", {"w": w})
    assert_close(run_sennet(sennet, model, {"x": x}, tmp_path, *BF16), want, 2e-5)


@pytest.fixture(scope="module")
def network():
    """Blocks of a mobile network, then of a transformer."""
    same = {"pads": [1] * 4}
    nodes = [
        node("Conv", "x stem", "a", strides=[2, 2], **same),
        node("MaxPool", "a", "b", kernel_shape=[2, 2], strides=[2, 2]),
        node("BatchNormalization", "b gain shift shift gain", "c"),
        node("Relu", "c", "d"),
        node("Conv", "d expand", "e"),
        node("Sigmoid", "e", "gate"),
        node("Mul", "e gate", "f"),
        node("Conv", "f depthwise", "g", group=96, **same),
        node("Conv", "g project", "h"),
        node("Add", "h b", "i"),
        node("Concat", "i b", "j", axis=1),
        node("Conv", "j square", "k", **same),
        node("Reshape", "k heads", "keys"),
        node("Transpose", "keys", "queries", perm=[0, 1, 3, 2]),
        node("MatMul", "queries keys", "scores"),
        node("Softmax", "scores", "shares"),
        node("MatMul", "shares queries", "mixed"),
        node("LayerNormalization", "mixed gain", "normal"),
        node("MatMul", "normal up", "wide"),
        node("Gelu", "wide", "active"),
        node("MatMul", "active down", "y"),
    ]
    shapes = {"stem": (32, 3, 3, 3), "expand": (96, 32, 1, 1), "depthwise": (96, 1, 3, 3)}
    shapes |= {
        "project": (32, 96, 1, 1),
        "square": (64, 64, 3, 3),
        "up": (32, 80),
        "down": (80, 10),
    }
    random = np.random.default_rng(1)
    weights = {
        name: np.float32(random.normal(0, 0.5 * (shape[0] / np.prod(shape)) ** 0.5, shape))
        for name, shape in shapes.items()
    }
    weights["gain"], weights["shift"] = np.float32(random.uniform(0.5, 1, (2, 32)))
    weights["heads"] = np.int64([0, 2, 32, -1])
    feeds = {"x": random.standard_normal((2, 3, 52, 60), np.float32)}
    return make_model(nodes, feeds, "y", weights, opset=20), feeds


@pytest.mark.usefixtures("forced")
def test_a_network_stays_near_float32_whatever_the_threads(sennet, tmp_path, network):
    model, feeds = network
    want = run_onnxruntime(model, feeds)["y"]
    alone, shared = (
        run_sennet(sennet, model, feeds, tmp_path, *BF16, "--threads", count)["y"]
        for count in (1, 3)
    )
    np.testing.assert_array_equal(shared, alone)
    # One rounding is at most 2^-8 of a value, and the way to the output has about a dozen.
    error = np.linalg.norm(alone - want) / np.linalg.norm(want)
    assert 2**-14 < error < 2**-8 * 12**0.5
    steps = tuned_plan(sennet, tmp_path / "model.onnx", *BF16)["steps"]
    assert any("bf16" in step["kernel"] for step in steps)


@pytest.mark.parametrize("option", [("--isa", "portable"), ("--backend", "reference")])
def test_where_it_gains_nothing_float32_runs_and_says_so(sennet, tmp_path, network, option):
    model, feeds = network
    path = save_model(model, tmp_path / "model.onnx")
    got = run_sennet(sennet, path, feeds, tmp_path, *BF16, *option)["y"]
    np.testing.assert_array_equal(got, run_sennet(sennet, path, feeds, tmp_path, *option)["y"])
    assert (
        "runs in float32"
        in sennet("run", path, "--fill", "ones", "--task", "raw", *BF16, *option).stderr
    )


@pytest.mark.parametrize("members", [2, 8])
@pytest.mark.usefixtures("forced")
def test_an_infinity_in_joined_groups_changes_no_other_bit(sennet, tmp_path, members):
    random = np.random.default_rng(0)
    w = random.standard_normal((8 * members, 16, 3, 3), np.float32)
    clean = random.standard_normal((2, 128, 21, 19), np.float32)
    conv = node("Conv", "x w", "y", group=8, strides=[2, 2], pads=[1] * 4)
    model = make_model([conv], {"x": clean}, "y", {"w": w})
    spoilt = clean.copy()
    spoilt[1, 5, 10, 10] = np.inf
    results = [
        run_sennet(sennet, model, {"x": x}, tmp_path, *BF16, "--threads", threads)["y"]
        for x, threads in [(clean, 1), (spoilt, 1), (spoilt, 5)]
    ]
    np.testing.assert_array_equal(results[2], results[1])
    for result in results:
        result[1, :, 5, 5] = 0
    np.testing.assert_array_equal(results[1], results[0])
