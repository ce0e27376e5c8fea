"""Transparency, orientation and depth: what a viewer shows, alike in every command."""

import io
import json
import struct

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from support.models import make_model, node, save_model
from support.pixels import noise, tensor_of


def encode(image, file_format, **options):
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def bmp_with_alpha(image):
    pixels = image.tobytes("raw", "BGRA")
    header = struct.pack("<IiiHHI20x", 108, image.width, -image.height, 1, 32, 3)
    header += struct.pack("<4I52x", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    return struct.pack("<2sI4xI", b"BM", 122 + len(pixels), 122) + header + pixels


# Each writes an RGBA image with as much of its transparency as that kind of file can hold.
WRITERS = {
    "png": lambda image: encode(image, "PNG"),
    "png-grey": lambda image: encode(image.convert("LA"), "PNG"),
    "png-palette": lambda image: encode(image.quantize(64), "PNG"),
    "tiff": lambda image: encode(image, "TIFF"),
    "tiff-grey": lambda image: encode(image.convert("LA"), "TIFF"),
    "webp": lambda image: encode(image, "WEBP"),
    "webp-lossless": lambda image: encode(image, "WEBP", lossless=True, exact=True),
    "webp-animated": lambda image: encode(
        image, "WEBP", lossless=True, save_all=True, append_images=[image.rotate(90)]
    ),
    "bmp": bmp_with_alpha,
}


def on(colour, content):
    image = Image.open(io.BytesIO(content)).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, colour), image).convert("RGB")


def ink(level):
    """One colour throughout, with a shape in alpha alone."""
    image = Image.new("RGBA", (24, 24), (level, level, level, 0))
    image.paste((level, level, level, 255), (6, 8, 18, 16))
    image.paste((level, level, level, 128), (6, 16, 18, 18))
    return image


@pytest.mark.parametrize(
    ("flag", "colour"),
    [("auto", "white"), ("WHITE", "white"), ("black", "black"), ("10, 200,30", (10, 200, 30))],
)
@pytest.mark.parametrize("kind", WRITERS)
def test_blending_is_pillows(decode, kind, flag, colour):
    content = WRITERS[kind](Image.fromarray(noise(37, 23, 4)))
    np.testing.assert_array_equal(decode(content, "--alpha", flag), on(colour, content))


@pytest.mark.parametrize(("level", "colour"), [(0, "white"), (200, "white"), (250, "black")])
@pytest.mark.parametrize("kind", WRITERS)
def test_ink_in_alpha_stays_visible(decode, kind, level, colour):
    content = WRITERS[kind](ink(level))
    got = decode(content)
    np.testing.assert_array_equal(got, on(colour, content))
    assert np.ptp(got) > 50


@pytest.mark.parametrize("alpha", [0, 128, 255])
def test_a_blank_image_is_white(decode, alpha):
    assert decode(WRITERS["png"](Image.new("RGBA", (5, 5), (255, 255, 255, alpha)))).min() == 255


@pytest.mark.parametrize(("mode", "key"), [("RGB", (0, 0, 0)), ("L", 0), ("1", 0), ("P", 0)])
def test_a_pngs_transparent_colour(decode, mode, key):
    levels = noise(20, 20) // 128 * 200
    content = encode(Image.fromarray(levels).convert(mode), "PNG", transparency=key)
    np.testing.assert_array_equal(decode(content, "--alpha", "0,0,255"), on("blue", content))


def test_a_bmp_whose_alpha_is_unused_is_opaque(decode):
    levels = noise(9, 5, 4) * np.array([1, 1, 1, 0], np.uint8)
    np.testing.assert_array_equal(decode(bmp_with_alpha(Image.fromarray(levels))), levels[..., :3])


def deep_noise(channels):
    return np.random.default_rng(0).integers(0, 2**16, (7, 9, channels), np.uint16)


def deep_file(kind, samples):
    if kind == "png":
        return imagecodecs.png_encode(samples)
    if kind == "pnm":
        magic = b"P5" if samples.shape[-1] == 1 else b"P6"
        return magic + b" 9 7 65535\n" + samples.astype(">u2").tobytes()
    file, count = io.BytesIO(), samples.shape[-1]
    extras = ["unassalpha"] if count % 2 == 0 else []
    photometric = "rgb" if count > 2 else "minisblack"
    tifffile.imwrite(file, samples.squeeze(), photometric=photometric, extrasamples=extras)
    return file.getvalue()


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("kind", ["png", "tiff", "pnm"])
def test_depth_follows_the_input(sennet, tmp_path, kind, channels):
    samples = deep_noise(channels)
    (tmp_path / "a.png").write_bytes(deep_file(kind, samples))

    def fed(dtype, *options):
        port = {"shape": (1, 7, 9, channels), "dtype": dtype}
        return tensor_of(sennet, tmp_path / "a.png", tmp_path, *options, **port)

    np.testing.assert_allclose(fed(np.float32, "--scale", "1/255"), samples / 65535, atol=2e-7)
    np.testing.assert_array_equal(fed(np.uint8), samples >> 8)
    np.testing.assert_array_equal(fed(np.uint16, "--bit-depth", "full", "--scale", 257), samples)
    twelve_bits = (samples / 4095).clip(0, 1) * 255
    np.testing.assert_allclose(fed(np.uint8, "--sample-range", "0,4095"), twelve_bits, atol=1)


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize("kind", ["png", "tiff"])
def test_deep_alpha_is_blended_at_its_depth(decode, kind, channels):
    samples = deep_noise(channels)
    colours, alpha = samples[..., :-1] / 257, samples[..., -1:] / 65535
    want = np.broadcast_to(colours * alpha + 255 * (1 - alpha), (7, 9, 3))
    np.testing.assert_allclose(decode(deep_file(kind, samples)), want, atol=1e-4)


