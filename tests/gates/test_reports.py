"""Reports load in real parsers, and users' text stays text in them."""

import base64
import io
import itertools
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from junitparser import JUnitXml
from PIL import Image

from coco_scoring.datasets import write_files
from support.gates import (
    PLAIN_PIXELS,
    example_as_coco,
    residual_network,
    write_colour,
    write_colour_model,
    write_network,
)
from support.models import make_model, node, write_case

AWKWARD = "<a b='1'>&amp;\"]]>|*_é\x01\x1b\n"
AS_SHOWN = "<a b='1'>&amp;\"]]>|*_é\\x01\\x1b\\x0a"
MARKUP = '"><img src=x onerror=alert(1)><script>&lt;'


def junit_cases(path):
    (suite,) = JUnitXml.fromfile(str(path))
    cases = list(suite)
    assert (suite.tests, suite.failures) == (len(cases), sum(not c.is_passed for c in cases))
    return cases


def test_awkward_names_survive_every_format(sennet, tmp_path):
    x = np.float32([1])
    model = make_model([node("Neg", ["x"], [AWKWARD])], {"x": x}, [AWKWARD])
    write_case(tmp_path / "cases" / AWKWARD, model, {"x": x}, {AWKWARD: x})
    write_case(tmp_path / "cases" / "fine", model, {"x": x}, {AWKWARD: -x})
    os.rename(tmp_path / "cases/fine", os.fsencode(tmp_path / "cases") + b"/z\xff")
    files = "--junit", "r.xml", "--json", "r.json", "--markdown", "r.md"
    text = sennet("check", "cases", *files, cwd=tmp_path, status=1).stdout
    assert len(text.splitlines()) == 3
    assert "\x1b" not in text

    failed, passed = junit_cases(tmp_path / "r.xml")
    assert (failed.name, passed.name) == (f"cases/{AS_SHOWN}", "cases/z\\xff")
    assert f'output "{AS_SHOWN}"' in failed.result[0].message
    names = [check["name"] for check in json.loads((tmp_path / "r.json").read_text())["checks"]]
    assert names == [f"cases/{AWKWARD}", os.fsdecode(b"cases/z\xff")]
    (row,) = [line for line in (tmp_path / "r.md").read_text().splitlines() if "**failed**" in line]
    assert "\\<a b='1'\\>\\&amp;\"\\]\\]\\>\\|\\*\\_é" in row
    assert row.count("|") - row.count("\\|") == 4


@pytest.mark.parametrize("command", ["info", "diff", "bench", "eval", "run"])
def test_every_gate_writes_junit_and_markdown(sennet, tmp_path, command):
    network = write_network(tmp_path / "network.onnx", *residual_network())
    colours = write_colour_model(tmp_path / "colours.onnx")
    picture = write_colour(tmp_path / "set/red/a.png", "red")
    if command == "run":
        sennet("run", colours, picture, "-o", tmp_path / "stored.jsonl")
    arguments = {
        "info": [network],
        "diff": [network, network],
        "bench": [network, "--runs", "1", "--min", "median_ms=0"],
        "eval": [colours, tmp_path / "set", "--min", "top1=1"],
        "run": [colours, picture, "--expect", tmp_path / "stored.jsonl"],
    }[command]
    sennet(command, *arguments, "--junit", tmp_path / "r.xml", "--markdown", tmp_path / "r.md")
    assert [case.is_passed for case in junit_cases(tmp_path / "r.xml")] == [True]
    assert "**1 passed, 0 failed**" in (tmp_path / "r.md").read_text()


def test_a_gate_that_cannot_run_leaves_a_failing_report(sennet, tmp_path):
    sennet("bench", tmp_path / "missing.onnx", "--junit", tmp_path / "r.xml", status=3)
    assert [case.is_passed for case in junit_cases(tmp_path / "r.xml")] == [False]


def test_a_reports_folder_is_made_or_else_the_status_is_3(sennet, example, tmp_path):
    report = tmp_path / "new/r.xml"
    sennet("info", example / "model.onnx", "--junit", report)
    result = sennet("info", example / "model.onnx", "--junit", report / "r.xml", status=3)
    assert "r.xml/r.xml" in result.stderr


