"""`sennet eval` on boxes, with pycocotools as the judge."""

import json
import shutil

import pytest

from coco_scoring.datasets import FIGURES, make_dataset, score_with_pycocotools, write_files
from support.gates import checks, example_as_coco, write_colour_model, write_example_as_yolo
from support.paths import EXAMPLE

MODEL = EXAMPLE / "model.onnx"


def evaluate(sennet, *arguments, status=0):
    return sennet("eval", *arguments, "--format", "json", status=status).json()


def figures(report):
    return {name: report[name] for name in FIGURES}


# The last has well over 100 detections of one class in an image.
@pytest.mark.parametrize("shape", [(1, 1, 3), (5, 2, 0), (60, 6, 10), (6, 1, 400)], ids=str)
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_all_twelve_figures_equal_pycocotools(sennet, tmp_path, shape, seed):
    dataset, results = make_dataset(seed, *shape)
    first = {"image_id": dataset["images"][0]["id"], "category_id": dataset["categories"][0]["id"]}
    first["bbox"] = [1, 1, 10, 10]
    dataset["annotations"].append({**first, "id": 10**6, "area": 100, "iscrowd": 0})
    annotations, results = write_files(tmp_path, dataset, [*results, {**first, "score": 0.5}])
    want = score_with_pycocotools(annotations, results)
    assert figures(evaluate(sennet, results, annotations)) == pytest.approx(want, abs=1e-8)


def test_each_class_scores_what_it_would_alone(sennet, tmp_path):
    dataset, results = make_dataset(4, 30, 3, 5)
    report = evaluate(sennet, *reversed(write_files(tmp_path, dataset, results)))
    assert len(report["classes"]) == 3
    for row in report["classes"]:
        alone = [category for category in dataset["categories"] if category["name"] == row["name"]]
        files = write_files(tmp_path, {**dataset, "categories": alone}, results)
        want = score_with_pycocotools(*files)
        for name in "map", "map50", "map75", "mar100":
            assert row[name] == pytest.approx(want[name], abs=1e-8)


@pytest.fixture(scope="module")
def scenes(sennet, tmp_path_factory):
    """The example's annotations, its stored results, and pycocotools' figures for those."""
    folder = tmp_path_factory.mktemp("scenes")
    dataset, stored = example_as_coco(), folder / "found.jsonl"
    sennet("run", MODEL, EXAMPLE / "scenes", "--conf", "0.001", "--multi-label", "-o", stored)
    images = {image["file_name"]: image["id"] for image in dataset["images"]}
    categories = {category["name"]: category["id"] for category in dataset["categories"]}
    results = []
    for record in map(json.loads, stored.read_text().splitlines()):
        for found in record["detections"]:
            left, top, right, bottom = found["box"]
            results.append(
                {
                    "image_id": images[record["input"].split("/")[-1]],
                    "category_id": categories[found["label"]],
                    "bbox": [left, top, right - left, bottom - top],
                    "score": found["score"],
                }
            )
    annotations, results = write_files(folder, dataset, results)
    want = score_with_pycocotools(annotations, results)
    assert want["map"] > 0.7
    return annotations, stored, want


def test_stored_records_score_as_in_pycocotools(sennet, scenes):
    annotations, stored, want = scenes
    assert figures(evaluate(sennet, stored, annotations)) == pytest.approx(want, abs=1e-4)


# Stored boxes are rounded, which can move one of the few objects across one threshold.
ROUNDING = 0.01


@pytest.mark.parametrize("threads", [1, 3])
def test_a_model_scores_as_its_stored_results_do(sennet, scenes, threads):
    annotations, _, want = scenes
    options = "--images", EXAMPLE / "scenes", "--threads", threads
    assert evaluate(sennet, MODEL, annotations, *options)["map"] == pytest.approx(
        want["map"], abs=ROUNDING
    )


def test_pictures_are_found_in_cocos_own_layout(sennet, scenes, tmp_path):
    shutil.copytree(EXAMPLE / "scenes", tmp_path / "val2017")
    (tmp_path / "annotations").mkdir()
    annotations = shutil.copy(scenes[0], tmp_path / "annotations/instances_val2017.json")
    assert evaluate(sennet, MODEL, annotations)["unanswered"] == 0


def as_polygon(line):
    label, x, y, width, height = map(float, line.split())
    corners = [(x + dx * width / 2, y + dy * height / 2) for dx, dy in ((-1, 0), (0, 1), (1, -1))]
    return " ".join(map(str, [int(label), *(value for corner in corners for value in corner)]))


