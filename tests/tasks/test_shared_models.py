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
    "ppocr-v3-det": ["--preset", "ppocr-det"],
    "selfie-segmentation": [],
    "super-resolution-10": [],
    "ultraface-rfb-320": ["--preset", "ultraface"],
    # Dynamic quantisation makes much of rounding, so this needs the very resize of its case.
    "yolo26n-int8": ["--filter", "linear-float"],
    "yolov5n-fp16": [],
    "yolov8n-int8": [],
    "yolox-nano": [],
    "yunet-n-dynamic": ["--size", "320"],
}


def is_same_object(found, wanted):
    is_same_class = (found["class"], found["label"]) == (wanted["index"], wanted["label"])
    return is_same_class and overlap(np.array(found["box"]), np.array(wanted["box"])) >= 0.9


def check_record(record, expected):
    if "text" in expected:
        assert record["text"] == expected["text"]
    elif expected.get("top1_stable"):
        got, want = record["classes"][0], expected["top"][0]
        assert (got["class"], got["label"]) == (want["index"], want["label"])
    for wanted in expected.get("detections", []):
        scores = [item["score"] for item in record["detections"] if is_same_object(item, wanted)]
        # An unstable score lies in the model's rounding noise, which differs by instruction set.
        if wanted.get("stable", True):
            assert scores, (wanted, record)
            assert min(abs(score - wanted.get("score", 1)) for score in scores) <= 0.05, wanted
    assert len(record.get("detections", [])) <= len(expected.get("detections", [])) + 2


@pytest.mark.parametrize("name", FLAGS)
def test_model_gives_its_expected_results(sennet, shared, tmp_path, name):
    folder = shared / "models" / name
    case = json.loads((folder / "case.json").read_text())
    flags = [*FLAGS[name], "--color-profile", "ignore"]  # as Pillow read the photos
    for flag, key in ("--conf", "score"), ("--iou", "nms_iou"):
        if case.get("thresholds", {}).get(key):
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
