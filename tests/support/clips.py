"""Small videos, made and read back by the ffmpeg program."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from support.paths import TARGET

H264 = ["-c:v", "libx264", "-pix_fmt", "yuv420p", "-preset", "veryfast"]
LOSSLESS = ["-c:v", "ffv1", "-pix_fmt", "bgr0"]


def need_ffmpeg():
    if TARGET in ("static", "aarch64"):
        pytest.skip("this build has no video")
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")


def ffmpeg(*arguments, stdin=b""):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def probe(path, *arguments):
    command = ["ffprobe", "-v", "quiet", "-of", "json", *arguments, path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def save_pattern(path, *options, frames=12, size="64x48", rate=25, sound=None):
    """Moving colours. `sound` is a codec and a sample rate, for a tone of the same length."""
    inputs = ["-f", "lavfi", "-i", f"testsrc=size={size}:rate={rate}:duration={frames / rate}"]
    if sound:
        tone = f"sine=frequency=440:sample_rate={sound[1]}:duration={frames / rate}"
        inputs += ["-f", "lavfi", "-i", tone, "-c:a", sound[0]]
    ffmpeg(*inputs, *(options or H264), path)
    return path


def save_colours(path, colours, *options, size=32, rate=25):
    """A plain frame for each colour."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = np.asarray(colours, np.uint8)[:, None, :].repeat(size * size, 1)
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{size}x{size}", "-r", rate, "-i", "-"]
    ffmpeg(*raw, *(options or LOSSLESS), path, stdin=frames.tobytes())
    return path


def read_frames(path, width, height):
    """[frame, y, x, channel], upright."""
    raw = ["-an", "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    return np.frombuffer(ffmpeg("-i", path, *raw), np.uint8).reshape(-1, height, width, 3)


def read_times(path):
    """Of each frame, from the start of the file."""
    entries = "frame=best_effort_timestamp_time:format=start_time"
    facts = probe(path, "-select_streams", "v", "-show_entries", entries)
    start = float(facts["format"].get("start_time", 0))
    return [float(frame["best_effort_timestamp_time"]) - start for frame in facts["frames"]]


def read_sound(path, rate=8000):
    return np.frombuffer(ffmpeg("-i", path, "-ac", 1, "-ar", rate, "-f", "f32le", "-"), np.float32)
