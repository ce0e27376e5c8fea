"""Decoding a file's bytes with the program, or seeing it refuse them."""

import pytest

from support.models import make_model, node, save_model
from support.pixels import levels_of


@pytest.fixture
def decode(sennet, tmp_path):
    def levels(content, *options):
        (tmp_path / "picture.jpg").write_bytes(content)  # the extension must not matter
        return levels_of(sennet, tmp_path / "picture.jpg", tmp_path, *options)

    return levels


@pytest.fixture
def refusal(sennet, tmp_path):
    model = make_model([node("Identity", "image", "same")], {"image": (1, 3, 8, 8)}, "same")

    def message(content, *options):
        (tmp_path / "picture.jpg").write_bytes(content)
        arguments = save_model(model, tmp_path / "model.onnx"), tmp_path / "picture.jpg", *options
        result = sennet("run", *arguments, "--task", "raw", "--format", "jsonl", status=4)
        return result.json()["error"]

    return message
