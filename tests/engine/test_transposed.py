"""ConvTranspose in float32: by its own kernel, or as a sub-pixel convolution."""

import numpy as np
import pytest

from support.models import assert_close, make_model, node, run_onnxruntime, run_sennet, save_model
from support.plans import tuned_plan


def random_window(random, rank):
    strides = random.integers(1, 4, rank)
    is_multiple = random.random() < 0.6
    kernel = strides * random.integers(1, 3, rank) if is_multiple else random.integers(1, 5, rank)
    return kernel, {
        "strides": strides,
        "pads": [int(random.integers(0, side)) for side in [*kernel, *kernel]],
        "output_padding": [int(random.integers(0, stride)) for stride in strides],
    }


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("seed", range(16))
def test_random_windows_of_every_rank(sennet, tmp_path, rank, seed):
    random = np.random.default_rng([rank, seed])
    groups, depth, cols = [(1, 19, 3), (1, 24, 21), (18, 1, 1), (3, 5, 7)][seed % 4]
    kernel, window = random_window(random, rank)
    sides = random.integers(6, {1: 400, 2: 20, 3: 9}[rank], rank)
    feeds = {"x": random.standard_normal((2, groups * depth, *sides), np.float32)}
    weights = {
        "w": random.standard_normal((groups * depth, cols, *kernel), np.float32) / 4,
        "b": random.standard_normal(groups * cols, np.float32),
        "slope": random.random((groups * cols if seed % 3 else 1, *[1] * rank), np.float32),
        "last": random.standard_normal((5, 2 * groups * cols, *[1] * rank), np.float32) / 4,
    }
    nodes = [
        node("ConvTranspose", "x w b", "large", group=groups, **window),
        node("PRelu", "large slope", "active"),
        node("Neg", "active", "other"),
        node("Concat", "other active", "both", axis=1),
        node("Conv", "both last", "y"),
    ]
    model = make_model(nodes, feeds, "y", weights)
    path = save_model(model, tmp_path / "model.onnx")
    alone, shared, portable = (
        run_sennet(sennet, path, feeds, tmp_path, *options)
        for options in [("--threads", 1), ("--threads", 3), ("--isa", "portable")]
    )
    np.testing.assert_array_equal(shared["y"], alone["y"])
    want = run_onnxruntime(model, feeds)
    assert_close(alone, want, 2e-4)
    assert_close(portable, want, 2e-4)
    tuned_plan(sennet, path)


def test_layers_that_share_weights_may_differ_in_stride(sennet, tmp_path):
    random = np.random.default_rng(0)
    feeds = {"x": random.standard_normal((1, 9, 7, 8), np.float32)}
    strides = {"a": [2, 2], "b": [4, 2], "c": [1, 1]}
    nodes = [node("ConvTranspose", "x w", name, strides=own) for name, own in strides.items()]
    weights = {"w": random.standard_normal((9, 3, 4, 4), np.float32)}
    model = make_model(nodes, feeds, "a b c", weights)
    assert_close(run_sennet(sennet, model, feeds, tmp_path), run_onnxruntime(model, feeds), 1e-4)


@pytest.mark.parametrize("kernel", [3, 4])
def test_an_infinite_pixel_spoils_only_its_outputs(sennet, tmp_path, kernel):
    feeds = {"x": np.ones((1, 8, 9, 9), np.float32)}
    feeds["x"][0, 3, 4, 4] = np.inf
    weights = {"w": np.random.default_rng(0).uniform(1, 2, (8, 2, kernel, kernel)).astype("f")}
    nodes = [node("ConvTranspose", "x w", "y", strides=[2, 2], pads=[1] * 4)]
    y = run_sennet(sennet, make_model(nodes, feeds, "y", weights), feeds, tmp_path)["y"]
    assert (~np.isfinite(y)).sum() == np.isposinf(y).sum() == 2 * kernel**2
