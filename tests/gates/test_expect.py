"""`sennet run --expect`: final results against stored ones."""

import copy
import json
import shutil

import numpy as np
import pytest

from support.gates import PLAIN_PIXELS, write_colour, write_colour_model
from support.paths import EXAMPLE
from tasks.synthetic import CELLS, SIDE, constant_model, write_photo

MODEL, SCENES = EXAMPLE / "model.onnx", EXAMPLE / "scenes"


@pytest.fixture(scope="module")
def records(sennet):
    return sennet("run", MODEL, SCENES, "--format", "jsonl").records()


def store(folder, records):
    (folder / "expected.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    return "--expect", folder / "expected.jsonl"


def test_the_same_results_pass_after_the_pictures_have_moved(sennet, records, tmp_path):
    moved = shutil.copytree(SCENES, tmp_path / "moved")
    assert "3 passed, 0 failed" in sennet("run", MODEL, moved, *store(tmp_path, records)).stderr


def shift(found, pixels):
    found["box"] = [value + pixels for value in found["box"]]


def add_box(boxes, score):
    boxes.append({**boxes[0], "box": [0, 0, 9, 9], "score": score})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda boxes: shift(boxes[0], 1), None),
        (lambda boxes: shift(boxes[0], 20), "is missing"),
        (lambda boxes: boxes[0].update(score=boxes[0]["score"] - 0.01), None),
        (lambda boxes: boxes[0].update(score=boxes[0]["score"] - 0.05), "scores"),
        (lambda boxes: boxes[0].update(label="kite"), 'want "kite"'),
        (lambda boxes: boxes.pop(0), "is new"),
        (lambda boxes: add_box(boxes, 0.26), None),
        (lambda boxes: add_box(boxes, 0.3), "is missing"),
    ],
)
def test_boxes_are_held_to_the_tolerances(sennet, records, tmp_path, change, message):
    first = copy.deepcopy(records[0])
    change(first["detections"])
    arguments = "run", MODEL, first["input"], *store(tmp_path, [first])
    result = sennet(*arguments, status=1 if message else 0)
    assert (message or "1 passed") in result.stderr


def test_both_sides_must_have_the_same_inputs(sennet, records, tmp_path):
    result = sennet("run", MODEL, SCENES, *store(tmp_path, records[:2]), status=1)
    assert "no stored result" in result.stderr
    result = sennet("run", MODEL, records[0]["input"], *store(tmp_path, records), status=1)
    assert "1 passed, 2 failed" in result.stderr


@pytest.mark.parametrize(
    ("gains", "tolerance", "message"),
    [
        ((10, 10, 10.1), "0.02", "1 passed"),
        ((10, 10, 3), "0.02", '"blue" scores'),
        ((10, 10, 3), "0.5", "1 passed"),
        ((10, 9, 0), "1", 'the best class is "red"'),
    ],
)
def test_classes_are_held_to_the_tolerance(sennet, tmp_path, gains, tolerance, message):
    arguments = write_colour(tmp_path / "blue.png", "blue"), *PLAIN_PIXELS, "--format", "jsonl"
    stored = sennet("run", write_colour_model(tmp_path / "a.onnx"), *arguments).records()
    changed = write_colour_model(tmp_path / "b.onnx", gains=gains)
    options = *store(tmp_path, stored), "--score-tolerance", tolerance
    result = sennet("run", changed, *arguments, *options, status=int(message != "1 passed"))
    assert message in result.stderr


@pytest.fixture
def verdict(sennet, tmp_path):
    """What is said of a model with the outputs `got`, where one with `want` made the records."""

    def judge(want, got, *flags, **model):
        run = write_photo(tmp_path / "photo.png"), "--format", "jsonl", *flags
        stored = sennet(constant_model(tmp_path / "a.onnx", want, **model), *run).records()
        changed = constant_model(tmp_path / "b.onnx", got, **model)
        result = sennet(changed, *run, *store(tmp_path, stored), status=None)
        assert result.status == (0 if "1 passed" in result.stderr else 1)
        return result.stderr

    return judge


def one_candidate(*columns):
    rows = np.zeros((CELLS, len(columns)))
    rows[0] = columns
    return {"output0": rows.T[None]}


@pytest.mark.parametrize(
    ("width", "height", "angle", "message"),
    [(4, 30, 0.5 + np.pi / 2, "1 passed"), (30, 4, -0.5, "is rotated differently")],
)
def test_rotated_boxes_must_have_the_same_corners(verdict, width, height, angle, message):
    want, got = (
        one_candidate(32, 32, 30, 4, 0.9, 0.5),
        one_candidate(32, 32, width, height, 0.9, angle),
    )
    assert message in verdict(want, got, "--task", "obb")


@pytest.mark.parametrize(("x", "message"), [(30.1, "1 passed"), (40, "keypoint 0 of")])
def test_keypoints_must_stay_in_place(verdict, x, message):
    want, got = (one_candidate(32, 32, 30, 20, 0.9, across, 30, 1) for across in (30, x))
    metadata = {"task": "pose", "names": "['a']", "kpt_shape": "[1, 3]"}
    assert message in verdict(want, got, metadata=metadata)


@pytest.mark.parametrize(("bottom", "message"), [(47, "1 passed"), (32, "has another mask")])
def test_masks_must_overlap(verdict, bottom, message):
    def masked_down_to(row):
        masks = np.zeros((1, 1, SIDE, SIDE))
        masks[..., 16:row, 8:40] = 1
        return {"boxes": [[8.0, 16, 40, 48]], "labels": [1], "scores": [0.9], "masks": masks}

    assert message in verdict(masked_down_to(48), masked_down_to(bottom), shape=(3, SIDE, SIDE))


@pytest.mark.parametrize(
    ("got", "message"),
    [
        ({"y": [[1.0, 2.000001]]}, "1 passed"),
        ({"y": [[1.0, 2.5]]}, "worst at [0,1]: got 2.5, want 2"),
        ({"z": [[1.0, 2.0]]}, 'output "y" is missing'),
    ],
)
def test_raw_outputs_are_compared_by_name(verdict, got, message):
    assert message in verdict({"y": [[1.0, 2.0]]}, got, "--task", "raw")
