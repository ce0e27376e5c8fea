"""Where settings come from, judged by the tensor that the model is fed."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from support.models import make_model, node, read_tensor, run_sennet, save_model
from tasks.synthetic import CELLS, constant_model, predict, write_photo

SCORES = {"logits": np.array([[1.0, 0, 2]])}
IMAGENET = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
OPEN = (1, 3, "height", "width")


@pytest.fixture
def photo(tmp_path):
    return write_photo(tmp_path / "photo.png")


@pytest.fixture
def fed(sennet, tmp_path, photo):
    """The picture that a model is fed, with its channels last."""

    def run(model, *flags):
        shutil.rmtree(tmp_path / "case", ignore_errors=True)
        sennet("run", model, photo, "--record", tmp_path / "case", *flags)
        tensor = read_tensor(tmp_path / "case/input_0.pb")[0]
        return tensor.transpose(1, 2, 0) if tensor.shape[0] <= 4 else tensor

    return run


def resized(photo, size, resample=Image.Resampling.BILINEAR):
    return np.asarray(Image.open(photo).resize(size, resample), float)


def assert_levels(tensor, levels, mean=0.0, std=1.0, scale=1 / 255):
    assert tensor.shape == levels.shape
    np.testing.assert_allclose((tensor * std + mean) / scale, levels, atol=1.01)


def write_json(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def test_flag_beats_recipe_beats_metadata_beats_guess(fed, tmp_path):
    outputs = {"output0": np.zeros((1, 6, CELLS))}
    model = constant_model(tmp_path / "model.onnx", outputs, shape=OPEN)
    assert fed(model, "--head", "yolov8").shape == (640, 640, 3)
    metadata = {"task": "detect", "imgsz": "[64, 96]", "stride": "8"}
    constant_model(model, outputs, shape=OPEN, metadata=metadata)
    assert fed(model).shape == (48, 96, 3)
    write_json(tmp_path / "model.sennet.json", {"sennet_recipe": 1, "size": [32, 32]})
    assert fed(model).shape == (16, 32, 3)
    assert fed(model, "--size", "128").shape == (64, 128, 3)
    assert fed(model, "--recipe", "none").shape == (48, 96, 3)


def test_guesses_are_announced_until_flags_replace_them(sennet, tmp_path, photo):
    model = constant_model(tmp_path / "model.onnx", {"out": np.zeros((1, 1000))})
    message = sennet(model, photo).stderr
    assert "--task classify" in message
    assert "--mean 0.485,0.456,0.406" in message
    assert "assumed" not in sennet(model, photo, "--task", "classify", "--preset", "timm").stderr


def test_a_guess_never_completes_the_users_statistics(fed, tmp_path, photo):
    model = constant_model(tmp_path / "model.onnx", {"out": np.zeros((1, 1000))})
    want = resized(photo, (146, 73))[4:68, 41:105]
    assert_levels(fed(model), want, *IMAGENET)
    assert_levels(fed(model, "--scale", "1"), want, scale=1)
    assert_levels(fed(model, "--task", "raw"), want, *IMAGENET)


def test_shape_and_type_decide_layout_channels_and_scale(fed, tmp_path, photo):
    model = constant_model(tmp_path / "model.onnx", SCORES, shape=(np.uint8, (1, 20, 30, 1)))
    want = cv2.resize(np.asarray(Image.open(photo).convert("L")), (30, 20))
    np.testing.assert_allclose(
        fed(model, "--preset", "inception")[..., 0], want.astype(int), atol=1
    )


def test_a_cap_on_the_long_side_never_enlarges(fed, tmp_path):
    model = constant_model(tmp_path / "model.onnx", SCORES, shape=OPEN)
    assert fed(model, "--fit", "none", "--long-side", "50").shape == (25, 50, 3)
    assert fed(model, "--fit", "none", "--long-side", "500").shape == (100, 200, 3)


def test_onnx_image_metadata(fed, tmp_path, photo):
    metadata = {"image.bitmappixelformat": "BGR8", "Image.NominalPixelRange": "Normalized_1_1"}
    model = constant_model(tmp_path / "model.onnx", SCORES, metadata=metadata)
    assert_levels(fed(model), cv2.resize(cv2.imread(str(photo)), (64, 64)), 0.5, 0.5)


@pytest.mark.parametrize(
    ("processor", "size", "window", "resample", "statistics"),
    [
        ({"size": 32}, (32, 32), np.s_[:], 2, (0.5, 0.5)),
        ({"size": {"height": 20, "width": 30}, "do_normalize": False}, (30, 20), np.s_[:], 2, ()),
        (
            {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 32, "crop_pct": 0.9},
            (70, 35),
            np.s_[1:33, 19:51],
            3,
            (0.5, 0.5),
        ),
        (
            {"image_processor_type": "DeiTImageProcessor", "size": 40, "crop_size": 32},
            (40, 40),
            np.s_[4:36, 4:36],
            3,
            (0.5, 0.5),
        ),
        (
            {"image_processor_type": "DetrImageProcessor", "size": 40, "max_size": 60},
            (60, 30),
            np.s_[:],
            2,
            IMAGENET,
        ),
        (
            {"image_processor_type": "DPTImageProcessor", "size": 60}
            | {"keep_aspect_ratio": True, "ensure_multiple_of": 14},
            (126, 56),
            np.s_[:],
            3,
            (0.5, 0.5),
        ),
        (
            {"size": {"shortest_edge": 40}, "do_center_crop": True, "crop_size": 32, "resample": 1}
            | {"image_mean": [0.1, 0.2, 0.3], "image_std": 2},
            (80, 40),
            np.s_[4:36, 24:56],
            1,
            ([0.1, 0.2, 0.3], 2),
        ),
    ],
)
def test_hugging_face_processors(
    fed, tmp_path, photo, processor, size, window, resample, statistics
):
    write_json(tmp_path / "repo/preprocessor_config.json", processor)
    (tmp_path / "repo/onnx").mkdir()
    model = constant_model(tmp_path / "repo/onnx/model.onnx", SCORES, shape=OPEN)
    assert_levels(fed(model), resized(photo, size, resample)[window], *statistics)


@pytest.mark.parametrize(("declared", "size"), [(("h", "w"), (64, 64)), ((20, 30), (20, 30))])
def test_detrs_pixel_mask_is_all_ones(sennet, tmp_path, photo, declared, size):
    inputs = {"pixel_mask": (np.int64, [1, *declared])}
    sennet(
        constant_model(tmp_path / "model.onnx", SCORES, inputs=inputs),
        photo,
        "--record",
        tmp_path / "case",
    )
    mask = read_tensor(tmp_path / "case/input_1.pb")
    np.testing.assert_array_equal(mask, np.ones((1, *size), np.int64), strict=True)


def test_id2label_is_ordered_by_number(sennet, tmp_path, photo):
    config = {"id2label": {"2": "two", "0": "zero", "1": "one"}}
    write_json(tmp_path / "config.json", config | {"architectures": ["ViTForImageClassification"]})
    record = predict(sennet, constant_model(tmp_path / "model.onnx", SCORES), photo)
    assert [item["label"] for item in record["classes"]] == ["two", "zero", "one"]


def test_timm_configuration(fed, tmp_path, photo):
    pretrained = {"input_size": [3, 32, 32], "interpolation": "bicubic", "crop_pct": 0.8}
    write_json(tmp_path / "config.json", {"pretrained_cfg": pretrained | {"mean": 0, "std": 2}})
    model = constant_model(tmp_path / "model.onnx", SCORES, shape=OPEN)
    assert_levels(fed(model), resized(photo, (80, 40), 3)[4:36, 24:56], 0, 2)


def test_a_broken_side_file_is_reported_and_passed_over(sennet, tmp_path, photo):
    (tmp_path / "config.json").write_text('{"id2label": ')
    assert "config.json" in sennet(constant_model(tmp_path / "model.onnx", SCORES), photo).stderr


def test_undeclared_shapes_are_found_by_a_trial(sennet, tmp_path, photo):
    nodes = [node("ReduceMean", "x", "out", axes=[2, 3], keepdims=0)]
    model = make_model(nodes, {"x": OPEN}, {"out": ("n", "classes")})
    record = predict(
        sennet, save_model(model, tmp_path / "model.onnx"), photo, "--task", "classify"
    )
    assert len(record["classes"]) == 3


def test_version_1_of_the_recipe_file(sennet, fed, tmp_path, photo):
    model = constant_model(tmp_path / "model.onnx", SCORES)
    flags = ["--recipe", Path(__file__).with_name("recipe-v1.sennet.json")]
    want = np.full((64, 64, 3), 7)
    want[:32] = cv2.resize(cv2.imread(str(photo)), (64, 32), interpolation=cv2.INTER_NEAREST)
    assert_levels(fed(model, *flags), want, [0.1, 0.2, 0.3], 0.5)
    labels = [item["label"] for item in predict(sennet, model, photo, *flags)["classes"]]
    assert labels == ["dog", "cat"]


def test_max_depth_limits_a_recipe(sennet, tmp_path, photo):
    write_json(tmp_path / "model.sennet.json", {"sennet_recipe": 1, "labels": ["[[", "{{", "c"]})
    model = constant_model(tmp_path / "model.onnx", SCORES)
    sennet(model, photo, "--max-depth", "2")
    assert "--max-depth" in sennet(model, photo, "--max-depth", "1", status=2).stderr


def test_a_saved_recipe_replaces_the_flags(sennet, example, tmp_path):
    model, photo = shutil.copy(example / "model.onnx", tmp_path), example / "scenes/lake.jpg"
    (tmp_path / "names.txt").write_text("a\nb, c\n=d\né\n")
    flags = ["--labels", tmp_path / "names.txt", "--fit", "stretch", "--classes", "b, c,3"]
    want = predict(sennet, model, photo, *flags)
    assert want != predict(sennet, model, photo)
    sennet("info", model, *flags, "--save-recipe", tmp_path / "model.sennet.json")
    assert predict(sennet, model, photo) == want


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ({"size": 64}, "sennet_recipe"),
        ({"sennet_recipe": 3}, "version 3"),
        ({"sennet_recipe": 1, "sise": 64}, "sise"),
        ({"sennet_recipe": 1, "fit": "squeeze"}, "letterbox"),
        ({"sennet_recipe": 1, "size": 32}, "[1,3,64,64]"),
        ({"sennet_recipe": 1, "labels": "gone.txt"}, "gone.txt"),
    ],
)
def test_a_bad_recipe_is_named_with_its_fault(sennet, tmp_path, photo, content, complaint):
    write_json(tmp_path / "model.sennet.json", content)
    message = sennet(constant_model(tmp_path / "model.onnx", SCORES), photo, status=2).stderr
    assert "model.sennet.json" in message
    assert complaint in message


@pytest.mark.parametrize(
    "flags",
    [
        "--size 32",
        "--size 64x",
        "--layout nhwc",
        "--channels gray",
        "--std 1,0,1",
        "--mean 1,2",
        "--mean 1,2,3,4",
        "--scale nan",
        "--conf 25",
        "--top 0",
        "--preset nothing",
        "--head nothing",
        "--head yolox --task classify",
        "--task detect",
        "--classes zebra",
        "--classes 3",
        "--read-output nothing",
    ],
)
def test_a_flag_that_cannot_apply_is_wrong_usage(sennet, tmp_path, photo, flags):
    model = constant_model(tmp_path / "model.onnx", SCORES)
    assert flags.split()[0] in sennet(model, photo, *flags.split(), status=2).stderr


def test_quiet_hides_no_guess(sennet, tmp_path, photo):
    model = constant_model(tmp_path / "model.onnx", {"out": np.zeros((1, 1000))}, shape=OPEN)
    message = sennet(model, photo, "-q").stderr
    assert "--task classify" in message
    assert "--mean 0.485,0.456,0.406" in message
    assert "assuming" in sennet("run", model, "--fill", "zeros", "-q").stderr
    assert sennet(model, photo, "-q", "--task", "classify", "--preset", "timm").stderr == ""


def test_steps_and_a_second_model_announce_their_guesses(sennet, tmp_path, photo):
    model = constant_model(tmp_path / "model.onnx", SCORES)
    line = json.dumps({"images": str(photo)}) + "\n"
    message = sennet("run", model, "--steps", "-q", stdin=line * 3).stderr
    assert message.count("--scale 1/255") == 1
    other = constant_model(tmp_path / "other.onnx", SCORES, shape=(1, 3, 32, 32))
    assert "other.onnx: assumed" in sennet("diff", model, other, photo, "-q").stderr


@pytest.mark.parametrize(
    ("task", "size", "top"), [("depth", (64, 64), 0), ("semantic", (64, 32), 16)]
)
def test_ultralytics_dense_tasks(fed, tmp_path, photo, task, size, top):
    metadata = {"task": task, "imgsz": "[64, 64]", "stride": "32"}
    model = constant_model(tmp_path / "model.onnx", SCORES, metadata=metadata)
    want = np.full((64, 64, 3), 114)
    want[top : top + size[1]] = cv2.resize(np.asarray(Image.open(photo)), size)
    assert_levels(fed(model, "--task", "raw"), want)


def test_an_unknown_task_of_ultralytics_is_refused(sennet, tmp_path, photo):
    model = constant_model(tmp_path / "m.onnx", SCORES, metadata={"task": "flow", "imgsz": "64"})
    assert '"flow"' in sennet(model, photo, "--task", "raw", status=2).stderr
    sennet(model, photo, "--task", "raw", "--preset", "yolo")


def test_a_policys_grey_is_the_mean(sennet, tmp_path):
    Image.new("RGB", (8, 8), (30, 60, 240)).save(tmp_path / "frame.png")
    nodes = [
        node("Flatten", "obs_1", "continuous_actions"),
        node("Identity", "v", "version_number"),
    ]
    inputs = {"obs_0": (1, 3, 4, 4), "obs_1": (1, 1, 2, 2)}
    model = make_model(nodes, inputs, "continuous_actions version_number", {"v": np.float32([3])})
    frames = [part for name in inputs for part in ("-i", f"{name}={tmp_path}/frame.png")]
    actions = run_sennet(sennet, model, {}, tmp_path, *frames)["continuous_actions"]
    np.testing.assert_allclose(actions, 110 / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--fit resize", "--resize-by"),
        ("--fit resize --resize-by inside", "--resize WxH"),
        ("--fit stretch --size 8 --resize-by inside", "--resize-by does nothing"),
        ("--fit crop --size 8 --min-size 20", "--min-size does nothing"),
        ("--fit none --trim-margins", "--size"),
        ("--size 64 --trim-margins --head end2end", "--task raw"),
        ("--pad 1,2", "R,G,B"),
    ],
)
def test_a_rule_that_cannot_work_is_wrong_usage(sennet, tmp_path, photo, flags, complaint):
    model = constant_model(tmp_path / "model.onnx", {"out": np.zeros((1, 5, 6))}, shape=OPEN)
    task = [] if "--head" in flags else ["--task", "raw"]
    assert complaint in sennet(model, photo, *flags.split(), *task, status=2).stderr
