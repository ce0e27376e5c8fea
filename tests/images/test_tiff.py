"""TIFF's layouts, depths, sample formats and compressions, against tifffile."""

import io
import itertools
import struct

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from support.models import make_model, node, save_model
from support.pixels import noise, tensor_of

WIDTH, HEIGHT = 41, 19
TYPES = "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"
LAYOUTS = {"strip": {}, "strips": {"rowsperstrip": 4}, "tiles": {"tile": (16, 16)}}
COMPRESSIONS = {
    "none": {},
    "packbits": {"compression": "packbits"},
    "lzw": {"compression": "lzw"},
    "deflate": {"compression": "zlib"},
    "lzma": {"compression": "lzma"},
    "zstd": {"compression": "zstd"},
    "lzw-predicted": {"compression": "lzw", "predictor": True},
    "deflate-predicted": {"compression": "zlib", "predictor": True},
}
# The photometric interpretation, how many of the samples are colours, and the extra samples.
COLOURS = {
    "grey": ("minisblack", 1, []),
    "white-is-zero": ("miniswhite", 1, []),
    "grey-alpha": ("minisblack", 1, ["unassalpha"]),
    "bands": ("minisblack", 1, ["unspecified", "unspecified"]),
    "bands-alpha": ("minisblack", 1, ["unspecified", "unspecified", "unassalpha"]),
    "rgb": ("rgb", 3, []),
    "rgba": ("rgb", 3, ["unassalpha"]),
    "rgb-infrared": ("rgb", 3, ["unspecified"]),
    "rgb-infrared-alpha": ("rgb", 3, ["unspecified", "unassalpha"]),
    "cmyk": ("separated", 4, []),
    "cmyk-alpha": ("separated", 4, ["unassalpha"]),
}


def write(samples, **options):
    file = io.BytesIO()
    if options.get("planarconfig") == "separate":
        samples = np.moveaxis(samples, -1, 0)
    tifffile.imwrite(file, samples, metadata=None, **options)
    return file.getvalue()


