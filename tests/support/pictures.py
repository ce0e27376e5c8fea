"""Tiny models whose answers can be worked out by hand, and folders of pictures for them."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from support.models import make_model, node, save_model

# Among the shared bad inputs, a HEIC and an AVIF that are sound but for their names.
MISNAMED = "phone-photo.jpg", "web-photo.jpg"

COLOURS = ["red", "green", "blue"]
# One candidate for each colour: cx, cy, w, h in the model's 32x32 input.
BOXES = np.array([[8, 8, 12, 10], [20, 12, 10, 8], [16, 24, 20, 6]], np.float32)


def _channel_means():
    return [node("GlobalAveragePool", "images", "pooled"), node("Flatten", "pooled", "means")]


def save_detector(path, labels=COLOURS, batch="batch"):
    """Finds box k, as class k, with the mean of channel k for its score."""
    nodes = [
        *_channel_means(),
        node("MatMul", "means rows", "padded"),
        node("Unsqueeze", "padded last", "column"),
        node("Mul", "column spread", "scores"),
        node("Add", "scores boxes", "output0"),
    ]
    spread, boxes = np.zeros((2, 7, 16), np.float32)
    spread[4:, :3], boxes[:4, :3] = np.eye(3), BOXES.T
    weights = {
        "rows": np.eye(3, 7, 4, dtype=np.float32),
        "last": [2],
        "spread": spread,
        "boxes": boxes,
    }
    metadata = {"task": "detect", "names": str(dict(enumerate(labels))), "imgsz": "[32, 32]"}
    shapes = {"images": [batch, 3, 32, 32]}, {"output0": [batch, 7, 16]}
    return save_model(make_model(nodes, *shapes, weights, metadata=metadata), path)


def save_classifier(path, *, noise=False):
    """Says which colour is strongest."""
    nodes = _channel_means()
    if noise:
        nodes += [node("RandomNormalLike", "means", "noise"), node("Add", "means noise", "logits")]
    nodes.append(node("Softmax", "logits" if noise else "means", "output0"))
    metadata = {"task": "classify", "names": str(dict(enumerate(COLOURS))), "imgsz": "[8, 8]"}
    shapes = {"images": ["batch", 3, 8, 8]}, {"output0": ["batch", 3]}
    return save_model(make_model(nodes, *shapes, metadata=metadata), path)


def save_picture(path, colour=(255, 0, 0), size=(64, 64), kind="PNG"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, tuple(colour)).save(path, kind)
    return path


def save_folder(folder, count, *, broken=(), size=(64, 64)):
    """Plain pictures of seeded colours, in three subfolders."""
    colours = np.random.default_rng(1).integers(0, 256, (count, 3)).tolist()
    for index, colour in enumerate(colours):
        path = save_picture(folder / f"site{index % 3}" / f"{index:05}.png", colour, size)
        if index in broken:
            path.write_bytes(path.read_bytes()[:60])
    return folder


def read_records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def read_tree(folder):
    """The content of each visible file, by its relative name."""
    files = [path for path in folder.rglob("[!.]*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def names_in(folder):
    return set(read_tree(Path(folder)))
