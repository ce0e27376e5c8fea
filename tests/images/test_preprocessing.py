"""The tensor that a model is fed equals the one that OpenCV or Pillow would give it."""

import cv2
import numpy as np
import pytest
from PIL import Image

from support.models import make_model, node, run_onnxruntime
from support.pixels import noise, sink_model, tensor_of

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


OPEN = (1, "height", "width", 3)


@pytest.fixture
def levels_fed(feed):
    """Levels with their channels last, from a model that takes any size."""
    return lambda levels, options: feed(levels, f"--scale 1 --layout nhwc {options}", shape=OPEN)


@pytest.mark.parametrize(
    ("options", "source", "size"),
    [
        ("--resize-by none --stride 16 --stride-rounding down", (70, 45), (64, 32)),
        ("--resize-by none --stride 16 --stride-rounding up", (70, 48), (80, 48)),
        ("--resize-by none --stride 16 --stride-rounding next", (70, 48), (80, 64)),
        ("--resize-by inside --resize 60x40", (100, 33), (60, 20)),
        ("--resize-by inside --resize 60x40 --rounding transformers", (100, 33), (60, 19)),
        ("--resize-by inside --resize 60x40 --min-side 25", (100, 33), (60, 25)),
        ("--resize-by inside --resize 50 --rounding sam", (100, 33), (50, 17)),
        ("--resize-by inside --resize 50 --rounding timm", (100, 33), (50, 16)),
        # 49 * (1 / 49) is just under 1, which transformers truncates and Aria does not.
        ("--resize-by inside --resize 64 --rounding transformers", (49, 20), (63, 26)),
        ("--resize-by inside --resize 64 --rounding aria", (49, 20), (64, 26)),
        ("--resize-by cover --resize 60x40", (100, 32), (125, 40)),
        ("--resize-by shrink --resize 60", (120, 50), (60, 25)),
        ("--resize-by shrink --resize 60", (30, 20), (30, 20)),
        ("--resize-by enlarge --resize 60", (30, 20), (90, 60)),
        ("--resize-by enlarge --resize 60", (120, 70), (120, 70)),
        ("--resize-by enlarge --resize 60 --long-side 120", (80, 20), (120, 30)),
        ("--resize-by nearest-scale --resize 60 --stride 6", (40, 21), (60, 30)),
        ("--resize-by nearest-scale --resize 60 --stride 6", (200, 100), (120, 60)),
        ("--resize-by area --max-area 1000 --stride 4", (200, 100), (44, 20)),
        ("--resize-by area --min-area 1000 --stride 4", (20, 10), (48, 24)),
        ("--resize-by area --min-area 100 --max-area 1000 --stride 4", (23, 17), (24, 16)),
        ("--resize-by line --resize 64x16", (50, 21), (39, 16)),
        ("--resize-by line --resize 64x16", (150, 21), (114, 16)),
        ("--resize-by line --resize 64x16 --long-side 100", (150, 21), (100, 16)),
    ],
)
def test_resize_rules(levels_fed, options, source, size):
    levels = noise(*source)
    options += " --stretch-to-stride" if "--stride " in options else ""
    got = levels_fed(levels, f"--fit resize --filter bilinear {options}")
    np.testing.assert_array_equal(got, resize(levels, size, "bilinear"))


@pytest.mark.parametrize(
    ("options", "padding", "mode"),
    [
        ("--fit pad --size 40x30 --resize-by none", ((0, 9), (0, 5)), "constant"),
        ("--fit crop --size 40x30 --resize-by none", ((4, 5), (2, 3)), "constant"),
        (
            "--fit crop --size 40x30 --resize-by none --rounding transformers",
            ((5, 4), (3, 2)),
            "constant",
        ),
        ("--fit none --stride 8 --pad-around", ((1, 2), (2, 3)), "constant"),
        ("--fit none --min-size 50x10", ((0, 0), (0, 15)), "constant"),
        (
            "--fit none --stride 7 --stride-rounding next --pad mirror",
            ((0, 7), (0, 7)),
            "symmetric",
        ),
        ("--fit none --stride 128 --pad-around --pad mirror", ((53, 54), (46, 47)), "symmetric"),
        ("--fit none --border square", ((7, 7), (0, 0)), "constant"),
        ("--fit none --border square-topleft", ((0, 14), (0, 0)), "constant"),
        ("--fit none --border reflect", ((9, 9), (12, 12)), "reflect"),
    ],
)
def test_padding(levels_fed, options, padding, mode):
    levels = noise(35, 21)
    want = np.pad(levels, (*padding, (0, 0)), mode)
    np.testing.assert_array_equal(levels_fed(levels, options), want)


@pytest.mark.parametrize("channels", ["rgb", "bgr"])
def test_a_border_is_resized_with_the_image(levels_fed, channels):
    levels = noise(30, 51)
    square = np.tile(np.uint8([10, 120, 250]), (51, 51, 1))
    square[:, 10:40] = levels
    options = f"--size 20 --border square --pad 10,120,250 --filter bicubic --channels {channels}"
    want = resize(square, (20, 20), "bicubic")[..., :: 1 if channels == "rgb" else -1]
    np.testing.assert_array_equal(levels_fed(levels, options), want)


def test_a_padding_colour_is_rgb_in_any_channel_order(levels_fed):
    got = levels_fed(noise(8, 4), "--fit letterbox --size 8 --pad 1,2,3 --channels bgr")
    assert got[0, 0].tolist() == [3, 2, 1]


def test_a_first_crop_of_a_share(levels_fed):
    levels = noise(101, 64)
    got = levels_fed(levels, "--fit crop-first --size 30x20 --cut-from 40 --filter bicubic")
    np.testing.assert_array_equal(got, resize(levels[16:48, 26:74], (30, 20), "bicubic"))


