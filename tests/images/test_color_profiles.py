"""A colour profile gives the pixels of the picture's sRGB export, unless it is ignored."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from support import profiles
from support.libraries import without_library
from support.models import make_model, node, save_model
from support.paths import EXAMPLE
from support.pixels import noise, record_inputs, sink_model
from support.profiles import ADOBE_RGB, DISPLAY_P3, SRGB, as_srgb, rgb_profile

P3 = rgb_profile(DISPLAY_P3)
COLORS = noise(37, 23)
FORMATS = {"JPEG": {}, "PNG": {}, "WEBP": {"lossless": True}, "TIFF": {}}


def encode(pixels, file_format, profile, mode=None):
    file = io.BytesIO()
    picture = Image.fromarray(pixels, mode)
    picture.save(file, file_format, icc_profile=profile, **FORMATS[file_format])
    return file.getvalue()


def stored(content):
    return np.array(Image.open(io.BytesIO(content)).convert("RGB"))


def assert_levels(got, want, most=1.0):
    """Fixed-point light is coarse next to black, where a level is a tiny share of white."""
    assert np.abs(got - want)[want > 12].max() <= most
    assert np.abs(got - want).max() <= 2 * most


@pytest.mark.parametrize("file_format", FORMATS)
def test_display_p3_becomes_srgb(decode, file_format):
    content = encode(COLORS, file_format, P3)
    assert_levels(decode(content), as_srgb(stored(content), DISPLAY_P3))
    np.testing.assert_array_equal(decode(content, "--color-profile", "ignore"), stored(content))


@pytest.mark.parametrize(("primaries", "gamma"), [(ADOBE_RGB, 2.2), (SRGB, 1.8), (SRGB, 2.2)])
def test_other_curves(decode, primaries, gamma):
    got = decode(encode(COLORS, "PNG", rgb_profile(primaries, gamma)))
    assert_levels(got, as_srgb(COLORS, primaries, lambda level: level**gamma))


def test_a_profile_in_several_segments_of_a_jpeg(decode):
    content = encode(COLORS, "JPEG", P3 + bytes(70000))
    assert_levels(decode(content), as_srgb(stored(content), DISPLAY_P3))


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF"])
def test_grey(decode, file_format):
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    content = encode(ramp, file_format, profiles.grey_profile(1.8))
    assert_levels(decode(content), profiles.level_of((stored(content) / 255) ** 1.8) * 255)


@pytest.mark.parametrize("channels", [1, 3])
def test_deep_samples_stay_deep(decode, channels):
    samples = np.random.default_rng(0).integers(3000, 65536, (9, 7, channels), np.uint16)
    file = io.BytesIO()
    profile = P3 if channels == 3 else profiles.grey_profile(1.8)
    tifffile.imwrite(file, samples.squeeze(), iccprofile=profile)
    want = np.dstack([profiles.level_of((samples / 65535) ** 1.8) * 255] * 3)
    if channels == 3:
        want = as_srgb(samples / 257, DISPLAY_P3)
    assert_levels(decode(file.getvalue()), want, most=0.25)


def test_colours_are_converted_before_they_are_blended(decode):
    pixels = noise(37, 23, 4)
    alpha = pixels[..., 3:] / 255
    want = as_srgb(pixels[..., :3], DISPLAY_P3) * alpha + np.array([200, 30, 30]) * (1 - alpha)
    assert_levels(decode(encode(pixels, "PNG", P3), "--alpha", "200,30,30"), want, most=1.5)


@pytest.mark.parametrize("file_format", ["JPEG", "TIFF"])
def test_inks(decode, file_format):
    content = encode(noise(300, 5, 4), file_format, profiles.ink_profile(), "CMYK")
    press, screen = io.BytesIO(profiles.ink_profile()), ImageCms.createProfile("sRGB")
    want = ImageCms.profileToProfile(Image.open(io.BytesIO(content)), press, screen, 0, "RGB")
    assert np.abs(stored(content) - np.array(want, int)).mean() > 10
    assert_levels(decode(content), np.array(want, int))


@pytest.mark.parametrize(
    "profile",
    [b"not a profile", P3[:200], profiles.grey_profile(1.8), profiles.ink_profile()],
    ids=["text", "cut", "grey", "inks"],
)
@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
def test_a_damaged_or_unsuitable_profile_counts_for_nothing(decode, file_format, profile):
    content = encode(COLORS, file_format, profile)
    np.testing.assert_array_equal(decode(content), stored(content))


def test_only_other_colours_than_srgb_need_the_library(sennet, tmp_path):
    files = {
        "formula.jpg": encode(COLORS, "JPEG", imagecodecs.cms_profile("srgb")),
        "table.jpg": encode(COLORS, "JPEG", rgb_profile(SRGB)),
        "grey.jpg": encode(COLORS[..., 0], "JPEG", profiles.grey_profile()),
        "p3.jpg": encode(COLORS, "JPEG", P3),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    run = EXAMPLE / "model.onnx", *(tmp_path / name for name in files), "--format", "jsonl"
    env = without_library("liblcms2.so.2", tmp_path)
    *sound, refused = sennet(*run, env=env, status=4).records()
    assert not any("error" in record for record in sound)
    assert "liblcms2-2" in refused["error"]
    assert "--color-profile ignore" in refused["error"]
    sennet(*run, "--color-profile", "ignore", env=env)


@pytest.fixture
def photos(tmp_path):
    """One large scene within the gamut of sRGB, in several spaces, and its exports."""
    scene = np.array(Image.fromarray(noise(8, 6) // 4 + 96).resize((400, 300), Image.BICUBIC))
    tagged, exported = [], []
    for i, primaries in enumerate([DISPLAY_P3, DISPLAY_P3, None, ADOBE_RGB, DISPLAY_P3]):
        tagged.append(tmp_path / f"tagged{i}.tif")
        exported.append(tmp_path / f"exported{i}.tif")
        tagged[-1].write_bytes(encode(scene, "TIFF", primaries and rgb_profile(primaries)))
        Image.fromarray(as_srgb(scene, primaries or SRGB).round().astype(np.uint8)).save(
            exported[-1]
        )
    return tagged, exported


@pytest.mark.parametrize(
    "options",
    [
        "--fit letterbox --pad 200,30,30",
        "--fit crop --filter bicubic",
        "--fit stretch --resize-arithmetic float",
        "--fit stretch --channels gray-rgb",
    ],
)
def test_a_model_is_fed_what_the_export_gives(sennet, tmp_path, photos, options):
    model = sink_model(tmp_path / "model.onnx", (1, 3, 64, 64))
    got, want = (record_inputs(sennet, model, p, "--scale", 1, *options.split())[1] for p in photos)
    np.testing.assert_allclose(got, want, atol=2)
    assert np.abs(np.array(got) - want).mean() < 0.4


def test_each_image_of_a_batch_has_its_own_colours(sennet, tmp_path, photos):
    nodes = [node("Identity", "image", "same")]
    model = save_model(make_model(nodes, {"image": (3, 3, 8, 8)}, "same"), tmp_path / "model.onnx")
    for name, images in zip(("got.npy", "want.npy"), photos, strict=True):
        sennet(model, *images, "--scale", 1, "--workers", 1, "-o", tmp_path / name)
    np.testing.assert_allclose(
        np.load(tmp_path / "got.npy"), np.load(tmp_path / "want.npy"), atol=2
    )


def test_a_written_image_keeps_its_look(sennet, tmp_path, photos):
    tagged, exported = photos
    sennet(EXAMPLE / "model.onnx", tagged[0], "--conf", 1, "-o", tmp_path / "drawn.png")
    drawn = Image.open(tmp_path / "drawn.png")
    assert "icc_profile" not in drawn.info
    assert_levels(np.array(drawn, int), np.array(Image.open(exported[0]), int))
