import os

import pytest

from hub.server import Hub
from support import pictures


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "home" / "hub"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty Hub, which is all that sennet is told of. The test runs in its own folder."""
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    server = Hub()
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    pictures.save_picture(tmp_path / "red.png")
    yield server
    server.close()


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The bytes of a classifier of colours."""
    return pictures.save_classifier(tmp_path_factory.mktemp("hub") / "model.onnx").read_bytes()


@pytest.fixture
def published(hub, model):
    """The commit of a repository that holds only that model."""
    return hub.publish({"model.onnx": model})
