"""Seeded shapes and arguments, against NumPy. Sizes cross the blocks in which operators work."""

import numpy as np
import pytest

from support import models
from support.single_node import single

TRIALS = 25


def random_array(rng, lowest_rank=1):
    shape = rng.choice([1, 2, 3, 5, 9], size=rng.integers(lowest_rank, 5))
    dtype = rng.choice([np.float32, np.float64, np.int32, np.int64])
    return np.asarray(rng.integers(-20, 20, size=shape), dtype)


def shrunk(rng, x):
    """Other values, in a shape that broadcasts to that of `x`."""
    shape = [rng.choice([1, dim]) for dim in x.shape[rng.integers(x.ndim + 1) :]]
    return np.asarray(rng.integers(-20, 20, size=shape), x.dtype)


def broadcast(rng):
    x = random_array(rng, 0)
    a, b, c = (shrunk(rng, x) for _ in range(3))
    return single("Max", 13, a, b, c), [np.maximum(np.maximum(a, b), c)]


def where(rng):
    x = random_array(rng, 0)
    condition, other = shrunk(rng, x) > 0, shrunk(rng, x)
    return single("Where", 16, condition, other, x), [np.where(condition, other, x)]


def reduce(rng):
    x = random_array(rng)
    axes = rng.permutation(x.ndim)[: rng.integers(1, x.ndim + 1)]
    name, function = [("Sum", np.sum), ("Max", np.max), ("Min", np.min)][rng.integers(3)]
    want = function(x, tuple(axes)).astype(x.dtype)
    return single(f"Reduce{name}", 18, x, axes, keepdims=0), [want]


def arg_min(rng):
    x = random_array(rng)
    axis = int(rng.integers(x.ndim))
    return single("ArgMin", 13, x, axis=axis), [x.argmin(axis, keepdims=True)]


def top_k(rng):
    x = random_array(rng)
    axis = int(rng.integers(x.ndim))
    k = rng.integers(x.shape[axis] + 1)
    order = np.argsort(-x, axis, kind="stable").take(np.arange(k), axis)
    return single("TopK", 11, x, [k], outputs=2, axis=axis), [
        np.take_along_axis(x, order, axis),
        order,
    ]


def slice_(rng):
    x = random_array(rng)
    starts = [rng.integers(-dim, dim + 2) for dim in x.shape]
    ends = [rng.integers(-dim - 2, dim + 2) for dim in x.shape]
    steps = rng.choice([-3, -1, 1, 1, 2], size=x.ndim)
    want = x[tuple(map(slice, starts, ends, steps))]
    return single("Slice", 13, x, starts, ends, None, steps), [want]


def pad(rng):
    x = random_array(rng)
    pads = rng.integers(4, size=(2, x.ndim))
    mode = str(rng.choice(["constant", "reflect", "edge", "wrap"]))
    return single("Pad", 19, x, pads.ravel(), mode=mode), [np.pad(x, pads.T, mode)]


def tile(rng):
    x = random_array(rng)
    repeats = rng.integers(1, 3, size=x.ndim)
    return single("Tile", 13, x, repeats), [np.tile(x, repeats)]


def gather_elements(rng):
    x = random_array(rng)
    axis = int(rng.integers(x.ndim))
    shape = [rng.integers(1, dim + 1) for dim in x.shape]
    indices = rng.integers(-x.shape[axis], x.shape[axis], size=shape)
    corner = x[tuple(slice(None if i == axis else dim) for i, dim in enumerate(shape))]
    want = np.take_along_axis(corner, indices, axis)
    return single("GatherElements", 13, x, indices, axis=axis), [want]


def unique(rng):
    x = random_array(rng) // 20
    axis = int(rng.integers(x.ndim))
    values, first, inverse, counts = np.unique(x, True, True, True, axis=axis)
    return single("Unique", 11, x, outputs=4, axis=axis), [values, first, inverse.ravel(), counts]


def dequantize_blocks(rng):
    x = random_array(rng).astype(np.int8)
    axis, size = int(rng.integers(x.ndim)), int(rng.integers(1, 5))
    blocks = np.arange(x.shape[axis]) // size
    shape = x.take(np.unique(blocks), axis).shape
    scale, zero = rng.random(shape, np.float32), rng.integers(-9, 9, shape, np.int8)
    want = (x - zero.take(blocks, axis)) * scale.take(blocks, axis)
    return single("DequantizeLinear", 21, x, scale, zero, axis=axis, block_size=size), [want]


def fourier(rng):
    x = rng.normal(size=(2, rng.integers(1, 70), 3, 2))
    length, inverse = rng.integers(1, 70), int(rng.integers(2))
    want = (np.fft.ifft if inverse else np.fft.fft)(x[..., 0] + 1j * x[..., 1], length, axis=1)
    return single("DFT", 20, x, length, 1, inverse=inverse), [np.stack([want.real, want.imag], -1)]


@pytest.mark.parametrize(
    "make_case",
    [
        broadcast,
        where,
        reduce,
        arg_min,
        top_k,
        slice_,
        pad,
        tile,
        gather_elements,
        unique,
        dequantize_blocks,
        fourier,
    ],
)
def test_matches_numpy(sennet, tmp_path, make_case):
    for seed in range(TRIALS):
        case, expected = make_case(np.random.default_rng(seed))
        outputs = dict(zip(case.outputs, expected, strict=True))
        models.write_case(tmp_path / f"seed_{seed}", case.model(), case.feeds, outputs)
    for backend in "reference", "simd":
        result = sennet("check", tmp_path, "--backend", backend, "--rtol", 1e-6, "--atol", 1e-9)
        assert f"{TRIALS} passed, 0 failed" in result.stdout
