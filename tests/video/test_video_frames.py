"""The frames and times of videos are ffmpeg's, and bad videos get clear errors."""

import os
import random
import re
import struct
from pathlib import Path

import numpy as np
import pytest

from support import clips, pictures
from support.clips import H264
from support.models import make_model, node, save_model

pytestmark = pytest.mark.usefixtures("videos")

HEVC = ["-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none:pools=1"]
MJPEG = ["-c:v", "mjpeg", "-pix_fmt", "yuvj422p"]
UNEVEN = ["-vf", "settb=1/1000,setpts='N*N*7+N*10'", "-fps_mode", "passthrough"]
UNEVEN += ["-enc_time_base", "1/1000"]


@pytest.fixture(scope="module")
def see(sennet, tmp_path_factory):
    """Gives the records of a video, and the pixels that the model got."""
    shape = [1, 3, "height", "width"]
    model = make_model([node("Identity", "x", "y")], {"x": shape}, {"y": shape})
    path = save_model(model, tmp_path_factory.mktemp("identity") / "identity.onnx")
    as_they_are = ["--task", "raw", "--fit", "none", "--scale", 1, "--mean", 0, "--std", 1]

    def run(video, *options):
        records = sennet(path, video, *as_they_are, "--format", "jsonl", *options).records()
        outputs = [record["outputs"]["y"] for record in records]
        pixels = np.concatenate([np.reshape(y["data"], y["shape"]) for y in outputs])
        return records, pixels.transpose(0, 2, 3, 1)

    return run


def assert_same_as_ffmpeg(see, video, width, height):
    records, pixels = see(video)
    wanted = clips.read_frames(video, width, height)
    assert [record["frame"] for record in records] == list(range(len(wanted)))
    assert [r["time"] for r in records] == pytest.approx(clips.read_times(video), abs=2e-6)
    np.testing.assert_array_equal(pixels, wanted)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("h264.mp4", H264),
        ("late-start.mts", H264),
        ("hevc.MOV", [*HEVC, "-pix_fmt", "yuv420p"]),
        ("ten-bits.mkv", [*HEVC, "-pix_fmt", "yuv420p10le"]),
        ("vp9.webm", ["-c:v", "libvpx-vp9", "-pix_fmt", "yuv420p", "-deadline", "realtime"]),
        ("mjpeg.avi", MJPEG),
        ("variable.mp4", [*UNEVEN, *H264]),
        ("bt709.mp4", [*H264, "-colorspace", "bt709"]),
        ("bt2020-full.mkv", [*H264, "-colorspace", "bt2020nc", "-color_range", "pc"]),
        ("grey.mkv", ["-c:v", "ffv1", "-pix_fmt", "gray"]),
        ("matroska-inside.mp4", [*H264, "-f", "matroska"]),
    ],
)
def test_frames_and_times_are_ffmpegs(see, name, options):
    assert_same_as_ffmpeg(see, clips.save_pattern(Path(name), *options, frames=6), 64, 48)


def test_rows_of_any_length_are_whole(see):
    video = clips.save_pattern(Path("narrow.mp4"), frames=2, size="50x34")
    # In the columns past the last multiple of 16, FFmpeg itself rounds in another way.
    assert np.abs(see(video)[1] - clips.read_frames(video, 50, 34)).max() <= 2


def set_matrix(video, a, b, c, d):
    content = bytearray(video.read_bytes())
    at = content.index(b"tkhd") + 44
    content[at : at + 20] = struct.pack(">5i", a << 16, b << 16, 0, c << 16, d << 16)
    video.write_bytes(content)


@pytest.mark.parametrize(
    "matrix",
    [(0, 1, -1, 0), (-1, 0, 0, -1), (0, -1, 1, 0), (-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, 1, 0)],
)
def test_turned_and_mirrored_videos_are_upright(see, matrix):
    video = clips.save_pattern(Path("turned.mp4"), frames=2)
    stored = clips.read_frames(video, 64, 48)
    set_matrix(video, *matrix)
    assert_same_as_ffmpeg(see, video, *((64, 48) if matrix[0] else (48, 64)))
    np.testing.assert_array_equal(see(video, "--orientation", "ignore")[1], stored)


