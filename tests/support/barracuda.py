"""Writes Barracuda .nn files of version 16."""

import struct
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Layer:
    name: str
    type: int
    inputs: str = ""  # names with spaces between them
    tensors: list | dict = field(default_factory=list)
    activation: int = 0
    pad: tuple = (0, 0, 0, 0)
    stride: tuple = ()
    pool: tuple = ()
    axis: int = -1
    alpha: float = 1.0
    beta: float = 0.0


def _list(items):
    items = list(items)
    return struct.pack("<i", len(items)) + b"".join(items)


def _ints(values):
    return _list(struct.pack("<i", value) for value in values)


def _text(text):
    return struct.pack("<i", len(text.encode("utf-16-le")) // 2) + text.encode()


def _tensor(name, array, weights):
    array = np.asarray(array, "<f4")
    shape = (1,) * (4 - array.ndim) + array.shape
    record = _text(name) + _ints(shape) + struct.pack("<qii", len(weights) // 4, 4, array.size)
    weights += array.tobytes()
    return record


def _layer(layer, weights):
    tensors = layer.tensors
    if not isinstance(tensors, dict):
        tensors = {f"{layer.name}/{index}": array for index, array in enumerate(tensors)}
    return b"".join(
        [
            _text(layer.name),
            struct.pack("<ii", layer.type, layer.activation),
            *map(_ints, [(), (), layer.pad, layer.stride, layer.pool]),
            struct.pack("<iff", layer.axis, layer.alpha, layer.beta),
            _ints(()),
            _list(map(_text, layer.inputs.split())),
            _list(_tensor(name, array, weights) for name, array in tensors.items()),
        ]
    )


def nn_file(layers, inputs, outputs="y", memories=(), version=16):
    """`inputs` maps names to shapes, and a memory is (shape, input, output)."""
    weights = bytearray()
    records = [
        struct.pack("<q", version),
        _list(_text(name) + _ints(shape) for name, shape in inputs.items()),
        _list(map(_text, outputs.split())),
        _list(_ints(shape) + _text(fed) + _text(source) for shape, fed, source in memories),
        _list(_layer(layer, weights) for layer in layers),
    ]
    return b"".join(records) + weights
