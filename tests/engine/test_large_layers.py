"""Layers that are large enough for the fast inner product, and to be packed as they are read."""

import numpy as np
import pytest

from support.models import (
    assert_close,
    assert_long_run_gives,
    make_model,
    node,
    run_onnxruntime,
    run_sennet,
    write_case,
)

LAYERS = {
    "product": ("MatMul", (2, 25, 700), (700, 520), {}),
    "one row": ("MatMul", (1, 1000), (1000, 600), {}),
    "pointwise": ("Conv", (1, 515, 7, 9), (520, 515, 1, 1), {}),
    "strided": ("Conv", (1, 130, 9, 9), (260, 130, 3, 3), {"strides": [2, 2], "pads": [1] * 4}),
    "square": ("Conv", (1, 176, 13, 14), (200, 176, 3, 3), {"pads": [1] * 4}),
    "small map": ("Conv", (2, 139, 7, 6), (200, 139, 3, 3), {"pads": [1] * 4}),
}


def make_layer(name):
    operator, x_shape, w_shape, attributes = LAYERS[name]
    random = np.random.default_rng(0)
    x = np.maximum(random.standard_normal(x_shape, np.float32), 0)
    w = random.standard_normal(w_shape, np.float32) / 32
    return (
        x,
        w,
        lambda: make_model([node(operator, "x w", "y", **attributes)], {"x": x}, "y", {"w": w}),
    )


@pytest.mark.parametrize("name", LAYERS)
def test_a_single_run_gives_the_bits_of_a_long_one(sennet, tmp_path, name):
    x, _, build = make_layer(name)
    model, feeds = build(), {"x": x}
    once = run_sennet(sennet, model, feeds, tmp_path, "--threads", 3)
    assert_close(once, run_onnxruntime(model, feeds), 1e-4)
    assert_long_run_gives(sennet, model, feeds, once, tmp_path, "--threads", 1)


@pytest.mark.parametrize("value", [-9999, 3e38, np.inf, np.nan])
def test_a_wild_value_spoils_no_more_than_in_the_direct_form(sennet, tmp_path, value):
    """Half of the filters ignore its channel."""
    x, w, build = make_layer("pointwise")
    x[0, 5, 2, 3], w[::2, 5] = value, 0
    feeds = {"x": x}
    assert_close(
        run_sennet(sennet, build(), feeds, tmp_path), run_onnxruntime(build(), feeds), 1e-4
    )


def test_the_largest_floats_do_not_overflow_with_small_weights(sennet, tmp_path):
    x, w, build = make_layer("pointwise")
    x[0, :, 2, 3] = -3.4e38
    w[:] = np.abs(w) / 1000
    want = run_onnxruntime(build(), {"x": x})
    assert np.isfinite(want["y"]).all()
    assert_close(run_sennet(sennet, build(), {"x": x}, tmp_path), want, 1e-4)


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("gain", [1e4, 1e6])
def test_large_weights_of_a_faint_channel_spoil_nothing(sennet, tmp_path, name, gain):
    """A normalization that is folded into a layer gives such weights to some of its filters."""
    x, w, build = make_layer(name)
    if x.ndim == 4:
        x[:, 4] /= gain
        w[40:90, 4] *= gain
    else:
        x[..., 4] /= gain
        w[4, 40:90] *= gain
    model, feeds = build(), {"x": x}
    once = run_sennet(sennet, model, feeds, tmp_path, "--threads", 3)
    assert_close(once, run_onnxruntime(model, feeds), 1e-3)
    case = write_case(tmp_path / "case", model, feeds, once)
    sennet("check", case, "--rtol", 0, "--atol", 0, "--threads", 1)


def test_zeros_of_either_side_give_exact_zeros(sennet, tmp_path):
    x, w, build = make_layer("pointwise")
    x[0, :, 4], w[7] = 0, 0
    y = run_sennet(sennet, build(), {"x": x}, tmp_path)["y"]
    assert not y[0, :, 4].any()
    assert not y[0, 7].any()


def assert_product_is_within_the_bound(sennet, folder, x, w):
    x, w = x.astype(np.float32), w.astype(np.float32)
    model = make_model([node("MatMul", "x w", "y")], {"x": x}, "y", {"w": w})
    y = run_sennet(sennet, model, {"x": x}, folder)["y"]
    np.testing.assert_allclose(y, x.astype(np.float64) @ w, rtol=3e-3, atol=3e-3)


@pytest.mark.parametrize("depth", [1024, 2048, 9216, 25088])
def test_flat_rows_keep_the_bound_at_any_depth(sennet, tmp_path, depth):
    """Their steps all round the same way."""
    random = np.random.default_rng(0)
    x = np.geomspace(0.1, 100, 150)[:, None] * np.ones(depth)
    w = random.standard_normal((depth, 256)) * (2 / depth) ** 0.5
    assert_product_is_within_the_bound(sennet, tmp_path, x, w)


@pytest.mark.parametrize("depth", [1024, 2048, 9216])
def test_large_weights_of_dead_inputs_keep_the_bound_at_any_depth(sennet, tmp_path, depth):
    random = np.random.default_rng(0)
    x = random.standard_normal((150, depth)) * np.geomspace(50, 2000, 150)[:, None] / depth**0.5
    w = random.standard_normal((depth, 256)) * 0.02 / depth**0.5
    x[:, :2], w[:2] = 0, 1.2
    assert_product_is_within_the_bound(sennet, tmp_path, x, w)


def test_tiny_weights_are_not_taken_for_zeros(sennet, tmp_path):
    random = np.random.default_rng(0)
    x, w = random.standard_normal((6, 512)) * 1e20, random.standard_normal((512, 512)) * 5e-22
    assert_product_is_within_the_bound(sennet, tmp_path, x, w)
