"""Runs that sennet 0.1 left, which every later release must take up. See version1/make.py."""

import json
import os
import shutil
from pathlib import Path

import pytest

from run.version1.make import FOLDER, RUNS, arguments_of
from support.pictures import read_tree, save_picture


@pytest.fixture(autouse=True)
def old_runs(in_scratch_folder):
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    for path in Path().rglob("*"):
        os.utime(path, (10**9, 10**9))


def results_in(folder):
    """Images are compared by name alone, as their bytes depend on the fonts and the codecs."""
    files = {name: data for name, data in read_tree(Path(folder)).items() if ".sennet" not in name}
    return {name: None if name.endswith((".png", ".jpg")) else data for name, data in files.items()}


@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
@pytest.mark.parametrize("kind", RUNS)
def test_an_unfinished_run_goes_on_with_the_settings_that_it_began_with(sennet, kind, overwrite):
    run = [*arguments_of(kind), "--resume"]
    result = sennet(*run, *overwrite)
    assert "2 from the earlier run" in result.stderr
    assert "the settings that the run began with" in result.stderr
    assert results_in(kind) == results_in(f"unbroken/{kind}")
    assert {path.name for path in Path(kind).rglob(".*") if ".shard" not in path.name} <= {
        ".sennet-files"
    }
    assert "5 from the earlier run" in sennet(*run).stderr
    assert results_in(kind) == results_in(f"unbroken/{kind}")


@pytest.mark.parametrize("kind", RUNS)
def test_a_finished_run_is_merged_and_takes_more_images(sennet, kind):
    shutil.rmtree(kind)
    shutil.copytree(f"unbroken/{kind}", kind)
    merged = sennet("merge", f"{kind}/{RUNS[kind][0]}", "--format", "jsonl").records()
    assert [record["input"] for record in merged] == Path("list.txt").read_text().split()
    assert "5 from the earlier run" in sennet(*arguments_of(kind), "--resume").stderr
    assert results_in(kind) == results_in(f"unbroken/{kind}")

    save_picture(Path("in/0.png"))
    Path("list.txt").write_text("in/0.png\n" + Path("list.txt").read_text())
    assert "6 images" in sennet(*arguments_of(kind), "--resume").stderr


def test_an_unfinished_run_is_merged_only_on_request(sennet):
    assert "unfinished" in sennet("merge", "csv/found.csv", status=1).stderr
    assert len(sennet("merge", "csv/found.csv", "--partial", "--format", "jsonl").records()) == 2


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--conf 0.6", "(--conf: 0.25, not 0.6)"),
        ("--alpha white", "(--alpha: drop, not white)"),
        ("--color-profile apply", "(--color-profile: ignore, not apply)"),
        ("--labels other.txt", "(--labels: 3 with checksum"),
        ("--seed 1", "(--seed: 0, not 1)"),
    ],
)
def test_another_command_is_refused_and_changes_nothing(sennet, options, named):
    Path("other.txt").write_text("red\ngreen\nnavy\n")
    before = read_tree(Path("coco"))
    assert named in sennet(*arguments_of("coco"), "--resume", *options.split(), status=2).stderr
    assert read_tree(Path("coco")) == before


def test_overwriting_takes_todays_settings_and_leaves_nothing_stale(sennet):
    sennet(*arguments_of("jsonl"), "--overwrite", "--classes", "blue")
    # The transparent image is now white.
    assert results_in("jsonl/crops").keys() == {
        "blue/a/2_0.jpg",
        "blue/a/3_0.jpg",
        "blue/b/5_0.jpg",
    }


def test_a_corrected_label_stays_and_an_unsynced_one_is_mended(sennet):
    Path("yolo/labels/1.txt").write_text("2 0.5 0.5 0.1 0.1\n")
    Path("yolo/labels/a/2.txt").write_text("")
    sennet(*arguments_of("yolo"), "--resume")
    want = {**results_in("unbroken/yolo"), "labels/1.txt": b"2 0.5 0.5 0.1 0.1\n"}
    assert results_in("yolo") == want
    assert "was changed" in sennet(*arguments_of("yolo"), "--overwrite", status=2).stderr


def test_an_image_that_is_newer_than_its_record_runs_again(sennet):
    save_picture(Path("in/1.png"), (0, 0, 255), (32, 32))
    assert "1 from the earlier run" in sennet(*arguments_of("jsonl"), "--resume").stderr
    assert {name for name in results_in("jsonl/crops") if "/1_" in name} == {"blue/1_0.jpg"}


def test_merging_replaces_its_labels(sennet):
    merge = ["merge", "unbroken/json/found.json", "--format", "yolo", "-o", "unbroken/yolo/labels"]
    sennet(*merge, "--overwrite")
    assert Path("unbroken/yolo/labels/1.txt").read_text() == ""
    assert not list(Path("unbroken/yolo/labels").glob(".shard*"))


def test_a_resumed_run_looks_only_for_the_kinds_of_file_that_it_began_with(sennet):
    run = ["detector.onnx", "in", "-o", "new.jsonl", "--resume"]
    sennet(*run)
    state = Path("new.jsonl.sennet")
    state.write_text(json.dumps({**json.loads(state.read_text()), "extensions": "png"}))
    save_picture(Path("in/6.bmp"))
    assert "skipped 1 .bmp" in sennet(*run).stderr


def test_side_files_of_a_later_version_are_refused(sennet):
    state = Path("coco/found.json.sennet")
    state.write_text(state.read_text().replace('"version": 1', '"version": 3'))
    assert "newer sennet" in sennet("merge", "coco/found.json", status=3).stderr
    assert "newer sennet" in sennet(*arguments_of("coco"), "--resume", status=3).stderr