@pytest.mark.parametrize(("source", "between"), [((50, 30), (66, 40)), ((333, 29), (459, 40))])
@pytest.mark.parametrize("rule", ["thumbnail", "thumbnail-bicubic"])
def test_thumbnails_resize_twice(levels_fed, rule, source, between):
    levels = noise(*source)
    first = Image.fromarray(resize(levels, between, "bilinear"))
    size = (40, 40 * between[1] // between[0])
    want = first.resize(size, 2) if rule == "thumbnail" else first.resize(size, 3, reducing_gap=2)
    got = levels_fed(levels, f"--fit resize --resize-by {rule} --resize 40x60 --filter bilinear")
    np.testing.assert_array_equal(got, want)


def test_a_page_is_trimmed_and_turned(levels_fed):
    page = np.full((50, 70, 3), 250, np.uint8)
    page[2, 2] = 230  # a speck, too light to be ink
    page[10:30, 15:45] = noise(30, 20) // 2
    got = levels_fed(page, "--size 20x30 --trim-margins --align-long-axis")
    np.testing.assert_array_equal(got, np.rot90(page[10:30, 15:45], -1))
    blank = np.full((30, 20, 3), 77, np.uint8)
    np.testing.assert_array_equal(levels_fed(blank, "--size 20x30 --trim-margins"), blank)


def onnx_resize(levels, size, **attributes):
    tensor = levels.transpose(2, 0, 1)[None].astype(np.float32)
    sizes = {"sizes": np.array([1, 3, size[1], size[0]])}
    nodes = [node("Resize", ["x", "", "", "sizes"], "y", **attributes)]
    model = make_model(nodes, {"x": tensor}, "y", sizes, opset=18)
    return run_onnxruntime(model, {"x": tensor})["y"][0].transpose(1, 2, 0)


@pytest.mark.parametrize(("source", "size"), SIZES[:6], ids=str)
@pytest.mark.parametrize("name", ["linear", "cubic", "linear-corners", "cubic-corners"])
def test_pytorchs_filters_in_floats(levels_fed, name, source, size):
    levels = noise(*source)
    mode, _, corners = name.partition("-")
    coordinates = "align_corners" if corners else "half_pixel"
    want = onnx_resize(levels, size, mode=mode, coordinate_transformation_mode=coordinates)
    options = f"--size {size[0]}x{size[1]} --filter {name} --resize-arithmetic float"
    np.testing.assert_allclose(levels_fed(levels, options), want, atol=0.05)


@pytest.mark.parametrize(("source", "size"), SIZES[:6], ids=str)
def test_the_gaussian_filter_blurs_before_it_shrinks(levels_fed, source, size):
    levels = noise(*source)
    sigmas = [max(before / after - 1, 0) / 2 for before, after in zip(source, size, strict=True)]
    kernels = [cv2.getGaussianKernel(2 * int(4 * sigma + 0.5) + 1, sigma) for sigma in sigmas]
    blurred = cv2.sepFilter2D(levels.astype(float), -1, *kernels, borderType=cv2.BORDER_REFLECT_101)
    want = cv2.resize(blurred, size, interpolation=cv2.INTER_LINEAR)
    options = f"--size {size[0]}x{size[1]} --filter gaussian --resize-arithmetic float"
    # OpenCV repeats the edge when it enlarges, where scikit-image reflects it.
    inside = np.s_[2:-2, 2:-2]
    np.testing.assert_allclose(levels_fed(levels, options)[inside], want[inside], atol=0.05)


def test_pytorchs_bytes_are_pillows_with_coarser_weights(levels_fed):
    levels = noise(301, 203)
    got = levels_fed(levels, "--size 64x48 --filter bilinear --resize-arithmetic torch")
    difference = np.abs(got - resize(levels, (64, 48), "bilinear"))
    assert difference.max() == 1
    assert difference.mean() < 0.02


def test_greys_that_are_made_after_resizing(feed, levels_fed):
    levels = noise(90, 70)
    small = resize(levels, (28, 28), "linear")
    got = feed(levels, "--channels gray-mean --scale 1", shape=(1, 1, 28, 28))
    np.testing.assert_allclose(got[0], small.mean(-1), atol=1e-3)
    luma = np.dstack([small @ [0.299, 0.587, 0.114]] * 3)
    np.testing.assert_allclose(levels_fed(levels, "--size 28 --channels gray-rgb"), luma, atol=1e-3)


def test_bgra(feed):
    levels = noise(9, 7, channels=4)
    got = feed(levels, "--channels bgra --scale 1", shape=(1, 7, 9, 4))
    np.testing.assert_array_equal(got, levels[..., [2, 1, 0, 3]])


@pytest.mark.parametrize(
    ("options", "size"), [("--fit none --long-side 50", (50, 25)), ("--size 0x30", (60, 30))]
)
def test_a_named_input_follows_the_images_proportions(levels_fed, options, size):
    assert levels_fed(noise(200, 100), options).shape[1::-1] == size


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--fit pad --size 64 --short-side 64", "cannot be padded to 64x64"),
        ("--size 64 --border square", "too large"),
        ("--fit crop --size 640 --resize-by thumbnail", "too large"),
    ],
)
def test_a_thin_image_that_cannot_be_fitted_fails_alone(sennet, tmp_path, options, complaint):
    for name, size in ("a.png", (40000, 1)), ("b.png", (9, 9)):
        Image.fromarray(noise(*size)).save(tmp_path / name)
    flags = ["--task", "raw", "--format", "jsonl", *options.split()]
    model = sink_model(tmp_path / "model.onnx")
    thin, sound = sennet(model, tmp_path, *flags, status=4).records()
    assert complaint in thin["error"]
    assert "error" not in sound
