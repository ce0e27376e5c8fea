"""Convolutions whose input is mostly zeros in some pixels, as a ReLU leaves it."""

import numpy as np
import pytest

from support.models import (
    assert_close,
    assert_long_run_gives,
    make_model,
    node,
    run_onnxruntime,
    run_sennet,
    save_model,
)

RELU = node("Relu", "x", "a")
CONV = node("Conv", "a w bias", "y")
SUMS = node("Conv", "a w bias", "sums")
# The nodes, the shape of a picture, and that of the weights.
LAYERS = {
    "pointwise": ([RELU, CONV], (200, 13, 11), (272, 200, 1, 1)),
    "too thin for the fast inner product": ([RELU, CONV], (96, 9, 9), (128, 96, 1, 1)),
    "large weights": ([RELU, CONV], (1024, 7, 7), (400, 1024, 1, 1)),
    "strided": (
        [RELU, node("Conv", "a w bias", "y", strides=[2, 2])],
        (128, 17, 14),
        (160, 128, 1, 1),
    ),
    "padded window": (
        [RELU, node("Conv", "a w bias", "y", strides=[2, 2], pads=[1] * 4)],
        (72, 12, 13),
        (128, 72, 3, 3),
    ),
    "one axis": ([RELU, node("Conv", "a w bias", "y", pads=[2, 2])], (80, 70), (144, 80, 5)),
    "its input as a residual": (
        [RELU, SUMS, node("Add", "sums a", "total"), node("Relu", "total", "y")],
        (192, 10, 12),
        (192, 192, 1, 1),
    ),
    "a formula afterwards": (
        [RELU, SUMS, node("Tanh", "sums", "squashed"), node("Mul", "squashed x", "y")],
        (128, 15, 9),
        (128, 128, 1, 1),
    ),
    "a squeeze-excite gate": (
        [
            node("Relu", "x", "map"),
            node("GlobalAveragePool", "map", "mean"),
            node("Sigmoid", "mean", "gate"),
            node("Mul", "map gate", "a"),
            CONV,
        ],
        (160, 9, 10),
        (128, 160, 1, 1),
    ),
    "in a chain": (
        [
            RELU,
            SUMS,
            node("Relu", "sums", "b"),
            node("MaxPool", "b", "y", kernel_shape=[3, 3], strides=[2, 2]),
        ],
        (128, 61, 58),
        (128, 128, 1, 1),
    ),
}


@pytest.fixture(autouse=True, scope="module")
def _needs_avx2(sennet, tmp_path_factory):
    """Only the AVX2 kernels skip zeros."""
    model = make_model([node("Relu", "x", "y")], {"x": [1]}, "y")
    path = save_model(model, tmp_path_factory.mktemp("avx2") / "relu.onnx")
    report = sennet("bench", path, "--isa", "avx2", "--runs", 1, "--format", "json", status=None)
    if '"isa": "avx2"' not in report.stdout:
        pytest.skip("needs AVX2")


def make_layer(folder, name, spoil=None):
    """The file, and three pictures: of mostly zeros, of few, and with pixels of every kind."""
    nodes, shape, weight_shape = LAYERS[name]
    random = np.random.default_rng(0)
    w = random.normal(0, np.prod(weight_shape[1:]) ** -0.5, weight_shape).astype(np.float32)
    if spoil is not None:
        w.flat[random.integers(0, w.size, 9)] = spoil
    weights = {"w": w, "bias": random.standard_normal(len(w), np.float32)}
    x = random.standard_normal((3, *shape), np.float32)
    x[0] -= 1
    x[1] += 1
    x[2] += random.normal(0, 2, shape[1:])
    model = make_model(nodes, {"x": ["n", *shape]}, "y", weights)
    return model, save_model(model, folder / "layer.onnx"), x


def run(sennet, path, x, *options):
    return run_sennet(sennet, path, {"x": x}, path.parent, "--isa", "avx2", *options)["y"]


@pytest.mark.parametrize("name", LAYERS)
def test_results_are_right_and_the_same_however_the_run_is_arranged(sennet, tmp_path, name):
    model, path, x = make_layer(tmp_path, name)
    together = run(sennet, path, x, "--threads", 1)
    assert_close(together, run_onnxruntime(model, {"x": x})["y"], 1e-4)
    for threads in 2, 3, 16:
        assert run(sennet, path, x, "--threads", threads).tobytes() == together.tobytes()
    for index, picture in enumerate(x):
        assert run(sennet, path, picture[None]).tobytes() == together[index].tobytes()
    assert_long_run_gives(sennet, model, {"x": x}, {"y": together}, tmp_path, "--isa", "avx2")


@pytest.mark.parametrize("name", ["pointwise", "too thin for the fast inner product"])
@pytest.mark.parametrize("weight", [np.inf, np.nan])
def test_zero_times_a_weight_that_is_not_finite_is_nan(sennet, tmp_path, name, weight):
    model, path, x = make_layer(tmp_path, name, weight)
    want = run_onnxruntime(model, {"x": x})["y"]
    assert np.isnan(want[0]).any()
    np.testing.assert_allclose(run(sennet, path, x), want, 2e-5, 2e-5)


def test_the_largest_floats_do_not_overflow_with_small_weights(sennet, tmp_path):
    random = np.random.default_rng(0)
    w = random.random((256, 256, 1, 1), np.float32) / 1000
    x = random.standard_normal((1, 256, 8, 8), np.float32) - 1
    x[0, :, 3, 3] = np.arange(256) % 3 // 2 * 3.4e38
    model = make_model([RELU, node("Conv", "a w", "y")], {"x": x}, "y", {"w": w})
    want = run_onnxruntime(model, {"x": x})["y"]
    assert np.isfinite(want).all()
    assert_close(run(sennet, save_model(model, tmp_path / "layer.onnx"), x), want, 1e-4)
