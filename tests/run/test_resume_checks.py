"""Resuming trusts only what it can check, and repairs the rest."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.pictures import names_in, read_records, read_tree, save_folder, save_picture
from support.watching import wait_for

LABELS = ("--format", "yolo", "-o", "labels")
RED, GREEN = (255, 0, 0), (0, 255, 0)


# ---- Changed inputs ----


def test_an_image_is_known_by_its_content(sennet, detector):
    run = [detector, "in", "-o", "out.jsonl", "--crops", "crops", "--resume"]
    for name in "a.bmp", "b.bmp":
        save_picture(Path("first/in", name), RED, kind="BMP")
    sennet(*run, cwd="first")
    shutil.copytree("first", "copy", copy_function=shutil.copy)
    assert "2 from the earlier run" in sennet(*run, cwd="copy").stderr

    image = Path("copy/in/a.bmp")
    before = image.stat()
    save_picture(image, GREEN, kind="BMP")
    os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "1 from the earlier run" in sennet(*run, cwd="copy").stderr
    assert read_records(Path("copy/out.jsonl"))[0]["detections"][0]["label"] == "green"
    assert names_in("copy/crops") == {"green/a_0.jpg", "red/b_0.jpg"}


def test_a_listed_image_that_is_out_of_reach_keeps_its_record(sennet, detector):
    run = [detector, save_picture(Path("a.png")), "-o", "out.jsonl", "--resume"]
    sennet(*run)
    Path("a.png").unlink()
    sennet(*run)
    sennet(*run, "--overwrite", status=4)


def test_another_stream_of_frames_is_refused(sennet, detector):
    red, green = (
        save_picture(Path("f"), colour, kind="PPM").read_bytes() for colour in (RED, GREEN)
    )
    run = [detector, "-", "-o", "out.jsonl", "--draw", "marked", "--resume"]
    sennet(*run, stdin=red + red + green[:99], status=4)
    assert "frame 1 has changed" in sennet(*run, stdin=red + green, status=2).stderr
    assert "frame 1 is missing" in sennet(*run, stdin=red, status=2).stderr
    assert "2 from the earlier run" in sennet(*run, stdin=red + red + green).stderr
    assert len(names_in("marked")) == 3


def test_settings_that_the_command_does_not_give_are_those_that_the_run_began_with(
    sennet, detector
):
    shutil.copy(detector, "model.onnx")
    recipe = Path("model.sennet.json")
    run = ["model.onnx", "in", "-o", "out.jsonl", "--resume"]
    save_picture(Path("in/a.png"), (255, 128, 0))
    sennet(*run, "--conf", 0.9)
    save_picture(Path("in/b.png"), (255, 128, 0))
    assert "began with (--conf: 0.9, not 0.25)" in sennet(*run, "-q").stderr
    assert [len(record["detections"]) for record in read_records(Path("out.jsonl"))] == [1, 1]

    recipe.write_text(json.dumps({"sennet_recipe": 1, "conf": 0.3}))
    assert "(--conf: 0.9, not 0.3)" in sennet(*run, status=2).stderr
    recipe.unlink()
    sennet(*run, "--overwrite")
    assert [len(record["detections"]) for record in read_records(Path("out.jsonl"))] == [2, 2]


# ---- Damage ----

DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 3]),
    "zeros": lambda path: path.write_bytes(path.read_bytes()[:9].ljust(path.stat().st_size, b"\0")),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("results", "name"),
    [
        ("out.csv", "out.csv"),
        ("out.json", "out.json"),
        ("out.jsonl", "out.jsonl"),
        ("out.npy", "out.npy"),
        ("out.npy", "out.files.txt"),
        ("out.csv", "out.csv.sennet-records"),
        ("out.csv", "out.csv.sennet-inputs"),
        ("out.csv", "marked/site1/00001.png"),
        ("out.csv", "crops/green/site0/00000_1.jpg"),
        ("out.csv", "marked/.sennet-files"),
    ],
)
def test_resuming_repairs_damage(sennet, detector, results, name, damage):
    images = [] if results == "out.npy" else ["--draw", "marked", "--crops", "crops"]
    run = [detector, save_folder(Path("in"), 6), "-o", results, *images, "--resume"]

    def outputs():
        return {name: data for name, data in read_tree(Path()).items() if ".sennet" not in name}

    sennet(*run)
    want = outputs()
    DAMAGE[damage](Path(name))
    sennet(*run)
    assert outputs() == want
    assert "6 from the earlier run" in sennet(*run).stderr


def test_a_changed_digit_in_the_side_file_is_repaired(sennet, detector):
    run = [detector, save_folder(Path("in"), 3), "-o", "out.csv", "--resume"]
    sennet(*run)
    want, records = Path("out.csv").read_text(), Path("out.csv.sennet-records")
    records.write_text(records.read_text().replace('"width":64', '"width":65', 1))
    assert "2 from the earlier run" in sennet(*run).stderr
    assert Path("out.csv").read_text() == want


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_label_that_was_not_synced_is_repaired(sennet, detector, damage):
    save_picture(Path("a.png"), (255, 255, 0))
    run = [detector, "--list", "-", *LABELS]
    with subprocess.Popen(sennet.command(*run), stdin=subprocess.PIPE) as job:
        job.stdin.write(b"a.png\n")
        job.stdin.flush()
        wait_for("labels/a.txt")
        job.kill()
    want = Path("labels/a.txt").read_text()
    DAMAGE[damage](Path("labels/a.txt"))
    sennet(*run, "--resume", stdin="a.png\n")
    assert Path("labels/a.txt").read_text() == want


def test_a_run_that_was_killed_before_its_first_record_leaves_no_files_behind(sennet, detector):
    run = detector, "in", "-o", "found.csv", "--draw", "marked"
    for name in "a", "b":
        save_picture(Path(f"in/{name}.png"))
    sennet(*run)
    state = Path("found.csv.sennet")
    state.write_text(json.dumps(json.loads(state.read_text()) | {"finished": False}))
    Path("found.csv.sennet-records").write_text("")
    Path("found.csv").unlink()
    Path("in/a.png").unlink()
    sennet(*run)
    assert {path.name for path in Path("marked").glob("*.png")} == {"b.png"}
