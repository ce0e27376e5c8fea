"""What the files of transformers and timm make of an image, and when they are refused or unused."""

import json

import numpy as np
import pytest
from PIL import Image

from support.models import make_model, node, read_tensor, save_model
from support.pixels import record_inputs, sink_model
from tasks.synthetic import constant_model, predict, write_photo

HALVES = (0.5, 0.5)
IMAGENET = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
CLIP = ([0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711])
NEAREST, BILINEAR, BICUBIC = 0, 2, 3
OPEN = (1, 3, "height", "width")


@pytest.fixture
def photo(tmp_path):
    return write_photo(tmp_path / "photo.png", (200, 100))


def write_json(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def write_processor(folder, name, **keys):
    keys |= {"image_processor_type": f"{name}ImageProcessor"}
    return write_json(folder / "preprocessor_config.json", keys)


@pytest.fixture
def fed(sennet, tmp_path, photo):
    """The tensor, with its channels last, that a model beside the test's files is fed."""

    def run(*flags, shape=OPEN):
        model = sink_model(tmp_path / "model.onnx", shape)
        return record_inputs(sennet, model, [photo], *flags)[1][0].transpose(1, 2, 0)

    return run


def resized(photo, size, resample):
    return np.asarray(Image.open(photo).resize(size, resample), float)


def assert_levels(tensor, levels, statistics=(0, 1), scale=1 / 255):
    mean, std = map(np.array, statistics)
    assert tensor.shape == levels.shape
    np.testing.assert_allclose((tensor * std + mean) / scale, levels, atol=0.01)


@pytest.mark.parametrize(
    ("name", "keys", "size", "window", "resample", "statistics"),
    [
        ("Blip", {"size": 24}, (24, 24), np.s_[:], BICUBIC, CLIP),
        ("Levit", {"size": 28, "crop_size": 24}, (64, 32), np.s_[4:28, 20:44], BICUBIC, IMAGENET),
        ("GLPN", {"size_divisor": 16}, (192, 96), np.s_[:], BILINEAR, (0, 1)),
        ("Yolos", {"size": 40, "max_size": 90}, (80, 32), np.s_[:], BILINEAR, IMAGENET),
        ("Mask2Former", {"size": 40, "max_size": 90}, (96, 64), np.s_[:], BILINEAR, IMAGENET),
        ("Vilt", {"size": 72, "size_divisor": 16}, (112, 48), np.s_[:], BICUBIC, HALVES),
        ("TextNet", {"size": 40}, (96, 64), np.s_[:], BILINEAR, IMAGENET),
        ("Pixtral", {"size": {"longest_edge": 70}}, (80, 48), np.s_[:], BICUBIC, CLIP),
        ("DPT", {"size": 280, "keep_aspect_ratio": True}, (280, 140), np.s_[:], BICUBIC, HALVES),
        ("CLIP", {"do_resize": False, "crop_size": 50}, (200, 100), np.s_[25:75, 75:125], 0, CLIP),
        # A key for a step that the class lacks does nothing.
        ("Segformer", {"size": 30, "do_center_crop": True}, (30, 30), np.s_[:], 2, IMAGENET),
        # It takes 1 away, normalises, and divides again.
        (
            "EfficientNet",
            {"size": 20, "rescale_offset": True, "image_mean": 0.25, "image_std": 0.4},
            (20, 20),
            np.s_[:],
            BICUBIC,
            (1.25, 0.16),
        ),
    ],
)
def test_processors(fed, tmp_path, photo, name, keys, size, window, resample, statistics):
    write_processor(tmp_path, name, **keys)
    assert_levels(fed(), resized(photo, size, resample)[window], statistics)


def test_sam_pads_after_it_normalises(fed, tmp_path, photo):
    write_processor(tmp_path, "Sam", size={"longest_edge": 65}, pad_size=72)
    tensor = fed()
    assert_levels(tensor[:33, :65], resized(photo, (65, 33), BILINEAR), IMAGENET)
    assert tensor.shape == (72, 72, 3)
    assert not tensor[33:].any()
    assert not tensor[:, 65:].any()


def test_a_line_of_text_is_padded_whichever_sides_are_fixed(fed, tmp_path):
    write_processor(tmp_path, "PPOCRV6SmallRec")
    for shape in OPEN, (1, 3, 48, "width"), (1, 3, 48, 320):
        tensor = fed(shape=shape)
        assert tensor.shape == (48, 320, 3)
        assert tensor[:, 95].any()
        assert not tensor[:, 96:].any()


def test_the_resize_follows_an_export_of_another_size(fed, tmp_path, photo):
    write_processor(tmp_path, "DeiT", size=40, crop_size=32)
    assert_levels(fed(shape=(1, 3, 64, 64)), resized(photo, (80, 80), BICUBIC)[8:72, 8:72], HALVES)


def test_a_processors_padding_is_masked(sennet, tmp_path, photo):
    write_processor(tmp_path, "Detr", size={"max_height": 40, "max_width": 40}, pad_size=48)
    inputs = {"pixel_mask": (np.int64, [1, "h", "w"])}
    model = constant_model(tmp_path / "m.onnx", {"out": np.zeros(3)}, shape=OPEN, inputs=inputs)
    sennet(model, photo, "--task", "raw", "--record", tmp_path / "case")
    want = np.pad(np.ones((1, 20, 40)), ((0, 0), (0, 28), (0, 8)))
    np.testing.assert_array_equal(read_tensor(tmp_path / "case/input_1.pb"), want)


def test_boxes_come_back_through_a_border(sennet, tmp_path, photo):
    write_processor(tmp_path, "Llava", size=64, crop_size=64, do_pad=True)
    rows = {"output0": np.array([[[16.0, 24, 48, 40, 0.9, 0]]])}
    record = predict(sennet, constant_model(tmp_path / "m.onnx", rows), photo, "--head", "end2end")
    np.testing.assert_allclose(record["detections"][0]["box"], [50, 25, 150, 75], atol=0.01)


def test_processor_config_comes_first(fed, tmp_path, photo):
    write_processor(tmp_path, "ViT", size=8)
    write_json(tmp_path / "processor_config.json", {"processor_class": "CLIPProcessor"})
    assert fed().shape == (8, 8, 3)
    nested = {"image_processor_type": "BlipImageProcessorFast", "size": 12}
    write_json(tmp_path / "processor_config.json", {"image_processor": nested})
    assert_levels(fed(), resized(photo, (12, 12), BICUBIC), CLIP)


def test_the_model_type_names_the_class(fed, tmp_path, photo):
    write_json(tmp_path / "preprocessor_config.json", {"size": 20, "crop_size": 20})
    write_json(tmp_path / "config.json", {"model_type": "dinov2"})
    assert_levels(fed(), resized(photo, (40, 20), BICUBIC)[:, 10:30], CLIP)


def test_keys_of_no_class_are_a_guess(sennet, tmp_path, photo):
    write_json(tmp_path / "preprocessor_config.json", {"size": 20})
    result, _ = record_inputs(sennet, sink_model(tmp_path / "model.onnx"), [photo], "-q")
    assert "--size 20x20" in result.stderr
    assert "--mean 0.5" in result.stderr


# ---- Refusals ----


@pytest.mark.parametrize(
    ("name", "keys", "complaint"),
    [
        ("Qwen2VL", {}, "Qwen2VLImageProcessor"),
        ("ViTHybridish", {}, "ViTHybridishImageProcessor"),
        ("Gemma3", {"do_pan_and_scan": True}, "do_pan_and_scan"),
        ("ImageGPT", {}, "do_color_quantize"),
        ("ViT", {"do_equalize": True}, "do_equalize"),
        ("ViT", {"auto_map": {"AutoImageProcessor": "own.Processor"}}, "auto_map"),
        ("ViT", {"size": "large"}, '"size": "large"'),
        ("ViT", {"size": {"height": 1e30, "width": 4}}, "--size"),
        ("ViT", {"size": [-4, 4]}, '"size"'),
        ("ViT", {"resample": 9}, "resample"),
        ("ViT", {"resample": "bicubic"}, "resample"),
        ("ViT", {"image_mean": [0.5, 0.5]}, "image_mean"),
        ("ViT", {"image_std": [0.5, 0, 0.5]}, "--std"),
        ("ViT", {"do_resize": "no"}, "do_resize"),
        ("DeiT", {"do_pad": True, "pad_size": 300}, "pad_size"),
        ("ConvNext", {"size": 224, "crop_pct": 0}, "crop_pct"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(sennet, tmp_path, photo, name, keys, complaint):
    write_processor(tmp_path, name, **keys)
    message = sennet(sink_model(tmp_path / "model.onnx"), photo, "-q", status=2).stderr
    assert "preprocessor_config.json" in message
    assert complaint in message
    assert "--preset" in message


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"preprocessor_config.json": '{"size": '}, "cannot be read"),
        ({"processor_config.json": "[]"}, "cannot be read"),
        ({"preprocessor_config.json": "{}", "config.json": '{"model_type": "fuyu"}'}, "fuyu"),
        ({"config.json": '{"pretrained_cfg": {"interpolation": "random"}}'}, "interpolation"),
        ({"config.json": '{"pretrained_cfg": {"crop_mode": "tiles"}}'}, "crop_mode"),
    ],
)
def test_other_files_that_are_refused(sennet, tmp_path, photo, files, complaint):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert complaint in sennet(sink_model(tmp_path / "model.onnx"), photo, status=2).stderr


