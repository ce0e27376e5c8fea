"""Trains small Ultralytics models on generated scenes, until they find things, and exports them.

Run as a program it fills a folder ahead of the tests: ultralytics_models.py FOLDER [NAME]...
"""

import math
import os
import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SIZE = 96
NAMES = ["red plate", "jack-o'-lantern", "синий"]
COLOURS = [(220, 40, 40), (40, 200, 60), (50, 70, 230)]

# The name of a trained model: its task and the architecture that Ultralytics ships for it.
MODELS = {
    "detect": ("detect", "yolo11.yaml"),
    "segment": ("segment", "yolov8-seg.yaml"),
    "pose": ("pose", "yolov8-pose.yaml"),
    "obb": ("obb", "yolov8-obb.yaml"),
    "classify": ("classify", "yolov8-cls.yaml"),
    "segment26": ("segment", "yolo26-seg.yaml"),
    "pose26": ("pose", "yolo26-pose.yaml"),
    "obb26": ("obb", "yolo26-obb.yaml"),
}


def import_ultralytics(folder):
    """Imports Ultralytics so that it neither downloads, installs nor reports anything."""
    settings = folder / "settings"
    (settings / "Ultralytics").mkdir(parents=True, exist_ok=True)
    for font in ("Arial.ttf", "Arial.Unicode.ttf"):
        (settings / "Ultralytics" / font).touch()
    os.environ.update(YOLO_OFFLINE="True", YOLO_AUTOINSTALL="False", YOLO_CONFIG_DIR=str(settings))
    import ultralytics

    ultralytics.settings.update(sync=False)
    return ultralytics


def scene(random, width, height, count):
    """A picture of tilted plates, with the class and the four corners of each."""
    noise = random.integers(70, 150, (6, 6, 3), dtype=np.uint8)
    picture = Image.fromarray(noise).resize((width, height), Image.Resampling.BICUBIC)
    side = max(width, height)
    plates = []
    for place in random.permutation(4)[:count]:
        kind = int(random.integers(len(NAMES)))
        centre = np.array([place % 2, place // 2]) * 0.46 + 0.27 + random.uniform(-0.03, 0.03, 2)
        half = np.array([random.uniform(0.14, 0.19), random.uniform(0.08, 0.11)]) * side
        angle = random.uniform(-0.7, 0.7)
        turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * half @ turn
        corners += centre * (width, height)
        ImageDraw.Draw(picture).polygon([tuple(corner) for corner in corners], COLOURS[kind])
        plates.append((kind, np.clip(corners / (width, height), 0, 1)))
    return picture, plates


def label_line(task, kind, corners):
    low, high = corners.min(0), corners.max(0)
    numbers = [*(low + high) / 2, *(high - low)]
    if task in ("segment", "obb"):
        numbers = list(corners.ravel())
    elif task == "pose":
        numbers += [value for x, y in corners for value in (x, y, 2)]
    return " ".join([str(kind), *(f"{number:.5f}" for number in numbers)])


def write_dataset(task, folder):
    random = np.random.default_rng(1)
    for part, count in (("train", 256), ("val", 12)):
        for index in range(count):
            if task == "classify":
                picture, plates = scene(random, SIZE, SIZE, 1)
                path = folder / part / NAMES[plates[0][0]] / f"{index}.png"
            else:
                picture, plates = scene(random, SIZE, SIZE, int(random.integers(2, 5)))
                path = folder / "images" / part / f"{index}.png"
                labels = folder / "labels" / part / f"{index}.txt"
                labels.parent.mkdir(parents=True, exist_ok=True)
                labels.write_text("\n".join(label_line(task, *plate) for plate in plates))
            path.parent.mkdir(parents=True, exist_ok=True)
            picture.save(path)
    if task == "classify":
        return folder
    import yaml

    description = {"path": str(folder), "train": "images/train", "val": "images/val"}
    description |= {"names": NAMES, "kpt_shape": [4, 3]}
    (folder / "data.yaml").write_text(yaml.safe_dump(description))
    return folder / "data.yaml"


def narrow_architecture(architecture, folder):
    """The path of a thin copy of an architecture that Ultralytics ships."""
    import ultralytics
    import yaml

    shipped = next((Path(ultralytics.__file__).parent / "cfg/models").rglob(architecture))
    narrow = yaml.safe_load(shipped.read_text()) | {"scales": {"n": [0.33, 0.125, 1024]}}
    description = folder / f"narrow-{architecture.replace('yolo', 'net')}"
    description.write_text(yaml.safe_dump(narrow))
    return description


def train(name, folder):
    """The path of the trained weights, which are kept in `folder` for the next time."""
    weights = folder / f"{name}.pt"
    if weights.exists():
        return weights
    ultralytics = import_ultralytics(folder)
    task, architecture = MODELS[name]
    model = ultralytics.YOLO(narrow_architecture(architecture, folder), task=task)
    model.train(
        data=str(write_dataset(task, folder / f"scenes-{task}")),
        project=str(folder / "runs"),
        name=name,
        exist_ok=True,
        imgsz=SIZE,
        epochs=6 if task == "classify" else 16,
        batch=8,
        nbs=8,
        optimizer="AdamW",
        lr0=0.005,
        warmup_epochs=0,
        mosaic=0,
        fliplr=0,
        scale=0.2,
        auto_augment=None,
        workers=0,
        device="cpu",
        amp=False,
        val=False,
        plots=False,
    )
    shutil.copy(folder / "runs" / name / "weights/last.pt", weights)
    return weights


def export(name, folder, **options):
    """The path of an ONNX export with these of Ultralytics' options."""
    variant = "".join(f"-{key}{value}" for key, value in sorted(options.items()))
    path = folder / f"{name}{variant or '-plain'}.onnx"
    if not path.exists():
        model = import_ultralytics(folder).YOLO(train(name, folder))
        Path(model.export(format="onnx", imgsz=SIZE, simplify=False, **options)).rename(path)
    return path


if __name__ == "__main__":
    for wanted in sys.argv[2:] or MODELS:
        export(wanted, Path(sys.argv[1]).resolve())
