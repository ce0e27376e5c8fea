"""A small .nn model for each layer, with its result on `X` as plain NumPy computes it."""

import numpy as np

from support.barracuda import Layer

_random = np.random.default_rng(16)


def _normal(*shape):
    return _random.standard_normal(shape).astype(np.float32)


X = _normal(2, 7, 6, 3)
KERNEL, DEPTHWISE, BIAS = _normal(3, 2, 3, 4), _normal(3, 2, 1, 3), _normal(4)
WEIGHTS, CHANNELS, OTHER = _normal(126, 1, 1, 4), _normal(3), _normal(1, 7, 1, 3)
FLAT = X.reshape(2, 1, 1, -1)


def _windows(top, left, bottom, right, filling=0.0):
    """The 3x2 windows of X at strides of 2 down and 1 across, as [N, H, W, C, 3, 2]."""
    padded = np.pad(X, [(0, 0), (top, bottom), (left, right), (0, 0)], constant_values=filling)
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 2), axis=(1, 2))[:, ::2]


def _convolved(*pads):
    return np.einsum("nhwcij,ijco->nhwo", _windows(*pads), KERNEL) + BIAS


def _spread(extra_rows):
    """Strides of 2 down and 1 across, with one row cut from the top and none from the bottom."""
    out = np.zeros((2, 15 + extra_rows, 7, 4), np.float32)
    for i, j in np.ndindex(3, 2):
        out[:, i : i + 13 : 2, j : j + 6] += X @ KERNEL[i, j]
    return out[:, 1:] + BIAS


def _bilinear(x, axis, factor):
    size = x.shape[axis]
    places = (np.arange(size * factor) + 0.5) / factor - 0.5
    return np.apply_along_axis(lambda row: np.interp(places, np.arange(size), row), axis, x)


def _softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def _on_x(kind, *tensors, **fields):
    return [Layer("y", kind, "x", list(tensors), **fields)]


def _activation(number, *tensors, **fields):
    return _on_x(50, *tensors, activation=number, **fields)


def _after_abs(layers):
    layers[0].inputs = "positive"
    return [Layer("positive", 50, "x", activation=100), *layers]


STRIDE = {"stride": (1, 2)}
POOL = {"pool": (2, 3), "pad": (1, 0, 0, 2), **STRIDE}

