"""No gate passes on nothing: on NaN, zeros, no boxes, other inputs or other names."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from support.gates import PLAIN_PIXELS, checks, write_colour, write_colour_model
from support.models import make_model, node, save_model, write_case
from support.paths import EXAMPLE
from tasks.synthetic import CELLS, constant_model, write_photo

MODEL, SCENES = EXAMPLE / "model.onnx", EXAMPLE / "scenes"
CRITERIA = [
    [],
    ["--atol", "0.1"],
    ["--layers"],
    ["--min", "cosine=0.99"],
    ["--max", "max_abs_error=1"],
    ["--max", "mean_abs_error=1"],
    ["--max", "max_rel_error=1"],
]
HOLLOW = {"nan": [np.nan] * 3, "infinite": [np.inf] * 3, "zeros": [0.0] * 3, "empty": []}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scaling(tmp_path, factors, side_outputs=""):
    """y is x times the factors. "count" is an integer, and "x2" a sound float output."""
    nodes = [node("Mul", "x factors", "y"), node("Size", "x", "count"), node("Add", "x x", "x2")]
    weights = {"factors": np.float32(factors)}
    return save_model(
        make_model(nodes, {"x": [1]}, f"y {side_outputs}", weights), tmp_path / "m.onnx"
    )


@pytest.mark.parametrize("criterion", CRITERIA, ids=" ".join)
@pytest.mark.parametrize("kind", HOLLOW)
def test_diff_needs_numbers(sennet, tmp_path, kind, criterion):
    result = sennet("diff", scaling(tmp_path, HOLLOW[kind], "count"), *criterion, status=1)
    assert "only NaN" in result.stdout or "all 0" in result.stdout
    sennet("diff", scaling(tmp_path, [1, 0, np.nan], "count"), *criterion)


def test_diff_lets_one_output_be_zeros_but_not_nan(sennet, tmp_path):
    sennet("diff", scaling(tmp_path, HOLLOW["zeros"], "x2"))
    sennet("diff", scaling(tmp_path, HOLLOW["nan"], "x2"), status=1)
    sennet("diff", scaling(tmp_path, HOLLOW["nan"], "x2"), "--ignore", "y")


def test_one_model_is_never_held_to_its_own_backend(sennet, tmp_path):
    report = sennet("diff", scaling(tmp_path, [1]), "--backend", "reference", "--format", "json")
    assert report.json()["backend_b"] == "simd"


@pytest.mark.parametrize("kind", HOLLOW)
def test_expect_needs_numbers(sennet, tmp_path, kind):
    run = scaling(tmp_path, HOLLOW[kind], "count"), "--fill", "ones"
    sennet(*run, "-o", "stored.jsonl")
    result = sennet(*run, "--expect", "stored.jsonl", status=1)
    assert "only NaN" in result.stderr or "nothing was compared" in result.stderr


def test_expect_does_not_pass_small_outputs_by_their_size(sennet, tmp_path):
    sennet(scaling(tmp_path, [1e-5]), "--fill", "ones", "-o", "stored.jsonl")
    expect = "--fill", "ones", "--expect", "stored.jsonl"
    sennet(scaling(tmp_path, [1e-5]), *expect)
    sennet(scaling(tmp_path, [-3e-5]), *expect, status=1)
    sennet(scaling(tmp_path, [-3e-5]), *expect, "--atol", "1e-3")


@pytest.mark.parametrize(
    ("kind", "alone", "against_another"), [("nan", 1, 1), ("zeros", 0, 1), ("empty", 0, 1)]
)
def test_check_takes_zeros_only_from_a_cases_own_model(
    sennet, tmp_path, kind, alone, against_another
):
    values = np.float32(HOLLOW[kind])
    model = make_model([node("Identity", "x", "y")], {"x": values}, "y")
    case = write_case(tmp_path / "case", model, {"x": values}, {"y": values})
    sennet("check", case, status=alone)
    sennet("check", case, "--model", case / "model.onnx", status=against_another)


RESULT_CRITERIA = [
    ["--score-tolerance", "0.05"],
    ["--match-iou", "0.5"],
    ["--min", "agreement=0"],
    ["--max", "max_score_error=1"],
]


@pytest.mark.parametrize(
    "criterion", [*RESULT_CRITERIA, ["--min", "box_agreement=0"]], ids=" ".join
)
def test_diff_needs_a_box(sennet, criterion):
    Image.new("RGB", (64, 64), "grey").save("blank.png")
    sennet("diff", MODEL, MODEL, "blank.png", *criterion, status=1)
    sennet("diff", MODEL, MODEL, "blank.png", SCENES / "lake.jpg", *criterion)


def test_expect_needs_a_box(sennet):
    Image.new("RGB", (64, 64), "grey").save("blank.png")
    for inputs, status in (["blank.png"], 1), (["blank.png", SCENES / "lake.jpg"], 0):
        sennet(MODEL, *inputs, "-o", "stored.jsonl", "--overwrite")
        sennet(MODEL, *inputs, "--expect", "stored.jsonl", status=status)


def test_classes_that_all_score_the_same_are_no_answer(sennet, tmp_path):
    model = constant_model(tmp_path / "m.onnx", {"scores": [[1 / 3] * 3]})
    options = "--task", "classify"
    photo = write_colour(tmp_path / "set/0/a.png", "red")
    for criterion in *RESULT_CRITERIA, ["--min", "top1_agreement=1"]:
        sennet("diff", model, model, photo, *options, *criterion, status=1)
    sennet(model, photo, *options, "-o", "stored.jsonl")
    sennet(model, photo, *options, "--expect", "stored.jsonl", status=1)
    for subject in [model, *options], ["stored.jsonl"]:
        assert "the same" in sennet("eval", *subject, "set", "--min", "top1=1", status=1).stdout


def test_no_class_in_common_is_a_score_error(sennet, tmp_path):
    a = constant_model(tmp_path / "a.onnx", {"scores": [[0.7, 0.3, 0, 0]]})
    b = constant_model(tmp_path / "b.onnx", {"scores": [[0, 0, 0.1, 0.9]]})
    options = "--task", "classify", "--top", 2, "--format", "json", "--max", "max_score_error=0.1"
    report = sennet("diff", a, b, write_photo(tmp_path / "a.png"), *options, status=1).json()
    assert report["max_score_error"] == pytest.approx(0.6)


@pytest.mark.parametrize(("column", "status"), [(0, 1), (1, 0)])
def test_text_must_be_read(sennet, tmp_path, column, status):
    steps = np.zeros((1, 6, 3))
    steps[..., column] = 1
    model, photo = (
        constant_model(tmp_path / "m.onnx", {"y": steps}),
        write_photo(tmp_path / "a.png"),
    )
    (tmp_path / "letters.txt").write_text("a\nb\n")
    options = photo, "--task", "text", "--labels", "letters.txt"
    sennet("diff", model, model, *options, "--min", "agreement=1", status=status)
    sennet(model, *options, "-o", "stored.jsonl")
    sennet(model, *options, "--expect", "stored.jsonl", status=status)


@pytest.mark.parametrize("criterion", [[], *RESULT_CRITERIA], ids=" ".join)
def test_diff_needs_the_same_class_names(sennet, tmp_path, criterion):
    a = write_colour_model(tmp_path / "a.onnx")
    b = write_colour_model(tmp_path / "b.onnx", names=["red", "blue", "green"])
    options = write_colour(tmp_path / "a.png", "red"), *PLAIN_PIXELS, "--format", "json", *criterion
    report = sennet("diff", a, b, *options, status=1).json()
    assert [name for name, passed in checks(report).items() if not passed] == ["class names"]
    (tmp_path / "names.txt").write_text("r\ng\nb\n")
    sennet("diff", a, b, *options, "--labels", "names.txt")
    sennet("diff", a, write_colour_model(tmp_path / "bare.onnx", names=None), *options)


def test_eval_needs_the_same_class_names(sennet, tmp_path):
    for colour in "red", "green":
        write_colour(tmp_path / "set" / colour / "a.png", colour)
    options = "set", *PLAIN_PIXELS, "--min", "top1=0.5"
    misnamed = write_colour_model(tmp_path / "a.onnx", names=["red", "lime", "blue"])
    assert "--labels" in sennet("eval", misnamed, *options, status=1).stdout
    sennet("eval", write_colour_model(tmp_path / "b.onnx"), *options)


@pytest.mark.parametrize("options", [["--resume"], ["--retry-failed"], ["--shard", "0/2"]], ids=str)
def test_expect_misses_an_input_in_any_kind_of_run(sennet, tmp_path, options):
    shutil.copytree(SCENES, "photos")
    sennet(MODEL, "photos", "-o", "stored.jsonl")
    sennet(MODEL, "photos", "--expect", "stored.jsonl", "-o", "whole.jsonl", *options)
    (tmp_path / "photos/shore.jpg").unlink()
    result = sennet(
        MODEL, "photos", "--expect", "stored.jsonl", "-o", "part.jsonl", *options, status=1
    )
    assert "shore.jpg: it has a stored result" in result.stderr


def test_results_are_not_compared_with_themselves(sennet):
    sennet(MODEL, SCENES, "-o", "stored.jsonl")
    again = "-o", "stored.jsonl", "--resume", "--expect", "stored.jsonl"
    assert "with itself" in sennet(MODEL, SCENES, *again, status=2).stderr


def test_a_closed_pipe_is_no_pass(sennet):
    sennet(MODEL, SCENES, "-o", "stored.jsonl")
    reading, writing = os.pipe()
    os.close(reading)
    command = sennet.command(MODEL, SCENES, "--expect", "stored.jsonl")
    run = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writing)
    assert run.returncode == 1
    assert "closed before" in run.stderr


def test_a_resumed_run_compares_the_earlier_results_too(sennet):
    sennet(MODEL, SCENES, "-o", "stored.jsonl")
    sennet(MODEL, SCENES, "-o", "found.jsonl")
    result = sennet(MODEL, SCENES, "-o", "found.jsonl", "--resume", "--expect", "stored.jsonl")
    assert "3 passed, 0 failed" in result.stderr


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("old/1 old/sub/1", "new/1 new/sub/1", 0),
        ("p/1 p/p/1", "p/1 p/p/1", 0),
        ("old/cat/1 old/dog/1", "far/away/cat/1 far/away/dog/1", 0),
        ("a/1 b/2", "x/1 y/2", 0),
        ("a/1", "a/1 b/1", 1),
        ("old/cat/1 old/dog/1", "new/bird/1 new/fish/1", 1),
        ("a/11", "a/1", 1),
    ],
)
def test_each_stored_result_serves_its_own_input(sennet, tmp_path, before, after, status):
    model = write_colour_model(tmp_path / "m.onnx")
    old, new = (
        [
            write_colour(tmp_path / f"{name}.png", "red").relative_to(tmp_path)
            for name in names.split()
        ]
        for names in (before, after)
    )
    sennet(model, *old, *PLAIN_PIXELS, "-o", "stored.jsonl")
    sennet(model, *new, *PLAIN_PIXELS, "--expect", "stored.jsonl", status=status)


def test_an_image_of_another_size_is_another_input(sennet, tmp_path):
    run = write_colour_model(tmp_path / "m.onnx"), write_colour(tmp_path / "a.png", "red")
    sennet(*run, *PLAIN_PIXELS, "-o", "stored.jsonl")
    Image.open("a.png").resize((80, 60)).save("a.png")
    result = sennet(*run, *PLAIN_PIXELS, "--expect", "stored.jsonl", status=1)
    assert "80x60, want 40x30" in result.stderr


def pose_model(path, x=30, score=1):
    rows = np.zeros((CELLS, 8))
    rows[0] = 32, 32, 30, 20, 0.9, x, 30, score
    metadata = {"task": "pose", "names": "['a']", "kpt_shape": "[1, 3]"}
    return constant_model(path, {"output0": rows.T[None]}, metadata=metadata)


@pytest.mark.parametrize(("score", "agreement"), [(1, 0), (0.1, 1)])
def test_agreement_counts_the_keypoints_that_are_seen(sennet, tmp_path, score, agreement):
    models = pose_model(tmp_path / "a.onnx", 30, score), pose_model(tmp_path / "b.onnx", 45, score)
    options = write_photo(tmp_path / "a.png"), "--format", "json", "--min", "agreement=0"
    assert sennet("diff", *models, *options).json()["box_agreement"] == agreement


def test_stored_boxes_do_not_vouch_for_keypoints(sennet, tmp_path):
    run = pose_model(tmp_path / "m.onnx"), write_photo(tmp_path / "a.png")
    record = sennet(*run, "--format", "jsonl").json()
    del record["detections"][0]["keypoints"]
    (tmp_path / "stored.jsonl").write_text(json.dumps(record))
    assert "1 keypoints, want 0" in sennet(*run, "--expect", "stored.jsonl", status=1).stderr


@pytest.mark.parametrize("subject", ["m.onnx", "found.jsonl", "found.json"])
def test_a_pose_model_is_scored_on_what_the_labels_hold(sennet, tmp_path, subject):
    (tmp_path / "set/images").mkdir(parents=True)
    (tmp_path / "set/labels").mkdir()
    run = pose_model(tmp_path / "m.onnx"), write_photo(tmp_path / "set/images/a.png")
    (tmp_path / "set/labels/a.txt").write_text("0 0.5 0.5 0.5 0.5\n")
    sennet(*run, "-o", "found.jsonl")
    sennet(*run, "-o", "found.json", "--format", "coco")
    assert "keypoints are not scored" in sennet("eval", subject, "set", "--min", "map=0").stderr
    sennet("eval", subject, "set", "--min", "keypoint_map=0", status=2)

    record = json.loads((tmp_path / "found.jsonl").read_text())
    x, y, _ = record["detections"][0]["keypoints"][0]
    (tmp_path / "set/data.yaml").write_text("val: images\nnames: [a]\nkpt_shape: [1, 3]\n")
    for shift, want in (0, 1), (0.4, 0):
        point = f"{x / record['width'] + shift} {y / record['height']} 2"
        (tmp_path / "set/labels/a.txt").write_text(f"0 0.5 0.5 0.1 0.1 {point}\n")
        assert sennet("eval", subject, "set", "--format", "json").json()["keypoint_map"] == want


def test_marks_need_a_stored_result_for_every_image(sennet, tmp_path):
    photos = [write_colour(tmp_path / f"set/red/{name}.png", "red") for name in "ab"]
    sennet(write_colour_model(tmp_path / "m.onnx"), photos[0], *PLAIN_PIXELS, "-o", "found.jsonl")
    result = sennet("eval", "found.jsonl", "set", "--min", "top1=0.5", status=1)
    assert "no result for 1 of the 2" in result.stdout


def test_marks_need_a_detection(sennet, tmp_path):
    (tmp_path / "set/labels").mkdir(parents=True)
    write_colour(tmp_path / "set/images/a.png", "red")
    (tmp_path / "set/labels/a.txt").write_text("0 0.5 0.5 0.5 0.5\n")
    result = sennet("eval", MODEL, "set", "--conf", 1, "--min", "map=0", status=1)
    assert "nothing was found" in result.stdout


def test_check_needs_a_number_in_each_output_of_another_model(sennet, tmp_path):
    values = {"x": np.float32([1, 2]), "y": np.float32([np.nan, np.nan])}
    model = make_model([node("Identity", "x", "a"), node("Identity", "y", "b")], values, "a b")
    case = write_case(tmp_path / "case", model, values)
    command = "check", case, "--model", case / "model.onnx"
    assert '"b" is all NaN' in sennet(*command, status=1).stdout
    sennet(*command, "--ignore", "b")
