"""Files that users meet by accident are refused at once, with their cause."""

import csv
import resource
from pathlib import Path

import numpy as np
import pytest

from support.models import make_model, node, save_model
from support.paths import SHARED
from support.pictures import MISNAMED, save_folder

FOLDER = SHARED / "bad-inputs"
TABLE = FOLDER / "cases.tsv"
CASES = (
    list(csv.DictReader(TABLE.read_text().splitlines(), delimiter="\t")) if TABLE.exists() else []
)


def confine():
    """Seconds of CPU, which a busy machine does not stretch."""
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (2, 2))


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["file"] not in MISNAMED], ids=lambda case: case["file"]
)
def test_refusal_names_the_cause(sennet, case):
    files = {"model": FOLDER / "good/model.onnx", "image": FOLDER / "good/picture.png"}
    files[case["kind"]] = FOLDER / case["file"]
    result = sennet(
        *files.values(),
        "--output=out.npz",
        status=3 if case["kind"] == "model" else 4,
        preexec_fn=confine if sennet.is_native else None,
    )
    assert any(word in result.stderr.lower() for word in case["words"].split("|"))
    assert case["file"] in result.stderr
    assert not list(Path().iterdir())


def test_a_size_that_the_model_cannot_halve_names_the_flags(sennet):
    nodes = [
        node("MaxPool", "x", "small", kernel_shape=[32, 32], strides=[32, 32]),
        node("Resize", ["small", "", "scales"], "large"),
        node("Add", "x large", "y"),
    ]
    weights = {"scales": np.array([1, 1, 32, 32], np.float32)}
    model = save_model(make_model(nodes, {"x": [1, 3, "h", "w"]}, "y", weights), "m.onnx")
    run = [model, save_folder(Path("in"), 1, size=(70, 64)), "--task", "raw"]
    message = sennet(*run, "--size", "70x64", status=3).stderr
    assert "70x64, and many models need multiples of 32" in message
    assert "--fit none --stride 32" in message
    sennet(*run, "--size", "96x64")
    sennet(*run, "--fit", "none", "--stride", 32)


def test_a_model_that_never_works_stops_the_folder(sennet):
    nodes = [node("Cast", "x", "at", to=7), node("Gather", "table at", "y")]
    model = make_model(nodes, {"x": [1, 3, 8, 8]}, "y", {"table": np.zeros(1, np.float32)})
    run = [save_model(model, "m.onnx"), save_folder(Path("in"), 30), "--task", "raw", "--scale", 1]
    result = sennet(*run, "--format", "jsonl", status=3)
    assert "giving up" in result.stderr
    assert [record["error"][:16] for record in result.records()] == ["the model failed"] * 20
    for _ in range(3):
        sennet(*run, "-o", "out.jsonl", "--resume", status=3)
