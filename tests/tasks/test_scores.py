"""Scores: activated once, never NaN, and cut where the family or the user says."""

import json

import numpy as np
import pytest

from support.models import make_model, node, save_model
from tasks.synthetic import CELLS, SIDE, constant_model, predict, sigmoid, softmax, write_photo

LOGITS = np.array([[3, -4, 2, -5, 0.5]], "f")
BOXES = np.tile([8.0, 24, 40, 40], (1, 3, 1))


def one_nan(shape, where):
    values = np.zeros(shape)
    values[where] = np.nan
    return values


def levels(columns, where=None):
    """An output for each stride."""
    parts = [np.zeros((1, cells, columns)) for cells in (64, 16, 4)]
    if where:
        parts[1][where] = np.nan
    return parts


# The outputs of each head, in which one score is NaN.
NAN_SCORES = {
    "classify": [one_nan((1, 5), (0, 3))],
    "yolov5": [one_nan((1, 3 * CELLS, 8), (0, 200, 6))],
    "yolov8": [one_nan((1, 7, CELLS), (0, 6, 83))],
    "end2end": [one_nan((1, 30, 6), (0, 29, 4))],
    "yolox": [one_nan((1, CELLS, 8), (0, 5, 4))],
    "yolov7-nms": [one_nan((3, 7), (1, 6))],
    "paddle": [one_nan((3, 6), (1, 1))],
    "rows": [one_nan((3, 6), (1, 4))],
    "boxes-scores": [BOXES, one_nan((1, 3, 2), (0, 1, 1))],
    "rtdetr": [BOXES / SIDE, one_nan((1, 3, 2), (0, 1, 1))],
    "detr": [BOXES / SIDE, one_nan((1, 3, 2), (0, 1, 1))],
    "nms": [BOXES, one_nan((1, 3), (0, 2)), np.ones((1, 3), np.int64)],
    "nanodet": [*levels(3, (0, 2, 1)), *levels(32)],
    "fastestdet": [one_nan((1, 8, 4, 4), (0, 0, 1, 1))],
    "yunet": [*levels(1), *levels(1, (0, 2, 0)), *levels(4), *levels(10)],
    "blazeface": [one_nan((1, 2, 16), (0, 1, 0))],
    "semantic": [one_nan((1, 3, 8, 8), (0, 2, 7, 7))],
    "picture": [one_nan((1, 3, 8, 8), (0, 2, 7, 7))],
    "matte": [one_nan((1, 1, 8, 8), (0, 0, 7, 7))],
    "depth": [one_nan((1, 8, 8), (0, 7, 7))],
    "ctc": [one_nan((1, 8, 3), (0, 7, 1))],
    "landmarks": [one_nan((1, 5, 2), (0, 4, 1))],
    "heatmaps": [one_nan((1, 3, 8, 8), (0, 2, 7, 7))],
    "simcc": [one_nan((1, 3, 2 * SIDE), (0, 2, 9)), np.zeros((1, 3, 2 * SIDE))],
    "embedding": [one_nan((1, 16), (0, 9))],
    "db": [one_nan((1, 1, SIDE, SIDE), (0, 0, 7, 7))],
}


def test_the_cases_of_nan_cover_every_head(sennet, example):
    message = sennet("info", example / "model.onnx", "--head", "?", status=2).stderr
    heads = set(message.split("one of ")[1].split(", not")[0].split(", "))
    # SAM's scores come from a second model, so its case is in tests/run/test_prompts.py.
    assert heads == {*NAN_SCORES, "sam"}


@pytest.mark.parametrize("head", NAN_SCORES)
def test_one_nan_fails_the_image(refusal, tmp_path, names, head):
    outputs = {f"out{index}": array for index, array in enumerate(NAN_SCORES[head])}
    flags = ["--head", head, "-o", tmp_path / "out.png", *[names("a", "b")] * (head == "ctc")]
    assert "NaN in" in refusal(outputs, *flags, status=3)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_broken_box_counts_only_with_a_good_score(read, refusal, value):
    rows = np.zeros((CELLS, 7))
    rows[:2] = [[value, 32, 9, 9, 0.1, 0, 0], [9, 32, 9, 9, 0, 1, 0]]
    assert [item["class"] for item in read({"output0": rows.T[None]})["detections"]] == [1]
    assert "box" in refusal({"output0": rows.T[None]}, "--conf", "0.05", status=3)


