"""Makes pictures, and shows the tensor that sennet makes of one."""

import tempfile
from pathlib import Path

import numpy as np

from support.models import make_model, node, read_tensor, run_sennet, save_model


def noise(width, height, channels=3, seed=0):
    """Random levels, which hide no difference between two filters."""
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def tensor_of(sennet, picture, folder, *options, shape=(1, "height", "width", 3), dtype=np.float32):
    """The first batch entry that a model of this input shape is fed."""
    model = make_model([node("Identity", "image", "same")], {"image": (dtype, shape)}, "same")
    return run_sennet(sennet, model, {}, folder, "-i", f"image={picture}", *options)["same"][0]


def levels_of(sennet, picture, folder, *options):
    """The decoded pixels, as height by width by RGB."""
    return tensor_of(sennet, picture, folder, "--fit", "none", "--scale", 1, *options)


def sink_model(path, shape=(1, 3, "height", "width"), name="pixel_values", metadata=None):
    """A model that does next to nothing with its input, for tests of what it is fed."""
    nodes = [node("Shape", [name], ["shape"])]
    return save_model(make_model(nodes, {name: shape}, "shape", metadata=metadata), path)


def record_inputs(sennet, model, images, *options):
    """The run's result, and the tensor that each image became, without its batch axis."""
    with tempfile.TemporaryDirectory() as scratch:
        flags = ("--task", "raw", "--record", scratch, "--threads", 1, *options)
        result = sennet("run", model, *images, *flags)
        paths = [Path(scratch, f"test_data_set_{i}/input_0.pb") for i in range(len(images))]
        paths = paths if len(images) > 1 else [Path(scratch, "input_0.pb")]
        return result, [read_tensor(path)[0] for path in paths]
