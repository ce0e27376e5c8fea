"""A flag for reading the outputs either has an effect, or is refused."""

import json

import numpy as np
import pytest

from tasks.synthetic import CELLS, constant_model, write_photo

MODELS = {
    "raw": ({"out": np.zeros((1, 5))}, "--task=raw"),
    "classify": ({"out": np.zeros((1, 5))}, "--task=classify"),
    "yolov8": ({"out": np.zeros((1, 7, CELLS))}, "--head=yolov8"),
    "end2end": ({"out": np.zeros((1, 9, 6))}, "--head=end2end"),
    "detr": ({"logits": np.zeros((1, 9, 5)), "boxes": np.zeros((1, 9, 4))}, "--head=detr"),
    "semantic": ({"out": np.zeros((1, 5, 8, 8))}, "--head=semantic"),
    "matte": ({"out": np.zeros((1, 1, 8, 8))}, "--head=matte"),
}
DETECTORS = "yolov8 end2end detr"
APPLIES_TO = {
    "--top=2": "classify",
    "--conf=0.5": f"classify {DETECTORS}",
    "--iou=0.5": DETECTORS,
    "--max-det=9": DETECTORS,
    "--agnostic": DETECTORS,
    "--nms": DETECTORS,
    "--box-units=pixels": DETECTORS,
    "--multi-label": "yolov8",
    "--classes=1": f"classify semantic {DETECTORS}",
    "--activation=sigmoid": "classify yolov8 detr semantic matte",
    "--read-output=out": "raw classify yolov8 end2end semantic matte",
    "--box-order=yxyx": "",
    "--columns=box-class-score": "",
    "--background=first": "classify",
    "--output-range=byte": "matte",
    "--original-size": "matte",
    "--output-border=0": "semantic matte",
    "--text-order=visual": "",
    "--tile-overlap=0.5": "",
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_flag_that_cannot_apply_is_wrong_usage(sennet, tmp_path, kind):
    outputs, choice = MODELS[kind]
    run = constant_model(tmp_path / "m.onnx", outputs), write_photo(tmp_path / "photo.png"), choice
    for flag, kinds in APPLIES_TO.items():
        applies = kind in kinds.split()
        result = sennet(*run, flag, status=0 if applies else 2)
        assert applies or flag.split("=")[0] in result.stderr


@pytest.mark.parametrize(
    "flag",
    [
        "--pad=3",
        "--short-side=80",
        "--crop-share=0.9",
        "--resize=80",
        "--font=my.ttf",
        "--null",
        "--rtol=0.1",
        "--atol=0.1",
        "--score-tolerance=0.1",
        "--match-iou=0.5",
    ],
)
def test_a_flag_without_the_one_that_it_adjusts(refusal, flag):
    assert flag.split("=")[0] in refusal(*MODELS["classify"], flag)


def test_stored_results_take_no_settings_of_a_model(sennet, example, tmp_path):
    sennet(example / "model.onnx", example / "scenes", "-o", tmp_path / "found.jsonl")
    for folder in "cat", "dog":
        (tmp_path / "set" / folder).mkdir(parents=True)
        write_photo(tmp_path / "set" / folder / "a.png")
    run = "eval", tmp_path / "found.jsonl", tmp_path / "set", "--conf", "0.9"
    assert "--conf is for a model" in sennet(*run, status=2).stderr


def test_labels_need_classes(refusal, names):
    for kind in "raw", "matte":
        assert "--labels does not apply" in refusal(*MODELS[kind], names("a"))


def test_a_recipe_may_hold_settings_that_do_not_apply(read, tmp_path):
    recipe = {"sennet_recipe": 1, "iou": 0.5, "output-range": "byte"}
    (tmp_path / "model.sennet.json").write_text(json.dumps(recipe))
    assert len(read(*MODELS["classify"])["classes"]) == 5


def test_iou_and_agnostic_reach_final_boxes(read):
    rows = [[8, 24, 40, 40, 0.9, 0], [9, 24, 40, 40, 0.8, 0], [8, 25, 40, 40, 0.7, 1]]
    for flags, count in ([], 3), (["--iou", "0.5"], 2), (["--agnostic"], 1):
        assert len(read({"out": [rows]}, "--head", "end2end", *flags)["detections"]) == count


def test_an_attention_mask_is_not_to_be_filled_with_zeros(refusal):
    message = refusal({"out": np.zeros((1, 5))}, inputs={"attention_mask": (np.int64, (1, 4))})
    assert "--fill ones" in message
    assert "zeros" not in message
