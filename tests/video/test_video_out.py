"""Marked videos keep the timing and the sound, in a file that browsers play."""

from pathlib import Path

import numpy as np
import pytest

from support import clips
from support.clips import H264
from support.models import make_model, node, save_model

pytestmark = pytest.mark.usefixtures("videos")

NOTHING_DRAWN = ["--conf", 1]


def streams_of(path):
    return {s["codec_type"]: s for s in clips.probe(path, "-show_streams")["streams"]}


def test_the_file_is_one_that_browsers_play(sennet, detector):
    place = ["-metadata", "location=+48.85+002.35/"]
    clips.save_pattern(Path("a.mov"), "-c:v", "mjpeg", *place, size="65x47")
    sennet(detector, "a.mov", "-o", "out:1.mp4")
    video, content = streams_of("./out:1.mp4")["video"], Path("out:1.mp4").read_bytes()
    assert (video["codec_name"], video["pix_fmt"]) == ("h264", "yuv420p")
    assert (video["width"], video["height"], video["nb_frames"]) == (66, 48, "12")
    assert content.index(b"moov") < content.index(b"mdat")
    assert "location" in clips.probe("a.mov", "-show_format")["format"]["tags"]
    assert "location" not in clips.probe("./out:1.mp4", "-show_format")["format"]["tags"]
    assert "exists" in sennet(detector, "a.mov", "-o", "out:1.mp4", status=2).stderr


def test_colours_stay_and_marks_are_drawn(sennet, detector):
    colours = [(220, 30, 20), (20, 200, 40), (10, 40, 230), (128, 128, 128)]
    clips.save_colours(Path("a.mkv"), colours, size=256)
    sennet(detector, "a.mkv", "-o", "plain.mp4", *NOTHING_DRAWN)
    plain = clips.read_frames("plain.mp4", 256, 256).astype(int)
    assert np.abs(plain - np.reshape(colours, (4, 1, 1, 3))).max() <= 4
    sennet(detector, "a.mkv", "-o", "marked.mp4", "--draw", "out", "--track")
    change = np.abs(clips.read_frames("marked.mp4", 256, 256) - plain).max(3)
    # The lower edge of the red box, and a corner that no box is near.
    assert change[0, 102:106, 30:100].max(0).min() > 30 and change[0, 230:, 230:].max() < 10
    assert Path("out/a.mkv.mp4").read_bytes() == Path("marked.mp4").read_bytes()


