"""Stems of stride 2 and a large window, which Winograd's method does in phases."""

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


def kernels_of(sennet, path):
    steps = sennet("bench", path, "--profile", "--runs", 1, "--format", "json")
    return "+".join(step["kernel"] for step in steps.json()["steps"])


@pytest.mark.parametrize("window", [5, 6, 7, 8, 9, 10])
@pytest.mark.parametrize("seed", range(6))
def test_a_stem_of_any_geometry(sennet, tmp_path, window, seed):
    random = np.random.default_rng([window, seed])
    channels, filters = 3 + seed % 2, int(random.integers(64, 100))
    x = random.standard_normal((1 + seed // 4, channels, *random.integers(70, 150, 2)), np.float32)
    weights = {
        "w": np.float32(random.normal(0, 0.1, (filters, channels, window, window))),
        "b": np.float32(random.normal(0, 1, filters)),
    }
    is_channels_last = seed % 3 == 0
    feeds = {"x": x.transpose(0, 2, 3, 1).copy() if is_channels_last else x}
    nodes = [
        node("Transpose", "x", "image", perm=[0, 3, 1, 2] if is_channels_last else [0, 1, 2, 3]),
        node("Conv", "image w b", "sum", strides=[2, 2], pads=random.integers(0, 6, 4)),
        node("Relu", "sum", "map"),
        node("MaxPool", "map", "y", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    ]
    model = make_model(nodes, feeds, "y", weights)
    path = save_model(model, tmp_path / "model.onnx")
    # Whether it pays for 25 taps depends on the width of the processor's vectors.
    assert window == 5 or "winograd" in kernels_of(sennet, path)

    once = run_sennet(sennet, path, feeds, tmp_path, "--threads", 3)
    assert_close(once, run_onnxruntime(model, feeds), 3e-4)
    assert_long_run_gives(sennet, model, feeds, once, tmp_path, "--threads", 1)


@pytest.mark.parametrize("window", [6, 7])
@pytest.mark.parametrize("picture", ["noise", "flat", "bars", "dots"])
def test_pixels_that_are_not_scaled_stay_within_the_bound(sennet, tmp_path, window, picture):
    """Filters that find edges sum to nearly zero on a flat region, however bright it is."""
    random = np.random.default_rng(window)
    x = np.float32(random.integers(0, 256, (1, 3, 128, 128)))
    if picture != "noise":
        x[:] = 254
    if picture == "bars":
        x[:, :, :21], x[..., 77:] = 0, 114
    if picture == "dots":
        x[..., random.random((128, 128)) < 0.02] = 0
    w = random.normal(0, 0.1, (64, 3, window, window))
    w = np.float32(w - w.mean((2, 3), keepdims=True))
    conv = node("Conv", "x w", "y", strides=[2, 2], pads=[3] * 4)
    model = make_model([conv], {"x": x}, "y", {"w": w})
    got = run_sennet(sennet, model, {"x": x}, tmp_path)
    assert_close(got, run_onnxruntime(model, {"x": x}))


def test_a_trace_does_not_pass_the_padded_copy_off_as_the_input(sennet, tmp_path):
    weights = {"w": np.random.default_rng(0).standard_normal((8, 3, 3, 3), np.float32)}
    conv = node("Conv", "photo w", "features", pads=[1] * 4)
    model = make_model([conv], {"photo": [1, 3, 9, 9]}, "features", weights)
    path = save_model(model, tmp_path / "model.onnx")
    trace = sennet("run", path, "--fill", "ones", "--task", "raw", "--trace").stderr
    assert "features" in trace
    assert "photo" not in trace
