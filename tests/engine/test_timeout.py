"""One node can ask for hours of work on small tensors, so --timeout must reach inside a step."""

import numpy as np
import pytest

from support.models import make_model, node, save_model


def filled(name, *shape):
    return [
        node("Constant", "", f"{name}_shape", value_ints=shape),
        node("ConstantOfShape", f"{name}_shape", name),
    ]


def corners(*box):
    return [
        node("Constant", "", "box", value_floats=[float(value) for value in box]),
        node("Constant", "", "shape", value_ints=[20_000, len(box)]),
        node("Expand", "box shape", "boxes"),
    ]


SLOW = {
    "Conv": (
        [1, 16, 1500, 64],
        [*filled("w", 64, 16, 90, 90), node("Conv", "x w", "y", pads=[300] * 4)],
    ),
    "ConvTranspose": (
        [1, 16, 500, 500],
        [*filled("w", 16, 16, 200, 200), node("ConvTranspose", "x w", "y")],
    ),
    "MaxPool": (
        [1, 32, 700, 700],
        [node("MaxPool", "x", "y", kernel_shape=[250] * 2, pads=[249] * 4)],
    ),
    "LSTM": (
        [5000, 1, 1],
        [
            *filled("w", 1, 8192, 1),
            *filled("r", 1, 8192, 2048),
            node("LSTM", "x w r", ["", "y"], hidden_size=2048),
        ],
    ),
    "RoiAlign": (
        [1, 1, 4, 4],
        [*corners(0, 0, 3, 3), node("RoiAlign", "x boxes images", "y", sampling_ratio=16_000)],
    ),
    "MaxRoiPool": (
        [1, 1, 3000, 3000],
        [*corners(0, 0, 0, 2999, 2999), node("MaxRoiPool", "x boxes", "y", pooled_shape=[1, 1])],
    ),
}


@pytest.mark.parametrize("backend", ["simd", "reference"])
@pytest.mark.parametrize("name", SLOW)
def test_a_long_step_is_stopped(sennet, tmp_path, name, backend):
    shape, nodes = SLOW[name]
    model = make_model(nodes, {"x": shape}, "y", {"images": np.zeros(20_000, np.int64)})
    path = save_model(model, tmp_path / "model.onnx")
    options = "--fill", "zeros", "--backend", backend, "--threads", 1, "--timeout", 0.5
    result = sennet("run", path, *options, status=3, timeout=60)
    assert "raise it with --timeout" in result.stderr