def test_deep_samples_survive_the_resize(sennet, tmp_path):
    dim = deep_noise(3) >> 8  # the high byte is 0
    (tmp_path / "a.png").write_bytes(deep_file("png", dim))
    options = "--fit", "stretch", "--filter", "linear", "--scale", 257
    got = tensor_of(sennet, tmp_path / "a.png", tmp_path, *options, shape=(1, 5, 6, 3))
    np.testing.assert_allclose(got, cv2.resize(dim.astype(np.float32), (6, 5)), atol=1e-3)


def turned(file_format, image):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encode(image, file_format, exif=exif)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_orientation_can_be_ignored(decode, file_format):
    image = Image.fromarray(noise(37, 23))
    got = decode(turned(file_format, image), "--orientation", "ignore")
    np.testing.assert_array_equal(got, Image.open(io.BytesIO(encode(image, file_format))))


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--alpha", "pink"),
        ("--alpha", "1,2"),
        ("--alpha", "0,0,256"),
        ("--orientation", "6"),
        ("--bit-depth", "12"),
        ("--sample-range", "5,5"),
        ("--bands", "1,2"),
        ("--bands", "0"),
    ],
)
def test_wrong_values_name_their_flag(sennet, example, flag, value):
    result = sennet(example / "model.onnx", example / "scenes", flag, value, status=2)
    assert f"{flag} takes" in result.stderr


@pytest.fixture
def corner_model(tmp_path, monkeypatch):
    """Answers red, green or blue, by the top left pixel."""
    monkeypatch.chdir(tmp_path)
    nodes = [
        node("MaxPool", "image", "corner", kernel_shape=[1, 1], strides=[2, 2]),
        node("Flatten", "corner", "scores"),
    ]
    (tmp_path / "labels.txt").write_text("red\ngreen\nblue\n")
    return save_model(make_model(nodes, {"image": (1, 3, 2, 2)}, "scores"), tmp_path / "m.onnx")


def hidden_green():
    return WRITERS["png"](Image.new("RGBA", (2, 2), (0, 255, 0, 0)))


def green_above_red():
    return turned("PNG", Image.fromarray(np.array([[[0, 255, 0]] * 2, [[255, 0, 0]] * 2], "u1")))


def faintly_blue_under_green():
    return imagecodecs.png_encode(np.full((2, 2, 3), (0, 300, 400), np.uint16))


@pytest.mark.parametrize(
    ("content", "setting", "value"),
    [
        (hidden_green, "alpha", "drop"),
        (hidden_green, "alpha", [0, 255, 0]),
        (green_above_red, "orientation", "ignore"),
        (faintly_blue_under_green, "bit-depth", 8),
    ],
)
def test_every_command_honours_a_recipe(sennet, corner_model, tmp_path, content, setting, value):
    """Each image is green only with the setting."""
    (tmp_path / "set/green").mkdir(parents=True)
    (tmp_path / "set/green/a.png").write_bytes(content())
    plain = {"sennet_recipe": 1, "task": "classify", "preset": "plain", "activation": "none"}
    for name, recipe in ("m", plain), ("given", {**plain, setting: value}):
        (tmp_path / f"{name}.sennet.json").write_text(json.dumps(recipe))
    (tmp_path / "given.onnx").write_bytes(corner_model.read_bytes())
    sennet("info", "given.onnx", "--save-recipe", "saved.json")

    for model, options, is_green in (
        ("m.onnx", [], False),
        ("given.onnx", [], True),
        ("m.onnx", ["--recipe", "saved.json"], True),
    ):
        answer = sennet(model, "set", *options, "--format", "jsonl").json()["classes"][0]["label"]
        assert (answer == "green") == is_green
        assert sennet("eval", model, "set", *options, "--format", "json").json()["top1"] == is_green
        raw = "-i", "set/green/a.png", "--task", "raw", "--format", "jsonl"
        scores = sennet(model, *raw, *options).json()["outputs"]["scores"]["data"]
        assert (np.argmax(scores) == 1) == is_green
    sennet("diff", "m.onnx", "given.onnx", "set", status=1)
    sennet("diff", "m.onnx", "given.onnx", "set", "--recipe", "saved.json")


def test_a_deep_image_is_drawn_and_cropped(sennet, example, tmp_path):
    levels = np.asarray(Image.open(example / "scenes/lake.jpg"))
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(levels.astype(np.uint16) * 257))
    Image.fromarray(levels).save(tmp_path / "plain.png")
    options = "--draw", "out", "--crops", "crops"
    sennet(example / "model.onnx", "deep.png", "plain.png", *options, cwd=tmp_path)
    deep, plain = (np.asarray(Image.open(path)) for path in sorted(tmp_path.glob("out/*.png")))
    assert (deep == plain).mean() > 0.98 > (deep == levels).mean()
    assert (
        len(list(tmp_path.glob("crops/*/deep*"))) == len(list(tmp_path.glob("crops/*/plain*"))) > 0
    )


def test_a_second_stage_has_no_decoding_of_its_own(sennet, example, corner_model):
    options = "--then", corner_model, "--then-set", "alpha=drop"
    assert "give --alpha" in sennet(example / "model.onnx", example, *options, status=2).stderr
