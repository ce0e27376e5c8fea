"""Result files, as the tools that read them see them."""

import csv
import io
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from support.pictures import read_tree, save_detector, save_picture


@pytest.fixture
def folder():
    save_picture(Path("in/a/red.png"), (255, 0, 0))
    save_picture(Path("in/b/black.png"), (0, 0, 0))
    Path("in/b/broken.png").write_bytes(b"")
    return "in"


def save_records(*detections, size=(40, 30)):
    base = {"class": 1, "label": "thing", "score": 0.5, "box": [4, 3, 24, 18]}
    record = {"input": "a.jpg", "width": size[0], "height": size[1]}
    record["detections"] = [{**base, **each} for each in detections]
    Path("saved.jsonl").write_text(json.dumps(record) + "\n")
    return record


def test_csv_tells_empty_pictures_from_broken_ones(sennet, detector, folder):
    text = sennet(detector, folder, "--format", "csv", status=4).stdout
    red, black, broken = csv.DictReader(io.StringIO(text), strict=True)
    assert [red[key] for key in ("label", "x1", "y2", "error")] == ["red", "4", "26", ""]
    assert (black["width"], black["label"], black["error"]) == ("64", "", "")
    assert "empty" in broken["error"]


def test_csv_has_a_row_for_each_class(sennet, classifier, folder):
    text = sennet(classifier, "in/a", "--format", "csv", "--top", 2).stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["rank"] for row in rows] == ["1", "2"]
    assert float(rows[0]["score"]) == pytest.approx(np.e / (np.e + 2), abs=1e-5)


def test_users_text_stays_text(sennet):
    labels = ["=cmd()", 'a,"b";\nc', "\x1b[31m<b>"]
    model = save_detector(Path("model.onnx"), labels)
    save_picture(Path("@a.png"), (255, 200, 150))
    rows = list(csv.DictReader(io.StringIO(sennet(model, "@a.png", "--format", "csv").stdout)))
    assert [row["label"] for row in rows] == ["'=cmd()", *labels[1:]]
    assert rows[0]["input"] == "'@a.png"
    (record,) = sennet(model, "@a.png", "--format", "json").json()
    assert [each["label"] for each in record["detections"]] == labels
    assert "\x1b" not in sennet(model, "@a.png").stdout


def test_pycocotools_scores_the_results_against_the_dataset(sennet, detector, photos):
    for kind in "coco", "coco-dataset":
        sennet(detector, photos, "--format", kind, "-o", f"{kind}.json", status=4)
    dataset = COCO("coco-dataset.json")
    assert sorted(dataset.imgs) == [number for number in range(20) if number != 7]
    assert dataset.imgs[4]["file_name"] == "site1/00004.png"
    assert {key: each["name"] for key, each in dataset.cats.items()} == {
        1: "red",
        2: "green",
        3: "blue",
    }
    assert next(a for a in dataset.anns.values() if a["category_id"] == 1)["bbox"] == [4, 6, 24, 20]
    evaluation = COCOeval(dataset, dataset.loadRes("coco.json"), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)


def test_coco_ids_stay_distinct_when_names_clash(sennet, detector):
    for name in "a/1.png", "b/01.png":
        save_picture(Path("in", name))
    assert [each["image_id"] for each in sennet(detector, "in", "--format", "coco").json()] == [
        1,
        2,
    ]


def test_megadetector(sennet, detector, folder):
    document = sennet(detector, folder, "--format", "megadetector", status=4).json()
    assert document["info"] == {"format_version": "1.6", "detector": "detector.onnx"}
    assert document["detection_categories"] == {"1": "red", "2": "green", "3": "blue"}
    red, black, broken = document["images"]
    assert (red["file"], red["detections"][0]["category"]) == ("a/red.png", "1")
    assert red["detections"][0]["bbox"] == [4 / 64, 6 / 64, 24 / 64, 20 / 64]
    assert black["detections"] == []
    assert (broken["failure"], broken["detections"]) == ("image access failure", None)


def test_yolo_has_an_empty_file_for_nothing_and_none_for_a_failure(sennet, detector, folder):
    save_picture(Path("in/a/red.tif"), (0, 0, 0))
    sennet(detector, folder, "--format", "yolo", "-o", "labels", status=4)
    assert read_tree(Path("labels")) == {
        "a/red.txt": b"0 0.25 0.25 0.375 0.3125\n",
        "a/red.tif.txt": b"",
        "b/black.txt": b"",
    }


@pytest.mark.parametrize(
    ("extra", "line"),
    [
        ({"keypoints": [[10, 15, 0.75]]}, "1 0.35 0.35 0.5 0.5 0.25 0.5 0.75 0.5"),
        ({"rotated": [20, 15, 12, 8, 1.5708]}, "1 0.4 0.7 0.6 0.7 0.6 0.3 0.4 0.3 0.5"),
    ],
)
def test_poses_and_rotated_boxes(sennet, extra, line):
    record = save_records(extra)
    assert sennet("merge", "saved.jsonl", "--format", "jsonl").json() == record
    sennet("merge", "saved.jsonl", "--format", "yolo", "--yolo-scores", "-o", "labels")
    assert np.loadtxt("labels/a.txt") == pytest.approx(np.array(line.split(), float), abs=1e-4)
    header, row = csv.reader(io.StringIO(sennet("merge", "saved.jsonl", "--format", "csv").stdout))
    assert len(header) == len(row) > 11
    dataset = sennet("merge", "saved.jsonl", "--format", "coco-dataset").json()
    assert dataset["annotations"][0].get("keypoints") == (
        [10, 15, 2] if "keypoints" in extra else None
    )