@pytest.mark.parametrize(
    "respell",
    [
        lambda line: line,
        lambda line: f"  {line.replace(' ', chr(9))} \r\n",
        lambda line: line.replace(".", ","),
        lambda line: f"{line} 0.93",
        as_polygon,
    ],
    ids=["plain", "tabs and blank lines", "decimal commas", "scores", "polygons"],
)
def test_a_yolo_dataset_scores_as_its_coco_form(sennet, scenes, tmp_path, respell):
    _, stored, want = scenes
    dataset = write_example_as_yolo(tmp_path)
    for path in tmp_path.glob("labels/val/*.txt"):
        path.write_text("\n".join(map(respell, path.read_text().splitlines())))
    assert figures(evaluate(sennet, stored, dataset)) == pytest.approx(want, abs=1e-4)


@pytest.mark.parametrize(
    "description",
    [
        "path: /content/elsewhere\nval: images/val",
        "val: ../images/val",
        "val: [images/val]\ntest:",
        "val: val.txt",
        None,
    ],
)
def test_a_yolo_split_is_found(sennet, scenes, tmp_path, description):
    _, _, want = scenes
    dataset = write_example_as_yolo(tmp_path / "set")
    listed = [f"./images/val/{path.name}\r\n" for path in (EXAMPLE / "scenes").iterdir()]
    dataset.with_name("val.txt").write_text("".join(listed))
    dataset.write_text(f"{description}\nnames: [balloon, sailboat, house, tree]\n")
    if description is None:
        dataset.unlink()
    assert evaluate(sennet, MODEL, dataset.parent)["map"] == pytest.approx(
        want["map"], abs=ROUNDING
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 320 240 50 60", "fractions"),
        ("9 0.5 0.5 0.1 0.1", "class 9 is not among 0 to 3"),
        ("tree 0.5 0.5 0.1 0.1", '"tree" is not a number'),
        ("0 0.5 0.5", "3 numbers"),
    ],
)
def test_a_bad_yolo_line_is_named(sennet, tmp_path, line, message):
    dataset = write_example_as_yolo(tmp_path)
    (tmp_path / "labels/val/lake.txt").write_text(f"0 0.5 0.5 0.1 0.1\n{line}\n")
    error = sennet("eval", MODEL, dataset, status=3).stderr
    assert "lake.txt: line 2: " in error
    assert message in error


def test_pass_marks(sennet, scenes):
    annotations, stored, _ = scenes
    report = evaluate(sennet, stored, annotations, "--min=mAP=0.5", "--min=map75=101%", status=1)
    assert checks(report) == {"map >= 0.5": True, "map75 >= 1.01": False}
    # The scenes have no small objects.
    evaluate(sennet, stored, annotations, "--min", "map_small=0", status=1)
    assert "map50" in sennet("eval", stored, annotations, "--min", "top1=1", status=2).stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda dataset, _: dataset["images"].clear(), "no labelled images"),
        (lambda dataset, _: dataset["annotations"].clear(), "has a labelled box"),
        (lambda _, results: results.clear(), "none of its 0 results"),
        (lambda _, results: [r.update(image_id=-1) for r in results], "for an image of"),
        (lambda _, results: [r.update(category_id=0) for r in results], "and a category"),
    ],
)
def test_comparing_nothing_fails(sennet, tmp_path, change, message):
    content = make_dataset(1, 10, 2, 2)
    change(*content)
    annotations, results = write_files(tmp_path, *content)
    assert message in sennet("eval", results, annotations, status=1).stderr


def test_bad_files_are_refused_with_the_cause(sennet, tmp_path):
    dataset, results = make_dataset(1, 10, 2, 2)
    dataset["annotations"][2]["bbox"] = [1, 2, 3]
    annotations, results = write_files(tmp_path, dataset, results)
    assert 'annotations[2]: "bbox"' in sennet("eval", results, annotations, status=3).stderr
    assert "bare list" in sennet("eval", results, results, status=3).stderr
    annotations.write_text('{"images": [\n{"id": 1},\n{"id": 2')
    assert "line 3" in sennet("eval", results, annotations, status=3).stderr


def test_a_classifier_is_not_scored_on_boxes(sennet, scenes, tmp_path):
    model = write_colour_model(tmp_path / "colours.onnx")
    assert "holds boxes" in sennet("eval", model, scenes[0], status=2).stderr


def test_a_misspelt_class_is_pointed_out_for_stored_results_too(sennet, scenes, tmp_path):
    dataset = write_example_as_yolo(tmp_path)
    dataset.write_text(dataset.read_text().replace("balloon", "baloon"))
    assert '"baloon"' in sennet("eval", scenes[1], dataset).stderr


def test_a_split_that_a_yolo_folder_lacks_is_refused(sennet, tmp_path):
    dataset = write_example_as_yolo(tmp_path / "set")
    dataset.unlink()
    result = sennet("eval", MODEL, dataset.parent, "--split", "test", status=2)
    assert "has no folder for --split test" in result.stderr
