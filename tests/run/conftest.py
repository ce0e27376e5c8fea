import pytest

from support import pictures


@pytest.fixture(scope="session")
def detector(tmp_path_factory):
    return pictures.save_detector(tmp_path_factory.mktemp("detector") / "detector.onnx")


@pytest.fixture(scope="session")
def classifier(tmp_path_factory):
    return pictures.save_classifier(tmp_path_factory.mktemp("classifier") / "classifier.onnx")


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Twenty pictures, of which number 7 is cut short. Not to be changed."""
    return pictures.save_folder(tmp_path_factory.mktemp("photos"), 20, broken=[7])


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
