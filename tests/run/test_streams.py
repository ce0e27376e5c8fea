"""Names and frames on stdin, and readers that leave."""

import json
import subprocess
from pathlib import Path

import pytest

from support.pictures import COLOURS, read_records, save_picture

JSONL = ("--format", "jsonl")


def frames(kind):
    colours = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
    return [save_picture(Path("frame"), colour, kind=kind).read_bytes() for colour in colours]


def labels_of(records):
    return [record["detections"][0]["label"] for record in records]


@pytest.mark.parametrize("source", ["names", "PPM", "JPEG"])
def test_each_request_is_answered_before_the_next_is_sent(sennet, detector, source):
    if source == "names":
        for colour, picture in zip(COLOURS, frames("PNG"), strict=True):
            Path(colour).write_bytes(picture)
        options, requests = ["--list", "-", "--batch", 4], [f"{c}\n".encode() for c in COLOURS]
    else:
        options, requests = ["-"], frames(source)
    command, pipe, answers = sennet.command(detector, *options, *JSONL), subprocess.PIPE, []
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as run:
        for request in requests:
            run.stdin.write(request)
            run.stdin.flush()
            answers.append(json.loads(run.stdout.readline()))
    assert (run.returncode, labels_of(answers)) == (0, COLOURS)


def test_a_stream_that_is_cut_off_ends_in_an_error_record(sennet, detector):
    records = sennet(detector, "-", *JSONL, stdin=b"".join(frames("PPM"))[:-9], status=4).records()
    assert [(record["frame"], "error" in record) for record in records] == [(0, 0), (1, 0), (2, 1)]
    assert "no frame" in sennet(detector, "-", status=4).stderr


def test_frames_resume_and_shard(sennet, detector):
    video = frames("PPM")
    sennet(detector, "-", "-o", "out.jsonl", stdin=video[0])
    sennet(detector, "-", "-o", "out.jsonl", "--resume", "--batch", 2, stdin=b"".join(video))
    assert labels_of(read_records(Path("out.jsonl"))) == COLOURS
    for shard in range(2):
        options = ["--shard", f"{shard}/2", "-o", f"{shard}.csv", "--draw", "marked"]
        sennet(detector, "-", *options, stdin=b"".join(video))
    assert sennet("merge", "0.csv", "1.csv", *JSONL).stdout == Path("out.jsonl").read_text()
    assert Path("marked/frame_000002.jpg").exists()


def test_lists_as_people_save_them(sennet, detector):
    for name in "a.png", "b c.png":
        save_picture(Path(name))
    want = sennet(detector, "b c.png", "a.png", *JSONL).stdout
    assert sennet(detector, "--list", "-", *JSONL, stdin=b"b c.png\r\ra.png\r").stdout == want
    Path("list.txt").write_bytes(b"\xef\xbb\xbfb c.png\r\n\r\na.png")
    assert sennet(detector, "--list", "list.txt", *JSONL).stdout == want
    assert sennet(detector, "--list", "-", "-0", *JSONL, stdin="b c.png\0a.png\0").stdout == want
    assert "-0" in sennet(detector, "--list", "-", stdin="b c.png\0a.png\0", status=2).stderr


def test_a_closed_pipe_ends_quietly_even_while_stdin_is_open(sennet, detector):
    save_picture(Path("a.png"))
    pipe = subprocess.PIPE
    command = sennet.command(detector, "--list", "-")
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as run:
        run.stdout.close()
        run.stdin.write(b"a.png\n")
        run.stdin.flush()
        assert (run.wait(60), run.stderr.read()) == (0, b"")
