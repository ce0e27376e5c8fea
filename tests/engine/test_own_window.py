"""An output depends only on its own window, whichever fast form computes it."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from support.models import make_model, node, run_sennet, save_model

# Channels in and out, groups, the side of the image, the stride and the side of the window.
LAYERS = {
    "winograd": (24, 70, 1, 45, 1, 3),
    "winograd on a small map": (64, 64, 1, 7, 1, 3),
    "strided winograd": (67, 70, 1, 61, 2, 3),
    "merged groups": (12, 18, 6, 21, 2, 3),
    "merged groups in winograd": (64, 64, 16, 45, 1, 3),
    "wide winograd": (24, 70, 1, 45, 1, 4),
    "widest winograd": (24, 70, 1, 45, 1, 5),
    "stem of an odd window": (3, 64, 1, 90, 2, 7),
    "stem of an even window": (4, 40, 1, 91, 2, 6),
}
ENGINES = [("--threads", 1), ("--threads", 3), ("--isa", "portable"), ("--backend", "blas")]


def convolve(x, w, stride=1):
    """In double, with a padding of one."""
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = sliding_window_view(padded, w.shape[2:], (2, 3))[:, :, ::stride, ::stride]
    groups = x.shape[1] // w.shape[1]
    parts = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    with np.errstate(all="ignore"):
        return np.concatenate([np.einsum("ncyxij,mcij->nmyx", a, b) for a, b in parts], 1)


def spoil(x, where, value, random):
    if where == "region":
        x[0, :, : x.shape[2] // 2 + 1, : x.shape[3] // 3] = value
    elif where == "band":
        x[1, 2, :, : x.shape[3] // 2] = value
    else:
        x.flat[random.integers(0, x.size, 5)] = value


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("where", ["region", "band", "points"])
def test_no_data_values_stay_in_their_windows(sennet, tmp_path, layer, where):
    channels, filters, groups, side, stride, window = LAYERS[layer]
    random = np.random.default_rng(1)
    w = random.normal(0, 0.3, (filters, channels // groups, window, window)).astype(np.float32)
    clean = random.random((2, channels, side, side), np.float32)
    skip = random.random(convolve(clean, w, stride).shape, np.float32)
    nodes = [
        node("Conv", "x w", "sum", group=groups, strides=[stride] * 2, pads=[1] * 4),
        node("Neg", "skip", "residual"),
        node("Add", "sum residual", "y"),
    ]
    model = make_model(nodes, {"x": clean, "skip": skip}, "y", {"w": w})
    path = save_model(model, tmp_path / "model.onnx")
    for value in np.nan, np.inf, -3.4e38, -1e9, 65535, -9999:
        x = clean.copy()
        spoil(x, where, value, random)
        untouched = convolve(x != clean, np.ones_like(w), stride) == 0
        want = convolve(x, w, stride) - skip
        feeds = {"x": x, "skip": skip}
        results = [run_sennet(sennet, path, feeds, tmp_path, *more)["y"] for more in ENGINES]
        np.testing.assert_array_equal(results[0], results[1])
        for got in results:
            np.testing.assert_allclose(got[untouched], want[untouched], 3e-3, 3e-3)
            if not np.isfinite(value):
                np.testing.assert_array_equal(got[~untouched], want[~untouched])


@pytest.mark.parametrize("layer", [name for name in LAYERS if "merged" not in name])
@pytest.mark.parametrize("kept", ["top", "left", "bottom right"])
def test_a_no_data_value_that_meets_only_zero_weights_leaves_no_trace(
    sennet, tmp_path, layer, kept
):
    """Masked filters, and small ones inside a larger window, are like this."""
    channels, filters, _, side, stride, window = LAYERS[layer]
    random = np.random.default_rng(5)
    mask, third = np.zeros((window, window), np.float32), window // 3
    mask[{"top": np.s_[:third], "left": np.s_[:, :third]}.get(kept, np.s_[-third:, -third:])] = 1
    w = random.normal(0, 0.3, (filters, channels, window, window)).astype(np.float32) * mask
    x = random.random((9, channels, side, side), np.float32)
    for entry in range(len(x)):
        x[entry, :, (side // 3 + entry) % side, (side // 2 - entry) % side] = 1e10
    nodes = [
        node("Conv", "x w", "y", strides=[stride] * 2, pads=[1] * 4),
        node("Conv", "y mix", "z"),
    ]
    weights = {"w": w, "mix": np.ones((1, filters, 1, 1), np.float32)}
    got = run_sennet(sennet, make_model(nodes, {"x": x}, "y z", weights), {"x": x}, tmp_path)["y"]
    untouched = convolve(x > 1, np.abs(w), stride) == 0
    np.testing.assert_allclose(got[untouched], convolve(x, w, stride)[untouched], 3e-3, 3e-3)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_last_layer_keeps_the_bound_where_large_terms_cancel(sennet, tmp_path, layer):
    channels, filters, groups, side, stride, window = LAYERS[layer]
    random = np.random.default_rng(6)
    shape = (filters, channels // groups, window, window)
    w = random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
    x = random.normal(0, 600, (4, channels, side, side)).astype(np.float32)
    conv = node("Conv", "x w", "y", group=groups, strides=[stride] * 2, pads=[1] * 4)
    got = run_sennet(sennet, make_model([conv], {"x": x}, "y", {"w": w}), {"x": x}, tmp_path)["y"]
    np.testing.assert_allclose(got, convolve(x, w, stride), 3e-3, 3e-3)


def test_a_no_data_value_that_one_filter_reads_stays_in_its_window(sennet, tmp_path):
    random = np.random.default_rng(2)
    w = random.normal(0, 0.3, (32, 32, 3, 3)).astype(np.float32)
    w[1:, 0] = 0
    x = random.random((1, 32, 40, 40), np.float32)
    x[0, 0, :, :18] = -1e9
    model = make_model([node("Conv", "x w", "y", pads=[1] * 4)], {"x": x}, "y", {"w": w})
    got = run_sennet(sennet, model, {"x": x}, tmp_path)["y"]
    np.testing.assert_allclose(got[..., 19:], convolve(x, w)[..., 19:], 3e-3, 3e-3)


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("weights", ["ones", "signs", "learnt"])
def test_a_sum_of_zeros_is_zero(sennet, tmp_path, layer, weights):
    channels, filters, groups, side, stride, window = LAYERS[layer]
    random = np.random.default_rng(3)
    w = random.normal(0, 0.3, (filters, channels // groups, window, window)).astype(np.float32)
    w = {"ones": np.ones_like(w), "signs": np.sign(w), "learnt": w}[weights]
    x = (random.random((1, channels, side, side)) < 0.9 / channels / window**2).astype(np.float32)
    conv = node("Conv", "x w", "y", group=groups, strides=[stride] * 2, pads=[1] * 4)
    got = run_sennet(sennet, make_model([conv], {"x": x}, "y", {"w": w}), {"x": x}, tmp_path)["y"]
    want = convolve(x, w, stride)
    if weights == "learnt":
        empty = convolve(x, np.ones((1, channels, window, window)), stride) == 0
        assert not (got * empty).any()
    else:
        np.testing.assert_array_equal(got, want)


def test_a_count_with_fed_weights_is_compared_exactly(sennet, tmp_path):
    x = (np.random.default_rng(4).random((1, 16, 40, 40)) < 0.995).astype(np.float32)
    feeds = {"x": x, "w": np.ones((16, 16, 3, 3), np.float32)}
    nodes = [node("Conv", "x w", "sum", pads=[1] * 4), node("Equal", "sum all", "y")]
    model = make_model(nodes, feeds, "y", {"all": np.float32(144)})
    got = run_sennet(sennet, model, feeds, tmp_path)["y"]
    np.testing.assert_array_equal(got, convolve(x, feeds["w"]) == 144)


def test_an_infinite_weight_of_a_dilated_window_meets_the_padding(sennet, tmp_path):
    w = np.ones((4, 8, 3, 3), np.float32)
    w[0, 0, 0, 0] = np.inf
    feeds = {"x": np.ones((1, 8, 20, 20), np.float32)}
    conv = node("Conv", "x w", "y", dilations=[12] * 2, pads=[12] * 4)
    got = run_sennet(sennet, make_model([conv], feeds, "y", {"w": w}), feeds, tmp_path)["y"][0, 0]
    want = np.full((20, 20), np.nan)
    want[12:, 12:] = np.inf
    np.testing.assert_array_equal(got, want)
