"""The bundled example, which is the first thing that a new user runs."""

import json

import numpy as np
import pytest
from PIL import Image

from example.scenes import BUNDLED, make_scene
from support.example import SCENES, assert_finds_the_truth
from support.models import assert_close, run_onnxruntime, run_sennet


@pytest.mark.parametrize("scene", SCENES)
def test_detections_are_what_the_generator_drew(sennet, example, scene):
    result = sennet("run", example / "model.onnx", example / "scenes" / scene, "--format", "jsonl")
    assert_finds_the_truth(scene, result.json()["detections"])


@pytest.mark.parametrize("backend", ["simd", "reference"])
def test_tensors_match_onnxruntime(sennet, example, tmp_path, backend):
    pixels = np.asarray(Image.open(example / "scenes" / "lake.jpg").resize((256, 256)))
    feeds = {"images": np.ascontiguousarray(pixels.transpose(2, 0, 1)[None] / 255, np.float32)}
    got = run_sennet(sennet, example / "model.onnx", feeds, tmp_path, "--backend", backend)
    assert_close(got, run_onnxruntime(example / "model.onnx", feeds))


@pytest.mark.parametrize("scene", SCENES)
def test_the_stored_truth_is_the_generators(example, scene):
    _, things = make_scene(*BUNDLED[scene])
    stored = [t for t in json.loads((example / "truth.json").read_text()) if t["scene"] == scene]
    assert [thing["label"] for thing in stored] == [thing.label for thing in things]
    np.testing.assert_allclose([t["box"] for t in stored], [t.box for t in things], atol=0.051)


def test_it_is_under_a_megabyte(example):
    assert sum(path.stat().st_size for path in example.rglob("*") if path.is_file()) < 1_000_000