def random_samples(dtype, count):
    rng, dtype = np.random.default_rng(count), np.dtype(dtype)
    shape = (HEIGHT, WIDTH, count) if count > 1 else (HEIGHT, WIDTH)
    if dtype.kind == "f":
        return rng.random(shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def shown(content, colours):
    """What tifffile reads, as levels of RGB on white."""
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        page = file.pages[0]
        samples = np.atleast_3d(page.asarray())
        if page.axes == "SYX":
            samples = np.moveaxis(samples, 0, -1)
    levels = samples.astype(np.float64)
    if samples.dtype.kind != "f":
        limits = np.iinfo(samples.dtype)
        levels = (levels - limits.min) / (float(limits.max) - limits.min)
    rgb = levels[..., :1].repeat(3, -1) if levels.shape[-1] < 3 else levels[..., :3]
    if colours == "white-is-zero":
        rgb = 1 - rgb
    if colours.startswith("cmyk"):
        rgb = (1 - rgb) * (1 - levels[..., 3:4])
    alpha = levels[..., -1:] if "unassalpha" in COLOURS[colours][2] else 1
    return (rgb * alpha + 1 - alpha) * 255


@pytest.fixture
def decode_all(sennet, tmp_path):
    """The levels of many files of one size, from one run."""
    model = make_model(
        [node("Identity", "image", "same")], {"image": (1, HEIGHT, WIDTH, 3)}, "same"
    )

    def levels(contents, *options):
        (tmp_path / "in").mkdir(exist_ok=True)
        for index, content in enumerate(contents):
            (tmp_path / f"in/{index:04}.tif").write_bytes(content)
        arguments = save_model(model, tmp_path / "model.onnx"), tmp_path / "in", *options
        out = tmp_path / "levels.npy"
        sennet(*arguments, "--task", "raw", "--scale", 1, "-o", out, "--overwrite")
        return np.load(out).reshape(-1, HEIGHT, WIDTH, 3)

    return levels


@pytest.mark.parametrize("colours", COLOURS)
@pytest.mark.parametrize("dtype", TYPES)
def test_samples_are_tifffiles(decode_all, dtype, colours):
    photometric, count, extras = COLOURS[colours]
    samples = random_samples(dtype, count + len(extras))
    planes = ["contig", "separate"] if samples.ndim == 3 else [None]
    files = {}
    for case in itertools.product(LAYOUTS, COMPRESSIONS, planes, "<>"):
        layout, compression, planar, order = case
        if "predicted" in compression and dtype in ("u8", "i8"):
            continue  # tifffile cannot write these
        options = {"planarconfig": planar, "byteorder": order, **LAYOUTS[layout]}
        options |= {"photometric": photometric, "extrasamples": extras, "bigtiff": order == ">"}
        files[case] = write(samples, **options, **COMPRESSIONS[compression])
    # Levels of 8 bits are rounded, once for inks and once for blending.
    rounding = 0.5 * colours.startswith("cmyk") + 0.5 * ("unassalpha" in extras)
    tolerance = 1e-4 + (rounding if samples.itemsize == 1 else 0)
    for (case, content), got in zip(files.items(), decode_all(files.values()), strict=True):
        assert np.abs(got - shown(content, colours)).max() <= tolerance, case


def by_hand(tags, pixels):
    """A TIFF of one strip, for what tifffile does not write. Each tag is one LONG."""
    tags = {256: WIDTH, 257: HEIGHT, 262: 1, 273: 8, 279: len(pixels), **tags}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, tags[tag]) for tag in sorted(tags))
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    return struct.pack("<2sHI", b"II", 42, 8 + len(pixels)) + pixels + directory


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("bits", [1, 2, 3, 4, 6, 10, 12, 14])
def test_packed_samples(decode, bits, count):
    samples = np.random.default_rng(bits).integers(0, 2**bits, (HEIGHT, WIDTH, count))
    digits = (samples[..., None] >> np.arange(bits)[::-1] & 1).reshape(HEIGHT, -1)
    tags = {258: bits, 277: count, 262: 1 if count == 1 else 2}
    content = by_hand(tags, np.packbits(digits, axis=1).tobytes())
    np.testing.assert_array_equal(np.atleast_3d(tifffile.imread(io.BytesIO(content))), samples)
    want = np.broadcast_to(samples * 255 / (2**bits - 1), (HEIGHT, WIDTH, 3))
    np.testing.assert_allclose(decode(content), want, atol=1e-4 if bits > 8 else 0.5)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_palettes(decode, dtype, layout):
    indices = random_samples(dtype, 1)
    palette = np.random.default_rng(0).integers(0, 2**16, (3, 256**indices.itemsize), np.uint16)
    content = write(indices, photometric="palette", colormap=palette, **LAYOUTS[layout])
    np.testing.assert_array_equal(decode(content), palette.T[indices] >> 8)


@pytest.mark.parametrize("layout", [{"rowsperstrip": 16}, {"tile": (16, 16)}], ids=str)
@pytest.mark.parametrize(
    ("count", "options"),
    [
        (1, {"compression": "jpeg"}),
        (3, {"compression": "jpeg", "subsampling": (1, 1)}),
        (3, {"compression": "jpeg", "subsampling": (2, 2)}),
        (3, {"compression": "jpeg", "compressionargs": {"outcolorspace": "rgb"}}),
        (3, {"compression": "webp"}),
        (3, {"compression": "lerc"}),
    ],
    ids=str,
)
def test_image_compressions(decode, count, options, layout):
    content = write(random_samples("u1", count), **options, **layout)
    np.testing.assert_allclose(decode(content), shown(content, "rgb"), atol=1)


