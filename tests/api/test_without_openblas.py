"""A machine without OpenBLAS runs every model, and is told what to install if it asks for it."""

import numpy as np
import pytest
from PIL import Image

from support.models import assert_close, make_model, node, run_onnxruntime, save_model
from support.paths import BUILD
from support.program import Program

ABSENT = {"SENNET_OPENBLAS": "libopenblas-that-is-absent.so.0"}
CAMERAS = {"front": (64, 84), "left": (36, 36), "right": (20, 48)}


@pytest.fixture
def policy(tmp_path):
    """A model with an encoder for each camera, its images as NAME=FILE, and its true output."""
    random = np.random.default_rng(0)
    nodes, weights, feeds, arguments = [], {}, {}, []
    for name, (height, width) in CAMERAS.items():
        pixels = random.integers(0, 256, (height, width, 3), np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
        arguments.append(f"{name}={tmp_path / name}.png")
        feeds[name] = (pixels[None] / 255).astype(np.float32)
        weights[f"{name}_w"] = random.normal(0, 0.2, (8, 3, 4, 4)).astype(np.float32)
        nodes += [
            node("Transpose", name, f"{name}_nchw", perm=[0, 3, 1, 2]),
            node("Conv", f"{name}_nchw {name}_w", f"{name}_conv", strides=[4, 4]),
            node("LeakyRelu", f"{name}_conv", f"{name}_active"),
            node("Flatten", f"{name}_active", f"{name}_flat"),
        ]
    features = sum(8 * (height // 4) * (width // 4) for height, width in CAMERAS.values())
    weights["dense"] = random.normal(0, 0.05, (features, 5)).astype(np.float32)
    nodes += [
        node("Concat", [f"{name}_flat" for name in CAMERAS], "features", axis=1),
        node("MatMul", "features dense", "action"),
    ]
    model = make_model(nodes, feeds, "action", weights)
    wanted = run_onnxruntime(model, feeds)["action"]
    # Reversed, so that only their names can put them in place.
    return save_model(model, tmp_path / "policy.onnx"), arguments[::-1], wanted


def test_three_named_images_stepped_through_the_library(policy, tmp_path):
    model, images, wanted = policy
    step_images = Program(BUILD / "tests" / "api" / "step_images")
    steps = int(step_images(model, tmp_path / "action.npy", *images, env=ABSENT).stdout)
    assert steps > len(CAMERAS)
    assert_close(np.load(tmp_path / "action.npy"), wanted)


def test_three_named_images_through_the_program(sennet, policy, tmp_path):
    model, images, wanted = policy
    inputs = [f"--input={image}" for image in images]
    sennet("run", model, *inputs, "--task", "raw", "-o", tmp_path / "out.npz", env=ABSENT)
    assert_close(np.load(tmp_path / "out.npz")["action"], wanted)


def test_asking_for_blas_says_what_to_install(sennet, policy):
    result = sennet("run", policy[0], "--fill", "zeros", "--backend", "blas", env=ABSENT, status=3)
    assert "libopenblas0" in result.stderr
