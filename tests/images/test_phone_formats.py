"""HEIC, AVIF, JPEG XL and GIF give the pixels that went into them, upright."""

import io
import struct

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps

from support.libraries import without_library
from support.paths import EXAMPLE, SHARED, TARGET
from support.pixels import levels_of, noise
from support.profiles import BT2020, DISPLAY_P3, as_srgb, level_of, rgb_profile
from support.tools import run_tool

pytestmark = pytest.mark.skipif(TARGET == "aarch64", reason="the cross build lacks these decoders")

WIDTH, HEIGHT = 91, 67  # odd, so that HEVC has to pad the picture and the file to crop it
# Gentle slopes, on which it matters little how a decoder enlarges the chroma.
SMOOTH = np.array(
    Image.fromarray(noise(2, 2, 4, seed=3), "CMYK").resize((WIDTH, HEIGHT), Image.BILINEAR)
)
COLORS = np.ascontiguousarray(SMOOTH[..., :3])
FINE = "--min", 2, "--max", 2
LOSSLESS_HEIC = "-L", "-p", "chroma=444", "--matrix_coefficients=0"


def saved(pixels, file_format, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, file_format, **options)
    return file.getvalue()


def as_pillow_shows(content, mode="RGB"):
    return np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert(mode))


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def turned(pixels, orientation):
    picture = Image.fromarray(pixels)
    picture.info["exif"] = exif_of(orientation).tobytes()
    return np.array(ImageOps.exif_transpose(picture))


def assert_near(got, want, mean=1.5):
    """For lossy files, and for decoders that enlarge the chroma in different ways."""
    assert got.shape == want.shape
    assert np.abs(got - want.astype(float)).mean() < mean


@pytest.fixture
def convert(tmp_path):
    """Runs an encoder on a PNG or JPEG file."""

    def content(source, extension, *options):
        given = tmp_path / ("given.png" if source.startswith(b"\x89PNG") else "given.jpg")
        given.write_bytes(source)
        made = tmp_path / f"made.{extension}"
        if extension == "jxl":
            run_tool("cjxl", given, made, *options)
        elif extension == "avif":
            run_tool(
                "avifenc",
                "--speed",
                10,
                *([] if "--lossless" in options else FINE),
                *options,
                given,
                made,
            )
        else:
            run_tool("heif-enc", *options, "-o", made, given)
        return made.read_bytes()

    return content


@pytest.fixture
def encode(convert):
    def content(kind, pixels):
        if kind == "heic":
            return convert(imagecodecs.png_encode(pixels), "heic", *LOSSLESS_HEIC)
        encoders = {
            "avif": lambda: imagecodecs.avif_encode(pixels, level=100, speed=10, numthreads=1),
            "jxl": lambda: imagecodecs.jpegxl_encode(pixels, lossless=True, effort=3),
            "gif": lambda: saved(pixels, "GIF"),
        }
        return bytes(encoders[kind]())

    return content


# ---- Pixels ----


