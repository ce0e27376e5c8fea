"""--show draws each result on the terminal, in the best way that the terminal has."""

import base64
import contextlib
import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios

import numpy as np
import pytest
from PIL import Image

from support.libraries import without_library
from support.paths import EXAMPLE, TARGET

pytestmark = pytest.mark.skipif(TARGET == "aarch64", reason="the cross build lacks libchafa")

MODEL, LAKE = EXAMPLE / "model.onnx", EXAMPLE / "scenes" / "lake.jpg"
ROWS, COLUMNS, CELL = 30, 100, (8, 16)


@pytest.fixture
def on_terminal(sennet, proc_and_terminals, tmp_path):
    """Gives what appeared on the terminal of stderr, and the records on stdout."""

    def run(*arguments, status=0, **env):
        ours, theirs = pty.openpty()
        size = struct.pack("4H", ROWS, COLUMNS, COLUMNS * CELL[0], ROWS * CELL[1])
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, size)
        env |= {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        command = sennet.command(MODEL, *arguments, "--show", "--format", "jsonl")
        with (tmp_path / "records").open("w") as records:
            process = subprocess.Popen(command, stdout=records, stderr=theirs, env=env)
        os.close(theirs)
        seen = b""
        with contextlib.suppress(OSError):  # the end of a terminal is an error
            while chunk := os.read(ours, 1 << 16):
                seen += chunk
        os.close(ours)
        assert process.wait() == status, seen[-1000:]
        return seen, [json.loads(line) for line in (tmp_path / "records").read_text().splitlines()]

    return run


def kitty_pictures(seen):
    pictures = []
    for part in seen.split(b"\033_Ga=T")[1:]:
        width, height = (int(re.search(rb",%b=(\d+)" % key, part)[1]) for key in (b"s", b"v"))
        chunks = re.findall(rb"\033_Gm=1;([^\033]*)", part)
        pixels = np.frombuffer(b"".join(map(base64.b64decode, chunks)), np.uint8)
        pictures.append(pixels.reshape(height, width, 4)[..., :3])
    return pictures


def test_each_picture_is_the_drawing_in_the_order_of_the_records(on_terminal, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(LAKE.read_bytes()[:900])
    images = tmp_path / "cut.jpg", EXAMPLE / "scenes"
    options = "--draw", tmp_path / "drawn", "--workers", 2, "--threads", 2
    seen, records = on_terminal(*images, *options, status=4, TERM="xterm-kitty")
    names = [os.path.basename(record["input"]) for record in records if "error" not in record]
    assert len(names) > 1
    for name, got in zip(names, kitty_pictures(seen), strict=True):
        assert got.shape[0] < ROWS * CELL[1]
        assert got.shape[1] <= COLUMNS * CELL[0]
        drawn, plain = (
            np.array(
                Image.open(next(folder.rglob(name))).convert("RGB").resize(got.shape[1::-1]), int
            )
            for folder in (tmp_path / "drawn", EXAMPLE / "scenes")
        )
        assert np.abs(got - drawn).mean() < 8
        assert np.abs(got - drawn).mean() < np.abs(got - plain).mean()


@pytest.mark.parametrize(
    ("env", "sign"),
    [
        ({"TERM": "foot"}, b"\033P"),
        ({"TERM": "xterm-256color", "TERM_PROGRAM": "iTerm.app"}, b"\033]1337;File="),
        ({"TERM": "xterm-256color", "COLORTERM": "truecolor"}, b"38;2;"),
    ],
    ids=["sixels", "iterm", "blocks"],
)
def test_other_terminals(on_terminal, env, sign):
    seen, records = on_terminal(LAKE, **env)
    assert sign in seen
    assert seen.count(b"\n") <= ROWS
    assert records[0]["detections"]


def test_what_cannot_be_shown_is_refused_before_the_run(sennet, on_terminal, tmp_path):
    assert "terminal" in sennet(MODEL, LAKE, "--show", status=2).stderr
    assert b"TERM" in on_terminal(LAKE, status=2, TERM="dumb")[0]
    assert b"--task" in on_terminal(LAKE, "--task", "raw", status=2, TERM="foot")[0]
    assert b"needs images" in on_terminal("--fill", "zeros", status=2, TERM="foot")[0]
    env = without_library("libchafa.so.0", tmp_path)
    assert b"libchafa0" in on_terminal(LAKE, status=2, TERM="foot", **env)[0]
