"""Tiny models for chains: detectors that always find the same, and stages that show their crop."""

import numpy as np
from PIL import Image

from support.models import make_model, node, save_model

SIDE = 256


def save_constant(path, outputs, size=(32, 32), metadata=None):
    """Gives these arrays for any image."""
    nodes = [node("ReduceMean", "images", "mean", keepdims=0), node("Mul", "mean zero", "none")]
    nodes += [node("Add", [f"{name}_value", "none"], [name]) for name in outputs]
    weights = {f"{name}_value": np.float32(value) for name, value in outputs.items()}
    shapes = {name: list(np.shape(value)) for name, value in outputs.items()}
    inputs = {"images": [1, 3, size[1], size[0]]}
    weights["zero"] = np.float32(0)
    return save_model(make_model(nodes, inputs, shapes, weights, metadata=metadata), path)


def save_finder(path, rows, task="detect", size=SIDE, names=("a", "b"), **metadata):
    """Each row is a box, a score and a class, and then an angle or keypoints."""
    metadata |= {
        "task": task,
        "names": str(dict(enumerate(names))),
        "imgsz": str([size, size]),
        "end2end": "True",
    }
    table = np.zeros((1, 300, len(rows[0])))
    table[0, : len(rows)] = rows
    return save_constant(path, {"output0": table}, (size, size), metadata)


def save_mirror(path, width, height):
    """An embedder whose vector is its input."""
    nodes = [node("Flatten", "images", "embedding")]
    shapes = {"images": ["n", 3, height, width]}, {"embedding": ["n", 3 * width * height]}
    return save_model(make_model(nodes, *shapes), path)


def save_red_matte(path, side=32):
    """Its matte is the red channel."""
    nodes = [node("Slice", "images zero one one", "matte")]
    shapes = {"images": ["n", 3, side, side]}, {"matte": ["n", 1, side, side]}
    return save_model(make_model(nodes, *shapes, {"zero": [0], "one": [1]}), path)


def save_waves(path):
    """Smooth, so that two resamplers agree, and nowhere alike, so that a wrong crop does not."""
    y, x = np.mgrid[:SIDE, :SIDE]
    waves = [np.sin(x / 9 + y / 31), np.sin(y / 11 - x / 37), np.sin((x + y) / 17)]
    pixels = np.uint8(128 + 120 * np.stack(waves, -1))
    Image.fromarray(pixels).save(path)
    return pixels


def decode_mask(mask):
    """From COCO's compressed run lengths."""
    runs, value, shift = [], 0, 0
    for code in (ord(letter) - 48 for letter in mask["counts"]):
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            value -= (1 << shift) if code & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return np.repeat(np.arange(len(runs)) % 2, runs).reshape(mask["size"][::-1]).T.astype(bool)
