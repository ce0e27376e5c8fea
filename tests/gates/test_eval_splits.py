"""`sennet eval` keeps to one split, and to the pixels that were labelled."""

import json

import pytest
from PIL import Image

from support.gates import (
    PLAIN_PIXELS,
    example_as_coco,
    write_colour,
    write_colour_model,
    write_example_as_yolo,
)
from support.paths import EXAMPLE

MODEL = EXAMPLE / "model.onnx"


def write_yolo(root, paths):
    for path in paths:
        write_colour(root / f"{path}.png", "red")
        label = root / f"{path.replace('images/', 'labels/')}.txt"
        label.parent.mkdir(parents=True, exist_ok=True)
        label.write_text("0 0.5 0.5 0.5 0.5\n")
    return root


def write_layout(root, layout, sizes):
    """A dataset with that many images in each split. Returns the arguments of eval."""
    entries = [(split, f"{split}-{i}") for split, count in sizes.items() for i in range(count)]
    if layout.startswith("yolo"):
        pattern = {"yolo-outside": "{}/images/{}", "yolo-lists": "images/{1}"}
        write_yolo(root, [pattern.get(layout, "images/{}/{}").format(*entry) for entry in entries])
        for split in sizes if layout == "yolo-lists" else []:
            names = [f"./images/{name}.png\n" for own, name in entries if own == split]
            (root / f"{split}.txt").write_text("".join(names))
        if layout != "yolo-images":
            return MODEL, root
        (root / "set.yaml").write_text("val: lost\nnames: [balloon]\n")
        return MODEL, root / "set.yaml", "--images", root / "images"

    pattern = {"classes": "{0}/{2}/{1}", "inside-classes": "{2}/{0}/{1}", "csv-column": "{1}"}
    paths = [f"{pattern.get(layout, '{0}/{1}').format(*entry, 'red')}.png" for entry in entries]
    for path in paths:
        write_colour(root / path, "red")
    classifier = write_colour_model(root.with_name("m.onnx"))
    if layout.endswith("classes"):
        return classifier, root, *PLAIN_PIXELS
    if layout == "coco":
        images = [{"id": i, "file_name": path} for i, path in enumerate(paths)]
        boxes = [{"image_id": i, "category_id": 1, "bbox": [i, 0, 9, 9]} for i in range(len(paths))]
        categories = [{"id": 1, "name": "tree"}]
        dataset = {"images": images, "annotations": boxes, "categories": categories}
        (root / "all.json").write_text(json.dumps(dataset))
        return MODEL, root / "all.json"
    rows = [f"{path},red,{split}" for path, (split, _) in zip(paths, entries, strict=True)]
    if layout == "csv-paths":
        rows = [row.rpartition(",")[0] for row in rows]
    (root / "all.csv").write_text(
        "\n".join(["file,label,Split"[: 16 if "column" in layout else 10], *rows])
    )
    return classifier, root / "all.csv", *PLAIN_PIXELS


LAYOUTS = [
    "yolo-inside",
    "yolo-outside",
    "yolo-lists",
    "yolo-images",
    "classes",
    "inside-classes",
    "csv-paths",
    "csv-column",
    "coco",
]