def pillow_tiff(mode, **options):
    file = io.BytesIO()
    image = Image.fromarray(noise(12, 12)).resize((96, 96), Image.Resampling.BICUBIC)
    image = image.point(lambda level: level // 16 * 16)  # so that it can be compressed
    image.convert(mode).save(file, "TIFF", **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("mode", "compression", "tolerance"),
    [
        ("1", "group3", 0),
        ("1", "group4", 0),
        ("1", "tiff_ccitt", 0),
        ("CMYK", "raw", 0),
        ("YCbCr", "tiff_lzw", 1),
        ("YCbCr", "jpeg", 0),
    ],
)
def test_files_of_pillow(decode, mode, compression, tolerance):
    content = pillow_tiff(mode, compression=compression)
    want = Image.open(io.BytesIO(content)).convert("RGB")
    np.testing.assert_allclose(decode(content), want, atol=tolerance)


def test_ycbcr_in_plain_tiles(decode):
    samples = np.dstack([random_samples("u1", 1), np.full((HEIGHT, WIDTH, 2), 128, np.uint8)])
    content = write(samples, photometric="ycbcr", subsampling=(1, 1), tile=(16, 16))
    np.testing.assert_array_equal(decode(content), samples[..., :1].repeat(3, -1))


def test_a_fourth_sample_without_its_tag_is_alpha(decode):
    rgba = random_samples("u1", 4)
    content = by_hand({258: 8, 262: 2, 277: 4}, rgba.tobytes())
    assert Image.open(io.BytesIO(content)).mode == "RGBA"
    np.testing.assert_allclose(decode(content), shown(content, "rgba"), atol=0.5)
    _, content = cv2.imencode(".tif", rgba[..., [2, 1, 0, 3]])
    np.testing.assert_allclose(decode(content.tobytes()), shown(content, "rgba"), atol=0.5)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_premultiplied_alpha(decode, dtype):
    straight, white = random_samples(dtype, 4), np.iinfo(dtype).max
    stored = straight.copy()
    stored[..., :3] = np.round(straight[..., :3] * (straight[..., 3:] / white))
    content = write(stored, photometric="rgb", extrasamples=["assocalpha"])
    levels = stored * (255 / white)
    np.testing.assert_allclose(decode(content), levels[..., :3] + 255 - levels[..., 3:], atol=1)
    np.testing.assert_allclose(decode(content, "--alpha", "drop"), levels[..., :3], atol=1e-4)


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("count", [2, 4, 7])
def test_bands_that_are_no_colours_must_be_chosen(decode, refusal, count, planar):
    samples = random_samples("u2", count)
    content = write(samples, photometric="minisblack", planarconfig=planar)
    assert f"{count} bands" in refusal(content)
    assert "--bands" in refusal(content, "--bands", count + 1)
    got = decode(content, "--bands", f"{count},1,2")
    np.testing.assert_allclose(got, samples[..., [count - 1, 0, 1]] / 257, atol=1e-4)
    np.testing.assert_allclose(
        decode(content, "--bands", 2), samples[..., [1] * 3] / 257, atol=1e-4
    )


@pytest.mark.parametrize("photometric", ["minisblack", "rgb"])
def test_four_bands_reach_a_model_with_four_channels(sennet, tmp_path, photometric):
    samples = random_samples("u2", 4)
    extras = ["unspecified"] * (3 if photometric == "minisblack" else 1)
    content = write(samples, photometric=photometric, planarconfig="contig", extrasamples=extras)
    (tmp_path / "a.tif").write_bytes(content)
    options = "--scale", 257, "--alpha", "white"
    got = tensor_of(sennet, tmp_path / "a.tif", tmp_path, *options, shape=(1, HEIGHT, WIDTH, 4))
    np.testing.assert_array_equal(got.round(), samples)


@pytest.mark.parametrize("dtype", ["f4", "i4", "u4", "i8"])
def test_samples_of_no_known_range_need_one(decode, refusal, dtype):
    heights = np.linspace(100, 3000, WIDTH * HEIGHT).reshape(HEIGHT, WIDTH).astype(dtype)
    message = refusal(write(heights))
    assert "from 100 to 3000" in message
    assert "--sample-range" in message
    got = decode(write(heights), "--sample-range", "-500,2000")
    np.testing.assert_allclose(got[..., 1], ((heights + 500) / 2500).clip(0, 1) * 255, atol=1e-4)


def test_nan_needs_a_range(decode, refusal):
    content = write(np.array([[0.5, np.nan]], np.float32))
    assert "NaN" in refusal(content)
    np.testing.assert_array_equal(decode(content, "--sample-range", "0,0.5")[..., 0], [[255, 0]])


def test_complex_samples_are_refused(refusal):
    assert "complex" in refusal(write(np.ones((4, 4), np.complex64)))


def test_an_unknown_compression_is_named(refusal):
    assert "compression (number 50002)" in refusal(by_hand({258: 8, 259: 50002}, bytes(999)))


def test_a_thumbnail_is_not_the_image(decode, refusal):
    samples, file = random_samples("u1", 3), io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(samples[::4, ::4], subfiletype=1)
        writer.write(samples)
    np.testing.assert_array_equal(decode(file.getvalue()), samples)
    with tifffile.TiffWriter(raw := io.BytesIO()) as writer:
        writer.write(samples[::4, ::4], subfiletype=1, subifds=1)
        writer.write(samples)
    assert "thumbnail" in refusal(raw.getvalue())


def test_tiles_count_against_the_limit(refusal):
    content = write(np.ones((1, 1), np.uint8), tile=(8192, 8192), compression="zlib")
    assert "--max-pixels" in refusal(content, "--max-pixels", 1000)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        ("1", "group3"),
        ("1", "group4"),
        ("1", "tiff_ccitt"),
        ("RGB", "jpeg"),
        ("YCbCr", "jpeg"),
        ("RGB", "tiff_lzw"),
        ("YCbCr", "tiff_lzw"),
        ("RGB", "tiff_adobe_deflate"),
        ("RGB", "packbits"),
        ("RGB", "lzma"),
        ("RGB", "zstd"),
    ],
)
@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
def test_a_strip_that_ends_in_zeros_is_damage(refusal, mode, compression, share):
    content = bytearray(pillow_tiff(mode, compression=compression))
    page = tifffile.TiffFile(io.BytesIO(content)).pages[0]
    end, lost = page.dataoffsets[0] + page.databytecounts[0], int(page.databytecounts[0] * share)
    content[end - lost : end] = bytes(lost)
    assert "damaged" in refusal(content)