@pytest.fixture
def run_graph(sennet, tmp_path):
    def run(nodes, outputs, weights, *flags, status=0):
        model = make_model(nodes, {"x": (1, 3, SIDE, SIDE)}, outputs, weights)
        files = save_model(model, tmp_path / "model.onnx"), write_photo(tmp_path / "photo.png")
        return sennet(*files, "--format", "jsonl", *flags, status=status)

    return run


def class_scores(record):
    return [item["score"] for item in sorted(record["classes"], key=lambda item: item["class"])]


@pytest.mark.parametrize("after", ["Identity", "Clip", "Concat"])
@pytest.mark.parametrize(("operator", "function"), [("Sigmoid", sigmoid), ("Softmax", softmax)])
def test_a_graphs_own_activation_is_not_applied_again(run_graph, operator, function, after):
    attributes = {"axis": 1} if after == "Concat" else {}
    graph = [node(operator, "z", "p"), node(after, "p", "y", **attributes)], "y", {"z": LOGITS}
    name, other = operator.lower(), "softmax" if operator == "Sigmoid" else "sigmoid"
    for flags, want in [
        ([], function(LOGITS)),
        (["--activation", name], function(LOGITS)),
        (["--activation", name, "--force-activation"], function(function(LOGITS))),
    ]:
        (record,) = run_graph(*graph, *flags).records()
        np.testing.assert_allclose(class_scores(record), want[0], atol=1e-5)
    assert f"ends in a {name}" in run_graph(*graph, "--activation", other, status=2).stderr


def test_a_side_file_does_not_activate_twice(run_graph, tmp_path):
    config = {"architectures": ["ViTForImageClassification"]}
    config["problem_type"] = "multi_label_classification"
    (tmp_path / "config.json").write_text(json.dumps(config))
    (record,) = run_graph([node("Sigmoid", "z", "logits")], "logits", {"z": LOGITS}).records()
    np.testing.assert_allclose(class_scores(record), sigmoid(LOGITS)[0], atol=1e-5)


@pytest.mark.parametrize(
    ("head", "operator", "function"), [("detr", "Softmax", softmax), ("rtdetr", "Sigmoid", sigmoid)]
)
def test_queries_that_are_activated_in_the_graph(run_graph, head, operator, function):
    logits = np.array([[[4, -4, -3]]], "f")
    weights = {"z": logits, "b": np.array([[[0.5, 0.5, 0.2, 0.2]]], "f")}
    nodes = [node(operator, "z", "scores"), node("Identity", "b", "boxes")]
    (record,) = run_graph(nodes, "scores boxes", weights, "--head", head).records()
    (found,) = record["detections"]
    assert found["score"] == pytest.approx(function(logits).max(), abs=1e-5)


def test_a_detectors_probabilities_are_not_activated_again(read):
    rows = np.zeros((CELLS, 7))
    rows[0] = [32, 32, 9, 9, 0, 0.9, 0]
    (found,) = read({"output0": rows.T[None]}, "--activation", "sigmoid")["detections"]
    assert found["score"] == 0.9
    rows[:, 4:] = np.where(rows[:, 4:] > 0, 2, -9)
    (found,) = read({"output0": rows.T[None]}, "--activation", "sigmoid")["detections"]
    assert found["score"] == pytest.approx(sigmoid(2), abs=1e-5)


@pytest.mark.parametrize("labels", [["no", "yes"], ["background", "yes"], ["name", "no", "yes"]])
@pytest.mark.parametrize("logit", [-2.0, 3.0])
def test_one_score_for_two_classes(read, names, logit, labels):
    record = read({"out": [[logit]]}, names(*labels), "--task", "classify")
    got = {item["label"]: item["score"] for item in record["classes"]}
    assert got == pytest.approx({labels[-2]: sigmoid(-logit), "yes": sigmoid(logit)}, abs=1e-5)
    assert record["classes"][0]["class"] == (logit > 0)


def test_one_score_for_one_class_or_no_probability(read, refusal, names):
    for labels, flag in (["cat"], "--task=classify"), (["cat", "dog"], "--loose-labels"):
        (only,) = read({"out": [[-2.0]]}, names(*labels), flag)["classes"]
        assert (only["label"], only["score"]) == ("cat", pytest.approx(sigmoid(-2), abs=1e-5))
    assert "probability" in refusal({"out": [[7.0]]}, names("a", "b"), "--activation", "none")