@pytest.mark.parametrize("kind", ["heic", "avif", "jxl"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_lossless_files(decode, encode, kind, channels):
    pixels = np.ascontiguousarray(SMOOTH[..., :channels].squeeze())
    want = np.array(Image.fromarray(pixels).convert("RGBA"))
    content = encode(kind, pixels)
    np.testing.assert_allclose(decode(content, "--alpha", "drop"), want[..., :3], atol=1)
    alpha = want[..., 3:] / 255
    np.testing.assert_allclose(decode(content), want[..., :3] * alpha + 255 * (1 - alpha), atol=1.5)


@pytest.mark.parametrize("subsampling", ["4:0:0", "4:2:0", "4:2:2", "4:4:4"])
@pytest.mark.parametrize("levels", ["full", "limited"])
def test_avif_as_libavif_reads_it(decode, subsampling, levels):
    content = saved(COLORS, "AVIF", subsampling=subsampling, range=levels, speed=10)
    assert_near(decode(content), as_pillow_shows(content))


@pytest.mark.parametrize("matrix", [1, 6, 9])
@pytest.mark.parametrize("levels", ["full", "limited"])
@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("tiles", [(), ("--grid", "2x2")], ids=["whole", "tiles"])
def test_matrices_and_ranges(decode, convert, matrix, levels, bits, tiles):
    pixels = np.array(Image.fromarray(COLORS).resize((160, 128)))
    options = "--cicp", f"1/13/{matrix}", "--range", levels, "--depth", bits, "--yuv", 420, *tiles
    assert_near(decode(convert(saved(pixels, "PNG"), "avif", *options)), pixels)


def test_premultiplied_alpha(decode):
    pixels = SMOOTH | np.array([0, 0, 0, 128], np.uint8)
    content = saved(pixels, "AVIF", alpha_premultiplied=True, quality=100, subsampling="4:4:4")
    assert_near(decode(content, "--alpha", "drop"), COLORS)


@pytest.mark.parametrize(("kind", "bits"), [("avif", 10), ("avif", 12), ("jxl", 12), ("jxl", 16)])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_deep_samples(decode, kind, bits, channels):
    top = 2**bits - 1
    samples = np.random.default_rng(0).integers(0, top + 1, (9, 8, channels), np.uint16)
    if kind == "avif":
        content = imagecodecs.avif_encode(samples.squeeze(), level=100, bitspersample=bits)
    else:
        content = imagecodecs.jpegxl_encode(samples.squeeze(), lossless=True, bitspersample=bits)
    colors = np.dstack([samples] * 3)[..., :3].astype(float)
    drop = bytes(content), "--alpha", "drop", "--color-profile", "ignore"
    np.testing.assert_allclose(decode(*drop), colors * 255 / top, atol=0.01)
    np.testing.assert_array_equal(
        decode(*drop, "--bit-depth", 8), np.round(colors * 65535 / top) // 256
    )
    ranged = np.clip(colors / 500, 0, 1) * 255
    np.testing.assert_allclose(decode(*drop, "--sample-range", "0,500"), ranged, atol=0.01)


def test_ten_bit_heic(decode, convert):
    content = convert(imagecodecs.png_encode(COLORS.astype(np.uint16) * 257), "heic", "-q", 90)
    assert_near(decode(content), COLORS)


@pytest.mark.parametrize("kind", ["avif", "jxl", "gif"])
def test_of_an_animation_the_first_frame_counts(decode, kind):
    frames = np.stack([COLORS, 255 - COLORS])
    if kind == "jxl":
        content, want = bytes(imagecodecs.jpegxl_encode(frames, lossless=True)), COLORS
    else:
        content = saved(COLORS, kind, save_all=True, append_images=[Image.fromarray(frames[1])])
        want = as_pillow_shows(content)
    assert_near(decode(content), want)


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize("pixels", [COLORS, COLORS[..., 0], noise(17, 19) // 128 * 255])
def test_gif_pixels_are_pillows(decode, pixels, interlace):
    content = saved(pixels, "GIF", interlace=interlace)
    np.testing.assert_array_equal(decode(content), as_pillow_shows(content))


def test_what_a_gif_leaves_transparent_or_uncovered_shows_the_backdrop(decode):
    pixels = np.array([[[9, 9, 9, 255], [200, 0, 0, 0]]], np.uint8)
    content = saved(pixels, "GIF")
    assert decode(content)[..., 1].tolist() == [[9, 255]]
    larger = content[:6] + struct.pack("<HH", 3, 2) + content[10:]
    assert decode(larger, "--alpha", "7,7,7")[..., 1].tolist() == [[9, 7, 7], [7, 7, 7]]
    np.testing.assert_array_equal(decode(larger, "--alpha", "drop"), as_pillow_shows(larger))


# ---- Orientation ----


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["avif", "jxl"])
def test_pictures_are_turned_upright_once(decode, convert, kind, orientation):
    pixels = SMOOTH if kind == "avif" else COLORS
    if kind == "avif":
        content = saved(pixels, "AVIF", exif=exif_of(orientation), quality=95, speed=10)
    else:
        content = convert(saved(pixels, "JPEG", exif=exif_of(orientation), quality=98), "jxl")
    on_black = pixels[..., :3] * (pixels[..., 3:] / 255 if kind == "avif" else 1)
    on_black = on_black.round().astype(np.uint8)
    assert_near(decode(content, "--alpha", "black"), turned(on_black, orientation), mean=2)
    assert_near(decode(content, "--alpha", "black", "--orientation", "ignore"), on_black, mean=2)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("axis", [0, 1])
def test_a_crop_comes_before_turns_and_mirrors(decode, convert, turns, axis):
    pixels = noise(40, 30)
    options = "--lossless", "--crop", "4,2,21,17", "--irot", turns, "--imir", axis
    content = convert(saved(pixels, "PNG"), "avif", *options)
    cropped = pixels[2:19, 4:25]
    np.testing.assert_array_equal(decode(content), np.flip(np.rot90(cropped, turns), axis))
    np.testing.assert_array_equal(decode(content, "--orientation", "ignore"), cropped)


def test_the_exif_data_of_a_heic_does_not_turn_it(decode, convert):
    source = saved(COLORS, "JPEG", exif=exif_of(6), quality=98)
    content = convert(source, "heic", "-q", 90)
    assert b"Exif" in content
    assert_near(decode(content), turned(COLORS, 6) if b"irot" in content else COLORS)


# ---- Colours ----


@pytest.mark.parametrize(
    ("extension", "options"),
    [("heic", LOSSLESS_HEIC), ("avif", ()), ("jxl", ("-d", 0)), ("jxl", ("-d", 0.1))],
)
def test_an_icc_profile_is_applied(decode, convert, extension, options):
    source = saved(COLORS, "PNG", icc_profile=rgb_profile(DISPLAY_P3))
    assert_near(decode(convert(source, extension, *options)), as_srgb(COLORS, DISPLAY_P3), mean=2)


@pytest.mark.parametrize(
    ("numbers", "primaries", "gamma"), [("12/13/6", DISPLAY_P3, None), ("9/4/9", BT2020, 2.2)]
)
def test_colours_that_are_named_by_numbers(decode, convert, numbers, primaries, gamma):
    content = convert(saved(COLORS, "PNG"), "avif", "--cicp", numbers)
    stored = decode(content, "--color-profile", "ignore")
    assert_near(stored, COLORS, mean=2)
    curve = [lambda level: level**gamma] if gamma else []
    assert_near(decode(content), as_srgb(stored, primaries, *curve), mean=0.5)


@pytest.mark.parametrize("distance", [0, 0.1])
def test_colours_that_a_jpeg_xl_names(decode, tmp_path, distance):
    Image.fromarray(COLORS).save(tmp_path / "a.ppm")
    options = "-d", distance, "-x", "color_space=RGB_D65_DCI_Rel_SRG"
    run_tool("cjxl", tmp_path / "a.ppm", tmp_path / "a.jxl", *options)
    assert_near(decode((tmp_path / "a.jxl").read_bytes()), as_srgb(COLORS, DISPLAY_P3))


# ITU-R BT.2408 gives the signals of an 18% grey card, at 26 cd/m², and of paper, at 203.
@pytest.mark.parametrize(("transfer", "card", "paper"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_keeps_its_mid_tones_and_its_highlights(decode, convert, transfer, card, paper):
    signals = np.repeat([card, paper, 1], 32)[None, :, None] * np.ones((64, 1, 3))
    source = imagecodecs.png_encode((signals * 65535).astype(np.uint16))
    options = "--cicp", f"9/{transfer}/9", "--depth", 10
    grey, white, peak = decode(convert(source, "avif", *options))[32, 16::32, 1]
    assert grey == pytest.approx(level_of(26 / 203) * 255, abs=2)
    assert 235 < white < peak - 8


# ---- Refusals ----

KINDS = ["heic", "avif", "jxl", "gif"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_file_is_refused(refusal, encode, kind):
    content = encode(kind, COLORS)
    for size in (30, 100, len(content) // 2, len(content) - 20):
        assert "ends early" in refusal(content[:size]), size


@pytest.mark.parametrize("kind", KINDS)
def test_a_download_that_ends_in_zeros_is_refused(refusal, encode, kind):
    content = encode(kind, COLORS)
    message = refusal(content[: len(content) * 3 // 4].ljust(len(content), b"\0"))
    assert "ends early" in message or "damaged" in message


@pytest.mark.parametrize("kind", KINDS)
def test_the_pixel_limit_names_its_flag(refusal, encode, kind):
    assert "--max-pixels" in refusal(encode(kind, COLORS), "--max-pixels", WIDTH * HEIGHT - 1)


@pytest.mark.parametrize("kind", KINDS)
def test_damage_never_stops_a_folder(sennet, encode, tmp_path, kind):
    content, random = encode(kind, SMOOTH), np.random.default_rng(0)
    (tmp_path / "in").mkdir()
    for i in range(60):
        damaged = bytearray(content)
        damaged[random.integers(12, 600 if i % 2 else len(content))] ^= random.integers(1, 256)
        (tmp_path / "in" / f"{i}.{kind}").write_bytes(damaged)
    options = "--format", "jsonl", "--max-pixels", 10**6, "-q"
    # libheif 1.15 does not free a colour description whose numbers it then refuses.
    (tmp_path / "leaks.txt").write_text("leak:libheif.so\n")
    env = {"LSAN_OPTIONS": f"suppressions={tmp_path / 'leaks.txt'}:print_suppressions=0"}
    result = sennet(EXAMPLE / "model.onnx", tmp_path / "in", *options, status=4, env=env)
    assert len(result.records()) == 60


def test_the_libraries_say_nothing_of_sound_files(sennet, convert, encode, tmp_path):
    tagged = saved(COLORS, "JPEG", icc_profile=rgb_profile(DISPLAY_P3))
    files = [encode(kind, SMOOTH) for kind in KINDS] + [convert(tagged, kind) for kind in KINDS[:3]]
    files.append(convert(tagged, "jxl", "--lossless_jpeg=0"))
    paths = [tmp_path / str(i) for i in range(len(files))]
    for path, content in zip(paths, files, strict=True):
        path.write_bytes(content)
    assert sennet(EXAMPLE / "model.onnx", *paths, "-q").stderr == ""


@pytest.mark.parametrize(
    ("kind", "file", "package"),
    [("avif", "libheif.so.1", "libheif1"), ("gif", "libgif.so.7", "libgif7")],
)
def test_an_absent_library_is_named_by_its_package(sennet, encode, tmp_path, kind, file, package):
    (tmp_path / "a").write_bytes(encode(kind, COLORS))
    images = tmp_path / "a", EXAMPLE / "scenes" / "lake.jpg"
    env = without_library(file, tmp_path)
    result = sennet(EXAMPLE / "model.onnx", *images, "--format", "jsonl", env=env, status=4)
    refused, sound = result.records()
    assert f"install the package {package}" in refused["error"]
    assert sound["detections"]


@pytest.mark.parametrize("path", sorted(SHARED.glob("jobs/phone/p*")), ids=lambda path: path.name)
def test_a_phones_files(sennet, tmp_path, path):
    want = np.array(Image.open(path.with_name("clean.png")))
    assert_near(levels_of(sennet, path, tmp_path), want, mean=3 if path.suffix == ".gif" else 2)