@pytest.mark.parametrize(
    ("options", "fps", "frames"),
    [
        (H264, 10, [0, 3, 6, 9]),
        (H264, 30, list(range(12))),  # although Matroska rounds 1/30 s down
        (H264, 0.1, [0]),
        ([*UNEVEN, *H264], 5, [0, 5, 7, 9, 10]),  # at 0, 225, 413, 657 and 800 ms
    ],
)
def test_fps_takes_the_first_frame_of_each_interval(sennet, detector, options, fps, frames):
    video = clips.save_pattern(Path("a.mkv"), *options, rate=30)
    every = sennet(detector, video, "--format", "jsonl").records()
    taken = sennet(detector, video, "--format", "jsonl", "--fps", fps).records()
    assert taken == [every[frame] for frame in frames]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cut.mp4", [*H264, "-g", 1, "-movflags", "faststart"]),
        ("fragments.mp4", [*H264, "-g", 1, "-movflags", "frag_keyframe+empty_moov"]),
        ("cut.mkv", [*H264, "-g", 1]),
        ("cut.avi", MJPEG),
        ("cut.mts", [*H264, "-g", 1]),
    ],
)
def test_a_cut_off_video_gives_its_frames_and_then_an_error(sennet, detector, name, options):
    video = clips.save_pattern(Path(name), *options, frames=40)
    whole = sennet(detector, video, "--format", "jsonl").records()
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3 | 1])
    result = sennet(detector, video, "--format", "jsonl", status=4)
    *frames, last = result.records()
    good = [record for record in frames if "error" not in record]
    assert 15 < len(frames) < 40 and len(good) >= len(frames) - 1
    assert [r["detections"] for r in good] == [r["detections"] for r in whole[: len(good)]]
    assert last["frame"] == len(frames) and "cut off" in last["error"]
    assert f"{name}: frame {len(frames)}: the video is cut off" in result.stderr


def damage_frame(video, number, share):
    """Overwrites that share of the frame's bytes, up to its end."""
    content = bytearray(video.read_bytes())
    packet = clips.probe(video, "-show_packets")["packets"][number]
    end, length = int(packet["pos"]) + int(packet["size"]), int(int(packet["size"]) * share)
    content[end - length : end] = random.Random(1).randbytes(length)
    video.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "options", "share"),
    [("a.avi", MJPEG, 0.5), ("a.avi", MJPEG, 1), ("a.mp4", [*H264, "-g", 1], 0.5)],
)
def test_a_video_goes_on_after_a_damaged_frame(sennet, detector, name, options, share):
    video = clips.save_pattern(Path(name), *options, size="160x128")
    damage_frame(video, 5, share)
    records = sennet(detector, video, "--format", "jsonl", "-o", "out.mp4", status=4).records()
    assert [(r["frame"], round(r["time"] * 25)) for r in records] == [(n, n) for n in range(12)]
    assert [(r["frame"], r["error"]) for r in records if "error" in r] == [
        (5, "the frame is damaged")
    ]
    assert [round(time * 25) for time in clips.read_times("out.mp4")] == [*range(5), *range(6, 12)]


def test_lost_frames_are_told_of_at_the_end(sennet, detector):
    video = clips.save_pattern(Path("a.mp4"), *H264, "-g", 1)
    damage_frame(video, 5, 1)
    *frames, last = sennet(detector, video, "--format", "jsonl", status=4).records()
    assert [record["time"] for record in frames] == pytest.approx(clips.read_times(video))
    assert len(frames) == 11 and "damaged" in last["error"]


def test_state_starts_afresh_with_each_video(sennet):
    nodes = [node("ReduceMax", "x", "level", keepdims=0), node("Add", "sum level", "next")]
    save_model(make_model(nodes, {"x": [1, 3, 32, 32], "sum": [1]}, {"next": [1]}), Path("m.onnx"))
    videos = [clips.save_colours(Path(name), [(1, 1, 1)] * 3) for name in ["a.mkv", "b.mkv"]]
    options = ["--task=raw", "--scale=1", "--mean=0", "--std=1", "--format=jsonl"]
    records = sennet("m.onnx", *videos, "--state", "next:sum", *options).records()
    assert [record["outputs"]["next"]["data"] for record in records] == [[1], [2], [3]] * 2


