"""`sennet eval --baseline`: drops as pass marks, and the answers that changed."""

import json

import pytest

from coco_scoring.datasets import make_dataset, score_with_pycocotools, write_files
from support.gates import PLAIN_PIXELS, checks, write_colour, write_colour_model


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def colours(tmp_path):
    """Four images, of which the second model takes the green one for red."""
    for name in "red/a", "red/b", "green/c", "blue/d":
        write_colour(tmp_path / f"set/{name}.png", name.split("/")[0])
    write_colour_model(tmp_path / "good.onnx")
    write_colour_model(tmp_path / "bad.onnx", gains=(10, 1, 10))


def compare(sennet, model, baseline, *options, status=0):
    arguments = model, "set", "--baseline", baseline, *PLAIN_PIXELS, *options
    return sennet("eval", *arguments, status=status)


@pytest.mark.parametrize(("mark", "status"), [("25%", 0), ("24%", 1)])
def test_a_drop_is_a_pass_mark(sennet, colours, mark, status):
    options = "--max", f"top1_drop={mark}", "--format", "json"
    report = compare(sennet, "bad.onnx", "good.onnx", *options, status=status).json()
    assert (report["baseline_top1"], report["top1"], report["top1_drop"]) == (1, 0.75, 0.25)
    assert (report["top5_drop"], report["changed"]) == (0, 1)
    assert report["changes"] == [
        {
            "input": "set/green/c.png",
            "outcome": "now wrong",
            "truth": "green",
            "baseline": "green",
            "answer": "red",
        }
    ]


def test_a_gain_is_a_negative_drop_and_comes_last(sennet, colours):
    lines = compare(sennet, "good.onnx", "bad.onnx").stdout.splitlines()
    assert lines[-2].split() == ["top-1", "0.7500", "1.0000", "-0.2500"]
    assert any("set/green/c.png  now right" in line for line in lines)


def test_models_may_number_their_classes_differently(sennet, colours, tmp_path):
    stored = [
        {"input": name, "classes": [{"class": 7 + len(label), "label": label, "score": 1}]}
        for name, label in zip(
            ["a.png", "b.png", "c.png", "d.png"], ["red", "red", "green", "blue"], strict=True
        )
    ]
    (tmp_path / "stored.jsonl").write_text("\n".join(map(json.dumps, stored)))
    report = compare(sennet, "good.onnx", "stored.jsonl", "--format", "json").json()
    assert (report["top1_drop"], report["changes"]) == (0, [])


def test_a_drop_needs_a_baseline(sennet, colours):
    result = sennet("eval", "good.onnx", "set", "--max", "top1_drop=1%", status=2)
    assert "--baseline" in result.stderr


@pytest.mark.parametrize(
    ("flag", "mark", "advice"),
    [
        ("--max", "top1_drop=1", "type --max top1_drop=1%"),
        ("--max", "Top-5_drop=2.5", "type --max Top-5_drop=2.5%"),
        ("--max", "top1_drop=100%", "give a mark below 100%"),
        ("--min", "top1=75", "type --min top1=75%"),
    ],
)
def test_a_mark_past_the_whole_of_a_fraction_is_refused(sennet, colours, flag, mark, advice):
    assert advice in compare(sennet, "bad.onnx", "good.onnx", flag, mark, status=2).stderr


def test_a_count_may_have_any_mark(sennet, colours):
    compare(sennet, "good.onnx", "good.onnx", "--max", "changed=1", "--min", "images=2")


def test_a_useless_baseline_passes_nothing(sennet, colours, tmp_path):
    write_colour_model(tmp_path / "useless.onnx", names=["green", "blue", "red"])
    options = "--max", "top1_drop=1%", "--format", "json"
    report = compare(sennet, "good.onnx", "useless.onnx", *options, status=1).json()
    assert checks(report) == {"top1_drop <= 0.01": True, "like is compared with like": False}


def test_a_report_never_replaces_the_baseline(sennet, colours, tmp_path):
    sennet("good.onnx", "set", *PLAIN_PIXELS, "-o", "stored.json")
    before = (tmp_path / "stored.json").read_bytes()
    compare(sennet, "bad.onnx", "stored.json", "--json", "stored.json", status=2)
    assert (tmp_path / "stored.json").read_bytes() == before


def test_the_drops_of_a_detector_are_those_of_pycocotools(sennet, tmp_path):
    dataset, results = make_dataset(1, 20, 3, 5)
    (tmp_path / "before").mkdir()
    before = write_files(tmp_path / "before", dataset, results)
    after = write_files(tmp_path, dataset, results[::2])
    options = "--baseline", before[1], "--format", "json"
    report = sennet("eval", *reversed(after), *options).json()
    high, low = score_with_pycocotools(*before), score_with_pycocotools(*after)
    want = {f"{name}_drop": high[name] - low[name] for name in high}
    assert {name: report[name] for name in want} == pytest.approx(want, abs=1e-8)


def test_a_detectors_changes_are_its_lost_objects_and_false_boxes(sennet, tmp_path):
    def box(image, left):
        return {"image_id": image, "category_id": 1, "bbox": [left, 0, 9, 9], "score": 0.9}

    dataset = {
        "images": [{"id": image, "file_name": f"{image}.jpg"} for image in (1, 2, 3)],
        "categories": [{"id": 1}],
        "annotations": [box(1, 0), box(2, 0), box(3, 0), box(3, 20)],
    }
    (tmp_path / "before.json").write_text(json.dumps([box(1, 0), box(3, 0), box(3, 20)]))
    files = write_files(tmp_path, dataset, [box(1, 1), box(2, 0), box(3, 50)])
    report = sennet(
        "eval", *reversed(files), "--baseline", "before.json", "--format", "json"
    ).json()
    changes = [
        (c["input"][-5:], c["lost"], c["gained"], c["more_false"]) for c in report["changes"]
    ]
    assert changes == [("3.jpg", 2, 0, 1), ("2.jpg", 0, 1, 0)]
