"""A layer with work enough for several threads is shared among them, however small its map."""

import numpy as np
import pytest

from support.models import make_model, node, run_sennet, save_model

RANDOM = np.random.default_rng(0)
SAME = {"pads": [1] * 4}
MUCH_WORK = 2e6

# The nodes, the shape of x, and those of the weights.
GRAPHS = {
    "3x3 on 20x20": ([node("Conv", "x w", "y", **SAME)], (1, 64, 20, 20), {"w": (64, 64, 3, 3)}),
    "3x3 to few": ([node("Conv", "x w", "y", **SAME)], (1, 128, 14, 14), {"w": (32, 128, 3, 3)}),
    "3x3 on 54x50": ([node("Conv", "x w", "y", **SAME)], (1, 48, 54, 50), {"w": (80, 48, 3, 3)}),
    "1x1 on 7x7": ([node("Conv", "x w", "y")], (1, 960, 7, 7), {"w": (160, 960, 1, 1)}),
    "one row": ([node("MatMul", "x w", "y")], (1, 8192), {"w": (8192, 200)}),
    "pooled to one line": (
        [
            node("Conv", "x w", "map"),
            node("MaxPool", "map", "y", kernel_shape=[2, 2], strides=[2, 2]),
        ],
        (1, 48, 2, 160),
        {"w": (288, 48, 1, 1)},
    ),
}


@pytest.mark.parametrize("threads", [2, 6, 16])
@pytest.mark.parametrize("name", GRAPHS)
def test_no_large_step_stays_on_one_thread(sennet, tmp_path, name, threads):
    nodes, shape, shapes = GRAPHS[name]
    weights = {key: np.float32(RANDOM.normal(0, 0.1, dims)) for key, dims in shapes.items()}
    inputs = {"x": np.float32(RANDOM.standard_normal(shape))}
    path = save_model(make_model(nodes, inputs, "y", weights), tmp_path / "model.onnx")

    options = ["--profile", "--runs", 1, "--threads", threads, "--format", "json"]
    steps = sennet("bench", path, *options).json()["steps"]
    large = [step for step in steps if step["flops"] > MUCH_WORK]
    assert large
    assert all(step["serial_share"] < step["share"] for step in large)

    alone = run_sennet(sennet, path, inputs, tmp_path, "--threads", 1)
    shared = run_sennet(sennet, path, inputs, tmp_path, "--threads", threads)
    np.testing.assert_array_equal(shared["y"], alone["y"])