def test_a_missing_tile_is_damage(refusal):
    tiles, file = iter([np.ones((16, 16), np.uint8), None]), io.BytesIO()
    tifffile.imwrite(file, tiles, shape=(16, 32), dtype=np.uint8, tile=(16, 16))
    assert "never written" in refusal(file.getvalue())


def test_a_lost_palette_is_not_grey(refusal):
    content = pillow_tiff("P", compression="tiff_lzw")
    assert "ends early" in refusal(content[:-600])


@pytest.mark.parametrize(("kind", "name"), [("imagej", "ImageJ"), ("ome", "OME")])
def test_channels_on_pages_are_not_taken_for_grey(sennet, tmp_path, refusal, kind, name):
    def saved(samples, axes):
        file, colours = io.BytesIO(), "rgb" if "S" in axes else "minisblack"
        tifffile.imwrite(
            file, samples, photometric=colours, metadata={"axes": axes}, **{kind: True}
        )
        return file.getvalue()

    samples = random_samples("u1", 3)
    channels = saved(np.moveaxis(samples, -1, 0), "CYX")
    assert f"{name} TIFF keeps its channels on 3 pages" in refusal(channels)
    for content, flags in (channels, ["--bands", "1"]), (saved(samples, "YXS"), []):
        (tmp_path / "a.tif").write_bytes(content)
        sennet(tmp_path / "model.onnx", tmp_path / "a.tif", "--task", "raw", *flags)
