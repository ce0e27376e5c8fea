"""Every kind of image file gives the pixels that Pillow sees, or a refusal with its cause."""

import csv
import io
import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from support.paths import SHARED, TARGET
from support.pictures import MISNAMED
from support.pixels import levels_of, noise, tensor_of

AS_PILLOW = "--alpha", "drop", "--color-profile", "ignore", "--bit-depth", 8
PICTURE = Image.fromarray(noise(37, 23, 4))
KINDS = {
    "jpeg": ("JPEG", "RGB", {}),
    "jpeg-progressive": ("JPEG", "RGB", {"progressive": True}),
    "jpeg-restarts": ("JPEG", "RGB", {"restart_marker_blocks": 2}),
    "jpeg-grey": ("JPEG", "L", {}),
    "jpeg-cmyk": ("JPEG", "CMYK", {}),
    **{f"png-{mode}": ("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")},
    **{f"bmp-{mode}": ("BMP", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")},
    **{f"pnm-{mode}": ("PPM", mode, {}) for mode in ("1", "L", "RGB")},
    **{f"tiff-{mode}": ("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")},
    "tiff-lzw": ("TIFF", "RGB", {"compression": "tiff_lzw"}),
    "tiff-big": ("TIFF", "RGB", {"big_tiff": True}),
    "webp": ("WEBP", "RGB", {}),
    "webp-lossless": ("WEBP", "RGBA", {"lossless": True, "exact": True}),
    "webp-animated": ("WEBP", "RGB", {"save_all": True, "append_images": [PICTURE.rotate(90)]}),
}


def encode(kind, **more):
    file_format, mode, options = KINDS[kind]
    file = io.BytesIO()
    picture = PICTURE if "A" in mode else PICTURE.convert("RGB")
    picture.convert(mode).save(file, file_format, **options, **more)
    return file.getvalue()


def shared_cases(folder):
    path = SHARED / folder / "cases.tsv"
    return (
        list(csv.DictReader(path.read_text().splitlines(), delimiter="\t")) if path.exists() else []
    )


@pytest.mark.parametrize("kind", KINDS)
def test_pixels_are_pillows(decode, kind):
    content = encode(kind)
    want = Image.open(io.BytesIO(content)).convert("RGB")
    np.testing.assert_array_equal(decode(content, "--alpha", "drop"), want)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["jpeg", "png-RGB", "webp", "tiff-RGB"])
def test_pictures_are_turned_upright(decode, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.open(io.BytesIO(encode(kind))).copy()
    stored.info["exif"] = exif.tobytes()
    np.testing.assert_array_equal(decode(encode(kind, exif=exif)), ImageOps.exif_transpose(stored))


@pytest.mark.parametrize("extension", [".png", ".tiff", ".ppm"])
def test_sixteen_bits_keep_their_high_byte(decode, extension):
    high, low = noise(9, 7), noise(9, 7, seed=1)
    _, content = cv2.imencode(extension, (high.astype(np.uint16) << 8 | low)[..., ::-1])
    np.testing.assert_array_equal(decode(content.tobytes(), "--bit-depth", 8), high)


def bmp(width, height, bits, compression, table, pixels):
    header = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, compression)
    start = 14 + len(header) + len(table)
    return struct.pack("<2sI4xI", b"BM", start + len(pixels), start) + header + table + pixels


GREYS = b"".join(bytes([level * 10] * 4) for level in range(4))


@pytest.mark.parametrize(
    ("content", "greys"),
    [
        (b"P1 3 1 101", [[0, 255, 0]]),
        (b"P2\r\n# typed\r\n3 1\r\n15\r\n0 5 15", [[0, 85, 255]]),
        (b"P3 1 1 255 7 7 7\n", [[7]]),
        (b"P5 2 1 1023\n\x02\x00\x03\xff", [[128, 255]]),
        (bmp(3, 2, 8, 1, GREYS, b"\0\3\1\2\3\0\0\0\0\2\1\0\2\3"), [[0, 30, 30], [10, 20, 30]]),
        (bmp(3, 1, 4, 2, GREYS, b"\3\x12\0\1"), [[10, 20, 10]]),
        (bmp(2, -1, 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), b"\xff\xff\0\0"), [[255, 0]]),
    ],
    ids=["pbm-text", "pgm-text", "ppm-text", "pgm-10-bit", "bmp-rle8", "bmp-rle4", "bmp-565"],
)
def test_variants_that_pillow_does_not_write(decode, content, greys):
    np.testing.assert_array_equal(decode(content, "--bit-depth", 8), np.dstack([greys] * 3))


