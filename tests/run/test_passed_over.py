"""No input is left out without a word, and none can hold a run up."""

import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from support.pictures import save_folder, save_picture

JSONL = ("--format", "jsonl")


def failed_inputs(result):
    return [record["input"] for record in result.records() if "error" in record]


def test_a_link_that_leads_nowhere_is_an_error_whatever_its_name(sennet, detector):
    save_picture(Path("in/a.png"))
    links = {"2024.05": "/no/such/drive", "loop": "loop", "through": "a.png/x"}
    for name, target in links.items():
        os.symlink(target, f"in/{name}")
    result = sennet(detector, "in", *JSONL, status=4)
    assert failed_inputs(result) == [f"in/{name}" for name in links]


def test_names_keep_the_spelling_of_their_folder(sennet, detector):
    save_picture(Path("sub/a.png"))
    for folder, name in (".", "./sub/a.png"), ("sub/", "sub/a.png"), ("./sub", "./sub/a.png"):
        assert sennet(detector, folder, *JSONL).json()["input"] == name


@pytest.mark.parametrize("images", [1, 2])
def test_the_summary_counts_skipped_files_by_extension(sennet, detector, images):
    save_folder(Path("in"), images)
    for name in "a.XMP", "site0/b.xmp", "c.cr2", "README", ".DS_Store":
        Path("in", name).write_text("no image")
    assert "skipped 2 .xmp, 1 without an extension, 1 .cr2\n" in sennet(detector, "in").stderr


def test_a_folder_of_other_files_says_what_they_are(sennet, detector):
    Path("in").mkdir()
    for number in range(70):
        Path(f"in/a.e{number:02}").touch()
    assert "1 .e05 and 64 more" in sennet(detector, "in", status=2).stderr


def test_an_empty_folder_among_others_is_named(sennet, detector):
    Path("card").mkdir()
    assert "no images in card" in sennet(detector, save_folder(Path("in"), 1), "card", "-q").stderr


def test_eval_and_check_do_not_pass_over_a_link_that_leads_nowhere(sennet, classifier):
    for folder in "set", "set/red":
        save_picture(Path("set/red/a.png"))
        os.symlink("/no/such/drive", f"{folder}/more")
        result = sennet("eval", classifier, "set", status=None)
        assert result.status != 0
        assert f"{folder}/more" in result.stdout + result.stderr
        Path(folder, "more").unlink()
    sennet(classifier, "set/red/a.png", "--record", "cases/a")
    shutil.copy(classifier, "cases/a/model.onnx")
    sennet("check", "cases")
    os.symlink("/no/such/drive", "cases/b")
    assert "cases/b" in sennet("check", "cases", status=1).stdout


def test_images_in_the_folder_of_labels_are_read(sennet, detector):
    for name in "in/a.png", "in/labels/b.png":
        save_picture(Path(name))
    assert "2 images" in sennet(detector, "in", "--format", "yolo", "-o", "in/labels").stderr


@pytest.mark.parametrize("text", ["", "\ufeff\r\n  \n"])
@pytest.mark.parametrize(
    "command",
    [
        "run --list list.txt",
        "run --list -",
        "run --list - --resume -o a.csv",
        "diff --list list.txt",
    ],
)
def test_an_empty_list_is_an_error(sennet, detector, command, text):
    Path("list.txt").write_text(text)
    name, *options = command.split()
    assert "names no images" in sennet(name, detector, *options, stdin=text, status=2).stderr


def test_an_empty_shard_of_a_list_is_not(sennet, detector):
    save_picture(Path("a.png"))
    assert sennet(detector, "--list", "-", "--shard", "1/2", stdin="a.png\n").stdout == ""


def test_a_named_pipe_without_a_writer_is_an_error_record(sennet, detector):
    os.mkfifo("pipe.png")
    result = sennet(detector, "pipe.png", save_picture(Path("a.png")), *JSONL, status=4)
    assert failed_inputs(result) == ["pipe.png"]
    assert "no program writes" in result.stderr


def test_a_named_pipe_that_falls_silent_is_an_error_record(sennet, detector):
    os.mkfifo("pipe.png")
    with open("pipe.png", "r+b", buffering=0) as pipe:
        pipe.write(save_picture(Path("a.png")).read_bytes()[:50])
        assert "silent" in sennet(detector, "pipe.png", *JSONL, status=4).json()["error"]


@pytest.mark.usefixtures("proc_and_terminals")
def test_pipes_with_an_image_in_them_are_read(sennet, detector):
    image = save_picture(Path("a.png")).read_bytes()
    os.mkfifo("pipe.png")
    threading.Thread(target=Path("pipe.png").write_bytes, args=[image], daemon=True).start()
    records = sennet(detector, "a.png", "pipe.png", "/dev/stdin", *JSONL, stdin=image).records()
    assert [record["detections"] for record in records[1:]] == [records[0]["detections"]] * 2


@pytest.mark.usefixtures("proc_and_terminals")
def test_one_sigterm_ends_a_run_whose_read_never_returns(sennet, detector):
    ours, theirs = reversed(os.pipe())
    command = sennet.command(detector, save_picture(Path("a.png")), f"/dev/fd/{theirs}", *JSONL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, pass_fds=[theirs]) as run:
        run.stdout.readline()
        run.terminate()
        try:
            assert run.wait(60) == -signal.SIGTERM
        finally:
            os.close(ours)
            os.close(theirs)
