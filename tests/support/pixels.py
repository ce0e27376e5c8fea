"""Makes pictures, and shows the tensor that sennet makes of one."""

import numpy as np

from support.models import make_model, node, run_sennet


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