@pytest.mark.parametrize("seed", range(4))
def test_masks_survive_as_run_lengths_and_as_polygons(sennet, seed):
    mask = np.zeros((300, 400), np.uint8)
    for x, y, radius in np.random.default_rng(seed).integers([0, 0, 30], [400, 300, 70], (3, 3)):
        cv2.circle(mask, (int(x), int(y)), int(radius), 1, -1)
    encoded = coco_mask.encode(np.asfortranarray(mask))
    runs = {"size": [300, 400], "counts": encoded["counts"].decode()}
    save_records({"mask": runs}, size=(400, 300))
    assert sennet("merge", "saved.jsonl", "--format", "coco").json()[0]["segmentation"] == runs

    (annotation,) = sennet("merge", "saved.jsonl", "--format", "coco-dataset").json()["annotations"]
    assert annotation["area"] == mask.sum()
    sennet("merge", "saved.jsonl", "--format", "yolo", "-o", "labels")
    joined = (np.loadtxt("labels/a.txt")[1:].reshape(-1, 2) * (400, 300)).ravel().tolist()
    for polygons in annotation["segmentation"], [joined]:
        filled = coco_mask.merge(coco_mask.frPyObjects(polygons, 300, 400))
        assert coco_mask.iou([filled], [encoded], [0])[0, 0] > 0.98


def test_embeddings_are_a_matrix_with_a_list_of_files(sennet, classifier, folder):
    save_picture(Path("in/new\nline.png"), (0, 0, 255))
    sennet(classifier, folder, "--tap", "means", "--batch", 2, "-o", "vectors.npy", status=4)
    np.testing.assert_allclose(np.load("vectors.npy"), [[1, 0, 0], [0, 0, 0], [0, 0, 1]], atol=1e-5)
    names = Path("vectors.files.txt").read_text().splitlines()
    assert names == ["in/a/red.png", "in/b/black.png", '"in/new\\nline.png"']


def test_a_format_that_cannot_hold_the_task_is_refused(sennet, classifier, folder):
    assert "classify" in sennet(classifier, folder, "--format", "coco", status=2).stderr


def test_saved_results_are_filtered_as_a_new_run_would(sennet, detector, photos):
    sennet(detector, photos, "-o", "all.json", status=4)
    options = ["--conf", 0.61, "--classes", "Red, 2", "--format", "csv"]
    assert (
        sennet("merge", "all.json", *options).stdout
        == sennet(detector, photos, *options, status=4).stdout
    )
    assert (
        "did you mean 'green'" in sennet("merge", "all.json", "--classes", "gren", status=2).stderr
    )


def test_selecting_names(sennet, detector, folder):
    sennet(detector, folder, "-o", "all.csv", status=4)
    select = ["merge", "all.csv", "--select"]
    assert sennet(*select, "found", "--classes", "red", "-0").stdout == "in/a/red.png\0"
    assert sennet(*select, "found", "--classes", "blue").stdout == ""
    assert sennet(*select, "empty").stdout == "in/b/black.png\n"
    assert sennet(*select, "failed").stdout == "in/b/broken.png\n"


def test_saved_results_may_be_pretty_printed_with_a_bom_and_crlf(sennet):
    record = save_records({"label": "😀 \\ {"})
    text = json.dumps([record], indent=2).replace("\n", "\r\n")
    Path("pretty.json").write_bytes(text.encode("utf-8-sig"))
    assert sennet("merge", "pretty.json", "--format", "json").json() == [record]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"input":"a","detections":[{"class":0,"sco', "ends early"),
        ('[{"input":"a"}', "ends early"),
        ('{"input":"a"}\n{"input":"b",}', "line 2"),
        ('{"input":"a","detections":[{"class":0,"score":1,"box":[1]}]}', "four numbers"),
        ('{"input":"a","outputs":{"y":{"type":"int8","shape":[9999999999],"data":[]}}}', "shape"),
        ('{"images":[]}', "not sennet's"),
        ('[{"image_id":1,"category_id":1,"score":1,"bbox":[0,0,1,1]}]', "COCO"),
        ("input,label\n", "not JSON"),
        ('{"input":' + "[" * 100000, "--max-depth"),
    ],
    ids=range(9),
)
def test_damaged_results_are_refused(sennet, text, cause):
    Path("bad.jsonl").write_text(text)
    assert cause in sennet("merge", "bad.jsonl", "-o", "out.csv", status=3).stderr
    assert not Path("out.csv").exists()


def test_selecting_a_classifiers_class_means_its_top_class(sennet, classifier):
    save_picture(Path("in/green.png"), (100, 255, 0))
    save_picture(Path("in/red.png"), (255, 0, 0))
    sennet(classifier, "in", "-o", "out.jsonl")

    def selected(*options):
        return sennet("merge", "out.jsonl", "--classes", "red", *options).stdout.split()

    assert selected("--select", "found") == ["in/red.png"]
    assert selected("--select", "empty") == ["in/green.png"]
    # The softmax of 100/255, 1 and 0 starts with 0.285.
    assert selected("--select", "found", "--conf", 0.28) == ["in/green.png", "in/red.png"]
    assert selected("--select", "found", "--conf", 0.29) == ["in/red.png"]


@pytest.mark.parametrize("options", ["--conf 0.5", "--classes red", "--select empty"])
def test_raw_results_cannot_be_filtered(sennet, classifier, options):
    sennet(classifier, save_picture(Path("a.png")), "--task", "raw", "-o", "out.jsonl")
    assert "task 'raw'" in sennet("merge", "out.jsonl", *options.split(), status=2).stderr