def test_every_way_to_feed_an_image_is_refused(sennet, tmp_path, photo):
    write_processor(tmp_path, "LlavaNext")
    model = constant_model(tmp_path / "model.onnx", {"logits": np.array([[1.0, 0]])})
    (tmp_path / "first").mkdir()
    write_json(tmp_path / "first/config.json", {})
    rows = {"output0": np.array([[[16.0, 24, 48, 40, 0.9, 0]]])}
    first = constant_model(tmp_path / "first/model.onnx", rows)
    (tmp_path / "val/cat").mkdir(parents=True)
    write_photo(tmp_path / "val/cat/a.png")
    for command in [
        ("run", model, photo, "-o", tmp_path / "out.npy"),
        ("run", model, "-i", f"images={photo}"),
        ("run", first, photo, "--head", "end2end", "--then", model),
        ("eval", model, tmp_path / "val"),
        ("diff", model, model, photo),
        ("info", model, "--save-recipe", tmp_path / "saved.json"),
    ]:
        assert "LlavaNextImageProcessor" in sennet(*command, status=2).stderr


def test_a_refused_processor_does_not_stop_tensors(sennet, tmp_path):
    write_processor(tmp_path, "LlavaNext")
    model = constant_model(tmp_path / "model.onnx", {"logits": np.array([[1.0, 0]])})
    np.save(tmp_path / "x.npy", np.zeros((1, 3, 64, 64), np.float32))
    result = sennet("run", model, "-i", f"images={tmp_path}/x.npy", "--task", "classify")
    assert "Llava" not in result.stderr
    sennet("run", model, "--fill", "zeros")
    assert "LlavaNextImageProcessor" in sennet("info", model).stderr


