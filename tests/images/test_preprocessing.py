"""The tensor that a model is fed equals the one that OpenCV or Pillow would give it."""

import cv2
import numpy as np
import pytest
from PIL import Image

from support.pixels import noise, tensor_of

OPENCV = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}
PILLOW = {name: Image.Resampling[name.upper()] for name in ("bilinear", "bicubic", "lanczos")}
SIZES = [
    ((301, 203), (64, 48)),
    ((23, 17), (64, 48)),
    ((128, 96), (64, 48)),  # halves
    ((192, 192), (64, 48)),  # whole blocks
    ((30, 400), (64, 48)),  # wider and lower, which Pillow does down the columns first
    ((64, 20), (64, 48)),
    ((1, 1), (5, 6)),
    ((97, 50), (1, 1)),
]


def resize(levels, size, name):
    if name in OPENCV:
        return cv2.resize(levels, size, interpolation=OPENCV[name])
    return np.asarray(Image.fromarray(levels).resize(size, PILLOW[name]))


@pytest.fixture
def feed(sennet, tmp_path):
    def tensor(levels, options, **port):
        Image.fromarray(levels).save(tmp_path / "picture.png")
        return tensor_of(sennet, tmp_path / "picture.png", tmp_path, *options.split(), **port)

    return tensor


@pytest.mark.parametrize(("source", "size"), SIZES, ids=str)
@pytest.mark.parametrize("name", [*OPENCV, *PILLOW])
def test_filters_are_exact(feed, name, source, size):
    levels = noise(*source)
    options = f"--fit stretch --filter {name} --layout nhwc"
    got = feed(levels, options, shape=(1, size[1], size[0], 3), dtype=np.uint8)
    np.testing.assert_array_equal(got, resize(levels, size, name))


@pytest.mark.parametrize(("source", "size"), SIZES, ids=str)
def test_linear_float_gives_the_nearest_level(feed, source, size):
    levels = noise(*source)
    options = "--fit stretch --filter linear-float --layout nhwc"
    got = feed(levels, options, shape=(1, size[1], size[0], 3), dtype=np.uint8)
    exact = cv2.resize(levels.astype(np.float64), size, interpolation=cv2.INTER_LINEAR)
    assert np.abs(got - exact).max() <= 0.51


@pytest.mark.parametrize(
    ("fit", "shape", "rows", "above", "below"),
    [
        ("letterbox", (1, 3, 128, 128), 77, 25, 26),
        ("letterbox-topleft", (1, 3, 128, 128), 76, 0, 52),
        ("letterbox-rect", (1, 3, "height", "width"), 77, 9, 10),
    ],
)
def test_letterboxes(feed, fit, shape, rows, above, below):
    levels = noise(250, 150)
    options = f"--fit {fit} --size 128x128 --pad 114 --filter linear --channels bgr"
    padding = (above, below), (0, 0), (0, 0)
    want = np.pad(resize(levels, (128, rows), "linear"), padding, constant_values=114)
    got = feed(levels, options, shape=shape)
    np.testing.assert_allclose(got, want.transpose(2, 0, 1)[::-1] / 255, atol=1e-6)


def test_a_classifiers_crop_and_statistics(feed):
    levels = noise(203, 301)
    options = "--fit crop --short-side 64 --filter bicubic --mean 0.4,0.5,0.6 --std 0.2,0.3,0.25"
    want = resize(levels, (64, 94), "bicubic")[19:75, 4:60] / 255
    want = (want - [0.4, 0.5, 0.6]) / [0.2, 0.3, 0.25]
    got = feed(levels, options, shape=(1, 3, 56, 56))
    np.testing.assert_allclose(got, want.transpose(2, 0, 1), atol=1e-6)


def test_grey_is_made_before_resizing(feed):
    levels = noise(90, 70)
    got = feed(levels, "--fit stretch --filter bilinear --scale 1", shape=(1, 1, 28, 28))
    grey = np.asarray(Image.fromarray(levels).convert("L"))
    np.testing.assert_array_equal(got[0], resize(grey, (28, 28), "bilinear"))