def test_bad_videos_are_named_and_never_stop_a_folder(sennet, detector):
    folder = Path("card")
    pictures.save_picture(folder / "photo.mp4", kind="JPEG")
    whole = clips.save_pattern(folder / "good.mp4", frames=3).read_bytes()
    clips.ffmpeg("-f", "lavfi", "-i", "sine=duration=0.1", folder / "sound.mp4")
    contents = {
        "empty.mov": b"",
        "no-index.mp4": whole[: len(whole) // 2],
        "noise.avi": bytes(range(256)) * 20,
        "video.jpg": whole,
        "list.mp4": b"ffconcat version 1.0\nfile good.mp4\n",
        "stream.mp4": b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\ngood.mp4\n#EXT-X-ENDLIST\n",
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    records = sennet(detector, folder, "--format", "jsonl", status=4).records()
    assert [r["input"] for r in records if "error" not in r] == ["card/good.mp4"] * 3
    errors = {Path(r["input"]).name: r["error"] for r in records if "error" in r}
    causes = {
        "empty.mov": "empty",
        "no-index.mp4": "cut off",
        "noise.avi": "not a video",
        "photo.mp4": "JPEG image",
        "sound.mp4": "no video",
        "video.jpg": "a video, not an image",
        "list.mp4": "playlist",
        "stream.mp4": "playlist",
    }
    assert errors.keys() == causes.keys()
    assert {name: errors[name] for name, cause in causes.items() if cause not in errors[name]} == {}


def test_names_are_never_protocols_and_pipes_never_block(sennet, detector):
    clips.save_pattern(Path("a.mp4"), frames=1)
    Path("concat:a.mp4").write_bytes(clips.save_pattern(Path("b.mp4"), frames=2).read_bytes())
    os.mkfifo("pipe.mp4")
    names = ["concat:a.mp4", "file:a.mp4", "pipe.mp4"]
    records = sennet(detector, *names, "--format", "jsonl", status=4).records()
    assert [record.get("frame") for record in records] == [0, 1, None, None]


@pytest.mark.parametrize("name", ["a.mp4", "a.h264"])
def test_the_pixel_limit_holds_for_frames(sennet, detector, name):
    video = clips.save_pattern(Path(name), frames=2, size="50x34")
    assert len(sennet(detector, video, "--max-pixels", 1700, "--format", "jsonl").records()) == 2
    result = sennet(detector, video, "--max-pixels", 1699, status=4)
    assert "50x34" in result.stderr and "--max-pixels" in result.stderr


def test_the_pixel_limit_holds_for_frames_that_grow(sennet, detector):
    parts = [clips.save_pattern(Path("a.h264"), frames=2, size=size).read_bytes()
             for size in ["32x32", "64x48"]]  # fmt: skip
    Path("a.h264").write_bytes(b"".join(parts))
    records = sennet(detector, "a.h264", "--format", "jsonl").records()
    assert [record["width"] for record in records] == [32, 32, 64, 64]
    assert [record["time"] for record in records] == [0, 0.04, 0.08, 0.12]
    result = sennet(detector, "a.h264", "--max-pixels", 2000, "--format", "jsonl", status=4)
    assert "--max-pixels" in result.records()[-1]["error"]
    assert all(record.get("width", 32) == 32 for record in result.records())


def test_without_ffmpeg_the_package_is_named_and_images_still_run(sennet, detector, tmp_path):
    name = re.search(rb"libavformat\.so\.(\d+)", sennet.path.read_bytes())
    (tmp_path / name[0].decode()).write_text("A library that cannot be loaded hides the real one.")
    inputs = [clips.save_pattern(Path("a.mp4"), frames=1), pictures.save_picture(Path("b.png"))]
    hidden = {"LD_LIBRARY_PATH": tmp_path}
    video, image = sennet(detector, *inputs, "--format", "jsonl", env=hidden, status=4).records()
    assert f"install the package libavformat{name[1].decode()}" in video["error"]
    assert image["detections"]