def test_flags_take_the_place_of_a_refused_processor(sennet, fed, tmp_path, photo):
    write_processor(tmp_path, "LlavaNext", image_mean=0.9, size=10)
    flags = ("--size", "30x20", "--filter", "bicubic", "--mean", "0.5", "--std", "0.5")
    assert_levels(fed(*flags), resized(photo, (30, 20), BICUBIC), HALVES)
    assert_levels(fed("--preset", "clip"), resized(photo, (448, 224), BICUBIC)[:, 112:336], CLIP)
    for too_few in flags[:4], flags[4:]:
        sennet(tmp_path / "model.onnx", photo, *too_few, status=2)


# ---- Flags and recipes beside the files ----


def test_another_fit_leaves_out_the_processors_refinements(fed, tmp_path, photo):
    write_processor(tmp_path, "Llava", size=32, crop_size=32, do_pad=True)
    assert_levels(fed("--fit", "stretch"), resized(photo, (32, 32), BICUBIC), CLIP)


@pytest.mark.parametrize(
    ("name", "keys"), [("Swin2SR", {}), ("GLPN", {"size_divisor": 32}), ("Pix2Struct", {})]
)
def test_a_saved_recipe_takes_nothing_from_the_files(fed, tmp_path, photo, name, keys):
    """As version 0.1 saved it, when it knew less of these processors."""
    write_processor(tmp_path, name, **keys)
    recipe = {"sennet_recipe": 1, "fit": "none", "pad": "0", "stride": "32", "filter": "bilinear"}
    recipe |= {"stretch-to-stride": "false", "rounding": "transformers", "layout": "nchw"}
    recipe |= {"channels": "rgb", "scale": "1/255", "mean": "0", "std": "1", "task": "raw"}
    write_json(tmp_path / "model.sennet.json", recipe)
    assert_levels(fed(), np.pad(resized(photo, (200, 100), NEAREST), ((0, 28), (0, 24), (0, 0))))


