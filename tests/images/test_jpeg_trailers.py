"""A JPEG is read if it has all its pixels, whatever follows them, and is one frame of a stream."""

import io
import struct

import numpy as np
import pytest
from PIL import Image

from support.models import make_model, node, save_model
from support.pixels import noise

CODINGS = {
    "baseline": {},
    "optimized": {"optimize": True},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_rows": 1},
}


def photo(seed=0, size=(120, 90)):
    return Image.fromarray(noise(15, 11, seed=seed)).resize(size, Image.Resampling.BICUBIC)


def encode(image, file_format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def samsung_trailer(name, content):
    part = struct.pack("<HHI", 0, 0xA01, len(name)) + name + content
    index = b"SEFH" + struct.pack("<IIHHII", 107, 1, 0, 0xA01, len(part), len(part))
    return part + index + struct.pack("<I", len(index)) + b"SEFT"


def video(content):
    boxes = (b"ftyp", b"mp42" + bytes(20)), (b"mdat", content), (b"moov", bytes(9))
    return b"".join(struct.pack(">I", 8 + len(body)) + kind + body for kind, body in boxes)


TRAILERS = {
    "none": b"",
    "zeros": bytes(700),
    "text": b"Camera trap 12, 4 degrees\n" * 9,
    "noise": noise(40, 40).tobytes(),
    "samsung": samsung_trailer(b"Image_UTC_Data", b"1700000000000"),
    "samsung-portrait": samsung_trailer(b"DualShot_1", encode(photo(7))),
    "video": video(encode(photo(8))),
}


@pytest.fixture
def sizes_on_stdin(sennet, tmp_path):
    model = make_model([node("Shape", "image", "shape")], {"image": (1, 3, "h", "w")}, "shape")
    path = save_model(model, tmp_path / "shape.onnx")

    def widths(stream, status=0):
        options = "--task", "raw", "--fit", "none", "--format", "jsonl"
        records = sennet(path, "-", *options, stdin=stream, status=status).records()
        return [record.get("width") for record in records]

    return widths


@pytest.mark.parametrize("end_marker", [b"", b"\xff\xd9"], ids=["unended", "ended"])
@pytest.mark.parametrize("trailer", TRAILERS)
@pytest.mark.parametrize("coding", CODINGS)
def test_a_whole_image_may_have_any_trailer(decode, coding, trailer, end_marker):
    whole = encode(photo(), **CODINGS[coding])
    got = decode(whole[:-2] + end_marker + TRAILERS[trailer])
    np.testing.assert_array_equal(got, Image.open(io.BytesIO(whole)))


@pytest.mark.parametrize("coding", CODINGS)
def test_padding_may_lie_before_the_end_marker(decode, coding):
    whole = encode(photo(), **CODINGS[coding])
    got = decode(whole[:-2] + bytes(300) + whole[-2:])
    np.testing.assert_array_equal(got, Image.open(io.BytesIO(whole)))


@pytest.mark.parametrize("end", [None, -2])
def test_a_flat_image_may_be_coded_as_zeros(decode, end):
    whole = encode(Image.new("RGB", (640, 640), (9, 90, 200)), optimize=True)
    assert bytes(512) in whole
    np.testing.assert_array_equal(decode(whole[:end]), Image.open(io.BytesIO(whole)))


@pytest.mark.parametrize(
    "filler",
    [bytes(30000), b"\xe5" * 30000, TRAILERS["samsung"]],
    ids=["zeros", "unwritten", "samsung"],
)
@pytest.mark.parametrize("missing", [12, 40, 700])
@pytest.mark.parametrize("coding", CODINGS)
def test_no_filler_stands_in_for_pixels(refusal, coding, missing, filler):
    message = refusal(encode(photo(), **CODINGS[coding])[:-missing] + filler)
    assert "ends early" in message or "damaged" in message


@pytest.mark.parametrize("missing", [40, 700])
@pytest.mark.parametrize("coding", CODINGS)
def test_an_end_marker_does_not_excuse_zeros(refusal, coding, missing):
    """Fewer bytes would only make the last block grey, which is a sound image with padding."""
    message = refusal(encode(photo(), **CODINGS[coding])[:-missing] + bytes(30000) + b"\xff\xd9")
    assert "ends early" in message or "damaged" in message


def test_text_does_not_stand_in_for_pixels(refusal):
    assert "ends early" in refusal(encode(photo())[:-500] + b"<p>The server is busy.</p>\n" * 999)


@pytest.mark.parametrize("at", range(800, 3000, 400))
def test_a_lost_sector_is_damage(refusal, at):
    whole = encode(photo(), quality=90)
    assert "damaged" in refusal(whole[:at] + bytes(512) + whole[at + 512 :])


def test_a_progressive_image_needs_its_last_scan(refusal):
    whole = encode(photo(), progressive=True)
    assert "ends early" in refusal(whole[: whole.rindex(b"\xff\xc4")] + TRAILERS["text"])


@pytest.mark.parametrize("trailer", TRAILERS)
@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
def test_a_trailer_is_no_frame(sizes_on_stdin, file_format, trailer):
    files = [encode(photo(size=(width, 30)), file_format) for width in (40, 50)]
    stream = b"".join(file + TRAILERS[trailer] for file in files)
    assert sizes_on_stdin(stream + encode(photo(size=(60, 30)), "PNG")) == [40, 50, 60]


@pytest.mark.parametrize("trailer", ["none", "zeros", "samsung"])
def test_frames_may_lack_their_end_markers(sizes_on_stdin, trailer):
    files = [encode(photo(size=(width, 30)))[:-2] + TRAILERS[trailer] for width in (40, 50)]
    assert sizes_on_stdin(b"".join(files)) == [40, 50]


def multi_picture(width):
    others = [photo(1, (20, 10)), photo(2, (width, 30))]
    return encode(photo(size=(width, 30)), "MPO", save_all=True, append_images=others)


def test_a_multi_picture_file_is_one_frame(sizes_on_stdin):
    stream = multi_picture(40) + encode(photo(size=(50, 30))) + multi_picture(60) * 2
    assert sizes_on_stdin(stream) == [40, 50, 60, 60]


def test_a_list_of_stripped_images_takes_no_frame(sizes_on_stdin):
    stripped = multi_picture(40).split(b"\xff\xd9\xff\xd8")[0] + b"\xff\xd9"
    assert sizes_on_stdin(stripped + encode(photo(size=(50, 30))) + stripped) == [40, 50, 40]


def test_a_cut_frame_does_not_take_the_next_with_it(sizes_on_stdin):
    frame = encode(photo())
    assert sizes_on_stdin(frame[:-300] + frame + frame[:-300], status=4) == [None, 120, None]


def test_a_frame_that_lost_its_start_is_no_trailer(sizes_on_stdin):
    frame = encode(photo())
    assert sizes_on_stdin(frame + frame[100:] + frame, status=4) == [120, None]


def test_another_format_after_a_jpeg_is_no_trailer(sizes_on_stdin):
    assert sizes_on_stdin(encode(photo()) + encode(photo(size=(50, 30)), "BMP")) == [120, 50]
    assert sizes_on_stdin(encode(photo()) + encode(photo(), "JPEG2000"), status=4) == [120, None]