@pytest.mark.parametrize("kind", ["png-RGBA", "webp-lossless", "tiff-RGBA"])
def test_alpha_reaches_a_model_with_four_channels(sennet, tmp_path, kind):
    (tmp_path / "a.png").write_bytes(encode(kind))
    options = "--channels", "rgba"
    got = tensor_of(
        sennet, tmp_path / "a.png", tmp_path, *options, shape=(1, 23, 37, 4), dtype=np.uint8
    )
    np.testing.assert_array_equal(got, PICTURE)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_file_is_refused(refusal, kind):
    content = encode(kind)
    assert "ends early" in refusal(content[: len(content) * 3 // 4])


@pytest.mark.parametrize("kind", ["jpeg", "jpeg-progressive", "png-RGB"])
def test_a_download_that_ends_in_zeros_is_refused(refusal, kind):
    content = encode(kind)
    message = refusal(content[: len(content) * 3 // 4].ljust(len(content), b"\0"))
    assert "ends early" in message or "damaged" in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\n<!DOCTYPE HTML>", "HTML"),
        (b"version https://git-lfs", "git lfs pull"),
        (b"\0\0\0\x14ftypheic\0\0\0\0mif1", "HEIC"),
        (b"\0\0\0\x14ftypmif1\0\0\0\0avif", "AVIF"),
        (b"\0\0\0\x10ftypisom\0\0\0\0", "a video"),
        (b"GIF89a", "GIF"),
        (bytes(16), "zeros"),
        (b"P6 0 5 255\n", "no pixels"),
        (b"hello", "not an image"),
    ],
)
def test_other_files_are_named(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize("kind", ["jpeg", "png-RGB", "bmp-RGB", "pnm-RGB", "tiff-RGB", "webp"])
def test_the_pixel_limit_names_its_flag(refusal, kind):
    assert "--max-pixels" in refusal(encode(kind), "--max-pixels", 37 * 23 - 1)


def test_the_scan_limit_names_its_flag(refusal):
    assert "--max-jpeg-scans" in refusal(encode("jpeg-progressive"), "--max-jpeg-scans", 3)


@pytest.mark.parametrize("case", shared_cases("image-formats"), ids=lambda case: case["file"])
def test_shared_image(sennet, tmp_path, case):
    path = SHARED / "image-formats" / case["file"]
    want = np.load(path.parent / "expected" / f"{path.stem}.npy")
    got = levels_of(sennet, path, tmp_path, *AS_PILLOW)
    np.testing.assert_allclose(got, want, atol=int(case["tolerance"]))


@pytest.mark.skipif(TARGET == "aarch64", reason="the cross build lacks libheif")
@pytest.mark.parametrize("name", MISNAMED)
def test_a_shared_image_under_another_name(decode, shared, name):
    assert decode((shared / "bad-inputs" / name).read_bytes()).std() > 10


@pytest.mark.parametrize(
    "case",
    [
        case
        for case in shared_cases("bad-inputs")
        if case["kind"] == "image" and case["file"] not in MISNAMED
    ],
    ids=lambda case: case["file"],
)
def test_shared_bad_image(refusal, case):
    message = refusal((SHARED / "bad-inputs" / case["file"]).read_bytes()).lower()
    assert any(word in message for word in case["words"].split("|")), message