def test_a_flag_may_change_the_fit_of_a_saved_recipe(sennet, fed, tmp_path, photo):
    write_processor(tmp_path, "Sam", size={"longest_edge": 64}, pad_size=64)
    model = sink_model(tmp_path / "model.onnx")
    sennet("info", model, "--save-recipe", tmp_path / "model.sennet.json")
    assert_levels(fed("--fit", "stretch"), resized(photo, (64, 64), BILINEAR), IMAGENET)


def test_no_stride_is_guessed_beside_a_processor(sennet, tmp_path, photo):
    write_processor(tmp_path, "DPT", do_resize=False)
    nodes = [node("Resize", ["pixel_values", "", "scales"], "picture")]
    scales = {"scales": np.ones(4, np.float32)}
    model = make_model(nodes, {"pixel_values": OPEN}, {"picture": OPEN}, scales)
    path = save_model(model, tmp_path / "model.onnx")
    sennet("info", path, "--head", "picture", "--save-recipe", tmp_path / "saved.json")
    for case, flags in ("a", ("--head", "picture")), ("b", ("--recipe", tmp_path / "saved.json")):
        sennet(path, photo, "--record", tmp_path / case, "-o", tmp_path / f"{case}.png", *flags)
        assert read_tensor(tmp_path / case / "input_0.pb").shape == (1, 3, 100, 200)


def test_diff_feeds_each_model_by_its_own_processor(sennet, tmp_path, photo):
    write_processor(tmp_path / "a", "Llava", size=8, crop_size=8, do_pad=True)
    write_processor(tmp_path / "b", "CLIP", size=8, crop_size=8)
    model = make_model([node("Identity", "x", "y")], {"x": (1, 3, 8, 8)}, "y")
    a, b = (save_model(model, tmp_path / name / "model.onnx") for name in "ab")
    sennet("diff", a, b, photo, "--task", "raw", status=1)
    (tmp_path / "b/preprocessor_config.json").unlink()
    sennet("diff", a, b, photo, "--task", "raw")


# ---- timm ----


def test_timms_border_mode(fed, tmp_path, photo):
    pretrained = {"input_size": [3, 36, 36], "crop_pct": 0.9, "crop_mode": "border"}
    pretrained |= {"interpolation": "nearest", "mean": [0.1, 0.5, 0.9], "std": 1}
    write_json(tmp_path / "config.json", {"pretrained_cfg": pretrained})
    want = np.tile([26.0, 128, 230], (36, 36, 1))
    want[8:28] = resized(photo, (40, 20), NEAREST)[:, 2:38]
    assert_levels(fed(), want, ([0.1, 0.5, 0.9], 1))


