"""The class names of ImageNet, COCO and Pascal VOC."""

import json

import numpy as np
import pytest

from tasks.synthetic import constant_model, predict, write_photo


def peak(count, index):
    return {"logits": np.eye(count)[None, index] * 9}


@pytest.mark.parametrize(
    ("name", "count", "index", "label"),
    [
        ("imagenet", 1000, 0, "tench"),
        ("imagenet", 1000, 999, "toilet tissue"),
        ("ImageNet", 1001, 282, "tabby"),
        ("coco", 80, 16, "dog"),
        ("coco", 91, 18, "dog"),
        ("voc", 20, 14, "person"),
        ("voc", 21, 15, "person"),
    ],
)
def test_a_set_fits_each_way_of_counting(read, name, count, index, label):
    record = read(peak(count, index), "--task", "classify", "--labels", name)
    assert record["classes"][0]["label"] == label


def test_a_set_that_does_not_fit_is_refused(refusal):
    assert "has 20 labels" in refusal(peak(30, 0), "--task", "classify", "--labels", "voc")


def test_a_file_of_the_same_name_wins_but_a_folder_does_not(sennet, tmp_path):
    model = constant_model(tmp_path / "m.onnx", peak(20, 2))
    command = [model, write_photo(tmp_path / "p.png"), "--task", "classify", "--labels", "voc"]
    (tmp_path / "voc").mkdir()
    assert "bird" in sennet(*command, cwd=tmp_path).stdout
    (tmp_path / "voc").rmdir()
    (tmp_path / "voc").write_text("".join(f"own{index}\n" for index in range(20)))
    assert "own2" in sennet(*command, cwd=tmp_path).stdout


def test_a_recipe_can_name_a_set(read, tmp_path):
    (tmp_path / "model.sennet.json").write_text('{"sennet_recipe": 1, "labels": "imagenet"}')
    assert read(peak(1000, 1))["classes"][0]["label"] == "goldfish"


@pytest.mark.parametrize(
    ("tag", "count", "label"),
    [
        ("a1_in1k", 1000, "goldfish"),
        ("sw_in12k_ft_in1k_384", 1000, "goldfish"),
        ("in1k_ft_inat21", 1000, "1"),
        ("untrained", 1000, "1"),
        ("a1_in1k", 37, "1"),
    ],
)
def test_only_the_models_own_files_bring_a_set_unasked(sennet, tmp_path, tag, count, label):
    described = {"tag": tag, "input_size": [3, 64, 64], "num_classes": 1000}
    config = {"architecture": "resnet18", "num_classes": count, "pretrained_cfg": described}
    (tmp_path / "config.json").write_text(json.dumps(config))
    model = constant_model(tmp_path / "m.onnx", peak(count, 1))
    photo = write_photo(tmp_path / "p.png")
    assert predict(sennet, model, photo, "--task", "classify")["classes"][0]["label"] == label
    (tmp_path / "labels.txt").write_text("".join(f"own{index}\n" for index in range(count)))
    assert predict(sennet, model, photo, "--task", "classify")["classes"][0]["label"] == "own1"


def test_numbers_come_with_a_way_to_name_them(sennet, tmp_path):
    command = [constant_model(tmp_path / "m.onnx", peak(1000, 1)), write_photo(tmp_path / "p.png")]
    done = sennet(*command)
    assert "goldfish" not in done.stdout
    assert "--labels imagenet" in done.stderr
    assert "as numbers" not in sennet(*command, "--labels", "imagenet").stderr