def test_conf_filters_classes_and_text(read, names):
    for conf, want in (0.2, [0, 2]), (0.5, [0]), (0.9, []):
        assert [item["class"] for item in read({"y": LOGITS}, "--conf", conf)["classes"]] == want
    assert len(read({"y": LOGITS}, "--activation", "none")["classes"]) == 5
    line = {"y": [[[0.2, 0.6, 0.2]]]}, "--head", "ctc", names("a", "b")
    assert [read(*line, "--conf", conf)["text"] for conf in (0.5, 0.7)] == ["a", ""]


def test_a_classifiers_background_is_no_class(read, names):
    record = read({"y": LOGITS}, names("a", "b", "c", "d"), "--background", "first")
    assert [item["label"] for item in record["classes"]] == ["b", "d", "a", "c"]
    assert record["classes"][0]["score"] == pytest.approx(softmax(LOGITS)[0, 2], abs=1e-5)


def test_an_auxiliary_classifier_is_passed_over(read):
    assert read({"aux_logits": -LOGITS, "logits": LOGITS})["classes"][0]["class"] == 0


def scored(preset, scores):
    """The outputs of the family, for objects side by side with these scores."""
    count = len(scores)
    centred = np.array([[8.0 + 16 * index, 32, 8, 8] for index in range(count)])
    boxes = np.hstack([centred[:, :2] - 4, centred[:, :2] + 4])
    column, ones = np.array(scores)[:, None], np.ones((count, 1))
    logits = np.log(column / (1 - column))
    if preset == "megadetector":
        return {"out": np.hstack([centred, column, ones])[None]}
    if preset in ("yolox", "nanodet"):
        rows = np.zeros((CELLS, 6 if preset == "yolox" else 33))
        rows[: 8 * count : 8, 4 if preset == "yolox" else 0] = scores
        rows[:, 5 if preset == "yolox" else 1 :: 8] = 1 if preset == "yolox" else 20
        return {"out": rows[None]}
    if preset in ("rtdetr", "rf-detr", "detr"):
        spare = [0 * logits] * (preset == "detr")
        return {"logits": np.hstack([logits, *spare])[None], "boxes": centred[None] / SIDE}
    if preset == "ultraface":
        return {"scores": np.hstack([1 - column, column])[None], "boxes": boxes[None] / SIDE}
    return {"boxes": boxes[None], "scores": column.T, "labels": ones.T.astype(np.int64)}


