"""Every task of Ultralytics' is fed the tensor that its own predictor makes.

The networks are exported untrained, as only their metadata and their inputs matter here.
"""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.pixels import noise, record_inputs
from tasks.ultralytics_models import import_ultralytics, narrow_architecture

pytestmark = pytest.mark.full

SHAPES = [(333, 200), (150, 431), (96, 96), (41, 30), (500, 37)]
ARCHITECTURES = {
    "detect": "yolo26.yaml",
    "segment": "yolo26-seg.yaml",
    "semantic": "yolo26-sem.yaml",
    "depth": "yolo26-depth.yaml",
    "classify": "yolo26-cls.yaml",
    "pose": "yolo26-pose.yaml",
    "obb": "yolo26-obb.yaml",
}
EXPORTS = [
    {"imgsz": [96, 96]},
    {"imgsz": [64, 128]},
    {"imgsz": [96, 96], "dynamic": True},
    {"imgsz": [128, 64], "dynamic": True},
]


@pytest.fixture(scope="module")
def ultralytics(tmp_path_factory):
    return import_ultralytics(tmp_path_factory.mktemp("ultralytics"))


def assert_fed_alike(sennet, kind, path, task, size, channels=3):
    images = [path.with_name(f"{width}x{height}.png") for width, height in SHAPES]
    for image, shape in zip(images, SHAPES, strict=True):
        Image.fromarray(noise(*shape, channels).squeeze()).save(image)
    theirs = kind(path, **({"task": task} if task else {}))
    fed = []

    def watch(predictor):
        infer = type(predictor).inference
        predictor.inference = lambda tensor: fed.append(tensor[0]) or infer(predictor, tensor)

    theirs.add_callback("on_predict_start", watch)
    result, tensors = record_inputs(sennet, path, images)
    assert "assumed" not in result.stderr
    for image, got in zip(images, tensors, strict=True):
        assert len(got) == channels
        theirs(image, imgsz=size, verbose=False)
        np.testing.assert_allclose(got, fed.pop().numpy(), atol=1e-6, err_msg=image.name)


def export(kind, architecture, folder, options, channels=3):
    description = str(narrow_architecture(architecture, folder))
    network = kind(description)
    if channels != 3:
        usual = network.model
        network.model = type(usual)(description, ch=channels, verbose=False)
        network.model.args, network.model.task = usual.args, usual.task
    network.model.pt_path = str(folder / "model.pt")
    return Path(network.export(format="onnx", simplify=False, **options))


def test_the_sweep_has_every_task(ultralytics):
    from ultralytics.cfg import TASKS

    assert set(TASKS) == ARCHITECTURES.keys()


@pytest.mark.parametrize("options", EXPORTS, ids=str)
@pytest.mark.parametrize("task", ARCHITECTURES)
def test_a_task(sennet, ultralytics, tmp_path, task, options):
    model = export(ultralytics.YOLO, ARCHITECTURES[task], tmp_path, options)
    assert_fed_alike(sennet, ultralytics.YOLO, model, task, options["imgsz"])


@pytest.mark.parametrize("channels", [1, 4])
def test_other_channels(sennet, ultralytics, tmp_path, channels):
    model = export(ultralytics.YOLO, "yolo11.yaml", tmp_path, EXPORTS[0], channels=channels)
    assert_fed_alike(sennet, ultralytics.YOLO, model, "detect", 96, channels)


def test_a_stride_of_64(sennet, ultralytics, tmp_path):
    model = export(ultralytics.YOLO, "yolo26-p6.yaml", tmp_path, {"imgsz": 192, "dynamic": True})
    assert_fed_alike(sennet, ultralytics.YOLO, model, "detect", 192)


@pytest.mark.parametrize("dynamic", [False, True])
def test_rt_detr(sennet, ultralytics, tmp_path, dynamic):
    options = {"imgsz": 160, "dynamic": dynamic}
    model = export(ultralytics.RTDETR, "yolov8-rtdetr.yaml", tmp_path, options)
    assert_fed_alike(sennet, ultralytics.RTDETR, model, None, 160)