# name: (layers, result)
SAMPLES = {
    "nop": (_on_x(0), X),
    "dense": (_on_x(1, WEIGHTS, BIAS), FLAT @ WEIGHTS[:, 0, 0] + BIAS),
    "dense_with_relu": (
        _on_x(1, WEIGHTS, BIAS, activation=1),
        np.maximum(FLAT @ WEIGHTS[:, 0, 0] + BIAS, 0),
    ),
    "conv": (_on_x(20, KERNEL, BIAS, pad=(1, 0, 0, 2), **STRIDE), _convolved(0, 1, 2, 0)),
    "conv_same_upper": (_on_x(20, KERNEL, BIAS, pad=(-1,), **STRIDE), _convolved(1, 0, 1, 1)),
    "conv_same_lower": (_on_x(20, KERNEL, BIAS, pad=(-2,) * 4, **STRIDE), _convolved(1, 1, 1, 0)),
    "depthwise": (
        _on_x(21, DEPTHWISE, CHANNELS, **STRIDE),
        np.einsum("nhwcij,ijc->nhwc", _windows(0, 0, 0, 0), DEPTHWISE[:, :, 0]) + CHANNELS,
    ),
    "conv_transposed": (
        _on_x(22, KERNEL, BIAS, pad=(0, 1, 0, 0), pool=(0, 0), **STRIDE),
        _spread(0),
    ),
    "conv_transposed_extra": (_on_x(22, KERNEL, BIAS, pad=(0, 1, 0, 0), **STRIDE), _spread(1)),
    "upsample": (_on_x(23, pool=(3, 2)), X.repeat(2, 1).repeat(3, 2)),
    "upsample_by_operand": (_on_x(23, [1, 2, 3, 1]), X.repeat(2, 1).repeat(3, 2)),
    "upsample_bilinear": (_on_x(23, pool=(3, 2), axis=1), _bilinear(_bilinear(X, 1, 2), 2, 3)),
    "max_pool": (_on_x(25, **POOL), _windows(0, 1, 2, 0, -np.inf).max((4, 5))),
    "average_pool": (_on_x(26, **POOL), np.nanmean(_windows(0, 1, 2, 0, np.nan), (4, 5))),
    "global_max_pool": (_on_x(27), X.max((1, 2), keepdims=True)),
    "global_average_pool": (_on_x(28), X.mean((1, 2), keepdims=True)),
    "border": (
        _on_x(29, pad=(1, 2, -1, 0), beta=9),
        np.pad(X, [(0, 0), (2, 0), (1, 0), (0, 0)], constant_values=9)[:, :, :-1],
    ),
    "border_of_channels": (
        _on_x(29, pad=(0, 0, 1, 0, 1, 2)),
        np.pad(X, [(0, 0), (0, 1), (0, 0), (1, 2)]),
    ),
    "scale_bias": (_on_x(51, CHANNELS, BIAS[:3]), X * CHANNELS + BIAS[:3]),
    "random_normal": (_on_x(64, alpha=2, beta=5), np.full_like(X, 5)),
    "one_hot": (
        _on_x(67, pool=(2,), alpha=3, beta=-1),
        np.where(np.trunc(X).reshape(2, 1, -1, 1) == [0, 1], 3, -1),
    ),
    "add": (_on_x(100, OTHER, CHANNELS), X + OTHER + CHANNELS),
    "sub": (_on_x(101, OTHER, CHANNELS), X - OTHER - CHANNELS),
    "mul": (_on_x(102, OTHER), X * OTHER),
    "div": (_on_x(103, OTHER), X / OTHER),
    "pow": (_on_x(104, 2), X**2),
    "min": (_on_x(110, OTHER), np.minimum(X, OTHER)),
    "max": (_on_x(111, OTHER), np.maximum(X, OTHER)),
    "reduce_mean": (_on_x(125, axis=1), X.mean(1, keepdims=True)),
    "reduce_sum_ignores_operand": (_on_x(128, 1), X.sum(3, keepdims=True)),
    "flatten": (_on_x(200), FLAT),
    "reshape": (_on_x(201, pool=(0, -1, 2, 7)), X.reshape(2, 9, 2, 7)),
    "reshape_like": (_on_x(201, np.zeros((4, 3, 3, 7))), X.reshape(4, 3, 3, 7)),
    "reshape_by_values": (_on_x(201, [-1, 21], axis=1), X.reshape(-1, 21, 1, 1)),
    "concat": (_on_x(210, 2 * X, axis=2), np.concatenate([X, 2 * X], 2)),
    "strided_slice": (
        _on_x(211, pad=(0, 1, -4, -1), pool=(0, 0, 99, 0), stride=(1, 4, 1, 0)),
        X[:, 1::4, -4:, -1:],
    ),
    "load_one": ([Layer("c", 255, tensors=[OTHER]), Layer("y", 100, "x c")], X + OTHER),
    "load_several": (
        [Layer("all", 255, tensors={"é😀": OTHER, "b": CHANNELS}), Layer("y", 102, "x é😀 b")],
        X * OTHER * CHANNELS,
    ),
    "identity": (_activation(0), X),
    "softmax": (_activation(2), _softmax(FLAT)),
    "tanh": (_activation(3), np.tanh(X)),
    "sigmoid": (_activation(4), 1 / (1 + np.exp(-X))),
    "elu": (_activation(5, alpha=0.5), np.where(X > 0, X, 0.5 * np.expm1(X))),
    "relu6": (_on_x(102, 5, activation=6), np.clip(5 * X, 0, 6)),
    "leaky_relu": (_activation(7, alpha=0.2), np.where(X > 0, X, 0.2 * X)),
    "selu": (_activation(8, alpha=2, beta=3), 3 * np.where(X > 0, X, 2 * np.expm1(X))),
    "swish": (_activation(9, alpha=7), X / (1 + np.exp(-X))),
    "log_softmax": (_activation(10), np.log(_softmax(FLAT))),
    "prelu": (_activation(13, CHANNELS), np.where(X > 0, X, CHANNELS * X)),
    "hard_sigmoid": (_activation(21, alpha=0.3, beta=0.4), np.clip(0.3 * X + 0.4, 0, 1)),
    "clip": (_activation(103, alpha=-1, beta=0.5), np.clip(X, -1, 0.5)),
    "sqrt": (_after_abs(_activation(111)), np.sqrt(abs(X))),
    "power": (_activation(112, alpha=3), X**3),
    "exp": (_activation(113), np.exp(X)),
    "log": (_after_abs(_activation(114)), np.log(abs(X))),
}
