"""Every kind of preprocessing that timm's checkpoints ask for, against timm's own transform."""

import itertools
import json

import numpy as np
import pytest
from PIL import Image

from support import paths
from support.pixels import noise, record_inputs, sink_model

pytestmark = pytest.mark.full

PAGE = paths.ROOT / "docs/preprocessing.md"
SHAPES = [(333, 200), (150, 431), (64, 64), (701, 590), (500, 37)]
KEYS = ("input_size", "crop_pct", "crop_mode", "interpolation", "mean", "std")
INTERPOLATIONS = ["nearest", "bilinear", "bicubic", "box", "hamming", "lanczos"]


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for width, height in SHAPES:
        Image.fromarray(noise(width, height)).save(folder / f"{width}x{height}.png")
    return sorted(folder.iterdir())


def assert_as_timm(sennet, model, images, description):
    import timm

    config = timm.data.resolve_data_config(pretrained_cfg=description)
    transform = timm.data.create_transform(**config)
    mode = "L" if config["input_size"][0] == 1 else "RGB"
    result, tensors = record_inputs(sennet, model, images)
    assert "assumed" not in result.stderr
    for image, got in zip(images, tensors, strict=True):
        want = transform(Image.open(image).convert(mode)).numpy()
        one_level = 1 / 255 / min(config["std"])
        np.testing.assert_allclose(got, want, atol=0.002 * one_level, err_msg=f"{description}")


def write_config(folder, config, size=("height", "width"), channels=3):
    (folder / "config.json").write_text(json.dumps(config))
    return sink_model(folder / "model.onnx", (1, channels, *size))


def test_every_registered_checkpoint(sennet, tmp_path, images):
    import timm

    kinds = {}
    names = timm.list_pretrained()
    for name in names:
        description = timm.get_pretrained_cfg(name).to_dict()
        kind = {key: description[key] for key in KEYS}
        kinds[json.dumps(kind)] = kind
    for kind in kinds.values():
        model = write_config(tmp_path, {"pretrained_cfg": kind}, channels=kind["input_size"][0])
        assert_as_timm(sennet, model, images[:3], kind)
    assert f"{len(names):,} checkpoints" in PAGE.read_text()
    assert f"| {len(kinds)} | {len(kinds)} | 0 | 0 |" in PAGE.read_text()


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_crop_modes_and_interpolations(sennet, tmp_path, images, mode, interpolation):
    sizes = [[3, 56, 56], [3, 57, 57], [3, 40, 71], [3, 66, 35], [1, 49, 49]]
    for size, share in itertools.product(sizes, [None, 0.7, 0.95, 1.0, 1.15]):
        description = {"input_size": size, "crop_pct": share, "crop_mode": mode}
        description |= {"interpolation": interpolation}
        description |= {"mean": [0.45], "std": [0.3]} if size[0] == 1 else {}
        model = write_config(tmp_path, {"pretrained_cfg": description}, channels=size[0])
        assert_as_timm(sennet, model, images, description)


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_an_export_at_another_size(sennet, tmp_path, images, mode):
    description = {"input_size": [3, 56, 56], "crop_pct": 0.9, "crop_mode": mode}
    for size in (72, 72), (40, 64):
        model = write_config(tmp_path, {"pretrained_cfg": description}, size)
        assert_as_timm(sennet, model, images, description | {"input_size": [3, *size]})


def test_the_forms_of_its_files(sennet, tmp_path, images):
    import timm
    from timm.models._hub import save_config_for_hf
    from transformers import TimmWrapperImageProcessor

    overlay = {"input_size": (3, 48, 48), "crop_mode": "border", "mean": (0.1, 0.2, 0.3)}
    network = timm.create_model("test_resnet", pretrained_cfg_overlay=overlay)
    description = network.pretrained_cfg
    model = sink_model(tmp_path / "model.onnx")
    save_config_for_hf(network, tmp_path / "config.json")
    assert_as_timm(sennet, model, images, description)

    # Before version 0.8, the file was the description itself.
    write_config(tmp_path, description | {"architecture": "test_resnet"})
    assert_as_timm(sennet, model, images, description)

    fixed = description | {"fixed_input_size": True}
    write_config(tmp_path, {"pretrained_cfg": fixed, "model_args": {"img_size": [64, 32]}})
    assert_as_timm(sennet, model, images, description | {"input_size": (3, 64, 32)})

    (tmp_path / "config.json").unlink()
    wrapper = TimmWrapperImageProcessor(description, architecture="test_resnet")
    wrapper.to_json_file(tmp_path / "preprocessor_config.json")
    assert_as_timm(sennet, model, images, description)