@pytest.mark.parametrize(
    ("preset", "threshold"),
    [
        ("megadetector", 0.005),
        ("yolox", 0.3),
        ("nanodet", 0.35),
        ("rtdetr", 0.4),
        ("rf-detr", 0.5),
        ("detr", 0.5),
        ("torchvision-detection", 0.05),
        ("tensorflow-detection", 0.5),
        ("mmdetection", 0.3),
        ("ultraface", 0.7),
    ],
)
def test_a_preset_has_its_familys_threshold_but_not_in_eval(sennet, tmp_path, preset, threshold):
    model = constant_model(tmp_path / "m.onnx", scored(preset, [1.1 * threshold, 0.9 * threshold]))
    for folder in "images", "labels":
        (tmp_path / "set" / folder).mkdir(parents=True)
    photo = write_photo(tmp_path / "set/images/a.png", (SIDE, SIDE))
    (tmp_path / "set/labels/a.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    recipe = tmp_path / "saved.json"
    sennet("info", model, "--preset", preset, "--save-recipe", recipe)
    for flags in ["--preset", preset], ["--recipe", recipe]:
        assert len(predict(sennet, model, photo, *flags)["detections"]) == 1
        report = sennet("eval", model, tmp_path / "set", *flags, "--format", "json").json()
        assert report["conf"] == pytest.approx(0.001)


# Ways to combine the probabilities p and q, and what they give.
COMBINATIONS = {
    "mean": ([node("Add", "p q", "s"), node("Div", "s two", "y")], lambda p, q: (p + q) / 2),
    "halved sum": ([node("Sum", "p q", "s"), node("Mul", "s half", "y")], lambda p, q: (p + q) / 2),
    "larger": ([node("Max", "p q", "y")], np.maximum),
    "geometric": ([node("Mul", "p q", "s"), node("Sqrt", "s", "y")], lambda p, q: (p * q) ** 0.5),
}


@pytest.mark.parametrize("flags", [[], ["--activation", "sigmoid"]], ids=str)
@pytest.mark.parametrize("kind", COMBINATIONS)
def test_an_ensembles_probabilities_are_not_activated_again(run_graph, kind, flags):
    nodes, combine = COMBINATIONS[kind]
    weights = {"a": LOGITS, "b": LOGITS / 2, "two": np.float32(2), "half": np.float32(0.5)}
    nodes = [node("Sigmoid", "a", "p"), node("Sigmoid", "b", "q"), *nodes]
    (record,) = run_graph(nodes, "y", weights, "--task", "classify", *flags).records()
    want = combine(sigmoid(LOGITS), sigmoid(LOGITS / 2))
    np.testing.assert_allclose(class_scores(record), want[0], atol=1e-5)
    flags = "--task", "classify", "--force-activation", *flags
    (record,) = run_graph(nodes, "y", weights, *flags).records()
    again = sigmoid if "sigmoid" in flags else softmax
    np.testing.assert_allclose(class_scores(record), again(want)[0], atol=1e-5)


def test_logits_that_end_in_a_gate_get_their_softmax(run_graph):
    nodes = [node("Sigmoid", "z", "gate"), node("Neg", "z", "n"), node("Mul", "n gate", "y")]
    (record,) = run_graph(nodes, "y", {"z": LOGITS}).records()
    want = softmax(-LOGITS * sigmoid(LOGITS))
    np.testing.assert_allclose(class_scores(record), want[0], atol=1e-5)


def test_a_detectors_logits_are_noticed_where_none_is_above_1(read, refusal):
    rows = np.tile([32.0, 32, 9, 9, -6, -6, -6], (CELLS, 1))
    rows[9, 5] = 0.1
    assert "--activation sigmoid" in refusal({"output0": rows.T[None]})
    (found,) = read({"output0": rows.T[None]}, "--activation", "sigmoid")["detections"]
    assert found["score"] == pytest.approx(sigmoid(0.1), abs=1e-5)


@pytest.mark.parametrize("side", ["first", "last"])
@pytest.mark.parametrize("operator", ["Softmax", "Identity"])
def test_a_background_is_not_found_everywhere(run_graph, side, operator):
    logits = np.tile(np.float32([6, -1, -2]), (1, CELLS, 1))
    logits[0, 7] = [-1, 4, -2]
    logits = logits if side == "first" else np.roll(logits, -1, axis=2)
    weights = {"z": logits, "b": np.tile(np.float32([8, 24, 40, 40]), (1, CELLS, 1))}
    graph = [node(operator, "z", "scores"), node("Identity", "b", "boxes")], "boxes scores", weights
    if (side, operator) != ("first", "Softmax"):
        assert f"give --background {side}" in run_graph(*graph, status=2).stderr
    (found,) = run_graph(*graph, "--background", side).records()[0]["detections"]
    assert (found["class"], found["score"]) == (0, pytest.approx(softmax(logits)[0, 7].max(), 1e-4))


def test_the_scores_are_told_from_a_classifiers_other_outputs(read, names):
    others = np.linspace(-1, 1, 16)[None]
    for outputs, flag in [
        ({"features": others, "y": LOGITS}, "--task=classify"),
        ({"x": others, "y": LOGITS}, names(*"abcde")),
        ({"age_logits": others, "kind_logits": LOGITS}, names(*"abcde")),
        ({"aux": -LOGITS, "y": LOGITS}, names(*"abcde")),
    ]:
        np.testing.assert_allclose(class_scores(read(outputs, flag)), softmax(LOGITS)[0], atol=1e-5)


NEGATED = [node("Neg", "z", "n"), node("Exp", "n", "e"), node("Add", "one e", "d")]
SUMMED = [node("Exp", "z", "e"), node("ReduceSum", "e", "d")]
SPELLED_OUT = {
    "1 / (1 + exp)": ([*NEGATED, node("Div", "one d", "y")], sigmoid),
    "reciprocal": ([*NEGATED, node("Reciprocal", "d", "y")], sigmoid),
    "exp / sum": ([*SUMMED, node("Div", "e d", "y")], softmax),
    "exp * 1 / sum": ([*SUMMED, node("Reciprocal", "d", "r"), node("Mul", "r e", "y")], softmax),
    "exp of log": ([node("LogSoftmax", "z", "l"), node("Exp", "l", "y")], softmax),
    "a swish is none": ([*NEGATED, node("Div", "n d", "y")], lambda z: softmax(-z * sigmoid(z))),
}


@pytest.mark.parametrize("kind", SPELLED_OUT)
def test_an_activation_spelled_with_exp_is_not_applied_again(run_graph, kind):
    nodes, function = SPELLED_OUT[kind]
    weights = {"z": LOGITS, "one": np.float32(1)}
    (record,) = run_graph(nodes, "y", weights, "--task", "classify").records()
    np.testing.assert_allclose(class_scores(record), function(LOGITS)[0], atol=1e-5)
