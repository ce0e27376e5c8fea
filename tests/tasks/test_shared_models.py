"""Real models give what their case.json says, from the photo itself."""

import json

import numpy as np
import pytest
from PIL import Image

from tasks.synthetic import overlap, predict

# The flags that each needs beyond its thresholds. Most are recognised from their graphs.
FLAGS = {
    "blazeface-nms": [],
    "fastestdet": [],
    "mnist-8": [],
    "mobilenet-v1-qdq": [],
    "mobilenet-v2-torch-qdq": [],
    "nanodet-m-320": [],
    "ppocr-v2-rec": [],
    "ppocr-v3-det": ["--preset", "ppocr-det", "--size", "384x192"],
    "selfie-segmentation": [],
    "super-resolution-10": [],
    "ultraface-rfb-320": ["--preset", "ultraface"],
    "yolo26n-int8": [],
    "yolov5n-fp16": [],
    "yolov8n-int8": [],
    "yolox-nano": [],
    "yunet-n-dynamic": ["--size", "320"],
}


def is_same_object(found, wanted):
    return (
        (found["class"], found["label"]) == (wanted["index"], wanted["label"])
        and overlap(np.array(found["box"]), np.array(wanted["box"])) >= 0.9
        and abs(found["score"] - wanted.get("score", 1)) <= 0.05
    )


def check_record(record, expected):
    if "text" in expected:
        assert record["text"] == expected["text"]
    elif "top" in expected:
        got, want = record["classes"][0], expected["top"][0]
        if expected["top1_stable"]:
            assert (got["class"], got["label"]) == (want["index"], want["label"])
            assert got["score"] == pytest.approx(want["score"], abs=0.1)
    else:
        found = record["detections"]
        required = [item for item in expected["detections"] if item.get("stable", True)]
        for wanted in required:
            assert any(is_same_object(item, wanted) for item in found), (wanted, found)
        assert len(found) <= len(expected["detections"]) + 2


@pytest.mark.parametrize("name", FLAGS)
def test_model_gives_its_expected_results(sennet, shared, tmp_path, name):
    folder = shared / "models" / name
    case = json.loads((folder / "case.json").read_text())
    flags = list(FLAGS[name])
    for flag, key in ("--conf", "score"), ("--iou", "nms_iou"):
        if (case["thresholds"] or {}).get(key):
            flags += [flag, case["thresholds"][key]]
    for expected in case["expected"]:
        photo = shared / "images" / expected["image"]
        if "file" not in expected:
            check_record(predict(sennet, folder / "model.onnx", photo, *flags), expected)
            continue
        sennet("run", folder / "model.onnx", photo, *flags, "-o", tmp_path / "out.png")
        got = np.asarray(Image.open(tmp_path / "out.png"), float)
        want = np.asarray(Image.open(folder / expected["file"]), float)
        assert got.shape == want.shape
        assert np.abs(got - want).mean() < 0.5
