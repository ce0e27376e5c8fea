"""COCO's names and ids, however a list and a model count the classes."""

import numpy as np
import pytest

from tasks.synthetic import CELLS, constant_model, write_photo

# The ids of the 80 classes, as in COCO's instances_val2017.json.
IDS = [id_ for id_ in range(1, 91) if id_ not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
NAMES = {id_: f"kind {id_}" for id_ in IDS} | {1: "person", 90: "toothbrush"}
FOUND = [1, 13, 88, 90]
LISTS = {
    "80": list(NAMES.values()),
    "81": ["__background__", *NAMES.values()],
    "90": [NAMES.get(id_, "???") for id_ in range(1, 91)],
    "91": [NAMES.get(id_, "N/A") for id_ in range(91)],
    "paper": [NAMES.get(id_, f"unused {id_}") for id_ in range(1, 92)],
    "label map": [f'item {{ id: {id_} display_name: "{name}" }}' for id_, name in NAMES.items()],
}


def outputs_of(family):
    """Objects of the ids FOUND, best first, and the flags that the family needs."""
    centred = np.array([[8.0 + 16 * index, 32, 8, 8] for index in range(4)])
    boxes, scores = np.hstack([centred[:, :2] - 4, centred[:, :2] + 4]), np.linspace(0.9, 0.6, 4)
    ids, indices = np.array(FOUND), np.array([IDS.index(id_) for id_ in FOUND])
    if family in ("detr", "rf-detr"):
        logits = np.full((4, 92 if family == "detr" else 91), -9.0)
        logits[range(4), ids] = [4, 3, 2, 1] if family == "rf-detr" else [0, -1, -2, -3]
        keys = ("pred_boxes", "logits") if family == "detr" else ("dets", "labels")
        return dict(zip(keys, (centred[None] / 64, logits[None]), strict=True)), []
    if family == "yolov8":
        rows = np.zeros((CELLS, 84))
        rows[:4, :4], rows[range(4), 4 + indices] = centred, scores
        return {"output0": rows.T[None]}, []
    if family == "end2end":
        return {"output0": np.column_stack([boxes, scores, indices])[None]}, ["--head", "end2end"]
    if family == "mmdeploy":
        return {"dets": np.column_stack([boxes, scores])[None], "labels": indices[None]}, []
    if family == "yolo-nas":
        parts = {"boxes": boxes[None], "scores": scores[None], "classes": indices[None]}
        return {"num_predictions": np.array([[4]])} | parts, []
    if family == "torchvision":
        return {"boxes": boxes, "labels": ids, "scores": scores}, []
    prefix, first = ("detection_", 0) if family == "tensorflow" else ("TFLite_Detection:", 1)
    parts = {"boxes": boxes, "classes": ids - float(first), "scores": scores}
    return {prefix + name: part[None] for name, part in parts.items()}, []


@pytest.fixture
def run(sennet, tmp_path):
    def run_family(family, *flags):
        outputs, needed = outputs_of(family)
        model = constant_model(tmp_path / "model.onnx", outputs)
        return sennet(model, write_photo(tmp_path / "7.png"), *needed, *flags)

    return run_family


@pytest.mark.parametrize("form", LISTS)
@pytest.mark.parametrize(
    "family",
    [
        "detr",
        "rf-detr",
        "torchvision",
        "tensorflow",
        "tflite",
        "yolov8",
        "end2end",
        "mmdeploy",
        "yolo-nas",
    ],
)
def test_every_list_fits_every_family(run, names, family, form):
    dataset = run(family, names(*LISTS[form]), "--format", "coco-dataset").json()
    assert [item["category_id"] for item in dataset["annotations"]] == FOUND
    categories = {item["id"]: item["name"] for item in dataset["categories"]}
    assert {id_: categories[id_] for id_ in IDS} == NAMES
    (record,) = run(family, names(*LISTS[form]), "--format", "jsonl").records()
    assert [item["label"] for item in record["detections"]] == [NAMES[id_] for id_ in FOUND]


@pytest.mark.parametrize("family", ["detr", "rf-detr", "torchvision", "tensorflow"])
def test_ids_are_kept_without_labels_too(sennet, run, tmp_path, family):
    assert [item["category_id"] for item in run(family, "--format", "coco").json()] == FOUND
    run(family, "-o", tmp_path / "found.jsonl")
    merged = sennet("merge", tmp_path / "found.jsonl", "--format", "coco").json()
    assert [item["category_id"] for item in merged] == FOUND


def lists(*classes):
    boxes = np.tile([8.0, 8, 40, 40], (len(classes), 1))
    return {"boxes": boxes, "labels": np.array(classes), "scores": np.full(len(classes), 0.9)}


@pytest.mark.parametrize("labels", [["cat", "dog"], ["background", "cat", "dog"]])
def test_a_family_that_counts_from_1(sennet, tmp_path, names, labels):
    model = constant_model(tmp_path / "model.onnx", lists(1, 2))
    flags = [names(*labels), "--preset", "torchvision-detection", "--format"]
    run = model, write_photo(tmp_path / "photo.png"), *flags
    (record,) = sennet(*run, "jsonl").records()
    assert [item["label"] for item in record["detections"]] == ["cat", "dog"]
    assert [item["category_id"] for item in sennet(*run, "coco").json()] == [1, 2]
    document = sennet(*run, "megadetector").json()
    found = [item["category"] for item in document["images"][0]["detections"]]
    assert (found, document["detection_categories"]["2"]) == (["1", "2"], "dog")


@pytest.mark.parametrize("head", ["nms", "rtdetr", "rows"])
def test_any_final_classes_may_count_from_1(read, names, head):
    outputs = {"out": [[8, 8, 40, 40, 0.9, 2]]} if head == "rows" else lists(2)
    record = read(outputs, names("cat", "dog"), "--head", head, "--background", "first")
    assert [item["label"] for item in record["detections"]] == ["dog"]


def test_a_class_that_the_labels_cannot_name_is_refused(read, refusal, names):
    assert "--background first" in refusal(lists(1, 2), names("cat", "dog"))
    assert "--background none" in refusal(lists(0), names("cat", "dog"), "--background", "first")
    record = read(lists(1, 88), names(*LISTS["80"]), "--loose-labels")
    assert [item["label"] for item in record["detections"]] == ["kind 2", "88"]


@pytest.mark.parametrize("family", ["torchvision", "tensorflow"])
def test_80_names_that_may_be_cocos_in_translation_are_not_guessed_at(read, refusal, names, family):
    outputs, _ = outputs_of(family)
    translated = {id_: f"Art {id_}" for id_ in IDS}
    assert "a line for each id" in refusal(outputs, names(*translated.values()))
    record = read(outputs, names(*(translated.get(id_, "N/A") for id_ in range(91))))
    assert [item["label"] for item in record["detections"]] == [translated[id_] for id_ in FOUND]