def test_a_report_never_replaces_an_input(sennet, tmp_path):
    models = [write_colour_model(tmp_path / name) for name in ("a.onnx", "b.onnx")]
    sennet("diff", "--json", *models, status=2)
    assert models[0].read_bytes() == models[1].read_bytes()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)

    def attributes(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def write_class_page(sennet, folder):
    model = write_colour_model(folder / "colours.onnx", names=[MARKUP, "green", "blue"])
    write_colour(folder / "set" / MARKUP / "right.png", "red")
    write_colour(folder / "set" / MARKUP / "<wrong>.png", "blue")
    sennet("eval", model, folder / "set", *PLAIN_PIXELS, "--html", folder / "page.html")
    return folder / "page.html"


def assert_markup_stayed_text(page):
    assert MARKUP in page.texts
    assert not page.attributes("script") + page.attributes("img") + page.attributes("wrong")


def test_the_page_of_a_classifier(sennet, tmp_path):
    page = Page(write_class_page(sennet, tmp_path).read_text())
    assert_markup_stayed_text(page)
    links = [
        attributes[key] for _, attributes in page.tags for key in {"href", "src"} & {*attributes}
    ]
    (thumbnail,) = links
    jpeg = base64.b64decode(thumbnail.removeprefix("data:image/jpeg;base64,"), validate=True)
    assert Image.open(io.BytesIO(jpeg)).getpixel((5, 5)) == pytest.approx((30, 30, 220), abs=8)
    # Precision is 1 up to a recall of a half, and nothing beyond.
    heights = [point.split(",")[1] for point in page.attributes("polyline")[0]["points"].split()]
    assert heights == [heights[0]] * 51 + [heights[-1]] * 50


def test_the_page_of_a_detector_counts_its_mistakes(sennet, example, tmp_path):
    dataset = example_as_coco()
    first, second = dataset["annotations"][:2]
    dataset["categories"].append({"id": 99, "name": MARKUP})
    first["category_id"] = 99
    second["bbox"] = [0, 0, 5, 5]
    (tmp_path / "truth.json").write_text(json.dumps(dataset))
    options = "--images", example / "scenes", "--html", tmp_path / "page.html"
    sennet("eval", example / "model.onnx", tmp_path / "truth.json", *options)
    page = Page((tmp_path / "page.html").read_text())
    assert_markup_stayed_text(page)
    assert {"1 missed", "1 false", "1 wrong class"} <= {*page.texts}
    marks = [polygon["class"] for polygon in page.attributes("polygon")]
    assert [mark for mark in marks if mark != "right"] == ["false", "swapped", "missed"]
    assert len(page.attributes("image")) == 1


def test_labels_on_a_crowded_image_cover_no_other(sennet, tmp_path):
    boxes = [{"image_id": 1, "category_id": n, "bbox": [90 + n, 90, 40, 40]} for n in range(30)]
    dataset = {
        "images": [{"id": 1, "width": 320, "height": 240}],
        "categories": [{"id": n, "name": f"kind {n}"} for n in range(30)],
        "annotations": boxes,
    }
    files = write_files(tmp_path, dataset, [{**boxes[0], "bbox": [5, 5, 9, 9], "score": 0.9}])
    sennet("eval", *reversed(files), "--html", tmp_path / "page.html")
    page = Page((tmp_path / "page.html").read_text())
    labels = [
        [float(r[key]) for key in ("x", "y", "width", "height")] for r in page.attributes("rect")
    ]
    assert len(page.attributes("polygon")) == 31
    assert len(labels) > 1
    for a, b in itertools.combinations(labels, 2):
        assert any(a[i] + a[i + 2] <= b[i] + 0.2 or b[i] + b[i + 2] <= a[i] + 0.2 for i in (0, 1))


@pytest.fixture
def many_classes(tmp_path, monkeypatch):
    """120 numbered classes with an image each. Every second is taken for the one before."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "set.csv").write_text("".join(f"{n}.png,{n}\n" for n in range(120)))
    answers = [{"class": n - n % 2, "label": f"kind {n - n % 2}", "score": 1} for n in range(120)]
    records = [{"input": f"{n}.png", "classes": [answers[n]]} for n in range(120)]
    (tmp_path / "found.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "names.txt").write_text("".join(f"kind {n}\n" for n in range(120)))
    return "eval", "found.jsonl", "set.csv", "--labels", "names.txt"


def test_the_matrix_colours_only_right_answers_as_right(sennet, many_classes, tmp_path):
    sennet(*many_classes, "--html", "page.html")
    cells = re.findall(r'<td class="(\w+)"[^>]*>(\d+)', (tmp_path / "page.html").read_text())
    for outcome in "right", "wrong":
        assert sum(int(count) for kind, count in cells if kind == outcome) == 60


def test_the_terminal_ends_with_the_result_under_the_worst_classes(sennet, many_classes):
    lines = [line.split() for line in sennet(*many_classes).stdout.splitlines()]
    assert lines[-2:] == [["top-1", "0.5000"], ["top-5", "0.5000"]]
    rows = [line for line in lines if "kind" in line]
    assert [row[4] for row in rows] == ["0.0000"] * 10


def test_classes_are_named_and_in_numeric_order(sennet, many_classes):
    classes = sennet(*many_classes, "--format", "json").json()["classes"]
    want = [(f"{n}", f"{n} kind {n}") for n in range(120)]
    assert [(row["name"], row["label"]) for row in classes] == want


@pytest.mark.full
def test_markup_stays_text_in_a_browser(sennet, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("needs chromium")
    flags = "--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"
    url = write_class_page(sennet, tmp_path).as_uri()
    command = [browser, *flags, f"--user-data-dir={tmp_path}/profile", url]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert_markup_stayed_text(Page(dom))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("output_0.pb", "\x08\x01"),
        ("photo.txt", "0 0.5 0.5 0.1 0.1\n"),
        ("found.jsonl", '{"input":"a.jpg"}\n'),
        ("instances.json", '{\n  "images": []\n}\n'),
    ],
)
def test_a_report_replaces_an_earlier_one_but_no_data(sennet, example, tmp_path, name, content):
    path = tmp_path / name
    command = "info", example / "model.onnx", "--json", path
    sennet(*command)
    sennet(*command)
    path.write_text(content)
    assert "looks like an input" in sennet(*command, status=2).stderr
    assert path.read_text() == content


@pytest.mark.parametrize("flag", ["--json", "--junit", "--markdown", "--trace"])
def test_a_dash_does_not_become_a_report_file(sennet, example, tmp_path, flag):
    result = sennet("bench", example / "model.onnx", flag, "-", status=2, cwd=tmp_path)
    assert f"{flag} names a file, not stdout" in result.stderr
    assert not (tmp_path / "-").exists()


def test_a_report_does_not_replace_the_results(sennet, example, tmp_path):
    run = example / "model.onnx", example / "result.jpg"
    sennet(*run, "-o", tmp_path / "expected.jsonl")
    both = "-o", tmp_path / "out.log", "--markdown", tmp_path / "out.log"
    assert (
        "own file" in sennet(*run, "--expect", tmp_path / "expected.jsonl", *both, status=2).stderr
    )
