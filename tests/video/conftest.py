import pytest

from support import clips, pictures


@pytest.fixture(scope="session")
def detector(tmp_path_factory):
    return pictures.save_detector(tmp_path_factory.mktemp("detector") / "detector.onnx")


@pytest.fixture(scope="session")
def videos():
    """Skips the test where videos cannot be made or read."""
    clips.need_ffmpeg()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