@pytest.mark.parametrize(
    ("sizes", "options", "chosen"),
    [
        ({"train": 3, "val": 1, "test": 2}, [], "val"),
        ({"train2017": 3, "val2017": 2}, [], "val2017"),
        ({"train2017": 3, "val2017": 2}, ["--split", "train"], "train2017"),
        ({"Training": 3, "Test_set": 2}, [], "Test_set"),
        ({"validation": 1, "test": 2}, ["--split", "TEST"], "test"),
    ],
    ids=str,
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_split_is_scored(sennet, tmp_path, layout, sizes, options, chosen):
    arguments = write_layout(tmp_path / "set", layout, sizes)
    report = sennet("eval", *arguments, *options, "--format", "json").json()
    assert (report["split"], report["images"], report["unanswered"]) == (chosen, sizes[chosen], 0)
    assert report.get("objects", sizes[chosen]) == sizes[chosen]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_choice_that_cannot_be_made_is_asked_for(sennet, tmp_path, layout):
    arguments = write_layout(tmp_path / "set", layout, {"train": 1, "val2014": 1, "val2017": 2})
    assert "--split" in sennet("eval", *arguments, status=2).stderr
    assert "--split" in sennet("eval", *arguments, "--split", "test", status=2).stderr
    assert (
        sennet("eval", *arguments, "--split", "val2017", "--format", "json").json()["images"] == 2
    )


@pytest.mark.parametrize("layout", ["yolo-inside", "yolo-images", "csv-column"])
def test_training_images_are_not_mixed_with_any_others(sennet, tmp_path, layout):
    arguments = write_layout(tmp_path / "set", layout, {"train": 1, "holdout": 2})
    assert "--split" in sennet("eval", *arguments, status=2).stderr
    assert (
        sennet("eval", *arguments, "--split", "holdout", "--format", "json").json()["images"] == 2
    )


@pytest.mark.parametrize(
    ("title", "training", "held_out", "options"),
    [
        ("is_valid", "False", "True", []),
        ("is_training_img", "1", "0", []),
        ("partition", "0", "1", ["--split", "1"]),
    ],
)
def test_splits_that_are_flags_or_numbers(sennet, tmp_path, title, training, held_out, options):
    rows = [f"file,label,{title}"]
    for index, split in enumerate([training, held_out, training]):
        write_colour(tmp_path / f"{index}.png", "red" if split == held_out else "blue")
        rows.append(f"{index}.png,red,{split}")
    (tmp_path / "all.csv").write_text("\n".join(rows))
    command = "eval", write_colour_model(tmp_path / "m.onnx"), tmp_path / "all.csv", *PLAIN_PIXELS
    report = sennet(*command, *options, "--format", "json").json()
    assert (report["images"], report["top1"]) == (1, 1)
    if options:
        assert "--split" in sennet(*command, status=2).stderr


@pytest.mark.parametrize(
    "names", [["train", "bus", "car"], ["bullet_train", "test_tube", "valley"]]
)
def test_classes_are_not_taken_for_splits(sennet, tmp_path, names):
    for name, colour in zip(names, ["red", "green", "blue"], strict=True):
        write_colour(tmp_path / "set" / name / "a.png", colour)
    (tmp_path / "set.csv").write_text("".join(f"set/{name}/a.png,{name}\n" for name in names))
    model = write_colour_model(tmp_path / "m.onnx", names)
    for dataset in "set", "set.csv":
        report = sennet("eval", model, tmp_path / dataset, *PLAIN_PIXELS, "--format", "json").json()
        assert (report["images"], report["top1"]) == (3, 1)
        sennet("eval", model, tmp_path / dataset, "--split", "validation", status=2)


def test_a_typed_column_may_spell_a_split_in_several_ways(sennet, tmp_path):
    splits = ["train", "Val", "val.", "VAL", "TRAIN"]
    for index in range(len(splits)):
        write_colour(tmp_path / f"{index}.png", "red")
    (tmp_path / "set.csv").write_text("".join(f"{i}.png;{s};red\n" for i, s in enumerate(splits)))
    arguments = write_colour_model(tmp_path / "m.onnx"), tmp_path / "set.csv", *PLAIN_PIXELS
    assert sennet("eval", *arguments, "--format", "json").json()["images"] == 3


def mark_as_turned(folder):
    exif = Image.Exif()
    exif[0x0112] = 6
    for path in folder.iterdir():
        Image.open(path).copy().save(path, "PNG", exif=exif)


@pytest.mark.parametrize("way", ["flag", "recipe", "stored"])
def test_yolo_labels_of_stored_pixels(sennet, tmp_path, way):
    dataset, images = write_example_as_yolo(tmp_path), tmp_path / "images/val"
    want = sennet("eval", MODEL, dataset, "--format", "json").json()["map"]
    mark_as_turned(images)
    subject, ignore = [MODEL, dataset], ["--orientation", "ignore"]
    if way == "recipe":
        (tmp_path / "r.json").write_text('{"sennet_recipe": 1, "orientation": "ignore"}')
        ignore = ["--recipe", tmp_path / "r.json"]
    if way == "stored":
        sennet(MODEL, images, "--conf", 0.001, "--multi-label", *ignore, "-o", tmp_path / "a.jsonl")
        subject, ignore = [tmp_path / "a.jsonl", dataset], []
    got = sennet("eval", *subject, *ignore, "--format", "json").json()["map"]
    assert got == pytest.approx(want, abs=0.01)
    assert want > 0.7


def test_coco_boxes_need_the_size_that_was_labelled(sennet, tmp_path):
    write_example_as_yolo(tmp_path)
    mark_as_turned(tmp_path / "images/val")
    (tmp_path / "set.json").write_text(json.dumps(example_as_coco()))
    arguments = tmp_path / "set.json", "--images", tmp_path / "images/val"
    assert "--orientation ignore" in sennet("eval", MODEL, *arguments, status=1).stderr
    sennet("eval", MODEL, *arguments, "--orientation", "ignore", "--min", "map=0.7")
    sennet(MODEL, tmp_path / "images/val", "-o", tmp_path / "found.jsonl")
    result = sennet("eval", tmp_path / "found.jsonl", *arguments, status=1)
    assert "--orientation ignore" in result.stderr
