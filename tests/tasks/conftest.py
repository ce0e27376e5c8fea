import numpy as np
import pytest

from tasks.synthetic import constant_model, predict, write_photo


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def read(sennet, tmp_path):
    """Reads these outputs as if a model had given them for a photo."""

    def run(outputs, *flags, **options):
        model = constant_model(tmp_path / "model.onnx", outputs, **options)
        return predict(sennet, model, write_photo(tmp_path / "photo.png"), *flags)

    return run


@pytest.fixture
def refusal(sennet, tmp_path):
    """The message with which reading these outputs fails."""

    def run(outputs, *flags, status=2, **options):
        model = constant_model(tmp_path / "model.onnx", outputs, **options)
        return sennet(model, write_photo(tmp_path / "photo.png"), *flags, status=status).stderr

    return run


@pytest.fixture
def names(tmp_path):
    """Writes a label on each line, and gives the flag that names the file."""

    def write(*labels):
        (tmp_path / "names.txt").write_text("".join(f"{label}\n" for label in labels))
        return f"--labels={tmp_path / 'names.txt'}"

    return write
