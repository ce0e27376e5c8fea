"""Windows of three axes, as networks for videos and scans have."""

import numpy as np
import pytest

from support.models import assert_close, make_model, node, run_onnxruntime, run_sennet, save_model
from support.plans import tuned_plan


@pytest.fixture
def check(sennet, tmp_path):
    """Compares a model with onnxruntime, and names its kernels, which must all be tuned."""

    def run(model, feeds):
        path = save_model(model, tmp_path / "model.onnx")
        want = run_onnxruntime(model, feeds)
        alone = run_sennet(sennet, path, feeds, tmp_path, "--threads", 1)
        shared = run_sennet(sennet, path, feeds, tmp_path, "--threads", 3)
        np.testing.assert_array_equal(shared["y"], alone["y"])
        assert_close(alone, want, 2e-4)
        assert_close(run_sennet(sennet, path, feeds, tmp_path, "--isa", "portable"), want, 2e-4)
        return " ".join(step["kernel"] for step in tuned_plan(sennet, path)["steps"])

    return run


def random_geometry(random):
    kernel = random.integers(1, 4, 3)
    pads = [int(random.integers(0, side)) for side in [*kernel, *kernel]]
    return {"kernel_shape": kernel, "strides": random.integers(1, 3, 3), "pads": pads}


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize("seed", range(10))
def test_pools(check, operator, seed):
    random = np.random.default_rng(seed)
    geometry = random_geometry(random)
    if operator == "AveragePool":
        geometry["count_include_pad"] = seed % 2
    else:
        geometry["dilations"] = random.integers(1, 3, 3)
    feeds = {"x": random.standard_normal((2, 19, *random.integers(5, 12, 3)), np.float32)}
    model = make_model([node(operator, "x", "y", **geometry)], feeds, "y")
    assert "pool" in check(model, feeds)


@pytest.mark.parametrize("seed", range(10))
def test_depthwise_layers(check, seed):
    random = np.random.default_rng(seed)
    geometry = random_geometry(random) | {"dilations": random.integers(1, 3, 3)}
    w = random.standard_normal((21 * (1 + seed % 2), 1, *geometry["kernel_shape"]), np.float32)
    feeds = {"x": random.standard_normal((2, 21, *random.integers(5, 20, 3)), np.float32)}
    model = make_model([node("Conv", "x w", "y", group=21, **geometry)], feeds, "y", {"w": w})
    assert "depthwise" in check(model, feeds)


@pytest.mark.parametrize("seed", range(10))
def test_stems(check, seed):
    random = np.random.default_rng(seed)
    geometry = random_geometry(random) | {"dilations": [*random.integers(1, 3, 2), 1]}
    geometry["kernel_shape"][2] += 1
    w = random.standard_normal((19, 1 + seed % 4, *geometry["kernel_shape"]), np.float32)
    feeds = {"x": random.standard_normal((2, w.shape[1], *random.integers(5, 30, 3)), np.float32)}
    assert "stem" in check(
        make_model([node("Conv", "x w", "y", **geometry)], feeds, "y", {"w": w}), feeds
    )


@pytest.mark.parametrize("channels", [32, 45])
@pytest.mark.parametrize(
    ("slices", "stride", "dilation", "pads"),
    [(1, 1, 1, (0, 0)), (1, 2, 1, (0, 0)), (3, 1, 1, (1, 1)), (3, 2, 1, (0, 2)), (2, 1, 2, (1, 0))],
)
def test_winograd_on_each_slice(check, channels, slices, stride, dilation, pads):
    random = np.random.default_rng(0)
    geometry = {"strides": [stride, 1, 1], "dilations": [dilation, 1, 1]}
    geometry["pads"] = [pads[0], 1, 1, pads[1], 1, 1]
    nodes = [node("Conv", "x w b", "sum", **geometry), node("Relu", "sum", "y")]
    weights = {
        "w": np.float32(random.normal(0, 0.05, (70, channels, slices, 3, 3))),
        "b": random.standard_normal(70, np.float32),
    }
    x = random.standard_normal((2, channels, 6, 19, 22), np.float32)
    x[1, 3, 2, 7, 7] = np.nan  # which only its own windows may show
    assert "winograd" in check(make_model(nodes, {"x": x}, "y", weights), {"x": x})


@pytest.mark.parametrize("depth", [1, 2])
def test_a_window_that_is_deeper_than_its_volume(check, depth):
    random = np.random.default_rng(0)
    w = np.float32(random.normal(0, 0.05, (40, 30, 3, 3, 3)))
    feeds = {"x": random.standard_normal((2, 30, depth, 4, 5), np.float32)}
    check(make_model([node("Conv", "x w", "y", pads=[1] * 6)], feeds, "y", {"w": w}), feeds)