def test_a_turned_video_is_written_upright(sennet, detector):
    clips.save_pattern(Path("flat.mp4"), "-vf", "setsar=2", *H264)
    clips.ffmpeg("-i", "flat.mp4", "-c", "copy", "-metadata:s:v", "rotate=90", "a.mp4")
    content = bytearray(Path("a.mp4").read_bytes())
    at = content.index(b"tkhd") + 44
    content[at : at + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    Path("a.mp4").write_bytes(content)
    sennet(detector, "a.mp4", "-o", "out.mp4", *NOTHING_DRAWN)
    video = streams_of("out.mp4")["video"]
    assert (video["width"], video["height"], video["sample_aspect_ratio"]) == (48, 64, "1:2")
    written, original = (clips.read_frames(name, 48, 64) for name in ["out.mp4", "a.mp4"])
    assert np.abs(written.astype(int) - original).mean() < 12


@pytest.mark.parametrize("fps", [[], ["--fps", 4]])
def test_frames_keep_their_times(sennet, detector, fps):
    uneven = ["-vf", "settb=1/1000,setpts='N*N*7+N*10'", "-fps_mode", "passthrough"]
    clips.save_pattern(Path("a.mkv"), *uneven, "-enc_time_base", "1/1000", *H264)
    records = sennet(detector, "a.mkv", "--draw", ".out", "--format", "jsonl", *fps).records()
    times = clips.read_times(".out/a.mkv.mp4")
    assert times == pytest.approx([record["time"] for record in records], abs=1e-4)
    length = float(streams_of(".out/a.mkv.mp4")["video"]["duration"])
    assert length == pytest.approx(clips.read_times("a.mkv")[-1] + 0.04, abs=0.002)


@pytest.mark.parametrize(
    ("name", "sound"),
    [
        ("a.mp4", ("aac", 44100)),
        ("a.mts", ("aac", 48000)),
        ("a.avi", ("pcm_u8", 8000)),
        ("adpcm.avi", ("adpcm_ima_wav", 22050)),
        ("a.mkv", ("libopus", 48000)),
    ],
)
def test_sound_is_kept_in_step(sennet, detector, name, sound):
    silent_at_first = ["-af", "aeval='val(0)*gt(t,0.5)':c=same", "-bf", 0]
    clips.save_pattern(Path(name), *silent_at_first, *H264, frames=25, sound=sound)
    sennet(detector, name, "-o", "out.mp4")
    streams = streams_of("out.mp4")
    assert streams["audio"]["codec_name"] == "aac"
    heard = clips.read_sound("out.mp4")
    lead = float(streams["audio"]["start_time"]) - float(streams["video"]["start_time"])
    loud = np.flatnonzero(np.abs(heard) > 0.05) / 8000 + lead
    assert (loud[0], loud[-1]) == pytest.approx((0.5, 1), abs=0.03)
    assert np.abs(np.fft.rfft(heard[5000:7000])).argmax() * 4 == 440


def test_a_cut_off_video_is_written_as_far_as_it_goes(sennet, detector):
    video = clips.save_pattern(Path("a.avi"), "-c:v", "mjpeg", sound=("pcm_s16le", 8000))
    video.write_bytes(video.read_bytes()[:-6000])
    records = sennet(detector, video, "-o", "out.mp4", "--format", "jsonl", status=4).records()
    assert len(clips.read_times("out.mp4")) == len(records) - 1 > 3
    video.write_bytes(b"RIFF")
    sennet(detector, video, "-o", "none.mp4", status=4)
    assert sorted(path.name for path in Path().iterdir()) == ["a.avi", "out.mp4"]


def test_a_model_that_makes_images_makes_a_video(sennet):
    shape = [1, 3, 32, 32]
    model = make_model(
        [node("Sub", "one x", "y")], {"x": shape}, {"y": shape}, {"one": np.ones(1, np.float32)}
    )
    save_model(model, Path("negative.onnx"))
    clips.save_colours(Path("a.mkv"), [(200, 100, 0), (0, 0, 0)])
    arguments = ["negative.onnx", "a.mkv", "--task", "image", "--draw", "out", "-o", "a.jsonl"]
    for _ in range(2):
        sennet(*arguments, "--resume")
        frames = clips.read_frames("out/a.mkv.mp4", 32, 32)
        np.testing.assert_allclose(frames[:, 16, 16], [(55, 155, 255), (255, 255, 255)], atol=4)
        Path("out/a.mkv.mp4").unlink()


def test_a_blurred_video_has_only_frames_that_the_model_saw(sennet, detector):
    blank = "color=white:size=128x128:rate=25:duration=0.4,format=gray"
    stripes = f"{blank},geq=lum='255*mod(floor(X/2),2)'"
    clips.ffmpeg("-f", "lavfi", "-i", stripes, *H264, "a.mp4")
    arguments = [detector, "a.mp4", "--classes", "red", "--blur", "out", "--fps", 10]
    for _ in range(2):
        sennet(*arguments, "-o", "found.jsonl", "--resume")
        assert clips.read_times("out/a.mp4") == pytest.approx([0, 0.12, 0.2, 0.32])
        frames = clips.read_frames("out/a.mp4", 128, 128)
        assert frames[:, 16:48, 12:52].std((1, 2)).max() < 15
        assert frames[:, 90:, 90:].std((1, 2)).min() > 100
        Path("out/a.mp4").unlink()