def test_timms_older_file_and_an_oblong_size(fed, tmp_path, photo):
    description = {"architecture": "resnet18", "input_size": [3, 20, 60], "crop_pct": 0.8}
    write_json(tmp_path / "config.json", description)
    assert_levels(fed(), resized(photo, (75, 38), BICUBIC)[9:29, 8:68], IMAGENET)


# ---- Files one folder up ----

CLASSIFIER = {"architectures": ["ViTForImageClassification"], "id2label": {"0": "a", "1": "b"}}


@pytest.mark.parametrize(
    ("folder", "config", "classes", "side", "is_used"),
    [
        ("exports", CLASSIFIER, 2, None, True),
        ("exports", CLASSIFIER, 3, None, False),
        ("onnx", CLASSIFIER, 3, 24, False),
        ("exports", CLASSIFIER, 2, 64, False),
        ("exports", {}, 3, 24, True),
        ("exports", {}, 3, None, False),
        ("onnx", {}, 3, None, True),
        ("exports", {"pretrained_cfg": {"input_size": [3, 24, 24]}, "num_classes": 3}, 3, 24, True),
        (
            "exports",
            {"pretrained_cfg": {"input_size": [3, 24, 24]}, "num_classes": 9},
            3,
            24,
            False,
        ),
    ],
)
def test_files_one_folder_up_must_fit(
    sennet, tmp_path, photo, folder, config, classes, side, is_used
):
    write_json(tmp_path / "config.json", config)
    write_processor(tmp_path, "ViT", size=24)
    (tmp_path / folder).mkdir()
    shape = (1, 3, side, side) if side else OPEN
    scores = {"logits": np.arange(float(classes))[None]}
    model = constant_model(tmp_path / folder / "model.onnx", scores, shape=shape)
    result = sennet(model, photo, "--task", "classify", "--format", "jsonl", "-q")
    assert ("is not used" not in result.stderr) == is_used
    assert ("assumed" not in result.stderr) == is_used
    has_names = result.records()[0]["classes"][0].get("label") == "b"
    assert has_names == (is_used and config == CLASSIFIER)


def test_an_input_called_pixel_values_may_have_another_size(sennet, tmp_path, photo):
    write_processor(tmp_path, "ViT", size=24)
    (tmp_path / "exports").mkdir()
    model = sink_model(tmp_path / "exports/model.onnx", (1, 3, 30, 30))
    _, (tensor,) = record_inputs(sennet, model, [photo])
    assert_levels(tensor.transpose(1, 2, 0), resized(photo, (30, 30), BILINEAR), HALVES)


@pytest.mark.parametrize(("output", "is_used"), [("image_embeds", True), ("logits", False)])
def test_an_export_of_a_classifiers_features(sennet, tmp_path, photo, output, is_used):
    write_json(tmp_path / "config.json", CLASSIFIER)
    write_processor(tmp_path, "ViT", size=24)
    (tmp_path / "onnx").mkdir()
    nodes = [node("ReduceMean", "pixel_values", output, axes=[1, 2], keepdims=0)]
    model = make_model(nodes, {"pixel_values": (1, 3, 24, 24)}, output)
    result, _ = record_inputs(sennet, save_model(model, tmp_path / "onnx/model.onnx"), [photo])
    assert ("is not used" not in result.stderr) == is_used


def test_an_unrelated_file_one_folder_up_is_passed_over_in_silence(sennet, tmp_path, photo):
    write_json(tmp_path / "config.json", {"port": 8080})
    (tmp_path / "models").mkdir()
    model = constant_model(tmp_path / "models/model.onnx", {"logits": np.array([[1.0, 0]])})
    assert "config.json" not in sennet(model, photo).stderr
